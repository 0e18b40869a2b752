// Does the operations behind some Values again, on other operands.
#include <layoutcheck/support/error.h>
#include <layoutcheck/tensors/graph/graph.h>
#include <layoutcheck/tensors/graph/walk.h>
#include <layoutcheck/tensors/store.h>

#include <unordered_map>

namespace layoutcheck::tensors {

namespace {

class Substitution {
 public:
  Substitution(const Graph& from, Store& store, Graph& to, std::span<const Code> inputs)
      : from_(from), store_(store), to_(to), inputs_(inputs), walk_(from) {}

  Value of(Value value) {
    walk_.from(
        value, [&](Part part) { return done_.contains(part.id); },
        [&](Part part) { done_[part.id] = part.isList ? WideValue{} : redo(from_.node(part.id)); });
    return word(value);
  }

 private:
  Code half(Code code) {
    if (isInput(code)) return inputs_[code - kInputCodes];
    if (isNode(code)) return store_.half(done_.at(code & ~Code{1}).low, static_cast<int>(code % 2));
    if (code < kStoreCodes) return code;
    const Mix mix = from_.mixOf(code);
    Mix result;
    result.ones = mix.ones;
    for (const Piece& piece : mix.pieces()) result.take(to_.mixOf(half(piece.source)), piece);
    return to_.codeOf(result);
  }

  Value word(Value value) {
    if (isAccumulator(value)) return sumOfProducts(listOfA(value), listOfB(value));
    if (from_.wholeNode(value) != nullptr) return done_.at(lowCode(value)).low;
    const Code low = half(lowCode(value));
    return pack(low, half(highCode(value)));
  }

  Value factor(Item item) {
    if (item >= kNodeCodes) return word(wholeWord(item));
    const Vector vector = from_.vector(item);
    if (vector.kind != VectorKind::Single) refuseProduct();
    return word(pack(vector.codes[0], vector.codes[1]));
  }

  Value sumOfProducts(ListId a, ListId b) {
    std::vector<Item> left, right;
    from_.appendItems(a, left);
    from_.appendItems(b, right);
    Value sum = 0;
    for (std::size_t i = 0; i < left.size(); ++i) {
      const Value first = factor(left[i]);
      sum = store_.apply({Opcode::MultiplyAdd, Scalar::F32, Scalar::F32}, first, factor(right[i]),
                         sum);
    }
    return sum;
  }

  WideValue redo(const Node& node) {
    const auto [a, b, c] = node.operands;
    switch (node.kind()) {
      case NodeKind::Arithmetic: break;
      case NodeKind::Logic:
        return {store_.extract(store_.logic(node.table(), word(a), word(b), word(c)), 0, 16)};
      case NodeKind::HighWord: return {done_.at(lowCode(a)).high};
      case NodeKind::Pair: return {word(a), word(b)};
      case NodeKind::Accumulator: return {word(a)};
      case NodeKind::Call: return {store_.call(node.table(), word(a), word(b))};
      default: refuseProduct();
    }
    const Operation operation = node.operation();
    std::array<WideValue, 3> operands{};
    for (int i = 0; i < program::operandCount(operation.opcode); ++i) {
      const bool wide = program::bitsOf(program::operandType(operation, i)) == 64;
      operands[i] = wide ? done_.at(lowCode(node.operands[i])) : WideValue{word(node.operands[i])};
    }
    return store_.applyWide(operation, operands[0], operands[1], operands[2]);
  }

  [[noreturn]] static void refuseProduct() {
    throw Undecided{"A matrix product cannot be applied to single elements."};
  }

  const Graph& from_;
  Store& store_;
  Graph& to_;
  std::span<const Code> inputs_;
  Walk walk_;
  std::unordered_map<std::uint32_t, WideValue> done_;  ///< by node or list
};

}  // namespace

void Store::substitute(const Store& from, std::span<const Code> inputs, std::span<Value> values) {
  Substitution substitution(*from.graph_, *this, *graph_, inputs);
  for (Value& value : values) value = substitution.of(value);
}

Value Store::call(std::uint8_t function, Value a, Value b) {
  if (const Code taint = worseTaint(taintOf(a), taintOf(b))) return pack(taint, taint);
  return graph_->make(labelOf(NodeKind::Call, Scalar::F32, function), a, b);
}

}  // namespace layoutcheck::tensors
