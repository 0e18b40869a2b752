// Sums, products and dot products.
#include <layoutcheck/support/error.h>
#include <layoutcheck/tensors/algebra/algebra.h>

#include <algorithm>
#include <bit>
#include <tuple>

namespace layoutcheck::tensors {

namespace {

constexpr int kLargestPower = 1 << 14;

/// A vector that goes back to a pool, since sums are made within sums.
class BorrowedVector {
 public:
  explicit BorrowedVector(std::vector<std::vector<Term>>& pool) : pool_(pool) {
    if (pool.empty()) return;
    terms.swap(pool.back());
    pool.pop_back();
    terms.clear();
  }
  BorrowedVector(const BorrowedVector&) = delete;
  BorrowedVector& operator=(const BorrowedVector&) = delete;
  void giveBack() { pool_.push_back(std::move(terms)); }

  std::vector<Term> terms;

 private:
  std::vector<std::vector<Term>>& pool_;
};

bool has(const Factors& factors, const Factor& factor) {
  return std::ranges::find(factors, factor) != factors.end();
}

template <class Keep>
Factors filtered(const Factors& factors, const Keep& keep) {
  Factors kept;
  for (const Factor& factor : factors)
    if (keep(factor)) kept.push_back(factor);
  return kept;
}

}  // namespace

Term Algebra::scaled(Term term, Number scale) {
  if (scale == kOne) return term;
  if (scale == kZero) return isBounded(term) ? Term{} : kNoNumberTerm;
  if (term.form == kNoNumber) return term;
  if (term.form == kInfinity) scale = numbers.sign(scale) < 0 ? kMinusOne : kOne;
  return {numbers.multiply(term.scale, scale), term.form};
}

void Algebra::collectLikeTerms(std::vector<Term>& terms) {
  if (!std::ranges::is_sorted(terms, {}, &Term::form)) std::ranges::sort(terms, {}, &Term::form);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < terms.size();) {
    Term total = terms[i++];
    for (; i < terms.size() && terms[i].form == total.form; ++i)
      total.scale = numbers.add(total.scale, terms[i].scale);
    if (!total.isZero()) terms[kept++] = total;
  }
  terms.resize(kept);
}

Term Algebra::sum(std::span<const Term> terms) {
  if (terms.empty()) return {};
  if (terms.size() == 1 || (terms.size() == 2 && terms[1].isZero())) return terms[0];
  if (terms.size() == 2 && terms[0].isZero()) return terms[1];
  BorrowedVector flat(spareVectors_);
  const auto merge = [&](Term term) {
    for (const Term& summand : forms_[term.form])
      flat.terms.push_back({numbers.multiply(summand.scale, term.scale), summand.form});
  };
  std::optional<Term> firstLong;
  for (const Term& term : terms) {
    if (!isBounded(term)) return unboundedSum(terms);
    const bool isSum = kindOf(term.form) == FormKind::Sum;
    if (isSum && forms_[term.form].size() <= kShort) {
      merge(term);
    } else if (isSum && !firstLong) {
      firstLong = term;
    } else {
      flat.terms.push_back(term);
    }
  }
  // One that overlaps a good many others is merged too, as in m + (n - m) / 2.
  if (firstLong) {
    const std::span<const Term> parts = forms_[firstLong->form];
    if (2 * flat.terms.size() >= parts.size() &&
        std::ranges::binary_search(parts, flat.terms.back().form, {}, &Term::form))
      merge(*firstLong);
    else
      flat.terms.push_back(*firstLong);
  }
  collectLikeTerms(flat.terms);
  joinDots(flat.terms);
  const Term total = sumOfSorted(flat.terms);
  flat.giveBack();
  return total;
}

Term Algebra::sumOfSorted(std::vector<Term>& terms) {
  if (terms.size() <= 1) return terms.empty() ? Term{} : terms[0];
  const Factors shift = filtered(factorsOf(terms[0].form), [&](const Factor& factor) {
    return kindOf(factor.base) == FormKind::Shift &&
           std::ranges::all_of(terms, [&](Term term) { return has(factorsOf(term.form), factor); });
  });
  if (!shift.empty()) {
    for (Term& term : terms) term.form = without(term.form, shift);
    return multiply(sum(terms), {kOne, shift[0].base});
  }
  Number content = kZero;
  for (const Term& term : terms) content = numbers.commonDivisor(content, term.scale);
  if (numbers.sign(terms[terms[0].isConstant() ? 1 : 0].scale) < 0)
    content = numbers.negate(content);
  const Number inverse = numbers.reciprocal(content);
  for (Term& term : terms) term.scale = numbers.multiply(term.scale, inverse);
  return {content, intern(FormKind::Sum, terms)};
}

std::optional<Form> Algebra::onlyDotOf(Form form) const {
  if (kindOf(form) == FormKind::Dot) return form;
  if (kindOf(form) != FormKind::Product) return std::nullopt;
  const Factors dots = filtered(
      factorsOf(form), [&](const Factor& factor) { return kindOf(factor.base) == FormKind::Dot; });
  if (dots.size() != 1 || dots[0].power != 1) return std::nullopt;
  return dots[0].base;
}

RowId Algebra::concatenate(std::span<const RowId> rows) {
  if (rows.size() == 1) return rows[0];
  return joinedRows_.get(orders_.intern(rows), [&] {
    const RowFacts& first = rowFacts_[rows[0]];
    std::int64_t length = 0;
    const auto continues = [&](RowId row) {
      const Form start = rowFacts_[row].entries.leastInput;
      return rowFacts_[row].step == first.step &&
             elementOf(start).buffer == elementOf(first.entries.leastInput).buffer &&
             start == first.entries.leastInput +
                          first.step * std::exchange(length, length + lengthOf(row));
    };
    if (first.step != 0 && std::ranges::all_of(rows, continues))
      return evenRow(first.entries.leastInput, first.step, length).entries;
    std::vector<Term> entries;
    for (const RowId row : rows) {
      const std::span<const Term> part = entriesOf(row);
      entries.insert(entries.end(), part.begin(), part.end());
    }
    return internRow(entries);
  });
}

/// Rows of the same tensor are always on the same side.
void Algebra::orient(Row& a, Row& b) const {
  const auto rank = [&](const Row& row) {
    const RowFacts& facts = rowFacts_[row.entries];
    return std::tuple(!facts.onlyInputs, facts.entries.leastInput, row.entries);
  };
  if (rank(b) < rank(a)) std::swap(a, b);
  if (lengthOf(a.entries) != lengthOf(b.entries))
    throw Undecided{"A matrix product has operands of different lengths."};
}

// Dot products with the same factor become one. So the parts of a split K, or the tiles of an
// online softmax, join into the formula's single product, at a cost for each row and not each pair.
void Algebra::appendDots(std::vector<std::pair<Row, Row>>& pairs, std::vector<Term>& terms) {
  for (auto& [a, b] : pairs) {
    orient(a, b);
    a.content = multiply(a.content, b.content);
  }
  std::ranges::sort(pairs, {}, [&](const std::pair<Row, Row>& pair) {
    const Row& a = pair.first;
    return std::tuple(keyOf(a.content.form, a.content.scale),
                      keyOf(rowFacts_[a.entries].entries.leastInput, a.entries),
                      pair.second.entries);
  });
  InlineVector<RowId, 64> left, right;
  for (std::size_t i = 0; i < pairs.size(); left = right = {}) {
    const Term content = pairs[i].first.content;
    for (; i < pairs.size() && pairs[i].first.content == content; ++i) {
      left.push_back(pairs[i].first.entries);
      right.push_back(pairs[i].second.entries);
    }
    const RowId joined = concatenate({left.data(), left.size()});
    terms.push_back(dot({content, joined}, {kOneTerm, concatenate({right.data(), right.size()})}));
  }
}

void Algebra::joinDots(std::vector<Term>& terms) {
  if (std::ranges::count_if(terms, [&](Term term) { return onlyDotOf(term.form).has_value(); }) < 2)
    return;
  std::vector<std::pair<Row, Row>> pairs;
  std::erase_if(terms, [&](Term term) {
    const std::optional<Form> dot = onlyDotOf(term.form);
    if (!dot) return false;
    pairs.push_back({{{term.scale, without(term.form, {{1, *dot}})}, rowsOf(*dot).first},
                     {kOneTerm, rowsOf(*dot).second}});
    return true;
  });
  appendDots(pairs, terms);
  collectLikeTerms(terms);
}

std::pair<Form, Term> Algebra::splitShift(Term term) const {
  if (kindOf(term.form) == FormKind::Shift) return {term.form, {term.scale}};
  if (kindOf(term.form) == FormKind::Product && forms_[term.form].size() == 2) {
    const Factors factors = factorsOf(term.form);
    for (int i = 0; i < 2; ++i)
      if (kindOf(factors[i].base) == FormKind::Shift && factors[1 - i].power == 1)
        return {factors[i].base, {term.scale, factors[1 - i].base}};
  }
  return {kUnit, term};
}

Term Algebra::multiply(Term a, Term b) {
  if (a.isConstant()) return scaled(b, a.scale);
  if (b.isConstant()) return scaled(a, b.scale);
  if (!isBounded(a) || !isBounded(b)) {
    if (b.form == kInfinity) std::swap(a, b);
    if (a.form != kInfinity || !isBounded(b)) return kNoNumberTerm;
    return factsOf(b).positive() ? a : factsOf(negate(b)).positive() ? negate(a) : kNoNumberTerm;
  }
  const Number scale = numbers.multiply(a.scale, b.scale);
  const auto byFactors = [&] {
    Factors factors = factorsOf(a.form);
    for (const Factor& factor : factorsOf(b.form)) factors.push_back(factor);
    return product(kOne, std::move(factors));
  };
  const FormKind first = kindOf(a.form), second = kindOf(b.form);
  if (first == FormKind::Shift && second == FormKind::Shift)
    return scaled(shiftProducts_.get(keyOf(a.form, b.form), byFactors), scale);
  const auto mayMerge = [](FormKind kind) {
    return kind == FormKind::Product || kind == FormKind::IsZero;
  };
  if (a.form == b.form || mayMerge(first) || mayMerge(second) ||
      (first == FormKind::Exponential && second == first))
    return scaled(byFactors(), scale);
  const std::array<Factor, 2> both{{{1, std::min(a.form, b.form)}, {1, std::max(a.form, b.form)}}};
  return {scale, intern(FormKind::Product, std::bit_cast<std::array<Term, 2>>(both))};
}

Term Algebra::product(Number scale, Factors factors) {
  std::ranges::sort(factors, {}, &Factor::base);
  Factors merged;
  for (std::size_t i = 0; i < factors.size();) {
    Factor total = factors[i++];
    for (; i < factors.size() && factors[i].base == total.base; ++i)
      total.power += factors[i].power;
    if (std::abs(total.power) > kLargestPower) throw Undecided{"A power is too high to compare."};
    if (total.power > 1) {
      const Facts& facts = factsOf(total.base);
      if (facts.integer && facts.low == 0 && facts.high == 1) total.power = 1;
    }
    if (total.power != 0) merged.push_back(total);
  }

  for (const Factor& factor : merged) {
    const FormKind kind = kindOf(factor.base);
    const auto times = [&](const Factors& replaced, Term replacement) {
      const auto stays = [&](const Factor& each) { return !has(replaced, each); };
      return multiply(product(scale, filtered(merged, stays)), replacement);
    };
    if (kind == FormKind::Exponential || kind == FormKind::Shift) {
      const Factors alike =
          filtered(merged, [&](const Factor& f) { return kindOf(f.base) == kind; });
      if (alike.size() == 1 && factor.power == 1) continue;
      Terms exponents;
      for (const Factor& each : alike)
        exponents.push_back(scaled(forms_[each.base][0], numbers.integer(each.power)));
      return times(alike, exponential(kind, sum({exponents.data(), exponents.size()})));
    }
    if (kind == FormKind::SquareRoot && factor.power % 2 == 0)
      return times({factor}, power(forms_[factor.base][0], factor.power / 2));
    const auto vanishes = [&](const Factor& other) {
      return other.base == forms_[factor.base][0].form && other.power > 0;
    };
    if (kind == FormKind::IsZero && factor.power > 0 && std::ranges::any_of(merged, vanishes))
      return {};
  }
  return {scale, internProduct(merged)};
}

Term Algebra::power(Term base, int exponent) {
  if (exponent == 1) return base;
  if (std::abs(exponent) > kLargestPower) throw Undecided{"A power is too high to compare."};
  if (!isBounded(base)) return base.form == kInfinity && exponent < 0 ? Term{} : kNoNumberTerm;
  if (base.isZero()) return exponent < 0 ? kNoNumberTerm : exponent == 0 ? kOneTerm : base;
  Factors factors = factorsOf(base.form);
  for (Factor& factor : factors) {
    if (exponent < 0 && factor.power > 0) require({Condition::Nonzero, {kOne, factor.base}});
    factor.power *= exponent;
  }
  return product(numbers.power(base.scale, exponent), std::move(factors));
}

Form Algebra::without(Form form, const Factors& common) {
  return internProduct(
      filtered(factorsOf(form), [&](const Factor& factor) { return !has(common, factor); }));
}

Factors Algebra::commonFactors(std::span<const Term> entries) const {
  Factors common;
  std::size_t seen = 0;
  for (const Term& entry : entries) {
    if (entry.isZero()) continue;
    const Factors factors = factorsOf(entry.form);
    common =
        seen++ == 0 ? factors : filtered(common, [&](const Factor& f) { return has(factors, f); });
    if (common.empty()) break;
  }
  // An entry alone, as on the diagonal of a mask, gives up only what longer rows would.
  return filtered(common, [&](const Factor& factor) {
    return !factsOf(factor.base).unbounded &&
           (seen > 1 || factor.power < 0 || kindOf(factor.base) == FormKind::Shift);
  });
}

Row Algebra::row(std::span<Term> entries) {
  const auto first = std::ranges::find_if(entries, [](Term entry) { return !entry.isZero(); });
  Term content = kOneTerm;
  if (first != entries.end() && first->scale != kOne &&
      std::ranges::all_of(entries, [&](Term e) { return e.isZero() || e.scale == first->scale; }))
    content.scale = first->scale;
  const Factors common = commonFactors(entries);
  content.form = internProduct(common);
  if (content != kOneTerm) {
    for (Term& entry : entries) {
      if (entry.isZero()) continue;
      if (content.scale != kOne) entry.scale = kOne;
      if (!common.empty()) entry.form = without(entry.form, common);
    }
  }
  return {content, internRow(entries)};
}

Algebra::SortedRow Algebra::sortRow(RowId row, std::uint32_t otherZeros) {
  const std::span<const Term> entries = entriesOf(row);
  if (rowFacts_[row].zeros == 0 && otherZeros == 0 &&
      std::ranges::is_sorted(entries, {}, &Term::form))
    return {row, 0};
  std::vector<std::uint32_t> order;
  order.reserve(entries.size());
  std::span<const std::uint32_t> zeros;
  if (otherZeros != 0) zeros = orders_[otherZeros];
  for (std::uint32_t i = 0; i < entries.size(); ++i) {
    if (!zeros.empty() && zeros[0] == i) {
      zeros = zeros.subspan(1);
    } else if (!entries[i].isZero()) {
      order.push_back(i);
    }
  }
  if (order.empty()) return {};
  const auto formAt = [&](std::uint32_t i) { return entries[i].form; };
  if (!std::ranges::is_sorted(order, {}, formAt)) std::ranges::stable_sort(order, {}, formAt);
  std::vector<Term> sorted(order.size());
  std::ranges::transform(order, sorted.begin(), [&](std::uint32_t i) { return entries[i]; });
  return {internRow(sorted), orders_.intern(order)};
}

// Zeros are dropped, one side is sorted and the other follows it. The rows of a tile mostly need
// the same order, so each row and each column is rearranged once.
Term Algebra::dot(Row a, Row b) {
  orient(a, b);
  const RowFacts& other = rowFacts_[b.entries];
  if (rowFacts_[a.entries].entries.unbounded || other.entries.unbounded) return kNoNumberTerm;
  const SortedRow sorted = rowFacts_[a.entries].step != 0 && other.zeros == 0
                               ? SortedRow{a.entries, 0}
                               : sortedRows_.get(keyOf(a.entries, other.zeros),
                                                 [&] { return sortRow(a.entries, other.zeros); });
  if (sorted.row == 0) return {};
  RowId follower = b.entries;
  if (sorted.order != 0) {
    follower = permutedRows_.get(keyOf(b.entries, sorted.order), [&] {
      std::vector<Term> permuted(orders_[sorted.order].size());
      std::ranges::transform(
          orders_[sorted.order], permuted.begin(),
          [entries = entriesOf(b.entries)](std::uint32_t i) { return entries[i]; });
      return internRow(permuted);
    });
  }
  const Term rows{sorted.row, follower};
  return multiply(multiply(a.content, b.content), {kOne, intern(FormKind::Dot, {&rows, 1})});
}

Term Algebra::sumOfProducts(std::span<Term> a, std::span<Term> b) {
  const auto rank = [&](Term term) {
    return isInput(term.form) ? keyOf(0, term.form) : keyOf(1, facts_[term.form].leastInput);
  };
  std::vector<Term> summands;
  std::size_t pairs = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i].isConstant() || b[i].isConstant() || !isBounded(a[i]) || !isBounded(b[i])) {
      summands.push_back(multiply(a[i], b[i]));
    } else {
      std::tie(a[pairs], b[pairs]) =
          rank(b[i]) < rank(a[i]) ? std::pair(b[i], a[i]) : std::pair(a[i], b[i]);
      ++pairs;
    }
  }
  if (pairs > 0) {
    const Row left = row(a.first(pairs));
    summands.push_back(dot(left, row(b.first(pairs))));
  }
  return sum(summands);
}

}  // namespace layoutcheck::tensors
