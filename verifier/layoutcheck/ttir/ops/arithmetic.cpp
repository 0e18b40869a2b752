// MLIR's arith, and Triton's own ops on single elements.
//
// Where it changes no exact result, an op takes the sign and the rounding that the compiled code
// has, so that both mostly make the very same Values.
#include <layoutcheck/ttir/ops/elementwise.h>

#include <layoutcheck/algebra/bits.h>
#include <layoutcheck/program/arithmetic.h>

#include <charconv>
#include <cmath>

namespace layoutcheck::ttir {
namespace {

using program::kEqual;
using program::kGreater;
using program::kLess;
using program::kUnordered;
using program::Rounding;

std::uint64_t bitsOfLiteral(const Step& step, std::string_view text, Scalar type) {
  text.remove_prefix(std::min(text.find_first_not_of("[ "), text.size()));
  text = text.substr(0, text.find_first_of("] "));
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  const auto parse = [&](auto number, std::size_t from, auto... base) {
    const char* const end = text.data() + text.size();
    const auto read = std::from_chars(text.data() + from, end, number, base...);
    step.require(read.ec == std::errc() && read.ptr == end, "its value is no number");
    return number;
  };
  if (text.starts_with("0x")) return parse(std::uint64_t{}, 2, 16) & lowMask(bitsOf(type));
  if (isFloat(type)) return program::roundTo(type, parse(0.0, 0));
  const bool negative = text.starts_with('-');
  const std::uint64_t size = parse(std::uint64_t{}, negative ? 1 : 0, 10);
  return (negative ? -size : size) & lowMask(bitsOf(type));
}

void makeConstant(Step& step) {
  const std::string* value =
      step.op.literals.empty() ? step.op.attribute("value") : step.op.literals.data();
  if (value == nullptr) {
    step.require(step.has("true") || step.op.attribute("false") != nullptr, "it has no value");
    return step.give(Tensor::filled({Scalar::U1}, {step.has("true") ? 1U : 0U}));
  }
  const Type& type = step.resultType();
  std::string_view text = *value;
  if (text.starts_with("dense<")) text = text.substr(6, text.find('>') - 6);
  if (text.starts_with('"')) step.unmodelled("a constant that is written as bytes");
  std::vector<std::uint64_t> numbers;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    numbers.push_back(bitsOfLiteral(step, text.substr(start, end - start), type.element.type));
    start = end + 1;
  }
  if (numbers.size() == 1)
    return step.give(Tensor::filled(type.element, wordsOf(numbers[0]), type.shape));
  step.require(std::ssize(numbers) == sizeOf(type.shape), "its values do not fill its type");
  step.give(Tensor::ofNumbers(type.element, type.shape, std::move(numbers)));
}

void makePoison(Step& step) {
  if (step.inputTypes().empty() && step.outputTypes().empty()) step.malformed("it lacks a type");
  const Type& type = (step.outputTypes().empty() ? step.inputTypes() : step.outputTypes()).back();
  if (type.kind != Type::Kind::Tensor) return step.give({});
  step.give(Tensor::filled(
      type.element, step.undefined(type.element.type, "a value that was never set"), type.shape));
}

template <Opcode kOpcode, bool kSigned = true>
void integerOp(Step& step) {
  step.give(applyToIntegers(step, kOpcode, kSigned, {step.tensor(0), step.tensor(1)}));
}

template <Opcode kOpcode, bool kSigned>
void shiftOp(Step& step) {
  Tensor by = step.tensor(1);
  const Tensor most = Tensor::filled(by.element(), {static_cast<Value>(by.element().bits() - 1)});
  if (!by.isPlain() && step.choice("shift by the whole width or more") == 1)
    by = applyToIntegers(step, Opcode::And, false, {by, most});
  step.give(applyToIntegers(step, kOpcode, kSigned, {step.tensor(0), by}));
}

template <bool kUp, bool kSigned>
void roundedDivision(Step& step) {
  const Tensor &a = step.tensor(0), &b = step.tensor(1);
  const auto with = [&](Opcode opcode, const Tensor& x, const Tensor& y) {
    return applyToIntegers(step, opcode, kSigned, {x, y});
  };
  const Tensor zero = Tensor::filled(a.element(), {}), rest = with(Opcode::Remainder, a, b);
  const Tensor sameSigns =
      compare(step, kEqual | kGreater, with(Opcode::Xor, rest, b), zero, kSigned);
  const Tensor moves =
      with(Opcode::And, compare(step, kLess | kGreater, rest, zero),
           kUp ? sameSigns : with(Opcode::Xor, sameSigns, constant(Scalar::U1, 1)));
  step.give(with(kUp ? Opcode::Add : Opcode::Subtract, with(Opcode::Divide, a, b),
                 convert(step, moves, a.element().type, false)));
}

template <Opcode kOpcode, Rounding kRounding = Rounding::NearestEven>
void floatOp(Step& step) {
  step.give(program::operandCount(kOpcode) == 1
                ? apply(step, kOpcode, {step.tensor(0)}, kRounding)
                : apply(step, kOpcode, {step.tensor(0), step.tensor(1)}, kRounding));
}

/// Whether a product is rounded before it is added can decide an index that is worked out in
/// floats.
template <Opcode kOpcode>
void addFloats(Step& step) {
  const Tensor &a = step.tensor(0), &b = step.tensor(1);
  tensors::Store& store = step.in.store;
  const auto hasConstantProduct = [&](const Tensor& x) {
    for (std::size_t i = 0; i < x.storedSize() && !x.isPlain(); ++i)
      if (tensors::constantFactorsOf(store, x[i].low)) return true;
    return false;
  };
  const bool mayFuse = a.element().type == Scalar::F32 && b.element() == a.element() &&
                       (hasConstantProduct(a) || hasConstantProduct(b));
  const int choice = mayFuse ? step.choice("be fused with the product before it") : 0;
  if (choice == 0) return floatOp<kOpcode>(step);
  const auto compute = [&](Opcode opcode, Value x, Value y = 0, Value z = 0) {
    return store.apply({opcode, Scalar::F32, Scalar::F32}, x, y, z);
  };
  const auto signedSecond = [&](Value x) {
    return kOpcode == Opcode::Add ? x : compute(Opcode::Negate, x);
  };
  step.give(
      Aligned(step, {a, b}).map(a.element(), [&](WideValue x, WideValue y, WideValue) -> WideValue {
        const auto left = tensors::constantFactorsOf(store, x.low),
                   right = tensors::constantFactorsOf(store, y.low);
        if (right && (!left || choice == 2))
          return {compute(Opcode::MultiplyAdd, signedSecond(right->first), right->second, x.low)};
        return {left ? compute(Opcode::MultiplyAdd, left->first, left->second, signedSecond(y.low))
                     : compute(kOpcode, x.low, y.low)};
      }));
}

void divideFloats(Step& step) {
  const bool roughly = step.in.isForNvidia() && step.tensor(0).element().type == Scalar::F32;
  step.give(apply(step, Opcode::Divide, {step.tensor(0), step.tensor(1)},
                  roughly ? Rounding::Approximate : Rounding::NearestEven));
}

Tensor extreme(const Step& step, Opcode opcode, bool nanWins, const Tensor& a, const Tensor& b) {
  const Scalar type = a.element().type;
  return apply(step, {.opcode = opcode, .type = type, .source = type, .nanWins = nanWins}, {a, b});
}

template <Opcode kOpcode, bool kNanWins>
void extremeOp(Step& step) {
  step.give(extreme(step, kOpcode, kNanWins, step.tensor(0), step.tensor(1)));
}

void clampFloats(Step& step) {
  const std::string* mode = step.op.attribute("propagateNan");
  const bool nanWins = mode != nullptr && *mode != "none" && !mode->starts_with("0 ");
  step.give(extreme(step, Opcode::Minimum, nanWins,
                    extreme(step, Opcode::Maximum, nanWins, step.tensor(0), step.tensor(1)),
                    step.tensor(2)));
}

void compareIntegers(Step& step) {
  constexpr std::string_view kNames[] = {"eq",  "ne",  "slt", "sle", "sgt",
                                         "sge", "ult", "ule", "ugt", "uge"};
  constexpr std::uint8_t kOrders[] = {kLess, kLess | kEqual, kGreater, kGreater | kEqual};
  const std::optional<std::size_t> which = step.choose("predicate", kNames);
  step.require(which.has_value(), "it lacks a predicate");
  const int outcomes = *which == 0   ? kEqual
                       : *which == 1 ? kLess | kGreater
                                     : kOrders[(*which - 2) % 4];
  // Compilers test bytes, such as a tensor of booleans, for equality without their sign.
  const bool isSigned = *which < 2 ? step.tensor(0).element().bits() != 8 : *which < 6;
  step.give(compare(step, outcomes, step.tensor(0), step.tensor(1), isSigned));
}

void compareFloats(Step& step) {
  constexpr std::string_view kNames[] = {"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
                                         "ueq",   "ugt", "uge", "ult", "ule", "une", "uno", "true"};
  constexpr std::uint8_t kOrdered[] = {0,     kEqual,         kGreater,         kGreater | kEqual,
                                       kLess, kLess | kEqual, kLess | kGreater, 7};
  const std::optional<std::size_t> which = step.choose("predicate", kNames);
  step.require(which.has_value(), "it lacks a predicate");
  const int outcomes = *which < 8 ? kOrdered[*which]
                                  : kUnordered | kOrdered[*which == 14   ? 0
                                                          : *which == 15 ? 7
                                                                         : *which - 7];
  step.give(compare(step, outcomes, step.tensor(0), step.tensor(1)));
}

void selectOp(Step& step) {
  step.give(select(step, step.tensor(0), step.operand(1), step.operand(2)));
}

template <bool kSigned>
void convertOp(Step& step) {
  step.give(convert(step, step.tensor(0), step.resultType().element.type, kSigned));
}

/// What does not fit the integer is poison. Devices clamp, some to a wider type than was asked for.
template <bool kSigned>
void floatToInteger(Step& step) {
  const Scalar type = step.resultType().element.type;
  if (bitsOf(type) >= 32) return convertOp<kSigned>(step);
  const int choice = step.choice("convert a float that its integer cannot hold");
  const bool isWide = step.in.isForNvidia() ? choice == 2 : choice == 0;
  const int bits = isWide ? 32 : choice == 1 ? std::max(bitsOf(type), 8) : 16;
  step.give(convert(step, convert(step, step.tensor(0), integerType(bits, false), kSigned), type));
}

void floatToFloat(Step& step) {
  constexpr std::string_view kModes[] = {"rtz", "rtne"};
  const Scalar from = step.tensor(0).element().type, to = step.resultType().element.type;
  const bool cuts = step.choose("rounding", kModes) == 0;
  step.give(apply(step,
                  {.opcode = Opcode::Convert,
                   .type = to,
                   .source = from,
                   .rounding = cuts ? Rounding::TowardZero : Rounding::NearestEven,
                   .finite = bitsOf(to) == 8},
                  {step.tensor(0)}));
}

void bitcast(Step& step) {
  const Element& element = step.resultType().element;
  step.require(element.bits() == step.tensor(0).element().bits(), "its types differ in width");
  step.give(step.tensor(0).as(element));
}

void pointerToInteger(Step& step) {
  step.choice("use the address at which a tensor happens to lie");
  bitcast(step);
}

void addToPointers(Step& step) { step.give(advanced(step, step.tensor(0), step.tensor(1))); }

int programAxis(const Step& step) {
  constexpr std::string_view kAxes[] = {"x", "y", "z"};
  const std::optional<std::size_t> axis = step.choose("axis", kAxes);
  step.require(axis.has_value(), "it lacks an axis");
  return static_cast<int>(*axis);
}

void programId(Step& step) {
  step.give(Tensor::filled({}, wordsOf(step.in.coordinatesOf(step.in.program)[programAxis(step)])));
}

void programCount(Step& step) {
  step.give(Tensor::filled({}, wordsOf(step.in.grid[programAxis(step)])));
}

constexpr OpRow kArithmeticOps[] = {
    {"arith.constant", makeConstant, true},
    {"ub.poison", makePoison, true},
    {"llvm.mlir.undef", makePoison, true},
    {"arith.addi", integerOp<Opcode::Add>, true},
    {"arith.subi", integerOp<Opcode::Subtract>, true},
    {"arith.muli", integerOp<Opcode::Multiply>, true},
    {"tt.mulhiui", integerOp<Opcode::MultiplyHigh, false>, true},
    {"arith.divsi", integerOp<Opcode::Divide>, true},
    {"arith.divui", integerOp<Opcode::Divide, false>, true},
    {"arith.remsi", integerOp<Opcode::Remainder>, true},
    {"arith.remui", integerOp<Opcode::Remainder, false>, true},
    {"arith.ceildivsi", roundedDivision<true, true>, true},
    {"arith.ceildivui", roundedDivision<true, false>, true},
    {"arith.floordivsi", roundedDivision<false, true>, true},
    {"arith.minsi", integerOp<Opcode::Minimum>, true},
    {"arith.minui", integerOp<Opcode::Minimum, false>, true},
    {"arith.maxsi", integerOp<Opcode::Maximum>, true},
    {"arith.maxui", integerOp<Opcode::Maximum, false>, true},
    {"arith.andi", integerOp<Opcode::And, false>, true},
    {"arith.ori", integerOp<Opcode::Or, false>, true},
    {"arith.xori", integerOp<Opcode::Xor, false>, true},
    {"arith.shli", shiftOp<Opcode::ShiftLeft, false>, true},
    {"arith.shrui", shiftOp<Opcode::ShiftRight, false>, true},
    {"arith.shrsi", shiftOp<Opcode::ShiftRight, true>, true},
    {"arith.addf", addFloats<Opcode::Add>, true},
    {"arith.subf", addFloats<Opcode::Subtract>, true},
    {"arith.mulf", floatOp<Opcode::Multiply>, true},
    {"arith.negf", floatOp<Opcode::Negate>, true},
    {"arith.divf", divideFloats, true},
    {"tt.precise_divf", floatOp<Opcode::Divide>, true},
    {"tt.approx_divf", floatOp<Opcode::Divide, Rounding::Approximate>, true},
    {"tt.precise_sqrt", floatOp<Opcode::SquareRoot>, true},
    {"arith.minnumf", extremeOp<Opcode::Minimum, false>, true},
    {"arith.maxnumf", extremeOp<Opcode::Maximum, false>, true},
    {"arith.minimumf", extremeOp<Opcode::Minimum, true>, true},
    {"arith.maximumf", extremeOp<Opcode::Maximum, true>, true},
    {"tt.clampf", clampFloats, true},
    {"arith.cmpi", compareIntegers, true},
    {"arith.cmpf", compareFloats, true},
    {"arith.select", selectOp, true},
    {"arith.extsi", convertOp<true>, true},
    {"arith.extui", convertOp<false>, true},
    {"arith.trunci", convertOp<false>, true},
    {"arith.index_cast", convertOp<true>, true},
    {"arith.index_castui", convertOp<false>, true},
    {"arith.sitofp", convertOp<true>, true},
    {"arith.uitofp", convertOp<false>, true},
    {"arith.extf", convertOp<true>, true},
    {"arith.truncf", convertOp<true>, true},
    {"arith.fptosi", floatToInteger<true>, true},
    {"arith.fptoui", floatToInteger<false>, true},
    {"tt.fp_to_fp", floatToFloat, true},
    {"arith.bitcast", bitcast, true},
    {"tt.bitcast", bitcast, true},
    {"tt.int_to_ptr", bitcast, true},
    {"tt.ptr_to_int", pointerToInteger, true},
    {"tt.addptr", addToPointers, true},
    {"tt.get_program_id", programId, true},
    {"tt.get_num_programs", programCount, true},
};

}  // namespace

OpRows arithmeticOps() { return kArithmeticOps; }

}  // namespace layoutcheck::ttir
