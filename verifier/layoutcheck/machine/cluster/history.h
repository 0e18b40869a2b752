// Who has touched each piece of memory, and whether a new access is ordered after them.
//
// A cell keeps its last write and the accesses since. If every conflicting pair is ordered in this
// run, every schedule gives each read the same value, so the run speaks for all of them.
//
// Two kinds of unordered pair cannot be told apart by any reader, and are allowed:
// - Atomics of one commutative operation. All else must be ordered with each of them.
// - A write of the bits that are already there. It joins the writers of that value, and a reader
//   needs only one of them before it. It must still follow what came before that value, so a cell
//   also keeps the accesses of the value before.
#pragma once

#include <layoutcheck/machine/cluster/clocks.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

/// Never 0.
using EventId = std::uint32_t;

enum class Touch : std::uint8_t { Read, Write, Atomic };

/// One side of one instruction of a warp.
struct Event {
  Moment moment;
  Touch touch = Touch::Read;
  bool asyncProxy = false;
  bool ofMbarrier = false;  ///< It touches an mbarrier as such, which needs no proxy fence.
  bool inTensorMemory = false;
  bool ofAllocation = false;  ///< It writes the address of one, which compilers do not fence.
  program::Scope scope = program::Scope::Device;  ///< of an atomic
  std::uint16_t reduction = 0;                    ///< tells an atomic's operation and type
  std::uint8_t lane = 0;                          ///< the first that runs it
  std::uint16_t warp = 0;
  std::uint16_t block = 0;
  std::uint32_t pc = 0;
  std::uint64_t chain = 0;  ///< of a product in tensor memory: tells its accumulator and shape
  Moment alternative = {};  ///< If its time is not 0, the event is over by then too.
};

/// Some lanes' part in an event.
struct Mark {
  EventId event = 0;
  LaneMask lanes = 0;
  explicit operator bool() const { return event != 0; }
};

struct Shadow {
  std::uint32_t write = 0;       ///< its event times kLanes, plus its lane
  std::uint32_t since : 31 = 0;  ///< a list of reads, atomics and writes of the same bits
  bool hasAtomics : 1 = false;
  std::uint32_t formerWrite = 0;
  std::uint32_t formerSince = 0;
};

/// An event in progress, and those who must know of earlier ones.
struct Accessor {
  EventId event = 0;
  std::span<const Knowledge* const> observers;
  /// Those that access the cell at hand.
  LaneMask lanes = 0;
  /// The clock of all the instruction's lanes, if they share one and nothing but order is needed.
  const Clock* plainClock = nullptr;
  LaneMask allLanes = 0;
  bool inShared = true;
  bool wholeWarp = false;  ///< Its event is over for all lanes at once.
  Mark unfencedRead = {};  ///< an ordinary read that an asynchronous write follows
  Mark inLockstep = {};    ///< another lane's access, which only lockstep orders

  /// If set, it takes the plain loads of the same block that race, which are then no conflict.
  std::vector<Mark>* racingLoads = nullptr;

  // Neighbouring cells mostly have one past, so these spare most of the work.
  std::array<EventId, 16> known = {};  ///< events that all its lanes were seen to follow
  std::uint32_t knownList = 0;         ///< the same, for a shared list
  struct Extension {
    std::uint32_t list = 0;
    std::uint32_t longer = 0;
  };
  std::array<Extension, 4> extensions = {};  ///< shared lists that it has added itself to
};

class History {
 public:
  History() { clear(); }
  void clear();
  std::size_t bytesUsed() const {
    return events_.size() * sizeof(Event) + nodes_.size() * sizeof(Node);
  }

  EventId add(const Event& event);
  /// The warp has arrived at a barrier of its block, so its reads until then have their values.
  void noteBarrier(int warp, Time time) { barriers_[warp].push_back(time); }
  const Event& operator[](EventId id) const { return events_[id]; }
  static Mark writerOf(std::uint32_t write) { return {write / kLanes, laneBit(write % kLanes)}; }

  // These record the access, and return an earlier one that it races with.
  Mark read(Accessor& accessor, Shadow& cell) {
    if ((cell.write != 0 && !followsPlainly(accessor, cell.write / kLanes)) || cell.hasAtomics)
      if (const Mark conflict = checkRead(accessor, cell)) return conflict;
    record(accessor, cell);
    return {};
  }
  Mark write(Accessor& accessor, Shadow& cell, bool sameBits);
  Mark reduce(Accessor& accessor, Shadow& cell);
  /// Adds to the accesses since the last write, with no check.
  void record(Accessor& accessor, Shadow& cell) {
    const Accessor::Extension& known = accessor.extensions[cell.since % accessor.extensions.size()];
    if (known.longer != 0 && known.list == cell.since)
      cell.since = known.longer;
    else
      extend(accessor, cell);
  }

  /// The first sense in which the accessor would have to know the mark, and does not.
  std::optional<Sense> missingSense(const Accessor& accessor, Mark mark,
                                    LaneMask* lanes = nullptr) const;
  Shadow copyOf(const Shadow& cell);

  template <class Visit>
  void forEachSince(const Shadow& cell, Visit visit) const {
    for (std::uint32_t node = cell.since; node != 0; node = nodes_[node].next)
      visit(nodes_[node].mark);
  }

 private:
  /// A list starts with nodes that its cell owns, and ends with shared ones, which stand for a
  /// whole warp's accesses. Those never change, and last as long as their events.
  struct Node {
    static constexpr std::uint32_t kShared = ~std::uint32_t{0};

    Mark mark;
    std::uint32_t next = 0;
    std::uint32_t untilPruning = kShared;
  };
  bool isShared(std::uint32_t node) const { return nodes_[node].untilPruning == Node::kShared; }
  void extend(Accessor& accessor, Shadow& cell);

  bool followsPlainly(const Accessor& accessor, EventId earlier) const {
    if (accessor.known[earlier % accessor.known.size()] == earlier) return true;
    if (accessor.plainClock == nullptr) return false;
    const Moment& moment = events_[earlier].moment;
    return moment.entry < std::ssize(*accessor.plainClock) &&
           (*accessor.plainClock)[moment.entry] >= moment.time;
  }
  bool isPastBarrier(const Accessor& accessor, Mark mark) const;
  bool isPipelined(const Accessor& accessor, const Event& earlier) const;
  /// The part of the mark that the accessor does not follow, if any.
  Mark unordered(Accessor& accessor, Mark mark) const;
  Mark unorderedAmong(Accessor& accessor, std::uint32_t write, std::uint32_t since) const;
  Mark checkRead(Accessor& accessor, const Shadow& cell) const;

  std::uint32_t allocate(const Node& node);
  void prune(std::uint32_t list);
  std::uint32_t copyOf(std::uint32_t list);

  std::vector<Event> events_;
  std::vector<Node> nodes_;               ///< The first is the empty list.
  std::vector<std::uint32_t> freeLists_;  ///< whose owned nodes can be used again
  std::vector<Mark> covered_;
  std::map<int, std::vector<Time>> barriers_;
};

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
