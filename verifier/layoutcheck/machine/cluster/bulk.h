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
  /// The bytes that lie inside the tensor. A load fills its payload up with zeros. A store has 0
  /// or 16.
  int bytes = kChunkBytes;
};

struct BulkCopy {
  std::vector<Chunk> chunks;
  int elementBytes = kChunkBytes;
  int payloadBytes = kChunkBytes;  ///< of a chunk. The rest is padding, which is undefined.
  bool roundsToTf32 = false;
  std::uint64_t writableMap = 0;  ///< the address of a tensor map that the kernel made
  std::uint64_t mbarrier = 0;
  std::uint32_t blocks = 0;  ///< of a multicast
  program::Operation reduction;
};

void performBulkCopy(const Step& step, int lane, const BulkCopy& copy);

/// The number of each atom is XORed with that of its 128-byte line, within the swizzle's width.
constexpr std::uint64_t swizzled(std::uint64_t address, int swizzleBytes, int atomBytes) {
  const std::uint64_t line = address >> 7;
  return swizzleBytes == 0 ? address : address ^ (line * atomBytes & (swizzleBytes - atomBytes));
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
