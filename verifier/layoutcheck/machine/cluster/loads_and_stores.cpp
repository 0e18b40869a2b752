// Loads, stores and atomics, of single lanes and of matrices.
#include <layoutcheck/machine/cluster/access.h>
#include <layoutcheck/machine/cluster/explain.h>
#include <layoutcheck/machine/cluster/operands.h>
#include <layoutcheck/machine/cluster/waves.h>

#include <layoutcheck/hardware/matrix_copies.h>

#include <fmt/format.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

constexpr int kMostWords = 8;
using LaneWords = std::array<Value, kMostWords>;

int wordsOf(const Step& step) { return static_cast<int>(step.instruction.bytes + 3) / 4; }

/// The rows of the words that follow an instruction's address.
std::array<const Values*, kMostWords> payloadOf(const Step& step) {
  std::array<const Values*, kMostWords> rows = {};
  for (int i = 2; i < step.instruction.inputCount; ++i) rows[i - 2] = &step.values(i);
  return rows;
}

/// Parameters and constants are mostly read by a whole warp from one address.
bool loadUniformly(const Step& step) {
  Registers& registers = step.warp.registers;
  const program::Instruction& instruction = step.instruction;
  if (instruction.space < Space::Constant || !registers.isUniform(step.input(0), step.lanes))
    return false;
  const auto offset =
      static_cast<std::uint32_t>(registers.uniform(step.input(0)) + instruction.immediate);
  LaneWords words;
  Access(step, instruction.space, Touch::Read)
      .read(firstLane(step.lanes), windowOf(instruction.space) + offset, instruction.bytes,
            words.data());
  if (!tensors::isNumber(words[0])) return false;
  for (int i = 0; i < wordsOf(step); ++i)
    registers.setUniform(step.output(i), static_cast<std::uint32_t>(words[i]), step.lanes);
  return true;
}

/// For each half of each lane's word of a matrix, the half that it is on the other side: one of
/// the 64 of a matrix's rows, or of movmatrix's input. See hardware/matrix_copies.h.
using HalfTable = std::array<std::uint8_t, 2 * kLanes>;

HalfTable tabulateHalves(const BitPermutation& permutation, int slotBits, int laneBits) {
  HalfTable table = {};
  for (int half = 0; half < std::ssize(table); ++half)
    for (int bit = 0; bit < slotBits + laneBits; ++bit) {
      const PlaceBit& place =
          bit < slotBits ? permutation.slots[bit] : permutation.lanes[bit - slotBits];
      table[half] |= (half >> (place.ofLane ? 1 + place.bit : 0) & 1) << bit;
    }
  return table;
}

const HalfTable& transpositionOf(const program::Instruction& instruction) {
  static const HalfTable kTransposed =
      tabulateHalves(matrixAccess(SharedAccess::LoadMatrixTransposed), 3, 3);
  static const HalfTable kMoved = tabulateHalves(matrixTranspose(), 1, 5);
  return instruction.action == Action::TransposeMatrix ? kMoved : kTransposed;
}

/// Half i of the result is half `table[i]` of the matrix.
Values gatherHalves(tensors::Store& store, const Values& matrix, const HalfTable& table) {
  auto halves = std::bit_cast<std::array<tensors::Code, 2 * kLanes>>(matrix);
  tensors::Code unusual = 0;
  for (const tensors::Code code : halves) unusual |= code < tensors::kNodeCodes ? 1 : 0;
  if (unusual == 0) {
    std::array<tensors::Code, 2 * kLanes> moved;
    for (std::size_t half = 0; half < moved.size(); ++half) moved[half] = halves[table[half]];
    return std::bit_cast<Values>(moved);
  }
  for (int half = 0; half < std::ssize(halves); ++half)
    halves[half] = store.half(matrix[half / 2], half % 2);
  Values row;
  for (int lane = 0; lane < kLanes; ++lane)
    row[lane] = tensors::pack(halves[table[2 * lane]], halves[table[2 * lane + 1]]);
  return row;
}

}  // namespace

void load(const Step& step) {
  if (loadUniformly(step)) return;
  const program::Instruction& instruction = step.instruction;
  const Row<std::uint64_t> addresses = step.addresses();
  Access access(step, instruction.space, Touch::Read,
                instruction.collective ? Agent::Warp : Agent::Thread);
  const int count = wordsOf(step);
  const bool synchronises = isSynchronising(step.cluster.setting, instruction);
  const bool mayBeIdle = step.cluster.idleReads.isActive && !instruction.collective &&
                         instruction.ordering == program::Ordering::Weak;
  std::array<Values, kMostWords> rows;
  if (step.lanes != kAllLanes) std::fill_n(rows.begin(), count, Values{});
  for (const int lane : LanesOf{step.lanes}) {
    if (synchronises) {
      const Area& area = access.locate(lane, addresses[lane], instruction.bytes);
      if (area.space == Space::Global && area.kind == Area::Kind::Paged)
        step.unknown(fmt::format("{} may be a flag that another block sets, which is not modelled",
                                 describeAddress(step.cluster, addresses[lane], step.warp.block)));
    }
    LaneWords words;
    if (mayBeIdle)
      access.readUnlessRacing(lane, addresses[lane], instruction.bytes, words.data());
    else
      access.read(lane, addresses[lane], instruction.bytes, words.data());
    for (int i = 0; i < count; ++i) rows[i][lane] = words[i];
  }
  access.remarkOnLockstep();
  step.cluster.costs.count(step.pc, SharedAccess::Load, instruction.bytes, addresses, step.lanes);
  for (int i = 0; i < count; ++i)
    step.warp.registers.setValues(step.output(i), rows[i], step.lanes);
}

void store(const Step& step) {
  const Row<std::uint64_t> addresses = step.addresses();
  Access access(step, step.instruction.space, Touch::Write);
  const auto rows = payloadOf(step);
  for (const int lane : LanesOf{step.lanes}) {
    LaneWords words;
    for (int i = 0; i < wordsOf(step); ++i) words[i] = (*rows[i])[lane];
    access.write(lane, addresses[lane], step.instruction.bytes, words.data());
  }
  access.remarkOnLockstep();
  step.cluster.costs.count(step.pc, SharedAccess::Store, step.instruction.bytes, addresses,
                           step.lanes);
}

void updateAtomically(const Step& step) {
  const program::Instruction& instruction = step.instruction;
  tensors::Store& store = step.cluster.store;
  const Row<std::uint64_t> addresses = step.addresses();
  Event event = step.event(
      Touch::Atomic, step.cluster.body.lockstep ? agentOfAtomic(step, addresses) : Agent::Thread);
  event.scope = instruction.scope;
  event.reduction = reductionOf(instruction.operation);
  Access access(step, instruction.space, event);
  const auto rows = payloadOf(step);
  const int bits = bitsOf(instruction.operation.type);
  std::array<Values, kMostWords> before = {};
  for (const int lane : LanesOf{step.lanes}) {
    access.locate(lane, addresses[lane], instruction.bytes);
    LaneWords words;
    for (int i = 0; i < wordsOf(step); ++i) words[i] = (*rows[i])[lane];
    for (int at = 0; at < 8 * static_cast<int>(instruction.bytes); at += bits)
      setElementAt(store, words.data(), at, bits,
                   access.reduce(lane, addresses[lane] + at / 8, instruction.operation,
                                 elementAt(store, words.data(), at, bits)));
    for (int i = 0; i < instruction.outputCount; ++i) before[i][lane] = words[i];
  }
  // The lanes that add 1 to a word are counted at once, with ATOMS.POPC.INC.
  const LaneMask addingOne = lanesWhere([&](int lane) { return (*rows[0])[lane] == 1; });
  step.cluster.costs.count(step.pc, SharedAccess::Store, instruction.bytes, addresses, step.lanes,
                           (step.lanes & ~addingOne) != 0);
  // What it read depends on the order of the threads. Only with one cluster is that a possible one.
  const Setting& setting = step.cluster.setting;
  for (int i = 0; i < instruction.outputCount; ++i) {
    if (!setting.options.concrete || setting.options.hidesOpenResults || setting.clusters > 1)
      before[i].fill(step.cluster.origins.add(step.origin(Origin::Kind::Atomic, 0)));
    step.warp.registers.setValues(step.output(i), before[i], step.lanes);
  }
}

void moveMatrices(const Step& step) {
  constexpr int kRows = 8;
  constexpr int kRowWords = 4;
  const program::Instruction& instruction = step.instruction;
  tensors::Store& store = step.cluster.store;
  Registers& registers = step.warp.registers;
  const HalfTable& halves = transpositionOf(instruction);
  if (instruction.action == Action::TransposeMatrix)
    return registers.setValues(step.output(0), gatherHalves(store, step.values(0), halves),
                               kAllLanes);

  // Only the lanes that name a row give an address.
  const bool loads = instruction.action == Action::LoadMatrix;
  const int matrices = loads ? instruction.outputCount : instruction.inputCount - 2;
  Step naming = step;
  naming.lanes = lowBits(matrices * kRows);
  const Row<std::uint64_t> addresses = naming.addresses();
  Access access(naming, Space::Shared, loads ? Touch::Read : Touch::Write,
                loads ? Agent::Warp : Agent::Thread);
  // Without .trans, the words of a matrix lie in its lanes' order. A transposition undoes itself.
  for (int matrix = 0; matrix < matrices; ++matrix) {
    Values words;
    if (!loads)
      words = instruction.transposed ? gatherHalves(store, step.values(2 + matrix), halves)
                                     : step.values(2 + matrix);
    for (int row = 0; row < kRows; ++row) {
      const int lane = matrix * kRows + row;
      if (loads)
        access.read(lane, addresses[lane], instruction.bytes, &words[row * kRowWords]);
      else
        access.write(lane, addresses[lane], instruction.bytes, &words[row * kRowWords]);
    }
    if (loads)
      registers.setValues(step.output(matrix),
                          instruction.transposed ? gatherHalves(store, words, halves) : words,
                          kAllLanes);
  }
  step.cluster.costs.count(step.pc, SharedAccess::LoadMatrix, instruction.bytes, addresses,
                           naming.lanes);
}

void loadByteMatrices(const Step& step) {
  const program::Instruction& instruction = step.instruction;
  const program::Fragment& fragment = *step.cluster.body.byteMatrices[instruction.secondOffset];
  tensors::Store& store = step.cluster.store;
  Step naming = step;
  naming.lanes = lowBits(fragment.lines);
  const Row<std::uint64_t> addresses = naming.addresses();
  Access access(naming, Space::Shared, Touch::Read, Agent::Warp);
  std::vector<Values> rows(fragment.registers);
  for (const int lane : LanesOf{naming.lanes}) {
    std::vector<Value> words(instruction.bytes / 4);
    access.read(lane, addresses[lane], instruction.bytes, words.data());
    if (instruction.bits != 0)
      words = withPadding(store, std::span(words).first(instruction.bits / 2), instruction.bits, 0);
    for (int byte = 0; byte < fragment.length; ++byte) {
      const program::Slot& slot = fragment.slots[lane * fragment.length + byte];
      setElementAt(store, &rows[slot.index][slot.lane], slot.bit, 8,
                   elementAt(store, words.data(), 8 * byte, 8));
    }
  }
  for (int i = 0; i < fragment.registers; ++i)
    step.warp.registers.setValues(step.output(i), rows[i], kAllLanes);
  step.cluster.costs.count(step.pc, SharedAccess::LoadMatrix, instruction.bytes, addresses,
                           naming.lanes);
}

void storeByteMatrices(const Step& step) {
  const program::Instruction& instruction = step.instruction;
  const Lines rows =
      gatherLines(step, *step.cluster.body.byteMatrices[instruction.secondOffset], 2);
  Step naming = step;
  naming.lanes = lowBits(rows.count);
  const Row<std::uint64_t> addresses = naming.addresses();
  Access access(naming, Space::Shared, Touch::Write);
  for (const int lane : LanesOf{naming.lanes})
    access.write(lane, addresses[lane], instruction.bytes, rows[lane].data());
  step.cluster.costs.count(step.pc, SharedAccess::LoadMatrix, instruction.bytes, addresses,
                           naming.lanes);
}

void requireAlignment(const Step& step) {
  constexpr int kAlignment = 16;
  step.uniform(0, "the address of a fragment");
  if (const std::uint32_t stride = step.uniform(2, "the stride of a fragment");
      stride % kAlignment != 0)
    step.fault(FaultKind::Misaligned,
               fmt::format("the fragment {} has a stride of {} bytes, which is no multiple of {}",
                           step.where(), stride, kAlignment));
  Access(step, step.instruction.space, Touch::Read)
      .requireAligned(0, step.addresses()[0], kAlignment);
}

void zeroShared(const Step& step) {
  const Row<std::uint64_t> addresses = step.addresses();
  const Numbers& sizes = step.numbers(2, "the size of a store");
  const int unit = static_cast<int>(step.instruction.bytes);
  const LaneWords zeros = {};
  Access access(step, Space::Shared, Touch::Write);
  for (const int lane : LanesOf{step.lanes}) {
    if (sizes[lane] % unit != 0)
      step.fault(FaultKind::Misaligned,
                 fmt::format("{} clears {} bytes {}, which is no multiple of {}", step.thread(lane),
                             sizes[lane], step.where(), unit));
    for (std::uint32_t at = 0; at < sizes[lane]; at += unit)
      access.write(lane, addresses[lane] + at, unit, zeros.data());
  }
}

void clearLocal(const Step& step) {
  const Row<std::uint64_t> addresses = step.addresses(0, Space::Local, 0);
  const Value blank = tensors::undefinedValue(Origins::kUnwrittenMemory);
  Access access(step, Space::Local, Touch::Write);
  for (const int lane : LanesOf{step.lanes})
    for (std::uint32_t at = 0; at < step.instruction.bytes;) {
      const int bytes = step.instruction.bytes - at >= 4 ? 4 : 1;
      access.write(lane, addresses[lane] + at, bytes, &blank);
      at += bytes;
    }
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
