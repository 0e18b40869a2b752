// Reductions, scans and maps. A region is written for single elements, and runs on whole slices.
#include <layoutcheck/ttir/ops/elementwise.h>
#include <layoutcheck/ttir/ops/shapes.h>

#include <algorithm>

namespace layoutcheck::ttir {
namespace {

using Tensors = std::vector<Tensor>;

/// Whether the region is one op for which order does not matter, in exact arithmetic.
bool commutesPlainly(const Step& step) {
  constexpr std::string_view kCommuting[] = {
      "arith.addf",     "arith.addi",  "arith.mulf",    "arith.muli",    "arith.andi",
      "arith.ori",      "arith.xori",  "arith.maxnumf", "arith.minnumf", "arith.maximumf",
      "arith.minimumf", "arith.maxsi", "arith.minsi",   "arith.maxui",   "arith.minui"};
  const ttgir::Listing& listing = step.in.listing;
  const std::vector<int>& ops = listing.blocks[step.region(0)].ops;
  return ops.size() == 2 && std::ranges::count(kCommuting, listing.ops[ops[0]].name) != 0;
}

/// Of tensors of one shape.
Tensors runRegion(const Step& step, const Tensors& arguments, std::size_t results) {
  const Shape& shape = arguments[0].shape();
  const Data yielded =
      step.in.evaluate(step.strand, step.region(0), {arguments.begin(), arguments.end()});
  step.require(yielded.size() == results, "its region gives another number of results");
  Tensors tensors;
  for (const Datum& each : yielded) {
    const Tensor& tensor = step.expect<Tensor>(each);
    step.require(tensor.rank() == 0 || tensor.shape() == shape, "its region gives a tensor");
    tensors.push_back(tensor.broadcastTo(shape));
  }
  return tensors;
}

Tensors combined(const Step& step, Tensors left, const Tensors& right) {
  left.insert(left.end(), right.begin(), right.end());
  return runRegion(step, left, right.size());
}

/// The op's operands, with its axis first.
Tensors alongAxis(const Step& step) {
  Tensors tensors = step.all<Tensor>();
  const Shape shape = step.tensor(0).shape();
  const int rank = step.tensor(0).rank(), axis = step.axis(rank);
  for (Tensor& each : tensors) {
    step.require(each.shape() == shape, "its operands have different shapes");
    each = each.transposed(movingAxis(rank, axis, 0));
  }
  return tensors;
}

/// `count` slices along the first axis, from `first` in steps of `every`.
Tensors slices(const Tensors& tensors, std::int64_t first, std::int64_t count, std::int64_t every) {
  Tensors parts;
  for (const Tensor& tensor : tensors) {
    Shape shape = tensor.shape(), strides = tensor.strides();
    const std::int64_t start = first * strides[0];
    shape[0] = count;
    strides[0] *= every;
    parts.push_back(tensor.view(shape, strides, start));
  }
  return parts;
}

/// A tree that joins neighbours, the earlier one on the left.
Tensors reduced(const Step& step, Tensors tensors) {
  for (std::int64_t length; (length = tensors[0].shape()[0]) > 1;) {
    if (length % 2 != 0)
      return combined(step, reduced(step, slices(tensors, 0, length - 1, 1)),
                      slices(tensors, length - 1, 1, 1));
    tensors = combined(step, slices(tensors, 0, length / 2, 2), slices(tensors, 1, length / 2, 2));
  }
  return tensors;
}

void reduce(Step& step) {
  Tensors tensors = alongAxis(step);
  if (!commutesPlainly(step)) {
    const Reordering order(tensors[0].shape()[0], step.choice("combine its elements in any order"));
    for (Tensor& each : tensors) each = order.of(each);
  }
  Data results;
  for (const Tensor& each : reduced(step, tensors))
    results.emplace_back(each.reshaped({each.shape().begin() + 1, each.shape().end()}));
  step.giveAll(std::move(results));
}

void scan(Step& step) {
  const Tensors tensors = alongAxis(step);
  const std::int64_t length = tensors[0].shape()[0];
  const bool backwards = step.has("reverse");
  // Any grouping is allowed. The other one takes each element with its neighbour first.
  const bool pairs = !commutesPlainly(step) && step.choice("group its elements in any way") != 0;
  const auto at = [&](std::int64_t i) {
    return slices(tensors, backwards ? length - 1 - i : i, 1, 1);
  };
  std::vector<Tensors> prefixes{at(0)};
  for (std::int64_t i = 1; i < length; ++i) {
    prefixes.push_back(pairs && i >= 2
                           ? combined(step, prefixes[i - 2], combined(step, at(i - 1), at(i)))
                           : combined(step, prefixes[i - 1], at(i)));
  }
  if (backwards) std::ranges::reverse(prefixes);
  const int rank = tensors[0].rank();
  Data results;
  for (std::size_t which = 0; which < tensors.size(); ++which) {
    Tensors parts;
    for (const Tensors& prefix : prefixes) parts.push_back(prefix[which]);
    results.emplace_back(stacked(parts, 0)
                             .reshaped(tensors[0].shape())
                             .transposed(movingAxis(rank, 0, step.axis(rank))));
  }
  step.giveAll(std::move(results));
}

/// The region may loop and branch by its elements, so it takes one group at a time.
void mapElements(Step& step) {
  const Shape shape = step.tensor(0).shape();
  const std::int64_t pack = step.number("pack"), size = sizeOf(shape);
  step.require(pack >= 1 && size % pack == 0, "its packing does not fit its size");
  const Reordering order(size, pack > 1 ? step.choice("pack any elements together") : 0);
  Tensors tensors = step.all<Tensor>();
  for (Tensor& each : tensors) {
    step.require(each.shape() == shape, "its operands have different shapes");
    each = each.dense();
  }
  const std::size_t count = step.outputTypes().size();
  std::vector<std::vector<WideValue>> values(count, std::vector<WideValue>(size));
  for (std::int64_t first = 0; first < size; first += pack) {
    Tensors scalars;
    for (const Tensor& each : tensors)
      for (std::int64_t i = 0; i < pack; ++i)
        scalars.push_back(Tensor::filled(each.element(), each[order[first + i]]));
    scalars = runRegion(step, scalars, count * pack);
    for (std::size_t i = 0; i < scalars.size(); ++i)
      values[i / pack][order[first + i % pack]] = scalars[i][0];
  }
  for (std::size_t i = 0; i < count; ++i)
    step.give(Tensor::ofValues(step.outputTypes()[i].element, shape, values[i]), i);
}

constexpr OpRow kRegionOps[] = {{"tt.reduce", reduce, true},
                                {"tt.scan", scan, true},
                                {"tt.map_elementwise", mapElements, true}};

}  // namespace

OpRows regionOps() { return kRegionOps; }

}  // namespace layoutcheck::ttir
