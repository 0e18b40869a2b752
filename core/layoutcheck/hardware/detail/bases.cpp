#include <layoutcheck/hardware/detail/bases.h>

#include <utility>

namespace layoutcheck::hardware {
namespace {

Counting counting(int count, Cell step) {
  Counting bases;
  for (int bit = 1; bit < count; bit *= 2)
    bases.cells.push_back({step.block * bit, step.row * bit, step.column * bit});
  return bases;
}

}  // namespace

Counting operator+(Counting low, const Counting& high) {
  low.cells.insert(low.cells.end(), high.cells.begin(), high.cells.end());
  return low;
}

Counting rows(int count, int step) { return counting(count, {.row = step}); }
Counting columns(int count, int step) { return counting(count, {.column = step}); }
Counting blocks(int count, int step) { return counting(count, {.block = step}); }
Counting copies(int count) { return counting(count, {}); }

Fragment transposed(Fragment fragment) {
  for (Counting* bases : {&fragment.slots, &fragment.threads})
    for (Cell& cell : bases->cells) std::swap(cell.row, cell.column);
  return fragment;
}

Operand makeOperand(const CatalogEntry& entry, std::string_view name, ElementType type,
                    std::initializer_list<Dimension> dims, Fragment fragment) {
  Operand operand;
  operand.name = name;
  operand.type = type;
  if (entry.multiplies() && entry.blocks > 1) {
    operand.dims.emplace_back("block");
    operand.shape.push_back(entry.blocks);
  }
  for (const Dimension& dim : dims) {
    operand.dims.push_back(dim.name);
    operand.shape.push_back(dim.size);
  }
  operand.bits = operand.slotBits = bitWidth(type);
  operand.slots = 1 << fragment.slots.cells.size();
  operand.activeThreads = 1 << fragment.threads.cells.size();
  operand.lanes = entry.lanes;
  operand.slotBases = std::move(fragment.slots.cells);
  operand.threadBases = std::move(fragment.threads.cells);
  return operand;
}

std::vector<Operand> multiplyOperands(const CatalogEntry& entry, Fragment a, Fragment b, Fragment c,
                                      Fragment d) {
  const Dimension m{"m", entry.m};
  const Dimension n{"n", entry.n};
  const Dimension k{"k", entry.k};
  const Dimension stored{entry.sparse ? "k_stored" : "k", storedK(entry)};
  std::vector<Operand> operands;
  operands.push_back(makeOperand(entry, "A", entry.aType, {m, stored}, std::move(a)));
  operands.push_back(makeOperand(entry, "B", entry.bType, {k, n}, std::move(b)));
  operands.push_back(makeOperand(entry, "C", entry.cType, {m, n}, std::move(c)));
  operands.push_back(makeOperand(entry, "D", entry.dType, {m, n}, std::move(d)));
  return operands;
}

}  // namespace layoutcheck::hardware
