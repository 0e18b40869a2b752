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

/// A run fills at most four registers, or six with 6-bit elements.
Fragment mfmaInput(const CatalogEntry& entry, int k, ElementType type) {
  const auto longestRun = std::bit_ceil(static_cast<unsigned>(128 / bitWidth(type)));
  return dealtAlongK(entry.lanes, entry.m, entry.blocks, k, static_cast<int>(longestRun));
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

void deriveMfma(Instruction& mfma) {
  const Fragment output = mfmaOutput(mfma);
  mfma.operands = multiplyOperands(mfma, mfmaInput(mfma, storedK(mfma), mfma.aType),
                                   transposed(mfmaInput(mfma, mfma.k, mfma.bType)), output, output);
  if (mfma.mixedFormats) {
    mfma.cbsz = formatCode(mfma.aType);
    mfma.blgp = formatCode(mfma.bType);
  }
  if (mfma.scaled) {
    const Dimension groups{"k_group", mfma.k / 32};
    const Fragment scales = mfmaInput(mfma, groups.size, ElementType::E8M0);
    mfma.operands.push_back(
        makeOperand(mfma, "scale_A", ElementType::E8M0, {{"m", mfma.m}, groups}, scales));
    mfma.operands.push_back(makeOperand(mfma, "scale_B", ElementType::E8M0, {groups, {"n", mfma.n}},
                                        transposed(scales)));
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

/// Indices lie as A's elements do. The register holds as many sets of them as fit.
Sparsity sparsityBeside(const Operand& a) {
  Operand metadata = a;
  metadata.name = "metadata";
  metadata.bits = metadata.slotBits = 2;
  return {.selectors = 32 / (metadata.slots * metadata.bits), .metadata = metadata};
}

}  // namespace

void deriveAmdLayouts(Instruction& instruction) {
  if (instruction.family == Family::Mfma)
    deriveMfma(instruction);
  else if (instruction.target.version == 3)
    deriveRdna3Wmma(instruction);
  else
    deriveRdna4Wmma(instruction);
  if (instruction.sparse) instruction.sparsity = sparsityBeside(instruction.a());
}

}  // namespace layoutcheck::hardware
