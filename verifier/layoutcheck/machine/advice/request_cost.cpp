#include <layoutcheck/machine/requests.h>

#include <algorithm>
#include <array>
#include <set>

namespace layoutcheck::machine {
namespace {

constexpr int kWavefrontBytes = 128;

std::int64_t packedWavefronts(std::int64_t lanes, int bytes) {
  return (lanes * bytes + kWavefrontBytes - 1) / kWavefrontBytes;
}

RequestCost costOnNvidia(const Target& target, const SharedRequest& request) {
  const BankCount banks = countBanks(target, request.access, request.bytes, request.addresses);
  // A phase with no lane takes a cycle, but is no wavefront.
  Word busy = 0;
  std::int64_t lanes = 0;
  for (std::size_t lane = 0; lane < request.addresses.size(); ++lane) {
    if (request.addresses[lane] < 0) continue;
    busy |= Word{1} << (lane >> banks.phases.lanes.size());
    ++lanes;
  }
  const std::int64_t wavefronts = banks.wavefronts - banks.leastWavefronts + std::popcount(busy);
  return {wavefronts, std::min(wavefronts, packedWavefronts(lanes, request.bytes)), banks.ways > 1};
}

RequestCost costOfAtomic(const Target& target, const SharedRequest& atomic) {
  RequestCost cost = costOnNvidia(target, atomic);
  std::array<std::int64_t, kWavefrontBytes / 4> lanesInBank = {};
  for (const std::int64_t address : atomic.addresses)
    if (address >= 0) ++lanesInBank[address % kWavefrontBytes / 4];
  cost.wavefronts = std::max(cost.wavefronts, std::ranges::max(lanesInBank));
  return cost;
}

/// An access that is not aligned to its size counts as several that are.
RequestCost costOnAmd(const Target& target, const SharedRequest& request) {
  Word bounds = std::bit_ceil<unsigned>(request.bytes);
  for (const std::int64_t address : request.addresses) bounds |= std::max<std::int64_t>(address, 0);
  const auto piece = static_cast<int>(bounds & -bounds);
  const bool isCut = request.access == SharedAccess::LoadTransposed && request.bytes != piece;
  RequestCost total;
  std::vector<std::int64_t> addresses = request.addresses;
  for (int at = 0; at < request.bytes; at += piece) {
    const BankCount banks =
        countBanks(target, isCut ? SharedAccess::Load : request.access, piece, addresses);
    total = {total.wavefronts + banks.wavefronts, total.least + banks.leastWavefronts,
             total.conflicts || banks.ways > 1};
    for (std::int64_t& address : addresses) address += address < 0 ? 0 : piece;
  }
  return total;
}

// A copy meets the banks on both sides, in phases of 128 bytes, and shares no word among lanes.
// One that bypasses L1 moves a line to a line in each wavefront, and a sector to a sector, as long
// as their parts keep their places. It writes its zeros in a pass of their own.
RequestCost costOfCopy(const SharedRequest& copy) {
  RequestCost total;
  std::int64_t moving = 0;
  const std::size_t phaseLanes = kWavefrontBytes / copy.bytes;
  for (std::size_t first = 0; first < copy.addresses.size(); first += phaseLanes) {
    std::array<int, kWavefrontBytes / 4> writing = {}, reading = {};
    std::set<std::array<std::int64_t, 3>> transfers;
    bool isBusy = false;
    for (std::size_t lane = first; lane < first + phaseLanes; ++lane) {
      const std::int64_t to = copy.addresses[lane], from = copy.sources[lane];
      isBusy |= to >= 0;
      if (to < 0 || (from < 0 && copy.bypassesL1)) continue;
      ++moving;
      ++writing[to % kWavefrontBytes / 4];
      if (from < 0) continue;
      ++reading[from % kWavefrontBytes / 4];
      transfers.insert({from / kWavefrontBytes, to / kWavefrontBytes, (from ^ to) & 48});
    }
    const int fills = copy.bypassesL1 && copy.fillsZeros && isBusy ? 1 : 0,
              ways = std::ranges::max(writing);
    total.wavefronts += fills;
    total.least += fills;
    if (ways == 0) continue;
    total.wavefronts += ways + std::max(std::ranges::max(reading), 1) - 1;
    if (copy.bypassesL1) total.wavefronts += std::ssize(transfers) - 1;
    total.conflicts |= ways > 1;
  }
  total.least += packedWavefronts(moving, copy.bytes);
  return total;
}

}  // namespace

RequestCost costOf(const Target& target, const SharedRequest& request) {
  if (!request.sources.empty()) return costOfCopy(request);
  if (target.vendor() == Vendor::Amd) return costOnAmd(target, request);
  return request.servesEachLane ? costOfAtomic(target, request) : costOnNvidia(target, request);
}

}  // namespace layoutcheck::machine
