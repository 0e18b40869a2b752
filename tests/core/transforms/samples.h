// Small random layouts, and thread-locality by visiting every point.
#pragma once

#include <layoutcheck/transforms/transformed.h>

#include <algorithm>
#include <random>

namespace layoutcheck::testing {

class LayoutSampler {
 public:
  explicit LayoutSampler(unsigned seed) : random_(seed) {}

  int below(std::int64_t bound) { return static_cast<int>(random_() % bound); }

  Shape shape(int rank, int maxBits) {
    Shape sizes;
    for (int axis = 0; axis < rank; ++axis) sizes.push_back(std::int64_t{1} << below(maxBits + 1));
    return sizes;
  }

  /// Covers the shape with one-hot bases and a few copies. Two bits number the threads.
  Layout layout(const Shape& shape) {
    const Layout frame({}, axesOf(shape), {});
    std::vector<Word> columns(below(2));
    for (int bit = 0; bit < frame.outBits(); ++bit) columns.push_back(Word{1} << bit);
    columns.resize(std::max<std::size_t>(columns.size(), 2));
    for (std::size_t i = columns.size(); i > 1; --i) std::swap(columns[i - 1], columns[below(i)]);
    return ofColumns(shape, columns);
  }

  /// One basis is XORed with another, so that it has several bits.
  Layout swizzled(const Layout& layout) {
    std::vector<Word> columns(layout.columns().begin(), layout.columns().end());
    columns[below(columns.size())] ^= columns[below(columns.size())];
    return ofColumns(layout.shape(), columns);
  }

  /// The last two columns are the lane's and the warp's.
  static Layout ofColumns(const Shape& shape, const std::vector<Word>& columns) {
    const int registerBits = static_cast<int>(columns.size()) - 2;
    return {{{kRegister, registerBits}, {kLane, 1}, {kWarp, 1}}, axesOf(shape), Words(columns)};
  }

 private:
  std::mt19937 random_;
};

inline Coordinates plus(Coordinates element, const Coordinates& offsets) {
  for (std::size_t axis = 0; axis < element.size(); ++axis) element[axis] += offsets[axis];
  return element;
}

/// The lowest slot of `source` that holds wanted(thread) in every thread, or -1.
template <class Wanted>
std::int64_t commonSlot(const Layout& source, Wanted wanted) {
  for (std::int64_t slot = 0; slot < source.slots(); ++slot) {
    std::int64_t thread = 0;
    while (thread < source.threads() && source.element(thread, slot) == wanted(thread)) ++thread;
    if (thread == source.threads()) return slot;
  }
  return -1;
}

/// Whether related(source element, operand, result element) holds wherever the map points.
template <class Related>
bool mapRelates(const Layout& source, const Transformed& result, Related related) {
  for (std::int64_t slot = 0; slot < result.layout().slots(); ++slot) {
    const SourceRegister from = result.registers()[slot];
    for (std::int64_t thread = 0; thread < source.threads(); ++thread) {
      if (!related(source.element(thread, from.slot), from.operand,
                   result.layout().element(thread, slot))) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace layoutcheck::testing
