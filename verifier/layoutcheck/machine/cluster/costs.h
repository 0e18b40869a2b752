// What memory instructions cost: wavefronts in shared memory, and sectors in global memory.
//
// The rules are those by which Nsight Compute counts on Hopper, found by trying address patterns.
#pragma once

#include <layoutcheck/hardware/banks.h>
#include <layoutcheck/machine/cluster/lanes.h>
#include <layoutcheck/machine/cluster/setting.h>

#include <cstdint>
#include <map>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

class Costs {
 public:
  explicit Costs(const Setting& setting) : setting_(setting) {}

  /// One request of a warp, at generic addresses.
  void count(std::uint32_t pc, SharedAccess access, int bytes, const Row<std::uint64_t>& addresses,
             LaneMask lanes) {
    if (!setting_.options.countAccesses) return;
    if (setting_.body.lockstep) return countForWave(pc, access, bytes, addresses, lanes);
    countLanes(pc, access, bytes, addresses, lanes);
  }
  /// One cp.async of a warp, of which each lane reads `sizes` bytes.
  void countCopy(std::uint32_t pc, const Row<std::uint64_t>& from, const Row<std::uint64_t>& to,
                 const Row<std::uint32_t>& sizes, LaneMask lanes);
  /// Shared memory that is read with no conflict.
  void countWhole(std::uint32_t pc, int bytes);

  void add(const Costs& other);
  void clear() { totals_.clear(); }
  /// By source line, instruction and space.
  std::vector<AccessCost> report() const;

 private:
  struct Total {
    std::int64_t requests = 0;
    std::int64_t cost = 0;
    std::int64_t least = 0;
  };

  void countLanes(std::uint32_t pc, SharedAccess access, int bytes,
                  const Row<std::uint64_t>& addresses, LaneMask lanes);
  void countForWave(std::uint32_t pc, SharedAccess access, int bytes,
                    const Row<std::uint64_t>& addresses, LaneMask lanes);
  void add(std::uint32_t pc, Space space, const Total& more);

  const Setting& setting_;
  std::map<std::pair<std::uint32_t, Space>, Total> totals_;
};

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
