// Races and deadlocks: who takes part, and which synchronisation is missing.
#include <layoutcheck/machine/cluster/explain.h>
#include <layoutcheck/machine/cluster/waves.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

constexpr std::size_t kMostWaitsShown = 6;

std::string_view barrierBetween(const Event& a, const Event& b) {
  return a.block != b.block ? "a cluster barrier"
         : a.warp != b.warp ? "a barrier (__syncthreads)"
                            : "a barrier (__syncthreads, or __syncwarp within a warp)";
}

std::string missingOrder(const Cluster& cluster, const Event& later, Mark mark) {
  const Event& earlier = cluster.history[mark.event];
  const bool waitedByIssuer = cluster.warps[earlier.warp].knowledge.unknown(
                                  earlier.moment, laneBit(firstLane(mark.lanes)),
                                  laneBit(firstLane(mark.lanes)), Sense::Ordered) == 0;
  const bool laterCopies = later.touch == Touch::Write && (later.moment.agent == Agent::Mbarrier ||
                                                           later.moment.agent == Agent::Copies);
  if (laterCopies && earlier.moment.agent != Agent::Multiplies &&
      earlier.moment.agent != Agent::TensorCore && earlier.touch == Touch::Read)
    return fmt::format(
        "If the read is to see this copy, a {} is missing before it. If it is to come first, a "
        "barrier or an arrival is missing after it",
        later.moment.agent == Agent::Copies ? "cp.async.wait_group and a barrier"
                                            : "wait for the copy's mbarrier");
  std::string_view wait;
  switch (earlier.moment.agent) {
    case Agent::Mbarrier:
      return "It is still in flight: a wait for its mbarrier's phase must come first";
    case Agent::TensorCore:
      return "It is still in flight: a tcgen05.commit must follow it, and a wait for that mbarrier "
             "must come first";
    case Agent::TensorLoads: wait = "tcgen05.wait::ld"; break;
    case Agent::TensorStores: wait = "tcgen05.wait::st"; break;
    case Agent::Copies: wait = "cp.async.wait_group"; break;
    case Agent::BulkReads: wait = "cp.async.bulk.wait_group.read"; break;
    case Agent::BulkWrites: wait = "cp.async.bulk.wait_group"; break;
    case Agent::Multiplies: wait = "wgmma.wait_group"; break;
    default:
      return fmt::format("Nothing orders them: {} is missing", barrierBetween(earlier, later));
  }
  if (waitedByIssuer)
    return fmt::format(
        "Its own thread waits for it, with {}, but no barrier or arrival follows that wait", wait);
  return fmt::format(
      "It is still in flight: a {} that covers it is missing, and then {} if another thread is to "
      "follow",
      wait, barrierBetween(earlier, later));
}

/// Whether the later access surely runs after the earlier, with fences between whose effect the
/// clocks do not keep: on a copy, on a proxy fence, or within one block of a cluster.
bool mayBeFenced(const Cluster& cluster, const Accessor& accessor, Mark mark, Sense missing) {
  const Event& earlier = cluster.history[mark.event];
  const auto has = [&](auto test) { return std::ranges::any_of(cluster.body.instructions, test); };
  if (!cluster.setting.hasFences ||
      accessor.observers[0]->unknown(earlier.moment, mark.lanes, accessor.lanes, Sense::Executed) !=
          0 ||
      !has([](auto& each) {
        return each.action > Action::Atomic && each.ordering == program::Ordering::Relaxed;
      }))
    return false;
  if (missing >= Sense::SharedProxy)
    return cluster.setting.clockShape.baseOf(missing) != ClockShape::kAbsent;
  return earlier.moment.agent == Agent::Mbarrier ||
         (cluster.blocks.size() > 1 && earlier.block == cluster.history[accessor.event].block &&
          has([](auto& each) {
            return each.action == Action::Fence && each.scope == program::Scope::Block;
          }));
}

/// What lanes that stand at `pc` wait for.
std::string describeWait(const Cluster& cluster, const Warp& warp, std::uint32_t pc, bool held) {
  const program::Instruction& instruction = cluster.body.instructions[pc];
  const BlockState& block = cluster.blocks[warp.block];
  if (instruction.action == Action::MbarrierPoll)
    for (const auto& [address, mbarrier] : cluster.mbarriers)
      if (std::ranges::count(mbarrier.sleepers, warp.number) != 0) {
        std::vector<std::string> lacks;
        if (mbarrier.pending != 0)
          lacks.push_back(
              fmt::format("lacks {} of {} arrivals", mbarrier.pending, mbarrier.expected));
        if (mbarrier.bytes > 0)
          lacks.push_back(fmt::format("expects {} more bytes", mbarrier.bytes));
        if (mbarrier.bytes < 0)
          lacks.push_back(fmt::format("got {} bytes more than it expects", -mbarrier.bytes));
        return fmt::format("phase {} of the mbarrier at {}, which {}", mbarrier.phase,
                           describeAddress(cluster, address, warp.block),
                           fmt::join(lacks, " and "));
      }
  if (instruction.action == Action::ClusterWait)
    return "the cluster's barrier, at which not all threads arrive";
  if (held && instruction.paired) return "a warp of the other block of their pair";
  if (!held) return "other lanes of their warp";
  for (std::size_t number = 0; number < block.barriers.size(); ++number) {
    const NamedBarrier& barrier = block.barriers[number];
    if (instruction.action == Action::Barrier &&
        std::ranges::count(barrier.arrivals, warp.number, &NamedBarrier::Arrival::warp) != 0)
      return fmt::format("barrier {}, which has {} of its {} threads", number,
                         barrier.arrivals.size() * kLanes,
                         barrier.threads != 0 ? barrier.threads : block.liveWarps * kLanes);
  }
  return "the other warps of their warpgroup";
}

}  // namespace

void reportCollision(const Cluster& cluster, const Accessor& accessor, Mark earlier,
                     std::uint64_t address) {
  const Event& first = cluster.history[earlier.event];
  const Event& second = cluster.history[accessor.event];
  const Sense missing = *cluster.history.missingSense(accessor, earlier);
  const std::string sides = fmt::format(
      "{} {} {} {},\nand {} {} it {}",
      describeThread(cluster, second.warp, firstLane(accessor.lanes)), verbOf(second.touch),
      describeAddress(cluster, address, second.block), describeSite(cluster.siteAt(second.pc)),
      describeThread(cluster, first.warp, firstLane(earlier.lanes)), verbOf(first.touch),
      describeSite(cluster.siteAt(first.pc)));
  const auto synchronises = [&](const Event& event) {
    return isSynchronising(cluster.setting, cluster.body.instructions[event.pc]);
  };
  const bool ofNarrowAtomics = first.touch == Touch::Atomic && second.touch == Touch::Atomic &&
                               first.reduction == second.reduction;
  if (synchronises(first) && synchronises(second) && !ofNarrowAtomics)
    throw Unknown{
        {sentence(sides) + "\nTheir order depends on the schedule, which is not modelled.",
         cluster.siteAt(second.pc)}};
  if (missing >= Sense::SharedProxy && first.moment.agent == Agent::Mbarrier)
    throw Unknown{{sentence(sides) + "\nWhether a proxy fence stands between them is not modelled.",
                   cluster.siteAt(second.pc)}};
  if (mayBeFenced(cluster, accessor, earlier, missing))
    throw Unknown{
        {sentence(sides) + "\nWhether a fence and a relaxed arrival order them is not modelled.",
         cluster.siteAt(second.pc)}};

  std::string cure;
  if (ofNarrowAtomics)
    cure = "Atomics of different blocks need a scope that holds both";
  else if (earlier.event == accessor.event)
    cure = "One instruction writes different values there, and either may stay";
  else if (cluster.body.lockstep)
    cure = missingWaveOrder(cluster, second, first, sides);
  else if (missing == Sense::Ordered)
    cure = missingOrder(cluster, second, earlier);
  else if (missing == Sense::Visible)
    cure =
        "They are in different blocks, so the arrival and the wait between them need the scope "
        ".cluster";
  else
    cure =
        "The first of these goes through the async proxy and the second does not: a "
        "fence.proxy.async is missing between them";
  throw Fault{FaultKind::Race,
              fmt::format("{}\n{}.", sentence(sides), cure),
              {cluster.siteAt(second.pc), cluster.siteAt(first.pc)},
              elementAtAddress(*cluster.setting.areaNear(address), address)};
}

void reportStandstill(const Cluster& cluster) {
  struct Waiters {
    std::uint32_t pc = 0;
    std::string reason;
    std::string first;
    int threads = 0;
  };
  std::vector<Waiters> all;
  for (const Warp& warp : cluster.warps) {
    int exchanging = 0;
    for (const Strand& strand : warp.strands) {
      if (strand.lanes == 0) continue;
      const bool held = (strand.lanes & warp.held) != 0;
      const std::uint32_t pc = held ? strand.pc - 1 : strand.pc;
      const Action action = cluster.body.instructions[pc].action;
      if (action >= Action::Shuffle && action <= Action::Elect && ++exchanging > 1)
        throw Unknown{
            {sentence(fmt::format(
                 "{}, lanes of one warp wait at different shuffles or votes, which is not modelled",
                 describeSite(cluster.siteAt(pc)))),
             cluster.siteAt(pc)}};
      const std::string reason = describeWait(cluster, warp, pc, held);
      auto same = std::ranges::find_if(
          all, [&](const Waiters& w) { return w.pc == pc && w.reason == reason; });
      if (same == all.end())
        same = all.insert(
            same, {pc, reason, describeThread(cluster, warp.number, firstLane(strand.lanes))});
      same->threads += std::popcount(strand.lanes);
    }
  }
  Fault fault{FaultKind::Deadlock, "No thread can go on."};
  for (const Waiters& waiters : std::span(all).first(std::min(all.size(), kMostWaitsShown))) {
    fault.sites.push_back(cluster.siteAt(waiters.pc));
    fault.message +=
        "\n" +
        sentence(fmt::format(
            "{}{} {} for {}", waiters.first,
            waiters.threads == 1 ? " waits" : fmt::format(" and {} more wait", waiters.threads - 1),
            describeSite(fault.sites.back()), waiters.reason));
  }
  throw std::move(fault);
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
