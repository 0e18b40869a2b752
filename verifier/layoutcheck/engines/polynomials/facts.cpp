#include <layoutcheck/engines/polynomials/facts.h>

namespace layoutcheck::engines {
namespace {

constexpr std::size_t kMostCofactors = 24;
constexpr std::size_t kMostTakenApart = 64;

/// For each factor of a product, what the atoms multiply it by.
std::map<Monomial, std::set<Polynomial>> cofactorsIn(const std::set<Polynomial>& atoms) {
  std::map<Monomial, std::set<Polynomial>> cofactors;
  for (const Polynomial& atom : atoms) {
    for (const auto& [monomial, coefficient] : atom.terms()) {
      for (std::size_t at = 0; monomial.size() > 1 && at < monomial.size(); ++at) {
        const Monomial one{monomial[at]};
        Monomial others = monomial;
        others.erase(others.begin() + static_cast<std::ptrdiff_t>(at));
        for (const auto& [factor, rest] : {std::pair(one, others), std::pair(others, one)}) {
          const Polynomial cofactor = atom.cofactorOf(factor);
          const auto [form, scale] = cofactor.primitivePart();
          std::set<Polynomial>& known = cofactors[factor];
          if (known.size() >= kMostCofactors) continue;
          known.insert({scale > 0 ? cofactor : 0 - cofactor, Polynomial(rest)});
          if (floorMod(cofactor.constant(), scale) == 0)
            known.insert(form + floorDiv(cofactor.constant(), scale));
        }
      }
    }
  }
  return cofactors;
}

}  // namespace

Thresholds thresholdsOf(const Relaxation& relaxation, const logic::Model& model) {
  Thresholds thresholds;
  std::set<Polynomial> nonlinear;
  for (const auto& [guard, value, separatesZero] : relaxation.atoms()) {
    if (logic::evaluate(guard, model) == 0) continue;
    thresholds.separateNegative(value);
    if (separatesZero) thresholds.separateZero(value);
    if (value.degree() > 1) nonlinear.insert(value);
  }
  for (const auto& [monomial, term] : relaxation.monomials()) {
    thresholds.separateNegative(Polynomial(monomial) - term.low());
    if (term.low() < 0) thresholds.separateNegative(Polynomial(monomial));
    if (monomial.size() == 1 && term.high() <= kSmallRange)
      thresholds.separateNegative(term.high() - Polynomial(monomial));
  }
  // A number of many digits is taken apart one digit after another.
  for (std::vector<Polynomial> open(nonlinear.begin(), nonlinear.end()); !open.empty();) {
    const Polynomial whole = std::move(open.back());
    open.pop_back();
    for (const auto& [monomial, coefficient] : whole.terms()) {
      for (const int unknown : monomial.size() > 2 ? monomial : Monomial{}) {
        const Polynomial rest = whole.cofactorOf({unknown});
        const bool isNew = rest.terms().size() > 1 && nonlinear.size() < kMostTakenApart &&
                           nonlinear.insert(rest).second;
        if (isNew) open.push_back(rest);
      }
    }
  }
  for (const auto& [factor, cofactors] : cofactorsIn(nonlinear)) {
    for (auto a = cofactors.begin(); a != cofactors.end(); ++a) {
      thresholds.separateZero(*a, true);
      for (auto b = cofactors.begin(); b != a; ++b) thresholds.separateZero(*a - *b, true);
    }
  }
  return thresholds;
}

}  // namespace layoutcheck::engines
