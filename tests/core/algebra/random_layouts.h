// Seeded layouts for property tests, and their values worked out with no help from the algebra.
#pragma once

#include <layoutcheck/algebra/layout.h>

#include <algorithm>
#include <map>
#include <random>

namespace layoutcheck::testing {

inline const Names kInputNames{"register", "lane",   "warp",
                               "block",    "offset", "a_name_kept_in_a_table"};
inline const Names kOutputNames{"dim0", "dim1", "dim2", "dim3", "dim4", "another_long_dimension"};

class RandomLayouts {
 public:
  explicit RandomLayouts(unsigned seed) : engine_(seed) {}

  int upTo(int most) { return static_cast<int>(engine_() % (most + 1)); }
  Word word(int bits) { return engine_() & lowMask(bits); }

  template <class Sequence>
  Sequence shuffled(Sequence items) {
    for (int last = static_cast<int>(items.size()) - 1; last > 0; --last) {
      std::swap(items[last], items[upTo(last)]);
    }
    return items;
  }

  /// Some of `names`, in any order, that share exactly `bits` bits.
  Dims dims(const Names& names, int bits) {
    const int count = std::max(1 + upTo(static_cast<int>(names.size()) - 1), bits > 32 ? 3 : 1);
    Dims chosen;
    for (const Name& name : shuffled(names)) {
      if (std::ssize(chosen) < count) chosen.push_back({name, 0});
    }
    for (int bit = 0; bit < bits; ++bit) ++chosen[upTo(count - 1)].bits;
    return chosen;
  }

  /// Zero, one-bit and dense columns, as real layouts mix them.
  Layout between(const Dims& ins, const Dims& outs) {
    const int outBits = bitsOf(outs);
    Words columns;
    for (int bit = 0; bit < bitsOf(ins); ++bit) {
      const int kind = outBits == 0 ? 0 : upTo(4);
      columns.push_back(kind == 0 ? 0 : kind < 3 ? Word{1} << upTo(outBits - 1) : word(outBits));
    }
    return {ins, outs, columns};
  }

  Layout any(int mostBits) {
    const Dims ins = dims(kInputNames, upTo(mostBits));
    return between(ins, dims(kOutputNames, upTo(mostBits)));
  }

  /// A surjection with `spareBits` more input bits than it needs.
  Layout onto(const Dims& outs, int spareBits) {
    const int bits = bitsOf(outs);
    Words columns;
    for (int bit = 0; bit < bits; ++bit) columns.push_back(Word{1} << bit | word(bit));
    for (int step = 0; step < bits; ++step) {
      const int to = upTo(bits - 1);
      if (to != step) columns[to] ^= columns[step];
    }
    for (int bit = 0; bit < spareBits; ++bit) columns.push_back(upTo(1) ? word(bits) : 0);
    const Dims ins = dims(kInputNames, bits + spareBits);
    return {ins, outs, shuffled(columns)};
  }

 private:
  static int bitsOf(const Dims& dims) {
    int bits = 0;
    for (const Dim& dim : dims) bits += dim.bits;
    return bits;
  }

  std::mt19937_64 engine_;
};

/// A value for each dimension. One that is not named is 0.
using Point = std::map<std::string, std::int64_t>;

/// The first dimension takes the lowest bits.
inline Point pointOf(const Dims& dims, Word packed) {
  Point point;
  for (const Dim& dim : dims) {
    point[dim.name.str()] = static_cast<std::int64_t>(packed % dim.size());
    packed /= dim.size();
  }
  return point;
}

/// The definition of a layout: the XOR of the bases of the input's set bits.
inline Point valueOf(const Layout& layout, Point input) {
  Point output = pointOf(layout.outs(), 0);
  for (const auto& [name, bases] : layout.bases()) {
    for (std::size_t bit = 0; bit < bases.size(); ++bit) {
      if ((input[name] >> bit & 1) == 0) continue;
      for (std::size_t axis = 0; axis < bases[bit].size(); ++axis) {
        output[layout.outs()[axis].name.str()] ^= bases[bit][axis];
      }
    }
  }
  return output;
}

/// The packed value of each packed input, for a small matrix.
inline std::vector<Word> tableOf(std::span<const Word> columns) {
  std::vector<Word> table{0};
  for (const Word column : columns) {
    const std::size_t half = table.size();
    for (std::size_t input = 0; input < half; ++input) table.push_back(table[input] ^ column);
  }
  return table;
}

}  // namespace layoutcheck::testing
