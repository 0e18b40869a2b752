// The steps of an argmax. Each picks one of two pairs of a value and its place, by a test such as
// `v1 > v2 or (v1 == v2 and i1 < i2)`, which compilers rewrite freely. So the test is tried on each
// way in which the values, and the places, can compare.
#include <layoutcheck/tensors/terms/value_terms.h>

#include <algorithm>

namespace layoutcheck::tensors {

using program::kEqual;
using program::kGreater;
using program::kLess;

namespace {

constexpr int kDeepestTest = 5;
constexpr int kMostSplitTests = 8;

/// The one bit that a predicate is made of, if it is a node's lowest.
std::pair<const Node*, bool> nodeOfPredicate(const Graph& graph, Value predicate) {
  if (isNumber(predicate) || isAccumulator(predicate)) return {nullptr, false};
  const Mix mix = graph.mixOf(lowCode(predicate));
  for (const Piece& piece : mix.pieces())
    if ((piece.mask & 1) != 0 && piece.shift == 0 && isNode(piece.source) && piece.source % 2 == 0)
      return {&graph.node(piece.source), piece.inverted()};
  return {nullptr, false};
}

/// Whether a predicate holds, if that follows from what `outcomeOf` tells of its comparisons: a set
/// of outcomes for each.
template <class OutcomeOf>
std::optional<bool> decide(const Graph& graph, Value predicate, const OutcomeOf& outcomeOf,
                           int depth = 0) {
  if (isNumber(predicate)) return (predicate & 1) != 0;
  const auto [node, inverted] = nodeOfPredicate(graph, predicate);
  if (node == nullptr || depth == kDeepestTest) return std::nullopt;
  const bool computes = node->kind() == NodeKind::Arithmetic;
  if (computes && node->opcode() == Opcode::Compare) {
    const int possible = outcomeOf(*node), holding = possible & node->operation().outcomes;
    if (holding != 0 && holding != possible) return std::nullopt;
    return (holding != 0) != inverted;
  }
  if (node->kind() != NodeKind::Logic && !(computes && node->opcode() == Opcode::Select))
    return std::nullopt;
  constexpr unsigned kSelectTable = 0xe4, kRowsWhereSet[] = {0xf0, 0xcc, 0xaa};
  unsigned rows = 0xff;
  for (int i = 0; i < 3; ++i)
    if (const std::optional<bool> bit = decide(graph, node->operands[i], outcomeOf, depth + 1))
      rows &= *bit ? kRowsWhereSet[i] : ~kRowsWhereSet[i];
  const unsigned holding = rows & (computes ? kSelectTable : node->table());
  if (holding != 0 && holding != rows) return std::nullopt;
  return (holding != 0) != inverted;
}

std::uint8_t mirrored(std::uint8_t outcomes) {
  return (outcomes & kEqual) | ((outcomes & kLess) != 0 ? kGreater : 0) |
         ((outcomes & kGreater) != 0 ? kLess : 0);
}

const Node* selectAt(const Graph& graph, Value value) {
  const Node* node = graph.wholeNode(value);
  return node != nullptr && node->kind() == NodeKind::Arithmetic && node->opcode() == Opcode::Select
             ? node
             : nullptr;
}

/// Whether a Select gives the first of two Values. Compilers split its test over nested ones.
template <class OutcomeOf>
std::optional<bool> picksFirst(const Graph& graph, const Node& select,
                               std::pair<Value, Value> values, const OutcomeOf& outcomeOf) {
  const auto side = [&](Value value) -> std::optional<bool> {
    if (value == values.first || value == values.second) return value == values.first;
    return picksFirst(graph, *selectAt(graph, value), values, outcomeOf);
  };
  const std::optional<bool> test = decide(graph, select.operands[2], outcomeOf);
  const std::optional<bool> a = side(select.operands[0]), b = side(select.operands[1]);
  return test ? (*test ? a : b) : a == b ? a : std::nullopt;
}

/// The two Values that a Select, and those right below it, choose between.
std::pair<Value, Value> alternativesOf(const Graph& graph, const Node& select) {
  std::pair alternatives(select.operands[0], select.operands[1]);
  std::vector<Value> open{alternatives.first, alternatives.second};
  for (int step = 0; step < kMostSplitTests && open.size() <= 4; ++step) {
    const auto youngest = std::ranges::max_element(open, {}, [&](Value value) {
      return selectAt(graph, value) != nullptr ? lowCode(value) : 0;
    });
    const Node* inner = selectAt(graph, *youngest);
    if (inner == nullptr) break;
    open.erase(youngest);
    for (const Value side : {inner->operands[0], inner->operands[1]})
      if (std::ranges::count(open, side) == 0) open.push_back(side);
    if (open.size() == 2) alternatives = {open[0], open[1]};
  }
  return alternatives;
}

}  // namespace

Term ValueTerms::chosenBy(const Node& select, Term condition,
                          const std::function<Term(Value)>& side) {
  std::array<Term, 2> sides;
  const Term chosen = algebra_.choose(condition, [&](bool first) {
    return sides[first ? 0 : 1] = side(select.operands[first ? 0 : 1]);
  });
  if (condition.isConstant() || !algebra_.isBounded(chosen) || sides[0] == sides[1] ||
      algebra_.kindOf(chosen.form) == FormKind::Maximum)
    return chosen;
  const auto winner = [&] {
    const std::pair<Value, Value> values = alternativesOf(graph_, select);
    if (values != std::pair(select.operands[0], select.operands[1]))
      sides = {side(values.first), side(values.second)};
    return winnerOf(select, values, sides[0], sides[1]).value_or(chosen);
  };
  return algebra_.conditions.apart(winner).value;
}

std::optional<Term> ValueTerms::winnerOf(const Node& select, std::pair<Value, Value> values,
                                         Term first, Term second) {
  constexpr std::uint8_t kAny = kLess | kEqual | kGreater;
  using Pair = std::pair<Term, Term>;
  std::vector<std::pair<const Node*, Pair>> comparisons;
  picksFirst(graph_, select, values, [&](const Node& node) {
    const auto [a, b, byRounding] = compared(node);
    if (!byRounding && algebra_.isBounded(a) && algebra_.isBounded(b))
      comparisons.emplace_back(&node, Pair(a, b));
    return kAny;
  });
  // Whether `first` is chosen, given how the pair compares, and how the two sides do.
  const auto choice = [&](Pair pair, std::uint8_t ofPair, std::uint8_t ofSides) {
    return picksFirst(graph_, select, values, [&](const Node& node) -> std::uint8_t {
      const auto found =
          std::ranges::find(comparisons, &node, &std::pair<const Node*, Pair>::first);
      if (found == comparisons.end()) return kAny;
      const Pair operands = found->second, swapped(operands.second, operands.first);
      if (operands.first == operands.second) return kEqual;
      if (operands == pair || swapped == pair) return operands == pair ? ofPair : mirrored(ofPair);
      const Pair sides(first, second);
      return operands == sides ? ofSides : swapped == sides ? mirrored(ofSides) : kAny;
    });
  };
  // Whether `first` goes with the greater of the pair. It is nothing unless their order decides.
  const auto followsGreater = [&](Pair pair) -> std::optional<bool> {
    const std::optional<bool> above = choice(pair, kGreater, kAny),
                              below = choice(pair, kLess, kAny);
    return above && below && *above != *below ? above : std::nullopt;
  };
  if (const std::optional<bool> greater = followsGreater({first, second}))
    return *greater ? algebra_.maximum(first, second) : algebra_.minimum(first, second);

  const Facts ofFirst = algebra_.factsOf(first), ofSecond = algebra_.factsOf(second);
  if (!ofFirst.integer || !ofSecond.integer) return std::nullopt;
  for (const auto& [node, pair] : comparisons) {
    const std::optional<bool> greater = followsGreater(pair);
    const bool tiesGoToLeast =
        (ofFirst.low >= ofSecond.high || choice(pair, kEqual, kLess) == true) &&
        (ofFirst.high <= ofSecond.low || choice(pair, kEqual, kGreater) == false);
    if (!greater || !tiesGoToLeast) continue;
    // The left operand belongs to either side: a > b may pick a maximum's place, or a minimum's.
    for (const Number sign : {kOne, kMinusOne}) {
      const Term left = algebra_.scaled(pair.first, sign),
                 right = algebra_.scaled(pair.second, sign);
      const bool inOrder = *greater == (sign == kOne);
      auto all = algebra_.contendersFor(first, inOrder ? left : right);
      const auto others = algebra_.contendersFor(second, inOrder ? right : left);
      if (!all || !others) continue;
      all->insert(all->end(), others->begin(), others->end());
      patience_.spend(std::ssize(*all));
      return algebra_.placeOfMaximum(std::move(*all));
    }
  }
  return std::nullopt;
}

}  // namespace layoutcheck::tensors
