// Barriers of blocks and clusters, fences, and the end of a thread.
//
// One run speaks for all schedules only if the same arrivals meet in each. That holds for a barrier
// of a whole block or cluster. One that counts threads must have each arrival follow all those of
// its last use.
#include <layoutcheck/machine/cluster/explain.h>
#include <layoutcheck/machine/cluster/step.h>
#include <layoutcheck/machine/cluster/waves.h>
#include <layoutcheck/machine/scalars.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

using program::BarrierMode;
using program::Scope;

constexpr int kRegistersOfAnSm = 65536;

/// A warp arrives as one, once all its live lanes are there.
bool warpHasGathered(const Step& step) {
  if (step.lanes != step.warp.live &&
      (step.instruction.aligned || step.instruction.outputCount != 0 ||
       !gatherMembers(step, step.warp.live)))
    return false;
  step.warp.knowledge.converge(step.warp.knowledge);
  return true;
}

/// A barrier of all threads does not wait for those that have left.
int missingWarps(const Cluster& cluster, const BlockState& block, const NamedBarrier& barrier) {
  if (barrier.threads != 0)
    return static_cast<int>(barrier.threads) / kLanes - std::ssize(barrier.arrivals);
  return block.liveWarps -
         std::ranges::count_if(barrier.arrivals, [&](const NamedBarrier::Arrival& arrival) {
           return cluster.warps[arrival.warp].live != 0;
         });
}

void releaseIfComplete(Cluster& cluster, BlockState& block, NamedBarrier& barrier) {
  if (barrier.arrivals.empty() || missingWarps(cluster, block, barrier) > 0) return;
  const SharedClock clock = std::make_shared<const Clock>(std::exchange(barrier.clock, {}));
  bool allWaited = true;
  for (const NamedBarrier::Arrival& arrival : barrier.arrivals) {
    const program::Instruction& instruction = cluster.body.instructions[arrival.pc];
    if (static_cast<BarrierMode>(instruction.mode) == BarrierMode::Arrive) {
      allWaited = false;
      continue;
    }
    Warp& warp = cluster.warps[arrival.warp];
    warp.held = 0;
    warp.knowledge.acquire(clock, warp.live, true);
    if (instruction.outputCount == 0) continue;
    Values votes;
    votes.fill(barrier.votes);
    warp.registers.setValues(cluster.body.outputs(instruction)[0], votes, warp.live);
    warp.registers.setUniform(cluster.body.outputs(instruction)[1], barrier.voters, warp.live);
  }
  barrier.lastArrivals.clear();
  if (barrier.threads != 0 || !allWaited) std::swap(barrier.lastArrivals, barrier.arrivals);
  barrier.arrivals.clear();
  barrier.votes = barrier.voters = 0;
}

void checkPairing(const Step& step, const NamedBarrier& barrier, std::uint32_t number,
                  std::uint32_t threads) {
  const Cluster& cluster = step.cluster;
  const auto countOf = [](std::uint32_t count) {
    return count == 0 ? std::string("all") : fmt::to_string(count);
  };
  if (!barrier.arrivals.empty() && barrier.threads != threads) {
    const program::Site other = cluster.siteAt(barrier.arrivals.front().pc);
    throw Fault{FaultKind::Deadlock,
                sentence(fmt::format("barrier {} is for {} threads {}, but for {} {}", number,
                                     countOf(threads), step.where(), countOf(barrier.threads),
                                     describeSite(other))),
                {cluster.siteAt(step.pc), other}};
  }
  for (const NamedBarrier::Arrival& last : barrier.lastArrivals) {
    if (step.warp.knowledge.unknown(last.moment, last.lanes, step.warp.live, Sense::Executed) == 0)
      continue;
    const program::Site other = cluster.siteAt(last.pc);
    throw Fault{
        FaultKind::Race,
        fmt::format(
            "Which warps meet at barrier {} depends on the schedule: {} arrives {},\nand may do so "
            "before {} arrives {}, for the barrier's previous use.\nGive them separate barriers, "
            "or "
            "order the two uses.",
            number, step.thread(firstLane(step.lanes)), step.where(),
            describeThread(cluster, last.warp, firstLane(last.lanes)), describeSite(other)),
        {cluster.siteAt(step.pc), other}};
  }
}

void endGenerationIfComplete(Cluster& cluster) {
  const auto isLate = [&](const Warp& warp) {
    return warp.live != 0 && warp.clusterArrivals <= cluster.barrier.generation;
  };
  if (cluster.barrier.clock.empty() || std::ranges::any_of(cluster.warps, isLate)) return;
  ++cluster.barrier.generation;
  cluster.barrier.last = std::make_shared<const Clock>(std::exchange(cluster.barrier.clock, {}));
  for (Warp& warp : cluster.warps) warp.parked = 0;
}

}  // namespace

LaneMask arriveAtBarrier(const Step& step) {
  Cluster& cluster = step.cluster;
  Warp& warp = step.warp;
  const std::uint32_t number = step.uniform(0, "the number of a barrier");
  std::uint32_t threads = step.uniform(1, "the count of a barrier");
  if (!warpHasGathered(step)) return step.lanes;
  BlockState& block = cluster.blocks[warp.block];
  if (number >= block.barriers.size() || threads % kLanes != 0)
    step.fault(
        FaultKind::Deadlock,
        fmt::format(
            "barrier {} for {} threads {} cannot be: a block has 16, and each counts whole warps",
            number, threads, step.where()));
  if (static_cast<int>(threads) == cluster.setting.warpsPerBlock * kLanes) threads = 0;
  NamedBarrier& barrier = block.barriers[number];
  checkPairing(step, barrier, number, threads);
  if (std::ranges::count(barrier.arrivals, warp.number, &NamedBarrier::Arrival::warp) != 0)
    step.fault(FaultKind::Race,
               fmt::format("{} arrives at barrier {} {} a second time, before the others have come",
                           step.thread(firstLane(step.lanes)), number, step.where()));

  barrier.threads = threads;
  barrier.arrivals.push_back(
      {warp.number, step.pc, warp.knowledge.moment(Agent::Thread), warp.live});
  warp.knowledge.publish(barrier.clock, warp.live, Publication::Everything);
  if (cluster.blocks.size() > 1)
    cluster.history.noteBarrier(warp.number, barrier.arrivals.back().moment.time);
  if (step.instruction.outputCount != 0) {
    for (const int lane : LanesOf{step.lanes})
      barrier.votes =
          operate(cluster.store, false, {}, {barrier.votes}, {step.values(2)[lane]}).low;
    barrier.voters += std::popcount(step.lanes);
  }
  if (static_cast<BarrierMode>(step.instruction.mode) == BarrierMode::Sync) warp.held = warp.live;
  releaseIfComplete(cluster, block, barrier);
  return 0;
}

LaneMask arriveAtClusterBarrier(const Step& step) {
  if (!warpHasGathered(step)) return step.lanes;
  Warp& warp = step.warp;
  if (warp.clusterArrivals++ != warp.clusterWaits)
    step.fault(FaultKind::Race,
               fmt::format("{} arrives at the cluster's barrier {} without having waited for it "
                           "since its last arrival",
                           step.thread(firstLane(step.lanes)), step.where()));
  warp.knowledge.publish(
      step.cluster.barrier.clock, warp.live,
      releases(step.instruction.ordering) ? Publication::Everything : Publication::Relaxed);
  endGenerationIfComplete(step.cluster);
  return 0;
}

LaneMask waitAtClusterBarrier(const Step& step) {
  Warp& warp = step.warp;
  if (warp.clusterWaits >= step.cluster.barrier.generation || !warpHasGathered(step))
    return step.lanes;
  ++warp.clusterWaits;
  warp.knowledge.acquire(step.cluster.barrier.last, warp.live, false);
  return 0;
}

void fence(const Step& step) {
  const program::Instruction& instruction = step.instruction;
  Knowledge& knowledge = step.warp.knowledge;
  if (instruction.action == Action::ProxyFence) {
    if (instruction.space != Space::Global) knowledge.fence(Sense::SharedProxy, step.lanes);
    if (instruction.space <= Space::Global) knowledge.fence(Sense::GlobalProxy, step.lanes);
    return;
  }
  // Clocks keep one kind of fence, which must reach every thread that they know.
  if (instruction.scope == Scope::Block && step.cluster.setting.blocksPerCluster > 1) return;
  if (acquires(instruction.ordering)) knowledge.acquireDeferred(step.lanes);
  if (releases(instruction.ordering)) knowledge.fence(Sense::Released, step.lanes);
}

void leave(const Step& step) {
  Cluster& cluster = step.cluster;
  Warp& warp = step.warp;
  BlockState& block = cluster.blocks[warp.block];
  if (cluster.setting.blocksPerCluster > 1 || !block.visitors.empty())
    warp.knowledge.publish(block.atExit, step.lanes, Publication::Everything);
  warp.live &= ~step.lanes;
  warp.registers.retire(step.lanes);
  warp.parked = 0;
  if (warp.live != 0) return;
  --block.liveWarps;
  endWaveBarrierIfComplete(cluster, warp.block);
  for (NamedBarrier& barrier : block.barriers) releaseIfComplete(cluster, block, barrier);
  endGenerationIfComplete(cluster);
}

/// A warp that asks for more registers waits until others have given theirs up.
void setRegisterCount(const Step& step) {
  step.warp.registerCount = static_cast<int>(step.instruction.immediate);
  int asked = 0;
  for (const Warp& warp : step.cluster.warps)
    asked += warp.block == step.warp.block && warp.live != 0 ? warp.registerCount * kLanes : 0;
  if (asked > kRegistersOfAnSm)
    step.unknown(fmt::format(
        "the warps of a block ask for {} registers together, of {}, and may wait for ever", asked,
        kRegistersOfAnSm));
}

void checkVisitors(const Cluster& cluster) {
  for (int rank = 0; rank < std::ssize(cluster.blocks); ++rank)
    for (const auto& [agent, id] : cluster.blocks[rank].visitors) {
      const Event& event = cluster.history[id];
      const auto unknownAtExit = [&](const Moment& moment) {
        return unknownTo(cluster.blocks[rank].atExit, cluster.setting.clockShape, cluster.stamps,
                         moment, Sense::Executed);
      };
      LaneMask unknown = agent.second & unknownAtExit(event.moment);
      if (event.alternative.time != 0) unknown &= unknownAtExit(event.alternative);
      if (unknown != 0) throw visitAfterExit(cluster, rank, {id, unknown});
    }
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
