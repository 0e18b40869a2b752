// Waits, fences and barriers of waves. waves.h has the rules.
#include <layoutcheck/machine/cluster/explain.h>
#include <layoutcheck/machine/cluster/waves.h>

#include <fmt/format.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {
namespace {

using program::Counter;

/// The two ways of a branch may run in either order, so what one of them waits for or meets says
/// nothing of the other's accesses.
bool speaksForWave(const Step& step) { return (step.warp.wave.strays & ~step.lanes) == 0; }

Time& doneBy(WaveState& wave, Agent agent) { return wave.done[static_cast<int>(agent)]; }

void doubtUntil(const Step& step, Agent agent, Time time) {
  WaveState& wave = step.warp.wave;
  if (time > doneBy(wave, agent)) wave.doubts.push_back({agent, doneBy(wave, agent), time});
}

void finishUntil(const Step& step, Agent agent, Time time) {
  const ClockShape& shape = step.cluster.setting.clockShape;
  if (!speaksForWave(step)) return doubtUntil(step, agent, time);
  Time& done = doneBy(step.warp.wave, agent);
  if (!shape.has(agent) || time <= done) return;
  done = time;
  if (agent < Agent::Tracked) return;
  auto clock = std::make_shared<Clock>(shape.size());
  (*clock)[shape.entryOf(agent, step.warp.number)] = time;
  step.warp.knowledge.acquire(std::move(clock), step.lanes, false);
}

/// Takes all but the newest `left` out of a queue, and returns the time of the last one taken.
Time drain(std::vector<Time>& queue, std::int64_t left) {
  if (std::ssize(queue) <= left) return 0;
  const Time last = queue[queue.size() - left - 1];
  queue.erase(queue.begin(), queue.end() - left);
  return last;
}

/// The counter also counts ordinary accesses, but the backend merges and moves those.
void waitForDirectLoads(const Step& step, std::int64_t left) {
  WaveState& wave = step.warp.wave;
  Time sure = 0;
  Time likely = 0;
  std::int64_t later = std::ssize(wave.directLoads);
  for (const auto& [time, serial] : wave.directLoads) {
    if (--later >= left) sure = time;
    if (wave.globalAccesses - serial >= left) likely = time;
  }
  std::erase_if(wave.directLoads,
                [&](const WaveState::DirectLoad& load) { return load.time <= sure; });
  for (const Agent agent : {Agent::Tracked, Agent::Copies}) {
    finishUntil(step, agent, sure);
    doubtUntil(step, agent, likely);
  }
}

/// The hardware counts a wave whichever of its lanes run. Lanes that only have their end before
/// them have done all that they will.
void requireWholeWave(const Step& step) {
  const auto isLeaving = [&](const Strand& strand) {
    return strand.lanes == 0 || step.cluster.body.instructions[strand.pc].action == Action::Exit;
  };
  if (!speaksForWave(step) || !std::ranges::all_of(step.warp.strands, isLeaving))
    step.unknown(fmt::format(
        "only {} of a wave come to a barrier. What it orders then depends on how the backend lays "
        "out their branch",
        describeLanes(step.lanes)));
}

std::string_view waitFor(const Cluster& cluster, Agent agent) {
  const bool isCdna = cluster.setting.launch.kernel.target.series == Series::Cdna;
  if (agent == Agent::Tiles) return "s_wait_tensorcnt";
  return isCdna ? "s_waitcnt vmcnt or wait.asyncmark" : "s_wait_asynccnt or wait.asyncmark";
}

}  // namespace

void noteLanes(const Step& step) {
  LaneMask& strays = step.warp.wave.strays;
  strays = speaksForWave(step) && step.lanes == step.warp.live ? 0 : strays | step.lanes;
}

void meetInWave(const Step& step) {
  Warp& warp = step.warp;
  const Time now = warp.knowledge.seal();
  const bool isWhole = speaksForWave(step) && step.lanes == warp.live;
  if (isWhole) warp.wave.strays = 0;
  if (isWhole && std::exchange(warp.wave.metAt, now) == now) return;
  const ClockShape& shape = step.cluster.setting.clockShape;
  auto clock = std::make_shared<Clock>(shape.size());
  for (const Agent agent : {Agent::Thread, Agent::Lds, Agent::Memory, Agent::Tracked})
    if (shape.has(agent))
      (*clock)[shape.entryOf(agent, warp.number)] =
          step.cluster.stamps.join(0, now, isWhole ? kAllLanes : step.lanes);
  warp.knowledge.acquire(std::move(clock), isWhole ? kAllLanes : step.lanes, false);
}

void fenceWave(const Step& step) {
  const program::Instruction& instruction = step.instruction;
  Warp& warp = step.warp;
  if (releases(instruction.ordering)) {
    const Time now = warp.knowledge.seal();
    if (instruction.space != Space::Global) finishUntil(step, Agent::Lds, now);
    if (instruction.space != Space::Shared) finishUntil(step, Agent::Memory, now);
  }
  if (acquires(instruction.ordering) && instruction.space != Space::Shared && warp.wave.unacquired)
    warp.knowledge.acquire(warp.wave.unacquired, step.lanes, false);
}

void waitForCount(const Step& step) {
  WaveState& wave = step.warp.wave;
  const std::int64_t left = step.instruction.immediate;
  const Time now = step.warp.knowledge.seal();
  switch (static_cast<Counter>(step.instruction.mode)) {
    case Counter::Lds:
      // Which instructions a higher count covers is the backend's choice.
      return left == 0 ? finishUntil(step, Agent::Lds, now) : doubtUntil(step, Agent::Lds, now);
    case Counter::Memory: return waitForDirectLoads(step, left);
    case Counter::Tracked: return finishUntil(step, Agent::Tracked, now);
    case Counter::Async:
      // Loads end in order and so do stores, but either kind may be all that is left.
      finishUntil(step, Agent::Copies, drain(wave.asyncLoads, left));
      return finishUntil(step, Agent::AsyncStores, drain(wave.asyncStores, left));
    case Counter::Tensor: return finishUntil(step, Agent::Tiles, drain(wave.tileCopies, left));
    case Counter::Marks: {
      const Time marked = drain(wave.marks, left);
      for (const Agent agent : {Agent::Copies, Agent::AsyncStores, Agent::Tiles})
        finishUntil(step, agent, marked);
    }
  }
}

void endWaveBarrierIfComplete(Cluster& cluster, int block) {
  WaveBarrier& barrier = cluster.blocks[block].waveBarrier;
  const auto isLate = [&](const Warp& warp) {
    return warp.live != 0 && warp.wave.signals <= barrier.generation;
  };
  if (barrier.arrivals.empty() || std::ranges::any_of(cluster.warps, isLate)) return;
  ++barrier.generation;
  Clock clock = std::exchange(barrier.arrivals, {});
  const ClockShape& shape = cluster.setting.clockShape;
  const auto global = clock.begin() + shape.entryOf(Agent::Memory, 0);
  const auto end = global + cluster.setting.warpsPerBlock;
  barrier.withGlobal = std::all_of(global, end, [](Stamp stamp) { return stamp == 0; })
                           ? nullptr
                           : std::make_shared<const Clock>(clock);
  std::fill(global, end, 0);
  barrier.withoutGlobal = std::make_shared<const Clock>(std::move(clock));
  for (Warp& warp : cluster.warps) warp.parked = 0;
}

void signalBarrier(const Step& step) {
  Warp& warp = step.warp;
  requireWholeWave(step);
  if (warp.wave.signals++ != warp.wave.waits)
    step.unknown("a wave signals the barrier again before it has waited for it");
  meetInWave(step);
  doneBy(warp.wave, Agent::Thread) = warp.knowledge.seal();
  const ClockShape& shape = step.cluster.setting.clockShape;
  Clock& arrivals = step.cluster.blocks[warp.block].waveBarrier.arrivals;
  arrivals.resize(shape.size());
  for (int i = 0; i < kAgents; ++i)
    if (const auto agent = static_cast<Agent>(i); shape.has(agent))
      arrivals[shape.entryOf(agent, warp.number)] = warp.wave.done[i];
  endWaveBarrierIfComplete(step.cluster, warp.block);
}

LaneMask awaitSignals(const Step& step) {
  Warp& warp = step.warp;
  const WaveBarrier& barrier = step.cluster.blocks[warp.block].waveBarrier;
  requireWholeWave(step);
  if (warp.wave.waits == warp.wave.signals)
    step.unknown("a wave waits for a barrier that it has not signalled");
  if (warp.wave.waits >= barrier.generation) return step.lanes;
  ++warp.wave.waits;
  warp.knowledge.acquire(barrier.withoutGlobal, kAllLanes, false);
  warp.wave.unacquired = barrier.withGlobal;
  return 0;
}

std::string missingWaveOrder(const Cluster& cluster, const Event& later, const Event& earlier,
                             const std::string& sides) {
  const auto [entry, time, agent] = earlier.moment;
  const WaveState& wave = cluster.warps[earlier.warp].wave;
  const bool sameWave = earlier.warp == later.warp;
  const Moment issue{cluster.setting.clockShape.entryOf(Agent::Thread, earlier.warp), time};
  const bool afterBarrier = !sameWave && cluster.warps[later.warp].knowledge.unknown(
                                             issue, kAllLanes, kAllLanes, Sense::Ordered) == 0;
  const bool isCopy = agent >= Agent::Tracked;
  if (!afterBarrier && !isCopy)
    return sameWave ? "They lie on two ways of a branch, which may run in either order"
                    : "Nothing orders them: a barrier (__syncthreads) is missing";

  const auto covers = [&](const WaveState::Doubt& doubt) {
    return doubt.agent == earlier.moment.agent && doubt.after < earlier.moment.time &&
           earlier.moment.time <= doubt.until;
  };
  const auto giveUp = [&](std::string_view why) {
    throw Unknown{{fmt::format("{}\n{}.", sentence(sides), why), cluster.siteAt(later.pc)}};
  };
  if ((afterBarrier || sameWave) && std::ranges::any_of(wave.doubts, covers))
    giveUp(
        "Whether the wait between them covers the first depends on how the backend lays out the "
        "accesses that it counts");
  if (!isCopy && earlier.touch == Touch::Read)
    giveUp(
        "No fence or wait stands before the barrier between them, so the read is over only if "
        "the backend happens to wait for it there");
  if (agent == Agent::Lds)
    return "The barrier between them does not wait for LDS: a releasing fence, or s_waitcnt "
           "lgkmcnt(0), is missing before it";
  if (agent == Agent::Memory)
    return "The barrier between them orders global memory only with a releasing fence before it, "
           "and an acquiring one after it";
  if (wave.done[static_cast<int>(agent)] >= time && !sameWave)
    return fmt::format("Its own wave waits for it, with {}, but no barrier follows that wait",
                       waitFor(cluster, agent));
  return fmt::format("It is still in flight: a {} that covers it is missing{}",
                     waitFor(cluster, agent),
                     sameWave || afterBarrier ? "" : ", and then a barrier");
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
