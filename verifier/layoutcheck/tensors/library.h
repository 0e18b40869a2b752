// The functions of a device's math library, as a kernel's source names them. In a Store a call is
// one node, whatever code a compiler would inline for it.
#pragma once

#include <layoutcheck/tensors/expression.h>
#include <layoutcheck/tensors/store.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace layoutcheck::tensors {

struct LibraryFunction {
  std::string_view name;  ///< C's, for doubles: "log1p"
  int operands = 1;
  double (*evaluate)(double, double) = nullptr;
  /// Without one, proofs know only that equal arguments give equal results.
  std::optional<Function> meaning = {};
};

/// `Store::call` takes a place in this list.
std::span<const LibraryFunction> libraryFunctions();
std::optional<std::uint8_t> findLibraryFunction(std::string_view name);

/// The test by which CUDA's sinf and cosf tell whether an angle needs their long reduction.
struct AngleTest {
  Value angle = 0;
  bool holdsIfSmall = true;
};
std::optional<AngleTest> angleTestOf(const Store& store, Value predicate);
/// One of the results of that reduction, about which nothing is known.
Value reducedAngle(Store& store, Value angle, std::uint32_t which);

}  // namespace layoutcheck::tensors
