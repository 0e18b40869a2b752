// Between floats and the integers that are their bits.
#include <layoutcheck/tensors/algebra/algebra.h>
#include <layoutcheck/tensors/algebra/float_format.h>

#include <cmath>

namespace layoutcheck::tensors {

/// With its sign and exponent fixed, a float is linear in its fraction.
std::optional<Term> Algebra::floatInOneBinade(Term bits, Scalar type) {
  const Facts facts = factsOf(bits);
  if (facts.unbounded || facts.low < 0 || facts.high >= 0x1p32) return std::nullopt;
  const Scalar whole = type == Scalar::TF32 ? Scalar::F32 : type;
  const auto low = static_cast<std::uint64_t>(facts.low),
             high = static_cast<std::uint64_t>(facts.high);
  const double first = program::numberOf(whole, low), last = program::numberOf(whole, high);
  const int fractionBits = formatOf(type).fractionBits;
  if (low >> fractionBits != high >> fractionBits || !std::isfinite(first) || !std::isfinite(last))
    return std::nullopt;
  const Term unit = exactly(std::copysign(formatOf(type).unitAt(first), first));
  return add(exactly(first), multiply(unit, subtract(bits, exactly(static_cast<double>(low)))));
}

/// One bit of data among constants gives one of two floats.
std::optional<Term> Algebra::floatOfOneBit(Term bits, Scalar type) {
  const Terms summands = summandsOf(bits);
  if (summands.empty() || summands.size() > (summands[0].isConstant() ? 2U : 1U))
    return std::nullopt;
  const Term constant = summands.size() == 2 ? summands[0] : Term{};
  bool finite = true;
  const auto line = interpolate(summands[summands.size() - 1], [&](Term at) {
    const double whole = numbers.toDouble(lowBits(add(at, constant), 32).scale);
    const Term value = ofBits(type, static_cast<std::uint64_t>(whole));
    finite = finite && value.isConstant();
    return value;
  });
  return finite ? line : std::nullopt;
}

// An E8M0 that is shifted into the exponent of an f32 or a bf16 keeps its value, but that the least
// one is flushed to 0.
std::optional<Term> Algebra::floatOfExponent(Term bits, Scalar type) {
  if (formatOf(type).leastExponent != formatOf(Scalar::F32).leastExponent) return std::nullopt;
  const Term exponent = shiftLeft(bits, -formatOf(type).fractionBits);
  const Facts facts = factsOf(exponent);
  if (!facts.integer || facts.unbounded || facts.low < 0 || facts.high > 255) return std::nullopt;
  if (exponent.scale == kOne && kindOf(exponent.form) == FormKind::BitsOf &&
      Scalar(parameterOf(exponent.form)) == Scalar::E8M0)
    return forms_[exponent.form][0];
  require({Condition::Nonzero, subtract(exponent, integer(255))});
  return exp2(subtract(exponent, integer(127)));
}

Term Algebra::bitsOf(Term x, Scalar type) {
  const Facts facts = factsOf(x);
  const FloatFormat& format = formatOf(type);
  if (program::bitsOf(type) <= 32 && !facts.unbounded && facts.low > 0 &&
      facts.high <= format.largest && std::ilogb(facts.low) == std::ilogb(facts.high)) {
    const double start = std::ldexp(1, std::ilogb(facts.low));
    const Term steps = divide(subtract(x, exactly(start)), exactly(format.unitAt(start)));
    if (isInteger(steps) && std::ilogb(start) >= format.leastExponent)
      return add(ofBits(Scalar::U32, program::roundTo(type, start)), steps);
  }
  return function(FormKind::BitsOf, x, static_cast<std::uint32_t>(type));
}

Term Algebra::floatOf(Term bits, Scalar type) {
  if (bits.isConstant())
    return ofBits(
        type, static_cast<std::uint64_t>(numbers.numerator(wrap(bits, 64, true).scale).toInt64()));
  if (bits.scale == kOne && kindOf(bits.form) == FormKind::BitsOf &&
      Scalar(parameterOf(bits.form)) == type)
    return forms_[bits.form][0];
  if (program::bitsOf(type) <= 32) {
    if (const auto linear = floatInOneBinade(bits, type)) return *linear;
    if (const auto either = floatOfOneBit(bits, type)) return *either;
    if (const auto power = floatOfExponent(bits, type)) return *power;
  }
  const Term any = function(FormKind::FloatOf, bits, static_cast<std::uint32_t>(type));
  if (!formatOf(type).alwaysFinite) require({Condition::Finite, any});
  return any;
}

}  // namespace layoutcheck::tensors
