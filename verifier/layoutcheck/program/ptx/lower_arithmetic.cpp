// Integer and floating-point arithmetic.
#include <layoutcheck/program/ptx/lowering.h>

#include <algorithm>
#include <array>

namespace layoutcheck::program::ptx {

namespace {

/// The extreme of two magnitudes, with the product of their signs unless it is NaN.
Words extremeMagnitude(Lowering& code, const Operation& operation, Words a, Words b) {
  const Scalar type = operation.type;
  const Scalar bits = bitsOf(type) == 16 ? Scalar::U16 : Scalar::U32;
  const Words bound = code.compute(Opcode::Absolute, type, b);
  const Words magnitude = code.compute(operation, code.compute(Opcode::Absolute, type, a), bound);
  Words likeA = code.compute(Opcode::CopySign, type, magnitude, a);
  if (operation.opcode == Opcode::Minimum) {
    // The same bits for any number, in the terms of the clamp that compilers make this of.
    Operation maximum = operation;
    maximum.opcode = Opcode::Maximum;
    const Words raised = code.compute(maximum, a, code.compute(Opcode::Negate, type, bound));
    const Words clamped = code.compute(operation, raised, bound);
    likeA =
        code.compute(Opcode::Select, bits, likeA, clamped, code.compare(kUnordered, type, a, a));
  }
  const Words flips = code.words(code.extract(b.low, bitsOf(type) - 1, 1));
  const Words result =
      code.compute(Opcode::Select, bits, code.compute(Opcode::Negate, type, likeA), likeA, flips);
  return code.compute(Opcode::Select, bits, magnitude, result,
                      code.compare(kUnordered, type, magnitude, magnitude));
}

/// Applies the operation to operands 1 and up, half by half if they are packed.
void lowerElementwise(Lowering& code, const Operation& operation, int count,
                      bool ofMagnitudes = false) {
  const auto apply = [&](const std::array<Words, 3>& in) {
    return ofMagnitudes ? extremeMagnitude(code, operation, in[0], in[1])
                        : code.compute(operation, in[0], in[1], in[2]);
  };
  const int operands = operandCount(operation.opcode);
  code.expectOperands(1 + operands);
  const int bits = bitsOf(operation.type);
  if (count > 1 && bits != 16 && operation.type != Scalar::F32) throw Unmodelled{};
  const Scalar whole = count == 1 ? operation.type : bits == 16 ? Scalar::U32 : Scalar::U64;
  std::array<Words, 3> inputs;
  for (int i = 0; i < operands; ++i) inputs[i] = code.read(1 + i, whole);
  if (count == 1) return code.write(0, whole, apply(inputs));
  std::array<Words, 2> results;
  for (int half = 0; half < 2; ++half) {
    std::array<Words, 3> halves;
    for (int i = 0; i < operands; ++i)
      halves[i] = code.unpack(std::array{inputs[i].low, inputs[i].high}, half, bits);
    results[half] = apply(halves);
  }
  const std::vector<Register> packed = code.pack(results, bits);
  code.write(0, whole, bits == 16 ? code.words(packed[0]) : Words{packed[0], packed[1]});
}

/// An f32 sum whose other operands have 16 bits, and are widened first.
void lowerMixedSum(Lowering& code, const Operation& operation, Scalar narrow) {
  const int operands = operandCount(operation.opcode);
  code.expectOperands(1 + operands);
  if (operation.type != Scalar::F32 || !isFloat(narrow) || bitsOf(narrow) != 16) throw Unmodelled{};
  const Operation widen{.opcode = Opcode::Convert, .type = Scalar::F32, .source = narrow};
  std::array<Words, 3> in;
  for (int i = 0; i + 1 < operands; ++i) in[i] = code.compute(widen, code.read(1 + i, narrow));
  in[operands - 1] = code.read(operands, Scalar::F32);
  code.write(0, Scalar::F32, code.compute(operation, in[0], in[1], in[2]));
}

Operation takeOperation(Opcode opcode, Scalar type, Modifiers& modifiers) {
  using enum Rounding;
  if (bitsOf(type) < 16 || type == Scalar::TF32) throw Unmodelled{};
  Operation operation{.opcode = opcode, .type = type, .source = type};
  operation.saturate = modifiers.take("sat");
  operation.relu = modifiers.take("relu");
  if (!isFloat(type)) return operation;
  operation.rounding = modifiers
                           .choose<Rounding>({{"rn", NearestEven},
                                              {"rz", TowardZero},
                                              {"rm", Down},
                                              {"rp", Up},
                                              {"approx", Approximate},
                                              {"full", Approximate}})
                           .value_or(NearestEven);
  operation.flushSubnormals = modifiers.take("ftz");
  operation.nanWins = modifiers.take("NaN");
  return operation;
}

template <Opcode kOpcode>
void lowerPlain(Lowering& code, Modifiers& modifiers) {
  const Type type = modifiers.type();
  if (isFloat(type.scalar) ? kOpcode == Opcode::Remainder : kOpcode >= Opcode::Reciprocal)
    throw Unmodelled{};
  const Operation operation = takeOperation(kOpcode, type.scalar, modifiers);
  if (kOpcode <= Opcode::MultiplyAdd && type.count == 1 && modifiers.hasType())
    return lowerMixedSum(code, operation, modifiers.scalar());
  lowerElementwise(code, operation, type.count);
}

void lowerExtremeOfThree(Lowering& code, Modifiers& modifiers, Opcode opcode) {
  modifiers.require("f32");
  const bool ofMagnitudes = modifiers.take("abs");
  const Operation operation = takeOperation(opcode, Scalar::F32, modifiers);
  Words result;
  for (int i = 1; i <= 3; ++i) {
    Words next = code.read(i, Scalar::F32);
    if (ofMagnitudes) next = code.compute(Opcode::Absolute, Scalar::F32, next);
    result = i == 1 ? next : code.compute(operation, result, next);
  }
  code.write(0, Scalar::F32, result);
}

template <Opcode kOpcode>
void lowerExtreme(Lowering& code, Modifiers& modifiers) {
  if (code.operandCount() == 4) return lowerExtremeOfThree(code, modifiers, kOpcode);
  if (!modifiers.take("xorsign")) return lowerPlain<kOpcode>(code, modifiers);
  modifiers.require("abs");
  const Type type = modifiers.type();
  if (!isFloat(type.scalar) || type.scalar == Scalar::F64) throw Unmodelled{};
  lowerElementwise(code, takeOperation(kOpcode, type.scalar, modifiers), type.count, true);
}

Scalar unsignedOf(Scalar type) { return bitsOf(type) == 64 ? Scalar::U64 : Scalar::U32; }

/// a + b or a - b, with the carry flag going in, coming out, or both.
void addWithCarry(Lowering& code, Opcode opcode, Scalar type, Words a, Words b, bool carryIn,
                  bool carryOut) {
  if (isFloat(type) || bitsOf(type) < 32) throw Unmodelled{};
  type = unsignedOf(type);
  const std::uint8_t wrapped = opcode == Opcode::Add ? kLess : kGreater;
  const Words partial = code.compute(opcode, type, a, b);
  const Words result =
      carryIn ? code.compute(opcode, type, partial, code.words(code.carry())) : partial;
  if (carryOut) {
    const Words carry =
        code.compute(Opcode::Or, Scalar::U1, code.compare(wrapped, type, partial, a),
                     code.compare(wrapped, type, result, partial));
    code.move(code.carry(), carry.low);
  }
  code.write(0, type, result);
}

template <Opcode kOpcode, bool kCarryIn>
void lowerSum(Lowering& code, Modifiers& modifiers) {
  const bool carryOut = modifiers.take("cc");
  if (!kCarryIn && !carryOut) return lowerPlain<kOpcode>(code, modifiers);
  code.expectOperands(3);
  const Scalar type = modifiers.integer();
  addWithCarry(code, kOpcode, type, code.read(1, type), code.read(2, type), kCarryIn, carryOut);
}

Scalar twiceAsWide(Scalar type) {
  if (bitsOf(type) == 64) throw Unmodelled{};
  if (bitsOf(type) == 16) return isSigned(type) ? Scalar::S32 : Scalar::U32;
  return isSigned(type) ? Scalar::S64 : Scalar::U64;
}

/// mul, mad and madc.
void lowerProduct(Lowering& code, Modifiers& modifiers) {
  const bool adds = modifiers.mnemonic() != "mul";
  const std::string_view part = modifiers.takeAny({"lo", "hi", "wide"});
  if (part.empty()) {
    const Type type = modifiers.type();
    if (!isFloat(type.scalar) || modifiers.mnemonic() == "madc") throw Unmodelled{};
    const Opcode opcode = adds ? Opcode::MultiplyAdd : Opcode::Multiply;
    const bool mayFuse = !adds && std::ranges::none_of(modifiers.left(), [](auto word) {
      return word == "rn" || word == "rz" || word == "rm" || word == "rp";
    });
    std::vector<Instruction>& emitted = code.body().instructions;
    const std::size_t first = emitted.size();
    lowerElementwise(code, takeOperation(opcode, type.scalar, modifiers), type.count);
    for (Instruction& instruction : std::span(emitted).subspan(first))
      instruction.mayFuse = mayFuse;
    return;
  }
  code.expectOperands(adds ? 4 : 3);
  Scalar type = modifiers.integer();
  Words a = code.read(1, type);
  Words b = code.read(2, type);
  if (part == "wide") {
    a = code.resize(a, type, bitsOf(twiceAsWide(type)));
    b = code.resize(b, type, bitsOf(twiceAsWide(type)));
    type = twiceAsWide(type);
  }
  const bool carryIn = modifiers.mnemonic() == "madc";
  const bool carryOut = adds && modifiers.take("cc");
  if (adds && part != "hi" && !carryIn && !carryOut)
    return code.write(0, type, code.compute(Opcode::MultiplyAdd, type, a, b, code.read(3, type)));
  const Words product =
      code.compute(part == "hi" ? Opcode::MultiplyHigh : Opcode::Multiply, type, a, b);
  if (carryIn || carryOut)
    return addWithCarry(code, Opcode::Add, type, product, code.read(3, type), carryIn, carryOut);
  code.write(0, type,
             adds ? code.compute(Opcode::Add, type, product, code.read(3, type)) : product);
}

/// mul24 and mad24.
void lowerProduct24(Lowering& code, Modifiers& modifiers) {
  const bool adds = modifiers.mnemonic() == "mad24";
  code.expectOperands(adds ? 4 : 3);
  const int shift = modifiers.requireChoice<int>({{"lo", 0}, {"hi", 16}});
  const Scalar type = modifiers.integer();
  if (bitsOf(type) != 32) throw Unmodelled{};
  const auto factor = [&](int index) {
    const Register low = code.extract(code.read(index, type).low, 0, 24);
    return code.resize(code.words(isSigned(type) ? code.signExtend(low, 24, 32) : low), type, 64);
  };
  const Words a = factor(1);
  const Words whole = code.compute(Opcode::Multiply, Scalar::U64, a, factor(2));
  const Words part = code.words(
      code.compute(Opcode::ShiftRight, Scalar::U64, whole, code.constantWords(shift)).low);
  code.write(0, type, adds ? code.compute(Opcode::Add, type, part, code.read(3, type)) : part);
}

void lowerAbsoluteDifference(Lowering& code, Modifiers& modifiers) {
  code.expectOperands(4);
  const Scalar type = modifiers.integer();
  const Words a = code.read(1, type);
  const Words b = code.read(2, type);
  const Words larger = code.compute(Opcode::Maximum, type, a, b);
  const Words difference =
      code.compute(Opcode::Subtract, type, larger, code.compute(Opcode::Minimum, type, a, b));
  code.write(0, type, code.compute(Opcode::Add, type, difference, code.read(3, type)));
}

/// dp4a and dp2a.
void lowerDot(Lowering& code, Modifiers& modifiers) {
  code.expectOperands(4);
  const int terms = modifiers.mnemonic() == "dp4a" ? 4 : 2;
  const int firstByte = terms == 4 ? 0 : modifiers.requireChoice<int>({{"lo", 0}, {"hi", 2}});
  const Scalar aType = modifiers.integer();
  const Scalar bType = modifiers.integer();
  const Scalar type = isSigned(aType) || isSigned(bType) ? Scalar::S32 : Scalar::U32;
  const auto element = [&](int index, Scalar whole, int place, int bits) {
    const Register field = code.extract(code.read(index, Scalar::U32).low, place * bits, bits);
    return code.words(isSigned(whole) ? code.signExtend(field, bits, 32) : field);
  };
  Words sum = code.read(3, type);
  for (int i = 0; i < terms; ++i) {
    const Words a = element(1, aType, i, 32 / terms);
    sum = code.compute(Opcode::MultiplyAdd, type, a, element(2, bType, firstByte + i, 8), sum);
  }
  code.write(0, type, sum);
}

void lowerCopySign(Lowering& code, Modifiers& modifiers) {
  code.expectOperands(3);
  const Scalar type = modifiers.scalar();
  if (type != Scalar::F32 && type != Scalar::F64) throw Unmodelled{};
  const Words sign = code.read(1, type);
  code.write(0, type, code.compute(Opcode::CopySign, type, code.read(2, type), sign));
}

}  // namespace

std::span<const Mnemonic> arithmeticMnemonics() {
  using enum Opcode;
  static constexpr Mnemonic kRows[] = {
      {"add", lowerSum<Add, false>},
      {"addc", lowerSum<Add, true>},
      {"sub", lowerSum<Subtract, false>},
      {"subc", lowerSum<Subtract, true>},
      {"mul", lowerProduct},
      {"mad", lowerProduct},
      {"madc", lowerProduct},
      {"mul24", lowerProduct24},
      {"mad24", lowerProduct24},
      {"fma", lowerPlain<MultiplyAdd>},
      {"div", lowerPlain<Divide>},
      {"rem", lowerPlain<Remainder>},
      {"neg", lowerPlain<Negate>},
      {"abs", lowerPlain<Absolute>},
      {"min", lowerExtreme<Minimum>},
      {"max", lowerExtreme<Maximum>},
      {"rcp", lowerPlain<Reciprocal>},
      {"sqrt", lowerPlain<SquareRoot>},
      {"rsqrt", lowerPlain<ReciprocalSquareRoot>},
      {"ex2", lowerPlain<Exp2>},
      {"lg2", lowerPlain<Log2>},
      {"sin", lowerPlain<Sine>},
      {"cos", lowerPlain<Cosine>},
      {"tanh", lowerPlain<Tanh>},
      {"sad", lowerAbsoluteDifference},
      {"dp4a", lowerDot},
      {"dp2a", lowerDot},
      {"copysign", lowerCopySign},
  };
  return kRows;
}

}  // namespace layoutcheck::program::ptx
