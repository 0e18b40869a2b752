// Where tcgen05's instructions find things in Blackwell's tensor memory.
//
// A CTA has 128 lanes of 512 columns of 32 bits. Every place here counts from the address that the
// instruction is given. These formulas are plain arithmetic, and check no bounds. The catalog's
// operands are read off them.
//
//   TensorPlace d = accumulatorPlace(findInstruction(
//       "tcgen05.mma.cta_group::1.kind::f16.m64n8k16.f32.f16.f16"), 17, 5);  // lane 33, column 5
#pragma once

#include <layoutcheck/hardware/instruction.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace layoutcheck {

inline constexpr int kTensorLanes = 128;
inline constexpr int kTensorColumns = 512;
/// Warp w of a CTA reaches only quarter w % 4 of the lanes.
inline constexpr int kTensorLanesPerWarp = 32;
/// Columns are allocated in powers of two, from this one up.
inline constexpr int kLeastTensorColumns = 32;

inline bool hasTensorMemory(const Target& target) { return hasFamily(target, Family::TensorMma); }

constexpr int tensorLaneOf(std::uint32_t address) { return static_cast<int>(address >> 16); }
constexpr int tensorColumnOf(std::uint32_t address) { return static_cast<int>(address & 0xffff); }
constexpr std::uint32_t tensorAddress(int lane, int column) {
  return static_cast<std::uint32_t>(lane << 16 | column);
}

struct TensorPlace {
  int cta = 0;  ///< 1 for the odd CTA of a pair
  int lane = 0;
  int column = 0;
  int bit = 0;  ///< the lowest of the element's, in the column's word
  /// The same lies in each lane that differs only in these bits: 32, 64 or both. A product takes,
  /// for each element of D, the copy in that element's own quarter of the lanes.
  int copies = 0;

  bool operator==(const TensorPlace&) const = default;
};

/// As in an opcode: "16x256b", "32x128b.warpx4", "64x128b.warpx2::02_13".
std::string_view tensorShapeName(TensorShape shape);
std::optional<TensorShape> findTensorShape(std::string_view name);
/// Whether it is a shape of tcgen05.cp, and not of tcgen05.ld and st.
constexpr bool isCopyShape(TensorShape shape) { return shape >= TensorShape::Copy128x256b; }

/// The lanes of an access, or the rows in shared memory of a copy.
int tensorShapeRows(TensorShape shape);
/// Of one row, and one repeat.
int tensorShapeBytes(TensorShape shape);

/// Of each thread in tcgen05.ld and st, which move at most 128.
int accessRegisters(TensorShape shape, int repeats);
/// The word that register `index` of a thread (0 to 31) moves. With .pack::16b or .unpack::16b, the
/// register's halves are the low halves of this column and the next. `splitColumns` is the operand
/// immHalfSplitoff of 16x32bx2.
TensorPlace accessPlace(TensorShape shape, int thread, int index, bool packed = false,
                        int splitColumns = 0);

/// Where tcgen05.cp puts a byte of a row of its source, which a descriptor gives as K-major. With
/// two CTAs, each copies from its own shared memory to its own tensor memory.
TensorPlace copyPlace(TensorShape shape, int row, int byte);

/// The lowest bit of an element that has a byte to itself: 2 for 4 bits, and otherwise 0. So
/// products read them from registers and tensor memory, and so tcgen05.cp widens them, with zeros
/// around. ldmatrix widens 4 bits to the low half of the byte instead.
constexpr int bitInByte(int elementBits) { return elementBits == 4 ? 2 : 0; }
/// Whether narrow elements take 8 bits each: a byte in registers and tensor memory, and in shared
/// memory 16 bytes for sixteen, which lie packed at the start.
constexpr bool padsElements(ProductKind kind) {
  return kind == ProductKind::F8F6F4 || kind == ProductKind::MXF8F6F4;
}

// The rest is for an entry of tcgen05.mma, from the catalog or from a descriptor. With two CTAs,
// each has half of the rows of A and D, and in shared memory half of the columns of B.

/// Whether it takes only 16 of each 32 lanes. Then the lane of its addresses is 0 or 16, the same
/// in all of them, and otherwise it is 0.
bool usesHalfOfLanes(const CatalogEntry& product);
/// A D of f16 has the low half of the word.
TensorPlace accumulatorPlace(const CatalogEntry& product, int m, int n);
/// Of A, if it is in tensor memory. `k` counts stored elements.
TensorPlace inputPlace(const CatalogEntry& product, int m, int k);
/// The field that places stored element `k` of row `m`, or its pair: 4 bits for tf32, and else 2.
TensorPlace metadataPlace(const CatalogEntry& product, int m, int k, int selector = 0);
/// The scale of the `index`th block along K. `firstByte` is the descriptor's "scale factor ID".
TensorPlace scalePlaceOfA(const CatalogEntry& product, int m, int index, int firstByte = 0);
/// The same. Each of two CTAs has the scales of all of B, and this is the even one's.
TensorPlace scalePlaceOfB(const CatalogEntry& product, int n, int index, int firstByte = 0);

}  // namespace layoutcheck
