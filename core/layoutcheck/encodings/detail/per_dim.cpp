#include <layoutcheck/encodings/detail/per_dim.h>

#include <algorithm>
#include <numeric>

namespace layoutcheck::encodings {

namespace {

std::string joinedNumbers(std::span<const std::int64_t> numbers, const char* separator) {
  std::string text;
  for (const std::int64_t number : numbers) {
    text += (text.empty() ? "" : separator) + std::to_string(number);
  }
  return text;
}

}  // namespace

std::string listText(std::span<const std::int64_t> numbers) {
  return '[' + joinedNumbers(numbers, ", ") + ']';
}

std::string listText(const BasisList& bases) {
  std::string text;
  for (const PerDim& basis : bases) text += (text.empty() ? "" : ", ") + listText(basis);
  return '[' + text + ']';
}

std::string shapeText(std::span<const std::int64_t> shape) { return joinedNumbers(shape, "x"); }

PerDim rowMajorOrder(std::size_t rank) {
  PerDim order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  return order;
}

PerDim orderOfBases(const BasisList& bases, std::size_t rank) {
  PerDim order;
  const auto note = [&](std::int64_t dim) {
    if (std::find(order.begin(), order.end(), dim) == order.end()) order.push_back(dim);
  };
  for (const PerDim& basis : bases) {
    for (std::size_t dim = 0; dim < rank; ++dim) {
      if (basis[dim] != 0) note(dim);
    }
  }
  for (std::size_t dim = rank; dim-- > 0;) note(dim);
  return order;
}

std::size_t rankOfBases(BasisLists lists, std::size_t fallback) {
  for (const BasisList* bases : lists) {
    if (!bases->empty()) return bases->front().size();
  }
  return fallback;
}

PerDim spannedShape(BasisLists lists, std::size_t rank) {
  PerDim shape(rank, 1);
  for (const BasisList* bases : lists) {
    for (const PerDim& basis : *bases) {
      for (std::size_t dim = 0; dim < rank; ++dim) {
        while (shape[dim] <= basis[dim]) shape[dim] *= 2;
      }
    }
  }
  return shape;
}

BasisList basesOf(const Layout& layout, Name in) {
  BasisList bases;
  for (const Word column : layout.columns(in)) bases.push_back(layout.unpack(column));
  return bases;
}

BasisList cgaOfSplits(std::int64_t alongM, std::int64_t alongN) {
  return cgaFromSplit({alongM, alongN}, {alongM, alongN}, {0, 1});
}

bool allOnes(const PerDim& numbers) {
  return std::all_of(numbers.begin(), numbers.end(), [](std::int64_t n) { return n == 1; });
}

Overlap overlapOf(const LinearEncoding& linear) {
  const BasisLists lists = {&linear.registers, &linear.lanes, &linear.warps, &linear.blocks};
  const Layout space({}, axesOf(spannedShape(lists, rankOfBases(lists))), {});
  Subspace reached;
  Overlap overlap = Overlap::None;
  for (const BasisList* bases : lists) {
    for (const PerDim& basis : *bases) {
      const Word column = space.pack(basis);
      if (column != 0 && !reached.insert(column)) return Overlap::Dependent;
      if (std::popcount(column) > 1) overlap = Overlap::SharedBits;
    }
  }
  return overlap;
}

AmdWmmaEncoding withWarpBases(AmdWmmaEncoding wmma) {
  if (wmma.warpsPerCta.empty()) return wmma;
  wmma.rank = wmma.warpsPerCta.size();
  for (const std::int64_t dim : rowMajorOrder(wmma.rank)) {
    const std::int64_t tiles = wmma.tilesPerWarp.empty() ? 1 : wmma.tilesPerWarp[dim];
    const int bits = std::min(floorLog2(tiles) + floorLog2(wmma.warpsPerCta[dim]), Dim::kMaxBits);
    for (int bit = 0; bit < bits; ++bit) {
      BasisList& bases = bit < floorLog2(tiles) ? wmma.registers : wmma.warps;
      bases.emplace_back(wmma.rank, 0)[dim] = std::int64_t{1} << bit;
    }
  }
  wmma.warpsPerCta.clear();
  wmma.tilesPerWarp.clear();
  return wmma;
}

}  // namespace layoutcheck::encodings
