// Random programs on floats are compared as a kernel is with its source, each step spelled in
// either of two ways and perhaps with a slip. Both then run on the host's floats, NaN included.
#include <layoutcheck/tensors/comparison.h>

#include <fmt/ranges.h>

#include <cmath>
#include <cstdlib>
#include <random>

#include "support/testing.h"
#include "verifier/tensors/workbench.h"

namespace layoutcheck::tensors {
namespace {

using namespace program;
using testing::Workbench;

enum Move : std::uint8_t {
  Same,
  Plus,
  Minus,
  Times,
  Over,
  Root,
  Larger,
  LargerOrNan,
  Cleaned,
  IfEqual,
  IfLess,
  Halved,
  Nearest,
  Size,
  kMoves
};

struct Line {
  Move move = Same;
  std::array<int, 3> operands = {};
  bool otherSpelling = false;
};
using Lines = std::vector<Line>;

float onHost(Move move, float a, float b, float c) {
  switch (move) {
    case Plus: return a + b;
    case Minus: return a - b;
    case Times: return a * b;
    case Over: return a / b;
    case Root: return std::sqrt(a);
    case Larger: return std::fmax(a, b);
    case LargerOrNan: return std::isnan(a) || std::isnan(b) ? NAN : std::fmax(a, b);
    case Cleaned: return std::isnan(a) ? b : a;
    case IfEqual: return a == b ? c : -c;
    case IfLess: return a < b ? c : -c;
    case Halved: return static_cast<float>(numberOf(Scalar::F16, roundTo(Scalar::F16, a)));
    case Nearest: return std::nearbyint(a);
    case Size: return std::abs(a);
    default: return a;
  }
}

Value inStore(Workbench& bench, const Line& line, Value a, Value b, Value c) {
  const bool other = line.otherSpelling;
  const auto negated = [&](Value x) { return bench.single(Opcode::Negate, x); };
  const auto test = [&](std::uint8_t outcomes, Value x, Value y) {
    return bench.compare(outcomes, Scalar::F32, x, y);
  };
  Operation larger{Opcode::Maximum, Scalar::F32, Scalar::F32};
  larger.nanWins = line.move == LargerOrNan;
  const Value magic = Workbench::real(12582912);
  switch (line.move) {
    case Plus: return other ? bench.fma(a, Workbench::real(1), b) : bench.add(a, b);
    case Minus: return other ? bench.add(negated(b), a) : bench.subtract(a, b);
    case Times: return other ? bench.fma(a, b, 0) : bench.times(a, b);
    case Over:
      return other ? bench.times(a, bench.single(Opcode::Reciprocal, b))
                   : bench.single(Opcode::Divide, a, b);
    case Root: return bench.single(Opcode::SquareRoot, a);
    case Larger:
    case LargerOrNan: return bench.store.apply(larger, a, b);
    case Cleaned:
      return other ? bench.select(test(kEqual, a, a), a, b)
                   : bench.select(test(kUnordered, a, a), b, a);
    case IfEqual: return bench.select(test(kEqual, a, b), c, negated(c));
    case IfLess:
      return other ? bench.select(test(kGreater | kEqual | kUnordered, a, b), negated(c), c)
                   : bench.select(test(kLess, a, b), c, negated(c));
    case Halved:
      return bench.convert(Scalar::F32, Scalar::F16, bench.convert(Scalar::F16, Scalar::F32, a));
    case Nearest:
      return other ? bench.subtract(bench.add(a, magic), magic)
                   : bench.single(Opcode::RoundToInteger, a);
    case Size:
      return other ? bench.store.logic(0xc0, a, 0x7fffffff, 0) : bench.single(Opcode::Absolute, a);
    default: return a;
  }
}

template <class T, class Do>
std::vector<T> performed(const Lines& lines, std::vector<T> made, const Do& perform) {
  for (const Line& line : lines)
    made.push_back(
        perform(line, made[line.operands[0]], made[line.operands[1]], made[line.operands[2]]));
  return made;
}

Finding verdictOn(const Lines& kernel, const Lines& source) {
  Workbench bench;
  const Workbench::Tensor x = bench.input("X", Scalar::F32, {2});
  const auto resultOf = [&](const Lines& lines) {
    const auto perform = [&](const auto&... operands) { return inStore(bench, operands...); };
    return performed<Value>(lines, {bench.load(x, 0), bench.load(x, 1)}, perform).back();
  };
  const Expression expected = bench.resultOf(Scalar::F32, {resultOf(source)});
  return bench.judge(Scalar::F32, {resultOf(kernel)}, expected);
}

/// On a fifth of all inputs, which rounding alone does not bring about. Where a step of the source
/// has no value, only a NaN in place of a number counts.
bool oftenDiffer(const Lines& kernel, const Lines& source, std::mt19937& random) {
  constexpr int kPoints = 100;
  int differences = 0;
  for (int point = 0; point < kPoints; ++point) {
    const auto sample = [&] {
      return static_cast<float>(static_cast<int>(random() % 6001) - 3000) / 997;
    };
    const std::vector<float> inputs{sample(), sample()};
    const auto perform = [](const Line& line, auto... operands) {
      return onHost(line.move, operands...);
    };
    const std::vector<float> steps = performed(source, inputs, perform);
    const float actual = performed(kernel, inputs, perform).back(), expected = steps.back();
    const bool regular = std::ranges::all_of(steps, [](float step) { return std::isfinite(step); });
    differences += std::isfinite(expected) &&
                   (std::isnan(actual) ||
                    (regular && std::abs(actual - expected) > 0.1 * (1 + std::abs(expected))));
  }
  return 5 * differences >= kPoints;
}

TEST_CASE(
    "a kernel that often differs from its source is never proved, and its twin never refuted") {
  const char* effort = std::getenv("LAYOUT_CHECK_EFFORT");
  const int seeds = 400 * (effort != nullptr ? std::stoi(effort) : 1);
  int proved = 0, different = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](int count) { return static_cast<int>(random() % count); };
    Lines source;
    for (int place = 2, end = 4 + below(3); place < end; ++place)
      source.push_back({static_cast<Move>(below(kMoves)),
                        {place - 1, below(place), below(place)},
                        below(2) == 0});
    Lines twin = source;
    for (Line& line : twin) line.otherSpelling = below(2) == 0;
    Lines slipped = twin;
    slipped[below(static_cast<int>(slipped.size()))].move =
        below(2) == 0 ? Same : static_cast<Move>(below(kMoves));

    const Finding same = verdictOn(twin, source), other = verdictOn(slipped, source);
    const bool differ = oftenDiffer(slipped, source, random);
    std::string text;
    for (std::size_t i = 0; i < source.size(); ++i)
      text += fmt::format("{}/{}({}) ", int{source[i].move}, int{slipped[i].move},
                          fmt::join(source[i].operands, ","));
    INFO("seed " << seed << ": " << text << "\n" << same.message << "\n" << other.message);
    CHECK(same.kind <= Finding::Undecided);
    CHECK(!(differ && other.kind == Finding::Equal));
    proved += same.kind == Finding::Equal;
    different += differ;
  }
  CHECK(proved >= seeds * 0.85);
  CHECK(different >= seeds / 5);
}

}  // namespace
}  // namespace layoutcheck::tensors
