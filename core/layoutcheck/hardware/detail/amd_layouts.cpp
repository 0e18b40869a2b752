#include <layoutcheck/hardware/detail/bases.h>
#include <layoutcheck/hardware/detail/families.h>

#include <algorithm>
#include <bit>

namespace layoutcheck::hardware {
namespace {

/// An input with K as its columns. Lanes count rows, then blocks. The groups of lanes that are left
/// take turns along K, a run of at most `longestRun` elements each.
Fragment dealtAlongK(int lanes, int size, int blockCount, int k, int longestRun) {
  const int groups = lanes / (size * blockCount);
  const int run = std::min(k / groups, longestRun);
  return {.slots = columns(run) + columns(k / (run * groups), run * groups),
          .threads = rows(size) + blocks(blockCount) + columns(groups, run)};
}

/// The elements that fill four registers, or six if they have 6 bits.
int fullRun(ElementType type) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(128 / bitWidth(type))));
}

Fragment mfmaInput(const CatalogEntry& entry, int k, ElementType type) {
  return dealtAlongK(entry.lanes, entry.m, entry.blocks, k, fullRun(type));
}

/// A lane holds runs of four rows of one column, or single rows of f64.
Fragment mfmaOutput(const CatalogEntry& entry) {
  const int run = entry.dType == ElementType::F64 ? 1 : 4;
  const int rowGroups = std::min(entry.lanes / entry.n, entry.m / run);
  const int laneBlocks = entry.lanes / (entry.n * rowGroups);
  return {.slots = rows(run) + rows(entry.m / (run * rowGroups), run * rowGroups) +
                   blocks(entry.blocks / laneBlocks, laneBlocks),
          .threads = columns(entry.n) + blocks(laneBlocks) + rows(rowGroups, run)};
}

int formatCode(ElementType type) {
  return static_cast<int>(std::find(kMixedFormats.begin(), kMixedFormats.end(), type) -
                          kMixedFormats.begin());
}

/// The selector picks a byte of the register on gfx950, and a half of the wave on gfx1250.
void applyScaleSelector(Operand& scales, ScaleSelector selector) {
  if (selector.byte != 0) {
    scales.slotBases = copies(4).cells;
    scales.slots = 4;
    scales.fixed.slot = 3;
    scales.first.slot = selector.byte;
  }
  if (selector.thread != 0) {
    scales.threadBases.emplace_back();
    scales.fixed.thread = scales.first.thread = scales.activeThreads;
    scales.activeThreads = scales.lanes;
  }
}

/// Both fragments have the groups of K as their columns.
void addAmdScales(Instruction& product, Fragment ofA, Fragment ofB) {
  const Dimension groups{"k_group", product.k / product.elementsPerScale};
  Operand a = makeOperand(product, "scale_A", product.scaleType, {{"m", product.m}, groups},
                          std::move(ofA));
  Operand b = makeOperand(product, "scale_B", product.scaleType, {groups, {"n", product.n}},
                          transposed(std::move(ofB)));
  applyScaleSelector(a, product.scaleSelectorA);
  applyScaleSelector(b, product.scaleSelectorB);
  product.operands.push_back(std::move(a));
  product.operands.push_back(std::move(b));
}

void deriveMfma(Instruction& mfma) {
  const Fragment output = mfmaOutput(mfma);
  mfma.operands = multiplyOperands(mfma, mfmaInput(mfma, storedK(mfma), mfma.aType),
                                   transposed(mfmaInput(mfma, mfma.k, mfma.bType)), output, output);
  if (mfma.scaled) {
    const Fragment scales = mfmaInput(mfma, mfma.k / mfma.elementsPerScale, mfma.scaleType);
    addAmdScales(mfma, scales, scales);
  }
}

/// Each 16 lanes hold all of A and B, and take turns at the rows of D, an element a register.
void deriveRdna3Wmma(Instruction& wmma) {
  const int groups = wmma.lanes / 16;
  const Fragment input{.slots = columns(wmma.k), .threads = rows(16) + copies(groups)};
  const Fragment output{.slots = rows(16 / groups, groups), .threads = columns(16) + rows(groups)};
  wmma.operands = multiplyOperands(wmma, input, transposed(input), output, output);
  for (Operand& operand : wmma.operands)
    if (operand.name == "C" || operand.name == "D") operand.slotBits = 32;
}

/// Wave64 gives the upper half of wave32's registers to lanes 32 to 63. A single register stays.
Fragment forWaveSize(Fragment wave32, int lanes, ElementType type) {
  const int bitsInLane = bitWidth(type) << wave32.slots.cells.size();
  if (lanes == 64 && bitsInLane > 32) {
    wave32.threads.cells.push_back(wave32.slots.cells.back());
    wave32.slots.cells.pop_back();
  }
  return wave32;
}

/// In wave32 a run of A fills at most two registers, and faces a run of B over the same K.
void deriveRdna4Wmma(Instruction& wmma) {
  const int run = 64 / bitWidth(wmma.aType);
  const Fragment a = dealtAlongK(32, 16, 1, storedK(wmma), run);
  const Fragment b = transposed(dealtAlongK(32, 16, 1, wmma.k, wmma.sparse ? 2 * run : run));
  const Fragment output =
      forWaveSize({.slots = rows(8), .threads = columns(16) + rows(2, 8)}, wmma.lanes, wmma.dType);
  wmma.operands = multiplyOperands(wmma, forWaveSize(a, wmma.lanes, wmma.aType),
                                   forWaveSize(b, wmma.lanes, wmma.bType), output, output);
}

/// The halves of the wave take turns along K, in full runs, and a sparse A faces runs of B that are
/// twice as long. Only dense forms with a fixed 8-bit format have half runs. Rows 16 to 31 follow
/// the others in further registers.
void deriveWideWmma(Instruction& wmma) {
  const bool halfRuns = bitWidth(wmma.aType) == 8 && !wmma.mixedFormats && !wmma.sparse;
  const auto run = [&](ElementType type) { return fullRun(type) / (halfRuns ? 2 : 1); };
  const Counting lowerRows = rows(wmma.m / 16, 16);
  Fragment a = dealtAlongK(32, 16, 1, storedK(wmma), run(wmma.aType));
  a.slots = a.slots + lowerRows;
  const Fragment b = dealtAlongK(32, 16, 1, wmma.k, run(wmma.bType) * (wmma.sparse ? 2 : 1));
  const Fragment output{.slots = rows(8) + lowerRows, .threads = columns(16) + rows(2, 8)};
  wmma.operands = multiplyOperands(wmma, a, transposed(b), output, output);
  if (!wmma.scaled) return;
  const Counting groups = columns(wmma.k / wmma.elementsPerScale);
  addAmdScales(wmma, {groups, rows(wmma.m)}, {groups, rows(wmma.n)});
}

/// Indices lie as A's elements do, but on gfx1250 each half of the wave has those of one half of K.
/// A register holds as many sets of them as fit.
Sparsity amdSparsity(const Instruction& product) {
  Operand metadata = product.a();
  if (isGfx1250(product.target)) {
    const Fragment halves = dealtAlongK(32, 16, 1, storedK(product), storedK(product));
    metadata.slotBases = halves.slots.cells;
    metadata.threadBases = halves.threads.cells;
  }
  metadata.name = "metadata";
  metadata.bits = metadata.slotBits = 2;
  return {.selectors = std::max(1, 32 / (metadata.slots * metadata.bits)), .metadata = metadata};
}

}  // namespace

void deriveAmdLayouts(Instruction& instruction) {
  if (!instruction.multiplies())
    deriveAmdLoadLayouts(instruction);
  else if (instruction.family == Family::Mfma)
    deriveMfma(instruction);
  else if (isGfx1250(instruction.target))
    deriveWideWmma(instruction);
  else if (instruction.target.version == 3)
    deriveRdna3Wmma(instruction);
  else
    deriveRdna4Wmma(instruction);
  if (instruction.sparse) instruction.sparsity = amdSparsity(instruction);
  if (instruction.mixedFormats) {
    instruction.cbsz = formatCode(instruction.aType);
    instruction.blgp = formatCode(instruction.bType);
  }
}

}  // namespace layoutcheck::hardware
