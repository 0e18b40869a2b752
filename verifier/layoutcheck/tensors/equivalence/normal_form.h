// Rewrites Values so that what a compiler is free to change does not show: the order of a sum, of a
// maximum or of an xor, fused multiply-adds, the way round that a test is put, folded constants.
//
// Every rule holds in exact arithmetic, also of infinities and NaNs, so equal results are a proof.
// It knows far fewer equalities than the algebra, but follows any bits, and takes linear time.
#pragma once

#include <layoutcheck/tensors/equivalence/inlined_calls.h>

#include <set>
#include <vector>

namespace layoutcheck::tensors {

class NormalForm final : public WithCalls {
 public:
  /// Thrown where long sums are shared so widely that writing each out would be slow.
  struct TooLarge {};

  /// The reference comes first, and fills `constants` with the f32s that it computes from no data.
  /// For the other side, a constant within rounding of one of those is that one.
  NormalForm(const Graph& from, Store& to, InlinedCalls* calls, Patience& patience,
             std::set<float>& constants, bool isReference);

  Value of(Value value, bool isSingle) { return settled(value, Rewriting::of(value), isSingle); }

 private:
  /// The label of a node that joins operands in any order, or 0.
  using Group = std::uint32_t;
  static Group groupOf(const Node& node);

  WideValue redoOther(Code code, const Node& node) override;
  WideValue resultOf(Code node) override;
  Value word(Value value) override;
  Value plus(Value call, Value addend) override;
  Value absolute(Value x, Scalar type) override;

  const Node* openNode(Value value, Group group);
  bool endsInConstants(Value accumulator);
  std::optional<WideValue> folded(const Node& node);
  Value settled(Value original, Value result, bool isSingle);
  WideValue operand(Value value, Scalar type);
  WideValue joined(Group group, std::vector<Value> waiting, std::vector<WideValue> leaves = {});
  void open(const Node& node, std::vector<Value>& waiting, std::vector<WideValue>& leaves);
  WideValue summed(Scalar type, const std::vector<WideValue>& leaves);
  WideValue added(Scalar type, WideValue a, WideValue b);
  WideValue chained(Group group, std::vector<WideValue>& leaves);

  // On what is in normal form already.
  WideValue make(Opcode opcode, Scalar type, WideValue a, WideValue b = {});
  WideValue negated(Scalar type, WideValue x);
  bool takeSign(Scalar type, WideValue& x);
  WideValue product(Scalar type, WideValue a, WideValue b);
  bool hasClearSign(Value x);
  std::optional<Value> anyBitOf(Value x);
  Scalar widened(Scalar type, WideValue& x);
  WideValue compared(Operation operation, WideValue a, WideValue b);
  WideValue selected(const Operation& operation, WideValue a, WideValue b, Value condition);
  WideValue arithmetic(const Node& node);

  std::set<float>& constants_;
  bool isReference_;
  Memo<WideValue> joined_;  ///< by node, or by accumulator
  std::int64_t allowance_;
};

}  // namespace layoutcheck::tensors
