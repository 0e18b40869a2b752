// The phases of each architecture, and the count for one instruction.
#include <layoutcheck/hardware/banks.h>

#include <layoutcheck/hardware/detail/families.h>
#include <layoutcheck/support/error.h>
#include <layoutcheck/support/suggest.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

namespace layoutcheck {
namespace {

constexpr std::array<std::string_view, 12> kSharedAccessNames = {
    "load",    "store",    "ldmatrix",          "ldmatrix.trans",    "stmatrix",   "stmatrix.trans",
    "ds_read", "ds_read2", "ldmatrix.trans.b8", "stmatrix.trans.b8", "ds_read_tr", "load_lds"};

constexpr int kWordBytes = 4;
constexpr int kUsualBanks = 32;
constexpr int kMostBanks = 64;

// As many consecutive lanes as fill the banks once.
BankPhases consecutivePhases(int banks, int bytes) {
  BankPhases phases{banks, {}};
  for (int lane = 1; lane * std::max(bytes, kWordBytes) < banks * kWordBytes; lane *= 2)
    phases.lanes.push_back(lane);
  return phases;
}

// How each case is known stands in the table of the manual's page on banks.
BankPhases amdReadPhases(const Target& target, int bytes) {
  const bool cdna = target.series == Series::Cdna;
  // ds_read_b128 serves lanes 0-3 with 20-23, and on CDNA 4 with 12-15 and 24-27 too.
  if (cdna && target.version >= 4)
    return bytes == 16 ? BankPhases{kMostBanks, {1, 2, 12, 20}}
                       : consecutivePhases(kMostBanks, bytes);
  if (bytes == 16 && (cdna || target.version < 4)) return {kUsualBanks, {1, 2, 20}};
  return consecutivePhases(kUsualBanks, bytes);
}

// On CDNA 4 a load of 8 bytes sees 32 banks if the compiler pairs it with another. For a read of
// up to 4 bytes AMD's sources disagree: its optimization guide has 64 banks, and rocRoller has 32.
bool maySeeHalfTheBanks(const Target& target, const BankPhases& phases, SharedAccess access,
                        int bytes) {
  return target.series == Series::Cdna && phases.banks == kMostBanks &&
         bytes <= (access == SharedAccess::Load ? 8 : 4);
}

bool neighboursShareAddresses(std::span<const std::int64_t> addresses) {
  const auto sharesWith = [&](std::size_t distance) {
    for (std::size_t lane = 0; lane < addresses.size(); ++lane) {
      const std::size_t other = lane ^ distance;
      if (other >= addresses.size() || addresses[lane] < 0 || addresses[other] < 0) continue;
      if (addresses[lane] != addresses[other]) return false;
    }
    return true;
  };
  return sharesWith(1) || sharesWith(2);
}

// Accesses are aligned and of one size, so two of them share either all their banks or none.
// That makes the first word of each enough.
BankCount countPhases(const BankPhases& phases, std::span<const std::int64_t> addresses) {
  BankCount count{.phases = phases};
  Word served = 0;
  for (std::size_t first = 0; first < addresses.size(); ++first) {
    if (served >> first & 1) continue;
    InlineVector<LaneAddress, 64> distinct;
    for (Word member = 0; member < Word{1} << phases.lanes.size(); ++member) {
      const Word lane = first ^ combine(phases.lanes, member);
      served |= Word{1} << lane;
      if (lane >= addresses.size() || addresses[lane] < 0) continue;
      const auto sameWord = [&](LaneAddress seen) {
        return seen.address / kWordBytes == addresses[lane] / kWordBytes;
      };
      if (std::none_of(distinct.begin(), distinct.end(), sameWord))
        distinct.push_back({int(lane), addresses[lane]});
    }
    const auto bankOf = [&](LaneAddress access) {
      return int(access.address / kWordBytes % phases.banks);
    };
    std::array<int, kMostBanks> words{};
    for (LaneAddress access : distinct) ++words[bankOf(access)];
    const auto busiest = std::max_element(words.begin(), words.end());
    count.wavefronts += std::max(1, *busiest);
    count.leastWavefronts += 1;
    if (*busiest <= count.ways) continue;
    count.ways = *busiest;
    count.bank = int(busiest - words.begin());
    count.collision.clear();
    for (LaneAddress access : distinct)
      if (bankOf(access) == count.bank) count.collision.push_back(access);
  }
  std::sort(count.collision.begin(), count.collision.end(),
            [](LaneAddress a, LaneAddress b) { return a.lane < b.lane; });
  return count;
}

// Two phases share a wavefront only if that needs no second one. Otherwise each takes its own.
BankCount countMergedPhases(const BankPhases& single, std::span<const std::int64_t> addresses) {
  const std::size_t lanes = 2 * single.lanes.back();
  BankPhases merged = single;
  merged.lanes.push_back(lanes);
  BankCount count = countPhases(merged, addresses);
  if (count.ways == 1) return count;
  const auto wavefrontsOf = [&](const BankPhases& phases, std::size_t first) -> std::int64_t {
    if (first >= addresses.size()) return 0;
    const auto part = addresses.subspan(
        first, std::min<std::size_t>(2 * phases.lanes.back(), addresses.size() - first));
    return std::ranges::max(part) < 0 ? 0 : countPhases(phases, part).wavefronts;
  };
  count.wavefronts = 0;
  for (std::size_t first = 0; first < addresses.size(); first += 2 * lanes)
    count.wavefronts += wavefrontsOf(merged, first) <= 1
                            ? 1
                            : wavefrontsOf(single, first) + wavefrontsOf(single, first + lanes);
  return count;
}

}  // namespace

std::string_view toString(SharedAccess access) { return kSharedAccessNames[std::size_t(access)]; }

SharedAccess parseSharedAccess(std::string_view name) {
  if (name == "ds_load_tr") return SharedAccess::LoadTransposed;
  const auto found = std::find(kSharedAccessNames.begin(), kSharedAccessNames.end(), name);
  if (found != kSharedAccessNames.end()) return SharedAccess(found - kSharedAccessNames.begin());
  throw Error(
      fmt::format("'{}' is no access: there are {}{}", name, fmt::join(kSharedAccessNames, ", "),
                  didYouMean(name, {kSharedAccessNames.begin(), kSharedAccessNames.end()})));
}

bool supports(const Target& target, SharedAccess access) {
  if (access == SharedAccess::Load || access == SharedAccess::Store) return true;
  if (access == SharedAccess::LoadTransposed) return hasFamily(target, Family::DsTranspose);
  if (access == SharedAccess::StoreDirect) return hasFamily(target, Family::LoadToLds);
  if (!isMatrix(access)) return target.vendor() == Vendor::Amd;
  if (isByteMatrix(access) && target.version < hardware::kBlackwell) return false;
  return hasFamily(target, isStore(access) ? Family::Stmatrix : Family::Ldmatrix);
}

bool runsLanes(const Target& target, std::int64_t lanes) {
  return lanes == target.lanes ||
         (target.series == Series::Rdna && !hardware::isGfx1250(target) && lanes == 64);
}

BankPhases bankPhases(const Target& target, SharedAccess access, int bytes) {
  if (!supports(target, access))
    throw Error(fmt::format("{} has no {}", target.name, toString(access)));
  if (!isPowerOfTwo(bytes) || bytes < leastBytes(access) || bytes > mostBytes(access))
    throw Error(fmt::format("no {} moves {} bytes a lane", toString(access), bytes));
  if (hardware::isGfx1250(target)) return consecutivePhases(kMostBanks, std::max(bytes, 8));
  if (access == SharedAccess::LoadTransposed) return consecutivePhases(kMostBanks, bytes);
  // Elsewhere stores and paired reads are served alike: CDNA 4 widened only its single reads.
  const bool singleRead = access == SharedAccess::Load || access == SharedAccess::LoadSingle;
  return target.vendor() == Vendor::Amd && singleRead ? amdReadPhases(target, bytes)
                                                      : consecutivePhases(kUsualBanks, bytes);
}

bool mergesPhasesOfNeighbours(const Target& target, SharedAccess access, int bytes) {
  return target.vendor() == Vendor::Nvidia && access == SharedAccess::Load && bytes > kWordBytes;
}

BankCount countBanks(const Target& target, SharedAccess access, int bytes,
                     std::span<const std::int64_t> addresses) {
  BankPhases phases = bankPhases(target, access, bytes);
  if (addresses.size() > 64) throw Error(fmt::format("no warp has {} lanes", addresses.size()));
  for (std::size_t lane = 0; lane < addresses.size(); ++lane)
    if (addresses[lane] >= 0 && addresses[lane] % bytes != 0)
      throw Error(fmt::format("lane {} moves {} bytes at byte {}, which is not aligned", lane,
                              bytes, addresses[lane]));
  if (mergesPhasesOfNeighbours(target, access, bytes) && neighboursShareAddresses(addresses))
    return countMergedPhases(phases, addresses);
  BankCount count = countPhases(phases, addresses);
  if (maySeeHalfTheBanks(target, phases, access, bytes)) {
    BankCount other = countPhases(consecutivePhases(kUsualBanks, bytes), addresses);
    if (std::pair(other.ways, other.wavefronts) > std::pair(count.ways, count.wavefronts))
      return other;
  }
  return count;
}

std::string BankReport::describe() const {
  if (collision.empty()) return "no conflict";
  constexpr std::size_t kShown = 8;
  std::string lanes;
  std::string addresses;
  for (std::size_t i = 0; i < std::min(collision.size(), kShown); ++i) {
    const char* joint = i == 0 ? "" : i + 1 == collision.size() ? " and " : ", ";
    lanes += fmt::format("{}{}", joint, collision[i].lane);
    addresses += fmt::format("{}{}", joint, collision[i].address);
  }
  const std::string more =
      collision.size() > kShown ? fmt::format(" and {} more", collision.size() - kShown) : "";
  std::string text = fmt::format("lanes {}{} ask bank {} for the words at bytes {}{}", lanes, more,
                                 bank, addresses, more);
  if (std::ranges::any_of(origin, [](std::int64_t start) { return start != 0; }))
    text += ", in the block at " + toString(origin);
  if (paired > 0 && phases.banks == kUsualBanks) text += ", as ds_read2";
  return text;
}

}  // namespace layoutcheck
