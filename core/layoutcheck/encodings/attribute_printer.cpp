// Prints an encoding as one release of Triton does: the same fields, in the same order.
#include <layoutcheck/encodings/attribute.h>

#include <layoutcheck/encodings/detail/per_dim.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck {

namespace {

using encodings::allOnes;
using encodings::listText;

class AttributePrinter {
 public:
  explicit AttributePrinter(TritonRelease release) : minor_(release.minor) {}

  std::string print(const Encoding& encoding) {
    const std::string body = encoding.visit([&](const auto& own) { return bodyOf(own); });
    const bool old = minor_ <= 2;
    const char* dialect = encoding.isInTensorMemory() ? "ttng" : old ? "triton_gpu" : "ttg";
    return fmt::format("#{}.{}<{}>", dialect,
                       old && encoding.isShared() ? "shared" : encoding.name(), body);
  }

  /// The first thing that the release cannot spell, or "".
  const std::string& lacks() const { return lacks_; }

 private:
  void need(bool available, std::string_view what) {
    if (!available && lacks_.empty()) lacks_ = what;
  }

  // Where CTAs only make copies, the old fields may give them to any dimension.
  std::string splitFields(const BasisList& cga, std::size_t rank) {
    PerDim ctas(rank, 1), order = encodings::orderOfBases(cga, rank);
    const PerDim splits = encodings::spannedShape({&cga}, rank);
    const bool copiesFirst = !cga.empty() && cga.front() == PerDim(rank, 0);
    if (copiesFirst && splits[order.back()] == 1) {
      std::rotate(order.begin(), order.end() - 1, order.end());
    }
    std::int64_t dim = order.front();
    for (const PerDim& basis : cga) {
      const auto moved = std::max_element(basis.begin(), basis.end());
      if (*moved != 0) dim = moved - basis.begin();
      if (ctas[dim] < std::int64_t{1} << Dim::kMaxBits) ctas[dim] *= 2;
    }
    const bool divides = std::equal(splits.begin(), splits.end(), ctas.begin(), std::less_equal{});
    const auto fits = [&](const PerDim& tried) {
      return divides && cgaFromSplit(ctas, splits, tried) == cga;
    };
    if (fits(encodings::rowMajorOrder(rank))) order = encodings::rowMajorOrder(rank);
    need(fits(order), "this arrangement of CTAs");
    return fmt::format(", CTAsPerCGA = {}, CTASplitNum = {}, CTAOrder = {}", listText(ctas),
                       listText(splits), listText(order));
  }

  std::string cgaFields(const BasisList& cga) {
    if (cga.empty()) return "";
    return minor_ >= 6 ? ", CGALayout = " + listText(cga) : splitFields(cga, cga.front().size());
  }

  std::string tilesField(const PerDim& tilesPerWarp, int since) {
    if (allOnes(tilesPerWarp)) return "";
    need(minor_ >= since, "tilesPerWarp");
    return ", tilesPerWarp = " + listText(tilesPerWarp);
  }

  std::string bodyOf(const BlockedEncoding& blocked) {
    return fmt::format(
        "{{sizePerThread = {}, threadsPerWarp = {}, warpsPerCTA = {}, order = {}{}}}",
        listText(blocked.sizePerThread), listText(blocked.threadsPerWarp),
        listText(blocked.warpsPerCta), listText(blocked.order), cgaFields(blocked.cga));
  }

  std::string bodyOf(const SliceEncoding& slice) {
    return fmt::format("{{dim = {}, parent = {}}}", slice.dim, print(slice.parent));
  }

  std::string bodyOf(const LinearEncoding& linear) {
    need(minor_ >= 3, "linear");
    need(minor_ >= 8 || !linear.generic, "generic_linear");
    if (minor_ >= 7 && !linear.generic) {
      const encodings::Overlap overlap = encodings::overlapOf(linear);
      need(overlap == encodings::Overlap::None ||
               (overlap == encodings::Overlap::SharedBits && minor_ == 7),
           "linear with bases that overlap");
    }
    return fmt::format("{{register = {}, lane = {}, warp = {}, block = {}}}",
                       listText(linear.registers), listText(linear.lanes), listText(linear.warps),
                       listText(linear.blocks));
  }

  std::string bodyOf(const NvidiaMmaEncoding& mma) {
    return fmt::format(
        "{{versionMajor = {}, versionMinor = {}, warpsPerCTA = {}{}, instrShape = {}}}",
        mma.versionMajor, mma.versionMinor, listText(mma.warpsPerCta), cgaFields(mma.cga),
        listText(mma.instrShape));
  }

  std::string bodyOf(const AmdMfmaEncoding& mfma) {
    const std::string warps = listText(mfma.warpsPerCta), cga = cgaFields(mfma.cga);
    const std::string tiles = tilesField(mfma.tilesPerWarp, 5);
    const bool wide = mfma.elementBits == 64;
    if (minor_ >= 6) {
      need(mfma.instrShape.size() == 3, "an instrShape without K");
      return fmt::format(
          "{{version = {}, warpsPerCTA = {}, instrShape = {}, isTransposed = {}{}{}{}}}",
          mfma.version, warps, listText(mfma.instrShape), mfma.transposed, cga, tiles,
          wide ? ", elementBitWidth = 64" : "");
    }
    need(minor_ == 5 || !wide, "a 64-bit accumulator");
    need(minor_ == 5 || mfma.instrShape[0] == mfma.instrShape[1], "4x64 and 64x4 tiles");
    return fmt::format("{{{}, warpsPerCTA = {}{}, instrShape = [{}, {}], isTransposed = {}{}{}}}",
                       minor_ == 5
                           ? fmt::format("version = {}", mfma.version)
                           : fmt::format("versionMajor = {}, versionMinor = 0", mfma.version),
                       warps, tiles, mfma.instrShape[0], mfma.instrShape[1], mfma.transposed, cga,
                       wide ? ", elementType = f64" : "");
  }

  std::string wmmaWarpsByBases(const AmdWmmaEncoding& wmma) {
    need(allOnes(wmma.tilesPerWarp), "tilesPerWarp");
    const BasisList warps = encodings::withWarpBases(wmma).warps;
    const std::string registers =
        wmma.registers.empty() ? "" : "register = " + listText(wmma.registers) + ", ";
    // Triton leaves out an empty `warp` and the rank, but cannot read such text back.
    return fmt::format("{}ctaLayout = {{{}warp = {}}}", wmma.rank == 2 ? "" : "rank = 3, ",
                       registers, listText(warps));
  }

  std::string wmmaWarpsByGrid(const AmdWmmaEncoding& wmma) {
    PerDim grid = wmma.warpsPerCta;
    if (grid.empty()) {
      grid = encodings::spannedShape({&wmma.warps}, wmma.rank);
      const BasisList gridBases = encodings::withWarpBases({.warpsPerCta = grid}).warps;
      need(wmma.registers.empty() && gridBases == wmma.warps, "ctaLayout");
    }
    return "warpsPerCTA = " + listText(grid);
  }

  std::string bodyOf(const AmdWmmaEncoding& wmma) {
    const bool usualShape = wmma.instrShape == AmdWmmaEncoding{}.instrShape;
    need(wmma.version <= (minor_ == 1 ? 1 : minor_ <= 5 ? 2 : 3), "this version of amd_wmma");
    need(minor_ >= 3 || !wmma.transposed, "isTranspose");
    need(minor_ >= 6 || wmma.version > 1 || !wmma.transposed, "isTranspose in version 1");
    need(minor_ >= 6 || usualShape, "amd_wmma's instrShape");
    need(minor_ >= 8 || wmma.instrShape[0] == 16, "the 32x16 tile");
    std::string text = "{";
    if (minor_ >= 2) text += fmt::format("version = {}, ", wmma.version);
    if (minor_ >= 3) text += fmt::format("isTranspose = {}, ", wmma.transposed);
    text += minor_ >= 7 ? wmmaWarpsByBases(wmma) : wmmaWarpsByGrid(wmma);
    text += cgaFields(wmma.cga);
    text += tilesField(wmma.tilesPerWarp, 6);
    if (!usualShape) text += ", instrShape = " + listText(wmma.instrShape);
    return text + '}';
  }

  std::string bodyOf(const DotOperandEncoding& operand) {
    const auto* mma = operand.parent.as<NvidiaMmaEncoding>();
    const bool wgmma = mma != nullptr && mma->versionMajor == 3;
    const bool hasWidth = operand.kWidth != 0;
    need(!wgmma || hasWidth == (minor_ >= 3),
         hasWidth ? "a kWidth over wgmma" : "a wgmma operand without a kWidth");
    return fmt::format("{{opIdx = {}, parent = {}{}}}", operand.opIdx, print(operand.parent),
                       hasWidth ? fmt::format(", kWidth = {}", operand.kWidth) : "");
  }

  template <class Swizzled>
  std::string swizzleBody(const Swizzled& swizzled, bool leadingOffset = false) {
    return fmt::format("{{vec = {}, perPhase = {}, maxPhase = {}, order = {}{}{}}}", swizzled.vec,
                       swizzled.perPhase, swizzled.maxPhase, listText(swizzled.order),
                       cgaFields(swizzled.cga),
                       minor_ <= 2 ? fmt::format(", hasLeadingOffset = {}", leadingOffset) : "");
  }

  std::string bodyOf(const SwizzledSharedEncoding& swizzled) { return swizzleBody(swizzled); }

  std::string bodyOf(const AmdRotatingSharedEncoding& rotating) {
    need(minor_ >= 4, rotating.kName);
    return swizzleBody(rotating);
  }

  std::string bodyOf(const NvmmaSharedEncoding& nvmma) {
    need(minor_ <= 2 || !nvmma.leadingOffset, "hasLeadingOffset");
    need(minor_ >= 4 || nvmma.swizzleBytes != 0, "nvmma_shared without a swizzle");
    if (minor_ <= 2) {
      need(nvmma.rank == 2 && !nvmma.fp4Padded, nvmma.kName);
      const std::int64_t phases = std::max<std::int64_t>(1, nvmma.swizzleBytes / 16);
      return swizzleBody(
          SwizzledSharedEncoding{128 / nvmma.elementBits, 8 / phases, phases,
                                 nvmma.transposed ? PerDim{0, 1} : PerDim{1, 0}, nvmma.cga},
          true);
    }
    std::string ctas = cgaFields(nvmma.cga);
    if (ctas.empty() && nvmma.rank != 2) {
      ctas = minor_ >= 6 ? fmt::format(", rank = {}", nvmma.rank) : splitFields({}, nvmma.rank);
    }
    return fmt::format("{{swizzlingByteWidth = {}, transposed = {}, elementBitWidth = {}{}{}}}",
                       nvmma.swizzleBytes, nvmma.transposed, nvmma.elementBits,
                       nvmma.fp4Padded ? ", fp4Padded = true" : "", ctas);
  }

  std::string bodyOf(const SharedLinearEncoding& linear) {
    need(minor_ >= 6, linear.kName);
    return fmt::format("{{offset = {}{}}}, alignment = {}", listText(linear.offsets),
                       linear.blocks.empty() ? "" : ", block = " + listText(linear.blocks),
                       linear.alignment);
  }

  std::string bodyOf(const PaddedSharedEncoding& padded) {
    std::string pairs;
    for (const Padding& pad : padded.padding) {
      pairs += fmt::format("{}{}:+{}", pairs.empty() ? "" : ", ", pad.interval, pad.elements);
    }
    if (padded.order.empty()) {
      need(minor_ >= 6, "padded_shared with bases");
      return fmt::format("[{}] {{offset = {}, block = {}}}", pairs, listText(padded.offsets),
                         listText(padded.blocks));
    }
    need(minor_ >= 5, padded.kName);
    need(minor_ == 5 || !padded.shape.empty(), "padded_shared without a shape");
    const bool hasShape = minor_ != 5;
    return fmt::format("[{}] {{order = {}{}}}", pairs, listText(padded.order),
                       hasShape ? ", shape = " + listText(padded.shape) : cgaFields(padded.cga));
  }

  std::string bodyOf(const PartitionedSharedEncoding& partitioned) {
    need(minor_ >= 8, partitioned.kName);
    return fmt::format(
        "{{numPartitions = {}, numGroups = {}, partitionDim = {}, partitionLayout = {}}}",
        partitioned.partitions, partitioned.groups, partitioned.dim, print(partitioned.piece));
  }

  std::string memorySplitFields(const BasisList& cga) {
    if (minor_ >= 8) return cgaFields(cga);
    const PerDim splits = encodings::spannedShape({&cga}, 2);
    need(cga == encodings::cgaOfSplits(splits[0], splits[1]), "this arrangement of CTAs");
    std::string text;
    for (const int dim : {0, 1}) {
      if (splits[dim] > 1) text += fmt::format(", CTASplit{} = {}", "MN"[dim], splits[dim]);
    }
    return text;
  }

  std::string bodyOf(const TensorMemoryEncoding& memory) {
    need(minor_ >= 3, memory.kName);
    // Whether a stride leaves each element a column to itself depends on the element.
    need(minor_ >= 6 ? memory.unpacked != true : memory.colStride == 1,
         minor_ >= 6 ? "unpacked" : "colStride");
    need(minor_ != 5 || memory.unpacked == true || memory.blockN > 1, "a packed blockN of 1");
    need(minor_ >= 6 || !memory.twoCtas, "twoCTAs");
    need(minor_ >= 8 || !memory.fp4Padded, "fp4Padded");
    return fmt::format("blockM = {}, blockN = {}, {}{}{}{}", memory.blockM, memory.blockN,
                       minor_ >= 6 ? fmt::format("colStride = {}", memory.colStride)
                                   : fmt::format("unpacked = {}", memory.unpacked == true),
                       memorySplitFields(memory.cga), memory.twoCtas ? ", twoCTAs = true" : "",
                       memory.fp4Padded ? ", fp4Padded = true" : "");
  }

  std::string bodyOf(const TensorMemoryScalesEncoding& scales) {
    need(minor_ >= 3, scales.kName);
    need(minor_ >= 8 || !scales.kFirst, "blockRepOrder");
    const std::string text =
        memorySplitFields(scales.cga) + (scales.kFirst ? ", blockRepOrder = kThenMn" : "");
    return text.empty() ? text : text.substr(2);
  }

  int minor_;
  std::string lacks_;
};

}  // namespace

std::string toString(const Encoding& encoding, TritonRelease release) {
  AttributePrinter printer(release);
  std::string text = printer.print(encoding);
  if (printer.lacks().empty()) return text;
  throw Error(fmt::format("Triton 3.{} cannot spell {}", release.minor, printer.lacks()));
}

std::string toString(const Encoding& encoding) {
  for (const int minor : {6, 7, 8, 4, 5, 1, 2}) {
    AttributePrinter printer({minor});
    std::string text = printer.print(encoding);
    if (printer.lacks().empty() && parseEncoding(text) == encoding) return text;
  }
  // Parameters that no one release has together. This room still reads them back.
  return AttributePrinter({}).print(encoding);
}

}  // namespace layoutcheck
