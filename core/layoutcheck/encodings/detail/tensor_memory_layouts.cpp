// Layouts in tensor memory: which element lies in each lane and column.
#include <layoutcheck/encodings/detail/layouts.h>
#include <layoutcheck/encodings/detail/tiler.h>
#include <layoutcheck/encodings/placement.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::encodings {

namespace {

// A tiler knows registers and lanes, which stand for the columns and rows here.
constexpr Name kAcross = kRegister, kDown = kLane;

Tiler tilerOfShares(const BasisList& cga, const Tensor& tensor) {
  const PerDim splits = spannedShape({&cga}, 2);
  if (splits[0] > tensor.shape[0] || splits[1] > tensor.shape[1]) {
    throw Error(fmt::format("it is split into {} shares", shapeText(splits)));
  }
  return {tensor.shape, cga};
}

Layout fromColumns(const Dims& outs, const Words& rows, const Words& columns,
                   const std::optional<Words>& blocks = {}) {
  Dims ins{{kMemoryRow, static_cast<int>(rows.size())},
           {kMemoryColumn, static_cast<int>(columns.size())}};
  Words all = rows;
  all.append(columns);
  if (blocks) {
    ins.push_back({kBlock, static_cast<int>(blocks->size())});
    all.append(*blocks);
  }
  return {std::move(ins), outs, std::move(all)};
}

Layout finished(const Tiler& tiler) {
  const Layout tiled = tiler.distributed();
  return fromColumns(tiled.outs(), Words(tiled.columns(kDown)), Words(tiled.columns(kAcross)),
                     Words(tiled.columns(kBlock)));
}

// Until Triton 3.7 the CTAs' shares are numbered as if they lay in further columns.
Layout withCtasAsColumns(const Layout& placement) {
  Words columns(placement.columns(kMemoryColumn));
  columns.append(placement.columns(kBlock));
  return fromColumns(placement.outs(), Words(placement.columns(kMemoryRow)), columns);
}

Layout withoutZeroBases(const Layout& layout) {
  const auto nonzero = [&](Name in) {
    Words kept;
    for (const Word column : layout.columns(in)) {
      if (column != 0) kept.push_back(column);
    }
    return kept;
  };
  return fromColumns(layout.outs(), nonzero(kMemoryRow), nonzero(kMemoryColumn));
}

// Blocks are the accumulators of tcgen05.mma, and follow each other along M first.
Layout placeBlocks(const TensorMemoryEncoding& memory, std::int64_t stride, const Tensor& tensor) {
  Tiler tiler = tilerOfShares(memory.cga, tensor);
  if (tiler.share(0) < memory.blockM) {
    throw Error(
        fmt::format("a block has {} rows, but a CTA only {}", memory.blockM, tiler.share(0)));
  }
  const std::int64_t blockN = std::min(memory.blockN, tiler.share(1));
  tiler.copy(kAcross, memory.fp4Padded ? 2 * stride : stride);
  if (memory.blockM == 128) {
    tiler.repeat(kDown, 0, 128);
    tiler.repeat(kAcross, 1, blockN);
  } else if (memory.twoCtas) {
    // The upper lanes have the right half of the block.
    if (blockN == 1) throw UnknownEncoding("two CTAs cannot halve a block of one column");
    tiler.repeat(kDown, 0, 64);
    tiler.repeat(kAcross, 1, blockN / 2);
    tiler.repeat(kDown, 1, 2);
  } else {
    // A block takes 16 of each warp's 32 lanes, and the next block, if any, the others.
    tiler.repeat(kDown, 0, 16);
    tiler.repeat(kAcross, 1, blockN);
    const bool nextBelow = tiler.share(0) > 64;
    tiler.add(kDown, nextBelow ? tiler.column(0, 4) : tiler.column(1, 1));
    tiler.repeat(kDown, 0, 4);
    tiler.grow(nextBelow ? 0 : 1, 2);
  }
  tiler.fill(kAcross, {0, 1});
  return finished(tiler);
}

bool isHalvedByPairs(const TensorMemoryEncoding& memory) {
  return memory.twoCtas && memory.blockM == 64 && spannedShape({&memory.cga}, 2)[0] > 1;
}

// Triton 3.6 and 3.7 lay out a pair's 128 rows as one block, and then trade row 64 for a column.
Layout tradedBlocks(const TensorMemoryEncoding& memory, const Tensor& tensor) {
  const PerDim splits = spannedShape({&memory.cga}, 2);
  TensorMemoryEncoding pair = memory;
  pair.blockM = 128;
  pair.cga = cgaOfSplits(splits[0] / 2, splits[1]);
  const Layout whole = withCtasAsColumns(placeBlocks(pair, memory.colStride, tensor));
  Words rows(whole.columns(kMemoryRow)), columns(whole.columns(kMemoryColumn));
  const int own = static_cast<int>(columns.size()) - floorLog2(splits[1]);
  const int traded = (tensor.isOf(6) ? own : floorLog2(memory.blockN * memory.colStride)) - 1;
  if (traded < 0 || traded >= own - (tensor.isOf(6) ? 0 : floorLog2(splits[0] / 2))) {
    throw Error("two CTAs cannot halve this block");
  }
  std::swap(rows.back(), columns[traded]);
  return fromColumns(whole.outs(), rows, columns);
}

// One CTA's share of a block of 64 rows, which until 3.7 twoCTAs only changes along with a split.
TensorMemoryEncoding asMeant(TensorMemoryEncoding memory, const Tensor& tensor) {
  if (memory.twoCtas && memory.blockM == 64 && !isHalvedByPairs(memory) && tensor.isUpTo(7)) {
    memory.twoCtas = false;
  }
  return memory;
}

}  // namespace

Layout placementOf(const TensorMemoryEncoding& memory, const Tensor& tensor) {
  const int bits = std::clamp(tensor.context.elementBits, 1, kColumnBits);
  const std::int64_t stride = memory.unpacked == true ? kColumnBits / bits : memory.colStride;
  Layout placement = placeBlocks(asMeant(memory, tensor), stride, tensor);
  if (isHalvedByPairs(memory) && tensor.isUpTo(7) &&
      tradedBlocks(memory, tensor) != withCtasAsColumns(placement)) {
    throw UnknownEncoding("until 3.7, a pair's blocks of 64 rows are known only one to a CTA");
  }
  return placement;
}

// A chunk of 32 rows by 4 groups takes one column, in each warp's lanes. There are two at least.
Layout placementOf(const TensorMemoryScalesEncoding& scales, const Tensor& tensor) {
  Tiler tiler = tilerOfShares(scales.cga, tensor);
  tiler.repeat(kDown, 0, 32);
  tiler.copy(kDown, 4);
  tiler.repeat(kAcross, 1, 4);
  tiler.repeat(kAcross, 0, 2);
  tiler.extend(kAcross, 0, std::min<std::int64_t>(tiler.share(0), 128));
  tiler.fill(kAcross, scales.kFirst ? PerDim{1, 0} : PerDim{0, 1});
  return finished(tiler);
}

Layout layoutOf(const TensorMemoryEncoding& memory, const Tensor& tensor) {
  if (tensor.isFrom(8)) return placementOf(memory, tensor);
  if (isHalvedByPairs(memory)) return tradedBlocks(memory, tensor);
  if (memory.blockN > tilerOfShares(memory.cga, tensor).share(1) && tensor.isUpTo(5)) {
    throw Error(fmt::format("a block has {} columns", memory.blockN));
  }
  return withCtasAsColumns(placeBlocks(asMeant(memory, tensor), memory.colStride, tensor));
}

Layout layoutOf(const TensorMemoryScalesEncoding& scales, const Tensor& tensor) {
  if (tensor.isFrom(8)) return placementOf(scales, tensor);
  if (tensor.isFrom(6)) return withCtasAsColumns(placementOf(scales, tensor));
  return withoutZeroBases(placementOf(TensorMemoryScalesEncoding{}, tensor));
}

}  // namespace layoutcheck::encodings
