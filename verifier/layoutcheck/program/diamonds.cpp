#include <layoutcheck/program/diamonds.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace layoutcheck::program {

namespace {

constexpr std::size_t kMostDiamondInstructions = 2000;

/// Immediate post-dominators, as far as the code is pure and has no loop.
class PostDominators {
 public:
  explicit PostDominators(const Body& body) : body_(body) {}

  /// The first instruction that every way from `pc` reaches.
  std::optional<std::uint32_t> after(std::uint32_t pc) {
    // An instruction that is still being looked at has none, which cuts loops.
    if (const auto known = next_.find(pc); known != next_.end()) return known->second;
    if (next_.size() >= kMostDiamondInstructions) return std::nullopt;
    next_[pc] = std::nullopt;
    open_.insert(pc);
    const Instruction& instruction = body_.instructions[pc];
    const auto target = static_cast<std::uint32_t>(instruction.immediate);
    std::optional<std::uint32_t> next;
    if (isPure(instruction.action))
      next = meet(pc + 1, pc + 1);
    else if (instruction.action == Action::Jump)
      next = meet(instruction.guard == kNoRegister ? target : pc + 1, target);
    open_.erase(pc);
    return next_[pc] = next;
  }

 private:
  std::optional<std::uint32_t> meet(std::uint32_t a, std::uint32_t b) {
    if (open_.contains(a) || open_.contains(b)) return std::nullopt;
    if (a == b) {
      after(a);
      return a;
    }
    std::set<std::uint32_t> chain;
    for (std::optional<std::uint32_t> pc = a; pc; pc = after(*pc)) chain.insert(*pc);
    std::optional<std::uint32_t> pc = b;
    while (pc && !chain.contains(*pc)) pc = after(*pc);
    return pc;
  }

  const Body& body_;
  std::map<std::uint32_t, std::optional<std::uint32_t>> next_;
  std::set<std::uint32_t> open_;
};

}  // namespace

std::optional<Diamond> diamondAt(const Body& body, std::uint32_t jump) {
  const std::optional<std::uint32_t> join = PostDominators(body).after(jump);
  if (!join) return std::nullopt;
  std::set<Register> written;
  std::set<std::uint32_t> seen = {*join};
  for (std::vector<std::uint32_t> waiting = {jump}; !waiting.empty();) {
    const std::uint32_t pc = waiting.back();
    waiting.pop_back();
    if (!seen.insert(pc).second) continue;
    const Instruction& instruction = body.instructions[pc];
    for (const Register output : body.outputs(instruction))
      if (!body.isTemporary[output]) written.insert(output);
    if (instruction.action == Action::Jump) waiting.push_back(instruction.immediate);
    if (instruction.action != Action::Jump || instruction.guard != kNoRegister)
      waiting.push_back(pc + 1);
  }
  return Diamond{*join, {written.begin(), written.end()}};
}

std::optional<Diamond> angleReductionAt(const Body& body, std::uint32_t start,
                                        std::uint32_t other) {
  const auto isTable = [](const Variable& each) { return each.name == "__cudart_i2opi_f"; };
  if (std::ranges::none_of(body.variables, isTable)) return std::nullopt;
  std::vector<std::uint32_t> otherWay{other};
  while (otherWay.size() < kMostDiamondInstructions) {
    const Instruction& last = body.instructions[otherWay.back()];
    const bool jumps = last.action == Action::Jump && last.guard == kNoRegister;
    if (!jumps && !isPure(last.action)) break;
    otherWay.push_back(jumps ? static_cast<std::uint32_t>(last.immediate) : otherWay.back() + 1);
  }

  std::set<std::uint32_t> seen, joins;
  std::set<Register> written;
  bool readsTable = false;
  for (std::vector<std::uint32_t> waiting = {start}; !waiting.empty();) {
    const std::uint32_t pc = waiting.back();
    waiting.pop_back();
    if (std::ranges::count(otherWay, pc) != 0) joins.insert(pc);
    if (joins.contains(pc) || !seen.insert(pc).second) continue;
    const Instruction& instruction = body.instructions[pc];
    const Action action = instruction.action;
    const bool local =
        instruction.space == Space::Local && (action == Action::Load || action == Action::Store);
    const bool ofTable =
        action == Action::Load && instruction.nonCoherent && !std::exchange(readsTable, true);
    if (!(isPure(action) || action == Action::Jump || local || ofTable) ||
        seen.size() > kMostDiamondInstructions)
      return std::nullopt;
    for (const Register output : body.outputs(instruction)) written.insert(output);
    if (action == Action::Jump) waiting.push_back(instruction.immediate);
    if (action != Action::Jump || instruction.guard != kNoRegister) waiting.push_back(pc + 1);
  }
  if (!readsTable || joins.size() != 1) return std::nullopt;
  for (auto pc = otherWay.begin(); *pc != *joins.begin(); ++pc)
    for (const Register output : body.outputs(body.instructions[*pc])) written.insert(output);
  std::erase_if(written, [&](Register each) { return body.isTemporary[each]; });
  return Diamond{*joins.begin(), {written.begin(), written.end()}};
}

}  // namespace layoutcheck::program
