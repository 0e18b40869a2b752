#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/tensors/algebra/float_format.h>
#include <layoutcheck/tensors/compare/replay.h>
#include <layoutcheck/tensors/library.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace layoutcheck::tensors {

using program::isFloat;
using program::numberOf;
using program::Rounding;

Replay::Replay(const Graph& graph, const Buffers& buffers, Inputs inputs, int shake,
               Patience& patience)
    : graph_(graph),
      buffers_(buffers),
      inputs_(std::move(inputs)),
      shake_(shake),
      patience_(patience),
      walk_(graph) {}

bool Replay::roundsUp(std::uint64_t step) const {
  return (mixHash(mixHash((shake_ + 1) / 2, step), 0) + shake_) % 2 != 0;
}

std::uint64_t Replay::bitsOf(ElementWords element, int width) {
  const std::uint64_t low = word(element.words.low);
  return (std::uint64_t{word(element.words.high)} << 32 | low) >> element.at & lowMask(width);
}

std::uint32_t Replay::word(Value value) {
  walk_.from(
      value, [&](Part part) { return done_.find(part.id) != nullptr; },
      [&](Part part) {
        patience_.spend(4);
        done_.set(part.id, part.isList ? 0 : evaluate(part.id));
      });
  return static_cast<std::uint32_t>(operand(value, 32));
}

std::uint16_t Replay::inputHalf(Code code) {
  const BufferId id = buffers_.ownerOf(code);
  const int width = program::bitsOf(buffers_[id].type);
  const std::int64_t first = std::int64_t{code - buffers_.firstCode(id)} * 16,
                     end = buffers_[id].extent();
  std::uint64_t bits = 0;
  for (std::int64_t offset = first / width; offset * width < first + 16 && offset < end; ++offset) {
    const std::int64_t at = offset * width - first;
    bits |= at >= 0 ? inputs_(id, offset) << at : inputs_(id, offset) >> -at;
  }
  return static_cast<std::uint16_t>(bits);
}

std::uint16_t Replay::half(Code code) {
  if (isInput(code)) return inputHalf(code);
  if (isNode(code))
    return static_cast<std::uint16_t>(*done_.find(code & ~Code{1}) >> 16 * (code % 2));
  if (isTaint(code)) return 0;
  const Mix mix = graph_.mixOf(code);
  Mix result;
  result.ones = mix.ones;
  for (const Piece& piece : mix.pieces())
    result.take(graph_.mixOf(kConstantCodes | half(piece.source)), piece);
  return result.ones;
}

std::uint64_t Replay::operand(Value value, int width) {
  if (isNumber(value)) return value;
  if (width == 64) return *done_.find(lowCode(value));
  if (!isAccumulator(value))
    return half(lowCode(value)) | std::uint64_t{half(highCode(value))} << 16;
  return done_.get(value, [&] {
    const Elements& a = elementsOf(listOfA(value));
    return accumulate(0, a, elementsOf(listOfB(value)), a.isFloat ? Scalar::F32 : Scalar::S32,
                      value);
  });
}

std::uint64_t Replay::evaluate(Code code) {
  const Node& node = graph_.node(code);
  const auto [a, b, c] = node.operands;
  switch (node.kind()) {
    case NodeKind::Arithmetic: return arithmetic(code, node);
    case NodeKind::Logic:
      return logicOf(node.table(), operand(a, 16), operand(b, 16), operand(c, 16)) & 0xffff;
    case NodeKind::HighWord: return operand(a, 64) >> 32;
    case NodeKind::Pair: return operand(a, 32) | operand(b, 32) << 32;
    case NodeKind::Accumulator: return operand(a, 32);
    case NodeKind::Call: return call(code, node);
    case NodeKind::Dot: break;
  }
  Elements row, column;
  append(static_cast<Item>(b), row);
  append(static_cast<Item>(c), column);
  return accumulate(operand(a, 32), row, column, node.type(), code);
}

std::uint64_t Replay::arithmetic(Code code, const Node& node) {
  Operation operation = node.operation();
  std::array<std::uint64_t, 3> operands{};
  for (int i = 0; i < program::operandCount(operation.opcode); ++i) {
    const Scalar type = program::operandType(operation, i);
    operands[i] = operand(node.operands[i], program::bitsOf(type));
    if (shake_ == 0 || !isFloat(type) || !isNumber(node.operands[i])) continue;
    const double value = numberOf(type, operands[i]);
    if (value != std::floor(value) && (operands[i] & lowMask(formatOf(type).fractionBits / 2)) != 0)
      operands[i] += roundsUp(operands[i]) ? 1 : -1;
  }
  // A step that rounds down or up does so on purpose.
  const bool directed = operation.rounding == Rounding::Down || operation.rounding == Rounding::Up;
  if (shake_ != 0 && isFloat(operation.type) && operation.opcode != Opcode::RoundToInteger &&
      !directed)
    operation.rounding = roundsUp(code) ? Rounding::Up : Rounding::Down;
  const auto result = program::evaluate(operation, operands[0], operands[1], operands[2]);
  if (!result) overflowed_ = true;
  if (isFloat(operation.type)) noteRange(operation, operands, *result);
  return result.value_or(0);
}

std::uint64_t Replay::call(Code code, const Node& node) {
  const double a = numberOf(Scalar::F32, operand(node.operands[0], 32));
  const double b = numberOf(Scalar::F32, operand(node.operands[1], 32));
  const double result = libraryFunctions()[node.table()].evaluate(a, b);
  if (std::isfinite(a) && std::abs(result) > formatOf(Scalar::F32).largest) overflowed_ = true;
  return program::roundTo(Scalar::F32, result,
                          shake_ == 0      ? Rounding::NearestEven
                          : roundsUp(code) ? Rounding::Up
                                           : Rounding::Down);
}

void Replay::noteRange(const Operation& operation, const std::array<std::uint64_t, 3>& operands,
                       std::uint64_t result) {
  const double size = std::abs(numberOf(operation.type, result));
  const FloatFormat& format = formatOf(operation.type);
  if (size >= std::ldexp(1, format.leastExponent) && size < format.largest) return;
  Operation wide = operation;
  wide.type = wide.source = Scalar::F64;
  wide.flushSubnormals = wide.finite = false;
  std::array<std::uint64_t, 3> widened{};
  for (int i = 0; i < program::operandCount(operation.opcode); ++i) {
    const double value = numberOf(operation.source, operands[i]);
    if (!std::isfinite(value)) return;
    widened[i] = std::bit_cast<std::uint64_t>(value);
  }
  const double exact =
      std::abs(std::bit_cast<double>(*program::evaluate(wide, widened[0], widened[1], widened[2])));
  // A double tells what was lost, unless the result is beyond its range too.
  const bool beyond =
      operation.opcode == Opcode::Exp2 ||
      (operation.type == Scalar::F64 && widened[0] << 1 != 0 && widened[1] << 1 != 0);
  if (exact > format.largest ? std::isfinite(exact) || beyond : beyond && std::isinf(exact))
    overflowed_ = true;
  if (exact < format.largest && size < 1 && (exact != size || beyond)) underflowed_ = true;
}

void Replay::append(Item item, Elements& elements) {
  const Vector vector = item >= kNodeCodes
                            ? Vector{VectorKind::Single, Scalar::F32, {nullptr, 2, item, 1}}
                            : graph_.vector(item);
  const auto field = [&](const Codes& codes, int index, int width) {
    std::uint64_t bits = 0;
    for (int i = ((index + 1) * width - 1) / 16; i >= index * width / 16; --i)
      bits = bits << 16 | half(codes[i]);
    return bits >> index * width % 16 & lowMask(width);
  };
  // What a tf32 multiply cuts off is rounding, which a refutation must not rest on.
  const Scalar type = vector.type == Scalar::TF32 ? Scalar::F32 : vector.type;
  const auto stored = [&](int index) {
    return numberOf(type, field(vector.codes, index, program::bitsOf(type)));
  };
  // Nor must it rest on what a device makes of a sign that should be clear.
  const Scalar scaleType = vector.scaleType == Scalar::UE4M3 ? Scalar::E4M3 : vector.scaleType;
  const auto scaleAt = [&](int i) {
    if (vector.scales.count == 0) return 1.0;
    return numberOf(scaleType, half(vector.scales[i / (vector.denseSize() / vector.scales.count)]));
  };
  for (int i = 0; i < vector.denseSize(); ++i) {
    int index = i;
    if (vector.kind == VectorKind::Sparse) {
      const Vector::Choice choice = vector.choiceAt(i);
      const auto places = static_cast<int>(field(vector.metadata, choice.group, 4));
      index = places % 4 == choice.place   ? choice.first
              : places / 4 == choice.place ? choice.second
                                           : -1;
    }
    elements.values.push_back((index < 0 ? 0 : stored(index)) * scaleAt(i));
  }
  patience_.spend(vector.size());
  elements.ends.push_back(static_cast<std::uint32_t>(elements.values.size()));
  elements.isFloat = isFloat(type);
}

const Replay::Elements& Replay::elementsOf(ListId list) {
  if (const auto known = lists_.find(list); known != lists_.end()) return known->second;
  std::vector<Item> items;
  graph_.appendItems(list, items);
  Elements elements;
  for (const Item item : items) append(item, elements);
  return lists_[list] = std::move(elements);
}

// One instruction's products are summed exactly, and then rounded once.
std::uint64_t Replay::accumulate(std::uint64_t start, const Elements& a, const Elements& b,
                                 Scalar type, std::uint64_t seed) {
  patience_.spend(std::ssize(a.ends) / 2);
  double sum = numberOf(type, start);
  std::size_t i = 0;
  for (const std::uint32_t end : a.ends) {
    for (; i < end && i < b.values.size(); ++i) sum += a.values[i] * b.values[i];
    if (!isFloat(type) ||
        (type == Scalar::F32 && std::abs(sum) < 0x1p127 && static_cast<float>(sum) == sum))
      continue;
    if (std::isfinite(sum) && std::abs(sum) > formatOf(type).largest) overflowed_ = true;
    const Rounding rounding = shake_ == 0                    ? Rounding::NearestEven
                              : roundsUp(mixHash(seed, end)) ? Rounding::Up
                                                             : Rounding::Down;
    patience_.spend(2);
    sum = numberOf(type, program::roundTo(type, sum, rounding));
  }
  if (isFloat(type)) return program::roundTo(type, sum);
  return std::abs(sum) < 0x1p62 ? static_cast<std::uint32_t>(static_cast<std::int64_t>(sum)) : 0;
}

}  // namespace layoutcheck::tensors
