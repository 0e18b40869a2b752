#include <layoutcheck/engines/polynomials/polynomial.h>

#include <algorithm>
#include <iterator>

namespace layoutcheck::engines {

Monomial productOf(const Monomial& a, const Monomial& b) {
  Monomial product(a.size() + b.size());
  std::ranges::merge(a, b, product.begin());
  return product;
}

void Polynomial::add(const Monomial& monomial, const Integer& coefficient) {
  const auto term = terms_.try_emplace(monomial).first;
  term->second = term->second + coefficient;
  if (term->second == 0) terms_.erase(term);
}

std::size_t Polynomial::degree() const {
  std::size_t degree = 0;
  for (const auto& term : terms_) degree = std::max(degree, term.first.size());
  return degree;
}

Integer Polynomial::constant() const {
  return terms_.empty() || !terms_.begin()->first.empty() ? 0 : terms_.begin()->second;
}

Polynomial Polynomial::cofactorOf(const Monomial& factor) const {
  Polynomial cofactor;
  for (const auto& [monomial, coefficient] : terms_) {
    if (!std::ranges::includes(monomial, factor)) continue;
    Monomial rest;
    std::ranges::set_difference(monomial, factor, std::back_inserter(rest));
    cofactor.add(rest, coefficient);
  }
  return cofactor;
}

std::pair<Polynomial, Integer> Polynomial::primitivePart() const {
  Polynomial part = *this - constant();
  Integer scale;
  for (const auto& term : part.terms_) scale = commonDivisor(scale, term.second);
  if (part.terms_.begin()->second < 0) scale = -scale;
  for (auto& term : part.terms_) term.second = floorDiv(term.second, scale);
  return {std::move(part), scale};
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  for (const auto& [monomial, coefficient] : b.terms_) a.add(monomial, coefficient);
  return a;
}

Polynomial operator-(Polynomial a, const Polynomial& b) {
  for (const auto& [monomial, coefficient] : b.terms_) a.add(monomial, -coefficient);
  return a;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (const auto& [left, x] : a.terms_)
    for (const auto& [right, y] : b.terms_) product.add(productOf(left, right), x * y);
  return product;
}

}  // namespace layoutcheck::engines
