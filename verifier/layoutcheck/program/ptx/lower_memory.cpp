// Loads, stores and atomics.
#include <layoutcheck/program/ptx/lowering.h>

#include <layoutcheck/program/ptx/products.h>
#include <layoutcheck/program/tensor_map.h>

#include <cstddef>

namespace layoutcheck::program::ptx {

namespace {

constexpr int kMostAccessBytes = 32;
constexpr int kMatrixRowBytes = 16;

/// What one lane moves.
struct Payload {
  Type type;
  int vector = 1;

  int bytes() const { return type.bits() * vector / 8; }
  int words() const { return (bytes() + 3) / 4; }
  /// Of a register. Packed halves move as untyped bits.
  Scalar element() const { return type.count == 1 ? type.scalar : Scalar::U32; }
};

Payload takePayload(Modifiers& modifiers) {
  const Payload payload{modifiers.type(), modifiers.vector()};
  const bool oddlyPacked = payload.type.count > 1 && payload.type.bits() != 32 &&
                           payload.type.bits() * payload.vector != 128;
  if (payload.type.bits() < 8 || oddlyPacked || payload.bytes() > kMostAccessBytes)
    throw Unmodelled{};
  return payload;
}

std::vector<Register> readPayload(Lowering& code, const Operand& source, const Payload& payload) {
  if (payload.type.bits() == 128) return code.registersOf(source, 128);
  return code.readVector(source, payload.vector, payload.element());
}

void writePayload(Lowering& code, const Operand& target, const Payload& payload,
                  std::span<const Register> words) {
  if (payload.type.bits() == 128) {
    const std::vector<Register> registers = code.registersOf(target, 128);
    for (std::size_t i = 0; i < registers.size(); ++i) code.move(registers[i], words[i]);
    return;
  }
  const std::span<const Operand> targets = code.elements(target, payload.vector);
  for (int i = 0; i < payload.vector; ++i) {
    if (targets[i].isSink()) continue;
    const bool alone = payload.vector == 1 && payload.words() == 1;
    code.writeWidened(targets[i], payload.element(),
                      alone ? code.words(words[0]) : code.unpack(words, i, payload.type.bits()));
  }
}

std::vector<Register> temporaries(Lowering& code, int count) {
  std::vector<Register> registers(count);
  for (Register& word : registers) word = code.temporary();
  return registers;
}

Instruction& emitAccess(Lowering& code, Action action, const std::vector<Register>& outputs,
                        const Address& address, std::vector<Register> inputs, int bytes) {
  inputs.insert(inputs.begin(), {address.base.low, address.base.high});
  Instruction& access = code.emit(action, outputs, inputs);
  access.space = address.space;
  access.immediate = address.offset;
  access.bytes = bytes;
  return access;
}

void takeConsistency(Instruction& access, Modifiers& modifiers, Ordering usual) {
  access.ordering = modifiers.ordering().value_or(usual);
  access.scope = modifiers.scope().value_or(Scope::Device);
}

void lowerLoad(Lowering& code, Modifiers& modifiers) {
  code.expectOperands(modifiers.cacheHints() ? 3 : 2);
  const Payload payload = takePayload(modifiers);
  const Address address = code.address(code.operand(1), modifiers.space());
  for (int i = 0; address.space == Space::Parameter && i < payload.vector; ++i)
    code.noteParameterRead(code.operand(1), address.offset + i * payload.type.bits() / 8,
                           payload.element());
  const std::vector<Register> words = temporaries(code, payload.words());
  Instruction& load = emitAccess(code, Action::Load, words, address, {}, payload.bytes());
  takeConsistency(load, modifiers, Ordering::Weak);
  load.nonCoherent = modifiers.take("nc") || modifiers.mnemonic() == "ldu";
  writePayload(code, code.operand(0), payload, words);
}

void lowerAsyncStore(Lowering& code, Modifiers& modifiers) {
  modifiers.require("mbarrier::complete_tx::bytes");
  modifiers.takeAny({"weak", "cluster"});
  code.expectOperands(3);
  const Payload payload = takePayload(modifiers);
  const Space space = modifiers.space();
  const Words mbarrier = code.resolve(code.address(code.operand(2), space));
  std::vector<Register> inputs = readPayload(code, code.operand(1), payload);
  inputs.insert(inputs.begin(), {mbarrier.low, mbarrier.high});
  emitAccess(code, Action::StoreAsync, {}, code.address(code.operand(0), space), inputs,
             payload.bytes());
}

void lowerBulkStore(Lowering& code, Modifiers& modifiers) {
  modifiers.take("weak");
  code.expectOperands(3);
  if (code.literal(2) != 0) code.fail(code.operand(2).position, "st.bulk stores only 0");
  // A size of 64 bits is at most 2^24.
  const Words size = code.readNarrowed(code.operand(1), Scalar::U32);
  emitAccess(code, Action::ZeroShared, {}, code.address(code.operand(0), modifiers.space()),
             {size.low}, 8);
}

void lowerStore(Lowering& code, Modifiers& modifiers) {
  if (modifiers.take("async")) return lowerAsyncStore(code, modifiers);
  if (modifiers.take("bulk")) return lowerBulkStore(code, modifiers);
  code.expectOperands(modifiers.cacheHints() ? 3 : 2);
  const Payload payload = takePayload(modifiers);
  const Address address = code.address(code.operand(0), modifiers.space());
  const std::vector<Register> words = readPayload(code, code.operand(1), payload);
  takeConsistency(emitAccess(code, Action::Store, {}, address, words, payload.bytes()), modifiers,
                  Ordering::Weak);
}

/// atom and red.
void lowerAtomic(Lowering& code, Modifiers& modifiers) {
  if (modifiers.take("async")) throw Unmodelled{};
  const int first = modifiers.mnemonic() == "atom" ? 1 : 0;
  const Opcode opcode = takeReduction(modifiers);
  code.expectOperands(first + (modifiers.cacheHints() ? 3 : 2));
  const Payload payload = takePayload(modifiers);
  const Scalar type = payload.type.scalar;
  if (payload.type.bits() == 128 || bitsOf(type) < 16 || (isFloat(type) && opcode >= Opcode::And))
    throw Unmodelled{};
  modifiers.take("noftz");
  const Address address = code.address(code.operand(first), modifiers.space());
  const std::vector<Register> old = temporaries(code, first * payload.words());
  const std::vector<Register> words = readPayload(code, code.operand(first + 1), payload);
  Instruction& atomic = emitAccess(code, Action::Atomic, old, address, words, payload.bytes());
  takeConsistency(atomic, modifiers, Ordering::Relaxed);
  atomic.operation = {.opcode = opcode, .type = type, .source = type};
  if (first == 1) writePayload(code, code.operand(0), payload, old);
}

/// The lines of the result are the rows in memory, by the lanes that give their addresses.
Fragment byteMatricesOf(const layoutcheck::Instruction& copy) {
  const layoutcheck::Operand& registers = copy.operand("R");
  const layoutcheck::Operand& memory = copy.operand("memory");
  return makeFragment(8, memory.activeThreads, memory.slots, kLanes, registers.slots,
                      [&](int lane, int slot) -> Cell {
                        const Holder place = memory.holder(registers.element(lane, slot));
                        return {.row = static_cast<int>(place.thread),
                                .column = static_cast<int>(place.slot)};
                      });
}

/// Blackwell's forms of ldmatrix and stmatrix.
void lowerByteMatrices(Lowering& code, Modifiers& modifiers) {
  code.expectOperands(2);
  const bool loads = modifiers.mnemonic() == "ldmatrix";
  const layoutcheck::Instruction copy = findByOpcode(code);
  const Address address = code.address(code.operand(loads ? 1 : 0), modifiers.space());
  modifiers.takeAll();
  std::vector<std::shared_ptr<const Fragment>>& known = code.body().byteMatrices;
  known.push_back(code.intern(byteMatricesOf(copy)));
  const Payload payload{{Scalar::U32}, known.back()->registers};
  const std::vector<Register> words =
      loads ? temporaries(code, payload.vector) : readPayload(code, code.operand(1), payload);
  Instruction& access =
      loads ? emitAccess(code, Action::LoadBytes, words, address, {}, kMatrixRowBytes)
            : emitAccess(code, Action::StoreBytes, {}, address, words, kMatrixRowBytes);
  access.secondOffset = static_cast<std::int32_t>(known.size() - 1);
  access.bits = static_cast<std::uint8_t>(copy.packedBits);
  access.collective = loads;
  if (loads) writePayload(code, code.operand(0), payload, words);
}

/// ldmatrix and stmatrix.
void lowerMatrixAccess(Lowering& code, Modifiers& modifiers) {
  if (!modifiers.take("m8n8")) return lowerByteMatrices(code, modifiers);
  for (const std::string_view word : {"sync", "aligned", "b16"}) modifiers.require(word);
  code.expectOperands(2);
  const int matrices = modifiers.requireChoice<int>({{"x1", 1}, {"x2", 2}, {"x4", 4}});
  const Payload payload{{Scalar::U32}, matrices};
  const bool loads = modifiers.mnemonic() == "ldmatrix";
  const Address address = code.address(code.operand(loads ? 1 : 0), modifiers.space());
  const std::vector<Register> words =
      loads ? temporaries(code, matrices) : readPayload(code, code.operand(1), payload);
  Instruction& access =
      loads ? emitAccess(code, Action::LoadMatrix, words, address, {}, kMatrixRowBytes)
            : emitAccess(code, Action::StoreMatrix, {}, address, words, kMatrixRowBytes);
  access.transposed = modifiers.take("trans");
  access.collective = loads;
  if (loads) writePayload(code, code.operand(0), payload, words);
}

void lowerPrefetch(Lowering& code, Modifiers& modifiers) {
  code.expectOperands(1);
  modifiers.space();
  modifiers.cacheHints();
  modifiers.takeAny({"L1", "L2", "tensormap"});
}

/// A policy only tunes caches, so no use of it is looked at.
void lowerCreatePolicy(Lowering& code, Modifiers& modifiers) {
  code.expectOperands(1, 4);
  modifiers.takeAll();
  code.emit(Action::Unknowable, code.registersOf(code.operand(0), 64)).immediate =
      std::ssize(code.body().unmodelled);
  code.body().unmodelled.emplace_back("a cache policy");
}

void lowerMapField(Lowering& code, Modifiers& modifiers) {
  using Fields = TensorMapFields;
  struct Field {
    std::size_t offset;
    int bytes = 4;
    int count = 1;
  };
  modifiers.require("tile");
  modifiers.require("b1024");
  const auto field = modifiers.requireChoice<Field>(
      {{"global_address", {offsetof(Fields, address), 8}},
       {"global_stride", {offsetof(Fields, strides), 8, kMostMapRank - 1}},
       {"global_dim", {offsetof(Fields, extents), 4, kMostMapRank}},
       {"box_dim", {offsetof(Fields, box), 4, kMostMapRank}},
       {"element_stride", {offsetof(Fields, elementStrides), 4, kMostMapRank}},
       {"rank", {offsetof(Fields, rankLessOne)}},
       {"elemtype", {offsetof(Fields, elementType)}},
       {"interleave_layout", {offsetof(Fields, interleave)}},
       {"swizzle_mode", {offsetof(Fields, swizzle)}},
       {"swizzle_atomicity", {offsetof(Fields, swizzleAtomicity)}},
       {"fill_mode", {offsetof(Fields, fill)}}});
  code.expectOperands(field.count > 1 ? 3 : 2);
  const std::int64_t index = field.count > 1 ? code.literal(1) : 0;
  const Scalar type = modifiers.integer();
  if (bitsOf(type) != 8 * field.bytes || index < 0 || index > field.count) throw Unmodelled{};
  // The last dimension has no stride of its own.
  if (index == field.count) return;
  Address address = code.address(code.operand(0), modifiers.space());
  address.offset += field.offset + index * field.bytes;
  const std::vector<Register> words =
      code.readVector(code.operand(code.operandCount() - 1), 1, type);
  emitAccess(code, Action::Store, {}, address, words, field.bytes);
}

/// The warp copies a map from shared to global memory, a word for each lane.
void lowerMapCopy(Lowering& code, Modifiers& modifiers) {
  for (const std::string_view word :
       {"global", "shared::cta", "tensormap::generic", "release", "sync", "aligned"})
    modifiers.require(word);
  modifiers.scope();
  code.expectOperands(3);
  if (code.literal(2) != sizeof(TensorMapFields)) throw Unmodelled{};
  const Words offset =
      code.compute(Opcode::ShiftLeft, Scalar::U32, code.words(code.preset(Preset::Kind::Lane)),
                   code.constantWords(2));
  const auto laneAddress = [&](int index, Space space) {
    Address address = code.address(code.operand(index), space);
    address.base = code.compute(Opcode::Add, Scalar::U64, address.base, offset);
    return address;
  };
  const Register word = code.temporary();
  code.emit(Action::WarpBarrier, {}, {code.constant(~0U)});
  emitAccess(code, Action::Load, {word}, laneAddress(1, Space::Shared), {}, 4);
  emitAccess(code, Action::Store, {}, laneAddress(0, Space::Global), {word}, 4);
  code.emit(Action::WarpBarrier, {}, {code.constant(~0U)});
  code.emit(Action::ReleaseMaps);
}

void lowerTensorMap(Lowering& code, Modifiers& modifiers) {
  if (modifiers.take("replace")) return lowerMapField(code, modifiers);
  modifiers.require("cp_fenceproxy");
  lowerMapCopy(code, modifiers);
}

}  // namespace

Opcode takeReduction(Modifiers& modifiers) {
  using enum Opcode;
  return modifiers.requireChoice<Opcode>(
      {{"add", Add}, {"min", Minimum}, {"max", Maximum}, {"and", And}, {"or", Or}, {"xor", Xor}});
}

std::span<const Mnemonic> memoryMnemonics() {
  static constexpr Mnemonic kRows[] = {{"ld", lowerLoad},
                                       {"ldu", lowerLoad},
                                       {"st", lowerStore},
                                       {"atom", lowerAtomic},
                                       {"red", lowerAtomic},
                                       {"ldmatrix", lowerMatrixAccess},
                                       {"stmatrix", lowerMatrixAccess},
                                       {"prefetch", lowerPrefetch},
                                       {"prefetchu", lowerPrefetch},
                                       {"createpolicy", lowerCreatePolicy},
                                       {"tensormap", lowerTensorMap}};
  return kRows;
}

}  // namespace layoutcheck::program::ptx
