#include <layoutcheck/tensors/comparison.h>

#include <cmath>
#include <numbers>

#include "support/testing.h"
#include "verifier/tensors/workbench.h"

namespace layoutcheck::tensors {
namespace {

using program::Opcode;
using testing::contains;
using testing::Workbench;
using Values = std::vector<Value>;

const Value kLog2eConstant = Workbench::real(std::numbers::log2e);
const Value kMinusInfinityConstant = Workbench::real(-INFINITY);

/// "" if it is proved.
std::string objectionOf(const Finding& finding) {
  return finding.kind == Finding::Equal ? "" : "not proved: " + finding.message;
}
/// The first line of a refutation.
std::string faultOf(const Finding& finding) {
  return finding.kind == Finding::Wrong ? finding.message.substr(0, finding.message.find('\n'))
                                        : "not refuted: " + finding.message;
}

template <class F>
Values valuesOf(int count, const F& f) {
  Values values;
  for (int i = 0; i < count; ++i) values.push_back(f(i));
  return values;
}

Value treeOf(Workbench& bench, Opcode opcode, Values values) {
  for (std::size_t step = 1; step < values.size(); step *= 2)
    for (std::size_t i = 0; i + step < values.size(); i += 2 * step)
      values[i] = bench.single(opcode, values[i], values[i + step]);
  return values[0];
}

TEST_CASE("a transpose is proved, and a slip in it is shown") {
  Workbench bench;
  const auto x = bench.input("X", Scalar::F16, {3, 4});
  Values y = valuesOf(12, [&](int i) { return bench.load(x, i % 3 * 4 + i / 3); });
  CHECK(objectionOf(bench.judge(Scalar::F16, y, transpose(x.all))).empty());
  std::swap(y[4], y[5]);
  const Finding wrong = bench.judge(Scalar::F16, y, transpose(x.all));
  CHECK(faultOf(wrong) == "Y[1, 1] is X[2, 1], where the formula has X[1, 1].");
  CHECK(wrong.elements == std::vector<std::int64_t>{4, 5});
  y[7] = pack(kUndefinedCodes);
  CHECK(bench.judge(Scalar::F16, y, transpose(x.all)).kind == Finding::Undefined);
}

TEST_CASE("elements that the sink never saw are not proved") {
  Workbench bench;
  const auto x = bench.input("X", Scalar::F32, {3});
  CHECK(bench.judge(Scalar::F32, {bench.load(x, 0), bench.load(x, 1)}, x.all).message ==
        "Only 2 of the 3 elements of Y were compared.");
}

TEST_CASE("a matrix product is proved in any order of K, in parts, and with padding") {
  Workbench bench;
  const auto a = bench.input("A", Scalar::F16, {2, 40}), b = bench.input("B", Scalar::F16, {40, 3});
  const auto c = bench.input("C", Scalar::F32, {2, 3});
  const auto product = [&](int element, Value sum, std::initializer_list<int> starts,
                           int slip = -1) {
    for (const int start : starts) {
      const auto k = [&](int i) { return start + (i ^ 2); };
      const Values row = valuesOf(
          16, [&](int i) { return k(i) < 40 ? bench.load(a, element / 3 * 40 + k(i)) : 0; });
      const Values column = valuesOf(16, [&](int i) {
        return bench.load(b, (k(i) == slip ? 2 : k(i) % 40) * 3 + element % 3);
      });
      sum = bench.multiply(sum, bench.vector(Scalar::F16, row), bench.vector(Scalar::F16, column));
    }
    return sum;
  };
  const Expression ab = matmul(a.all, b.all);
  const auto judge = [&](const Expression& formula, const auto& f) {
    return bench.judge(Scalar::F32, valuesOf(6, f), formula);
  };
  CHECK(objectionOf(judge(ab, [&](int i) { return product(i, 0, {16, 32, 0}); })).empty());
  CHECK(objectionOf(judge(c.all + ab, [&](int i) {
          return product(i, bench.load(c, i), {0, 16, 32});
        })).empty());
  CHECK(
      objectionOf(judge(c.all + ab, [&](int i) {
        return bench.add(bench.add(bench.load(c, i), product(i, 0, {16})), product(i, 0, {0, 32}));
      })).empty());
  CHECK(faultOf(judge(ab, [&](int i) {
          return product(i, 0, {0, 16, 32}, i == 5 ? 8 : -1);
        })) == "Y[1, 2] multiplies A[1, 8] by B[2, 2], where the formula has B[8, 2].");
  CHECK(faultOf(judge(ab, [&](int i) {
          return product(i, 0, {0, 16});
        })) == "Y[0, 0] leaves out A[0, 32] * B[32, 0] and 7 more terms.");
  CHECK(faultOf(judge(ab, [&](int i) {
          return product(i, 0, {0, 16, 16, 32});
        })) == "Y[0, 0] has 2 * A[0, 16] * B[16, 0], where the formula has A[0, 16] * B[16, 0].");
}

TEST_CASE("packed weights are proved through the tricks that unpack them") {
  Workbench bench;
  Store& store = bench.store;
  const auto half = [&](Opcode opcode, Value a, Value b, Value c = 0) {
    return bench.apply(opcode, Scalar::F16, a, b, c);
  };
  SECTION("nibbles that are or-ed into 1024") {
    const auto w = bench.input("W", Scalar::U32, {1});
    const auto unpack = [&](Value offset) {
      return valuesOf(8, [&](int i) {
        const Value pair = store.logic(0xea, store.extract(bench.word(w, 0), i / 2 % 2 * 8, 24),
                                       i % 2 == 0 ? 0x000f000f : 0x00f000f0, 0x64006400);
        const Value one = store.extract(pair, i / 4 * 16, 16);
        return i % 2 == 0 ? half(Opcode::Subtract, one, 0x6408)
                          : half(Opcode::MultiplyAdd, one, 0x2c00, offset);
      });
    };
    const Expression nibbles = ((w.all >> arange(0, 32, 4)) & 15) - 8;
    CHECK(objectionOf(bench.judge(Scalar::F16, unpack(0xd480), nibbles)).empty());
    CHECK(bench.judge(Scalar::F16, unpack(0xd400), nibbles).kind == Finding::Wrong);
  }
  SECTION("signed bytes") {
    const auto w = bench.input("W", Scalar::S8, {4});
    const Value biased = store.logic(0x3c, bench.word(w, 0), 0x80808080, 0);
    const auto byte = [&](int i) {
      return half(Opcode::Subtract, store.permute(biased, 0x64, 0x5540 + i), 0x6480);
    };
    CHECK(objectionOf(bench.judge(Scalar::F16, valuesOf(4, byte), w.all)).empty());
    const auto inBrainFloat = [&](int i) {
      const Value bits = store.permute(bench.word(w, 0), 0x43, 0x5540 + i);
      return bench.apply(Opcode::Subtract, Scalar::BF16, store.logic(0xc0, bits, 0x437f, 0),
                         store.logic(0xc0, bits, 0x4380, 0));
    };
    CHECK(objectionOf(bench.judge(Scalar::BF16, valuesOf(4, inBrainFloat), w.all)).empty());
    const auto unsignedByte = [&](int i) {
      return bench.convert(Scalar::F16, Scalar::U8, bench.load(w, i));
    };
    CHECK(bench.judge(Scalar::F16, valuesOf(4, unsignedByte), w.all).kind == Finding::Wrong);
  }
  SECTION("signed nibbles, however the formula spells them") {
    const auto w = bench.input("W", Scalar::U8, {1});
    const Value low =
        bench.convert(Scalar::F32, Scalar::S32, store.signExtend(bench.load(w, 0), 4, 32));
    for (const Expression& formula :
         {((w.all & 15) ^ 8) - 8, where(w.all % 16 > 7, w.all % 16 - 16, w.all % 16),
          astype(w.all << 4, Scalar::S8) >> 4})
      CHECK(objectionOf(bench.judge(Scalar::F32, {low}, formula)).empty());
  }
  SECTION("an fp8 that is shifted into a half and scaled") {
    const auto w = bench.input("W", Scalar::E4M3, {1});
    const Value moved = store.insert(store.insert(0, bench.load(w, 0), 7, 7),
                                     store.extract(bench.load(w, 0), 7, 1), 15, 1);
    CHECK(objectionOf(bench.judge(Scalar::F16, {half(Opcode::Multiply, moved, 0x5c00)}, w.all))
              .empty());
    CHECK(faultOf(bench.judge(Scalar::F16, {moved}, w.all)) ==
          "Y[0] is 1/256 * W[0], where the formula has W[0].");
  }
}

TEST_CASE("a sparse product is proved for every mask") {
  Workbench bench;
  const auto a = bench.input("A", Scalar::F16, {1, 16}), e = bench.input("E", Scalar::U32, {1, 1}),
             b = bench.input("B", Scalar::F16, {32});
  const Code first = bench.buffers->firstCode(e.id);
  const auto product = [&](std::array<Code, 2> metadata) {
    return bench.multiply(
        0,
        bench.store.sparseVector(Scalar::F16, valuesOf(8, [&](int i) { return bench.word(a, i); }),
                                 metadata),
        bench.store.vector(Scalar::F16, valuesOf(16, [&](int i) { return bench.word(b, i); })));
  };
  const Expression formula = matmul(expand24(a.all, e.all), b.all);
  CHECK(objectionOf(bench.judge(Scalar::F32, {product({first, first + 1})}, formula)).empty());
  CHECK(bench.judge(Scalar::F32, {product({first + 1, first})}, formula).kind == Finding::Wrong);
}

TEST_CASE("a layer norm is proved with either formula for the variance") {
  constexpr int kCount = 100;
  Workbench bench;
  const auto x = bench.input("X", Scalar::F32, {kCount});
  const Values xs = valuesOf(kCount, [&](int i) { return bench.load(x, i); });
  const auto meanOf = [&](const auto& f) {
    return bench.times(treeOf(bench, Opcode::Add, valuesOf(kCount, f)),
                       Workbench::real(1.0 / kCount));
  };
  const Value middle = meanOf([&](int i) { return xs[i]; });
  const auto normalised = [&](Value variance, double eps) {
    const Value scale =
        bench.single(Opcode::ReciprocalSquareRoot, bench.add(variance, Workbench::real(eps)));
    return valuesOf(kCount, [&](int i) {
      return bench.subtract(bench.times(xs[i], scale), bench.times(middle, scale));
    });
  };
  const Value centred = meanOf([&](int i) {
    return bench.times(bench.subtract(xs[i], middle), bench.subtract(xs[i], middle));
  });
  const Value raw = bench.subtract(meanOf([&](int i) { return bench.times(xs[i], xs[i]); }),
                                   bench.times(middle, middle));
  const Expression formula = (x.all - mean(x.all)) / sqrt(var(x.all) + 1e-5);
  const Finding finding = bench.judge(Scalar::F32, normalised(centred, 1e-5), formula);
  CHECK(objectionOf(finding).empty());
  CHECK(finding.remarks ==
        std::vector<std::string>{"Rounded constants are taken for exact ones: 9.99999975e-06 for "
                                 "1e-05, 0.00999999978 for 0.01."});
  CHECK(objectionOf(bench.judge(Scalar::F32, normalised(raw, 1e-5), formula)).empty());
  CHECK(bench.judge(Scalar::F32, normalised(centred, 1e-6), formula).kind == Finding::Wrong);
  CHECK(bench
            .judge(Scalar::F32, normalised(centred, 1e-5),
                   (x.all - mean(x.all)) / sqrt(var(x.all, {}, false, 1) + 1e-5))
            .kind == Finding::Wrong);
}

TEST_CASE("an online softmax with a mask is proved, and so is its logarithm") {
  Workbench bench;
  const auto s = bench.input("S", Scalar::F32, {48}), v = bench.input("V", Scalar::F16, {48});
  const auto attend = [&](int keys, bool rescalesSum) {
    Value top = kMinusInfinityConstant, total = 0, sum = 0;
    for (int start = 0; start < 48; start += 16) {
      const Values scores = valuesOf(16, [&](int i) {
        return start + i < keys ? bench.times(bench.load(s, start + i), kLog2eConstant)
                                : kMinusInfinityConstant;
      });
      const Value higher =
          bench.single(Opcode::Maximum, top, treeOf(bench, Opcode::Maximum, scores));
      const auto weight = [&](Value score) {
        return bench.single(Opcode::Exp2, bench.subtract(score, higher));
      };
      const Values weights = valuesOf(16, [&](int i) { return weight(scores[i]); });
      total = bench.fma(total, rescalesSum ? weight(top) : Workbench::real(1),
                        treeOf(bench, Opcode::Add, weights));
      sum = bench.multiply(
          bench.times(sum, weight(top)),
          bench.vector(
              Scalar::F16,
              valuesOf(16,
                       [&](int i) { return bench.convert(Scalar::F16, Scalar::F32, weights[i]); })),
          bench.vector(Scalar::F16, valuesOf(16, [&](int i) { return bench.load(v, start + i); })));
      top = higher;
    }
    return std::pair(bench.single(Opcode::Divide, sum, total),
                     bench.add(top, bench.single(Opcode::Log2, total)));
  };
  const auto masked = [&](int keys) { return where(arange(0, 48) < keys, s.all, -INFINITY); };
  for (const int keys : {1, 17, 40, 48}) {
    CHECK(objectionOf(bench.judge(Scalar::F32, {attend(keys, true).first},
                                  matmul(softmax(masked(keys)), v.all)))
              .empty());
    CHECK(objectionOf(
              bench.judge(Scalar::F32, {attend(keys, true).second}, log2(sum(exp(masked(keys))))))
              .empty());
  }
  CHECK(faultOf(bench.judge(Scalar::F32, {attend(39, true).first},
                            matmul(softmax(masked(40)), v.all))) ==
        "A sum in Y[0] leaves out V[39] * exp(S[39]).");
  CHECK(bench.judge(Scalar::F32, {attend(48, false).first}, matmul(softmax(s.all), v.all)).kind ==
        Finding::Wrong);
}

TEST_CASE("a maximum is refuted if it misses one element, or starts from zero") {
  Workbench bench;
  const auto x = bench.input("X", Scalar::F32, {300});
  const auto maximum = [&](Value top, int skipped) {
    for (int i = 0; i < 300; ++i) {
      const Value next = bench.load(x, i);
      if (i != skipped)
        top = bench.select(bench.compare(program::kGreater, Scalar::F32, next, top), next, top);
    }
    return bench.judge(Scalar::F32, {top}, max(x.all));
  };
  CHECK(objectionOf(maximum(kMinusInfinityConstant, -1)).empty());
  CHECK(objectionOf(maximum(Workbench::real(-0x1.fffffep127), -1)).empty());
  CHECK(faultOf(maximum(kMinusInfinityConstant, 123)) == "A maximum in Y[0] leaves out X[123].");
  CHECK(maximum(0, -1).kind == Finding::Wrong);
}

TEST_CASE("activations are proved in their usual spellings") {
  Workbench bench;
  const auto input = bench.input("X", Scalar::F32, {1});
  const Expression x = input.all;
  const Value a = bench.load(input, 0), one = Workbench::real(1);
  const auto objection = [&](Value value, const Expression& formula) {
    return objectionOf(bench.judge(Scalar::F32, {value}, formula));
  };
  const auto logistic = [&](Value twoToThe) {
    return bench.single(Opcode::Reciprocal, bench.add(one, bench.single(Opcode::Exp2, twoToThe)));
  };
  const Value negative = bench.compare(program::kLess, Scalar::F32, a, 0);
  CHECK(objection(bench.select(negative, 0, a), maximum(x, 0)).empty());
  CHECK(objection(bench.times(a, bench.select(negative, Workbench::real(0.01), one)),
                  where(x > 0, x, 0.01 * x))
            .empty());
  CHECK(objection(bench.store.logic(0xc0, a, 0x7fffffff, 0), abs(x)).empty());
  CHECK(objection(
            bench.single(Opcode::Maximum, bench.single(Opcode::Minimum, a, Workbench::real(6)), 0),
            apply(Function::Clip, {x, 0, 6}))
            .empty());
  CHECK(objection(bench.times(a, logistic(bench.times(a, Workbench::real(-std::numbers::log2e)))),
                  x * exp(x) / (exp(x) + 1))
            .empty());
  CHECK(objection(bench.times(a, Workbench::real(1 / std::sqrt(32))), x / std::sqrt(32)).empty());
  const double root = std::sqrt(2 / std::numbers::pi);
  const Value inner = bench.times(a, bench.fma(bench.times(a, a), Workbench::real(0.044715), one));
  CHECK(objection(bench.times(a, logistic(bench.times(
                                     inner, Workbench::real(-2 * root * std::numbers::log2e)))),
                  0.5 * x * (1 + tanh(root * (x + 0.044715 * pow(x, 3)))))
            .empty());
}

TEST_CASE("what cancels on paper but not on a device is not proved") {
  Workbench bench;
  const auto input = bench.input("X", Scalar::F32, {2});
  const Expression x = input.all[0], y = input.all[1];
  const Value a = bench.load(input, 0), b = bench.load(input, 1);
  const auto judge = [&](Value value, const Expression& formula) {
    return bench.judge(Scalar::F32, {value}, formula);
  };
  CHECK(objectionOf(judge(bench.times(a, bench.single(Opcode::Reciprocal, b)), x / y)).empty());
  CHECK(faultOf(judge(bench.times(bench.times(a, b), bench.single(Opcode::Reciprocal, b)), x)) ==
        "For Y[0], the kernel divides by X[1], which may be 0, where the formula has a value.");
  CHECK(judge(bench.times(bench.single(Opcode::SquareRoot, a), bench.single(Opcode::SquareRoot, a)),
              x)
            .kind == Finding::Wrong);
  CHECK(judge(bench.add(
                  a, bench.subtract(bench.add(b, kMinusInfinityConstant), kMinusInfinityConstant)),
              x + y)
            .kind == Finding::Wrong);
  const Value nonzero = bench.compare(program::kLess | program::kGreater, Scalar::F32, b, 0);
  CHECK(judge(bench.single(Opcode::Divide, b, b), where(notEqual(y, 0), y / y, 1)).kind ==
        Finding::Wrong);
  const Expression guarded = where(notEqual(y, 0), x / y, 0);
  const Value quotient = bench.single(Opcode::Divide, a, b),
              chosen = bench.select(nonzero, quotient, 0);
  CHECK(objectionOf(judge(chosen, guarded)).empty());
  CHECK(judge(bench.fma(quotient, 0, chosen), guarded).kind == Finding::Wrong);
  CHECK(judge(bench.times(bench.select(nonzero, Workbench::real(1), 0), quotient), guarded).kind ==
        Finding::Wrong);
}

TEST_CASE("one element's formula does not excuse another element's division") {
  Workbench bench;
  const auto x = bench.input("X", Scalar::F32, {2});
  const Value a = bench.load(x, 0), b = bench.load(x, 1),
              inverse = bench.single(Opcode::Reciprocal, a);
  const Expression formula = stack({1 / x.all[0], x.all[1]});
  CHECK(objectionOf(bench.judge(Scalar::F32, {inverse, b}, formula)).empty());
  CHECK(faultOf(bench.judge(Scalar::F32, {inverse, bench.times(bench.times(a, b), inverse)},
                            formula)) ==
        "For Y[1], the kernel divides by X[0], which may be 0, where the formula has a value.");
  const Value root =
      bench.single(Opcode::Exp2, bench.times(bench.single(Opcode::Log2, a), Workbench::real(0.25)));
  CHECK(bench.judge(Scalar::F32, {bench.times(root, bench.times(a, inverse))}, pow(x.all[0], 0.25))
            .kind == Finding::Wrong);
}

TEST_CASE("what may be NaN is never proved, however it is hidden") {
  Workbench bench;
  const auto x = bench.input("X", Scalar::F32, {2}), n = bench.input("N", Scalar::S32, {1});
  const Value a = bench.load(x, 0),
              positive = bench.compare(program::kGreater, Scalar::F32, bench.load(x, 1), 0);
  const auto isProved = [&](Value value, const Expression& formula) {
    return bench.judge(Scalar::F32, {value}, formula).kind == Finding::Equal;
  };
  const Expression mask = x.all[1] > 0;
  CHECK(!isProved(bench.select(positive, 0x7fc00000, 0),
                  where(mask, exp(where(mask, x.all[0], -INFINITY)), 0)));
  const Value sometimes = bench.select(positive, 0x7fc00000, a);
  CHECK(!isProved(
      bench.select(bench.compare(program::kUnordered, Scalar::F32, sometimes, sometimes), 0, a),
      x.all[0]));
  CHECK(!isProved(bench.fma(bench.load(n, 0), 0, a), x.all[0]));
}

TEST_CASE("a constant is taken only for one that rounds to it, and cuts the inputs alike") {
  using namespace program;
  Workbench bench;
  const auto x = bench.input("X", Scalar::F32, {1}), h = bench.input("H", Scalar::BF16, {1});
  const Value a = bench.load(x, 0), tenth = Workbench::real(0.1);  // which is a little above 0.1
  const auto isProved = [&](Value value, const Expression& formula) {
    return bench.judge(Scalar::S32, {value}, formula).kind == Finding::Equal;
  };
  CHECK(!isProved(bench.compare(kGreater, Scalar::F32, a, 0x3f800001), x.all > 1));
  CHECK(!isProved(bench.compare(kEqual, Scalar::F32, a, 0x3f7fffff), equal(x.all, 1)));
  CHECK(!isProved(bench.compare(kGreater, Scalar::BF16, bench.load(h, 0), 0x447a), h.all > 999));
  CHECK(!isProved(bench.compare(kGreater, Scalar::F32, a, tenth), x.all > 0.1));
  CHECK(isProved(bench.compare(kGreater | kEqual, Scalar::F32, a, tenth), x.all >= 0.1));
  CHECK(isProved(bench.compare(kGreater, Scalar::F32, tenth, a), x.all < 0.1));
  CHECK(isProved(bench.compare(kGreater, Scalar::F32,
                               bench.convert(Scalar::F32, Scalar::BF16, bench.load(h, 0)), tenth),
                 h.all > 0.1));
  CHECK(bench.judge(Scalar::F32, {bench.times(a, tenth + 1)}, x.all * 0.1).kind ==
        Finding::Undecided);
  const Value lost = bench.convert(Scalar::F32, Scalar::F16,
                                   bench.convert(Scalar::F16, Scalar::F32, Workbench::real(1e-12)));
  CHECK(bench
            .judge(Scalar::F32,
                   {bench.single(Opcode::Divide, a,
                                 bench.add(bench.single(Opcode::Absolute, a), lost))},
                   x.all / (abs(x.all) + 1e-12))
            .kind != Finding::Equal);
}

TEST_CASE("integers pass through floats only where no step rounds") {
  Workbench bench;
  const auto byte = bench.input("B", Scalar::U8, {1}), word = bench.input("W", Scalar::S32, {1});
  const auto isProved = [&](Value real, const Expression& formula) {
    const Value whole = bench.store.apply(
        {Opcode::Convert, Scalar::S32, Scalar::F32, program::Rounding::TowardZero}, real);
    return bench.judge(Scalar::S32, {whole}, formula).kind == Finding::Equal;
  };
  const Value b = bench.convert(Scalar::F32, Scalar::U8, bench.load(byte, 0));
  CHECK(isProved(bench.times(b, Workbench::real(0.75)), floorDivide(3 * byte.all, 4)));
  CHECK(isProved(bench.single(Opcode::Divide, b, Workbench::real(41)), floorDivide(byte.all, 41)));
  CHECK(!isProved(bench.times(b, Workbench::real(1.0 / 41)), floorDivide(byte.all, 41)));
  CHECK(!isProved(bench.convert(Scalar::F32, Scalar::S32, bench.load(word, 0)), word.all));
}

TEST_CASE("what rounding ruins on ordinary inputs is not proved") {
  Workbench bench;
  const auto x = bench.input("X", Scalar::F32, {2});
  const Value a = bench.load(x, 0), huge = Workbench::real(1e9);
  const Value lost = bench.subtract(bench.add(a, huge), huge);
  CHECK(contains(bench.judge(Scalar::F32, {a, lost, a}, broadcastTo(x.all[0], {3})).message,
                 "Y[1] equals the formula in exact arithmetic, but rounding or overflow"));
  const Value whole =
      bench.store.apply({Opcode::Convert, Scalar::S32, Scalar::F32, program::Rounding::Down},
                        bench.times(lost, Workbench::real(1000)));
  CHECK(contains(bench
                     .judge(Scalar::S32, {whole},
                            apply(Function::Clip, {apply(Function::Floor, {x.all[0] * 1000}),
                                                   INT32_MIN, INT32_MAX}))
                     .message,
                 "rounding or overflow"));
  const auto weight = [&](int i) {
    return bench.single(
        Opcode::Exp2,
        bench.times(bench.add(bench.load(x, i), Workbench::real(1e30)), kLog2eConstant));
  };
  CHECK(contains(
      bench
          .judge(Scalar::F32,
                 {bench.single(Opcode::Divide, weight(0), bench.add(weight(0), weight(1)))},
                 softmax(x.all)[0])
          .message,
      "it is NaN"));
}

TEST_CASE("a difference that only rounding makes up is neither proved nor refuted") {
  Workbench bench;
  const auto x = bench.input("X", Scalar::F32, {1});
  CHECK(bench
            .judge(Scalar::F32, {bench.times(bench.load(x, 0), Workbench::real(0.1) + 4)},
                   x.all * 0.1)
            .kind == Finding::Undecided);
}

TEST_CASE("long chains of steps need no deep stack") {
  constexpr int kCount = 3000;
  Workbench bench;
  const auto x = bench.input("X", Scalar::F32, {kCount});
  Value total = 0;
  const Values sums =
      valuesOf(kCount, [&](int i) { return total = bench.add(total, bench.load(x, i)); });
  for (const Value each : sums) bench.times(each, each);
  CHECK(objectionOf(bench.judge(Scalar::F32, {total}, sum(x.all))).empty());
}

TEST_CASE("a result is compared with that of another store") {
  Workbench bench;
  const auto x = bench.input("X", Scalar::F32, {3});
  const BufferId t = bench.buffers->add({.name = "T", .shape = {1}, .role = Role::Output});
  const Value a = bench.load(x, 0), b = bench.load(x, 1), c = bench.load(x, 2);
  Store earlier(*bench.buffers);
  Value word = bench.times(a, bench.add(b, c));
  earlier.import(bench.store, {&word, 1});
  const auto producer = std::make_shared<Producer>();
  bench.products[{producer.get(), t}] = {&earlier, {&word, 1}};
  CHECK(objectionOf(bench.judge(Scalar::F32, {bench.fma(a, c, bench.times(b, a))},
                                produced(producer, bench.buffers, t)))
            .empty());
  CHECK(bench.judge(Scalar::F32, {bench.fma(a, c, b)}, produced(producer, bench.buffers, t)).kind ==
        Finding::Wrong);

  const BufferId fed =
      bench.buffers->add({.name = "T", .shape = {1}, .producer = producer, .source = t});
  const Value twice = bench.times(bench.word({fed, 0}, 0), Workbench::real(2));
  CHECK(
      objectionOf(bench.judge(Scalar::F32, {twice}, 2 * x.all[0] * (x.all[1] + x.all[2]))).empty());
  CHECK(bench.judge(Scalar::F32, {twice}, 2 * x.all[0] * x.all[1]).kind == Finding::Wrong);
}

}  // namespace
}  // namespace layoutcheck::tensors
