// Finding dimensions in packed words, and moving them between packings.
#pragma once

#include <layoutcheck/algebra/layout.h>

#include <string>

namespace layoutcheck::algebra {

/// A dimension's place in a packed word. `index` is -1 if it is absent.
struct Field {
  int index = -1;
  int shift = 0;
  int bits = 0;
  bool found() const { return index >= 0; }
};

inline Field findField(const Dims& dims, const Name& name) {
  int shift = 0;
  for (std::size_t index = 0; index < dims.size(); ++index) {
    if (dims[index].name == name) return {static_cast<int>(index), shift, dims[index].bits};
    shift += dims[index].bits;
  }
  return {};
}

inline int totalBits(const Dims& dims) {
  int bits = 0;
  for (const Dim& dim : dims) bits += dim.bits;
  return bits;
}

/// Like findField, but throws. `side` is "input" or "output".
Field requireField(const Dims& dims, const Name& name, const char* side);
/// Throws on a repeated name or too many bits.
void validate(const Dims& dims, const char* side);
/// "register: 4, lane: 32"
std::string describe(const Dims& dims);

/// Copies bit fields from one packing to another.
class Repacker {
 public:
  void add(int from, int bits, int to) {
    if (bits > 0) moves_.push_back({lowMask(bits) << from, to - from});
  }

  Word operator()(Word word) const {
    Word moved = 0;
    for (const Move& move : moves_) moved |= std::rotl(word & move.mask, move.distance);
    return moved;
  }

 private:
  struct Move {
    Word mask;
    int distance;
  };
  InlineVector<Move, 4> moves_;
};

/// Moves each dimension that both packings have to the low bits of its place in `to`.
inline Repacker repacker(const Dims& from, const Dims& to) {
  Repacker repack;
  int shift = 0;
  for (const Dim& dim : from) {
    const Field target = findField(to, dim.name);
    repack.add(shift, std::min(dim.bits, target.bits), target.shift);
    shift += dim.bits;
  }
  return repack;
}

}  // namespace layoutcheck::algebra
