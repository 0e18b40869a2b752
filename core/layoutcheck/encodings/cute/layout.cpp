// Evaluating and printing.
#include <layoutcheck/encodings/cute.h>

#include <layoutcheck/encodings/cute/tree.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace layoutcheck {

namespace {

std::int64_t sizeOfMode(const CuteMode& mode) {
  std::int64_t size = 1;
  for (const CuteDigit& digit : mode) size *= digit.size;
  return size;
}

// What the digits of `index` add up to. Whatever is beyond the mode stays in `index`.
std::int64_t takeMode(const CuteMode& mode, std::int64_t& index) {
  std::int64_t sum = 0;
  for (const CuteDigit& digit : mode) {
    sum += index % digit.size * digit.stride;
    index /= digit.size;
  }
  return sum;
}

std::int64_t throughStages(const CuteLayout& layout, std::int64_t sum) {
  if (!layout.origin.empty())
    throw Error(toString(layout) + " has coordinates for strides, so it gives no offset");
  for (const CuteStage& stage : layout.stages) sum = stage.swizzle.apply(stage.offset + sum);
  return sum;
}

Error outsideLayout(const CuteLayout& layout, std::int64_t index) {
  return Error(fmt::format("the index {} is outside a layout of size {}", index, layout.size()));
}

std::string bracketed(const std::vector<std::string>& items) {
  return fmt::format("({})", fmt::join(items, ","));
}

template <class Print>
std::string sideText(const cute::Tree& tree, Print print) {
  if (tree.digit) return print(*tree.digit);
  std::vector<std::string> parts;
  for (const cute::Tree& part : tree.parts) parts.push_back(sideText(part, print));
  return bracketed(parts);
}

// For each number of the origin, "@1@0": its place at each depth, innermost first.
std::vector<std::string> axisNames(std::string_view nesting) {
  using Names = std::vector<std::string>;
  return foldNesting(
      nesting, [](std::size_t) { return Names{""}; },
      [](const std::vector<Names>& parts) {
        Names names;
        for (std::size_t place = 0; place < parts.size(); ++place)
          for (const std::string& name : parts[place])
            names.push_back(fmt::format("{}@{}", name, place));
        return names;
      });
}

}  // namespace

std::int64_t CuteSwizzle::mask() const {
  return static_cast<std::int64_t>(lowMask(bits) << (base + std::max(0, shift)));
}

std::int64_t CuteSwizzle::apply(std::int64_t offset) const {
  const std::int64_t read = offset & mask();
  return offset ^ (shift >= 0 ? read >> shift : read << -shift);
}

std::vector<std::int64_t> CuteLayout::shape() const {
  std::vector<std::int64_t> sizes;
  for (const CuteMode& mode : modes) sizes.push_back(sizeOfMode(mode));
  return sizes;
}

std::int64_t CuteLayout::size() const {
  std::int64_t size = 1;
  for (const CuteMode& mode : modes) size *= sizeOfMode(mode);
  return size;
}

std::int64_t CuteLayout::at(std::int64_t index) const {
  std::int64_t rest = index, sum = 0;
  for (const CuteMode& mode : modes) sum += takeMode(mode, rest);
  if (index < 0 || rest != 0) throw outsideLayout(*this, index);
  return throughStages(*this, sum);
}

std::int64_t CuteLayout::at(std::span<const std::int64_t> coordinates) const {
  bool inside = coordinates.size() == modes.size();
  std::int64_t sum = 0;
  for (std::size_t mode = 0; inside && mode < modes.size(); ++mode) {
    std::int64_t rest = coordinates[mode];
    sum += takeMode(modes[mode], rest);
    inside = coordinates[mode] >= 0 && rest == 0;
  }
  if (inside) return throughStages(*this, sum);
  throw Error(fmt::format("{} is outside the shape {}",
                          toString(Coordinates(coordinates.begin(), coordinates.end())),
                          toString(shape())));
}

Coordinates CuteLayout::valueAt(std::int64_t index) const {
  if (origin.empty()) return {at(index)};
  if (index < 0 || index >= size()) throw outsideLayout(*this, index);
  Coordinates sum = origin;
  for (const CuteMode& mode : modes) {
    for (const CuteDigit& digit : mode) {
      sum[digit.axis] += index % digit.size * digit.stride;
      index /= digit.size;
    }
  }
  return sum;
}

std::string toString(const CuteLayout& layout) {
  std::string text;
  std::vector<std::string> axes;
  if (!layout.origin.empty()) {
    const std::string nesting = layout.originNesting.empty()
                                    ? '(' + std::string(layout.origin.size(), '.') + ')'
                                    : layout.originNesting;
    axes = axisNames(nesting);
    const auto number = [&](std::size_t i) { return fmt::format("_{}", layout.origin.at(i)); };
    text = fmt::format("ArithTuple{} o ", foldNesting(nesting, number, bracketed));
  }
  for (const auto& [offset, swizzle] : layout.stages)
    text.insert(
        0, fmt::format("Sw<{},{},{}> o _{} o ", swizzle.bits, swizzle.base, swizzle.shift, offset));
  const cute::Tree tree = cute::Tree::of(layout);
  const auto size = [](const CuteDigit& digit) { return fmt::format("_{}", digit.size); };
  const auto stride = [&](const CuteDigit& digit) {
    return fmt::format("_{}{}", digit.stride,
                       axes.empty() || digit.stride == 0 ? "" : axes[digit.axis]);
  };
  return text + sideText(tree, size) + ':' + sideText(tree, stride);
}

// A swizzle is linear and one-to-one, and a sum is an XOR unless it carries. If any sum of strides
// carries then the sum of some two does, so pairs of index bits decide.
std::optional<std::string> whyNotLinear(const CuteLayout& layout) {
  if (!layout.origin.empty()) return "its strides are coordinates";
  const std::int64_t size = layout.size();
  if (!isPowerOfTwo(size)) return fmt::format("its size, {}, is no power of two", size);
  if (layout.at(0) != 0) return fmt::format("index 0 is at offset {}, not at 0", layout.at(0));
  for (const CuteStage& stage : layout.stages)
    if (stage.offset != 0) return fmt::format("it adds {} between its swizzles", stage.offset);
  for (std::int64_t high = 1; high < size; high *= 2) {
    const std::int64_t highOffset = layout.at(high);
    if (highOffset < 0) return fmt::format("index {} is at offset {}", high, highOffset);
    for (std::int64_t low = 1; low < high; low *= 2) {
      const std::int64_t lowOffset = layout.at(low), both = layout.at(low | high);
      if (both == (lowOffset ^ highOffset)) continue;
      return fmt::format(
          "indices {} and {} are at offsets {} and {}, but index {} is at {}, not at their XOR",
          low, high, lowOffset, highOffset, low | high, both);
    }
  }
  return std::nullopt;
}

Layout toLayout(const CuteLayout& layout) {
  if (const auto why = whyNotLinear(layout)) {
    throw Error(fmt::format("{} is not linear: {}", toString(layout), *why));
  }
  Dims ins;
  for (const std::int64_t size : layout.shape()) {
    ins.push_back(Dim::ofSize(fmt::format("mode{}", ins.size()), size));
  }
  Words columns;
  Word reached = 0;
  for (std::int64_t index = 1; index < layout.size(); index *= 2) {
    columns.push_back(layout.at(index));
    reached |= columns.back();
  }
  return {ins, {{kOffset, static_cast<int>(std::bit_width(reached))}}, columns};
}

}  // namespace layoutcheck
