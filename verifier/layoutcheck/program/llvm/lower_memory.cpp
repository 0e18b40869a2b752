// Pointers, and the accesses through them.
//
// A pointer of 64 bits is one of the executor's generic addresses. One of 32 bits is an address in
// LDS or in private memory, and its null is all ones.
#include <layoutcheck/program/llvm/lowering.h>

#include <fmt/format.h>

#include <bit>

namespace layoutcheck::program::llvm {
namespace {

constexpr int kWidestAccess = 16;
constexpr std::uint64_t kMostCopiedBytes = 1 << 14;
constexpr std::uint32_t kNarrowNull = ~std::uint32_t{0};

Space spaceOf(const Type& pointer) {
  switch (pointer.is(Type::Kind::Pointer) ? pointer.space : -1) {
    case kFlat:
    case kConstant: return Space::Generic;
    case kGlobal: return Space::Global;
    case kLds: return Space::Shared;
    case kPrivate: return Space::Local;
    default: throw Unmodelled{"an address of type " + pointer.text()};
  }
}

Bits windowWord(Lowering& code, Space space) { return code.literal(windowOf(space) >> 32, 32); }

Bits lowerSpaceCast(Lowering& code) {
  const Space from = spaceOf(code.typeOf(0).element());
  const Space to = spaceOf(code.type().element());
  return code.mapElements(1, [&](const Lowering::Elements& x) {
    if (from <= Space::Global && to <= Space::Global) return x[0];
    if (from > Space::Global && to > Space::Global) throw Unmodelled{};
    const Bits null = from <= Space::Global ? code.zeros(64) : code.literal(kNarrowNull, 32);
    const Bits isNull = integerTest(code, kEqual, false, x[0], null);
    if (from <= Space::Global)
      return code.choose(isNull, code.literal(kNarrowNull, 32), x[0].slice(0, 32));
    return code.choose(isNull, code.zeros(64), x[0] + windowWord(code, from));
  });
}

template <Space kSpace>
Bits lowerSpaceTest(Lowering& code) {
  return code.test(kEqual, Scalar::U32, code.operand(0).from(32), windowWord(code, kSpace));
}

Bits lowerElementAddress(Lowering& code) {
  spaceOf(code.type().element());
  const auto size = static_cast<int>(code.type().element().bits);
  const Scalar width = integerType(size, true);
  Bits result;
  for (int lane = 0; lane < code.type().elements(); ++lane) {
    const auto operand = [&](int index) {
      const Type& type = code.typeOf(index);
      const std::int64_t bits = type.element().bits;
      if (type.isAggregate() || bits == 0) throw Unmodelled{};
      return code.operand(index).slice(type.is(Type::Kind::Vector) ? lane * bits : 0, bits);
    };
    Bits address = operand(0);
    std::uint64_t offset = 0;
    const Type* type = code.statement().pointee;
    for (int i = 1; i < code.operandCount(); ++i) {
      const Bits index = code.signExtended(operand(i), size);
      const std::optional<std::uint64_t> known = code.valueOf(index);
      if (i > 1 && type->is(Type::Kind::Struct)) {
        const std::uint64_t field = code.syntax(i).low;
        if (known != field || field >= static_cast<std::uint64_t>(type->count)) throw Unmodelled{};
        offset += type->offsets[field];
        type = type->parts[field];
        continue;
      }
      if (i > 1 && type->parts.empty()) throw Unmodelled{};
      if (i > 1) type = &type->part(0);
      if (known)
        offset += *known * type->bytes;
      else if (type->bytes == 1)
        address = code.apply(Opcode::Add, width, address, index);
      else
        address =
            code.apply(Opcode::MultiplyAdd, width, index, code.literal(type->bytes, size), address);
    }
    result +=
        offset == 0 ? address : code.apply(Opcode::Add, width, address, code.literal(offset, size));
  }
  return result;
}

void clearPrivate(Lowering& code, const Allocation& allocation) {
  code.emit(Action::ClearLocal, {}, {code.constant(allocation.start), code.constant(0)}).bytes =
      allocation.bytes;
}

Bits lowerAlloca(Lowering& code) {
  const Statement& statement = code.statement();
  const std::uint64_t count = code.operandCount() == 0 ? 1 : code.immediate(0);
  if (count >> 20 != 0) throw Unmodelled{};
  const Allocation allocation =
      code.allocate(statement.pointee->bytes * static_cast<std::int64_t>(count),
                    std::max<std::int64_t>({statement.alignment, statement.pointee->alignment, 4}));
  if (code.isInCall()) clearPrivate(code, allocation);
  return code.literal(windowOf(Space::Local) + allocation.start,
                      static_cast<int>(code.type().bits));
}

Bits lowerLifetimeStart(Lowering& code) {
  const Operand& pointer = code.syntax(code.operandCount() - 1);
  if (const std::vector<Register>* variable = code.variableAt(pointer)) {
    for (const Register each : *variable) code.move(each, code.word(code.undefined(32)));
  } else if (const std::optional<Allocation> allocation = code.read(pointer).allocation) {
    clearPrivate(code, *allocation);
  }
  return {};
}

Ordering orderingOf(const Statement& statement) {
  if (statement.has("acq_rel") || statement.has("seq_cst")) return Ordering::AcquireRelease;
  if (statement.has("release")) return Ordering::Release;
  if (statement.has("acquire")) return Ordering::Acquire;
  if (statement.has("monotonic") || statement.has("unordered")) return Ordering::Relaxed;
  return statement.has("volatile") ? Ordering::Volatile : Ordering::Weak;
}

Place placeOfAccess(Lowering& code, int pointer, const Type& type) {
  Place place = placeOf(code, code.syntax(pointer), (type.bits + 7) / 8);
  place.alignment = code.statement().alignment != 0 ? code.statement().alignment : type.alignment;
  place.ordering = orderingOf(code.statement());
  return place;
}

Bits loadBytes(Lowering& code, const Place& place, int bytes) {
  Bits value;
  for (int at = 0; at < bytes; at += kWidestAccess) {
    const int piece = std::min(bytes - at, kWidestAccess);
    value += emitLoad(code, place, at, piece, code.constant(piece));
  }
  return value;
}

void storeBytes(Lowering& code, const Place& place, const Bits& value) {
  const int bytes = (value.size() + 7) / 8;
  const Bits whole = code.resized(value, 8 * bytes);
  for (int at = 0; at < bytes; at += kWidestAccess) {
    const int piece = std::min(bytes - at, kWidestAccess);
    emitStore(code, place, at, whole.slice(8 * at, 8 * piece), code.constant(piece));
  }
}

Bits lowerLoad(Lowering& code) {
  const auto size = static_cast<int>(code.type().bits);
  if (const std::vector<Register>* variable = code.variableAt(code.syntax(0))) {
    std::vector<Register> copy;
    for (const Register each : *variable)
      copy.push_back(code.word(code.produce(Action::Move, 32, {each})));
    return {copy, size};
  }
  return loadBytes(code, placeOfAccess(code, 0, code.type()), (size + 7) / 8).slice(0, size);
}

Bits lowerStore(Lowering& code) {
  const Bits value = code.operand(0);
  if (const std::vector<Register>* variable = code.variableAt(code.syntax(1))) {
    const std::vector<Register> words = code.registers(value);
    for (std::size_t i = 0; i < words.size(); ++i) code.move((*variable)[i], words[i]);
  } else {
    storeBytes(code, placeOfAccess(code, 1, code.typeOf(0)), value);
  }
  return {};
}

int lengthOfCopy(Lowering& code) {
  const std::optional<std::uint64_t> bytes = code.valueOf(code.operand(2));
  if (!bytes || *bytes > kMostCopiedBytes)
    throw Unmodelled{fmt::format("'{}' of a length that is no constant, or over {} bytes",
                                 code.name(), kMostCopiedBytes)};
  return static_cast<int>(*bytes);
}

Bits lowerMemoryCopy(Lowering& code) {
  const int bytes = lengthOfCopy(code);
  const Bits value = loadBytes(code, placeOf(code, code.syntax(1), bytes), bytes);
  storeBytes(code, placeOf(code, code.syntax(0), bytes), value);
  return {};
}

Bits lowerMemoryFill(Lowering& code) {
  const int bytes = lengthOfCopy(code);
  const Bits byte = code.operand(1).slice(0, 8);
  const std::vector words((bytes + 3) / 4, code.word(byte + byte + byte + byte));
  storeBytes(code, placeOf(code, code.syntax(0), bytes),
             Bits(words, 32 * static_cast<int>(words.size())).slice(0, 8 * bytes));
  return {};
}

/// Masks become sizes of 0, for which an address is not looked at.
Bits lowerMaskedAccess(Lowering& code) {
  const bool loads = code.name() == "llvm.masked.load";
  const int last = code.operandCount() - 1;
  const Bits values = code.operand(loads ? last : 0), mask = code.operand(loads ? last - 1 : last);
  const auto size = static_cast<int>(code.typeOf(loads ? last : 0).element().bits);
  if (size % 8 != 0 || size == 0 || size > 8 * kWidestAccess) throw Unmodelled{};
  const Place place = placeOf(code, code.syntax(loads ? 0 : 1), 0);
  Bits result;
  for (int i = 0; i < mask.size(); ++i) {
    const Bits on = mask.slice(i, 1), value = values.slice(i * size, size);
    const Register bytes = code.word(code.choose(on, code.literal(size / 8, 32), code.zeros(32)));
    if (loads)
      result += code.choose(on, emitLoad(code, place, i * size / 8, size / 8, bytes), value);
    else
      emitStore(code, place, i * size / 8, value, bytes);
  }
  return result;
}

Bits lowerAtomic(Lowering& code) {
  const Statement& statement = code.statement();
  const bool isWide = statement.scope.empty() || statement.scope == "one-as" ||
                      statement.scope.starts_with("agent");
  return emitAtomic(code, placeOfAccess(code, 0, code.type()), statement.operation(), code.type(),
                    code.operand(1), isWide ? Scope::Device : Scope::Block, kNoRegister);
}

/// What LLVM had before atomicrmw could do it all. OCKL's has no result.
Bits lowerAtomicSum(Lowering& code) {
  Place place = placeOf(code, code.syntax(0), code.typeOf(1).bytes);
  place.ordering = Ordering::Relaxed;
  return emitAtomic(code, place, "fadd", code.typeOf(1), code.operand(1), Scope::Device,
                    kNoRegister)
      .slice(0, code.type().bits);
}

Bits doNothing(Lowering& code) { return code.undefined(static_cast<int>(code.type().bits)); }

void describeAccess(Instruction& access, const Place& place, std::int64_t offset, int bytes) {
  access.space = place.space;
  access.ordering = place.ordering;
  access.immediate = offset;
  access.bytes = bytes;
  access.bits = static_cast<std::uint8_t>(
      std::min<std::int64_t>(place.alignment, std::bit_floor<unsigned>(bytes)));
  access.secondOffset = static_cast<std::int32_t>(place.stem);
}

}  // namespace

Place placeOf(Lowering& code, const Operand& pointer, std::int64_t bytes) {
  const Space space = spaceOf(*pointer.type);
  const Value value = code.read(pointer);
  if (const std::optional<Allocation>& allocation = value.allocation) {
    const Register offset =
        code.word(code.apply(Opcode::Subtract, Scalar::U32, value.bits.slice(0, 32),
                             code.literal(allocation->start, 32)));
    const std::optional<std::uint64_t> known = code.constantOf(offset);
    if (!known || static_cast<std::int64_t>(*known) + bytes > allocation->bytes) {
      Instruction& check = code.emit(Action::RequireWithin, {}, {offset});
      check.bytes = bytes;
      check.immediate = allocation->bytes;
    }
  }
  return {.address = code.scalar(value.bits),
          .space = value.allocation ? Space::Local : space,
          .stem = value.stem};
}

Bits emitLoad(Lowering& code, const Place& place, std::int64_t offset, int bytes,
              Register inRange) {
  return code.produce(Action::WaveLoad, 8 * bytes, {place.address.low, place.address.high, inRange},
                      [&](Instruction& load) { describeAccess(load, place, offset, bytes); });
}

void emitStore(Lowering& code, const Place& place, std::int64_t offset, const Bits& value,
               Register inRange) {
  std::vector<Register> inputs = code.registers(value);
  inputs.insert(inputs.begin(), {place.address.low, place.address.high, inRange});
  describeAccess(code.emit(Action::WaveStore, {}, inputs), place, offset, value.size() / 8);
}

Bits emitAtomic(Lowering& code, const Place& place, std::string_view operation, const Type& type,
                const Bits& value, Scope scope, Register inRange) {
  constexpr std::pair<std::string_view, Opcode> kOperations[] = {
      {"add", Opcode::Add},      {"sub", Opcode::Add},      {"fadd", Opcode::Add},
      {"fsub", Opcode::Add},     {"and", Opcode::And},      {"or", Opcode::Or},
      {"xor", Opcode::Xor},      {"min", Opcode::Minimum},  {"smin", Opcode::Minimum},
      {"umin", Opcode::Minimum}, {"fmin", Opcode::Minimum}, {"max", Opcode::Maximum},
      {"smax", Opcode::Maximum}, {"umax", Opcode::Maximum}, {"fmax", Opcode::Maximum}};
  const auto* const row =
      std::ranges::find(kOperations, operation, &std::pair<std::string_view, Opcode>::first);
  const auto size = static_cast<int>(type.element().bits);
  if (row == std::end(kOperations) || size < 8 || type.bits > 64 ||
      !std::has_single_bit<std::uint64_t>(type.bits))
    throw Unmodelled{};
  const bool isSigned = operation[0] != 'u' && row->second < Opcode::And;
  const Scalar element = operation[0] == 'f' ? formatOf(type) : integerType(size, isSigned);
  Bits operand;
  for (int at = 0; at < value.size(); at += size)
    operand += operation.ends_with("sub")
                   ? code.apply(Opcode::Negate, element, value.slice(at, size))
                   : value.slice(at, size);
  std::vector<Register> inputs = code.registers(operand);
  inputs.insert(inputs.begin(), {place.address.low, place.address.high});
  code.guard(inRange, false);
  Bits old = code.produce(Action::Atomic, value.size(), inputs, [&](Instruction& atomic) {
    describeAccess(atomic, place, 0, value.size() / 8);
    atomic.scope = scope;
    atomic.operation = {.opcode = row->second, .type = element, .source = element};
  });
  code.guard(kNoRegister, false);
  return inRange == kNoRegister ? old : code.choose(Bits(inRange, 1), old, code.zeros(old.size()));
}

std::span<const Meaning> memoryMeanings() {
  static constexpr Meaning kRows[] = {{"getelementptr", lowerElementAddress},
                                      {"addrspacecast", lowerSpaceCast},
                                      {"llvm.amdgcn.addrspacecast.nonnull", lowerSpaceCast},
                                      {"llvm.amdgcn.is.shared", lowerSpaceTest<Space::Shared>},
                                      {"llvm.amdgcn.is.private", lowerSpaceTest<Space::Local>},
                                      {"alloca", lowerAlloca},
                                      {"llvm.lifetime.start", lowerLifetimeStart},
                                      {"load", lowerLoad},
                                      {"store", lowerStore},
                                      {"llvm.memcpy", lowerMemoryCopy},
                                      {"llvm.memcpy.inline", lowerMemoryCopy},
                                      {"llvm.memmove", lowerMemoryCopy},
                                      {"llvm.memset", lowerMemoryFill},
                                      {"llvm.memset.inline", lowerMemoryFill},
                                      {"llvm.masked.load", lowerMaskedAccess},
                                      {"llvm.masked.store", lowerMaskedAccess},
                                      {"atomicrmw", lowerAtomic},
                                      {"llvm.amdgcn.global.atomic.fadd", lowerAtomicSum},
                                      {"llvm.amdgcn.flat.atomic.fadd", lowerAtomicSum},
                                      {"llvm.amdgcn.ds.fadd", lowerAtomicSum},
                                      {"__ockl_atomic_add_noret", lowerAtomicSum},
                                      {"llvm.lifetime.end", doNothing},
                                      {"llvm.invariant.start", doNothing},
                                      {"llvm.invariant.end", doNothing},
                                      {"llvm.experimental.noalias.scope.decl", doNothing},
                                      {"llvm.dbg.", doNothing},
                                      {"llvm.donothing", doNothing},
                                      {"llvm.sideeffect", doNothing},
                                      {"llvm.prefetch", doNothing},
                                      {"llvm.amdgcn.global.prefetch", doNothing},
                                      {"llvm.amdgcn.flat.prefetch", doNothing},
                                      {"llvm.amdgcn.s.prefetch.data", doNothing}};
  return kRows;
}

}  // namespace layoutcheck::program::llvm
