// The facts that a relaxation assumes, each proved by Z3 on bit-vectors, and held to its edge.
#include <layoutcheck/engines/detail/smt.h>
#include <layoutcheck/engines/enumeration.h>
#include <layoutcheck/engines/polynomial_search.h>

#include "support/testing.h"

namespace layoutcheck::engines {
namespace {

using logic::Term;

Answer::Kind byBits(const Term& goal) {
  return solveWithZ3(goal, Theory::BitVectors, Deadline::in(600)).kind;
}

Answer::Kind byPolynomials(const Term& goal) {
  PolynomialSearch search(goal);
  Answer answer;
  for (int turn = 0; turn < 200 && answer.kind == Answer::Unknown; ++turn)
    answer = search.takeTurn(Deadline::in(600));
  return answer.kind;
}

TEST_CASE("Z3 proves the facts about products and quotients") {
  logic::Graph graph;
  const Term a = graph.variable(32, "a") - 16, c = graph.variable(8, "c") - 4,
             x = graph.variable(16, "x"), m = graph.variable(16, "m"),
             b = graph.variable(15, "b") + 1, d = graph.variable(7, "d") + 1;
  CHECK(byBits(less(-1, a) & less(-1, c) & less(a * c, 0)) == Answer::None);
  CHECK(byBits(!equal(div(div(a, b), d), div(a, b * d))) == Answer::None);
  CHECK(byBits(!equal(div(div(a, b) + c, d), div(a + c * b, b * d))) == Answer::None);
  const Term excess = m * d - b, differs = !equal(div(x * m, b), div(x, d));
  CHECK(byBits(less(-1, excess) & less(x * excess, b) & differs) == Answer::None);
  CHECK(byBits(less(-1, excess) & less(x * excess, b + 1) & differs) == Answer::Found);
}

TEST_CASE("a magic number is exact as far as enumeration finds it so") {
  int exact = 0, inexact = 0;
  for (const int shift : {6, 7}) {
    for (const int divisor : {3, 7, 10}) {
      for (int count = 12; count < 140; count += 7) {
        CAPTURE(shift, divisor, count);
        logic::Graph graph;
        const Term d = graph.variable(2, "d") + divisor, x = graph.variable(count, "x");
        const Term magic = div(d + ((1 << shift) - 1), d) - 16;
        const Term goal = !equal(((x * magic >> 4) + x) >> (shift - 4), div(x, d));
        const Answer::Kind truth = solveByEnumeration(goal, Deadline::in(600)).kind;
        REQUIRE(byPolynomials(goal) == truth);
        ++(truth == Answer::None ? exact : inexact);
      }
    }
  }
  CHECK(std::min(exact, inexact) > 10);
}

}  // namespace
}  // namespace layoutcheck::engines
