// NumPy's functions by name, with NumPy's parameters. Specs and the Python package both come here,
// so a formula means the same in each.
//
//   numpy::call("sum", {{x}, {{"axis", std::int64_t{1}}}});
//
// What NumPy would refuse, and what we do not model, throws Error.
#pragma once

#include <layoutcheck/tensors/expression.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace layoutcheck::tensors::numpy {

struct Object;

struct None {};
struct Sequence {
  std::vector<Object> items;
  bool isTuple = true;  ///< As an index, a tuple names several axes, and a list is an array.
};

/// A value of Python's. An element type is its name: "float32", "bf16", "int".
struct Object : std::variant<None, bool, std::int64_t, double, std::string, Slice, Ellipsis,
                             Expression, Sequence> {
  using variant::variant;

  template <typename T>
  const T* as() const {
    return std::get_if<T>(this);
  }
};

struct Arguments {
  std::vector<Object> positional;
  std::vector<std::pair<std::string, Object>> keywords = {};
};

/// As they follow `np.`: "sum", "linalg.norm", "maximum.accumulate", "float32". Sorted.
const std::vector<std::string>& functionNames();
/// What NumPy lacks and `call` takes too: softmax, expand24, from_bits, sigmoid, erf and rsqrt.
const std::vector<std::string>& addedNames();
Object call(std::string_view function, Arguments arguments);

const std::vector<std::string>& methodNames();
/// The first argument is the array.
Object callMethod(std::string_view method, Arguments arguments);

/// x[key]
Expression subscript(const Expression& x, const Object& key);
/// np.asarray: a number, an array, or nested sequences of them.
Expression asArray(const Object& object);
/// Whether a tensor enters it. If none does, it would be an array of NumPy's own in Python.
bool readsTensor(const Expression& x);
/// x.item(): the bool, integer or double of one element that depends on no unknown data.
Object itemOf(const Expression& x);
/// The same for every element, in row-major order.
Sequence itemsOf(const Expression& x);

}  // namespace layoutcheck::tensors::numpy
