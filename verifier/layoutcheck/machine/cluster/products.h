// D = A B + C, element by element. It serves what lists of vectors cannot: concrete runs, sums onto
// other values, and the rarer types.
#pragma once

#include <layoutcheck/machine/cluster/operands.h>

#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

/// A tile of results, row-major, with the blocks one below the other.
using Sums = std::vector<tensors::WideValue>;

/// One vector for each line. A sparse A takes its metadata.
std::vector<tensors::VectorId> vectorsOf(tensors::Store& store, Scalar type, const Lines& lines,
                                         const Lines* metadata = nullptr);

/// `sums` are of the product's `dType`.
void addProducts(tensors::Store& store, const program::Product& product,
                 std::span<const tensors::VectorId> rows,
                 std::span<const tensors::VectorId> columns, Sums& sums);
/// For doubles, and for one-bit differences.
void addSpecialProducts(tensors::Store& store, bool concrete, const program::Product& product,
                        const Lines& a, const Lines& b, Sums& sums);
/// Rounds once. A device agrees wherever every partial sum is exact.
void addConcreteProducts(tensors::Store& store, bool hidesOpenResults,
                         const program::Product& product, const Lines& a, const Lines* metadata,
                         const Lines& b, Sums& sums);

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
