#include <layoutcheck/engines/polynomials/lemmas.h>

#include <layoutcheck/engines/polynomials/contradiction.h>
#include <layoutcheck/engines/polynomials/facts.h>

#include <algorithm>

namespace layoutcheck::engines {
namespace {

constexpr int kMostContradictions = 6;

/// Which products are tried.
struct Reach {
  bool takesCofactors = false;
  std::size_t newMonomials = 0;  ///< In each.
};

double approximately(const Integer& value) {
  return value.fitsInt64() ? static_cast<double>(value.toInt64()) : std::stod(value.toString());
}

/// With no `g`, it is a fact by itself.
struct Lemma {
  const Fact* f = nullptr;
  const Fact* g = nullptr;
};

/// The facts of a model, and their products.
class Candidates {
 public:
  Candidates(const Relaxation& relaxation, const Thresholds& thresholds, Products& products)
      : products_(products), facts_(thresholds.factsAt(products)) {
    for (const auto& [monomial, term] : relaxation.monomials()) {
      factors_.push_back(
          {.form = Polynomial(monomial), .terms = {{products.numberOf(monomial), 1}}});
      highestDegree_ = std::max(highestDegree_, monomial.size());
    }
  }

  /// Products that contradict the facts.
  std::vector<Lemma> contradiction(const Reach& reach) {
    lemmas_.clear();
    inequalities_.clear();
    for (const Fact& f : facts_) {
      if (f.isCofactor && !reach.takesCofactors) continue;
      if (!f.isZero) add({&f}, {f.terms.begin(), f.terms.end()}, f.preference());
      for (const Fact& g : f.isZero ? factors_ : facts_) {
        const bool isOnce = !g.isZero && !g.isCofactor && (f.isCofactor || &g <= &f);
        if (f.isZero || isOnce) addProduct(f, g, reach.newMonomials);
      }
    }
    // A model tends to be wrong in several ways, and a round with Z3 is dearer than these.
    std::vector<Lemma> needed;
    for (int found = 0; found < kMostContradictions; ++found) {
      std::vector<std::size_t> indices = findContradiction(inequalities_);
      std::erase_if(indices, [&](std::size_t index) { return !lemmas_[index].g; });
      bool isNews = false;
      for (const std::size_t index : indices) {
        if (!mayBeBroken(lemmas_[index])) continue;
        isNews = true;
        inequalities_[index].terms.clear();
      }
      if (!isNews) break;
      for (const std::size_t index : indices) needed.push_back(lemmas_[index]);
      if (reach.newMonomials > 0) break;
    }
    return needed;
  }

 private:
  using Sum = std::map<int, Integer>;

  void add(const Lemma& lemma, const Sum& sum, double preference) {
    Inequality& added = inequalities_.emplace_back(Inequality{.preference = preference});
    for (const auto& [monomial, coefficient] : sum)
      if (coefficient != 0) added.terms.emplace_back(monomial, approximately(coefficient));
    lemmas_.push_back(lemma);
  }

  Sum multiplied(const Fact& f, const Fact& g) {
    Sum sum;
    for (const auto& [a, x] : f.terms) {
      for (const auto& [b, y] : g.terms) {
        Integer& coefficient = sum[products_.product(a, b)];
        coefficient = coefficient + x * y;
      }
    }
    return sum;
  }

  void addProduct(const Fact& f, const Fact& g, std::size_t newMonomials) {
    std::size_t missing = 0;
    for (const auto& a : f.terms) {
      for (const auto& b : g.terms) {
        const int product = products_.product(a.first, b.first);
        if (products_.hasValue(product)) continue;
        if (++missing > newMonomials || products_.monomial(product).size() > highestDegree_) return;
      }
    }
    Sum sum = multiplied(f, g);
    const double preference = f.preference() * g.preference() / static_cast<double>(2 + missing);
    add({&f, &g}, sum, preference);
    if (!f.isZero) return;
    for (auto& term : sum) term.second = -term.second;
    add({&f, &g}, sum, preference);
  }

  bool mayBeBroken(const Lemma& lemma) {
    Integer value;
    for (const auto& [monomial, coefficient] : multiplied(*lemma.f, *lemma.g)) {
      if (coefficient == 0) continue;
      if (!products_.hasValue(monomial)) return true;
      value = value + coefficient * products_.value(monomial);
    }
    return value < 0 || (value > 0 && lemma.f->isZero);
  }

  Products& products_;
  std::vector<Fact> facts_;
  std::vector<Fact> factors_;  ///< Each monomial, of whatever sign.
  std::size_t highestDegree_ = 0;
  std::vector<Lemma> lemmas_;
  std::vector<Inequality> inequalities_;
};

bool assumeContradiction(Relaxation& relaxation, const Thresholds& thresholds, Products& products,
                         const Reach& reach) {
  Candidates candidates(relaxation, thresholds, products);
  const std::vector<Lemma> lemmas = candidates.contradiction(reach);
  for (const auto& [f, g] : lemmas) {
    const logic::Term first = relaxation.termOf(f->form), second = relaxation.termOf(g->form),
                      product = relaxation.termOf(f->form * g->form);
    relaxation.assume(f->isZero ? (!equal(first, 0)) | equal(product, 0)
                                : less(first, 0) | less(second, 0) | less(-1, product));
  }
  return !lemmas.empty();
}

// The facts that hold most widely are tried first, since lemmas on them exclude many models.
bool assumeGeneralLemmas(Relaxation& relaxation, const logic::Model& model, Products& products) {
  const Thresholds usual = thresholdsOf(relaxation, model);
  const auto succeeds = [&](const Thresholds& thresholds, const Reach& reach) {
    return assumeContradiction(relaxation, thresholds, products, reach);
  };
  if (succeeds(usual, {false, 0}) || succeeds(usual, {true, 0})) return true;
  // Over the reals, it takes a remainder's value to see that two quotients are neighbours.
  Thresholds more = usual;
  for (const auto& [monomial, term] : relaxation.monomials())
    if (monomial.size() == 1 && term.high() - term.low() < kSmallRange)
      more.separateZero(Polynomial(monomial) - products.value(products.numberOf(monomial)), true);
  if (succeeds(more, {true, 0}) || succeeds(usual, {false, 2}) || succeeds(usual, {true, 2}))
    return true;
  for (const auto& [monomial, term] : relaxation.monomials())
    if (monomial.size() == 1) more.separateNegative(term.high() - Polynomial(monomial));
  return succeeds(more, {true, 2});
}

}  // namespace

Progress excludeModel(Relaxation& relaxation, const logic::Model& model) {
  Products products(relaxation, model);
  if (assumeGeneralLemmas(relaxation, model, products)) return Progress::General;
  // Nothing general is broken. So fix a wrong product where its narrowest factor has this value.
  const auto valueOf = [&](const Monomial& monomial) {
    return products.value(products.numberOf(monomial));
  };
  const auto widthOf = [&](int unknown) {
    const logic::Term& term = relaxation.monomials().at({unknown});
    return term.high() - term.low();
  };
  std::vector<Monomial> wrong;
  for (const auto& [monomial, term] : relaxation.monomials()) {
    Integer product = 1;
    for (const int factor : monomial) product = product * valueOf({factor});
    if (product != valueOf(monomial)) wrong.push_back(monomial);
  }
  for (Monomial rest : wrong) {
    while (rest.size() > 1) {
      const auto narrowest = std::ranges::min_element(rest, {}, widthOf);
      const Polynomial offset = Polynomial(Monomial{*narrowest}) - valueOf({*narrowest});
      rest.erase(narrowest);
      const logic::Term differs = !equal(relaxation.termOf(offset), 0);
      relaxation.assume(differs | equal(relaxation.termOf(offset * Polynomial(rest)), 0));
    }
  }
  return wrong.empty() ? Progress::None : Progress::OneValue;
}

}  // namespace layoutcheck::engines
