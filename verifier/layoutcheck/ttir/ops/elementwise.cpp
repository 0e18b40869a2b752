#include <layoutcheck/ttir/ops/elementwise.h>

#include <layoutcheck/algebra/bits.h>
#include <layoutcheck/machine/scalars.h>
#include <layoutcheck/program/arithmetic.h>

#include <algorithm>

namespace layoutcheck::ttir {
namespace {

using U64 = std::uint64_t;

Element elementOf(Scalar type) { return {isFloat(type) ? type : integerType(bitsOf(type), false)}; }

/// Most of a kernel's work on numbers: its addresses and masks.
std::optional<Tensor> applyQuickly(const Aligned& in, const Operation& operation) {
  const Element result = elementOf(operation.type);
  const int width = bitsOf(operation.source);
  const U64 mask = lowMask(result.bits());
  const U64 flip = isSigned(operation.source) ? U64{1} << (width - 1) : 0;
  const auto map = [&](const auto& f) { return in.mapNumbers(result, f); };
  switch (operation.opcode) {
    case Opcode::Add: return map([=](U64 a, U64 b, U64) { return (a + b) & mask; });
    case Opcode::Subtract: return map([=](U64 a, U64 b, U64) { return (a - b) & mask; });
    case Opcode::Multiply: return map([=](U64 a, U64 b, U64) { return a * b & mask; });
    case Opcode::And: return map([](U64 a, U64 b, U64) { return a & b; });
    case Opcode::Or: return map([](U64 a, U64 b, U64) { return a | b; });
    case Opcode::Xor: return map([](U64 a, U64 b, U64) { return a ^ b; });
    case Opcode::Convert: return map([=](U64 a, U64, U64) { return ((a ^ flip) - flip) & mask; });
    case Opcode::Compare:
      return map([=, outcomes = U64{operation.outcomes}](U64 a, U64 b, U64) {
        return outcomes >> (a == b ? 1 : (a ^ flip) < (b ^ flip) ? 0 : 2) & 1;
      });
    default: return std::nullopt;
  }
}

}  // namespace

Aligned::Aligned(const Step& step, std::initializer_list<Tensor> given) {
  for (const Tensor& each : given) {
    plain = plain && each.isPlain();
    if (each.rank() == 0) continue;
    if (shape.empty()) stored.assign(each.rank(), 1), shape = each.shape();
    step.require(each.shape() == shape, "its operands have different shapes");
    for (int d = 0; d < each.rank(); ++d) stored[d] = std::max(stored[d], each.stored()[d]);
  }
  size = sizeOf(stored);
  static const Tensor kZero = Tensor::filled({}, {});
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Tensor& each = i < given.size() ? given.begin()[i] : kZero;
    steps[i] = each.storedSize() > 1 ? 1 : 0;
    operands[i] = steps[i] != 0 ? each.storedAs(stored) : each;
  }
}

Tensor apply(const Step& step, const Operation& operation, std::initializer_list<Tensor> operands) {
  const int width = bitsOf(operation.source);
  for (const Tensor& each : operands)
    step.require(each.element().bits() == width, "its operands have different types");
  const Aligned in(step, operands);
  const bool ofIntegers = !isFloat(operation.type) && !isFloat(operation.source);
  if (in.plain && ofIntegers && !operation.saturate)
    if (std::optional<Tensor> quick = applyQuickly(in, operation)) return *quick;

  const Opcode opcode = operation.opcode;
  const bool divides = ofIntegers && (opcode == Opcode::Divide || opcode == Opcode::Remainder);
  const bool shifts = opcode == Opcode::ShiftLeft || opcode == Opcode::ShiftRight;
  return in.map(elementOf(operation.type), [&](WideValue a, WideValue b, WideValue c) {
    if (divides && b == WideValue{}) return step.undefined(operation.type, "a division by zero");
    if (shifts && tensors::isNumber(b.low | b.high) && (b.high != 0 || b.low >= Value(width)))
      return step.undefined(operation.type, "a shift by the whole width or more");
    return machine::operate(step.in.store, false, operation, a, shifts ? WideValue{b.low} : b, c);
  });
}

Tensor apply(const Step& step, Opcode opcode, std::initializer_list<Tensor> operands,
             program::Rounding rounding) {
  const Scalar type = operands.begin()->element().type;
  step.require(isFloat(type), "it needs floats");
  return apply(step, {opcode, type, type, rounding}, operands);
}

Tensor applyToIntegers(const Step& step, Opcode opcode, bool isSigned,
                       std::initializer_list<Tensor> operands) {
  const Tensor& first = *operands.begin();
  step.require(!isFloat(first.element().type), "it needs integers");
  const bool isLogic = opcode == Opcode::And || opcode == Opcode::Or || opcode == Opcode::Xor;
  if (first.element().bits() == 1 && !isLogic) {
    const auto wide = [&](const Tensor& x) { return convert(step, x, Scalar::U32, isSigned); };
    const Tensor result =
        operands.size() == 1
            ? applyToIntegers(step, opcode, isSigned, {wide(first)})
            : applyToIntegers(step, opcode, isSigned, {wide(first), wide(operands.begin()[1])});
    return convert(step, result, Scalar::U1);
  }
  const Scalar type = integerType(first.element().bits(), isSigned);
  return apply(step, {opcode, type, type}, operands);
}

Tensor compare(const Step& step, std::uint8_t outcomes, const Tensor& a, const Tensor& b,
               bool isSigned) {
  const Element& element = a.element();
  const bool differ = outcomes == (program::kLess | program::kGreater);
  if (element.bits() == 1 && (differ || outcomes == program::kEqual)) {
    const Tensor other =
        differ ? b : applyToIntegers(step, Opcode::Xor, false, {b, constant(Scalar::U1, 1)});
    return applyToIntegers(step, Opcode::Xor, false, {a, other});
  }
  if (element.bits() == 1)
    return compare(step, outcomes, convert(step, a, Scalar::U32, isSigned),
                   convert(step, b, Scalar::U32, isSigned));
  const Scalar type = isFloat(element.type) ? element.type : integerType(element.bits(), isSigned);
  return apply(
      step, {.opcode = Opcode::Compare, .type = Scalar::U1, .source = type, .outcomes = outcomes},
      {a, b});
}

Tensor convert(const Step& step, const Tensor& x, Scalar type, bool isSigned) {
  const Scalar from = x.element().type;
  if (from == type) return x;
  if (from == Scalar::U1 && (isSigned || isFloat(type))) {
    const Tensor one = isFloat(type) ? constant(type, isSigned ? -1 : 1)
                                     : Tensor::filled({type}, wordsOf(lowMask(bitsOf(type))));
    return select(step, x, one, Tensor::filled({type}, {}));
  }
  const auto signedIf = [&](Scalar each) {
    return isFloat(each) ? each : integerType(bitsOf(each), isSigned);
  };
  const bool cuts = isFloat(from) && !isFloat(type);
  return apply(step,
               {Opcode::Convert, signedIf(type), signedIf(from),
                cuts ? program::Rounding::TowardZero : program::Rounding::NearestEven},
               {x});
}

Tensor select(const Step& step, const Tensor& condition, const Tensor& a, const Tensor& b) {
  step.require(condition.element().bits() == 1 && a.element().bits() == b.element().bits(),
               "its condition is no i1, or its sides have different types");
  const Aligned in(step, {a, b, condition});
  if (in.plain)
    return in.mapNumbers(a.element(), [](U64 x, U64 y, U64 c) { return c != 0 ? x : y; });
  tensors::Store& store = step.in.store;
  const Scalar type = integerType(a.element().bits(), false);
  const auto isUndefined = [&](Value value) { return tensors::isUndefined(store.taintOf(value)); };
  return in.map(a.element(), [&](WideValue x, WideValue y, WideValue c) {
    if (const auto known = store.knownBits(c.low)) return *known != 0 ? x : y;
    // Data may never choose that side.
    if (isUndefined(x.low) != isUndefined(y.low) && !isUndefined(c.low))
      return step.unknowable(type, "a choice by data, of which one side is undefined");
    return machine::operate(store, false, {Opcode::Select, type, type}, x, y, c);
  });
}

Datum select(const Step& step, const Tensor& condition, const Datum& a, const Datum& b) {
  if (std::holds_alternative<Tensor>(a))
    return select(step, condition, std::get<Tensor>(a), step.expect<Tensor>(b));
  return step.integer(condition, "a choice of memory") != 0 ? a : b;
}

Tensor constant(Scalar type, double number) {
  return Tensor::filled({type}, wordsOf(program::roundTo(type, number)));
}

std::optional<bool> uniformTruthOf(const Step& step, const Tensor& condition) {
  step.require(condition.element().bits() == 1, "its condition is no i1");
  const auto first = step.in.store.knownBits(condition[0].low);
  for (std::size_t i = 1; i < condition.storedSize() && first; ++i)
    if (step.in.store.knownBits(condition[i].low) != first) return std::nullopt;
  return first ? std::optional(*first != 0) : std::nullopt;
}

Tensor advanced(const Step& step, const Tensor& pointers, const Tensor& offsets) {
  step.require(pointers.element().pointee && !isFloat(offsets.element().type),
               "it needs pointers and integers");
  const U64 unit = bytesOf(*pointers.element().pointee);
  const int width = offsets.element().bits();
  if (pointers.isPlain() && offsets.isPlain())
    return Aligned(step, {pointers, offsets})
        .mapNumbers(pointers.element(),
                    [=](U64 a, U64 b, U64) { return a + unit * signedValue(b, width); });
  const Tensor bytes =
      applyToIntegers(step, Opcode::Multiply, true,
                      {convert(step, offsets, Scalar::U64), Tensor::filled({Scalar::U64}, {unit})});
  return applyToIntegers(step, Opcode::Add, true, {pointers, bytes}).as(pointers.element());
}

}  // namespace layoutcheck::ttir
