// Splits a dot product into the groups of places that share a scale, and a square into the groups
// that its base compares. Each row is split once.
#include <layoutcheck/tensors/algebra/algebra.h>

#include <algorithm>
#include <unordered_map>

namespace layoutcheck::tensors {

namespace {

constexpr std::size_t kSmallestGroup = 8;
constexpr std::size_t kLongestSplitSquare = 1 << 17;

/// Numbers the keys as they first occur. Empty unless that makes a few large groups.
std::vector<std::uint32_t> groupsByKey(const std::vector<std::uint64_t>& keys) {
  std::unordered_map<std::uint64_t, std::uint32_t> numbers;
  std::vector<std::uint32_t> groups;
  for (const std::uint64_t key : keys)
    groups.push_back(
        numbers.try_emplace(key, static_cast<std::uint32_t>(numbers.size())).first->second);
  if (numbers.size() == 1 || numbers.size() * kSmallestGroup > keys.size()) groups.clear();
  return groups;
}

}  // namespace

std::uint32_t Algebra::groupsOf(RowId row) {
  return groups_.get(row, [&]() -> std::uint32_t {
    std::unordered_map<Form, std::size_t> uses;
    for (const Term& entry : entriesOf(row))
      if (kindOf(entry.form) == FormKind::Product)
        for (const Factor& factor : factorsOf(entry.form)) ++uses[factor.base];
    std::erase_if(uses, [](const auto& each) { return each.second < kSmallestGroup; });
    // Any partition gives the same sum, so a hash of the shared factors serves as a key.
    std::vector<std::uint64_t> keys;
    for (const Term& entry : entriesOf(row)) {
      keys.push_back(entry.isConstant() ? kOne : numbers.absolute(entry.scale));
      if (uses.empty()) continue;
      for (const Factor& factor : factorsOf(entry.form))
        if (uses.contains(factor.base))
          keys.back() = mixHash(keys.back(), keyOf(factor.power, factor.base));
    }
    const std::vector<std::uint32_t> groups = groupsByKey(keys);
    return groups.empty() ? 0 : orders_.intern(groups);
  });
}

std::uint32_t Algebra::jointGroups(std::uint32_t a, std::uint32_t b) {
  if (a == 0 || b == 0 || a == b) return std::max(a, b);
  return jointGroups_.get(keyOf(a, b), [&]() -> std::uint32_t {
    std::vector<std::uint64_t> keys(orders_[a].size());
    std::ranges::transform(orders_[a], orders_[b], keys.begin(), keyOf);
    const std::vector<std::uint32_t> groups = groupsByKey(keys);
    return groups.empty() ? 0 : orders_.intern(groups);
  });
}

std::span<const Row> Algebra::partsOf(RowId whole, std::uint32_t groups) {
  return parts_[partsByRow_.get(keyOf(whole, groups), [&] {
    std::vector<std::vector<Term>> entries(std::ranges::max(orders_[groups]) + 1);
    for (std::size_t i = 0; i < lengthOf(whole); ++i)
      entries[orders_[groups][i]].push_back(entriesOf(whole)[i]);
    std::vector<Row> parts;
    for (std::vector<Term>& each : entries) parts.push_back(row(each));
    return parts_.intern(parts);
  })];
}

std::optional<Term> Algebra::splitByScales(Form form) {
  const auto [a, b] = rowsOf(form);
  const std::uint32_t ofA = groupsOf(a), groups = jointGroups(ofA, groupsOf(b));
  if (groups == 0) return std::nullopt;
  const std::span<const Row> left = partsOf(a, groups), right = partsOf(b, groups);
  Terms summands;
  for (std::size_t i = 0; i < left.size(); ++i) summands.push_back(dot(left[i], right[i]));
  const Term split = sum({summands.data(), summands.size()});
  // Parts that gave up no factor were joined again.
  const auto isShorter = [&, length = lengthOf(a)](Term term) {
    const std::optional<Form> part = onlyDotOf(term.form);
    return !part || lengthOf(rowsOf(*part).first) < length;
  };
  if (!std::ranges::all_of(summandsOf(split), isShorter)) return std::nullopt;
  return split;
}

// With a terms in A and b in B, (b A - a B)^2 = (a + b) (b A^2 + a B^2) - a b (A + B)^2.
std::optional<Term> Algebra::splitSquare(Term difference) {
  if (kindOf(difference.form) != FormKind::Sum) return std::nullopt;
  const auto isSum = [&](Term term) { return kindOf(term.form) == FormKind::Sum; };
  // An element less the mean of its row is better left as it is.
  const std::span<const Term> direct = forms_[difference.form];
  if (direct.size() <= 4 && std::ranges::count_if(direct, isSum) == 1) return std::nullopt;
  std::vector<Term> terms;
  std::size_t opened = 0;
  for (std::vector<Term> waiting{difference}; !waiting.empty();) {
    const Term next = waiting.back();
    waiting.pop_back();
    if (++opened > kLongestSplitSquare) return std::nullopt;
    if (!isSum(next)) {
      terms.push_back(next);
      continue;
    }
    for (const Term& summand : forms_[next.form]) waiting.push_back(scaled(summand, next.scale));
  }
  collectLikeTerms(terms);
  std::array<std::vector<Term>, 2> groups;
  std::array<Number, 2> weights{kZero, kZero};
  for (const Term& term : terms) {
    const int side = numbers.sign(term.scale) > 0 ? 0 : 1;
    if (weights[side] != kZero && weights[side] != term.scale) return std::nullopt;
    weights[side] = term.scale;
    groups[side].push_back({kOne, term.form});
  }
  const Number a = numbers.integer(std::ssize(groups[0])),
               b = numbers.integer(std::ssize(groups[1]));
  if (a == kZero ||
      numbers.add(numbers.multiply(a, weights[0]), numbers.multiply(b, weights[1])) != kZero)
    return std::nullopt;
  const auto squareOf = [&](std::span<const Term> group, Number x, Number y) {
    return scaled(power(sum(group), 2), numbers.multiply(x, y));
  };
  for (Term& term : terms) term.scale = kOne;
  const Number all = numbers.add(a, b);
  const Term split = sum(std::array{squareOf(groups[0], all, b), squareOf(groups[1], all, a),
                                    squareOf(terms, numbers.negate(a), b)});
  return scaled(split, numbers.power(numbers.multiply(weights[0], numbers.reciprocal(b)), 2));
}

}  // namespace layoutcheck::tensors
