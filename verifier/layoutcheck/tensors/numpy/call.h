// The tables of functions, and how a function reads its arguments.
#pragma once

#include <layoutcheck/tensors/numpy.h>

#include <span>

namespace layoutcheck::tensors::numpy {

/// Arguments, matched with the names of the parameters.
class Call {
 public:
  /// `parameters` is as "a axis? *rest keepdims?". Those with "?" may be left out, and "*" takes
  /// the remaining positional arguments, as a tuple.
  Call(std::string_view name, std::string_view parameters, Arguments arguments);

  std::string_view name() const { return name_; }
  /// None if it was left out.
  const Object& operator[](std::string_view parameter) const;
  bool has(std::string_view parameter) const { return !(*this)[parameter].as<None>(); }
  /// Even as None, which differs from the default of a few parameters.
  bool isGiven(std::string_view parameter) const;

  Expression array(std::string_view parameter) const { return asArray((*this)[parameter]); }
  /// Of a sequence of arrays, or the rows of one array.
  std::vector<Expression> arrays(std::string_view parameter) const;
  std::int64_t integer(std::string_view parameter, std::optional<std::int64_t> fallback = {}) const;
  /// Of a sequence of integers, or of one.
  Shape integers(std::string_view parameter) const;
  Axes axes() const { return has("axis") ? Axes(integers("axis")) : Axes(); }
  const std::string& text(std::string_view parameter) const;
  /// `x` as the type that "dtype" names, if that is given.
  Expression typed(const Expression& x) const;

  [[noreturn]] void refuse(std::string_view parameter, std::string_view wanted) const;

 private:
  std::string_view name_;
  std::vector<std::pair<std::string_view, std::optional<Object>>> bound_;
};

struct Entry {
  std::string_view name;
  std::string_view parameters;
  Object (*run)(const Call& call);
};

std::span<const Entry> arrayMakers();
std::span<const Entry> arrayMovers();
std::span<const Entry> arrayArithmetic();

/// "float32", and the others that make a number of their type when they are called.
std::span<const std::string_view> typeNames();
Scalar scalarNamed(std::string_view name);
/// As NumPy does for an array of its own, it rounds what no tensor enters.
Expression converted(const Expression& x, std::string_view type);
Sequence tupleOf(const Shape& integers);

}  // namespace layoutcheck::tensors::numpy
