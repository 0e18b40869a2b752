// What the kernel of emit/matmul_kernel.h does, on the CPU and without a compiler.
#pragma once

#include <layoutcheck/claims/matmul_plan.h>
#include <layoutcheck/emit/matmul_kernel.h>

#include <cstdint>
#include <vector>

namespace layoutcheck {

/// The bits of each element of a row-major array.
using ElementBits = std::vector<std::uint64_t>;

/// No element of any type has these bits, so one that keeps them was never stored.
inline constexpr std::uint64_t kUnwritten = ~std::uint64_t{0};

/// The arrays that the kernel reads, in the order of its parameters.
struct MatmulInputs {
  ElementBits a;
  ElementBits b;
  ElementBits oldC;
  ElementBits fieldOfA;
  ElementBits scaleA;
  ElementBits scaleB;
};

/// The array that a map other than the store reads.
const ElementBits& sourceOf(const MatmulMap& map, const MatmulInputs& inputs);

/// Returns C. The plan must stay in bounds, and the inputs must have its shapes.
ElementBits emulateMatmul(const MatmulPlan& plan, const MatmulStaging& staging,
                          const MatmulInputs& inputs);

}  // namespace layoutcheck
