// What TMA's copies share, whether they move a run of bytes or a box of a tensor.
#pragma once

#include <layoutcheck/machine/cluster/access.h>

#include <cstdint>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

inline constexpr int kChunkBytes = 16;

/// 16 bytes of a copy.
struct Chunk {
  std::uint64_t from = 0;
  std::uint64_t to = 0;
  /// The bytes that lie inside the tensor. A load fills the rest with zeros. A store has 0 or 16.
  int bytes = kChunkBytes;
};

struct BulkCopy {
  std::vector<Chunk> chunks;
  int elementBytes = kChunkBytes;
  std::uint64_t mbarrier = 0;
  std::uint32_t blocks = 0;  ///< of a multicast
  program::Operation reduction;
};

void performBulkCopy(const Step& step, int lane, const BulkCopy& copy);

/// The number of each 16-byte chunk is XORed with that of its 128-byte line, within the swizzle's
/// width. It is a function of the address, both for TMA and for matrix descriptors. Only
/// those can count lines from another than 0.
constexpr std::uint64_t swizzled(std::uint64_t address, int swizzleBytes, int firstLine = 0) {
  const std::uint64_t line = (address >> 7) - firstLine;
  return swizzleBytes == 0 ? address
                           : address ^ (line * kChunkBytes & (swizzleBytes - kChunkBytes));
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
