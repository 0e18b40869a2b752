// Claims on C++ functions. The oracle is the same function, run on plain integers.
#include <layoutcheck/claims/prove.h>

#include <algorithm>
#include <array>
#include <random>
#include <set>
#include <stdexcept>
#include <thread>

#include "support/testing.h"

namespace layoutcheck {
namespace {

using testing::contains;
using testing::errorOf;

std::int64_t witness(const Result& result, std::size_t index) {
  return std::get<std::int64_t>(result.counterexample.at(index).value);
}

ProofOptions eachEngine() { return {GENERATE(EngineChoice::Auto, EngineChoice::Smt)}; }

// A random expression over every operator, which stays far from overflow.
template <class T>
T randomExpression(std::mt19937& random, int depth, const T& x, const T& y) {
  using std::abs, std::max, std::min;
  if (depth == 0) {
    const unsigned leaf = random() % 3;
    return leaf == 0 ? x : leaf == 1 ? y : T(static_cast<int>(random() % 19) - 9);
  }
  const T a = randomExpression(random, depth - 1, x, y);
  const T b = randomExpression(random, depth - 1, x, y);
  switch (random() % 16) {
    case 0: return a + b;
    case 1: return a - b;
    case 2: return a * b;
    case 3: return a / (b | 1);
    case 4: return a % (b | 1);
    case 5: return a << (b & 3);
    case 6: return a >> (b & 3);
    case 7: return a & b;
    case 8: return a | ~b;
    case 9: return a ^ b;
    case 10: return min(a, b);
    case 11: return max(a, -b);
    case 12: return abs(a) + T(!b);
    case 13: return T(a <= b) + T(a != b) * 2 + T(a > b) * 4;
    case 14: return a < b ? a : b + 1;
    default: return T(a && b) + T(a >= 0 || b == 2);
  }
}

TEST_CASE("Int's operators mean what they mean on int64_t") {
  const ProofOptions options = eachEngine();
  const int seeds = options.engine == EngineChoice::Smt ? 15 : 150;
  for (int seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    const auto f = [seed](auto i, auto j) {
      std::mt19937 random(seed);
      return randomExpression<decltype(i)>(random, 3, i - 3, j - 2);
    };
    const auto table = [&](const Int& i, const Int& j) {
      Int value = 0;
      for (std::int64_t at = 0; at < 35; ++at)
        value = select(i * 5 + j == at, f(at / 5, at % 5), value);
      return value;
    };
    CHECK(proveEqual(f, table, {7, 5}, options).verdict == Verdict::Proved);

    const std::int64_t row = seed % 7;
    const std::int64_t column = seed % 5;
    const Result wrong = proveEqual(
        f, [&](Int i, Int j) { return table(i, j) + ((i == row) & (j == column)); }, {7, 5},
        options);
    REQUIRE(wrong.verdict == Verdict::Refuted);
    CHECK(witness(wrong, 0) == row);
    CHECK(witness(wrong, 1) == column);
  }
}

TEST_CASE("injective, bijective and covers agree with counting") {
  const ProofOptions options = eachEngine();
  for (const int stride : {1, 3, 4, 5}) {
    for (const int modulus : {4, 6, 12, 13}) {
      CAPTURE(stride, modulus);
      const auto f = [=](auto i, auto j) { return (i * stride + j) % modulus; };
      std::multiset<int> values;
      for (int at = 0; at < 12; ++at) values.insert(f(at / 4, at % 4));
      const auto reachesEach = [&](std::size_t times) {
        for (int value = 0; value < modulus; ++value)
          if (values.count(value) != times) return Verdict::Refuted;
        return Verdict::Proved;
      };
      const bool distinct = std::set(values.begin(), values.end()).size() == values.size();
      CHECK(proveInjective(f, {3, 4}, options).verdict ==
            (distinct ? Verdict::Proved : Verdict::Refuted));
      CHECK(proveBijective(f, {3, 4}, {modulus}, options).verdict == reachesEach(1));
      CHECK(proveCovers(f, {3, 4}, {modulus}, 2, options).verdict == reachesEach(2));
      CHECK(proveCovers(f, {3, 4}, {modulus}, 3, options).verdict == reachesEach(3));
    }
  }
}

TEST_CASE("a function may return Ints, a pair, a tuple or an array") {
  const auto toThread = [](auto i, auto j) { return Ints{i + 16 * (j / 4), j % 4}; };
  const auto pair = [](Int t, Int s) { return std::pair(t % 16, t / 16 * 4 + s); };
  const auto tuple = [](Int t, Int s) { return std::tuple(t & 15, (t >> 4 << 2) | s); };
  const auto swapped = [](Int t, Int s) { return std::array{t / 16 * 4 + s, t % 16}; };
  CHECK(proveInverse(toThread, pair, {16, 16}, {64, 4}, eachEngine()));
  CHECK(proveEqual(pair, tuple, {64, 4}));

  const Result result =
      proveInverse({toThread, "toThread", {"i", "j"}}, {swapped, "swapped"}, {16, 16}, {64, 4});
  REQUIRE(result.verdict == Verdict::Refuted);
  CHECK(result.counterexample.at(0).name == "i");
  CHECK(witness(result, 0) != witness(result, 1));
  CHECK(contains(result.message, "toThread("));
  CHECK(contains(result.message, "swapped("));
}

TEST_CASE("a domain may be far too large to visit") {
  const Integer rows = Integer(1) << 40;
  const auto swizzle = [](auto row, auto column) { return row * 64 + (column ^ row % 8 * 8); };
  CHECK(proveBijective(swizzle, {rows, 64}, {rows * 64}));
  CHECK(proveInjective([](Int row, Int column) { return row * 65 + column; }, {rows, 64}));

  const Result needle = proveAll([](Int x) { return x * 3 != 999'999'999'999; }, {rows});
  REQUIRE(needle.verdict == Verdict::Refuted);
  CHECK(witness(needle, 0) == 333'333'333'333);
}

TEST_CASE("loops and early returns are followed on every path") {
  const auto byLoop = [](Int x) {
    Int bits = 0;
    for (; x > 0; x >>= 1) bits++;
    return bits;
  };
  CHECK(proveEqual(
      byLoop, [](Int x) { return bitLength(x); }, {1 << 20}, eachEngine()));

  const std::array<int, 4> order = {2, 0, 3, 1};
  CHECK(proveBijective([&](Int i) { return order.at(i.value().toInt64()); }, {4}, {4}));
}

TEST_CASE("what would throw or trap refutes the claim at that point") {
  const ProofOptions options = eachEngine();
  const auto refutedAt = [&](const IndexFunction& holds, const std::string& why) {
    const Result result = proveAll(holds, {100}, options);
    REQUIRE(result.verdict == Verdict::Refuted);
    CHECK(contains(result.message, why));
    return witness(result, 0);
  };
  CHECK(refutedAt([](Int x) { return 7 / (x - 41) < 8; }, "zero") == 41);
  CHECK(refutedAt([](Int x) { return (Int(1) << (98 - x)) > 0; }, "negative shift") == 99);
  CHECK(refutedAt(
            [](Int x) {
              require(x != 5, "five is taken");
              return 1;
            },
            "five is taken") == 5);
  CHECK(refutedAt(
            [](Int x) {
              if (x == 77) throw std::out_of_range("no such lane");
              return true;
            },
            "no such lane") == 77);
  CHECK(proveAll([](Int x) { return x == 41 || 7 / (x - 41) < 8; }, {100}, options));
}

TEST_CASE("a precondition guards the claim, and one that admits nothing proves nothing") {
  const auto holds = [](Int x) { return 60 / x >= 6; };
  CHECK(proveAllWhere(holds, {100}, [](Int x) { return x > 0 && x <= 10; }));
  CHECK(witness(proveAllWhere(holds, {100}, [](Int x) { return x > 0 && x <= 11; }), 0) == 11);
  CHECK(proveAllWhere(holds, {100}, [](Int x) { return x > 99; }).verdict == Verdict::Vacuous);
  CHECK(proveAll(holds, {0}).verdict == Verdict::Vacuous);
}

TEST_CASE("misuse is an error, and never a proof") {
  CHECK(contains(errorOf([] {
                   proveInjective([](Int i) { return i; }, {4, 4});
                 }),
                 "does not take 2 coordinates"));
  Int kept;
  proveAll([&](Int x) { return (kept = x) >= 0; }, {1 << 30});
  CHECK(contains(errorOf([&] { proveAll([&](Int x) { return kept + x >= 0; }, {1 << 30}); }),
                 "kept after the call"));
}

TEST_CASE("outside a claim, Int is a plain unbounded integer") {
  Int x = -7;
  CHECK((x / 2).value() == -3);
  CHECK((x % 2).value() == -1);
  CHECK(floorDiv(x, 2).value() == -4);
  CHECK(floorMod(x, 2).value() == 1);
  CHECK((x--).value() == -7);
  CHECK((++x).value() == -7);
  CHECK((Int(~std::uint64_t{0}) + 1).value() == Integer(1) << 64);
  CHECK(contains(errorOf([&] { x / 0; }), "division by zero"));
}

TEST_CASE("threads may prove at the same time") {
  std::array<Verdict, 4> verdicts{};
  {
    std::vector<std::jthread> threads;
    for (int stride = 0; stride < 4; ++stride) {
      threads.emplace_back([&verdicts, stride] {
        const auto f = [=](Int i, Int j) { return i * (62 + stride) + j; };
        verdicts.at(stride) = proveInjective(f, {1 << 20, 64}).verdict;
      });
    }
  }
  CHECK(verdicts ==
        std::array{Verdict::Refuted, Verdict::Refuted, Verdict::Proved, Verdict::Proved});
}

}  // namespace
}  // namespace layoutcheck
