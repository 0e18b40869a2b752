#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/tensors/compare/replay.h>
#include <layoutcheck/tensors/terms/decoders.h>

#include <cmath>

namespace layoutcheck::tensors {

namespace {

constexpr int kMostDecodingSteps = 96;
constexpr int kWidestDecoded = 8;
constexpr std::size_t kMostShapes = 256;  ///< Each takes milliseconds.
constexpr Scalar kNarrowFloats[] = {Scalar::E2M1, Scalar::E2M3,     Scalar::E3M2,     Scalar::E4M3,
                                    Scalar::E5M2, Scalar::E4M3Fnuz, Scalar::E5M2Fnuz, Scalar::E8M0};

/// Copies what a Value needs, if that is a few steps on a few bits of one input.
class ShapeCopier {
 public:
  ShapeCopier(const Graph& from, Graph& to) : from_(from), to_(to) {}

  Code input = 0;
  unsigned bits = 0;  ///< of the input, that are read
  bool failed = false;

  Value word(Value value) {
    failed = failed || isAccumulator(value);
    if (isNumber(value) || failed) return failed ? 0 : value;
    const Code low = half(lowCode(value), 0xffff);
    return pack(low, half(highCode(value), 0xffff));
  }

 private:
  Code half(Code code, std::uint16_t wanted) {
    Mix mix, copy;
    mix.take(from_.mixOf(code), {.mask = wanted});
    copy.ones = mix.ones;
    for (Piece piece : mix.pieces()) {
      const unsigned mask = piece.mask;
      const unsigned read = piece.repeated()  ? 1U << piece.shift
                            : piece.shift > 0 ? mask << piece.shift
                                              : mask >> -piece.shift;
      if (isNode(piece.source)) {
        piece.source =
            node(piece.source & ~Code{1}, static_cast<std::uint16_t>(read)) + piece.source % 2;
      } else {
        bits |= read;
        failed = failed || !isInput(piece.source) || (input != 0 && input != piece.source) ||
                 std::popcount(bits) > kWidestDecoded;
        input = std::exchange(piece.source, kInputCodes);
      }
      if (failed) return kConstantCodes;
      copy.add(piece);
    }
    return to_.codeOf(copy);
  }

  Code node(Code code, std::uint16_t wanted) {
    const Node& node = from_.node(code);
    const bool bitwise = node.kind() == NodeKind::Logic;
    const std::uint64_t key = keyOf(code, bitwise ? wanted : 0);
    for (const auto& [known, copy] : copies_)
      if (known == key) return copy;
    const bool exact = node.kind() == NodeKind::Arithmetic &&
                       node.operation().rounding != program::Rounding::Approximate;
    failed =
        failed || ++steps_ > kMostDecodingSteps ||
        !(exact || bitwise || node.kind() == NodeKind::Pair || node.kind() == NodeKind::HighWord);
    std::array<Value, 3> operands{};
    for (int i = 0; i < 3 && !failed; ++i)
      operands[i] =
          bitwise ? pack(half(lowCode(node.operands[i]), wanted)) : word(node.operands[i]);
    if (failed) return kNodeCodes;
    const Code copy = lowCode(to_.make(node.label, operands[0], operands[1], operands[2]));
    copies_.emplace_back(key, copy);
    return copy;
  }

  const Graph& from_;
  Graph& to_;
  std::vector<std::pair<std::uint64_t, Code>> copies_;
  int steps_ = 0;
};

std::optional<Decoding> decodingOf(const Graph& graph, Value shape, Scalar type, int at,
                                   int width) {
  Buffers placeholder;
  placeholder.add({.name = "", .type = Scalar::U16, .shape = {1}});
  Patience patience({});
  std::vector<double> results;
  for (std::uint64_t bits = 0; bits >> width == 0; ++bits) {
    Replay replay(
        graph, placeholder, [&](BufferId, std::int64_t) { return bits << at; }, 0, patience);
    results.push_back(program::numberOf(type, replay.bitsOf({{shape}}, program::bitsOf(type))));
    // Most code is no decoder, and shows it at once.
    if (bits == 0 && !(std::abs(results[0]) <= 0x1p-127)) return std::nullopt;
  }
  for (const Scalar narrow : kNarrowFloats) {
    if (program::bitsOf(narrow) != width) continue;
    const double factor = results[program::roundTo(narrow, 1)];
    bool same = std::isnormal(factor);
    for (std::size_t bits = 0; bits < results.size() && same; ++bits) {
      const double number = program::numberOf(narrow, bits);
      same = !std::isfinite(number) || results[bits] == factor * number;
    }
    if (same) return Decoding{0, at, narrow, factor};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Decoding> Decoders::of(Value value, Scalar type) {
  if (program::bitsOf(type) != 16 && program::bitsOf(type) != 32) return std::nullopt;
  if (!shapes_) shapes_ = std::make_unique<Graph>();
  ShapeCopier copier(graph_, *shapes_);
  const Value shape = copier.word(value);
  if (copier.failed || copier.bits == 0) return std::nullopt;
  const int at = std::countr_zero(copier.bits), width = std::popcount(copier.bits);
  if (copier.bits >> at != lowMask(width) || width < 4) return std::nullopt;
  const auto [entry, isNew] = known_.try_emplace({shape, type});
  if (isNew && known_.size() <= kMostShapes)
    entry->second = decodingOf(*shapes_, shape, type, at, width);
  std::optional<Decoding> decoding = entry->second;
  if (decoding) decoding->input = copier.input;
  return decoding;
}

}  // namespace layoutcheck::tensors
