#include <layoutcheck/ttgir/checks/op_checker.h>
#include <layoutcheck/ttgir/read/types.h>
#include <layoutcheck/ttgir/why/flow.h>

#include <algorithm>
#include <span>

namespace layoutcheck::ttgir {
namespace {

using Kind = FlowEdge::Kind;
using Values = std::span<const Index>;

bool isNamed(const std::string& name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// With no tensor among its operands, such an op makes a value that is free.
bool isElementwise(const std::string& name) {
  return name.starts_with("arith.") || name.starts_with("math.") ||
         isNamed(name,
                 {"tt.splat", "tt.make_range", "ub.poison", "tt.addptr", "tt.bitcast",
                  "tt.fp_to_fp", "tt.int_to_ptr", "tt.ptr_to_int", "tt.clampf", "tt.precise_divf",
                  "tt.precise_sqrt", "tt.approx_divf", "tt.mulhiui", "tt.extern_elementwise",
                  "tt.elementwise_inline_asm", "tt.map_elementwise"});
}

bool isReshaping(const std::string& name) {
  return isNamed(
      name, {"tt.trans", "tt.reshape", "tt.expand_dims", "tt.broadcast", "tt.reduce", "tt.scan",
             "tt.join", "tt.split", "ttg.fp4_to_fp", "amdg.extract_slice", "amdg.concat"});
}

Values dropFront(Values values, std::size_t count) {
  return values.subspan(std::min(count, values.size()));
}

class FlowTracer {
 public:
  explicit FlowTracer(const Module& module) : module_(module) {
    flow_.nodes.resize(module.values.size());
  }

  Flow trace() && {
    for (const Block& block : module_.blocks) describeArguments(block);
    for (Index op = 0; op < static_cast<Index>(module_.ops.size()); ++op) describeResults(op);
    for (Index op = 0; op < static_cast<Index>(module_.ops.size()); ++op) connect(op);
    return std::move(flow_);
  }

 private:
  void setType(FlowNode& node, std::string_view type) const {
    const Token* aliased = module_.aliases.find(type);
    node.type = type;
    node.tensor = isTensorType(aliased ? aliased->text : type);
  }

  void describeArguments(const Block& block) {
    for (const Index value : block.arguments) {
      FlowNode& node = flow_.nodes[value];
      node.op = module_.regions[block.region].op;
      node.argument = true;
      setType(node, module_.values[value].type.text);
    }
  }

  /// The custom form leaves out what it can infer. Then the last tensor stands for all results.
  void describeResults(Index index) {
    const Operation& op = module_.ops[index];
    const std::vector<Token>& types = op.outputs.empty() ? op.inputs : op.outputs;
    for (std::size_t i = 0; i < op.results.size(); ++i) {
      FlowNode& node = flow_.nodes[op.results[i]];
      node.op = index;
      // A load from tensor memory does not spell the token that follows its first result.
      if (op.name == "ttng.tmem_load" && types.size() + 1 == op.results.size() && !types.empty()) {
        if (i != 1) setType(node, types[i == 0 ? 0 : i - 1].text);
        continue;
      }
      if (types.size() == op.results.size()) setType(node, types[i].text);
      for (auto type = types.rbegin(); types.size() != op.results.size() && type != types.rend();
           ++type) {
        if (!node.tensor) setType(node, type->text);
      }
    }
    // A load through a block pointer names no tensor, but the conversion after it does.
    if (isConversion(op.name) && !op.operands.empty() && !op.inputs.empty()) {
      setType(flow_.nodes[op.operands[0]], op.inputs[0].text);
    }
  }

  Values entryArguments(const Operation& op, std::size_t region) const {
    if (region >= op.regions.size()) return {};
    return module_.blocks[module_.regions[op.regions[region]].entry].arguments;
  }

  void connect(Index index) {
    const Operation& op = module_.ops[index];
    const std::string name = canonicalName(op.name);
    if (isConversion(op.name)) return linkAll(op, Kind::Converted);
    if (isElementwise(name)) return linkAll(op, Kind::Same);
    if (isReshaping(name)) return linkAll(op, Kind::Reshaped);
    if (name.ends_with("dot_wait")) return linkEach(op.operands, op.results, Kind::Same);
    if (name == "scf.for") {
      return linkEach(dropFront(op.operands, 3), dropFront(entryArguments(op, 0), 1), Kind::Same);
    }
    if (name == "scf.while") return linkEach(op.operands, entryArguments(op, 0), Kind::Same);
    if (!op.successors.empty()) return connectBranch(op);
    if (name == "scf.condition" || name.ends_with("yield") || name == "ttg.mask.return") {
      return connectYield(op);
    }
    if (isFunction(op)) return anchorAll(entryArguments(op, 0), index);
    if (isNamed(name, {"scf.if", "scf.execute_region", "scf.index_switch", "ttg.mask",
                       "ttg.warp_specialize", "nvws.warp_group", "tt.print", "tt.assert"})) {
      return;
    }
    connectAnchor(index);
  }

  void connectYield(const Operation& op) {
    const Operation* parent = module_.parentOf(op);
    if (!parent) return;
    if (op.name == "scf.condition") {
      linkEach(dropFront(op.operands, 1), entryArguments(*parent, 1), Kind::Same);
      linkEach(dropFront(op.operands, 1), parent->results, Kind::Same);
    } else if (parent->name == "scf.while") {
      linkEach(op.operands, entryArguments(*parent, 0), Kind::Carried);
    } else if (parent->name == "scf.for") {
      // A loop that never runs gives its initial values, so the results come from the arguments.
      const Values carried = dropFront(entryArguments(*parent, 0), 1);
      linkEach(op.operands, carried, Kind::Carried);
      linkEach(carried, parent->results, Kind::Same);
    } else {
      linkEach(op.operands, parent->results, Kind::Same);
    }
  }

  /// In the generic form the blocks' arguments end the list of operands, in the blocks' order.
  void connectBranch(const Operation& op) {
    Values rest = op.operands;
    for (auto successor = op.successors.rbegin(); successor != op.successors.rend(); ++successor) {
      const Values arguments = module_.blocks[successor->block].arguments;
      const std::size_t taken = op.generic ? std::min(arguments.size(), rest.size()) : 0;
      linkEach(op.generic ? rest.last(taken) : Values(successor->operands), arguments, Kind::Same);
      rest = rest.first(rest.size() - taken);
    }
  }

  void connectAnchor(Index index) {
    const Operation& op = module_.ops[index];
    anchorAll(op.operands, index);
    anchorAll(op.results, index);
    const auto isTensor = [&](Index value) { return flow_.nodes[value].tensor; };
    if (std::none_of(op.operands.begin(), op.operands.end(), isTensor)) return;
    const auto result = std::find_if(op.results.begin(), op.results.end(), isTensor);
    const Index to = result != op.results.end() ? *result : static_cast<Index>(flow_.nodes.size());
    if (result == op.results.end()) flow_.nodes.push_back({.op = index, .anchored = true});
    for (const Index from : op.operands) link(from, to, Kind::Consumed);
  }

  void anchorAll(Values values, Index op) {
    for (const Index value : values) {
      FlowNode& node = flow_.nodes[value];
      if (node.tensor) flow_.anchors.push_back({value, op});
      if (node.op == op) node.anchored = true;
    }
  }

  void link(Index from, Index to, Kind kind) {
    if (flow_.nodes[from].tensor) flow_.edges.push_back({from, to, kind});
  }

  void linkEach(Values from, Values to, Kind kind) {
    for (std::size_t i = 0; i < std::min(from.size(), to.size()); ++i) {
      // A loop's arguments have no written type of their own.
      if (flow_.nodes[to[i]].type.empty()) setType(flow_.nodes[to[i]], flow_.nodes[from[i]].type);
      link(from[i], to[i], kind);
    }
  }

  /// Further results hang on the first, which keeps the edges linear in the op's length.
  void linkAll(const Operation& op, Kind kind) {
    if (op.results.empty()) return;
    const bool free = kind != Kind::Converted &&
                      std::all_of(op.operands.begin(), op.operands.end(), [&](Index value) {
                        return !flow_.nodes[value].tensor || flow_.nodes[value].free;
                      });
    const Index first = op.results.front();
    for (const Index from : op.operands) link(from, first, kind);
    for (const Index result : op.results) {
      flow_.nodes[result].free = free;
      if (result != first) link(first, result, kind);
    }
  }

  const Module& module_;
  Flow flow_;
};

}  // namespace

Flow traceFlow(const Module& module) { return FlowTracer(module).trace(); }

}  // namespace layoutcheck::ttgir
