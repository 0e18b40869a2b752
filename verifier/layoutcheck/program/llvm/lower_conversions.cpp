// The hardware's conversions to and from floats of 8 bits and fewer, with and without a scale.
//
// Their names follow one pattern: cvt[.scalef32 or .scale][.pkN].TO.FROM. The operands are
//
//   to a wider type      the packed values, [the scale], [which of them]
//   to a narrower one    the values, [the old result], [which part of it]
//   the same, scaled     [the old result], the values, the scale, [which part of it]
#include <layoutcheck/program/llvm/lowering.h>

#include <fmt/format.h>

namespace layoutcheck::program::llvm {
namespace {

struct Conversion {
  enum class Scale : std::uint8_t { None, Exponent, Byte };
  Scale scale = Scale::None;
  int count = 1;
  bool interleaves = false;  ///< two operands of 16 values each
  Scalar to = Scalar::F32;
  Scalar from = Scalar::F32;
};

/// gfx942's 8-bit floats have no negative zero, and another bias.
Scalar formatNamed(const Target& target, std::string_view name) {
  const bool fnuz = target.series == Series::Cdna && target.version == 3;
  if (name == "fp8") return fnuz ? Scalar::E4M3Fnuz : Scalar::E4M3;
  if (name == "bf8") return fnuz ? Scalar::E5M2Fnuz : Scalar::E5M2;
  constexpr std::pair<std::string_view, Scalar> kOthers[] = {
      {"fp6", Scalar::E2M3}, {"bf6", Scalar::E3M2},  {"fp4", Scalar::E2M1},
      {"f16", Scalar::F16},  {"bf16", Scalar::BF16}, {"f32", Scalar::F32}};
  for (const auto& [other, format] : kOthers)
    if (other == name) return format;
  throw Unmodelled{};
}

Conversion conversionOf(Lowering& code) {
  std::string_view rest = code.name().substr(std::size("llvm.amdgcn.cvt"));
  const auto take = [&](std::string_view word) {
    if (!rest.starts_with(word)) return false;
    rest.remove_prefix(word.size());
    return true;
  };
  Conversion conversion;
  conversion.scale = take("scalef32.") ? Conversion::Scale::Exponent
                     : take("scale.")  ? Conversion::Scale::Byte
                                       : Conversion::Scale::None;
  conversion.interleaves = take("2xpk16.");
  conversion.count = conversion.interleaves || take("pk32.") ? 32
                     : take("pk16.")                         ? 16
                     : take("pk8.")                          ? 8
                     : take("pk.")                           ? 2
                                                             : 1;
  const std::size_t dot = rest.find('.');
  conversion.to = formatNamed(code.target(), rest.substr(0, dot));
  conversion.from = formatNamed(code.target(), rest.substr(dot + 1));
  if ((bitsOf(conversion.to) <= 8) == (bitsOf(conversion.from) <= 8)) throw Unmodelled{};
  return conversion;
}

/// With the selector 0, lane l has the scales of lanes l and l + 16. For 8-bit values both take its
/// low byte, and for narrower ones each takes a byte of its own.
Bits sharedScale(Lowering& code, const Conversion& conversion) {
  if (code.immediate(2) != 0) throw Unmodelled{"a scaled conversion whose selector is not 0"};
  const Bits scales = code.operand(1);
  const Register owners =
      code.laneTable([](int lane) { return lane < 16 ? kTakesOther : lane - 16; });
  return gather(code, scales.slice(bitsOf(conversion.from) < 8 ? 8 : 0, 8), owners, Absent::Poison,
                scales.slice(0, 8));
}

/// Only the exponent of a float is looked at.
Bits powerOf(Lowering& code, const Bits& scale) {
  return code.convert(Scalar::F32, Scalar::E8M0, scale.size() == 8 ? scale : scale.slice(23, 8));
}

Bits widen(Lowering& code, const Conversion& conversion) {
  const bool scales = conversion.scale != Conversion::Scale::None;
  const int size = bitsOf(conversion.from);
  // One half of a pair is written.
  const int first = scales && conversion.count == 1 && bitsOf(conversion.to) == 16 ? 1 : 0;
  const int selector = first + (scales ? 2 : 1);
  const bool selects =
      conversion.scale != Conversion::Scale::Byte && selector < code.operandCount();
  const Bits packed = code.operand(first).from(
      selects ? static_cast<std::int64_t>(code.immediate(selector) & 0xff) * conversion.count * size
              : 0);
  Bits power;
  if (scales)
    power =
        powerOf(code, conversion.scale == Conversion::Scale::Byte ? sharedScale(code, conversion)
                                                                  : code.operand(first + 1));
  Bits result;
  for (int i = 0; i < conversion.count; ++i) {
    const Bits element = packed.slice(i * size, size);
    result += !scales ? code.convert(conversion.to, conversion.from, element)
                      : code.convert(
                            conversion.to, Scalar::F32,
                            code.apply(Opcode::Multiply, Scalar::F32,
                                       code.convert(Scalar::F32, conversion.from, element), power));
  }
  return first == 0 ? result : code.operand(0).with(code.immediate(4) != 0 ? 16 : 0, result);
}

Bits narrow(Lowering& code, const Conversion& conversion) {
  if (conversion.scale == Conversion::Scale::Byte) throw Unmodelled{};
  const bool scales = conversion.scale == Conversion::Scale::Exponent;
  const bool merges = conversion.count * bitsOf(conversion.to) < code.type().bits;
  const int size = bitsOf(conversion.from);
  int next = scales && merges ? 1 : 0;
  Bits values;
  while (values.size() < conversion.count * size) values += code.operand(next++);
  const Bits power = scales ? powerOf(code, code.operand(next)) : Bits{};
  const Operation rounding{.opcode = Opcode::Convert,
                           .type = conversion.to,
                           .source = scales ? Scalar::F32 : conversion.from,
                           .finite = bitsOf(conversion.to) < 8};
  Bits result;
  for (int i = 0; i < conversion.count; ++i) {
    Bits value = values.slice((conversion.interleaves ? i / 2 + i % 2 * 16 : i) * size, size);
    if (scales)
      value = code.apply(Opcode::Divide, Scalar::F32,
                         code.convert(Scalar::F32, conversion.from, value), power);
    result += code.apply(rounding, value);
  }
  if (!merges) return result;
  const auto part = static_cast<std::int64_t>(code.immediate(next + 1) & 0xff);
  return code.operand(scales ? 0 : next).with(part * result.size(), result);
}

Bits lowerNarrowConversion(Lowering& code) {
  const Conversion conversion = conversionOf(code);
  return bitsOf(conversion.to) > 8 ? widen(code, conversion) : narrow(code, conversion);
}

Bits lowerPairTowardZero(Lowering& code) {
  const Operation rounding{.opcode = Opcode::Convert,
                           .type = Scalar::F16,
                           .source = Scalar::F32,
                           .rounding = Rounding::TowardZero};
  const Bits low = code.apply(rounding, code.operand(0));
  return low + code.apply(rounding, code.operand(1));
}

}  // namespace

std::span<const Meaning> conversionMeanings() {
  static constexpr Meaning kRows[] = {{"llvm.amdgcn.cvt.pkrtz", lowerPairTowardZero},
                                      {"llvm.amdgcn.cvt.", lowerNarrowConversion}};
  return kRows;
}

}  // namespace layoutcheck::program::llvm
