// Visits what a Value is made of, operands first. Chains may be millions long, so nothing recurses.
#pragma once

#include <layoutcheck/tensors/graph/graph.h>

#include <cstdint>
#include <vector>

namespace layoutcheck::tensors {

/// A node or a list.
struct Part {
  bool isList = false;
  std::uint32_t id = 0;  ///< the node's first code, or the ListId
};

class Walk {
 public:
  explicit Walk(const Graph& graph) : graph_(graph) {}

  /// Calls `visit` on each part that is not `done`, which must make it so.
  template <class Done, class Visit>
  void from(Value root, const Done& done, const Visit& visit) {
    waiting_.clear();
    pushValue(root);
    while (!waiting_.empty()) {
      const auto [part, opened] = waiting_.back();
      if (opened || done(part)) {
        waiting_.pop_back();
        if (opened) visit(part);
      } else {
        waiting_.back().opened = true;
        pushOperands(part);
      }
    }
  }

 private:
  struct Step {
    Part part;
    bool opened = false;
  };

  void pushCode(Code code) {
    if (isNode(code)) {
      waiting_.push_back({{false, code & ~Code{1}}});
    } else if (code >= kStoreCodes && !isInput(code)) {
      const Mix mix = graph_.mixOf(code);
      for (const Piece& piece : mix.pieces()) pushCode(piece.source);
    }
  }
  void pushList(ListId list) {
    if (list != 0) waiting_.push_back({{true, list}});
  }
  void pushValue(Value value) {
    if (isAccumulator(value)) {
      pushList(listOfA(value));
      pushList(listOfB(value));
    } else {
      pushCode(lowCode(value));
      pushCode(highCode(value));
    }
  }
  void pushItem(Item item) {
    if (item >= kNodeCodes) return pushCode(item);
    const Vector vector = graph_.vector(item);
    for (const Codes& part : {vector.codes, vector.metadata, vector.scales})
      for (int i = 0; i < part.count; ++i) pushCode(part[i]);
  }
  void pushOperands(Part part) {
    if (part.isList) {
      pushItem(graph_.list(part.id).item);
      return pushList(graph_.list(part.id).before);
    }
    const Node& node = graph_.node(part.id);
    for (const Value operand : node.operands) pushValue(operand);
    if (node.kind() != NodeKind::Dot) return;
    pushItem(static_cast<Item>(node.operands[1]));
    pushItem(static_cast<Item>(node.operands[2]));
  }

  const Graph& graph_;
  std::vector<Step> waiting_;
};

}  // namespace layoutcheck::tensors
