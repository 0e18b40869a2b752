#include <layoutcheck/symbolic/witnesses.h>

#include <layoutcheck/logic/simplify.h>

#include <algorithm>

namespace layoutcheck::symbolic {

using logic::Node;
using logic::Op;
using logic::Term;
using logic::Terms;

namespace {

constexpr std::size_t kMostGuesses = 3;

Terms variablesWith(const Terms& indices, const Terms& values) {
  Terms variables;
  for (const Node* variable : indices[0].node()->graph->variables())
    variables.emplace_back(*variable);
  for (std::size_t i = 0; i < indices.size(); ++i)
    variables[indices[i].node()->variable] = greatest(least(values[i], indices[i].high()), 0);
  return variables;
}

/// The latest first, since a scan's own condition comes after its guards.
std::vector<const Node*> comparisonsOn(const Term& condition, const Terms& indices, Op op) {
  std::vector<const Node*> found;
  std::vector<bool> depends(condition.node()->id + 1);
  for (const Node* node : logic::nodesUnder(condition)) {
    depends[node->id] =
        std::ranges::any_of(indices, [&](const Term& index) { return index.node() == node; }) ||
        std::ranges::any_of(node->operands,
                            [&](const Node* operand) { return operand && depends[operand->id]; });
    if (depends[node->id] && node->op == op) found.insert(found.begin(), node);
  }
  found.resize(std::min(found.size(), kMostGuesses));
  return found;
}

}  // namespace

Term conditionAt(const Term& condition, const Terms& indices, const Terms& values) {
  return logic::substitute(condition, variablesWith(indices, values));
}

std::vector<Terms> digitsSolving(const Term& condition, const Terms& indices) {
  std::vector<Terms> guesses;
  const Terms zeros(indices.size());
  for (const Node* equation : comparisonsOn(condition, indices, Op::Equal)) {
    const Term excess = Term(equation->operand(0)) - Term(equation->operand(1));
    const Term atZero = conditionAt(excess, indices, zeros);
    std::vector<std::pair<Term, std::size_t>> steps;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      Terms unit = zeros;
      unit[i] = 1;
      const Term step = conditionAt(excess, indices, unit) - atZero;
      steps.emplace_back(logic::simplify(step, variablesWith(indices, zeros)), i);
    }
    const bool falls =
        std::ranges::all_of(steps, [](const auto& step) { return step.first.high() <= 0; });
    for (auto& step : steps) step.first = falls ? 0 - step.first : step.first;
    std::ranges::stable_sort(steps, std::greater<>(),
                             [](const auto& step) { return step.first.high(); });
    Term rest = falls ? atZero : 0 - atZero;
    Terms& digits = guesses.emplace_back(zeros);
    for (const auto& [step, i] : steps) {
      if (step.is(0)) continue;
      digits[i] = div(rest, step);
      rest = mod(rest, step);
    }
  }
  return guesses;
}

Terms inequalitiesOn(const Term& condition, const Term& index) {
  Terms tests;
  for (const Node* test : comparisonsOn(condition, {index}, Op::Less))
    if (tests.size() < 2 && (test->operands[0] != index.node() || tests.empty()))
      tests.emplace_back(*test);
  return tests;
}

Term endsRun(const Term& last, const Term& test, const Term& index, const Term& count) {
  const auto isAsAtZero = [&](const Term& at) {
    return equal(conditionAt(test, {index}, {at}), conditionAt(test, {index}, {0}));
  };
  return isAsAtZero(last) & less(last, greatest(count, 1)) &
         ((!less(last + 1, count)) | !isAsAtZero(last + 1));
}

}  // namespace layoutcheck::symbolic
