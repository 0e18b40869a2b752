// Loops, branches, calls and partitions hand registers on as they are. So wherever a value is
// passed, the one that receives it must have its type.
#include <fmt/format.h>
#include <layoutcheck/ttgir/checks/typed_op.h>

#include <algorithm>

namespace layoutcheck::ttgir {
namespace {

/// A loop's lower bound, upper bound and step.
constexpr std::size_t kBounds = 3;

using TypeList = std::span<const Type* const>;

TypeList after(std::size_t count, TypeList types) {
  return types.subspan(std::min(count, types.size()));
}

void requirePassed(TypeList given, TypeList taken, std::string_view givenAre,
                   std::string_view takenAre) {
  demand(given.size() == taken.size(), "there are {} {}s for {} {}s", given.size(), givenAre,
         taken.size(), takenAre);
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i] == taken[i]) continue;
    requireSameType(*taken[i], *given[i], fmt::format("{} {}", takenAre, i),
                    fmt::format("{} {}", givenAre, i));
  }
}

Types argumentsOf(const TypedOp& op, const Operation& holder, std::size_t region) {
  if (region >= holder.regions.size()) op.malformed(fmt::format("{} lacks a region", holder.name));
  return op.values.of(op.module.entryOf(holder.regions[region]).arguments);
}

/// What a region gives back is checked at the op that ends it, so there must be one.
void requireEnds(const TypedOp& op, std::size_t region, std::string_view ending) {
  const Index last =
      region < op.op.regions.size() ? op.module.regions[op.op.regions[region]].last : kNoIndex;
  const bool ends = last != kNoIndex && (op.module.ops[last].name.ends_with(ending) ||
                                         !op.module.ops[last].successors.empty());
  demand(ends, "region {} does not end in a {}", region, ending);
}

void requireScalars(TypeList types, std::string_view what) {
  for (const Type* type : types) {
    demand(type->isScalar() || type->isUntold(), "{} must be a scalar", what);
  }
}

const Operation& parentOf(const TypedOp& op) {
  const Operation* parent = op.module.parentOf(op.op);
  if (parent && !isModule(*parent)) return *parent;
  throw Undecided{"the op that takes these values is not in the dump"};
}

void checkFor(TypedOp& op) {
  requireScalars(TypeList(op.operands).first(kBounds), "a loop's bound");
  requirePassed(after(kBounds, op.operands), op.results, "initial value", "result");
  requirePassed(after(1, argumentsOf(op, op.op, 0)), op.results, "argument", "result");
  if (!op.results.empty()) requireEnds(op, 0, "yield");
}

void checkWhile(TypedOp& op) {
  requirePassed(op.operands, argumentsOf(op, op.op, 0), "initial value", "argument");
  requirePassed(argumentsOf(op, op.op, 1), op.results, "argument", "result");
  requireEnds(op, 0, "condition");
  requireEnds(op, 1, "yield");
}

void checkChoice(TypedOp& op) {
  requireScalars(op.operands, "a condition");
  if (op.results.empty()) return;
  const std::size_t regions = op.op.name == "scf.if" ? 2 : op.op.regions.size();
  for (std::size_t region = 0; region < regions; ++region) {
    requireEnds(op, region, op.op.name == "ttg.mask" ? "return" : "yield");
  }
}

void checkYield(TypedOp& op) {
  const Operation& parent = parentOf(op);
  if (parent.name == "scf.while") {
    requirePassed(op.operands, argumentsOf(op, parent, 0), "yielded value", "loop argument");
  } else if (findOp(parent.name)) {
    const Types results = op.values.resultsOf(parent, findOp(parent.name)->obligation->spelling);
    requirePassed(op.operands, results, "yielded value", "result");
  } else if (!std::ranges::all_of(op.operands, &Type::isScalar)) {
    throw Undecided{fmt::format("{} is not known, and takes these values", parent.name)};
  }
}

void checkCondition(TypedOp& op) {
  requireScalars(TypeList(op.operands).first(1), "a condition");
  requirePassed(after(1, op.operands), argumentsOf(op, parentOf(op), 1), "forwarded value",
                "loop argument");
}

/// In the generic form the blocks' arguments end the list of operands, in the blocks' order.
void checkBranch(TypedOp& op) {
  TypeList rest = op.operands;
  for (auto to = op.op.successors.rbegin(); to != op.op.successors.rend(); ++to) {
    const Types arguments = op.values.of(op.module.blocks[to->block].arguments);
    const std::size_t taken = op.op.generic ? std::min(arguments.size(), rest.size()) : 0;
    const Types listed = op.values.listedWith(to->operands, to->types);
    requirePassed(op.op.generic ? rest.last(taken) : TypeList(listed), arguments, "passed value",
                  "block argument");
    rest = rest.first(rest.size() - taken);
  }
  requireScalars(rest, "a condition");
}

void checkFunction(TypedOp& op) {
  const Types declared = op.values.ofSpelled(op.op.inputs);
  for (const Type* argument : declared) requireLaidOut(*argument);
  if (op.op.generic && !op.op.regions.empty() &&
      op.module.regions[op.op.regions[0]].last != kNoIndex) {
    requirePassed(argumentsOf(op, op.op, 0), declared, "argument", "parameter");
  }
}

void checkReturn(TypedOp& op) {
  if (!op.context.function && op.operands.empty()) return;
  const Operation& function = parentOf(op);
  requirePassed(op.operands, op.values.ofSpelled(function.outputs), "returned value",
                "declared result");
}

void checkCall(TypedOp& op) {
  std::string name = unescape(op.required({"callee", "sym_name"}).text);
  if (name.starts_with('@')) name = unescape(name.substr(1));
  const Operation* callee = op.module.findFunction(name, op.context.function);
  if (!callee) {
    if (op.op.shapedTypes.empty()) return;
    throw Undecided{fmt::format("the function {} is not in the dump", name)};
  }
  requirePassed(op.operands, op.values.ofSpelled(callee->inputs), "argument", "parameter");
  requirePassed(op.results, op.values.ofSpelled(callee->outputs), "result", "declared result");
}

void requireCaptures(const TypedOp& op, TypeList captures, std::size_t firstPartition) {
  for (std::size_t region = firstPartition; region < op.op.regions.size(); ++region) {
    const Types arguments = argumentsOf(op, op.op, region);
    // While a pass lays a partition out anew, its body is in a module of its own.
    if (arguments.empty() && op.module.regions[op.op.regions[region]].last == kNoIndex) continue;
    requirePassed(captures, arguments, "captured value", "partition argument");
  }
}

/// In the custom form the partitions follow the default region. In the generic one an op holds
/// them.
void checkWarpSpecialize(TypedOp& op) {
  op.requireUnless(op.context.warps % 4 == 0, TritonReleases::upTo(4),
                   "a kernel with partitions needs its own warps in groups of four");
  if (!op.results.empty()) requireEnds(op, 0, "yield");
  if (!op.op.generic) requireCaptures(op, op.operands, 1);
}

/// Until Triton 3.6 the parent has the captured values.
void checkPartitions(TypedOp& op) {
  requireCaptures(op, op.operands.empty() ? op.values.of(parentOf(op).operands) : op.operands, 0);
}

/// The groups see the values around them, and the first gives the results.
void checkWarpGroups(TypedOp& op) {
  if (!op.results.empty()) requireEnds(op, 0, "yield");
}

/// A wait hands on what it has waited for.
void checkWait(TypedOp& op) {
  if (!op.op.results.empty()) requirePassed(op.operands, op.results, "operand", "result");
}

constexpr Obligation kControlFlowOps[] = {
    {"scf.for", checkFor, kBounds, kAnyAttribute},
    {"scf.while", checkWhile, 0, kAnyAttribute},
    {"scf.if index_switch execute_region", checkChoice, 0, kAnyAttribute},
    {"ttg.mask", checkChoice, 1, kAnyAttribute, Spelling::ResultsOnly},
    {"scf.yield ttg.warp_yield ttg.mask.return nvws.warp_group.yield", checkYield, 0,
     kAnyAttribute},
    {"scf.condition", checkCondition, 1, kAnyAttribute},
    {"cf.br cond_br", checkBranch, 0, kAnyAttribute},
    {"tt.func func.func", checkFunction, 0, kAnyAttribute},
    {"tt.return func.return", checkReturn, 0, kAnyAttribute},
    {"tt.call func.call", checkCall, 0, kAnyAttribute},
    {"ttg.warp_specialize", checkWarpSpecialize, 0, kAnyAttribute},
    {"nvws.warp_group", checkWarpGroups, 0, kAnyAttribute},
    {"ttg.warp_specialize.partitions", checkPartitions, 0, kAnyAttribute},
    {"ttng.warp_group_dot_wait dot_wait", checkWait, 1, kAnyAttribute, Spelling::FirstTypes},
};

}  // namespace

OpFamily controlFlowOps() {
  return {.obligations = kControlFlowOps, .shared = false, .takesTensorMemory = true};
}

}  // namespace layoutcheck::ttgir
