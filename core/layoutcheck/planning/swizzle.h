// Finds the linear layout of shared memory that suits some linear accesses best. memory_search.h
// takes any accesses, and also tries padding.
//
//   Swizzle best = findSwizzle({{rows, SharedAccess::Store}, {operand, SharedAccess::LoadMatrix}},
//                              16, findTarget("sm_90"));
//   best.memory;           // row-major under Swizzle<3,3,3>, for a 64x64 tile
//   best.reports[1].ways;  // 1
#pragma once

#include <layoutcheck/hardware/banks.h>

#include <vector>

namespace layoutcheck {

struct AccessPattern {
  Layout layout;
  SharedAccess access = SharedAccess::Load;
  std::optional<int> vector = {};  ///< In elements. By default the search chooses.
};

struct Swizzle {
  Layout memory;                    ///< From (offset, block).
  std::vector<BankReport> reports;  ///< For each pattern.
};

/// Fewest conflicts first, then fewest wavefronts, then fewest instructions. Among equals it takes
/// one that Triton's swizzled_shared or CuTe's Swizzle can express. One or two patterns of vector
/// accesses always come out free of conflicts; for more the search is greedy.
/// Throws Error if the patterns differ in shape, or no layout allows all the accesses.
Swizzle findSwizzle(const std::vector<AccessPattern>& patterns, int bits, const Target& target);

}  // namespace layoutcheck
