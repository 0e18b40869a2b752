#include <layoutcheck/machine/cluster/history.h>

#include <layoutcheck/support/error.h>

#include <algorithm>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

constexpr std::uint32_t kLeastBetweenPrunings = 16;

/// Whether knowing the later of two such events of one lane means knowing both.
bool supersedes(const Event& later, const Event& earlier) {
  const auto key = [](const Event& e) {
    return std::tie(e.moment.entry, e.touch, e.reduction, e.scope, e.asyncProxy, e.ofMbarrier,
                    e.chain);
  };
  return key(later) == key(earlier);
}

bool commute(const Event& a, const Event& b) {
  return a.touch == Touch::Atomic && b.touch == Touch::Atomic && a.reduction == b.reduction &&
         (a.block == b.block || std::min(a.scope, b.scope) > program::Scope::Block);
}

}  // namespace

void History::clear() {
  events_.assign(1, {});
  nodes_.assign(1, {});
  freeLists_.clear();
  barriers_.clear();
}

EventId History::add(const Event& event) {
  if (events_.size() >= ~std::uint32_t{0} / kLanes)
    throw Undecided{"a block makes too many accesses to follow"};
  events_.push_back(event);
  return events_.size() - 1;
}

/// The tensor core takes one thread's operations in order. PTX promises that only for some pairs,
/// but CUTLASS and Triton count on it for all. Between threads we keep to those pairs: a copy and
/// then a product, or two products of one shape into one accumulator.
bool History::isPipelined(const Accessor& accessor, const Event& earlier) const {
  const Event& later = events_[accessor.event];
  if (earlier.moment.agent != Agent::TensorCore || later.moment.agent != Agent::TensorCore)
    return false;
  if (earlier.warp == later.warp) return true;
  return later.chain != 0 && (earlier.chain == 0 || earlier.chain == later.chain) &&
         accessor.observers[0]->unknown({earlier.warp, earlier.moment.time}, laneBit(earlier.lane),
                                        accessor.lanes, Sense::Executed) == 0;
}

/// A read of shared memory is over once its warp has come to a barrier, as is the store of an
/// allocation's address. Whoever knows that much to have run, if only by a relaxed barrier of the
/// cluster, may overwrite the place.
bool History::isPastBarrier(const Accessor& accessor, Mark mark) const {
  const Event& event = events_[mark.event];
  const auto times = barriers_.find(event.warp);
  if ((event.touch != Touch::Read && !event.ofAllocation) || event.ofMbarrier ||
      !accessor.inShared || times == barriers_.end() ||
      (event.moment.agent != Agent::Thread && event.moment.agent != Agent::Warp))
    return false;
  const auto next = std::ranges::lower_bound(times->second, event.moment.time);
  return next != times->second.end() &&
         accessor.observers[0]->unknown({event.warp, *next}, mark.lanes, accessor.lanes,
                                        Sense::Executed) == 0;
}

std::optional<Sense> History::missingSense(const Accessor& accessor, Mark mark,
                                           LaneMask* lanes) const {
  const Event& earlier = events_[mark.event];
  const Event& later = events_[accessor.event];
  const auto misses = [&](Sense sense) {
    for (const Knowledge* observer : accessor.observers)
      if (const LaneMask unknown =
              observer->unknown(earlier.moment, mark.lanes, accessor.lanes, sense)) {
        if (lanes != nullptr) *lanes = unknown;
        return true;
      }
    return false;
  };
  // Tensor memory has no caches, so it is enough that the earlier access has run.
  if (earlier.inTensorMemory)
    return isPipelined(accessor, earlier) || !misses(Sense::Executed)
               ? std::nullopt
               : std::optional(Sense::Ordered);
  if (earlier.alternative.time != 0 &&
      accessor.observers[0]->unknown(earlier.alternative, mark.lanes, accessor.lanes,
                                     Sense::Ordered) == 0)
    return std::nullopt;
  if (misses(Sense::Ordered) && !isPastBarrier(accessor, mark)) return Sense::Ordered;
  if (earlier.ofMbarrier || earlier.ofAllocation) return std::nullopt;
  if (earlier.touch != Touch::Read && earlier.block != later.block && misses(Sense::Visible))
    return Sense::Visible;
  const Sense proxy = accessor.inShared ? Sense::SharedProxy : Sense::GlobalProxy;
  if (later.asyncProxy && !earlier.asyncProxy && misses(proxy)) return proxy;
  return std::nullopt;
}

Mark History::unordered(Accessor& accessor, Mark mark) const {
  if (followsPlainly(accessor, mark.event)) return {};
  const auto follows = [&](Mark& part) {
    const std::optional<Sense> missing = missingSense(accessor, part, &part.lanes);
    if (!missing) return true;
    if (*missing < Sense::SharedProxy || events_[part.event].touch != Touch::Read) return false;
    if (missingSense(accessor, mark)) accessor.unfencedRead = mark;
    return true;
  };
  // Asking for all lanes at once mostly succeeds, and then holds for the rest of the instruction.
  Mark whole{mark.event, kAllLanes};
  const LaneMask lanes = std::exchange(accessor.lanes, accessor.allLanes);
  const bool knownToAll = mark.event != accessor.event && follows(whole);
  accessor.lanes = lanes;
  if (knownToAll) accessor.known[mark.event % accessor.known.size()] = mark.event;
  Mark part = mark;
  if (knownToAll || follows(part)) return {};
  if (accessor.observers[0]->unmet(events_[mark.event].moment, part.lanes, accessor.lanes) == 0) {
    accessor.inLockstep = mark;
    return {};
  }
  const Event& earlier = events_[mark.event];
  if (accessor.racingLoads == nullptr || earlier.touch != Touch::Read ||
      !isPlain(earlier.moment.agent) || earlier.block != events_[accessor.event].block)
    return part;
  accessor.racingLoads->push_back(part);
  return {};
}

Mark History::unorderedAmong(Accessor& accessor, std::uint32_t write, std::uint32_t since) const {
  bool knownToAll = true;
  for (std::uint32_t node = since; node != 0 && node != accessor.knownList;
       node = nodes_[node].next) {
    if (const Mark conflict = unordered(accessor, nodes_[node].mark)) return conflict;
    knownToAll = knownToAll && followsPlainly(accessor, nodes_[node].mark.event);
  }
  if (knownToAll && since != 0 && isShared(since)) accessor.knownList = since;
  return write == 0 || followsPlainly(accessor, write / kLanes)
             ? Mark{}
             : unordered(accessor, writerOf(write));
}

Mark History::checkRead(Accessor& accessor, const Shadow& cell) const {
  Mark unseen = cell.write == 0 ? Mark{} : unordered(accessor, writerOf(cell.write));
  for (std::uint32_t node = cell.since; node != 0 && (unseen || cell.hasAtomics);
       node = nodes_[node].next) {
    const Mark mark = nodes_[node].mark;
    if (events_[mark.event].touch == Touch::Atomic) {
      if (const Mark conflict = unordered(accessor, mark)) return conflict;
    } else if (unseen && events_[mark.event].touch == Touch::Write) {
      for (const int lane : LanesOf{mark.lanes})
        if (unseen && !unordered(accessor, {mark.event, laneBit(lane)})) unseen = {};
    }
  }
  return unseen;
}

Mark History::write(Accessor& accessor, Shadow& cell, bool sameBits) {
  if (sameBits && cell.write != 0 && !cell.hasAtomics) {
    if (unordered(accessor, writerOf(cell.write)))
      if (const Mark conflict = unorderedAmong(accessor, cell.formerWrite, cell.formerSince))
        return conflict;
    record(accessor, cell);
    return {};
  }
  if (const Mark conflict = unorderedAmong(accessor, cell.write, cell.since)) return conflict;
  if (!isShared(cell.formerSince)) freeLists_.push_back(cell.formerSince);
  cell = {.write = accessor.event * kLanes + firstLane(accessor.lanes),
          .formerWrite = cell.write,
          .formerSince = cell.since};
  return {};
}

Mark History::reduce(Accessor& accessor, Shadow& cell) {
  for (std::uint32_t node = cell.since; node != 0; node = nodes_[node].next) {
    const Mark mark = nodes_[node].mark;
    if (commute(events_[mark.event], events_[accessor.event])) continue;
    if (const Mark conflict = unordered(accessor, mark)) return conflict;
  }
  if (const Mark conflict = unorderedAmong(accessor, cell.write, 0)) return conflict;
  record(accessor, cell);
  cell.hasAtomics = true;
  return {};
}

std::uint32_t History::allocate(const Node& node) {
  if (freeLists_.empty()) {
    nodes_.push_back(node);
    return nodes_.size() - 1;
  }
  const std::uint32_t reused = std::exchange(freeLists_.back(), nodes_[freeLists_.back()].next);
  if (isShared(freeLists_.back())) freeLists_.pop_back();
  nodes_[reused] = node;
  return reused;
}

void History::extend(Accessor& accessor, Shadow& cell) {
  const std::uint32_t list = cell.since;
  const bool shared = isShared(list);
  if (nodes_[list].mark.event == accessor.event) {
    if (!shared) nodes_[list].mark.lanes |= accessor.lanes;
  } else if (shared && accessor.wholeWarp) {
    cell.since = allocate({{accessor.event, kAllLanes}, list});
    accessor.extensions[list % accessor.extensions.size()] = {list, cell.since};
  } else {
    if (nodes_[list].untilPruning == 0) prune(list);
    cell.since = allocate({{accessor.event, accessor.lanes},
                           list,
                           shared ? kLeastBetweenPrunings : nodes_[list].untilPruning - 1});
  }
}

/// Drops what later accesses of the same lanes make needless. The time to the next pruning grows
/// with what is left, so this costs a constant for each access.
void History::prune(std::uint32_t list) {
  covered_.clear();
  std::uint32_t kept = 0;
  std::uint32_t head = list;
  for (std::uint32_t* link = &head; !isShared(*link);) {
    Node& node = nodes_[*link];
    const auto same = std::ranges::find_if(covered_, [&](const Mark& later) {
      return supersedes(events_[later.event], events_[node.mark.event]);
    });
    if (same != covered_.end() && (node.mark.lanes & ~same->lanes) == 0) {
      freeLists_.push_back(*link);
      *link = std::exchange(node.next, 0);
      continue;
    }
    if (same == covered_.end())
      covered_.push_back(node.mark);
    else
      same->lanes |= node.mark.lanes;
    link = &node.next;
    ++kept;
  }
  nodes_[list].untilPruning = std::max(kept, kLeastBetweenPrunings);
}

std::uint32_t History::copyOf(std::uint32_t list) {
  std::uint32_t first = list;
  for (std::uint32_t last = 0; !isShared(list); list = nodes_[list].next) {
    const std::uint32_t node = allocate(Node(nodes_[list]));
    (last == 0 ? first : nodes_[last].next) = node;
    last = node;
  }
  return first;
}

Shadow History::copyOf(const Shadow& cell) {
  Shadow copy = cell;
  copy.since = copyOf(std::uint32_t{cell.since});
  copy.formerSince = copyOf(cell.formerSince);
  return copy;
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
