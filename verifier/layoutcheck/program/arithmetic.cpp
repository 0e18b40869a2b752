#include <layoutcheck/program/arithmetic.h>

#include <layoutcheck/logic/integer.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

// A float result is computed as a double and the sign of that double's error. That is enough to
// round once, in any direction, to any narrower format, with no change to the host's rounding mode.
namespace layoutcheck::program {

namespace {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

/// The true value lies a little above `value` if `error` is positive, and below if negative.
struct Inexact {
  double value = 0;
  double error = 0;
};

struct Format {
  int fractionBits;
  int leastExponent;  ///< of a normal number
  double largest;
  bool hasInfinity;
  std::uint64_t nan;  ///< the one that NVIDIA's arithmetic gives
};

Format formatOf(Scalar type) {
  switch (type) {
    case Scalar::F32: return {23, -126, 0x1.fffffep127, true, 0x7fffffff};
    case Scalar::TF32: return {10, -126, 0x1.ffcp127, true, 0x7fffe000};
    case Scalar::BF16: return {7, -126, 0x1.fep127, true, 0x7fff};
    case Scalar::F16: return {10, -14, 65504, true, 0x7fff};
    case Scalar::E5M2: return {2, -14, 57344, true, 0x7f};
    case Scalar::UE4M3:
    case Scalar::E4M3: return {3, -6, 448, false, 0x7f};
    case Scalar::E5M2Fnuz: return {2, -15, 57344, false, 0x80};
    case Scalar::E4M3Fnuz: return {3, -7, 240, false, 0x80};
    case Scalar::E3M2: return {2, -2, 28, false, 0x1f};
    case Scalar::E2M3: return {3, 0, 7.5, false, 0x1f};
    case Scalar::E2M1: return {1, 0, 6, false, 0x7};
    case Scalar::E8M0: return {0, -127, 0x1p127, false, 0xff};
    default: return {52, -1022, std::numeric_limits<double>::max(), true, 0xfff8000000000000};
  }
}

std::uint64_t maskOf(Scalar type) { return ~std::uint64_t{0} >> (64 - bitsOf(type)); }

Int128 integerOf(Scalar type, std::uint64_t bits) {
  const int unused = 64 - bitsOf(type);
  if (isSigned(type)) return static_cast<std::int64_t>(bits << unused) >> unused;
  return bits & maskOf(type);
}

std::uint64_t clampTo(Scalar type, Int128 value) {
  const Int128 largest = maskOf(type) >> (isSigned(type) ? 1 : 0);
  const Int128 least = isSigned(type) ? -largest - 1 : 0;
  return static_cast<std::uint64_t>(std::clamp(value, least, largest)) & maskOf(type);
}

double roundToWhole(Inexact x, Rounding rounding) {
  double below = std::floor(x.value);
  if (below == x.value && x.error == 0) return x.value;
  if (below == x.value && x.error < 0) below -= 1;
  const double pastHalf = x.value - below != 0.5 ? x.value - below - 0.5 : x.error;
  bool up = pastHalf > 0;
  switch (rounding) {
    case Rounding::Down: up = false; break;
    case Rounding::Up: up = true; break;
    case Rounding::TowardZero: up = below < 0; break;
    case Rounding::NearestAway: up = up || (pastHalf == 0 && below >= 0); break;
    default: up = up || (pastHalf == 0 && std::fmod(below, 2) != 0);
  }
  return std::copysign(up ? below + 1 : below, x.value);
}

bool roundsInward(Rounding rounding, double value) {
  return rounding == Rounding::TowardZero ||
         rounding == (value > 0 ? Rounding::Down : Rounding::Up);
}

bool isDirected(Rounding rounding) {
  return rounding >= Rounding::TowardZero && rounding <= Rounding::Up;
}

double roundDouble(Inexact x, Rounding rounding) {
  if (!isDirected(rounding) || x.error == 0 || std::isnan(x.error)) return x.value;
  const bool down =
      rounding == Rounding::Down || (rounding == Rounding::TowardZero && !std::signbit(x.value));
  if (down != (x.error < 0)) return x.value;
  return std::nextafter(x.value, down ? -HUGE_VAL : HUGE_VAL);
}

std::uint64_t roundFloat(Scalar type, Inexact x, Rounding rounding, bool finite, bool flush) {
  if (type == Scalar::UE4M3) return roundFloat(Scalar::E4M3, x, rounding, finite, flush) & 0x7f;
  const Format format = formatOf(type);
  if (std::isnan(x.value)) return format.nan;
  if (type == Scalar::F64) return std::bit_cast<std::uint64_t>(roundDouble(x, rounding));
  double value = x.value;
  if (std::isfinite(value) && value != 0) {
    int exponent = std::ilogb(value);
    const bool justBelowPower = std::abs(value) == std::ldexp(1, exponent) && x.error * value < 0;
    // What is flushed is judged after rounding to all of the format's precision.
    exponent =
        std::max(exponent - (justBelowPower ? 1 : 0), format.leastExponent - (flush ? 1 : 0));
    const int unit = exponent - format.fractionBits;
    value = std::ldexp(roundToWhole({std::ldexp(value, -unit), x.error}, rounding), unit);
    finite = finite || roundsInward(rounding, value);
  }
  if (flush && std::abs(value) < std::ldexp(1, format.leastExponent))
    value = std::copysign(0, value);
  if (std::abs(value) > format.largest) {
    if (!finite && !format.hasInfinity) return format.nan;
    value = std::copysign(finite ? format.largest : HUGE_VAL, value);
  }
  const auto single = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (bitsOf(type) == 32) return single;
  if (type == Scalar::BF16) return single >> 16;
  if (type == Scalar::E8M0) return single >> 23 & 0xff;
  const std::uint64_t sign = std::uint64_t{single >> 31} << (bitsOf(type) - 1);
  if (std::isinf(value)) return sign | (type == Scalar::F16 ? 0x7c00 : 0x7c);
  if (value == 0) return format.nan == 0x80 ? 0 : sign;
  return encode(*elementTypeOf(type), value);
}

Inexact exactSum(double a, double b, Rounding rounding) {
  const double sum = a + b;
  if (!std::isfinite(sum)) return {sum, std::isfinite(a) && std::isfinite(b) ? -sum : 0};
  if (sum == 0 && rounding == Rounding::Down) return {-(-a - b), 0};
  const double fromB = sum - a;
  return {sum, (a - (sum - fromB)) + (b - fromB)};
}

Inexact exactMultiplyAdd(double a, double b, double c, Rounding rounding) {
  const double product = a * b;
  const double lost = std::isfinite(product) ? std::fma(a, b, -product) : 0;
  // What a tiny product loses may itself underflow.
  const bool tiny = std::abs(product) < 0x1p-900 && a != 0 && b != 0;
  if (lost == 0 && std::isfinite(product) && !tiny) return exactSum(product, c, rounding);
  // Boldo and Muller, "Exact and approximated error of the FMA", 2011.
  const double result = rounding == Rounding::Down ? -std::fma(-a, b, -c) : std::fma(a, b, c);
  if (!std::isfinite(result)) return {result, 0};
  const Inexact small = exactSum(c, lost, Rounding::NearestEven);
  const Inexact large = exactSum(product, small.value, Rounding::NearestEven);
  return {result, ((large.value - result) + large.error) + small.error};
}

Inexact exactQuotient(double a, double b) {
  const double quotient = a / b;
  if (!std::isfinite(quotient) || std::isinf(b)) return {quotient, 0};
  return {quotient, std::fma(-quotient, b, a) * std::copysign(1, b)};
}

/// The sign of x y + z + w, for finite numbers.
double exactSign(double x, double y, double z, double w = 0) {
  constexpr int kPrecision = std::numeric_limits<double>::digits;
  constexpr int kScale = 1200;  // This many doublings make any significand whole.
  const auto whole = [](double number) {
    int exponent = 0;
    const double significand = std::ldexp(std::frexp(number, &exponent), kPrecision);
    return Integer(static_cast<std::int64_t>(significand)) << (exponent - kPrecision + kScale);
  };
  const Integer total = whole(x) * whole(y) + ((whole(z) + whole(w)) << kScale);
  return total < 0 ? -1 : total > 0 ? 1 : 0;
}

/// Near the ends of a double's own range, its error underflows or overflows. This finds the sign.
double errorOfDouble(Opcode opcode, double a, double b, double c, Inexact x) {
  const bool divides = opcode == Opcode::Divide || opcode == Opcode::Reciprocal;
  if (opcode == Opcode::Reciprocal) b = std::exchange(a, 1);
  if (!std::isfinite(a) || !std::isfinite(b) || !std::isfinite(c) || std::isnan(x.value) ||
      (divides && b == 0))
    return 0;
  const bool atPole = a == 0 && (opcode == Opcode::Log2 || opcode == Opcode::ReciprocalSquareRoot);
  if (std::isinf(x.value)) return atPole ? 0 : -x.value;
  if (divides) return exactSign(-x.value, b, a) * std::copysign(1, b);
  switch (opcode) {
    case Opcode::Multiply: return exactSign(a, b, -x.value);
    case Opcode::MultiplyAdd: return exactSign(a, b, c, -x.value);
    case Opcode::SquareRoot: return exactSign(-x.value, x.value, a);
    default: return x.error;
  }
}

double floatExtreme(const Operation& operation, double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return operation.nanWins ? NAN : std::isnan(a) ? b : a;
  const bool aIsLess = a == b ? std::signbit(a) : a < b;
  return aIsLess == (operation.opcode == Opcode::Minimum) ? a : b;
}

Inexact floatResult(const Operation& operation, double a, double b, double c) {
  switch (operation.opcode) {
    case Opcode::Add: return exactSum(a, b, operation.rounding);
    case Opcode::Subtract: return exactSum(a, -b, operation.rounding);
    case Opcode::Multiply: return {a * b, std::isfinite(a * b) ? std::fma(a, b, -(a * b)) : 0};
    case Opcode::MultiplyAdd: return exactMultiplyAdd(a, b, c, operation.rounding);
    case Opcode::Divide: return exactQuotient(a, b);
    case Opcode::Reciprocal: return exactQuotient(1, a);
    case Opcode::Negate: return {-a};
    case Opcode::Absolute: return {std::abs(a)};
    case Opcode::Minimum:
    case Opcode::Maximum: return {floatExtreme(operation, a, b)};
    case Opcode::SquareRoot: {
      const double root = std::sqrt(a);
      return {root, std::isfinite(root) ? std::fma(-root, root, a) : 0};
    }
    case Opcode::ReciprocalSquareRoot: return {1 / std::sqrt(a)};
    case Opcode::Exp2: return {std::exp2(a)};
    case Opcode::Log2: return {std::log2(a)};
    case Opcode::Sine: return {std::sin(a)};
    case Opcode::Cosine: return {std::cos(a)};
    case Opcode::Tanh: return {std::tanh(a)};
    case Opcode::RoundToInteger:
      return {std::isfinite(a) ? roundToWhole({a}, operation.rounding) : a};
    default: return {a};
  }
}

std::uint64_t finishFloat(const Operation& operation, Inexact x) {
  if (operation.saturate && !(x.value > 0)) x = {0};
  if (operation.saturate && (x.value > 1 || (x.value == 1 && x.error > 0))) x = {1};
  if (operation.relu && x.value <= 0) x = {0};
  // A conversion flushes only its f32 side.
  const bool flush = operation.flushSubnormals &&
                     (operation.opcode != Opcode::Convert || operation.type == Scalar::F32);
  return roundFloat(operation.type, x, operation.rounding, operation.finite, flush);
}

/// PTX leaves the bits of a NaN open. An H100 passes an operand's on where either side has 64 bits,
/// and where its assembler converts with integer instructions.
std::optional<std::uint64_t> inheritedNan(const Operation& operation, std::uint64_t nan) {
  const Scalar from = operation.source;
  const Scalar to = operation.type;
  if (operation.saturate) return std::nullopt;
  if (operation.rounding == Rounding::NearestAway)
    return (nan & 0xffffe000) - (operation.finite ? 0x2000 : 0);
  if (operation.opcode == Opcode::Convert && !operation.flushSubnormals) {
    if (from == to && bitsOf(to) >= 32) return nan;
    if (from == Scalar::BF16 && to == Scalar::F32) return nan << 16;
  }
  if (from != Scalar::F64 && to != Scalar::F64) return std::nullopt;
  if (from == Scalar::F32 && operation.flushSubnormals) nan = formatOf(from).nan;
  const std::uint64_t fraction = nan << (64 - formatOf(from).fractionBits);
  const std::uint64_t quiet = maskOf(to) >> 1 & ~std::uint64_t{0}
                                                    << (formatOf(to).fractionBits - 1);
  return (nan >> (bitsOf(from) - 1) & 1) << (bitsOf(to) - 1) | quiet |
         fraction >> (64 - formatOf(to).fractionBits);
}

std::uint64_t floatToInteger(Scalar type, double value, Rounding rounding) {
  if (std::isnan(value)) return 0;
  const double whole = roundToWhole({std::clamp(value, -0x1p65, 0x1p65)}, rounding);
  return clampTo(type, static_cast<Int128>(whole));
}

template <class Number>
std::uint64_t compareNumbers(const Operation& operation, Number a, Number b) {
  const Outcome outcome = a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered;
  return (operation.outcomes & outcome) != 0 ? 1 : 0;
}

std::uint64_t evaluateFloats(const Operation& operation, std::uint64_t a, std::uint64_t b,
                             std::uint64_t c) {
  const Scalar source = operation.source;
  if (operation.opcode == Opcode::CopySign)
    return (a & maskOf(source) >> 1) | (b & ~(maskOf(source) >> 1));
  // Against the manual, an H100 does not flush what it converts to f16.
  const bool flush =
      operation.flushSubnormals && (operation.opcode != Opcode::Convert ||
                                    (source == Scalar::F32 && operation.type != Scalar::F16));
  const auto read = [&](std::uint64_t bits) {
    const double value = numberOf(source, bits);
    const bool flushed = flush && std::abs(value) < std::ldexp(1, formatOf(source).leastExponent);
    return flushed ? std::copysign(0, value) : value;
  };
  if (operation.opcode == Opcode::Compare) return compareNumbers(operation, read(a), read(b));
  if (isFloat(operation.type)) {
    const std::array numbers = {read(a), read(b), read(c)};
    Inexact x = floatResult(operation, numbers[0], numbers[1], numbers[2]);
    for (int i = operandCount(operation.opcode); std::isnan(x.value) && i-- > 0;)
      if (std::isnan(numbers[i]))
        if (const auto nan = inheritedNan(operation, std::array{a, b, c}[i])) return *nan;
    if (operation.type == Scalar::F64 && isDirected(operation.rounding))
      x.error = errorOfDouble(operation.opcode, numbers[0], numbers[1], numbers[2], x);
    return finishFloat(operation, x);
  }
  // PTX gives NaN the sign bit alone where either side has 64 bits.
  if (std::isnan(read(a)) && (source == Scalar::F64 || bitsOf(operation.type) == 64))
    return std::uint64_t{1} << (bitsOf(operation.type) - 1);
  return floatToInteger(operation.type, read(a), operation.rounding);
}

Int128 wrappingProduct(Int128 a, Int128 b) {
  return static_cast<Int128>(static_cast<Uint128>(a) * static_cast<Uint128>(b));
}

std::uint64_t reversedBits(std::uint64_t bits, int width) {
  std::uint64_t reversed = 0;
  for (int i = 0; i < width; ++i) reversed |= (bits >> i & 1) << (width - 1 - i);
  return reversed;
}

Int128 integerResult(const Operation& operation, Int128 a, Int128 b, Int128 c) {
  const int width = bitsOf(operation.source);
  const std::uint64_t bits = static_cast<std::uint64_t>(a) & maskOf(operation.source);
  switch (operation.opcode) {
    case Opcode::Add: return a + b;
    case Opcode::Subtract: return a - b;
    case Opcode::Multiply: return wrappingProduct(a, b);
    case Opcode::MultiplyAdd: return wrappingProduct(a, b) + c;
    case Opcode::MultiplyHigh: return wrappingProduct(a, b) >> width;
    case Opcode::Divide: return a / b;
    case Opcode::Remainder: return a % b;
    case Opcode::Negate: return -a;
    case Opcode::Absolute: return a < 0 ? -a : a;
    case Opcode::Minimum: return std::min(a, b);
    case Opcode::Maximum: return std::max(a, b);
    case Opcode::And: return a & b;
    case Opcode::Or: return a | b;
    case Opcode::Xor: return a ^ b;
    case Opcode::Not: return ~a;
    case Opcode::ShiftLeft: return b >= width ? 0 : bits << static_cast<int>(b);
    case Opcode::ShiftRight: return a >> static_cast<int>(std::min<Int128>(b, width));
    case Opcode::CountOnes: return std::popcount(bits);
    case Opcode::CountLeadingZeros: return std::countl_zero(bits) - (64 - width);
    case Opcode::ReverseBits: return reversedBits(bits, width);
    default: return a;
  }
}

}  // namespace

std::optional<std::uint64_t> evaluate(const Operation& operation, std::uint64_t a, std::uint64_t b,
                                      std::uint64_t c) {
  if (operation.opcode == Opcode::Select) return (c & 1) != 0 ? a : b;
  if (isFloat(operation.source)) return evaluateFloats(operation, a, b, c);
  const Int128 x = integerOf(operation.source, a);
  const Int128 y = integerOf(operandType(operation, 1), b);
  if (operation.opcode == Opcode::Compare) return compareNumbers(operation, x, y);
  if (isFloat(operation.type)) {
    const auto nearest = static_cast<double>(x);
    return finishFloat(operation, {nearest, static_cast<double>(x - static_cast<Int128>(nearest))});
  }
  const bool divides = operation.opcode == Opcode::Divide || operation.opcode == Opcode::Remainder;
  if (divides && y == 0) return std::nullopt;
  Int128 result = integerResult(operation, x, y, integerOf(operation.source, c));
  if (operation.relu) result = std::max<Int128>(result, 0);
  if (operation.saturate) return clampTo(operation.type, result);
  return static_cast<std::uint64_t>(result) & maskOf(operation.type);
}

double numberOf(Scalar type, std::uint64_t bits) {
  if (!isFloat(type)) return static_cast<double>(integerOf(type, bits));
  if (type == Scalar::F32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (type == Scalar::UE4M3) return (bits & 0x80) != 0 ? NAN : decode(ElementType::E4M3, bits);
  return decode(*elementTypeOf(type), bits);
}

std::vector<double> numbersIn(Scalar type, std::span<const std::uint64_t> words) {
  const std::size_t width = bitsOf(type);
  std::vector<double> numbers;
  for (std::size_t at = 0; at + width <= 32 * words.size(); at += width) {
    const std::uint64_t next = at % 32 + width > 32 ? words[at / 32 + 1] : 0;
    numbers.push_back(numberOf(type, (next << 32 | words[at / 32]) >> at % 32 & maskOf(type)));
  }
  return numbers;
}

std::uint64_t roundTo(Scalar type, double number, Rounding rounding) {
  if (!isFloat(type)) return floatToInteger(type, number, rounding);
  return roundFloat(type, {number}, rounding, false, false);
}

}  // namespace layoutcheck::program
