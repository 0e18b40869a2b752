// The 128 bytes of a TMA descriptor, as the executor keeps them.
//
// NVIDIA's own format is opaque. This one has each field of `tensormap.replace` in words of its
// own, so a kernel copies and edits a map with plain loads and stores.
#pragma once

#include <layoutcheck/program/scalar.h>

#include <array>
#include <cstdint>

namespace layoutcheck::program {

inline constexpr int kMostMapRank = 5;

/// Dimensions are innermost first. The numbering of modes is PTX's.
struct TensorMapFields {
  std::uint64_t address = 0;
  std::array<std::uint64_t, kMostMapRank - 1> strides = {};  ///< in bytes, from dimension 1
  std::array<std::uint32_t, kMostMapRank> extents = {};
  std::array<std::uint32_t, kMostMapRank> box = {};
  std::array<std::uint32_t, kMostMapRank> elementStrides = {};
  std::uint32_t rankLessOne = 0;
  std::uint32_t elementType = 0;
  std::uint32_t interleave = 0;
  std::uint32_t swizzle = 0;           ///< 1, 2 and 3 are 32, 64 and 128 bytes
  std::uint32_t swizzleAtomicity = 0;  ///< 0, 1 and 3 are 16, 32 and 64 bytes
  std::uint32_t fill = 0;
  std::uint32_t unused = 0;
};
static_assert(sizeof(TensorMapFields) == 128);

struct MapElement {
  Scalar type = Scalar::U8;
  bool flushes = false;  ///< in a reduction
  bool padded = false;   ///< In shared memory, each 16 elements take 16 bytes.
  bool operator==(const MapElement&) const = default;
};

/// By PTX's numbers.
inline constexpr std::array<MapElement, 16> kMapElements = {{{Scalar::U8},
                                                             {Scalar::U16},
                                                             {Scalar::U32},
                                                             {Scalar::S32},
                                                             {Scalar::U64},
                                                             {Scalar::S64},
                                                             {Scalar::F16},
                                                             {Scalar::F32},
                                                             {Scalar::F32, true},
                                                             {Scalar::F64},
                                                             {Scalar::BF16},
                                                             {Scalar::TF32},
                                                             {Scalar::TF32, true},
                                                             {Scalar::U4},
                                                             {Scalar::U4, false, true},
                                                             {Scalar::E2M3, false, true}}};

}  // namespace layoutcheck::program
