// Searches the linear layouts of shared memory for the one that suits some accesses best.
//
// In such a layout each bit of an element's offset is the parity of some bits of its coordinates,
// so the search picks one mask for each offset bit, from the lowest. The lowest bits must run
// through the elements of one vector access, and not depend on the thread. The next ones pick the
// bank. The lanes of one phase differ by a subspace, and two of them conflict if their difference
// is 0 under each bank mask. A mask that is 1 somewhere on that subspace halves it, and a phase has
// no more words than there are banks, so such masks leave no conflict. One mask can do this for two
// subspaces at once, as no vector space is the union of two smaller ones. Over GF(2) three can
// cover it, which is why the search is only greedy for more than two accesses. Zhou et al., "Linear
// Layouts", arXiv:2505.23819, also derive swizzles from the layouts' bases.
//
// Each mask also halves the elements that still share an offset, so the result is a bijection. No
// count of conflicts is taken from this argument: the bank model measures each candidate. Last, a
// swizzle of Triton's or CuTe's replaces the best one if it measures as well.
#include <fmt/format.h>
#include <layoutcheck/hardware/amd_loads.h>
#include <layoutcheck/planning/conversion/address_bits.h>
#include <layoutcheck/planning/conversion/byte_layout.h>
#include <layoutcheck/planning/memory/construction.h>
#include <layoutcheck/support/error.h>

#include <algorithm>
#include <numeric>
#include <tuple>

namespace layoutcheck {
namespace memory_search {
namespace {

using namespace conversion;

/// Beyond so many, the patterns take no more turns at being served first.
constexpr std::size_t kMostFavoured = 16;

/// The same bases, in a tile that may be larger.
Layout inTile(const Layout& layout, const Shape& tile) {
  if (layout.shape() == tile) return layout;
  if (!std::ranges::equal(layout.shape(), tile, std::less_equal<>()))
    throw Error(fmt::format("an access has shape {}, but the tile has shape {}",
                            toString(layout.shape()), toString(tile)));
  return Layout::fromBases(layout.bases(), tile);
}

// A pattern, in element numbers. Offset bits count elements.
struct PatternVectors {
  SharedAccess access;
  Words registers;
  Words threads;  // Lanes, then warps.
  int leastBits;  // The low offset bits that its instruction must cover,
  int mostBits;   // and may.
  // In AMD's transposing and direct loads, the lanes from 0 on follow the offset from this bit on.
  std::optional<int> firstLaneBit = {};
};

class SwizzleSearch {
 public:
  SwizzleSearch(const std::vector<AccessPattern>& patterns, const MemoryQuery& query,
                std::string& obstacle)
      : given_(patterns),
        patterns_(patterns),
        bits_(query.bits),
        target_(query.target),
        byteShift_(floorLog2(bits_) - 3),
        obstacle_(obstacle) {
    for (AccessPattern& pattern : patterns_) pattern.layout = inTile(pattern.layout, query.shape);
    const Layout& first = patterns_.front().layout;
    if (first.outBits() > 32) throw Error("the search takes tensors of up to 2^32 elements");
    Subspace data;
    for (const AccessPattern& pattern : patterns_) {
      if (pattern.layout.inSize(kLane) != first.inSize(kLane))
        throw Error(fmt::format("one access has {} lanes, but another has {}", first.inSize(kLane),
                                pattern.layout.inSize(kLane)));
      vectors_.push_back(vectorsOf(pattern));
      tieAmdLanes(vectors_.back(), pattern);
      for (Word vector : joined(vectors_.back().registers, vectors_.back().threads))
        data.insert(vector);
    }
    // CTAs that hold other elements have memories of their own.
    Subspace whole = data;
    for (Word block : first.columns(kBlock)) blocks_.push_back(whole.insert(block) ? block : 0);
    data_ = joined(data.basis(), whole.complement(first.outBits()).basis());
  }

  std::optional<Swizzle> run() {
    construct();
    if (!best_) return std::nullopt;
    while (std::get<0>(rankOf(*best_)) > 1 && improve()) {
    }
    preferFamiliar();
    return best_;
  }

 private:
  PatternVectors vectorsOf(const AccessPattern& pattern) const {
    const Layout& layout = pattern.layout;
    const int least = std::max(0, floorLog2(leastBytes(pattern.access)) - byteShift_);
    const int most = floorLog2(mostBytes(pattern.access)) - byteShift_;
    // Elements below a byte may be loaded one by one.
    const int narrowest = leastBytes(pattern.access) == 1 ? 0 : least;
    return {pattern.access, independentOf({}, layout.columns(kRegister)),
            joined(layout.columns(kLane), layout.columns(kWarp)),
            pattern.vector ? floorLog2(*pattern.vector) : narrowest,
            pattern.vector ? floorLog2(*pattern.vector) : most};
  }

  void tieAmdLanes(PatternVectors& vectors, const AccessPattern& pattern) const {
    if (pattern.access == SharedAccess::LoadTransposed) {
      vectors.firstLaneBit = 0;
      vectors.leastBits = vectors.mostBits =
          int(transposingPermutation(target_, bits_).slots.size());
    } else if (pattern.access == SharedAccess::StoreDirect) {
      const bool wide = pattern.vector || (directLoadPitch(target_, 16) &&
                                           std::ssize(vectors.registers) >= vectors.mostBits);
      vectors.firstLaneBit = wide ? vectors.mostBits : vectors.leastBits;
      vectors.leastBits = vectors.mostBits = *vectors.firstLaneBit + pattern.layout.inBits(kLane);
    }
  }

  int tied(const PatternVectors& pattern, int offsetBit) const {
    if (pattern.firstLaneBit) return std::max(-1, offsetBit - *pattern.firstLaneBit);
    return offsetBit + byteShift_ < 0 ? -1 : tiedLane(pattern.access, offsetBit + byteShift_);
  }

  using Rank = std::tuple<int, std::int64_t, std::int64_t>;
  static Rank rankOf(const Swizzle& swizzle) {
    Rank rank;
    auto& [ways, wavefronts, instructions] = rank;
    for (const BankReport& report : swizzle.reports) {
      ways = std::max(ways, report.ways);
      wavefronts += report.wavefronts;
      instructions += report.instructions;
    }
    return rank;
  }

  // `offsets` has the element at each single bit of an offset.
  std::optional<Swizzle> evaluate(const Words& offsets) {
    Swizzle swizzle{Layout({{kOffset, int(offsets.size())}, {kBlock, int(blocks_.size())}},
                           patterns_.front().layout.outs(), joined(offsets, blocks_)),
                    {}};
    try {
      for (const AccessPattern& pattern : given_)
        swizzle.reports.push_back(bankConflicts(pattern.layout, swizzle.memory,
                                                {target_, bits_, pattern.access, pattern.vector}));
    } catch (const Error& error) {
      obstacle_ = error.message();
      return std::nullopt;
    }
    return swizzle;
  }

  // Each pattern in turn gets to be the widest, and every width is tried.
  void construct() {
    for (int most = 4 - byteShift_; most >= 0; --most) {
      for (std::size_t favoured = 0; favoured <= vectors_.size(); ++favoured) {
        if (favoured == kMostFavoured) favoured = vectors_.size();
        std::vector<int> widths;
        const std::optional<Words> low = chooseLowVectors(most, favoured, widths);
        const std::optional<Words> offsets =
            low ? completeOffsets(*low, widths, favoured) : std::nullopt;
        const std::optional<Swizzle> found = offsets ? evaluate(*offsets) : std::nullopt;
        if (!found || (best_ && rankOf(*best_) <= rankOf(*found))) continue;
        best_ = found;
        bestLow_ = *low;
      }
    }
  }

  // Where the greedy choice has left conflicts, adds one column to another if that removes some.
  bool improve() {
    const Words offsets(best_->memory.columns(kOffset));
    for (std::size_t to = 0; to < offsets.size(); ++to) {
      for (std::size_t from = 0; from < offsets.size(); ++from) {
        Words changed = offsets;
        changed[to] ^= offsets[from];
        const std::optional<Swizzle> found = from == to ? std::nullopt : evaluate(changed);
        if (!found || rankOf(*best_) <= rankOf(*found)) continue;
        best_ = found;
        return true;
      }
    }
    return false;
  }

  // What the low offset bits select. Where patterns disagree, all that may stop short do, but the
  // favoured one. `widths` gets the bits that each pattern covers.
  std::optional<Words> chooseLowVectors(int most, std::size_t favoured,
                                        std::vector<int>& widths) const {
    for (const PatternVectors& pattern : vectors_)
      widths.push_back(std::clamp(most, pattern.leastBits, pattern.mostBits));
    Words low;
    for (int bit = 0; bit < *std::max_element(widths.begin(), widths.end());) {
      if (const Word vector = sharedVector(low, widths)) {
        low.push_back(vector);
        ++bit;
        continue;
      }
      const auto canStop = [&](std::size_t i) {
        return widths[i] > bit && vectors_[i].leastBits <= bit;
      };
      std::size_t stopping = 0;
      while (stopping < widths.size() && (stopping == favoured || !canStop(stopping))) ++stopping;
      if (stopping == widths.size()) stopping = favoured;
      if (stopping == widths.size() || !canStop(stopping)) return std::nullopt;
      for (std::size_t i = 0; i < widths.size(); ++i)
        if (canStop(i) && (i == stopping || favoured == widths.size())) widths[i] = bit;
    }
    return low;
  }

  // The next low vector for all patterns that are wider than `low`, or 0.
  Word sharedVector(const Words& low, const std::vector<int>& widths) const {
    const int bit = int(low.size());
    Subspace allowed(data_);
    Subspace blocked(low);
    for (std::size_t i = 0; i < vectors_.size(); ++i) {
      if (widths[i] <= bit) continue;
      const PatternVectors& pattern = vectors_[i];
      const int lane = tied(pattern, bit);
      allowed = intersection(
          allowed, lane < 0 ? Subspace(pattern.registers) : Subspace{pattern.threads[lane]});
      for (int thread = 0; thread < int(pattern.threads.size()); ++thread)
        if (thread != lane) blocked.insert(pattern.threads[thread]);
    }
    // Neighbours in the last dimension first.
    for (const Words& options : {tensorOrder(false), allowed.basis()})
      for (Word vector : options)
        if (allowed.contains(vector) && !blocked.contains(vector)) return vector;
    return 0;
  }

  // What a phase's accesses differ by, beyond the bytes of one word.
  Words collidingVectors(const PatternVectors& pattern, const Words& low, int width) const {
    Words vectors;
    if (pattern.access == SharedAccess::StoreDirect) return vectors;  // Its lanes are neighbours.
    for (int bit = std::max(0, 2 - byteShift_); bit < width; ++bit) vectors.push_back(low[bit]);
    const Words& lanes = pattern.threads;
    if (isMatrix(pattern.access)) {
      // Eight rows are a phase.
      const MatrixAccess& matrix = matrixAccess(pattern.access);
      const Words slots = independentOf(low, pattern.registers);
      for (int bit = 0; bit < std::min(matrix.rowBits, 3); ++bit)
        vectors.push_back(matrix.lanes[bit].pick(slots, lanes));
    } else if (pattern.access == SharedAccess::LoadTransposed) {
      Words addressed;
      for (const PlaceBit& place : transposingPermutation(target_, bits_).lanes)
        addressed.push_back(place.pick(pattern.registers, lanes));
      for (Word lane : bankPhases(target_, pattern.access, (bits_ << width) / 8).lanes)
        vectors.push_back(combine(addressed, lane));
    } else {
      const int laneBits = patterns_.front().layout.inBits(kLane);
      const int bytes = std::max(1, (bits_ << width) / 8);
      // Low lanes are told apart first, which also suits a load that sees only half the banks.
      Words phase = bankPhases(target_, pattern.access, bytes).lanes;
      if (mergesPhasesOfNeighbours(target_, pattern.access, bytes) && (!lanes[0] || !lanes[1]))
        phase.push_back(2 * phase.back());
      for (Word lane : phase) vectors.push_back(combine(lanes, lane & lowMask(laneBits)));
    }
    return independentOf({}, vectors);
  }

  bool keepsVectorsWhole(MaskConditions& conditions, const Words& low,
                         const std::vector<int>& widths, int bit) const {
    for (int other = 0; other < int(low.size()); ++other)
      conditions.require(low[other], other == bit);
    for (std::size_t i = 0; i < vectors_.size(); ++i) {
      if (bit >= widths[i]) continue;
      const PatternVectors& pattern = vectors_[i];
      const int lane = tied(pattern, bit);
      for (int thread = 0; thread < int(pattern.threads.size()); ++thread)
        if (!conditions.require(pattern.threads[thread], thread == lane)) return false;
      if (lane >= 0 && !conditions.requireZero(pattern.registers)) return false;
    }
    return true;
  }

  std::optional<Words> completeOffsets(const Words& low, const std::vector<int>& widths,
                                       std::size_t firstServed) const {
    std::vector<Words> colliding;
    for (std::size_t i = 0; i < vectors_.size(); ++i)
      colliding.push_back(collidingVectors(vectors_[i], low, widths[i]));
    std::rotate(colliding.begin(), colliding.begin() + firstServed, colliding.end());
    // Unused bits inside a word wait until the banks have had their pick.
    const int firstBank = std::max(0, 2 - byteShift_);
    std::vector<int> order(data_.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_partition(order.begin(), order.end(),
                          [&](int bit) { return bit < int(low.size()) || bit >= firstBank; });
    Words open = independentOf({}, joined(tensorOrder(false), data_));
    std::vector<Word> masks(data_.size());
    for (int bit : order) {
      MaskConditions conditions;
      if (!keepsVectorsWhole(conditions, low, widths, bit)) return std::nullopt;
      if (bit >= firstBank)
        for (const Words& vectors : colliding) conditions.separateAny(vectors);
      if (!conditions.separateAny(open)) return std::nullopt;
      masks[bit] = conditions.mask();
      restrictToKernel(open, masks[bit]);
      if (bit >= firstBank)
        for (Words& vectors : colliding) restrictToKernel(vectors, masks[bit]);
    }
    const LinearSolver solver(addressesOf(masks, data_));
    Words offsets;
    for (std::size_t bit = 0; bit < data_.size(); ++bit)
      offsets.push_back(combine(data_, solver.solve(Word{1} << bit).value()));
    return offsets;
  }

  // The single bits of coordinates that one CTA's memory has, row-major or column-major.
  Words tensorOrder(bool columnMajor) const {
    const Layout& layout = patterns_.front().layout;
    const Subspace data(data_);
    Words order;
    for (std::size_t i = 0; i < layout.outs().size(); ++i) {
      const Dim& dim = layout.outs()[columnMajor ? i : layout.outs().size() - 1 - i];
      for (int bit = 0; bit < dim.bits; ++bit)
        if (const Word vector = Word{1} << (layout.outShift(dim.name) + bit); data.contains(vector))
          order.push_back(vector);
    }
    return order;
  }

  void preferFamiliar() {
    std::vector<Words> orders = {tensorOrder(false), tensorOrder(true)};
    if (std::all_of(bestLow_.begin(), bestLow_.end(), std::has_single_bit<Word>))
      for (bool columnMajor : {false, true})
        orders.push_back(independentOf({}, joined(bestLow_, tensorOrder(columnMajor))));
    for (const Words& order : orders)
      if (order.size() == data_.size() && trySwizzles(order)) return;
  }

  // Swizzle<count, base, shift> of an order, simplest first. Wide bases keep most in place.
  bool trySwizzles(const Words& order) {
    const int size = int(order.size());
    const auto bitsOfBanks = [&](SharedAccess access) {
      return floorLog2(4 * bankPhases(target_, access, 4).banks) - byteShift_;
    };
    const int bankEnd = bitsOfBanks(SharedAccess::Load);
    const int storeBankEnd = bitsOfBanks(SharedAccess::Store);
    if (accept(order)) return true;
    for (int count = 1; count <= 6; ++count) {
      for (int base = std::min(bankEnd - count, size); base >= 0; --base) {
        for (int from = std::max(base + count, storeBankEnd); from + count <= size; ++from) {
          Words offsets = order;
          for (int bit = 0; bit < count; ++bit) offsets[from + bit] ^= order[base + bit];
          if (accept(offsets)) return true;
        }
      }
    }
    return false;
  }

  bool accept(const Words& offsets) {
    const std::optional<Swizzle> found = evaluate(offsets);
    if (!found || rankOf(*best_) < rankOf(*found)) return false;
    best_ = found;
    return true;
  }

  const std::vector<AccessPattern>& given_;
  std::vector<AccessPattern> patterns_;  // The same, each with the tile's shape.
  int bits_;
  Target target_;
  int byteShift_;  // From an offset's bit to a byte address's. Negative for parts of a byte.
  std::vector<PatternVectors> vectors_;
  Words data_;
  Words blocks_;
  std::optional<Swizzle> best_;
  Words bestLow_;
  std::string& obstacle_;
};

}  // namespace

std::optional<Swizzle> constructSwizzle(const std::vector<AccessPattern>& patterns,
                                        const MemoryQuery& query, std::string& obstacle) {
  return SwizzleSearch(patterns, query, obstacle).run();
}

}  // namespace memory_search

Swizzle findSwizzle(const std::vector<AccessPattern>& patterns, int bits, const Target& target) {
  if (patterns.empty()) throw Error("the search needs an access");
  if (!isPowerOfTwo(bits))
    throw Error(fmt::format("a swizzle needs elements of 2^n bits, not of {}", bits));
  for (const AccessPattern& pattern : patterns) {
    checkBankQuery(pattern.layout, {target, bits, pattern.access, pattern.vector});
    if (pattern.layout.outs() != patterns[0].layout.outs())
      throw Error(fmt::format("one access has shape {}, but another has shape {}",
                              toString(patterns[0].layout.shape()),
                              toString(pattern.layout.shape())));
  }
  std::string obstacle;
  const MemoryQuery query{target, bits, patterns[0].layout.shape()};
  if (auto found = memory_search::constructSwizzle(patterns, query, obstacle)) return *found;
  throw Error("no layout of memory allows all these accesses" +
              (obstacle.empty() ? "" : ": " + obstacle));
}

}  // namespace layoutcheck
