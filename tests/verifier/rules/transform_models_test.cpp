// The rules' models against the C++ transforms, on all small parameters. The C++ answers are
// printed as literals into claims about the model.
#include <layoutcheck/encodings/attribute.h>
#include <layoutcheck/transforms/in_thread_transpose.h>
#include <layoutcheck/transforms/mxfp.h>
#include <layoutcheck/transforms/tiles.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "support/testing.h"
#include "verifier/rules/rule_testing.h"

namespace layoutcheck {
namespace {

using testing::requireOfModel;

constexpr std::array<std::int64_t, 3> kSmallCounts{1, 2, 4};
constexpr std::array<std::int64_t, 6> kSmallSizes{1, 2, 4, 8, 16, 32};

/// Four threads are two warps of two lanes.
Encoding blockedAxis(std::int64_t run, std::int64_t threads) {
  const std::int64_t lanes = std::min<std::int64_t>(threads, 2);
  return Encoding(BlockedEncoding{{run}, {lanes}, {threads / lanes}, {0}});
}

/// "[0, 1, 4, 5]", or with operands "[(0, 0), (1, 0)]".
std::string sourcesText(const RegisterMap& registers, bool withOperands = false) {
  std::vector<std::string> sources;
  for (std::int64_t slot = 0; slot < registers.size(); ++slot) {
    const SourceRegister source = registers[slot];
    sources.push_back(withOperands ? toString(Coordinates{source.operand, source.slot})
                                   : std::to_string(source.slot));
  }
  return fmt::format("[{}]", fmt::join(sources, ", "));
}

/// `model` is an expression in `thread` and `slot`.
std::string modelsLayout(const std::string& model, const Layout& layout) {
  return fmt::format("assert equal(lambda thread, slot: {}, {}.element, ({}, {}))\n", model,
                     layout.toString(), layout.threads(), layout.slots());
}

std::string modelsRegisters(const std::string& model, const RegisterMap& registers,
                            bool withOperands = false) {
  return fmt::format("assert [{} for slot in range({})] == {}\n", model, registers.size(),
                     sourcesText(registers, withOperands));
}

/// `claimsFor(run, threads, size)` for each small blocked axis.
template <class ClaimsFor>
std::string forSmallAxes(ClaimsFor claimsFor) {
  std::string claims;
  for (const std::int64_t run : kSmallCounts) {
    for (const std::int64_t threads : kSmallCounts) {
      for (const std::int64_t size : kSmallSizes) {
        const std::string element =
            fmt::format("element({}, {}, {}, thread, slot)", run, threads, size);
        claims += modelsLayout(element, toLayout(blockedAxis(run, threads), {size}));
        claims += claimsFor(run, threads, size);
      }
    }
  }
  return claims;
}

std::string sliceClaims(std::int64_t run, std::int64_t threads, std::int64_t size) {
  const Encoding encoding = blockedAxis(run, threads);
  std::string claims = fmt::format("assert slots({}, {}, {}) == {}\n", run, threads, size,
                                   toLayout(encoding, {size}).slots());
  for (std::int64_t length = 1; length <= 2 * size; length *= 2) {
    std::vector<std::int64_t> admitted;
    for (std::int64_t offset = -size; offset <= size; ++offset) {
      const Transformed slice = extractSlice(encoding, {size}, {offset}, {length});
      if (!slice) continue;
      admitted.push_back(offset);
      claims += modelsRegisters(
          fmt::format("source_slot({}, {}, {}, {}, slot)", run, threads, offset, length),
          slice.registers());
    }
    claims += fmt::format(
        "assert [at for at in range(-{0}, {0} + 1) if admits(min({1}, {0}), {0}, at, {2})] == "
        "[{3}]\n",
        size, run * threads, length, fmt::join(admitted, ", "));
  }
  return claims;
}

TEST_CASE("the slice rule's model is extractSlice") {
  requireOfModel("slice", "admits, element, slots, source_slot", forSmallAxes(sliceClaims));
}

/// Along each axis, `parts` takes a coordinate apart as the layout does. Both are linear, so it is
/// enough to try each thread with slot 0, and each slot with thread 0.
std::string partsClaims(const Layout& layout) {
  std::string claims;
  for (const std::size_t axis : {0, 1}) {
    std::set<std::int64_t> threadParts;
    std::set<std::int64_t> slotParts;
    for (std::int64_t thread = 0; thread < layout.threads(); ++thread) {
      threadParts.insert(layout.element(thread, 0)[axis]);
    }
    for (std::int64_t slot = 0; slot < layout.slots(); ++slot) {
      slotParts.insert(layout.element(0, slot)[axis]);
    }
    claims += fmt::format("assert all(parts({}, t ^ s) == (t, s) for t in [{}] for s in [{}])\n",
                          *threadParts.rbegin(), fmt::join(threadParts, ", "),
                          fmt::join(slotParts, ", "));
  }
  return claims;
}

/// `admits`, axis by axis, accepts the slices of a 64x32 tensor that extractSlice accepts.
std::string matrixSliceClaims(const Encoding& encoding, const Shape& tile) {
  std::string claims = partsClaims(toLayout(encoding, {64, 32}));
  for (const std::int64_t rows : {8, 16, 32, 64}) {
    for (const std::int64_t columns : {4, 8, 16, 32}) {
      std::vector<std::string> admitted;
      for (std::int64_t row = -16; row <= 64; row += 8) {
        for (std::int64_t column = -16; column <= 32; column += 4) {
          if (extractSlice(encoding, {64, 32}, {row, column}, {rows, columns})) {
            admitted.push_back(toString(Coordinates{row, column}));
          }
        }
      }
      claims += fmt::format(
          "assert [(r, c) for r in range(-16, 65, 8) for c in range(-16, 33, 4)"
          " if admits({}, 64, r, {}) and admits({}, 32, c, {})] == [{}]\n",
          tile[0], rows, tile[1], columns, fmt::join(admitted, ", "));
    }
  }
  return claims;
}

TEST_CASE("the slice rule's model of matrix layouts is extractSlice") {
  const auto claimsFor = [](const char* attribute, const Shape& tile) {
    return matrixSliceClaims(parseEncoding(attribute), tile);
  };
  requireOfModel(
      "slice", "admits, parts",
      claimsFor("#ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 1], instrShape = [16, 16, 16], "
                "isTransposed = false}>",
                {32, 16}) +
          claimsFor("#ttg.amd_wmma<{version = 2, isTranspose = false, warpsPerCTA = [1, 2]}>",
                    {16, 32}) +
          claimsFor("#ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2], "
                    "instrShape = [16, 8]}>",
                    {32, 16}));
}

std::string concatClaims(std::int64_t run, std::int64_t threads, std::int64_t size) {
  std::string claims;
  for (std::int64_t part = 1; part <= size; part *= 2) {
    const Transformed whole = concat(blockedAxis(run, threads), {part}, size / part, {size});
    const std::string arguments = fmt::format("{}, {}, {}, {}", run, threads, size, part);
    claims += fmt::format("assert {}admits({})\n", whole ? "" : "not ", arguments);
    if (whole) {
      claims +=
          modelsRegisters(fmt::format("source({}, slot)", arguments), whole.registers(), true);
    }
  }
  return claims;
}

TEST_CASE("the concat rule's model is concat") {
  requireOfModel("concat", "admits, element, source", forSmallAxes(concatClaims));
}

/// Three axes, of which two CTAs split the middle one. A CTA's tile is 4x4x2, in 4 slots.
const Encoding& splitInTheMiddle() {
  static const Encoding kEncoding = parseEncoding(
      "#ttg.blocked<{sizePerThread = [2, 1, 2], threadsPerWarp = [2, 2, 1], warpsPerCTA = [1, 2, "
      "1], "
      "order = [2, 1, 0], CTAsPerCGA = [1, 2, 1], CTASplitNum = [1, 2, 1], CTAOrder = [2, 1, 0]}>");
  return kEncoding;
}

TEST_CASE("the models of slice and concat hold on each axis, and across CTAs") {
  const Shape shape{16, 32, 8};
  const std::array<std::int64_t, 3> below{64, 16, 4}, ctas{1, 2, 1};
  std::string slices, joins;
  for (const std::size_t axis : {0, 1, 2}) {
    Shape half = shape;
    half[axis] /= 2;
    Coordinates offsets(3);
    offsets[axis] = half[axis];
    const Transformed slice = extractSlice(splitInTheMiddle(), shape, offsets, half),
                      whole = concat(splitInTheMiddle(), half, 2, shape);
    slices += fmt::format("assert {}admits_across({}, {}, {})\n", slice ? "" : "not ", ctas[axis],
                          shape[axis], half[axis]);
    joins += fmt::format("assert {}admits_across({}, 2)\n", whole ? "" : "not ", ctas[axis]);
    if (slice)
      slices += modelsRegisters(fmt::format("source_slot_on_axis({}, 4, 2, 2, slot)", below[axis]),
                                slice.registers());
    if (whole)
      joins += modelsRegisters(fmt::format("source_on_axis({}, 2, 2, slot)", below[axis]),
                               whole.registers(), true);
  }
  requireOfModel("slice", "admits_across, source_slot_on_axis", slices);
  requireOfModel("concat", "admits_across, source_on_axis", joins);
}

/// Two lanes lie along each axis. `tile` and `shape` are in the model's order: x, then y.
std::string transposeClaims(const Shape& tile, const Shape& shape, bool rowMajor) {
  const auto toAxes = [&](const Shape& xy) { return rowMajor ? Shape{xy[1], xy[0]} : xy; };
  const Encoding encoding(
      BlockedEncoding{toAxes(tile), {2, 2}, {1, 1}, rowMajor ? PerDim{1, 0} : PerDim{0, 1}});
  const Transformed result = inThreadTranspose(encoding, toAxes(shape));

  const std::string form = toString(tile) + ", " + toString(shape);
  const std::int64_t tileSlots = tile[0] * tile[1];
  const std::string place =
      fmt::format("(thread % 2 + 2 * (slot // {0} % {1}), thread // 2 + 2 * (slot // {0} // {1}))",
                  tileSlots, std::max<std::int64_t>(shape[0] / (2 * tile[0]), 1));
  const auto model = [&](const char* function) {
    return fmt::format("{}({}, {}, slot % {})[::{}]", function, form, place, tileSlots,
                       rowMajor ? -1 : 1);
  };
  return modelsLayout(model("before"), toLayout(encoding, toAxes(shape))) +
         modelsLayout(model("after"), result.layout()) +
         modelsRegisters(
             fmt::format("source_slot({0}, slot % {1}) + slot // {1} * {1}", form, tileSlots),
             result.registers());
}

TEST_CASE("the transpose rule's model is inThreadTranspose") {
  std::string claims;
  for (const std::int64_t width : kSmallCounts) {
    for (const std::int64_t height : kSmallCounts) {
      for (const std::int64_t x : {1, 2, 4, 8, 16}) {
        for (const std::int64_t y : {1, 2, 4, 8, 16}) {
          claims += transposeClaims({width, height}, {x, y}, true);
          claims += transposeClaims({width, height}, {x, y}, false);
        }
      }
    }
  }
  requireOfModel("in_thread_transpose", "before, after, source_slot", claims);
}

std::string upcastClaims(std::int64_t operand, int rowBits, int widthBits, int kBits) {
  const std::int64_t rows = 1 << rowBits;
  const Encoding mfma(
      AmdMfmaEncoding{.warpsPerCta = {1, 1}, .instrShape = {rows, rows, 256 / rows}});
  const Encoding encoding(DotOperandEncoding{operand, mfma, 1 << widthBits});
  const Shape shape = operand == 0 ? Shape{2 * rows, 1 << kBits} : Shape{1 << kBits, 2 * rows};
  const Transformed result = upcastMxfp(encoding, shape, ElementType::E2M1);

  const int step = operand == 0 ? 1 : -1;
  const std::string packed = fmt::format("{}, {}", widthBits, kBits);
  const Layout source = toLayout(encoding, shape);
  // Where K is shorter than a run, the C++ names the lowest of the slots that hold a byte.
  for (std::int64_t slot = 0; slot < result.registers().size(); ++slot) {
    REQUIRE(source.element(0, result.registers()[slot].slot) == source.element(0, slot / 2));
  }
  return modelsLayout(fmt::format("element({}, {}, thread, slot)[::{}]", rowBits, packed, step),
                      source) +
         modelsLayout(
             fmt::format("element({}, *widened({}), thread, slot)[::{}]", rowBits, packed, step),
             result.layout());
}

TEST_CASE("the MXFP rule's model is upcastMxfp") {
  std::string claims;
  for (const std::int64_t operand : {0, 1}) {
    for (const int rowBits : {4, 5}) {
      for (int widthBits = 0; widthBits <= 4; ++widthBits) {
        for (int kBits = 0; kBits <= 7; ++kBits) {
          claims += upcastClaims(operand, rowBits, widthBits, kBits);
        }
      }
    }
  }
  requireOfModel("upcast_mxfp", "element, widened", claims);
}

}  // namespace
}  // namespace layoutcheck
