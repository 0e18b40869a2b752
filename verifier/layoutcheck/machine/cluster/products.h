// D = A B + C, whatever instruction asks for it and wherever its operands lie.
//
// The usual product adds to a tile whose rows each have one list and whose columns each have one.
// It extends those lists, and touches no element. See tensors/value.h and values/strips.h. The rest
// go element by element: concrete runs, sums onto other values, and the rarer types.
#pragma once

#include <layoutcheck/machine/cluster/operands.h>

#include <optional>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

/// A tile of results, row-major, with the blocks one below the other.
using Sums = std::vector<tensors::WideValue>;

struct Scales {
  Scalar type = Scalar::E8M0;
  int perLine = 0;
  Lines lines;
};

/// A or B, as it is stored.
struct Factor {
  Scalar type = Scalar::F16;
  Lines lines;
  std::optional<Lines> metadata = {};
  bool sparseInPairs = false;  ///< A field of the metadata places two elements.
  std::optional<Scales> scales = {};

  /// For each stored element.
  int metadataBits() const { return type == Scalar::TF32 ? 4 : sparseInPairs ? 1 : 2; }
};

/// A tile of accumulators. It has no rows if its lists cannot be extended.
struct TileLists {
  StripId rows = 0;
  StripId columns = 0;
};

/// Gives up at a pair of known indices that falls.
void requireRisingIndices(const Step& step, const Lines& metadata);

/// One vector for each line.
StripId vectorsOf(Cluster& cluster, const Factor& factor);
StripId scaledVectors(Cluster& cluster, StripId vectors, const Scales& scales);

/// Whether the product is one of vectors, as opposed to one of single numbers.
bool takesVectors(const Cluster& cluster, const program::Product& product);
/// Whether it may then keep its results as lists.
bool keepsLists(const program::Product& product);
TileLists emptyLists(Cluster& cluster, const program::Product& product);
TileLists findLists(Cluster& cluster, const program::Product& product, const Sums& sums);
/// Nothing if `lists` is, or if a sum might have to be clamped.
TileLists extendLists(Cluster& cluster, const program::Product& product, TileLists lists,
                      StripId rows, StripId columns);

// `sums` are of the product's `dType`.
void addVectors(Cluster& cluster, const program::Product& product, StripId rows, StripId columns,
                Sums& sums);
void addElements(Cluster& cluster, const program::Product& product, const Factor& a,
                 const Factor& b, Sums& sums);

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
