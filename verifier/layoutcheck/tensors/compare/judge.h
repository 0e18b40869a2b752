// Decides one element after another, on one thread.
#pragma once

#include <layoutcheck/tensors/algebra/patience.h>
#include <layoutcheck/tensors/algebra/prover.h>
#include <layoutcheck/tensors/compare/domain.h>
#include <layoutcheck/tensors/compare/witness.h>
#include <layoutcheck/tensors/terms/translation.h>

#include <optional>
#include <string>
#include <vector>

namespace layoutcheck::tensors {

class Judge {
 public:
  Judge(const Claim& claim, const Store& store, Patience& patience);
  /// The store is about to be cleared.
  void forget();

  /// Whether the element has the formula's value, wherever that has one.
  bool proves(const Suspect& suspect);
  /// Of an element that is proved: a sentence, if the device still gets it wrong on ordinary
  /// inputs.
  std::optional<std::string> explainRuin(const Suspect& suspect, const std::string& element);

  enum class Search : std::uint8_t {
    Thorough,
    OnePoint,  ///< the last that refuted an element
    Glance,    ///< The same, but not sure enough for a verdict. It serves to mark further elements.
  };
  std::optional<Witness> refute(const Suspect& suspect, Search search);

  // Whole sentences about an element that was not proved.
  std::string explainWrong(const Suspect& suspect, const std::string& element,
                           const Witness& witness);
  std::string explainUndecided(const Suspect& suspect, const std::string& element);

  /// Which rounded constants were taken for others, each as "0.1 for 1/10".
  std::vector<std::pair<double, std::string>> readings();

 private:
  struct Terms {
    Term actual, expected;
    ConditionSet needed = 0, assumed = 0;
  };
  void clear();
  Terms termsOf(const Suspect& suspect);
  Prover::Answer compare(const Suspect& suspect, Terms terms);
  std::optional<std::string> explainSingularity(const Suspect& suspect, const std::string& element);
  std::string explainUnmet(const Terms& terms, const std::string& element);

  Translation translation_;
  Algebra& algebra_;
  Prover prover_;
  Domains domains_;
  Witnesses witnesses_;
  bool readsOtherRuns_;
  Point lastPoint_;
  std::uint32_t elements_ = 0;
};

}  // namespace layoutcheck::tensors
