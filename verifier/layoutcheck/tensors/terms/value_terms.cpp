#include <fmt/format.h>
#include <layoutcheck/support/error.h>
#include <layoutcheck/tensors/library.h>
#include <layoutcheck/tensors/terms/value_terms.h>

#include <algorithm>
#include <cmath>

namespace layoutcheck::tensors {

using program::bitsOf;
using program::isFloat;

namespace {

constexpr Term kNotDerived{~Number{0}, 0};

bool isSelect(const Node& node) {
  return node.kind() == NodeKind::Arithmetic && node.opcode() == Opcode::Select;
}

/// Such a conversion drops the sign, and to E8M0 all digits. That is more than rounding.
bool makesScale(const Node& node) {
  return node.opcode() == Opcode::Convert &&
         (node.type() == Scalar::E8M0 || node.type() == Scalar::UE4M3);
}

/// Whether it gives a number for NaN.
bool hidesNan(const Operation& operation) {
  const bool extreme = operation.opcode == Opcode::Minimum || operation.opcode == Opcode::Maximum;
  return isFloat(operation.source) &&
         (!isFloat(operation.type) || operation.saturate || (extreme && !operation.nanWins));
}

/// Whether it only adds and multiplies, before any clamp.
bool addsOrMultiplies(const Node& node) {
  if (node.kind() != NodeKind::Arithmetic) return node.kind() == NodeKind::Dot;
  switch (node.opcode()) {
    case Opcode::Add:
    case Opcode::Subtract:
    case Opcode::MultiplyAdd: return !rounderOf(node);
    case Opcode::Multiply:
    case Opcode::Negate: return true;
    case Opcode::Convert:
      return isFloat(node.type()) && isFloat(node.operation().source) && !makesScale(node);
    default: return false;
  }
}

}  // namespace

ValueTerms::ValueTerms(const Graph& graph, Algebra& algebra, Literals& literals,
                       MemoryTerms& memory, Patience& patience)
    : graph_(graph),
      algebra_(algebra),
      literals_(literals),
      memory_(memory),
      patience_(patience),
      library_(graph),
      decoders_(graph) {}

void ValueTerms::clear() {
  nodes_.clear();
  selects_.clear();
  logicBits_.clear();
  lists_.clear();
  chains_.clear();
  chainItems_.clear();
  stretches_.clear();
  if (!sources_.empty()) sources_ = {};
}

template <class Make>
Term ValueTerms::withShallowStack(const Make& make) {
  if (nodes_.size() < graph_.nodeCount()) nodes_.resize(graph_.nodeCount(), {kNotDerived});
  ConditionLog& conditions = algebra_.conditions;
  for (std::vector<TooDeep> first;;) {
    try {
      depth_ = 0;
      if (first.empty()) return conditions.use(conditions.apart(make));
      const TooDeep deep = first.back();
      conditions.apart([&] {
        return deep.bit < 0 ? termOf(deep.node, deep.type) : bitsOfLogic(deep.node, deep.bit, 1);
      });
      first.pop_back();
    } catch (const TooDeep& deep) {
      first.push_back(deep);
    }
  }
}

Term ValueTerms::ofOperand(Value value, Scalar type) {
  return withShallowStack([&] { return read(value, type); });
}

Term ValueTerms::of(ElementWords element, Scalar type) {
  const Value low = element.words.low;
  const bool alone =
      element.at == 0 && (bitsOf(type) == 32 || (bitsOf(type) == 16 && !isAccumulator(low) &&
                                                 highCode(low) == kConstantCodes));
  if (alone) return ofOperand(low, type);
  if (bitsOf(type) == 16 && !isAccumulator(low))
    return ofOperand(pack(element.at == 0 ? lowCode(low) : highCode(low)), type);
  return withShallowStack([&] { return readBits(element.words, element.at, type); });
}

Term ValueTerms::read(Value value, Scalar type, bool exact) {
  if (isNumber(value)) return literals_.read(type, value);
  if (isAccumulator(value)) return accumulatorAs(value, type, exact);
  const Code low = lowCode(value);
  if (isInput(low) && (bitsOf(type) == 16 || (bitsOf(type) == 32 && isWholeWord(value))))
    if (const std::optional<Term> input = freeInputAt(low, type)) return *input;
  const Node* node = graph_.wholeNode(value);
  if (isFloat(type) && (node == nullptr || (!isFloat(node->type()) && !isSelect(*node))))
    if (const std::optional<Term> narrow = decoded(value, type)) return *narrow;
  if (node != nullptr && bitsOf(node->type()) == bitsOf(type)) return nodeAs(low, type, exact);
  return readBits({value}, 0, type);
}

Term ValueTerms::nodeAs(Code code, Scalar type, bool exact) {
  const Node& node = graph_.node(code);
  switch (node.kind()) {
    case NodeKind::Accumulator: return accumulatorAs(node.operands[0], type, exact);
    case NodeKind::Pair: return readBits({node.operands[0], node.operands[1]}, 0, type);
    case NodeKind::HighWord: return readBits({wholeWord(code)}, 0, type);
    default: break;
  }
  if (isSelect(node)) return termOf(code, type);
  // Half a unit is added to the bits of an f32 to round it, since the multiply cuts it to a tf32.
  if (type == Scalar::TF32 && node.kind() == NodeKind::Arithmetic && node.opcode() == Opcode::Add &&
      !isFloat(node.type()) && node.operands[0] == 0x1000)
    return read(node.operands[1], Scalar::F32);
  return reinterpret(termOf(code, type), node.type(), type, exact);
}

Term ValueTerms::termOf(Code code, Scalar type) {
  ConditionLog& conditions = algebra_.conditions;
  const std::uint32_t index = nodeIndexOf(code);
  if (nodes_[index].value != kNotDerived) return conditions.use(nodes_[index]);
  const auto make = [&] {
    if (depth_ == kDeepestRecursion) throw TooDeep{code, type};
    patience_.spend();
    ++depth_;
    const Term term = unlessRoundedAway(code, derive(code, type));
    --depth_;
    return term;
  };
  if (isSelect(graph_.node(code)))
    return conditions.remember(selects_, keyOf(code, static_cast<std::uint32_t>(type)), make);
  return conditions.use(nodes_[index] = conditions.apart(make));
}

Term ValueTerms::derive(Code code, Scalar type) {
  const Node& node = graph_.node(code);
  const auto [a, b, c] = node.operands;
  if (node.kind() == NodeKind::Dot) return sumAt(node);
  if (node.kind() == NodeKind::Call) return libraryCall(node.table(), a, b);
  if (node.kind() == NodeKind::Logic) return wordOfLogic(code);
  if (isSelect(node)) {
    if (const auto call = type == Scalar::F32 ? library_.callAt(wholeWord(code)) : std::nullopt)
      return realFunction(algebra_, call->function, read(call->argument, type), &literals_);
    const Value value = bitsOf(node.type()) > 16 ? wholeWord(code) : pack(code);
    const std::optional<Term> narrow = isFloat(type) ? decoded(value, type) : std::nullopt;
    return narrow ? *narrow : selection(node, type);
  }
  // AMD's scaled conversions take the exponent back out of a scale that the kernel has decoded.
  if (node.opcode() == Opcode::Convert && node.operation().source == Scalar::E8M0 &&
      type == Scalar::F32)
    if (const std::optional<Term> scale = decoded(wholeWord(code), type)) return *scale;
  if (node.opcode() == Opcode::CopySign && type == Scalar::F32)
    if (const auto call = library_.signedCallAt(wholeWord(code)))
      return realFunction(algebra_, call->function, read(call->argument, type), &literals_);
  return hidesNan(node.operation()) ? algebra_.conditions.hidden([&] { return result(node); })
                                    : result(node);
}

Term ValueTerms::selection(const Node& node, Scalar type) {
  ConditionLog& conditions = algebra_.conditions;
  const auto side = [&](bool first) { return read(node.operands[first ? 0 : 1], type); };
  const Conditional<Term> test =
      conditions.apart([&] { return read(node.operands[2], Scalar::U1); });
  const Term condition = conditions.use(test);
  // Such a test is for NaN or infinity, and the other side takes their place.
  if (condition.isConstant() && test.needs != 0)
    return conditions.hidden([&] { return side(!condition.isZero()); });
  for (const bool first : {true, false}) {
    const Value value = node.operands[first ? 0 : 1];
    if (condition.isConstant() || !algebra_.isBounded(condition) || !isNumber(value) ||
        !std::isnan(program::numberOf(type, value)))
      continue;
    algebra_.require({Condition::Nonzero, first ? algebra_.logicalNot(condition) : condition});
    return side(!first);
  }
  return chosenBy(node, condition, [&](Value value) { return read(value, type); });
}

Term ValueTerms::result(const Node& node) {
  const Operation operation = node.operation();
  Term term = arithmetic(node);
  if (operation.relu) term = algebra_.maximum(term, {});
  if (!operation.saturate) return term;
  return isFloat(node.type()) ? algebra_.minimum(algebra_.maximum(term, {}), kOneTerm)
                              : clamped(term, node.type());
}

Term ValueTerms::libraryCall(std::uint8_t function, Value a, Value b) {
  const LibraryFunction& called = libraryFunctions()[function];
  const std::array operands{read(a, Scalar::F32), read(b, Scalar::F32)};
  if (called.meaning) return realFunction(algebra_, *called.meaning, operands[0], &literals_);
  if (called.name == "round") return rounded(a, Scalar::F32, program::Rounding::NearestAway);
  return algebra_.opaque(FormKind::Opaque, called.name, 0,
                         std::span(operands).first(called.operands));
}

Term ValueTerms::clamped(Term x, Scalar type) {
  const int bits = bitsOf(type) - (program::isSigned(type) ? 1 : 0);
  const Term end = algebra_.shiftLeft(kOneTerm, bits);
  return algebra_.minimum(
      algebra_.maximum(x, program::isSigned(type) ? algebra_.negate(end) : Term{}),
      algebra_.subtract(end, kOneTerm));
}

Term ValueTerms::arithmetic(const Node& node) {
  const Operation operation = node.operation();
  const bool clamps = operation.saturate || operation.relu;
  if (addsOrMultiplies(node) && (isFloat(node.type()) || !clamps)) return sumAt(node);
  if (rounderOf(node)) return roundedByAdding(node);
  if (node.opcode() == Opcode::Minimum || node.opcode() == Opcode::Maximum) return extreme(node);
  if (node.opcode() == Opcode::Compare) return compare(node);
  if (node.opcode() == Opcode::Exp2) return exp2At(node.operands[0], operation.source);
  if (makesScale(node)) {
    const Term x = read(node.operands[0], operation.source);
    const Term bits = algebra_.opaque(
        FormKind::OpaqueInteger, fmt::format("bits_as_{}", program::nameOf(node.type())),
        static_cast<std::uint8_t>(2 * static_cast<int>(operation.rounding) + operation.finite),
        {&x, 1});
    return algebra_.floatOf(algebra_.lowBits(bits, 8), node.type());
  }
  if (!isFloat(operation.source)) return integerArithmetic(operation, node);

  const Term x = read(node.operands[0], operation.source);
  const auto real = [&](Function function) {
    return realFunction(algebra_, function, x, &literals_);
  };
  switch (node.opcode()) {
    case Opcode::Divide: return algebra_.divide(x, read(node.operands[1], operation.source));
    case Opcode::Absolute: return algebra_.absolute(x);
    case Opcode::Convert:
      return clamped(rounded(node.operands[0], operation.source, operation.rounding), node.type());
    case Opcode::RoundToInteger:
      return rounded(node.operands[0], operation.source, operation.rounding);
    case Opcode::Reciprocal: return algebra_.power(x, -1);
    case Opcode::SquareRoot: return real(Function::Sqrt);
    case Opcode::ReciprocalSquareRoot: return algebra_.power(real(Function::Sqrt), -1);

    case Opcode::Log2: return real(Function::Log2);
    case Opcode::Sine: return real(Function::Sin);
    case Opcode::Cosine: return real(Function::Cos);
    case Opcode::Tanh: return real(Function::Tanh);
    case Opcode::CopySign: {
      const Value other = node.operands[1];
      const Term sign = bitsOf(node.type()) == 64
                            ? algebra_.shiftRight(read(other, Scalar::U64), 63)
                            : readBits({other}, bitsOf(node.type()) - 1, Scalar::U1);
      return algebra_.select(sign, algebra_.negate(algebra_.absolute(x)), algebra_.absolute(x));
    }
    default: return kNoNumberTerm;
  }
}

Term ValueTerms::integerArithmetic(const Operation& operation, const Node& node) {
  Terms operands;
  for (int i = 0; i < program::operandCount(node.opcode()); ++i)
    operands.push_back(read(node.operands[i], program::operandType(operation, i)));
  const Term a = operands[0], b = operands[operands.size() > 1 ? 1 : 0];
  switch (node.opcode()) {
    case Opcode::Convert: return a;
    case Opcode::Add: return algebra_.add(a, b);
    case Opcode::Subtract: return algebra_.subtract(a, b);
    case Opcode::Negate: return algebra_.negate(a);
    case Opcode::Multiply: return algebra_.multiply(a, b);
    case Opcode::MultiplyAdd: return algebra_.add(algebra_.multiply(a, b), operands[2]);
    case Opcode::Absolute: return algebra_.absolute(a);
    case Opcode::MultiplyHigh:
      return algebra_.shiftRight(algebra_.multiply(a, b), bitsOf(node.type()));
    case Opcode::Divide: return algebra_.truncate(algebra_.divide(a, b));
    case Opcode::Remainder:
      return algebra_.subtract(a, algebra_.multiply(b, algebra_.truncate(algebra_.divide(a, b))));
    default:
      return algebra_.opaque(FormKind::OpaqueInteger, program::nameOf(node.opcode()),
                             static_cast<std::uint8_t>(operation.source),
                             {operands.data(), operands.size()});
  }
}

/// A node that has no other user can be taken apart with no loss of sharing.
const Node* ValueTerms::privateNode(Value value, Scalar type) const {
  const Node* node = graph_.wholeNode(value);
  if (node == nullptr || node->users > 1 || node->known != 0) return nullptr;
  if (node->kind() != NodeKind::Arithmetic && node->kind() != NodeKind::Dot) return nullptr;
  if (node->operation().saturate || node->operation().relu) return nullptr;
  const bool sameBits =
      !isFloat(type) && !isFloat(node->type()) && bitsOf(type) == bitsOf(node->type());
  return node->type() == type || sameBits ? node : nullptr;
}

Term ValueTerms::extreme(const Node& root) {
  const Scalar type = root.type();
  const Number sign = root.opcode() == Opcode::Maximum ? kOne : kMinusOne;
  std::vector<Value> waiting{root.operands[0], root.operands[1]};
  std::vector<Term> terms;
  std::optional<Term> start;
  while (!waiting.empty()) {
    const Value value = waiting.back();
    waiting.pop_back();
    const Node* node = privateNode(value, type);
    if (node != nullptr && node->label == root.label) {
      waiting.insert(waiting.end(), {node->operands[0], node->operands[1]});
      continue;
    }
    patience_.spend();
    const Term term = algebra_.scaled(read(value, type), sign);
    // Nothing that is finite lies below the lowest float, which is where many kernels start.
    const bool lowest = isNumber(value) && isFloat(type) && algebra_.numbers.sign(term.scale) < 0 &&
                        std::abs(program::numberOf(type, value)) == formatOf(type).largest;
    if (lowest) {
      start = term;
    } else {
      terms.push_back(term);
    }
  }
  Term result = algebra_.maximum(terms);
  if (start && !algebra_.isBounded(result)) result = algebra_.maximum(result, *start);
  return algebra_.scaled(result, sign);
}

bool ValueTerms::isSumLike(Value value, Scalar type) const {
  const Node* node = privateNode(value, type);
  return node != nullptr && addsOrMultiplies(*node);
}

Term ValueTerms::sumAt(const Node& root) {
  const Operation operation = root.operation();
  if (root.kind() == NodeKind::Arithmetic && root.opcode() == Opcode::Convert)
    return read(root.operands[0], operation.source);
  Sum& sum = takeApart(root);
  // The usual case in a softmax, where there is no need to multiply each term by the shift.
  const Form shift = sum.shifted.empty() ? kUnit : sum.shifted[0].first;
  const bool isCommon =
      sum.terms.empty() && sum.products.empty() && sum.dots.empty() &&
      std::ranges::all_of(sum.shifted, [&](const auto& each) { return each.first == shift; });
  if (isCommon)
    for (auto& each : sum.shifted) each.first = kUnit;
  gather(sum);
  const Term total = algebra_.multiply({kOne, isCommon ? shift : kUnit}, algebra_.sum(sum.terms));
  return isFloat(root.type()) ? total : algebra_.withMultiplierMended(total);
}

Term ValueTerms::exp2At(Value exponent, Scalar type) {
  if (!isSumLike(exponent, type))
    return realFunction(algebra_, Function::Exp2, read(exponent, type), &literals_);
  Sum& sum = takeApart(*graph_.wholeNode(exponent));
  gather(sum);
  const bool plain =
      std::ranges::all_of(sum.terms, [&](Term t) { return algebra_.isBounded(t); }) &&
      !std::ranges::all_of(sum.terms, &Term::isConstant);
  return plain ? algebra_.exp2OfSum(sum.terms)
               : realFunction(algebra_, Function::Exp2, algebra_.sum(sum.terms), &literals_);
}

void ValueTerms::addSummand(Term factor, Term term, Sum& sum) {
  if ((term.isZero() || factor.isZero()) && algebra_.multiply(factor, term).isZero()) return;
  const auto [shift, rest] = algebra_.splitShift(term);
  const auto [outerShift, outer] = algebra_.splitShift(factor);
  const Term shifts = algebra_.multiply({kOne, shift}, {kOne, outerShift});
  if (shift == kUnit || !outer.isConstant())
    return sum.terms.push_back(algebra_.multiply(factor, term));
  sum.shifted.emplace_back(
      shifts.form, algebra_.scaled(rest, algebra_.numbers.multiply(outer.scale, shifts.scale)));
}

// Sums are taken apart from the top, so that a chain of n additions costs n steps and not n^2.
ValueTerms::Sum& ValueTerms::takeApart(const Node& root) {
  if (std::ssize(sums_) <= depth_) sums_.resize(depth_ + 1);
  Sum& sum = sums_[depth_];
  sum.waiting.clear();
  sum.terms.clear();
  sum.shifted.clear();
  sum.products.clear();
  sum.dots.clear();
  open(root, kOneTerm, sum);
  while (!sum.waiting.empty()) {
    const Summand next = sum.waiting.back();
    sum.waiting.pop_back();
    patience_.spend();
    if (isSumLike(next.value, next.type)) {
      open(*graph_.wholeNode(next.value), next.factor, sum);
    } else {
      addSummand(next.factor, read(next.value, next.type, false), sum);
    }
  }
  return sum;
}

void ValueTerms::open(const Node& node, Term factor, Sum& sum) {
  if (node.kind() == NodeKind::Dot) {
    auto [row, column, base] = chainAt(node);
    row.content = algebra_.multiply(row.content, factor);
    sum.dots.emplace_back(row, column);
    sum.waiting.push_back({base, node.type(), factor});
    return;
  }
  const auto [a, b, c] = node.operands;
  const Scalar type = node.operation().source;
  switch (node.opcode()) {
    case Opcode::Negate: sum.waiting.push_back({a, type, algebra_.negate(factor)}); break;
    case Opcode::Convert: sum.waiting.push_back({a, type, factor}); break;
    case Opcode::MultiplyAdd: sum.waiting.push_back({c, type, factor}); [[fallthrough]];
    case Opcode::Multiply: openProduct(a, b, type, factor, sum); break;
    default:
      sum.waiting.push_back({a, type, factor});
      sum.waiting.push_back(
          {b, type, node.opcode() == Opcode::Add ? factor : algebra_.negate(factor)});
  }
}

// A constant goes into the sum that it multiplies. So does the factor by which an online softmax
// rescales its sums: it cancels what was subtracted from each summand.
void ValueTerms::openProduct(Value a, Value b, Scalar type, Term factor, Sum& sum) {
  if (type == Scalar::F32) {
    if (const std::optional<Value> exponent = library_.exponentAt(a, b)) {
      const Term power = realFunction(algebra_, Function::Exp, read(*exponent, type), &literals_);
      return addSummand(factor, power, sum);
    }
  }
  if (isSumLike(b, type)) std::swap(a, b);
  const Term multiplier = read(b, type, false);
  const auto rescales = [&](const Factor& each) {
    const FormKind kind = algebra_.kindOf(each.base);
    return kind == FormKind::Shift ||
           (kind == FormKind::Sum && algebra_.factsOf(each.base).nonzero);
  };

  if (isSumLike(a, type) && std::ranges::all_of(algebra_.factorsOf(multiplier.form), rescales)) {
    sum.waiting.push_back({a, type, algebra_.multiply(factor, multiplier)});
  } else {
    const Term other = read(a, type, false);
    if (other.isConstant() || multiplier.isConstant())
      return addSummand(factor, algebra_.multiply(other, multiplier), sum);
    sum.products.push_back({factor, other, multiplier});
  }
}

void ValueTerms::gather(Sum& sum) {
  for (const auto& [shift, rest] : sum.shifted)
    sum.terms.push_back(algebra_.multiply({kOne, shift}, rest));
  if (!sum.dots.empty()) algebra_.appendDots(sum.dots, sum.terms);
  addProducts(sum);
}

void ValueTerms::addProducts(Sum& sum) {
  if (sum.products.size() < Algebra::kManyProducts) {
    for (const ProductOfTwo& each : sum.products)
      sum.terms.push_back(algebra_.multiply(each.factor, algebra_.multiply(each.a, each.b)));
    return;
  }
  std::ranges::stable_sort(sum.products, {}, [](const ProductOfTwo& each) {
    return keyOf(each.factor.form, each.factor.scale);
  });
  std::vector<Term> left, right;
  for (std::size_t i = 0; i < sum.products.size();) {
    const Term factor = sum.products[i].factor;
    left.clear();
    right.clear();
    for (; i < sum.products.size() && sum.products[i].factor == factor; ++i) {
      left.push_back(sum.products[i].a);
      right.push_back(sum.products[i].b);
    }
    sum.terms.push_back(algebra_.multiply(factor, algebra_.sumOfProducts(left, right)));
  }
}

}  // namespace layoutcheck::tensors
