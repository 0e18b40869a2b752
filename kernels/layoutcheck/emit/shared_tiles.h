// Lays a matrix out in shared memory as atoms of the catalog, so that a descriptor can find it.
#pragma once

#include <layoutcheck/hardware/descriptors.h>
#include <layoutcheck/hardware/instruction.h>

#include <vector>

namespace layoutcheck::emit {

/// In bytes, but for `bits`.
struct TiledMatrix {
  int start = 0;
  int mnStride = 0;  ///< from one atom to the next
  int kStride = 0;
  std::vector<int> bits;  ///< where each element starts, by mn and then by k
};

/// Puts `lines` rows of A, or columns of B, at `usedBytes`, and advances that. A swizzled K-major
/// atom may be wider than K, and `kStep` picks the part to use. Throws Error if no descriptor can
/// describe the result.
TiledMatrix tileAtoms(const Instruction& atom, int lines, const SharedReading& reading, int kStep,
                      unsigned& usedBytes);

/// The leading offset and the stride, for atoms that lie so many bytes apart.
SharedDescriptor describeAtoms(const CatalogEntry& atom, int start, int mnStride, int kStride);

}  // namespace layoutcheck::emit
