// CuTe's algebra of layouts, under CuTe's names.
//
//   using namespace layoutcheck::cute;
//   zippedDivide(parseCute("(8,6):(1,8)"), {4, 2});  // ((4,2),(2,3)):((1,8),(4,16))
//
// Each result is checked against its operation's defining property before it is returned. Where
// no layout has that property, or CuTe's construction does not, an Error gives a witness.
#pragma once

#include <layoutcheck/encodings/cute.h>

#include <initializer_list>

namespace layoutcheck::cute {

/// A layout, or a tiler for each mode. A number n stands for n:1, and {} leaves its mode alone.
struct Tiler {
  Tiler() = default;
  Tiler(CuteLayout whole) : layout(std::move(whole)) {}
  Tiler(std::int64_t size);
  Tiler(std::initializer_list<Tiler> each) : modes(each) {}

  std::optional<CuteLayout> layout;
  std::vector<Tiler> modes;
};

/// An index into a mode, or a coordinate for each of its parts. {} leaves the mode open.
struct Coordinate {
  Coordinate() = default;
  Coordinate(std::int64_t number) : index(number) {}
  Coordinate(std::initializer_list<Coordinate> each) : modes(each) {}

  std::optional<std::int64_t> index;
  std::vector<Coordinate> modes;

  bool hasOpenMode() const;
};

/// Of the mode at that path. `cosize` is beyond every offset, also where a swizzle moves the last.
std::int64_t size(const CuteLayout& layout, std::span<const std::int64_t> path = {});
std::int64_t cosize(const CuteLayout& layout, std::span<const std::int64_t> path = {});

/// The same function of an index, in the fewest digits. A `profile` keeps its modes apart.
CuteLayout coalesce(const CuteLayout& layout, const Coordinate& profile = {});
/// R with R(i) == a(b(i)), and the modes of `b`.
CuteLayout composition(const CuteLayout& a, const Tiler& b);
/// Where copies of `layout` can start without overlapping, up to `extent`. By default, its cosize.
CuteLayout complement(const CuteLayout& layout, std::optional<std::int64_t> extent = {});
/// R with layout(R(i)) == i, and L with L(layout(i)) == i.
CuteLayout rightInverse(const CuteLayout& layout);
CuteLayout leftInverse(const CuteLayout& layout);

/// Each has the offsets of `layout`, once each, as (within a tile, which tile) in some grouping.
CuteLayout logicalDivide(const CuteLayout& layout, const Tiler& tiler);
CuteLayout zippedDivide(const CuteLayout& layout, const Tiler& tiler);
CuteLayout tiledDivide(const CuteLayout& layout, const Tiler& tiler);
CuteLayout flatDivide(const CuteLayout& layout, const Tiler& tiler);

/// Each has copies of `block`, arranged as `tiler` is. Only strides of 0 give an offset twice.
CuteLayout logicalProduct(const CuteLayout& block, const Tiler& tiler);
CuteLayout zippedProduct(const CuteLayout& block, const Tiler& tiler);
CuteLayout blockedProduct(const CuteLayout& block, const CuteLayout& tiler);
CuteLayout rakedProduct(const CuteLayout& block, const CuteLayout& tiler);

/// The open modes, from the offset of the others, as a tensor's slice is. With no open mode it has
/// size 1.
CuteLayout slice(const CuteLayout& layout, const Coordinate& coordinate);
/// The same function, with a mode for each number of `coordinate`, whatever its value.
CuteLayout splitModes(const CuteLayout& layout, const Coordinate& coordinate);

/// A point at which two layouts differ, with both values, or their shapes if those differ.
std::optional<std::string> difference(const CuteLayout& a, const CuteLayout& b);

/// One operand of a TiledCopy (S or D) or of a TiledMMA (A, B or C), read from what it prints.
class Tiled {
 public:
  /// A copy whose sides are alike needs no `operand`. Throws Error, located in `text`.
  Tiled(std::string_view text, std::string_view operand);
  static bool isPrintedIn(std::string_view text);

  const Shape& tile() const { return tile_; }
  /// From (thread, value) to the column-major index in the tile.
  CuteLayout threadValues() const;
  /// A thread's part of a tensor, as partition_S or partition_A gives it.
  CuteLayout partition(const CuteLayout& tensor, std::int64_t thread) const;

 private:
  void readCopy(std::string_view text, std::string_view operand);
  void readMma(std::string_view text, std::string_view operand);
  /// From (thread, (value, repeat of each mode...)).
  CuteLayout spread(const CuteLayout& tensor) const;

  Shape tile_;
  Tiler tiler_;
  CuteLayout
      atom_;  ///< From (thread, value): of a copy into its tile, and of an MMA into `shape_`.
  Shape shape_;
  std::optional<CuteLayout> threadsVmnk_;
  std::pair<int, int> axes_;  ///< The operand's, among the modes of `threadsVmnk_`.
};

}  // namespace layoutcheck::cute
