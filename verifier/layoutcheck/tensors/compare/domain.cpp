#include <layoutcheck/tensors/compare/domain.h>

#include <set>
#include <tuple>

namespace layoutcheck::tensors {

std::optional<Condition> Domains::unmet(ConditionSet needed, ConditionSet assumed) {
  if (needed == 0 || needed == assumed) return std::nullopt;
  return answers_.get(keyOf(needed, assumed), [&] { return search(needed, assumed); });
}

std::vector<Domains::Guarded> Domains::membersOf(ConditionSet set) {
  std::vector<Guarded> members;
  std::set<std::tuple<ConditionSet, Number, Form, bool>> seen;
  std::vector<std::tuple<ConditionSet, Term, bool>> waiting;
  if (set != 0) waiting.emplace_back(set, kOneTerm, false);
  while (!waiting.empty()) {
    const auto [next, guard, hidden] = waiting.back();
    waiting.pop_back();
    patience_.spend(4);
    if (!seen.emplace(next, guard.scale, guard.form, hidden).second) continue;
    const ConditionLog::Contents contents = algebra_.conditions.contentsOf(next);
    if (contents.parts.empty()) members.push_back({contents.condition, guard, hidden});
    for (const ConditionSet part : contents.parts)
      waiting.emplace_back(part, algebra_.multiply(guard, contents.guard),
                           hidden || contents.hidden);
  }
  return members;
}

Term Domains::everywhere(const Guarded& guarded) {
  return algebra_.select(guarded.guard, guarded.condition.term, kOneTerm);
}

std::optional<Condition> Domains::search(ConditionSet needed, ConditionSet assumed) {
  // A constant factor changes a condition by its sign at most.
  using Key = std::tuple<Condition::Kind, bool, Form>;
  const auto keyFor = [&](Condition::Kind kind, Term term) {
    return Key{kind, kind != Condition::Nonzero && algebra_.numbers.sign(term.scale) < 0,
               term.form};
  };
  std::set<Key> knownOpenly, knownAtAll;
  const auto follows = [&](const Guarded& need, Term term) {
    const Condition::Kind kind = need.condition.kind;
    const std::set<Key>& known = need.hidden ? knownAtAll : knownOpenly;
    if (term.form == kNoNumber) return false;
    if (algebra_.holds({kind, term})) return true;
    if (term.isConstant()) return false;
    return known.contains(keyFor(kind, term)) ||
           (kind != Condition::Finite && known.contains(keyFor(Condition::Positive, term))) ||
           (kind == Condition::Nonzero &&
            known.contains(keyFor(Condition::Positive, algebra_.negate(term))));
  };

  std::vector<Guarded> open = membersOf(needed);
  const std::vector<Guarded> assumptions = membersOf(assumed);
  // First as they are spelled, which mostly serves.
  for (const bool rebuilt : {false, true}) {
    const auto spelled = [&](Term term) { return rebuilt ? prover_.rebuild(term) : term; };
    for (const Guarded& each : assumptions) {
      const Key key = keyFor(each.condition.kind, spelled(everywhere(each)));
      knownAtAll.insert(key);
      if (!each.hidden) knownOpenly.insert(key);
    }
    std::erase_if(open, [&](const Guarded& each) {
      return follows(each, spelled(each.condition.term)) ||
             follows(each, spelled(everywhere(each)));
    });
    if (open.empty()) return std::nullopt;
  }
  return open[0].condition;
}

}  // namespace layoutcheck::tensors
