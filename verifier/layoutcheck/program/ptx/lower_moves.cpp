// Moves between registers, and conversions of numbers and of addresses.
#include <layoutcheck/program/ptx/lowering.h>

#include <array>

namespace layoutcheck::program::ptx {

namespace {

Scalar bitsType(int bits) {
  switch (bits) {
    case 8: return Scalar::U8;
    case 16: return Scalar::U16;
    case 32: return Scalar::U32;
    case 64: return Scalar::U64;
    default: throw Unmodelled{};
  }
}

void emitMove(Lowering& code, Modifiers& modifiers) {
  code.expectOperands(2);
  const Type type = modifiers.type();
  const auto partsOf = [&](int index) {
    const Operand& operand = code.operand(index);
    const int parts = operand.kind == Operand::Kind::Vector ? std::ssize(operand.items) : 1;
    if (type.bits() % parts != 0)
      code.fail(operand.position, "these parts do not make up the type");
    return parts;
  };
  const int from = partsOf(1);
  const int to = partsOf(0);
  if (from > 1 && to > 1) throw Unmodelled{};
  if (from == 1 && to == 1 && type.count == 1) {
    code.noteMove(code.operand(0), code.operand(1));
    return code.write(code.elements(code.operand(0), 1)[0], type.scalar,
                      code.read(code.elements(code.operand(1), 1)[0], type.scalar));
  }
  const std::vector<Register> packed =
      type.bits() / from > 64
          ? code.registersOf(code.operand(1), type.bits())
          : code.readVector(code.operand(1), from, bitsType(type.bits() / from));
  if (to == 1) {
    const std::vector<Register> targets = code.registersOf(code.operand(0), type.bits());
    for (std::size_t i = 0; i < targets.size(); ++i) code.move(targets[i], packed[i]);
    return;
  }
  const Scalar part = bitsType(type.bits() / to);
  for (int i = 0; i < to; ++i)
    if (const Operand& target = code.operand(0).items[i]; !target.isSink())
      code.write(target, part, code.unpack(packed, i, bitsOf(part)));
}

void lowerMove(Lowering& code, Modifiers& modifiers) {
  std::vector<Instruction>& emitted = code.body().instructions;
  const std::size_t first = emitted.size();
  emitMove(code, modifiers);
  for (Instruction& instruction : std::span(emitted).subspan(first)) instruction.renames = true;
}

/// cvt.pack.sat
void lowerSaturatingPack(Lowering& code, Modifiers& modifiers) {
  modifiers.require("sat");
  Operation clamp{.opcode = Opcode::Convert, .type = modifiers.scalar(), .source = Scalar::S32};
  clamp.saturate = true;
  modifiers.require("s32");
  const int bits = bitsOf(clamp.type);
  if (isFloat(clamp.type) || bits < 4 || bits > 16) throw Unmodelled{};
  code.expectOperands(bits == 16 ? 3 : 4);
  const std::array<Words, 2> halves = {code.compute(clamp, code.read(2, Scalar::S32)),
                                       code.compute(clamp, code.read(1, Scalar::S32))};
  Register packed = code.pack(halves, bits).front();
  if (bits != 16) {
    modifiers.require("b32");
    packed = code.insert(packed, code.read(3, Scalar::U32).low, 2 * bits, 32 - 2 * bits);
  }
  code.write(0, Scalar::U32, code.words(packed));
}

Operation takeConversion(Modifiers& modifiers, Scalar to, Scalar from) {
  using enum Rounding;
  Operation operation{.opcode = Opcode::Convert, .type = to, .source = from};
  operation.saturate = modifiers.take("sat");
  if (!isFloat(to) && !isFloat(from)) return operation;
  operation.flushSubnormals = modifiers.take("ftz");
  const std::optional<Rounding> toWhole = modifiers.choose<Rounding>(
      {{"rni", NearestEven}, {"rzi", TowardZero}, {"rmi", Down}, {"rpi", Up}});
  if (toWhole ? !isFloat(from) || (isFloat(to) && to != from) : !isFloat(to)) throw Unmodelled{};
  if (toWhole) {
    operation.rounding = *toWhole;
    if (isFloat(to)) operation.opcode = Opcode::RoundToInteger;
    return operation;
  }
  operation.rounding = modifiers
                           .choose<Rounding>({{"rn", NearestEven},
                                              {"rna", NearestAway},
                                              {"rz", TowardZero},
                                              {"rm", Down},
                                              {"rp", Up}})
                           .value_or(NearestEven);
  operation.relu = modifiers.take("relu");
  operation.finite = modifiers.take("satfinite");
  return operation;
}

void lowerConvert(Lowering& code, Modifiers& modifiers) {
  if (modifiers.take("pack")) return lowerSaturatingPack(code, modifiers);
  const Type to = modifiers.type();
  const Type from = modifiers.type();
  if (to.bits() < 8 || from.bits() < 8 || from.count > to.count || modifiers.take("rs"))
    throw Unmodelled{};
  const Operation operation = takeConversion(modifiers, to.scalar, from.scalar);
  code.expectOperands(1 + to.count / from.count);
  if (to.count == 1) {
    const Words value = code.readNarrowed(code.operand(1), from.scalar);
    const bool onlyResizes = !isFloat(to.scalar) && !isFloat(from.scalar) && !operation.saturate;
    return code.writeWidened(
        code.operand(0), to.scalar,
        onlyResizes ? code.resize(value, from.scalar, to.bits()) : code.compute(operation, value));
  }
  if (!isFloat(to.scalar) || !isFloat(from.scalar) || from.bits() > 32 || to.bits() > 32)
    throw Unmodelled{};
  // Six bits lie in a byte.
  const auto pitchOf = [](Type type) { return bitsOf(type.scalar) == 6 ? 8 : bitsOf(type.scalar); };
  std::array<Words, 2> halves;
  for (int i = 0; i < 2; ++i) {
    // Of two operands, the first goes to the upper half.
    Words source = from.count == 1
                       ? code.read(2 - i, from.scalar)
                       : code.readNarrowed(code.operand(1), bitsType(2 * pitchOf(from)));
    if (from.count == 2)
      source = code.words(code.extract(source.low, i * pitchOf(from), bitsOf(from.scalar)));
    halves[i] = code.compute(operation, source);
  }
  code.writeWidened(code.operand(0), bitsType(2 * pitchOf(to)),
                    code.words(code.pack(halves, pitchOf(to)).front()));
}

void lowerConvertAddress(Lowering& code, Modifiers& modifiers) {
  code.expectOperands(2);
  const bool toSpace = modifiers.take("to");
  Space space = modifiers.space();
  modifiers.require("u64");
  if (space == Space::Generic) throw Unmodelled{};
  const Address address = code.addressOf(code.operand(1), toSpace ? Space::Generic : space);
  if (!toSpace) space = address.space;
  Words value = code.resolve(address);
  if (space != Space::Global)
    value.high = code.compute(Opcode::Xor, Scalar::U32, code.words(value.high),
                              code.constantWords(windowOf(space) >> 32))
                     .low;
  code.write(0, Scalar::U64, value);
}

/// The rank in a shared or generic address.
Words rankIn(Lowering& code, Words address) {
  return code.words(code.extract(address.low, kRankShift, 32 - kRankShift));
}

void lowerTestSpace(Lowering& code, Modifiers& modifiers) {
  code.expectOperands(2);
  const Space space = modifiers.space();
  // Whether a parameter also counts as global depends on how the kernel was compiled.
  if (space == Space::Generic || space == Space::Parameter) throw Unmodelled{};
  const Words address = code.read(1, Scalar::U64);
  Words inside = code.compare(kEqual, Scalar::U32, code.words(code.extract(address.high, 28, 4)),
                              code.constantWords(windowOf(space) >> 60));
  if (space == Space::Shared)
    inside = code.compute(Opcode::And, Scalar::U1, inside,
                          code.compare(kEqual, Scalar::U32, rankIn(code, address),
                                       code.words(code.preset(Preset::Kind::Rank))));
  code.write(0, Scalar::U1, inside);
}

/// mapa and getctarank.
void lowerRank(Lowering& code, Modifiers& modifiers) {
  const bool maps = modifiers.mnemonic() == "mapa";
  code.expectOperands(maps ? 3 : 2);
  modifiers.take("shared::cluster");
  const Scalar type = modifiers.integer();
  Words address = code.read(1, type);
  if (!maps) return code.write(0, Scalar::U32, rankIn(code, address));
  // A rank that is too large must stay so.
  const Words rank = code.compute(Opcode::Minimum, Scalar::U32, code.read(2, Scalar::U32),
                                  code.constantWords(0xff));
  address.low = code.insert(address.low, rank.low, kRankShift, 32 - kRankShift);
  code.write(0, type, address);
}

}  // namespace

std::span<const Mnemonic> moveMnemonics() {
  static constexpr Mnemonic kRows[] = {
      {"mov", lowerMove},           {"cvt", lowerConvert}, {"cvta", lowerConvertAddress},
      {"isspacep", lowerTestSpace}, {"mapa", lowerRank},   {"getctarank", lowerRank}};
  return kRows;
}

}  // namespace layoutcheck::program::ptx
