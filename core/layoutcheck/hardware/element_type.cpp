#include <layoutcheck/hardware/element_type.h>

#include <layoutcheck/hardware/detail/spelling.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

namespace layoutcheck {
namespace {

/// How a format spends its bit patterns.
enum class Coding : std::uint8_t {
  Ieee,        ///< the top exponent is for infinities and NaNs
  OneNan,      ///< only all ones is NaN
  NoSign,      ///< the same, and what has the top bit set is no number
  Fnuz,        ///< the bias is one higher, and NaN takes the place of -0
  Finite,      ///< numbers only
  PowerOfTwo,  ///< an exponent and nothing else
  Signed,
  Unsigned,
};

struct NumberFormat {
  std::string_view name;
  int bits;
  Coding coding;
  int exponentBits;
  int fractionBits;
  std::string_view otherNames;

  [[nodiscard]] int bias() const {
    return (1 << (exponentBits - 1)) - (coding == Coding::Fnuz ? 0 : 1);
  }
  /// TF32 lies in the high bits of its register.
  [[nodiscard]] int unusedBits() const { return bits - 1 - exponentBits - fractionBits; }
};

/// In the order of ElementType.
constexpr std::array<NumberFormat, 20> kNumberFormats{{
    {"f64", 64, Coding::Ieee, 11, 52, "fp64 float64 double"},
    {"f32", 32, Coding::Ieee, 8, 23, "fp32 float32 float"},
    {"tf32", 32, Coding::Ieee, 8, 10, "xf32 tfloat32"},
    {"f16", 16, Coding::Ieee, 5, 10, "fp16 float16 half"},
    {"bf16", 16, Coding::Ieee, 8, 7, "bfloat16"},
    {"e4m3", 8, Coding::OneNan, 4, 3,
     "fp8 e4m3fn f8e4m3fn fp8e4nv float8e4nv float8_e4m3fn float8_e4m3 fp8_e4m3"},
    {"e5m2", 8, Coding::Ieee, 5, 2, "bf8 f8e5m2 fp8e5 float8e5 float8_e5m2 fp8_e5m2"},
    {"e4m3fnuz", 8, Coding::Fnuz, 4, 3, "f8e4m3fnuz fp8e4b8 float8e4b8 float8_e4m3fnuz"},
    {"e5m2fnuz", 8, Coding::Fnuz, 5, 2, "f8e5m2fnuz fp8e5b16 float8e5b16 float8_e5m2fnuz"},
    {"e2m3", 6, Coding::Finite, 2, 3, "fp6 f6e2m3fn float6_e2m3fn"},
    {"e3m2", 6, Coding::Finite, 3, 2, "bf6 f6e3m2fn float6_e3m2fn"},
    {"e2m1", 4, Coding::Finite, 2, 1, "fp4 f4e2m1fn float4_e2m1fn"},
    {"e8m0", 8, Coding::PowerOfTwo, 8, 0, "ue8m0 f8e8m0fnu float8_e8m0fnu"},
    {"i32", 32, Coding::Signed, 0, 0, "s32 int32"},
    {"i8", 8, Coding::Signed, 0, 0, "s8 int8 iu8"},
    {"u8", 8, Coding::Unsigned, 0, 0, "ui8 uint8"},
    {"i4", 4, Coding::Signed, 0, 0, "s4 int4 iu4"},
    {"u4", 4, Coding::Unsigned, 0, 0, "ui4 uint4"},
    {"b1", 1, Coding::Unsigned, 0, 0, "i1 int1"},
    {"ue4m3", 8, Coding::NoSign, 4, 3, ""},
}};

const NumberFormat& numberFormat(ElementType type) {
  return kNumberFormats.at(static_cast<std::size_t>(type));
}

std::uint64_t allOnes(int bits) { return bits >= 64 ? ~0ULL : (1ULL << bits) - 1; }

double decodeFloat(const NumberFormat& format, std::uint64_t bits) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const bool negative = (bits >> (format.bits - 1)) != 0;
  const std::uint64_t magnitude = (bits & allOnes(format.bits - 1)) >> format.unusedBits();
  const std::uint64_t fraction = magnitude & allOnes(format.fractionBits);
  const std::uint64_t exponent = magnitude >> format.fractionBits;

  if (format.coding == Coding::Fnuz && negative && magnitude == 0) return kNan;
  if (format.coding == Coding::OneNan && magnitude == allOnes(format.bits - 1)) return kNan;
  if (format.coding == Coding::NoSign && bits >= allOnes(format.bits - 1)) return kNan;
  double value = 0;
  if (format.coding == Coding::Ieee && exponent == allOnes(format.exponentBits)) {
    value = fraction == 0 ? std::numeric_limits<double>::infinity() : kNan;
  } else {
    const std::uint64_t leadingOne = exponent == 0 ? 0 : 1ULL << format.fractionBits;
    value =
        std::ldexp(static_cast<double>(leadingOne | fraction),
                   std::max(static_cast<int>(exponent), 1) - format.bias() - format.fractionBits);
  }
  return negative ? -value : value;
}

/// The bits of a finite `value` if the format has it, and else those of some other value.
std::uint64_t nearbyBits(const NumberFormat& format, double value) {
  if (format.exponentBits == 0)
    return static_cast<std::uint64_t>(
        static_cast<std::int64_t>(std::clamp(value, -0x1p40, 0x1p40)));
  if (format.coding == Coding::PowerOfTwo)
    return value > 0 ? static_cast<std::uint64_t>(std::ilogb(value) + format.bias()) : 0;
  if (value == 0)
    return std::signbit(value) && format.coding != Coding::Fnuz ? 1ULL << (format.bits - 1) : 0;

  // Subnormals share the lowest exponent. Adding the leading one carries into the exponent field.
  const int exponent = std::max(std::ilogb(value), 1 - format.bias());
  const auto significand =
      static_cast<std::uint64_t>(std::ldexp(std::abs(value), format.fractionBits - exponent));
  const std::uint64_t magnitude =
      (static_cast<std::uint64_t>(exponent + format.bias() - 1) << format.fractionBits) +
      significand;
  return (value < 0 ? 1ULL << (format.bits - 1) : 0) | (magnitude << format.unusedBits());
}

std::optional<std::uint64_t> exactBits(ElementType type, double value) {
  if (!std::isfinite(value)) return std::nullopt;
  const NumberFormat& format = numberFormat(type);
  const std::uint64_t bits = nearbyBits(format, value) & allOnes(format.bits);
  return decode(type, bits) == value ? std::optional(bits) : std::nullopt;
}

}  // namespace

int bitWidth(ElementType type) { return numberFormat(type).bits; }

bool isFloat(ElementType type) { return numberFormat(type).exponentBits > 0; }

std::string_view typeName(ElementType type) { return numberFormat(type).name; }

std::string_view ptxTypeName(ElementType type) {
  switch (type) {
    case ElementType::I32: return "s32";
    case ElementType::I8: return "s8";
    case ElementType::I4: return "s4";
    case ElementType::E8M0: return "ue8m0";
    default: return typeName(type);
  }
}

std::optional<ElementType> findElementType(std::string_view name,
                                           const std::optional<Target>& target) {
  const std::string wanted = hardware::lowerCase(name);
  if (target && target->series == Series::Cdna && target->version == 3) {
    if (wanted == "fp8") return ElementType::E4M3Fnuz;
    if (wanted == "bf8") return ElementType::E5M2Fnuz;
  }
  for (std::size_t i = 0; i < kNumberFormats.size(); ++i)
    if (kNumberFormats[i].name == wanted || hardware::hasWord(kNumberFormats[i].otherNames, wanted))
      return static_cast<ElementType>(i);
  return std::nullopt;
}

ElementType parseElementType(std::string_view name, const std::optional<Target>& target) {
  if (const std::optional<ElementType> type = findElementType(name, target)) return *type;
  std::vector<std::string_view> known;
  known.reserve(kNumberFormats.size());
  for (const NumberFormat& format : kNumberFormats) known.push_back(format.name);
  throw Error(fmt::format("unknown element type '{}': use one of {}", name, fmt::join(known, " ")));
}

bool isRepresentable(ElementType type, double value) { return exactBits(type, value).has_value(); }

std::uint64_t encode(ElementType type, double value) {
  if (const std::optional<std::uint64_t> bits = exactBits(type, value)) return *bits;
  throw Error(fmt::format("{} cannot hold {} exactly", typeName(type), value));
}

double decode(ElementType type, std::uint64_t bits) {
  const NumberFormat& format = numberFormat(type);
  bits &= allOnes(format.bits);
  switch (format.coding) {
    case Coding::Unsigned: return static_cast<double>(bits);
    case Coding::Signed:
      return static_cast<double>(static_cast<std::int64_t>(bits << (64 - format.bits)) >>
                                 (64 - format.bits));
    case Coding::PowerOfTwo:
      return bits == allOnes(format.bits) ? std::numeric_limits<double>::quiet_NaN()
                                          : std::ldexp(1.0, static_cast<int>(bits) - format.bias());
    default: return decodeFloat(format, bits);
  }
}

}  // namespace layoutcheck
