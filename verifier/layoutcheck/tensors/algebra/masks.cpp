// Values that a mask in the data may set to minus infinity, as in a softmax. Such a value is a
// choice, and whatever is done to it is done to both sides.
#include <layoutcheck/tensors/algebra/algebra.h>

#include <algorithm>

namespace layoutcheck::tensors {

namespace {

constexpr int kMostNestedMasks = 8;

}  // namespace

bool Algebra::isAtMostMasked(Term x) {
  if (isBounded(x) || x == kMinusInfinityTerm) return true;
  const FormKind kind = kindOf(x.form);
  if (numbers.sign(x.scale) < 0 || (kind != FormKind::Select && kind != FormKind::Maximum))
    return false;
  return masks_.get(x.form, [&] {
    return std::ranges::all_of(forms_[x.form], [&](Term each) { return isAtMostMasked(each); });
  });
}

bool Algebra::isMaskedMaximum(Term x) {
  return kindOf(x.form) == FormKind::Maximum && !isBounded(x) && isAtMostMasked(x);
}

Term Algebra::onEitherSide(Term x, const std::function<Term(Term)>& f) {
  std::array<Term, 3> choice;
  if (isMaskedMaximum(x)) {
    choice = {function(FormKind::IsMasked, x), kMinusInfinityTerm, function(FormKind::Unmasked, x)};
  } else if (kindOf(x.form) == FormKind::Select) {
    choice = {forms_[x.form][0], scaled(forms_[x.form][1], x.scale),
              scaled(forms_[x.form][2], x.scale)};
  } else {
    return kNoNumberTerm;
  }
  if (maskDepth_ == kMostNestedMasks) return kNoNumberTerm;
  ++maskDepth_;
  const Term first = f(choice[1]), second = f(choice[2]);
  --maskDepth_;
  return select(choice[0], first, second);
}

Term Algebra::unboundedSum(std::span<const Term> terms) {
  std::vector<Term> all(terms.begin(), terms.end());
  if (std::ranges::count(all, kNoNumber, &Term::form) != 0) return kNoNumberTerm;
  for (Term& term : all) {
    // Where a row is masked whole, a difference from its maximum has no value.
    if (!isMaskedMaximum(negate(term))) continue;
    term = negate(function(FormKind::Unmasked, negate(term)));
    require({Condition::Finite, {kOne, term.form}});
    return sum(all);
  }
  for (Term& term : all) {
    if (isBounded(term) || term.form == kInfinity) continue;
    if (std::ranges::count(all, Term{}) + 1 == std::ssize(all)) return term;
    return onEitherSide(term, [&](Term side) {
      term = side;
      return sum(all);
    });
  }
  const Term first = *std::ranges::find(all, kInfinity, &Term::form);
  return std::ranges::count(all, negate(first)) == 0 ? first : kNoNumberTerm;
}

}  // namespace layoutcheck::tensors
