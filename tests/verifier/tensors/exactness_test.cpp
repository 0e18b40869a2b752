// Pairs that are equal on paper, or wherever each step has a value, and differ on a device.
#include <layoutcheck/tensors/comparison.h>
#include <layoutcheck/tensors/formula.h>

#include "support/testing.h"
#include "verifier/tensors/workbench.h"

namespace layoutcheck::tensors {
namespace {

using namespace program;
using testing::Workbench;

struct Floats : Workbench {
  Tensor all = input("X", Scalar::F32, {2});
  Expression x = all.all[0], y = all.all[1];
  Value a = load(all, 0), b = load(all, 1);

  bool proves(Value value, const Expression& formula, Scalar type = Scalar::F32) {
    return judge(type, {value}, formula).kind == Finding::Equal;
  }
  bool preserves(Value kernel, Value source) {
    return proves(kernel, resultOf(Scalar::F32, {source}));
  }
  Value holds(std::uint8_t outcomes, Value left, Value right) {
    return compare(outcomes, Scalar::F32, left, right);
  }
  Value whole(Value value, Rounding rounding) {
    return store.apply({Opcode::Convert, Scalar::S32, Scalar::F32, rounding}, value);
  }
};

TEST_CASE_METHOD(Floats, "a kernel must hide the NaNs that its source hides") {
  const Value root = single(Opcode::SquareRoot, a), quotient = single(Opcode::Divide, a, b);
  CHECK(!preserves(root, single(Opcode::Maximum, root, 0)));
  Operation keepsNan{Opcode::Maximum, Scalar::F32, Scalar::F32};
  keepsNan.nanWins = true;
  CHECK(!preserves(store.apply(keepsNan, root, b), single(Opcode::Maximum, root, b)));

  const auto cleaned = [&](Value value, double instead) {
    return select(holds(kUnordered, value, value), real(instead), value);
  };
  CHECK(!preserves(quotient, cleaned(quotient, 0)));
  CHECK(!preserves(cleaned(quotient, 1), cleaned(quotient, 0)));
  CHECK(preserves(cleaned(times(a, single(Opcode::Reciprocal, b)), 0), cleaned(quotient, 0)));
  CHECK(preserves(cleaned(quotient, 0), quotient));
}

TEST_CASE_METHOD(Floats, "a choice of NaN has no value, and needs none where the source has none") {
  const Value unless = select(holds(kEqual, b, 0), 0x7fc00000, a);
  CHECK(!proves(unless, x));
  CHECK(preserves(times(unless, real(2)), add(unless, unless)));
}

TEST_CASE_METHOD(Floats, "a value is not tied with a rounded copy of itself") {
  const auto halved = [&](Value value) {
    return convert(Scalar::F32, Scalar::F16, convert(Scalar::F16, Scalar::F32, value));
  };
  const Value top = single(Opcode::Maximum, a, b);
  const auto marksTop = [&](Value own, Value maximum) {
    return proves(holds(kEqual, own, maximum), equal(x, tensors::maximum(x, y)), Scalar::S32);
  };
  CHECK(marksTop(a, top));
  CHECK(marksTop(halved(a), single(Opcode::Maximum, halved(a), halved(b))));
  CHECK(!marksTop(halved(a), top));
  CHECK(!marksTop(a, halved(top)));
  CHECK(!proves(select(holds(kEqual, halved(a), a), a, b), x));
  CHECK(!proves(select(holds(kGreater, subtract(a, halved(a)), 0), a, b), y));
  CHECK(!proves(whole(subtract(add(a, real(1)), a), Rounding::Down), 1, Scalar::S32));
}

TEST_CASE_METHOD(Floats, "adding 1.5 * 2^23 rounds to a whole number") {
  const Value magic = real(12582912), large = real(8388608);
  const Value rounded = subtract(fma(a, real(100), magic), magic);
  CHECK(!proves(rounded, 100 * x));
  CHECK(proves(rounded, tensors::apply(Function::Rint, {100 * x})));
  CHECK(!proves(subtract(add(a, large), large), tensors::apply(Function::Rint, {x})));
  CHECK(!proves(subtract(add(a, magic + 1), magic + 1), tensors::apply(Function::Rint, {x})));

  const Value clamped = single(Opcode::Minimum, single(Opcode::Maximum, a, real(-127)), real(127));
  CHECK(proves(store.extract(add(clamped, magic), 0, 8),
               tensors::apply(Function::Rint, {minimum(maximum(x, -127), 127)}), Scalar::S8));
}

TEST_CASE_METHOD(Floats, "integers that land on a tie, or come from a launch, must be exact") {
  const Tensor n = input("N", Scalar::U8, {1});
  const Value count = convert(Scalar::F32, Scalar::U8, load(n, 0));
  const auto nearest = [&](int divisor) {
    return proves(whole(times(count, real(1.0 / divisor)), Rounding::NearestEven),
                  tensors::apply(Function::Rint, {n.all / divisor}), Scalar::S32);
  };
  CHECK(nearest(8));
  CHECK(!nearest(82));

  const Expression earlier = resultOf(Scalar::F32, {times(count, real(1.0 / 41))});
  const auto& memory = *originOf(earlier.formula(), 0).formula->as<node::Memory>();
  const BufferId fed =
      buffers->add({.name = "T", .shape = {1}, .producer = memory.producer, .source = memory.id});
  CHECK(!proves(whole(word({fed, 0}, 0), Rounding::Down), floorDivide(n.all, 41), Scalar::S32));
}

TEST_CASE_METHOD(Floats, "a fractional power of 0 is 0") {
  CHECK(!proves(1, pow(abs(x), 0.3) > 0, Scalar::S32));
  const Value size = single(Opcode::Absolute, a);
  const Value power = single(Opcode::Exp2, times(single(Opcode::Log2, size), real(0.25)));
  CHECK(proves(select(holds(kEqual, size, 0), 0, power), pow(abs(x), 0.25)));
}

TEST_CASE_METHOD(Floats, "what is known of one element does not pass to its equal in another") {
  const Value one = real(1), next = add(a, one);
  const Value ratio = single(Opcode::Reciprocal, add(one, single(Opcode::Reciprocal, a)));
  const Value quotient = subtract(times(ratio, add(b, one)), times(ratio, b));
  const Value rest = subtract(one, single(Opcode::Reciprocal, next));
  const Value isZero = select(holds(kEqual, rest, 0), one, b);
  CHECK(proves(quotient, 1 / (1 + 1 / x)));
  CHECK(judge(Scalar::F32, {quotient, isZero}, stack({1 / (1 + 1 / x), y + 0 / (x + 1)})).kind !=
        Finding::Equal);
}

}  // namespace
}  // namespace layoutcheck::tensors
