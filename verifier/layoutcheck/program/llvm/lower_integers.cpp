// Arithmetic on integers, and the casts among integers and pointers.
#include <layoutcheck/program/llvm/lowering.h>

#include <fmt/format.h>

#include <bit>

namespace layoutcheck::program::llvm {
namespace {

using Elements = Lowering::Elements;

Bits widened(Lowering& code, const Bits& value, Scalar type) {
  return isSigned(type) ? code.signExtended(value, bitsOf(type))
                        : code.resized(value, bitsOf(type));
}

/// The result must be in registers of its own, which the promise overwrites with poison.
Bits promise(Lowering& code, const Bits& result, const Operation& operation, std::uint8_t promises,
             const Bits& a, const Bits& b) {
  const Words x = code.scalar(a);
  const Words y = code.scalar(b);
  Instruction& instruction =
      code.emit(Action::Promise, code.registers(result), {x.low, x.high, y.low, y.high});
  instruction.operation = operation;
  instruction.mode = promises;
  return result;
}

/// LLVM's flags, which only the widths of the hardware keep.
Bits withFlags(Lowering& code, Opcode opcode, const Bits& result, const Bits& a, const Bits& b) {
  const Statement& statement = code.statement();
  const std::uint8_t promises =
      (statement.has("nuw") ? kNoUnsignedWrap : 0) | (statement.has("nsw") ? kNoSignedWrap : 0) |
      (statement.has("exact") ? kExact : 0) | (statement.has("disjoint") ? kDisjoint : 0);
  if (promises == 0 || result.size() > 64) return result;
  const Scalar type = integerType(result.size(), statement.opcode == "sdiv");
  if (bitsOf(type) != result.size() || code.valueOf(result)) return result;
  return promise(code, result, {.opcode = opcode, .type = type, .source = type}, promises, a, b);
}

/// A sum's type makes no difference to its bits. Most are of signed numbers.
template <Opcode kOpcode, bool kSigned = true>
Bits lowerArithmetic(Lowering& code) {
  return code.mapElements(2, [&](const Elements& x) {
    return withFlags(code, kOpcode, integerOperation(code, kOpcode, kSigned, x[0], x[1]), x[0],
                     x[1]);
  });
}

template <Opcode kOpcode>
Bits lowerBitwise(Lowering& code) {
  const int size = static_cast<int>(code.type().element().bits);
  if ((size == 1 || size == 32 || size == 64) || (size < 32 && code.type().elements() == 1))
    return lowerArithmetic<kOpcode, false>(code);
  const std::vector<Register> a = code.registers(code.operand(0));
  const std::vector<Register> b = code.registers(code.operand(1));
  Bits result;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const Bits x(a[i], 32), y(b[i], 32);
    result += withFlags(code, kOpcode, code.apply(kOpcode, Scalar::U32, x, y), x, y);
  }
  return result.slice(0, code.type().bits);
}

template <Opcode kOpcode, bool kSigned = false>
Bits lowerShift(Lowering& code) {
  return code.mapElements(2, [&](const Elements& x) {
    const int size = x[0].size();
    const std::optional<std::uint64_t> by = code.valueOf(code.resized(x[1], std::min(size, 64)));
    if (by && *by >= static_cast<std::uint64_t>(size)) return code.undefined(size);
    if (by && size > 64) {
      const auto amount = static_cast<int>(*by);
      if (kOpcode == Opcode::ShiftLeft) return (code.zeros(amount) + x[0]).slice(0, size);
      return kSigned ? code.signExtended(x[0].from(amount), size)
                     : code.resized(x[0].from(amount), size);
    }
    const Bits result =
        withFlags(code, kOpcode, integerOperation(code, kOpcode, kSigned, x[0], x[1]), x[0], x[1]);
    return poisonUnlessBelow(code, result, x[1], size);
  });
}

Bits lowerIntegerComparison(Lowering& code) {
  const std::vector<std::string_view>& keywords = code.statement().keywords;
  const std::string_view predicate = keywords.empty() ? "" : keywords.back();
  constexpr std::pair<std::string_view, std::uint8_t> kRelations[] = {
      {"eq", kEqual},         {"ne", kLess | kGreater}, {"lt", kLess},
      {"le", kLess | kEqual}, {"gt", kGreater},         {"ge", kGreater | kEqual}};
  for (const auto& [name, relation] : kRelations)
    if (const std::uint8_t outcomes = relation; predicate.ends_with(name))
      return code.mapElements(2, [&](const Elements& x) {
        return integerTest(code, outcomes, predicate.starts_with('s'), x[0], x[1]);
      });
  throw Unmodelled{};
}

Bits lowerResize(Lowering& code) {
  const auto size = static_cast<int>(code.type().element().bits);
  return code.mapElements(1, [&](const Elements& x) {
    return code.name() == "sext" ? code.signExtended(x[0], size) : code.resized(x[0], size);
  });
}

template <Opcode kOpcode, bool kSigned>
Bits lowerUnary(Lowering& code) {
  return code.mapElements(
      1, [&](const Elements& x) { return integerOperation(code, kOpcode, kSigned, x[0]); });
}

Bits countBits(Lowering& code, Opcode opcode, const Bits& value) {
  const Scalar type = value.size() <= 32 ? Scalar::U32 : integerType(value.size(), false);
  return code.apply({.opcode = opcode, .type = Scalar::U32, .source = type},
                    code.resized(value, bitsOf(type)));
}

Bits reversed(Lowering& code, const Bits& value) {
  const Scalar type = value.size() <= 32 ? Scalar::U32 : integerType(value.size(), false);
  return code.apply(Opcode::ReverseBits, type, code.resized(value, bitsOf(type)))
      .from(bitsOf(type) - value.size());
}

Bits lowerZeroCount(Lowering& code) {
  return code.mapElements(1, [&](const Elements& x) {
    const int size = x[0].size();
    const Bits value = code.name() == "llvm.cttz" ? reversed(code, x[0]) : x[0];
    const Bits count =
        code.apply(Opcode::Subtract, Scalar::U32, countBits(code, Opcode::CountLeadingZeros, value),
                   code.literal((size <= 32 ? 32 : 64) - size, 32));
    const Bits result = code.resized(count, size);
    return code.immediate(1) != 0 ? poisonUnlessBelow(code, result, count, size) : result;
  });
}

Bits lowerByteSwap(Lowering& code) {
  return code.mapElements(1, [&](const Elements& x) {
    Bits result;
    for (int at = x[0].size(); at > 0; at -= 8) result += x[0].slice(at - 8, 8);
    return result;
  });
}

Bits funnelShift(Lowering& code, bool left, const Elements& x) {
  const int size = x[0].size();
  const Bits both = x[1] + x[0];
  if (const std::optional<std::uint64_t> by = code.valueOf(x[2]))
    return both.slice(left ? size - *by % size : *by % size, size);
  const Bits by = integerOperation(code, Opcode::Remainder, false, x[2], code.literal(size, size));
  const Bits rest = integerOperation(code, Opcode::Subtract, false, code.literal(size, size), by);
  return integerOperation(
      code, Opcode::Or, false,
      integerOperation(code, Opcode::ShiftLeft, false, x[0], left ? by : rest),
      integerOperation(code, Opcode::ShiftRight, false, x[1], left ? rest : by));
}

Bits lowerFunnelShift(Lowering& code) {
  return code.mapElements(
      3, [&](const Elements& x) { return funnelShift(code, code.name() == "llvm.fshl", x); });
}

Bits saturated(Lowering& code, Opcode opcode, bool isSigned, const Bits& a, const Bits& b) {
  const Scalar type = integerType(a.size(), isSigned);
  return code.apply({.opcode = opcode, .type = type, .source = type, .saturate = true}, a, b);
}

template <Opcode kOpcode, bool kSigned>
Bits lowerSaturating(Lowering& code) {
  return code.mapElements(
      2, [&](const Elements& x) { return saturated(code, kOpcode, kSigned, x[0], x[1]); });
}

template <Opcode kOpcode, bool kSigned>
Bits lowerWithOverflow(Lowering& code) {
  const Type& pair = code.type();
  if (!pair.is(Type::Kind::Struct) || pair.count != 2) throw Unmodelled{};
  const Bits a = code.operand(0), b = code.operand(1);
  const int size = a.size();
  const Bits result = integerOperation(code, kOpcode, kSigned, a, b);
  const Bits exact = kOpcode == Opcode::Multiply
                         ? code.apply(Opcode::MultiplyHigh, integerType(size, kSigned), a, b)
                         : saturated(code, kOpcode, kSigned, a, b);
  const Bits expected = kOpcode != Opcode::Multiply ? result
                        : kSigned                   ? code.signExtended(result.from(size - 1), size)
                                                    : code.zeros(size);
  return code.undefined(static_cast<int>(pair.bits))
      .with(0, result)
      .with(pair.bitOf(1), integerTest(code, kLess | kGreater, false, exact, expected));
}

Bits lowerThreeWay(Lowering& code) {
  const auto size = static_cast<int>(code.type().element().bits);
  return code.mapElements(2, [&](const Elements& x) {
    const auto is = [&](Outcome outcome) {
      return code.resized(integerTest(code, outcome, code.name() == "llvm.scmp", x[0], x[1]), size);
    };
    const Bits greater = is(kGreater);
    return integerOperation(code, Opcode::Subtract, true, greater, is(kLess));
  });
}

template <bool kSigned>
Bits lowerBitField(Lowering& code) {
  const std::int64_t at = code.immediate(1) % 32;
  const std::int64_t size = code.immediate(2) % 32;
  if (size == 0) return code.zeros(32);
  const Bits field = code.operand(0).slice(at, std::min(size, 32 - at));
  return kSigned ? code.signExtended(field, 32) : code.resized(field, 32);
}

template <bool kSigned>
Bits lowerMultiply24(Lowering& code) {
  const Scalar type = integerType(static_cast<int>(code.type().bits), kSigned);
  const Bits a = widened(code, code.operand(0).slice(0, 24), type);
  return code.apply(Opcode::Multiply, type, a, widened(code, code.operand(1).slice(0, 24), type));
}

template <bool kSigned>
Bits lowerMultiplyHigh(Lowering& code) {
  return code.apply(Opcode::MultiplyHigh, integerType(code.operand(0).size(), kSigned),
                    code.operand(0), code.operand(1));
}

Bits lowerTruthTable(Lowering& code) {
  const std::vector<Register> inputs = {code.wordAt(0), code.wordAt(1), code.wordAt(2)};
  const auto table = static_cast<std::uint8_t>(code.immediate(3));
  return code
      .produce(Action::Logic, 32, inputs, [&](Instruction& logic) { logic.immediate = table; })
      .slice(0, code.type().bits);
}

Bits lowerAssumption(Lowering& code) {
  const Register zero = code.constant(0);
  code.emit(Action::Promise, {}, {code.wordAt(0), zero, zero, zero}).mode = kAssumed;
  return {};
}

Bits firstOperand(Lowering& code) { return code.operand(0); }

}  // namespace

Scalar integerType(int bits, bool isSigned) {
  if (bits > 64) throw Unmodelled{fmt::format("arithmetic on {} bits", bits)};
  if (bits == 8) return isSigned ? Scalar::S8 : Scalar::U8;
  if (bits == 16) return isSigned ? Scalar::S16 : Scalar::U16;
  if (bits <= 32) return isSigned ? Scalar::S32 : Scalar::U32;
  return isSigned ? Scalar::S64 : Scalar::U64;
}

Bits integerOperation(Lowering& code, Opcode opcode, bool isSigned, const Bits& a, const Bits& b) {
  const bool isBitwise = opcode == Opcode::And || opcode == Opcode::Or || opcode == Opcode::Xor;
  const Scalar type = isBitwise && a.size() == 1 ? Scalar::U1 : integerType(a.size(), isSigned);
  const Operation operation{.opcode = opcode, .type = type, .source = type};
  if (a.size() == 0 || (operandCount(opcode) > 1 && b.size() != a.size())) throw Unmodelled{};
  const Bits first = widened(code, a, type);
  return code
      .apply(operation, first, b.size() == 0 ? b : widened(code, b, operandType(operation, 1)))
      .slice(0, a.size());
}

Bits integerTest(Lowering& code, std::uint8_t outcomes, bool isSigned, const Bits& a,
                 const Bits& b) {
  const Scalar type = integerType(a.size(), isSigned);
  if (a.size() == 0 || b.size() == 0) throw Unmodelled{};
  const Bits first = widened(code, a, type);
  return code.test(outcomes, type, first, widened(code, b, type));
}

Bits poisonUnlessBelow(Lowering& code, const Bits& result, const Bits& index, std::int64_t limit) {
  if (const std::optional<std::uint64_t> known = code.valueOf(index))
    return *known < static_cast<std::uint64_t>(limit) ? result : code.undefined(result.size());
  Bits copy;
  for (const Register source : code.registers(result))
    copy += code.produce(Action::Move, 32, {source});
  return promise(code, copy, {.source = Scalar::U64}, kBelow, index, code.literal(limit, 32))
      .slice(0, result.size());
}

Bits permuteBytes(Lowering& code, const Bits& high, const Bits& low, const Bits& selector) {
  const Bits both = low + high;
  if (const std::optional<std::uint64_t> known = code.valueOf(selector)) {
    Bits result;
    for (int at = 0; at < 32; at += 8) {
      const auto choice = static_cast<int>(*known >> at & 0xff);
      result += choice < 8    ? both.slice(8 * choice, 8)
                : choice < 12 ? code.signExtended(both.slice(16 * (choice - 8) + 15, 1), 8)
                              : code.literal(choice == 12 ? 0 : 0xff, 8);
    }
    return result;
  }
  const Bits beyond = code.apply(Opcode::And, Scalar::U32, selector, code.literal(0xf8f8f8f8, 32));
  code.giveUpIf(code.test(kGreater, Scalar::U32, beyond, code.zeros(32)),
                "a selector of v_perm_b32 that is no constant and names no byte");
  Bits nibbles;
  for (int at = 0; at < 32; at += 8) nibbles += code.resized(selector.slice(at, 3), 4);
  return code.produce(Action::Permute, 32, {code.word(low), code.word(high), code.word(nibbles)});
}

std::span<const Meaning> integerMeanings() {
  using enum Opcode;
  static constexpr Meaning kRows[] = {
      {"add", lowerArithmetic<Add>},
      {"sub", lowerArithmetic<Subtract>},
      {"mul", lowerArithmetic<Multiply>},
      {"sdiv", lowerArithmetic<Divide>},
      {"udiv", lowerArithmetic<Divide, false>},
      {"srem", lowerArithmetic<Remainder>},
      {"urem", lowerArithmetic<Remainder, false>},
      {"and", lowerBitwise<And>},
      {"or", lowerBitwise<Or>},
      {"xor", lowerBitwise<Xor>},
      {"shl", lowerShift<ShiftLeft>},
      {"lshr", lowerShift<ShiftRight>},
      {"ashr", lowerShift<ShiftRight, true>},
      {"icmp", lowerIntegerComparison},
      {"trunc", lowerResize},
      {"zext", lowerResize},
      {"sext", lowerResize},
      {"ptrtoint", lowerResize},
      {"ptrtoaddr", lowerResize},
      {"inttoptr", lowerResize},
      {"bitcast", firstOperand},
      {"freeze", firstOperand},
      {"llvm.expect", firstOperand},
      {"llvm.expect.with.probability", firstOperand},
      {"llvm.launder.invariant.group", firstOperand},
      {"llvm.strip.invariant.group", firstOperand},
      {"llvm.arithmetic.fence", firstOperand},
      {"llvm.assume", lowerAssumption},
      {"llvm.is.constant", [](Lowering& code) { return code.zeros(1); }},
      {"llvm.smin", lowerArithmetic<Minimum>},
      {"llvm.smax", lowerArithmetic<Maximum>},
      {"llvm.umin", lowerArithmetic<Minimum, false>},
      {"llvm.umax", lowerArithmetic<Maximum, false>},
      {"llvm.ptrmask", lowerArithmetic<And, false>},
      {"llvm.abs", lowerUnary<Absolute, true>},
      {"llvm.ctpop",
       [](Lowering& code) {
         return code.mapElements(1, [&](const Elements& x) {
           return code.resized(countBits(code, CountOnes, x[0]), x[0].size());
         });
       }},
      {"llvm.ctlz", lowerZeroCount},
      {"llvm.cttz", lowerZeroCount},
      {"llvm.bitreverse",
       [](Lowering& code) {
         return code.mapElements(1, [&](const Elements& x) { return reversed(code, x[0]); });
       }},
      {"llvm.bswap", lowerByteSwap},
      {"llvm.fshl", lowerFunnelShift},
      {"llvm.fshr", lowerFunnelShift},
      {"llvm.amdgcn.alignbit", lowerFunnelShift},
      {"llvm.sadd.sat", lowerSaturating<Add, true>},
      {"llvm.uadd.sat", lowerSaturating<Add, false>},
      {"llvm.ssub.sat", lowerSaturating<Subtract, true>},
      {"llvm.usub.sat", lowerSaturating<Subtract, false>},
      {"llvm.sadd.with.overflow", lowerWithOverflow<Add, true>},
      {"llvm.uadd.with.overflow", lowerWithOverflow<Add, false>},
      {"llvm.ssub.with.overflow", lowerWithOverflow<Subtract, true>},
      {"llvm.usub.with.overflow", lowerWithOverflow<Subtract, false>},
      {"llvm.smul.with.overflow", lowerWithOverflow<Multiply, true>},
      {"llvm.umul.with.overflow", lowerWithOverflow<Multiply, false>},
      {"llvm.scmp", lowerThreeWay},
      {"llvm.ucmp", lowerThreeWay},
      {"llvm.amdgcn.sbfe", lowerBitField<true>},
      {"llvm.amdgcn.ubfe", lowerBitField<false>},
      {"llvm.amdgcn.mul.i24", lowerMultiply24<true>},
      {"llvm.amdgcn.mul.u24", lowerMultiply24<false>},
      {"__ockl_mul24_i32", lowerMultiply24<true>},
      {"__ockl_mul24_u32", lowerMultiply24<false>},
      {"__ockl_mul_hi", lowerMultiplyHigh<true>},
      {"__ockl_mul_hi_u32", lowerMultiplyHigh<false>},
      {"__ockl_mul_hi_u64", lowerMultiplyHigh<false>},
      {"llvm.amdgcn.bitop3", lowerTruthTable},
      {"llvm.amdgcn.perm", [](Lowering& code) {
         return permuteBytes(code, code.operand(0), code.operand(1), code.operand(2));
       }}};
  return kRows;
}

}  // namespace layoutcheck::program::llvm
