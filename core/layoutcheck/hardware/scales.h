// Which lanes and bytes a scaled product takes its scales from.
//
//   Instruction mma =
//   findInstruction("mma.m16n8k64.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0");
//   selectScales(mma, {.byte = 2, .thread = 1}, {}).operand("scale_A").holder({8, 1});  // {3, 3}
#pragma once

#include <layoutcheck/hardware/instruction.h>

namespace layoutcheck {

struct ScaleSelectorLimits {
  int byteStep = 4;  ///< The first byte is a multiple of this, below 4.
  int threads = 1;
};

ScaleSelectorLimits scaleSelectorLimits(const CatalogEntry& product, bool ofB);

/// The instruction whose `scale_A` and `scale_B` lie where these selectors look. The catalog's own
/// entries have selectors of zero. Throws Error for one that the instruction does not take.
Instruction selectScales(Instruction product, ScaleSelector ofA, ScaleSelector ofB);

/// How many neighbours along K share a scale, as A is stored: half of them, if it is sparse.
inline int storedElementsPerScale(const CatalogEntry& product) {
  return product.sparse ? product.elementsPerScale / 2 : product.elementsPerScale;
}

}  // namespace layoutcheck
