#include <layoutcheck/program/llvm/passes.h>

#include <algorithm>
#include <set>
#include <utility>

namespace layoutcheck::program::llvm {
namespace {

/// A load that the search does not get to stays unsettled, which can only leave a launch undecided.
constexpr std::int64_t kMostSearchSteps = 5'000'000;

bool waitsFor(const Instruction& instruction, Space space) {
  if (instruction.guard != kNoRegister) return false;
  if (instruction.action == Action::WaveFence)
    return releases(instruction.ordering) &&
           (instruction.space == Space::Generic || instruction.space == space);
  return instruction.action == Action::Wait && space == Space::Shared &&
         static_cast<Counter>(instruction.mode) == Counter::Lds && instruction.immediate == 0;
}

/// Whether each barrier comes right after a wait for that space, so that nothing need be settled.
bool barriersWaitFor(const Body& body, Space space) {
  bool waited = false;
  for (const Instruction& instruction : body.instructions) {
    if (instruction.action == Action::Signal && !waited) return false;
    waited = waitsFor(instruction, space) || (waited && instruction.action != Action::WaveLoad &&
                                              instruction.action != Action::Jump);
  }
  return true;
}

/// Ways that meet are followed on with what the first of them made of the value.
bool isSettled(const Body& body, std::uint32_t load, std::int64_t& steps) {
  const Instruction& loading = body.instructions[load];
  const std::span<const Register> loaded = body.outputs(loading);
  std::set<std::uint32_t> seen;
  std::vector<std::pair<std::uint32_t, std::set<Register>>> ways;
  ways.emplace_back(load + 1, std::set(loaded.begin(), loaded.end()));
  while (!ways.empty()) {
    auto [pc, derived] = std::move(ways.back());
    ways.pop_back();
    for (;; ++pc) {
      const Instruction& instruction = body.instructions[pc];
      const Action action = instruction.action;
      steps += 1 + instruction.inputCount;
      if (action == Action::Signal || steps > kMostSearchSteps) return false;
      if (action == Action::Exit || waitsFor(instruction, loading.space)) break;
      if (action == Action::Jump) {
        steps += std::ssize(derived);
        if (seen.insert(instruction.immediate).second)
          ways.emplace_back(instruction.immediate, derived);
        if (instruction.guard == kNoRegister) break;
      }
      if (std::ranges::none_of(body.inputs(instruction),
                               [&set = derived](Register input) { return set.contains(input); }))
        continue;
      if (action == Action::WaveStore || action == Action::WaveLoad || action == Action::Atomic) {
        // Private memory may turn out to be registers.
        if (instruction.space == Space::Global || instruction.space == Space::Shared) break;
        continue;
      }
      derived.insert(body.outputs(instruction).begin(), body.outputs(instruction).end());
    }
  }
  return true;
}

}  // namespace

void dropUnusedResults(Body& body) {
  std::vector<Instruction>& code = body.instructions;
  std::vector<int> readers(body.registers);
  const auto count = [&](const Instruction& instruction, int step) {
    for (const Register input : body.inputs(instruction)) readers[input] += step;
    if (instruction.guard != kNoRegister) readers[instruction.guard] += step;
  };
  for (const Instruction& instruction : code) count(instruction, 1);
  for (auto instruction = code.rbegin(); instruction != code.rend(); ++instruction)
    if (isPure(instruction->action) && instruction->outputCount != 0 &&
        std::ranges::all_of(body.outputs(*instruction),
                            [&](Register r) { return readers[r] == 0; })) {
      count(*instruction, -1);
      instruction->action = Action::Nothing;
    }

  std::vector<std::int64_t> places;
  std::int64_t kept = 0;
  for (const Instruction& instruction : code) {
    places.push_back(kept);
    kept += instruction.action == Action::Nothing ? 0 : 1;
  }
  std::erase_if(code, [](const Instruction& each) { return each.action == Action::Nothing; });
  for (Instruction& instruction : code)
    if (instruction.action == Action::Jump) instruction.immediate = places[instruction.immediate];
}

void findSettledLoads(Body& body, const Target& target) {
  const bool inLds = !barriersWaitFor(body, Space::Shared);
  const bool inGlobal = reordersGlobalAccesses(target) && !barriersWaitFor(body, Space::Global);
  std::int64_t steps = 0;
  for (std::uint32_t pc = 0; pc < body.instructions.size(); ++pc)
    if (Instruction& load = body.instructions[pc];
        load.action == Action::WaveLoad &&
        ((inLds && load.space != Space::Global) || (inGlobal && load.space != Space::Shared)))
      load.settled = load.space != Space::Local && isSettled(body, pc, steps);
}

}  // namespace layoutcheck::program::llvm
