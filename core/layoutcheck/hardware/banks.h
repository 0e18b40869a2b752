// The bank model of shared memory.
//
// Word w of shared memory lies in bank w % banks. Hardware serves a warp's access in phases, each
// a fixed group of lanes. In a phase a bank gives one word a cycle, to any number of lanes, so the
// phase takes as many cycles (wavefronts) as the most distinct words that one bank is asked for.
//
//   Bases down = {{"lane", {{1, 0}, {2, 0}, {4, 0}, {8, 0}, {16, 0}}}};
//   Layout column = Layout::fromBases(down, {32, 32});
//   BankQuery query{.target = findTarget("sm_90"), .bits = 32};
//   bankConflicts(column, [](auto& c) { return 32 * c[0] + c[1]; }, query).ways;  // 32
//   bankConflicts(column, [](auto& c) { return 33 * c[0] + c[1]; }, query).ways;  // 1
#pragma once

#include <layoutcheck/algebra/layout.h>
#include <layoutcheck/hardware/target.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck {

enum class SharedAccess : std::uint8_t {
  Load,
  Store,
  LoadMatrix,
  LoadMatrixTransposed,
  StoreMatrix,
  StoreMatrixTransposed,
};

/// "load", "store", "ldmatrix", "ldmatrix.trans", "stmatrix", "stmatrix.trans".
std::string_view toString(SharedAccess access);
/// Throws Error, with a suggestion, for any other name.
SharedAccess parseSharedAccess(std::string_view name);

constexpr bool isMatrix(SharedAccess access) { return access >= SharedAccess::LoadMatrix; }
constexpr bool isTransposed(SharedAccess access) {
  return access == SharedAccess::LoadMatrixTransposed ||
         access == SharedAccess::StoreMatrixTransposed;
}
constexpr bool isStore(SharedAccess access) {
  return access == SharedAccess::Store || access >= SharedAccess::StoreMatrix;
}
bool supports(const Target& target, SharedAccess access);
/// Whether the target runs warps of that many lanes.
bool runsLanes(const Target& target, std::int64_t lanes);

struct BankPhases {
  int banks = 32;  ///< Of four bytes each.
  /// The lanes served with lane 0 are the XORs of these. The other phases are their cosets.
  Words lanes;
};

/// For `bytes` a lane: 1 to 16. The lanes of a matrix access are those that give a row's address.
BankPhases bankPhases(const Target& target, SharedAccess access, int bytes);

struct LaneAddress {
  int lane = 0;
  std::int64_t address = 0;  ///< In bytes.
};

struct BankCount {
  int ways = 1;  ///< The most distinct words that one bank serves in one phase. 1 is no conflict.
  std::int64_t wavefronts = 0;              ///< Cycles of the memory pipe, for one warp.
  std::int64_t leastWavefronts = 0;         ///< What they would be without conflicts.
  int bank = 0;                             ///< A bank that serves `ways` words,
  std::vector<LaneAddress> collision = {};  ///< and, if several, a lane that asks for each.
};

/// One instruction, from the byte address of each lane. A negative address marks an idle lane.
/// Throws Error for an address that is no multiple of `bytes`, or an access that the target lacks.
BankCount countBanks(const Target& target, SharedAccess access, int bytes,
                     std::span<const std::int64_t> addresses);

struct BankQuery {
  Target target;
  int bits = 16;  ///< Of an element.
  SharedAccess access = SharedAccess::Load;
  /// Elements that a lane moves at once. By default, as many as lie side by side, up to 16 bytes.
  std::optional<int> vector = {};
};

/// All the instructions with which a warp moves its part of a tensor. The collision is the worst.
struct BankReport : BankCount {
  int vector = 1;                 ///< In elements. For a matrix access, those of a row.
  std::int64_t instructions = 0;  ///< A thread's.
  std::int64_t warp = 0;          ///< Where the collision happens: in this warp,
  std::int64_t slot = 0;          ///< in the instruction that moves this slot.
  BankPhases phases = {};

  /// "lanes 0 and 8 ask bank 0 for the words at bytes 0 and 128", or "no conflict".
  std::string describe() const;
};

/// From coordinates to an offset in elements.
using OffsetFunction = std::function<std::int64_t(const Coordinates&)>;

/// `layout` is distributed. `memory` is a shared layout, or any function: padding is not linear.
/// Throws Error for an impossible access, such as a vector whose elements are not side by side.
BankReport bankConflicts(const Layout& layout, const Layout& memory, const BankQuery& query);
BankReport bankConflicts(const Layout& layout, const OffsetFunction& memory,
                         const BankQuery& query);

/// Throws Error for a query that no layout of memory could satisfy.
void checkBankQuery(const Layout& layout, const BankQuery& query);
/// Throws Error unless a tensor of that shape fits into memory of that shape.
void checkMemoryHolds(const Shape& tensor, const Shape& memory);

/// The function of a shared layout: where each element lies in its CTA's memory.
OffsetFunction offsetsOf(const Layout& memory);

}  // namespace layoutcheck
