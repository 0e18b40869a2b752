#include <layoutcheck/hardware/sparsity.h>

#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace layoutcheck {
namespace {

/// tf32's fields name the two 16-bit halves of the element that is kept.
constexpr std::uint32_t kFirstOfTwo = 0b0100;
constexpr std::uint32_t kSecondOfTwo = 0b1110;

int unitsPerGroup(SparsePattern pattern) {
  const bool known = pattern == SparsePattern{4, 1} || pattern == SparsePattern{2, 1} ||
                     pattern == SparsePattern{8, 2};
  if (!known)
    throw Error(fmt::format("no instruction has groups of {} elements in units of {}",
                            pattern.groupSize, pattern.unitSize));
  return pattern.groupSize / pattern.unitSize;
}

std::string_view patternName(SparsePattern pattern) {
  if (pattern.unitSize == 2) return "pairwise 4:8";
  return pattern.groupSize == 2 ? "1:2" : "2:4";
}

/// Throws unless a rows x columns matrix has `size` items of `elementsPerItem` elements each.
void checkMatrixSize(std::int64_t rows, std::int64_t columns, SparsePattern pattern,
                     std::string_view what, std::size_t size, int elementsPerItem) {
  unitsPerGroup(pattern);
  std::int64_t elements = 0;
  if (rows < 0 || columns < 0 || __builtin_mul_overflow(rows, columns, &elements))
    throw Error(fmt::format("a matrix cannot be {}x{}", rows, columns));
  if (columns % pattern.groupSize != 0)
    throw Error(
        fmt::format("{} columns do not divide into groups of {}", columns, pattern.groupSize));
  if (static_cast<std::size_t>(elements / elementsPerItem) != size)
    throw Error(fmt::format("a {}x{} matrix has {} {}, not {}", rows, columns,
                            elements / elementsPerItem, what, size));
}

/// Throws unless the indices of each group rise and stay inside it.
void checkIndices(std::span<const std::uint8_t> indices, std::int64_t columns,
                  SparsePattern pattern) {
  const int units = unitsPerGroup(pattern);
  const std::size_t kept = units / 2;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const bool falls = i % kept != 0 && indices[i] <= indices[i - 1];
    if (!falls && indices[i] < units) continue;
    const auto first = static_cast<std::int64_t>(i / kept) * pattern.groupSize;
    throw Error(fmt::format(
        "the group at row {}, columns {} to {} has {}", first / columns, first % columns,
        first % columns + pattern.groupSize - 1,
        falls ? fmt::format("indices {} and {}, which must rise", indices[i - 1], indices[i])
              : fmt::format("index {}, which must be below {}", indices[i], units)));
  }
}

void checkIndexCount(const CompressedMatrix& matrix) {
  checkMatrixSize(matrix.rows, matrix.columns, matrix.pattern, "indices", matrix.indices.size(),
                  2 * matrix.pattern.unitSize);
}

/// Bit u is set if unit u of the group has a non-zero.
unsigned nonZeroUnits(std::span<const double> group, int unitSize) {
  unsigned mask = 0;
  for (std::size_t i = 0; i < group.size(); ++i)
    if (group[i] != 0) mask |= 1U << (i / unitSize);
  return mask;
}

const Sparsity& sparsityOf(const Instruction& instruction) {
  if (!instruction.sparsity)
    throw Error(fmt::format("{} is not a sparse instruction", instruction.name));
  return *instruction.sparsity;
}

/// Where a tile's row-major indices have the one for this field.
std::size_t indexPosition(const Sparsity& sparsity, const MetadataField& field) {
  return (field.row * sparsity.metadata.columns() + field.column) / sparsity.elementsPerField;
}

/// In tensor memory a selector chooses among columns, which all count.
int wordsPerHolder(const Sparsity& sparsity) {
  const Operand& metadata = sparsity.metadata;
  return metadata.registers() *
         (metadata.storage == Storage::TensorMemory ? sparsity.selectors : 1);
}

/// Threads, or lanes of tensor memory.
int metadataHolders(const Instruction& instruction) {
  return std::max(instruction.threads, instruction.sparsity->metadata.activeThreads);
}

/// Among the metadata registers of all threads.
int firstBitOf(const Sparsity& sparsity, const MetadataField& field) {
  return 32 * field.thread * wordsPerHolder(sparsity) + field.field * sparsity.metadata.bits;
}

}  // namespace

SparsePattern sparsePattern(const Instruction& instruction) {
  const Sparsity& sparsity = sparsityOf(instruction);
  return {sparsity.groupSize, sparsity.elementsPerField};
}

bool needsRisingIndices(const Instruction& instruction) {
  return unitsPerGroup(sparsePattern(instruction)) == 4 &&
         (instruction.target.vendor() == Vendor::Amd || instruction.usesTensorMemory() ||
          instruction.opcode.find("ordered_metadata") != std::string::npos);
}

std::optional<CrowdedGroup> findCrowdedGroup(std::span<const double> dense, std::int64_t rows,
                                             std::int64_t columns, SparsePattern pattern) {
  checkMatrixSize(rows, columns, pattern, "elements", dense.size(), 1);
  const int kept = unitsPerGroup(pattern) / 2;
  for (std::int64_t first = 0; first < rows * columns; first += pattern.groupSize) {
    const int count =
        std::popcount(nonZeroUnits(dense.subspan(first, pattern.groupSize), pattern.unitSize));
    if (count > kept) return CrowdedGroup{first / columns, first % columns, count};
  }
  return std::nullopt;
}

CompressedMatrix compress(std::span<const double> dense, std::int64_t rows, std::int64_t columns,
                          SparsePattern pattern) {
  if (const std::optional<CrowdedGroup> group = findCrowdedGroup(dense, rows, columns, pattern))
    throw Error(fmt::format(
        "the matrix is not {} sparse: the group at row {}, columns {} to {} has {} non-zero {}",
        patternName(pattern), group->row, group->firstColumn,
        group->firstColumn + pattern.groupSize - 1, group->nonZeroUnits,
        pattern.unitSize == 1 ? "elements" : "pairs"));

  const int kept = unitsPerGroup(pattern) / 2;
  CompressedMatrix matrix{rows, columns, pattern, {}, {}};
  matrix.values.reserve(dense.size() / 2);
  matrix.indices.reserve(dense.size() / 2 / pattern.unitSize);
  for (std::size_t first = 0; first < dense.size(); first += pattern.groupSize) {
    const std::span<const double> group = dense.subspan(first, pattern.groupSize);
    unsigned mask = nonZeroUnits(group, pattern.unitSize);
    while (std::popcount(mask) < kept) mask |= mask + 1;  // sets the lowest clear bit
    for (; mask != 0; mask &= mask - 1) {
      const int unit = std::countr_zero(mask);
      matrix.indices.push_back(static_cast<std::uint8_t>(unit));
      for (int i = 0; i < pattern.unitSize; ++i)
        matrix.values.push_back(group[unit * pattern.unitSize + i]);
    }
  }
  return matrix;
}

std::vector<double> decompress(const CompressedMatrix& matrix) {
  checkMatrixSize(matrix.rows, matrix.columns, matrix.pattern, "stored values",
                  matrix.values.size(), 2);
  checkIndexCount(matrix);
  checkIndices(matrix.indices, matrix.columns, matrix.pattern);
  const std::size_t group = matrix.pattern.groupSize;
  const std::size_t unit = matrix.pattern.unitSize;
  std::vector<double> dense(2 * matrix.values.size());
  for (std::size_t i = 0; i < matrix.values.size(); ++i)
    dense[i / (group / 2) * group + matrix.indices[i / unit] * unit + i % unit] = matrix.values[i];
  return dense;
}

std::vector<MetadataField> metadataFields(const Instruction& instruction, int selector) {
  const Sparsity& sparsity = sparsityOf(instruction);
  if (selector < 0 || selector >= sparsity.selectors)
    throw Error(fmt::format("{} has no selector {}: it takes {}{}", instruction.name, selector,
                            sparsity.selectors == 1 ? "only " : "0 to ", sparsity.selectors - 1));
  const Operand& metadata = sparsity.metadata;
  const bool choosesFields =
      instruction.target.vendor() == Vendor::Amd || instruction.usesTensorMemory();
  std::vector<MetadataField> fields;
  for (int thread = 0; thread < metadata.activeThreads; ++thread) {
    // NVIDIA's selector picks one lane of each quad, or one pair, or all four.
    if (!choosesFields && thread % 4 / (4 / sparsity.selectors) != selector) continue;
    for (int slot = 0; slot < metadata.slots; ++slot) {
      const Cell cell = metadata.cell(thread, slot);
      fields.push_back(
          {thread, choosesFields ? selector * metadata.slots + slot : slot, cell.row, cell.column});
    }
  }
  return fields;
}

std::uint32_t encodeIndex(SparsePattern pattern, int index) {
  const int units = unitsPerGroup(pattern);
  if (index < 0 || index >= units)
    throw Error(fmt::format("{} sparsity has no index {}", patternName(pattern), index));
  if (units == 2) return index == 0 ? kFirstOfTwo : kSecondOfTwo;
  return index;
}

int decodeIndex(SparsePattern pattern, std::uint32_t field) {
  for (int index = 0; index < unitsPerGroup(pattern); ++index)
    if (encodeIndex(pattern, index) == field) return index;
  throw Error(
      fmt::format("{:#06b} is no metadata field of {} sparsity", field, patternName(pattern)));
}

std::vector<std::uint32_t> packMetadata(const Instruction& instruction,
                                        std::span<const std::uint8_t> indices, int selector) {
  const Sparsity& sparsity = sparsityOf(instruction);
  const SparsePattern pattern = sparsePattern(instruction);
  checkMatrixSize(instruction.m, instruction.k, pattern, "indices", indices.size(),
                  2 * pattern.unitSize);
  checkIndices(indices, instruction.k, pattern);
  std::vector<std::uint32_t> words(metadataHolders(instruction) * wordsPerHolder(sparsity));
  for (const MetadataField& field : metadataFields(instruction, selector)) {
    const int bit = firstBitOf(sparsity, field);
    words[bit / 32] |= encodeIndex(pattern, indices[indexPosition(sparsity, field)]) << bit % 32;
  }
  return words;
}

std::vector<std::uint32_t> packMetadata(const Instruction& instruction,
                                        const CompressedMatrix& matrix, std::int64_t row,
                                        std::int64_t column, int selector) {
  const SparsePattern pattern = sparsePattern(instruction);
  checkIndexCount(matrix);
  if (matrix.pattern != pattern)
    throw Error(fmt::format("{} needs {} sparsity, but the matrix has {}", instruction.name,
                            patternName(pattern), patternName(matrix.pattern)));
  if (row < 0 || column < 0 || row > matrix.rows - instruction.m ||
      column > matrix.columns - instruction.k)
    throw Error(fmt::format("a {}x{} tile at ({}, {}) is not inside a {}x{} matrix", instruction.m,
                            instruction.k, row, column, matrix.rows, matrix.columns));
  if (column % pattern.groupSize != 0)
    throw Error(fmt::format("a tile cannot start at column {}, inside a group of {}", column,
                            pattern.groupSize));

  const int columnsPerIndex = 2 * pattern.unitSize;
  std::vector<std::uint8_t> tile;
  for (std::int64_t r = row; r < row + instruction.m; ++r) {
    const auto first = matrix.indices.begin() + (r * matrix.columns + column) / columnsPerIndex;
    tile.insert(tile.end(), first, first + instruction.k / columnsPerIndex);
  }
  return packMetadata(instruction, tile, selector);
}

std::vector<std::uint8_t> unpackMetadata(const Instruction& instruction,
                                         std::span<const std::uint32_t> words, int selector) {
  const Sparsity& sparsity = sparsityOf(instruction);
  const SparsePattern pattern = sparsePattern(instruction);
  const int each = wordsPerHolder(sparsity);
  if (std::ssize(words) != each * metadataHolders(instruction))
    throw Error(fmt::format("{} needs {} from each of {} threads, not {}", instruction.name,
                            each == 1 ? "a metadata word" : "two metadata words",
                            metadataHolders(instruction), words.size()));
  const int bits = sparsity.metadata.bits;
  const std::vector<MetadataField> fields = metadataFields(instruction, selector);
  std::vector<std::uint8_t> indices(fields.size());
  for (const MetadataField& field : fields) {
    const int bit = firstBitOf(sparsity, field);
    indices[indexPosition(sparsity, field)] = static_cast<std::uint8_t>(
        decodeIndex(pattern, (words[bit / 32] >> bit % 32) & ((1U << bits) - 1)));
  }
  checkIndices(indices, instruction.k, pattern);
  return indices;
}

}  // namespace layoutcheck
