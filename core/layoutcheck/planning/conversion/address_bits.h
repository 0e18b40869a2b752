// Builds a memory layout one address bit at a time, from the lowest.
//
// An address bit is a mask: the bit is the parity of the masked element number. A vector access
// needs the low bits to be 0 on all that separates threads. A phase is free of conflicts when the
// bank bits tell its lanes apart, so each bank bit is made 1 on a pair of lanes that still collide.
#pragma once

#include <layoutcheck/algebra/subspace.h>
#include <layoutcheck/hardware/banks.h>
#include <layoutcheck/hardware/matrix_copies.h>

namespace layoutcheck::conversion {

constexpr Word parityOf(Word mask, Word vector) { return __builtin_parityll(mask & vector); }

/// The address whose bit i is the parity under masks[i].
Word addressOf(std::span<const Word> masks, Word vector);
Words addressesOf(std::span<const Word> masks, std::span<const Word> vectors);

/// The lane bit that a matrix instruction ties to a bit of a row's byte address. -1 where the bit
/// comes from a register, as all do in other accesses.
inline int tiedLane(SharedAccess access, int addressBit) {
  if (!isMatrix(access)) return -1;
  const MatrixAccess& matrix = matrixAccess(access);
  const int bitsInSlot = matrix.elementBits == 16 ? 1 : 0;
  if (addressBit < bitsInSlot || addressBit >= matrix.addressBits) return -1;
  const PlaceBit place = matrix.slots[addressBit - bitsInSlot];
  return place.ofLane ? place.bit : -1;
}

/// Keeps the part of the span of `basis` on which `mask` is 0.
void restrictToKernel(Words& basis, Word mask);

/// Conditions on one mask, for vectors below 2^63.
class MaskConditions {
 public:
  /// Each returns false, and changes nothing more, if it contradicts the earlier conditions.
  bool require(Word vector, Word parity);
  bool requireZero(std::span<const Word> vectors);
  /// Makes the mask 1 on the first of `vectors` that allows it.
  bool separateAny(std::span<const Word> vectors);
  /// A mask that meets them, with few bits.
  Word mask() const;

 private:
  Subspace equations_;
};

}  // namespace layoutcheck::conversion
