// Polynomials over integer unknowns.
#pragma once

#include <layoutcheck/logic/integer.h>

#include <map>
#include <vector>

namespace layoutcheck::engines {

/// The numbers of its unknowns, ascending and with repeats. The constant 1 has none.
using Monomial = std::vector<int>;
Monomial productOf(const Monomial& a, const Monomial& b);

class Polynomial {
 public:
  Polynomial() = default;
  Polynomial(const Integer& constant) { add({}, constant); }
  Polynomial(std::int64_t constant) : Polynomial(Integer(constant)) {}
  explicit Polynomial(const Monomial& monomial) { add(monomial, 1); }

  /// No coefficient is 0.
  const std::map<Monomial, Integer>& terms() const { return terms_; }
  void add(const Monomial& monomial, const Integer& coefficient);

  std::size_t degree() const;
  Integer constant() const;
  /// The terms that `factor` divides, each divided by it.
  Polynomial cofactorOf(const Monomial& factor) const;
  /// The (p, n) with *this == n * p + constant(), where p's coefficients share no divisor and its
  /// first is positive. It must not be constant.
  std::pair<Polynomial, Integer> primitivePart() const;

  friend Polynomial operator+(Polynomial a, const Polynomial& b);
  friend Polynomial operator-(Polynomial a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  bool operator==(const Polynomial&) const = default;
  bool operator<(const Polynomial& other) const { return terms_ < other.terms_; }

 private:
  std::map<Monomial, Integer> terms_;
};

}  // namespace layoutcheck::engines
