#include <fmt/format.h>
#include <layoutcheck/transforms/columns.h>
#include <layoutcheck/ttgir/checks/buffer_layout.h>

#include <algorithm>

namespace layoutcheck::ttgir {

Shape allocatedShape(const Type& memory) {
  return {memory.allocation.end() - std::ssize(memory.shape), memory.allocation.end()};
}

Layout bufferLayout(const Type& memory) {
  demand(!memory.isInTensorMemory(), "the op needs shared memory, not {}", memory.brief());
  Shape shape = allocatedShape(memory);
  for (std::int64_t& size : shape) size = static_cast<std::int64_t>(std::bit_ceil(Word(size)));
  const std::int64_t missing = std::ssize(shape) - std::ssize(memory.layout->outs());
  if (missing < 0) {
    throw Undecided{"the view has fewer axes than its encoding, so its offsets are not known"};
  }
  Shape one = shape;
  std::fill_n(one.begin(), missing, 1);
  Layout layout = memory.layout->reshapeOuts(axesOf(one));
  for (std::int64_t axis = missing; axis-- > 0;) {
    layout *= Layout::identity(shape[axis], kOffset, layout.outs()[axis].name);
  }
  return layout;
}

void requirePlacement(const Layout& implied, const Type& source, const Type& view) {
  const Layout given = bufferLayout(view);
  demand(implied.shape() == given.shape(), "the view's allocation must be {}, not {}",
         shapeText(implied.shape()), shapeText(given.shape()));
  for (const Name& in : {kOffset, kBlock, kPartition}) {
    demand(implied.inBits(in) == given.inBits(in), "the view has {} values of {}, not {}",
           given.inSize(in), in.view(), implied.inSize(in));
    for (int bit = 0; bit < given.inBits(in); ++bit) {
      demand(implied.basis(in, bit) == given.basis(in, bit),
             "a view moves no data, but this one expects {} at {} {}, where {} lies",
             toString(given.basis(in, bit)), in.view(), std::int64_t{1} << bit,
             toString(implied.basis(in, bit)));
    }
  }
  demand(std::ranges::equal(paddingOf(*source.encoding), paddingOf(*view.encoding)),
         "a view moves no data, but this one expects other padding");
}

bool isRowMajor(const Layout& buffer) {
  std::size_t axis = buffer.outs().size() - 1;
  std::int64_t step = 1;
  for (int bit = 0; bit < buffer.inBits(kOffset); ++bit, step *= 2) {
    const Coordinates basis = buffer.basis(kOffset, bit);
    // A CTA may hold only the start of an axis.
    while (basis[axis] == 0 && axis > 0) {
      --axis;
      step = 1;
    }
    Coordinates wanted(basis.size());
    wanted[axis] = step;
    if (basis != wanted) return false;
  }
  return true;
}

bool isOneRun(const Type& memory) {
  const Shape allocated = allocatedShape(memory);
  bool inner = false;
  for (std::size_t axis = 0; axis < allocated.size(); ++axis) {
    if (inner && memory.shape[axis] != allocated[axis]) return false;
    inner = inner || memory.shape[axis] > 1;
  }
  return true;
}

std::int64_t sizeInOneCta(const Type& type, std::size_t axis) {
  const Layout layout = type.isMemory() ? bufferLayout(type) : *type.layout;
  Subspace split;
  for (int bit = 0; bit < layout.inBits(kBlock); ++bit)
    split.insert(layout.basis(kBlock, bit)[axis]);
  return type.shape[axis] >> split.dimension();
}

void requireBarrier(const TypedOp& op, const Type& memory) {
  const std::int64_t most = std::max<std::int64_t>(op.context.blocks, 1);
  demand(memory.element == "i64" && memory.shape.size() == 1 &&
             (memory.shape[0] <= most || op.context.blocks == 0),
         "a barrier is one i64 for each CTA at most, not {}", memory.brief());
  if (!memory.layout) return;
  Word next = 1;
  for (const Word column : memory.layout->columns(kBlock)) {
    demand(column == 0 || column == next, "the CTAs must have their barriers in their own order");
    if (column != 0) next *= 2;
  }
}

void requireOwnBarriers(const TypedOp& op, const Type& barrier, bool pairsMayShare) {
  requireBarrier(op, barrier);
  if (!barrier.layout) return;
  const std::span<const Word> owners = barrier.layout->columns(kBlock);
  const std::size_t first = pairsMayShare && !owners.empty() ? 1 : 0;
  op.requireUnless(std::ranges::count(owners.subspan(first), Word{0}) == 0, TritonReleases::upTo(7),
                   pairsMayShare ? "each pair of CTAs needs a barrier of its own"
                                 : "each CTA needs a barrier of its own");
}

}  // namespace layoutcheck::ttgir
