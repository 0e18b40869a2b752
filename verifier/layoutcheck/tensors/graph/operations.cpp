// Arithmetic on Values. Only rewrites that keep every bit, for every input, are made here.
#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/tensors/graph/graph.h>
#include <layoutcheck/tensors/store.h>

#include <algorithm>
#include <cmath>

namespace layoutcheck::tensors {

using program::bitsOf;
using program::isFloat;
using program::Rounding;

namespace {

constexpr std::uint32_t kPlainMultiplyAdd =
    labelOf({.opcode = Opcode::MultiplyAdd, .type = Scalar::F32, .source = Scalar::F32});

bool commutes(Opcode opcode) {
  using enum Opcode;
  return opcode == Add || opcode == Multiply || opcode == MultiplyAdd || opcode == Minimum ||
         opcode == Maximum || opcode == MultiplyHigh;
}

std::uint8_t tableOf(Opcode opcode) {
  return opcode == Opcode::And ? kAndTable : opcode == Opcode::Or ? kOrTable : kXorTable;
}

Value tainted(Store& store, Code taint, int width) {
  return store.extract(pack(taint, taint), 0, std::min(width, 32));
}

/// Whether the operation gives this float without rounding.
bool isExactResult(Operation operation, const std::array<std::uint64_t, 3>& bits, double result) {
  const double a = program::numberOf(operation.source, bits[0]);
  int exponent = 0;
  const bool powerOfTwo = std::frexp(a, &exponent) == 0.5;
  const bool special = !std::isfinite(a) || std::isnan(result);
  switch (operation.opcode) {
    case Opcode::Exp2: return special || (a == std::floor(a) && std::isnormal(result));
    case Opcode::Log2: return special || a == 0 || (powerOfTwo && result == exponent - 1);
    case Opcode::ReciprocalSquareRoot:
      return special || a == 0 || (powerOfTwo && exponent % 2 != 0 && std::isfinite(result));
    case Opcode::Sine:
    case Opcode::Cosine:
    case Opcode::Tanh: return special || a == 0;
    case Opcode::RoundToInteger: return true;
    default: break;
  }
  operation.flushSubnormals = operation.finite = false;
  return std::isnan(result) ||
         std::ranges::all_of(std::array{Rounding::Down, Rounding::Up}, [&](Rounding rounding) {
           operation.rounding = rounding;
           const auto bound = program::evaluate(operation, bits[0], bits[1], bits[2]);
           return program::numberOf(operation.type, *bound) == result;
         });
}

/// A 64-bit operand or result is the Value of a 64-bit node.
class Applier {
 public:
  Applier(Store& store, Graph& graph, const Operation& operation)
      : store_(store), graph_(graph), operation_(operation), width_(bitsOf(operation.type)) {}

  WideValue apply(const std::array<WideValue, 3>& wide) {
    Code taint = 0;
    for (const WideValue& operand : wide)
      taint =
          worseTaint(taint, worseTaint(graph_.taintOf(operand.low), graph_.taintOf(operand.high)));
    if (taint != 0) return applyToTainted(wide, taint);
    const auto known = [&](WideValue x) { return graph_.isKnown(x.low) && graph_.isKnown(x.high); };
    return std::ranges::all_of(wide, known) ? applyToKnown(wide) : wordsOf(nodeOf(wide));
  }

 private:
  /// How many of its lowest bits have no taint.
  int cleanBitsOf(WideValue x) const {
    int bits = 0;
    for (const Value word : {x.low, x.high}) {
      if (graph_.taintOf(word) == 0) {
        bits += 32;
        continue;
      }
      for (int at = 0; at < 32 && graph_.taintOf(store_.extract(word, at, 1)) == 0; ++at) ++bits;
      break;
    }
    return bits;
  }

  // Carries only go up, so the low bits of a sum or a product do not depend on the high ones.
  // Compilers rely on that, and leave the unused half of a register unwritten.
  WideValue applyToTainted(std::array<WideValue, 3> wide, Code taint) {
    using enum Opcode;
    const WideValue all{tainted(store_, taint, width_), width_ == 64 ? pack(taint, taint) : 0};
    const Opcode opcode = operation_.opcode;
    const bool carriesUp = opcode == Add || opcode == Subtract || opcode == Multiply ||
                           opcode == MultiplyAdd || opcode == Negate;
    if (!carriesUp || isFloat(operation_.type) || operation_.source != operation_.type ||
        operation_.saturate || operation_.relu)
      return all;
    const int clean =
        std::min({cleanBitsOf(wide[0]), cleanBitsOf(wide[1]), cleanBitsOf(wide[2]), 32});
    if (clean == 0 || clean >= width_) return all;
    for (WideValue& operand : wide) operand = {store_.extract(operand.low, 0, clean)};
    return {store_.insert(all.low, store_.extract(apply(wide).low, 0, clean), 0, clean), all.high};
  }

  std::uint64_t knownBitsOf(WideValue x) {
    return graph_.knownBits(x.low, 32) | graph_.knownBits(x.high, 32) << 32;
  }

  WideValue applyToKnown(const std::array<WideValue, 3>& wide) {
    const std::array bits{knownBitsOf(wide[0]), knownBitsOf(wide[1]), knownBitsOf(wide[2])};
    const auto result = program::evaluate(operation_, bits[0], bits[1], bits[2]);
    if (!result) return wordsOf(nodeOf(wide));
    const WideValue number{*result & lowMask(32), *result >> 32};
    if (!isFloat(operation_.type)) return number;
    const bool exact = isExactResult(operation_, bits, program::numberOf(operation_.type, *result));
    if (exact && std::ranges::all_of(wide, [](WideValue x) { return isNumber(x.low | x.high); }))
      return number;
    const Value node = nodeOf(wide);
    if (exact || operation_.rounding != Rounding::Approximate) graph_.setKnownBits(node, *result);
    return wordsOf(node);
  }

  Value operandOf(WideValue x, Scalar type) {
    if (bitsOf(type) < 64) return x.low;
    const Node* high = graph_.wholeNode(x.high);
    if (high != nullptr && high->kind() == NodeKind::HighWord && high->operands[0] == x.low)
      return x.low;
    return graph_.make(labelOf(NodeKind::Pair, Scalar::U64), x.low, x.high);
  }

  Value nodeOf(const std::array<WideValue, 3>& wide) {
    std::array<Value, 3> operands{};
    for (int i = 0; i < program::operandCount(operation_.opcode); ++i)
      operands[i] = operandOf(wide[i], program::operandType(operation_, i));
    return graph_.makeArithmetic(labelOf(operation_), operands);
  }

  WideValue wordsOf(Value node) { return {node, width_ == 64 ? graph_.makeHighWord(node) : 0}; }

  Store& store_;
  Graph& graph_;
  const Operation& operation_;
  int width_;
};

/// The bits that may be 1.
std::uint32_t possibleOnes(Store& store, Value value) {
  const Mix low = store.graph().mixOf(store.half(value, 0));
  const Mix high = store.graph().mixOf(store.half(value, 1));
  return low.ones | low.dataMask() | static_cast<std::uint32_t>(high.ones | high.dataMask()) << 16;
}

/// The result of an operation on integers of up to 32 bits, if it only moves or masks bits.
std::optional<Value> movedBits(Store& store, const Operation& operation, Value a, Value b) {
  if (operation.saturate || operation.relu) return std::nullopt;
  const int width = bitsOf(operation.type), from = bitsOf(operation.source);
  const bool isSigned = program::isSigned(operation.source);
  switch (operation.opcode) {
    case Opcode::And:
    case Opcode::Or:
    case Opcode::Xor: return store.logic(tableOf(operation.opcode), a, b, 0);
    case Opcode::Not: return store.logic(kXorTable, a, lowMask(width), 0);
    case Opcode::Convert:
      return width > from && isSigned ? store.signExtend(a, from, width)
                                      : store.extract(a, 0, std::min(width, from));
    case Opcode::Add:
      if (a == 0 || b == 0) return a | b;
      if (isAccumulator(a) || isAccumulator(b) || isWholeWord(a) || isWholeWord(b) ||
          (possibleOnes(store, a) & possibleOnes(store, b)) != 0)
        return std::nullopt;
      return store.logic(kOrTable, a, b, 0);
    case Opcode::Multiply:
      if (a == 1 || b == 1) return a == 1 ? b : a;
      if ((a != 0 && b != 0) || store.taintOf(a | b) != 0) return std::nullopt;
      return 0;
    case Opcode::ShiftLeft:
      if (!isNumber(b)) return std::nullopt;
      return b >= Value(width) ? 0 : store.insert(0, a, int(b), width - int(b));
    case Opcode::ShiftRight: {
      if (!isNumber(b)) return std::nullopt;
      if (b >= Value(width) && !isSigned) return 0;
      const int by = static_cast<int>(std::min<Value>(b, width - 1));
      const Value kept = store.extract(a, by, width - by);
      return isSigned && by > 0 ? store.signExtend(kept, width - by, width) : kept;
    }
    default: return std::nullopt;
  }
}

Value signWord(Store& store, Value word) {
  return store.signExtend(store.extract(word, 31, 1), 1, 32);
}

/// 32 bits from bit `at` of the words, which continue with 0 below and `fill` above.
Value wordAt(Store& store, WideValue x, Value fill, int at) {
  const auto word = [&](int i) { return i < 0 ? 0 : i == 0 ? x.low : i == 1 ? x.high : fill; };
  const int first = at >> 5, by = at & 31;
  if (by == 0) return word(first);
  return store.insert(store.extract(word(first), by, 32 - by), word(first + 1), 32 - by, by);
}

/// The same as `movedBits`, where one side has 64 bits.
std::optional<WideValue> movedWideBits(Store& store, const Operation& operation, WideValue a,
                                       WideValue b) {
  if (operation.saturate || operation.relu) return std::nullopt;
  const bool isSigned = program::isSigned(operation.source);
  switch (operation.opcode) {
    case Opcode::Not: b = {lowMask(32), lowMask(32)}; [[fallthrough]];
    case Opcode::And:
    case Opcode::Or:
    case Opcode::Xor:
      return WideValue{store.logic(tableOf(operation.opcode), a.low, b.low, 0),
                       store.logic(tableOf(operation.opcode), a.high, b.high, 0)};
    case Opcode::Convert: {
      const int from = bitsOf(operation.source);
      if (bitsOf(operation.type) < 64)
        return WideValue{store.extract(a.low, 0, bitsOf(operation.type))};
      if (from == 64 || !isSigned) return a;
      const Value low = from < 32 ? store.signExtend(a.low, from, 32) : a.low;
      return WideValue{low, signWord(store, low)};
    }
    case Opcode::ShiftLeft:
    case Opcode::ShiftRight: {
      if (!isNumber(b.low)) return std::nullopt;
      const int by = static_cast<int>(std::min<Value>(b.low, 64));
      const int at = operation.opcode == Opcode::ShiftLeft ? -by : by;
      const Value fill = isSigned && at > 0 ? signWord(store, a.high) : 0;
      return WideValue{wordAt(store, a, fill, at), wordAt(store, a, fill, at + 32)};
    }
    default: return std::nullopt;
  }
}

Value narrowed(Store& store, Value value, int width) {
  if (width >= 32 || (width == 16 && value >> 32 == kConstantCodes)) return value;
  return store.extract(value, 0, width);
}

/// The type plays no part, so that floats and plain bits select alike.
Value select(Store& store, Graph& graph, int width, Value a, Value b, Value predicate) {
  if (graph.isKnown(predicate)) return graph.knownBits(predicate, 1) != 0 ? a : b;
  if (const Code taint = graph.taintOf(predicate)) return tainted(store, taint, width);
  if (a == b) return a;
  if (const Code taint = worseTaint(graph.taintOf(a), graph.taintOf(b))) {
    if (width <= 16) return tainted(store, taint, width);
    const auto half = [&](int i) {
      return lowCode(
          select(store, graph, 16, pack(store.half(a, i)), pack(store.half(b, i)), predicate));
    };
    return pack(half(0), half(1));
  }
  const Scalar type = width > 16  ? Scalar::U32
                      : width > 8 ? Scalar::U16
                      : width > 1 ? Scalar::U8
                                  : Scalar::U1;
  return graph.make(labelOf({.opcode = Opcode::Select, .type = type, .source = type}), a, b,
                    predicate);
}

Item singleItem(Store& store, Graph& graph, Value factor) {
  if (isWholeWord(factor)) return lowCode(factor);
  const std::array codes{store.half(factor, 0), store.half(factor, 1)};
  return graph.makeVector(VectorKind::Single, Scalar::F32, codes);
}

/// Whether the f32 is bits shifted into an exponent, as in the last step of expf. That step must
/// stay a node to be recognised.
bool isBuiltExponent(Value x) {
  return static_cast<Code>(x) == kConstantCodes && highCode(x) >= kStoreCodes &&
         highCode(x) < kListCodes;
}

/// Whether c is a sum that scalar multiply-adds have built up from 0.
bool isScalarSum(const Graph& graph, Value c) {
  if (!isAccumulator(c)) return false;
  const Item last = graph.list(listOfA(c)).item;
  return last >= kNodeCodes || graph.vector(last).kind == VectorKind::Single;
}

}  // namespace

Value Graph::makeArithmetic(std::uint32_t label, std::array<Value, 3> operands) {
  if (commutes(Node{.label = label}.opcode()) && operands[0] > operands[1])
    std::swap(operands[0], operands[1]);
  return make(label, operands[0], operands[1], operands[2]);
}

Value Graph::makeHighWord(Value node) {
  const Value high = make(labelOf(NodeKind::HighWord, Scalar::U32), node);
  if (isKnown(node)) setKnownBits(high, knownBits(node, 64) >> 32);
  return high;
}

Value Store::apply(const Operation& operation, Value a, Value b, Value c) {
  Graph& graph = *graph_;
  const std::uint32_t label = labelOf(operation);
  if (label == kPlainMultiplyAdd && !isBuiltExponent(a) && !isBuiltExponent(b) &&
      (c == 0 ? !graph.isKnown(a) || !graph.isKnown(b) : isScalarSum(graph, c))) {
    // A tile shares its lists only if its rows are always on the same side.
    if (isInput(lowCode(b)) && isInput(lowCode(a)) && a > b) std::swap(a, b);
    return accumulator(graph.extend(listOfA(c), singleItem(*this, graph, a)),
                       graph.extend(listOfB(c), singleItem(*this, graph, b)));
  }

  const int count = program::operandCount(operation.opcode), width = bitsOf(operation.source);
  if (width == 64 || bitsOf(operation.type) == 64) return applyWide(operation, {a}, {b}, {c}).low;
  a = narrowed(*this, a, width);
  b = count > 1 ? narrowed(*this, b, bitsOf(program::operandType(operation, 1))) : 0;
  c = count > 2 ? narrowed(*this, c, bitsOf(program::operandType(operation, 2))) : 0;
  if (operation.opcode == Opcode::Select) return select(*this, graph, width, a, b, c);
  if (!isFloat(operation.source) && !isFloat(operation.type))
    if (const std::optional<Value> moved = movedBits(*this, operation, a, b)) return *moved;

  const bool plain = (graph.taintOf(a) | graph.taintOf(b) | graph.taintOf(c)) == 0 &&
                     !(graph.isKnown(a) && graph.isKnown(b) && graph.isKnown(c));
  if (plain) return graph.makeArithmetic(label, {a, b, c});
  const auto slowly = [&] { return Applier(*this, graph, operation).apply({{{a}, {b}, {c}}}).low; };
  // Masks and scales make every lane fold the same few constants.
  return isNumber(a | b | c) ? graph.folded(label, {a, b, c}, slowly) : slowly();
}

WideValue Store::applyWide(const Operation& operation, WideValue a, WideValue b, WideValue c) {
  if (bitsOf(operation.source) < 64 && bitsOf(operation.type) < 64)
    return {apply(operation, a.low, b.low, c.low)};
  std::array<WideValue, 3> operands{a, b, c};
  for (int i = 0; i < 3; ++i) {
    const int width = bitsOf(program::operandType(operation, i));
    if (i >= program::operandCount(operation.opcode)) {
      operands[i] = {};
    } else if (width < 64) {
      operands[i] = {narrowed(*this, operands[i].low, width)};
    }
  }
  const Value predicate = operands[2].low;
  if (operation.opcode == Opcode::Select && (graph_->isKnown(predicate) || a == b))
    return {select(*this, *graph_, 32, a.low, b.low, predicate),
            select(*this, *graph_, 32, a.high, b.high, predicate)};
  if (!isFloat(operation.source) && !isFloat(operation.type))
    if (const auto moved = movedWideBits(*this, operation, operands[0], operands[1])) return *moved;
  return Applier(*this, *graph_, operation).apply(operands);
}

}  // namespace layoutcheck::tensors
