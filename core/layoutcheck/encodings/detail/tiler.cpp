#include <layoutcheck/encodings/detail/tiler.h>

#include <algorithm>

namespace layoutcheck::encodings {

namespace {

// A layout has either registers or offsets, so they share a place.
std::size_t placeOfInput(Name in) {
  return in == kLane ? 1 : in == kWarp ? 2 : in == kBlock ? 3 : 0;
}

}  // namespace

Tiler::Tiler(std::span<const std::int64_t> shape, const BasisList& cga) {
  int shift = 0;
  for (const std::int64_t size : shape) {
    axes_.push_back({shift, floorLog2(size), floorLog2(size), 0});
    shift += floorLog2(size);
  }
  if (cga.empty()) return;

  // CTAs take the top bits of each dimension, so place them as repeats of a whole share.
  const PerDim splits = spannedShape({&cga}, shape.size());
  for (int dim = 0; dim < rank(); ++dim) {
    axes_[dim].tileBits = std::max(0, axes_[dim].bits - floorLog2(splits[dim]));
  }
  add(kBlock, cga);
  for (Axis& axis : axes_) axis.shareBits = std::exchange(axis.tileBits, 0);
}

Word Tiler::column(int dim, std::int64_t tiles) const {
  const Axis& axis = axes_[dim];
  if (tiles == 0 || floorLog2(tiles) + axis.tileBits >= axis.shareBits) return 0;
  return Word(tiles) << (axis.tileBits + axis.shift);
}

void Tiler::add(Name in, const BasisList& bases) {
  for (const PerDim& basis : bases) {
    Word sum = 0;
    for (int dim = 0; dim < rank(); ++dim) sum |= column(dim, basis[dim]);
    add(in, sum);
  }
}

void Tiler::grow(const PerDim& factors) {
  for (int dim = 0; dim < rank(); ++dim) grow(dim, factors[dim]);
}

void Tiler::repeat(Name in, int dim, std::int64_t count) {
  for (; count > 1; count /= 2) {
    add(in, column(dim, 1));
    grow(dim, 2);
  }
}

void Tiler::repeat(Name in, const PerDim& counts, const PerDim& order, int copyDim) {
  for (const std::int64_t dim : order) {
    if (dim == copyDim) {
      copy(in, counts[dim]);
    } else {
      repeat(in, dim, counts[dim]);
    }
  }
}

void Tiler::extend(Name in, int dim, std::int64_t size) {
  while (axes_[dim].tileBits < floorLog2(size)) repeat(in, dim, 2);
}

void Tiler::fill(Name in, const PerDim& order) {
  for (const std::int64_t dim : order) extend(in, dim, share(dim));
}

void Tiler::copy(Name in, std::int64_t count) {
  for (; count > 1; count /= 2) add(in, Word{0});
}

Words& Tiler::columnsOf(Name in) { return columns_[placeOfInput(in)]; }

Layout Tiler::distributed() const { return finish({kRegister, kLane, kWarp, kBlock}); }
Layout Tiler::shared() const { return finish({kOffset, kBlock}); }

Layout Tiler::finish(std::initializer_list<Name> inputs) const {
  Dims ins, outs;
  Words columns;
  for (const Name in : inputs) {
    const Words& own = columns_[placeOfInput(in)];
    ins.push_back({in, static_cast<int>(own.size())});
    columns.append(own);
  }
  for (const Axis& axis : axes_) outs.push_back({axisName(outs.size()), axis.bits});
  return {std::move(ins), std::move(outs), std::move(columns)};
}

}  // namespace layoutcheck::encodings
