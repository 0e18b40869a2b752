// Moving and masking bits. Each bit of the result remembers where it came from.
#include <layoutcheck/tensors/graph/graph.h>
#include <layoutcheck/tensors/store.h>

#include <algorithm>
#include <array>

namespace layoutcheck::tensors {

namespace {

using Halves = std::array<Mix, 2>;

Halves halvesOf(Store& store, Value value) {
  return {store.graph().mixOf(store.half(value, 0)), store.graph().mixOf(store.half(value, 1))};
}

std::uint16_t maskInHalf(int at, int count, int half) {
  return static_cast<std::uint16_t>(lowMask(count) << at >> 16 * half);
}

void copyBits(Halves& to, int target, const Halves& from, int at, int count) {
  for (int source = 0; source < 2; ++source) {
    const int begin = std::max(at, 16 * source), end = std::min(at + count, 16 * source + 16);
    for (int half = 0; half < 2 && begin < end; ++half) {
      const std::uint16_t mask = maskInHalf(begin - at + target, end - begin, half);
      const auto shift = static_cast<std::int8_t>(at - target + 16 * (half - source));
      if (mask != 0) to[half].take(from[source], {.mask = mask, .shift = shift});
    }
  }
}

void repeatBit(Halves& to, int target, int count, const Halves& from, int bit) {
  for (int half = 0; half < 2; ++half)
    if (const std::uint16_t mask = maskInHalf(target, count, half))
      to[half].take(from[bit / 16],
                    {0, mask, static_cast<std::int8_t>(bit % 16), Piece::kRepeated});
}

Value packHalves(Graph& graph, const Halves& halves) {
  return pack(graph.codeOf(halves[0]), graph.codeOf(halves[1]));
}

/// A bit that depends on one bit of data is that bit or its inverse. Others need a node.
Code logicOfHalves(Graph& graph, std::uint8_t table, const std::array<Code, 3>& codes) {
  const std::array<Mix, 3> mixes{graph.mixOf(codes[0]), graph.mixOf(codes[1]),
                                 graph.mixOf(codes[2])};
  // Result k has each operand's data bits set to its bit of k.
  std::array<std::uint16_t, 8> results{};
  for (int k = 0; k < 8; ++k) {
    const auto operand = [&](int i) -> std::uint32_t {
      return mixes[i].ones | ((k >> (2 - i) & 1) != 0 ? mixes[i].dataMask() : 0);
    };
    results[k] = static_cast<std::uint16_t>(logicOf(table, operand(0), operand(1), operand(2)));
  }
  std::array<std::uint16_t, 3> matters{};
  for (int i = 0; i < 3; ++i)
    for (int k = 0; k < 8; ++k) matters[i] |= results[k] ^ results[k ^ 4 >> i];
  const std::uint16_t several =
      (matters[0] & (matters[1] | matters[2])) | (matters[1] & matters[2]);

  Mix result;
  result.ones = results[0] & ~(matters[0] | matters[1] | matters[2]);
  for (int i = 0; i < 3; ++i) {
    const std::uint16_t alone = matters[i] & ~several;
    if (const std::uint16_t mask = alone & ~results[0]) result.take(mixes[i], {.mask = mask});
    if (const std::uint16_t mask = alone & results[0])
      result.take(mixes[i], {.mask = mask, .flags = Piece::kInverted});
  }
  if (several == 0) return graph.codeOf(result);

  std::array<Value, 3> operands{};
  Code taint = 0;
  for (int i = 0; i < 3; ++i) {
    Mix needed;
    needed.take(mixes[i],
                {.mask = static_cast<std::uint16_t>(several & (matters[i] | mixes[i].ones))});
    operands[i] = pack(graph.codeOf(needed));
    taint = worseTaint(taint, graph.taintOf(operands[i]));
  }
  if (taint != 0) {
    result.add({taint, several});
  } else {
    result.add({lowCode(graph.makeLogic(table, operands)), several});
  }
  return graph.codeOf(result);
}

/// y, if `mixed` was made as x ^ y.
std::optional<Code> unmixedHalf(const Graph& graph, Code x, Code mixed) {
  if (isConstant(x) && isConstant(mixed)) return kConstantCodes | (x ^ mixed);
  const Mix mix = graph.mixOf(mixed);
  if (mix.ones != 0 || mix.pieces().size() != 1) return std::nullopt;
  const Piece& piece = mix.pieces()[0];
  if (piece.shift != 0 || piece.flags != 0 || !isNode(piece.source)) return std::nullopt;
  const Node& node = graph.node(piece.source);
  if (node.label != labelOf(NodeKind::Logic, Scalar::U16, kXorTable)) return std::nullopt;
  const int own = node.operands[0] == pack(x) ? 0 : 1;
  if (node.operands[own] != pack(x) || graph.mixOf(x).dataMask() != piece.mask) return std::nullopt;
  return lowCode(node.operands[1 - own]);
}

/// x ^ mixed, if x cancels. Triton's sort swaps by x ^ (x ^ y), or by x ^ (swap ? x ^ y : 0).
std::optional<Value> unmixed(Store& store, Value x, Value mixed) {
  const Node* node = store.graph().wholeNode(mixed);
  if (node != nullptr && node->kind() == NodeKind::Arithmetic && node->opcode() == Opcode::Select &&
      program::bitsOf(node->type()) <= 32) {
    const auto [a, b, predicate] = node->operands;
    const bool fits = store.extract(x, 0, program::bitsOf(node->type())) == x;
    const auto y = (a == 0 || b == 0) && fits ? unmixed(store, x, a | b) : std::nullopt;
    if (!y) return std::nullopt;
    return store.apply(node->operation(), a == 0 ? x : *y, a == 0 ? *y : x, predicate);
  }
  if (isAccumulator(mixed)) return std::nullopt;
  const std::optional<Code> low = unmixedHalf(store.graph(), store.half(x, 0), lowCode(mixed));
  const auto high =
      low ? unmixedHalf(store.graph(), store.half(x, 1), highCode(mixed)) : std::nullopt;
  return high ? std::optional(pack(*low, *high)) : std::nullopt;
}

}  // namespace

Value Graph::makeLogic(std::uint8_t table, std::array<Value, 3> operands) {
  // Both lanes of a butterfly must get one node for a & b and b & a.
  if (logicOf(table, 0xcc, 0xf0, 0xaa) % 256 == table && operands[0] > operands[1])
    std::swap(operands[0], operands[1]);
  const auto [a, b, c] = operands;
  const Value node = make(labelOf(NodeKind::Logic, Scalar::U16, table), a, b, c);
  if (isKnown(a) && isKnown(b) && isKnown(c))
    setKnownBits(node,
                 logicOf(table, knownBits(a, 16), knownBits(b, 16), knownBits(c, 16)) & 0xffff);
  return node;
}

Value Store::extract(Value value, int at, int count) {
  if (isNumber(value)) return value >> at & lowMask(count);
  if (count == 32) return value;
  if (count == 16 && at % 16 == 0) return pack(half(value, at / 16));
  if (at % 16 + count <= 16) {
    Mix field;
    field.take(graph_->mixOf(half(value, at / 16)),
               {.mask = maskInHalf(0, count, 0), .shift = static_cast<std::int8_t>(at % 16)});
    return pack(graph_->codeOf(field));
  }
  Halves result;
  copyBits(result, 0, halvesOf(*this, value), at, count);
  return packHalves(*graph_, result);
}

Value Store::signExtend(Value value, int from, int to) {
  const Halves source = halvesOf(*this, value);
  Halves result;
  copyBits(result, 0, source, 0, from);
  repeatBit(result, from, to - from, source, from - 1);
  return packHalves(*graph_, result);
}

Value Store::insert(Value into, Value field, int at, int count) {
  if (count == 32) return field;
  if (count == 16 && at == 0) return pack(half(field, 0), half(into, 1));
  if (count == 16 && at == 16) return pack(half(into, 0), half(field, 0));
  const Halves around = halvesOf(*this, into);
  Halves result;
  copyBits(result, 0, around, 0, at);
  copyBits(result, at, halvesOf(*this, field), 0, count);
  copyBits(result, at + count, around, at + count, 32 - at - count);
  return packHalves(*graph_, result);
}

std::vector<Value> Store::withoutPadding(std::span<const Value> words, int at, int count) {
  std::vector<Value> packed;
  Halves word;
  int filled = 0;
  for (const Value padded : words) {
    const Halves from = halvesOf(*this, padded);
    for (int first = at; first < 32; first += 8) {
      const int fits = std::min(count, 32 - filled);
      copyBits(word, filled, from, first, fits);
      filled += fits;
      if (filled < 32) continue;
      packed.push_back(packHalves(*graph_, word));
      word = Halves();
      filled = count - fits;
      copyBits(word, 0, from, first + fits, filled);
    }
  }
  if (filled > 0) packed.push_back(packHalves(*graph_, word));
  return packed;
}

Value Store::logic(std::uint8_t table, Value a, Value b, Value c) {
  if (table == kXorTable && !isNumber(a) && !isNumber(b)) {
    if (const std::optional<Value> other = unmixed(*this, a, b)) return *other;
    if (const std::optional<Value> other = unmixed(*this, b, a)) return *other;
  }
  std::array<Code, 2> result{};
  for (int i = 0; i < 2; ++i) {
    const std::array<Code, 3> codes{half(a, i), half(b, i), half(c, i)};
    result[i] = std::ranges::all_of(codes, isConstant)
                    ? kConstantCodes | (logicOf(table, codes[0], codes[1], codes[2]) & 0xffff)
                    : logicOfHalves(*graph_, table, codes);
  }
  return pack(result[0], result[1]);
}

Value Store::permute(Value a, Value b, std::uint32_t selector) {
  const auto codeOfByte = [&](std::uint32_t byte) { return half(byte < 4 ? a : b, byte / 2 % 2); };
  std::array<Code, 2> result{};
  for (int i = 0; i < 2; ++i) {
    const std::uint32_t low = selector >> 8 * i & 15, high = selector >> (8 * i + 4) & 15;
    if (low % 2 == 0 && low < 8 && high == low + 1) {
      result[i] = codeOfByte(low);
      continue;
    }
    Mix mix;
    for (const auto& [choice, at] : {std::pair{low, 0}, std::pair{high, 8}}) {
      const int from = 8 * static_cast<int>(choice % 2);
      const bool sign = choice >= 8;
      mix.take(graph_->mixOf(codeOfByte(choice % 8)),
               {0, maskInHalf(at, 8, 0), static_cast<std::int8_t>(sign ? from + 7 : from - at),
                sign ? Piece::kRepeated : std::uint8_t{0}});
    }
    result[i] = graph_->codeOf(mix);
  }
  return pack(result[0], result[1]);
}

}  // namespace layoutcheck::tensors
