#include <layoutcheck/engines/polynomials/parts.h>

#include <algorithm>
#include <set>

namespace layoutcheck::engines {

using logic::Node;
using logic::Op;
using logic::Term;
using logic::Terms;

namespace {

constexpr std::size_t kMostParts = 48;
constexpr int kMostVisits = 2000;

class Splitter {
 public:
  explicit Splitter(const Term& goal) : latest_(logic::latestVariables(logic::nodesUnder(goal))) {}

  /// Of the points at which `node` has that truth value. `beside` is the latest variable of the
  /// conjunction that it is in.
  Terms partsOf(const Node& node, bool value, std::uint32_t beside = 0) {
    // A claim's later checks run where the earlier ones hold. But a | !a & b is just a | b.
    if (latest_[node.id] < beside && alternatives_.contains({&node, !value})) return {Term(1)};
    const Term whole = value ? Term(node) : !Term(node);
    if (!node.isConnective() || node.op == Op::Select || ++steps_ > kMostVisits) return {whole};
    if (node.op == Op::Not) return partsOf(node.operand(0), !value, beside);
    const bool isEither = (node.op == Op::Or) == value;
    beside = isEither ? 0 : std::max(beside, latest_[node.id]);
    Terms first = partsOf(node.operand(0), value, beside);
    if (isEither) noteAlternative(node.operand(0), value);
    const Terms second = partsOf(node.operand(1), value, beside);
    if (isEither) noteAlternative(node.operand(1), value);
    Terms parts;
    if (isEither) {
      parts = std::move(first);
      parts.insert(parts.end(), second.begin(), second.end());
    } else if (first.size() == 1 || second.size() == 1) {
      for (const Term& a : first)
        for (const Term& b : second) parts.push_back(a & b);
    }
    return parts.empty() || parts.size() > kMostParts ? Terms{whole} : parts;
  }

 private:
  /// A lone comparison is cheap to keep.
  void noteAlternative(const Node& node, bool value) {
    if (node.isConnective()) alternatives_.insert({&node, value});
  }

  std::vector<std::uint32_t> latest_;
  std::set<std::pair<const Node*, bool>> alternatives_;
  int steps_ = 0;
};

}  // namespace

Terms partsOf(const Term& goal) { return Splitter(goal).partsOf(*goal.node(), true); }

}  // namespace layoutcheck::engines
