// Finds a few inequalities that cannot hold together over the reals, among thousands.
//
// By Farkas's lemma, they are those of a sum with positive weights that comes to -1 >= 0. The
// search is in floating point, so its answer is only a hint.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace layoutcheck::engines {

/// The sum of coefficient * variable is not negative. Variable 0 is the constant 1.
struct Inequality {
  std::vector<std::pair<int, double>> terms;
  double preference = 1;
};

/// Their indices, or none if all can hold.
std::vector<std::size_t> findContradiction(const std::vector<Inequality>& inequalities);

}  // namespace layoutcheck::engines
