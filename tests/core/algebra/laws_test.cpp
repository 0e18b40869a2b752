// Each operation against its definition, on seeded layouts of up to 64 bits.
#include "core/algebra/random_layouts.h"
#include "support/testing.h"

namespace layoutcheck {
namespace {

using testing::kInputNames;
using testing::kOutputNames;
using testing::Point;
using testing::pointOf;
using testing::RandomLayouts;
using testing::tableOf;
using testing::valueOf;

constexpr int kRounds = 300;

/// Mostly small, since those have the most coincidences, and now and then the largest.
int bitsFor(int round) { return round % 10 == 0 ? 64 : round % 10 == 1 ? 24 : round % 9; }

bool sameMap(const Layout& a, const Layout& b) {
  return a.transposeIns(b.inNames()).transposeOuts(b.outNames()) == b;
}

TEST_CASE("apply XORs the bases, and the bases rebuild the layout") {
  RandomLayouts random(1);
  for (int round = 0; round < kRounds; ++round) {
    const Dims ins = random.dims(kInputNames, bitsFor(round));
    const Layout layout = random.between(ins, random.dims(kOutputNames, bitsFor(round / 2)));
    INFO(layout.toString());
    const Word input = random.word(layout.inBits());
    const Point point = pointOf(ins, input);
    const Coordinates value = layout.apply({point.begin(), point.end()});
    REQUIRE(pointOf(layout.outs(), layout.pack(value)) == valueOf(layout, point));
    REQUIRE(layout.unpack(layout.applyPacked(input)) == value);
    const Layout rebuilt = Layout::fromNamedBases(layout.bases(), layout.outs());
    REQUIRE((rebuilt == layout && rebuilt.hash() == layout.hash()));
  }
}

TEST_CASE("compose applies one layout and then the other, matching dimensions by name") {
  RandomLayouts random(2);
  for (int round = 0; round < kRounds; ++round) {
    const Layout outer = random.any(bitsFor(round));
    Dims middle = round % 2 ? outer.ins() : random.shuffled(outer.ins());
    if (round % 3 == 0) middle[0].bits = random.upTo(middle[0].bits);
    const Layout inner = random.between(random.dims(kOutputNames, bitsFor(round)), middle);
    INFO(inner.toString() << " then " << outer.toString());
    const Layout both = inner.compose(outer);
    REQUIRE((both.ins() == inner.ins() && both.outs() == outer.outs()));
    const Point input = pointOf(inner.ins(), random.word(inner.inBits()));
    REQUIRE(valueOf(both, input) == valueOf(outer, valueOf(inner, input)));
    const Layout last = random.between(outer.outs(), random.dims(kInputNames, 7));
    REQUIRE(both.compose(last) == inner.compose(outer.compose(last)));
  }
}

TEST_CASE("an inverse undoes a bijection on both sides, and a pseudo-inverse a surjection on one") {
  RandomLayouts random(3);
  for (int round = 0; round < kRounds; ++round) {
    const int spareBits = round % 4;
    const Dims outs = random.dims(kOutputNames, std::max(bitsFor(round) - spareBits, 0));
    const Layout layout = random.onto(outs, spareBits);
    INFO(layout.toString());
    const Point output = pointOf(outs, random.word(layout.outBits()));
    REQUIRE(valueOf(layout, valueOf(layout.pseudoinvert(), output)) == output);
    REQUIRE(layout.isInvertible() == (spareBits == 0));
    if (spareBits > 0) {
      REQUIRE(testing::contains(testing::errorOf([&] { layout.invert(); }), "share a value"));
      continue;
    }
    const Point input = pointOf(layout.ins(), random.word(layout.inBits()));
    REQUIRE(valueOf(layout.invert(), valueOf(layout, input)) == input);
    REQUIRE(layout.invert().invert() == layout);
  }
}

TEST_CASE("invertAndCompose finds where the other layout keeps each element") {
  RandomLayouts random(4);
  for (int round = 0; round < kRounds; ++round) {
    const Dims outs = random.dims(kOutputNames, std::min(bitsFor(round), 62));
    const Layout other = random.onto(outs, round % 3);
    const Dims ins = random.dims(kInputNames, bitsFor(round));
    const Layout layout = random.between(ins, round % 2 ? outs : random.shuffled(outs));
    INFO(layout.toString() << " in " << other.toString());
    const Point input = pointOf(ins, random.word(layout.inBits()));
    REQUIRE(valueOf(other, valueOf(layout.invertAndCompose(other), input)) ==
            valueOf(layout, input));
    const Point place = pointOf(other.ins(), random.word(other.inBits()));
    REQUIRE(valueOf(other.invertAndCompose(other), place) == place);
  }
}

Point productValue(const Layout& low, const Layout& high, const Point& input) {
  Point lowInput;
  Point highInput;
  for (const auto& [name, value] : input) {
    lowInput[name] = value % low.inSize(name);
    highInput[name] = value / low.inSize(name);
  }
  Point output = valueOf(low, lowInput);
  for (const auto& [name, value] : valueOf(high, highInput)) {
    output[name] += value * low.outSize(name);
  }
  return output;
}

TEST_CASE("a product puts its factors side by side, and the divisions take it apart") {
  RandomLayouts random(5);
  for (int round = 0; round < kRounds; ++round) {
    const Layout low = random.any(std::min(bitsFor(round), 28));
    const Layout high = random.any(std::min(bitsFor(round), 28));
    INFO(low.toString() << " * " << high.toString());
    const Layout whole = low * high;
    REQUIRE(whole.inBits() == low.inBits() + high.inBits());
    const Point input = pointOf(whole.ins(), random.word(whole.inBits()));
    REQUIRE(valueOf(whole, input) == productValue(low, high, input));
    REQUIRE((low * Layout() == low && Layout() * low == low));
    const Layout third = random.any(6);
    REQUIRE(sameMap(whole * third, low * (high * third)));
    REQUIRE(
        sameMap(divideLeft(whole, low).value().sublayout(high.inNames(), high.outNames()), high));
    REQUIRE(
        sameMap(divideRight(whole, high).value().sublayout(low.inNames(), low.outNames()), low));
  }
}

TEST_CASE("a division succeeds exactly if some factor fits") {
  RandomLayouts random(6);
  int divisible = 0;
  for (int round = 0; round < kRounds; ++round) {
    const Layout whole = random.between({{"x", 2}, {"y", 1}}, {{"u", 1}, {"v", 2}});
    const Layout divisor = random.between({{"x", 1}}, {{"v", 1}});
    std::optional<Layout> left;
    std::optional<Layout> right;
    for (Word matrix = 0; matrix < 16; ++matrix) {
      const Layout factor({{"x", 1}, {"y", 1}}, {{"u", 1}, {"v", 1}}, {matrix % 4, matrix / 4});
      if (sameMap(divisor * factor, whole)) left = factor;
      if (sameMap(factor * divisor, whole)) right = factor;
    }
    INFO(whole.toString() << " by " << divisor.toString());
    REQUIRE((divideLeft(whole, divisor) == left && divideRight(whole, divisor) == right));
    divisible += (left ? 1 : 0) + (right ? 1 : 0);
  }
  REQUIRE(divisible > 20);
}

TEST_CASE("transposing, renaming, reshaping and selecting dimensions keep the map") {
  RandomLayouts random(7);
  for (int round = 0; round < kRounds; ++round) {
    const Layout layout = random.any(bitsFor(round));
    INFO(layout.toString());
    const Word packed = random.word(layout.inBits());
    const Point input = pointOf(layout.ins(), packed);
    const Names ins = random.shuffled(layout.inNames());
    const Names outs = random.shuffled(layout.outNames());

    const Layout turned = layout.transposeIns(ins).transposeOuts(outs);
    REQUIRE((turned.inNames() == ins && turned.outNames() == outs));
    REQUIRE(valueOf(turned, input) == valueOf(layout, input));

    const Point part{{ins[0].str(), input.at(ins[0].str())}};
    const std::int64_t partValue = valueOf(layout, part).at(outs[0].str());
    const Layout corner = layout.sublayout({ins[0]}, {outs[0]});
    REQUIRE(valueOf(corner, input) == Point{{outs[0].str(), partValue}});
    const Layout renamed = layout.renameIn(ins[0], "x").renameOut(outs[0], "y");
    REQUIRE(valueOf(renamed, {{"x", part.begin()->second}}).at("y") == partValue);

    const Dims newIns = random.dims(kOutputNames, layout.inBits());
    const Dims newOuts = random.dims(kInputNames, layout.outBits());
    REQUIRE(valueOf(layout.reshapeIns(newIns).reshapeOuts(newOuts), pointOf(newIns, packed)) ==
            pointOf(newOuts, layout.applyPacked(packed)));
  }
}

TEST_CASE("a quotient drops a dimension exactly if it is a factor of its own") {
  RandomLayouts random(8);
  for (int round = 0; round < kRounds; ++round) {
    const Layout rest = random.any(5);
    const Layout whole = rest * Layout::identity(4, "own", "own");
    INFO(whole.toString());
    REQUIRE(whole.quotient({"own"}) == rest);
    Words columns = whole.columns();
    const int column = random.upTo(whole.inBits() - 1);
    const int row = random.upTo(whole.outBits() - 1);
    columns[column] ^= Word{1} << row;
    REQUIRE(Layout(whole.ins(), whole.outs(), columns).quotient({"own"}).has_value() ==
            (column < rest.inBits() && row < rest.outBits()));
  }
}

std::int64_t longestRun(const std::vector<Word>& table, std::int64_t limit) {
  std::int64_t run = limit;
  for (std::size_t input = 0; input < table.size(); ++input) {
    while (table[input] != table[input / run * run] / run * run + input % run) run /= 2;
  }
  return run;
}

TEST_CASE("kernel, image, rank, free variables and runs are what a table of values shows") {
  RandomLayouts random(9);
  for (int round = 0; round < kRounds; ++round) {
    const Layout drawn = random.any(5);
    const Layout layout =
        Layout::identity(1 << round % 3, drawn.ins()[0].name, drawn.outs()[0].name) * drawn;
    INFO(layout.toString());
    const std::vector<Word> table = tableOf(layout.columns());
    std::map<Word, Word> lowestInput;
    for (Word input = 0; input < table.size(); ++input) {
      lowestInput.emplace(table[input], input);
      REQUIRE(layout.kernel().contains(input) == (table[input] == 0));
    }
    for (Word output = 0; output <= lowMask(layout.outBits()); ++output) {
      REQUIRE(layout.image().contains(output) == lowestInput.contains(output));
      if (!layout.isSurjective()) continue;
      REQUIRE(layout.pseudoinvert().applyPacked(output) == lowestInput.at(output));
    }
    REQUIRE(Word{1} << layout.rank() == lowestInput.size());
    REQUIRE(layout.isInjective() == (lowestInput.size() == table.size()));
    REQUIRE(layout.isSurjective() == (lowestInput.size() == Word{1} << layout.outBits()));
    for (const Dim& dim : layout.ins()) {
      for (int bit = 0; bit < dim.bits; ++bit) {
        const Word input = Word{1} << (layout.inShift(dim.name) + bit);
        REQUIRE((layout.freeVariables(dim.name) >> bit & 1) == (lowestInput[table[input]] < input));
      }
    }
    const std::int64_t limit = std::min(layout.ins()[0].size(), layout.outs()[0].size());
    REQUIRE(layout.contiguousRun() == longestRun(table, limit));
  }
}

TEST_CASE("the holder of an element is its lowest thread, and that thread's lowest slot") {
  RandomLayouts random(10);
  for (int round = 0; round < kRounds; ++round) {
    const Dims ins = random.dims({kRegister, kLane, kWarp, kBlock}, round % 7);
    const Layout layout = random.between(ins, random.dims(kOutputNames, round % 5));
    INFO(layout.toString());
    const Dims threadDims{{kLane, layout.inBits(kLane)},
                          {kWarp, layout.inBits(kWarp)},
                          {kBlock, layout.inBits(kBlock)}};
    std::map<Word, std::optional<Holder>> first;
    for (std::int64_t thread = 0; thread < layout.threads(); ++thread) {
      for (std::int64_t slot = 0; slot < layout.slots(); ++slot) {
        Point input = pointOf(threadDims, thread);
        input["register"] = slot;
        const Word element = layout.pack(layout.element(thread, slot));
        REQUIRE(pointOf(layout.outs(), element) == valueOf(layout, input));
        first.emplace(element, Holder{thread, slot});
      }
    }
    for (Word element = 0; element <= lowMask(layout.outBits()); ++element) {
      REQUIRE(layout.holder(layout.unpack(element)) == first[element]);
    }
  }
}

}  // namespace
}  // namespace layoutcheck
