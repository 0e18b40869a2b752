// ldmatrix, stmatrix and movmatrix as planners and proofs need them, read off the catalog's
// layouts.
//
// Each of them permutes the bits of a 16-bit element's place. On one side that place is a lane
// and a slot of its registers: bit 0 of a slot picks the half of a word, and the rest the word. On
// the other side it is the lane that gives a row's address, and a slot in that row. For ldmatrix:
//
//                     slot in the row            lane that gives the address
//     bit             0       1       2          0       1       2       3       4
//     plain           slot 0  lane 0  lane 1     lane 2  lane 3  lane 4  slot 1  slot 2
//     .trans          lane 2  lane 3  lane 4     slot 0  lane 0  lane 1  slot 1  slot 2
#pragma once

#include <layoutcheck/hardware/banks.h>
#include <layoutcheck/hardware/instruction.h>

#include <span>
#include <vector>

namespace layoutcheck {

/// One bit of an element's place in the registers of a warp.
struct PlaceBit {
  bool ofLane = false;  ///< otherwise of the slot
  int bit = 0;

  /// Its entry, of one for each slot bit and each lane bit. A missing one is 0.
  Word pick(std::span<const Word> slots, std::span<const Word> lanes) const {
    const std::span<const Word> entries = ofLane ? lanes : slots;
    return bit < std::ssize(entries) ? entries[bit] : 0;
  }
};

/// For each bit of the place on the other side, the bit of the registers' place that it equals.
struct BitPermutation {
  std::vector<PlaceBit> slots;
  std::vector<PlaceBit> lanes;
};

/// Of two operands that hold the same elements, each once.
BitPermutation permutationBetween(const Operand& registers, const Operand& other);

/// A form with fewer matrices than the most has the same permutation, less its last lanes.
struct MatrixAccess : BitPermutation {
  int rowBits = 0;                ///< A matrix has 2^rowBits rows,
  int addressBits = 0;            ///< of 2^addressBits bytes each.
  int elementBits = 16;           ///< of the elements whose places these are: 16, or 8
  std::vector<int> matrixCounts;  ///< that one instruction can move, rising
};

/// Throws Error unless `isMatrix(access)`.
const MatrixAccess& matrixAccess(SharedAccess access);

bool hasMatrixTranspose(const Target& target);
/// movmatrix, with its input as the other side.
const BitPermutation& matrixTranspose();

/// The entry for an access of this many matrices. Throws Error if the target has none.
Instruction matrixCopy(const Target& target, SharedAccess access, int matrices);

}  // namespace layoutcheck
