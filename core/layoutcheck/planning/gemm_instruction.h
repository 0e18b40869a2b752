#pragma once

#include <layoutcheck/hardware/instruction.h>

#include <string_view>

namespace layoutcheck {

/// What the GEMM's kernel cannot do with the registers of this product. Empty if it can use it.
inline std::string_view gemmObstacle(const Instruction& product) {
  if (product.lanes != product.target.lanes) return "runs in another size of wave";
  if (product.dType == ElementType::BF16) return "sums in bf16";
  if (product.d().slotBits != product.d().bits)
    return "leaves half of each result's register unused";
  if (product.sparsity && product.sparsity->metadata.registers() > 1)
    return "takes two registers of indices";
  return {};
}

}  // namespace layoutcheck
