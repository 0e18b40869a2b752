#include <layoutcheck/hardware/detail/bases.h>
#include <layoutcheck/hardware/detail/tensor_families.h>
#include <layoutcheck/hardware/tensor_memory.h>

#include <algorithm>

namespace layoutcheck::hardware {
namespace {

/// The pattern of every mma and wgmma operand. A quad, four neighbouring lanes, shares a row: each
/// lane has `run` neighbouring elements. The eight quads take eight rows. Further slots go eight
/// rows down and then along the row, and further warps 16 rows down.
Fragment quadRows(int rowCount, int columnCount, int run) {
  return {.slots = columns(run) + rows(std::min(rowCount / 8, 2), 8) +
                   columns(columnCount / (4 * run), 4 * run),
          .threads = columns(4, run) + rows(8) + rows(rowCount / 16, 16)};
}

int inputSlotBits(const CatalogEntry& mma) {
  return padsElements(mma.kind) ? 8 : bitWidth(mma.aType);
}

/// A run fills one register.
Fragment mmaInput(const CatalogEntry& mma, int size, int k) {
  return quadRows(size, k, std::max(32 / inputSlotBits(mma), 1));
}

/// A quad describes two rows, eight apart. With 16- and 32-bit elements a register has half its
/// fields from each row; with narrower ones, lanes take the rows in turn. Lanes that a quad does
/// not need are the selector's other choices.
Sparsity mmaSparsity(const CatalogEntry& entry) {
  const int elementBits = inputSlotBits(entry);
  const int unit = elementBits == 4 ? 2 : 1;
  const int fieldBits = elementBits == 32 ? 4 : 2;
  const int fields = 32 / fieldBits;
  const int k = storedK(entry);
  const int selectors = 4 * fields * unit / (2 * k);

  Fragment fragment;
  if (elementBits >= 16)
    fragment = {.slots = columns(fields / 2) + rows(2, 8),
                .threads = columns(2 * k / fields, fields / 2)};
  else
    fragment = {.slots = columns(fields, unit),
                .threads = rows(2, 8) + columns(k / (fields * unit), fields * unit)};
  fragment.threads = fragment.threads + copies(selectors) + rows(8) + rows(entry.m / 16, 16);

  Operand metadata =
      makeOperand(entry, "metadata", entry.aType, {{"m", entry.m}, {"k_stored", k}}, fragment);
  metadata.bits = metadata.slotBits = fieldBits;
  return {.groupSize = elementBits == 32 ? 2 : 4 * unit,
          .elementsPerField = unit,
          .selectors = selectors,
          .metadata = metadata};
}

/// A quad has the scales of two rows of A in two of its lanes, and those of a column of B in one.
/// The selectors say in which lanes, and from which byte of the register.
void addMmaScales(Instruction& mma) {
  const Dimension groups{"k_group", mma.k / mma.elementsPerScale};
  const auto fragment = [&](int lanes) {
    return Fragment{.slots = columns(groups.size) + copies(4 / groups.size),
                    .threads = rows(lanes, 8) + copies(4 / lanes) + rows(8)};
  };
  const auto add = [&](Operand scales, int lanes, const ScaleSelector& selector) {
    scales.fixed = {4 - lanes, 4 - groups.size};
    scales.first = {selector.thread * lanes, selector.byte};
    mma.operands.push_back(std::move(scales));
  };
  add(makeOperand(mma, "scale_A", mma.scaleType, {{"m", mma.m}, groups}, fragment(2)), 2,
      mma.scaleSelectorA);
  add(makeOperand(mma, "scale_B", mma.scaleType, {groups, {"n", mma.n}}, transposed(fragment(1))),
      1, mma.scaleSelectorB);
}

void deriveMma(Instruction& mma) {
  const bool bInShared = mma.readsDescriptors();
  const Fragment output = quadRows(mma.m, mma.n, 2);
  mma.operands = multiplyOperands(mma, mmaInput(mma, mma.m, storedK(mma)),
                                  bInShared ? Fragment{} : transposed(mmaInput(mma, mma.n, mma.k)),
                                  output, output);
  for (Operand& operand : mma.operands) {
    if (operand.name == "B" && bInShared) {
      operand.storage = Storage::Descriptor;
      operand.slots = operand.activeThreads = 0;
    }
    if (operand.name == "C" || operand.name == "D") operand.slots = mma.m * mma.n / mma.threads;
    if (padsElements(mma.kind) && bitWidth(operand.type) < 8) {
      operand.slotBits = 8;
      operand.firstBit = bitInByte(operand.bits);
    }
  }
  if (mma.scaled) addMmaScales(mma);
  if (mma.sparse) mma.sparsity = mmaSparsity(mma);
}

/// mma.m8n8k4 on f16. Quads q and q + 4 compute block q, and each has four rows of A, C and D.
void deriveQuadPairMma(Instruction& mma) {
  const Counting quadPairs = blocks(4) + rows(2, 4);
  const auto input = [&](bool slotsAlongK) {
    return slotsAlongK ? Fragment{columns(4), rows(4) + quadPairs}
                       : Fragment{rows(4), columns(4) + quadPairs};
  };
  const auto accumulator = [&](ElementType type) {
    return type == ElementType::F16 ? Fragment{columns(8), rows(4) + quadPairs}
                                    : Fragment{columns(2) + rows(2, 2) + columns(2, 4),
                                               rows(2) + columns(2, 2) + quadPairs};
  };
  mma.operands = multiplyOperands(mma, input(mma.variant.starts_with("row")),
                                  transposed(input(mma.variant.ends_with("col"))),
                                  accumulator(mma.cType), accumulator(mma.dType));
}

/// In memory a matrix has rows of 16 bytes, and a lane gives the address of each. A quad gets a
/// row, or with .trans a column. Bytes have sixteen columns, so there a quad gets two, eight apart.
void deriveCopy(Instruction& copy) {
  const int width = 128 / bitWidth(copy.aType);
  const int height = copy.m * copy.n / width;
  Fragment registers = copy.transposed ? transposed(quadRows(width, height, height / 4))
                                       : quadRows(height, width, width / 4);
  registers.slots = registers.slots + blocks(copy.blocks);
  const Fragment addresses{.slots = columns(width), .threads = rows(height) + blocks(copy.blocks)};
  const std::initializer_list<Dimension> dims{
      {"matrix", copy.blocks}, {"row", height}, {"col", width}};
  Operand memory = makeOperand(copy, "memory", copy.aType, dims, addresses);
  memory.storage = Storage::RowAddresses;
  copy.operands = {makeOperand(copy, "R", copy.aType, dims, registers), memory};
  if (copy.packedBits != 0)
    copy.operands[0].bits = copy.operands[1].bits = copy.operands[1].slotBits = copy.packedBits;
}

void deriveMovmatrix(Instruction& move) {
  const Fragment source = quadRows(8, 8, 2);
  const std::initializer_list<Dimension> dims{{"row", 8}, {"col", 8}};
  move.operands = {makeOperand(move, "A", move.aType, dims, source),
                   makeOperand(move, "D", move.dType, dims, transposed(source))};
}

/// The swizzle XORs the number of a 128-byte stretch into the number of one of its units.
void deriveAtom(Instruction& atom) {
  const int bits = bitWidth(atom.aType);
  const int line = atom.transposed ? atom.m : atom.k;
  Counting lines = rows(atom.transposed ? atom.k : atom.m);
  for (Cell& cell : lines.cells)
    cell.column = cell.row * (line * bits / 8) / 128 * (8 * atom.swizzleUnitBytes / bits);
  const Fragment kMajor{.slots = columns(line) + lines, .threads = {}};
  atom.operands = {makeOperand(atom, "memory", atom.aType, {{"mn", atom.m}, {"k", atom.k}},
                               atom.transposed ? transposed(kMajor) : kMajor)};
  atom.operands.back().storage = Storage::SharedAtom;
}

}  // namespace

void deriveNvidiaLayouts(Instruction& instruction) {
  if (instruction.usesTensorMemory())
    deriveTensorLayouts(instruction);
  else if (instruction.family == Family::SharedAtom)
    deriveAtom(instruction);
  else if (instruction.family == Family::Movmatrix)
    deriveMovmatrix(instruction);
  else if (!instruction.multiplies())
    deriveCopy(instruction);
  else if (instruction.blocks > 1)
    deriveQuadPairMma(instruction);
  else
    deriveMma(instruction);
}

}  // namespace layoutcheck::hardware
