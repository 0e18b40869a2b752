#include <layoutcheck/machine/cluster/costs.h>

#include <layoutcheck/hardware/sectors.h>
#include <layoutcheck/machine/joints.h>

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>
#include <utility>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

constexpr int kHalfSectorBytes = 16;
constexpr std::size_t kMostKeptRequests = 1 << 15;
constexpr std::int64_t kOwnAddressMask = (std::int64_t{1} << program::kRankShift) - 1;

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

std::vector<std::int64_t> sharedAddresses(const Row<std::uint64_t>& addresses, LaneMask lanes) {
  std::vector<std::int64_t> own(kLanes, -1);
  for (const int lane : LanesOf{lanes}) own[lane] = static_cast<std::uint32_t>(addresses[lane]);
  return own;
}

}  // namespace

void Costs::add(std::uint32_t pc, Space space, const Total& more) {
  Total& total = totals_[{pc, space}];
  total.requests += more.requests;
  total.cost += more.cost;
  total.least += more.least;
}

void Costs::take(Costs& other) {
  for (const auto& [key, total] : other.totals_) add(key.first, key.second, total);
  for (const auto& [request, repeated] : other.requests_) {
    if (repeated.times == 0) continue;
    if (requests_.size() == kMostKeptRequests && !requests_.contains(request)) {
      hasAllRequests_ = false;
    } else {
      requests_.try_emplace(request, Repeated{repeated.cost}).first->second.times += repeated.times;
    }
  }
  hasAllRequests_ &= other.hasAllRequests_;
  for (const auto& [key, range] : other.pinned_)
    pinShared(key.first, windowOf(Space::Shared) + range.start, int(range.end - range.start));
  other.clear();
}

void Costs::clear() {
  totals_.clear();
  pinned_.clear();
  for (auto& [request, repeated] : requests_) repeated.times = 0;
  if (!std::exchange(hasAllRequests_, true)) requests_.clear();
}

void Costs::countShared(SharedRequest request) {
  const std::uint32_t pc = request.pc;
  const auto known = requests_.find(request);
  const RequestCost cost = known != requests_.end()
                               ? known->second.cost
                               : costOf(setting_.launch.kernel.target, request);
  add(pc, Space::Shared, {1, cost.wavefronts, cost.least});
  if (known != requests_.end()) {
    ++known->second.times;
  } else if (requests_.size() < kMostKeptRequests) {
    requests_.emplace(std::move(request), Repeated{cost, 1});
  } else {
    hasAllRequests_ = false;
  }
}

void Costs::pinShared(std::uint32_t pc, std::uint64_t address, int bytes) {
  if (!isIn(Space::Shared, address)) return;
  const auto start = static_cast<std::int64_t>(address & kOwnAddressMask);
  SharedUse::Range& range =
      pinned_.try_emplace({pc, start >> 10}, SharedUse::Range{start, start}).first->second;
  range = {std::min(range.start, start), std::max(range.end, start + bytes)};
}

void Costs::countLanes(std::uint32_t pc, SharedAccess access, int bytes,
                       const Row<std::uint64_t>& addresses, LaneMask lanes, bool servesEachLane) {
  const auto lanesIn = [&](Space space) {
    return lanes & lanesWhere([&](int lane) { return isIn(space, addresses[lane]); });
  };
  if (const LaneMask inShared = lanesIn(Space::Shared);
      inShared != 0 && (setting_.body.lockstep || bytes <= mostBytes(access)))
    countShared({.pc = pc,
                 .access = access,
                 .bytes = bytes,
                 .addresses = sharedAddresses(addresses, inShared),
                 .servesEachLane = servesEachLane});
  if (const LaneMask inGlobal = lanesIn(Space::Global)) {
    const std::int64_t sectors =
        countDistinct(inGlobal, [&](int lane) { return addresses[lane] / kSectorBytes; });
    add(pc, Space::Global,
        {1, sectors, std::min(sectors, packedUnits(inGlobal, bytes, kSectorBytes))});
  }
}

// One that bypasses L1 asks for a sector again wherever its halves do not keep their places.
void Costs::countCopy(std::uint32_t pc, const Row<std::uint64_t>& from,
                      const Row<std::uint64_t>& to, const Row<std::uint32_t>& sizes,
                      LaneMask lanes) {
  if (!setting_.options.countAccesses) return;
  const program::Instruction& copy = setting_.body.instructions[pc];
  const auto bytes = static_cast<int>(copy.bytes);
  const LaneMask reading = lanes & lanesWhere([&](int lane) { return sizes[lane] != 0; });
  const LaneMask filling = lanes & lanesWhere([&](int lane) { return sizes[lane] < copy.bytes; });
  // Lines are numbered in the order in which lanes come to them, so that all blocks ask alike.
  std::vector<std::int64_t> sources(kLanes, -1);
  std::vector<std::uint64_t> lines;
  for (const int lane : LanesOf{reading}) {
    const auto line = std::ranges::find(lines, from[lane] / kCacheLineBytes) - lines.begin();
    if (line == std::ssize(lines)) lines.push_back(from[lane] / kCacheLineBytes);
    sources[lane] =
        line * kCacheLineBytes + static_cast<std::int64_t>(from[lane] % kCacheLineBytes);
  }
  countShared({pc, SharedAccess::Store, bytes, sharedAddresses(to, lanes), std::move(sources),
               copy.bypassesL1, filling != 0});

  if (!copy.bypassesL1) return countLanes(pc, SharedAccess::Load, bytes, from, reading);
  const std::int64_t sectors = countDistinct(reading, [&](int lane) {
    return std::array{from[lane] / kSectorBytes, to[lane] / kSectorBytes,
                      (from[lane] ^ to[lane]) & kHalfSectorBytes};
  });
  if (reading != 0) add(pc, Space::Global, {1, sectors, packedUnits(reading, bytes, kSectorBytes)});
}

void Costs::countWhole(std::uint32_t pc, int bytes) {
  constexpr int kWavefrontBytes = 128;
  if (setting_.options.countAccesses)
    add(pc, Space::Shared, {1, bytes / kWavefrontBytes, bytes / kWavefrontBytes});
}

Costs Costs::assembled() const {
  Costs joined = *this;
  if (setting_.body.lockstep || !hasAllRequests_) return joined;
  std::map<std::uint32_t, Word> addressBits;
  for (const auto& [request, repeated] : requests_)
    for (const std::int64_t address : request.addresses)
      if (address >= 0 && repeated.times != 0) addressBits[request.pc] |= address;
  const auto requestsAt = [](const auto& requests, std::uint32_t pc) {
    return std::pair(requests.lower_bound({pc}), requests.lower_bound({pc + 1}));
  };
  for (const Joint& joint : jointsOf(setting_.body, addressBits)) {
    for (const std::uint32_t pc : joint.pcs) {
      const auto [first, last] = requestsAt(joined.requests_, pc);
      joined.requests_.erase(first, last);
      joined.totals_.erase({pc, Space::Shared});
    }
    for (auto [piece, last] = requestsAt(requests_, joint.pcs[0]); piece != last; ++piece) {
      const std::int64_t times = piece->second.times;
      if (times == 0) continue;
      SharedRequest whole = piece->first;
      whole.pieceBytes = std::exchange(whole.bytes, joint.bytes);
      const RequestCost cost = costOf(setting_.launch.kernel.target, whole);
      joined.add(whole.pc, Space::Shared, {times, times * cost.wavefronts, times * cost.least});
      joined.requests_.emplace(std::move(whole), Repeated{cost, times});
    }
  }
  return joined;
}

std::vector<AccessCost> Costs::byLine() const {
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

std::vector<SharedBuffer> Costs::advise() const {
  SharedUse use{.target = setting_.launch.kernel.target,
                .addressMask = kOwnAddressMask,
                .isComplete = hasAllRequests_};
  for (const Area& area : setting_.areas) {
    const auto start = static_cast<std::int64_t>(area.start & kOwnAddressMask);
    if (area.space == Space::Shared && area.block == 0)
      use.variables.push_back({area.name,
                               {start, start + static_cast<std::int64_t>(area.bytes)},
                               area.name == Setting::kDynamicShared});
  }
  std::map<std::tuple<std::string, int, std::string>, int> sites;
  for (const auto& [request, repeated] : requests_) {
    const Site site = setting_.body.siteOf(setting_.body.instructions[request.pc]);
    const int number =
        sites.try_emplace({site.best().file, site.best().line, site.instruction}, int(sites.size()))
            .first->second;
    use.requests.push_back({&request, repeated.times, number});
  }
  for (const auto& [key, range] : pinned_) use.pinned.push_back(range);
  return adviseOnBuffers(use);
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
