#include <layoutcheck/encodings/cute/properties.h>

#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace layoutcheck::cute {
namespace {

std::string valueText(const Coordinates& value) {
  return value.size() == 1 ? std::to_string(value[0]) : toString(value);
}

[[noreturn]] void failUnchecked(const Tree& layout) {
  throw Error(fmt::format("the strides of {} do not settle it, and it has too many indices to try",
                          layout.text()));
}

// The index with the least offset, or with the greatest.
std::int64_t extremeIndex(const CuteMode& digits, bool greatest) {
  std::int64_t index = 0, place = 1;
  for (const CuteDigit& digit : digits) {
    if (greatest ? digit.stride > 0 : digit.stride < 0) index += (digit.size - 1) * place;
    place *= digit.size;
  }
  return index;
}

// `a` adds wherever no digit carries. Each digit of the result counts steps of one size through a's
// indices. If all those steps together fill no digit of a, then a(b(i)) is the sum of what a gives
// for each step, so it is the result if the strides are those.
bool composesWithoutCarries(const CuteMode& a, const CuteMode& b, const CuteMode& result,
                            std::size_t axes) {
  std::vector<std::int64_t> filled(a.size());
  std::int64_t place = 1, placeInB = 1;
  auto digitOfB = b.begin();
  for (const CuteDigit& digit : result) {
    if (digit.size == 1) continue;
    while (digitOfB != b.end() && placeInB * digitOfB->size <= place) placeInB *= digitOfB++->size;
    const std::int64_t end = place * digit.size;
    if (digitOfB == b.end() || place % placeInB != 0 || placeInB * digitOfB->size % end != 0)
      return false;
    std::int64_t step = place / placeInB * digitOfB->stride;
    if (step < 0 || sumAt(a, step, axes) != sumAt({digit}, 1, axes)) return false;
    for (std::size_t k = 0; k < a.size(); step /= a[k++].size) {
      filled[k] += step % a[k].size * (digit.size - 1);
      if (filled[k] >= a[k].size) return false;
    }
    place = end;
  }
  return true;
}

// Whether each stride steps over all that the smaller ones span.
bool hasNestedStrides(CuteMode digits) {
  std::ranges::sort(digits, {}, [](const CuteDigit& digit) { return std::abs(digit.stride); });
  std::int64_t span = 1;
  for (const CuteDigit& digit : digits) {
    if (std::abs(digit.stride) < span) return false;
    span += (digit.size - 1) * std::abs(digit.stride);
  }
  return true;
}

}  // namespace

void requireComposition(const Tree& a, const Tree& b, const Tree& result, std::size_t axes) {
  const CuteMode outer = coalesced(a.digits()), inner = b.digits(), both = result.digits();
  for (const bool greatest : {false, true}) {
    const std::int64_t index = extremeIndex(inner, greatest), reached = offsetAt(inner, index);
    if (reached >= 0 && reached < a.size()) continue;
    throw Error(fmt::format("{} takes index {} to {}, which is outside {}, of size {}", b.text(),
                            index, reached, a.text(), a.size()));
  }
  if (result.size() != b.size()) throw Error("internal error: a composition has another size");
  if (composesWithoutCarries(outer, inner, both, axes)) return;
  const auto check = [&](std::int64_t index) {
    const std::int64_t middle = offsetAt(inner, index);
    const Coordinates right = sumAt(outer, middle, axes), strided = sumAt(both, index, axes);
    if (right == strided) return;
    throw Error(
        fmt::format("no layout with the modes of {} is {} after it. Index {} goes to {} and then "
                    "to {}, but the "
                    "steps that make up that index add up to {}",
                    b.text(), a.text(), index, middle, valueText(right), valueText(strided)));
  };
  for (std::int64_t index = 0; index < std::min(b.size(), kMostTriedIndices); ++index) check(index);
  check(b.size() - 1);
  if (b.size() > kMostTriedIndices) failUnchecked(b);
}

void requireInjective(const Tree& layout, std::string_view subject, bool allowsBroadcast) {
  // `places` takes an index of the digits that count to that of the layout.
  CuteMode counted, places;
  std::int64_t place = 1, size = 1;
  for (const CuteDigit& digit : layout.digits()) {
    if (digit.size > 1 && (digit.stride != 0 || !allowsBroadcast)) {
      counted.push_back(digit);
      places.push_back({digit.size, place});
      size *= digit.size;
    }
    place *= digit.size;
  }
  if (hasNestedStrides(counted)) return;
  std::vector<std::pair<std::int64_t, std::int64_t>> byOffset;
  for (std::int64_t index = 0; index < std::min(size, kMostTriedIndices); ++index)
    byOffset.emplace_back(offsetAt(counted, index), index);
  std::ranges::sort(byOffset);
  const auto twice = std::ranges::adjacent_find(byOffset, {}, [](auto each) { return each.first; });
  if (twice != byOffset.end())
    throw Error(fmt::format("{} {} overlaps itself: indices {} and {} are both at offset {}",
                            subject, layout.text(), offsetAt(places, twice[0].second),
                            offsetAt(places, twice[1].second), twice->first));
  if (size > kMostTriedIndices) failUnchecked(layout);
}

// In the order of their strides, each digit must go on where those before it end.
void requirePartition(const Tree& tiles, std::int64_t size) {
  CuteMode digits = coalesced(tiles.digits());
  std::ranges::sort(digits, {}, &CuteDigit::stride);
  std::int64_t covered = 1;
  for (const CuteDigit& digit : digits) {
    if (digit.stride < covered) requireInjective(tiles, "the tiling", false);
    if (digit.stride != covered) break;
    covered = times(covered, digit.size);
  }
  const std::string tiler = tiles.parts[0].text();
  if (covered < size)
    throw Error(fmt::format("tiles of {} do not divide {} indices: none has index {}", tiler, size,
                            covered));
  if (tiles.size() > size)
    throw Error(fmt::format("tiles of {} do not divide {} indices: the last one reaches index {}",
                            tiler, size, offsetAt(tiles.digits(), tiles.size() - 1)));
}

}  // namespace layoutcheck::cute
