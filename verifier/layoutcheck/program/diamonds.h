// Finds branches whose two ways only compute in registers until they meet again.
//
// Such a branch may depend on data: the executor takes both ways, and selects between their
// results. Compilers emit them for `?:`, and in functions such as erff.
#pragma once

#include <layoutcheck/program/body.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace layoutcheck::program {

struct Diamond {
  std::uint32_t join = 0;
  std::vector<Register> written;  ///< on either way
};

/// Of a guarded Jump. Both ways are free of loops.
std::optional<Diamond> diamondAt(const Body& body, std::uint32_t jump);

/// CUDA's sinf and cosf reduce a huge angle in a loop over a table and a local array. This is that
/// code, if it starts at `start` and joins the few pure instructions from `other`.
std::optional<Diamond> angleReductionAt(const Body& body, std::uint32_t start, std::uint32_t other);

}  // namespace layoutcheck::program
