// No candidate is trusted: the bank model measures each. That is slow where memory is not linear,
// so candidates are first measured on one warp, and then in full for as long as they look better.
#include <layoutcheck/planning/memory_search.h>

#include <layoutcheck/encodings/translate.h>
#include <layoutcheck/planning/memory/candidates.h>
#include <layoutcheck/planning/memory/construction.h>
#include <layoutcheck/support/suggest.h>

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace layoutcheck {
namespace memory_search {
namespace {

/// Candidates that are measured in full, at most, if threads alone address the tile.
constexpr int kMostMeasured = 24;

using Rank = std::tuple<int, std::int64_t, std::int64_t, std::int64_t>;

Rank rankOf(const BestMemory& found) {
  Rank rank{0, 0, 0, found.padding};
  auto& [ways, wavefronts, instructions, padding] = rank;
  for (const BankReport& report : found.reports) {
    ways = std::max(ways, report.ways);
    wavefronts += report.wavefronts;
    instructions += report.instructions;
  }
  return rank;
}

Shape tileOf(const std::vector<MemoryAccess>& accesses) {
  Shape tile = accesses[0].layout.shape();
  for (const MemoryAccess& each : accesses) {
    const Shape shape = each.layout.shape();
    if (shape.size() != tile.size())
      throw Error(fmt::format("one access has shape {}, but another has shape {}",
                              toString(accesses[0].layout.shape()), toString(shape)));
    std::ranges::transform(tile, shape, tile.begin(),
                           [](auto a, auto b) { return std::max(a, b); });
  }
  return tile;
}

class Search {
 public:
  Search(std::vector<MemoryAccess> accesses, MemoryQuery query)
      : accesses_(std::move(accesses)), query_(std::move(query)) {
    if (accesses_.empty()) throw Error("the search needs an access");
    if (query_.shape.empty()) query_.shape = tileOf(accesses_);
    for (MemoryAccess& each : accesses_) {
      each.layout.requireElementBits(query_.bits);
      if (!each.layout.isLinear()) each.layout = AnyLayout(each.layout.tabulated());
      checkBankQuery(each.layout, bankQuery(each));
      firstWarps_.push_back(each.layout.tabulated(each.layout.lanes()));
    }
  }

  BestMemory run() {
    const bool isFree = query_.addressing == Addressing::Threads;
    if (isFree) construct();
    if (!best_ || !isAtLimit(*best_)) tryCandidates(isFree);
    if (!best_)
      throw Error("no layout of memory allows all these accesses" +
                  (obstacle_.empty() ? "" : ": " + obstacle_));
    best_->isBestPossible = !isFree || isAtLimit(*best_);
    for (std::size_t i = 0; i < accesses_.size(); ++i) best_->leastWavefronts += leastWavefronts(i);
    if (const CuteLayout* cute = best_->memory.cute())
      if (const std::optional<Layout> bases = toSharedLayout(*cute)) best_->memory = *bases;
    return std::move(*best_);
  }

 private:
  BankQuery bankQuery(const MemoryAccess& each) const {
    return {query_.target, query_.bits, each.access, each.vector};
  }

  void construct() {
    std::vector<AccessPattern> patterns;
    for (const MemoryAccess& each : accesses_) {
      if (!each.layout.isLinear()) return;
      patterns.push_back({each.layout.linear(), each.access, each.vector});
    }
    if (!isPowerOfTwo(query_.bits) || !std::ranges::all_of(query_.shape, isPowerOfTwo)) return;
    if (std::optional<Swizzle> found = constructSwizzle(patterns, query_, obstacle_))
      best_ = {found->memory, std::move(found->reports)};
  }

  void tryCandidates(bool isFree) {
    // Each CTA has a part of its own, which only bases describe.
    if (best_ && best_->memory.linear().inSize(kBlock) > 1) return;
    std::vector<std::pair<Rank, Candidate>> promising;
    for (Candidate& candidate : candidatesFor(query_))
      if (const auto sample = measure(candidate, true))
        promising.emplace_back(rankOf(*sample), std::move(candidate));
    std::ranges::stable_sort(promising, {}, [](const auto& each) { return each.first; });
    for (int measured = 0; const auto& [hoped, candidate] : promising) {
      if (isFree && best_ && (hoped >= rankOf(*best_) || ++measured > kMostMeasured)) break;
      std::optional<BestMemory> found = measure(candidate, false);
      if (found && (!best_ || rankOf(*found) < rankOf(*best_))) best_ = std::move(found);
    }
  }

  std::optional<BestMemory> measure(const Candidate& candidate, bool onFirstWarp) {
    BestMemory found{AnyLayout(candidate.layout), {}, candidate.padding};
    MemoryMap memory = memoryMapOf(found.memory);
    try {
      for (std::size_t i = 0; i < accesses_.size(); ++i) {
        const MemoryAccess& each = accesses_[i];
        if (onFirstWarp && firstWarps_[i].shape().size() == query_.shape.size())
          std::ranges::transform(firstWarps_[i].shape(), query_.shape, memory.shape.begin(),
                                 [](auto a, auto b) { return std::min(a, b); });
        found.reports.push_back(onFirstWarp ? bankConflicts(firstWarps_[i], memory, bankQuery(each))
                                            : bankConflicts(each.layout, memory, bankQuery(each)));
      }
    } catch (const Error& error) {
      if (obstacle_.empty()) obstacle_ = error.message();
      return std::nullopt;
    }
    return found;
  }

  /// The distinct elements of these threads of the first warp.
  std::int64_t elementsOf(std::size_t access, std::int64_t threads) const {
    const FragmentTable& warp = firstWarps_[access];
    std::set<std::int64_t> held;
    for (std::int64_t thread = 0; thread < threads; ++thread)
      for (std::int64_t slot = 0; slot < warp.slots(); ++slot)
        held.insert(warp.indexAt(thread, slot));
    return std::ssize(held) - std::int64_t(held.count(-1));
  }

  // A wavefront moves a word of each bank at most.
  std::int64_t leastWavefronts(std::size_t i) const {
    const SharedAccess access = accesses_[i].access;
    const int bits = 32 * bankPhases(query_.target, access, mostBytes(access)).banks;
    return (elementsOf(i, firstWarps_[i].lanes()) * query_.bits + bits - 1) / bits;
  }

  // Lanes that hold copies raise the bound. But if an access has no conflict with the widest
  // vector that its threads allow, each phase takes one wavefront, and no fewer phases do.
  bool isAtLimit(const BestMemory& found) const {
    for (std::size_t i = 0; i < accesses_.size(); ++i) {
      const BankReport& report = found.reports[i];
      const bool isWidest = accesses_[i].vector || report.instructions == 1 ||
                            report.vector * query_.bits >= 8 * mostBytes(accesses_[i].access);
      if (report.ways > 1 || (!isWidest && report.wavefronts > leastWavefronts(i))) return false;
    }
    return true;
  }

  std::vector<MemoryAccess> accesses_;
  MemoryQuery query_;
  std::vector<FragmentTable> firstWarps_;
  std::optional<BestMemory> best_;
  std::string obstacle_;
};

}  // namespace
}  // namespace memory_search

Addressing parseAddressing(std::string_view name) {
  const std::vector<std::string> names{"threads", "tma", "tma.trans", "descriptor",
                                       "descriptor.trans"};
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return Addressing(found - names.begin());
  throw Error(fmt::format("'{}' is not threads, tma, tma.trans, descriptor or descriptor.trans{}",
                          name, didYouMean(name, names)));
}

BestMemory findMemory(const std::vector<MemoryAccess>& accesses, const MemoryQuery& query) {
  return memory_search::Search(accesses, query).run();
}

}  // namespace layoutcheck
