// Views of shared memory. A view moves no data, so its type must find each element where its source
// has put it.
#include <fmt/format.h>
#include <layoutcheck/transforms/columns.h>
#include <layoutcheck/transforms/shape_ops.h>
#include <layoutcheck/transforms/tiles.h>
#include <layoutcheck/ttgir/checks/buffer_layout.h>
#include <layoutcheck/ttgir/checks/shape_checks.h>
#include <layoutcheck/ttgir/checks/tensor_buffer.h>

#include <algorithm>
#include <cmath>

namespace layoutcheck::ttgir {
namespace {

const Type& viewOf(const TypedOp& op) {
  const Type& view = op.result(Type::Kind::Memory);
  op.expectCounts(op.operands.size(), 1);
  for (const Type* type : {&op.memory(), &view}) {
    if (type->state == Type::State::Open) throw Undecided{"the encoding is not chosen yet"};
    demand(type->layout.has_value(), "the descriptor has no encoding");
  }
  return view;
}

bool isWhole(const Type& memory) { return allocatedShape(memory) == memory.shape; }

void requireSameMutability(const Type& source, const Type& view) {
  demand(source.isMutable == view.isMutable, "only one of the source and its view is mutable");
}

/// The axes of an allocation that a view no longer has are handed on unchanged.
void requireSameBuffers(const Type& source, const Type& view) {
  const auto buffers = [](const Type& type) {
    return Shape(type.allocation.begin(), type.allocation.end() - std::ssize(type.shape));
  };
  demand(buffers(view).empty() || buffers(view) == buffers(source),
         "the view's allocation is not its source's");
}

/// Triton finds slice i at i times the size of a slice, so the first axes must be the slowest.
void requireSlicesInTurn(const Type& source, const Type& view) {
  const std::size_t dropped = source.shape.size() - view.shape.size();
  const auto rank = static_cast<std::size_t>(source.encoding->rank());
  if (source.encoding == view.encoding && rank <= view.shape.size()) return;
  const Layout whole = bufferLayout(source);
  Layout stacked = bufferLayout(view);
  Shape shape = stacked.shape();
  shape.insert(shape.begin(), dropped, 1);
  stacked = stacked.reshapeOuts(axesOf(shape));
  for (std::size_t axis = dropped; axis-- > 0;) {
    stacked *= Layout::identity(whole.shape()[axis], kOffset, whole.outs()[axis].name);
  }
  requirePlacement(stacked, view, source);
}

void requireInside(const TypedOp& op, std::size_t operand, std::int64_t size, std::int64_t whole) {
  const std::optional<std::int64_t> start = op.constantAt(operand);
  demand(!start || (*start >= 0 && *start <= whole - size),
         "the view starts at {} and takes {}, but the axis has only {}", start.value_or(0), size,
         whole);
}

void checkIndex(TypedOp& op) {
  const Type& source = op.memory();
  const Type& view = viewOf(op);
  op.expectCounts(2, 1);
  requireSameElement(source, view);
  demand(source.shape.size() > 1, "the view would have no axis");
  requireInside(op, 1, 1, source.shape[0]);
  requireShape(view, Shape(source.shape.begin() + 1, source.shape.end()));
  const Shape allocated = allocatedShape(source);
  demand(allocatedShape(view) == Shape(allocated.begin() + 1, allocated.end()),
         "the view's allocation is not its source's");
  requireSlicesInTurn(source, view);
  op.requireUnless(view.allocation.size() == view.shape.size(), TritonReleases::upTo(5),
                   "a buffer that is picked by its index is an allocation of its own");
  op.requireUnless(isWhole(view), {}, "only whole buffers can be picked by their index");
  op.requireUnless(source.allocation == source.shape, TritonReleases::from(9),
                   "a view cannot be indexed");
}

/// Until Triton 3.4, one op with offsets that are values did what index and subslice do now.
void checkSubview(TypedOp& op) {
  const Type& source = op.memory();
  const Type& view = viewOf(op);
  const std::size_t rank = source.shape.size();
  requireSameElement(source, view);
  demand(op.operands.size() == rank + 1 && view.shape.size() <= rank,
         "a view of {} needs {} offsets, and no more axes", shapeText(source.shape), rank);
  Shape sizes = view.shape;
  sizes.insert(sizes.begin(), rank - sizes.size(), 1);
  refuteIf(checkSliceBounds(source.shape, Coordinates(rank), sizes));
  for (std::size_t axis = 0; axis < rank; ++axis) {
    requireInside(op, axis + 1, sizes[axis], source.shape[axis]);
  }
  // These releases keep the source's strides at run time, and need not print the allocation.
  const Shape allocated = allocatedShape(view);
  demand(
      isWhole(view) || std::equal(allocated.rbegin(), allocated.rend(), source.allocation.rbegin()),
      "the view's allocation is not its source's");
  demand(!source.isInTensorMemory() ||
             std::equal(sizes.end() - 2, sizes.end(), source.shape.end() - 2),
         "only whole buffers of tensor memory can be picked by their offsets");
  if (source.encoding == view.encoding) return;
  demand(view.shape.size() < rank, "the view has another encoding than its source");
  requireSlicesInTurn(source, view);
}

/// Triton adds a part's start to the address, so each step between parts must be one bit of it.
void requireCutAcrossSwizzle(const TypedOp& op, const Type& source, const Type& view) {
  const Layout buffer = bufferLayout(source);
  const LinearSolver offsets(buffer.columns(kOffset));
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    Coordinates step(view.shape.size());
    for (step[axis] = std::bit_ceil(Word(view.shape[axis])); step[axis] < source.shape[axis];
         step[axis] *= 2) {
      const std::optional<Word> offset = offsets.solve(buffer.pack(step));
      op.requireUnless(!offset || std::has_single_bit(*offset), {},
                       "a view cannot cut through the pattern of a swizzle");
    }
  }
}

/// A view that claims to be a whole buffer loses its offsets, and is laid out for its own shape.
/// That is right only for the start of its source.
bool isStartOf(const Type& source, const Type& view, const Coordinates& offsets) {
  if (!isWhole(source) || !isWhole(view) || offsets != Coordinates(offsets.size())) return false;
  const Layout whole = bufferLayout(source);
  const Layout part = bufferLayout(view);
  for (const Name& in : {kOffset, kBlock, kPartition}) {
    for (int bit = 0; bit < part.inBits(in); ++bit) {
      if (bit >= whole.inBits(in) || part.basis(in, bit) != whole.basis(in, bit)) return false;
    }
  }
  return true;
}

void checkSubslice(TypedOp& op) {
  const Type& source = op.memory();
  const Type& view = viewOf(op);
  const Coordinates offsets = integersOf(op.module, op.required({"offsets", "[]"}));
  requireSameElement(source, view);
  refuteIf(checkSliceBounds(source.shape, offsets, view.shape));
  demand(source.encoding == view.encoding, "the view has another encoding than its source");
  demand(allocatedShape(view) == allocatedShape(source) || isStartOf(source, view, offsets),
         "the view's allocation must be its source's, {}, not {}",
         shapeText(allocatedShape(source)), shapeText(allocatedShape(view)));
  // The offset is XORed onto each coordinate, which adds it only if they share no bit.
  const std::size_t buffers =
      offsets.size() - std::min(offsets.size(), source.layout->outs().size());
  for (std::size_t axis = buffers; axis < offsets.size(); ++axis) {
    demand(offsets[axis] % view.shape[axis] == 0,
           "the view starts at {} along axis {}, which is no multiple of its size, {}",
           offsets[axis], axis, view.shape[axis]);
  }
  if (buffers > 0 && !paddingOf(*source.encoding).empty()) {
    throw Undecided{"the padding between the buffers of such a view is not modelled"};
  }
  requireCutAcrossSwizzle(op, source, view);
}

void checkTransposedView(TypedOp& op) {
  const Type& source = op.memory();
  const Type& view = viewOf(op);
  const Coordinates order = requireTransposedShape(op, source, view);
  requireSameMutability(source, view);
  requireSameBuffers(source, view);
  requirePlacement(layoutOrRefute(transpose(bufferLayout(source), order)), source, view);
  requireTransposedFields(op, source, view, order);
}

void checkReshapedView(TypedOp& op) {
  const Type& source = op.memory();
  const Type& view = viewOf(op);
  requireSameElement(source, view);
  requireSameCount(op, source, view);
  requireSameMutability(source, view);
  requireSameBuffers(source, view);
  demand(isWhole(source) && isWhole(view), "a part of a buffer cannot be reshaped");
  if (!std::ranges::all_of(source.shape, [](std::int64_t size) { return isPowerOfTwo(size); })) {
    throw Undecided{"a reshape of a number of buffers that is no power of two is not modelled"};
  }
  requirePlacement(layoutOrRefute(reshape(bufferLayout(source), view.shape)), source, view);
}

/// What one CTA holds of the view's allocation, padding included, if that has this shape.
double bitsTakenBy(const Type& memory, const Shape& shape) {
  const std::size_t rank = std::min(memory.shape.size(), memory.layout->outs().size());
  const std::int64_t last = memory.layout->inSize(kOffset) - 1;
  double elements = static_cast<double>(paddedOffset(paddingOf(*memory.encoding), last)) + 1;
  // The layout's first axis is rounded up to a power of two.
  elements /= static_cast<double>(memory.layout->outs()[0].size());
  for (std::size_t axis = 0; axis + rank <= memory.shape.size(); ++axis) {
    elements *= static_cast<double>(shape[axis]);
  }
  return elements * memory.bits;
}

/// The allocation's shape, but with only the view's own buffers.
Shape spannedShape(const Type& memory) {
  Shape shape = allocatedShape(memory);
  const std::int64_t buffers = std::ssize(shape) - std::ssize(memory.layout->outs());
  if (buffers > 0) shape[0] = memory.shape[0];
  return shape;
}

/// The bits from the view's start that are all its own.
double bitsInFirstRun(const Type& memory) {
  if (spannedShape(memory) == memory.shape) return bitsTakenBy(memory, memory.shape);
  demand(paddingOf(*memory.encoding).empty(), "a part of a padded buffer cannot be reinterpreted");
  const Layout buffer = bufferLayout(memory);
  const auto inView = [&](Word column) {
    return std::ranges::equal(buffer.unpack(column), memory.shape, std::less());
  };
  demand(std::ranges::all_of(buffer.columns(kBlock), inView),
         "a part that only some CTAs hold cannot be reinterpreted");
  const std::span<const Word> offsets = buffer.columns(kOffset);
  return std::ldexp(memory.bits,
                    static_cast<int>(std::ranges::find_if_not(offsets, inView) - offsets.begin()));
}

std::string overrunInSharedMemory(const Type& source, const Type& view) {
  const double taken = bitsTakenBy(view, spannedShape(view)), owned = bitsInFirstRun(source);
  if (taken <= owned) return "";
  return fmt::format("the view takes {} bytes, but its source only {}", taken / 8, owned / 8);
}

std::vector<Padding> paddingInBits(const Type& memory) {
  std::vector<Padding> inBits;
  for (const Padding& padding : paddingOf(*memory.encoding)) {
    inBits.push_back({padding.interval * memory.bits, padding.elements * memory.bits});
  }
  return inBits;
}

/// The bits take another meaning, so no element need stay. But the view must lie in its source.
void checkReinterpretation(TypedOp& op) {
  const Type& source = op.memory();
  const Type& view = viewOf(op);
  if (source.bits == 0 || view.bits == 0) throw Undecided{"an element's width is not known"};
  op.requireUnless(spannedShape(view) == view.shape, TritonReleases::upTo(7),
                   "a reinterpreted buffer is no part of a larger one");
  op.requireUnless(source.isMutable == view.isMutable, TritonReleases::upTo(7),
                   "a reinterpreted buffer is as mutable as its source");
  op.requireUnless(paddingInBits(source) == paddingInBits(view), TritonReleases::upTo(7),
                   "a reinterpreted buffer has its source's padding");
  const auto overrunOf = source.isInTensorMemory() || view.isInTensorMemory()
                             ? overrunInTensorMemory
                             : overrunInSharedMemory;
  const std::string overrun = overrunOf(source, view);
  if (overrun.empty()) {
    if (op.writers != TritonReleases::only(8)) return;
    demand(isWhole(source) && overrunOf(view, source).empty(),
           "in Triton 3.8, a reinterpreted buffer is all of its source's allocation");
    return;
  }
  const Index definer = op.module.values[op.op.operands[0]].op;
  // Until Triton 3.7 a view may reach into the rest of its source's allocation.
  const bool allocated = definer != kNoIndex && op.module.ops[definer].name.ends_with("_alloc");
  if (allocated || (op.writers & TritonReleases::upTo(7)).empty()) refute(overrun);
  throw Undecided{overrun + ", and what lies behind the source is not known"};
}

constexpr Obligation kViewOps[] = {
    {"ttg.memdesc_subslice", checkSubslice, 1, "offsets"},
    {"ttg.memdesc_trans", checkTransposedView, 1, "order"},
    {"ttg.memdesc_reshape", checkReshapedView, 1},
};

constexpr Obligation kDynamicViewOps[] = {
    {"ttg.memdesc_index", checkIndex, 2},
    {"ttg.memdesc_subview", checkSubview, 1},
    {"ttg.memdesc_reinterpret", checkReinterpretation, 1},
};

}  // namespace

OpFamily viewOps() { return {kViewOps}; }

/// These look at the ops that define their operands.
OpFamily dynamicViewOps() {
  return {.obligations = kDynamicViewOps, .shared = false, .takesTensorMemory = true};
}

}  // namespace layoutcheck::ttgir
