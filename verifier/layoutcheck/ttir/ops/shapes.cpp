#include <layoutcheck/ttir/ops/shapes.h>

#include <layoutcheck/machine/scalars.h>
#include <layoutcheck/ttir/ops/elementwise.h>

#include <numeric>
#include <random>

namespace layoutcheck::ttir {

Reordering::Reordering(std::int64_t size, int choice) {
  if (choice == 0) return;
  places_.resize(size);
  std::iota(places_.rbegin(), places_.rend(), 0);
  std::minstd_rand random(choice);
  for (std::int64_t i = size - 1; i > 0 && choice > 1; --i)
    std::swap(places_[i], places_[random() % (i + 1)]);
}

Tensor Reordering::of(const Tensor& tensor) const {
  if (places_.empty()) return tensor;
  const std::int64_t row = tensor.size() / std::ssize(places_);
  std::vector<std::int64_t> all(tensor.size());
  for (std::int64_t i = 0; i < tensor.size(); ++i) all[i] = places_[i / row] * row + i % row;
  return picked(tensor.dense(), tensor.shape(), all);
}

Tensor picked(const Tensor& tensor, const Shape& shape, std::span<const std::int64_t> places) {
  std::vector<WideValue> values;
  for (const std::int64_t place : places) values.push_back(tensor[place]);
  return Tensor::ofValues(tensor.element(), shape, values);
}

Tensor transposedAsAsked(const Step& step, const Tensor& tensor) {
  const Shape order = step.numbers("order");
  Shape axes(tensor.rank());
  std::iota(axes.begin(), axes.end(), 0);
  step.require(std::ranges::is_permutation(order, axes), "its order is no order of its axes");
  return tensor.transposed(order);
}

Tensor reshapedAsAsked(const Step& step, const Tensor& tensor) {
  const Shape& shape = step.resultType().shape;
  step.require(sizeOf(shape) == tensor.size(), "its result has another size");
  return tensor.reshaped(shape);
}

std::optional<Tensor> sliceWithin(const Tensor& tensor, const Shape& starts, const Shape& shape) {
  if (std::ssize(starts) != tensor.rank() || std::ssize(shape) != tensor.rank())
    return std::nullopt;
  for (int d = 0; d < tensor.rank(); ++d)
    if (starts[d] < 0 || starts[d] > tensor.shape()[d] - shape[d]) return std::nullopt;
  return tensor.slice(starts, shape);
}

Tensor gatheredAlong(const Step& step, const Tensor& tensor, const Tensor& indices, int axis,
                     WideValue outside) {
  step.require(indices.rank() == tensor.rank(), "its indices have another rank");
  for (int d = 0; d < tensor.rank(); ++d)
    step.require(d == axis || indices.shape()[d] <= tensor.shape()[d], "its indices are too many");
  Shape strides = tensor.strides();
  const std::int64_t stride = std::exchange(strides[axis], 0);
  const std::vector<std::int64_t> starts = placesOf(indices.shape(), strides);
  const Tensor dense = indices.dense();
  std::vector<WideValue> values(starts.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool isUndefined = tensors::isUndefined(step.in.store.taintOf(dense[i].low));
    const std::uint64_t index = isUndefined ? UINT64_MAX : step.bitsOf(dense[i], "an index");
    values[i] = index < static_cast<std::uint64_t>(tensor.shape()[axis])
                    ? tensor[starts[i] + index * stride]
                    : outside;
  }
  return Tensor::ofValues(tensor.element(), indices.shape(), values);
}

Tensor unpackedFp4(const Step& step, const Tensor& bytes, int axis) {
  step.require(bytes.element().bits() == 8, "it needs bytes");
  const auto nibbles = [&](int at) {
    return Aligned(step, {bytes}).map({Scalar::E2M1}, [&](WideValue byte, WideValue, WideValue) {
      return WideValue{machine::extractBits(step.in.store, byte.low, at, 4)};
    });
  };
  Shape shape = bytes.shape();
  shape[axis] *= 2;
  return stacked(std::array{nibbles(0), nibbles(4)}, axis + 1).reshaped(shape);
}

void passOn(Step& step) { step.giveAll(step.operands()); }

namespace {

void makeRange(Step& step) {
  const Type& type = step.resultType();
  const std::int64_t start = step.number("start");
  step.require(type.shape == Shape{step.number("end") - start}, "its ends do not fit its type");
  std::vector<std::uint64_t> numbers(type.shape[0]);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = static_cast<std::uint32_t>(start + i);
  step.give(Tensor::ofNumbers({}, type.shape, std::move(numbers)));
}

void broadcast(Step& step) {
  const Tensor& tensor = step.tensor(0);
  const Shape& shape = step.resultType().shape;
  if (step.op.name == "tt.splat" && tensor.rank() > 0) step.unmodelled("a splat within a region");
  step.require(tensor.rank() == 0 || tensor.rank() == std::ssize(shape), "it changes the rank");
  for (int d = 0; d < tensor.rank(); ++d)
    step.require(tensor.shape()[d] == 1 || tensor.shape()[d] == shape[d], "its shapes do not fit");
  step.give(tensor.broadcastTo(shape));
}

void unsplat(Step& step) {
  step.require(step.tensor(0).size() == 1, "it needs one element");
  step.give(step.tensor(0).reshaped({}));
}

void expandDims(Step& step) {
  const Tensor& tensor = step.tensor(0);
  const int axis = step.axis(tensor.rank() + 1);
  Shape shape = tensor.shape(), strides = tensor.strides();
  shape.insert(shape.begin() + axis, 1);
  strides.insert(strides.begin() + axis, 0);
  step.give(tensor.view(shape, strides));
}

Tensor inAnyOrder(const Step& step, const Tensor& tensor) {
  const Reordering order(tensor.size(), step.choice("give its elements in any order"));
  return order.of(tensor.reshaped({tensor.size()}));
}

void reshape(Step& step) {
  // With `efficient_layout`, a pass has chosen layouts that keep each row together.
  const bool isFree = step.has("allow_reorder") && !step.has("efficient_layout");
  step.give(reshapedAsAsked(step, isFree ? inAnyOrder(step, step.tensor(0)) : step.tensor(0)));
}

Tensor pairAlong(const Step& step, int axis) {
  const std::array parts{step.tensor(0), step.tensor(1)};
  step.require(parts[0].shape() == parts[1].shape() && parts[0].element() == parts[1].element(),
               "its operands have different types");
  return stacked(parts, axis);
}

void concatenate(Step& step) {
  step.give(reshapedAsAsked(step, inAnyOrder(step, pairAlong(step, 0))));
}

void join(Step& step) { step.give(pairAlong(step, step.tensor(0).rank())); }

void split(Step& step) {
  const Tensor& tensor = step.tensor(0);
  step.require(tensor.rank() > 0 && tensor.shape().back() == 2, "its last size is not 2");
  const Shape shape(tensor.shape().begin(), tensor.shape().end() - 1), strides = tensor.strides();
  const Shape outer(strides.begin(), strides.end() - 1);
  step.giveAll({tensor.view(shape, outer), tensor.view(shape, outer, strides.back())});
}

void transpose(Step& step) {
  // Early releases transpose a memdesc with this op too.
  if (const auto* view = std::get_if<MemoryView>(&step.operand(0)))
    return step.give(MemoryView{view->allocation, transposedAsAsked(step, view->cells).dense()});
  step.give(transposedAsAsked(step, step.tensor(0)));
}

void gather(Step& step) {
  const Tensor& tensor = step.tensor(0);
  step.give(gatheredAlong(step, tensor, step.tensor(1), step.axis(tensor.rank()),
                          step.undefined(tensor.element().type, "an index that is out of range")));
}

void histogram(Step& step) {
  const Type& type = step.resultType();
  const std::uint64_t bins = sizeOf(type.shape);
  const Tensor keys = step.tensor(0).dense();
  const Tensor mask = (step.count() > 1 ? step.tensor(1) : constant(Scalar::U1, 1));
  const Aligned in(step, {keys, mask});
  std::vector<std::uint64_t> counts(bins);
  for (std::size_t i = 0; i < in.size; ++i) {
    if (step.bitsOf(in.operands[1][i * in.steps[1]], "a mask") == 0) continue;
    const std::uint64_t key = step.bitsOf(keys[i], "the bin of a histogram");
    // Early releases look only at the low bits.
    if (key < bins || step.choice("count a value that fits no bin") == 1) ++counts[key % bins];
  }
  step.give(Tensor::ofNumbers(type.element, type.shape, std::move(counts)));
}

void fp4ToFloats(Step& step) {
  const Tensor& bytes = step.tensor(0);
  step.give(convert(step, unpackedFp4(step, bytes, step.axis(bytes.rank())),
                    step.resultType().element.type));
}

constexpr OpRow kShapeOps[] = {
    {"tt.make_range", makeRange, true},
    {"tt.splat", broadcast, true},
    {"tt.broadcast", broadcast, true},
    {"tt.unsplat", unsplat, true},
    {"tt.expand_dims", expandDims, true},
    {"tt.reshape", reshape, true},
    {"tt.cat", concatenate, true},
    {"tt.join", join, true},
    {"tt.split", split, true},
    {"tt.trans", transpose, true},
    {"tt.gather", gather, true},
    {"tt.histogram", histogram, true},
    {"ttg.fp4_to_fp", fp4ToFloats, true},
    {"ttg.convert_layout", passOn, true},
    {"gluon.set_auto_layout", passOn, true},
};

}  // namespace

OpRows shapeOps() { return kShapeOps; }

}  // namespace layoutcheck::ttir
