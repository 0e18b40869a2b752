#include <layoutcheck/tensors/equivalence/rewriting.h>

namespace layoutcheck::tensors {

// A store shows its graph as const so that only this room changes it.
Rewriting::Rewriting(const Graph& from, Store& to)
    : from_(from), to_(to), graph_(const_cast<Graph&>(to.graph())), walk_(from) {}

Value Rewriting::of(Value value) {
  walk_.from(
      value, [&](Part part) { return stopsAt(part) || done_.find(part.id) != nullptr; },
      [&](Part part) {
        if (!part.isList) return done_.set(part.id, redo(part.id, from_.node(part.id)));
        const ListCell& cell = from_.list(part.id);
        done_.set(part.id, {graph_.extend(listOf(cell.before), itemOf(cell.item))});
      });
  return word(value);
}

Code Rewriting::half(Code code) {
  if (isInput(code)) return inputHalf(code);
  if (isNode(code)) return to_.half(resultOf(code & ~Code{1}).low, static_cast<int>(code % 2));
  if (code < kStoreCodes) return code;
  const Mix mix = from_.mixOf(code);
  Mix result;
  result.ones = mix.ones;
  for (const Piece& piece : mix.pieces()) result.take(graph_.mixOf(half(piece.source)), piece);
  return graph_.codeOf(result);
}

Value Rewriting::word(Value value) {
  if (isNumber(value)) return value;
  if (isAccumulator(value)) return accumulator(listOf(listOfA(value)), listOf(listOfB(value)));
  if (from_.wholeNode(value) != nullptr) return resultOf(lowCode(value)).low;
  const Code low = half(lowCode(value));
  return pack(low, half(highCode(value)));
}

Item Rewriting::itemOf(Item item) {
  if (item >= kNodeCodes) {
    const Value factor = word(wholeWord(item));
    if (isWholeWord(factor)) return lowCode(factor);
    return graph_.makeVector(VectorKind::Single, Scalar::F32,
                             std::array{to_.half(factor, 0), to_.half(factor, 1)});
  }
  return vectors_.get(item, [&] {
    const Vector vector = from_.vector(item);
    std::vector<Code> codes;
    for (const Codes& part : {vector.codes, vector.metadata})
      for (int i = 0; i < part.count; ++i) codes.push_back(half(part[i]));
    const VectorId copy = graph_.makeVector(vector.kind, vector.type, codes, vector.metadata.count);
    codes.clear();
    for (int i = 0; i < vector.scales.count; ++i) codes.push_back(half(vector.scales[i]));
    return codes.empty() ? copy : graph_.makeScaled(copy, vector.scaleType, codes);
  });
}

bool Rewriting::isScalarSum(Value accumulator) const {
  for (ListId list = listOfA(accumulator); list != 0; list = from_.list(list).before) {
    const Item item = from_.list(list).item;
    if (item < kNodeCodes && from_.vector(item).kind != VectorKind::Single) return false;
  }
  return true;
}

std::vector<std::pair<Value, Value>> Rewriting::productsOf(Value accumulator) const {
  const auto factor = [&](ListId list) {
    const Item item = from_.list(list).item;
    if (item >= kNodeCodes) return wholeWord(item);
    const Codes codes = from_.vector(item).codes;
    return pack(codes[0], codes[1]);
  };
  std::vector<std::pair<Value, Value>> products;
  for (ListId a = listOfA(accumulator), b = listOfB(accumulator); a != 0 && b != 0;
       a = from_.list(a).before, b = from_.list(b).before)
    products.emplace_back(factor(a), factor(b));
  return products;
}

WideValue Rewriting::operandOf(const Node& node, int which) {
  const Operation operation = node.operation();
  if (which >= program::operandCount(operation.opcode)) return {};
  const Value value = node.operands[which];
  const bool wide = program::bitsOf(program::operandType(operation, which)) == 64;
  return wide ? resultOf(lowCode(value)) : WideValue{word(value)};
}

WideValue Rewriting::redo(Code /*code*/, const Node& node) {
  const auto [a, b, c] = node.operands;
  switch (node.kind()) {
    case NodeKind::Arithmetic: break;
    case NodeKind::Logic:
      return {to_.extract(to_.logic(node.table(), word(a), word(b), word(c)), 0, 16)};
    case NodeKind::HighWord: return {resultOf(lowCode(a)).high};
    case NodeKind::Pair: return {word(a), word(b)};
    case NodeKind::Accumulator: return {word(a)};
    case NodeKind::Call: return {to_.call(node.table(), word(a), word(b))};
    case NodeKind::Dot: {
      const VectorId row = itemOf(static_cast<Item>(b)), column = itemOf(static_cast<Item>(c));
      Value sum = word(a);
      to_.multiply(node.type(), {&row, 1}, {&column, 1}, {&sum, 1});
      return {sum};
    }
  }
  const std::array operands{operandOf(node, 0), operandOf(node, 1), operandOf(node, 2)};
  return to_.applyWide(node.operation(), operands[0], operands[1], operands[2]);
}

namespace {

class Substitution final : public Rewriting {
 public:
  Substitution(const Graph& from, Store& to, std::span<const Code> inputs)
      : Rewriting(from, to), inputs_(inputs) {}

 private:
  Code inputHalf(Code code) override { return inputs_[code - kInputCodes]; }

  std::span<const Code> inputs_;
};

}  // namespace

void Store::substitute(const Store& from, std::span<const Code> inputs, std::span<Value> values) {
  Substitution substitution(*from.graph_, *this, inputs);
  for (Value& value : values) value = substitution.of(value);
}

Value Store::call(std::uint8_t function, Value a, Value b) {
  if (const Code taint = worseTaint(taintOf(a), taintOf(b))) return pack(taint, taint);
  return graph_->make(labelOf(NodeKind::Call, Scalar::F32, function), a, b);
}

}  // namespace layoutcheck::tensors
