// Each engine against the value of random terms at every point.
#include <layoutcheck/engines/detail/affine.h>
#include <layoutcheck/engines/detail/decision_trees.h>
#include <layoutcheck/engines/detail/smt.h>
#include <layoutcheck/engines/enumeration.h>
#include <layoutcheck/engines/linear.h>
#include <layoutcheck/engines/polynomial_search.h>
#include <layoutcheck/engines/solver.h>

#include <set>

#include "support/testing.h"
#include "verifier/engines/second_solver.h"
#include "verifier/logic/random_terms.h"

namespace layoutcheck::engines {
namespace {

using logic::Op;
using testing::Flavour;
using testing::RandomTerms;
using testing::rounds;
using testing::Sample;

int firstPointOf(const Sample& goal) {
  const auto first = std::ranges::find(goal.values, 1);
  return first == goal.values.end() ? -1 : static_cast<int>(first - goal.values.begin());
}

// A goal that holds nowhere or at one point, so that one wrong value changes the answer.
Sample narrowGoal(RandomTerms& random) {
  Sample goal = random.constant(0);
  if (random.pick(2) == 0) {
    // "At one of these points, the term has another value than it has."
    const Sample number = random.number(3);
    for (int left = 6; left > 0; --left) {
      const int point = random.pick(random.points());
      const Sample value = random.constant(number.values[point] + (random.pick(12) == 0 ? 1 : 0));
      const Sample differs = random.negate(random.apply(Op::Equal, number, value));
      goal = random.apply(Op::Or, goal, random.apply(Op::And, random.at(point), differs));
    }
    return goal;
  }
  goal = random.condition(3);
  if (2 * std::ranges::count(goal.values, 1) > random.points()) goal = random.negate(goal);
  const int kept = random.pick(2);
  while (std::ranges::count(goal.values, 1) > kept) {
    const int point = random.pick(random.points());
    if (goal.values[point] == 1)
      goal = random.apply(Op::And, goal, random.negate(random.at(point)));
  }
  return goal;
}

// Requires answers to be right, and counts them so that an engine cannot pass by giving none.
struct Tally {
  int none = 0;
  int found = 0;
  int unknown = 0;

  void judge(const RandomTerms& random, const Sample& goal, const Answer& answer) {
    CAPTURE(goal.text);
    ++(answer.kind == Answer::None ? none : answer.kind == Answer::Found ? found : unknown);
    if (answer.kind == Answer::None) REQUIRE(firstPointOf(goal) == -1);
    if (answer.kind != Answer::Found) return;
    const int point = random.pointOf(answer.model);
    REQUIRE(point >= 0);
    REQUIRE(static_cast<int>(goal.values[point]) == 1);
  }
};

TEST_CASE("each bit that is called affine has that value at every point") {
  int affineBits = 0;
  for (int seed = 0; seed < rounds(900); ++seed) {
    RandomTerms random = seed % 3 == 0 ? RandomTerms(seed / 3) : RandomTerms(seed, Flavour::Bits);
    random.condition(3);
    logic::Terms roots;
    for (const Sample& sample : random.made) roots.push_back(sample.term);
    const auto bits = AffineBits::analyse(logic::nodesUnder(roots));
    if (!bits) FAIL("seed " << seed << " is not too large");
    for (int tries = 0; bits && tries < 6; ++tries) {
      const int point = random.pick(random.points());
      Equations values;
      int unknown = 0;
      for (const auto& [variable, bit] : bits->unknowns())
        values.add(Form::unknown(++unknown) ^
                   Form(random.model(point)[variable->variable].bit(bit)));
      for (const Sample& sample : random.made) {
        const logic::Node* node = sample.term.node();
        for (int index = 0; node && index < node->range.width() + 2; ++index) {
          const Form form = bits->bit(*node, index);
          if (form.isOpaque()) continue;
          affineBits += form.isConstant() ? 0 : 1;
          if (values.reduce(form).constant() != ((sample.values[point] >> index & 1) != 0))
            FAIL("seed " << seed << ", bit " << index << " of " << sample.text);
        }
      }
    }
  }
  CHECK(affineBits > rounds(50000));
}

TEST_CASE("an affine map takes 2^rank values") {
  int ranks = 0;
  for (int seed = 0; seed < rounds(1000); ++seed) {
    RandomTerms random(seed, Flavour::Bits);
    const Sample row = random.number(2);
    const Sample column = random.number(2);
    const auto rank = affineRank(logic::Terms{row.term, column.term});
    if (!rank) continue;
    std::set<std::pair<testing::Int128, testing::Int128>> values;
    for (int point = 0; point < random.points(); ++point)
      values.emplace(row.values[point], column.values[point]);
    CAPTURE(seed, row.text, column.text);
    REQUIRE(values.size() == std::size_t{1} << *rank);
    ++ranks;
  }
  CHECK(ranks > rounds(200));
}

TEST_CASE("the linear engine agrees with brute force") {
  Tally tally;
  for (int seed = 0; seed < rounds(2400); ++seed) {
    CAPTURE(seed);
    RandomTerms random = seed % 3 == 0 ? RandomTerms(seed / 3) : RandomTerms(seed, Flavour::Bits);
    const Sample goal = seed % 2 == 0 ? narrowGoal(random) : random.condition(3);
    if (!goal.term.isConstant()) tally.judge(random, goal, solveLinear(goal.term));
  }
  CHECK(tally.none > rounds(400));
  CHECK(tally.found > rounds(400));
}

TEST_CASE("enumeration walks large tables, with any entries, to the right one") {
  for (int seed = 0; seed < rounds(20); ++seed) {
    CAPTURE(seed);
    RandomTerms random(seed);
    const int size = 300 + random.pick(700);
    const int spread = seed % 2 == 0 ? 3 : size;
    logic::Graph graph;
    const logic::Term x = graph.variable(size, "x");
    // Entry i is offsets[i], plus x in a few places.
    std::vector<int> offsets, inner;
    logic::Terms outerTable, innerTable;
    for (int i = 0; i < size; ++i) {
      offsets.push_back(random.pick(spread));
      outerTable.push_back(i % 97 == 0 ? x + offsets.back() : logic::Term(offsets.back()));
      innerTable.emplace_back(inner.emplace_back(random.pick(size)));
    }
    const logic::Term entry = logic::lookUp(outerTable, logic::lookUp(innerTable, x));
    const auto table = tabulate(entry, graph, Deadline::in(600));
    REQUIRE(table);
    for (int i = 0; i < size; ++i)
      REQUIRE(table->at(i) == offsets[inner[i]] + (inner[i] % 97 == 0 ? i : 0));
    const std::vector<const logic::Node*> nodes = logic::nodesUnder(entry);
    CHECK(scheduleOf(nodes, *entry.node()).computed.size() < 200);
  }
}

TEST_CASE("enumeration finds the first point, and tabulates every value") {
  Tally tally;
  for (int seed = 0; seed < rounds(1200); ++seed) {
    RandomTerms random(seed);
    const Sample goal = narrowGoal(random);
    const Sample number = random.number(4);
    CAPTURE(seed, number.text);
    if (const auto table = tabulate(number.term, random.graph, Deadline::in(600)))
      REQUIRE(std::ranges::equal(*table, number.values));
    if (goal.term.isConstant()) continue;
    const Answer answer = solveByEnumeration(goal.term, Deadline::in(600));
    tally.judge(random, goal, answer);
    if (answer.kind == Answer::Found) REQUIRE(random.pointOf(answer.model) == firstPointOf(goal));
  }
  CHECK(tally.unknown == 0);
  CHECK(std::min(tally.none, tally.found) > rounds(200));
}

// Integers take no bit operator.
RandomTerms termsFor(Theory theory, int seed) {
  if (theory == Theory::Integers)
    return RandomTerms(seed, seed % 2 == 0 ? Flavour::Arithmetic : Flavour::Tiling);
  if (theory == Theory::AffineBitVectors) return RandomTerms(seed, Flavour::Bits);
  return RandomTerms(seed);
}

bool canPose(const Sample& goal, Theory theory) {
  return theory != Theory::Integers ||
         arithmeticOf(logic::nodesUnder(goal.term)) != Arithmetic::Bitwise;
}

TEST_CASE("Z3 agrees with brute force in each theory") {
  const Theory theory = GENERATE(Theory::BitVectors, Theory::AffineBitVectors, Theory::Integers);
  Tally tally;
  for (int seed = 0; seed < rounds(150); ++seed) {
    CAPTURE(theory, seed);
    RandomTerms random = termsFor(theory, seed);
    const Sample goal = narrowGoal(random);
    if (canPose(goal, theory))
      tally.judge(random, goal, solveWithZ3(goal.term, theory, Deadline::in(1)));
  }
  CHECK(std::min(tally.none, tally.found) > rounds(25));
}

using Span = std::pair<int, int>;

// Whether some operator differs from its plain value somewhere on these two spans.
logic::Term someOperatorErrs(logic::Graph& graph, Span left, Span right, Theory theory) {
  const auto operand = [&](Span span) -> logic::Term {
    const auto [low, high] = span;
    return low == high ? low : graph.variable(high - low + 1, "x") + low;
  };
  const logic::Term a = operand(left);
  const logic::Term b = operand(right);
  logic::Term errs = 0;
  for (int code = static_cast<int>(Op::Add); code <= static_cast<int>(Op::Equal); ++code) {
    const auto op = static_cast<Op>(code);
    if (theory == Theory::Integers && op >= Op::Shl && op <= Op::Xor) continue;
    for (int x = left.first; x <= left.second; ++x) {
      for (int y = right.first; y <= right.second; ++y) {
        const Integer plain = testing::integerOf(testing::plainValue(op, x, y, 0));
        errs = errs | (equal(a, x) & equal(b, y) & !equal(make(op, a, b), plain));
      }
    }
  }
  return errs;
}

TEST_CASE("Z3 gets each operator right at the very ends of its operands' widths") {
  const Theory theory = GENERATE(Theory::BitVectors, Theory::Integers);
  for (const Span& left : {Span{-4, 3}, {0, 7}, {-1, 0}, {-8, -5}, {-4, -4}}) {
    for (const Span& right : {Span{-2, 1}, {0, 3}, {5, 8}, {-1, -1}, {3, 3}, {4, 4}}) {
      CAPTURE(theory, left.first, right.first);
      logic::Graph graph;
      const logic::Term errs = someOperatorErrs(graph, left, right, theory);
      CHECK(solveWithZ3(errs, theory, Deadline::in(600)).kind == Answer::None);
    }
  }
}

TEST_CASE("cvc5 reads our SMT-LIB, and agrees with brute force") {
  if (!testing::hasCvc5()) return;
  const Theory theory = GENERATE(Theory::BitVectors, Theory::AffineBitVectors, Theory::Integers);
  for (int seed = 0; seed < rounds(18); ++seed) {
    RandomTerms random = termsFor(theory, theory == Theory::Integers ? 2 * seed + 1 : seed);
    const Sample goal = narrowGoal(random);
    if (!canPose(goal, theory)) continue;
    const bool satisfiable = firstPointOf(goal) >= 0;
    CAPTURE(theory, seed, goal.text);
    REQUIRE(testing::cvc5Answer(toSmtLib(goal.term, theory, satisfiable)) ==
            (satisfiable ? "sat" : "unsat"));
  }
}

TEST_CASE("the search over polynomials agrees with brute force") {
  Tally tally;
  for (int seed = 0; seed < rounds(240); ++seed) {
    CAPTURE(seed);
    RandomTerms random =
        seed % 2 == 0 ? RandomTerms(seed / 2) : RandomTerms(seed, Flavour::Arithmetic);
    const Sample goal = narrowGoal(random);
    if (goal.term.isConstant()) continue;
    PolynomialSearch search(goal.term);
    Answer answer;
    for (int turn = 0; turn < 4 && answer.kind == Answer::Unknown; ++turn)
      answer = search.takeTurn(Deadline::in(2));
    tally.judge(random, goal, answer);
  }
  CHECK(std::min(tally.none, tally.found) > rounds(40));
}

TEST_CASE("the solver agrees with brute force, whichever engines it may use") {
  const EngineChoice engine = GENERATE(EngineChoice::Auto, EngineChoice::Smt);
  Tally tally;
  const int count = rounds(engine == EngineChoice::Auto ? 900 : 60);
  for (int seed = 0; seed < count; ++seed) {
    CAPTURE(engine, seed);
    RandomTerms random(seed + 10000);
    const Sample goal = seed % 5 == 0 ? random.condition(2) : narrowGoal(random);
    Solver solver({engine, 600});
    const auto model = solver.find(goal.term, random.graph, {});
    tally.judge(random, goal, model ? Answer{Answer::Found, *model} : Answer{Answer::None});
    if (engine == EngineChoice::Smt) REQUIRE(solver.engineUsed() == Engine::Smt);
  }
  CHECK(std::min(tally.none, tally.found) > count / 5);
}

}  // namespace
}  // namespace layoutcheck::engines
