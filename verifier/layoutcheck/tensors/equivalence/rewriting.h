// Does the operations behind some Values again, in another store. As it stands that copies them.
#pragma once

#include <layoutcheck/tensors/graph/graph.h>
#include <layoutcheck/tensors/graph/walk.h>
#include <layoutcheck/tensors/store.h>

namespace layoutcheck::tensors {

class Rewriting {
 public:
  Rewriting(const Graph& from, Store& to);
  Rewriting(const Rewriting&) = delete;
  Rewriting& operator=(const Rewriting&) = delete;
  virtual ~Rewriting() = default;

  /// It must not be tainted, unless by bits of a mix.
  Value of(Value value);

 protected:
  /// Whether nothing below the part needs to be looked at.
  virtual bool stopsAt(Part /*part*/) { return false; }
  virtual Code inputHalf(Code code) { return code; }
  /// Called once for each node, after those below it.
  virtual WideValue redo(Code code, const Node& node);

  // These need the nodes below to be done.
  virtual WideValue resultOf(Code node) { return *done_.find(node); }
  virtual Value word(Value value);
  WideValue operandOf(const Node& node, int which);

  /// Whether multiply-adds of single f32s have built the accumulator.
  bool isScalarSum(Value accumulator) const;
  /// Of such a one, the two Values of each product.
  std::vector<std::pair<Value, Value>> productsOf(Value accumulator) const;

  const Graph& from_;
  Store& to_;
  Memo<WideValue> done_;  ///< by node or list

 private:
  Code half(Code code);
  Item itemOf(Item item);
  ListId listOf(ListId list) { return list == 0 ? 0 : static_cast<ListId>(done_.find(list)->low); }

  Graph& graph_;  ///< of `to_`
  Walk walk_;
  Memo<VectorId> vectors_;
};

}  // namespace layoutcheck::tensors
