// Whether a matrix descriptor, of wgmma or of tcgen05, can address a matrix in shared memory.
//
// A descriptor names a swizzled atom of eight rows, and one stride between atoms along each axis.
// So the buffer must begin with that atom, all else must step over whole atoms, and the steps that
// one instruction takes must be even.
#pragma once

#include <layoutcheck/ttgir/checks/factors.h>

#include <array>

namespace layoutcheck::ttgir {

struct StoredMatrix {
  /// For each axis of the allocation, the offset of each power of two. None in another CTA.
  std::array<std::vector<std::optional<Word>>, 2> steps;
  Shape shape;  ///< Of the view.
  int bits = 0;

  /// Whether atoms whose rows run along `contiguous` serve an instruction that reads `tile`.
  bool isAddressable(const Shape& tile, std::size_t contiguous) const;
};

/// The axis along which neighbours lie together.
std::size_t contiguousAxis(const Type& memory);
/// Whether only the first 8 of each 16 bytes hold data.
bool isFp4Padded(const Type& memory);

/// Refutes a side of `instruction` that no descriptor can address. Returns whether K is contiguous.
bool requireAddressable(const Factor& factor, Shape tile, std::string_view instruction);

}  // namespace layoutcheck::ttgir
