// Whole numbers and their bits. Everything is said with two functions: the floor, and the low bits.
#include <layoutcheck/tensors/algebra/algebra.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace layoutcheck::tensors {

namespace {

/// The least n with -2^n <= x < 2^n, if there is a small one.
std::optional<int> magnitudeBits(const Facts& facts) {
  const double size = std::max({-facts.low - 1, facts.high, 0.0});
  if (!(size <= 0x1p65)) return std::nullopt;
  if (facts.low < -0x1p53) return std::ilogb(std::max(size, -facts.low)) + 1;
  return size < 1 ? 0 : std::ilogb(size) + 1;
}

/// Sorted. Of equal terms one stays, or else pairs of them cancel.
std::vector<Term> withoutRepeats(std::vector<Term> terms, bool cancel) {
  std::ranges::sort(terms, {}, [](Term term) { return keyOf(term.form, term.scale); });
  std::vector<Term> kept;
  for (const Term& term : terms) {
    if (kept.empty() || kept.back() != term) {
      kept.push_back(term);
    } else if (cancel) {
      kept.pop_back();
    }
  }
  return kept;
}

}  // namespace

Term Algebra::floor(Term x) {
  if (x.isConstant()) return {numbers.floor(x.scale)};
  if (!isBounded(x)) return kNoNumberTerm;
  if (isInteger(x)) return x;
  const Facts facts = factsOf(x);
  if (std::floor(facts.low) == std::floor(facts.high)) return exactly(std::floor(facts.low));
  if (const auto exact = facts.low >= 0 ? reciprocalMeantBy(x) : std::nullopt)
    return floor({*exact, x.form});
  if (kindOf(x.form) != FormKind::Sum) return floorOfSummand(x);

  Terms whole, rest;
  for (Term summand : summandsOf(x)) {
    if (summand.isConstant()) {
      whole.push_back(floor(summand));
      summand = subtract(summand, whole.back());
    }
    (isInteger(summand) ? whole : rest).push_back(summand);
  }
  const Term fraction = sum({rest.data(), rest.size()});
  if (fraction != x) return add(sum({whole.data(), whole.size()}), floor(fraction));

  // What lies below the lowest bit of one field carries nothing into it.
  const Term top =
      std::ranges::max(rest, {}, [&](Term t) { return std::abs(numbers.toDouble(t.scale)); });
  if (factsOf(top.form).integer && !top.isConstant() && rest.size() <= kShort) {
    const Facts below =
        factsOf(scaled(subtract(x, top), numbers.fraction(numbers.denominator(top.scale), 1)));
    if (below.low >= 0 && below.high < 1) return floor(top);
  }
  return plainFloor(x);
}

// Compilers divide by d with a multiplier a little above 1 / d. While the excess stays below 1 / d,
// it never reaches the next whole number. The nearest it comes is just below a multiple of d.
std::optional<Number> Algebra::reciprocalMeantBy(Term x) {
  const Facts& facts = factsOf(x.form);
  const Number size = numbers.absolute(x.scale);
  const double divisor = std::round(1 / numbers.toDouble(size));
  if (numbers.numerator(size) <= 1 || !facts.integer || !std::isfinite(facts.high - facts.low) ||
      !(divisor >= 3 && divisor < 0x1p53))
    return std::nullopt;
  const auto whole = static_cast<std::int64_t>(divisor);
  const Number exact = numbers.fraction(1, whole),
               excess = numbers.add(size, numbers.negate(exact));
  const auto reach = [&](double bound) {
    Integer most = numbers.numerator(numbers.exactly(std::ceil(std::max(bound, divisor))));
    // A double cannot tell the bound of a 64-bit type.
    if (isInput(x.form) && bound == facts.high && bound >= 0x1p63) most = most - 1;
    return numbers.multiply(excess, numbers.fraction(most - floorMod(most + 1, whole), 1));
  };
  const bool negative = numbers.sign(x.scale) < 0;
  const double above = negative ? -facts.low : facts.high,
               below = negative ? facts.high : -facts.low;
  if (numbers.sign(excess) <= 0 || !numbers.less(reach(above), exact) ||
      numbers.less(exact, reach(below)))
    return std::nullopt;
  return negative ? numbers.negate(exact) : exact;
}

// The quotient of ~u is the inverse of that of u, so only one of them is a Form. The steps of a
// compiler's division stay as they are.
Term Algebra::plainFloor(Term x) {
  const bool biased = kindOf(x.form) == FormKind::Sum && forms_[x.form].size() == 2 &&
                      isSignOf(forms_[x.form][0].form, forms_[x.form][1].form);
  if (numbers.sign(x.scale) > 0 || !factsOf(x.form).integer || isLongMultiplier(x.scale) || biased)
    return function(FormKind::Floor, x);
  const Term unit{numbers.fraction(1, numbers.denominator(x.scale))};
  return subtract({kMinusOne}, floor(negate(add(x, unit))));
}

bool Algebra::isLongMultiplier(Number scale) const {
  return numbers.denominator(scale).isPowerOfTwo() && numbers.numerator(scale).bitLength() > 10;
}

Term Algebra::withMultiplierMended(Term x) {
  if (kindOf(x.form) != FormKind::Sum || forms_[x.form].size() != 2) return x;
  const Terms summands = summandsOf(x);
  for (const int i : {0, 1}) {
    const Term quotient = summands[i], dividend = summands[1 - i];
    if (quotient.scale != kOne || kindOf(quotient.form) != FormKind::Floor) continue;
    const Term inner = forms_[quotient.form][0];
    if (inner.form == dividend.form && isInteger(dividend) && isLongMultiplier(inner.scale))
      return floor({numbers.add(inner.scale, dividend.scale), inner.form});
  }
  return x;
}

// A negative dividend gives one less than its quotient toward zero, and compilers add its sign.
std::optional<Term> Algebra::floorBySigns(Term x) {
  const Facts facts = factsOf(x);
  if (kindOf(x.form) == FormKind::Sum && forms_[x.form].size() <= 3) {
    const Terms summands = summandsOf(x);
    for (const Term& sign : summands) {
      if (std::ranges::none_of(summands, [&](Term each) { return isSignOf(sign.form, each.form); }))
        continue;
      const Term rest = subtract(x, sign);
      return select({kMinusOne, sign.form}, floor(subtract(rest, {sign.scale})), floor(rest));
    }
  }
  if (!factsOf(x.form).integer || facts.low >= 0) return std::nullopt;
  if (facts.low >= -1 && facts.high < 1) return negate(isPositive(negate(x)));
  const std::optional<Number> exact = reciprocalMeantBy(x);
  if (!exact) return std::nullopt;
  return subtract(truncate({*exact, x.form}), isPositive(negate(x)));
}

bool Algebra::isSignOf(Form sign, Form x) const {
  return kindOf(sign) == FormKind::Floor && forms_[sign][0].form == x &&
         numbers.sign(forms_[sign][0].scale) > 0 && factsOf(sign).low == -1 &&
         factsOf(sign).high == 0;
}

Term Algebra::floorOfSummand(Term x) {
  if (const auto line = interpolate(x, [&](Term at) { return floor(at); })) return *line;
  if (numbers.numerator(x.scale) != 1 || !factsOf(x.form).integer) return plainFloor(x);
  if (kindOf(x.form) == FormKind::Floor) return floor(scaled(forms_[x.form][0], x.scale));
  if (const std::optional<int> exponent = numbers.exponentOfTwo(x.scale)) {
    const int by = -*exponent;
    if (kindOf(x.form) == FormKind::LowBits)
      return field(forms_[x.form][0], by, static_cast<int>(parameterOf(x.form)) - by);
    // Past the top, every shift leaves the sign.
    const std::optional<int> bits = magnitudeBits(factsOf(x.form));
    if (bits && *bits < by) return shiftRight({kOne, x.form}, *bits);
  }
  return plainFloor(x);
}

Term Algebra::shiftRight(Term x, int bits) { return bits == 0 ? x : floor(shiftLeft(x, -bits)); }

Term Algebra::congruent(Term x, int bits) {
  if (!isBounded(x)) return x;
  if (x.scale == kOne && isInput(x.form)) return x;
  Terms summands = summandsOf(x);
  bool changed = false;
  for (Term& summand : summands) {
    if (!isInteger(summand)) continue;
    const Term before = summand;
    summand = scaled({kOne, summand.form}, numbers.nearestCongruent(summand.scale, bits));
    if (kindOf(summand.form) == FormKind::LowBits) {
      const Number lost =
          numbers.multiply(summand.scale, numbers.powerOfTwo(int(parameterOf(summand.form))));
      if (numbers.nearestCongruent(lost, bits) == kZero)
        summand = congruent(scaled(forms_[summand.form][0], summand.scale), bits);
    }
    if (kindOf(summand.form) == FormKind::Floor) {
      const Term inner = forms_[summand.form][0];
      const Integer& divisor = numbers.denominator(inner.scale);
      const int by = static_cast<int>(divisor.bitLength()) - 1;
      if (divisor.isPowerOfTwo() && !isInput(inner.form) && factsOf(inner.form).integer)
        summand = scaled(shiftRight(congruent(shiftLeft(inner, by), bits + by), by), summand.scale);
    }
    changed = changed || summand != before;
  }
  return changed ? congruent(sum({summands.data(), summands.size()}), bits) : x;
}

std::optional<Term> Algebra::lowBitsByRange(Term x, int bits) {
  if (x.isConstant()) return subtract(x, shiftLeft(shiftRight(x, bits), bits));
  const Facts facts = factsOf(x);
  const double above = std::floor(std::ldexp(facts.low, -bits));
  if (above == std::floor(std::ldexp(facts.high, -bits)))
    return subtract(x, shiftLeft(exactly(above), bits));
  return interpolate(x, [&](Term at) { return lowBits(at, bits); });
}

Term Algebra::lowBits(Term x, int bits) {
  if (bits <= 0) return {};
  if (const auto simple = lowBitsByRange(x, bits)) return *simple;
  const Term reduced = congruent(x, bits);
  if (reduced != x)
    if (const auto simple = lowBitsByRange(reduced, bits)) return *simple;
  if (bits == 1 && summandsOf(reduced)[0] == kOneTerm)
    return logicalNot(lowBits(subtract(reduced, kOneTerm), 1));
  return function(FormKind::LowBits, reduced, bits);
}

Term Algebra::wrap(Term x, int bits, bool isSigned) {
  // A double cannot tell the bounds of a 64-bit type.
  if (bits == 64 && x.scale == kOne && isInput(x.form) &&
      buffers_[elementOf(x.form).buffer].type == (isSigned ? Scalar::S64 : Scalar::U64))
    return x;
  if (!isSigned) return lowBits(x, bits);
  const auto fits = [&](Term term) {
    const Facts facts = factsOf(term);
    return facts.low >= -std::ldexp(1, bits - 1) && facts.high < std::ldexp(1, bits - 1);
  };
  if (fits(x)) return x;
  x = congruent(x, bits);
  return fits(x) ? x : subtract(lowBits(x, bits - 1), shiftLeft(field(x, bits - 1, 1), bits - 1));
}

Term Algebra::parity(std::span<const Term> bits) {
  std::vector<Term> all;
  bool inverted = false;
  for (Term bit : bits) {
    if (!isBounded(bit)) return kNoNumberTerm;
    if (bit.isConstant()) {
      inverted = inverted == bit.isZero();
      continue;
    }
    if (kindOf(bit.form) == FormKind::Sum) {
      const Term opposite = logicalNot(bit);
      if (kindOf(opposite.form) != FormKind::Sum || opposite.form < bit.form) {
        bit = opposite;
        inverted = !inverted;
      }
    }
    const std::span<const Term> parts =
        kindOf(bit.form) == FormKind::Parity ? forms_[bit.form] : std::span<const Term>(&bit, 1);
    all.insert(all.end(), parts.begin(), parts.end());
  }
  const std::vector<Term> odd = withoutRepeats(std::move(all), true);
  const Term result = odd.empty()       ? Term{}
                      : odd.size() == 1 ? odd[0]
                                        : function(FormKind::Parity, odd);
  return inverted ? logicalNot(result) : result;
}

// XOR, AND and OR get spellings in which the order of a long chain of them does not show.
Term Algebra::logic(std::uint8_t table, Term a, Term b, Term c) {
  Terms bits;
  std::array<int, 8> rows{};  // Row k of the table, if bit i of k is the value of bits[i].
  for (const auto& [bit, weight] : {std::pair(a, 4), std::pair(b, 2), std::pair(c, 1)}) {
    for (std::size_t k = 0; k < rows.size(); ++k)
      if (bit.isConstant() ? !bit.isZero() : (k >> bits.size() & 1) != 0) rows[k] += weight;
    if (!bit.isConstant()) bits.push_back(bit);
  }
  const unsigned count = 1U << bits.size();
  unsigned truths = 0, odds = 0;
  for (unsigned k = 0; k < count; ++k) {
    truths |= (table >> rows[k] & 1U) << k;
    odds |= (std::popcount(k) & 1U) << k;
  }
  const unsigned falsehoods = ~truths & ((1U << count) - 1);
  if (truths == odds || falsehoods == odds) {
    const Term odd = parity({bits.data(), bits.size()});
    return truths == odds ? odd : logicalNot(odd);
  }
  if (std::has_single_bit(truths) || std::has_single_bit(falsehoods)) {
    const int row = std::countr_zero(std::has_single_bit(truths) ? truths : falsehoods);
    Term all = kOneTerm;
    for (std::size_t i = 0; i < bits.size(); ++i)
      all = multiply(all, (row >> i & 1) != 0 ? bits[i] : logicalNot(bits[i]));
    return std::has_single_bit(truths) ? all : logicalNot(all);
  }
  const auto entry = [&](int k) { return (table >> k & 1) != 0 ? kOneTerm : Term{}; };
  const auto byC = [&](int k) { return select(c, entry(k + 1), entry(k)); };
  const auto byB = [&](int k) { return select(b, byC(k + 2), byC(k)); };
  return select(a, byB(4), byB(0));
}

// Each run of equal bits of the constant keeps a field of x, inverts it, or replaces it.
Term Algebra::bitwiseWithConstant(std::uint8_t table, Term x, const Integer& constant) {
  const auto top = static_cast<int>((constant < 0 ? ~constant : constant).bitLength());
  Terms runs;
  for (int at = 0, end = 0; at <= top; at = end) {
    const int bit = constant.bit(at) ? 1 : 0, ifZero = table >> bit & 1,
              ifOne = table >> (2 + bit) & 1;
    for (end = at + 1; end < top && constant.bit(end) == constant.bit(at);) ++end;
    const Term ones =
        at == top ? Term{kMinusOne} : subtract(shiftLeft(kOneTerm, end - at), kOneTerm);
    const Term kept = at == top ? shiftRight(x, at) : field(x, at, end - at);
    runs.push_back(shiftLeft(
        add(scaled(ones, numbers.integer(ifZero)), scaled(kept, numbers.integer(ifOne - ifZero))),
        at));
  }
  return sum({runs.data(), runs.size()});
}

Term Algebra::bitwiseWords(std::uint8_t table, Term a, Term b) {
  if (!isBounded(a) || !isBounded(b)) return kNoNumberTerm;
  std::vector<Term> all;
  for (const Term& word : {a, b}) {
    const bool alike = word.scale == kOne && kindOf(word.form) == FormKind::Bitwise &&
                       parameterOf(word.form) == table;
    const std::span<const Term> parts = alike ? forms_[word.form] : std::span<const Term>(&word, 1);
    all.insert(all.end(), parts.begin(), parts.end());
  }
  const bool isXor = (table & 0b1000) == 0;
  all = withoutRepeats(std::move(all), isXor);
  for (; all.size() > 1 && all[1].isConstant(); all.erase(all.begin()))
    all[1] = bitwise(table, all[0], all[1]);
  if (isXor) std::erase(all, Term{});
  return all.empty() ? Term{} : all.size() == 1 ? all[0] : function(FormKind::Bitwise, all, table);
}

Term Algebra::bitwise(std::uint8_t table, Term a, Term b) {
  if (a.isConstant()) std::swap(a, b);
  if (b.isConstant()) return bitwiseWithConstant(table, a, numbers.numerator(b.scale));
  const std::optional<int> bitsOfA = magnitudeBits(factsOf(a)), bitsOfB = magnitudeBits(factsOf(b));
  if (!bitsOfA || !bitsOfB)
    return opaque(FormKind::OpaqueInteger, "bitwise", table, std::array{a, b});
  const auto liesBelow = [&](Term low, int bits, Term high) {
    return factsOf(low).low >= 0 && congruent(high, bits).isZero();
  };
  if (liesBelow(a, *bitsOfA, b) || liesBelow(b, *bitsOfB, a))
    return (table & 2) != 0 ? add(a, b) : Term{};
  const int top = std::max(*bitsOfA, *bitsOfB);
  Terms bits;
  for (int i = 0; i <= top; ++i) {
    const Term bit = shiftLeft(logic(table, {}, field(a, i, 1), field(b, i, 1)), i);
    bits.push_back(i == top ? negate(bit) : bit);
  }
  return sum({bits.data(), bits.size()});
}

}  // namespace layoutcheck::tensors
