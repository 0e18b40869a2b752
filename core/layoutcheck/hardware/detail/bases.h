#pragma once

#include <layoutcheck/hardware/instruction.h>

#include <initializer_list>
#include <string_view>
#include <vector>

/// The words in which the family formulas are written. A formula says what an index counts, from
/// its low bits up. Lanes that count 16 rows, and then 4 runs of 8 columns, are
///
///     rows(16) + columns(4, 8)
namespace layoutcheck::hardware {

struct Counting {
  std::vector<Cell> cells;
};

Counting operator+(Counting low, const Counting& high);

/// `count` places, `step` apart. A count is rounded up to a power of two.
Counting rows(int count, int step = 1);
Counting columns(int count, int step = 1);
Counting blocks(int count, int step = 1);
/// `count` places that all hold the same.
Counting copies(int count);

/// A matrix spread over threads.
struct Fragment {
  Counting slots;
  Counting threads;
};

/// Rows and columns swapped: B's formula is mostly A's, transposed.
Fragment transposed(Fragment fragment);

struct Dimension {
  std::string_view name;
  int size = 0;
};

/// An operand in registers. A multiply of several blocks gets "block" as a first dimension.
Operand makeOperand(const CatalogEntry& entry, std::string_view name, ElementType type,
                    std::initializer_list<Dimension> dims, Fragment fragment);

/// A, B, C and D, from their formulas.
std::vector<Operand> multiplyOperands(const CatalogEntry& entry, Fragment a, Fragment b, Fragment c,
                                      Fragment d);

/// Columns of A as it is stored.
inline int storedK(const CatalogEntry& entry) { return entry.sparse ? entry.k / 2 : entry.k; }

}  // namespace layoutcheck::hardware
