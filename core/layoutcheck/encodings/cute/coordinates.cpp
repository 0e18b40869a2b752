// Nested coordinates, slices, and the points at which two layouts differ.
#include <layoutcheck/encodings/cute_algebra.h>

#include <layoutcheck/encodings/cute/tree.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::cute {
namespace {

/// Calls `visit(mode, index)` for each number of the coordinate, and for each open mode.
template <class Visit>
void forEachMode(const Tree& layout, const Coordinate& coordinate, const Visit& visit) {
  if (coordinate.modes.empty()) return visit(layout, coordinate.index);
  const std::vector<Tree> modes = layout.modes();
  if (modes.size() != coordinate.modes.size())
    throw Error(fmt::format("{} takes an index or {} coordinates, not {}", layout.text(),
                            modes.size(), coordinate.modes.size()));
  for (std::size_t i = 0; i < modes.size(); ++i) forEachMode(modes[i], coordinate.modes[i], visit);
}

std::string describeIndex(const CuteLayout& a, const CuteLayout& b, std::int64_t index) {
  const auto text = [&](const CuteLayout& layout) {
    return layout.origin.empty() ? std::to_string(layout.at(index))
                                 : toString(layout.valueAt(index));
  };
  Coordinates point;
  std::int64_t rest = index;
  for (const std::int64_t size : a.shape())
    point.push_back(std::exchange(rest, rest / size) % size);
  return fmt::format("at {} the {} are {} and {}",
                     point.size() == 1 ? std::to_string(index) : toString(point),
                     a.origin.empty() && b.origin.empty() ? "offsets" : "values", text(a), text(b));
}

}  // namespace

bool Coordinate::hasOpenMode() const {
  return modes.empty() ? !index : std::ranges::any_of(modes, &Coordinate::hasOpenMode);
}

CuteLayout slice(const CuteLayout& layout, const Coordinate& coordinate) {
  CuteLayout result = layout;
  if (result.origin.empty() && result.stages.empty()) result.stages.emplace_back();
  Tree open;
  forEachMode(
      Tree::of(layout), coordinate, [&](const Tree& mode, std::optional<std::int64_t> index) {
        if (!index) return open.parts.push_back(mode);
        if (*index < 0 || *index >= mode.size())
          throw Error(fmt::format("the coordinate {} is outside the mode {}", *index, mode.text()));
        const Coordinates sum = sumAt(mode.digits(), *index, layout.origin.size());
        if (layout.origin.empty()) result.stages[0].offset += sum[0];
        for (std::size_t axis = 0; axis < layout.origin.size(); ++axis)
          result.origin[axis] += sum[axis];
      });
  std::erase(result.stages, CuteStage{});
  return open.layout(std::move(result));
}

CuteLayout splitModes(const CuteLayout& layout, const Coordinate& coordinate) {
  Tree split;
  forEachMode(Tree::of(layout), coordinate,
              [&](const Tree& mode, auto) { split.parts.push_back(mode); });
  return split.layout(layout);
}

// Sums of strides that differ at all do so at the start of some digit of their coalesced forms.
// With the same stages, which are one-to-one, so do the layouts.
std::optional<std::string> difference(const CuteLayout& a, const CuteLayout& b) {
  if (a.shape() != b.shape())
    return fmt::format("their modes have the sizes {} and {}", toString(a.shape()),
                       toString(b.shape()));
  if (a.origin.size() != b.origin.size()) return describeIndex(a, b, 0);
  const CuteMode first = coalesced(Tree::of(a).digits()), second = coalesced(Tree::of(b).digits());
  std::vector<std::int64_t> starts{0};
  for (const CuteMode* digits : {&first, &second}) {
    std::int64_t place = 1;
    for (const CuteDigit& digit : *digits)
      starts.push_back(std::exchange(place, place * digit.size));
  }
  std::ranges::sort(starts);
  for (const std::int64_t index : starts)
    if (a.valueAt(index) != b.valueAt(index)) return describeIndex(a, b, index);
  if (first == second && a.stages == b.stages) return std::nullopt;
  const std::int64_t size = a.size();
  const bool areLinear = !whyNotLinear(a) && !whyNotLinear(b);
  for (std::int64_t index = 1; index < size; index += areLinear ? index : 1) {
    if (a.valueAt(index) != b.valueAt(index)) return describeIndex(a, b, index);
    if (!areLinear && index == kMostTriedIndices)
      throw Undecided{fmt::format(
          "the layouts have other swizzles, and agree on their first {} indices", index)};
  }
  return std::nullopt;
}

}  // namespace layoutcheck::cute
