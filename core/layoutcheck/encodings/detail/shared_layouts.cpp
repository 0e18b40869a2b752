// Layouts in shared memory: which element lies at each offset.
#include <layoutcheck/encodings/detail/layouts.h>
#include <layoutcheck/encodings/detail/legacy_layouts.h>
#include <layoutcheck/encodings/detail/tiler.h>
#include <layoutcheck/hardware/catalog.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::encodings {

namespace {

// The most elements that TMA copies along one dimension.
constexpr std::int64_t kBoxSide = 256;

// With `rotates`, and in 3.2 and 3.3, Triton lays out the whole tensor in each CTA: the excess is
// copies.
template <class Swizzled>
Layout swizzledLayout(const Swizzled& swizzled, const Tensor& tensor, bool rotates) {
  Tiler tiler(tensor.shape, swizzled.cga);
  const bool whole = !swizzled.cga.empty() && ((rotates && tiler.rank() > 1) ||
                                               tensor.context.isIn(TritonReleases::between(2, 3)));
  const auto sizeOf = [&](int dim) { return whole ? tiler.size(dim) : tiler.share(dim); };
  if (tiler.rank() > 2 && (tiler.rank() > 3 || swizzled.order[2] != 0) && tensor.isOf(1)) {
    noLayoutIn(tensor, "shared memory that is neither a matrix nor a batch of them");
  }
  if (tiler.rank() == 1) {
    tiler.extend(kOffset, 0, sizeOf(0));
    return tiler.shared();
  }
  const int columnDim = swizzled.order[0], rowDim = swizzled.order[1];
  const std::int64_t columns = sizeOf(columnDim), rows = sizeOf(rowDim);
  for (std::int64_t column = 1; column < columns; column *= 2) {
    tiler.add(kOffset, tiler.column(columnDim, column));
  }
  for (std::int64_t row = 1; row < rows; row *= 2) {
    const std::int64_t step = row / swizzled.perPhase;
    const std::int64_t round = rotates ? step / swizzled.maxPhase : 0;
    const Word phase = (step ^ round) % swizzled.maxPhase;
    const auto column = static_cast<std::int64_t>(phase * swizzled.vec % columns);
    tiler.add(kOffset, tiler.column(rowDim, row) | tiler.column(columnDim, column));
  }
  for (int i = 2; i < tiler.rank(); ++i) {
    tiler.extend(kOffset, swizzled.order[i], sizeOf(swizzled.order[i]));
  }
  return tiler.shared();
}

// The catalog's swizzled tile, in bytes.
const Operand& swizzleAtom(std::int64_t swizzleBytes) {
  static const std::array<Instruction, 3> kAtoms = {sharedAtom(32, 8), sharedAtom(64, 8),
                                                    sharedAtom(128, 8)};
  return kAtoms[floorLog2(swizzleBytes / 32)].operand("memory");
}

// Where `bytes` of a row end. With fp4Padded, only the first 8 of each 16 hold data.
std::int64_t elementsIn(const NvmmaSharedEncoding& nvmma, std::int64_t bytes) {
  return nvmma.fp4Padded ? bytes / 16 * 8 + bytes % 8 : bytes * 8 / nvmma.elementBits;
}

// What one TMA copy fills. Boxes lie one after another.
PerDim boxShape(const NvmmaSharedEncoding& nvmma, const Tiler& tiler) {
  PerDim box;
  for (int dim = 0; dim < tiler.rank(); ++dim) box.push_back(std::min(tiler.share(dim), kBoxSide));
  std::int64_t& width = nvmma.transposed ? box.front() : box.back();
  if (nvmma.fp4Padded) width = std::min(width, kBoxSide / 2);
  if (nvmma.swizzleBytes == 0) return box;
  const std::int64_t swizzled = elementsIn(nvmma, nvmma.swizzleBytes);
  if (width < swizzled) {
    throw Error(fmt::format("a swizzle of {} bytes needs rows of {} elements, but a box has {}",
                            nvmma.swizzleBytes, swizzled, width));
  }
  width = swizzled;
  return box;
}

// The bases of a box, seen as a row-major matrix whose indices have these many bits.
Words swizzledMatrix(const NvmmaSharedEncoding& nvmma, int rowBits, int columnBits) {
  const Operand& atom = swizzleAtom(nvmma.swizzleBytes);
  const int atomRowBits = floorLog2(atom.rows());
  const int atomColumnBits = floorLog2(elementsIn(nvmma, atom.columns()));
  if (rowBits < atomRowBits || columnBits < atomColumnBits) {
    throw Error(fmt::format("a swizzle needs {} rows of {} elements in each CTA", atom.rows(),
                            1 << atomColumnBits));
  }
  Words bases;
  for (int element = 1; element * nvmma.elementBits < 8; element *= 2) bases.push_back(element);
  for (const Cell& cell : atom.slotBases) {
    const bool insideElement = cell.row == 0 && cell.column * 8 < nvmma.elementBits;
    if (insideElement) continue;
    bases.push_back(Word(cell.row) << columnBits | elementsIn(nvmma, cell.column));
  }
  for (int bit = atomRowBits; bit < rowBits; ++bit) bases.push_back(Word{1} << (columnBits + bit));
  for (int bit = atomColumnBits; bit < columnBits; ++bit) bases.push_back(Word{1} << bit);
  return bases;
}

void placeSwizzledBox(Tiler& tiler, const NvmmaSharedEncoding& nvmma, const PerDim& box,
                      const PerDim& order) {
  Words flatIndex;
  for (const std::int64_t dim : order) {
    for (std::int64_t step = 1; step < box[dim]; step *= 2) {
      flatIndex.push_back(tiler.column(dim, step));
    }
  }
  const int lastBits = floorLog2(box.back());
  const int outerBits = static_cast<int>(flatIndex.size()) - lastBits;
  const Words bases = nvmma.transposed ? swizzledMatrix(nvmma, lastBits, outerBits)
                                       : swizzledMatrix(nvmma, outerBits, lastBits);
  for (const Word basis : bases) tiler.add(kOffset, combine(flatIndex, basis));
  tiler.grow(box);
}

// Until Triton 3.3 there were no boxes: the batch follows the first swizzled tile.
Layout unboxedLayout(const NvmmaSharedEncoding& nvmma, Tiler& tiler) {
  const int last = tiler.rank() - 1;
  if (last == 0) {
    tiler.extend(kOffset, 0, tiler.size(0));
    return tiler.shared();
  }
  const int columnDim = nvmma.transposed ? last - 1 : last;
  const int rowDim = nvmma.transposed ? last : last - 1;
  const Operand& atom = swizzleAtom(nvmma.swizzleBytes);
  const std::int64_t columns = elementsIn(nvmma, atom.columns());
  if (tiler.share(rowDim) < atom.rows() || tiler.share(columnDim) < columns) {
    throw Error(
        fmt::format("a swizzle needs {} rows of {} elements in each CTA", atom.rows(), columns));
  }
  for (const Word basis : swizzledMatrix(nvmma, floorLog2(atom.rows()), floorLog2(columns))) {
    tiler.add(kOffset,
              tiler.column(rowDim, basis / columns) | tiler.column(columnDim, basis % columns));
  }
  tiler.grow(rowDim, atom.rows());
  tiler.grow(columnDim, columns);
  for (int dim = last - 2; dim >= 0; --dim) tiler.extend(kOffset, dim, tiler.size(dim));
  tiler.fill(kOffset, {rowDim, columnDim});
  return tiler.shared();
}

void requireOwnShape(const PerDim& own, const Tensor& tensor) {
  if (std::equal(own.begin(), own.end(), tensor.shape.begin())) return;
  throw Error(fmt::format("it fits only {}", shapeText(own)));
}

Layout offsetLayout(const BasisList& offsets, const BasisList& blocks, const Tensor& tensor) {
  requireOwnShape(spannedShape({&offsets, &blocks}, tensor.shape.size()), tensor);
  Tiler tiler(tensor.shape, {});
  tiler.add(kOffset, offsets);
  tiler.add(kBlock, blocks);
  return tiler.shared();
}

}  // namespace

Layout layoutOf(const SwizzledSharedEncoding& swizzled, const Tensor& tensor) {
  return swizzledLayout(swizzled, tensor, false);
}

Layout layoutOf(const AmdRotatingSharedEncoding& rotating, const Tensor& tensor) {
  return swizzledLayout(rotating, tensor, true);
}

Layout layoutOf(const NvmmaSharedEncoding& nvmma, const Tensor& tensor) {
  Tiler tiler(tensor.shape, nvmma.cga);
  const bool swizzled = nvmma.swizzleBytes != 0;
  // 16 bits is also what a caller gives who does not know the element.
  const int bits = tensor.context.elementBits;
  if (nvmma.leadingOffset && bits != nvmma.elementBits && bits != 16 && tensor.isUpTo(2)) {
    noLayoutIn(tensor, "hasLeadingOffset where `vec` elements are not 16 bytes");
  }
  if (swizzled && (nvmma.leadingOffset || tensor.isUpTo(3))) {
    return unboxedLayout(nvmma, tiler);
  }
  if (swizzled && tiler.rank() == 1) throw Error("a swizzle needs two dimensions");
  const PerDim box = boxShape(nvmma, tiler);
  const PerDim rowMajor = rowMajorOrder(tiler.rank());
  PerDim order = rowMajor;
  if (nvmma.transposed) std::rotate(order.begin(), order.end() - 1, order.end());
  if (swizzled) {
    placeSwizzledBox(tiler, nvmma, box, order);
    tiler.fill(kOffset, PerDim(rowMajor.rbegin(), rowMajor.rend()));
    return tiler.shared();
  }
  const bool transposes = nvmma.transposed && tensor.isFrom(8);
  if (transposes && tiler.rank() > 2) {
    // Triton permutes the dimensions one way and their sizes another, which leaves holes.
    throw UnknownEncoding("a transposed nvmma_shared without a swizzle is known only for rank 2");
  }
  tiler.repeat(kOffset, box, transposes ? order : rowMajor);
  tiler.fill(kOffset, rowMajor);
  return tiler.shared();
}

Layout layoutOf(const SharedLinearEncoding& linear, const Tensor& tensor) {
  return offsetLayout(linear.offsets, linear.blocks, tensor);
}

Layout layoutOf(const PaddedSharedEncoding& padded, const Tensor& tensor) {
  if (padded.order.empty()) return offsetLayout(padded.offsets, padded.blocks, tensor);
  requireOwnShape(padded.shape, tensor);
  Tiler tiler(tensor.shape, padded.cga);
  tiler.fill(kOffset, padded.order);
  return tiler.shared();
}

Layout layoutOf(const PartitionedSharedEncoding& partitioned, const Tensor& tensor) {
  Shape pieceShape(tensor.shape.begin(), tensor.shape.end());
  std::int64_t& length = pieceShape[partitioned.dim];
  length = length / partitioned.partitions / partitioned.groups;
  if (length == 0) throw Error("there are more pieces than elements along partitionDim");
  // A padded piece keeps its own shape. If that is longer, the last pieces lie past the tensor.
  const std::int64_t whole = tensor.shape[partitioned.dim];
  if (partitioned.piece.as<PaddedSharedEncoding>()) {
    const PerDim own = ownShape(partitioned.piece).value_or(PerDim(pieceShape.size(), 1));
    length = std::clamp(own[partitioned.dim], length, whole);
  }
  const Name axis = axisName(partitioned.dim);
  const std::int64_t partitions = std::min(partitioned.partitions, whole / length);
  const std::int64_t groups = whole / length / partitions;
  return toLayout(partitioned.piece, pieceShape, tensor.context) *
         Layout::identity(partitions, kPartition, axis) *
         Layout::zeros(partitioned.partitions / partitions, kPartition, axis) *
         Layout::identity(groups, kOffset, axis) *
         Layout::zeros(partitioned.groups / groups, kOffset, axis);
}

}  // namespace layoutcheck::encodings
