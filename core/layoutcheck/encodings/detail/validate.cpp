#include <layoutcheck/encodings/detail/validate.h>

#include <layoutcheck/encodings/detail/per_dim.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::encodings {

namespace {

constexpr std::int64_t kCoordinateLimit = std::int64_t{1} << Dim::kMaxBits;

void requireRank(std::size_t rank, std::size_t lowest = 1, std::size_t highest = kMaxRank) {
  if (rank >= lowest && rank <= highest) return;
  throw Error(lowest == highest
                  ? fmt::format("the rank is {}, but must be {}", rank, lowest)
                  : fmt::format("the rank is {}, but must be {} to {}", rank, lowest, highest));
}

void requireLength(std::string_view field, const PerDim& numbers, std::size_t length) {
  if (numbers.size() == length) return;
  throw Error(fmt::format("{} has {}, where {} numbers belong", field, listText(numbers), length));
}

void requirePowerOfTwo(std::string_view field, std::int64_t number) {
  if (isPowerOfTwo(number)) return;
  throw Error(fmt::format("{} has {}, which is no power of two", field, number));
}

void requireOneOf(std::string_view field, std::int64_t number, const PerDim& choices) {
  if (std::find(choices.begin(), choices.end(), number) != choices.end()) return;
  throw Error(fmt::format("{} is {}, but must be one of {}", field, number, listText(choices)));
}

void requireDim(std::string_view field, std::int64_t dim, int rank) {
  if (dim >= 0 && dim < rank) return;
  throw Error(fmt::format("{} is {}, but there are only {} dimensions", field, dim, rank));
}

// A later release may add a version or an instruction, so these are not errors.
void requireKnownVersion(std::int64_t version, std::int64_t oldest, std::int64_t newest) {
  if (version >= oldest && version <= newest) return;
  throw UnknownEncoding(
      fmt::format("version {} is not known; {} to {} are", version, oldest, newest));
}

void requireBases(std::string_view field, const BasisList& bases, std::size_t rank) {
  for (const PerDim& basis : bases) {
    requireLength(field, basis, rank);
    for (const std::int64_t coordinate : basis) {
      if (coordinate >= 0 && coordinate < kCoordinateLimit) continue;
      throw Error(fmt::format("{} has the basis {}, outside any tensor", field, listText(basis)));
    }
  }
}

void requireOneDimEach(std::string_view field, const BasisList& bases) {
  for (const PerDim& basis : bases) {
    if (basis.size() - std::count(basis.begin(), basis.end(), 0) <= 1) continue;
    throw Error(fmt::format("{} has the basis {}, which moves in more than one dimension", field,
                            listText(basis)));
  }
}

enum class Repeats : std::uint8_t { Allowed, OnlyZeros };

// The bases must reach all of the shape that they span.
void requireCover(std::string_view what, BasisLists lists, std::size_t rank, Repeats repeats) {
  const Layout space({}, axesOf(spannedShape(lists, rank)), {});
  Subspace reached;
  for (const BasisList* bases : lists) {
    for (const PerDim& basis : *bases) {
      const Word column = space.pack(basis);
      if (reached.insert(column) || column == 0 || repeats == Repeats::Allowed) continue;
      throw Error(fmt::format("{} reach {} twice", what, listText(basis)));
    }
  }
  if (reached.dimension() == space.outBits()) return;
  const Word missed = reached.complement(space.outBits()).basis()[0];
  throw Error(fmt::format("{} span {}, but never reach {}", what, shapeText(space.shape()),
                          listText(space.unpack(missed))));
}

void requireCga(const BasisList& cga, std::size_t rank) {
  if (cga.empty()) return;
  requireBases("CGALayout", cga, rank);
  requireCover("the bases of CGALayout", {&cga}, rank, Repeats::Allowed);
}

void requireWarpGrid(const PerDim& warpsPerCta, PerDim& tilesPerWarp) {
  const std::size_t rank = warpsPerCta.size();
  requireRank(rank, 2, 3);
  if (tilesPerWarp.empty()) tilesPerWarp.assign(rank, 1);
  requirePowersOfTwo("warpsPerCTA", warpsPerCta, rank);
  requirePowersOfTwo("tilesPerWarp", tilesPerWarp, rank);
}

std::size_t checkedRank(BlockedEncoding& blocked) {
  const std::size_t rank = blocked.sizePerThread.size();
  requireRank(rank);
  requirePowersOfTwo("sizePerThread", blocked.sizePerThread, rank);
  requirePowersOfTwo("threadsPerWarp", blocked.threadsPerWarp, rank);
  requirePowersOfTwo("warpsPerCTA", blocked.warpsPerCta, rank);
  requireOrder("order", blocked.order, rank);
  return rank;
}

std::size_t checkedRank(SliceEncoding& slice) {
  if (!slice.parent.isDistributed()) {
    throw Error(fmt::format("the parent is {}, which is not in registers", slice.parent.name()));
  }
  if (slice.parent.rank() < 2) throw Error("the parent has one dimension, so none would be left");
  requireDim("dim", slice.dim, slice.parent.rank());
  return slice.parent.rank() - 1;
}

std::size_t checkedRank(LinearEncoding& linear) {
  const BasisLists lists = {&linear.registers, &linear.lanes, &linear.warps, &linear.blocks};
  const std::size_t rank = rankOfBases(lists);
  if (rank == 0) throw Error("there is no basis to give the rank");
  requireRank(rank);
  const auto check = [&](std::string_view field, const BasisList& bases, bool mayMix) {
    requireBases(field, bases, rank);
    if (!mayMix) requireOneDimEach(field, bases);
  };
  check("register", linear.registers, false);
  check("lane", linear.lanes, false);
  check("warp", linear.warps, linear.generic);
  check("block", linear.blocks, false);
  requireCover("the bases", lists, rank, Repeats::Allowed);
  return rank;
}

std::size_t checkedRank(NvidiaMmaEncoding& mma) {
  requireKnownVersion(mma.versionMajor, 2, 3);
  const bool wgmma = mma.versionMajor == 3;
  const std::size_t rank = mma.warpsPerCta.size();
  requireRank(rank, 2);
  requirePowersOfTwo("warpsPerCTA", mma.warpsPerCta, rank);
  requirePowersOfTwo("instrShape", mma.instrShape, wgmma ? 3 : rank);
  const std::size_t m = wgmma ? 0 : rank - 2;
  requireOneOf("M of instrShape", mma.instrShape[m], wgmma ? PerDim{16} : PerDim{8, 16});
  requireOneOf("N of instrShape", mma.instrShape[m + 1],
               wgmma ? PerDim{8, 16, 32, 64, 128, 256} : PerDim{8});
  return rank;
}

std::size_t checkedRank(AmdMfmaEncoding& mfma) {
  requireKnownVersion(mfma.version, 0, 4);
  requireWarpGrid(mfma.warpsPerCta, mfma.tilesPerWarp);
  requirePowersOfTwo("instrShape", mfma.instrShape, mfma.instrShape.size() == 2 ? 2 : 3);
  requireOneOf("elementBitWidth", mfma.elementBits, {32, 64});
  const std::int64_t m = mfma.instrShape[0], n = mfma.instrShape[1];
  const bool square = m == n && (m == 16 || m == 32);
  if (!square && !(m == 4 && n == 64) && !(m == 64 && n == 4)) {
    throw Error(fmt::format("no MFMA has a {}x{} tile; 32x32, 16x16, 4x64 and 64x4 do", m, n));
  }
  if (mfma.elementBits == 64 && m != 16) throw Error("a 64-bit accumulator needs the 16x16 tile");
  return mfma.warpsPerCta.size();
}

std::size_t checkedRank(AmdWmmaEncoding& wmma) {
  requireKnownVersion(wmma.version, 1, 3);
  requirePowersOfTwo("instrShape", wmma.instrShape, 3);
  requireOneOf("M of instrShape", wmma.instrShape[0],
               wmma.version == 3 ? PerDim{16, 32} : PerDim{16});
  requireOneOf("N of instrShape", wmma.instrShape[1], {16});
  const BasisLists lists = {&wmma.registers, &wmma.warps};
  if (wmma.warpsPerCta.empty() && wmma.tilesPerWarp.empty()) {
    const std::size_t rank = rankOfBases({&wmma.registers, &wmma.warps, &wmma.cga}, wmma.rank);
    requireRank(rank, 2, 3);
    for (const BasisList* bases : lists) requireBases("ctaLayout", *bases, rank);
    requireCover("the bases of ctaLayout", lists, rank, Repeats::Allowed);
    return wmma.rank = rank;
  }
  if (rankOfBases(lists) != 0) throw Error("ctaLayout excludes warpsPerCTA and tilesPerWarp");
  requireWarpGrid(wmma.warpsPerCta, wmma.tilesPerWarp);
  return wmma.rank = wmma.warpsPerCta.size();
}

std::size_t checkedRank(DotOperandEncoding& operand) {
  requireOneOf("opIdx", operand.opIdx, {0, 1});
  const Encoding& parent = operand.parent;
  requireRank(parent.rank(), 2);
  const auto* mma = parent.as<NvidiaMmaEncoding>();
  const bool wgmma = mma != nullptr && mma->versionMajor == 3;
  if (wgmma && operand.opIdx == 1) throw Error("wgmma takes only operand 0 from registers");
  if (parent.as<BlockedEncoding>()) {
    if (operand.kWidth != 0) throw Error("a blocked parent takes no kWidth");
  } else if (!mma && !parent.as<AmdMfmaEncoding>() && !parent.as<AmdWmmaEncoding>()) {
    throw Error(fmt::format("the parent is {}, which is no accumulator", parent.name()));
  } else if (operand.kWidth != 0) {
    requirePowerOfTwo("kWidth", operand.kWidth);
  } else if (!wgmma) {
    throw Error(fmt::format("the parent {} needs a kWidth", parent.name()));
  }
  return parent.rank();
}

template <class Swizzled>
requires requires(Swizzled swizzled) { swizzled.maxPhase; }
std::size_t checkedRank(Swizzled& swizzled) {
  requirePowerOfTwo("vec", swizzled.vec);
  requirePowerOfTwo("perPhase", swizzled.perPhase);
  requirePowerOfTwo("maxPhase", swizzled.maxPhase);
  requireRank(swizzled.order.size());
  requireOrder("order", swizzled.order, swizzled.order.size());
  return swizzled.order.size();
}

std::size_t checkedRank(NvmmaSharedEncoding& nvmma) {
  requireOneOf("swizzlingByteWidth", nvmma.swizzleBytes, {0, 32, 64, 128});
  requireOneOf("elementBitWidth", nvmma.elementBits, {1, 2, 4, 8, 16, 32, 64, 128});
  if (nvmma.fp4Padded && nvmma.elementBits != 8) throw Error("fp4Padded needs 8-bit elements");
  const std::size_t rank = rankOfBases({&nvmma.cga}, nvmma.rank);
  requireRank(rank);
  if (nvmma.leadingOffset && (rank != 2 || nvmma.swizzleBytes == 0 || nvmma.fp4Padded)) {
    throw Error("hasLeadingOffset needs a swizzled matrix without padding");
  }
  return nvmma.rank = rank;
}

std::size_t checkedOffsetRank(const BasisList& offsets, const BasisList& blocks) {
  const std::size_t rank = rankOfBases({&offsets, &blocks});
  if (rank == 0) throw Error("there is no basis to give the rank");
  requireRank(rank);
  requireBases("offset", offsets, rank);
  requireBases("block", blocks, rank);
  requireCover("the bases", {&offsets, &blocks}, rank, Repeats::OnlyZeros);
  return rank;
}

std::size_t checkedRank(SharedLinearEncoding& linear) {
  requirePowerOfTwo("alignment", linear.alignment);
  return checkedOffsetRank(linear.offsets, linear.blocks);
}

void requirePadding(const std::vector<Padding>& padding) {
  if (padding.empty()) throw Error("there is no interval to pad");
  Word intervals = 0;
  for (const Padding& pad : padding) {
    requirePowerOfTwo("an interval", pad.interval);
    requirePowerOfTwo("a padding", pad.elements);
    if (intervals & pad.interval) throw Error(fmt::format("the interval {} repeats", pad.interval));
    intervals |= pad.interval;
  }
}

std::size_t checkedRank(PaddedSharedEncoding& padded) {
  requirePadding(padded.padding);
  if (!padded.cga.empty() && (padded.order.empty() || !padded.shape.empty())) {
    throw Error("only an order without a shape can be split among CTAs; use block bases");
  }
  if (padded.order.empty() && padded.shape.empty()) {
    const std::size_t rank = checkedOffsetRank(padded.offsets, padded.blocks);
    requireOneDimEach("offset", padded.offsets);
    for (const PerDim& basis : padded.offsets) {
      requirePowerOfTwo("offset", *std::max_element(basis.begin(), basis.end()));
    }
    return rank;
  }
  if (!padded.offsets.empty() || !padded.blocks.empty()) {
    throw Error("offset and block exclude order and shape");
  }
  const std::size_t rank = padded.order.size();
  requireRank(rank);
  requireOrder("order", padded.order, rank);
  if (!padded.shape.empty()) requirePowersOfTwo("shape", padded.shape, rank);
  return rank;
}

std::size_t checkedRank(PartitionedSharedEncoding& partitioned) {
  const Encoding& piece = partitioned.piece;
  if (!piece.isShared() || piece.as<PartitionedSharedEncoding>()) {
    throw Error(fmt::format("partitionLayout cannot be {}", piece.name()));
  }
  requirePowerOfTwo("numPartitions", partitioned.partitions);
  if (partitioned.partitions == 1) throw Error("numPartitions must be at least 2");
  requirePowerOfTwo("numGroups", partitioned.groups);
  requireDim("partitionDim", partitioned.dim, piece.rank());
  return piece.rank();
}

std::size_t checkedRank(TensorMemoryEncoding& memory) {
  requireOneOf("blockM", memory.blockM, {64, 128});
  requirePowerOfTwo("blockN", memory.blockN);
  if (memory.blockN > 512) throw Error(fmt::format("blockN is {}, over 512", memory.blockN));
  requireOneOf("colStride", memory.colStride, {1, 2, 4});
  if (memory.colStride != 1 && (memory.fp4Padded || memory.unpacked)) {
    throw Error(fmt::format("{} needs colStride = 1", memory.fp4Padded ? "fp4Padded" : "unpacked"));
  }
  return 2;
}

std::size_t checkedRank(TensorMemoryScalesEncoding& /*scales*/) { return 2; }

}  // namespace

void requirePowersOfTwo(std::string_view field, const PerDim& numbers, std::size_t rank) {
  requireLength(field, numbers, rank);
  for (const std::int64_t number : numbers) requirePowerOfTwo(field, number);
}

void requireOrder(std::string_view field, const PerDim& order, std::size_t rank) {
  requireLength(field, order, rank);
  requireRank(rank);
  Word seen = 0;
  for (const std::int64_t dim : order) {
    if (Word(dim) < rank) seen |= Word{1} << dim;
  }
  if (seen == lowMask(rank)) return;
  throw Error(fmt::format("{} is {}, but must name each of the {} dimensions once", field,
                          listText(order), rank));
}

// Each slice loses a dimension, so the limit on the rank also limits the chain of parents.
void validate(EncodingNode& node) {
  std::visit(
      [&](auto& parameters) {
        try {
          node.rank = static_cast<int>(checkedRank(parameters));
          if constexpr (requires { parameters.cga; }) requireCga(parameters.cga, node.rank);
        } catch (const UnknownEncoding& unknown) {
          throw UnknownEncoding(fmt::format("{}: {}", parameters.kName, unknown.message()));
        } catch (const Error& error) {
          throw Error(fmt::format("impossible {}: {}", parameters.kName, error.message()));
        }
      },
      node.parameters);
}

}  // namespace layoutcheck::encodings
