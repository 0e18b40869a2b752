// Which of PTX's loads and stores in shared memory ptxas joins into vectors.
#pragma once

#include <layoutcheck/algebra/layout.h>
#include <layoutcheck/program/body.h>

#include <cstdint>
#include <map>
#include <vector>

namespace layoutcheck::machine {

struct Joint {
  int bytes = 0;
  std::vector<std::uint32_t> pcs = {};  ///< In the order of their addresses.
};

/// `addressBits` has the OR of all addresses for each instruction that has run.
std::vector<Joint> jointsOf(const program::Body& body,
                            const std::map<std::uint32_t, Word>& addressBits);

}  // namespace layoutcheck::machine
