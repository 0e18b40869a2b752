#include <layoutcheck/symbolic/composition.h>

#include <algorithm>

namespace layoutcheck::symbolic {

using logic::Node;
using logic::Op;

std::optional<logic::Term> innerValueOf(const logic::Terms& value, const logic::Terms& point) {
  constexpr std::size_t kMostNodes = 512;
  const std::vector<const Node*> nodes = logic::nodesUnder(value);
  if (nodes.empty() || nodes.size() > kMostNodes) return std::nullopt;
  const auto dependsWithout = [&](const Node* cut) {
    std::vector<bool> depends(nodes.back()->id + 1);
    const auto isMarked = [&](const Node* node) { return node && depends[node->id]; };
    for (const Node* node : nodes)
      depends[node->id] =
          node != cut && (std::ranges::any_of(node->operands, isMarked) ||
                          std::ranges::find(point, node, &logic::Term::node) != point.end());
    return std::ranges::any_of(value, isMarked, &logic::Term::node);
  };
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    const Node& node = **at;
    const bool divides =
        (node.op == Op::Div || node.op == Op::Mod) && !node.operand(1).range.single();
    if (divides && node.operand(0).operands[0] && !dependsWithout(&node.operand(0)))
      return logic::Term(node.operand(0));
  }
  return std::nullopt;
}

}  // namespace layoutcheck::symbolic
