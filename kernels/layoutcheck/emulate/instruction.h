#pragma once

#include <layoutcheck/emit/instruction_wrapper.h>
#include <layoutcheck/hardware/instruction.h>

#include <cstdint>
#include <span>

/// A matrix instruction on the CPU, from raw registers to raw registers.
///
/// Register layouts are the catalog's, so the emulator shows that a kernel agrees with the catalog,
/// never that the catalog agrees with a device. Descriptors follow PTX's manual, not the catalog's
/// atoms.
namespace layoutcheck {

/// What one thread hands to the instruction: the arguments of its wrapper.
struct ThreadOperands {
  void* d = nullptr;
  const void* a = nullptr;
  const void* b = nullptr;
  const void* c = nullptr;  ///< may be `d`
  std::uint64_t descriptorA = 0;
  std::uint64_t descriptorB = 0;
  std::uint64_t metadata = 0;
  std::uint64_t scaleA = 0;
  std::uint64_t scaleB = 0;
  bool accumulate = true;
};

/// Sums in double precision, and rounds once. Copies that differ, and indices that must rise but
/// do not, give NaN, or for integers the lowest value. Throws Error if a descriptor reaches outside
/// `shared`.
void emulateProduct(const Instruction& instruction, InstructionForm form, int selector,
                    std::span<const ThreadOperands> threads, std::span<const std::uint8_t> shared);

/// The bits of a sum that is rounded once. What is no number gives NaN, or the lowest integer.
std::uint64_t encodeSum(ElementType type, double sum);

/// A field of 1 to 64 bits that starts at any bit of a little-endian array.
std::uint64_t readBits(const void* array, std::int64_t firstBit, int bits);
void writeBits(void* array, std::int64_t firstBit, int bits, std::uint64_t value);

}  // namespace layoutcheck
