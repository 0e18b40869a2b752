#include <layoutcheck/encodings/translate.h>

#include <layoutcheck/encodings/attribute.h>
#include <layoutcheck/encodings/cute_algebra.h>
#include <layoutcheck/encodings/detail/per_dim.h>
#include <layoutcheck/encodings/simplest.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck {

namespace {

void requireProved(bool equal, const std::string& text) {
  if (!equal)
    throw Error("internal error: the translation " + text + " is not equal to its source");
}

// Whether two functions agree on every index below `points`.
template <class First, class Second>
bool agreeEverywhere(std::int64_t points, First first, Second second) {
  if (points > kMaxTranslatedPoints) {
    throw Error(
        fmt::format("what is not linear is proved point by point, and {} points are over "
                    "the limit of {}",
                    points, kMaxTranslatedPoints));
  }
  for (std::int64_t index = 0; index < points; ++index) {
    if (first(index) != second(index)) return false;
  }
  return true;
}

// Inputs without bits may come and go, and outputs may be renamed.
bool sameMap(const Layout& first, const Layout& second) {
  const auto sameColumns = [&](const Dim& in) {
    return Words(first.columns(in.name)) == Words(second.columns(in.name));
  };
  return first.shape() == second.shape() && first.inBits() == second.inBits() &&
         std::all_of(first.ins().begin(), first.ins().end(), sameColumns);
}

Encoding paddedEncoding(const Layout& layout, std::span<const Padding> padding) {
  PaddedSharedEncoding padded{{padding.begin(), padding.end()}};
  const Shape shape = layout.shape();
  const BasisList offsets = encodings::basesOf(layout, kOffset);
  Encoding plain(PaddedSharedEncoding{.padding = padded.padding,
                                      .order = encodings::orderOfBases(offsets, shape.size()),
                                      .shape = shape});
  if (sameMap(toLayout(plain, shape), layout)) return plain;
  padded.offsets = offsets;
  padded.blocks = encodings::basesOf(layout, kBlock);
  return Encoding(std::move(padded));
}

struct PaddedLayout {
  Layout layout;
  std::vector<Padding> padding;
};

// Ranks the index bits by stride. Where a stride is over twice the last, the excess is padding.
std::optional<PaddedLayout> asPadded(const CuteLayout& cute) {
  if (!isPowerOfTwo(cute.size()) || !cute.stages.empty()) return std::nullopt;
  std::vector<std::pair<std::int64_t, Word>> strides;
  for (std::int64_t bit = 1; bit < cute.size(); bit *= 2) strides.emplace_back(cute.at(bit), bit);
  std::sort(strides.begin(), strides.end());
  std::vector<Padding> padding;
  Words columns;
  for (const auto& [stride, column] : strides) {
    const std::int64_t interval = std::int64_t{1} << columns.size();
    const std::int64_t excess = stride - paddedOffset(padding, interval);
    if (excess != 0 && !isPowerOfTwo(excess)) return std::nullopt;
    if (excess != 0) padding.push_back({interval, excess});
    columns.push_back(column);
  }
  const Dims ins = {{kOffset, static_cast<int>(columns.size())}, {kBlock, 0}};
  return PaddedLayout{Layout(ins, axesOf(cute.shape()), columns), padding};
}

// A digit for each index bit, with neighbours merged where one continues the other.
CuteLayout stridedLayout(const Shape& shape, std::span<const Word> strides) {
  CuteLayout cute;
  const Word* next = strides.data();
  for (const std::int64_t size : shape) {
    CuteMode& mode = cute.modes.emplace_back();
    for (std::int64_t left = size; left > 1; left /= 2) {
      const Word stride = *next++;
      if (!mode.empty() && Word(mode.back().size) * mode.back().stride == stride) {
        mode.back().size *= 2;
      } else {
        mode.push_back({2, static_cast<std::int64_t>(stride)});
      }
    }
    if (mode.empty()) mode.push_back({1, 0});
  }
  return cute;
}

// Strides add, so they can stand for bases only if no two share a bit. A swizzle undoes itself.
std::optional<CuteLayout> underSwizzle(const CuteSwizzle& swizzle, const Shape& shape,
                                       const Words& columns) {
  Words strides;
  Word reached = 0;
  for (const Word column : columns) {
    strides.push_back(swizzle.apply(column));
    if (reached & strides.back()) return std::nullopt;
    reached |= strides.back();
  }
  CuteLayout cute = stridedLayout(shape, strides);
  if (swizzle.bits > 0) cute.stages = {{0, swizzle}};
  return cute;
}

CuteLayout swizzledLayout(const Shape& shape, const Words& columns, int outBits) {
  if (outBits > Dim::kMaxBits || std::ssize(columns) >= Dim::kMaxBits) {
    throw Error("a CuTe layout's size and offsets must be below 2^62");
  }
  if (auto cute = underSwizzle({}, shape, columns)) return *cute;
  for (const int direction : {1, -1}) {
    for (int bits = 1; 2 * bits <= outBits; ++bits) {
      for (int shift = bits; bits + shift <= outBits; ++shift) {
        for (int base = 0; base + bits + shift <= outBits; ++base) {
          if (auto cute = underSwizzle({bits, base, direction * shift}, shape, columns))
            return *cute;
        }
      }
    }
  }
  throw Error(
      "CuTe cannot express this layout: its bases share bits, so strides would carry where "
      "they XOR, and no single swizzle separates them");
}

// The CuTe layout that takes the packed index of `shape` through `columns`.
std::string linearCute(const Shape& shape, const Words& columns, int outBits) {
  std::string text = toString(swizzledLayout(shape, columns, outBits));
  const CuteLayout read = parseCute(text);
  requireProved(read.shape() == shape && toLayout(read).columns() == columns, text);
  return text;
}

std::string sharedCute(const Layout& layout, std::span<const Padding> padding) {
  const Layout local = layout.sublayout({kOffset}, layout.outNames());
  if (!local.isSurjective()) {
    throw Error(
        "a CuTe layout gives each element an offset in one buffer, but here a buffer holds "
        "only part of the tensor");
  }
  if (Subspace(layout.columns(kBlock)).dimension() != 0) {
    throw Error("a CuTe layout describes one buffer, but here the CTAs' buffers differ");
  }
  const Layout offsets = local.pseudoinvert();
  if (padding.empty()) return linearCute(layout.shape(), offsets.columns(), local.inBits());

  // Padding is a sum over the offset's bits, so each bit simply gets a longer stride.
  Words strides;
  for (const Word column : offsets.columns()) strides.push_back(paddedOffset(padding, column));
  std::string text = toString(stridedLayout(layout.shape(), strides));
  const CuteLayout read = parseCute(text);
  const auto expected = [&](Word index) {
    return paddedOffset(padding, offsets.applyPacked(index));
  };
  requireProved(
      read.shape() == layout.shape() &&
          agreeEverywhere(read.size(), expected, [&](std::int64_t i) { return read.at(i); }),
      text);
  return text;
}

// The encoding's text, if that gives `layout` and `padding` when it is read again.
std::optional<std::string> textFor(const Encoding& encoding, const Layout& layout,
                                   std::span<const Padding> padding,
                                   const EncodingContext& context) {
  std::string text = toString(encoding, context.release);
  const Encoding read = parseEncoding(text);
  if (sameMap(toLayout(read, layout.shape(), context), layout) &&
      std::ranges::equal(padding, paddingOf(read))) {
    return text;
  }
  return std::nullopt;
}

}  // namespace

std::string translateToTriton(const Layout& layout, std::span<const Padding> padding,
                              const EncodingContext& context) {
  const Encoding encoding =
      padding.empty() ? simplestEncoding(layout, context) : paddedEncoding(layout, padding);
  const auto text = textFor(encoding, layout, padding, context);
  if (!text) requireProved(false, toString(encoding));
  return *text;
}

std::string translateToTriton(const Encoding& encoding, const Shape& shape,
                              const EncodingContext& context) {
  const Layout layout = toLayout(encoding, shape, context);
  const std::span<const Padding> padding = paddingOf(encoding);
  std::optional<std::string> own;
  try {
    own = textFor(encoding, layout, padding, context);
    std::string simplest = translateToTriton(layout, padding, context);
    const bool lostItsName = ownShape(parseEncoding(simplest)) && !ownShape(encoding);
    return own && lostItsName ? *own : simplest;
  } catch (const Error&) {
    // Either the release cannot spell the encoding, or nothing else has its bases.
    return own ? *own : translateToTriton(layout, padding, context);
  }
}

std::string translateToTriton(const CuteLayout& layout, const EncodingContext& context) {
  if (const auto shared = toSharedLayout(layout)) return translateToTriton(*shared, {}, context);
  const auto padded = asPadded(layout);
  if (!padded) {
    throw Error(
        "a shared encoding is a linear bijection with padding in powers of two, and this "
        "layout is none: " +
        whyNotLinear(layout).value_or("its offsets repeat or leave other gaps"));
  }
  std::string text = translateToTriton(padded->layout, padded->padding, context);
  const auto offsetOfElement = [&](Word offset) {
    return layout.at(static_cast<std::int64_t>(padded->layout.applyPacked(offset)));
  };
  const auto expected = [&](std::int64_t offset) { return paddedOffset(padded->padding, offset); };
  requireProved(agreeEverywhere(layout.size(), offsetOfElement, expected), text);
  return text;
}

// The first output takes the low bits of a column, so a column is a column-major index.
std::string translateToCute(const Layout& layout, std::span<const Padding> padding) {
  if (layout.hasIn(kOffset)) return sharedCute(layout, padding);
  if (!layout.isDistributed()) {
    Shape sizes;
    for (const Dim& in : layout.ins()) sizes.push_back(in.size());
    return linearCute(sizes, layout.columns(), layout.outBits());
  }
  Words columns = layout.threadColumns();
  columns.append(layout.columns(kRegister));
  return linearCute({layout.threads(), layout.slots()}, columns, layout.outBits());
}

std::string translateToCute(const Operand& operand) {
  if (const auto layout = operand.layout()) return translateToCute(*layout);
  // The slots that are missing are the last, so the last digit is shorter.
  const Layout rounded = roundedLayout(operand);
  CuteLayout cute = parseCute(translateToCute(rounded));
  CuteDigit& last = cute.modes[1].back();
  last.size = last.size * operand.slots / rounded.slots();
  std::string text = toString(cute);

  const CuteLayout read = parseCute(text);
  const std::int64_t threads = rounded.threads();
  const auto expected = [&](std::int64_t index) {
    const Cell cell = operand.cell(index % threads, index / threads);
    return cell.block + operand.blocks() * (cell.row + std::int64_t{operand.rows()} * cell.column);
  };
  requireProved(
      read.shape() == Shape{threads, operand.slots} &&
          agreeEverywhere(read.size(), expected, [&](std::int64_t i) { return read.at(i); }),
      text);
  return text;
}

std::string translateToCute(const CuteLayout& layout) {
  std::string text = toString(layout);
  requireProved(!cute::difference(parseCute(text), layout), text);
  return text;
}

std::optional<Layout> toSharedLayout(const CuteLayout& layout) {
  if (whyNotLinear(layout)) return std::nullopt;
  const Layout offsets = toLayout(layout);
  if (!offsets.isInvertible()) return std::nullopt;
  return Layout({{kOffset, offsets.outBits()}, {kBlock, 0}}, axesOf(layout.shape()),
                offsets.invert().columns());
}

void requireThreadValueModes(const CuteLayout& layout) {
  if (layout.modes.size() == 2) return;
  throw Error(fmt::format("a CuTe layout in registers has the two modes (thread, value), not {}",
                          layout.modes.size()));
}

Layout toDistributedLayout(const CuteLayout& layout, const Shape& shape, std::int64_t lanes) {
  requireThreadValueModes(layout);
  const Layout indices = toLayout(layout);
  const Layout tensor({}, axesOf(shape), {});
  if (indices.outBits() > tensor.outBits()) {
    throw Error(fmt::format("{} reaches beyond a tensor of {}", toString(layout),
                            encodings::shapeText(shape)));
  }
  const Dim threads = indices.ins()[0], values = indices.ins()[1];
  const int laneBits = std::min(threads.bits, Dim::ofSize(kLane, lanes).bits);
  Words columns(indices.columns(values.name));
  columns.append(indices.columns(threads.name));
  return {
      {{kRegister, values.bits}, {kLane, laneBits}, {kWarp, threads.bits - laneBits}, {kBlock, 0}},
      tensor.outs(),
      columns};
}

bool hasRoundedLayout(const Operand& operand) {
  const auto isOneBit = [](const Cell& basis) {
    return std::popcount(static_cast<unsigned>(basis.row)) <= 1 &&
           std::popcount(static_cast<unsigned>(basis.column)) <= 1;
  };
  return operand.storage != Storage::Descriptor && operand.isFull() &&
         (operand.storage != Storage::TensorMemory ||
          std::ranges::all_of(operand.threadBases, isOneBit));
}

Layout roundedLayout(const Operand& operand) {
  if (operand.storage != Storage::Descriptor && !hasRoundedLayout(operand)) {
    throw Error(fmt::format("{} has no bases to translate: {}", operand.name,
                            operand.isFull()
                                ? "its lanes start at columns that are no powers of two"
                                : "some of its slots hold nothing"));
  }
  Operand rounded = operand;
  rounded.slots = 1 << operand.slotBases.size();
  for (std::int64_t& size : rounded.shape) size = std::bit_ceil(Word(size));
  if (auto layout = rounded.layout()) return std::move(*layout);
  throw Error(fmt::format("{} is read from shared memory, where a descriptor gives its layout",
                          operand.name));
}

}  // namespace layoutcheck
