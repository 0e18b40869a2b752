#pragma once

#include <layoutcheck/hardware/instruction.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

/// Structured sparsity: from a dense matrix to an instruction's registers, and back.
///
///     std::vector<double> row = {0, 5, 0, 7,  3, 0, 0, 0};
///     CompressedMatrix a = compress(row, 1, 8); // values 5 7 3 0, indices 1 3 0 1
///
/// Matrices are row-major. Every function throws Error if sizes or indices do not fit.
namespace layoutcheck {

/// Half of each group may be non-zero. Elements are kept or dropped in units of `unitSize`.
struct SparsePattern {
  int groupSize = 4;
  int unitSize = 1;

  bool operator==(const SparsePattern&) const = default;
};

/// 2:4, but 1:2 for NVIDIA's tf32 and pairs in groups of 8 for its 4-bit types.
SparsePattern sparsePattern(const Instruction& instruction);

/// Whether the result is undefined unless a group's first index is below its second. AMD's guides
/// demand it, and PTX does of `mma.sp::ordered_metadata` alone.
bool needsRisingIndices(const Instruction& instruction);

struct CompressedMatrix {
  std::int64_t rows = 0;
  std::int64_t columns = 0;  ///< of the dense matrix
  SparsePattern pattern;
  std::vector<double> values;         ///< rows x columns/2
  std::vector<std::uint8_t> indices;  ///< for each stored unit, which unit of its group it is
};

/// A group with too many non-zeros.
struct CrowdedGroup {
  std::int64_t row = 0;
  std::int64_t firstColumn = 0;
  int nonZeroUnits = 0;
};

/// The first group that breaks the pattern, if any does.
std::optional<CrowdedGroup> findCrowdedGroup(std::span<const double> dense, std::int64_t rows,
                                             std::int64_t columns, SparsePattern pattern = {});

/// Indices rise within a group, as the hardware demands; a group with few non-zeros is filled up
/// with its first zeros. A crowded group is an Error that names it.
CompressedMatrix compress(std::span<const double> dense, std::int64_t rows, std::int64_t columns,
                          SparsePattern pattern = {});
std::vector<double> decompress(const CompressedMatrix& matrix);

/// A field of a thread's metadata register, and the stored element of A that it places.
struct MetadataField {
  int thread = 0;
  int field = 0;  ///< starts at bit `field * sparsity->metadata.bits`
  int row = 0;
  int column = 0;  ///< in the compressed matrix; a pair's first
};

/// The fields that the instruction reads under `selector`, by thread and then by field.
std::vector<MetadataField> metadataFields(const Instruction& instruction, int selector = 0);

/// A field's bits for an index, and back. They differ only for tf32: 0b0100 and 0b1110.
std::uint32_t encodeIndex(SparsePattern pattern, int index);
int decodeIndex(SparsePattern pattern, std::uint32_t field);

/// Each thread's metadata register for one m x k tile, given by its `indices` (m x k/2 units).
/// Fields that `selector` does not read are zero, so the words of several selectors can be ORed.
/// The 8-bit forms of gfx1250 take two registers, which follow each other.
std::vector<std::uint32_t> packMetadata(const Instruction& instruction,
                                        std::span<const std::uint8_t> indices, int selector = 0);
/// The same, for the tile of a larger matrix that starts at the dense element (row, column).
std::vector<std::uint32_t> packMetadata(const Instruction& instruction,
                                        const CompressedMatrix& matrix, std::int64_t row,
                                        std::int64_t column, int selector = 0);
/// The tile's indices, from each thread's register.
std::vector<std::uint8_t> unpackMetadata(const Instruction& instruction,
                                         std::span<const std::uint32_t> words, int selector = 0);

}  // namespace layoutcheck
