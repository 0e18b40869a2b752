#include <layoutcheck/machine/cluster/operands.h>

#include <layoutcheck/hardware/tensor_memory.h>
#include <layoutcheck/machine/cluster/bulk.h>

#include <fmt/format.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

constexpr int kChunkWords = kChunkBytes / 4;
constexpr std::size_t kMostKnownMatrices = 1024;

int elementsPerChunk(const SharedReading& reading) {
  return reading.padded ? kChunkBytes : 8 * kChunkBytes / reading.bits;
}

/// Their offsets in a block's shared memory, in the order of reading. A pipeline has few matrices.
const std::vector<std::uint32_t>& chunksOf(Cluster& cluster, const SharedMatrix& matrix) {
  const auto& [descriptor, reading, firstLine, lines] = matrix;
  if (cluster.matrixChunks.size() == kMostKnownMatrices) cluster.matrixChunks.clear();
  std::vector<std::uint32_t>& chunks = cluster.matrixChunks[{
      descriptor.start, descriptor.leading, descriptor.stride, descriptor.swizzleBytes,
      descriptor.swizzleUnitBytes, descriptor.baseOffset, descriptor.leadingIsAddress ? 1 : 0,
      reading.bits, reading.padded ? 1 : 0, reading.mnMajor ? 1 : 0, reading.k, firstLine, lines}];
  if (!chunks.empty()) return chunks;
  const int run = elementsPerChunk(reading);
  for (int line = firstLine; line < firstLine + lines; line += reading.mnMajor ? run : 1)
    for (int k = 0; k < reading.k; k += reading.mnMajor ? 1 : run)
      chunks.push_back(describedBit(descriptor, reading, line, k) / 8);
  return chunks;
}

/// Without the padding of its chunks.
Lines readChunks(const Step& step, const SharedMatrix& matrix, Access& access, int block) {
  const std::uint64_t base =
      windowOf(Space::Shared) + (std::uint64_t{1} << program::kRankShift) * block;
  const std::vector<std::uint32_t>& chunks = chunksOf(step.cluster, matrix);
  const std::size_t kept = elementsPerChunk(matrix.reading) * matrix.reading.bits / 32;
  Lines lines{matrix.lines, std::vector<Value>(chunks.size() * kept + kChunkWords)};
  Value* words = lines.words.data();
  for (const std::uint32_t offset : chunks) {
    access.read(firstLane(step.lanes), base + offset, kChunkBytes, words);
    step.cluster.costs.pin(step.pc, base + offset, kChunkBytes);
    words += kept;
  }
  lines.words.resize(chunks.size() * kept);
  step.cluster.costs.countWhole(step.pc, std::ssize(chunks) * kChunkBytes);
  return lines;
}

}  // namespace

Lines gatherLines(const Step& step, const program::Fragment& fragment, int firstInput) {
  constexpr int kMostRegisters = 128;
  std::array<const Value*, kMostRegisters> rows;
  for (int i = 0; i < fragment.registers; ++i) rows[i] = step.values(firstInput + i).data();
  Lines lines{fragment.lines,
              std::vector<Value>(fragment.lines * ((fragment.length * fragment.bits + 31) / 32))};
  if (!fragment.words.empty()) {
    std::ranges::transform(fragment.words, lines.words.begin(),
                           [&](const program::Slot& slot) { return rows[slot.index][slot.lane]; });
    return lines;
  }
  if (!std::has_single_bit<unsigned>(fragment.bits))
    step.unknown("this arrangement of 6-bit elements is not modelled");
  tensors::Store& store = step.cluster.store;
  for (int i = 0; i < std::ssize(fragment.slots); ++i) {
    const program::Slot& slot = fragment.slots[i];
    const std::array<Value, 2> words = {rows[slot.index][slot.lane],
                                        fragment.bits == 64 ? rows[slot.index + 1][slot.lane] : 0};
    setElementAt(store, &lines.words[i / fragment.length * lines.wordsPerLine()],
                 i % fragment.length * fragment.bits, fragment.bits,
                 elementAt(store, words.data(), slot.bit, fragment.bits));
  }
  return lines;
}

Lines withoutPadding(const Step& step, Scalar type, const Lines& bytes) {
  tensors::Store& store = step.cluster.store;
  const int bits = bitsOf(type);
  const int at = bitInByte(bits);
  const std::uint32_t padding = ~((lowBits(bits) << at) * 0x01010101U);
  for (const Value word : bytes.words) {
    // Poison is reported where it reaches an output.
    if (tensors::isUndefined(store.taintOf(word))) continue;
    if (operate(store, false, {.opcode = program::Opcode::And}, {word}, {padding}).low != 0)
      step.unknown(fmt::format(
          "the bits beside an element of {}, in its byte, are not known to be 0", nameOf(type)));
  }
  return {bytes.count, store.withoutPadding(bytes.words, at, bits)};
}

std::vector<Value> withPadding(tensors::Store& store, std::span<const Value> packed, int bits,
                               int at) {
  const int elements = std::ssize(packed) * 32 / bits;
  std::vector<Value> bytes(elements / 4);
  for (int i = 0; i < elements; ++i)
    for (int done = 0; done < bits;) {
      const int from = i * bits + done;
      const int count = std::min(bits - done, 32 - from % 32);
      setElementAt(store, bytes.data(), 8 * i + at + done, count,
                   elementAt(store, packed.data(), from, count));
      done += count;
    }
  return bytes;
}

/// PTX ISA, "Matrix Descriptor Format".
SharedDescriptor warpgroupDescriptorIn(const Step& step, int index) {
  const std::uint32_t low = step.uniform(index, "a matrix descriptor");
  const std::uint32_t high = step.uniform(index + 1, "a matrix descriptor");
  const auto bytesIn = [](std::uint32_t field) {
    return static_cast<int>(field & lowBits(14)) * kChunkBytes;
  };
  const int mode = static_cast<int>(high >> 30);
  return {.start = bytesIn(low),
          .leading = bytesIn(low >> 16),
          .stride = bytesIn(high),
          .swizzleBytes = mode == 0 ? 0 : 256 >> mode,
          .baseOffset = static_cast<int>(high >> 17 & 7)};
}

SharedDescriptor tensorDescriptorIn(const Step& step, int index) {
  const std::uint64_t bits = std::uint64_t{step.uniform(index + 1, "a matrix descriptor")} << 32 |
                             step.uniform(index, "a matrix descriptor");
  try {
    return decodeSharedDescriptor(step.cluster.setting.launch.kernel.target, bits);
  } catch (const Error& error) {
    step.unknown(error.message());
  }
}

Lines readForWarpgroup(const Step& step, const SharedMatrix& matrix,
                       std::span<const Knowledge* const> observers) {
  Event event = step.event(Touch::Read, Agent::Multiplies);
  event.moment.time = static_cast<Time>(step.warp.multipliesIssued);
  event.asyncProxy = true;
  Access access(step, Space::Shared, event);
  access.observeFrom(observers);
  return readChunks(step, matrix, access, step.warp.block);
}

Lines transposeLines(tensors::Store& store, const Lines& read, int bits) {
  Lines lines{read.count, std::vector<Value>(read.words.size())};
  const int length = read.wordsPerLine();
  const int perWord = 32 / bits;
  const int group = kChunkWords * perWord;
  for (int line = 0; line < lines.count; ++line) {
    const Value* column = &read.words[line / group * group * length + line % group / perWord];
    const int part = line % perWord;
    for (int word = 0; word < length; ++word, column += perWord * kChunkWords) {
      const auto pairOfBytes = [&](int first) {
        return store.half(store.permute(column[first * kChunkWords],
                                        column[(first + 1) * kChunkWords], 0x40 + 0x11 * part),
                          0);
      };
      lines.words[line * length + word] =
          bits == 32 ? column[0]
          : bits == 16
              ? tensors::pack(store.half(column[0], part), store.half(column[kChunkWords], part))
              : tensors::pack(pairOfBytes(0), pairOfBytes(2));
    }
  }
  return lines;
}

Lines readForTensorCore(const Step& step, const SharedMatrix& matrix, int block) {
  const SharedReading& reading = matrix.reading;
  try {
    checkReading(matrix.descriptor, reading);
  } catch (const Error& error) {
    step.unknown("a matrix descriptor is not valid: " + error.message());
  }
  if (const auto why = whyUnsettled(matrix.descriptor, reading)) step.unknown(*why);
  // Each block's own tensor core reads its shared memory.
  Event event = step.event(Touch::Read, Agent::TensorCore);
  event.block = static_cast<std::uint16_t>(block);
  event.asyncProxy = true;
  Access access(step, Space::Shared, event);
  Lines read = readChunks(step, matrix, access, block);
  tensors::Store& store = step.cluster.store;
  if (!reading.mnMajor) return read;
  if (reading.bits >= 8) return transposeLines(store, read, reading.bits);
  const Lines bytes =
      transposeLines(store, {read.count, withPadding(store, read.words, reading.bits, 0)}, 8);
  return {bytes.count, store.withoutPadding(bytes.words, 0, reading.bits)};
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
