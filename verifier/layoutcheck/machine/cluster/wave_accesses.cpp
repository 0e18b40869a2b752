// The loads and stores of waves. An address need only be as aligned as the code says that it is.
#include <layoutcheck/machine/cluster/explain.h>
#include <layoutcheck/machine/cluster/waves.h>

#include <fmt/format.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {
namespace {

using LaneBytes = std::array<Value, 4>;

/// The most bytes, from byte `at` of a lane's words on, that are aligned on both sides.
int pieceAt(std::uint64_t address, int at, int bytes) {
  const std::uint64_t bounds = (address + at) | (at % 4 != 0 ? at : 0) | 16;
  return static_cast<int>(std::min(bounds & -bounds, std::bit_floor<std::uint64_t>(bytes - at)));
}

/// It also counts the access.
Agent agentOfAccess(const Step& step, std::uint64_t address) {
  if (isIn(Space::Local, address)) return Agent::Thread;
  noteLanes(step);
  const bool inLds = isIn(Space::Shared, address);
  step.warp.wave.globalAccesses += inLds ? 0 : 1;
  if (step.instruction.settled) return Agent::Thread;
  if (inLds) return Agent::Lds;
  return program::reordersGlobalAccesses(step.cluster.setting.launch.kernel.target) ? Agent::Memory
                                                                                    : Agent::Thread;
}

/// A compiler sees one thread. It may swap two accesses that it knows to be apart in each.
void checkLockstep(const Step& step, Access& access, int lane) {
  const Mark mark = access.accessor().inLockstep;
  const program::Instruction& earlier =
      step.cluster.body.instructions[step.cluster.history[mark.event].pc];
  if (earlier.action == Action::WaveCopy) {
    access.accessor().inLockstep = {};
    return;
  }
  const program::Instruction& later = step.instruction;
  const bool isSamePointer = step.cluster.body.inputs(earlier)[0] == step.input(0) &&
                             earlier.immediate == later.immediate && &earlier != &later;
  if (earlier.secondOffset != 0 && earlier.secondOffset == later.secondOffset && !isSamePointer &&
      std::min(earlier.ordering, later.ordering) == program::Ordering::Weak)
    step.unknown(fmt::format(
        "only lockstep puts {} after {}, and the backend may swap two accesses whose addresses "
        "differ by a constant. A wave barrier between them settles it",
        step.thread(lane), describeMark(step.cluster, mark)));
}

/// Calls `visit(access, lane, address, bytes)` for each lane that has bytes to move.
template <class Visit>
void forEachLane(const Step& step, Touch touch, Visit visit) {
  const program::Instruction& instruction = step.instruction;
  const Numbers sizes = step.numbers(2, "the mask of an access");
  Step active = step;
  active.lanes &= lanesWhere([&](int lane) { return sizes[lane] != 0; });
  if (active.lanes == 0) {
    ++step.warp.wave.globalAccesses;
    return;
  }
  const Row<std::uint64_t> addresses = active.addresses();
  if (touch == Touch::Write && instruction.space == Space::Shared)
    active.lanes &= lanesWhere([&](int lane) { return !isDroppedByLds(addresses[lane]); });
  // A flat access is one to LDS and one to the rest.
  const LaneMask inLds = instruction.space != Space::Generic ? 0 : lanesWhere([&](int lane) {
    return isIn(Space::Shared, addresses[lane]);
  });
  const bool synchronises =
      touch == Touch::Read && isSynchronising(step.cluster.setting, instruction);
  for (const LaneMask lanes : {active.lanes & inLds, active.lanes & ~inLds}) {
    if (lanes == 0) continue;
    Step part = step;
    part.lanes = lanes;
    Access access(part, instruction.space, touch, agentOfAccess(step, addresses[firstLane(lanes)]));
    for (const int lane : LanesOf{lanes}) {
      if ((addresses[lane] & (instruction.bits - 1)) != 0)
        access.requireAligned(lane, addresses[lane], instruction.bits);
      if (synchronises)
        if (const Area& area = access.locate(lane, addresses[lane], 1);
            area.space == Space::Global && area.kind == Area::Kind::Paged)
          step.unknown(
              fmt::format("{} may be a flag that another block sets, which is not modelled",
                          describeAddress(step.cluster, addresses[lane], step.warp.block)));
      visit(access, lane, addresses[lane], static_cast<int>(sizes[lane]));
      if (access.accessor().inLockstep) checkLockstep(step, access, lane);
    }
    access.remarkOnLockstep();
  }
  step.cluster.costs.count(step.pc,
                           touch == Touch::Write    ? SharedAccess::Store
                           : instruction.transposed ? SharedAccess::LoadTransposed
                                                    : SharedAccess::Load,
                           instruction.bytes, addresses, active.lanes);
}

}  // namespace

Agent agentOfAtomic(const Step& step, const Row<std::uint64_t>& addresses) {
  const LaneMask inLds =
      step.lanes & lanesWhere([&](int lane) { return isIn(Space::Shared, addresses[lane]); });
  if (inLds != 0 && inLds != step.lanes)
    step.unknown("an atomic that reaches both LDS and global memory is not modelled");
  return agentOfAccess(step, addresses[firstLane(step.lanes)]);
}

bool isDroppedByLds(std::uint64_t address) {
  constexpr std::uint32_t kMasked = 0x7fffffff;
  constexpr std::uint32_t kMostOffset = 0xffff;
  return static_cast<std::uint32_t>(address) - kMasked <= kMostOffset;
}

void readBytes(const Step& step, Access& access, int lane, std::uint64_t address, int bytes,
               LaneBytes& words) {
  words = {};
  for (int at = 0, piece = 0; at < bytes; at += piece) {
    piece = pieceAt(address, at, bytes);
    Value narrow = 0;
    access.read(lane, address + at, piece, piece < 4 ? &narrow : &words[at / 4]);
    if (piece < 4) setElementAt(step.cluster.store, words.data(), 8 * at, 8 * piece, {narrow});
  }
}

void writeBytes(const Step& step, Access& access, int lane, std::uint64_t address, int bytes,
                const LaneBytes& words) {
  for (int at = 0, piece = 0; at < bytes; at += piece) {
    piece = pieceAt(address, at, bytes);
    const Value narrow =
        piece < 4 ? elementAt(step.cluster.store, words.data(), 8 * at, 8 * piece).low : 0;
    access.write(lane, address + at, piece, piece < 4 ? &narrow : &words[at / 4]);
  }
}

void loadForWave(const Step& step) {
  Registers& registers = step.warp.registers;
  const int count = step.instruction.outputCount;
  const auto whole = static_cast<int>(step.instruction.bytes);
  const bool isWhole = std::has_single_bit<unsigned>(whole);
  const bool mayBeIdle =
      step.cluster.idleReads.isActive && step.instruction.ordering == program::Ordering::Weak;
  std::array<Values, 4> rows;
  std::fill_n(rows.begin(), count, Values{});
  forEachLane(step, Touch::Read, [&](Access& access, int lane, std::uint64_t address, int bytes) {
    LaneBytes words;
    if (!isWhole || bytes != whole || (address & (whole - 1)) != 0)
      readBytes(step, access, lane, address, bytes, words);
    else if (mayBeIdle)
      access.readUnlessRacing(lane, address, bytes, words.data());
    else
      access.read(lane, address, bytes, words.data());
    for (int i = 0; i < count; ++i) rows[i][lane] = words[i];
  });
  // Sizes and pointers from a struct or a packet stay cheap to compute with.
  const bool isUniform = step.instruction.space != Space::Local &&
                         step.instruction.space != Space::Shared &&
                         registers.isUniform(step.input(0), step.lanes);
  for (int i = 0; i < count; ++i) {
    const Value first = rows[i][firstLane(step.lanes)];
    if (isUniform && tensors::isNumber(first) &&
        (step.lanes & lanesWhere([&](int lane) { return rows[i][lane] != first; })) == 0)
      registers.setUniform(step.output(i), static_cast<std::uint32_t>(first), step.lanes);
    else
      registers.setValues(step.output(i), rows[i], step.lanes);
  }
}

void storeForWave(const Step& step) {
  constexpr int kFirstWord = 3;
  const int count = step.instruction.inputCount - kFirstWord;
  std::array<const Values*, 4> rows = {};
  for (int i = 0; i < count; ++i) rows[i] = &step.values(kFirstWord + i);
  forEachLane(step, Touch::Write, [&](Access& access, int lane, std::uint64_t address, int bytes) {
    LaneBytes words;
    for (int i = 0; i < count; ++i) words[i] = (*rows[i])[lane];
    writeBytes(step, access, lane, address, bytes, words);
  });
}

void requireWithin(const Step& step) {
  const Numbers& offsets = step.numbers(0, "an address");
  for (const int lane : LanesOf{step.lanes})
    if (std::int64_t{offsets[lane]} + step.instruction.bytes > step.instruction.immediate)
      step.fault(FaultKind::OutOfBounds,
                 fmt::format("{} reaches byte {} of a private variable {}.\nThat has {} bytes",
                             step.thread(lane), static_cast<std::int32_t>(offsets[lane]),
                             step.where(), step.instruction.immediate));
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
