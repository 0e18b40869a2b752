// The arrays of one trial of a matmul probe.
#pragma once

#include <layoutcheck/claims/matmul_plan.h>
#include <layoutcheck/emit/matmul_kernel.h>

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace layoutcheck::conformance {

/// The bits of each element of a row-major array.
using Elements = std::vector<std::uint64_t>;

/// No element of any type has these bits, so one that keeps them was never stored.
constexpr std::uint64_t kPoison = ~std::uint64_t{0};

/// The kernel's arguments, in order, and what C must be.
struct MatmulData {
  Elements a;
  Elements b;
  Elements oldC;
  Elements fieldOfA;
  Elements scaleA;
  Elements scaleB;
  std::vector<double> expected;
};

/// Values for which no sum rounds in any order. The product uses none of the plan's maps.
MatmulData drawMatmulData(const MatmulPlan& plan, std::mt19937_64& random);

/// What the printed kernel does, on the emulator. Returns C.
Elements interpretMatmul(const MatmulPlan& plan, const MatmulStaging& staging,
                         const MatmulData& data);

std::optional<std::string> compareMatmul(const MatmulPlan& plan, const MatmulData& data,
                                         const Elements& c);

}  // namespace layoutcheck::conformance
