#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/tensors/compare/replay.h>

#include <random>

#include "support/testing.h"
#include "verifier/tensors/workbench.h"

namespace layoutcheck::tensors {
namespace {

using testing::Workbench;

/// A Value, and the bits that a device would hold in its place.
struct Shadowed {
  WideValue value;
  std::uint64_t bits = 0;
};

/// Does random steps on Values and, without the store, on the bits of one input.
class RandomSteps {
 public:
  explicit RandomSteps(unsigned seed) : random_(seed) {
    const Workbench::Tensor x = bench.input("X", Scalar::U32, {4});
    for (int i = 0; i < 4; ++i) {
      inputs.push_back(i == 0 ? Workbench::real(1.5 + seed) : random_() & 0xffffffff);
      made.push_back({{bench.word(x, i)}, inputs.back()});
    }
    for (int i = 0; i < 60; ++i) step();
  }

  Workbench bench;
  std::vector<std::uint64_t> inputs;
  std::vector<Shadowed> made;

 private:
  int below(int count) { return static_cast<int>(random_() % count); }

  Shadowed operand(int width) {
    constexpr std::uint64_t kConstants[] = {
        0,    1,          4,          8,          16,         31,         40,
        0xff, 0x0f0f0f0f, 0x64006400, 0x3f800000, 0x40400000, 0x80000000, 0xffffffff};
    const std::uint64_t constant = kConstants[below(std::size(kConstants))];
    Shadowed x = below(3) == 0 ? Shadowed{{constant}, constant} : made[below(int(made.size()))];
    if (width < 64) x = {{bench.store.extract(x.value.low, 0, width)}, x.bits & lowMask(width)};
    return x;
  }

  void step() {
    Store& store = bench.store;
    const Shadowed a = operand(32), b = operand(32), c = operand(32);
    const int at = below(32), count = 1 + below(32 - at);
    const std::uint64_t mask = lowMask(count);
    const auto result = [&](Value value, std::uint64_t bits) {
      made.push_back({{value}, bits & 0xffffffff});
    };
    std::uint64_t bits = 0;
    switch (below(9)) {
      case 0: return result(store.extract(a.value.low, at, count), a.bits >> at & mask);
      case 1:
        return result(store.insert(a.value.low, b.value.low, at, count),
                      (a.bits & ~(mask << at)) | (b.bits & mask) << at);
      case 2:
        if (at == 0) return;
        bits = (a.bits & lowMask(at)) | ((a.bits >> (at - 1) & 1) != 0 ? mask << at : 0);
        return result(store.signExtend(a.value.low, at, at + count), bits);
      case 3: {
        const auto table = static_cast<std::uint8_t>(random_());
        for (int i = 0; i < 32; ++i)
          bits |= std::uint64_t{table} >>
                  ((a.bits >> i & 1) * 4 + (b.bits >> i & 1) * 2 + (c.bits >> i & 1)) % 8 << 63 >>
                  (63 - i);
        return result(store.logic(table, a.value.low, b.value.low, c.value.low), bits);
      }
      case 4: {
        const std::uint32_t selector = random_() & (below(2) == 0 ? 0x7777 : 0xffff);
        for (int i = 0; i < 4; ++i) {
          const std::uint64_t byte = (b.bits << 32 | a.bits) >> 8 * (selector >> 4 * i & 7) & 0xff;
          bits |= ((selector >> 4 * i & 8) != 0 ? byte / 128 * 255 : byte) << 8 * i;
        }
        return result(store.permute(a.value.low, b.value.low, selector), bits);
      }
      default: return arithmetic();
    }
  }

  void arithmetic() {
    using enum Scalar;
    constexpr Scalar kTypes[] = {U8, S8, U16, S16, U32, S32, U64, S64, F16, BF16, F32, F64, E4M3};
    const Scalar type = kTypes[below(12)];
    const int general = static_cast<int>(Opcode::MultiplyHigh),
              floatsOnly = static_cast<int>(Opcode::Reciprocal);
    const int opcode = below(program::isFloat(type) ? general + 10 : floatsOnly);
    Operation operation{
        Opcode(program::isFloat(type) && opcode >= general ? opcode - general + floatsOnly
                                                           : opcode),
        type, type};
    if (operation.opcode == Opcode::Convert) operation.type = kTypes[below(13)];
    if (operation.opcode == Opcode::Compare)
      operation = {.opcode = Opcode::Compare,
                   .type = U1,
                   .source = type,
                   .outcomes = std::uint8_t(below(16))};
    if (operation.opcode == Opcode::CountOnes || operation.opcode == Opcode::CountLeadingZeros)
      operation.type = U32;
    std::array<Shadowed, 3> x{};
    for (int i = 0; i < program::operandCount(operation.opcode); ++i)
      x[i] = operand(program::bitsOf(program::operandType(operation, i)));
    const auto bits = program::evaluate(operation, x[0].bits, x[1].bits, x[2].bits);
    if (bits)
      made.push_back({bench.store.applyWide(operation, x[0].value, x[1].value, x[2].value), *bits});
  }

  std::mt19937_64 random_;
};

TEST_CASE("a Value has the bits that the same steps give on concrete data") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    INFO("seed " << seed);
    RandomSteps steps(seed);
    Store other(*steps.bench.buffers);
    std::vector<Value> imported;
    for (const Shadowed& each : steps.made)
      imported.insert(imported.end(), {each.value.low, each.value.high});
    std::ranges::reverse(imported);
    other.import(steps.bench.store, imported);
    std::ranges::reverse(imported);

    Patience patience({});
    const auto inputs = [&](BufferId, std::int64_t offset) { return steps.inputs[offset]; };
    Replay original(steps.bench.store.graph(), *steps.bench.buffers, inputs, 0, patience);
    Replay copy(other.graph(), *steps.bench.buffers, inputs, 0, patience);
    int wrong = 0;
    for (std::size_t i = 0; i < steps.made.size(); ++i) {
      const auto& [value, bits] = steps.made[i];
      const std::uint32_t low = bits & 0xffffffff;
      wrong += original.bitsOf({value}, 64) != bits ||
               copy.bitsOf({{imported[2 * i], imported[2 * i + 1]}}, 64) != bits ||
               steps.bench.store.knownBits(value.low).value_or(low) != low ||
               other.knownBits(imported[2 * i]) != steps.bench.store.knownBits(value.low);
    }
    REQUIRE(wrong == 0);
  }
}

TEST_CASE("the order of operands does not show in a Value, but that of a sum does") {
  Workbench bench;
  const auto x = bench.input("X", Scalar::F32, {3});
  const Value a = bench.load(x, 0), b = bench.load(x, 1), c = bench.load(x, 2);
  CHECK(bench.add(a, b) == bench.add(b, a));
  CHECK(bench.apply(Opcode::Xor, Scalar::U32, a, b) == bench.apply(Opcode::Xor, Scalar::U32, b, a));
  CHECK(bench.add(bench.add(a, b), c) != bench.add(a, bench.add(b, c)));
  CHECK(bench.fma(a, b, c) != bench.add(bench.times(a, b), c));
}

TEST_CASE("bytes that are taken apart and put back give the same Value") {
  Workbench bench;
  const Value word = bench.word(bench.input("X", Scalar::S8, {4}), 0);
  const std::size_t before = bench.store.bytesUsed();
  CHECK(bench.store.signExtend(bench.store.extract(word, 8, 8), 8, 16) !=
        bench.store.extract(word, 20, 4));
  CHECK(bench.store.bytesUsed() == before);
  CHECK(bench.store.permute(bench.store.permute(word, 0, 0x0123), 0, 0x0123) == word);
}

TEST_CASE("poison spreads through arithmetic, but not from bits that are dropped") {
  Workbench bench;
  Store& store = bench.store;
  const Value x = bench.word(bench.input("X", Scalar::F32, {1}), 0), poison = undefinedValue(7);
  const Code origin = kUndefinedCodes + 7;
  CHECK(store.taintOf(bench.times(poison, 0)) == origin);
  CHECK(store.taintOf(bench.fma(poison, 0, 0)) == origin);
  CHECK(store.taintOf(bench.add(unknownValue(1), poison)) == origin);
  CHECK(store.taintOf(bench.multiply(x, bench.vector(Scalar::F16, {0, 0}),
                                     store.vector(Scalar::F16, {&poison, 1}))) == origin);
  CHECK(store.taintOf(bench.select(bench.compare(program::kLess, Scalar::F32, x, 0), x, poison)) ==
        origin);
  CHECK(bench.select(1, x, poison) == x);

  const Value mixed = store.insert(x, poison, 8, 4);
  CHECK(store.taintOf(mixed) == origin);
  CHECK(store.taintOf(store.logic(0x3c, mixed, x, 0)) == origin);
  CHECK(store.taintOf(store.extract(store.logic(0x3c, mixed, x, 0), 16, 16)) == 0);
  CHECK(store.taintOf(store.logic(0xc0, mixed, 0xfffff0ff, 0)) == 0);
}

TEST_CASE("the bits of a sum or a product below an undefined one are defined") {
  Workbench bench;
  Store& store = bench.store;
  const Value half = store.insert(0x1234, undefinedValue(7), 12, 4);
  for (const auto& [opcode, low] :
       {std::pair(Opcode::Add, 0x23bU), {Opcode::Subtract, 0x22dU}, {Opcode::Multiply, 0xf6cU}}) {
    const Value result = store.apply({opcode, Scalar::U32, Scalar::U32}, half, 7);
    CHECK(store.extract(result, 0, 12) == low);
    for (const int bit : {12, 31}) CHECK(store.taintOf(store.extract(result, bit, 1)) != 0);
  }
  for (const Operation whole : {Operation{Opcode::Add, Scalar::F32, Scalar::F32},
                                {Opcode::Divide, Scalar::U32, Scalar::U32},
                                {Opcode::MultiplyHigh, Scalar::U32, Scalar::U32}})
    CHECK(store.taintOf(store.extract(store.apply(whole, half, 3), 0, 1)) != 0);
}

TEST_CASE("an inexact constant keeps its meaning, and has known bits unless it is approximate") {
  Workbench bench;
  CHECK(bench.single(Opcode::Divide, Workbench::real(1), Workbench::real(4)) ==
        Workbench::real(0.25));
  const Value third = bench.single(Opcode::Divide, Workbench::real(1), Workbench::real(3));
  CHECK(!isNumber(third));
  CHECK(bench.store.knownBits(third) == 0x3eaaaaab);
  const Operation roughly{Opcode::Reciprocal, Scalar::F32, Scalar::F32,
                          program::Rounding::Approximate};
  CHECK(!bench.store.knownBits(bench.store.apply(roughly, Workbench::real(3))));
}

TEST_CASE("a tile of scalar multiply-adds takes memory for its rows and columns only") {
  Workbench bench;
  const auto a = bench.input("A", Scalar::F32, {16, 64}),
             b = bench.input("B", Scalar::F32, {16, 64});
  const std::size_t before = bench.store.bytesUsed();
  for (int i = 0; i < 16; ++i) {
    for (int j = 0; j < 16; ++j) {
      Value sum = 0;
      for (int k = 0; k < 64; ++k)
        sum = bench.fma(bench.word(a, 64 * i + k), bench.word(b, 64 * j + k), sum);
    }
  }
  CHECK(bench.store.bytesUsed() - before <= (16 + 16) * 64 * 16);
}

}  // namespace
}  // namespace layoutcheck::tensors
