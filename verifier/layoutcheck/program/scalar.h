// The types of a kernel's scalars, and the operations on them.
//
//   Operation narrow{.opcode = Opcode::Convert, .type = Scalar::F16, .source = Scalar::F32};
//   evaluate(narrow, 0x3f800000);  // 0x3c00, in arithmetic.h
#pragma once

#include <layoutcheck/hardware/element_type.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace layoutcheck::program {

/// Untyped bits count as unsigned. U1 is also the type of a predicate. UE4M3, the scale of NVFP4,
/// is an E4M3 whose sign bit must be clear.
enum class Scalar : std::uint8_t {
  // clang-format off
  U1, U4, U8, U16, U32, U64,
  S4, S8, S16, S32, S64,
  E2M1, E2M3, E3M2, E8M0, UE4M3, E4M3, E5M2, E4M3Fnuz, E5M2Fnuz, F16, BF16, TF32, F32, F64,
  // clang-format on
};

constexpr bool isFloat(Scalar type) { return type >= Scalar::E2M1; }
constexpr bool isSigned(Scalar type) { return type >= Scalar::S4 && type <= Scalar::S64; }
/// The bits that it takes in a register: 32 for TF32.
constexpr int bitsOf(Scalar type) {
  constexpr std::uint8_t kBits[] = {1, 4, 8, 16, 32, 64, 4, 8,  16, 32, 64, 4, 6,
                                    6, 8, 8, 8,  8,  8,  8, 16, 16, 32, 32, 64};
  return kBits[static_cast<int>(type)];
}

/// "f16", "i8", "u32".
std::string_view nameOf(Scalar type);
/// Takes every name of `findElementType`, and the integers that no matrix instruction has.
std::optional<Scalar> findScalar(std::string_view name);
Scalar scalarOf(ElementType type);
std::optional<ElementType> elementTypeOf(Scalar type);

enum class Opcode : std::uint8_t {
  // On integers, which wrap, and on floats.
  Add,
  Subtract,
  Multiply,
  MultiplyAdd,  ///< a * b + c, rounded once
  Divide,       ///< Integers truncate.
  Negate,
  Absolute,
  Minimum,
  Maximum,
  Compare,  ///< of two `source`s, giving U1
  Select,   ///< c ? a : b, where c is U1
  Convert,  ///< from `source`

  // On integers.
  MultiplyHigh,  ///< the upper half of the whole product
  Remainder,
  And,
  Or,
  Xor,
  Not,
  ShiftLeft,   ///< by b, a U32. Large amounts shift everything out.
  ShiftRight,  ///< arithmetic if the type is signed
  CountOnes,   ///< of a `source`, giving U32
  CountLeadingZeros,
  ReverseBits,

  // On floats.
  Reciprocal,
  SquareRoot,
  ReciprocalSquareRoot,
  Exp2,
  Log2,
  Sine,
  Cosine,
  Tanh,
  CopySign,        ///< a's magnitude with b's sign
  RoundToInteger,  ///< in the direction of `rounding`; the result is still a float
};

std::string_view nameOf(Opcode opcode);

enum class Rounding : std::uint8_t { NearestEven, NearestAway, TowardZero, Down, Up, Approximate };

/// A comparison is the set of outcomes for which it holds: `kLess | kEqual` is <=.
enum Outcome : std::uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

/// A pure function of up to three scalars. It gives a `type`, and takes `type`s unless the opcode
/// says otherwise.
struct Operation {
  Opcode opcode = Opcode::Add;
  Scalar type = Scalar::U32;
  Scalar source = Scalar::U32;  ///< The type of the first operand, always set.
  Rounding rounding = Rounding::NearestEven;
  std::uint8_t outcomes = 0;  ///< of Compare

  // These three change the exact result.
  bool saturate : 1 = false;  ///< clamps a float to [0, 1], and an integer to its type's range
  bool relu : 1 = false;      ///< a negative result becomes 0
  bool nanWins : 1 = false;   ///< Minimum and Maximum give NaN if either operand is one
  // These two are part of rounding.
  bool flushSubnormals : 1 = false;
  bool finite : 1 = false;  ///< overflow gives the largest finite value

  bool operator==(const Operation&) const = default;
};

int operandCount(Opcode opcode);
/// The type of operand 0, 1 or 2.
Scalar operandType(const Operation& operation, int operand);

}  // namespace layoutcheck::program
