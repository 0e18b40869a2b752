#include <layoutcheck/hardware/operand.h>

#include <layoutcheck/support/error.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <utility>

namespace layoutcheck {
namespace {

Cell sumOfBases(const std::vector<Cell>& bases, std::int64_t index) {
  Cell sum;
  for (Word rest = index; rest != 0; rest &= rest - 1) sum = sum ^ bases[std::countr_zero(rest)];
  return sum;
}

Word packCell(const Cell& cell) {
  return Word(cell.block) << 40 | Word(cell.row) << 20 | Word(cell.column);
}

void requireThreads(const Operand& operand) {
  if (operand.storage == Storage::Descriptor) {
    throw Error(fmt::format("{} is read from shared memory, so no thread holds it", operand.name));
  }
}

Cell checkedCell(const Operand& operand, const Coordinates& at) {
  bool inside = at.size() == operand.shape.size();
  for (std::size_t i = 0; inside && i < at.size(); ++i) {
    inside = at[i] >= 0 && at[i] < operand.shape[i];
  }
  if (!inside) {
    throw Error(fmt::format("{} has no element {}: it is indexed ({}), and its shape is {}",
                            operand.name, toString(at), fmt::join(operand.dims, ", "),
                            toString(operand.shape)));
  }
  return {at.size() > 2 ? static_cast<int>(at[0]) : 0, static_cast<int>(at[at.size() - 2]),
          static_cast<int>(at.back())};
}

bool isChosen(std::int64_t index, std::int64_t count, std::int64_t fixed, std::int64_t first) {
  return index >= 0 && index < count && (index & fixed) == first;
}

bool isInside(const Operand& operand, const Cell& cell) {
  return cell.row < operand.rows() && cell.column < operand.columns();
}

/// Half of an N of 48 goes to other lanes, so lanes and columns do not have separate bits of it.
Cell joinParts(const Operand& operand, const Cell& ofThread, const Cell& ofSlot) {
  return operand.storage == Storage::TensorMemory ? ofThread + ofSlot : ofThread ^ ofSlot;
}

Cell uncheckedCell(const Operand& operand, std::int64_t thread, std::int64_t slot) {
  return joinParts(operand, sumOfBases(operand.threadBases, thread),
                   sumOfBases(operand.slotBases, slot));
}

Words packedBases(const std::vector<Cell>& bases) {
  Words words;
  for (const Cell& basis : bases) words.push_back(packCell(basis));
  return words;
}

/// A lane of tensor memory holds an element at most once.
std::vector<Holder> lanesThatHold(const Operand& operand, const Cell& cell) {
  const LinearSolver solver(packedBases(operand.slotBases));
  std::vector<Holder> all;
  for (int lane = 0; lane < operand.activeThreads; ++lane) {
    const Cell ofLane = sumOfBases(operand.threadBases, lane);
    if (ofLane.block > cell.block || ofLane.row > cell.row || ofLane.column > cell.column) continue;
    const std::optional<Word> found = solver.solve(
        packCell({cell.block - ofLane.block, cell.row - ofLane.row, cell.column - ofLane.column}));
    if (!found) continue;
    const std::int64_t slot = static_cast<std::int64_t>(*found) | operand.first.slot;
    if (operand.holds(lane, slot)) all.push_back({lane, slot});
  }
  return all;
}

std::vector<Holder> threadsThatHold(const Operand& operand, const Cell& cell) {
  // With the thread in the high bits, ascending solutions are in the order of their threads.
  Words columnWords = packedBases(operand.slotBases);
  for (const Cell& basis : operand.threadBases) columnWords.push_back(packCell(basis));
  const LinearSolver solver(columnWords);
  const std::optional<Word> lowest = solver.solve(packCell(cell));
  if (!lowest) return {};

  const Subspace copies = solver.kernel();
  const int slotBitCount = static_cast<int>(operand.slotBases.size());
  std::vector<Holder> all;
  for (Word copy = 0; copy < Word{1} << copies.dimension(); ++copy) {
    const Word index = *lowest ^ combine(copies.basis(), copy);
    const Holder holder{static_cast<std::int64_t>(index >> slotBitCount),
                        static_cast<std::int64_t>(index & lowMask(slotBitCount))};
    if (operand.holds(holder.thread, holder.slot)) all.push_back(holder);
  }
  return all;
}

}  // namespace

bool Operand::holds(std::int64_t thread, std::int64_t slot) const {
  return isChosen(thread, activeThreads, fixed.thread, first.thread) &&
         isChosen(slot, slots, fixed.slot, first.slot) &&
         (storage != Storage::TensorMemory || isInside(*this, uncheckedCell(*this, thread, slot)));
}

bool Operand::isFull() const {
  if (fixed != Holder{}) return false;
  // The last lane has the highest coordinates, so it is the first to leave the matrix.
  for (int slot = 0; storage == Storage::TensorMemory && slot < slots; ++slot)
    if (!holds(activeThreads - 1, slot)) return false;
  return true;
}

void Operand::forEachSlot(const std::function<void(int, int, const Cell&)>& visit) const {
  std::vector<std::pair<int, Cell>> ofSlots;
  for (int slot = 0; slot < slots; ++slot)
    if (isChosen(slot, slots, fixed.slot, first.slot))
      ofSlots.emplace_back(slot, sumOfBases(slotBases, slot));
  const bool full = isFull();
  for (int thread = 0; thread < activeThreads; ++thread) {
    if (!isChosen(thread, activeThreads, fixed.thread, first.thread)) continue;
    const Cell ofThread = sumOfBases(threadBases, thread);
    for (const auto& [slot, ofSlot] : ofSlots) {
      const Cell cell = joinParts(*this, ofThread, ofSlot);
      if (full || isInside(*this, cell)) visit(thread, slot, cell);
    }
  }
}

Cell Operand::cell(std::int64_t thread, std::int64_t slot) const {
  requireThreads(*this);
  if (thread < 0 || thread >= activeThreads) {
    throw Error(fmt::format("thread {} holds nothing of {}: threads 0 to {} do", thread, name,
                            activeThreads - 1));
  }
  if (slot < 0 || slot >= slots) {
    throw Error(fmt::format("{} has no slot {}: it has slots 0 to {}", name, slot, slots - 1));
  }
  if (!holds(thread, slot)) {
    throw Error(fmt::format("slot {} of {} {} holds nothing of {}", slot,
                            storage == Storage::TensorMemory ? "lane" : "thread", thread, name));
  }
  return uncheckedCell(*this, thread, slot);
}

Coordinates Operand::element(std::int64_t thread, std::int64_t slot) const {
  return coordinates(cell(thread, slot));
}

Coordinates Operand::coordinates(const Cell& cell) const {
  if (shape.size() > 2) return {cell.block, cell.row, cell.column};
  return {cell.row, cell.column};
}

Holder Operand::holder(const Coordinates& coordinates) const {
  return holders(coordinates).front();
}

std::vector<Holder> Operand::holders(const Coordinates& coordinates) const {
  requireThreads(*this);
  const Cell wanted = checkedCell(*this, coordinates);
  std::vector<Holder> all = storage == Storage::TensorMemory ? lanesThatHold(*this, wanted)
                                                             : threadsThatHold(*this, wanted);
  if (all.empty()) {
    throw Error(fmt::format("no slot of {} is for element {}: a pair goes by its first element",
                            name, toString(coordinates)));
  }
  return all;
}

std::optional<Layout> Operand::layout() const {
  if (!isPowerOfTwo(slots) || !isFull()) return std::nullopt;
  Bases bases{{"register", {}}, {"lane", {}}, {"warp", {}}, {"block", {}}};
  if (storage == Storage::SharedAtom) bases = {{"offset", {}}, {"block", {}}};
  for (const Cell& basis : slotBases) bases[0].second.push_back(coordinates(basis));
  for (std::size_t bit = 0; bit < threadBases.size(); ++bit) {
    bases[(1 << bit) < lanes ? 1 : 2].second.push_back(coordinates(threadBases[bit]));
  }
  return Layout::fromBases(bases, shape);
}

}  // namespace layoutcheck
