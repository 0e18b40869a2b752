// What memory instructions cost: wavefronts in shared memory, and sectors in global memory.
#pragma once

#include <layoutcheck/machine/cluster/lanes.h>
#include <layoutcheck/machine/cluster/setting.h>
#include <layoutcheck/machine/requests.h>

#include <cstdint>
#include <map>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

class Costs {
 public:
  explicit Costs(const Setting& setting) : setting_(setting) {}

  /// One request of a warp, at generic addresses.
  void count(std::uint32_t pc, SharedAccess access, int bytes, const Row<std::uint64_t>& addresses,
             LaneMask lanes, bool servesEachLane = false) {
    if (setting_.options.countAccesses)
      countLanes(pc, access, bytes, addresses, lanes, servesEachLane);
  }
  /// One cp.async of a warp, of which each lane reads `sizes` bytes.
  void countCopy(std::uint32_t pc, const Row<std::uint64_t>& from, const Row<std::uint64_t>& to,
                 const Row<std::uint32_t>& sizes, LaneMask lanes);
  /// Shared memory that is read with no conflict.
  void countWhole(std::uint32_t pc, int bytes);
  /// Notes shared memory that the instruction finds by rules of its own, and not lane by lane.
  void pin(std::uint32_t pc, std::uint64_t address, int bytes) {
    if (setting_.options.countAccesses) pinShared(pc, address, bytes);
  }

  /// Takes the other's counts, and leaves it with none.
  void take(Costs& other);
  void clear();
  /// By source line, instruction and space.
  std::vector<AccessCost> report() const { return assembled().byLine(); }
  std::vector<SharedBuffer> buffers() const { return assembled().advise(); }

 private:
  struct Total {
    std::int64_t requests = 0;
    std::int64_t cost = 0;
    std::int64_t least = 0;
  };
  struct Repeated {
    RequestCost cost;
    std::int64_t times = 0;
  };

  void countLanes(std::uint32_t pc, SharedAccess access, int bytes,
                  const Row<std::uint64_t>& addresses, LaneMask lanes, bool servesEachLane = false);
  void countShared(SharedRequest request);
  void pinShared(std::uint32_t pc, std::uint64_t address, int bytes);
  /// With the accesses that the assembler joins.
  Costs assembled() const;
  std::vector<AccessCost> byLine() const;
  std::vector<SharedBuffer> advise() const;
  void add(std::uint32_t pc, Space space, const Total& more);

  const Setting& setting_;
  std::map<std::pair<std::uint32_t, Space>, Total> totals_;
  /// Blocks mostly repeat each other's requests, so those stay here with their costs.
  std::map<SharedRequest, Repeated> requests_;
  bool hasAllRequests_ = true;
  /// By instruction and by the KiB in which each starts.
  std::map<std::pair<std::uint32_t, std::int64_t>, SharedUse::Range> pinned_;
};

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
