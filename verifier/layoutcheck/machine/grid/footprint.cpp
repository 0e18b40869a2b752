#include <layoutcheck/machine/grid/footprint.h>

#include <layoutcheck/machine/cluster/explain.h>
#include <layoutcheck/machine/scalars.h>

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

Bytes byteRange(int first, int count) { return Bytes().flip() >> (kPageBytes - count) << first; }

/// Calls `visit(begin, end)` for runs that cover the bytes, 64 at a time.
template <class Visit>
void forEachRun(Bytes bytes, Visit visit) {
  static const Bytes kLowest(~std::uint64_t{0});
  for (int base = 0; base < kPageBytes; base += 64, bytes >>= 64)
    for (std::uint64_t rest = (bytes & kLowest).to_ullong(); rest != 0;
         rest &= rest + (rest & -rest)) {
      const int begin = std::countr_zero(rest);
      visit(base + begin, base + begin + std::countr_one(rest >> begin));
    }
}

/// Event::reduction, if a cell has seen only that one, with a scope that holds the whole grid.
std::optional<std::uint16_t> soleReduction(const History& history, const Shadow& cell) {
  std::optional<std::uint16_t> reduction;
  bool sole = cell.write == 0;
  history.forEachSince(cell, [&](Mark mark) {
    const Event& event = history[mark.event];
    sole = sole && event.touch == Touch::Atomic && event.scope == program::Scope::Device &&
           reduction.value_or(event.reduction) == event.reduction;
    reduction = event.reduction;
  });
  return sole ? reduction : std::nullopt;
}

/// Null for a cell that nothing has touched.
Bytes* claimFor(Claims& claims, const History& history, const Shadow& cell) {
  if (!cell.hasAtomics) {
    if (cell.write == 0) return cell.since == 0 ? nullptr : &claims.read;
    return cell.formerWrite == 0 && cell.formerSince == 0 ? &claims.written : &claims.exclusive;
  }
  const std::optional<std::uint16_t> reduction = soleReduction(history, cell);
  if (!reduction) return &claims.exclusive;
  for (auto& [known, bytes] : claims.reduced)
    if (known == *reduction) return &bytes;
  return &claims.reduced.emplace_back(*reduction, Bytes()).second;
}

Claims claimsOf(const History& history, const Page& page) {
  Claims claims;
  // Neighbours are mostly alike, so whole runs are claimed at once.
  const auto kindOf = [](const Shadow& cell) {
    return std::tuple(cell.write == 0, cell.write == 0 && cell.since == 0,
                      (cell.formerWrite | cell.formerSince) == 0);
  };
  for (int first = 0, end = 1; first < std::ssize(page.cells); first = end++) {
    const Shadow& cell = page.cells[first];
    while (end < std::ssize(page.cells) && !cell.hasAtomics && !page.cells[end].hasAtomics &&
           kindOf(page.cells[end]) == kindOf(cell))
      ++end;
    if (Bytes* claim = claimFor(claims, history, cell))
      *claim |= byteRange(first << page.cellBits, (end - first) << page.cellBits);
  }
  return claims;
}

/// The access that tells most: a write, or else one that is no plain read.
Mark tellingAccess(const History& history, const Shadow& cell) {
  if (cell.write != 0) return History::writerOf(cell.write);
  Mark chosen;
  history.forEachSince(cell, [&](Mark mark) {
    if (!chosen || history[chosen.event].touch == Touch::Read ||
        history[mark.event].touch != Touch::Read)
      chosen = mark;
  });
  return chosen;
}

std::vector<Witness> witnessesOf(const Cluster& cluster, const Page& page) {
  std::vector<Witness> witnesses(kPageBytes);
  for (int at = 0; at < kPageBytes; ++at)
    if (const Mark mark = tellingAccess(cluster.history, page.cells[at >> page.cellBits])) {
      const Event& event = cluster.history[mark.event];
      witnesses[at] = {cluster.blocks[event.block].index,
                       cluster.warps[event.warp].firstThread + firstLane(mark.lanes), event.pc,
                       event.touch};
    }
  return witnesses;
}

void reportTaint(const Cluster& cluster, const Page& page, int at) {
  const Area& area = *page.area;
  const tensors::Sink* sink = cluster.setting.options.sink;
  const tensors::Code taint =
      cluster.store.taintOf(elementAt(cluster.store, page.words.data(), 8 * at, 8).low);
  if (taint == 0 || (!tensors::isUndefined(taint) && (sink == nullptr || !sink->wants(area.id))))
    return;
  const std::uint64_t address = area.start + page.number * kPageBytes + at;
  const Mark writer = tellingAccess(cluster.history, page.cells[at >> page.cellBits]);
  const std::uint32_t pc = cluster.history[writer.event].pc;
  const std::string store = fmt::format("what {} leaves in {}", describeMark(cluster, writer),
                                        describeAddress(cluster, address, 0));
  if (!tensors::isUndefined(taint))
    throw Unknown{{sentence(fmt::format("{} depends on {}", store, describeOrigin(cluster, taint))),
                   cluster.siteAt(pc)}};
  Fault fault = undefinedUse(cluster, taint, pc, store);
  fault.element = elementAtAddress(area, address);
  throw std::move(fault);
}

void checkTaints(const Cluster& cluster, const Page& page, const Bytes& changed) {
  forEachRun(changed, [&](int begin, int end) {
    for (int word = begin / 4; 4 * word < end; ++word) {
      const Value value = page.words[word];
      const bool isCopy =
          tensors::isInput(static_cast<tensors::Code>(value)) && tensors::isInput(value >> 32);
      if (isCopy || tensors::isNumber(value) || cluster.store.taintOf(value) == 0) continue;
      for (int at = std::max(begin, 4 * word); at < std::min(end, 4 * word + 4); ++at)
        reportTaint(cluster, page, at);
    }
  });
}

}  // namespace

Bytes Claims::allReduced() const {
  Bytes all;
  for (const auto& [reduction, bytes] : reduced) all |= bytes;
  return all;
}

Footprint footprintOf(const Cluster& cluster, const Watch& watch) {
  Footprint footprint;
  std::unordered_map<const Page*, std::size_t> reducedPages;
  for (const std::unique_ptr<Page>& page : cluster.memory.pages()) {
    if (page->area->space != Space::Global) continue;
    Footprint::Part& part = footprint.parts.emplace_back();
    part.key = {cluster.setting.indexOf(*page->area), page->number};
    part.claims = claimsOf(cluster.history, *page);
    checkTaints(cluster, *page, part.claims.set() | part.claims.allReduced());
    if (!part.claims.reduced.empty()) reducedPages[page.get()] = footprint.parts.size() - 1;
    if (const std::optional<ElementAt>& sought = cluster.setting.options.sought;
        sought && sought->buffer == page->area->id) {
      const std::uint64_t at =
          sought->offset * bitsOf(page->area->buffer->type) / 8 - page->number * kPageBytes;
      if (at < kPageBytes && (part.claims.set() | part.claims.allReduced())[at])
        footprint.writerOfSought =
            cluster.history[tellingAccess(cluster.history, page->cells[at >> page->cellBits]).event]
                .pc;
    }
    if (watch.witnesses == part.key) part.witnesses = witnessesOf(cluster, *page);
    if (!watch.keepsValues(part.key)) continue;
    part.words = footprint.values.size();
    footprint.values.insert(footprint.values.end(), page->words.begin(), page->words.end());
  }
  for (const Contribution& contribution : cluster.memory.contributions) {
    const auto found = reducedPages.find(contribution.page);
    if (found == reducedPages.end()) continue;
    Footprint::Part& part = footprint.parts[found->second];
    if (part.claims.exclusive[contribution.at] || part.claims.written[contribution.at]) continue;
    part.updates.push_back({contribution.at, contribution.operation, footprint.values.size()});
    footprint.values.insert(footprint.values.end(),
                            {contribution.operand.low, contribution.operand.high});
  }
  return footprint;
}

Bytes wholeElements(const Area& area, const Bytes& bytes) {
  const int size = bitsOf(area.buffer->type) / 8;
  if (size <= 1) return bytes;
  static const std::array<Bytes, 9> kStarts = [] {
    std::array<Bytes, 9> starts;
    for (const int step : {2, 4, 8})
      for (int at = 0; at < kPageBytes; at += step) starts[step][at] = true;
    return starts;
  }();
  Bytes whole = bytes;
  for (int shift = 1; shift < size; shift *= 2) whole &= whole >> shift;
  whole &= kStarts[size];
  for (int shift = 1; shift < size; shift *= 2) whole |= whole << shift;
  return whole;
}

void collectElements(tensors::Store& store, const Area& area, std::uint64_t page,
                     const PageWords& words, const Bytes& bytes,
                     std::vector<tensors::FinalElement>& elements) {
  const int bits = bitsOf(area.buffer->type);
  const std::int64_t first = static_cast<std::int64_t>(page) * kPageBytes * 8 / bits;
  forEachRun(wholeElements(area, bytes), [&](int begin, int end) {
    const std::int64_t last = std::min<std::int64_t>(area.extent, first + 8 * end / bits);
    std::int64_t offset = first + 8 * begin / bits;
    for (int at = 8 * begin; offset < last; at += bits, ++offset) {
      if (area.hasGaps && area.isPadding(offset)) continue;
      tensors::FinalElement& element = elements.emplace_back();
      element.offset = offset;
      element.value = elementAt(store, words.data(), at, bits);
    }
  });
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
