// Subspaces and the solver against plain sets of vectors.
#include <set>

#include "core/algebra/random_layouts.h"
#include "support/testing.h"

namespace layoutcheck {
namespace {

using Members = std::set<Word>;

Members spanOf(std::span<const Word> vectors) {
  const std::vector<Word> table = testing::tableOf(vectors);
  return {table.begin(), table.end()};
}

Members common(const Members& a, const Members& b) {
  Members both;
  std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), std::inserter(both, both.end()));
  return both;
}

/// Up to five vectors of six bits, which start at bit `shift`.
Words someVectors(testing::RandomLayouts& random, int shift) {
  Words vectors;
  for (int count = random.upTo(5); count > 0; --count) vectors.push_back(random.word(6) << shift);
  return vectors;
}

TEST_CASE("sum, intersection and complement are those of the sets") {
  testing::RandomLayouts random(11);
  for (int round = 0; round < 300; ++round) {
    CAPTURE(round);
    const int shift = round % 2 ? 58 : 0;
    const Words first = someVectors(random, shift);
    Words all = someVectors(random, shift);
    const Subspace a(first);
    const Subspace b(all);
    const Members inA = spanOf(first);
    const Members inB = spanOf(all);
    all.append(first);

    REQUIRE((spanOf(a.basis()) == inA && inA.size() == Word{1} << a.dimension()));
    REQUIRE(spanOf((a + b).basis()) == spanOf(all));
    REQUIRE(a + b == Subspace(random.shuffled(all)));
    REQUIRE(spanOf(intersection(a, b).basis()) == common(inA, inB));
    REQUIRE(a.contains(b) == (common(inA, inB) == inB));

    const Subspace rest = a.complementIn(b);
    REQUIRE((b.contains(rest) && a + rest == a + b));
    REQUIRE(common(inA, spanOf(rest.basis())) == Members{0});
    const Subspace outside = a.complement(shift + 6);
    REQUIRE(a + outside == Subspace::whole(shift + 6));
    REQUIRE(a.dimension() + outside.dimension() == shift + 6);
    REQUIRE(std::all_of(outside.basis().begin(), outside.basis().end(), std::has_single_bit<Word>));

    const Word vector = random.word(6) << shift;
    Word smallest = vector;
    for (const Word member : inA) smallest = std::min(smallest, vector ^ member);
    REQUIRE(a.reduce(vector) == smallest);
  }
}

TEST_CASE("the solver gives the smallest solution, or none") {
  testing::RandomLayouts random(12);
  for (int round = 0; round < 300; ++round) {
    CAPTURE(round);
    const int shift = round % 2 ? 58 : 0;
    Words columns = someVectors(random, shift);
    columns.append(someVectors(random, shift));
    const std::vector<Word> table = testing::tableOf(columns);
    const Word target = random.word(6) << shift;
    const auto first = std::find(table.begin(), table.end(), target);
    REQUIRE(LinearSolver(columns).solve(target) ==
            (first == table.end() ? std::nullopt : std::optional<Word>(first - table.begin())));
  }
}

}  // namespace
}  // namespace layoutcheck
