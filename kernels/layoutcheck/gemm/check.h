// Compares a GEMM's result with a product in double precision that knows nothing of layouts.
//
//   GemmCheck check = checkGemm(problem, data, emulateGemm(plan, data));
//   if (!check.passed()) std::cerr << check.failure;
#pragma once

#include <layoutcheck/gemm/data.h>

#include <cstdint>
#include <string>

namespace layoutcheck {

struct GemmCheck {
  std::string failure;        ///< the first wrong element, or "" if there is none
  std::int64_t compared = 0;  ///< elements compared one by one
  double relativeError = 0;   ///< over those: the norm of the error, by the norm of the product

  bool passed() const { return failure.empty(); }
};

/// Small integers must be exact, and random values right within the rounding of their types. The
/// poison around C must be untouched, and none left inside it.
///
/// Past 2^28 multiplies, a spread of rows and columns is compared one by one. Small integers are
/// then also checked in full, by multiplying both sides by a random vector.
GemmCheck checkGemm(const GemmProblem& problem, const GemmData& data, const GemmMatrix& result);

}  // namespace layoutcheck
