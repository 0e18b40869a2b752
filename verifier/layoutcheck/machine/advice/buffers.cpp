// Cuts shared memory into buffers, and describes each.
#include <layoutcheck/machine/advice/remedies.h>

#include <algorithm>
#include <map>

namespace layoutcheck::machine {
namespace advice {
namespace {

using Range = SharedUse::Range;

constexpr std::size_t kMostBuffers = 16;
constexpr std::int64_t kDrawnRows = 8;
constexpr std::int64_t kDrawnColumns = 16;

bool overlap(const Range& a, const Range& b) { return a.start < b.end && b.start < a.end; }

// Within dynamic memory, a buffer is what the instructions that share any of it reach together.
std::vector<Range> buffersIn(const SharedUse& use, const SharedUse::Variable& variable) {
  if (!variable.holdsSeveral) return {variable.range};
  const BufferUse whole{use, variable.range};
  std::map<int, Range> bySite;
  for (const SharedUse::Counted& each : use.requests) {
    for (const std::int64_t address : each.request->addresses) {
      if (whole.offsetOf(address) < 0) continue;
      const std::int64_t start = address & use.addressMask;
      Range& range = bySite.try_emplace(each.site, Range{start, start}).first->second;
      range = {std::min(range.start, start), std::max(range.end, start + each.request->bytes)};
    }
  }
  std::vector<Range> reached, merged;
  for (const auto& [site, range] : bySite) reached.push_back(range);
  std::ranges::sort(reached, {}, &Range::start);
  for (const Range& range : reached) {
    if (merged.empty() || !overlap(merged.back(), range)) merged.push_back(range);
    merged.back().end = std::max(merged.back().end, range.end);
  }
  return merged;
}

void describeRows(SharedBuffer& described, const BufferUse& buffer, const Rows& rows) {
  const int banks = bankPhases(buffer.all.target, SharedAccess::Load, 16).banks;
  described.rows = rows.count;
  described.columns = rows.used / buffer.unitBytes;
  described.layout = cuteText(rows, buffer.unitBytes);
  described.banks.assign(std::min(rows.count, kDrawnRows), {});
  for (std::int64_t row = 0; row < std::ssize(described.banks); ++row)
    for (std::int64_t column = 0; column < std::min(described.columns, kDrawnColumns); ++column)
      described.banks[row].push_back(int(
          (buffer.range.start + rows.swizzle.apply(row * rows.pitch + column * buffer.unitBytes)) /
          4 % banks));
}

std::optional<SharedBuffer> describe(const SharedUse& use, const SharedUse::Variable& variable,
                                     const Range& range) {
  BufferUse buffer{use, range};
  SharedBuffer described{variable.name, range.start - variable.range.start,
                         range.end - range.start};
  std::vector<std::pair<std::int64_t, SharedUse::Counted>> byWaste;
  for (const SharedUse::Counted& each : use.requests) {
    Word bounds = 0;
    const int bytes = each.request->bytes | each.request->pieceBytes;
    for (const std::int64_t address : each.request->addresses)
      if (buffer.offsetOf(address) >= 0) bounds |= buffer.offsetOf(address) | bytes;
    if (bounds == 0) continue;
    buffer.unitBytes = std::min(buffer.unitBytes, int(bounds & -bounds));
    const RequestCost cost = costOf(use.target, *each.request);
    described.wavefronts += each.times * cost.wavefronts;
    described.hasConflicts |= cost.conflicts;
    byWaste.emplace_back(each.times * (cost.least - cost.wavefronts), each);
  }
  if (byWaste.empty()) return std::nullopt;
  // The sample should have each instruction, also those that have no conflict yet.
  std::ranges::stable_sort(byWaste, {}, [](const auto& each) { return each.first; });
  std::map<int, std::int64_t> seen;
  for (auto& [turn, each] : byWaste) turn = seen[each.site]++;
  std::ranges::stable_sort(byWaste, {}, [](const auto& each) { return each.first; });
  for (const auto& [turn, each] : byWaste) buffer.requests.push_back(each);
  described.unitBytes = buffer.unitBytes;

  // If its own rows give no remedy, rows that span the banks once or twice may.
  const CuteSwizzle swizzle = recoverSwizzle(buffer);
  const std::int64_t whole = (described.bytes + 15) / 16 * 16 + 16;
  const bool isPinned =
      std::ranges::any_of(use.pinned, [&](const Range& each) { return overlap(each, range); });
  for (const std::int64_t pitch : {recoverPitch(buffer, swizzle), std::int64_t{128},
                                   std::int64_t{256}, std::int64_t(std::bit_ceil(Word(whole)))}) {
    const std::optional<Rows> rows = rowsOf(buffer, swizzle, pitch);
    if (!rows) continue;
    if (described.layout.empty()) describeRows(described, buffer, *rows);
    if (!described.hasConflicts || isPinned || !use.isComplete) break;
    const std::int64_t toBeat =
        described.remedies.empty() ? described.wavefronts : described.remedies[0].wavefronts;
    if (std::vector<BufferRemedy> remedies = remediesFor(buffer, *rows, toBeat);
        !remedies.empty()) {
      describeRows(described, buffer, *rows);
      described.remedies = std::move(remedies);
      if (!described.remedies[0].leavesConflicts) break;
    }
  }
  if (described.hasConflicts && described.remedies.empty())
    described.whyNoRemedy =
        isPinned ? "TMA, a descriptor or a direct load addresses it too, and fixes its layout"
        : !use.isComplete ? "the launch makes too many distinct requests to try them again"
                          : "no swizzle and no padding of its rows saves a wavefront";
  return described;
}

}  // namespace
}  // namespace advice

std::vector<SharedBuffer> adviseOnBuffers(const SharedUse& use) {
  std::vector<SharedBuffer> buffers;
  for (const SharedUse::Variable& variable : use.variables)
    for (const SharedUse::Range& range : advice::buffersIn(use, variable))
      if (auto described = advice::describe(use, variable, range))
        buffers.push_back(std::move(*described));
  std::ranges::stable_sort(buffers, std::greater<>(), [](const SharedBuffer& each) {
    return std::pair(each.remedies.empty() ? 0 : each.wavefronts - each.remedies[0].wavefronts,
                     each.hasConflicts);
  });
  buffers.resize(std::min(buffers.size(), advice::kMostBuffers));
  return buffers;
}

}  // namespace layoutcheck::machine
