#include <layoutcheck/hardware/sectors.h>

#include <layoutcheck/hardware/banks/access_geometry.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck {
namespace hardware {
namespace {

std::int64_t unitsTouched(const std::vector<LaneAddress>& sorted, int unit) {
  std::int64_t count = 0, last = -1;
  for (const LaneAddress& each : sorted)
    count += std::exchange(last, each.address / unit) != each.address / unit;
  return count;
}

// Bytes that lie side by side can still straddle sectors.
std::string describeWaste(const std::vector<LaneAddress>& sorted, int bytes) {
  const auto gap = std::ranges::adjacent_find(sorted, [&](LaneAddress a, LaneAddress b) {
    const std::int64_t end = a.address + bytes;
    return b.address > end && (end % kSectorBytes != 0 || b.address % kSectorBytes != 0);
  });
  if (gap == sorted.end())
    return fmt::format("lane {} starts {} bytes into a sector", sorted[0].lane,
                       sorted[0].address % kSectorBytes);
  return fmt::format(
      "lane {} ends {} bytes into a sector, and the next address, of lane {}, is {} bytes further",
      gap[0].lane, (gap[0].address + bytes - 1) % kSectorBytes + 1, gap[1].lane,
      gap[1].address - gap[0].address - bytes);
}

template <class Held>
SectorReport sectorsOf(const Held& held, const MemoryMap& memory, const SectorQuery& query) {
  const BankQuery asLoad{.bits = query.bits, .vector = query.vector, .shape = query.shape};
  checkVector(asLoad);
  const AccessedOffsets offsets(held, memory, asLoad);
  const AccessGeometry geometry = accessGeometry(offsets, asLoad);
  const int bytes = geometry.bytesOfPiece(query.bits);
  // Under a linear map, each warp's addresses are the first one's XOR a constant.
  const bool allAlike = offsets.isLinear();
  SectorReport worst;
  for (std::int64_t repeat = 0; repeat < (allAlike ? 1 : offsets.repeats()); ++repeat) {
    for (std::int64_t warp = 0; warp < (allAlike ? 1 : offsets.warps()); ++warp) {
      SectorReport sum{1 << geometry.vectorBits(), geometry.obstacle};
      std::int64_t mostWasted = 0;
      for (std::int64_t index = 0; index < geometry.instructions() * piecesOf(query.bits);
           ++index) {
        const Word first =
            offsets.ofWarp(repeat, warp) | combine(geometry.repeated, index / piecesOf(query.bits));
        std::vector<LaneAddress> sorted;
        for (int lane = 0; const std::int64_t address : laneAddresses(
                               offsets, geometry, asLoad, first, index % piecesOf(query.bits))) {
          if (address >= 0) sorted.push_back({lane, address});
          ++lane;
        }
        if (sorted.empty()) continue;
        std::ranges::stable_sort(sorted, {}, &LaneAddress::address);
        const std::int64_t used = unitsTouched(sorted, bytes) * bytes;
        const std::int64_t sectors = unitsTouched(sorted, kSectorBytes),
                           least = (used - 1) / kSectorBytes + 1;
        ++sum.requests;
        sum.sectors += sectors;
        sum.leastSectors += least;
        sum.lines += unitsTouched(sorted, kCacheLineBytes);
        sum.leastLines += (used - 1) / kCacheLineBytes + 1;
        if (sectors - least <= mostWasted) continue;
        mostWasted = sectors - least;
        sum.whyNotCoalesced = fmt::format("warp {}, slot {}: {}", warp, offsets.slotNumber(first),
                                          describeWaste(sorted, bytes));
      }
      // A ragged edge may touch fewer sectors, and waste more.
      const auto rank = [](const SectorReport& each) {
        return std::pair(each.sectors - each.leastSectors, each.sectors);
      };
      if (rank(sum) > rank(worst)) worst = std::move(sum);
    }
  }
  return worst;
}

}  // namespace
}  // namespace hardware

SectorReport countSectors(const Layout& layout, const MemoryMap& memory, const SectorQuery& query) {
  if (!layout.isDistributed() || layout.inSize(kLane) > 64)
    throw Error("counting sectors needs a layout of registers and lanes, then one of memory");
  return hardware::sectorsOf(layout, memory, query);
}

SectorReport countSectors(const FragmentTable& table, const MemoryMap& memory,
                          const SectorQuery& query) {
  return hardware::sectorsOf(table, memory, query);
}

}  // namespace layoutcheck
