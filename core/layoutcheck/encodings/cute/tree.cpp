#include <layoutcheck/encodings/cute/tree.h>

#include <layoutcheck/support/error.h>

#include <algorithm>
#include <cstdlib>

namespace layoutcheck::cute {
namespace {

constexpr std::int64_t kLimit = std::int64_t{1} << 62;

[[noreturn]] void failOutOfRange() {
  throw Error("a layout's size and offsets must be below 2^62");
}

std::string nestingOf(const Tree& tree) {
  if (tree.digit) return ".";
  std::string text = "(";
  for (const Tree& part : tree.parts) text += nestingOf(part);
  return text + ')';
}

}  // namespace

std::int64_t times(std::int64_t a, std::int64_t b) {
  if (b != 0 && std::abs(a) > (kLimit - 1) / std::abs(b)) failOutOfRange();
  return a * b;
}

Tree Tree::flat(const CuteMode& digits) {
  if (digits.size() < 2) return {digits.empty() ? CuteDigit{} : digits[0]};
  Tree tree;
  for (const CuteDigit& each : digits) tree.parts.push_back({each});
  return tree;
}

Tree Tree::of(const CuteLayout& layout) {
  Tree tree;
  for (const CuteMode& mode : layout.modes)
    tree.parts.push_back(mode.empty() ? Tree{} : flat(mode));
  if (layout.nesting.empty())
    return tree.parts.size() == 1 && tree.parts[0].digit ? tree.parts[0] : tree;
  const CuteMode digits = tree.digits();
  return foldNesting(
      layout.nesting, [&](std::size_t i) { return Tree{digits.at(i)}; },
      [](std::vector<Tree> parts) { return of(std::move(parts)); });
}

CuteMode Tree::digits() const {
  if (digit) return {*digit};
  CuteMode all;
  for (const Tree& part : parts) std::ranges::copy(part.digits(), std::back_inserter(all));
  return all;
}

std::int64_t Tree::size() const {
  std::int64_t product = 1;
  for (const CuteDigit& each : digits()) product = times(product, each.size);
  return product;
}

CuteLayout Tree::layout(CuteLayout other) const {
  other.modes.clear();
  for (const Tree& mode : modes()) other.modes.push_back(mode.digits());
  other.nesting = nestingOf(*this);
  requireInRange(other);
  return other;
}

std::string Tree::text() const {
  CuteLayout plain{.modes = {digits()}, .nesting = nestingOf(*this)};
  std::string printed = toString(plain);
  std::erase(printed, '_');
  return printed;
}

CuteMode coalesced(const CuteMode& digits) {
  CuteMode fewest;
  for (const CuteDigit& digit : digits) {
    if (digit.size == 1) continue;
    CuteDigit* last = fewest.empty() ? nullptr : &fewest.back();
    // A size times its stride is at most twice the greatest offset.
    if (last && last->size * last->stride == digit.stride &&
        (last->axis == digit.axis || digit.stride == 0)) {
      last->size = times(last->size, digit.size);
    } else {
      fewest.push_back({digit.size, digit.stride, digit.stride == 0 ? 0 : digit.axis});
    }
  }
  return fewest;
}

Coordinates sumAt(const CuteMode& digits, std::int64_t index, std::size_t axes) {
  Coordinates sum(std::max<std::size_t>(axes, 1));
  for (const CuteDigit& digit : digits) {
    sum[digit.axis] += times(&digit == &digits.back() ? index : index % digit.size, digit.stride);
    index /= digit.size;
  }
  return sum;
}

void requireInRange(const CuteLayout& layout) {
  std::int64_t size = 1, reach = 0;
  const auto add = [&](std::int64_t more) {
    if (std::abs(more) >= kLimit - reach) failOutOfRange();
    reach += std::abs(more);
  };
  for (const CuteMode& mode : layout.modes) {
    for (const CuteDigit& digit : mode) {
      size = times(size, digit.size);
      add(times(digit.size - 1, digit.stride));
    }
  }
  for (const std::int64_t start : layout.origin) add(start);
  for (const CuteStage& stage : layout.stages) {
    add(stage.offset);
    reach |= stage.swizzle.apply(stage.swizzle.mask());
  }
}

}  // namespace layoutcheck::cute
