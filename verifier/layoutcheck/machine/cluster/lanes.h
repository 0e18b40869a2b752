// Sets of lanes, and a row of something for each lane.
//
// A row has a constant size, so that its loops are vectorised and a warp of 32 lanes does not pay
// for 64. So this folder and grid/ are compiled once for each width, in a namespace of its own.
#pragma once

#include <layoutcheck/tensors/value.h>

#include <array>
#include <bit>
#include <cstdint>

#ifdef LAYOUTCHECK_WAVE64
#define LAYOUTCHECK_WIDTH lanes64
#else
#define LAYOUTCHECK_WIDTH lanes32
#endif

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

using tensors::Value;

#ifdef LAYOUTCHECK_WAVE64
using LaneMask = std::uint64_t;
#else
using LaneMask = std::uint32_t;
#endif
inline constexpr int kLanes = 8 * sizeof(LaneMask);
inline constexpr LaneMask kAllLanes = ~LaneMask{0};

template <class T>
using Row = std::array<T, kLanes>;
using Numbers = Row<std::uint32_t>;
using Values = Row<Value>;

constexpr LaneMask laneBit(int lane) { return LaneMask{1} << lane; }
constexpr int firstLane(LaneMask lanes) { return std::countr_zero(lanes); }

/// Loops that look their lane's bit up here can be vectorised, where a shift could not.
inline constexpr Row<LaneMask> kLaneBits = [] {
  Row<LaneMask> bits{};
  for (int lane = 0; lane < kLanes; ++lane) bits[lane] = laneBit(lane);
  return bits;
}();

template <class Test>
LaneMask lanesWhere(Test test) {
  LaneMask lanes = 0;
  for (int lane = 0; lane < kLanes; ++lane) lanes |= kLaneBits[lane] & (test(lane) ? kAllLanes : 0);
  return lanes;
}

/// for (const int lane : LanesOf{mask})
struct LanesOf {
  LaneMask lanes;

  LanesOf begin() const { return *this; }
  static LanesOf end() { return {0}; }
  int operator*() const { return firstLane(lanes); }
  void operator++() { lanes &= lanes - 1; }
  bool operator==(const LanesOf&) const = default;
};

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
