#include <layoutcheck/logic/term.h>

#include <layoutcheck/support/error.h>

#include <algorithm>
#include <bit>

namespace layoutcheck::logic {
namespace {

bool isTruthValue(const Term& term) { return term.low() >= 0 && term.high() <= 1; }

// For an operator that commutes, with `neutral` the constant side.
std::optional<Term> dropNeutral(Op op, const Term& other, const Term& neutral) {
  if (neutral.is(0)) return op == Op::Mul || op == Op::And ? neutral : other;
  if (!neutral.is(1)) return std::nullopt;
  if (op == Op::Mul || (op == Op::And && isTruthValue(other))) return other;
  if (op == Op::Or && isTruthValue(other)) return neutral;
  return std::nullopt;
}

// Identities that control flow leaves everywhere, such as `true and x`.
std::optional<Term> trivialValue(Op op, const Term& a, const Term& b, const Term& c) {
  switch (op) {
    case Op::And:
    case Op::Or:
      if (a.sameAs(b)) return a;
      [[fallthrough]];
    case Op::Add:
    case Op::Mul:
    case Op::Xor: return a.isConstant() ? dropNeutral(op, b, a) : dropNeutral(op, a, b);
    case Op::Sub:
    case Op::Shl:
    case Op::Shr: return b.is(0) ? std::optional(a) : std::nullopt;
    case Op::Div: return b.is(1) ? std::optional(a) : std::nullopt;
    case Op::Min:
    case Op::Max:
      if (a.high() <= b.low()) return op == Op::Min ? a : b;
      if (b.high() <= a.low()) return op == Op::Min ? b : a;
      return std::nullopt;
    case Op::Not:
      return a.node()->op == Op::Not ? std::optional(Term(a.node()->operand(0))) : std::nullopt;
    case Op::Select:
      if (a.isConstant() || b.sameAs(c)) return a.is(0) ? c : b;
      if (!isTruthValue(b) || !isTruthValue(c)) return std::nullopt;
      if (a.sameAs(c)) return a & b;  // Python's `a and b`
      if (a.sameAs(b)) return a | c;
      if (b.isConstant()) return b.is(1) ? a | c : (!a) & c;
      if (c.isConstant()) return c.is(1) ? (!a) | b : a & b;
      return std::nullopt;
    default: return std::nullopt;
  }
}

}  // namespace

bool Node::isConnective() const {
  if (op == Op::Not) return true;
  if (op == Op::Select) return operand(1).range.isTruth() && operand(2).range.isTruth();
  return (op == Op::And || op == Op::Or) && operand(0).range.isTruth() &&
         operand(1).range.isTruth();
}

Term::Term(const Node& node) {
  if (node.op == Op::Constant) {
    constant_ = node.range.low;
  } else {
    node_ = &node;
  }
}

Term Graph::variable(const Integer& count, std::string name) {
  if (count < 1) throw Error("the variable '" + name + "' needs at least one value");
  Node& node = add(Op::Variable, {}, {0, count - 1});
  node.variable = static_cast<std::uint32_t>(variables_.size());
  variables_.push_back(&node);
  names_.push_back(std::move(name));
  return Term(node);
}

Node& Graph::add(Op op, std::array<const Node*, 3> operands, Range range) {
  if (range.width() > kMaxWidth) {
    throw Error("a value that depends on a variable can exceed " + std::to_string(kMaxWidth) +
                " bits");
  }
  if (nodes_.size() >= kMaxNodes) {
    throw Error("the claim unrolls to over " + std::to_string(kMaxNodes) + " operations");
  }
  return nodes_.emplace_back(
      Node{op, static_cast<std::uint32_t>(nodes_.size()), 0, operands, std::move(range), this});
}

// Open addressing. `value` tells constants apart.
const Node*& Graph::slotFor(Op op, const std::array<const Node*, 3>& operands,
                            const Integer& value) {
  if (2 * nodes_.size() >= table_.size()) {
    table_.assign(std::max<std::size_t>(256, std::bit_ceil(4 * nodes_.size())), nullptr);
    for (const Node& node : nodes_) {
      if (node.op != Op::Variable) slotFor(node.op, node.operands, node.range.low) = &node;
    }
  }
  std::uint64_t hash = op == Op::Constant ? value.hash() : static_cast<std::uint64_t>(op);
  for (const Node* operand : operands) {
    hash = (hash ^ (hash >> 32) ^ (operand ? operand->id : 0)) * 0x9E3779B97F4A7C15;
  }
  for (std::size_t at = hash >> 32;; ++at) {
    const Node*& slot = table_[at & (table_.size() - 1)];
    if (!slot) return slot;
    if (slot->op == op && slot->operands == operands &&
        (op != Op::Constant || slot->range.low == value)) {
      return slot;
    }
  }
}

const Node& Graph::intern(Op op, std::array<const Node*, 3> operands) {
  const Node*& slot = slotFor(op, operands, 0);
  if (!slot) slot = &add(op, operands, rangeOf(op, operands));
  return *slot;
}

const Node& Graph::nodeOf(const Term& term) {
  if (term.node()) {
    if (term.node()->graph != this) throw Error("a symbolic value was kept from another claim");
    return *term.node();
  }
  const Node*& slot = slotFor(Op::Constant, {}, term.constant());
  if (!slot) slot = &add(Op::Constant, {}, {term.constant(), term.constant()});
  return *slot;
}

Integer evaluate(Op op, const Integer& a, const Integer& b, const Integer& c) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return b == 0 ? 0 : floorDiv(a, b);
    case Op::Mod: return b == 0 ? 0 : floorMod(a, b);
    case Op::Shl: return b < 0 ? a : a << b;
    case Op::Shr: return b < 0 ? a : a >> b;
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::Less: return a < b ? 1 : 0;
    case Op::Equal: return a == b ? 1 : 0;
    case Op::Not: return a == 0 ? 1 : 0;
    case Op::Select: return a != 0 ? b : c;
    case Op::Constant:
    case Op::Variable: break;
  }
  return a;
}

Integer evaluate(const Term& term, const Model& model) {
  if (term.isConstant()) return term.constant();
  std::vector<Integer> values(term.node()->id + 1);
  const Integer none;
  for (const Node* node : nodesUnder(term)) {
    const auto operand = [&](int index) -> const Integer& {
      return node->operands[index] ? values[node->operand(index).id] : none;
    };
    values[node->id] = node->op == Op::Constant ? node->range.low
                       : node->op == Op::Variable
                           ? model[node->variable]
                           : evaluate(node->op, operand(0), operand(1), operand(2));
  }
  return values.back();
}

Term make(Op op, const Term& a, const Term& b, const Term& c) {
  const Node* some = a.node() ? a.node() : b.node() ? b.node() : c.node();
  if (!some) return evaluate(op, a.constant(), b.constant(), c.constant());
  if ((op == Op::Shl || op == Op::Shr) && b.low() < 0) return make(op, a, greatest(b, 0));
  if ((op == Op::Not || op == Op::Select) && !isTruthValue(a)) return make(op, truth(a), b, c);
  if (auto value = trivialValue(op, a, b, c)) return *value;
  Graph& graph = *some->graph;
  return Term(graph.intern(op, {&graph.nodeOf(a), op == Op::Not ? nullptr : &graph.nodeOf(b),
                                op == Op::Select ? &graph.nodeOf(c) : nullptr}));
}

Term truth(const Term& value) { return isTruthValue(value) ? value : !equal(value, 0); }

Term below(const Term& value, const Term& count) {
  return value.low() >= 0 ? less(value, count) : (!less(value, 0)) & less(value, count);
}

Term absolute(const Term& value) { return greatest(greatest(value, 0 - value), 0); }

Term bitLength(const Term& value) {
  const Term magnitude = absolute(value);
  Term length = magnitude.low().bitLength();
  for (std::int64_t bit = magnitude.low().bitLength(); bit < magnitude.high().bitLength(); ++bit) {
    length = select(less(magnitude, Integer(1) << bit), length, bit + 1);
  }
  return length;
}

Term equal(std::span<const Term> a, std::span<const Term> b) {
  Term same = a.size() == b.size();
  for (std::size_t i = 0; i < a.size() && !same.is(0); ++i) same = same & equal(a[i], b[i]);
  return same;
}

Term precedes(std::span<const Term> a, std::span<const Term> b) {
  Term earlier = 0;
  for (std::size_t i = std::min(a.size(), b.size()); i-- > 0;) {
    earlier = less(a[i], b[i]) | (equal(a[i], b[i]) & earlier);
  }
  return earlier;
}

Term lookUp(std::span<const Term> table, const Term& index) {
  Terms level(table.begin(), table.end());
  for (int bit = 0; level.size() > 1; ++bit) {
    const Term odd = (index >> bit) & 1;
    for (std::size_t i = 0; i < level.size(); i += 2) {
      level[i / 2] = i + 1 < level.size() ? select(odd, level[i + 1], level[i]) : level[i];
    }
    level.resize((level.size() + 1) / 2);
  }
  return level.front();
}

std::vector<const Node*> nodesUnder(std::span<const Term> roots) {
  std::vector<const Node*> byId;
  for (const Term& root : roots) {
    if (root.isConstant()) continue;
    byId.resize(std::max<std::size_t>(byId.size(), root.node()->id + 1));
    byId[root.node()->id] = root.node();
  }
  for (std::size_t id = byId.size(); id-- > 0;) {
    if (!byId[id]) continue;
    for (const Node* operand : byId[id]->operands) {
      if (operand) byId[operand->id] = operand;
    }
  }
  std::erase(byId, nullptr);
  return byId;
}

std::vector<const Node*> variablesAmong(std::span<const Node* const> nodes) {
  std::vector<const Node*> variables;
  for (const Node* node : nodes) {
    if (node->op == Op::Variable) variables.push_back(node);
  }
  return variables;
}

std::vector<std::uint32_t> latestVariables(std::span<const Node* const> nodes) {
  std::vector<std::uint32_t> latest(nodes.back()->id + 1);
  for (const Node* node : nodes) {
    latest[node->id] = node->variable;
    for (const Node* operand : node->operands)
      if (operand) latest[node->id] = std::max(latest[node->id], latest[operand->id]);
  }
  return latest;
}

Integer pointCount(std::span<const Node* const> variables) {
  // Callers only compare the count with budgets, so it saturates.
  const Integer ceiling = std::int64_t{1} << 62;
  Integer count = 1;
  for (const Node* variable : variables)
    count = std::min(ceiling, count * (variable->range.high + 1));
  return count;
}

}  // namespace layoutcheck::logic
