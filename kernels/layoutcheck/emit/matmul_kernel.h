// A kernel for one instruction, in which every index is printed from a checked plan.
//
//   std::string kernel = printMatmulKernel(*check.proved, Dialect::Cuda, "multiply_tile");
//   compileCuda(prelude(Dialect::Cuda) + kernel, {.arch = "sm_90"});
//
// It takes seven row-major arrays with a u64 for each element's bits: A, B, the old C, the metadata
// field of each element of A, A's and B's scales, and the new C. It ignores any that has no map.
#pragma once

#include <layoutcheck/claims/matmul_plan.h>
#include <layoutcheck/emit/instruction_wrapper.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace layoutcheck {

/// How wgmma's shared operands are laid out.
struct SharedTiling {
  std::optional<Instruction> atom = {};  ///< By default K-major, with no swizzle.
  /// A swizzled K-major atom may be wider than the instruction's K. This picks the part to use.
  int kStep = 0;
};

/// An operand in shared memory.
struct StagedOperand {
  std::uint64_t descriptor = 0;  ///< For a kernel whose shared memory starts at address 0.
  std::vector<int> bits;         ///< Where each entry of the operand's table starts.
};

struct MatmulStaging {
  InstructionForm form;
  StagedOperand x;
  StagedOperand y;
  unsigned sharedBytes = 0;
};

/// Tiles the atom over the plan's shared operands. Throws Error if no descriptor can describe that.
MatmulStaging stageOperands(const MatmulPlan& plan, const SharedTiling& tiling);

/// Launch one block of `instruction.threads`, with the staging's shared memory.
std::string printMatmulKernel(const Verified<MatmulPlan>& plan, Dialect dialect,
                              std::string_view name, const SharedTiling& tiling = {});
/// For negative controls: a kernel that is wrong, but safe to run.
std::string printMatmulKernel(const Verified<BoundedMatmul>& wrong, Dialect dialect,
                              std::string_view name, const SharedTiling& tiling = {});

/// What a thread passes for an operand that the plan gives no scales: 1 in each slot.
std::uint64_t unitScales(const Instruction& instruction);

}  // namespace layoutcheck
