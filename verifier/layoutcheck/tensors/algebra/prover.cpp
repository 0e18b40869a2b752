#include <layoutcheck/tensors/algebra/prover.h>

#include <algorithm>
#include <cmath>

namespace layoutcheck::tensors {

namespace {

constexpr std::int64_t kMostExpansionSteps = 1 << 22;
constexpr int kMostDenominators = 64;
constexpr std::size_t kMostExpandedParity = 4;
constexpr std::size_t kMostNestedExpansions = 32;

std::uint64_t keyOfTerm(Term term) { return keyOf(term.scale, term.form); }

}  // namespace

Prover::Prover(Algebra& algebra, Patience& patience)
    : algebra_(algebra), patience_(patience), fingerprints_(algebra) {
  clear();
}

void Prover::clear() {
  fingerprints_.clear();
  forms_.clear();
  rows_.clear();
  byFingerprint_.clear();
  representatives_.clear();
  notNegative_.clear();
  depth_ = 0;
  byFingerprint_.set(0, {});
  byFingerprint_.set(1, kOneTerm);
}

std::size_t Prover::bytesUsed() const {
  return fingerprints_.bytesUsed() + forms_.bytesUsed() + rows_.bytesUsed() +
         byFingerprint_.bytesUsed() + representatives_.bytesUsed();
}

Prover::Answer Prover::compare(Term expected, Term actual, int bits) {
  expected = rebuild(expected);
  actual = rebuild(actual);
  if (expected.form == kNoNumber || actual.form == kNoNumber) return Answer::Different;
  if (expected == actual) return Answer::Equal;
  const bool agree = fingerprints_.of(expected) == fingerprints_.of(actual);
  if ((agree || bits != 0) && vanishes(algebra_.subtract(actual, expected), bits))
    return Answer::Equal;
  return agree ? Answer::Unsettled : Answer::Different;
}

// Rebuilding.

Term Prover::rebuilt(Term term) {
  if (Algebra::isInput(term.form) || term.isConstant()) return term;
  return algebra_.scaled(*forms_.find(term.form), term.scale);
}

/// Of a square, or of a row times itself.
std::optional<Term> Prover::splitSquares(Form form) {
  if (algebra_.kindOf(form) == FormKind::Product) {
    const Factors factors = algebra_.factorsOf(form);
    if (factors.size() != 1 || factors[0].power != 2) return std::nullopt;
    return algebra_.splitSquare({kOne, factors[0].base});
  }
  const auto [row, other] = algebra_.rowsOf(form);
  if (row != other) return std::nullopt;
  std::vector<Term> squares;
  for (const Term& entry : algebra_.entriesOf(row)) {
    const std::optional<Term> square = algebra_.splitSquare(entry);
    if (!square) return std::nullopt;
    patience_.spend(std::ssize(algebra_.operandsOf(entry.form)));
    squares.push_back(*square);
  }
  return algebra_.sum(squares);
}

/// As a formula spells argmax.
Term Prover::leastPlaceAtMaximum(std::span<const Term> operands) {
  const std::span<const Term> values = operands.first(operands.size() / 2);
  const Term peak = algebra_.maximum(values), beyond = algebra_.add(operands.back(), kOneTerm);
  std::vector<Term> negated;
  for (std::size_t i = 0; i < values.size(); ++i)
    negated.push_back(algebra_.negate(
        algebra_.select(algebra_.equal(values[i], peak), operands[values.size() + i], beyond)));
  return algebra_.negate(algebra_.maximum(negated));
}

// Fields of bits are all said by floors, which are independent of each other. This is done before
// the operands are rebuilt, while their ranges are still tight. A dot product is split by its
// scales, which one side may apply before the sum and the other after.
std::optional<Term> Prover::definitionOf(Form form) {
  const FormKind kind = algebra_.kindOf(form);
  if (kind == FormKind::Dot || kind == FormKind::Product) {
    if (const std::optional<Term> squares = splitSquares(form)) return squares;
    return kind == FormKind::Dot ? algebra_.splitByScales(form) : std::nullopt;
  }
  if (kind == FormKind::Bitwise && algebra_.operandsOf(form).size() <= kMostExpandedParity) {
    const std::span<const Term> words = algebra_.operandsOf(form);
    Term all = words[0];
    for (const Term& word : words.subspan(1))
      all = algebra_.bitwise(static_cast<std::uint8_t>(algebra_.parameterOf(form)), all, word);
    return all;
  }
  if (kind == FormKind::PlaceOfMaximum) return leastPlaceAtMaximum(algebra_.operandsOf(form));
  if (kind == FormKind::Parity && algebra_.operandsOf(form).size() <= kMostExpandedParity) {
    Term sign = kOneTerm;
    for (const Term& bit : algebra_.operandsOf(form))
      sign = algebra_.multiply(sign, algebra_.logicalNot(algebra_.shiftLeft(bit, 1)));
    return algebra_.shiftLeft(algebra_.logicalNot(sign), -1);
  }
  if (kind != FormKind::LowBits && kind != FormKind::IsPositive && kind != FormKind::Floor)
    return std::nullopt;
  const Term x = algebra_.operandsOf(form)[0];
  if (kind == FormKind::IsPositive) return asTopBit(x);
  if (kind == FormKind::Floor) {
    const bool isTopBit = asTopBit({kMinusOne, x.form}) == Term{kMinusOne, form};
    return isTopBit ? std::nullopt : algebra_.floorBySigns(x);
  }
  const auto bits = static_cast<int>(algebra_.parameterOf(form));
  return algebra_.subtract(x, algebra_.shiftLeft(algebra_.shiftRight(x, bits), bits));
}

/// x > 0, if that is the top bit of x - 1.
std::optional<Term> Prover::asTopBit(Term x) {
  const Facts facts = algebra_.factsOf(x);
  if (!facts.integer || facts.low != 1 - facts.high || facts.high >= 0x1p40 ||
      std::ldexp(1, std::ilogb(facts.high)) != facts.high)
    return std::nullopt;
  return algebra_.add(algebra_.shiftRight(algebra_.subtract(x, kOneTerm), std::ilogb(facts.high)),
                      kOneTerm);
}

Term Prover::rebuild(Term term) {
  return algebra_.conditions.apart([&] { return rebuildAll(term); }).value;
}

Term Prover::rebuildAll(Term term) {
  std::vector<Form> waiting;
  const auto need = [&](Form form) {
    if (!Algebra::isInput(form) && form != kUnit && forms_.find(form) == nullptr)
      waiting.push_back(form);
  };
  need(term.form);
  while (!waiting.empty()) {
    const Form form = waiting.back();
    const std::size_t before = waiting.size();
    patience_.spend();
    if (forms_.find(form) == nullptr) {
      const std::optional<Term> definition = definitionOf(form);
      if (definition) {
        need(definition->form);
      } else if (algebra_.kindOf(form) != FormKind::Dot) {
        algebra_.forEachOperand(form, need);
      } else {
        for (const RowId row : {algebra_.rowsOf(form).first, algebra_.rowsOf(form).second})
          if (rows_.find(row) == nullptr)
            for (const Term& entry : algebra_.entriesOf(row)) need(entry.form);
      }
      // Earlier Forms go first, so that chains are rebuilt from their starts.
      std::sort(waiting.begin() + static_cast<std::ptrdiff_t>(before), waiting.end(),
                std::greater{});
      if (waiting.size() > before) continue;
      const Term result = definition ? rebuilt(*definition) : rebuildForm(form);
      fingerprints_.of(result);
      forms_.set(form, result);
    }
    waiting.pop_back();
  }
  return representative(rebuilt(term));
}

Row Prover::rebuildRow(RowId row) {
  return rows_.get(row, [&] {
    std::vector<Term> entries;
    for (const Term& entry : algebra_.entriesOf(row))
      entries.push_back(representative(rebuilt(entry)));
    patience_.spend(std::ssize(entries));
    return algebra_.row(entries);
  });
}

Term Prover::rebuildForm(Form form) {
  switch (algebra_.kindOf(form)) {
    case FormKind::Special: return {kOne, form};
    case FormKind::Sum: {
      Terms summands(algebra_.operandsOf(form));
      for (Term& summand : summands) summand = rebuilt(summand);
      patience_.spend(std::ssize(summands));
      return noted(representative(algebra_.sum({summands.data(), summands.size()})));
    }
    case FormKind::Product: {
      Term product = kOneTerm;
      for (const Factor& factor : algebra_.factorsOf(form))
        product =
            algebra_.multiply(product, algebra_.power(rebuilt({kOne, factor.base}), factor.power));
      return product;
    }
    case FormKind::Dot: {
      const auto [a, b] = algebra_.rowsOf(form);
      patience_.spend(algebra_.lengthOf(a) / 16);
      const Row left = rebuildRow(a);
      return noted(representative(algebra_.dot(left, rebuildRow(b))));
    }
    default: return rebuildFunction(form);
  }
}

/// Only one of x > 0 and -x > 0 is a Form.
Term Prover::isPositive(Term x) {
  const Term direct = algebra_.isPositive(x);
  if (algebra_.numbers.sign(x.scale) > 0 || algebra_.kindOf(direct.form) != FormKind::IsPositive)
    return direct;
  if (algebra_.factsOf(x.form).integer)
    return algebra_.logicalNot(algebra_.isPositive(algebra_.add({kOne, x.form}, kOneTerm)));
  return algebra_.subtract(algebra_.logicalNot(algebra_.isPositive(algebra_.negate(x))),
                           algebra_.isZero(x));
}

Term Prover::noted(Term term) {
  const Facts& facts = algebra_.factsOf(term.form);
  if (facts.low >= 0 && opens(term.form))
    notNegative_.get(facts.leastInput, [&] { return term.form; });
  return term;
}

// A kernel may clamp a variance at 0, which changes nothing if it is a multiple of a sum of
// squares.
Term Prover::asKnownSign(Term term) {
  const Form* squares = notNegative_.find(algebra_.factsOf(term).leastInput);
  if (squares == nullptr || *squares == term.form || !opens(term.form)) return term;
  const std::optional<Number> ratio = fingerprints_.simpleRatio(term, {kOne, *squares});
  return ratio && vanishes(algebra_.subtract(term, {*ratio, *squares}), 0) ? Term{*ratio, *squares}
                                                                           : term;
}

/// A maximum of two is a choice by a sign, so that it can match one.
Term Prover::rebuildMaximum(Terms operands) {
  if (operands.size() == 2 && operands[0].isConstant()) operands[1] = asKnownSign(operands[1]);
  const Term maximum = algebra_.maximum({operands.data(), operands.size()}, true);
  if (algebra_.kindOf(maximum.form) != FormKind::Maximum ||
      algebra_.factsOf(maximum.form).unbounded)
    return maximum;
  const std::span<const Term> sides = algebra_.operandsOf(maximum.form);
  if (sides.size() != 2) return maximum;
  const Term difference = representative(algebra_.subtract(sides[0], sides[1]));
  const bool flipped = algebra_.numbers.sign(difference.scale) < 0;
  const Term excess = flipped ? algebra_.negate(difference) : difference;
  const Term larger =
      algebra_.add(sides[flipped ? 0 : 1], algebra_.multiply(excess, algebra_.isPositive(excess)));
  return algebra_.scaled(larger, maximum.scale);
}

Term Prover::rebuildFunction(Form form) {
  Terms operands(algebra_.operandsOf(form));
  for (Term& operand : operands) operand = representative(rebuilt(operand));
  const std::span<const Term> all(operands.data(), operands.size());
  const Term x = operands[0];
  switch (const FormKind kind = algebra_.kindOf(form)) {
    case FormKind::Exponential:
    case FormKind::Shift: return algebra_.exponential(FormKind::Exponential, x);
    case FormKind::Log2: return algebra_.log2(x);
    case FormKind::SquareRoot: return algebra_.squareRoot(x);
    case FormKind::Maximum: return rebuildMaximum(operands);
    case FormKind::IsPositive: return isPositive(x);
    case FormKind::IsZero: return algebra_.isZero(x);
    case FormKind::Floor: return algebra_.floor(x);
    case FormKind::Parity: return algebra_.parity(all);
    case FormKind::Bitwise:
      std::ranges::sort(operands, {}, [](Term term) { return keyOf(term.form, term.scale); });
      return algebra_.function(kind, all, algebra_.parameterOf(form));
    case FormKind::Select: {
      // A choice that guards a division is no product: 0 times 1 / 0 is not 0.
      const Facts a = algebra_.factsOf(algebra_.operandsOf(form)[1]);
      const Facts b = algebra_.factsOf(algebra_.operandsOf(form)[2]);
      if (a.partial || a.unbounded || b.partial || b.unbounded)
        return algebra_.select(x, all[1], all[2]);
      return algebra_.add(all[2], algebra_.multiply(x, algebra_.subtract(all[1], all[2])));
    }
    default: return algebra_.function(kind, all, algebra_.parameterOf(form));
  }
}

/// The first Term seen that is proved equal to this one or its negation.
Term Prover::representative(Term term) {
  if (term.isConstant() || algebra_.factsOf(term.form).unbounded) return term;
  const std::uint64_t value = fingerprints_.of(term);
  const bool negated = value > Fingerprints::kPrime / 2;
  const auto oriented = [&](Term t) { return negated ? algebra_.negate(t) : t; };
  const Term earlier = oriented(byFingerprint_.get(negated ? Fingerprints::kPrime - value : value,
                                                   [&] { return oriented(term); }));
  if (earlier == term) return term;
  // What is known of a Term holds where it is defined: 1 / (1 + 1 / x) is not 0, and x / (x + 1)
  // is.
  const Facts ours = algebra_.factsOf(term), theirs = algebra_.factsOf(earlier);
  if (theirs.partial &&
      ((theirs.nonzero && !ours.nonzero) || theirs.low > ours.low || theirs.high < ours.high))
    return term;
  if (const Term* known = representatives_.find(keyOfTerm(term))) return *known;
  representatives_.set(keyOfTerm(term), term);
  if (!vanishes(algebra_.subtract(term, earlier), 0)) return term;
  representatives_.set(keyOfTerm(term), earlier);
  return earlier;
}

// Multiplying out.

bool Prover::opens(Form form) const {
  return algebra_.kindOf(form) == FormKind::Sum || algebra_.kindOf(form) == FormKind::Dot;
}

void Prover::addMonomial(Expansion& expansion, Term monomial) {
  if (monomial.isZero()) return;
  // Arithmetic on long coefficients takes quadratic time.
  const std::int64_t words = algebra_.numbers.denominator(monomial.scale).bitLength() / 64 +
                             algebra_.numbers.numerator(monomial.scale).bitLength() / 64;
  expansion.steps += 1 + (words > 1 ? 16 * words * words : 0);
  Queued rank;
  for (const Factor& factor : algebra_.factorsOf(monomial.form)) {
    if (algebra_.kindOf(factor.base) == FormKind::Exponential) {
      // A product of exponentials has an exponent that was never rebuilt.
      const Term exponent = algebra_.operandsOf(factor.base)[0];
      const Term earlier = representative(exponent);
      if (earlier == exponent) continue;
      Factors others = algebra_.factorsOf(monomial.form);
      std::ranges::find(others, factor)->power = 0;
      const Term power = algebra_.exponential(FormKind::Exponential, earlier);
      if (expansion.steps > kMostExpansionSteps) return;
      return addMonomial(expansion,
                         algebra_.multiply(algebra_.product(monomial.scale, others), power));
    }
    if (factor.power > 0 && opens(factor.base))
      rank = {factor.base, factor.power, rank.base, monomial.form};
  }
  const std::uint32_t place = expansion.places.get(monomial.form, [&] {
    expansion.monomials.emplace_back(monomial.form, Slot{});
    return static_cast<std::uint32_t>(expansion.monomials.size() - 1);
  });
  Slot& slot = expansion.monomials[place].second;
  slot.coefficient = algebra_.numbers.add(slot.coefficient, monomial.scale);
  if (rank.base == 0 || slot.queued) return;
  slot.queued = true;
  expansion.queue.push_back(rank);
  std::ranges::push_heap(expansion.queue);
}

// The latest sum is opened first, one factor at a time. What it is made of then has the chance to
// cancel before it is opened in turn: (x - m)^2 summed over a row never opens the mean m twice.
std::optional<std::vector<Term>> Prover::multiplyOut(std::span<const Term> terms, int bits,
                                                     std::int64_t mostSteps) {
  if (depth_ == kMostNestedExpansions) return std::nullopt;
  if (depth_ == expansions_.size()) expansions_.emplace_back();
  Expansion& expansion = expansions_[depth_++];
  expansion.places.clear();
  expansion.monomials.clear();
  expansion.queue.clear();
  expansion.steps = 0;
  const auto matters = [&](Term monomial) {
    return !monomial.isZero() && (bits == 0 || !algebra_.isInteger(monomial) ||
                                  algebra_.numbers.nearestCongruent(monomial.scale, bits) != kZero);
  };

  for (const Term& term : terms) addMonomial(expansion, term);
  while (!expansion.queue.empty() && expansion.steps <= mostSteps) {
    std::ranges::pop_heap(expansion.queue);
    const Queued next = expansion.queue.back();
    expansion.queue.pop_back();
    const Slot slot =
        std::exchange(expansion.monomials[*expansion.places.find(next.monomial)].second, {});
    if (!matters({slot.coefficient, next.monomial})) continue;
    Factors factors = algebra_.factorsOf(next.monomial);
    --std::ranges::find(factors, next.base, &Factor::base)->power;
    const Term rest = algebra_.product(slot.coefficient, std::move(factors));
    const std::int64_t before = expansion.steps;
    if (algebra_.kindOf(next.base) == FormKind::Sum) {
      for (const Term& summand : algebra_.operandsOf(next.base))
        addMonomial(expansion, algebra_.multiply(rest, summand));
    } else {
      const std::span<const Term> a = algebra_.entriesOf(algebra_.rowsOf(next.base).first);
      const std::span<const Term> b = algebra_.entriesOf(algebra_.rowsOf(next.base).second);
      for (std::size_t i = 0; i < a.size(); ++i)
        addMonomial(expansion, algebra_.multiply(rest, algebra_.multiply(a[i], b[i])));
    }
    patience_.spend(4 * (expansion.steps - before));
  }
  --depth_;
  if (expansion.steps > mostSteps) return std::nullopt;
  std::vector<Term> left;
  for (const auto& [form, slot] : expansion.monomials)
    if (matters({slot.coefficient, form})) left.push_back({slot.coefficient, form});
  return left;
}

std::optional<std::vector<Term>> Prover::expand(Term term) {
  return multiplyOut({&term, 1}, 0, kMostExpansionSteps / 32);
}

// A sum in a denominator is not 0, so the difference may be multiplied by it.
bool Prover::vanishes(Term difference, int bits) {
  if (algebra_.factsOf(difference.form).unbounded) return false;
  std::optional<std::vector<Term>> left = multiplyOut({&difference, 1}, bits, kMostExpansionSteps);
  for (int i = 0; i < kMostDenominators && left && !left->empty(); ++i) {
    Factor latest{0, 0};
    for (const Term& monomial : *left)
      for (const Factor& factor : algebra_.factorsOf(monomial.form))
        if (factor.power < 0 && opens(factor.base))
          latest = std::max(latest, Factor{-factor.power, factor.base}, [](Factor a, Factor b) {
            return std::pair(a.base, a.power) < std::pair(b.base, b.power);
          });
    if (latest.power == 0) return false;
    const Term denominator = algebra_.product(kOne, {latest});
    for (Term& monomial : *left) monomial = algebra_.multiply(monomial, denominator);
    left = multiplyOut(*left, 0, kMostExpansionSteps);
  }
  return left && left->empty();
}

}  // namespace layoutcheck::tensors
