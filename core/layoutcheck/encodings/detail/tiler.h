// Builds a layout from the inside out, the way that every encoding is defined.
//
//   Tiler tiler(shape, cga);       // a tile of one element
//   tiler.repeat(kLane, 1, 32);    // 32 lanes side by side along dimension 1
//   tiler.fill(kRegister, {1, 0}); // registers repeat that until a CTA's share is covered
//
// A basis that falls outside a CTA's share of the tensor becomes zero, and so makes copies.
#pragma once

#include <layoutcheck/encodings/detail/per_dim.h>

#include <array>

namespace layoutcheck::encodings {

class Tiler {
 public:
  /// `shape` holds powers of two, with 64 bits at most in all.
  Tiler(std::span<const std::int64_t> shape, const BasisList& cga);

  /// The tensor's size, and one CTA's share of it.
  std::int64_t size(int dim) const { return std::int64_t{1} << axes_[dim].bits; }
  std::int64_t share(int dim) const { return std::int64_t{1} << axes_[dim].shareBits; }
  int rank() const { return static_cast<int>(axes_.size()); }

  /// The column that lies `tiles` of the present tile along `dim`.
  Word column(int dim, std::int64_t tiles) const;
  /// Gives `in` one more bit. The tile stays as it is until `grow`.
  void add(Name in, Word column) { columnsOf(in).push_back(column); }
  void add(Name in, const BasisList& bases);
  void grow(int dim, std::int64_t factor) { axes_[dim].tileBits += floorLog2(factor); }
  void grow(const PerDim& factors);

  /// Lays `count` of the present tile side by side.
  void repeat(Name in, int dim, std::int64_t count);
  /// The same in each dimension in turn, except that those along `copyDim` are copies.
  void repeat(Name in, const PerDim& counts, const PerDim& order, int copyDim = -1);
  /// Repeats the tile until it has this size, if it is smaller.
  void extend(Name in, int dim, std::int64_t size);
  void fill(Name in, const PerDim& order);
  void copy(Name in, std::int64_t count);

  Layout distributed() const;
  Layout shared() const;

 private:
  struct Axis {
    int shift = 0;
    int bits = 0;
    int shareBits = 0;
    int tileBits = 0;
  };

  Words& columnsOf(Name in);
  Layout finish(std::initializer_list<Name> inputs) const;

  InlineVector<Axis, 4> axes_;
  std::array<Words, 4> columns_;
};

}  // namespace layoutcheck::encodings
