// What an access to global memory costs: the sectors of 32 bytes and the lines of 128 that each
// request of a warp touches.
//
//   countSectors(column, rowMajor, {.bits = 32}).sectors;  // 32, where 4 would do
#pragma once

#include <layoutcheck/hardware/banks.h>

namespace layoutcheck {

inline constexpr int kSectorBytes = 32;
inline constexpr int kCacheLineBytes = 128;

struct SectorQuery {
  int bits = 16;  ///< Of an element.
  /// Elements that a lane moves at once. By default the widest legal vector, of up to 16 bytes.
  std::optional<int> vector = {};
  Shape shape = {};  ///< Of the tile, as in BankQuery.
};

/// The counts are those of the warp and the repeat that waste most sectors.
struct SectorReport {
  int vector = 1;
  std::string whyNoWider;  ///< Empty if it has 16 bytes, or was asked for.
  std::int64_t requests = 0;
  std::int64_t sectors = 0;
  std::int64_t lines = 0;
  /// What the same requests would touch, if the bytes of each lay side by side and were aligned.
  std::int64_t leastSectors = 0;
  std::int64_t leastLines = 0;
  std::string whyNotCoalesced;  ///< Of the request that wastes most. Empty if none wastes a sector.
};

/// Throws Error for a vector that memory does not allow.
SectorReport countSectors(const Layout& layout, const MemoryMap& memory, const SectorQuery& query);
SectorReport countSectors(const FragmentTable& table, const MemoryMap& memory,
                          const SectorQuery& query);

}  // namespace layoutcheck
