// Loads, stores and copies of tensor memory.
#include <layoutcheck/machine/cluster/tensor_memory.h>

#include <fmt/format.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

/// A warp reaches only its own quarter of the lanes.
std::uint32_t addressOfAccess(const Step& step) {
  const std::uint32_t address = step.uniform(0, "an address in tensor memory");
  const int lane = tensorLaneOf(address);
  const int lanes = tensorShapeRows(static_cast<TensorShape>(step.instruction.mode));
  const int first = step.warp.firstThread % kTensorLanes;
  if (lane < first || lane + lanes > first + kTensorLanesPerWarp)
    step.fault(FaultKind::OutOfBounds,
               fmt::format("{} names lanes {} to {} of tensor memory {}, but its warp reaches only "
                           "{} to {}",
                           step.thread(0), lane, lane + lanes - 1, step.where(), first,
                           first + kTensorLanesPerWarp - 1));
  if (lane % kCellLanes != 0)
    step.unknown(fmt::format("an access from lane {} of tensor memory is not modelled", lane));
  return address;
}

TensorPlace placeOf(const program::Instruction& access, int thread, int index) {
  return accessPlace(static_cast<TensorShape>(access.mode), thread, index, access.bits == 16,
                     access.secondOffset);
}

/// Collects an instruction's words by cells, each of which is then written once.
class Staging {
 public:
  void put(int lane, int column, Value word) {
    const std::size_t index = (column * kTensorLanes + lane) / kCellLanes;
    if (index >= cellAt_.size()) cellAt_.resize(2 * index + 1);
    if (cellAt_[index] == 0) {
      cells_.push_back({lane / kCellLanes * kCellLanes, column});
      cellAt_[index] = cells_.size();
    }
    Cell& cell = cells_[cellAt_[index] - 1];
    overlaps_ = overlaps_ || (cell.filled >> lane % kCellLanes & 1) != 0;
    cell.filled |= 1 << lane % kCellLanes;
    cell.words[lane % kCellLanes] = word;
  }

  void write(const Step& step, TensorAccess& access) const {
    if (overlaps_) step.unknown("the two halves of a store to tensor memory overlap");
    for (const Cell& cell : cells_) {
      if (cell.filled == lowBits(kCellLanes)) {
        access.write(cell.lane, cell.column, cell.words);
        continue;
      }
      Value* const target = access.claim(cell.lane, cell.column);
      for (const int lane : LanesOf{cell.filled}) target[lane] = cell.words[lane];
    }
  }

 private:
  struct Cell {
    int lane = 0;
    int column = 0;
    std::uint32_t filled = 0;
    CellWords words = {};
  };
  std::vector<Cell> cells_;
  std::vector<std::size_t> cellAt_;  ///< one past its index
  bool overlaps_ = false;
};

bool storesOperands(const program::Instruction& instruction) {
  switch (instruction.action) {
    case Action::Store: return instruction.space != Space::Local;
    case Action::Atomic:
    case Action::StoreMatrix:
    case Action::StoreBytes:
    case Action::StoreAsync:
    case Action::StoreTensorMemory: return true;
    default: return false;
  }
}

}  // namespace

void loadTensorMemory(const Step& step) {
  tensors::Store& store = step.cluster.store;
  const Event event = step.event(Touch::Read, Agent::TensorLoads);
  TensorAccess access(step, event, step.warp.block, addressOfAccess(step));
  for (int i = 0; i < step.instruction.outputCount; ++i) {
    Values row = {};
    for (int half = 0; half * step.instruction.bits < 32; ++half)
      for (int thread = 0; thread < kTensorLanesPerWarp; ++thread) {
        const TensorPlace place = placeOf(step.instruction, thread, i);
        const Value word = access.read(place.lane, place.column + half);
        row[thread] = half == 0 ? word : insertBits(store, row[thread], word, 16, 16);
      }
    step.warp.registers.setValues(step.output(i), row, kAllLanes);
    step.warp.registers.head(step.output(i)).loadedAt = event.moment.time;
  }
  step.warp.knowledge.seal();
  step.warp.hasTensorLoads = true;
}

void storeTensorMemory(const Step& step) {
  tensors::Store& store = step.cluster.store;
  TensorAccess access(step, step.event(Touch::Write, Agent::TensorStores), step.warp.block,
                      addressOfAccess(step));
  Staging staging;
  for (int i = 1; i < step.instruction.inputCount; ++i) {
    const Values& row = step.values(i);
    for (int thread = 0; thread < kTensorLanesPerWarp; ++thread) {
      const TensorPlace place = placeOf(step.instruction, thread, i - 1);
      if (step.instruction.bits == 32) staging.put(place.lane, place.column, row[thread]);
      for (int half = 0; step.instruction.bits == 16 && half < 2; ++half)
        staging.put(place.lane, place.column + half, inLowHalf(store.half(row[thread], half)));
    }
  }
  staging.write(step, access);
}

/// A store cannot start before its operands have come, so it ends the loads that they come from,
/// and those before. CUTLASS counts on that, where PTX asks for tcgen05.wait::ld.
Time awaitTensorLoads(const Step& step) {
  Time latest = 0;
  for (int i = 0; i < step.instruction.inputCount; ++i)
    latest = std::max(latest, step.warp.registers.head(step.input(i)).loadedAt);
  if (storesOperands(step.instruction))
    step.warp.knowledge.complete(Agent::TensorLoads, latest, kAllLanes);
  return latest;
}

void copyToTensorMemory(const Step& step) {
  requireOneIssuer(step);
  const auto shape = static_cast<TensorShape>(step.instruction.mode);
  const int packedBits = step.instruction.bits;
  const std::uint32_t address = step.uniform(0, "an address in tensor memory");
  if (tensorLaneOf(address) != 0)
    step.unknown("a copy to another lane of tensor memory than 0 is not modelled");
  const SharedMatrix source{.descriptor = tensorDescriptorIn(step, 1),
                            .reading = readingOfCopy(shape, packedBits),
                            .lines = tensorShapeRows(shape)};
  const int first = firstBlockOf(step);
  for (int block = first; block <= first + (step.instruction.paired ? 1 : 0); ++block) {
    Lines rows = readForTensorCore(step, source, block);
    if (packedBits != 0)
      rows.words = withPadding(step.cluster.store, rows.words, packedBits, bitInByte(packedBits));
    Staging staging;
    for (int row = 0; row < rows.count; ++row)
      for (int word = 0; word < rows.wordsPerLine(); ++word) {
        const TensorPlace place = copyPlace(shape, row, 4 * word);
        for (int quarter = 0; quarter < kTensorLanes; quarter += kTensorLanesPerWarp)
          if ((quarter & ~place.copies) == 0)
            staging.put(place.lane | quarter, place.column, rows[row][word]);
      }
    TensorAccess target(step, step.event(Touch::Write, Agent::TensorCore), block, address);
    staging.write(step, target);
  }
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
