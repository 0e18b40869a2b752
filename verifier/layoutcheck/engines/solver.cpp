#include <layoutcheck/engines/solver.h>

#include <layoutcheck/engines/detail/smt.h>
#include <layoutcheck/engines/enumeration.h>
#include <layoutcheck/engines/linear.h>
#include <layoutcheck/engines/polynomial_search.h>
#include <layoutcheck/logic/simplify.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace layoutcheck::engines {

using logic::Graph;
using logic::Model;
using logic::Node;
using logic::Op;
using logic::Term;

namespace {

constexpr double kInstantSeconds = 0.02;           // Enumeration below this beats starting Z3.
constexpr double kRewritingSecondsPerNode = 2e-6;  // And so it does below this, on a huge goal.
constexpr double kFirstSliceSeconds = 0.25;
constexpr double kPolynomialShare = 8;
constexpr double kLeadingShare = 16;
constexpr double kProbeSeconds = 0.01;
constexpr int kFirstSuspects = 8;
constexpr std::int64_t kMaxCases = 1 << 16;

// A goal in a graph of its own, with some variables fixed or narrowed. Models keep their indices.
struct Restricted {
  Graph graph;
  Term goal;

  /// `highs` caps each variable, and those marked `fixed` take exactly that value.
  Restricted(const Term& original, const Model& highs, const std::vector<bool>& fixed,
             bool rewrite) {
    const Graph& source = *original.node()->graph;
    logic::Terms variables;
    for (const Node* variable : source.variables()) {
      const Integer& high = highs[variable->variable];
      const Term copy = graph.variable(high + 1, source.nameOf(*variable));
      variables.push_back(fixed[variable->variable] || high == 0 ? Term(high) : copy);
    }
    try {
      if (rewrite) goal = logic::simplify(original, variables);
    } catch (const Error&) {
      rewrite = false;  // The rewrites loosened a range past the limit on widths.
    }
    if (!rewrite) goal = logic::substitute(original, variables);
  }
};

Model highsOf(const Graph& graph) {
  Model highs;
  for (const Node* variable : graph.variables()) highs.push_back(variable->range.high);
  return highs;
}

Answer withFixed(Answer answer, const Model& values, const std::vector<bool>& fixed) {
  if (answer.kind != Answer::Found) return answer;
  answer.model.resize(values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (fixed[index]) answer.model[index] = values[index];
  }
  return answer;
}

// The variables that make the goal nonlinear: sizes, divisors and shift counts.
std::vector<const Node*> shapeVariables(std::span<const Node* const> nodes,
                                        std::optional<std::int64_t> mostPoints) {
  std::vector<bool> feeds(nodes.back()->id + 1);
  const std::vector<std::uint32_t> latest = logic::latestVariables(nodes);
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    const Node& node = **at;
    if (feeds[node.id]) {
      for (const Node* operand : node.operands) {
        if (operand) feeds[operand->id] = true;
      }
    } else if (node.op == Op::Div || node.op == Op::Mod || node.op == Op::Shl ||
               node.op == Op::Shr) {
      feeds[node.operand(1).id] = true;
    } else if (node.op == Op::Mul && !node.operand(0).range.single() &&
               !node.operand(1).range.single()) {
      // Sizes are declared before the indices that they bound.
      const std::uint32_t a = node.operand(0).id, b = node.operand(1).id;
      feeds[std::pair(latest[a], a) < std::pair(latest[b], b) ? a : b] = true;
    }
  }
  std::vector<const Node*> chosen;
  for (const Node* variable : logic::variablesAmong(nodes)) {
    if (!feeds[variable->id]) continue;
    chosen.push_back(variable);
    if (mostPoints && logic::pointCount(chosen) > *mostPoints) chosen.pop_back();
  }
  return chosen;
}

// Or divides by one, with no bit operator, of which polynomials would know only the range.
bool multipliesVariables(std::span<const Node* const> nodes) {
  bool multiplies = false;
  for (const Node* node : nodes) {
    const Op op = node->op;
    if ((op == Op::And || op == Op::Or || op == Op::Xor) && !node->isConnective()) return false;
    multiplies |= (op == Op::Div || op == Op::Mod || op == Op::Mul) &&
                  !node->operand(1).range.single() &&
                  (op != Op::Mul || !node->operand(0).range.single());
  }
  return multiplies;
}

// No engine wins on every goal, so after the cheap ones the others take turns of growing length.
class Portfolio {
 public:
  Portfolio(bool onlySmt, const Deadline& deadline, std::string* smtLib = nullptr)
      : onlySmt_(onlySmt), deadline_(deadline), smtLib_(smtLib) {}

  Answer decide(const Term& goal) {
    if (goal.isConstant()) return decideSimplified(goal, false);
    Answer answer = onlySmt_ ? askZ3(goal, Theory::BitVectors, deadline_.within(kFirstSliceSeconds))
                             : tryCheap(goal);
    if (answer.kind != Answer::Unknown) return answer;
    const Model highs = highsOf(*goal.node()->graph);
    const Restricted simple(goal, highs, std::vector<bool>(highs.size()), true);
    answer = decideSimplified(simple.goal, true);
    // Another solver needs the rewrites as much as our engines did.
    if (smtLib_ && smtLib_->empty() && answer.kind != Answer::Unknown && !simple.goal.isConstant())
      *smtLib_ = toSmtLib(simple.goal, Theory::BitVectors, answer.kind == Answer::Found);
    return answer;
  }

  Engine used() const { return used_; }
  /// Whether a point that decide() found is known to be the first.
  bool foundFirst() const { return used_ == Engine::Enumeration && nextCase_ == 0; }

 private:
  Answer credit(Engine engine, Answer answer) {
    if (answer.kind != Answer::Unknown) used_ = std::max(used_, engine);
    return answer;
  }

  Answer askZ3(const Term& goal, Theory theory, const Deadline& deadline) {
    Answer answer = credit(Engine::Smt, solveWithZ3(goal, theory, deadline));
    if (smtLib_ && answer.kind != Answer::Unknown)
      *smtLib_ = toSmtLib(goal, theory, answer.kind == Answer::Found);
    return answer;
  }

  Answer tryCheap(const Term& goal) {
    if (goal.low() == goal.high())
      return credit(Engine::Linear, {goal.low() == 0 ? Answer::None : Answer::Found});
    Answer answer = credit(Engine::Linear, solveLinear(goal));
    if (answer.kind != Answer::Unknown) return answer;
    const std::vector<const Node*> nodes = logic::nodesUnder(goal);
    const double rewriting = kRewritingSecondsPerNode * static_cast<double>(nodes.size());
    if (enumerationSeconds(nodes) > std::max(kInstantSeconds, rewriting)) return answer;
    return credit(Engine::Enumeration, solveByEnumeration(goal, deadline_));
  }

  static std::vector<Theory> theoriesFor(std::span<const Node* const> nodes) {
    switch (arithmeticOf(nodes)) {
      case Arithmetic::Linear: return {Theory::Integers, Theory::AffineBitVectors};
      case Arithmetic::Nonlinear: return {Theory::AffineBitVectors, Theory::Integers};
      default: return {Theory::AffineBitVectors};
    }
  }

  Answer decideSimplified(const Term& goal, bool maySplit) {
    Answer answer = onlySmt_ ? Answer{} : tryCheap(goal);
    if (answer.kind != Answer::Unknown) return answer;
    if (goal.isConstant()) return askZ3(goal, Theory::BitVectors, deadline_);
    const std::vector<const Node*> nodes = logic::nodesUnder(goal);
    const std::vector<const Node*> shapes =
        maySplit ? shapeVariables(nodes, kMaxCases) : std::vector<const Node*>{};
    const std::vector<Theory> theories = theoriesFor(nodes);
    const double enumeration = enumerationSeconds(nodes);
    const bool enumerable = !onlySmt_ && enumeration < deadline_.secondsLeft();
    std::optional<PolynomialSearch> polynomials;
    if (maySplit && multipliesVariables(nodes))
      polynomials.emplace(goal, smtLib_ ? &linearQueries_ : nullptr);
    const bool alone = theories.size() == 1 && shapes.empty() && !enumerable && !polynomials;
    for (int round = 0; round < kRounds && !deadline_.passed(); ++round) {
      const double slice = kFirstSliceSeconds * (1 << 2 * round);
      const double turn = enumerable ? std::min(slice, enumeration) : slice;
      if (polynomials) answer = takeTurnAtPolynomials(goal, *polynomials, round, turn);
      if (answer.kind != Answer::Unknown) return answer;
      // Z3 starts afresh at each turn. So if its only rival is hopeless, it gets a long one.
      const bool hasOneRival =
          theories.size() == 1 && !shapes.empty() && !enumerable && !polynomials;
      if (hasOneRival && round == 0) answer = takeTurnAtCases(goal, shapes, kProbeSeconds);
      if (answer.kind != Answer::Unknown) return answer;
      const bool leads = hasOneRival && casesAreFar(shapes, turn);
      for (const Theory theory : theories) {
        const double share = leads ? kLeadingShare : theory == theories.front() ? 1 : 0.5;
        answer = askZ3(goal, theory, alone ? deadline_ : deadline_.within(turn * share));
        if (answer.kind != Answer::Unknown || alone) return answer;
      }
      if (!shapes.empty()) answer = takeTurnAtCases(goal, shapes, turn);
      if (answer.kind != Answer::Unknown) return answer;
      if (enumerable && enumeration <= 4 * slice)
        return credit(Engine::Enumeration, solveByEnumeration(goal, deadline_));
    }
    return {};
  }

  // Where the search is stuck, there may well be a point that has the same sizes.
  Answer takeTurnAtPolynomials(const Term& goal, PolynomialSearch& search, int round, double turn) {
    const Deadline end = deadline_.within(kPolynomialShare * turn);
    const std::vector<const Node*> shapes = shapeVariables(logic::nodesUnder(goal), std::nullopt);
    for (int stuck = 0; stuck < kFirstSuspects << round; ++stuck) {
      Answer answer = credit(Engine::Smt, search.takeTurn(end));
      if (smtLib_ && answer.kind == Answer::None)
        *smtLib_ = fmt::format("{}", fmt::join(linearQueries_, "(reset)\n"));
      if (answer.kind != Answer::Unknown || answer.model.empty()) return answer;
      Model values = highsOf(*goal.node()->graph);
      std::vector<bool> fixed(values.size());
      for (const Node* shape : shapes) {
        values[shape->variable] = answer.model[shape->variable];
        fixed[shape->variable] = true;
      }
      Portfolio inner(onlySmt_, end.within(kInstantSeconds * (4 << round)));
      answer = inner.decideSimplified(Restricted(goal, values, fixed, true).goal, false);
      if (answer.kind == Answer::Found)
        return credit(Engine::Smt, withFixed(answer, values, fixed));
    }
    return {};
  }

  bool casesAreFar(std::span<const Node* const> shapes, double turn) const {
    const auto left = static_cast<double>(logic::pointCount(shapes).toInt64() - nextCase_);
    return left * caseSeconds_ > kLeadingShare * turn * static_cast<double>(nextCase_ + 1);
  }

  // Cases that are far from finishing get little time, in which they may still find a point.
  Answer takeTurnAtCases(const Term& goal, std::span<const Node* const> shapes, double turn) {
    const double seconds = casesAreFar(shapes, turn) ? turn / kLeadingShare : turn;
    caseSeconds_ += seconds;
    return decideCases(goal, shapes, deadline_.within(seconds));
  }

  // Goes on from the case where its last turn ended.
  Answer decideCases(const Term& goal, std::span<const Node* const> shapes, const Deadline& turn) {
    Model values = highsOf(*goal.node()->graph);
    std::vector<bool> fixed(values.size());
    for (const std::int64_t cases = logic::pointCount(shapes).toInt64(); nextCase_ < cases;) {
      if (turn.passed()) return {};
      std::int64_t rest = nextCase_;
      for (auto shape = shapes.rbegin(); shape != shapes.rend(); ++shape) {
        const std::int64_t count = (*shape)->range.high.toInt64() + 1;
        values[(*shape)->variable] = rest % count;
        fixed[(*shape)->variable] = true;
        rest /= count;
      }
      Portfolio inner(onlySmt_, turn);
      Answer answer = inner.decideSimplified(Restricted(goal, values, fixed, true).goal, false);
      if (answer.kind == Answer::Unknown) return answer;
      ++nextCase_;
      used_ = std::max(used_, inner.used());
      if (answer.kind == Answer::Found) return withFixed(answer, values, fixed);
    }
    return {Answer::None};
  }

  static constexpr int kRounds = 10;
  bool onlySmt_;
  Deadline deadline_;
  std::string* smtLib_;
  std::vector<std::string> linearQueries_;
  Engine used_ = Engine::Evaluation;
  std::int64_t nextCase_ = 0;
  double caseSeconds_ = 0;
};

// Lowers one variable after another, by bisection, for as long as that is quick.
Model shrink(const Term& goal, Model model, bool onlySmt, const Deadline& deadline) {
  Model highs = highsOf(*goal.node()->graph);
  std::vector<bool> fixed(model.size());
  for (std::size_t index = 0; index < model.size(); ++index) {
    Integer lowest = 0;
    for (int step = 0; lowest < model[index]; ++step) {
      // Zero, then "anything lower", then ever larger bounds up to the middle.
      const Integer middle = (lowest + model[index] - 1) >> 1;
      highs[index] = step == 0   ? 0
                     : step == 1 ? model[index] - 1
                                 : std::min(middle, lowest * lowest + 1);
      const Answer answer =
          Portfolio(onlySmt, deadline).decide(Restricted(goal, highs, fixed, !onlySmt).goal);
      if (answer.kind == Answer::Unknown || deadline.passed()) return model;
      if (answer.kind == Answer::Found) {
        model = withFixed(answer, highs, fixed).model;
      } else {
        lowest = highs[index] + 1;
      }
    }
    highs[index] = model[index];
    fixed[index] = true;
  }
  return model;
}

}  // namespace

std::string_view toString(Engine engine) {
  constexpr std::array<std::string_view, 4> kNames{"evaluation", "linear", "enumeration", "smt"};
  return kNames[static_cast<int>(engine)];
}

void Solver::checkTime() const {
  if (!deadline_.passed()) return;
  throw Undecided{
      fmt::format("not decided in {} s; raise --timeout, narrow a range, or split the claim{}",
                  options_.timeoutSeconds, onlySmt() ? ", or leave out --engine smt" : "")};
}

std::optional<Model> Solver::find(const Term& goal, const Graph& graph, Request request) {
  if (goal.low() < 0 || goal.high() > 1) return find(logic::truth(goal), graph, request);
  constexpr double kShrinkSeconds = 1;
  checkTime();
  Portfolio portfolio(onlySmt(), deadline_, request.smtLib);
  Answer answer = portfolio.decide(goal);
  if (answer.kind == Answer::Unknown) {
    checkTime();
    throw Undecided{"too large for every engine; narrow a range, or split the claim"};
  }
  credit(portfolio.used());
  if (request.smtLib && request.smtLib->empty()) {
    *request.smtLib = toSmtLib(goal, Theory::BitVectors, answer.kind == Answer::Found);
  }
  if (answer.kind == Answer::None) return std::nullopt;
  answer.model.resize(graph.variables().size());
  if (request.small && !goal.isConstant() && !portfolio.foundFirst()) {
    answer.model = shrink(goal, answer.model, onlySmt(),
                          deadline_.within(std::min(kShrinkSeconds, deadline_.secondsLeft() / 4)));
  }
  if (logic::evaluate(goal, answer.model) == 0) {
    throw Undecided{
        fmt::format("the {} engine gave a point that is no counterexample; please report this",
                    toString(portfolio.used()))};
  }
  return answer.model;
}

}  // namespace layoutcheck::engines
