// Arithmetic on floats: LLVM's own, the hardware's, and that of AMD's library OCML.
//
// A function of the library is taken for what it is named after, whether or not its code is there.
#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/program/llvm/lowering.h>

#include <cmath>
#include <numbers>

namespace layoutcheck::program::llvm {
namespace {

Bits floatLiteral(Lowering& code, Scalar format, double value) {
  return code.literal(roundTo(format, value), bitsOf(format));
}

Bits approximate(Lowering& code, Opcode opcode, Scalar format, const Bits& x) {
  return code.apply(
      {.opcode = opcode, .type = format, .source = format, .rounding = Rounding::Approximate}, x);
}

template <Opcode kOpcode, Rounding kRounding = Rounding::NearestEven, bool kNanWins = false>
Bits lowerFloat(Lowering& code) {
  const Scalar format = formatOf(code.type());
  const Operation operation{.opcode = kOpcode,
                            .type = format,
                            .source = format,
                            .rounding = kRounding,
                            .nanWins = kNanWins};
  return code.mapElements(operandCount(kOpcode), [&](const Lowering::Elements& x) {
    return code.apply(operation, x[0], x[1], x[2]);
  });
}

bool mayContract(const Statement& statement) {
  return statement.has("contract") || statement.has("fast");
}

Bits lowerFloatProduct(Lowering& code) {
  const Scalar format = formatOf(code.type());
  return code.mapElements(2, [&](const Lowering::Elements& x) {
    Bits product = code.apply(Opcode::Multiply, format, x[0], x[1]);
    code.body().instructions.back().mayFuse = mayContract(code.statement());
    return product;
  });
}

/// A sum with a product is fused where the flags allow it, as the backend does. Loops of those are
/// then followed as dot products, which is much quicker.
Bits lowerFloatSum(Lowering& code) {
  for (const int side : {1, 0}) {
    const Statement* product = code.definitionOf(code.syntax(side));
    if (product == nullptr || product->opcode != "fmul" || product->type != &code.type() ||
        !mayContract(*product) || !mayContract(code.statement()))
      continue;
    code.operand(side);  // It must have come before.
    const Scalar format = formatOf(code.type());
    const Bits a = code.read(product->operands[0]).bits, b = code.read(product->operands[1]).bits;
    const Bits c = code.operand(1 - side);
    Bits result;
    for (int at = 0, size = bitsOf(format); at < c.size(); at += size)
      result += code.apply(Opcode::MultiplyAdd, format, a.slice(at, size), b.slice(at, size),
                           c.slice(at, size));
    return result;
  }
  return lowerFloat<Opcode::Add>(code);
}

/// The factor that goes with base 2 has a float's precision at least.
Bits lowerOtherBase(Lowering& code) {
  const Scalar format = formatOf(code.type());
  const Scalar wide = format == Scalar::F64 ? format : Scalar::F32;
  const double log2OfBase = code.name().ends_with("10") ? std::log2(10.0) : std::numbers::log2e;
  return code.mapElements(1, [&](const Lowering::Elements& x) {
    const Bits value = code.convert(wide, format, x[0]);
    const auto times = [&](const Bits& a, double factor) {
      return code.apply(Opcode::Multiply, wide, a, floatLiteral(code, wide, factor));
    };
    return code.convert(format, wide,
                        code.name().find("exp") != std::string_view::npos
                            ? approximate(code, Opcode::Exp2, wide, times(value, log2OfBase))
                            : times(approximate(code, Opcode::Log2, wide, value), 1 / log2OfBase));
  });
}

Bits lowerScaleByPower(Lowering& code) {
  const Scalar format = formatOf(code.type());
  const Scalar wide = format == Scalar::F64 ? format : Scalar::F32;
  return code.mapElements(2, [&](const Lowering::Elements& x) {
    const Bits exponent = code.convert(Scalar::F64, Scalar::S32, code.signExtended(x[1], 32));
    const Bits power = code.apply(Opcode::Exp2, wide, code.convert(wide, Scalar::F64, exponent));
    return code.convert(
        format, wide, code.apply(Opcode::Multiply, wide, code.convert(wide, format, x[0]), power));
  });
}

/// "__ocml_erf" and "llvm.pow" are C's erf and pow, which proofs know of floats alone.
Bits lowerLibraryCall(Lowering& code) {
  const Scalar format = formatOf(code.type());
  const int count = code.operandCount();
  if (format == Scalar::F64 || count < 1 || count > 2) throw Unmodelled{};
  const std::int64_t name = std::ssize(code.body().unmodelled);
  code.body().unmodelled.emplace_back(code.name().substr(code.name().find_last_of("._") + 1));
  return code.mapElements(count, [&](const Lowering::Elements& x) {
    std::vector<Register> inputs;
    for (int i = 0; i < count; ++i)
      inputs.push_back(code.word(code.convert(Scalar::F32, format, x[i])));
    return code.convert(
        format, Scalar::F32,
        code.produce(Action::Call, 32, inputs, [&](Instruction& call) { call.immediate = name; }));
  });
}

Bits lowerMedian(Lowering& code) {
  const Scalar format = formatOf(code.type());
  const Bits a = code.operand(0), b = code.operand(1), c = code.operand(2);
  const auto pick = [&](Opcode opcode, const Bits& x, const Bits& y) {
    return code.apply(opcode, format, x, y);
  };
  // With the bounds together, a clamp of `a` between constants comes out as one.
  const Bits floored = pick(Opcode::Maximum, a, pick(Opcode::Minimum, b, c));
  return pick(Opcode::Minimum, floored, pick(Opcode::Maximum, b, c));
}

Bits lowerFloatComparison(Lowering& code) {
  constexpr std::string_view kPredicates[] = {"false", "olt", "oeq", "ole", "ogt", "one",
                                              "oge",   "ord", "uno", "ult", "ueq", "ule",
                                              "ugt",   "une", "uge", "true"};
  const std::vector<std::string_view>& keywords = code.statement().keywords;
  const auto* const row = std::ranges::find(kPredicates, keywords.empty() ? "" : keywords.back());
  if (row == std::end(kPredicates)) throw Unmodelled{};
  return code.mapElements(2, [&](const Lowering::Elements& x) {
    return code.test(static_cast<std::uint8_t>(row - kPredicates), formatOf(code.typeOf(0)), x[0],
                     x[1]);
  });
}

/// The mask has two kinds of NaN, and then the classes from -infinity up to +infinity.
Bits isOfClass(Lowering& code, Scalar format, const Bits& x, std::uint64_t mask) {
  constexpr std::uint64_t kNans = 3;
  if ((mask & kNans) != 0 && (mask & kNans) != kNans) throw Unmodelled{};
  const auto both = [&](Opcode opcode, const Bits& a, const Bits& b) {
    return code.apply(opcode, Scalar::U1, a, b);
  };
  const Bits size = code.apply(Opcode::Absolute, format, x);
  const std::uint64_t infinity = roundTo(format, HUGE_VAL);
  const auto is = [&](std::uint8_t outcomes, std::uint64_t bits) {
    return code.test(outcomes, format, size, code.literal(bits, x.size()));
  };
  const std::uint64_t leastNormal = infinity & -infinity;
  const Bits magnitudes[] = {
      is(kEqual, infinity),
      both(Opcode::And, is(kLess, infinity), is(kEqual | kGreater, leastNormal)),
      both(Opcode::And, is(kLess, leastNormal), is(kGreater, 0)), is(kEqual, 0)};
  Bits result = (mask & kNans) != 0 ? code.test(kUnordered, format, x, x) : code.zeros(1);
  for (int i = 0; i < 4; ++i) {
    const bool negative = (mask >> (2 + i) & 1) != 0, positive = (mask >> (9 - i) & 1) != 0;
    if (!negative && !positive) continue;
    const Bits sign = both(Opcode::Xor, x.from(x.size() - 1), code.literal(positive ? 1 : 0, 1));
    result = both(Opcode::Or, result,
                  negative && positive ? magnitudes[i] : both(Opcode::And, magnitudes[i], sign));
  }
  return result;
}

Bits lowerClassTest(Lowering& code) {
  return code.mapElements(1, [&](const Lowering::Elements& x) {
    return isOfClass(code, formatOf(code.typeOf(0)), x[0], code.immediate(1));
  });
}

template <std::uint64_t kMask>
Bits lowerLibraryTest(Lowering& code) {
  return code.resized(isOfClass(code, formatOf(code.typeOf(0)), code.operand(0), kMask),
                      static_cast<int>(code.type().bits));
}

template <Rounding kRounding = Rounding::NearestEven>
Bits lowerFloatCast(Lowering& code) {
  const Operation operation{.opcode = Opcode::Convert,
                            .type = formatOf(code.type()),
                            .source = formatOf(code.typeOf(0)),
                            .rounding = kRounding};
  return code.mapElements(1,
                          [&](const Lowering::Elements& x) { return code.apply(operation, x[0]); });
}

template <bool kSigned>
Bits lowerFromInteger(Lowering& code) {
  return code.mapElements(1, [&](const Lowering::Elements& x) {
    const Scalar type = integerType(x[0].size(), kSigned);
    return code.convert(
        formatOf(code.type()), type,
        kSigned ? code.signExtended(x[0], bitsOf(type)) : code.resized(x[0], bitsOf(type)));
  });
}

/// What does not fit is poison. The hardware converts to 32 bits, and clamps to those.
template <bool kSigned, bool kClamps = false>
Bits lowerToInteger(Lowering& code) {
  const auto size = static_cast<int>(code.type().element().bits);
  const Scalar type = integerType(kClamps ? size : std::max(size, 32), kSigned);
  if (kClamps && bitsOf(type) != size) throw Unmodelled{};
  const Operation operation{.opcode = Opcode::Convert,
                            .type = type,
                            .source = formatOf(code.typeOf(0)),
                            .rounding = Rounding::TowardZero};
  return code.mapElements(
      1, [&](const Lowering::Elements& x) { return code.apply(operation, x[0]).slice(0, size); });
}

}  // namespace

Scalar formatOf(const Type& type) {
  if (!type.element().is(Type::Kind::Float)) throw Unmodelled{};
  return type.element().format;
}

std::span<const Meaning> floatMeanings() {
  using enum Opcode;
  using enum Rounding;
  static constexpr Meaning kRows[] = {
      {"fadd", lowerFloatSum},
      {"fsub", lowerFloat<Subtract>},
      {"fmul", lowerFloatProduct},
      {"fdiv", lowerFloat<Divide>},
      {"fneg", lowerFloat<Negate>},
      {"fcmp", lowerFloatComparison},
      {"fpext", lowerFloatCast<>},
      {"fptrunc", lowerFloatCast<>},
      {"sitofp", lowerFromInteger<true>},
      {"uitofp", lowerFromInteger<false>},
      {"fptosi", lowerToInteger<true>},
      {"fptoui", lowerToInteger<false>},
      {"llvm.fptosi.sat", lowerToInteger<true, true>},
      {"llvm.fptoui.sat", lowerToInteger<false, true>},
      {"llvm.fma", lowerFloat<MultiplyAdd>},
      {"llvm.fmuladd", lowerFloat<MultiplyAdd>},
      {"llvm.fabs", lowerFloat<Absolute>},
      {"llvm.copysign", lowerFloat<CopySign>},
      {"llvm.minnum", lowerFloat<Minimum>},
      {"llvm.maxnum", lowerFloat<Maximum>},
      {"llvm.minimumnum", lowerFloat<Minimum>},
      {"llvm.maximumnum", lowerFloat<Maximum>},
      {"llvm.minimum", lowerFloat<Minimum, NearestEven, true>},
      {"llvm.maximum", lowerFloat<Maximum, NearestEven, true>},
      {"llvm.sqrt", lowerFloat<SquareRoot>},
      {"llvm.exp2", lowerFloat<Exp2, Approximate>},
      {"llvm.log2", lowerFloat<Log2, Approximate>},
      {"llvm.sin", lowerFloat<Sine, Approximate>},
      {"llvm.cos", lowerFloat<Cosine, Approximate>},
      {"llvm.tanh", lowerFloat<Tanh, Approximate>},
      {"llvm.exp", lowerOtherBase},
      {"llvm.exp10", lowerOtherBase},
      {"llvm.log", lowerOtherBase},
      {"llvm.log10", lowerOtherBase},
      {"llvm.floor", lowerFloat<RoundToInteger, Down>},
      {"llvm.ceil", lowerFloat<RoundToInteger, Up>},
      {"llvm.trunc", lowerFloat<RoundToInteger, TowardZero>},
      {"llvm.round", lowerFloat<RoundToInteger, NearestAway>},
      {"llvm.roundeven", lowerFloat<RoundToInteger>},
      {"llvm.rint", lowerFloat<RoundToInteger>},
      {"llvm.nearbyint", lowerFloat<RoundToInteger>},
      {"llvm.pow", lowerLibraryCall},
      {"llvm.ldexp", lowerScaleByPower},
      {"llvm.is.fpclass", lowerClassTest},
      {"llvm.canonicalize", [](Lowering& code) { return code.operand(0); }},

      {"llvm.amdgcn.rcp", lowerFloat<Reciprocal, Approximate>},
      {"llvm.amdgcn.rsq", lowerFloat<ReciprocalSquareRoot, Approximate>},
      {"llvm.amdgcn.sqrt", lowerFloat<SquareRoot, Approximate>},
      {"llvm.amdgcn.exp2", lowerFloat<Exp2, Approximate>},
      {"llvm.amdgcn.log", lowerFloat<Log2, Approximate>},
      {"llvm.amdgcn.tanh", lowerFloat<Tanh, Approximate>},
      {"llvm.amdgcn.fdiv.fast", lowerFloat<Divide, Approximate>},
      {"llvm.amdgcn.fmed3", lowerMedian},
      {"llvm.amdgcn.ldexp", lowerScaleByPower},
      {"llvm.amdgcn.class", lowerClassTest},

      {"__ocml_fma", lowerFloat<MultiplyAdd>},
      {"__ocml_fma_2f16", lowerFloat<MultiplyAdd>},
      {"__ocml_fabs", lowerFloat<Absolute>},
      {"__ocml_copysign", lowerFloat<CopySign>},
      {"__ocml_fmin", lowerFloat<Minimum>},
      {"__ocml_fmax", lowerFloat<Maximum>},
      {"__ocml_sqrt", lowerFloat<SquareRoot>},
      {"__ocml_native_sqrt", lowerFloat<SquareRoot, Approximate>},
      {"__ocml_rsqrt", lowerFloat<ReciprocalSquareRoot, Approximate>},
      {"__ocml_native_rsqrt", lowerFloat<ReciprocalSquareRoot, Approximate>},
      {"__ocml_native_recip", lowerFloat<Reciprocal, Approximate>},
      {"__ocml_exp2", lowerFloat<Exp2, Approximate>},
      {"__ocml_native_exp2", lowerFloat<Exp2, Approximate>},
      {"__ocml_log2", lowerFloat<Log2, Approximate>},
      {"__ocml_native_log2", lowerFloat<Log2, Approximate>},
      {"__ocml_sin", lowerFloat<Sine, Approximate>},
      {"__ocml_native_sin", lowerFloat<Sine, Approximate>},
      {"__ocml_cos", lowerFloat<Cosine, Approximate>},
      {"__ocml_native_cos", lowerFloat<Cosine, Approximate>},
      {"__ocml_tanh", lowerFloat<Tanh, Approximate>},
      {"__ocml_exp", lowerOtherBase},
      {"__ocml_native_exp", lowerOtherBase},
      {"__ocml_exp10", lowerOtherBase},
      {"__ocml_log", lowerOtherBase},
      {"__ocml_native_log", lowerOtherBase},
      {"__ocml_log10", lowerOtherBase},
      {"__ocml_floor", lowerFloat<RoundToInteger, Down>},
      {"__ocml_ceil", lowerFloat<RoundToInteger, Up>},
      {"__ocml_trunc", lowerFloat<RoundToInteger, TowardZero>},
      {"__ocml_round", lowerFloat<RoundToInteger, NearestAway>},
      {"__ocml_rint", lowerFloat<RoundToInteger>},
      {"__ocml_nearbyint", lowerFloat<RoundToInteger>},
      {"__ocml_ldexp", lowerScaleByPower},
      {"__ocml_erf", lowerLibraryCall},
      {"__ocml_erfc", lowerLibraryCall},
      {"__ocml_expm1", lowerLibraryCall},
      {"__ocml_log1p", lowerLibraryCall},
      {"__ocml_tan", lowerLibraryCall},
      {"__ocml_asin", lowerLibraryCall},
      {"__ocml_acos", lowerLibraryCall},
      {"__ocml_atan", lowerLibraryCall},
      {"__ocml_atan2", lowerLibraryCall},
      {"__ocml_sinh", lowerLibraryCall},
      {"__ocml_cosh", lowerLibraryCall},
      {"__ocml_cbrt", lowerLibraryCall},
      {"__ocml_pow", lowerLibraryCall},
      {"__ocml_fmod", lowerLibraryCall},
      {"__ocml_cvtrtz", lowerFloatCast<TowardZero>},
      {"__ocml_cvtrtn", lowerFloatCast<Down>},
      {"__ocml_cvtrtp", lowerFloatCast<Up>},
      {"__ocml_isnan", lowerLibraryTest<0x3>},
      {"__ocml_isinf", lowerLibraryTest<0x204>},
      {"__ocml_isfinite", lowerLibraryTest<0x1f8>}};
  return kRows;
}

}  // namespace layoutcheck::program::llvm
