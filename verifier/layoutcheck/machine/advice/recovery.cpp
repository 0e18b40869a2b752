#include <layoutcheck/machine/advice/recovery.h>

#include <algorithm>
#include <map>
#include <set>

namespace layoutcheck::machine::advice {
namespace {

// Without a swizzle, an address is a sum of strides over the bits of the lane, and each request of
// one instruction has the same strides. This counts what departs from that.
std::int64_t irregularity(const BufferUse& buffer, const CuteSwizzle& swizzle) {
  std::set<std::pair<int, std::vector<std::int64_t>>> patterns;
  std::int64_t departures = 0;
  for (const SharedUse::Counted& each : buffer.sample()) {
    std::vector<std::int64_t> offsets, strides;
    for (const std::int64_t address : each.request->addresses) {
      if (buffer.offsetOf(address) < 0) break;
      offsets.push_back(swizzle.apply(buffer.offsetOf(address)));
    }
    for (std::size_t lane = 1; lane < offsets.size(); ++lane) {
      const std::size_t low = lane & -lane;
      if (lane == low) strides.push_back(offsets[lane] - offsets[0]);
      departures += offsets[lane] != offsets[low] + offsets[lane - low] - offsets[0];
    }
    // An XOR of the lane's bits is a sum too, but of strides that are none of the tile's.
    for (const std::int64_t stride : strides) departures += !isPowerOfTwo(stride) && stride != 0;
    patterns.emplace(each.site, std::move(strides));
  }
  return departures + std::ssize(patterns);
}

}  // namespace

CuteSwizzle recoverSwizzle(const BufferUse& buffer) {
  int widest = 1;
  for (const SharedUse::Counted& each : buffer.requests)
    widest = std::max(widest, each.request->bytes);
  const Word bytes = buffer.range.end - buffer.range.start;
  std::pair<std::int64_t, CuteSwizzle> best{irregularity(buffer, {}), {}};
  const std::int64_t plain = best.first;
  for (int bits = 1; bits <= 5; ++bits) {
    for (int base = std::max(2, int(std::bit_width(Word(widest - 1)))); base + bits <= 8; ++base) {
      for (int shift = bits; base + shift + bits <= std::min(14, int(std::bit_width(bytes - 1)));
           ++shift) {
        const std::int64_t score = irregularity(buffer, {bits, base, shift});
        if (score < best.first && 2 * score <= plain) best = {score, {bits, base, shift}};
      }
    }
  }
  return best.second;
}

std::int64_t recoverPitch(const BufferUse& buffer, const CuteSwizzle& swizzle) {
  std::map<std::int64_t, std::int64_t> votes;
  for (const SharedUse::Counted& each : buffer.sample()) {
    std::set<std::int64_t> offsets;
    for (const std::int64_t address : each.request->addresses)
      if (buffer.offsetOf(address) >= 0) offsets.insert(swizzle.apply(buffer.offsetOf(address)));
    const auto last = std::ranges::adjacent_find(
        offsets, [&](auto a, auto b) { return b > a + each.request->bytes; });
    if (last != offsets.end())
      votes[*std::next(last) - *offsets.begin()] +=
          each.times * costOf(buffer.all.target, *each.request).wavefronts;
  }
  if (votes.empty()) return 0;
  return std::ranges::max_element(votes, {}, [](const auto& each) { return each.second; })->first;
}

std::optional<Rows> rowsOf(const BufferUse& buffer, const CuteSwizzle& swizzle,
                           std::int64_t pitch) {
  if (pitch < 2 * buffer.unitBytes || pitch % buffer.unitBytes != 0) return std::nullopt;
  Rows rows{swizzle, pitch, 0, (buffer.range.end - buffer.range.start - 1) / pitch + 1};
  for (const SharedUse::Counted& each : buffer.requests) {
    for (const std::int64_t address : each.request->addresses) {
      if (buffer.offsetOf(address) < 0) continue;
      const std::int64_t plain = swizzle.apply(buffer.offsetOf(address));
      rows.used = std::max(rows.used, plain % pitch + each.request->bytes);
      rows.count = std::max(rows.count, plain / pitch + 1);
    }
  }
  return rows.used <= pitch ? std::optional(rows) : std::nullopt;
}

}  // namespace layoutcheck::machine::advice
