// A kernel around one tcgen05 instruction. It fills tensor memory, shared memory and registers from
// images, runs the instruction, and gives tensor memory and the registers back.
//
// So the kernel holds no layout but that of tcgen05.ld and st in the shape 32x32b, in which a
// thread has a lane, and whoever fills the images decides where elements lie.
#pragma once

#include <layoutcheck/emit/instruction_wrapper.h>
#include <layoutcheck/hardware/tensor_memory.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck {

/// An instruction and its operands. What it writes in tensor memory, or loads, starts at column 0.
struct TensorOperation {
  Instruction instruction;
  int columns = kLeastTensorColumns;  ///< that are allocated
  unsigned sharedBytes = 0;           ///< of each CTA's image

  /// For shared memory that starts at address 0. A copy's source counts as B.
  std::uint64_t descriptorOfA = 0;
  std::uint64_t descriptorOfB = 0;
  std::uint32_t instructionDescriptor = 0;
  bool sharedA = false;
  bool accumulates = true;
  int columnOfA = 0;
  int columnOfMetadata = 0;
  int columnOfScalesOfA = 0;
  int columnOfScalesOfB = 0;

  /// Each warp loads or stores its own quarter. With a shape of 16 lanes, odd warps take the upper.
  int firstLaneOfWarp(int warp) const {
    return warp * kTensorLanesPerWarp + warp % 2 * (kTensorLanesPerWarp - instruction.m);
  }
  /// Of each thread.
  int registers() const;
  /// The launch's dynamic shared memory.
  unsigned launchedSharedBytes() const { return sharedBytes + 16; }
};

/// The kernel's arguments, in order.
struct TensorImages {
  std::vector<std::uint32_t> tensor;     ///< by CTA, lane and column
  std::vector<std::uint32_t> shared;     ///< by CTA
  std::vector<std::uint32_t> registers;  ///< by thread
};

/// Launch a block of 128 threads for each of the instruction's CTAs.
std::string printTensorKernel(const TensorOperation& operation, Dialect dialect,
                              std::string_view name);

}  // namespace layoutcheck
