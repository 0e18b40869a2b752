// CuTe's layouts, which map an index, or a coordinate for each mode, to an offset.
//
//   CuteLayout atom = parseCute("Sw<3,3,3> o _0 o (_8,_64):(_64,_1)");
//   atom.at(1);      // 72: row 1 starts at 64, and the swizzle moves it by 8
//   toLayout(atom);  // from (mode0, mode1) to offset
//
// cute_algebra.h composes, divides and slices them.
#pragma once

#include <layoutcheck/algebra/layout.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace layoutcheck {

/// A digit of a coordinate, and what one step of it adds to the offset.
struct CuteDigit {
  std::int64_t size = 1;
  std::int64_t stride = 0;
  int axis = 0;  ///< Where strides are coordinates, as in 8@1, the number that it adds to.
  bool operator==(const CuteDigit&) const = default;
};

/// A top-level mode, flattened: its digits, fastest first.
using CuteMode = std::vector<CuteDigit>;

/// Sw<bits, base, shift>: x ^ ((x & mask()) >> shift), where a negative shift goes left.
struct CuteSwizzle {
  int bits = 0;
  int base = 0;
  int shift = 0;

  /// The bits that are read.
  std::int64_t mask() const;
  std::int64_t apply(std::int64_t offset) const;
  bool operator==(const CuteSwizzle&) const = default;
};

/// swizzle(offset + x). It counts elements: a pointer's swizzle of bytes has been rescaled.
struct CuteStage {
  std::int64_t offset = 0;
  CuteSwizzle swizzle = {};
  bool operator==(const CuteStage&) const = default;
};

/// smem_ptr[16b](0x400) or ptr<f16, smem, align<16>>, as a tensor prints it.
struct CutePointer {
  std::int64_t elementBits = 0;
  /// Of offset 0, in bytes. One that is not printed counts as 0. Under a swizzle it is the start of
  /// the swizzle's period, and the rest is in the last stage's offset.
  std::int64_t address = 0;
  bool global = false;
  std::int64_t alignment = 0;  ///< In bytes, where that is all that the text says of the address.
  std::int64_t period = 0;     ///< In bytes, of the swizzle that acts on the address.
};

/// The sum of digit * stride over all digits, passed through each stage in turn. Sizes and sums
/// stay below 2^62.
struct CuteLayout {
  std::vector<CuteMode> modes;
  std::vector<CuteStage> stages = {};
  /// Where strides are coordinates, those of index 0. Otherwise empty.
  Coordinates origin = {};

  /// The brackets of the shape and of the origin, with a dot for each number: "((..).)". Without
  /// them, each mode is flat. They are not compared.
  std::string nesting = {};
  std::string originNesting = {};
  /// What the text says of memory, beside the offsets. Neither is printed or compared.
  std::optional<CutePointer> pointer = {};
  /// The CuTe DSL printed the swizzle, and it is one that TMA applies to byte addresses.
  bool swizzleMayCountBytes = false;

  /// The size of each mode, and their product.
  std::vector<std::int64_t> shape() const;
  std::int64_t size() const;

  /// The offset of an index, in which the leftmost mode is fastest, or of a coordinate for each
  /// mode. Both throw Error out of bounds, and where strides are coordinates.
  std::int64_t at(std::int64_t index) const;
  std::int64_t at(std::span<const std::int64_t> coordinates) const;
  /// The offset of an index as one number, or else the coordinates that the strides give.
  Coordinates valueAt(std::int64_t index) const;

  bool operator==(const CuteLayout& other) const {
    return modes == other.modes && stages == other.stages && origin == other.origin;
  }
};

/// Builds a nested value from brackets such as `CuteLayout::nesting`: `number(i)` for the i-th
/// dot, and `group(items)` for each pair of brackets.
template <class Number, class Group>
auto foldNesting(std::string_view nesting, Number number, Group group) {
  std::vector<std::vector<decltype(number(0))>> open(1);
  std::size_t next = 0;
  for (const char symbol : nesting) {
    if (symbol == '(') {
      open.emplace_back();
    } else if (symbol == '.') {
      open.back().push_back(number(next++));
    } else {
      auto items = std::move(open.back());
      open.pop_back();
      open.back().push_back(group(std::move(items)));
    }
  }
  return std::move(open[0][0]);
}

/// Reads a layout or a tensor as CuTe, its DSL or pycute prints it, or one of the DSL's types.
/// Throws Error, located in `text`.
CuteLayout parseCute(std::string_view text);

/// As CuTe prints it, with static integers.
std::string toString(const CuteLayout& layout);

/// Why the layout is not linear over GF(2), with a witness, or nothing if it is.
std::optional<std::string> whyNotLinear(const CuteLayout& layout);

/// From (mode0, mode1, ...) to `offset`. Throws Error, with the reason, if it is not linear.
Layout toLayout(const CuteLayout& layout);

}  // namespace layoutcheck
