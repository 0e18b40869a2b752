// The constructions. None is trusted: properties.h checks what each gives.
#include <layoutcheck/encodings/cute_algebra.h>

#include <layoutcheck/encodings/cute/properties.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace layoutcheck::cute {
namespace {

/// For an argument whose offsets are plain sums.
Tree stridesOf(const CuteLayout& layout, std::string_view role) {
  if (layout.stages.empty() && layout.origin.empty()) return Tree::of(layout);
  throw Error(fmt::format("{} must have only a shape and a stride of numbers, and is {}", role,
                          toString(layout)));
}

/// Each digit that has more than one value, with the stride of its index, by rising stride.
std::vector<std::pair<CuteDigit, std::int64_t>> byStride(const Tree& layout) {
  std::vector<std::pair<CuteDigit, std::int64_t>> digits;
  std::int64_t place = 1;
  for (const CuteDigit& digit : coalesced(layout.digits()))
    digits.emplace_back(digit, std::exchange(place, place * digit.size));
  std::ranges::stable_sort(digits, {}, [](const auto& each) { return each.first.stride; });
  return digits;
}

// How many multiples of `step`, of `count`, have values in a's that rise evenly. That holds until a
// digit carries, and by chance it may hold for longer.
std::int64_t evenRun(const CuteMode& a, std::int64_t step, std::int64_t count, std::size_t axes) {
  std::int64_t run = count, rest = step;
  for (std::size_t k = 0; k + 1 < a.size(); rest /= a[k++].size)
    if (rest % a[k].size != 0) run = std::min(run, (a[k].size - 1) / (rest % a[k].size) + 1);
  const Coordinates stride = sumAt(a, step, axes);
  const auto isEven = [&](std::int64_t i) {
    return std::ranges::equal(sumAt(a, i * step, axes), stride, [&](auto value, auto each) {
      return value % i == 0 && value / i == each;
    });
  };
  while (run < std::min(count, kMostTriedIndices) && isEven(run)) ++run;
  return run;
}

// The values at the steps of one digit of b rise evenly for a while. That run is a digit of the
// result, and the steps between runs give the next.
Tree composedDigits(const Tree& a, const Tree& b, std::size_t axes) {
  if (!b.digit) {
    Tree result;
    for (const Tree& part : b.parts) result.parts.push_back(composedDigits(a, part, axes));
    return result;
  }
  const CuteMode outer = coalesced(a.digits());
  CuteMode digits;
  for (auto [count, step, axis] = *b.digit; count > 1;) {
    // What leaves `a` is refused by the check.
    if (step < 0 || (count - 1) * step >= a.size()) return {CuteDigit{b.digit->size}};
    const std::int64_t run = evenRun(outer, step, count, axes);
    if (count % run != 0)
      throw Error(fmt::format(
          "no layout is {} after {}. Its stride changes at index {}, which is {} steps of {}, and "
          "{} steps do not split into runs of {}",
          a.text(), b.text(), run * step, run, step, count, run));
    const Coordinates stride = sumAt(outer, step, axes);
    const auto moved = std::ranges::find_if(stride, [](std::int64_t each) { return each != 0; });
    digits.push_back(moved == stride.end() ? CuteDigit{run}
                                           : CuteDigit{run, *moved, int(moved - stride.begin())});
    count /= run;
    if (count > 1) step *= run;
  }
  return Tree::flat(digits);
}

Tree composed(const Tree& a, const Tree& b, std::size_t axes = 1) {
  Tree result = composedDigits(a, b, axes);
  requireComposition(a, b, result, axes);
  return result;
}

// Fills the gap below each stride, and then repeats the whole. With `least`, until there are so
// many places, which gaps that do not come out even would otherwise fall short of.
Tree gapsOf(const Tree& layout, std::int64_t extent, std::int64_t least = 1) {
  requireInjective(layout, "the layout", true);
  CuteMode gaps;
  std::int64_t span = 1, places = 1;
  for (const auto& [digit, place] : byStride(layout)) {
    if (digit.stride == 0) continue;
    if (digit.stride < span)
      throw Error(fmt::format(
          "{} has no complement: its stride {} is below {}, where its smaller strides end",
          layout.text(), digit.stride, span));
    gaps.push_back({digit.stride / span, span});
    places *= gaps.back().size;
    span = times(digit.size, digit.stride);
  }
  gaps.push_back({std::max((extent - 1) / span, (least - 1) / places) + 1, span});
  return Tree::flat(coalesced(gaps));
}

std::int64_t spanOf(const Tree& layout) {
  std::int64_t span = 1;
  for (const CuteDigit& digit : layout.digits()) span += (digit.size - 1) * std::abs(digit.stride);
  return span;
}

/// Applies `operation` to each mode that has a layout for its tiler.
template <class Operation>
Tree byMode(const Tree& layout, const Tiler& tiler, bool keepsOthers, const Operation& operation) {
  if (tiler.layout) return operation(layout, stridesOf(*tiler.layout, "a tiler"));
  if (tiler.modes.empty()) return layout;
  std::vector<Tree> modes = layout.modes();
  if (tiler.modes.size() > modes.size())
    throw Error(fmt::format("the tiler has {} modes, and {} has only {}", tiler.modes.size(),
                            layout.text(), modes.size()));
  for (std::size_t i = 0; i < tiler.modes.size(); ++i)
    modes[i] = byMode(modes[i], tiler.modes[i], keepsOthers, operation);
  if (!keepsOthers) modes.resize(tiler.modes.size());
  return Tree::of(std::move(modes));
}

// From ((a, b), (c, d), e) to ((a, c), (b, d, e)), as deep as the tiler goes.
Tree zipped(const Tree& pairs, const Tiler& tiler) {
  if (tiler.modes.empty()) {
    if (pairs.parts.size() == 2) return pairs;
    throw Error(fmt::format("the tiler leaves {} alone, which is no pair to unzip", pairs.text()));
  }
  Tree first, second;
  for (std::size_t i = 0; i < pairs.parts.size(); ++i) {
    if (i >= tiler.modes.size()) {
      second.parts.push_back(pairs.parts[i]);
      continue;
    }
    const Tree pair = zipped(pairs.parts[i], tiler.modes[i]);
    first.parts.push_back(pair.parts[0]);
    second.parts.push_back(pair.parts[1]);
  }
  return Tree::of({first, second});
}

Tree divided(const CuteLayout& layout, const Tiler& tiler) {
  return byMode(Tree::of(layout), tiler, true, [&](const Tree& mode, const Tree& tile) {
    const Tree tiles = Tree::of({tile, gapsOf(tile, mode.size())});
    requirePartition(tiles, mode.size());
    return composed(mode, tiles, layout.origin.size());
  });
}

Tree repeated(const Tree& block, const Tree& tiler) {
  const std::int64_t span = spanOf(tiler);
  return Tree::of({block, composed(gapsOf(block, times(block.size(), span), span), tiler)});
}

// A swizzle is one-to-one, so it keeps copies apart that the strides do.
CuteLayout productOf(const CuteLayout& block, const Tree& product) {
  if (!block.origin.empty()) stridesOf(block, "the block of a product");
  CuteLayout result = product.layout(block);
  requireInjective(product, "the product", true);
  return result;
}

/// For each mode, the block's and the one that counts its copies.
std::vector<Tree> modesOfProduct(const CuteLayout& block, const CuteLayout& tiler) {
  std::vector<Tree> own = Tree::of(block).modes(), other = stridesOf(tiler, "a tiler").modes();
  const std::size_t rank = std::max(own.size(), other.size());
  own.resize(rank, Tree::flat({}));
  other.resize(rank, Tree::flat({}));
  const Tree copies = repeated(Tree::of(own), Tree::of(other)).parts[1];
  for (std::size_t i = 0; i < rank; ++i) own[i] = Tree::of({own[i], copies.parts[i]});
  return own;
}

Tree coalescedBy(const Tree& layout, const Coordinate& profile, std::size_t axes) {
  if (profile.modes.empty()) {
    Tree result = Tree::flat(coalesced(layout.digits()));
    requireComposition(layout, {CuteDigit{layout.size(), 1}}, result, axes);
    return result;
  }
  std::vector<Tree> modes = layout.modes();
  if (profile.modes.size() > modes.size())
    throw Error(fmt::format("the profile has more modes than {}", layout.text()));
  for (std::size_t i = 0; i < profile.modes.size(); ++i)
    modes[i] = coalescedBy(modes[i], profile.modes[i], axes);
  return Tree::of(std::move(modes));
}

Tree modeAt(const CuteLayout& layout, std::span<const std::int64_t> path) {
  Tree tree = Tree::of(layout);
  for (const std::int64_t place : path) {
    std::vector<Tree> modes = tree.modes();
    if (place < 0 || place >= std::ssize(modes))
      throw Error(fmt::format("{} has no mode {}", tree.text(), place));
    tree = std::move(modes[place]);
  }
  return tree;
}

void requireIdentity(const Tree& outer, const Tree& inner) {
  Tree counting;
  std::int64_t place = 1;
  for (const CuteDigit& digit : inner.digits())
    counting.parts.push_back({CuteDigit{digit.size, std::exchange(place, place * digit.size)}});
  requireComposition(outer, inner, counting, 1);
}

}  // namespace

Tiler::Tiler(std::int64_t size) {
  if (size < 1) throw Error(fmt::format("a tile cannot have the size {}", size));
  layout = Tree{CuteDigit{size, 1}}.layout();
}

std::int64_t size(const CuteLayout& layout, std::span<const std::int64_t> path) {
  return modeAt(layout, path).size();
}

std::int64_t cosize(const CuteLayout& layout, std::span<const std::int64_t> path) {
  if (!layout.origin.empty()) stridesOf(layout, "the argument of cosize");
  const CuteLayout mode = modeAt(layout, path).layout(layout);
  std::int64_t span = spanOf(Tree::of(mode));
  if (mode.stages.empty()) return span;
  if (mode.size() > kMostTriedIndices)
    throw Error(
        fmt::format("cosize takes swizzled layouts of up to {} indices", kMostTriedIndices));
  for (std::int64_t i = 0, end = mode.size(); i < end; ++i) span = std::max(span, mode.at(i) + 1);
  return span;
}

CuteLayout coalesce(const CuteLayout& layout, const Coordinate& profile) {
  return coalescedBy(Tree::of(layout), profile, layout.origin.size()).layout(layout);
}

CuteLayout composition(const CuteLayout& a, const Tiler& b) {
  const auto compose = [&](const Tree& mode, const Tree& inner) {
    return composed(mode, inner, a.origin.size());
  };
  return byMode(Tree::of(a), b, false, compose).layout(a);
}

CuteLayout complement(const CuteLayout& layout, std::optional<std::int64_t> extent) {
  if (extent && *extent < 1) throw Error("a complement's extent must be positive");
  const Tree tree = stridesOf(layout, "the argument of complement");
  const Tree gaps = gapsOf(tree, extent.value_or(spanOf(tree)));
  Tree::of({tree, gaps}).layout();
  requireInjective(Tree::of({tree, gaps}), "with its complement,", true);
  return gaps.layout();
}

// Follows the strides for as long as each goes on where those before it end.
CuteLayout rightInverse(const CuteLayout& layout) {
  const Tree tree = stridesOf(layout, "the argument of right_inverse");
  CuteMode digits;
  std::int64_t reached = 1;
  for (const auto& [digit, place] : byStride(tree)) {
    if (digit.stride != reached) continue;
    digits.push_back({digit.size, place});
    reached *= digit.size;
  }
  const Tree inverse = Tree::flat(coalesced(digits));
  requireIdentity(tree, inverse);
  return inverse.layout();
}

// Each stride starts a digit of the offset, which lasts until the next stride.
CuteLayout leftInverse(const CuteLayout& layout) {
  const Tree tree = stridesOf(layout, "the argument of left_inverse");
  requireInjective(tree, "the layout", false);
  CuteMode digits{{}};
  std::int64_t below = 1;
  for (const auto& [digit, place] : byStride(tree)) {
    if (digit.stride < below || digit.stride % below != 0)
      throw Error(fmt::format("{} has no left inverse by strides: {} is no multiple of {}",
                              tree.text(), digit.stride, below));
    digits.back().size = digit.stride / std::exchange(below, digit.stride);
    digits.push_back({digit.size, place});
  }
  const CuteLayout inverse = Tree::flat(digits).layout();
  requireIdentity(Tree::of(inverse), tree);
  return coalesce(inverse);
}

CuteLayout logicalDivide(const CuteLayout& layout, const Tiler& tiler) {
  return divided(layout, tiler).layout(layout);
}

CuteLayout zippedDivide(const CuteLayout& layout, const Tiler& tiler) {
  return zipped(divided(layout, tiler), tiler).layout(layout);
}

CuteLayout tiledDivide(const CuteLayout& layout, const Tiler& tiler) {
  const Tree pair = zipped(divided(layout, tiler), tiler);
  std::vector<Tree> modes = pair.parts[1].modes();
  modes.insert(modes.begin(), pair.parts[0]);
  return Tree::of(std::move(modes)).layout(layout);
}

CuteLayout flatDivide(const CuteLayout& layout, const Tiler& tiler) {
  const Tree pair = zipped(divided(layout, tiler), tiler);
  std::vector<Tree> modes = pair.parts[0].modes();
  std::ranges::copy(pair.parts[1].modes(), std::back_inserter(modes));
  return Tree::of(std::move(modes)).layout(layout);
}

CuteLayout logicalProduct(const CuteLayout& block, const Tiler& tiler) {
  return productOf(block, byMode(Tree::of(block), tiler, true, repeated));
}

CuteLayout zippedProduct(const CuteLayout& block, const Tiler& tiler) {
  return productOf(block, zipped(byMode(Tree::of(block), tiler, true, repeated), tiler));
}

CuteLayout blockedProduct(const CuteLayout& block, const CuteLayout& tiler) {
  return productOf(block, Tree::of(modesOfProduct(block, tiler)));
}

CuteLayout rakedProduct(const CuteLayout& block, const CuteLayout& tiler) {
  std::vector<Tree> modes = modesOfProduct(block, tiler);
  for (Tree& mode : modes) mode = coalescedBy(Tree::of({mode.parts[1], mode.parts[0]}), {}, 1);
  return productOf(block, Tree::of(std::move(modes)));
}

}  // namespace layoutcheck::cute
