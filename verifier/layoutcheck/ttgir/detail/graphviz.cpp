#include <fmt/core.h>
#include <layoutcheck/ttgir/detail/graphviz.h>

#include <set>

namespace layoutcheck::ttgir {
namespace {

std::string dotString(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    if (c == '\n' || c == '&') {
      quoted += c == '&' ? "&amp;" : "\\n";
    } else {
      quoted += static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? ' ' : c;
    }
  }
  return quoted + '"';
}

std::string nodeLabel(const Module& module, const FlowNode& node, Index index) {
  const bool value = index < static_cast<Index>(module.values.size());
  std::string label(value ? module.values[index].name : "");
  if (node.op == kNoIndex) return label;
  const Operation& op = module.ops[node.op];
  label += fmt::format("{}{}, line {}",
                       !value          ? ""
                       : node.argument ? " of "
                                       : " = ",
                       op.name, op.start.line);
  constexpr std::size_t kLongestType = 80;
  if (node.tensor) label.append("\n").append(node.type.substr(0, kLongestType));
  return node.type.size() > kLongestType ? label + "..." : label;
}

}  // namespace

std::string drawFlow(const Module& module, const Flow& flow, const std::string& title,
                     const std::vector<FlowEdge>& edges,
                     const std::unordered_map<Index, std::string>& captions) {
  std::set<Index> nodes;
  std::string arrows;
  for (const FlowEdge& edge : edges) {
    nodes.insert({edge.from, edge.to});
    const bool carried = edge.kind == FlowEdge::Kind::Carried;
    arrows += fmt::format("  n{} -> n{}{};\n", edge.from, edge.to,
                          carried ? " [style=dashed, constraint=false]" : "");
  }
  std::string text = fmt::format(
      "digraph {} {{\n  node [shape=box, style=filled, fillcolor=white, fontname=monospace];\n",
      dotString(title));
  for (const Index index : nodes) {
    const FlowNode& node = flow.nodes[index];
    std::string label = nodeLabel(module, node, index);
    std::string_view style = node.free ? ", color=gray, fontcolor=gray40" : "";
    if (node.anchored) style = ", fillcolor=lightblue";
    if (const auto caption = captions.find(node.op); caption != captions.end()) {
      label += "\n" + caption->second;
      style = ", fillcolor=orange";
    }
    text += fmt::format("  n{} [label={}{}];\n", index, dotString(label), style);
  }
  return text + arrows + "}\n";
}

}  // namespace layoutcheck::ttgir
