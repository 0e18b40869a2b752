#include <layoutcheck/machine/cluster/clocks.h>

#include <limits>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

/// One time holds for all their lanes.
constexpr bool isCollective(Agent agent) { return agent >= Agent::Multiplies; }

void widen(Clock& clock, std::size_t size) { clock.resize(std::max(clock.size(), size)); }

}  // namespace

ClockShape::ClockShape(const program::Body& body, int warps, int blocks) {
  using program::Action;
  using program::Space;
  std::array<bool, kAgents> agents = {true};
  std::array<bool, kSenses> senses = {true, blocks > 1, blocks > 1};
  const auto use = [](auto& used, auto which, bool needed = true) {
    used[static_cast<int>(which)] = used[static_cast<int>(which)] || needed;
  };
  for (const program::Instruction& instruction : body.instructions) {
    const Action action = instruction.action;
    const bool stores = (action == Action::CopyBulk || action == Action::CopyTensor) &&
                        instruction.space == Space::Global;
    use(agents, Agent::Lds, body.lockstep);
    use(agents, Agent::Memory, body.lockstep);
    use(agents, Agent::Tracked, action == Action::WaveCopy);
    use(agents, Agent::AsyncStores, action == Action::WaveCopy);
    use(agents, Agent::Tiles, action == Action::TileCopy);
    use(agents, Agent::Copies, action == Action::CopyAsync || action == Action::WaveCopy);
    use(agents, Agent::BulkReads, stores || action == Action::AcquireMap);
    use(agents, Agent::BulkWrites, stores);
    use(agents, Agent::Multiplies,
        action == Action::Multiply && body.products[instruction.immediate].warps > 1);
    use(agents, Agent::TensorLoads, action == Action::LoadTensorMemory);
    use(agents, Agent::TensorStores, action == Action::StoreTensorMemory);
    use(agents, Agent::TensorCore,
        action >= Action::CopyToTensorMemory && action <= Action::CommitTensorCore);
    use(agents, Agent::Warp,
        instruction.collective ||
            (action >= Action::AllocateColumns && action <= Action::RelinquishColumns));
    use(senses, Sense::Executed,
        stores || action == Action::MbarrierInit || action == Action::ClusterArrive);
    use(senses, Sense::Released, action == Action::Fence);
    use(senses, Sense::SharedProxy,
        action == Action::ProxyFence && instruction.space != Space::Global);
    use(senses, Sense::GlobalProxy,
        action == Action::ProxyFence && instruction.space <= Space::Global);
  }
  for (int i = 0; i < kAgents; ++i) {
    agents_[i] = agents[i] ? senseSize_ : kAbsent;
    senseSize_ += agents[i] ? warps : 0;
  }
  for (int i = 0; i < kSenses; ++i) {
    senses_[i] = senses[i] ? size_ : i <= static_cast<int>(Sense::Executed) ? 0 : kAbsent;
    size_ += senses[i] ? senseSize_ : 0;
  }
}

int ClockShape::entryOf(Agent agent, int warp) const {
  return has(agent) ? agents_[static_cast<int>(agent)] + warp : kAbsent;
}

Stamp Stamps::joinLanes(Stamp a, Stamp b, LaneMask lanes) {
  if (last_.a == a && last_.b == b && last_.lanes == lanes) return last_.result;
  const auto rowOf = [&](Stamp stamp) {
    if (stamp < 0) return rows_[~stamp];
    Row<Time> row;
    row.fill(stamp);
    return row;
  };
  const Row<Time> left = rowOf(a);
  const Row<Time> right = rowOf(b);
  Row<Time> row;
  for (int lane = 0; lane < kLanes; ++lane)
    row[lane] = std::max(left[lane], (lanes & kLaneBits[lane]) != 0 ? right[lane] : 0);
  Stamp result = row[0];
  if (row == left) {
    result = a;
  } else if (row == right) {
    result = b;
  } else if (row != rowOf(row[0])) {
    result = ~static_cast<Stamp>(rows_.size());
    rows_.push_back(row);
  }
  last_ = {a, b, lanes, result};
  return result;
}

void Stamps::join(Stamp* into, const Stamp* from, int count) {
  for (int i = 0; i < count; ++i)
    if (into[i] != from[i]) into[i] = join(into[i], from[i]);
}

LaneMask unknownTo(const Clock& clock, const ClockShape& shape, const Stamps& stamps,
                   const Moment& moment, Sense sense) {
  if (shape.baseOf(sense) == ClockShape::kAbsent) return kAllLanes;
  // Fences keep no account of mbarriers.
  if (moment.agent == Agent::Mbarrier && sense > Sense::Executed) return kAllLanes;
  const int offset = moment.agent != Agent::Mbarrier ? shape.baseOf(sense)
                     : sense == Sense::Executed      ? 1
                                                     : 0;
  const int entry = moment.entry + offset;
  return entry < std::ssize(clock) ? ~stamps.lanesAt(clock[entry], moment.time) : kAllLanes;
}

Knowledge::Knowledge(const ClockShape& shape, Stamps& stamps, int warp, int warpInBlock)
    : shape_(shape), stamps_(stamps), warp_(warp), leader_(warp - warpInBlock % kGroupWarps) {
  for (int i = 0; i < kAgents; ++i) {
    const auto agent = static_cast<Agent>(i);
    entries_[i] = shape.entryOf(agent, agent == Agent::Multiplies ? leader_ : warp);
  }
}

void Knowledge::reset(const SharedClock& empty) {
  groups_.assign({{kAllLanes, empty}});
  deferred_ = groups_;
  now_ = 1;
  published_ = false;
  own_ = {};
  converged_ = {};
  meetings_.clear();
}

void Knowledge::meet(LaneMask lanes) {
  std::erase_if(meetings_, [&](const Meeting& earlier) { return (earlier.lanes & ~lanes) == 0; });
  // Forgetting one can only raise an alarm.
  if (meetings_.size() == 2 * kLanes) meetings_.erase(meetings_.begin());
  meetings_.push_back({lanes, seal()});
}

LaneMask Knowledge::unmet(const Moment& moment, LaneMask lanes, LaneMask observers) const {
  if (moment.agent > Agent::Tracked || moment.entry != entries_[static_cast<int>(moment.agent)])
    return lanes;
  for (const Meeting& meeting : meetings_)
    if (meeting.time >= moment.time && (observers & ~meeting.lanes) == 0) lanes &= ~meeting.lanes;
  return lanes;
}

Stamp Knowledge::own(Sense sense, Agent agent) const {
  if (sense > Sense::Executed) return own_[static_cast<int>(sense)][static_cast<int>(agent)];
  return agent <= Agent::Tracked || agent == Agent::Warp ? now_ : own_[0][static_cast<int>(agent)];
}

LaneMask Knowledge::unknown(const Moment& moment, LaneMask lanes, LaneMask observers,
                            Sense sense) const {
  if (sense == Sense::Executed && moment.agent == Agent::Thread && moment.entry >= leader_ &&
      moment.entry < leader_ + kGroupWarps && converged_[moment.entry - leader_] >= moment.time)
    return 0;
  const bool ours =
      moment.agent != Agent::Mbarrier && moment.entry == entries_[static_cast<int>(moment.agent)];
  const LaneMask knownToSelf = ours ? stamps_.lanesAt(own(sense, moment.agent), moment.time) : 0;
  LaneMask missing = 0;
  for (const Group& group : groups_) {
    const LaneMask asking = group.lanes & observers;
    if (asking == 0) continue;
    LaneMask unknownHere = lanes & unknownTo(*group.clock, shape_, stamps_, moment, sense);
    if (isCollective(moment.agent) ? (asking & ~knownToSelf) == 0 : std::has_single_bit(asking))
      unknownHere &= isCollective(moment.agent) ? 0 : ~(asking & knownToSelf);
    missing |= unknownHere;
  }
  return missing;
}

Time Knowledge::phasesKnown(int mbarrierEntry, LaneMask observers) const {
  Time least = std::numeric_limits<Time>::max();
  for (const Group& group : groups_)
    if ((group.lanes & observers) != 0)
      least = std::min(
          least, mbarrierEntry < std::ssize(*group.clock) ? (*group.clock)[mbarrierEntry + 1] : 0);
  return least;
}

void Knowledge::complete(Agent queue, Time time, LaneMask lanes) {
  Stamp& done = own_[0][static_cast<int>(queue)];
  done = stamps_.join(done, time, lanes);
}

void Knowledge::publishSense(Clock& into, LaneMask lanes, Sense as, Sense from) {
  if (!shape_.isSeparate(as) || shape_.baseOf(from) == ClockShape::kAbsent) return;
  Stamp* const target = into.data() + shape_.baseOf(as);
  for (const Group& group : groups_)
    if ((group.lanes & lanes) != 0)
      stamps_.join(target, group.clock->data() + shape_.baseOf(from), shape_.senseSize());
  for (int i = 0; i < kAgents; ++i) {
    if (entries_[i] == ClockShape::kAbsent) continue;
    const auto agent = static_cast<Agent>(i);
    const Stamp stamp = own(from, agent);
    target[entries_[i]] = stamps_.join(target[entries_[i]], stamp,
                                       isCollective(agent) && stamp >= 0 ? kAllLanes : lanes);
  }
}

void Knowledge::publish(Clock& into, LaneMask lanes, Publication publication) {
  seal();
  widen(into, shape_.size());
  const bool relaxed = publication == Publication::Relaxed;
  if (shape_.isSeparate(Sense::Executed)) {
    // This comes first, since it often makes all lanes agree.
    Stamp* const executed = into.data() + shape_.baseOf(Sense::Executed) + leader_;
    for (int i = 0; i < kGroupWarps; ++i)
      if (converged_[i] != 0) executed[i] = stamps_.join(executed[i], converged_[i]);
    publishSense(into, lanes, Sense::Executed, Sense::Executed);
  }
  publishSense(into, lanes, Sense::Ordered, relaxed ? Sense::Released : Sense::Ordered);
  publishSense(into, lanes, Sense::Visible,
               publication == Publication::Everything ? Sense::Visible : Sense::Released);
  for (const Sense sense : {Sense::Released, Sense::SharedProxy, Sense::GlobalProxy})
    if (!relaxed) publishSense(into, lanes, sense, sense);
  for (const Group& group : groups_) {
    if ((group.lanes & lanes) == 0) continue;
    const Clock& ours = *group.clock;
    widen(into, ours.size());
    for (std::size_t i = shape_.size() + (relaxed ? 1 : 0); i < ours.size(); i += relaxed ? 2 : 1)
      into[i] = std::max(into[i], ours[i]);
  }
}

void Knowledge::publishEnd(Clock& into, Agent agent, Time time, LaneMask lanes) {
  if (!shape_.has(agent)) return;
  widen(into, shape_.size());
  for (const Sense sense : {Sense::Ordered, Sense::Visible, Sense::Executed}) {
    Stamp& stamp = into[shape_.baseOf(sense) + entries_[static_cast<int>(agent)]];
    stamp = stamps_.join(stamp, time, lanes);
  }
}

void Knowledge::assign(std::vector<Group>& groups, LaneMask lanes, SharedClock clock) {
  for (Group& group : groups) group.lanes &= ~lanes;
  std::erase_if(groups, [](const Group& group) { return group.lanes == 0; });
  const auto same = std::ranges::find_if(
      groups, [&](const Group& group) { return group.clock == clock || *group.clock == *clock; });
  if (same != groups.end())
    same->lanes |= lanes;
  else
    groups.push_back({lanes, std::move(clock)});
}

template <class Change>
void Knowledge::change(std::vector<Group>& groups, LaneMask lanes, Change changeClock) {
  while (lanes != 0) {
    const Group& group =
        *std::ranges::find_if(groups, [&](auto& g) { return (g.lanes & lanes) != 0; });
    const LaneMask changed = group.lanes & lanes;
    auto clock = std::make_shared<Clock>(*group.clock);
    changeClock(*clock);
    assign(groups, changed, std::move(clock));
    lanes &= ~changed;
  }
}

void Knowledge::acquire(const SharedClock& clock, LaneMask lanes, bool holdsOurs) {
  if (holdsOurs) return assign(groups_, lanes, clock);
  change(groups_, lanes, [&](Clock& ours) {
    widen(ours, clock->size());
    stamps_.join(ours.data(), clock->data(), std::ssize(*clock));
  });
}

void Knowledge::acquireRelaxed(const Clock& clock, LaneMask lanes) {
  change(groups_, lanes, [&](Clock& ours) {
    widen(ours, clock.size());
    const int base = shape_.baseOf(Sense::Executed);
    stamps_.join(ours.data() + base, clock.data() + base, shape_.senseSize());
    for (std::size_t i = shape_.size() + 1; i < clock.size(); i += 2)
      ours[i] = std::max(ours[i], clock[i]);
  });
}

void Knowledge::defer(const SharedClock& clock, LaneMask lanes) {
  if (!shape_.isSeparate(Sense::Released)) return;
  change(deferred_, lanes, [&](Clock& kept) {
    widen(kept, clock->size());
    stamps_.join(kept.data(), clock->data(), std::ssize(*clock));
  });
}

void Knowledge::acquireDeferred(LaneMask lanes) {
  for (const Group& group : deferred_)
    if ((group.lanes & lanes) != 0) acquire(group.clock, group.lanes & lanes, false);
}

void Knowledge::fence(Sense sense, LaneMask lanes) {
  seal();
  // What is not visible to us here, our release cannot make visible to others.
  const Sense known = sense == Sense::Released ? Sense::Visible : Sense::Ordered;
  change(groups_, lanes, [&](Clock& ours) {
    stamps_.join(ours.data() + shape_.baseOf(sense), ours.data() + shape_.baseOf(known),
                 shape_.senseSize());
  });
  for (int i = 0; i < kAgents; ++i) {
    Stamp& fenced = own_[static_cast<int>(sense)][i];
    if (entries_[i] != ClockShape::kAbsent)
      fenced = stamps_.join(fenced, own(Sense::Ordered, static_cast<Agent>(i)), lanes);
  }
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
