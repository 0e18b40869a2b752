// What compilers and reduction trees make of common steps, and the neighbours that differ.
#include <layoutcheck/tensors/agreement.h>
#include <layoutcheck/tensors/comparison.h>
#include <layoutcheck/tensors/equivalence.h>
#include <layoutcheck/tensors/library.h>

#include <bit>
#include <numbers>

#include "support/testing.h"
#include "verifier/tensors/workbench.h"

namespace layoutcheck::tensors {
namespace {

using namespace program;
using testing::Workbench;

/// Joins neighbours, or else those half the length apart.
template <class T, class Join>
T reduced(std::vector<T> all, bool neighbours, const Join& join) {
  for (std::size_t count = all.size() / 2; count > 0; count /= 2)
    for (std::size_t i = 0; i < count; ++i)
      all[i] = neighbours ? join(all[2 * i], all[2 * i + 1]) : join(all[i], all[i + count]);
  return all[0];
}

struct OneRow : Workbench {
  template <class Make>
  auto each(const Make& make, int count = 128) {
    std::vector<decltype(make(0))> all;
    for (int i = 0; i < count; ++i) all.push_back(make(i));
    return all;
  }
  Finding::Kind against(Scalar type, Value kernel, Value source) {
    const Expression expected = resultOf(type, {source});
    return judge(type, {kernel}, expected).kind;
  }

  Tensor x = input("X", Scalar::F32, {128}), n = input("N", Scalar::S32, {128});
};

TEST_CASE_METHOD(OneRow, "an argmax has one value in any order, if ties go to the first place") {
  const auto argmax = [&](bool neighbours, std::uint8_t onTies, int count = 128) {
    using Pair = std::pair<Value, Value>;
    return reduced(each([&](int i) { return Pair(load(x, i), i); }, count), neighbours,
                   [&](Pair a, Pair b) {
                     const Value first =
                         store.logic(0xf8, compare(kGreater, Scalar::F32, a.first, b.first),
                                     compare(kEqual, Scalar::F32, a.first, b.first),
                                     compare(onTies, Scalar::S32, a.second, b.second));
                     return Pair(select(first, a.first, b.first),
                                 select(first, a.second, b.second));
                   })
        .second;
  };
  CHECK(against(Scalar::S32, argmax(false, kLess), argmax(true, kLess)) == Finding::Equal);
  CHECK(against(Scalar::S32, argmax(false, kLess | kGreater, 16), argmax(true, kLess, 16)) ==
        Finding::Wrong);

  Agreement agreement(store, *buffers);
  CHECK(agreement.proves(argmax(false, kLess), argmax(true, kLess)));
  CHECK(!agreement.proves(load(x, 0), load(x, 1)));
}

TEST_CASE_METHOD(OneRow, "the test of an argmax may be split over nested choices") {
  const Value a = load(x, 0), b = load(x, 1), c = load(x, 2);
  const Value first = compare(kGreater | kEqual, Scalar::F32, a, b), top = select(first, a, b);
  const Value place = select(first, 0, 1), isNan = compare(kUnordered, Scalar::F32, c, c);
  const auto split = [&](Value onTies) {
    const Value tied =
        select(compare(kEqual, Scalar::F32, top, c), onTies, select(isNan, place, 2));
    return select(compare(kGreater, Scalar::F32, top, c), place, select(isNan, 2, tied));
  };
  const Value whole = select(compare(kGreater | kEqual, Scalar::F32, top, c), place, 2);
  CHECK(against(Scalar::S32, split(place), whole) == Finding::Equal);
  CHECK(against(Scalar::S32, split(2), whole) != Finding::Equal);
}

TEST_CASE_METHOD(OneRow,
                 "code that is a library's function but for one argument is not taken for it") {
  const BufferId y = buffers->add({.name = "Y", .shape = {1}, .role = Role::Output});
  const Value a = load(x, 0), power = single(Opcode::Exp2, a);
  FinalMemory source{std::make_shared<Store>(*buffers), {}};
  source.words[y] = {source.store->call(*findLibraryFunction("exp2"), a)};
  const auto verdictOn = [&](Value value) {
    Equivalence equivalence(buffers, source);
    equivalence.startWorker(store)->take(y, std::array{FinalElement{0, {value}}});
    return equivalence.finding().kind;
  };
  CHECK(verdictOn(power) == Finding::Equal);
  CHECK(verdictOn(select(compare(kEqual, Scalar::F32, a, real(7)), 0, power)) != Finding::Equal);
}

TEST_CASE_METHOD(OneRow, "Welford's variance is the variance") {
  struct Moments {
    Value mean, squares;
    double count;
  };
  const auto welford = [&](double slip) {
    return reduced(each([&](int i) {
                     return Moments{load(x, i), 0, 1};
                   }),
                   false,
                   [&](Moments a, Moments b) {
                     const Value delta = subtract(b.mean, a.mean);
                     const double weight = a.count / 2 + (a.count == 64 ? slip : 0);
                     return Moments{
                         fma(delta, real(0.5), a.mean),
                         fma(times(delta, delta), real(weight), add(a.squares, b.squares)),
                         2 * a.count};
                   })
        .squares;
  };
  CHECK(judge(Scalar::F32, {welford(0)}, 128 * var(x.all)).kind == Finding::Equal);
  CHECK(judge(Scalar::F32, {welford(32)}, 128 * var(x.all)).kind == Finding::Wrong);
}

TEST_CASE_METHOD(OneRow, "words are combined bit by bit in any order") {
  for (const Opcode opcode : {Opcode::Xor, Opcode::Or, Opcode::And}) {
    const auto total = [&](bool neighbours, int last) {
      return reduced(each([&](int i) { return load(n, std::min(i, last)); }), neighbours,
                     [&](Value a, Value b) { return apply(opcode, Scalar::U32, a, b); });
    };
    CHECK(against(Scalar::S32, total(false, 127), total(true, 127)) == Finding::Equal);
    CHECK(against(Scalar::S32, total(false, 126), total(true, 127)) != Finding::Equal);
  }
  const Value a = load(x, 0), b = load(x, 1), swaps = compare(kGreater, Scalar::F32, a, b);
  const Value both = apply(Opcode::Xor, Scalar::U32, a, b);
  CHECK(apply(Opcode::Xor, Scalar::U32, both, a) == b);
  CHECK(apply(Opcode::Xor, Scalar::U32, a, select(swaps, both, 0)) == select(swaps, b, a));
}

TEST_CASE_METHOD(OneRow, "a softmax may take its mask from the data") {
  const auto first = [&](bool neighbours, double masked) {
    const std::vector<Value> scores = each([&](int i) {
      return select(compare(kGreater, Scalar::S32, load(n, i), 0), load(x, i), real(masked));
    });
    const Value top = reduced(scores, neighbours,
                              [&](Value a, Value b) { return single(Opcode::Maximum, a, b); });
    const std::vector<Value> weights = each([&](int i) {
      return single(Opcode::Exp2, times(subtract(scores[i], top), real(std::numbers::log2e)));
    });
    return single(Opcode::Divide, weights[0],
                  reduced(weights, neighbours, [&](Value a, Value b) { return add(a, b); }));
  };
  CHECK(against(Scalar::F32, first(false, -INFINITY), first(true, -INFINITY)) == Finding::Equal);
  CHECK(against(Scalar::F32, first(false, 0), first(true, -INFINITY)) == Finding::Wrong);
}

// The multipliers are those that LLVM emits.
TEST_CASE_METHOD(OneRow, "a signed division by a constant is proved through its multiplier") {
  const Value a = load(n, 0);
  const auto step = [&](Opcode opcode, Value left, Value right) {
    return apply(opcode, Scalar::S32, left, right);
  };
  const auto bits = [](std::int32_t number) { return Value{static_cast<std::uint32_t>(number)}; };
  const auto divides = [&](Value quotient, int divisor) {
    return against(Scalar::S32, quotient, step(Opcode::Divide, a, bits(divisor))) == Finding::Equal;
  };
  const auto multiplied = [&](std::int32_t multiplier, bool adds, int shift) {
    const Value high =
        step(Opcode::Add, step(Opcode::MultiplyHigh, a, bits(multiplier)), adds ? a : 0);
    return step(Opcode::Add, step(Opcode::ShiftRight, high, shift), store.extract(high, 31, 1));
  };
  CHECK(divides(multiplied(1431655766, false, 0), 3));
  CHECK(divides(multiplied(-1840700269, true, 2), 7));
  CHECK(divides(multiplied(-1717986919, false, 1), -5));
  CHECK(!divides(multiplied(1431655767, false, 0), 3));
  CHECK(!divides(multiplied(1431655765, false, 0), 3));
  const auto shifted = [&](int biasBits) {
    const Value bias = store.extract(step(Opcode::ShiftRight, a, 31), 0, biasBits);
    return step(Opcode::ShiftRight, step(Opcode::Add, a, bias), 3);
  };
  CHECK(divides(shifted(3), 8));
  CHECK(!divides(shifted(2), 8));
}

TEST_CASE("a multiplier is taken for a division just if it divides every 16-bit number") {
  int right = 0, wrong = 0;
  for (const int divisor : {3, 5, 7, 10, 15, 100}) {
    const int most = std::bit_width(static_cast<unsigned>(divisor)) - 1;
    for (int variant = 0; variant < 6; ++variant) {
      const int shift = most - variant % 2;
      const std::int64_t multiplier = (65536 << shift) / divisor + variant / 2;
      bool divides = true;
      for (std::int64_t x = -32768; x < 32768 && divides; ++x)
        divides = (x * multiplier >> (16 + shift)) + (x < 0 ? 1 : 0) == x / divisor;
      ++(divides ? right : wrong);

      Workbench bench;
      const Workbench::Tensor x = bench.input("X", Scalar::S16, {1});
      const auto step = [&](Opcode opcode, Value a, Value b) {
        return bench.apply(opcode, Scalar::S16, a, b);
      };
      const Value a = bench.load(x, 0);
      const Value high =
          step(Opcode::Add, step(Opcode::MultiplyHigh, a, multiplier), multiplier >= 32768 ? a : 0);
      const Value quotient = step(Opcode::Add, step(Opcode::ShiftRight, high, shift),
                                  bench.store.extract(high, 15, 1));
      INFO(multiplier << " >> " << shift << " for " << divisor);
      CHECK((bench.judge(Scalar::S16, {quotient}, apply(Function::Trunc, {x.all / divisor})).kind ==
             Finding::Equal) == divides);
    }
  }
  CHECK(std::min(right, wrong) >= 6);
}

TEST_CASE_METHOD(OneRow, "a lookup table decodes a narrow float if each of its entries is right") {
  const Tensor w = input("W", Scalar::U8, {1});
  const auto decodes = [&](const std::vector<double>& table) {
    std::vector<Value> entries;
    for (const double entry : table) entries.push_back(real(entry));
    int bit = 0;
    for (std::size_t count = 4; count > 0; count /= 2, ++bit)
      for (std::size_t i = 0; i < count; ++i)
        entries[i] =
            select(store.extract(load(w, 0), 4 + bit, 1), entries[2 * i + 1], entries[2 * i]);
    const Value whole = store.insert(entries[0], store.extract(load(w, 0), 7, 1), 31, 1);
    return judge(Scalar::F32, {whole}, fromBits(w.all >> 4, Scalar::E2M1)).kind == Finding::Equal;
  };
  CHECK(decodes({0, 0.5, 1, 1.5, 2, 3, 4, 6}));
  CHECK(!decodes({0, 0.5, 1, 1.5, 2, 3, 4, 5}));
}

}  // namespace
}  // namespace layoutcheck::tensors
