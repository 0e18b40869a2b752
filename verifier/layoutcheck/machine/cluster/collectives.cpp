// Shuffles, votes and their like. Each waits for the lanes that it names, unless they have left.
#include <layoutcheck/machine/cluster/explain.h>
#include <layoutcheck/machine/cluster/step.h>
#include <layoutcheck/machine/scalars.h>

#include <fmt/format.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

void shuffle(const Step& step) {
  using program::ShuffleMode;
  const Values& offered = step.values(0);
  const Numbers& offsets = step.numbers(1, "a shuffle's lane");
  const Numbers& clamps = step.numbers(2, "a shuffle's width");
  const auto mode = static_cast<ShuffleMode>(step.instruction.mode);
  Values taken = {};
  Numbers inRange = {};
  for (const int lane : LanesOf{step.lanes}) {
    const int offset = offsets[lane] % kLanes;
    const int segment = (clamps[lane] >> 8) % kLanes;
    const int bound = (lane & segment) | (clamps[lane] % kLanes & ~segment);
    const int source = mode == ShuffleMode::Up          ? lane - offset
                       : mode == ShuffleMode::Down      ? lane + offset
                       : mode == ShuffleMode::Butterfly ? lane ^ offset
                                                        : (lane & segment) | (offset & ~segment);
    inRange[lane] = (mode == ShuffleMode::Up ? source >= bound : source <= bound) ? 1 : 0;
    const int from = inRange[lane] != 0 ? source : lane;
    taken[lane] = (step.lanes & laneBit(from)) != 0
                      ? offered[from]
                      : step.cluster.origins.add(step.origin(Origin::Kind::AbsentLane, lane, from));
  }
  step.warp.registers.setValues(step.output(0), taken, step.lanes);
  if (step.instruction.outputCount == 2)
    step.warp.registers.setNumbers(step.output(1), inRange, step.lanes);
}

void setAll(const Step& step, int output, Value value) {
  Values row;
  row.fill(value);
  if (tensors::isNumber(value))
    step.warp.registers.setUniform(step.output(output), static_cast<std::uint32_t>(value),
                                   step.lanes);
  else
    step.warp.registers.setValues(step.output(output), row, step.lanes);
}

void ballot(const Step& step) {
  const Values& votes = step.values(0);
  Value result = 0;
  for (const int lane : LanesOf{step.lanes})
    result = insertBits(step.cluster.store, result, votes[lane], lane, 1);
  setAll(step, 0, result);
  setAll(step, 1, step.lanes);
}

void match(const Step& step) {
  const Numbers low = step.numbers(0, "a match");
  const Numbers high = step.numbers(1, "a match");
  Numbers same = {};
  for (const int lane : LanesOf{step.lanes})
    same[lane] = step.lanes & lanesWhere([&](int other) {
                   return low[other] == low[lane] && high[other] == high[lane];
                 });
  step.warp.registers.setNumbers(step.output(0), same, step.lanes);
  setAll(step, 1, step.lanes);
}

void reduceLanes(const Step& step) {
  const Values& row = step.values(0);
  Value result = row[firstLane(step.lanes)];
  for (const int lane : LanesOf{step.lanes & (step.lanes - 1)})
    result = operate(step.cluster.store, step.cluster.setting.options.concrete,
                     step.instruction.operation, {result}, {row[lane]})
                 .low;
  setAll(step, 0, result);
}

/// The manual names no lane. Devices take the first, and CUTLASS counts on it: its elected lane
/// loads, and thread 0 tells the mbarrier what to expect.
void elect(const Step& step) {
  const int leader = firstLane(step.lanes);
  Numbers elected = {};
  elected[leader] = 1;
  setAll(step, 0, leader);
  step.warp.registers.setNumbers(step.output(1), elected, step.lanes);
}

void synchronise(const Step& step) {
  auto clock = std::make_shared<Clock>();
  step.warp.knowledge.publish(*clock, step.lanes, Publication::Everything);
  step.warp.knowledge.acquire(std::move(clock), step.lanes, true);
}

}  // namespace

LaneMask exchange(const Step& step) {
  const Numbers masks = step.numbers(step.instruction.inputCount - 1, "a mask of lanes");
  LaneMask blocked = 0;
  for (LaneMask rest = step.lanes; rest != 0;) {
    const LaneMask mask = masks[firstLane(rest)];
    Step part = step;
    part.lanes = rest & lanesWhere([&](int lane) { return masks[lane] == mask; });
    rest &= ~part.lanes;
    if (const LaneMask strangers = part.lanes & ~mask)
      step.unknown(fmt::format("the mask {:#x} leaves out {} itself, which PTX leaves undefined",
                               mask, step.thread(firstLane(strangers))));
    const LaneMask members = mask & step.warp.live;
    if (part.lanes != members &&
        (step.instruction.action != Action::WarpBarrier || !gatherMembers(part, members))) {
      blocked |= part.lanes;
      continue;
    }
    part.lanes = members;
    if (members == step.warp.live) step.warp.knowledge.converge(step.warp.knowledge);
    switch (step.instruction.action) {
      case Action::Shuffle: shuffle(part); break;
      case Action::Ballot: ballot(part); break;
      case Action::Match: match(part); break;
      case Action::Reduce: reduceLanes(part); break;
      case Action::Elect: elect(part); break;
      default: synchronise(part);
    }
  }
  return blocked;
}

bool wholeWarpIsHere(const Step& step) {
  if (step.lanes == kAllLanes) {
    step.warp.knowledge.converge(step.warp.knowledge);
    return true;
  }
  if (step.cluster.body.lockstep)
    step.unknown("a matrix instruction of a part of a wave is not modelled");
  if (step.warp.live == kAllLanes) return false;
  step.fault(FaultKind::Deadlock,
             fmt::format("{} needs all lanes of its warp {}, but {} left or never existed",
                         step.thread(firstLane(step.lanes)), step.where(),
                         describeLanes(~step.warp.live)));
}

bool gatherMembers(const Step& step, LaneMask members) {
  Warp& warp = step.warp;
  const auto keyOf = [&](const Step& at) {
    std::array<std::uint32_t, 2> key = {};
    for (int i = 0; i < std::min<int>(at.instruction.inputCount, 2); ++i)
      key[i] = at.numbers(i, "a barrier's operand")[firstLane(at.lanes)];
    return std::tuple(key, at.instruction.mode, at.instruction.ordering);
  };
  std::vector<Strand> partners;
  LaneMask present = step.lanes;
  for (const Strand& strand : warp.strands) {
    const Step other{step.cluster, warp, step.cluster.body.instructions[strand.pc], strand.pc,
                     strand.lanes & warp.parked & members};
    if (other.lanes == 0 || other.instruction.action != step.instruction.action ||
        other.instruction.aligned || other.instruction.outputCount != 0 ||
        keyOf(other) != keyOf(step))
      continue;
    partners.push_back({strand.pc, other.lanes});
    present |= other.lanes;
  }
  if (present != members) return false;
  for (Strand& strand : warp.strands) strand.lanes &= ~members;
  for (const Strand& partner : partners) warp.moveTo(partner.pc + 1, partner.lanes);
  warp.parked &= ~members;
  return true;
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
