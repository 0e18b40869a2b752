#include <layoutcheck/tensors/equivalence/normal_form.h>

#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/tensors/library.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

namespace layoutcheck::tensors {

using program::bitsOf;
using program::isFloat;

namespace {

/// In place of the result of a node whose group is not yet written out. No Value is this.
constexpr WideValue kPostponed{Value{1} << 32, 0};
constexpr std::int64_t kFirstLeaves = 1 << 16, kLeavesForEachNode = 16;
constexpr std::uint8_t kAnd = 0xc0, kOr = 0xfc, kXor = 0x3c;
constexpr std::uint32_t kSumOfSingles = labelOf({Opcode::Add, Scalar::F32, Scalar::F32});

bool isPlainNumber(WideValue x) { return isNumber(x.low | x.high); }
std::uint64_t bitsIn(WideValue x) { return x.high << 32 | x.low; }
WideValue wordsOfBits(std::uint64_t bits) { return {bits & lowMask(32), bits >> 32}; }

Scalar withoutSign(Scalar type) {
  constexpr int kToUnsigned = static_cast<int>(Scalar::S8) - static_cast<int>(Scalar::U8);
  return program::isSigned(type) ? static_cast<Scalar>(static_cast<int>(type) - kToUnsigned) : type;
}

/// Without what only says how finely it rounds.
Operation plainly(Operation operation) {
  if (operation.rounding == program::Rounding::Approximate)
    operation.rounding = program::Rounding::NearestEven;
  operation.flushSubnormals = operation.finite = false;
  return operation;
}

bool roundsToNearest(const Operation& operation) {
  return !operation.saturate && !operation.relu &&
         plainly(operation).rounding == program::Rounding::NearestEven;
}

}  // namespace

NormalForm::NormalForm(const Graph& from, Store& to, InlinedCalls* calls, Patience& patience,
                       std::set<float>& constants, bool isReference)
    : WithCalls(from, to, calls, patience),
      constants_(constants),
      isReference_(isReference),
      allowance_(kFirstLeaves) {}

NormalForm::Group NormalForm::groupOf(const Node& node) {
  if (node.kind() == NodeKind::Logic)
    return node.table() == kAnd || node.table() == kOr || node.table() == kXor ? node.label : 0;
  const Operation operation = node.operation();
  if (node.kind() != NodeKind::Arithmetic || !roundsToNearest(operation)) return 0;
  const Scalar type = withoutSign(operation.type);
  switch (operation.opcode) {
    case Opcode::Add:
    case Opcode::Subtract:
    case Opcode::MultiplyAdd: return labelOf({Opcode::Add, type, type});
    case Opcode::Minimum:
    case Opcode::Maximum: return labelOf(plainly(operation));
    default: return 0;
  }
}

/// The node that the Value is, if it is postponed and of that group.
const Node* NormalForm::openNode(Value value, Group group) {
  const Node* node = from_.wholeNode(value);
  return node != nullptr && *done_.find(lowCode(value)) == kPostponed && groupOf(*node) == group
             ? node
             : nullptr;
}

WideValue NormalForm::resultOf(Code code) {
  if (const WideValue result = *done_.find(code); result != kPostponed) return result;
  const Node& node = from_.node(code);
  if (node.kind() == NodeKind::HighWord) return {resultOf(lowCode(node.operands[0])).high};
  if (node.kind() == NodeKind::Accumulator) return {word(node.operands[0])};
  return joined_.get(code, [&] {
    std::vector<Value> waiting;
    std::vector<WideValue> leaves;
    open(node, waiting, leaves);
    return joined(groupOf(node), std::move(waiting), std::move(leaves));
  });
}

Value NormalForm::word(Value value) {
  if (!isAccumulator(value) || !isScalarSum(value)) return WithCalls::word(value);
  return joined_.get(value, [&] { return joined(kSumOfSingles, {value}); }).low;
}

Value NormalForm::plus(Value call, Value addend) {
  return joined(kSumOfSingles, {addend}, {{call}}).low;
}

Value NormalForm::absolute(Value x, Scalar type) {
  return to_.logic(kAnd, x, lowMask(bitsOf(type) - 1), 0);
}

// Constants.

/// A quick test that an accumulator may be a constant.
bool NormalForm::endsInConstants(Value accumulator) {
  const Item last = from_.list(listOfA(accumulator)).item;
  if (last < kNodeCodes) return from_.vector(last).kind == VectorKind::Single;
  return isNode(last) && isNumber(done_.find(last)->low);
}

/// In the device's arithmetic and with its own steps, which a library's code relies on.
std::optional<WideValue> NormalForm::folded(const Node& node) {
  const bool isCall = node.kind() == NodeKind::Call, isLogic = node.kind() == NodeKind::Logic;
  if (!isCall && !isLogic && node.kind() != NodeKind::Arithmetic) return std::nullopt;
  const Operation operation = node.operation();
  std::array<std::uint64_t, 3> bits{};
  for (int i = 0; i < (isCall || isLogic ? 3 : program::operandCount(operation.opcode)); ++i) {
    const Value value = node.operands[i];
    if (from_.wholeNode(value) != nullptr && *done_.find(lowCode(value)) == kPostponed)
      return std::nullopt;
    if (isAccumulator(value) && !endsInConstants(value)) return std::nullopt;
    const WideValue result = isCall || isLogic ? WideValue{word(value)} : operandOf(node, i);
    if (!isPlainNumber(result)) return std::nullopt;
    bits[i] = bitsIn(result);
  }
  if (isLogic) return WideValue{logicOf(node.table(), bits[0], bits[1], bits[2]) & 0xffff};
  if (isCall) {
    const double result = libraryFunctions()[node.table()].evaluate(
        program::numberOf(Scalar::F32, bits[0]), program::numberOf(Scalar::F32, bits[1]));
    return WideValue{program::roundTo(Scalar::F32, result)};
  }
  const std::optional<std::uint64_t> result =
      program::evaluate(operation, bits[0], bits[1], bits[2]);
  return result ? std::optional(wordsOfBits(*result)) : std::nullopt;
}

/// A constant where it meets data, or is stored.
Value NormalForm::settled(Value original, Value result, bool isSingle) {
  constexpr float kRounding = 0x1p-19F;
  if (!isNumber(result)) return result;
  const Node* node = from_.wholeNode(original);
  const bool isComputed =
      isAccumulator(original) || (node != nullptr && (node->type() == Scalar::F32 || isSingle));
  const auto number = std::bit_cast<float>(static_cast<std::uint32_t>(result));
  if ((!isComputed && !isSingle) || !std::isnormal(number)) return result;
  if (isReference_) {
    if (isComputed) constants_.insert(number);
    return result;
  }
  const auto above = constants_.lower_bound(number);
  float nearest = above != constants_.end() ? *above : 0;
  if (above != constants_.begin() && number - *std::prev(above) < std::abs(nearest - number))
    nearest = *std::prev(above);
  return std::abs(nearest - number) <= kRounding * std::abs(number)
             ? std::bit_cast<std::uint32_t>(nearest)
             : result;
}

WideValue NormalForm::operand(Value value, Scalar type) {
  if (bitsOf(type) == 64) return resultOf(lowCode(value));
  return {settled(value, word(value), type == Scalar::F32)};
}

// Groups.

void NormalForm::open(const Node& node, std::vector<Value>& waiting,
                      std::vector<WideValue>& leaves) {
  const auto [a, b, c] = node.operands;
  const Scalar type = withoutSign(node.type());
  const bool isArithmetic = node.kind() == NodeKind::Arithmetic;
  if (isArithmetic && node.opcode() == Opcode::MultiplyAdd) {
    const WideValue first = operand(a, type);
    leaves.push_back(product(type, first, operand(b, type)));
    waiting.push_back(c);
  } else if (isArithmetic && node.opcode() == Opcode::Subtract) {
    leaves.push_back(negated(type, operand(b, type)));
    waiting.push_back(a);
  } else {
    waiting.insert(waiting.end(), {a, b});
  }
}

WideValue NormalForm::joined(Group group, std::vector<Value> waiting,
                             std::vector<WideValue> leaves) {
  const Scalar type = Node{.label = group}.type();
  while (!waiting.empty()) {
    if (--allowance_ < 0) throw TooLarge{};
    Value value = waiting.back();
    waiting.pop_back();
    if (const Node* node = from_.wholeNode(value); node && node->kind() == NodeKind::Accumulator)
      value = node->operands[0];
    if (const Node* node = openNode(value, group)) {
      open(*node, waiting, leaves);
    } else if (group == kSumOfSingles && isAccumulator(value) && isScalarSum(value)) {
      for (const auto& [a, b] : productsOf(value)) {
        const WideValue first = operand(a, type);
        leaves.push_back(product(type, first, operand(b, type)));
      }
    } else {
      leaves.push_back(operand(value, type));
    }
  }
  return chained(group, leaves);
}

/// Equal terms are counted. Of floats, the first that is no number has a plus, or else the whole
/// sum is negated.
WideValue NormalForm::summed(Scalar type, const std::vector<WideValue>& leaves) {
  using Term =
      std::tuple<Value, Value, bool>;  // the high and low words, and whether it is taken off
  std::vector<Term> terms;
  std::vector<std::pair<WideValue, bool>> waiting;
  for (const WideValue& leaf : leaves) waiting.emplace_back(leaf, false);
  while (!waiting.empty()) {
    auto [x, negative] = waiting.back();
    waiting.pop_back();
    negative = negative != takeSign(type, x);
    const Node* node = bitsOf(type) < 64 ? to_.graph().wholeNode(x.low) : nullptr;
    if (node != nullptr && node->label == labelOf({Opcode::Add, type, type})) {
      if (--allowance_ < 0) throw TooLarge{};
      for (int i = 0; i < 2; ++i) waiting.emplace_back(WideValue{node->operands[i]}, negative);
    } else if (x != WideValue{}) {
      terms.emplace_back(x.high, x.low, negative);
    }
  }
  std::ranges::sort(terms);
  const auto first =
      std::ranges::find_if(terms, [](const Term& term) { return !isNumber(std::get<1>(term)); });
  const bool flipped = first != terms.end() && std::get<2>(*first);
  std::optional<WideValue> sum;
  for (auto next = terms.begin(); next != terms.end();) {
    const auto [high, low, negative] = *next;
    auto count = static_cast<double>(std::upper_bound(next, terms.end(), *next) - next);
    if (program::numberOf(type, program::roundTo(type, count)) != count) count = 1;
    next += static_cast<std::ptrdiff_t>(count);
    WideValue term = count == 1
                         ? WideValue{low, high}
                         : product(type, {low, high}, wordsOfBits(program::roundTo(type, count)));
    if (negative != flipped) term = negated(type, term);
    sum = sum ? added(type, *sum, term) : term;
  }
  return flipped ? negated(type, *sum) : sum.value_or(WideValue{});
}

WideValue NormalForm::added(Scalar type, WideValue a, WideValue b) {
  // -1 - x is ~x.
  const Node* node = to_.graph().wholeNode(b.low);
  if (type == Scalar::U32 && a.low == lowMask(32) && node != nullptr &&
      node->label == labelOf({Opcode::Negate, type, type}))
    return {to_.logic(kXor, node->operands[0], a.low, 0)};
  return make(Opcode::Add, type, a, b);
}

WideValue NormalForm::chained(Group group, std::vector<WideValue>& leaves) {
  const Node kind{.label = group};
  const Scalar type = kind.type();
  const bool isLogic = kind.kind() == NodeKind::Logic;
  if (!isLogic && kind.opcode() == Opcode::Add) return summed(type, leaves);
  const bool isXor = isLogic && kind.table() == kXor;
  Value flips = 0;
  // A rule may have made a leaf that is of this group itself.
  for (std::size_t i = 0; i < leaves.size() && bitsOf(type) < 64;) {
    if (isXor) {
      const Mix mix = to_.graph().mixOf(lowCode(leaves[i].low));
      Value own = mix.ones;
      for (const Piece& piece : mix.pieces()) own |= piece.inverted() ? piece.mask : 0;
      if (own != 0) leaves[i].low = to_.logic(kXor, leaves[i].low, own, 0);
      flips ^= own;
    }
    const Node* node = to_.graph().wholeNode(leaves[i].low);
    if (node == nullptr || node->label != group) {
      ++i;
      continue;
    }
    if (--allowance_ < 0) throw TooLarge{};
    leaves[i] = {node->operands[0]};
    leaves.push_back({node->operands[1]});
  }
  std::ranges::sort(leaves, {}, [](WideValue x) { return std::pair(x.low, x.high); });
  std::vector<WideValue> kept;
  for (const WideValue& leaf : leaves) {
    const bool repeats = !kept.empty() && kept.back() == leaf;
    if (repeats && isXor) kept.pop_back();
    if (!repeats) kept.push_back(leaf);
  }
  WideValue result = kept.empty() ? WideValue{} : kept[0];
  for (std::size_t i = 1; i < kept.size(); ++i) {
    result =
        isLogic ? WideValue{to_.extract(to_.logic(kind.table(), result.low, kept[i].low, 0), 0, 16)}
                : to_.applyWide(kind.operation(), result, kept[i]);
  }
  return flips == 0 ? result : WideValue{to_.logic(kXor, result.low, flips, 0)};
}

// Single operations.

WideValue NormalForm::make(Opcode opcode, Scalar type, WideValue a, WideValue b) {
  if (isPlainNumber(a) && isPlainNumber(b))
    if (const auto bits = program::evaluate({opcode, type, type}, bitsIn(a), bitsIn(b)))
      return wordsOfBits(*bits);
  return to_.applyWide({opcode, type, type}, a, b);
}

/// Whether the float is a negative number or a negation. It then loses that sign.
bool NormalForm::takeSign(Scalar type, WideValue& x) {
  if (!isFloat(type)) return false;
  if (isPlainNumber(x)) {
    const bool negative = bitsIn(x) >> (bitsOf(type) - 1) != 0;
    x = wordsOfBits(bitsIn(x) & lowMask(bitsOf(type) - 1));
    return negative;
  }
  const Node* node = bitsOf(type) < 64 ? to_.graph().wholeNode(x.low) : nullptr;
  if (node == nullptr || node->label != labelOf({Opcode::Negate, type, type})) return false;
  x.low = node->operands[0];
  return true;
}

WideValue NormalForm::negated(Scalar type, WideValue x) {
  return takeSign(type, x) ? x : make(Opcode::Negate, type, x);
}

WideValue NormalForm::product(Scalar type, WideValue a, WideValue b) {
  const bool negative = takeSign(type, a) != takeSign(type, b);
  if (isPlainNumber(a)) std::swap(a, b);
  const bool isOne = isPlainNumber(b) && program::numberOf(type, bitsIn(b)) == 1;
  if (!isFloat(type) && isPlainNumber(b) && std::has_single_bit(bitsIn(b)))
    return make(Opcode::ShiftLeft, type, a, {static_cast<Value>(std::countr_zero(bitsIn(b)))});
  if (type == Scalar::U64 && a.high == 0 && b.high == 0)
    return {product(Scalar::U32, a, b).low, make(Opcode::MultiplyHigh, Scalar::U32, a, b).low};
  const WideValue size = isOne ? a : make(Opcode::Multiply, type, a, b);
  return negative ? negated(type, size) : size;
}

/// Of an i32, as far as a compiler sees at a glance.
bool NormalForm::hasClearSign(Value x) {
  const Node* node = to_.graph().wholeNode(x);
  if (node != nullptr && node->label == labelOf({Opcode::Maximum, Scalar::S32, Scalar::S32}))
    x = node->operands[0];
  return to_.extract(x, 31, 1) == 0;
}

/// Whether any bit is set, if it has only a few, each of a test.
std::optional<Value> NormalForm::anyBitOf(Value x) {
  if (isNumber(x) || isAccumulator(x) || highCode(x) != kConstantCodes) return std::nullopt;
  const Mix mix = to_.graph().mixOf(lowCode(x));
  if (mix.ones != 0 || std::popcount(mix.dataMask()) > 2) return std::nullopt;
  Value any = 0;
  for (unsigned rest = mix.dataMask(); rest != 0; rest &= rest - 1)
    any = to_.logic(kOr, any, to_.extract(x, std::countr_zero(rest), 1), 0);
  return any;
}

/// Extends an integer to 32 bits at least, and gives its new type.
Scalar NormalForm::widened(Scalar type, WideValue& x) {
  if (bitsOf(type) >= 32) return type;
  if (!program::isSigned(type)) return Scalar::U32;
  x.low = to_.signExtend(x.low, bitsOf(type), 32);
  return Scalar::S32;
}

/// The operands are in order, and a test that holds of equal ones is the opposite of another.
WideValue NormalForm::compared(Operation operation, WideValue a, WideValue b) {
  using namespace program;
  int outcomes = operation.outcomes;
  if (std::pair(a.low, a.high) < std::pair(b.low, b.high)) {
    std::swap(a, b);
    outcomes = (outcomes & (kEqual | kUnordered)) | (outcomes & kLess) * kGreater |
               (outcomes & kGreater) / kGreater;
  }
  bool isOpposite = (outcomes & kEqual) != 0;
  operation.outcomes = (isOpposite ? ~outcomes : outcomes) & (isFloat(operation.source) ? 15 : 7);
  if (!isFloat(operation.source)) {
    if (operation.outcomes == (kLess | kGreater)) operation.source = withoutSign(operation.source);
    const Scalar narrow = operation.source;
    operation.source = widened(narrow, a);
    widened(narrow, b);
    if (bitsOf(narrow) == 64 && a.high == 0 && b.high == 0) operation.source = Scalar::U32;
    if (operation.source == Scalar::S32 && to_.extract(a.low, 31, 1) == 0 &&
        to_.extract(b.low, 31, 1) == 0)
      operation.source = Scalar::U32;
    const std::uint64_t most =
        lowMask(bitsOf(operation.source) - (isSigned(operation.source) ? 1 : 0));
    if (operation.outcomes == kGreater && isPlainNumber(b) && bitsIn(b) != most) {
      b = wordsOfBits((bitsIn(b) + 1) & lowMask(bitsOf(operation.source)));
      operation.outcomes = kLess;
      isOpposite = !isOpposite;
    }
  }
  std::optional<Value> bit;
  if (b == WideValue{} && operation.source == Scalar::S32 && operation.outcomes == kLess)
    bit = to_.extract(a.low, 31, 1);
  if (b == WideValue{} && operation.source == Scalar::U32 &&
      operation.outcomes == (kLess | kGreater))
    bit = anyBitOf(a.low);
  const Value holds = bit ? *bit : to_.applyWide(operation, a, b).low;
  return {isOpposite ? to_.logic(kXor, holds, 1, 0) : holds};
}

WideValue NormalForm::selected(const Operation& operation, WideValue a, WideValue b,
                               Value condition) {
  const Graph& graph = to_.graph();
  const Mix mix = graph.mixOf(lowCode(condition));
  if (mix.pieces().size() == 1 && mix.pieces()[0].inverted()) {
    condition = to_.logic(kXor, condition, 1, 0);
    std::swap(a, b);
  }
  if (a == WideValue{1} && b == WideValue{}) return {condition};
  const int width = bitsOf(operation.type);
  if (width < 64 && a == WideValue{lowMask(width)} && b == WideValue{})
    return {to_.signExtend(condition, 1, width)};
  if (b == WideValue{1} && a == WideValue{}) return {to_.logic(kXor, condition, 1, 0)};
  if (operation.type == Scalar::U32 && !isNumber(b.low) &&
      a.low == to_.logic(kXor, b.low, lowMask(32), 0)) {
    const Value flips = to_.signExtend(condition, 1, 32);
    const auto half = [&](int which) {
      std::vector<WideValue> leaves{{pack(to_.half(b.low, which))}, {pack(to_.half(flips, which))}};
      return lowCode(chained(labelOf(NodeKind::Logic, Scalar::U16, kXor), leaves).low);
    };
    return {pack(half(0), half(1))};
  }
  // A choice between two integers by their own order.
  const Node* test = graph.wholeNode(condition);
  if (test != nullptr && test->kind() == NodeKind::Arithmetic &&
      test->opcode() == Opcode::Compare) {
    const Operation order = test->operation();
    const bool isStrict = order.outcomes == program::kLess || order.outcomes == program::kGreater;
    if (isStrict && !isFloat(order.source) && bitsOf(order.source) == bitsOf(operation.type) &&
        bitsOf(order.source) < 64 &&
        std::minmax(a.low, b.low) == std::minmax(test->operands[0], test->operands[1])) {
      const bool least = (order.outcomes == program::kLess) == (a.low == test->operands[0]);
      return make(least ? Opcode::Minimum : Opcode::Maximum, order.source, a, b);
    }
  }
  return to_.applyWide(operation, a, b, {condition});
}

WideValue NormalForm::arithmetic(const Node& node) {
  const Operation operation = plainly(node.operation());
  std::array<WideValue, 3> operands{};
  for (int i = 0; i < program::operandCount(operation.opcode); ++i)
    operands[i] = operand(node.operands[i], program::operandType(operation, i));
  const auto [a, b, c] = operands;
  const Scalar type = withoutSign(operation.type);
  const auto constant = [&](double number) { return wordsOfBits(program::roundTo(type, number)); };
  if (operation.opcode == Opcode::Compare) return compared(operation, a, b);
  if (operation.opcode == Opcode::Select) return selected(operation, a, b, c.low);
  if (!roundsToNearest(operation)) return to_.applyWide(operation, a, b, c);
  if (operation.opcode == Opcode::Multiply) return product(type, a, b);
  if (operation.opcode == Opcode::Negate) return negated(type, a);
  if (operation.opcode == Opcode::Reciprocal) return make(Opcode::Divide, type, constant(1), a);
  if (operation.opcode == Opcode::Convert && operation.source == Scalar::BF16 &&
      type == Scalar::F32)
    return {pack(kConstantCodes, lowCode(a.low))};
  if (operation.opcode == Opcode::Convert && !isFloat(operation.source) && isFloat(type)) {
    WideValue whole = a;
    Scalar source = widened(operation.source, whole);
    if (source == Scalar::U32 && hasClearSign(whole.low)) source = Scalar::S32;
    return to_.applyWide({Opcode::Convert, type, source}, whole);
  }
  if (operation.opcode == Opcode::Absolute && isFloat(type) && bitsOf(type) < 64)
    return {absolute(a.low, type)};
  if (operation.opcode == Opcode::Divide && isFloat(type) && isPlainNumber(b)) {
    int exponent = 0;
    const double divisor = program::numberOf(type, bitsIn(b));
    if (std::abs(std::frexp(divisor, &exponent)) == 0.5 && std::abs(exponent) < 14)
      return product(type, a, constant(1 / divisor));
  }
  return to_.applyWide(operation, a, b, c);
}

// A group is written out only where something else uses it, so a long chain costs its length.
// Its other operands are written out now, so that nothing recurses deeply later.
WideValue NormalForm::redoOther(Code code, const Node& node) {
  allowance_ += kLeavesForEachNode;
  if (const std::optional<WideValue> constant = folded(node)) return *constant;
  if (node.kind() == NodeKind::HighWord || node.kind() == NodeKind::Accumulator) {
    const Value below = node.operands[0];
    const bool isPostponed =
        isAccumulator(below) ? !endsInConstants(below) : *done_.find(lowCode(below)) == kPostponed;
    return isPostponed ? kPostponed : WithCalls::redoOther(code, node);
  }
  const Group group = groupOf(node);
  if (group == 0)
    return node.kind() == NodeKind::Arithmetic ? arithmetic(node)
                                               : WithCalls::redoOther(code, node);
  const bool isArithmetic = node.kind() == NodeKind::Arithmetic;
  for (int i = 0; i < 3; ++i) {
    const Value value = node.operands[i];
    const bool joins = !isArithmetic || (node.opcode() == Opcode::MultiplyAdd
                                             ? i == 2
                                             : node.opcode() != Opcode::Subtract || i == 0);
    if (!isNumber(value) && !isAccumulator(value) && !(joins && openNode(value, group) != nullptr))
      word(value);
  }
  return kPostponed;
}

}  // namespace layoutcheck::tensors
