#include <layoutcheck/logic/simplify.h>

#include <algorithm>
#include <map>
#include <unordered_map>

namespace layoutcheck::logic {
namespace {

// constant + the sum of factor * node, in the order of the nodes' ids.
struct LinearSum {
  struct Part {
    const Node* node = nullptr;
    Integer factor;
  };
  Integer constant;
  std::map<std::uint32_t, Part> parts;

  void add(const Node& node, const Integer& factor) {
    Part& part = parts[node.id];
    part = {&node, part.factor + factor};
    if (part.factor == 0) parts.erase(node.id);
  }

  void add(const LinearSum& other, const Integer& factor) {
    constant = constant + other.constant * factor;
    for (const auto& [id, part] : other.parts) add(*part.node, part.factor * factor);
  }

  /// The (q, r) with *this == divisor * q + r, where q takes every part that it can.
  std::pair<LinearSum, LinearSum> splitBy(const Integer& divisor) const {
    LinearSum quotient{floorDiv(constant, divisor)};
    LinearSum rest{floorMod(constant, divisor)};
    for (const auto& [id, part] : parts) {
      if (floorMod(part.factor, divisor) == 0) {
        quotient.add(*part.node, floorDiv(part.factor, divisor));
      } else {
        rest.add(*part.node, part.factor);
      }
    }
    return {quotient, rest};
  }
};

bool hasConstantRight(const Term& term, Op op) {
  return term.node() && term.node()->op == op && term.node()->operand(1).op == Op::Constant &&
         term.node()->operand(1).range.low > 0;
}

Term settled(const Term& term) { return term.low() == term.high() ? Term(term.low()) : term; }

class Rewriter {
 public:
  Term apply(Op op, const Term& a, const Term& b, const Term& c) {
    if (a.isConstant() && b.isConstant() && c.isConstant()) return make(op, a, b, c);
    Term result = settled(rewrite(op, a, b, c));
    if (result.node() && !exponents_.contains(result.node())) {
      if (auto exponent = exponentOfResult(op, a, b, c))
        exponents_.emplace(result.node(), *exponent);
    }
    return result;
  }

 private:
  static constexpr std::size_t kMaxParts = 32;  // Longer sums stay opaque, to keep the time linear.

  Term rewrite(Op op, const Term& a, const Term& b, const Term& c) {
    switch (op) {
      case Op::Add: return combine(a, b, 1);
      case Op::Sub: return combine(a, b, -1);
      case Op::Mul: return product(a, b);
      case Op::Div:
      case Op::Mod: return division(op, a, b);
      case Op::Shl: return b.isConstant() ? product(a, Integer(1) << b.constant()) : a << b;
      case Op::Shr:
        if (!b.isConstant() || b.constant() >= Graph::kMaxWidth) return a >> b;
        return quotient(a, Integer(1) << b.constant());
      case Op::And: return a.isConstant() ? masked(b, a) : masked(a, b);
      case Op::Xor: return exclusiveOr(a, b);
      case Op::Less:
      case Op::Equal: return comparison(op, a, b);
      default: return make(op, a, b, c);
    }
  }

  LinearSum sumOf(const Term& term) const {
    if (term.isConstant()) return {term.constant()};
    if (const auto known = sums_.find(term.node()); known != sums_.end()) return known->second;
    LinearSum sum;
    sum.add(*term.node(), 1);
    return sum;
  }

  Term termOf(const LinearSum& sum) {
    Term total = sum.constant;
    for (const auto& [id, part] : sum.parts) {
      if (part.factor > 0) total = total + Term(*part.node) * part.factor;
    }
    for (const auto& [id, part] : sum.parts) {
      if (part.factor < 0) total = total - Term(*part.node) * -part.factor;
    }
    if (total.node() && sum.parts.size() <= kMaxParts) sums_.emplace(total.node(), sum);
    return settled(total);
  }

  // m * (x // m) + x % m is x.
  bool joinOneDivision(LinearSum& sum) {
    for (const auto& [id, entry] : sum.parts) {
      if (!hasConstantRight(Term(*entry.node), Op::Mod)) continue;
      const LinearSum::Part remainder = entry;
      const Term dividend(remainder.node->operand(0));
      const Integer& divisor = remainder.node->operand(1).range.low;
      const Term whole = quotient(dividend, divisor);
      const auto twin = whole.node() ? sum.parts.find(whole.node()->id) : sum.parts.end();
      if (twin == sum.parts.end() || twin->second.factor != remainder.factor * divisor) continue;
      sum.parts.erase(twin);
      sum.parts.erase(remainder.node->id);
      sum.add(sumOf(dividend), remainder.factor);
      return true;
    }
    return false;
  }

  Term combine(const Term& a, const Term& b, const Integer& factor) {
    LinearSum sum = sumOf(a);
    sum.add(sumOf(b), factor);
    for (std::size_t round = 0; round < kMaxParts && joinOneDivision(sum); ++round) {
    }
    return termOf(sum);
  }

  Term product(const Term& a, const Term& b) {
    if (a.isConstant()) return combine(0, b, a.constant());
    if (b.isConstant()) return combine(0, a, b.constant());
    for (const auto& [value, power] : {std::pair(a, b), std::pair(b, a)}) {
      if (auto exponent = exponentOf(power)) return unlessZero(*exponent, value << *exponent);
    }
    return a.node()->id < b.node()->id ? a * b : b * a;
  }

  Term division(Op op, const Term& a, const Term& b) {
    if (b.isConstant() && b.constant() > 0) {
      return op == Op::Div ? quotient(a, b.constant()) : remainder(a, b.constant());
    }
    const auto exponent = exponentOf(b);
    if (!exponent) return make(op, a, b);
    return op == Op::Div ? unlessZero(*exponent, a >> *exponent) : a & greatest(b - 1, 0);
  }

  // sum == unit * high + low, with 0 <= low < unit, for a proper divisor `unit` of `divisor`.
  struct Digits {
    Integer unit;
    Term high;
    Term low;
  };

  std::optional<Digits> splitDigits(const LinearSum& sum, const Integer& divisor) {
    for (const auto& [id, part] : sum.parts) {
      const Integer unit = commonDivisor(part.factor, divisor);
      if (unit == 1 || unit == divisor) continue;
      const auto [high, low] = sum.splitBy(unit);
      const Term digit = termOf(low);
      if (digit.low() >= 0 && digit.high() < unit) return Digits{unit, termOf(high), digit};
    }
    return std::nullopt;
  }

  Term quotient(const Term& dividend, const Integer& divisor) {
    const auto [whole, rest] = sumOf(dividend).splitBy(divisor);
    const Term left = termOf(rest);
    Term part;
    if (const auto digits = splitDigits(rest, divisor)) {
      part = quotient(digits->high, floorDiv(divisor, digits->unit));
    } else if (hasConstantRight(left, Op::Div)) {
      part = div(Term(left.node()->operand(0)), left.node()->operand(1).range.low * divisor);
    } else {
      part = div(left, divisor);
    }
    LinearSum sum = whole;
    sum.add(sumOf(settled(part)), 1);
    return termOf(sum);
  }

  Term remainder(const Term& dividend, const Integer& divisor) {
    const LinearSum rest = sumOf(dividend).splitBy(divisor).second;
    const Term left = termOf(rest);
    const Integer turns = floorDiv(left.low(), divisor);
    if (turns == floorDiv(left.high(), divisor)) return combine(left, turns * divisor, -1);
    if (const auto digits = splitDigits(rest, divisor)) {
      return combine(digits->low, remainder(digits->high, floorDiv(divisor, digits->unit)),
                     digits->unit);
    }
    if (hasConstantRight(left, Op::Mod) &&
        floorMod(left.node()->operand(1).range.low, divisor) == 0) {
      return mod(Term(left.node()->operand(0)), divisor);
    }
    return mod(left, divisor);
  }

  Term masked(const Term& value, const Term& mask) {
    const bool lowBits = mask.isConstant() && (mask.constant() + 1).isPowerOfTwo();
    return lowBits ? remainder(value, mask.constant() + 1) : value & mask;
  }

  // (x ^ y) ^ y is x, which is how a swizzle is undone.
  static Term exclusiveOr(const Term& a, const Term& b) {
    if (a.sameAs(b)) return 0;
    for (const auto& [pair, single] : {std::pair(a, b), std::pair(b, a)}) {
      if (!pair.node() || pair.node()->op != Op::Xor) continue;
      for (const int side : {0, 1}) {
        if (Term(pair.node()->operand(side)).sameAs(single))
          return Term(pair.node()->operand(1 - side));
      }
    }
    return a ^ b;
  }

  Term comparison(Op op, const Term& a, const Term& b) {
    Term plain = settled(make(op, a, b));
    if (plain.isConstant()) return plain;
    const auto left = exponentOf(a);
    const auto right = exponentOf(b);
    if (left && right) return make(op, greatest(*left, -1), greatest(*right, -1));
    const Term difference = settled(make(op, combine(a, b, -1), 0));
    return difference.isConstant() ? difference : plain;
  }

  // The e with term == 2^e, where a negative e stands for 0.
  std::optional<Term> exponentOf(const Term& term) const {
    if (term.is(0)) return -1;
    if (term.isConstant()) {
      return term.constant().isPowerOfTwo() ? std::optional<Term>(term.constant().bitLength() - 1)
                                            : std::nullopt;
    }
    const auto known = exponents_.find(term.node());
    return known == exponents_.end() ? std::nullopt : std::optional(known->second);
  }

  static Term unlessZero(const Term& exponent, const Term& value, const Term& otherwise = 0) {
    return select(settled(less(exponent, 0)), otherwise, value);
  }

  std::optional<Term> exponentOfResult(Op op, const Term& a, const Term& b, const Term& c) const {
    const auto first = exponentOf(op == Op::Select ? c : a);
    if (!first) return std::nullopt;
    if (op == Op::Shl) return unlessZero(*first, *first + greatest(b, 0), -1);
    if (op == Op::Shr) return *first - greatest(b, 0);
    const auto second = exponentOf(b);
    if (!second) return std::nullopt;
    switch (op) {
      case Op::Mul: return unlessZero(least(*first, *second), *first + *second, -1);
      case Op::Div: return unlessZero(*second, *first - *second, -1);
      case Op::Min:
      case Op::Max: return make(op, *first, *second);
      case Op::Select: return select(a, *second, *first);
      default: return std::nullopt;
    }
  }

  std::unordered_map<const Node*, LinearSum> sums_;
  std::unordered_map<const Node*, Term> exponents_;
};

template <class Build>
Term rebuild(const Term& term, std::span<const Term> variables, Build build) {
  if (term.isConstant()) return term;
  Terms copies(term.node()->id + 1);
  for (const Node* node : nodesUnder(term)) {
    const auto operand = [&](int index) {
      return node->operands[index] ? copies[node->operand(index).id] : Term();
    };
    copies[node->id] = node->op == Op::Constant ? Term(*node)
                       : node->op == Op::Variable
                           ? variables[node->variable]
                           : build(*node, operand(0), operand(1), operand(2));
  }
  return copies.back();
}

}  // namespace

Term substitute(const Term& term, std::span<const Term> variables) {
  return rebuild(term, variables,
                 [](const Node& node, const Term& a, const Term& b, const Term& c) {
                   return make(node.op, a, b, c);
                 });
}

Term replace(const Term& term, const Term& part, const Term& by) {
  if (term.isConstant()) return term;
  Terms variables;
  for (const Node* variable : term.node()->graph->variables()) variables.emplace_back(*variable);
  return rebuild(term, variables,
                 [&](const Node& node, const Term& a, const Term& b, const Term& c) {
                   return &node == part.node() ? by : make(node.op, a, b, c);
                 });
}

Term simplify(const Term& term, std::span<const Term> variables) {
  Rewriter rewriter;
  return rebuild(term, variables,
                 [&](const Node& node, const Term& a, const Term& b, const Term& c) {
                   if (node.range.single()) return Term(node.range.low);
                   Term result = rewriter.apply(node.op, a, b, c);
                   // A rewrite can loosen a range, but truth values and shift counts depend on
                   // theirs.
                   if (node.range.isTruth()) return greatest(least(result, 1), 0);
                   return node.range.low >= 0 && result.low() < 0 ? greatest(result, 0) : result;
                 });
}

}  // namespace layoutcheck::logic
