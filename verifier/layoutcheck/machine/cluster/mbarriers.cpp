// Mbarriers, whose phases end when their arrivals and their bytes have come.
//
// A run speaks for all schedules if each operation falls into the same phase in all of them:
// - An arrival, or a copy that reports to it, follows the end of the phase before.
// - A wait for phase p follows the end of p - 1, since only a parity tells phases apart.
// - A phase cannot end without the waits for the one before, nor without the bytes that it is told
//   to expect.
#include <layoutcheck/machine/cluster/mbarriers.h>

#include <layoutcheck/machine/cluster/access.h>
#include <layoutcheck/machine/cluster/explain.h>
#include <layoutcheck/program/polling.h>

#include <fmt/format.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

using program::MbarrierUpdate;

constexpr int kMbarrierBytes = 8;
constexpr std::int64_t kMostMbarrierCount = (1 << 20) - 1;
constexpr Value kMbarrierWord = tensors::unknownValue(Origins::kMbarrier);

std::string nameOf(const Step& step, std::uint64_t mbarrier) {
  return "the mbarrier at " + describeAddress(step.cluster, mbarrier, step.warp.block);
}

[[noreturn]] void raceWith(const Step& step, Mark other, const std::string& message) {
  throw Fault{
      FaultKind::Race,
      sentence(message),
      {step.cluster.siteAt(step.pc), step.cluster.siteAt(step.cluster.history[other.event].pc)}};
}

Event mbarrierEvent(const Step& step, Touch touch) {
  Event event = step.event(touch, Agent::Thread);
  event.ofMbarrier = true;
  return event;
}

/// Calls `visit` for each set of lanes that agree on the first `inputs` inputs.
template <class Visit>
void forEachGroup(const Step& step, int inputs, Visit visit) {
  const Row<std::uint64_t> addresses = step.addresses();
  for (LaneMask rest = step.lanes; rest != 0;) {
    const int first = firstLane(rest);
    Step part = step;
    part.lanes = rest & lanesWhere([&](int lane) { return addresses[lane] == addresses[first]; });
    for (int i = 2; i < inputs; ++i) {
      const Numbers& row = step.numbers(i, "an operand of an mbarrier");
      part.lanes &= lanesWhere([&](int lane) { return row[lane] == row[first]; });
    }
    rest &= ~part.lanes;
    visit(part, addresses[first]);
  }
}

void checkInitialised(const Step& step, const Mbarrier& mbarrier) {
  const Knowledge& knowledge = step.warp.knowledge;
  for (const auto& [mark, fence] : mbarrier.initialisations) {
    const Moment& moment = step.cluster.history[mark.event].moment;
    if (knowledge.unknown(moment, mark.lanes, step.lanes, Sense::Ordered) == 0 ||
        (fence.time != 0 && knowledge.unknown(fence, mark.lanes, step.lanes, Sense::Executed) == 0))
      continue;
    raceWith(step, mark,
             fmt::format("{} uses {} {},\nand may do so before it is initialised: {}.\n{} must "
                         "stand between them",
                         step.thread(firstLane(step.lanes)), nameOf(step, mbarrier.address),
                         step.where(), describeMark(step.cluster, mark),
                         blockOf(mbarrier.address) == step.warp.block
                             ? "A barrier (__syncthreads)"
                             : "A cluster barrier, after fence.mbarrier_init if it is relaxed,"));
  }
}

/// Finds the mbarrier, and notes the use, so that nothing overwrites it too early.
Mbarrier& use(const Step& step, std::uint64_t address, Space space, const Event& event,
              Mark& mark) {
  Access access(step, space, event);
  const int lane = firstLane(step.lanes);
  access.locate(lane, address, kMbarrierBytes);
  Page& page = access.pageAt(lane, address, kMbarrierBytes);
  const auto found = step.cluster.mbarriers.find(address);
  const Value* words = &page.words[address % kPageBytes / 4];
  if (found == step.cluster.mbarriers.end() || !found->second.valid || words[0] != kMbarrierWord ||
      words[1] != kMbarrierWord)
    step.fault(FaultKind::Uninitialised,
               fmt::format("{} uses {} {}, which is not initialised, or no longer is",
                           step.thread(lane), nameOf(step, address), step.where()));
  checkInitialised(step, found->second);
  access.accessor().lanes = step.lanes;
  access.forEachCell(page, address, kMbarrierBytes, [&](Shadow& cell, int) {
    step.cluster.history.record(access.accessor(), cell);
    return Mark{};
  });
  if (blockOf(address) != step.warp.block)
    for (const int other : LanesOf{step.lanes}) access.keepAlive(blockOf(address), other);
  found->second.used = true;
  mark = {access.event(), step.lanes};
  return found->second;
}

/// `known` phases must reach `needed`, counted over the mbarrier's whole life.
void requirePhases(const Step& step, const Mbarrier& mbarrier, Time known, Time needed,
                   std::string_view does) {
  const Time phase = mbarrier.phase - (mbarrier.ended - needed);
  if (phase <= 0 || known >= needed) return;
  raceWith(
      step, mbarrier.lastArrival,
      fmt::format("{} {} phase {} of {} {},\nbut nothing makes it follow the end of phase {}, so "
                  "it may meet "
                  "that one. The last to arrive there is {}",
                  step.thread(firstLane(step.lanes)), does, phase, nameOf(step, mbarrier.address),
                  step.where(), phase - 1, describeMark(step.cluster, mbarrier.lastArrival)));
}

void joinPhase(const Step& step, const Mbarrier& mbarrier, std::string_view does) {
  requirePhases(step, mbarrier, step.warp.knowledge.phasesKnown(mbarrier.entry, step.lanes),
                mbarrier.ended, does);
}

void publish(const Step& step, Mbarrier& mbarrier, bool releases, bool copies) {
  const bool remote = blockOf(mbarrier.address) != step.warp.block;
  Clock& clock = remote ? mbarrier.fromOthers : mbarrier.fromBlock;
  step.warp.knowledge.publish(clock, step.lanes,
                              !releases ? Publication::Relaxed
                              : remote && step.instruction.scope == program::Scope::Block
                                  ? Publication::WithinScope
                                  : Publication::Everything);
  if (copies) step.warp.knowledge.publishCopies(clock, step.lanes);
}

/// The lanes of an earlier mark that none of the step's lanes follows.
LaneMask followedByNone(const Step& step, Mark mark) {
  const Moment& moment = step.cluster.history[mark.event].moment;
  for (const int lane : LanesOf{step.lanes})
    if (mark.lanes != 0)
      mark.lanes = step.warp.knowledge.unknown(moment, mark.lanes, laneBit(lane), Sense::Executed);
  return mark.lanes;
}

void noteArrival(const Step& step, Mbarrier& mbarrier, std::int64_t bytes) {
  mbarrier.bytesOfArrivals += bytes;
  for (Mbarrier::Expectation& expectation : mbarrier.expectations)
    expectation.unheld = followedByNone(step, {expectation.mark.event, expectation.unheld});
}

void noteBytesCome(const Step& step, Mbarrier& mbarrier, std::int64_t bytes) {
  mbarrier.bytesCome += bytes;
  for (Mbarrier::Expectation& expectation : mbarrier.expectations)
    if (followedByNone(step, expectation.mark) != 0) expectation.bytesBeside += bytes;
}

[[noreturn]] void endsEarly(const Step& step, const Mbarrier& mbarrier, Mark mark,
                            std::string_view what) {
  raceWith(step, mark,
           fmt::format("{} ends phase {} of {} {},\nand may do so before {} {}",
                       step.thread(firstLane(step.lanes)), mbarrier.phase,
                       nameOf(step, mbarrier.address), step.where(),
                       describeMark(step.cluster, mark), what));
}

/// An expectation is in time if an arrival follows it, or if the bytes that are surely expected
/// cannot all come without it.
void checkExpectations(const Step& step, Mbarrier& mbarrier) {
  std::int64_t sure = std::exchange(mbarrier.bytesOfArrivals, 0);
  for (const Mbarrier::Expectation& expectation : mbarrier.expectations)
    sure += expectation.unheld == 0 ? expectation.bytes : 0;
  for (const Mbarrier::Expectation& expectation : mbarrier.expectations) {
    if (expectation.unheld == 0) continue;
    if (expectation.bytesBeside >= sure)
      endsEarly(step, mbarrier, {expectation.mark.event, expectation.unheld},
                "has told it what to expect.\nOne of the phase's arrivals must follow that");
    sure += expectation.bytes;
  }
  mbarrier.expectations.clear();
  mbarrier.bytesCome = 0;
}

void endPhaseIfComplete(const Step& step, Mbarrier& mbarrier) {
  if (mbarrier.pending != 0 || mbarrier.bytes != 0) return;
  Cluster& cluster = step.cluster;
  const ClockShape& shape = cluster.setting.clockShape;
  Clock clock = mbarrier.fromBlock;
  clock.resize(std::max(
      {clock.size(), mbarrier.fromOthers.size(), static_cast<std::size_t>(mbarrier.entry + 2)}));
  cluster.stamps.join(clock.data(), mbarrier.fromOthers.data(), std::ssize(mbarrier.fromOthers));
  clock[mbarrier.entry] = clock[mbarrier.entry + 1] = ++mbarrier.ended;
  checkExpectations(step, mbarrier);
  for (Mark mark : mbarrier.waits) {
    const Moment& moment = cluster.history[mark.event].moment;
    mark.lanes &= unknownTo(clock, shape, cluster.stamps, moment, Sense::Executed);
    if (mark.lanes != 0)
      endsEarly(step, mbarrier, mark,
                "has seen the phase before it end.\nThat thread would then wait for the wrong "
                "phase: it must hold this one up");
  }
  mbarrier.waits.clear();
  mbarrier.endForBlock = mbarrier.endForCluster = std::make_shared<const Clock>(clock);
  if (!mbarrier.fromOthers.empty()) {
    // A wait with the block's scope does not make other blocks' writes visible.
    const int visible = shape.baseOf(Sense::Visible);
    for (int i = visible; i < visible + shape.senseSize(); ++i)
      clock[i] = mbarrier.fromBlock.empty() ? 0 : mbarrier.fromBlock[i];
    mbarrier.endForBlock = std::make_shared<const Clock>(std::move(clock));
  }
  ++mbarrier.phase;
  mbarrier.pending = mbarrier.expected;
  for (const int warp : mbarrier.sleepers) cluster.warps[warp].parked = 0;
  mbarrier.sleepers.clear();
}

void changeBytes(const Step& step, Mbarrier& mbarrier, std::int64_t change) {
  mbarrier.bytes += change;
  if (std::abs(mbarrier.bytes) > kMostMbarrierCount)
    step.fault(FaultKind::Deadlock,
               fmt::format("{} cannot count {} bytes, {}", nameOf(step, mbarrier.address),
                           std::abs(mbarrier.bytes), step.where()));
}

void checkRoom(const Step& step, const Mbarrier& mbarrier, std::int64_t arrivals) {
  const std::int64_t room = mbarrier.pending - (step.instruction.leavesPhaseOpen ? 1 : 0);
  if (arrivals > room)
    step.fault(FaultKind::Race,
               fmt::format("{} arrivals come {}, but phase {} of {} has room for {} more, of {}",
                           arrivals, step.where(), mbarrier.phase, nameOf(step, mbarrier.address),
                           room, mbarrier.expected));
}

/// Something reports to the mbarrier later, so it is in use until its phase ends, or until
/// `alternative`.
void useUntilEnd(const Step& step, const Mbarrier& mbarrier, Space space, Moment alternative = {}) {
  Event report = mbarrierEvent(step, Touch::Read);
  report.moment = {mbarrier.entry, mbarrier.ended + 1, Agent::Mbarrier};
  report.alternative = alternative;
  Mark reported;
  use(step, mbarrier.address, space, report, reported);
  if (alternative.time == 0)
    step.cluster.blocks[blockOf(mbarrier.address)].visitors[{mbarrier.entry, kAllLanes}] =
        reported.event;
}

/// The arrival comes once the warp's work on the tensor core up to `time` has ended. A thread's
/// commits arrive in their order, so whoever has seen a later one has seen this.
void commitTo(const Step& step, std::uint64_t address, Time time, Moment later) {
  Mark mark;
  Mbarrier& mbarrier = use(step, address, Space::Cluster, mbarrierEvent(step, Touch::Read), mark);
  if (mbarrier.committer != step.warp.number) joinPhase(step, mbarrier, "arrives in");
  checkRoom(step, mbarrier, 1);
  useUntilEnd(step, mbarrier, Space::Cluster, later);
  mbarrier.committer =
      mbarrier.expected == 1 && mbarrier.expectations.empty() ? step.warp.number : -1;
  --mbarrier.pending;
  noteArrival(step, mbarrier, 0);
  publish(step, mbarrier, true, false);
  step.warp.knowledge.publishEnd(mbarrier.fromBlock, Agent::TensorCore, time, kAllLanes);
  mbarrier.lastArrival = mark;
  endPhaseIfComplete(step, mbarrier);
}

void update(const Step& step, std::uint64_t address) {
  const program::Instruction& instruction = step.instruction;
  const auto kind = static_cast<MbarrierUpdate>(instruction.mode);
  const bool localOnly = instruction.space == Space::Shared || instruction.outputCount != 0 ||
                         kind == MbarrierUpdate::AfterCopies;
  Mark mark;
  Mbarrier& mbarrier = use(step, address, localOnly ? Space::Shared : Space::Cluster,
                           mbarrierEvent(step, Touch::Read), mark);
  const std::int64_t threads = std::popcount(step.lanes);
  const std::int64_t arrivals = threads * step.numbers(2, "a count")[firstLane(step.lanes)];
  const std::int64_t bytes = threads * step.numbers(3, "a count")[firstLane(step.lanes)];
  joinPhase(step, mbarrier, "arrives in");
  checkRoom(step, mbarrier, arrivals);
  mbarrier.committer = -1;
  for (int i = 0; i < instruction.outputCount; ++i)
    step.warp.registers.setUniform(step.output(i), i == 0 ? mbarrier.phase : 0, step.lanes);

  changeBytes(step, mbarrier, kind == MbarrierUpdate::Complete ? -bytes : bytes);
  mbarrier.pending -= arrivals;
  if (kind == MbarrierUpdate::ArriveAndDrop) mbarrier.expected -= arrivals;
  const bool ofCopies = kind == MbarrierUpdate::AfterCopies;
  if (kind == MbarrierUpdate::Expect || (ofCopies && arrivals == 0)) {
    if (ofCopies) step.warp.knowledge.publishCopies(mbarrier.fromBlock, step.lanes);
    mbarrier.expectations.push_back({mark, mark.lanes, bytes, mbarrier.bytesCome});
  } else {
    if (kind == MbarrierUpdate::Complete)
      noteBytesCome(step, mbarrier, bytes);
    else
      noteArrival(step, mbarrier, bytes);
    publish(step, mbarrier, releases(instruction.ordering) && !ofCopies, ofCopies);
    mbarrier.lastArrival = mark;
  }
  endPhaseIfComplete(step, mbarrier);
}

void initialise(const Step& step, int lane, std::uint64_t address) {
  Cluster& cluster = step.cluster;
  const bool retires = step.instruction.action == Action::MbarrierRetire;
  const std::int64_t count = retires ? 0 : step.numbers(2, "a count")[lane];
  if (!retires && (count < 1 || count > kMostMbarrierCount))
    step.fault(FaultKind::Deadlock,
               fmt::format("an mbarrier cannot count {} arrivals, {}", count, step.where()));
  Access access(step, Space::Shared, mbarrierEvent(step, Touch::Write));
  access.locate(lane, address, kMbarrierBytes);
  Page& page = access.pageAt(lane, address, kMbarrierBytes);
  const auto [entry, isNew] = cluster.mbarriers.try_emplace(address);
  Mbarrier& mbarrier = entry->second;
  if (isNew)
    mbarrier.entry = cluster.setting.clockShape.mbarrierEntry(std::ssize(cluster.mbarriers) - 1);

  // Several threads may do the same to it at once.
  Value* const words = &page.words[address % kPageBytes / 4];
  const bool repeats = words[0] == kMbarrierWord && words[1] == kMbarrierWord && !mbarrier.used &&
                       mbarrier.expected == count;
  access.forEachCell(page, address, kMbarrierBytes, [&](Shadow& cell, int) {
    return cluster.history.write(access.accessor(), cell, repeats);
  });
  words[0] = words[1] = kMbarrierWord;
  if (!repeats)
    mbarrier = {.address = address,
                .entry = mbarrier.entry,
                .valid = !retires,
                .expected = count,
                .pending = count,
                .ended = mbarrier.ended};
  mbarrier.initialisations.push_back({{access.event(), laneBit(lane)}});
  mbarrier.lastArrival = mbarrier.initialisations.back().mark;
}

/// Returns the lanes that must wait.
LaneMask poll(const Step& step, std::uint64_t address) {
  Cluster& cluster = step.cluster;
  Knowledge& knowledge = step.warp.knowledge;
  Mark mark;
  Mbarrier& mbarrier = use(step, address, Space::Shared, mbarrierEvent(step, Touch::Read), mark);
  const std::uint32_t parity = step.numbers(2, "a phase")[firstLane(step.lanes)] & 1;
  Time known = knowledge.phasesKnown(mbarrier.entry, step.lanes);
  if (!step.instruction.spins) {
    Origin origin = step.origin(Origin::Kind::Poll, firstLane(step.lanes), address);
    origin.parity = parity;
    origin.phasesKnown = known;
    origin.byOutcome = {0, 1};
    Values outcome;
    outcome.fill(cluster.origins.add(origin));
    step.warp.registers.setValues(step.output(0), outcome, step.lanes);
    cluster.hasPeeked = true;
    return 0;
  }
  if (static_cast<std::uint32_t>(mbarrier.phase & 1) == parity) {
    mbarrier.sleepers.push_back(step.warp.number);
    return step.lanes;
  }
  for (const int lane : LanesOf{cluster.hasPeeked ? step.lanes : 0}) {
    const tensors::Code code = std::exchange(step.warp.peeks[lane], 0);
    if (code == 0) continue;
    const Origin& peek = cluster.origins[code];
    const program::Instruction& first = cluster.body.instructions[peek.pc];
    if (peek.address != address || peek.parity != parity ||
        first.ordering != step.instruction.ordering || first.scope < step.instruction.scope)
      step.unknown(
          fmt::format("this wait is skipped if the poll {} succeeds, which asks something else",
                      describeSite(cluster.siteAt(peek.pc))));
    known = std::min<Time>(known, peek.phasesKnown);
  }
  requirePhases(step, mbarrier, known, mbarrier.ended - 1, "waits for");
  mbarrier.waits.push_back(mark);
  step.warp.registers.setUniform(step.output(0), 1, step.lanes);
  if (mbarrier.phase == 0) return 0;

  const bool whole =
      acquires(step.instruction.ordering) &&
      (step.instruction.scope > program::Scope::Block || mbarrier.fromOthers.empty());
  if (!acquires(step.instruction.ordering))
    knowledge.acquireRelaxed(*mbarrier.endForBlock, step.lanes);
  else
    knowledge.acquire(whole ? mbarrier.endForCluster : mbarrier.endForBlock, step.lanes, false);
  if (!whole) knowledge.defer(mbarrier.endForCluster, step.lanes);
  return 0;
}

}  // namespace

void initialiseMbarrier(const Step& step) {
  const Row<std::uint64_t> addresses = step.addresses();
  for (const int lane : LanesOf{step.lanes}) initialise(step, lane, addresses[lane]);
}

void updateMbarrier(const Step& step) { forEachGroup(step, step.instruction.inputCount, update); }

void commitTensorCore(const Step& step) {
  const std::uint64_t address = step.addresses(0, Space::Shared, 0)[firstLane(step.lanes)];
  const Time time = step.warp.knowledge.seal();
  const Moment later = step.warp.knowledge.moment(Agent::TensorCore);
  if (!step.instruction.multicast) return commitTo(step, address, time, later);
  for (const int rank : ranksIn(step, step.uniform(2, "a mask of blocks")))
    commitTo(step, inBlock(address, rank), time, later);
}

LaneMask pollMbarrier(const Step& step) {
  LaneMask blocked = 0;
  forEachGroup(step, step.instruction.inputCount,
               [&](const Step& part, std::uint64_t address) { blocked |= poll(part, address); });
  return blocked;
}

void fenceMbarriers(const Step& step) {
  for (auto& [address, mbarrier] : step.cluster.mbarriers)
    for (auto& [mark, fence] : mbarrier.initialisations)
      if (fence.time == 0 && step.cluster.history[mark.event].warp == step.warp.number &&
          (mark.lanes & step.lanes) != 0)
        fence = step.warp.knowledge.moment(Agent::Thread);
}

LaneMask branchOnPeek(const Step& step) {
  Cluster& cluster = step.cluster;
  const program::Instruction& jump = step.instruction;
  const Values& guard = step.warp.registers.values(jump.guard);
  LaneMask jumping = 0;
  for (const int lane : LanesOf{step.lanes}) {
    const Origin* peek = cluster.origins.pollOf(guard[lane]);
    if (peek == nullptr) step.unknown("a branch depends on data");
    const bool jumpsOnFailure = (peek->byOutcome[0] != 0) != jump.guardNegated;
    std::pair<std::uint32_t, std::uint32_t> ways(step.pc + 1, jump.immediate);
    if (jumpsOnFailure) std::swap(ways.first, ways.second);
    const auto [entry, isNew] = cluster.differByASpin.try_emplace(ways);
    if (isNew) entry->second = program::differByASpin(cluster.body, ways.first, ways.second);
    if (!entry->second)
      step.unknown("a branch depends on " +
                   describeOrigin(cluster, static_cast<tensors::Code>(guard[lane])));
    step.warp.peeks[lane] = static_cast<tensors::Code>(guard[lane]);
    jumping |= jumpsOnFailure ? laneBit(lane) : 0;
  }
  return jumping;
}

LanesOf ranksIn(const Step& step, std::uint32_t mask) {
  if (mask >> step.cluster.setting.blocksPerCluster != 0)
    step.fault(FaultKind::OutOfBounds,
               fmt::format("the mask {:#x} {} names blocks beyond the cluster's {}", mask,
                           step.where(), step.cluster.setting.blocksPerCluster));
  return {mask};
}

Transaction::Transaction(const Step& step, int lane, std::uint64_t mbarrier,
                         std::uint64_t destination)
    : step_(step) {
  step_.lanes = laneBit(lane);
  const bool paired = step.instruction.paired;
  const Space space =
      step.instruction.space == Space::Shared && !paired ? Space::Shared : Space::Cluster;
  mbarrier_ = &use(step_, mbarrier, space, mbarrierEvent(step_, Touch::Read), mark_);
  if ((blockOf(mbarrier) ^ blockOf(destination)) > (paired ? 1 : 0))
    step.fault(FaultKind::OutOfBounds,
               fmt::format("the copy {} reports to an mbarrier outside the {} that it goes to",
                           step.where(), paired ? "pair of blocks" : "block"));
  joinPhase(step_, *mbarrier_, "copies towards");
  useUntilEnd(step_, *mbarrier_, space);
}

Event Transaction::event(Touch touch, bool asyncProxy) const {
  Event event = step_.event(touch, Agent::Thread);
  event.moment = {mbarrier_->entry, mbarrier_->ended + 1, Agent::Mbarrier};
  event.asyncProxy = asyncProxy;
  return event;
}

void Transaction::complete(std::int64_t bytes) {
  changeBytes(step_, *mbarrier_, -bytes);
  noteBytesCome(step_, *mbarrier_, bytes);
  publish(step_, *mbarrier_, false, false);
  mbarrier_->lastArrival = mark_;
  endPhaseIfComplete(step_, *mbarrier_);
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
