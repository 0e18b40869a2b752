// MLIR's math, and calls to CUDA's libdevice and AMD's OCML.
#include <layoutcheck/ttir/ops/elementwise.h>

#include <layoutcheck/tensors/library.h>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace layoutcheck::ttir {
namespace {

using program::Rounding;

struct Instruction {
  std::string_view name;
  Opcode opcode;
  Rounding rounding = Rounding::NearestEven;
};

/// The functions that are one instruction, for floats of any width.
constexpr Instruction kInstructions[] = {
    {"fabs", Opcode::Absolute},
    {"floor", Opcode::RoundToInteger, Rounding::Down},
    {"ceil", Opcode::RoundToInteger, Rounding::Up},
    {"trunc", Opcode::RoundToInteger, Rounding::TowardZero},
    {"rint", Opcode::RoundToInteger},
    {"nearbyint", Opcode::RoundToInteger},
    {"fmin", Opcode::Minimum},
    {"fmax", Opcode::Maximum},
    {"copysign", Opcode::CopySign},
    {"fma", Opcode::MultiplyAdd},
    {"add", Opcode::Add},
    {"sub", Opcode::Subtract},
    {"mul", Opcode::Multiply},
    {"div", Opcode::Divide},
    {"rcp", Opcode::Reciprocal},
    {"sqrt", Opcode::SquareRoot},
    {"rsqrt", Opcode::ReciprocalSquareRoot, Rounding::Approximate},
    {"fast_divide", Opcode::Divide, Rounding::Approximate},
    {"fast_fdivide", Opcode::Divide, Rounding::Approximate},
    {"fast_exp2", Opcode::Exp2, Rounding::Approximate},
    {"fast_log2", Opcode::Log2, Rounding::Approximate},
    {"fast_sin", Opcode::Sine, Rounding::Approximate},
    {"fast_cos", Opcode::Cosine, Rounding::Approximate},
    {"fast_tanh", Opcode::Tanh, Rounding::Approximate},
};

/// "fdiv_rz" is "div", rounded toward zero.
Rounding takeRounding(std::string_view& name, Rounding otherwise) {
  constexpr std::pair<std::string_view, Rounding> kSuffixes[] = {{"_rn", Rounding::NearestEven},
                                                                 {"_rz", Rounding::TowardZero},
                                                                 {"_rd", Rounding::Down},
                                                                 {"_ru", Rounding::Up}};
  for (const auto& [suffix, rounding] : kSuffixes) {
    if (!name.ends_with(suffix)) continue;
    name.remove_suffix(suffix.size());
    if (!name.starts_with("fma") && name.find('2') == std::string_view::npos) name.remove_prefix(1);
    return rounding;
  }
  return otherwise;
}

std::optional<Tensor> callOnIntegers(const Step& step, std::string_view name) {
  const Tensor& x = step.tensor(0);
  const auto count = [&](Opcode opcode) {
    return convert(step, apply(step, {opcode, Scalar::U32, x.element().type}, {x}),
                   step.resultType().element.type, false);
  };
  if (name == "popc" || name == "popcll") return count(Opcode::CountOnes);
  if (name == "clz" || name == "clzll") return count(Opcode::CountLeadingZeros);
  if (name == "brev" || name == "brevll")
    return applyToIntegers(step, Opcode::ReverseBits, false, {x});
  if (name == "abs" || name == "llabs") return applyToIntegers(step, Opcode::Absolute, true, {x});
  if (name.ends_with("mulhi") || name.ends_with("mul64hi"))
    return applyToIntegers(step, Opcode::MultiplyHigh, name[0] != 'u', {x, step.tensor(1)});
  return std::nullopt;
}

std::optional<Tensor> classify(const Step& step, std::string_view name) {
  using namespace program;
  const Tensor& x = step.tensor(0);
  const Scalar type = x.element().type;
  const auto size = [&](std::uint8_t outcomes) {
    return compare(step, outcomes, apply(step, Opcode::Absolute, {x}), constant(type, HUGE_VAL));
  };
  if (name == "isnan" || name == "isnand") return compare(step, kUnordered, x, x);
  if (name == "isinf" || name == "isinfd") return size(kEqual);
  if (name == "finite" || name == "isfinite" || name == "isfinited") return size(kLess);
  if (name != "signbit" && name != "signbitd") return std::nullopt;
  const Element bits{integerType(bitsOf(type), false)};
  return applyToIntegers(step, Opcode::ShiftRight, false,
                         {x.as(bits), constant(bits.type, bits.bits() - 1)});
}

Tensor powerOfTwo(const Step& step, const Tensor& x) {
  return apply(step,
               {.opcode = Opcode::Exp2,
                .type = Scalar::F32,
                .source = Scalar::F32,
                .rounding = Rounding::Approximate},
               {x});
}

/// What is computed in f32, for narrower floats too.
std::optional<Tensor> callOnSingles(const Step& step, std::string_view name) {
  const Scalar type = step.tensor(0).element().type;
  if (type == Scalar::F64) return std::nullopt;
  const auto single = [&](int i) { return convert(step, step.tensor(i), Scalar::F32); };
  const auto times = [&](const Tensor& x, double factor) {
    return apply(step, Opcode::Multiply, {x, constant(Scalar::F32, factor)});
  };
  const auto logarithm = [&] {
    return apply(step, Opcode::Log2, {single(0)}, Rounding::Approximate);
  };
  const auto result = [&](const Tensor& x) { return convert(step, x, type); };
  if (name == "exp2") return result(powerOfTwo(step, single(0)));
  if (name == "fast_exp") return result(powerOfTwo(step, times(single(0), std::numbers::log2e)));
  if (name == "fast_log") return result(times(logarithm(), std::numbers::ln2));
  if (name == "fast_pow")
    return result(powerOfTwo(step, apply(step, Opcode::Multiply, {single(1), logarithm()})));
  const std::optional<std::uint8_t> function = tensors::findLibraryFunction(name);
  if (!function) return std::nullopt;
  const bool takesTwo = tensors::libraryFunctions()[*function].operands == 2;
  const Aligned in = takesTwo ? Aligned(step, {single(0), single(1)}) : Aligned(step, {single(0)});
  return result(in.map({Scalar::F32}, [&](WideValue a, WideValue b, WideValue) {
    return WideValue{step.in.store.call(*function, a.low, b.low)};
  }));
}

std::optional<Tensor> callFunction(const Step& step, std::string_view name,
                                   std::optional<Rounding> rounding) {
  const Tensor& x = step.tensor(0);
  const Element& result = step.resultType().element;
  if (name.find("_as_") != std::string_view::npos && result.bits() == x.element().bits())
    return x.as(result);
  const bool roundsToInteger = name == "llrint" || name == "lrint";
  if (const std::size_t at = name.find('2'); (rounding && at < name.size()) || roundsToInteger) {
    const auto typeOf = [](const Element& element, bool isUnsigned) {
      return isFloat(element.type) ? element.type : integerType(element.bits(), !isUnsigned);
    };
    const bool isUnsigned = name[0] == 'u' || name.find("2u") != std::string_view::npos;
    return apply(step,
                 {Opcode::Convert, typeOf(result, isUnsigned), typeOf(x.element(), isUnsigned),
                  rounding.value_or(Rounding::NearestEven)},
                 {x});
  }
  if (!isFloat(x.element().type)) return callOnIntegers(step, name);
  if (const std::optional<Tensor> kind = classify(step, name))
    return convert(step, *kind, result.type, false);
  if (name == "saturate")
    return apply(
        step,
        {.opcode = Opcode::Convert, .type = result.type, .source = result.type, .saturate = true},
        {x});
  const auto* instruction = std::ranges::find(kInstructions, name, &Instruction::name);
  if (instruction == std::end(kInstructions)) return callOnSingles(step, name);
  const Opcode opcode = instruction->opcode;
  const Rounding mode = rounding.value_or(instruction->rounding);
  switch (program::operandCount(opcode)) {
    case 1: return apply(step, opcode, {x}, mode);
    case 2: return apply(step, opcode, {x, step.tensor(1)}, mode);
    default: return apply(step, opcode, {x, step.tensor(1), step.tensor(2)}, mode);
  }
}

void callLibrary(Step& step) {
  const std::string* symbol = step.op.attribute("symbol");
  step.require(symbol != nullptr, "it names no symbol");
  std::string_view name = *symbol;
  bool isKnown = false;
  for (const std::string_view prefix : {"__nv_", "__ocml_", "__triton_hip_"}) {
    if (!name.starts_with(prefix) || step.count() == 0) continue;
    name.remove_prefix(prefix.size());
    isKnown = name.size() > 2;
  }
  if (name.ends_with("_f32") || name.ends_with("_f64") || name.ends_with("_f16"))
    name.remove_suffix(4);
  const std::size_t length = name.size();
  const Rounding given = takeRounding(name, Rounding::NearestEven);
  const auto rounding = name.size() < length ? std::optional(given) : std::nullopt;
  std::optional<Tensor> result = isKnown ? callFunction(step, name, rounding) : std::nullopt;
  if (isKnown && !result && name.ends_with('f'))
    result = callFunction(step, name.substr(0, name.size() - 1), rounding);
  if (!result) step.unmodelled(fmt::format("a call to '{}'", *symbol));
  step.give(*result);
}

void callMath(Step& step) {
  // Triton lowers its own exp to the quick one.
  constexpr std::pair<std::string_view, std::string_view> kOtherNames[] = {
      {"math.absf", "fabs"},      {"math.absi", "abs"},  {"math.exp", "fast_exp"},
      {"math.roundeven", "rint"}, {"math.powf", "pow"},  {"math.ctpop", "popc"},
      {"math.ctlz", "clz"},       {"arith.remf", "fmod"}};
  std::string_view name = std::string_view(step.op.name).substr(step.op.name.find('.') + 1);
  for (const auto& [op, function] : kOtherNames)
    if (op == step.op.name) name = function;
  const Scalar type = step.tensor(0).element().type;
  const bool roughly = name == "sqrt" && type != Scalar::F64;
  const std::optional<Tensor> result =
      callFunction(step, name, roughly ? std::optional(Rounding::Approximate) : std::nullopt);
  if (!result) step.unmodelled(fmt::format("'{}' of {}", step.op.name, nameOf(type)));
  step.give(*result);
}

constexpr OpRow kFunctionOps[] = {
    {"tt.extern_elementwise", callLibrary, true},
    {"arith.remf", callMath, true},
    {"math.absf", callMath, true},
    {"math.absi", callMath, true},
    {"math.exp", callMath, true},
    {"math.exp2", callMath, true},
    {"math.expm1", callMath, true},
    {"math.log", callMath, true},
    {"math.log2", callMath, true},
    {"math.log1p", callMath, true},
    {"math.sin", callMath, true},
    {"math.cos", callMath, true},
    {"math.tanh", callMath, true},
    {"math.erf", callMath, true},
    {"math.sqrt", callMath, true},
    {"math.rsqrt", callMath, true},
    {"math.floor", callMath, true},
    {"math.ceil", callMath, true},
    {"math.trunc", callMath, true},
    {"math.roundeven", callMath, true},
    {"math.fma", callMath, true},
    {"math.powf", callMath, true},
    {"math.copysign", callMath, true},
    {"math.ctpop", callMath, true},
    {"math.ctlz", callMath, true},
};

}  // namespace

OpRows functionOps() { return kFunctionOps; }

}  // namespace layoutcheck::ttir
