// Functions of elements: their kinds, and how the others are written in the few that formulas keep.
#include <layoutcheck/support/error.h>
#include <layoutcheck/tensors/formula/nodes.h>

#include <fmt/format.h>

namespace layoutcheck::tensors {
namespace {

Expression elementwise(Function function, std::vector<Expression> operands, Kind kind) {
  Shape shape = broadcastShape(operands);
  for (Expression& operand : operands) operand = broadcastTo(operand, shape);
  return makeNode(node::Elementwise{function}, std::move(operands), std::move(shape), kind);
}

/// Exact arithmetic is associative, so a chain that a loop builds is regrouped as a binary counter
/// would, and stays shallow. Short chains stay as they were written.
Expression associative(Function function, const Expression& x, const Expression& y, Kind kind) {
  constexpr int kShallow = 32;
  const bool chainIsLeft = x.formula().depth >= y.formula().depth;
  const Expression& chain = chainIsLeft ? x : y;
  const Expression& added = chainIsLeft ? y : x;
  const Formula& top = withoutReshape(chain).formula();
  const auto* link = top.as<node::Elementwise>();
  const Shape shape = broadcastShape(std::vector{x, y});
  if (top.depth > kShallow && link && link->function == function && chain.shape() == shape) {
    const bool restIsLeft = top.operand(0).depth >= top.operand(1).depth;
    const Expression rest = reshape(top.operands[restIsLeft ? 0 : 1], shape);
    const Expression newest = reshape(top.operands[restIsLeft ? 1 : 0], shape);
    if (rest.formula().depth > added.formula().depth) {
      const Expression tail = associative(function, newest, added, kind);
      if (tail.formula().depth <= rest.formula().depth)
        return elementwise(function, {rest, tail}, kind);
    }
  }
  return elementwise(function, {x, y}, kind);
}

Expression truthOf(const Expression& x) { return x.kind() == Kind::Boolean ? x : notEqual(x, 0); }

void refuseNegativeExponents(const Expression& exponent) {
  constexpr std::int64_t kMostChecked = 1 << 16;  // Past it, such an element just has no value.
  if (!exponent.formula().known || exponent.size() > kMostChecked) return;
  const std::vector<double> values = *exponent.values();
  if (std::ranges::any_of(values, [](double value) { return value < 0; }))
    throw Error("an integer cannot be raised to a negative power; make it a float, as in 2.0 ** n");
}

}  // namespace

std::string_view nameOf(Function function) {
  constexpr std::string_view kNames[] = {
      // clang-format off
      "negative", "absolute", "sign", "square", "reciprocal", "sqrt", "rsqrt", "exp", "exp2",
      "expm1", "log", "log2", "log1p", "sin", "cos", "tanh", "sigmoid", "erf", "floor", "ceil",
      "trunc", "rint", "invert", "logical_not",
      "add", "subtract", "multiply", "divide", "floor_divide", "remainder", "power", "maximum",
      "minimum", "less", "less_equal", "greater", "greater_equal", "equal", "not_equal",
      "bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift", "logical_and",
      "logical_or", "logical_xor",
      "where", "clip",
      // clang-format on
  };
  static_assert(std::size(kNames) == kFunctions);
  return kNames[static_cast<int>(function)];
}

int operandCount(Function function) {
  return function < Function::Add ? 1 : function < Function::Where ? 2 : 3;
}

Expression apply(Function function, std::vector<Expression> operands) {
  using enum Function;
  if (std::ssize(operands) != operandCount(function)) {
    throw Error(fmt::format("{} takes {} operand{}, not {}", nameOf(function),
                            operandCount(function), function < Add ? "" : "s", operands.size()));
  }
  const Kind kind = greatestKind(operands);
  const Kind numeric = std::max(kind, Kind::Integer);
  const Expression x = operands.front(), y = operands.back();
  const auto giving = [&](Kind result) { return elementwise(function, operands, result); };
  const auto refuse = [&](Kind refused, std::string_view advice) {
    if (kind != refused) return;
    constexpr std::string_view kPlurals[] = {"booleans", "integers", "floats"};
    throw Error(fmt::format("{} does not apply to {}; {}", nameOf(function),
                            kPlurals[static_cast<int>(kind)], advice));
  };
  switch (function) {
    case Negative: refuse(Kind::Boolean, "use ~"); return giving(kind);
    case Subtract: refuse(Kind::Boolean, "use ^, or astype"); return giving(kind);
    case Absolute: return giving(kind);
    case Add:
      if (kind == Kind::Boolean) return x | y;
      [[fallthrough]];
    case Multiply:
    case Maximum:
    case Minimum: return associative(function, x, y, kind);
    case Power:
      if (kind != Kind::Real) refuseNegativeExponents(y);
      [[fallthrough]];
    case FloorDivide:
    case Remainder: return giving(numeric);
    case Divide:
    case Sqrt:
    case Exp:
    case Exp2:
    case Log:
    case Log2:
    case Sin:
    case Cos:
    case Tanh:
    case Erf: return giving(Kind::Real);
    case Floor:
    case Ceil:
    case Trunc: return kind == Kind::Real ? giving(kind) : x;
    case Rint: return kind == Kind::Real ? giving(kind) : widened(x, Kind::Real);
    case BitwiseAnd:
    case BitwiseOr:
    case BitwiseXor: refuse(Kind::Real, "use astype first"); return giving(kind);
    case LeftShift:
    case RightShift: refuse(Kind::Real, "use astype first"); return giving(numeric);
    case Less:
    case LessEqual:
    case Equal: return giving(Kind::Boolean);
    case Where: operands[0] = truthOf(x); return giving(greatestKind(operands));

    case Sign:
      refuse(Kind::Boolean, "use astype first");
      return widened(where(x > 0, 1, where(x < 0, -1, 0)), kind);
    case Square: return elementwise(Multiply, {x, x}, numeric);
    case Reciprocal: refuse(std::min(kind, Kind::Integer), "use 1 / x"); return 1 / x;
    case Rsqrt: return 1 / sqrt(x);
    case Expm1: return exp(x) - 1;
    case Log1p: return log(x + 1);
    case Sigmoid: return 1 / (1 + exp(-widened(x, Kind::Real)));
    case Invert:
      refuse(Kind::Real, "use astype first");
      return kind == Kind::Boolean ? equal(x, 0) : -1 - x;
    case LogicalNot: return equal(x, 0);
    case Greater: return y < x;
    case GreaterEqual: return y <= x;
    case NotEqual: return equal(equal(x, y), 0);
    case LogicalAnd: return truthOf(x) & truthOf(y);
    case LogicalOr: return truthOf(x) | truthOf(y);
    case LogicalXor: return truthOf(x) ^ truthOf(y);
    case Clip: break;
  }
  return minimum(maximum(x, operands[1]), y);
}

Expression astype(const Expression& x, Scalar type) {
  if (isFloat(type)) return widened(x, Kind::Real);
  if (type == Scalar::U1) return truthOf(x);
  return makeNode(node::Cast{type}, {x}, x.shape(), Kind::Integer);
}

Expression fromBits(const Expression& x, Scalar type) {
  if (x.kind() == Kind::Real) throw Error("from_bits takes integers, not floats");
  if (!isFloat(type)) return astype(x & (type == Scalar::U1 ? 1 : -1), type);
  return makeNode(node::Cast{type}, {x}, x.shape(), Kind::Real);
}

}  // namespace layoutcheck::tensors
