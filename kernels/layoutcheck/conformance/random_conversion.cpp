#include <layoutcheck/conformance/conversion_probe.h>

#include <algorithm>

namespace layoutcheck {
namespace {

// The standard's distributions and shuffle differ between libraries, and a seed must not.
class ConversionDice {
 public:
  explicit ConversionDice(std::mt19937_64& random) : random_(random) {}

  int below(int bound) { return int(random_() % bound); }
  bool oneIn(int odds) { return below(odds) == 0; }

  void shuffle(std::span<Word> columns) {
    for (int size = int(columns.size()); size > 1; --size)
      std::swap(columns[size - 1], columns[below(size)]);
  }

  // Adds some of the first `sources` columns to others, which keeps their span.
  void entangle(std::span<Word> columns, int sources) {
    for (int count = 1 + below(6); count > 0 && sources > 0; --count) {
      const int from = below(sources);
      const int to = below(int(columns.size()));
      if (from != to) columns[to] ^= columns[from];
    }
  }

 private:
  std::mt19937_64& random_;
};

Layout layoutOfColumns(const std::vector<Word>& columns, std::array<int, 3> threadBits,
                       const Shape& shape) {
  const auto [lanes, warps, blocks] = threadBits;
  const int slots = int(columns.size()) - lanes - warps - blocks;
  return Layout({{kRegister, slots}, {kLane, lanes}, {kWarp, warps}, {kBlock, blocks}},
                axesOf(shape), Words(columns));
}

}  // namespace

ConversionSample randomConversion(const Target& target, std::mt19937_64& random) {
  ConversionDice dice(random);
  const int bits = 8 << dice.below(4);
  const int laneBits = floorLog2(target.lanes);
  const int warpBits = dice.below(4);
  const int blockBits = dice.oneIn(12) ? 1 : 0;
  const int slotBits = dice.below(bits == 64 ? 5 : 7);

  // Columns are in the order register, lane, warp, block.
  std::vector<Word> from(slotBits + laneBits + warpBits + blockBits);
  const int copies = dice.oneIn(3) ? 1 + dice.below(3) : 0;
  const int tensorBits = int(from.size()) - copies;
  for (int bit = 0; bit < tensorBits; ++bit) from[bit] = Word{1} << bit;
  dice.shuffle(from);
  if (dice.oneIn(5)) dice.entangle(from, int(from.size()));

  // The destination reorders the columns up to some level, wholly or by a few swaps.
  const int reaches[] = {slotBits,
                         slotBits + laneBits,
                         slotBits + laneBits,
                         slotBits + laneBits + warpBits,
                         slotBits + laneBits + warpBits,
                         slotBits + laneBits + warpBits};
  int reach = reaches[dice.below(6)];
  std::vector<Word> to = from;
  if (reach > 0 && dice.oneIn(4)) {
    // One more register, so that some thread bit can hold copies.
    to.insert(to.begin() + dice.below(slotBits + 1), 0);
    ++reach;
  }
  const std::span<Word> moving(to.data(), reach);
  if (dice.oneIn(2)) dice.shuffle(moving);
  for (int swaps = 1 + dice.below(3); swaps > 0 && reach > 0; --swaps) {
    const int first = dice.below(reach);
    std::swap(moving[first], moving[dice.below(reach)]);
  }
  if (to[0] == 0 && int(to.size()) > laneBits + warpBits + blockBits) to.erase(to.begin()), --reach;
  if (dice.oneIn(5)) dice.entangle(to, reach);

  const int rowBits = dice.below(tensorBits + 1);
  const Shape shape = {std::int64_t{1} << rowBits, std::int64_t{1} << (tensorBits - rowBits)};
  ConversionOptions options{bits, target};
  if (dice.oneIn(3))
    options.maxShared =
        std::max<std::int64_t>(256, (std::int64_t{bits / 8} << tensorBits) >> dice.below(5));
  const std::array threadBits = {laneBits, warpBits, blockBits};
  return {layoutOfColumns(from, threadBits, shape), layoutOfColumns(to, threadBits, shape),
          options};
}

}  // namespace layoutcheck
