// What a model of a relaxation says of the polynomials that are worth multiplying.
//
// Those are what the goal compares, and the differences of what it multiplies by one same factor.
// So p < m * n and p == q * n + r suggest m - q, which times n gives q < m.
#pragma once

#include <layoutcheck/engines/polynomials/relaxation.h>

#include <optional>

namespace layoutcheck::engines {

/// The bounds of an unknown with a wider range are large constants, which slow Z3 down.
inline constexpr std::int64_t kSmallRange = 16;

/// The monomials of one model, numbered, with their values and their products. 0 is the constant.
class Products {
 public:
  Products(const Relaxation& relaxation, const logic::Model& model) {
    numberOf({});
    values_.emplace_back(1);
    for (const auto& [monomial, term] : relaxation.monomials()) {
      numberOf(monomial);
      values_.push_back(logic::evaluate(term, model));
    }
    table_.assign(values_.size() * values_.size(), -1);
  }

  int numberOf(const Monomial& monomial) {
    const auto [entry, isNew] = numbers_.try_emplace(monomial, int(monomials_.size()));
    if (isNew) monomials_.push_back(&entry->first);
    return entry->second;
  }
  const Monomial& monomial(int number) const { return *monomials_[number]; }
  bool hasValue(int number) const { return number < std::ssize(values_); }
  const Integer& value(int number) const { return values_[number]; }

  /// Of two that have values.
  int product(int a, int b) {
    int& known = table_[a * values_.size() + b];
    if (known < 0) known = numberOf(productOf(monomial(a), monomial(b)));
    return known;
  }

 private:
  std::map<Monomial, int> numbers_;
  std::vector<const Monomial*> monomials_;
  std::vector<Integer> values_;
  std::vector<int> table_;
};

/// The model has `form` >= 0, or == 0.
struct Fact {
  Polynomial form;
  bool isZero = false;
  bool isCofactor = false;  ///< It is no comparison of the goal's, and may hold by chance.
  std::vector<std::pair<int, Integer>> terms = {};

  double preference() const { return isCofactor ? 0.25 : 1; }
};

/// Polynomials, each with the numbers k for which it matters whether it is below k.
class Thresholds {
 public:
  void separateNegative(const Polynomial& value, bool isCofactor = false) {
    if (value.degree() == 0) return;
    auto [form, scale] = value.primitivePart();
    Entry& entry = entries_[std::move(form)];
    entry.isCofactor &= isCofactor;
    entry.cuts.insert(scale > 0 ? -floorDiv(value.constant(), scale)
                                : floorDiv(value.constant(), -scale) + 1);
  }
  void separateZero(const Polynomial& value, bool isCofactor = false) {
    separateNegative(value, isCofactor);
    separateNegative(value - 1, isCofactor);
  }

  /// The nearest threshold on either side of each polynomial's value.
  std::vector<Fact> factsAt(Products& products) const {
    std::vector<Fact> facts;
    for (const auto& [form, entry] : entries_) {
      const std::optional<Integer> value = valueOf(form, products);
      if (!value) continue;
      const auto above = entry.cuts.upper_bound(*value);
      const bool hasLower = above != entry.cuts.begin(), hasUpper = above != entry.cuts.end();
      if (hasLower) facts.push_back({form - *std::prev(above), false, entry.isCofactor});
      if (hasUpper) facts.push_back({Polynomial(*above - 1) - form, false, entry.isCofactor});
      if (hasLower && hasUpper && *std::prev(above) + 1 == *above)
        facts.push_back({form - *value, true, entry.isCofactor});
    }
    for (Fact& fact : facts)
      for (const auto& [monomial, coefficient] : fact.form.terms())
        fact.terms.emplace_back(products.numberOf(monomial), coefficient);
    return facts;
  }

 private:
  struct Entry {
    std::set<Integer> cuts;
    bool isCofactor = true;
  };

  static std::optional<Integer> valueOf(const Polynomial& form, Products& products) {
    Integer sum;
    for (const auto& [monomial, coefficient] : form.terms()) {
      const int number = products.numberOf(monomial);
      if (!products.hasValue(number)) return std::nullopt;
      sum = sum + coefficient * products.value(number);
    }
    return sum;
  }

  std::map<Polynomial, Entry> entries_;
};

Thresholds thresholdsOf(const Relaxation& relaxation, const logic::Model& model);

}  // namespace layoutcheck::engines
