// Powers of two, roots, maxima and choices.
#include <layoutcheck/tensors/algebra/algebra.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace layoutcheck::tensors {

Term Algebra::exponential(FormKind kind, Term exponent) {
  if (exponent.isZero()) return kOneTerm;
  const Term first = kindOf(exponent.form) == FormKind::Sum
                         ? scaled(forms_[exponent.form][0], exponent.scale)
                         : exponent;
  if (first.isConstant() && numbers.isInteger(first.scale) &&
      std::abs(numbers.toDouble(first.scale)) <= 256) {
    return scaled(exponential(kind, subtract(exponent, first)),
                  numbers.powerOfTwo(static_cast<int>(numbers.toDouble(first.scale))));
  }
  return {kOne, intern(kind, {&exponent, 1})};
}

Term Algebra::exp2(Term exponent) {
  if (exponent.form == kInfinity) return exponent.scale == kOne ? exponent : Term{};
  if (!isBounded(exponent)) return onEitherSide(exponent, [&](Term side) { return exp2(side); });
  const FormKind kind = kindOf(exponent.form);
  if (kind != FormKind::Sum && kind != FormKind::Maximum && kind != FormKind::Log2)
    return exponential(FormKind::Exponential, exponent);
  return exp2OfSum({&exponent, 1});
}

Term Algebra::exp2OfSum(std::span<const Term> terms) {
  Terms maxima, others;
  Term result = kOneTerm;
  for (const Term& term : terms) {
    for (const Term& summand : summandsOf(term)) {
      const FormKind kind = kindOf(summand.form);
      if (kind == FormKind::Log2 && (summand.scale == kOne || summand.scale == kMinusOne)) {
        result = multiply(result, power(forms_[summand.form][0], numbers.sign(summand.scale)));
      } else {
        (kind == FormKind::Maximum ? maxima : others).push_back(summand);
      }
    }
  }
  result = multiply(result, exponential(FormKind::Shift, sum({maxima.data(), maxima.size()})));
  return multiply(result, exponential(FormKind::Exponential, sum({others.data(), others.size()})));
}

Term Algebra::log2(Term x) {
  if (x.isZero()) return {kMinusOne, kInfinity};
  if (!isBounded(x)) return kNoNumberTerm;
  Terms summands;
  Factors rest;
  for (const Factor& factor : factorsOf(x.form)) {
    const FormKind kind = kindOf(factor.base);
    if (kind == FormKind::Exponential || kind == FormKind::Shift) {
      summands.push_back(forms_[factor.base][0]);
    } else if (x.form != factor.base && factsOf(factor.base).positive()) {
      summands.push_back(scaled(log2({kOne, factor.base}), numbers.integer(factor.power)));
    } else {
      rest.push_back(factor);
    }
  }
  x.form = internProduct(rest);
  if (const std::optional<int> exponent = numbers.exponentOfTwo(x.scale)) {
    summands.push_back(integer(*exponent));
    x.scale = kOne;
  }
  require({Condition::Positive, x});
  if (x != kOneTerm) summands.push_back(function(FormKind::Log2, x));
  return sum({summands.data(), summands.size()});
}

Term Algebra::squareRoot(Term x) {
  if (x.isZero() || x == kOneTerm) return x;
  const Factors factors = factorsOf(x.form);
  const auto notNegative = [&](const Factor& factor) { return factsOf(factor.base).low >= 0; };
  if (x.scale == kOne && kindOf(x.form) == FormKind::Product &&
      std::ranges::all_of(factors, notNegative)) {
    Factors roots;
    for (const Factor& factor : factors)
      roots.push_back({factor.power, squareRoot({kOne, factor.base}).form});
    return product(kOne, std::move(roots));
  }
  if (isBounded(x)) require({Condition::NotNegative, x});
  return function(FormKind::SquareRoot, x);
}

Number Algebra::log2OfE() {
  if (log2OfE_ == kZero) log2OfE_ = numbers.meantBy(std::numbers::log2e);
  return log2OfE_;
}

Term Algebra::tanh(Term x) {
  const Term square = exp2(scaled(x, numbers.multiply(log2OfE(), numbers.integer(2))));
  return subtract(kOneTerm, divide(integer(2), add(square, kOneTerm)));
}

Term Algebra::function(FormKind kind, std::span<const Term> operands, std::uint32_t parameter) {
  const Term x = operands[0];
  if (kind == FormKind::IsMasked || kind == FormKind::Unmasked) {
    if (isBounded(x)) return kind == FormKind::Unmasked ? x : Term{};
    if (!isAtMostMasked(x)) return kNoNumberTerm;
    return {kind == FormKind::Unmasked ? x.scale : kOne,
            intern(kind, std::array{Term{kOne, x.form}})};
  }
  if (!std::ranges::all_of(operands, [&](Term each) { return isBounded(each); }))
    return kNoNumberTerm;
  if (kind == FormKind::Rint && isInteger(x)) return x;
  const bool odd = kind == FormKind::Sine || kind == FormKind::Erf || kind == FormKind::Rint;
  if ((odd || kind == FormKind::Cosine) && numbers.sign(x.scale) < 0)
    return scaled(function(kind, negate(x)), odd ? kMinusOne : kOne);
  return {kOne, intern(kind, operands, parameter)};
}

Term Algebra::opaque(FormKind kind, std::string_view name, std::uint8_t variant,
                     std::span<const Term> operands) {
  const auto index = std::ranges::find(opaqueNames_, name) - opaqueNames_.begin();
  if (index == std::ssize(opaqueNames_)) opaqueNames_.emplace_back(name);
  return function(kind, operands, static_cast<std::uint32_t>(index) << 8 | variant);
}

/// Of terms that are neither infinite nor maxima to merge.
Term Algebra::maximumOfFew(Terms terms) {
  std::ranges::sort(terms, {}, [](Term term) { return keyOf(term.form, term.scale); });
  // What can never exceed the term with the highest floor plays no part.
  std::optional<Term> safest;
  double floor = -std::numeric_limits<double>::infinity();
  for (const Term& term : terms) {
    const double low = factsOf(term).low;
    if (low >= floor) safest = term;
    floor = std::max(floor, low);
  }
  // Nor does a negative constant beside an absolute value.
  const auto opposite = [&](Term a, Term b) { return a.form == b.form && a == negate(b); };
  if (terms[0].isConstant() && numbers.sign(terms[0].scale) <= 0 && terms.size() > 2 &&
      std::adjacent_find(terms.begin() + 1, terms.end(), opposite) != terms.end())
    return maximumOfFew(Terms({terms.data() + 1, terms.size() - 1}));
  Terms kept;
  Number content = kZero;
  for (const Term& term : terms) {
    if (!kept.empty() && kept.back() == term) continue;
    if (term != safest && factsOf(term).high <= floor) continue;
    kept.push_back(term);
    content = numbers.commonDivisor(content, term.scale);
  }
  if (kept.size() == 1) return kept[0];
  for (Term& term : kept) term.scale = numbers.multiply(term.scale, numbers.reciprocal(content));
  std::ranges::sort(kept, {}, [](Term term) { return keyOf(term.form, term.scale); });
  return {content, intern(FormKind::Maximum, {kept.data(), kept.size()})};
}

Algebra::Clamp Algebra::asClamp(Term term) {
  if (kindOf(term.form) != FormKind::Maximum) return {term};
  const std::span<const Term> operands = forms_[term.form];
  if (operands.size() != 2 || !operands[0].isConstant()) return {term};
  Clamp clamp = asClamp(scaled(operands[1], term.scale));
  std::optional<Number>& side = numbers.sign(term.scale) > 0 ? clamp.low : clamp.high;
  if (side) return {term};
  side = numbers.multiply(operands[0].scale, term.scale);
  return clamp;
}

Term Algebra::maximum(std::span<const Term> terms, bool mergeAll) {
  Terms flat;
  std::optional<Number> constant;
  const auto take = [&](Term term) {
    if (!term.isConstant()) return flat.push_back(term);
    if (!constant || numbers.less(*constant, term.scale)) constant = term.scale;
  };
  if (std::ranges::count(terms, kNoNumber, &Term::form) != 0) return kNoNumberTerm;
  for (const Term& term : terms) {
    if (term == Term{kOne, kInfinity}) return term;
    if (kindOf(term.form) == FormKind::Maximum && numbers.sign(term.scale) > 0 &&
        (mergeAll || forms_[term.form].size() <= kShort)) {
      for (const Term& operand : forms_[term.form]) take(scaled(operand, term.scale));
    } else if (term.form != kInfinity) {
      take(term);
    }
  }
  if (!constant) return flat.empty() ? Term{kMinusOne, kInfinity} : maximumOfFew(std::move(flat));

  // A clamp has one spelling, whichever bound is applied first.
  Clamp clamp = flat.size() == 1 ? asClamp(flat[0]) : Clamp{};
  if (!clamp.high || (clamp.low && !numbers.less(*clamp.low, *clamp.high))) {
    flat.push_back({*constant});
    return maximumOfFew(std::move(flat));
  }
  const Term low{clamp.low && numbers.less(*constant, *clamp.low) ? *clamp.low : *constant};
  const Term high{*clamp.high};
  if (!numbers.less(low.scale, high.scale)) return low;
  const auto atMostHigh = [&](Term x) { return negate(maximumOfFew({negate(x), negate(high)})); };
  return numbers.sign(clamp.x.scale) > 0 ? maximumOfFew({atMostHigh(clamp.x), low})
                                         : atMostHigh(maximumOfFew({clamp.x, low}));
}

void Algebra::appendContenders(Term x, std::vector<Term>& terms) {
  const std::size_t start = terms.size();
  terms.push_back(x);
  for (std::size_t i = start; i < terms.size();) {
    const Term next = terms[i];
    if (kindOf(next.form) != FormKind::Maximum || numbers.sign(next.scale) < 0) {
      ++i;
      continue;
    }
    terms[i] = terms.back();
    terms.pop_back();
    for (const Term& operand : forms_[next.form]) terms.push_back(scaled(operand, next.scale));
  }
}

Term Algebra::absolute(Term x) {
  const Facts facts = factsOf(x);
  return facts.low >= 0 ? x : facts.high <= 0 ? negate(x) : maximum(x, negate(x));
}

Term Algebra::isPositive(Term x) {
  if (x.isConstant() || x.form == kInfinity) return numbers.sign(x.scale) > 0 ? kOneTerm : Term{};
  x.scale = numbers.sign(x.scale) > 0 ? kOne : kMinusOne;
  const Facts facts = factsOf(x);
  if (facts.unbounded) return onEitherSide(x, [&](Term side) { return isPositive(side); });
  if (facts.positive() || facts.high <= 0) return facts.positive() ? kOneTerm : Term{};
  if (const auto line = interpolate(x, [&](Term at) { return isPositive(at); })) return *line;
  return function(FormKind::IsPositive, x);
}

Term Algebra::isZero(Term x) {
  if (x.isConstant() || x.form == kInfinity) return x.isZero() ? kOneTerm : Term{};
  if (isBounded(x) && factsOf(x.form).nonzero) return {};
  if (const auto line = interpolate(x, [&](Term at) { return isZero(at); })) return *line;
  return function(FormKind::IsZero, Term{kOne, x.form});
}

Term Algebra::less(Term a, Term b) {
  if (a == kMinusInfinityTerm && isMaskedMaximum(b)) return logicalNot(equal(a, b));
  return a == b && a.form == kInfinity ? Term{} : isPositive(subtract(b, a));
}

Term Algebra::equal(Term a, Term b) {
  if (a == kMinusInfinityTerm) std::swap(a, b);
  if (b == kMinusInfinityTerm && isMaskedMaximum(a)) return function(FormKind::IsMasked, a);
  return a == b && a.form == kInfinity ? kOneTerm : isZero(subtract(a, b));
}

Term Algebra::select(Term condition, Term a, Term b) {
  if (condition.isConstant()) return condition.isZero() ? b : a;
  if (!isBounded(condition) || a.form == kNoNumber || b.form == kNoNumber) return kNoNumberTerm;
  if (a == b) return a;
  if (a.isConstant() && b.isZero()) return scaled(condition, a.scale);
  if (b.isConstant() && a.isZero()) return scaled(logicalNot(condition), b.scale);
  if (kindOf(condition.form) == FormKind::Sum) {
    const Term opposite = logicalNot(condition);
    if (kindOf(opposite.form) != FormKind::Sum) return select(opposite, b, a);
  }
  if (kindOf(condition.form) == FormKind::IsMasked && forms_[condition.form][0].form == b.form)
    b = scaled(function(FormKind::Unmasked, Term{kOne, b.form}), b.scale);
  // A choice by the sign of a - b is a maximum or a minimum.
  if (kindOf(condition.form) == FormKind::IsPositive && isBounded(a) && isBounded(b)) {
    const Term tested = forms_[condition.form][0], difference = subtract(a, b);
    if (tested.form == difference.form)
      return numbers.sign(tested.scale) == numbers.sign(difference.scale) ? maximum(a, b)
                                                                          : minimum(a, b);
  }
  return {kOne, intern(FormKind::Select, std::array{condition, a, b})};
}

Term Algebra::sparse(Term first, Term second, Term metadata, int place) {
  if (first.isZero() && second.isZero()) return {};
  if (!metadata.isConstant())
    return function(FormKind::Sparse, std::array{first, second, metadata}, place);
  const auto places = static_cast<int>(numbers.toDouble(metadata.scale));
  if (places % 4 == places / 4) return kNoNumberTerm;
  return places % 4 == place ? first : places / 4 == place ? second : Term{};
}

}  // namespace layoutcheck::tensors
