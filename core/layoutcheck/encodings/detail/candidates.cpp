#include <layoutcheck/encodings/detail/candidates.h>

#include <layoutcheck/encodings/detail/tiler.h>
#include <layoutcheck/hardware/catalog.h>

#include <algorithm>

namespace layoutcheck::encodings {

namespace {

// Every order of up to seven dimensions.
constexpr int kMaxOrders = 5040;
constexpr std::int64_t kMaxTilesPerWarp = 8;
constexpr std::int64_t kMaxKWidth = 64;

// Reads `columns` as a block whose dimensions come in `order`. A zero basis goes to the first
// dimension that is full, which leaves the most choice to the bases after it.
bool readBlock(Tiler& tiler, std::span<const Word> columns, const PerDim& order, PerDim& counts) {
  counts.assign(order.size(), 1);
  auto dim = order.begin();
  for (const Word column : columns) {
    while (dim != order.end() && tiler.column(*dim, 1) != column) ++dim;
    if (dim == order.end()) return false;
    counts[*dim] *= 2;
    tiler.grow(*dim, 2);
  }
  return true;
}

// What readBlock() asks of `columns` whatever the order: each is zero, or next along a dimension.
bool readInAnyOrder(Tiler& tiler, std::span<const Word> columns) {
  for (const Word column : columns) {
    if (column == 0) continue;
    int dim = 0;
    while (dim < tiler.rank() && tiler.column(dim, 1) != column) ++dim;
    if (dim == tiler.rank()) return false;
    tiler.grow(dim, 2);
  }
  return true;
}

// The ways to take the first registers as a thread's own block, the largest first. There are
// thousands of orders to try on each, so those that fit no order are left out.
std::vector<std::span<const Word>> threadBlocks(const Layout& layout, const Tiler& empty) {
  const std::span<const Word> registers = layout.columns(kRegister);
  std::vector<std::span<const Word>> blocks;
  for (std::size_t own = registers.size() + 1; own-- > 0;) {
    Tiler tiler = empty;
    if (readInAnyOrder(tiler, registers.first(own)) &&
        readInAnyOrder(tiler, layout.columns(kLane)) &&
        readInAnyOrder(tiler, layout.columns(kWarp))) {
      blocks.push_back(registers.first(own));
    }
  }
  return blocks;
}

// Every way to arrange `warps` in `rank` dimensions, the most along the first one first.
std::vector<PerDim> warpGrids(std::int64_t warps, std::size_t rank) {
  if (rank == 1) return {{warps}};
  std::vector<PerDim> grids;
  for (std::int64_t first = warps; first >= 1; first /= 2) {
    for (PerDim& grid : warpGrids(warps / first, rank - 1)) {
      grid.insert(grid.begin(), first);
      grids.push_back(std::move(grid));
    }
  }
  return grids;
}

std::vector<PerDim> tileGrids(std::size_t rank) {
  std::vector<PerDim> grids;
  for (std::int64_t m = 1; m <= kMaxTilesPerWarp; m *= 2) {
    for (std::int64_t n = 1; n <= kMaxTilesPerWarp; n *= 2) {
      grids.push_back(rank == 2 ? PerDim{m, n} : PerDim{1, m, n});
    }
  }
  return grids;
}

// An instruction's tile fixes the lanes, so most are dismissed on their first arrangement.
template <class Make>
bool offerArrangements(const std::vector<PerDim>& warpGrids, const std::vector<PerDim>& tileGrids,
                       const Offer& offer, Make make) {
  for (const PerDim& tiles : tileGrids) {
    for (const PerDim& warps : warpGrids) {
      const Fit fit = offer(Encoding(make(warps, tiles)));
      if (fit != Fit::Lanes) return fit == Fit::Exact;
    }
  }
  return false;
}

bool offerNvidia(const std::vector<PerDim>& grids, const BasisList& cga, const Offer& offer) {
  const auto offerShape = [&](std::int64_t version, const PerDim& shape) {
    return offerArrangements(grids, {{}}, offer, [&](const PerDim& warps, const PerDim&) {
      return NvidiaMmaEncoding{version, 0, warps, shape, cga};
    });
  };
  if (grids.front().size() == 3) return offerShape(2, {1, 16, 8}) || offerShape(2, {1, 8, 8});
  if (offerShape(2, {16, 8})) return true;
  for (std::int64_t n = 256; n >= 8; n /= 2) {
    if (offerShape(3, {16, n, 16})) return true;
  }
  return offerShape(2, {8, 8});
}

// Bases show neither the version nor K, so these are CDNA3's for f16, or else for f64.
const std::vector<AmdMfmaEncoding>& mfmaTiles() {
  static const std::vector<AmdMfmaEncoding> kTiles = [] {
    std::vector<AmdMfmaEncoding> tiles;
    for (const char* name : {"v_mfma_f32_32x32x8_f16", "v_mfma_f32_16x16x16_f16",
                             "v_mfma_f64_16x16x4_f64", "v_mfma_f32_4x4x4_16b_f16"}) {
      const Instruction mfma = findInstruction(name, "gfx942");
      const PerDim shape = {mfma.m, mfma.n * mfma.blocks, mfma.k * mfma.blocks};
      for (const bool transposed : {false, true}) {
        tiles.push_back({3, {}, shape, transposed, {}, mfma.d().bits});
      }
      if (mfma.blocks > 1) tiles.push_back({3, {}, {shape[1], shape[0], shape[2]}, true});
    }
    return tiles;
  }();
  return kTiles;
}

bool offerMfma(const std::vector<PerDim>& grids, const BasisList& cga, const Offer& offer) {
  const std::vector<PerDim> tiles = tileGrids(grids.front().size());
  for (const AmdMfmaEncoding& tile : mfmaTiles()) {
    const auto make = [&](const PerDim& warpsPerCta, const PerDim& tilesPerWarp) {
      return AmdMfmaEncoding{
          tile.version,     warpsPerCta, tile.instrShape, tile.transposed, tilesPerWarp,
          tile.elementBits, cga};
    };
    if (offerArrangements(grids, tiles, offer, make)) return true;
  }
  return false;
}

// Version 3 differs from version 2 in its kWidths, and in the copies that K gives a short operand.
bool offerWmma(const std::vector<PerDim>& grids, const BasisList& cga, TritonRelease release,
               const Offer& offer) {
  constexpr std::pair<int, int> kVersionsAndK[] = {{1, 16}, {2, 16}, {2, 32}, {3, 32},
                                                   {3, 4},  {3, 64}, {3, 128}};
  const std::vector<PerDim> tiles = tileGrids(grids.front().size());
  for (const auto& versionAndK : kVersionsAndK) {
    for (const bool transposed : {false, true}) {
      const auto make = [&](const PerDim& warpsPerCta, const PerDim& tilesPerWarp) {
        AmdWmmaEncoding wmma{
            versionAndK.first, transposed, warpsPerCta, tilesPerWarp, {16, 16, versionAndK.second}};
        wmma.cga = cga;
        return release.minor >= 7 ? withWarpBases(wmma) : wmma;
      };
      if (offerArrangements(grids, tiles, offer, make)) return true;
    }
  }
  return false;
}

// The blocked parent of an operand: lanes and warps along K show only as copies.
bool offerFmaOperand(const Layout& layout, const BasisList& cga, int opIdx, const Offer& offer) {
  const int k = static_cast<int>(layout.outs().size()) - 1 - opIdx;
  Dims outs = layout.outs();
  const int shift = layout.outShift(outs[k].name), bits = std::exchange(outs[k].bits, 0);
  Dims ins = layout.ins();
  Words columns;
  for (int bit = 0; bit < layout.inBits(); ++bit) {
    const Word column = layout.columns()[bit];
    if (bitField(column, shift, bits) == 0) {
      columns.push_back((column & lowMask(shift)) | (column >> (shift + bits) << shift));
    } else if (bit < layout.inBits(kRegister)) {
      --ins[0].bits;
    } else {
      return false;
    }
  }
  return offerBlocked(Layout(ins, outs, columns), cga, [&](const Encoding& parent) {
    return offer(Encoding(DotOperandEncoding{opIdx, parent, 0}));
  });
}

template <class Swizzled>
bool offerPhases(const Layout& layout, const BasisList& cga, const Offer& offer) {
  const Shape shape = layout.shape();
  const PerDim order = orderOfBases(basesOf(layout, kOffset), shape.size());
  if (offer(Encoding(Swizzled{1, 1, 1, order, cga})) == Fit::Exact) return true;
  if (order.size() == 1) return false;
  const std::int64_t columns = shape[order[0]], rows = shape[order[1]];
  for (std::int64_t maxPhase = 2; maxPhase <= rows; maxPhase *= 2) {
    for (std::int64_t perPhase = 1; perPhase <= rows / maxPhase; perPhase *= 2) {
      for (std::int64_t vec = 1; vec < columns; vec *= 2) {
        if (offer(Encoding(Swizzled{vec, perPhase, maxPhase, order, cga})) == Fit::Exact)
          return true;
      }
    }
  }
  return false;
}

bool offerNvmma(std::int64_t rank, const BasisList& cga, const EncodingContext& context,
                const Offer& offer) {
  for (const std::int64_t swizzleBytes : {128, 64, 32, 0}) {
    if (rank == 1 && swizzleBytes != 0) continue;
    for (const bool transposed : {false, true}) {
      const auto offerWidth = [&](int bits, bool fp4Padded) {
        return offer(Encoding(NvmmaSharedEncoding{swizzleBytes, transposed, bits, fp4Padded, rank,
                                                  cga})) == Fit::Exact;
      };
      const bool usual = isPowerOfTwo(context.elementBits) && context.elementBits <= 64;
      if (usual && offerWidth(context.elementBits, false)) return true;
      for (const int bits : {16, 8, 32, 64}) {
        if (offerWidth(bits, false)) return true;
      }
      if (offerWidth(8, true)) return true;
    }
  }
  return false;
}

}  // namespace

bool offerBlocked(const Layout& layout, const BasisList& cga, const Offer& offer) {
  const Tiler empty(layout.shape(), cga);
  const std::vector<std::span<const Word>> blocks = threadBlocks(layout, empty);
  if (blocks.empty()) return false;
  BlockedEncoding blocked{.order = rowMajorOrder(empty.rank()), .cga = cga};
  const auto offerBlock = [&](std::span<const Word> own) {
    Tiler tiler = empty;
    return readBlock(tiler, own, blocked.order, blocked.sizePerThread) &&
           readBlock(tiler, layout.columns(kLane), blocked.order, blocked.threadsPerWarp) &&
           readBlock(tiler, layout.columns(kWarp), blocked.order, blocked.warpsPerCta) &&
           offer(Encoding(blocked)) == Fit::Exact;
  };
  for (int tried = 0; tried < kMaxOrders; ++tried) {
    if (std::any_of(blocks.begin(), blocks.end(), offerBlock)) return true;
    if (!std::prev_permutation(blocked.order.begin(), blocked.order.end())) return false;
  }
  for (const Name in : {kRegister, kLane, kWarp}) {
    blocked.order = orderOfBases(basesOf(layout, in), empty.rank());
    if (std::any_of(blocks.begin(), blocks.end(), offerBlock)) return true;
  }
  return false;
}

bool offerAccumulators(const Layout& layout, const BasisList& cga, TritonRelease release,
                       const Offer& offer) {
  constexpr std::int64_t kMaxWarps = 64;
  const std::size_t rank = layout.outs().size();
  const std::int64_t lanes = layout.inSize(kLane);
  if (rank < 2 || rank > 3 || layout.inSize(kWarp) > kMaxWarps) return false;
  const std::vector<PerDim> grids = warpGrids(layout.inSize(kWarp), rank);
  if (lanes == 64) return offerMfma(grids, cga, offer);
  return lanes == 32 && (offerNvidia(grids, cga, offer) || offerWmma(grids, cga, release, offer));
}

bool offerOperands(const Layout& layout, const BasisList& cga, TritonRelease release,
                   const Offer& offer) {
  const std::size_t rank = layout.outs().size();
  if (rank < 2) return false;
  const auto offerBoth = [&](const Encoding& parent) {
    const auto* mma = parent.as<NvidiaMmaEncoding>();
    const auto* wmma = parent.as<AmdWmmaEncoding>();
    const int operands = mma != nullptr && mma->versionMajor == 3 ? 1 : 2;
    // Triton refuses narrower operands over RDNA3 and RDNA4, and wider ones too.
    const bool rdna = wmma != nullptr && wmma->version < 3;
    const std::int64_t sinceRelease5 = rdna && wmma->version == 1 ? 8 : 4;
    const std::int64_t narrowest = !rdna ? 1 : sinceRelease5 * (release.minor <= 4 ? 2 : 1);
    Fit best = Fit::None;
    for (int opIdx = 0; opIdx < operands; ++opIdx) {
      for (std::int64_t kWidth = narrowest; kWidth <= (rdna ? 16 : kMaxKWidth); kWidth *= 2) {
        best = std::max(best, offer(Encoding(DotOperandEncoding{opIdx, parent, kWidth})));
        if (best == Fit::Exact) return best;
      }
    }
    return best;
  };
  return offerAccumulators(layout, cga, release, offerBoth) ||
         offerFmaOperand(layout, cga, 0, offer) || offerFmaOperand(layout, cga, 1, offer);
}

bool offerSwizzles(const Layout& layout, const BasisList& cga, const EncodingContext& context,
                   const Offer& offer) {
  return offerPhases<SwizzledSharedEncoding>(layout, cga, offer) ||
         offerNvmma(layout.outs().size(), cga, context, offer) ||
         offerPhases<AmdRotatingSharedEncoding>(layout, cga, offer);
}

bool offerTensorMemory(const Layout& layout, const BasisList& cga, const Offer& offer) {
  const auto offerBlocks = [&](std::int64_t m, bool twoCtas) {
    for (std::int64_t n = std::min<std::int64_t>(layout.shape()[1], 512); n >= 1; n /= 2) {
      for (const std::int64_t stride : {1, 2, 4}) {
        if (offer(Encoding(TensorMemoryEncoding{m, n, stride, cga, twoCtas})) == Fit::Exact) {
          return true;
        }
      }
    }
    return false;
  };
  return offerBlocks(128, false) || offerBlocks(64, false) || offerBlocks(64, true) ||
         offer(Encoding(TensorMemoryScalesEncoding{cga})) == Fit::Exact ||
         offer(Encoding(TensorMemoryScalesEncoding{cga, true})) == Fit::Exact;
}

}  // namespace layoutcheck::encodings
