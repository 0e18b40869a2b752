// Finds where a tile should lie in shared memory, for accesses of any kind.
//
//   BestMemory best = findMemory({{accumulator, SharedAccess::StoreMatrix}}, {target, 16, {64,
//   192}}); best.memory;  // (64,192):(200,1), or a swizzle if one is as good
//
// swizzle.h has the construction for linear layouts, which this tries first.
#pragma once

#include <layoutcheck/encodings/any_layout.h>

#include <vector>

namespace layoutcheck {

struct MemoryAccess {
  AnyLayout layout;  ///< Of threads. It is repeated over the tile.
  SharedAccess access = SharedAccess::Load;
  std::optional<int> vector = {};  ///< In elements. By default the search chooses.
};

/// What else must be able to address the tile. A transposed one has the first axis contiguous.
enum class Addressing : std::uint8_t {
  Threads,
  Tma,
  TmaTransposed,
  Descriptor,
  DescriptorTransposed
};
/// "threads", "tma", "tma.trans", "descriptor" or "descriptor.trans". Throws Error for any other.
Addressing parseAddressing(std::string_view name);

struct MemoryQuery {
  Target target;
  int bits = 16;
  Shape shape = {};  ///< Of the tile. By default, the largest of the accesses' along each axis.
  Addressing addressing = Addressing::Threads;
};

struct BestMemory {
  AnyLayout memory;  ///< Bases from (offset, block), or else a CuTe layout.
  std::vector<BankReport> reports;
  std::int64_t padding = 0;  ///< The elements by which it is larger than the tile.
  /// Whether no layout that the addressing allows has fewer conflicts or fewer wavefronts.
  bool isBestPossible = false;
  /// No layout at all takes fewer wavefronts than this, over the accesses together.
  std::int64_t leastWavefronts = 0;
};

/// Fewest conflicts first, then fewest wavefronts, then fewest instructions, then least padding.
/// Throws Error if no layout that it tries allows all the accesses.
BestMemory findMemory(const std::vector<MemoryAccess>& accesses, const MemoryQuery& query);

}  // namespace layoutcheck
