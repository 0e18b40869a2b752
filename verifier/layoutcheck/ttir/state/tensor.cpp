#include <layoutcheck/ttir/state/tensor.h>

#include <algorithm>
#include <numeric>

namespace layoutcheck::ttir {
namespace {

/// Calls `visit` with the place at which each row along the last axis starts.
template <class Visit>
void forEachRow(const Shape& shape, const Shape& strides, std::int64_t place, const Visit& visit) {
  Shape at(shape.size());
  for (std::ptrdiff_t axis = 0; axis >= 0;) {
    visit(place);
    for (axis = std::ssize(shape) - 2; axis >= 0; --axis) {
      place += strides[axis];
      if (++at[axis] < shape[axis]) break;
      place -= shape[axis] * strides[axis];
      at[axis] = 0;
    }
  }
}

template <class T, class Read>
std::vector<T> collect(const Shape& shape, const Shape& strides, std::int64_t start,
                       const Read& read) {
  std::vector<T> items(sizeOf(shape));
  const std::int64_t length = shape.empty() ? 1 : shape.back();
  const std::int64_t step = shape.empty() ? 0 : strides.back();
  T* next = items.data();
  forEachRow(shape, strides, start, [&](std::int64_t place) {
    for (std::int64_t i = 0; i < length; ++i) *next++ = read(place + i * step);
  });
  return items;
}

}  // namespace

Tensor Tensor::ofNumbers(Element element, Shape shape, std::vector<std::uint64_t> numbers,
                         std::optional<Shape> stored) {
  Tensor tensor;
  tensor.element_ = element;
  tensor.stored_ = stored ? std::move(*stored) : shape;
  tensor.shape_ = std::move(shape);
  tensor.cells_ = std::make_shared<const Cells>(Cells{std::move(numbers)});
  return tensor;
}

Tensor Tensor::ofValues(Element element, Shape shape, std::span<const WideValue> values,
                        std::optional<Shape> stored) {
  Value any = 0;
  for (const WideValue& value : values) any |= value.low | value.high;
  Cells cells{std::vector<std::uint64_t>(values.size()), {}, tensors::isNumber(any)};
  for (std::size_t i = 0; i < values.size(); ++i)
    cells.low[i] = cells.plain ? values[i].high << 32 | values[i].low : values[i].low;
  if (!cells.plain && element.bits() == 64) {
    cells.high.resize(values.size());
    std::ranges::transform(values, cells.high.begin(), &WideValue::high);
  }
  Tensor tensor;
  tensor.element_ = element;
  tensor.stored_ = stored ? std::move(*stored) : shape;
  tensor.shape_ = std::move(shape);
  tensor.cells_ = std::make_shared<const Cells>(std::move(cells));
  return tensor;
}

Tensor Tensor::filled(Element element, WideValue value, const Shape& shape) {
  return ofValues(element, shape, {&value, 1}, Shape(shape.size(), 1));
}

Shape Tensor::strides() const {
  Shape strides = stridesOf(stored_);
  for (std::size_t d = 0; d < strides.size(); ++d)
    if (stored_[d] == 1) strides[d] = 0;
  return strides;
}

Tensor Tensor::as(Element element) const {
  Tensor tensor = *this;
  tensor.element_ = element;
  return tensor;
}

Tensor Tensor::gathered(Shape shape, Shape stored, const Shape& strides, std::int64_t start) const {
  const auto from = [&](const std::vector<std::uint64_t>& words) {
    return collect<std::uint64_t>(stored, strides, start,
                                  [all = words.data()](std::int64_t at) { return all[at]; });
  };
  Cells cells{from(cells_->low), {}, cells_->plain};
  if (!cells_->high.empty()) cells.high = from(cells_->high);
  Tensor tensor;
  tensor.element_ = element_;
  tensor.shape_ = std::move(shape);
  tensor.stored_ = std::move(stored);
  tensor.cells_ = std::make_shared<const Cells>(std::move(cells));
  return tensor;
}

Tensor Tensor::storedAs(const Shape& stored) const {
  return stored == stored_ ? *this : gathered(shape_, stored, strides(), 0);
}

Tensor Tensor::view(Shape shape, const Shape& strides, std::int64_t start) const {
  Shape stored = shape;
  for (std::size_t d = 0; d < stored.size(); ++d)
    if (strides[d] == 0) stored[d] = 1;
  return gathered(std::move(shape), std::move(stored), strides, start);
}

Tensor Tensor::reshaped(Shape shape) const {
  Tensor tensor = storedSize() == 1 ? *this : dense();
  tensor.stored_ = storedSize() == 1 ? Shape(shape.size(), 1) : shape;
  tensor.shape_ = std::move(shape);
  return tensor;
}

Tensor Tensor::broadcastTo(Shape shape) const {
  Tensor tensor = *this;
  tensor.stored_.resize(shape.size(), 1);
  tensor.shape_ = std::move(shape);
  return tensor;
}

Tensor Tensor::transposed(const Shape& order) const {
  if (std::ranges::is_sorted(order)) return *this;
  const Shape own = strides();
  Shape shape, steps;
  for (const std::int64_t axis : order) {
    shape.push_back(shape_[axis]);
    steps.push_back(own[axis]);
  }
  return view(std::move(shape), steps);
}

Tensor Tensor::slice(const Shape& starts, Shape shape) const {
  const Shape steps = strides();
  return view(std::move(shape), steps,
              std::inner_product(starts.begin(), starts.end(), steps.begin(), std::int64_t{0}));
}

std::vector<std::int64_t> placesOf(const Shape& shape, const Shape& strides, std::int64_t start) {
  return collect<std::int64_t>(shape, strides, start, [](std::int64_t place) { return place; });
}

Tensor stacked(std::span<const Tensor> parts, int axis) {
  std::vector<WideValue> values;
  for (const Tensor& part : parts) {
    const Tensor dense = part.dense();
    for (std::size_t i = 0; i < dense.storedSize(); ++i) values.push_back(dense[i]);
  }
  Shape shape = parts[0].shape();
  shape.insert(shape.begin(), std::ssize(parts));
  return Tensor::ofValues(parts[0].element(), shape, values)
      .transposed(movingAxis(static_cast<int>(shape.size()), 0, axis));
}

Shape movingAxis(int rank, int from, int to) {
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return order;
}

}  // namespace layoutcheck::ttir
