// The two descriptors of tcgen05: the instruction's, with a product's shape and types, and that of
// a matrix in shared memory.
//
//   TensorOpcode opcode = parseTensorOpcode("tcgen05.mma.cta_group::1.kind::f16", target);
//   decodeInstructionDescriptor(opcode, 0x8200010).product.name;
//   // "tcgen05.mma.cta_group::1.kind::f16.m128n128k16.f32.f16.f16"
//
// What PTX forbids is an Error that names the field. What it allows, but our sources do not
// describe, or describe differently, is told by `whyUnsettled`: nothing may be concluded from it.
#pragma once

#include <layoutcheck/hardware/instruction.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck {

/// What the opcode of a tcgen05.mma says.
struct TensorOpcode {
  Target target;
  ProductKind kind = ProductKind::F16;
  int ctas = 1;
  bool sparse = false;
  bool weightStationary = false;
  /// Stored elements of A to a scale: 16 for .block16 and .scale_vec::4X, and otherwise 32.
  int scaleBlock = 32;
};

/// Qualifiers come in any order, and .collector is ignored. Throws Error for any other that the
/// struct cannot hold, such as .ashift, and if the target has no such instruction.
TensorOpcode parseTensorOpcode(std::string_view text, const Target& target);

struct InstructionDescriptor {
  CatalogEntry product;     ///< for tensor_memory.h, and for makeInstruction
  bool transposeA = false;  ///< MN-major in shared memory
  bool transposeB = false;
  bool negateA = false;
  bool negateB = false;
  bool saturates = false;
  int sparsitySelector = 0;
  int scaleByteA = 0;  ///< the "scale factor ID"
  int scaleByteB = 0;
  int mostShift = 0;  ///< of B in .ws: 0, 8, 16 or 32
};

InstructionDescriptor decodeInstructionDescriptor(const TensorOpcode& opcode, std::uint32_t bits);
std::uint32_t encodeInstructionDescriptor(const InstructionDescriptor& descriptor);
std::optional<std::string> whyUnsettled(const InstructionDescriptor& descriptor);
/// With its layouts, and its scales where the descriptor selects them. Throws Undecided if it is
/// unsettled.
Instruction describedInstruction(const InstructionDescriptor& descriptor);

/// The catalog lists each tcgen05.mma at one N. This gives it at each that it takes, rising.
std::vector<CatalogEntry> productsOfEachN(const CatalogEntry& product);

/// All in bytes.
struct SharedDescriptor {
  int start = 0;
  int leading = 0;
  int stride = 0;
  int swizzleBytes = 0;       ///< 0, 32, 64 or 128
  int swizzleUnitBytes = 16;  ///< or 32, under a swizzle of 128
  int baseOffset = 0;         ///< the line of 128 bytes at which the swizzle's pattern starts
  /// `leading` is the address at which a row goes on, once it leaves its 128 bytes.
  bool leadingIsAddress = false;

  bool operator==(const SharedDescriptor&) const = default;
};

/// That of tcgen05, or on sm_90 that of wgmma.
SharedDescriptor decodeSharedDescriptor(const Target& target, std::uint64_t bits);
/// Throws Error for a value that its field cannot hold.
std::uint64_t encodeSharedDescriptor(const SharedDescriptor& descriptor);

/// How an instruction reads the matrix that a descriptor finds.
struct SharedReading {
  int bits = 16;        ///< of an element
  bool padded = false;  ///< Each sixteen take 16 bytes, and lie packed at the start of those.
  bool mnMajor = false;
  int k = 0;  ///< elements along K, as stored
};

SharedReading readingOfA(const InstructionDescriptor& descriptor);
SharedReading readingOfB(const InstructionDescriptor& descriptor);
/// Of tcgen05.cp. `packedBits` is 6 or 4 if it widens elements, and otherwise 0.
SharedReading readingOfCopy(TensorShape shape, int packedBits);

/// Throws Error if PTX forbids this swizzle or mode for these elements.
void checkReading(const SharedDescriptor& descriptor, const SharedReading& reading);
std::optional<std::string> whyUnsettled(const SharedDescriptor& descriptor,
                                        const SharedReading& reading);

/// The first bit of element (mn, k) in shared memory, with the swizzle applied. `mn` counts within
/// a CTA's part. A swizzle keeps each 16 bytes together, and no element lies in two of them.
std::int64_t describedBit(const SharedDescriptor& descriptor, const SharedReading& reading, int mn,
                          int k);

/// The same for users, with every check: an offset in elements of 4, 8, 16 or 32 bits, which are
/// not padded. Throws Error, or Undecided if it is unsettled.
std::int64_t describedOffset(const SharedDescriptor& descriptor, std::int64_t bits, bool mnMajor,
                             std::int64_t mn, std::int64_t k);

/// Where a descriptor first finds another element than `offsetOf(mn, k)` has put there, and which
/// of its fields would have to change. Nothing if it reads all `mn` by `k` elements rightly.
std::optional<std::string> descriptorMismatch(
    const SharedDescriptor& descriptor, std::int64_t bits, bool mnMajor, std::int64_t mn,
    std::int64_t k, const std::function<std::int64_t(std::int64_t, std::int64_t)>& offsetOf);

}  // namespace layoutcheck
