// Elements of 4 and 6 bits, the 8-bit floats, and block scales.
#include <layoutcheck/tensors/comparison.h>

#include <cmath>

#include "support/testing.h"
#include "verifier/tensors/workbench.h"

namespace layoutcheck::tensors {
namespace {

using program::Opcode;
using testing::contains;
using testing::Workbench;
using Tensor = Workbench::Tensor;

constexpr int kLength = 64;

std::vector<Value> wordsOf(Workbench& bench, const Tensor& tensor) {
  std::vector<Value> words((*bench.buffers)[tensor.id].bytes() / 4);
  for (int i = 0; i < std::ssize(words); ++i) words[i] = bench.word(tensor, i);
  return words;
}

TEST_CASE("a block-scaled product is proved for any elements and scales") {
  for (const Scalar type : {Scalar::E2M1, Scalar::E2M3, Scalar::E3M2, Scalar::E4M3,
                            Scalar::E4M3Fnuz, Scalar::E5M2Fnuz}) {
    for (const Scalar scaleType : {Scalar::E8M0, Scalar::UE4M3}) {
      INFO(program::nameOf(type) << " by " << program::nameOf(scaleType));
      Workbench bench;
      const Tensor a = bench.input("A", type, {kLength}), b = bench.input("B", type, {kLength}),
                   s = bench.input("S", scaleType, {2, 2});
      const auto line = [&](const Tensor& x, int first, int second) {
        return bench.store.scaledVector(bench.store.vector(type, wordsOf(bench, x)), scaleType,
                                        std::array{bench.load(s, first), bench.load(s, second)});
      };
      const Expression formula = matmul(a.all * repeat(s.all[0], 32), b.all * repeat(s.all[1], 32));
      Value right = bench.multiply(0, line(a, 0, 1), line(b, 2, 3));
      CHECK(bench.judge(Scalar::F32, {right}, formula).kind == Finding::Equal);
      CHECK(bench.judge(Scalar::F32, {bench.multiply(0, line(a, 1, 0), line(b, 2, 3))}, formula)
                .kind == Finding::Wrong);

      const Value original = right;
      Store other(*bench.buffers);
      other.import(bench.store, {&right, 1});
      bench.store.import(other, {&right, 1});
      CHECK(right == original);
    }
  }
}

TEST_CASE("a scale may be a constant, and may be neither undefined nor signed") {
  Workbench bench;
  const Tensor a = bench.input("A", Scalar::E2M1, {kLength}),
               s = bench.input("S", Scalar::E4M3, {1});
  const VectorId plain = bench.store.vector(Scalar::E2M1, wordsOf(bench, a));
  const auto judge = [&](Scalar type, Value scale, const Expression& factor) {
    const VectorId scaled = bench.store.scaledVector(plain, type, {&scale, 1});
    return bench.judge(Scalar::F32, {bench.multiply(0, scaled, plain)},
                       matmul(a.all, a.all) * factor);
  };
  CHECK(judge(Scalar::E8M0, 129, 4).kind == Finding::Equal);
  CHECK(judge(Scalar::E8M0, 255, 4).kind == Finding::Wrong);
  CHECK(judge(Scalar::E8M0, undefinedValue(0), 4).kind == Finding::Undefined);
  CHECK(judge(Scalar::E4M3, bench.load(s, 0), s.all).kind == Finding::Equal);
  CHECK(contains(judge(Scalar::UE4M3, bench.load(s, 0), s.all).message, "the type ue4m3"));
}

TEST_CASE("elements in a byte each are packed again") {
  for (const auto& [type, at] : {std::pair(Scalar::E2M1, 2), std::pair(Scalar::E3M2, 0)}) {
    Workbench bench;
    const int width = program::bitsOf(type);
    const Tensor a = bench.input("A", type, {kLength});
    std::vector<Value> padded(kLength / 4, undefinedValue(0));
    for (int i = 0; i < kLength; ++i)
      padded[i / 4] = bench.store.insert(padded[i / 4], bench.load(a, i), i % 4 * 8 + at, width);
    CHECK(bench.store.withoutPadding(padded, at, width) == wordsOf(bench, a));
  }
  // The values of E3M2 are those of the OCP's specification of microscaling formats.
  Workbench bench;
  const std::vector<Value> padded{0x3f1f0c01, 0x01012c0c};
  const std::vector<double> numbers =
      program::numbersIn(Scalar::E3M2, bench.store.withoutPadding(padded, 0, 6));
  CHECK(numbers == std::vector<double>{0.0625, 1, 28, -28, 1, -1, 0.0625, 0.0625, 0, 0});
}

TEST_CASE("a scale that is shifted into an exponent keeps its value") {
  Workbench bench;
  const Tensor s = bench.input("S", Scalar::E8M0, {1}), x = bench.input("X", Scalar::F32, {1});
  const auto shifted = [&](int by) { return bench.store.insert(0, bench.load(s, 0), by, 8); };
  CHECK(bench.judge(Scalar::F32, {shifted(23)}, s.all).kind == Finding::Equal);
  CHECK(bench.judge(Scalar::BF16, {shifted(7)}, s.all).kind == Finding::Equal);
  CHECK(bench.judge(Scalar::F32, {shifted(22)}, s.all).kind == Finding::Wrong);
  const Value power = bench.convert(Scalar::E8M0, Scalar::F32, bench.load(x, 0));
  CHECK(bench.judge(Scalar::E8M0, {power}, x.all).kind != Finding::Equal);
}

TEST_CASE("bytes are read as packed floats and as scales") {
  Workbench bench;
  const Tensor a = bench.input("A", Scalar::U8, {kLength / 2}),
               s = bench.input("S", Scalar::U8, {2}), b = bench.input("B", Scalar::E4M3, {kLength});
  const Value product = bench.multiply(
      0,
      bench.store.scaledVector(bench.store.vector(Scalar::E2M1, wordsOf(bench, a)), Scalar::E8M0,
                               std::array{bench.load(s, 0), bench.load(s, 1)}),
      bench.store.vector(Scalar::E4M3, wordsOf(bench, b)));
  const auto judge = [&](const Expression& first, const Expression& second) {
    const Expression elements = fromBits(reshape(stack({first, second}, 1), {-1}), Scalar::E2M1);
    return bench
        .judge(Scalar::F32, {product},
               matmul(elements * repeat(fromBits(s.all, Scalar::E8M0), 32), b.all))
        .kind;
  };
  CHECK(judge(a.all, a.all >> 4) == Finding::Equal);
  CHECK(judge(a.all >> 4, a.all) == Finding::Wrong);
  CHECK(fromBits(arange(4, 12), Scalar::E2M1).values() ==
        std::vector<double>{2, 3, 4, 6, 0, -0.5, -1, -1.5});
}

TEST_CASE("a clamp to the range of the output is not refuted") {
  Workbench bench;
  const Tensor x = bench.input("X", Scalar::F32, {1});
  const Value clamped = bench.single(Opcode::Minimum, bench.load(x, 0), Workbench::real(448));
  CHECK(
      bench.judge(Scalar::E4M3, {bench.convert(Scalar::E4M3, Scalar::F32, clamped)}, x.all).kind ==
      Finding::Undecided);
}

TEST_CASE("flipping the sign bit does not negate a float that has no -0") {
  for (const Scalar type : {Scalar::E4M3, Scalar::E4M3Fnuz, Scalar::E5M2Fnuz}) {
    Workbench bench;
    const Tensor x = bench.input("X", type, {1});
    const Value flipped = bench.store.logic(0x3c, bench.load(x, 0), 0x80, 0);
    CHECK(bench.judge(type, {flipped}, -x.all).kind ==
          (type == Scalar::E4M3 ? Finding::Equal : Finding::Wrong));
  }
}

}  // namespace
}  // namespace layoutcheck::tensors
