#include <layoutcheck/machine/cluster/operands.h>

#include <layoutcheck/machine/cluster/bulk.h>

#include <fmt/format.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

constexpr int kCoreLines = 8;  ///< A core matrix is 8 lines of one chunk.
constexpr int kChunkWords = kChunkBytes / 4;

/// PTX ISA, "Matrix Descriptor Format" and "Canonical Layouts".
struct Descriptor {
  std::uint32_t start = 0;
  std::uint32_t leadingBytes = 0;
  std::uint32_t strideBytes = 0;
  int swizzleBytes = 0;
  int baseOffset = 0;  ///< the line of 128 bytes at which the swizzle's pattern starts

  /// Of chunk `chunk` of a line that runs along K.
  std::uint32_t kMajor(int line, int chunk) const {
    const std::uint32_t group = start + line / kCoreLines * strideBytes;
    if (swizzleBytes == 0) return group + line % kCoreLines * kChunkBytes + chunk * leadingBytes;
    // The K of a sparse product's B is two rows of the narrowest swizzle.
    const int chunksPerRow = swizzleBytes / kChunkBytes;
    return group + line % kCoreLines * swizzleBytes + chunk % chunksPerRow * kChunkBytes +
           chunk / chunksPerRow * leadingBytes;
  }
  /// Of the chunk that holds one k of lines 8 * `chunk` and up.
  std::uint32_t mnMajor(int chunk, int k) const {
    if (swizzleBytes == 0)
      return start + chunk * strideBytes + k % kCoreLines * kChunkBytes +
             k / kCoreLines * leadingBytes;
    const int chunksPerRow = swizzleBytes / kChunkBytes;
    return start + chunk % chunksPerRow * kChunkBytes + chunk / chunksPerRow * leadingBytes +
           k % kCoreLines * swizzleBytes + k / kCoreLines * strideBytes;
  }
};

Descriptor readDescriptor(const Step& step, const SharedMatrix& matrix) {
  const std::uint32_t low = step.uniform(matrix.firstInput, "a matrix descriptor");
  const std::uint32_t high = step.uniform(matrix.firstInput + 1, "a matrix descriptor");
  const auto bytesIn = [](std::uint32_t field) { return (field & lowBits(14)) * kChunkBytes; };
  const int mode = static_cast<int>(high >> 30);
  return {bytesIn(low), bytesIn(low >> 16), bytesIn(high), mode == 0 ? 0 : 256 >> mode,
          static_cast<int>(high >> 17 & 7)};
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
  const int at = 6 - bits;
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

Lines readMatrix(const Step& step, const SharedMatrix& matrix,
                 std::span<const Knowledge* const> observers) {
  const Descriptor descriptor = readDescriptor(step, matrix);
  Event event = step.event(Touch::Read, Agent::Multiplies);
  event.moment.time = static_cast<Time>(step.warp.multipliesIssued);
  event.asyncProxy = true;
  Access access(step, Space::Shared, event);
  access.observeFrom(observers);
  const std::uint64_t block =
      windowOf(Space::Shared) + (std::uint64_t{event.block} << program::kRankShift);

  Lines lines{matrix.lines, std::vector<Value>(matrix.lines * matrix.lineBytes / 4)};
  Value* words = lines.words.data();
  const auto read = [&](std::uint32_t offset) {
    access.read(
        0, block + swizzled(offset, descriptor.swizzleBytes, kChunkBytes, descriptor.baseOffset),
        kChunkBytes, words);
    words += kChunkWords;
  };
  const int end = matrix.firstLine + matrix.lines;
  if (matrix.transposed) {
    for (int chunk = matrix.firstLine / kCoreLines; chunk < end / kCoreLines; ++chunk)
      for (int k = 0; k < matrix.lineBytes / 2; ++k) read(descriptor.mnMajor(chunk, k));
  } else {
    for (int line = matrix.firstLine; line < end; ++line)
      for (int chunk = 0; chunk < matrix.lineBytes / kChunkBytes; ++chunk)
        read(descriptor.kMajor(line, chunk));
  }
  step.cluster.costs.countWhole(step.pc, matrix.lines * matrix.lineBytes);
  return lines;
}

Lines transposeLines(tensors::Store& store, const Lines& read) {
  Lines lines{read.count, std::vector<Value>(read.words.size())};
  const int length = read.wordsPerLine();
  for (int line = 0; line < lines.count; ++line) {
    const Value* column =
        &read.words[line / kCoreLines * kCoreLines * length + line % kCoreLines / 2];
    for (int word = 0; word < length; ++word, column += 2 * kChunkWords)
      lines.words[line * length + word] =
          tensors::pack(store.half(column[0], line % 2), store.half(column[kChunkWords], line % 2));
  }
  return lines;
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
