#include <layoutcheck/machine/cluster/costs.h>

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

constexpr int kSectorBytes = 32;
constexpr int kWavefrontBytes = 128;

constexpr int kHalfSectorBytes = 16;

/// How many values `keyOf(lane)` takes.
template <class KeyOf>
std::int64_t countDistinct(LaneMask lanes, KeyOf keyOf) {
  std::vector<decltype(keyOf(0))> keys;
  for (const int lane : LanesOf{lanes}) keys.push_back(keyOf(lane));
  std::ranges::sort(keys);
  return std::unique(keys.begin(), keys.end()) - keys.begin();
}

/// The units that the lanes' bytes would fill, if they lay side by side.
std::int64_t packedUnits(LaneMask lanes, int bytes, int unitBytes) {
  return (std::popcount(lanes) * bytes + unitBytes - 1) / unitBytes;
}

/// The most lanes that ask for one bank. A copy does not share a word among lanes.
int waysOfCopy(const Row<std::uint64_t>& addresses, LaneMask lanes) {
  std::array<int, kWavefrontBytes / 4> asking = {};
  for (const int lane : LanesOf{lanes}) ++asking[addresses[lane] % kWavefrontBytes / 4];
  return std::ranges::max(asking);
}

}  // namespace

void Costs::add(std::uint32_t pc, Space space, const Total& more) {
  Total& total = totals_[{pc, space}];
  total.requests += more.requests;
  total.cost += more.cost;
  total.least += more.least;
}

void Costs::add(const Costs& other) {
  for (const auto& [key, total] : other.totals_) add(key.first, key.second, total);
}

void Costs::countLanes(std::uint32_t pc, SharedAccess access, int bytes,
                       const Row<std::uint64_t>& addresses, LaneMask lanes) {
  Row<std::int64_t> shared;
  shared.fill(-1);
  const auto lanesIn = [&](Space space) {
    return lanes &
           lanesWhere([&](int lane) { return addresses[lane] >> 60 << 60 == windowOf(space); });
  };
  if (const LaneMask inShared = lanesIn(Space::Shared);
      inShared != 0 && bytes <= mostBytes(access)) {
    for (const int lane : LanesOf{inShared})
      shared[lane] = static_cast<std::uint32_t>(addresses[lane]);
    const BankCount banks = countBanks(setting_.launch.kernel.target, access, bytes, shared);
    // A phase with no lane takes a cycle, but is no wavefront.
    const std::int64_t busyPhases =
        countDistinct(inShared, [&](int lane) { return lane >> banks.phases.lanes.size(); });
    const std::int64_t wavefronts = banks.wavefronts - (banks.leastWavefronts - busyPhases);
    add(pc, Space::Shared,
        {1, wavefronts, std::min(wavefronts, packedUnits(inShared, bytes, kWavefrontBytes))});
  }
  if (const LaneMask inGlobal = lanesIn(Space::Global)) {
    const std::int64_t sectors =
        countDistinct(inGlobal, [&](int lane) { return addresses[lane] / kSectorBytes; });
    add(pc, Space::Global,
        {1, sectors, std::min(sectors, packedUnits(inGlobal, bytes, kSectorBytes))});
  }
}

/// An access that is not aligned to its size counts as several that are.
void Costs::countForWave(std::uint32_t pc, SharedAccess access, int bytes,
                         const Row<std::uint64_t>& addresses, LaneMask lanes) {
  const LaneMask inLds = lanes & lanesWhere([&](int lane) {
                           return addresses[lane] >> 60 << 60 == windowOf(Space::Shared);
                         });
  countLanes(pc, access, bytes, addresses, lanes & ~inLds);
  if (inLds == 0) return;
  std::uint64_t bounds = std::bit_ceil<unsigned>(bytes);
  for (const int lane : LanesOf{inLds}) bounds |= addresses[lane];
  const auto piece = static_cast<int>(bounds & -bounds);
  if (access == SharedAccess::LoadTransposed && bytes != piece) access = SharedAccess::Load;
  Total total{.requests = 1};
  for (int at = 0; at < bytes; at += piece) {
    Row<std::int64_t> offsets;
    offsets.fill(-1);
    for (const int lane : LanesOf{inLds})
      offsets[lane] = static_cast<std::uint32_t>(addresses[lane]) + at;
    const BankCount banks = countBanks(setting_.launch.kernel.target, access, piece, offsets);
    total.cost += banks.wavefronts;
    total.least += banks.leastWavefronts;
  }
  add(pc, Space::Shared, total);
}

// A copy meets the banks on both sides, in phases of 128 bytes. One that bypasses L1 moves a line
// to a line in each wavefront, and a sector to a sector, as long as their parts keep their places.
// It writes its zeros in a pass of their own. Those wavefronts are only an estimate.
void Costs::countCopy(std::uint32_t pc, const Row<std::uint64_t>& from,
                      const Row<std::uint64_t>& to, const Row<std::uint32_t>& sizes,
                      LaneMask lanes) {
  if (!setting_.options.countAccesses) return;
  const program::Instruction& copy = setting_.body.instructions[pc];
  const auto bytes = static_cast<int>(copy.bytes);
  const LaneMask reading = lanes & lanesWhere([&](int lane) { return sizes[lane] != 0; });
  const LaneMask filling = lanes & lanesWhere([&](int lane) { return sizes[lane] < copy.bytes; });
  const LaneMask moving = copy.bypassesL1 ? reading : lanes;
  const auto transfers = [&](LaneMask among, int unit, std::uint64_t placeBits) {
    return countDistinct(among, [&](int lane) {
      return std::array{from[lane] / unit, to[lane] / unit, (from[lane] ^ to[lane]) & placeBits};
    });
  };

  Total shared{1, 0, packedUnits(moving, bytes, kWavefrontBytes)};
  const int phaseLanes = kWavefrontBytes / bytes;
  for (int first = 0; first < kLanes; first += phaseLanes) {
    const LaneMask phase = lanes & kAllLanes >> (kLanes - phaseLanes) << first;
    if (copy.bypassesL1 && filling != 0 && phase != 0) {
      ++shared.cost;
      ++shared.least;
    }
    if ((phase & moving) == 0) continue;
    shared.cost +=
        waysOfCopy(to, phase & moving) + std::max(waysOfCopy(from, phase & reading), 1) - 1;
    if (copy.bypassesL1)
      shared.cost +=
          transfers(phase & reading, kWavefrontBytes, kSectorBytes | kHalfSectorBytes) - 1;
  }
  add(pc, Space::Shared, shared);

  if (!copy.bypassesL1) return countLanes(pc, SharedAccess::Load, bytes, from, reading);
  if (reading != 0)
    add(pc, Space::Global,
        {1, transfers(reading, kSectorBytes, kHalfSectorBytes),
         packedUnits(reading, bytes, kSectorBytes)});
}

void Costs::countWhole(std::uint32_t pc, int bytes) {
  if (setting_.options.countAccesses)
    add(pc, Space::Shared, {1, bytes / kWavefrontBytes, bytes / kWavefrontBytes});
}

std::vector<AccessCost> Costs::report() const {
  std::map<std::tuple<std::string, int, std::string, Space>, AccessCost> rows;
  for (const auto& [key, total] : totals_) {
    const Site site = setting_.body.siteOf(setting_.body.instructions[key.first]);
    const AccessCost empty{.site = site,
                           .space = key.second == Space::Shared ? "shared" : "global"};
    AccessCost& row =
        rows.try_emplace({site.best().file, site.best().line, site.instruction, key.second}, empty)
            .first->second;
    row.requests += total.requests;
    row.cost += total.cost;
    row.least += total.least;
  }
  std::vector<AccessCost> costs;
  for (auto& [key, row] : rows) costs.push_back(std::move(row));
  return costs;
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
