// Decides whether a kernel's element has a value wherever the formula's has one.
//
// Where the formula is another run's result, a step with no value may be hidden by a later one, as
// in max(sqrt(x), 0). The element then has a value, so the kernel must hide that step too.
#pragma once

#include <layoutcheck/tensors/algebra/algebra.h>
#include <layoutcheck/tensors/algebra/patience.h>
#include <layoutcheck/tensors/algebra/prover.h>

#include <optional>
#include <vector>

namespace layoutcheck::tensors {

class Domains {
 public:
  Domains(Algebra& algebra, Prover& prover, Patience& patience)
      : algebra_(algebra), prover_(prover), patience_(patience) {}
  /// With the algebra.
  void clear() { answers_.clear(); }

  /// One of the `needed` that is not known to follow from the `assumed`.
  std::optional<Condition> unmet(ConditionSet needed, ConditionSet assumed);

 private:
  struct Guarded {
    Condition condition;
    Term guard;
    bool hidden = false;
  };
  std::vector<Guarded> membersOf(ConditionSet set);
  /// The Term of a condition that holds everywhere just if this one holds under its guard.
  Term everywhere(const Guarded& guarded);
  std::optional<Condition> search(ConditionSet needed, ConditionSet assumed);

  Algebra& algebra_;
  Prover& prover_;
  Patience& patience_;
  Memo<std::optional<Condition>> answers_;
};

}  // namespace layoutcheck::tensors
