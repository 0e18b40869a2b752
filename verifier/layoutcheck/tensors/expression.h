// A formula over tensors, with NumPy's shapes and broadcasting. It is immutable and cheap to copy,
// and nothing is computed until a claim asks for an element.
//
//   Expression a = input(buffers, idOfA), b = input(buffers, idOfB);
//   Expression c = maximum(matmul(a, transpose(b)) * 0.125, 0);
//
// Arithmetic is exact: floats are real numbers and integers have no bound. Only `astype`, and the
// integer tensor that a formula is compared with, make an integer wrap.
//
// Negative axes and indices count from the end. What NumPy would refuse throws Error.
#pragma once

#include <layoutcheck/tensors/buffer.h>

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace layoutcheck::tensors {

using Shape = std::vector<std::int64_t>;

/// One axis, several, or by default all: `sum(x, 1)`, `sum(x, {0, 2})`, `sum(x)`.
struct Axes {
  Axes() = default;
  Axes(std::int64_t axis) : list(std::vector{axis}) {}
  Axes(std::initializer_list<std::int64_t> axes) : list(axes) {}
  Axes(std::vector<std::int64_t> axes) : list(std::move(axes)) {}

  std::optional<std::vector<std::int64_t>> list;
};

/// What the elements are. Each kind takes in those before it.
enum class Kind : std::uint8_t { Boolean, Integer, Real };

/// "(2, 3)", "(5,)".
std::string shapeText(const Shape& shape);

struct Formula;
struct Index;

class Expression {
 public:
  /// A constant with no dimensions. A float may be infinite, but not NaN.
  template <std::floating_point T>
  Expression(T value) : Expression(reals({}, {static_cast<double>(value)})) {}
  template <std::integral T>
  Expression(T value)
      : Expression(std::same_as<T, bool> ? booleans({}, {value != 0})
                                         : integers({}, {static_cast<std::int64_t>(value)})) {}
  explicit Expression(std::shared_ptr<const Formula> formula) : formula_(std::move(formula)) {}

  /// Constant arrays. The values are flat and row-major.
  static Expression reals(Shape shape, const std::vector<double>& values);
  static Expression integers(Shape shape, const std::vector<std::int64_t>& values);
  static Expression booleans(Shape shape, const std::vector<bool>& values);

  const Shape& shape() const;
  std::int64_t rank() const { return std::ssize(shape()); }
  std::int64_t size() const;
  Kind kind() const;
  /// The elements in row-major order, if they depend only on constants and on tensors whose values
  /// are given.
  std::optional<std::vector<double>> values() const;

  /// x[i]. For several indices there is `index`.
  Expression operator[](const Index& first) const;

  const Formula& formula() const { return *formula_; }

 private:
  std::shared_ptr<const Formula> formula_;
};

/// What a buffer must hold after the launch. `value` is broadcast to its shape.
struct Expected {
  BufferId buffer = 0;
  Expression value;
};

// Where tensors come from.

/// The buffer before the launch. An output has no such value, which is an Error.
Expression input(std::shared_ptr<const Buffers> buffers, BufferId id);

/// Something that writes buffers. `resultOf` in claims/kernel.h makes one of a launch.
struct Producer {
  virtual ~Producer() = default;
};
/// The buffer after `producer` has run.
Expression produced(std::shared_ptr<const Producer> producer,
                    std::shared_ptr<const Buffers> buffers, BufferId id);

/// `element` is asked once for each coordinate, now, and gives an expression of no dimensions.
Expression tabulate(const Shape& shape,
                    const std::function<Expression(std::span<const std::int64_t>)>& element);
Expression arange(std::int64_t start, std::int64_t stop, std::int64_t step = 1);

// Element by element.

enum class Function : std::uint8_t {
  // clang-format off
  // Of one operand.
  Negative, Absolute, Sign, Square, Reciprocal, Sqrt, Rsqrt, Exp, Exp2, Expm1, Log, Log2, Log1p,
  Sin, Cos, Tanh, Sigmoid, Erf, Floor, Ceil, Trunc, Rint, Invert, LogicalNot,
  // Of two.
  Add, Subtract, Multiply, Divide, FloorDivide, Remainder, Power, Maximum, Minimum,
  Less, LessEqual, Greater, GreaterEqual, Equal, NotEqual,
  BitwiseAnd, BitwiseOr, BitwiseXor, LeftShift, RightShift, LogicalAnd, LogicalOr, LogicalXor,
  // Of three.
  Where, Clip,
  // clang-format on
};
inline constexpr int kFunctions = static_cast<int>(Function::Clip) + 1;

/// NumPy's name: "floor_divide". Also "rsqrt", "sigmoid" and "erf".
std::string_view nameOf(Function function);
int operandCount(Function function);
Expression apply(Function function, std::vector<Expression> operands);

/// To a float type nothing changes, since proofs do not round. To an integer type a float is
/// truncated and an integer wraps. U1 is NumPy's bool.
Expression astype(const Expression& x, Scalar type);
/// The number of that type whose bits are the low bits of the integer x.
Expression fromBits(const Expression& x, Scalar type);

// clang-format off
inline Expression operator-(const Expression& x) { return apply(Function::Negative, {x}); }
inline Expression operator~(const Expression& x) { return apply(Function::Invert, {x}); }
inline Expression abs(const Expression& x) { return apply(Function::Absolute, {x}); }
inline Expression sqrt(const Expression& x) { return apply(Function::Sqrt, {x}); }
inline Expression rsqrt(const Expression& x) { return apply(Function::Rsqrt, {x}); }
inline Expression exp(const Expression& x) { return apply(Function::Exp, {x}); }
inline Expression exp2(const Expression& x) { return apply(Function::Exp2, {x}); }
inline Expression log(const Expression& x) { return apply(Function::Log, {x}); }
inline Expression log2(const Expression& x) { return apply(Function::Log2, {x}); }
inline Expression tanh(const Expression& x) { return apply(Function::Tanh, {x}); }
inline Expression sigmoid(const Expression& x) { return apply(Function::Sigmoid, {x}); }
// clang-format on

#define LAYOUTCHECK_BINARY(name, function)                           \
  inline Expression name(const Expression& x, const Expression& y) { \
    return apply(Function::function, {x, y});                        \
  }
LAYOUTCHECK_BINARY(operator+, Add)
LAYOUTCHECK_BINARY(operator-, Subtract)
LAYOUTCHECK_BINARY(operator*, Multiply)
LAYOUTCHECK_BINARY(operator/, Divide)     // gives reals, as in Python
LAYOUTCHECK_BINARY(operator%, Remainder)  // has the divisor's sign, as in Python
LAYOUTCHECK_BINARY(operator<, Less)
LAYOUTCHECK_BINARY(operator<=, LessEqual)
LAYOUTCHECK_BINARY(operator>, Greater)
LAYOUTCHECK_BINARY(operator>=, GreaterEqual)
LAYOUTCHECK_BINARY(operator&, BitwiseAnd)
LAYOUTCHECK_BINARY(operator|, BitwiseOr)
LAYOUTCHECK_BINARY(operator^, BitwiseXor)
LAYOUTCHECK_BINARY(operator<<, LeftShift)
LAYOUTCHECK_BINARY(operator>>, RightShift)
LAYOUTCHECK_BINARY(equal, Equal)
LAYOUTCHECK_BINARY(notEqual, NotEqual)
LAYOUTCHECK_BINARY(floorDivide, FloorDivide)
LAYOUTCHECK_BINARY(pow, Power)
LAYOUTCHECK_BINARY(maximum, Maximum)
LAYOUTCHECK_BINARY(minimum, Minimum)
#undef LAYOUTCHECK_BINARY

inline Expression where(const Expression& condition, const Expression& x, const Expression& y) {
  return apply(Function::Where, {condition, x, y});
}

// Moving elements.

struct Slice {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::optional<std::int64_t> step = {};
};
struct NewAxis {};
struct Ellipsis {};
/// An Expression here is an array of integers or booleans that has `values()`: NumPy's advanced
/// indexing.
struct Index : std::variant<std::int64_t, Slice, NewAxis, Ellipsis, Expression> {
  using variant::variant;
  Index(int at) : variant(std::int64_t{at}) {}
};

/// x[1, 2:, None] is index(x, {1, Slice{2}, NewAxis{}}).
Expression index(const Expression& x, const std::vector<Index>& indices);
Expression take(const Expression& x, const Expression& indices, std::int64_t axis);
Expression takeAlongAxis(const Expression& x, const Expression& indices, std::int64_t axis);
/// Without axes, it reverses them.
Expression transpose(const Expression& x, const Axes& axes = {});
Expression swapAxes(const Expression& x, std::int64_t first, std::int64_t second);
/// One size may be -1.
Expression reshape(const Expression& x, Shape shape);
Expression broadcastTo(const Expression& x, const Shape& shape);
Expression expandDims(const Expression& x, std::int64_t axis);
Expression squeeze(const Expression& x, const Axes& axes = {});
Expression flip(const Expression& x, const Axes& axes = {});
Expression roll(const Expression& x, std::int64_t shift, std::int64_t axis);
/// Each element `count` times in a row. Without an axis, of the flattened tensor.
Expression repeat(const Expression& x, std::int64_t count, std::optional<std::int64_t> axis = {});
Expression tile(const Expression& x, Shape counts);
Expression stack(const std::vector<Expression>& parts, std::int64_t axis = 0);
Expression concatenate(const std::vector<Expression>& parts, std::int64_t axis = 0);
/// `widths` has the elements before and after, for each axis.
Expression pad(const Expression& x,
               const std::vector<std::pair<std::int64_t, std::int64_t>>& widths,
               const Expression& fill = 0);
/// The two axes give way to a last one, which runs along their diagonal.
Expression diagonal(const Expression& x, std::int64_t offset = 0, std::int64_t first = 0,
                    std::int64_t second = 1);
/// Each run of `length` neighbours along `axis`, in a new last axis. Convolutions are made of it.
Expression slidingWindows(const Expression& x, std::int64_t length, std::int64_t axis);
Expression tril(const Expression& x, std::int64_t diagonal = 0);
Expression triu(const Expression& x, std::int64_t diagonal = 0);

// Combining elements.

/// `function` is Add, Multiply, Maximum or Minimum.
Expression reduce(Function function, const Expression& x, const Axes& axes = {},
                  bool keepDims = false);
Expression accumulate(Function function, const Expression& x, std::int64_t axis = 0);
Expression sum(const Expression& x, const Axes& axes = {}, bool keepDims = false);
Expression prod(const Expression& x, const Axes& axes = {}, bool keepDims = false);
Expression mean(const Expression& x, const Axes& axes = {}, bool keepDims = false);
Expression var(const Expression& x, const Axes& axes = {}, bool keepDims = false,
               std::int64_t ddof = 0);
Expression max(const Expression& x, const Axes& axes = {}, bool keepDims = false);
Expression min(const Expression& x, const Axes& axes = {}, bool keepDims = false);
/// Without an axis, of the flattened tensor.
Expression cumsum(const Expression& x, std::optional<std::int64_t> axis = {});
Expression softmax(const Expression& x, std::int64_t axis = -1);
/// Python's `a @ b`, batches and vectors included.
Expression matmul(const Expression& a, const Expression& b);
/// "bhqd,bhkd->bhqk". The arrow may be left out, and "..." stands for leading axes.
Expression einsum(std::string_view subscripts, const std::vector<Expression>& operands);

/// The dense form of a 2:4 matrix. Value j of a row goes to column 4 * (j / 2) + c, where c is the
/// two bits at 2 * (j % 16) of the row's 32-bit word j / 16 of `metadata`. Words of 8 or 16 bits
/// are read likewise. The claim then covers only valid metadata, in which each pair ascends.
Expression expand24(const Expression& values, const Expression& metadata);

}  // namespace layoutcheck::tensors
