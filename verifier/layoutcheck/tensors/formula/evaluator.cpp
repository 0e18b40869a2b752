#include <layoutcheck/tensors/evaluator.h>

#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/support/error.h>
#include <layoutcheck/tensors/formula/nodes.h>

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <unordered_map>

namespace layoutcheck::tensors {
namespace {

using Whole = boost::multiprecision::cpp_int;

constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();
/// A shift or a power that would be longer has no value.
constexpr int kMostBits = 1 << 16;

bool lacksValue(const Concrete& value) {
  const double* real = std::get_if<double>(&value);
  return real && std::isnan(*real);
}

Whole flooredQuotient(const Whole& x, const Whole& y) {
  Whole quotient = x / y;
  if (quotient * y != x && (x < 0) != (y < 0)) --quotient;
  return quotient;
}

Whole wrapped(const Whole& x, Scalar type) {
  const Whole modulus = Whole(1) << bitsOf(type);
  const Whole lowest = isSigned(type) ? Whole(-modulus / 2) : Whole(0);
  return x - flooredQuotient(x - lowest, modulus) * modulus;
}

/// Nothing if the function gives reals. A function of one operand is given it twice.
std::optional<Concrete> onIntegers(Function function, const Whole& x, const Whole& y) {
  using enum Function;
  switch (function) {
    case Negative: return Whole(-x);
    case Absolute: return x < 0 ? Whole(-x) : x;
    case Add: return Whole(x + y);
    case Subtract: return Whole(x - y);
    case Multiply: return Whole(x * y);
    case Maximum: return std::max(x, y);
    case Minimum: return std::min(x, y);
    case Less: return Whole(x < y ? 1 : 0);
    case LessEqual: return Whole(x <= y ? 1 : 0);
    case Equal: return Whole(x == y ? 1 : 0);
    case BitwiseAnd: return Whole(x & y);
    case BitwiseOr: return Whole(x | y);
    case BitwiseXor: return Whole(x ^ y);
    case FloorDivide:
    case Remainder:
      if (y == 0) return kNoValue;
      return function == Remainder ? Whole(x - flooredQuotient(x, y) * y) : flooredQuotient(x, y);
    case LeftShift:
    case RightShift: {
      if (y < 0 || y > kMostBits) return kNoValue;
      const Whole factor = Whole(1) << y.convert_to<unsigned>();
      return function == LeftShift ? Whole(x * factor) : flooredQuotient(x, factor);
    }
    case Power:
      if (y < 0 || y > kMostBits || (x != 0 && y * msb(x < 0 ? Whole(-x) : x) > kMostBits))
        return kNoValue;
      return Whole(boost::multiprecision::pow(x, y.convert_to<unsigned>()));
    default: return std::nullopt;
  }
}

Concrete onReals(Function function, double x, double y) {
  using enum Function;
  const auto remainder = [&] {
    const double rest = std::fmod(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
  };
  switch (function) {
    case Negative: return -x;
    case Absolute: return std::abs(x);
    case Add: return x + y;
    case Subtract: return x - y;
    case Multiply: return x * y;
    case Divide: return x / y;
    case Maximum: return std::max(x, y);
    case Minimum: return std::min(x, y);
    case Power: return std::pow(x, y);
    case FloorDivide: return std::round((x - remainder()) / y);
    case Remainder: return remainder();
    case Less: return Whole(x < y ? 1 : 0);
    case LessEqual: return Whole(x <= y ? 1 : 0);
    case Equal: return Whole(x == y ? 1 : 0);
    case Sqrt: return std::sqrt(x);
    case Exp: return std::exp(x);
    case Exp2: return std::exp2(x);
    case Log: return std::log(x);
    case Log2: return std::log2(x);
    case Sin: return std::sin(x);
    case Cos: return std::cos(x);
    case Tanh: return std::tanh(x);
    case Erf: return std::erf(x);
    case Floor: return std::floor(x);
    case Ceil: return std::ceil(x);
    case Trunc: return std::trunc(x);
    case Rint: return std::nearbyint(x);
    default: return kNoValue;
  }
}

Concrete combined(Function function, const Concrete& x, const Concrete& y) {
  if (lacksValue(x) || lacksValue(y)) return kNoValue;
  if (std::holds_alternative<Whole>(x) && std::holds_alternative<Whole>(y)) {
    if (auto result = onIntegers(function, std::get<Whole>(x), std::get<Whole>(y)))
      return std::move(*result);
  }
  return onReals(function, toDouble(x), toDouble(y));
}

Concrete givenElement(const Buffer& buffer, std::int64_t offset) {
  const int width = bitsOf(buffer.type);
  const std::int64_t first = offset * width;
  std::uint64_t bits = 0;
  for (std::int64_t byte = (first + width - 1) / 8; byte >= first / 8; --byte)
    bits = bits << 8 | (*buffer.contents)[byte];
  bits = bits >> first % 8 & ~std::uint64_t{0} >> (64 - width);
  if (isFloat(buffer.type)) return program::numberOf(buffer.type, bits);
  return wrapped(Whole(bits), buffer.type);
}

}  // namespace

double toDouble(const Concrete& value) {
  const double* real = std::get_if<double>(&value);
  return real ? *real : std::get<Whole>(value).convert_to<double>();
}

class Evaluator::State {
 public:
  explicit State(Reader reader) : reader_(std::move(reader)) {}

  Concrete at(const Formula& formula, std::int64_t index) {
    Concrete value = remembered(originOf(formula, index));
    if (formula.kind == Kind::Real) return toDouble(value);
    return value;
  }

 private:
  struct HashOfElement {
    std::size_t operator()(const FormulaElement& element) const {
      return std::hash<const Formula*>{}(element.formula) * 0x9e3779b97f4a7c15 + element.index;
    }
  };

  Concrete remembered(const FormulaElement& element) {
    const Formula& formula = *element.formula;
    const auto computed = [&] {
      return std::visit([&](const auto& node) { return compute(node, formula, element.index); },
                        formula.node);
    };
    // A shallow function of elements is cheaper to compute again than to look up.
    constexpr int kShallow = 4;
    if (formula.operands.empty() || (formula.as<node::Elementwise>() && formula.depth <= kShallow))
      return computed();
    if (const auto found = known_.find(element); found != known_.end()) return found->second;
    Concrete value = computed();
    constexpr std::size_t kMostRemembered = 1 << 21;
    if (known_.size() == kMostRemembered) known_.clear();
    known_.emplace(element, value);
    return value;
  }

  /// An operand's element, in the arithmetic of the node.
  Concrete operand(const Formula& formula, std::size_t which, std::int64_t index) {
    Concrete value = at(formula.operand(which), index);
    if (formula.kind == Kind::Real) return toDouble(value);
    return value;
  }

  /// Views, gathers and concatenations do not get past originOf().
  Concrete compute(const auto& /*mover*/, const Formula& formula, std::int64_t index) {
    return at(formula, index);
  }

  Concrete compute(const node::Memory& memory, const Formula& formula, std::int64_t index) {
    return formula.known ? givenElement(memory.buffer(), index) : reader_(memory, index);
  }

  Concrete compute(const node::Constant& constant, const Formula& formula, std::int64_t index) {
    if (formula.kind == Kind::Real) return constant.reals[index];
    return Whole(constant.integers[index]);
  }

  Concrete compute(const node::Elementwise& node, const Formula& formula, std::int64_t index) {
    const Concrete first = operand(formula, 0, index);
    if (node.function != Function::Where) {
      return combined(node.function, first,
                      formula.operands.size() == 1 ? first : operand(formula, 1, index));
    }
    return lacksValue(first) ? first : operand(formula, toDouble(first) != 0 ? 1 : 2, index);
  }

  Concrete compute(const node::Cast& cast, const Formula& formula, std::int64_t index) {
    const Concrete value = at(formula.operand(), index);
    const double* real = std::get_if<double>(&value);
    if (real && !std::isfinite(*real)) return kNoValue;
    if (isFloat(cast.type)) {
      const auto bits = wrapped(std::get<Whole>(value), Scalar::U64).convert_to<std::uint64_t>();
      return program::numberOf(cast.type, bits);
    }
    return wrapped(real ? Whole(std::trunc(*real)) : std::get<Whole>(value), cast.type);
  }

  Concrete compute(const node::Reduction& node, const Formula& formula, std::int64_t index) {
    Concrete total = operand(formula, 0, index * node.length);
    for (std::int64_t k = 1; k < node.length; ++k)
      total = combined(node.function, total, operand(formula, 0, index * node.length + k));
    return total;
  }

  Concrete compute(const node::Scan& scan, const Formula& formula, std::int64_t index) {
    std::int64_t done = index;
    while (done % scan.length != 0 && !known_.contains({&formula, done})) --done;
    Concrete total = done % scan.length == 0 ? operand(formula, 0, done) : known_[{&formula, done}];
    while (done < index) total = combined(scan.function, total, operand(formula, 0, ++done));
    return total;
  }

  Concrete compute(const node::Contraction& node, const Formula& formula, std::int64_t index) {
    const std::int64_t left = node.leftRow(index) * node.length;
    const std::int64_t right = node.rightRow(index) * node.length;
    Concrete total = Whole(0);
    for (std::int64_t k = 0; k < node.length; ++k) {
      const Concrete product = combined(Function::Multiply, operand(formula, 0, left + k),
                                        operand(formula, 1, right + k));
      total = combined(Function::Add, total, product);
    }
    return total;
  }

  Concrete compute(const node::Expansion24& node, const Formula& formula, std::int64_t index) {
    const Concrete word = at(formula.operand(1), node.word(index));
    if (lacksValue(word)) return kNoValue;
    const auto pair = wrapped(std::get<Whole>(word), Scalar::U32).convert_to<std::uint32_t>() >>
                      node.shift(index);
    if ((pair & 3) == index % 4) return operand(formula, 0, node.firstValue(index));
    if ((pair >> 2 & 3) == index % 4) return operand(formula, 0, node.firstValue(index) + 1);
    return Whole(0);
  }

  Reader reader_;
  std::unordered_map<FormulaElement, Concrete, HashOfElement> known_;
};

Evaluator::Evaluator(Reader reader) : state_(std::make_unique<State>(std::move(reader))) {}
Evaluator::~Evaluator() = default;

Concrete Evaluator::at(const Formula& formula, std::int64_t index) {
  return state_->at(formula, index);
}

std::optional<std::vector<double>> Expression::values() const {
  if (!formula_->known) return std::nullopt;
  std::vector<double> all(tableSizeOf(shape()));
  Evaluator evaluator;
  for (std::int64_t i = 0; i < size(); ++i) all[i] = toDouble(evaluator.at(*formula_, i));
  return all;
}

std::vector<std::int64_t> knownIntegers(const Expression& x, std::string_view what) {
  if (x.kind() == Kind::Real && x.size() > 0)
    throw Error(fmt::format("{} must be an integer, not a float", what));
  if (!x.formula().known) {
    throw Error(fmt::format("{} cannot depend on unknown data; give its tensor values=", what));
  }
  std::vector<std::int64_t> all(tableSizeOf(x.shape()));
  Evaluator evaluator;
  for (std::int64_t i = 0; i < x.size(); ++i) {
    const Concrete value = evaluator.at(x.formula(), i);
    const Whole* whole = std::get_if<Whole>(&value);
    if (!whole || *whole != wrapped(*whole, Scalar::S64))
      throw Error(fmt::format("{} has no value that fits in 64 bits", what));
    all[i] = whole->convert_to<std::int64_t>();
  }
  return all;
}

}  // namespace layoutcheck::tensors
