// The one language that specs, layouts and rules are translated into: integer terms with ranges.
//
//   Graph graph;
//   Term x = graph.variable(64, "x");   // 0 <= x < 64
//   Term y = mod(x, 4) * 8 + 1;         // y.low() is 1, and y.high() is 25
//
// Truth values are 0 and 1. Every operator is total: a divisor of 0 gives 0, and a negative shift
// count shifts by 0. Whoever builds terms says separately where a program would have raised.
// Building folds constants and nothing else, so a solver sees what the user wrote.
#pragma once

#include <layoutcheck/logic/integer.h>
#include <layoutcheck/logic/memory.h>

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace layoutcheck::logic {

enum class Op : std::uint8_t {
  Constant,
  Variable,
  Add,
  Sub,
  Mul,
  Div,
  Mod,
  Shl,
  Shr,
  And,
  Or,
  Xor,
  Min,
  Max,
  Less,
  Equal,
  Not,
  Select,
};

/// Both ends belong to it.
struct Range {
  Integer low;
  Integer high;

  bool single() const { return low == high; }
  bool isTruth() const { return low >= 0 && high <= 1; }
  bool isSigned() const { return low < 0; }
  bool contains(const Integer& value) const { return low <= value && value <= high; }
  /// The bits that hold every value, in two's complement if isSigned(). At least 1.
  int width() const;
  /// The same, with a sign bit in any case.
  int signedWidth() const { return width() + (isSigned() ? 0 : 1); }
};

class Graph;

struct Node {
  Op op = Op::Constant;
  std::uint32_t id = 0;        ///< Larger than its operands' ids.
  std::uint32_t variable = 0;  ///< Of a Variable: its index in a Model.
  std::array<const Node*, 3> operands = {};
  Range range;
  Graph* graph = nullptr;

  const Node& operand(int index) const { return *operands[index]; }
  /// Whether it joins truth values, so that it can be read as a formula.
  bool isConnective() const;
};

/// A constant, which needs no graph, or a node.
class Term {
 public:
  Term(std::int64_t value = 0) : constant_(value) {}
  Term(Integer value) : constant_(std::move(value)) {}
  explicit Term(const Node& node);

  bool isConstant() const { return node_ == nullptr; }
  bool is(std::int64_t value) const { return isConstant() && constant_ == value; }
  const Integer& constant() const { return constant_; }
  const Node* node() const { return node_; }
  const Integer& low() const { return node_ ? node_->range.low : constant_; }
  const Integer& high() const { return node_ ? node_->range.high : constant_; }
  /// Whether its range is this one value.
  bool always(std::int64_t value) const { return low() == value && high() == value; }
  bool sameAs(const Term& other) const {
    return node_ == other.node_ && constant_ == other.constant_;
  }

 private:
  Integer constant_;
  const Node* node_ = nullptr;
};

using Terms = MeteredVector<Term>;
/// A value for each variable of a graph.
using Model = std::vector<Integer>;

/// Owns nodes, and keeps one copy of each.
class Graph {
 public:
  static constexpr int kMaxWidth = 4096;
  static constexpr std::size_t kMaxNodes = std::size_t{1} << 22;

  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  /// A new variable from 0 to count - 1.
  Term variable(const Integer& count, std::string name);
  const std::vector<const Node*>& variables() const { return variables_; }
  const std::string& nameOf(const Node& variable) const { return names_[variable.variable]; }
  std::size_t size() const { return nodes_.size(); }

  /// Throws Error past either limit.
  const Node& intern(Op op, std::array<const Node*, 3> operands);
  const Node& nodeOf(const Term& term);

 private:
  const Node*& slotFor(Op op, const std::array<const Node*, 3>& operands, const Integer& value);
  Node& add(Op op, std::array<const Node*, 3> operands, Range range);

  std::deque<Node> nodes_;
  std::vector<const Node*> table_;
  std::vector<const Node*> variables_;
  std::vector<std::string> names_;
};

/// The meaning of each operator. Every engine is tested against it.
Integer evaluate(Op op, const Integer& a, const Integer& b, const Integer& c);
Integer evaluate(const Term& term, const Model& model);
Range rangeOf(Op op, const std::array<const Node*, 3>& operands);

/// Any operator but Constant and Variable. Not and Select take any nonzero number for true.
Term make(Op op, const Term& a, const Term& b = 0, const Term& c = 0);

inline Term operator+(const Term& a, const Term& b) { return make(Op::Add, a, b); }
inline Term operator-(const Term& a, const Term& b) { return make(Op::Sub, a, b); }
inline Term operator*(const Term& a, const Term& b) { return make(Op::Mul, a, b); }
inline Term operator<<(const Term& a, const Term& b) { return make(Op::Shl, a, b); }
inline Term operator>>(const Term& a, const Term& b) { return make(Op::Shr, a, b); }
inline Term operator&(const Term& a, const Term& b) { return make(Op::And, a, b); }
inline Term operator|(const Term& a, const Term& b) { return make(Op::Or, a, b); }
inline Term operator^(const Term& a, const Term& b) { return make(Op::Xor, a, b); }
inline Term operator!(const Term& a) { return make(Op::Not, a); }
inline Term div(const Term& a, const Term& b) { return make(Op::Div, a, b); }
inline Term mod(const Term& a, const Term& b) { return make(Op::Mod, a, b); }
inline Term least(const Term& a, const Term& b) { return make(Op::Min, a, b); }
inline Term greatest(const Term& a, const Term& b) { return make(Op::Max, a, b); }
inline Term less(const Term& a, const Term& b) { return make(Op::Less, a, b); }
inline Term equal(const Term& a, const Term& b) { return make(Op::Equal, a, b); }
inline Term select(const Term& condition, const Term& yes, const Term& no) {
  return make(Op::Select, condition, yes, no);
}

/// Whether `value` is not 0.
Term truth(const Term& value);
/// 0 <= value < count
Term below(const Term& value, const Term& count);
Term absolute(const Term& value);
Term bitLength(const Term& value);
/// False if the lengths differ.
Term equal(std::span<const Term> a, std::span<const Term> b);
/// Whether `a` is lower at the first place where they differ, within the shorter one.
Term precedes(std::span<const Term> a, std::span<const Term> b);
/// table[index], or some entry if the index is outside it. Linear tables give linear terms.
Term lookUp(std::span<const Term> table, const Term& index);

/// The nodes that `roots` depend on, operands first.
std::vector<const Node*> nodesUnder(std::span<const Term> roots);
inline std::vector<const Node*> nodesUnder(const Term& root) { return nodesUnder({&root, 1}); }
/// The variables among `nodes`, and how many points they span.
std::vector<const Node*> variablesAmong(std::span<const Node* const> nodes);
Integer pointCount(std::span<const Node* const> variables);
/// By each node's id, the highest index of a variable that it depends on.
std::vector<std::uint32_t> latestVariables(std::span<const Node* const> nodes);

}  // namespace layoutcheck::logic
