// From a distributed layout and a memory layout to the instructions that join them.
#include <layoutcheck/hardware/banks.h>

#include <layoutcheck/algebra/axes.h>
#include <layoutcheck/hardware/amd_loads.h>
#include <layoutcheck/hardware/banks/access_geometry.h>
#include <layoutcheck/hardware/banks/paired_reads.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace layoutcheck {
namespace hardware {
namespace {

// Counts every instruction of every warp, in every repeat of the layout.
class ConflictCounter {
 public:
  ConflictCounter(const AccessedOffsets& offsets, const BankQuery& query)
      : offsets_(offsets),
        query_(query),
        geometry_(accessGeometry(offsets, query)),
        bytes_(std::max(1, (query.bits << geometry_.vectorBits()) / 8)) {
    if (pairingChangesBanks(query, bytes_)) loads_ = pairLoads(offsets, geometry_);
    if (isDirect() && directLoadPitch(query.target, bytes_) != bytes_) {
      throw impossibleAccess(
          query, fmt::format("it moves {} bytes a lane, and a lane has {} side by side",
                             directLoadPitch(query.target, 16) ? "4 or 16" : "4", bytes_));
    }
  }

  BankReport run() {
    report_.vector = 1 << geometry_.vectorBits();
    report_.instructions = geometry_.instructions();
    report_.repeats = offsets_.repeats();
    report_.origin = offsets_.origin(0);
    report_.phases = bankPhases(query_.target, query_.access, bytes_);
    const std::int64_t warps =
        offsets_.isLinear() && !isDirect() ? 1 : offsets_.threads() >> offsets_.laneBits();
    for (std::int64_t repeat = 0; repeat < (allAlike() ? 1 : report_.repeats); ++repeat)
      for (std::int64_t warp = 0; warp < warps; ++warp) countWarp(repeat, warp);
    return std::move(report_);
  }

 private:
  // Where memory is linear, each instruction's addresses are the first one's XOR a constant, which
  // only renames the banks. But it may change the order of the lanes.
  bool allAlike() const { return offsets_.isLinear() && loads_.empty() && !isDirect(); }
  bool isDirect() const { return query_.access == SharedAccess::StoreDirect; }

  // A direct load has one address for the wave, from which each lane has its place.
  void requireLaneOrder(Word first, const std::vector<std::int64_t>& bytes) const {
    const auto start = std::ranges::find_if(bytes, [](std::int64_t each) { return each >= 0; });
    for (auto each = start; each != bytes.end(); ++each) {
      if (*each < 0 || *each - *start == (each - start) * bytes_) continue;
      const auto describe = [&](auto lane) {
        return offsets_.describe(first ^ combine(geometry_.addressed, lane - bytes.begin()));
      };
      throw impossibleAccess(query_,
                             fmt::format("each lane's {} bytes must follow those of the lane "
                                         "before, but {}, and {}",
                                         bytes_, describe(start), describe(each)));
    }
  }

  std::vector<std::int64_t> addresses(Word first) const {
    std::vector<std::int64_t> bytes(std::size_t{1} << geometry_.addressed.size(), -1);
    std::optional<Word> buffer;
    for (std::size_t lane = 0; lane < bytes.size(); ++lane) {
      const Word place =
          startOfRun(offsets_, geometry_, first ^ combine(geometry_.addressed, lane));
      if (place == AccessedOffsets::kOutside) continue;
      if (!buffer) buffer = place >> AccessedOffsets::kOffsetBits;
      if (*buffer != place >> AccessedOffsets::kOffsetBits) {
        throw Error(fmt::format(
            "one {} would span the buffers of several CTAs or partitions, which share no banks",
            toString(query_.access)));
      }
      bytes[lane] = (place & lowMask(AccessedOffsets::kOffsetBits)) * query_.bits / 8;
    }
    if (isDirect()) requireLaneOrder(first, bytes);
    return bytes;
  }

  void countWarp(std::int64_t repeat, std::int64_t warp) {
    const std::int64_t counted = allAlike() ? 1 : report_.instructions;
    std::int64_t wavefronts = 0, least = 0, paired = 0;
    for (std::int64_t instruction = 0; instruction < counted; ++instruction) {
      const Word first = offsets_.ofRepeat(repeat) |
                         offsets_.ofThread(warp << offsets_.laneBits()) |
                         combine(geometry_.repeated, instruction);
      const SharedAccess access =
          loads_.empty() ? query_.access : loads_[repeat * counted + instruction];
      paired += !loads_.empty() && access != SharedAccess::LoadSingle;
      BankCount count = countBanks(query_.target, access, bytes_, addresses(first));
      wavefronts += count.wavefronts * (report_.instructions / counted);
      least += count.leastWavefronts * (report_.instructions / counted);
      if (count.ways <= report_.ways) continue;
      report_.ways = count.ways;
      report_.bank = count.bank;
      report_.collision = std::move(count.collision);
      report_.phases = count.phases;
      report_.origin = offsets_.origin(first);
      report_.warp = warp;
      report_.slot = offsets_.slotNumber(first);
    }
    if (wavefronts <= report_.wavefronts) return;
    report_.wavefronts = wavefronts;
    report_.leastWavefronts = least;
    report_.paired = paired;
  }

  const AccessedOffsets& offsets_;
  const BankQuery& query_;
  AccessGeometry geometry_;
  int bytes_;
  std::vector<SharedAccess> loads_;  // Empty unless pairing matters.
  BankReport report_;
};

// The lowest offset of an element, with the number of its buffer in the bits above.
OffsetFunction placesInBuffers(const Layout& memory) {
  if (!memory.hasIn(kOffset))
    throw Error("memory must be a shared layout, from offsets to coordinates");
  Words columns(memory.columns(kOffset));
  for (const Dim& in : memory.ins())
    if (in.name != kOffset) columns.append(memory.columns(in.name));
  return [memory, solver = LinearSolver(columns)](const Coordinates& element) {
    const std::optional<Word> place = solver.solve(memory.pack(element));
    if (!place) throw Error(fmt::format("memory does not hold element {}", toString(element)));
    return std::int64_t(*place);
  };
}

}  // namespace
}  // namespace hardware

void checkBankQuery(const Layout& layout, const BankQuery& query) {
  using hardware::impossibleAccess;
  if (!layout.isDistributed())
    throw Error("the bank model needs a layout of registers and lanes, then one of memory");
  if (!isPowerOfTwo(query.bits) || query.bits > 128)
    throw Error(fmt::format("an element has 1, 2, 4, ... or 128 bits, not {}", query.bits));
  if (!runsLanes(query.target, layout.inSize(kLane)))
    throw Error(fmt::format("the layout has {} lanes, but a warp of {} has {}",
                            layout.inSize(kLane), query.target.name, query.target.lanes));
  if (!supports(query.target, query.access))
    throw Error(fmt::format("{} has no {}", query.target.name, toString(query.access)));
  const int widest = 8 * mostBytes(query.access) / query.bits;
  const int matrixUnitBits = isByteMatrix(query.access) ? 8 : isTransposed(query.access) ? 16 : 32;
  if (widest == 0 || (isMatrix(query.access) && query.bits > matrixUnitBits))
    throw impossibleAccess(query, fmt::format("it would split an element of {} bits", query.bits));
  if (query.vector && (!isPowerOfTwo(*query.vector) || *query.vector > widest))
    throw Error(fmt::format("a vector of {}-bit elements holds a power of two up to {}, not {}",
                            query.bits, widest, *query.vector));
  if (isMatrix(query.access) && query.vector.value_or(widest) != widest)
    throw impossibleAccess(query, fmt::format("its rows have {} elements", widest));
}

OffsetFunction offsetsOf(const Layout& memory) {
  return [placeOf = hardware::placesInBuffers(memory), mask = lowMask(memory.inBits(kOffset))](
             const Coordinates& element) { return std::int64_t(placeOf(element) & mask); };
}

MemoryMap memoryMapOf(const Layout& memory) {
  MemoryMap map{.offset = offsetsOf(memory), .shape = memory.shape(), .linear = true};
  if (const int offsetBits = memory.inBits(kOffset); offsetBits < memory.inBits()) {
    map.buffer = [placeOf = hardware::placesInBuffers(memory), offsetBits](
                     const Coordinates& element) { return placeOf(element) >> offsetBits; };
  }
  return map;
}

BankReport bankConflicts(const Layout& layout, const MemoryMap& memory, const BankQuery& query) {
  checkBankQuery(layout, query);
  if (!query.shape.empty() && query.shape != memory.shape) {
    throw Error(fmt::format("the tile has shape {}, but memory holds {}", toString(query.shape),
                            toString(memory.shape)));
  }
  const hardware::AccessedOffsets offsets(layout, memory, query.bits);
  if (isStore(query.access)) offsets.requireDistinctPlaces();
  return hardware::ConflictCounter(offsets, query).run();
}

BankReport bankConflicts(const Layout& layout, const Layout& memory, const BankQuery& query) {
  checkBankQuery(layout, query);
  requireSameAxes(layout, memory);
  return bankConflicts(layout, memoryMapOf(memory), query);
}

BankReport bankConflicts(const Layout& layout, const OffsetFunction& memory,
                         const BankQuery& query) {
  const Shape tile = query.shape.empty() ? layout.shape() : query.shape;
  return bankConflicts(layout, MemoryMap{.offset = memory, .shape = tile}, query);
}

}  // namespace layoutcheck
