// A tensor in registers. It never changes, and is cheap to copy.
//
// What is the same all along an axis is stored once, so that a splat costs nothing, and arithmetic
// on a broadcast row costs one row.
#pragma once

#include <layoutcheck/tensors/value.h>
#include <layoutcheck/ttir/state/types.h>

#include <memory>
#include <span>
#include <vector>

namespace layoutcheck::ttir {

using tensors::Value;
using tensors::WideValue;

constexpr WideValue wordsOf(std::uint64_t bits) { return {bits & 0xffffffff, bits >> 32}; }
constexpr std::int64_t signedValue(std::uint64_t bits, int width) {
  return static_cast<std::int64_t>(bits << (64 - width)) >> (64 - width);
}

class Tensor {
 public:
  /// The elements are row-major, in the shape `stored` if that is given.
  static Tensor ofNumbers(Element element, Shape shape, std::vector<std::uint64_t> numbers,
                          std::optional<Shape> stored = {});
  static Tensor ofValues(Element element, Shape shape, std::span<const WideValue> values,
                         std::optional<Shape> stored = {});
  static Tensor filled(Element element, WideValue value, const Shape& shape = {});

  const Element& element() const { return element_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  std::int64_t size() const { return sizeOf(shape_); }

  /// The shape, with 1 for each axis that is stored once.
  const Shape& stored() const { return stored_; }
  std::size_t storedSize() const { return cells_->low.size(); }
  /// Whether every element is a number.
  bool isPlain() const { return cells_->plain; }
  /// The stored elements of a plain tensor.
  const std::uint64_t* numbers() const { return cells_->low.data(); }
  /// A stored element.
  WideValue operator[](std::size_t i) const {
    if (cells_->plain) return wordsOf(cells_->low[i]);
    return {cells_->low[i], cells_->high.empty() ? 0 : cells_->high[i]};
  }
  /// Between stored elements, and 0 along an axis that is stored once.
  Shape strides() const;

  /// The same bits.
  Tensor as(Element element) const;
  /// Stored in that shape, which is at least `stored()` along each axis.
  Tensor storedAs(const Shape& stored) const;
  Tensor dense() const { return storedAs(shape_); }
  /// Of the same size, in row-major order.
  Tensor reshaped(Shape shape) const;
  /// From a scalar, or from a shape that differs only by sizes of 1.
  Tensor broadcastTo(Shape shape) const;
  Tensor transposed(const Shape& order) const;
  Tensor slice(const Shape& starts, Shape shape) const;
  /// The stored elements at `start` plus the sum of the coordinates times `strides`.
  Tensor view(Shape shape, const Shape& strides, std::int64_t start = 0) const;

 private:
  struct Cells {
    std::vector<std::uint64_t> low;  ///< If they are plain, all 64 bits.
    std::vector<Value> high = {};    ///< of 64-bit elements that are not plain
    bool plain = true;
  };

  Tensor gathered(Shape shape, Shape stored, const Shape& strides, std::int64_t start) const;

  Element element_;
  Shape shape_;
  Shape stored_;
  std::shared_ptr<const Cells> cells_;
};

/// `start` plus the sum of the coordinates times `strides`, for each point in row-major order.
std::vector<std::int64_t> placesOf(const Shape& shape, const Shape& strides,
                                   std::int64_t start = 0);
/// The parts, of one shape, side by side along a new axis.
Tensor stacked(std::span<const Tensor> parts, int axis);
/// The order that moves axis `from` to `to`.
Shape movingAxis(int rank, int from, int to);

}  // namespace layoutcheck::ttir
