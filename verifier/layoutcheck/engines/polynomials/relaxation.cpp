#include <layoutcheck/engines/polynomials/relaxation.h>

#include <layoutcheck/support/error.h>

#include <algorithm>

namespace layoutcheck::engines {

using logic::Node;
using logic::Op;
using logic::Range;
using logic::Term;

namespace {

/// A value with more cases gets an unknown, unless an operand had as many.
constexpr std::size_t kMostCases = 8;
constexpr std::int64_t kMostShifts = 64;
constexpr std::size_t kMostCompared = 32;
constexpr std::size_t kMostTerms = 256;
constexpr std::size_t kHighestDegree = 6;

Term implies(const Term& premise, const Term& conclusion) { return (!premise) | conclusion; }

Range productOf(const Range& a, const Range& b) {
  const auto [low, high] =
      std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

bool isFormula(const Node& node) {
  return node.op == Op::Less || node.op == Op::Equal || node.op == Op::Not || node.isConnective();
}

}  // namespace

template <class Use>
void Relaxation::eachPair(const Cases& a, const Cases& b, Use use) {
  for (const Case& left : a) {
    for (const Case& right : b) {
      const bool contradict = std::ranges::any_of(right.answers, [&](const auto& answer) {
        const auto other = left.answers.find(answer.first);
        return other != left.answers.end() && other->second != answer.second;
      });
      if (!contradict) use(narrowed(left, right.guard, right.answers), right.value);
    }
  }
}

Relaxation::Case Relaxation::narrowed(Case each, const Term& guard, const Answers& answers) {
  if (!each.guard.sameAs(guard)) each.guard = each.guard & guard;
  each.answers.insert(answers.begin(), answers.end());
  return each;
}

Relaxation::Relaxation(const Term& goal) : point_(goal.node()->graph->variables().size()) {
  const std::vector<const Node*> nodes = logic::nodesUnder(goal);
  for (const Node* node : nodes) noteOffset(*node);
  for (const Node* node : nodes) translate(*node);
  assume(formulaOf(*goal.node()));
  if (divisions_.size() > kMostCompared) return;
  equateNestedQuotients();
  equateMagicQuotients();
}

// A size in range(1, n) is a variable plus 1. As an unknown of its own it makes fewer monomials.
void Relaxation::noteOffset(const Node& node) {
  if (node.op != Op::Add) return;
  for (const int side : {0, 1})
    if (node.operand(side).op == Op::Variable && node.operand(1 - side).op == Op::Constant)
      offsets_.try_emplace(&node.operand(side), node.operand(1 - side).range.low);
}

Polynomial Relaxation::unknown(const Range& range) {
  if (range.single()) return range.low;
  ranges_.push_back(range);
  Polynomial made(Monomial{static_cast<int>(ranges_.size()) - 1});
  termOf(made);
  return made;
}

Term Relaxation::termOf(const Polynomial& polynomial) {
  Term sum = polynomial.constant();
  for (const auto& [monomial, coefficient] : polynomial.terms()) {
    if (monomial.empty()) continue;
    if (!monomials_.contains(monomial)) {
      Range range{1, 1};
      for (const int factor : monomial) range = productOf(range, ranges_[factor]);
      monomials_.emplace(monomial, graph_.variable(range.high - range.low + 1, "m") + range.low);
    }
    sum = sum + monomials_.at(monomial) * coefficient;
  }
  return sum;
}

logic::Model Relaxation::pointOf(const logic::Model& model) const {
  logic::Model point;
  for (const Term& variable : point_) point.push_back(logic::evaluate(variable, model));
  return point;
}

Term Relaxation::isNegative(const Term& guard, const Polynomial& value) {
  atoms_.push_back({guard, value});
  return less(termOf(value), 0);
}

Term Relaxation::isZero(const Term& guard, const Polynomial& value) {
  atoms_.push_back({guard, value, true});
  return equal(termOf(value), 0);
}

void Relaxation::translate(const Node& node) {
  if (node.range.single() || !isFormula(node)) {
    Cases cases = node.range.single() ? Cases{{node.range.low}} : compute(node);
    for (const Case& each : cases)
      if (each.value.terms().size() > kMostTerms || each.value.degree() > kHighestDegree)
        throw Error("a polynomial is too large");
    cases_.emplace(&node, std::move(cases));
    return;
  }
  const auto operand = [&](int index) {
    return node.operands[index] ? formulaOf(node.operand(index)) : Term();
  };
  if (node.op != Op::Less && node.op != Op::Equal) {
    const Term first = operand(0), second = operand(1);
    formulas_.emplace(&node, make(node.op, first, second, operand(2)));
    return;
  }
  Term holds = 0;
  eachPair(casesOf(node.operand(0)), casesOf(node.operand(1)),
           [&](const Case& a, const Polynomial& b) {
             holds = holds | (a.guard & (node.op == Op::Less ? isNegative(a.guard, a.value - b)
                                                             : isZero(a.guard, a.value - b)));
           });
  formulas_.emplace(&node, holds);
}

Term Relaxation::formulaOf(const Node& node) {
  if (const auto known = formulas_.find(&node); known != formulas_.end()) return known->second;
  Term holds = 0;
  for (const Case& each : cases_.at(&node))
    holds = holds | (each.guard & !isZero(each.guard, each.value));
  return formulas_[&node] = holds;
}

const Relaxation::Cases& Relaxation::casesOf(const Node& node) {
  if (const auto known = cases_.find(&node); known != cases_.end()) return known->second;
  const Term holds = formulas_.at(&node);
  const std::pair question(node.id, Question::IsTrue);
  return cases_[&node] = {{1, holds, {{question, 1}}}, {0, !holds, {{question, 0}}}};
}

Relaxation::Cases Relaxation::named(const Cases& cases, const Range& range) {
  const Polynomial name = unknown(range);
  for (const Case& each : cases) assume(implies(each.guard, isZero(each.guard, name - each.value)));
  return {{name}};
}

Relaxation::Cases Relaxation::compute(const Node& node) {
  if (node.op == Op::Variable) {
    const Integer& offset = offsets_[&node];
    const Polynomial variable = unknown({offset, node.range.high + offset}) - offset;
    point_[node.variable] = termOf(variable);
    return {{variable}};
  }
  if (node.op == Op::Select) return select(node);
  if (node.op == Op::Min || node.op == Op::Max) return extreme(node);
  const Node& second = node.operand(1);
  const bool shifts = node.op == Op::Shl || node.op == Op::Shr;
  if (shifts && (second.range.high - second.range.low >= kMostShifts ||
                 second.range.high >= logic::Graph::kMaxWidth))
    return {{unknown(node.range)}};
  const Cases right = shifts ? powersOf(second) : casesOf(second);
  switch (node.op) {
    case Op::Div: return {{divide(node, right, second.range).quotient}};
    case Op::Mod: return {{divide(node, right, second.range).remainder}};
    case Op::Shr:
      return {{divide(node, right, {1, Integer(1) << std::max<Integer>(second.range.high, 0)})
                   .quotient}};
    case Op::And:
    case Op::Or:
    case Op::Xor: return {{unknown(node.range)}};
    default: break;
  }
  const Cases& left = casesOf(node.operand(0));
  Cases all;
  eachPair(left, right, [&](Case a, const Polynomial& b) {
    if (node.op == Op::Mul && a.value.degree() > 0 && b.degree() > 0)
      for (const Polynomial& factor : {a.value, b}) isZero(a.guard, factor);
    a.value = node.op == Op::Add ? a.value + b : node.op == Op::Sub ? a.value - b : a.value * b;
    all.push_back(std::move(a));
  });
  return all.size() > std::max({kMostCases, left.size(), right.size()}) ? named(all, node.range)
                                                                        : all;
}

Relaxation::Cases Relaxation::select(const Node& node) {
  const Term holds = formulaOf(node.operand(0));
  Cases all;
  for (const std::int64_t answer : {1, 0}) {
    const Case side{
        {}, answer ? holds : !holds, {{{node.operand(0).id, Question::IsTrue}, answer}}};
    eachPair(casesOf(node.operand(answer ? 1 : 2)), {side},
             [&](const Case& each, const Polynomial&) { all.push_back(each); });
  }
  return all.size() > kMostCases ? named(all, node.range) : all;
}

Relaxation::Cases Relaxation::extreme(const Node& node) {
  const Range &first = node.operand(0).range, &second = node.operand(1).range;
  if (first.high <= second.low || second.high <= first.low)
    return casesOf(node.operand((first.high <= second.low) == (node.op == Op::Min) ? 0 : 1));
  const std::pair question(node.id, Question::TakesFirst);
  Cases all;
  eachPair(casesOf(node.operand(0)), casesOf(node.operand(1)), [&](Case a, const Polynomial& b) {
    const Term takesFirst = isNegative(a.guard, node.op == Op::Min ? a.value - b : b - a.value);
    all.push_back(narrowed(a, takesFirst, {{question, 1}}));
    a.value = b;
    all.push_back(narrowed(a, !takesFirst, {{question, 0}}));
  });
  return all.size() > kMostCases ? named(all, node.range) : all;
}

Relaxation::Cases Relaxation::powersOf(const Node& count) {
  Cases powers;
  for (Integer value = count.range.low; value <= count.range.high; value = value + 1) {
    Term guard = 0;
    for (const Case& each : casesOf(count))
      guard = guard | (each.guard & equal(termOf(each.value), value));
    const Answers answers{{{count.id, Question::Value}, (value - count.range.low).toInt64()}};
    powers.push_back({Integer(1) << std::max<Integer>(value, 0), guard, answers});
  }
  // Without this, a model could leave the count's range, and with it every case.
  Term someCase = 0;
  for (const Case& power : powers) someCase = someCase | power.guard;
  assume(someCase);
  return powers;
}

const Relaxation::Division& Relaxation::divide(const Node& node, const Cases& divisor,
                                               const Range& range) {
  const std::tuple key(node.operand(0).id, node.operand(1).id, node.op == Op::Shr);
  const auto [place, isNew] = divisionAt_.try_emplace(key, divisions_.size());
  if (!isNew) return divisions_[place->second];
  const Polynomial quotient =
      unknown(logic::rangeOf(node.op == Op::Shr ? Op::Shr : Op::Div, node.operands));
  const Polynomial remainder =
      unknown({std::min<Integer>(range.low + 1, 0), std::max<Integer>(range.high - 1, 0)});
  const Cases& dividend = casesOf(node.operand(0));
  eachPair(dividend, divisor, [&](const Case& a, const Polynomial& b) {
    const Term byZero = isZero(a.guard, b);
    const Term byNegative = range.low < 0 ? less(termOf(b), 0) : 0;
    const Term fits = logic::select(
        byNegative,
        range.low < 0 ? isNegative(a.guard, b - remainder) & less(termOf(remainder), 1) : 0,
        isNegative(a.guard, remainder - b) & less(-1, termOf(remainder)));
    const Term divides = fits & isZero(a.guard, a.value - quotient * b - remainder);
    const Term givesZero = equal(termOf(quotient), 0) & equal(termOf(remainder), 0);
    assume(implies(a.guard, range.low > 0 ? divides : logic::select(byZero, givesZero, divides)));
  });
  return divisions_.emplace_back(
      Division{quotient, remainder, dividend, divisor, node.operand(0).range, range.low > 0});
}

// a // b // c is a // (b * c), for positive b and c.
void Relaxation::equateNestedQuotients() {
  std::map<Polynomial, std::pair<Polynomial, Polynomial>> fractionOf;
  std::map<std::pair<Polynomial, Polynomial>, Polynomial> quotientOf;
  for (const Division& each : divisions_) {
    if (!each.hasPositiveDivisor || each.dividend.size() > 1 || each.divisor.size() > 1) continue;
    std::pair fraction(each.dividend[0].value, each.divisor[0].value);
    if (const auto inner = fractionOf.find(fraction.first); inner != fractionOf.end())
      fraction = {inner->second.first, inner->second.second * fraction.second};
    fractionOf.emplace(each.quotient, fraction);
    const auto [same, isNew] = quotientOf.emplace(fraction, each.quotient);
    if (!isNew) assume(isZero(1, same->second - each.quotient));
  }
}

// (a // b + c) // d is (a + c * b) // (b * d), for positive b and d.
std::vector<Relaxation::Fraction> Relaxation::fractionsOf(const Division& division) const {
  std::vector<Fraction> fractions;
  if (!division.hasPositiveDivisor) return fractions;
  eachPair(division.dividend, division.divisor, [&](const Case& a, const Polynomial& b) {
    if (b.degree() > 0) return;
    Fraction fraction{a, b.constant()};
    Polynomial& numerator = fraction.numerator.value;
    // A quotient's dividend has only earlier quotients.
    for (auto inner = divisions_.rbegin(); inner != divisions_.rend(); ++inner) {
      if (!inner->hasPositiveDivisor || inner->quotient.degree() == 0 ||
          inner->dividend.size() > 1 || inner->divisor.size() > 1 ||
          inner->divisor[0].value.degree() > 0 ||
          numerator.cofactorOf(inner->quotient.terms().begin()->first) != 1)
        continue;
      const Integer divisor = inner->divisor[0].value.constant();
      numerator = inner->dividend[0].value + (numerator - inner->quotient) * divisor;
      fraction.denominator = fraction.denominator * divisor;
    }
    fractions.push_back(std::move(fraction));
  });
  return fractions;
}

// Division by a magic number m (Granlund and Montgomery, PLDI 1994). If m * d == b + e, with e >= 0
// and 0 <= x * e < b, then x * m / b exceeds x / d by less than 1 / d, so both round down alike.
void Relaxation::equateMagicQuotients() {
  for (const Division& plain : divisions_) {
    if (!plain.hasPositiveDivisor || plain.dividend.size() > 1 || plain.divisor.size() > 1 ||
        plain.dividendRange.low < 0 || plain.dividend[0].value.degree() == 0)
      continue;
    const Polynomial &x = plain.dividend[0].value, &d = plain.divisor[0].value;
    for (const Division& magic : divisions_) {
      for (const auto& [a, b] : fractionsOf(magic)) {
        const Polynomial m = a.value.cofactorOf(x.terms().rbegin()->first);
        if (m * x != a.value || b <= plain.dividendRange.high) continue;
        const Term e = termOf(m * d - b);
        const Term isSmall = less(-1, e) & less(e * plain.dividendRange.high, b);
        assume(implies(a.guard & isSmall, isZero(a.guard, magic.quotient - plain.quotient)));
      }
    }
  }
}

}  // namespace layoutcheck::engines
