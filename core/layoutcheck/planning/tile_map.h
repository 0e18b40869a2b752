#pragma once

#include <array>
#include <cstdint>
#include <vector>

/// Index arithmetic as plain data, for tiles whose sides need not be powers of two.
///
/// A map cuts its arguments into mixed-radix digits, and sums each digit times a stride. The column
/// of an mma accumulator, `slot % 2 + thread % 4 * 2`, is
///
///     IndexMap column{{{.argument = 1, .radix = 2}, {.argument = 0, .radix = 4, .stride = 2}}};
///     column(7, 1); // 7
///
/// The verifier evaluates these maps, and the emitter prints the same digits.
namespace layoutcheck {

/// `argument / divisor % radix * stride`
struct Digit {
  int argument = 0;  ///< its position, from 0 to 3
  int divisor = 1;
  int radix = 1;
  int stride = 1;
};

/// Evaluation throws Error for a negative argument, a malformed digit or an overflow.
struct IndexMap {
  std::vector<Digit> digits;

  int operator()(int first, int second = 0, int third = 0, int fourth = 0) const;
};

struct TilePoint {
  int row = 0;
  int column = 0;

  bool operator==(const TilePoint&) const = default;
};

/// A map to the elements of a tile.
struct TileMap {
  IndexMap row;
  IndexMap column;

  TilePoint operator()(int first, int second = 0, int third = 0, int fourth = 0) const {
    return {row(first, second, third, fourth), column(first, second, third, fourth)};
  }
};

/// A tile in shared memory. It is cut into panels of equal width, which lie one after the other,
/// each row by row. Then higher bits of the byte offset are XORed into lower ones.
struct SharedTile {
  int rows = 0;
  int columns = 0;  ///< neighbours in a row are neighbours in global memory
  int elementBytes = 0;
  int panelBytes = 0;   ///< of one row of one panel
  IndexMap unswizzled;  ///< (row, column) to a byte offset
  int swizzleShift = 0;
  int swizzleMask = 0;  ///< the offset is XORed with `offset >> swizzleShift & swizzleMask`

  [[nodiscard]] int bytes() const { return rows * columns * elementBytes; }
  /// As TMA and wgmma name the swizzle of such panels: 0, 32, 64 or 128.
  [[nodiscard]] int swizzleBytes() const { return panelBytes == 16 ? 0 : panelBytes; }
  /// Where an element starts.
  [[nodiscard]] int offset(TilePoint point) const;
};

}  // namespace layoutcheck
