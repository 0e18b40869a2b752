// AMD's transposing and direct-to-LDS loads, read off the catalog's layouts.
//
// In a transposing load each lane gives the address of a few neighbours in a row of a tile, and
// receives as many from a column. A direct load takes an address in global memory from each lane,
// but only one in LDS for the wave: the lanes' data follow each other from there.
//
//   Instruction load = findInstruction("llvm.amdgcn.ds.read.tr16.b64", "gfx950");
//   sourceOf(load, 5, 2);  // {9, 1}: slot 2 of lane 5 is element 1 from the address of lane 9
#pragma once

#include <layoutcheck/hardware/instruction.h>
#include <layoutcheck/hardware/matrix_copies.h>

#include <optional>

namespace layoutcheck {

/// For a slot of a load's destination: the lane that gives the address, and the element from there.
Holder sourceOf(const Instruction& load, int lane, int slot);

/// The target's transposing load from LDS for elements of this width. Throws Error if it has none.
Instruction transposingLoad(const Target& target, int elementBits);
/// That load, with the addressed elements as the other side.
BitPermutation transposingPermutation(const Target& target, int elementBits);

/// The bytes from one lane's data in LDS to the next one's, if the target loads that many a lane
/// directly. Fewer than 4 are extended to a word, and 12 leave the next word as it is.
std::optional<int> directLoadPitch(const Target& target, int bytes);
/// The same, of an operand in Storage::LaneOrder.
int lanePitch(const Operand& operand);

}  // namespace layoutcheck
