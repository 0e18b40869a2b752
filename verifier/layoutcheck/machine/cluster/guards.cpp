// Guards and branches. Where one depends on data and governs only pure instructions, both ways are
// taken, and each register becomes a selection between their results.
#include <layoutcheck/machine/cluster/step.h>
#include <layoutcheck/tensors/library.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

/// The lanes where the guard is data, or what the schedule decides. An undefined guard is a fault,
/// which `decide` reports.
LaneMask undecidedLanes(const Step& step) {
  Registers& registers = step.warp.registers;
  const Register guard = step.instruction.guard;
  if (registers.isUniform(guard, step.lanes) || registers.numbers(guard, step.lanes) != nullptr)
    return 0;
  const Values& row = registers.values(guard);
  tensors::Store& store = step.cluster.store;
  // What an idle load gives may go through a library function's branches, and stays undefined.
  const bool takesAny = isPure(step.instruction.action) || step.cluster.idleReads.size() > 0;
  LaneMask lanes = 0;
  for (const int lane : LanesOf{step.lanes})
    if (!tensors::isNumber(row[lane]) && !store.knownBits(row[lane]) &&
        (takesAny || !tensors::isUndefined(store.taintOf(row[lane]))))
      lanes |= laneBit(lane);
  return lanes;
}

Step restrictedTo(Step step, LaneMask lanes) {
  step.lanes = lanes;
  return step;
}

/// The lanes whose guard holds.
LaneMask decide(const Step& step) {
  const program::Instruction& instruction = step.instruction;
  Registers& registers = step.warp.registers;
  if (step.lanes == 0) return 0;
  if (registers.isUniform(instruction.guard, step.lanes))
    return (registers.uniform(instruction.guard) != 0) != instruction.guardNegated ? step.lanes : 0;
  const Numbers& row = step.numbersIn(instruction.guard, instruction.action == Action::Jump
                                                             ? "a branch"
                                                             : "the predicate of an instruction");
  const LaneMask holds = lanesWhere([&](int lane) { return row[lane] != 0; });
  return step.lanes & (instruction.guardNegated ? ~holds : holds);
}

/// Registers as they are at one moment.
class Snapshot {
 public:
  Snapshot(const Step& step, std::span<const Register> registers)
      : step_(step), registers_(registers) {
    for (const Register source : registers) rows_.push_back(step.warp.registers.values(source));
  }

  void restore() const {
    for (std::size_t i = 0; i < rows_.size(); ++i)
      step_.warp.registers.setValues(registers_[i], rows_[i], step_.lanes);
  }

  /// Keeps what the registers hold now where the guard holds, and this snapshot elsewhere.
  void selectBy(const Values& guard) const {
    tensors::Store& store = step_.cluster.store;
    const auto isUndefined = [&](Value value) {
      return tensors::isUndefined(store.taintOf(value));
    };
    Value doubt = 0;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      // A line's temporary is only read under the same guard.
      if (step_.cluster.body.isTemporary[registers_[i]]) continue;
      Values row = step_.warp.registers.values(registers_[i]);
      for (const int lane : LanesOf{step_.lanes}) {
        std::pair<Value, Value> ways(row[lane], rows_[i][lane]);
        if (step_.instruction.guardNegated) std::swap(ways.first, ways.second);
        if (isUndefined(ways.first) != isUndefined(ways.second)) {
          if (doubt == 0)
            doubt = step_.cluster.origins.add(step_.origin(Origin::Kind::OneWay, lane));
          row[lane] = doubt;
        } else if (ways.first != ways.second || isUndefined(guard[lane])) {
          row[lane] = store.apply({.opcode = program::Opcode::Select}, ways.first, ways.second,
                                  guard[lane]);
        }
      }
      step_.warp.registers.setValues(registers_[i], row, step_.lanes);
    }
  }

 private:
  const Step& step_;
  std::span<const Register> registers_;
  std::vector<Values> rows_;
};

void computeChecked(const Step& step) {
  if (step.warp.multipliesDone != step.warp.multipliesIssued && checkBusyRegisters(step) != 0)
    step.unknown("data decides which accumulator in flight is unpacked");
  compute(step);
}

/// Runs pure code and jumps, which all lead to `join`.
void runUntil(const Step& from, Strand strand, std::uint32_t join) {
  while (strand.pc != join && strand.lanes != 0) {
    Step step{from.cluster, from.warp, from.cluster.body.instructions[strand.pc], strand.pc,
              strand.lanes};
    if (step.instruction.action == Action::Jump) {
      for (const Strand& way : branch(step)) runUntil(from, way, join);
      return;
    }
    if (step.instruction.guard != program::kNoRegister) step.lanes = applyGuard(step);
    if (step.lanes != 0) computeChecked(step);
    ++strand.pc;
  }
}

void takeBothWays(const Step& step, const program::Diamond& diamond) {
  const Values guard = step.warp.registers.values(step.instruction.guard);
  const Snapshot before(step, diamond.written);
  runUntil(step, {step.pc + 1, step.lanes}, diamond.join);
  const Snapshot fallenThrough(step, diamond.written);
  before.restore();
  runUntil(step, {static_cast<std::uint32_t>(step.instruction.immediate), step.lanes},
           diamond.join);
  fallenThrough.selectBy(guard);
}

/// CUDA's own reduction of a huge angle is not run. The registers that it sets get opaque values,
/// with which only a whole sinf or cosf can be proved. Returns where the lanes go on.
std::optional<std::uint32_t> passAngleReduction(const Step& step) {
  Cluster& cluster = step.cluster;
  Registers& registers = step.warp.registers;
  const Values guard = registers.values(step.instruction.guard);
  Row<tensors::AngleTest> tests;
  for (const int lane : LanesOf{step.lanes}) {
    const std::optional<tensors::AngleTest> test = angleTestOf(cluster.store, guard[lane]);
    if (test) tests[lane] = *test;
    if (!test || test->holdsIfSmall != tests[firstLane(step.lanes)].holdsIfSmall)
      return std::nullopt;
  }
  const bool holdsIfSmall = tests[firstLane(step.lanes)].holdsIfSmall;
  std::uint32_t small = step.pc + 1, huge = step.instruction.immediate;
  if (holdsIfSmall != step.instruction.guardNegated) std::swap(small, huge);
  const auto [entry, isNew] = cluster.angleReductions.try_emplace(huge);
  if (isNew) entry->second = program::angleReductionAt(cluster.body, huge, small);
  if (!entry->second) return std::nullopt;

  runUntil(step, {small, step.lanes}, entry->second->join);
  for (const Register target : entry->second->written) {
    Values row = registers.values(target);
    for (const int lane : LanesOf{step.lanes}) {
      if (cluster.store.taintOf(row[lane]) != 0) continue;
      std::pair ways(row[lane], reducedAngle(cluster.store, tests[lane].angle, target));
      if (!holdsIfSmall) std::swap(ways.first, ways.second);
      row[lane] = cluster.store.apply({.opcode = program::Opcode::Select}, ways.first, ways.second,
                                      guard[lane]);
    }
    registers.setValues(target, row, step.lanes);
  }
  return entry->second->join;
}

}  // namespace

LaneMask applyGuard(const Step& step) {
  const LaneMask undecided = isPure(step.instruction.action) ? undecidedLanes(step) : 0;
  if (undecided == 0) return decide(step);
  const Step part = restrictedTo(step, undecided);
  const Values guard = step.warp.registers.values(step.instruction.guard);
  const Snapshot before(part, step.cluster.body.outputs(step.instruction));
  computeChecked(part);
  before.selectBy(guard);
  return decide(restrictedTo(step, step.lanes & ~undecided));
}

std::array<Strand, 3> branch(const Step& step) {
  const auto target = static_cast<std::uint32_t>(step.instruction.immediate);
  if (step.instruction.guard == program::kNoRegister) return {Strand{target, step.lanes}};
  Cluster& cluster = step.cluster;
  const Step undecided = restrictedTo(step, undecidedLanes(step));
  Strand merged;
  LaneMask jumping = 0;
  if (undecided.lanes != 0) {
    // Nested branches on data can take time that no count of instructions sees.
    if (cluster.shouldStop()) throw Interruption{};
    const auto [entry, isNew] = cluster.diamonds.try_emplace(step.pc);
    if (isNew) entry->second = program::diamondAt(cluster.body, step.pc);
    if (entry->second) {
      takeBothWays(undecided, *entry->second);
      merged = {entry->second->join, undecided.lanes};
    } else if (const std::optional<std::uint32_t> join = passAngleReduction(undecided)) {
      merged = {*join, undecided.lanes};
    } else {
      const Value guard =
          step.warp.registers.values(step.instruction.guard)[firstLane(undecided.lanes)];
      jumping =
          cluster.origins.pollOf(guard) != nullptr ? branchOnPeek(undecided) : decide(undecided);
    }
  }
  jumping |= decide(restrictedTo(step, step.lanes & ~undecided.lanes));
  return {Strand{target, jumping}, {step.pc + 1, step.lanes & ~jumping & ~merged.lanes}, merged};
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
