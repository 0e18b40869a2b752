// Views of tensor memory, and copies into it. A view is only an address, to which the view's own
// layout is added.
#include <fmt/format.h>
#include <layoutcheck/hardware/tensor_memory.h>
#include <layoutcheck/transforms/tiles.h>
#include <layoutcheck/ttgir/checks/buffer_layout.h>
#include <layoutcheck/ttgir/checks/matrix_addressing.h>
#include <layoutcheck/ttgir/checks/tensor_buffer.h>

#include <algorithm>
#include <cmath>

namespace layoutcheck::ttgir {
namespace {

/// No allocation has more elements along an axis.
constexpr std::int64_t kMaxSlicedSize = std::int64_t{kTensorColumns} * kColumnBits;

void requireSamePlaces(const TensorBuffer& source, const TensorBuffer& view,
                       const Coordinates& offsets, std::size_t axis, std::int64_t index) {
  Coordinates element(2), inSource = offsets;
  element[axis] = index;
  inSource[axis] += index;
  const TensorAddress expected = source.addressOf(offsets) + view.addressOf(element);
  demand(expected == source.addressOf(inSource),
         "a view moves no data, but this one looks for {} at {}, and the source has it at {}",
         toString(element), placeText(expected), placeText(source.addressOf(inSource)));
}

void checkPlacesOfSlice(const TypedOp& op, const TensorBuffer& source, const TensorBuffer& view,
                        const Coordinates& offsets) {
  view.requireShares(op, sharesOf(source.type()), "the source");
  const TensorAddress start = source.addressOf(offsets);
  demand(start.bit % kColumnBits == 0 && start.lane < kTensorLanesPerWarp,
         "an address names a column in the first warp's lanes, but the view starts at {}",
         placeText(start));
  for (const std::size_t axis : {0, 1}) {
    const std::int64_t size = view.share(axis);
    // Where no carry can arise, the powers of two stand for all.
    const bool aligned = offsets[axis] % std::bit_ceil(Word(size)) == 0;
    if (!aligned && size > kMaxSlicedSize) throw Undecided{"the view is larger than tensor memory"};
    for (std::int64_t index = 1; index < size; index = aligned ? 2 * index : index + 1) {
      requireSamePlaces(source, view, offsets, axis, index);
    }
  }
}

void checkTensorSlice(TypedOp& op) {
  op.expectCounts(1, 1);
  const TensorBuffer source(op.memory(), "the source");
  const TensorBuffer view(op.result(Type::Kind::Memory), "the view");
  const Type& whole = source.type();
  const Type& part = view.type();
  const std::int64_t rank = std::ssize(whole.shape);
  const Token* dim = op.op.attribute("dim");
  const std::int64_t axis = dim ? integerOf(op.module, *dim) : op.op.attribute("N") ? rank - 1 : 1;
  demand(axis >= 0 && axis < rank && std::ssize(part.shape) == rank,
         "the source and the view must both have an axis {}, and one rank", axis);
  Coordinates offsets(rank);
  offsets[axis] = integerOf(op.module, op.required({"offset", "N"}));
  Shape shape = whole.shape;
  shape[axis] = part.shape[axis];
  requireShape(part, shape, fmt::format("like the source but for axis {}, the view", axis));
  requireSameElement(whole, part);
  refuteIf(checkSliceBounds(whole.shape, offsets, part.shape));
  demand(whole.isMutable || !part.isMutable, "the view is mutable, but its source is not");
  checkPlacesOfSlice(op, source, view, {offsets.end() - 2, offsets.end()});
  op.requireUnless(whole.encoding == part.encoding && whole.allocation == part.allocation,
                   TritonReleases::upTo(7), "a view keeps its source's encoding and allocation");
  op.requireUnless(offsets[axis] % part.shape[axis] == 0,
                   TritonReleases::all() - TritonReleases::only(8),
                   "a view starts at a multiple of its size");
  op.requireUnless(rank == 2 && whole.encoding->as<TensorMemoryEncoding>(), TritonReleases::from(9),
                   "only one buffer can be sliced, and no scales");
}

/// The columns that a view has to itself, as a mask of the bits of `TensorAddress::bit`.
Word ownedBits(const TensorBuffer& memory) {
  const std::vector<Coordinates> steps = memory.columnSteps();
  Word mask = memory.type().bits - 1;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (memory.inView(steps[i])) mask |= Word(memory.type().bits) << i;
  }
  return mask;
}

/// From the first buffer's start to the start of the last.
double bitsBeforeLastBuffer(const TensorBuffer& memory) {
  const Type& type = memory.type();
  const double stride = std::ldexp(type.bits, static_cast<int>(memory.columnSteps().size()));
  return type.shape.size() > 2 ? static_cast<double>(type.shape[0] - 1) * stride : 0;
}

bool takesUpperHalves(const TensorBuffer& memory) {
  const Coordinates element = memory.inLane(kTensorLanesPerWarp / 2);
  // Scales are allocated whole lanes, whatever they fill.
  return !memory.type().encoding->as<TensorMemoryEncoding>() ||
         (element != Coordinates(2) && memory.inView(element));
}

/// Until Triton 3.5 scales are copied as they lie, whatever the source's shape. Whoever stored them
/// has put them in the order of tensor memory.
void requireChunks(const TypedOp& op, const Type& source, const TensorBuffer& destination) {
  op.requireUnless(false, TritonReleases::upTo(5), "a copy into tensor memory keeps its shape");
  demand(countOfElements(source) == countOfElements(destination.type()),
         "a buffer of {} does not fill scales of {}", shapeText(source.shape),
         shapeText(destination.shape()));
  demand(isRowMajor(bufferLayout(source)) && isOneRun(source),
         "chunks of scales must lie in their order, with no swizzle and no gaps");
  demand(destination.shape()[0] >= kTensorLanes && destination.shape()[1] >= 4,
         "a chunk has the scales of 128 rows and 4 groups, but there are only {}",
         shapeText(destination.shape()));
}

void checkTensorCopy(TypedOp& op) {
  tensorMemoryTarget(op.context);
  const TensorBuffer destination(op.memory(1), "the destination");
  requireSameElement(op.memory(0), destination.type());
  requireMutable(op, destination.type());
  requireCopyable(op, op.memory(0), destination);
  if (op.operands.size() > 2) requireBarrier(op, op.memory(2));
  if (destination.type().encoding->as<TensorMemoryEncoding>()) {
    op.requireUnless(destination.type().bits == kColumnBits, {},
                     "only 32-bit elements and scales are copied into tensor memory");
  }
}

constexpr Obligation kTensorViewOps[] = {
    {"ttng.tmem_subslice", checkTensorSlice, 1, "N offset dim"},
    {"ttng.tmem_copy", checkTensorCopy, 2},
};

}  // namespace

// tcgen05.cp reads a K-major matrix whose rows are the lanes, and whose columns are the columns.
void requireCopyable(const TypedOp& op, const Type& source, const TensorBuffer& destination) {
  const Type& target = destination.type();
  demand(source.layout && source.encoding->isShared() && paddingOf(*source.encoding).empty(),
         "tcgen05.cp reads shared memory without padding, not {}", source.brief());
  const bool scales = !target.encoding->as<TensorMemoryEncoding>();
  if (scales && (source.shape != target.shape || op.releaseIsIn(TritonReleases::upTo(5)))) {
    return requireChunks(op, source, destination);
  }
  demand(target.shape.size() == 2, "tcgen05.cp fills one buffer, not {}", shapeText(target.shape));
  requireShape(source, target.shape, fmt::format("like {}, the source", destination.role()));
  destination.requireShares(op, sharesOf(source), "the source");

  const Layout buffer = bufferLayout(source);
  const LinearSolver offsets(buffer.columns(kOffset));
  const TensorShape shape = scales ? TensorShape::Copy32x128b : TensorShape::Copy128x128b;
  const Shape tile{tensorShapeRows(shape), tensorShapeBytes(shape) * 8 / target.bits};
  StoredMatrix matrix{{}, {tile[0], 1}, target.bits};
  const auto addStep = [&](std::size_t axis, const Coordinates& element, bool needed) {
    const bool held = element != Coordinates(2) && destination.inView(element);
    demand(held || !needed, "tcgen05.cp fills {} lanes and 128 bits of each, but {} has gaps there",
           tile[0], destination.role());
    // Beyond the view, only the source's atoms matter.
    const bool inSource = std::ranges::equal(element, buffer.shape(), std::less());
    if (inSource) matrix.steps[axis].push_back(offsets.solve(buffer.pack(element)));
    if (held && axis == 1) matrix.shape[1] = std::int64_t{1} << matrix.steps[1].size();
  };
  for (std::int64_t lane = 1; lane < tile[0]; lane *= 2) addStep(0, destination.inLane(lane), true);
  std::vector<Coordinates> columns = destination.columnSteps();
  columns.resize(std::max<std::size_t>(columns.size(), floorLog2(tile[1])), Coordinates(2));
  for (std::size_t i = 0; i < columns.size(); ++i) addStep(1, columns[i], tile[1] >> i > 1);
  demand(matrix.isAddressable(tile, 1),
         "no matrix descriptor can address the source: in the order that {} must lie, it "
         "is not made of evenly spaced atoms of 8 rows",
         destination.role());
  const auto* nvmma = source.encoding->as<NvmmaSharedEncoding>();
  const auto* linear = source.encoding->as<SharedLinearEncoding>();
  demand(!linear || linear->alignment >= tensorShapeBytes(shape),
         "a matrix descriptor counts in 16 bytes, but the source is aligned only to {}",
         linear ? linear->alignment : 0);
  op.requireUnless(!nvmma || (nvmma->swizzleBytes == 0) == scales, {},
                   "an nvmma_shared source is swizzled unless it holds scales");
}

std::string overrunInTensorMemory(const Type& sourceType, const Type& viewType) {
  const TensorBuffer source(sourceType, "like its view, the source");
  const TensorBuffer view(viewType, "like its source, the view");
  if (takesUpperHalves(view) && !takesUpperHalves(source)) {
    return "the view takes all lanes, but its source only 16 of each 32";
  }
  // An allocation is of whole columns.
  const bool whole = allocatedShape(sourceType) == sourceType.shape;
  const Word owned = ownedBits(source) | (whole ? kColumnBits - 1 : 0);
  const Word taken = ownedBits(view);
  if (bitsBeforeLastBuffer(view) == 0 && (taken & ~owned) == 0) return "";
  const double run =
      std::ldexp(1, std::countr_one(owned)) + (whole ? bitsBeforeLastBuffer(source) : 0);
  const double extent = bitsBeforeLastBuffer(view) + static_cast<double>(taken) + 1;
  if (extent <= run) return "";
  return fmt::format("the view spans {} columns, but its source has only {} in a run",
                     extent / kColumnBits, run / kColumnBits);
}

OpFamily tensorViewOps() { return {.obligations = kTensorViewOps, .takesTensorMemory = true}; }

}  // namespace layoutcheck::ttgir
