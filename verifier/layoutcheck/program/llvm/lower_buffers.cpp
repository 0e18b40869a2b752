// Buffer accesses, copies between global memory and LDS, and transposing loads.
#include <layoutcheck/hardware/amd_loads.h>
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/program/llvm/lowering.h>

#include <fmt/format.h>

namespace layoutcheck::program::llvm {
namespace {

/// Bits of the operand that says how to cache.
constexpr std::uint64_t kVolatileBit = std::uint64_t{1} << 31;

bool isGfx1250(const Target& target) {
  return target.series == Series::Rdna && target.version >= 5;
}

/// The resource has the hardware's own bits, since kernels also build those by hand.
Bits lowerResource(Lowering& code) {
  const Bits base = code.operand(0), stride = code.operand(1), flags = code.operand(3);
  if (!isGfx1250(code.target()))
    return base.slice(0, 48) + stride + code.resized(code.operand(2), 32) + flags;
  return base.slice(0, 57) + code.resized(code.operand(2), 45) + code.zeros(6) + stride +
         flags.slice(0, 4);
}

struct BufferPlace {
  Place place;
  Register inRange = kNoRegister;
};

/// `offsets` is the first of two operands: the lane's offset, and the wave's.
BufferPlace placeInBuffer(Lowering& code, int resource, int offsets, std::int64_t offset,
                          int bytes) {
  const std::uint64_t policy = code.immediate(code.operandCount() - 1);
  const bool fromGfx12 = code.target().series == Series::Rdna && code.target().version >= 4;
  if ((policy >> (fromGfx12 ? 6 : 3) & 1) != 0) throw Unmodelled{"a swizzled buffer"};
  std::vector<Register> inputs = code.registers(code.operand(resource));
  if (inputs.size() != 4) throw Unmodelled{};
  inputs.insert(inputs.end(), {code.wordAt(offsets), code.wordAt(offsets + 1)});
  const std::vector<Register> found =
      code.registers(code.produce(Action::BufferAddress, 96, inputs, [&](Instruction& locate) {
        locate.immediate = offset;
        locate.bytes = bytes;
      }));
  return {{.address = {found[0], found[1]},
           .space = Space::Global,
           .ordering = (policy & kVolatileBit) != 0 ? Ordering::Volatile : Ordering::Weak},
          found[2]};
}

/// The backend splits what is wider than an instruction, and what is no whole number of words.
void forEachPiece(std::int64_t bits, const std::function<void(int, int)>& visit) {
  if (bits % 8 != 0 || bits == 0) throw Unmodelled{};
  for (int at = 0, bytes = static_cast<int>(bits / 8); at < bytes;) {
    const int left = bytes - at;
    const int piece = left >= 4 ? std::min(left / 4 * 4, 16) : std::min(left, 2);
    visit(at, piece);
    at += piece;
  }
}

Bits lowerBufferLoad(Lowering& code) {
  Bits value;
  forEachPiece(code.type().bits, [&](int at, int bytes) {
    const auto [place, inRange] = placeInBuffer(code, 0, 1, at, bytes);
    value += emitLoad(code, place, 0, bytes, inRange);
  });
  return value;
}

Bits lowerBufferStore(Lowering& code) {
  const Bits value = code.operand(0);
  forEachPiece(value.size(), [&](int at, int bytes) {
    const auto [place, inRange] = placeInBuffer(code, 1, 2, at, bytes);
    emitStore(code, place, 0, value.slice(8 * at, 8 * bytes), inRange);
  });
  return {};
}

/// "llvm.amdgcn.raw.ptr.buffer.atomic.fadd.f32". It is in range as a whole, or not at all.
Bits lowerBufferAtomic(Lowering& code) {
  std::string_view operation = code.name().substr(code.name().find("atomic.") + 7);
  operation = operation.substr(0, operation.find('.'));
  if (code.operandCount() != 5 || (code.type().bits != 32 && code.type().bits != 64))
    throw Unmodelled{};
  const auto bytes = static_cast<int>(code.type().bytes);
  auto [place, inRange] = placeInBuffer(code, 1, 2, 0, bytes);
  place.ordering = Ordering::Relaxed;
  const Bits isWhole = code.test(kEqual, Scalar::U32, Bits(inRange, 32), code.literal(bytes, 32));
  return emitAtomic(code, place, operation, code.type(), code.operand(0), Scope::Device,
                    code.word(isWhole));
}

void emitCopy(Lowering& code, Stream stream, const Bits& lds, Words global, Register inRange,
              int bytes, std::int64_t offset, std::int64_t globalOffset) {
  Instruction& copy = code.emit(
      Action::WaveCopy, {}, {code.word(lds), code.constant(0), global.low, global.high, inRange});
  copy.mode = static_cast<std::uint8_t>(stream);
  copy.bytes = bytes;
  copy.immediate = offset;
  copy.secondOffset = static_cast<std::int32_t>(globalOffset);
}

int bytesOfDirectLoad(Lowering& code) {
  const auto bytes = static_cast<int>(code.immediate(2) & 0xffff);
  if (!directLoadPitch(code.target(), bytes))
    throw Unmodelled{fmt::format("a load of {} bytes into LDS on {}", bytes, code.target().name)};
  return bytes;
}

/// The lanes' data follow each other from the first lane's address, which the backend puts in M0.
void emitDirectLoad(Lowering& code, Words global, Register inRange, std::int64_t offset,
                    std::int64_t globalOffset) {
  const int bytes = bytesOfDirectLoad(code);
  const Bits lds = code.apply(
      Opcode::MultiplyAdd, Scalar::U32, Bits(code.preset(Preset::Kind::Lane), 32),
      code.literal(*directLoadPitch(code.target(), bytes), 32), firstLane(code, code.operand(1)));
  // Triton's alias scopes tell the backend not to wait, as the newer intrinsics do by their name.
  const bool isAsynchronous =
      code.name().find("async") != std::string_view::npos ||
      std::ranges::any_of(code.metadata().stringsIn(code.statement().aliasScope),
                          [](std::string_view scope) { return scope.ends_with("AsyncCopies"); });
  emitCopy(code, isAsynchronous ? Stream::Direct : Stream::Tracked, lds, global, inRange, bytes,
           offset, globalOffset);
}

std::int64_t offsetAt(Lowering& code, int index) {
  return static_cast<std::int32_t>(code.immediate(index));
}

Bits lowerDirectBufferLoad(Lowering& code) {
  const std::int64_t offset = offsetAt(code, 5);
  const auto [place, inRange] = placeInBuffer(code, 0, 3, offset, bytesOfDirectLoad(code));
  emitDirectLoad(code, place.address, inRange, offset, 0);
  return {};
}

Words globalAddress(Lowering& code) {
  if (code.typeOf(0).bits != 64) throw Unmodelled{};
  return code.scalar(code.operand(0));
}

Bits lowerDirectGlobalLoad(Lowering& code) {
  const std::int64_t offset = offsetAt(code, 3);
  emitDirectLoad(code, globalAddress(code), code.constant(bytesOfDirectLoad(code)), offset, offset);
  return {};
}

template <Stream kStream, int kBytes>
Bits lowerAsyncCopy(Lowering& code) {
  if (!isGfx1250(code.target())) throw Unmodelled{};
  const std::int64_t offset = offsetAt(code, 2);
  emitCopy(code, kStream, code.operand(1), globalAddress(code), code.constant(kBytes), kBytes,
           offset, offset);
  return {};
}

/// The descriptor has 20 words, of which the forms for two dimensions leave out the last 8.
template <Space kDestination>
Bits lowerTileCopy(Lowering& code) {
  constexpr int kDescriptorBits = 20 * 32;
  Bits descriptor;
  for (int i = 0; i + 1 < code.operandCount(); ++i) descriptor += code.operand(i);
  if (!isGfx1250(code.target()) || descriptor.size() < 12 * 32) throw Unmodelled{};
  // A later group is reserved.
  if (descriptor.size() > kDescriptorBits)
    for (const Register reserved : code.registers(descriptor.from(kDescriptorBits)))
      if (code.constantOf(reserved) != 0) throw Unmodelled{};
  code.emit(Action::TileCopy, {}, code.registers(code.resized(descriptor, kDescriptorBits))).space =
      kDestination;
  return {};
}

/// A plain load of the lanes' rows, whose elements then change lanes.
Bits lowerTransposingLoad(Lowering& code) {
  const std::string key = std::string(code.name());
  const layoutcheck::Instruction load = [&] {
    try {
      return findInstruction(key, code.target().name, code.lanes());
    } catch (const Error&) {
      throw Unmodelled{fmt::format("'{}' on {}", key, code.target().name)};
    }
  }();
  const layoutcheck::Operand& loaded = load.destination();
  const int size = loaded.slots * loaded.bits;
  std::vector<std::uint16_t> table;
  for (int lane = 0; lane < code.lanes(); ++lane)
    for (int slot = 0; slot < loaded.slots; ++slot) {
      const Holder source = sourceOf(load, lane, slot);
      table.push_back(static_cast<std::uint16_t>(source.thread * loaded.slots + source.slot));
    }
  Place place = placeOf(code, code.syntax(0), size / 8);
  place.alignment = size == 96 ? 4 : size / 8;
  const Bits rows = emitLoad(code, place, 0, size / 8, code.constant(size / 8));
  code.body().instructions.back().transposed = true;
  const std::uint32_t number = code.internTable(std::move(table));
  return code.produce(Action::Regroup, size, code.registers(rows), [&](Instruction& regroup) {
    regroup.immediate = number;
    regroup.bits = static_cast<std::uint8_t>(loaded.bits);
  });
}

}  // namespace

std::span<const Meaning> bufferMeanings() {
  static constexpr Meaning kRows[] = {
      {"llvm.amdgcn.make.buffer.rsrc", lowerResource},
      {"llvm.amdgcn.raw.buffer.load", lowerBufferLoad},
      {"llvm.amdgcn.raw.ptr.buffer.load", lowerBufferLoad},
      {"llvm.amdgcn.raw.buffer.store", lowerBufferStore},
      {"llvm.amdgcn.raw.ptr.buffer.store", lowerBufferStore},
      {"llvm.amdgcn.raw.buffer.atomic.", lowerBufferAtomic},
      {"llvm.amdgcn.raw.ptr.buffer.atomic.", lowerBufferAtomic},
      {"llvm.amdgcn.raw.buffer.load.lds", lowerDirectBufferLoad},
      {"llvm.amdgcn.raw.buffer.load.async.lds", lowerDirectBufferLoad},
      {"llvm.amdgcn.raw.ptr.buffer.load.lds", lowerDirectBufferLoad},
      {"llvm.amdgcn.raw.ptr.buffer.load.async.lds", lowerDirectBufferLoad},
      {"llvm.amdgcn.global.load.lds", lowerDirectGlobalLoad},
      {"llvm.amdgcn.global.load.async.lds", lowerDirectGlobalLoad},
      {"llvm.amdgcn.load.to.lds", lowerDirectGlobalLoad},
      {"llvm.amdgcn.load.async.to.lds", lowerDirectGlobalLoad},
      {"llvm.amdgcn.global.load.async.to.lds.b8", lowerAsyncCopy<Stream::AsyncLoads, 1>},
      {"llvm.amdgcn.global.load.async.to.lds.b32", lowerAsyncCopy<Stream::AsyncLoads, 4>},
      {"llvm.amdgcn.global.load.async.to.lds.b64", lowerAsyncCopy<Stream::AsyncLoads, 8>},
      {"llvm.amdgcn.global.load.async.to.lds.b128", lowerAsyncCopy<Stream::AsyncLoads, 16>},
      {"llvm.amdgcn.global.store.async.from.lds.b8", lowerAsyncCopy<Stream::AsyncStores, 1>},
      {"llvm.amdgcn.global.store.async.from.lds.b32", lowerAsyncCopy<Stream::AsyncStores, 4>},
      {"llvm.amdgcn.global.store.async.from.lds.b64", lowerAsyncCopy<Stream::AsyncStores, 8>},
      {"llvm.amdgcn.global.store.async.from.lds.b128", lowerAsyncCopy<Stream::AsyncStores, 16>},
      {"llvm.amdgcn.tensor.load.to.lds", lowerTileCopy<Space::Shared>},
      {"llvm.amdgcn.tensor.load.to.lds.d2", lowerTileCopy<Space::Shared>},
      {"llvm.amdgcn.tensor.store.from.lds", lowerTileCopy<Space::Global>},
      {"llvm.amdgcn.tensor.store.from.lds.d2", lowerTileCopy<Space::Global>},
      {"llvm.amdgcn.ds.read.tr4.b64", lowerTransposingLoad},
      {"llvm.amdgcn.ds.read.tr6.b96", lowerTransposingLoad},
      {"llvm.amdgcn.ds.read.tr8.b64", lowerTransposingLoad},
      {"llvm.amdgcn.ds.read.tr16.b64", lowerTransposingLoad},
      {"llvm.amdgcn.ds.load.tr4.b64", lowerTransposingLoad},
      {"llvm.amdgcn.ds.load.tr6.b96", lowerTransposingLoad},
      {"llvm.amdgcn.ds.load.tr8.b64", lowerTransposingLoad},
      {"llvm.amdgcn.ds.load.tr16.b128", lowerTransposingLoad},
      {"llvm.amdgcn.global.load.tr.b64", lowerTransposingLoad},
      {"llvm.amdgcn.global.load.tr.b128", lowerTransposingLoad},
      {"llvm.amdgcn.global.load.tr4.b64", lowerTransposingLoad},
      {"llvm.amdgcn.global.load.tr6.b96", lowerTransposingLoad}};
  return kRows;
}

}  // namespace layoutcheck::program::llvm
