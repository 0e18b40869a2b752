// Where a tensor lies in Blackwell's tensor memory: 128 lanes of 32-bit columns in each CTA.
//
//   Encoding sums(TensorMemoryEncoding{.blockM = 64, .blockN = 32});
//   placementOf(sums, Shape{64, 32}, {});  // row (1,0) (2,0) (4,0) (8,0) (0,0) (16,0) (32,0), ...
//
// As in Triton, `row` is the lane, and `col` counts elements from the start of the lane.
#pragma once

#include <layoutcheck/encodings/encoding.h>

namespace layoutcheck {

/// A column is one register wide.
inline constexpr int kColumnBits = 32;
inline constexpr Name kMemoryRow{"row"}, kMemoryColumn{"col"};

/// From (row, col, block), whichever the release. `toLayout` gives the release's own bases instead,
/// which until 3.7 count the CTAs as further columns, and until 3.5 leave gaps and copies out.
///
/// A zero basis is a gap that holds nothing, but for rows 32 and 64, where it makes copies. Until
/// 3.7 an encoding only says how often a tensor is split, so `block` has no order and no copies.
Layout placementOf(const Encoding& encoding, std::span<const std::int64_t> shape,
                   const EncodingContext& context);

}  // namespace layoutcheck
