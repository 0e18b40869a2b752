// What each thread knows to have happened: vector clocks (Fidge 1988, Mattern 1989).
//
// An access is stamped with its agent and its warp's time. It happens before whatever a thread does
// once that thread's clock has reached that time for that agent. A thread publishes its clock when
// it arrives at a barrier, and takes in the barrier's when it has waited.
//
// An asynchronous operation is performed when it is issued, but under an agent of its own, whose
// time a thread only learns by the matching wait. Until then it is concurrent with everything.
//
// Clocks are by thread, since those by warp would overlook a missing __syncwarp. They stay small
// because the lanes of a warp mostly agree: then one number stands for them all, and they share one
// immutable clock.
#pragma once

#include <layoutcheck/machine/cluster/lanes.h>
#include <layoutcheck/program/body.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

using Time = std::int32_t;
/// A time for each lane. If they differ it is negative, and names a row of them.
using Stamp = std::int32_t;
using Clock = std::vector<Stamp>;
using SharedClock = std::shared_ptr<const Clock>;

enum class Agent : std::uint8_t {
  Thread,
  // Of AMD's waves: see waves.h. The first three run in order with the thread.
  Lds,
  Memory,
  Tracked,
  AsyncStores,
  Tiles,
  // The queues of a thread or, from multiplies on, of a warp or a warpgroup. In the order of
  // program::Queue.
  Copies,
  BulkReads,
  BulkWrites,
  Multiplies,
  TensorLoads,
  TensorStores,
  TensorCore,  ///< A warp's products and copies in tensor memory, which end in their order.
  Warp,        ///< A read by all lanes together, which is over once any lane has gone on.
  Mbarrier,    ///< What reports to an mbarrier. Its time counts the phases that have ended.
};
inline constexpr int kAgents = static_cast<int>(Agent::Mbarrier);

/// Whether it makes a thread's own loads and stores.
constexpr bool isPlain(Agent agent) { return agent <= Agent::Memory; }
constexpr Agent agentOf(program::Queue queue) {
  return Agent{
      static_cast<std::uint8_t>(static_cast<int>(Agent::Copies) + static_cast<int>(queue))};
}

/// A clock has one part for each sense in which an access can be known.
enum class Sense : std::uint8_t {
  Ordered,   ///< by a release and an acquire
  Visible,   ///< also to other blocks, for which both need the cluster's scope
  Executed,  ///< It has run, as even a relaxed barrier or a shuffle tells.
  // It was ordered before a fence of this kind, which is ordered before us.
  Released,
  SharedProxy,
  GlobalProxy,
};
inline constexpr int kSenses = static_cast<int>(Sense::GlobalProxy) + 1;

/// Where a launch's clocks keep what. Senses and agents that its kernel cannot need take no room.
class ClockShape {
 public:
  static constexpr int kAbsent = -1;

  ClockShape(const program::Body& body, int warps, int blocks);

  /// A sense that is absent knows nothing. One that cannot differ from Ordered shares its place.
  int baseOf(Sense sense) const { return senses_[static_cast<int>(sense)]; }
  bool isSeparate(Sense sense) const { return baseOf(sense) > 0 || sense == Sense::Ordered; }
  bool has(Agent agent) const { return agents_[static_cast<int>(agent)] != kAbsent; }
  /// Within a sense.
  int entryOf(Agent agent, int warp) const;
  int senseSize() const { return senseSize_; }
  /// Each mbarrier has two entries after all senses: the ordered time, and then the executed one.
  int mbarrierEntry(int number) const { return size_ + 2 * number; }
  int size() const { return size_; }

 private:
  std::array<int, kSenses> senses_{};
  std::array<int, kAgents> agents_{};
  int senseSize_ = 0;
  int size_ = 0;
};

/// The rows behind negative stamps.
class Stamps {
 public:
  void clear() {
    rows_.clear();
    last_ = {};
  }
  std::size_t bytesUsed() const { return rows_.size() * sizeof(Row<Time>); }

  Stamp join(Stamp a, Stamp b) {
    return a == b || (a | b) >= 0 ? std::max(a, b) : joinLanes(a, b, kAllLanes);
  }
  /// Takes `b` only in these lanes.
  Stamp join(Stamp a, Stamp b, LaneMask lanes) {
    return lanes == kAllLanes ? join(a, b) : a >= b && b >= 0 ? a : joinLanes(a, b, lanes);
  }
  void join(Stamp* into, const Stamp* from, int count);
  LaneMask lanesAt(Stamp stamp, Time time) const {
    if (stamp >= 0) return stamp >= time ? kAllLanes : 0;
    return lanesWhere([&](int lane) { return rows_[~stamp][lane] >= time; });
  }

 private:
  Stamp joinLanes(Stamp a, Stamp b, LaneMask lanes);

  std::vector<Row<Time>> rows_;
  struct {
    Stamp a = 0;
    Stamp b = 0;
    LaneMask lanes = 0;
    Stamp result = 0;
  } last_;
};

/// A moment of one agent.
struct Moment {
  std::int32_t entry = 0;  ///< within a sense, or an mbarrier's first
  Time time = 0;
  Agent agent = Agent::Thread;
};

/// The lanes of `moment`'s warp for which a clock does not know it.
LaneMask unknownTo(const Clock& clock, const ClockShape& shape, const Stamps& stamps,
                   const Moment& moment, Sense sense);

/// How much an arrival publishes.
enum class Publication : std::uint8_t {
  Everything,
  WithinScope,  ///< a release whose scope does not reach the barrier's block
  Relaxed,
};

/// What the lanes of one warp know.
class Knowledge {
 public:
  Knowledge(const ClockShape& shape, Stamps& stamps, int warp, int warpInBlock);
  void reset(const SharedClock& empty);

  /// The time of an access that is made now. It is later than any that has been published.
  Time tick() {
    if (published_) ++now_;
    published_ = false;
    return now_;
  }
  /// The time so far. No later access will have it.
  Time seal() {
    published_ = true;
    return now_;
  }
  Moment moment(Agent agent) { return {entries_[static_cast<int>(agent)], tick(), agent}; }

  /// Those of `lanes`, in the moment's warp, whose moment some of the `observers` do not know.
  LaneMask unknown(const Moment& moment, LaneMask lanes, LaneMask observers, Sense sense) const;
  /// The one clock that all these lanes have, or null.
  const Clock* commonClock(LaneMask observers) const {
    for (const Group& group : groups_)
      if ((observers & ~group.lanes) == 0) return group.clock.get();
    return nullptr;
  }
  /// The phases that all these lanes know to have ended.
  Time phasesKnown(int mbarrierEntry, LaneMask observers) const;

  /// These lanes have waited for their operations in a queue, up to that time.
  void complete(Agent queue, Time time, LaneMask lanes);
  /// All lanes of `other`, which may be this, have run a collective instruction with ours.
  void converge(Knowledge& other) { converged_[other.warp_ - leader_] = other.seal(); }

  /// In lockstep: these lanes stand at one instruction, so each is past all that the others did.
  void meet(LaneMask lanes);
  /// Those of `lanes` that some of the `observers` have not met since that moment of this warp.
  LaneMask unmet(const Moment& moment, LaneMask lanes, LaneMask observers) const;

  void publish(Clock& into, LaneMask lanes, Publication publication);
  /// Publishes that these lanes' copies so far have ended.
  void publishCopies(Clock& into, LaneMask lanes) {
    publishEnd(into, Agent::Copies, seal(), lanes);
  }
  void publishEnd(Clock& into, Agent agent, Time time, LaneMask lanes);
  /// Takes in a clock. If these lanes have published everything to it, it becomes theirs as it is.
  void acquire(const SharedClock& clock, LaneMask lanes, bool holdsOurs);
  /// Takes in only what has executed.
  void acquireRelaxed(const Clock& clock, LaneMask lanes);
  /// Keeps a clock for an acquiring fence to take in.
  void defer(const SharedClock& clock, LaneMask lanes);
  void acquireDeferred(LaneMask lanes);
  /// All that these lanes know is now known in that sense too.
  void fence(Sense sense, LaneMask lanes);

  static constexpr int kGroupWarps = 4;

 private:
  struct Group {
    LaneMask lanes = 0;
    SharedClock clock;
  };

  Stamp own(Sense sense, Agent agent) const;
  void publishSense(Clock& into, LaneMask lanes, Sense as, Sense from);
  template <class Change>
  void change(std::vector<Group>& groups, LaneMask lanes, Change changeClock);
  static void assign(std::vector<Group>& groups, LaneMask lanes, SharedClock clock);

  const ClockShape& shape_;
  Stamps& stamps_;
  int warp_;
  int leader_;  ///< the first warp of its warpgroup
  std::array<std::int32_t, kAgents> entries_{};
  std::vector<Group> groups_;
  std::vector<Group> deferred_;
  Time now_ = 1;
  bool published_ = false;
  /// What each lane knows of its own agents, which no other lane need know yet. The first three
  /// senses share the first row.
  std::array<std::array<Stamp, kAgents>, kSenses> own_{};
  std::array<Time, kGroupWarps> converged_{};
  struct Meeting {
    LaneMask lanes = 0;
    Time time = 0;
  };
  std::vector<Meeting> meetings_;  ///< oldest first; none lies within a later one
};

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
