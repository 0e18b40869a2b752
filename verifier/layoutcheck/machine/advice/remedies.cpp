#include <layoutcheck/machine/advice/remedies.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::machine::advice {
namespace {

constexpr std::int64_t kMostBankBytes = 256;

/// row * pitch + (column ^ row / perPhase % phases * run), in bytes.
struct Arrangement {
  std::int64_t pitch = 0;
  std::int64_t run = 0;
  std::int64_t perPhase = 1;
  std::int64_t phases = 1;

  std::int64_t at(std::int64_t row, std::int64_t column) const {
    return row * pitch + (column ^ row / perPhase % phases * run);
  }
};

struct Recount {
  std::int64_t wavefronts = 0;
  bool conflicts = false;
};

/// Nothing if the access breaks.
std::optional<RequestCost> costOfMoved(SharedRequest request, const BufferUse& buffer,
                                       const Rows& rows, const Arrangement& arrangement) {
  const auto moved = [&](std::int64_t offset) {
    const std::int64_t plain = rows.swizzle.apply(offset);
    return arrangement.at(plain / rows.pitch, plain % rows.pitch);
  };
  const auto alignment = static_cast<std::int64_t>(std::bit_ceil<unsigned>(request.bytes));
  for (std::int64_t& address : request.addresses) {
    const std::int64_t offset = buffer.offsetOf(address);
    if (offset < 0) continue;
    const std::int64_t distance = moved(offset) - offset;
    for (int byte = buffer.unitBytes; byte < request.bytes; byte += buffer.unitBytes)
      if (moved(offset + byte) != offset + byte + distance) return std::nullopt;
    if (distance % alignment != 0) return std::nullopt;
    address += distance;
  }
  return costOf(buffer.all.target, request);
}

/// What the assembler has joined falls apart where it is no longer aligned, and under a swizzle,
/// whose addresses are not a constant apart.
std::optional<RequestCost> costOfPieces(SharedRequest request, const BufferUse& buffer,
                                        const Rows& rows, const Arrangement& arrangement) {
  const bool isJoined = request.pieceBytes != 0 && request.pieceBytes < request.bytes;
  if (!isJoined || arrangement.phases == 1) {
    const std::optional<RequestCost> whole = costOfMoved(request, buffer, rows, arrangement);
    if (whole || !isJoined) return whole;
  }
  request.bytes /= 2;
  const std::optional<RequestCost> low = costOfPieces(request, buffer, rows, arrangement);
  for (std::int64_t& address : request.addresses) address += address < 0 ? 0 : request.bytes;
  const std::optional<RequestCost> high = costOfPieces(request, buffer, rows, arrangement);
  if (!low || !high) return std::nullopt;
  return RequestCost{low->wavefronts + high->wavefronts, low->least + high->least,
                     low->conflicts || high->conflicts};
}

/// Nothing if an access breaks, or the count reaches `limit`.
std::optional<Recount> recount(const BufferUse& buffer,
                               std::span<const SharedUse::Counted> requests, const Rows& rows,
                               const Arrangement& arrangement, std::int64_t limit) {
  Recount total;
  for (const SharedUse::Counted& each : requests) {
    const std::optional<RequestCost> cost = costOfPieces(*each.request, buffer, rows, arrangement);
    if (!cost) return std::nullopt;
    total = {total.wavefronts + each.times * cost->wavefronts, total.conflicts || cost->conflicts};
    if (total.wavefronts >= limit) return std::nullopt;
  }
  return total;
}

/// A row that was padded may do without.
std::int64_t widthOf(const Rows& rows) {
  const auto rounded = static_cast<std::int64_t>(std::bit_floor(Word(rows.pitch)));
  return rows.used <= rounded ? rounded : rows.pitch;
}

// A swizzle stays within its row if its runs and phases together divide the row.
std::vector<Arrangement> swizzlesOf(const Rows& rows, int unitBytes) {
  const std::int64_t width = widthOf(rows);
  std::vector<Arrangement> all{{width}};
  for (std::int64_t phases = 2; phases < 2 * rows.count; phases *= 2)
    for (std::int64_t perPhase = 1; perPhase < std::min<std::int64_t>(rows.count, 64);
         perPhase *= 2)
      for (std::int64_t run = kMostBankBytes / phases; run >= unitBytes; run /= 2)
        if (width % (run * phases) == 0) all.push_back({width, run, perPhase, phases});
  return all;
}

std::vector<Arrangement> paddingsOf(const Rows& rows, int unitBytes) {
  std::vector<Arrangement> all;
  for (std::int64_t pad = unitBytes; pad < kMostBankBytes;
       pad += pad < 4 ? unitBytes : std::max(unitBytes, 4))
    all.push_back({widthOf(rows) + pad});
  return all;
}

std::string expressionOf(const Arrangement& arrangement, int unitBytes) {
  std::string column = "column";
  if (arrangement.phases > 1) {
    const std::string row =
        arrangement.perPhase == 1 ? "row" : fmt::format("row / {}", arrangement.perPhase);
    const std::string times =
        arrangement.run == unitBytes ? "" : fmt::format(" * {}", arrangement.run / unitBytes);
    column = fmt::format("(column ^ ({} % {}{}))", row, arrangement.phases, times);
  }
  return fmt::format("row * {} + {}", arrangement.pitch / unitBytes, column);
}

std::string cuteOf(const Arrangement& arrangement, const Rows& rows, int unitBytes) {
  Rows arranged{{}, arrangement.pitch, std::min(widthOf(rows), arrangement.pitch), rows.count};
  if (arrangement.phases == 1) return cuteText(arranged, unitBytes);
  if (!isPowerOfTwo(arrangement.pitch)) return "";
  arranged.swizzle = {floorLog2(arrangement.phases), floorLog2(arrangement.run),
                      floorLog2(arrangement.pitch * arrangement.perPhase / arrangement.run)};
  return cuteText(arranged, unitBytes);
}

std::optional<BufferRemedy> bestOf(const std::vector<Arrangement>& candidates,
                                   const BufferUse& buffer, const Rows& rows,
                                   std::int64_t wavefronts) {
  std::vector<std::pair<std::int64_t, const Arrangement*>> ranked;
  for (std::int64_t limit = INT64_MAX; const Arrangement& each : candidates) {
    const std::optional<Recount> onSample = recount(buffer, buffer.sample(), rows, each, limit);
    if (!onSample) continue;
    ranked.emplace_back(onSample->wavefronts, &each);
    // Equals are kept, since other requests may tell them apart.
    limit = onSample->wavefronts + (buffer.sample().size() < buffer.requests.size() ? 1 : 0);
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& each) { return each.first; });
  ranked.resize(std::min<std::size_t>(ranked.size(), 8));
  std::optional<BufferRemedy> best;
  for (const auto& [onSample, each] : ranked) {
    const std::optional<Recount> all =
        recount(buffer, buffer.requests, rows, *each, best ? best->wavefronts : wavefronts);
    if (all)
      best = {expressionOf(*each, buffer.unitBytes), cuteOf(*each, rows, buffer.unitBytes),
              all->wavefronts, all->conflicts, rows.count * (each->pitch - rows.pitch)};
  }
  return best;
}

}  // namespace

std::vector<BufferRemedy> remediesFor(const BufferUse& buffer, const Rows& rows,
                                      std::int64_t wavefronts) {
  std::vector<BufferRemedy> remedies;
  for (const auto candidatesOf : {swizzlesOf, paddingsOf})
    if (auto best = bestOf(candidatesOf(rows, buffer.unitBytes), buffer, rows, wavefronts))
      remedies.push_back(std::move(*best));
  std::ranges::stable_sort(remedies, {}, &BufferRemedy::wavefronts);
  if (remedies.size() == 2 && remedies[1].leavesConflicts && !remedies[0].leavesConflicts)
    remedies.pop_back();
  return remedies;
}

std::string cuteText(const Rows& rows, int unitBytes) {
  const auto [bits, base, shift] = rows.swizzle;
  const std::string swizzle =
      bits == 0 ? "" : fmt::format("Sw<{},{},{}> o 0 o ", bits, base - floorLog2(unitBytes), shift);
  return fmt::format("{}({},{}):({},1)", swizzle, rows.count, rows.used / unitBytes,
                     rows.pitch / unitBytes);
}

}  // namespace layoutcheck::machine::advice
