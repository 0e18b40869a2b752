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
        bytes_(geometry_.bytesOfPiece(query.bits)) {
    if (piecesOf(query.bits) == 1 && pairingChangesBanks(query, bytes_))
      loads_ = pairLoads(offsets, geometry_);
    if (isDirect() && directLoadPitch(query.target, bytes_) != bytes_) {
      throw impossibleAccess(
          query, fmt::format("it moves {} bytes a lane, and a lane has {} side by side",
                             directLoadPitch(query.target, 16) ? "4 or 16" : "4", bytes_));
    }
  }

  BankReport run() {
    report_.vector = 1 << geometry_.vectorBits();
    report_.repeats = offsets_.repeats();
    report_.origin = offsets_.origin(0);
    report_.phases = bankPhases(query_.target, query_.access, bytes_);
    const std::int64_t warps = offsets_.isLinear() && !isDirect() ? 1 : offsets_.warps();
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

  void countWarp(std::int64_t repeat, std::int64_t warp) {
    const std::int64_t counted = allAlike() ? 1 : geometry_.instructions();
    const std::int64_t weight = geometry_.instructions() / counted, pieces = piecesOf(query_.bits);
    std::int64_t wavefronts = 0, least = 0, paired = 0, instructions = 0;
    for (std::int64_t index = 0; index < counted * pieces; ++index) {
      const Word first =
          offsets_.ofWarp(repeat, warp) | combine(geometry_.repeated, index / pieces);
      std::vector<std::int64_t> bytes =
          laneAddresses(offsets_, geometry_, query_, first, index % pieces);
      if (std::ranges::max(bytes) < 0) continue;
      // A matrix that nothing holds is left out of the instruction.
      while (isMatrix(query_.access) && bytes.back() < 0) bytes.pop_back();
      if (isDirect()) requireLaneOrder(first, bytes);
      const SharedAccess access = loads_.empty() ? query_.access : loads_[repeat * counted + index];
      paired += !loads_.empty() && access != SharedAccess::LoadSingle;
      BankCount count = countBanks(query_.target, access, bytes_, bytes);
      instructions += weight;
      wavefronts += count.wavefronts * weight;
      least += count.leastWavefronts * weight;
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
    report_.instructions = instructions;
    report_.paired = paired;
  }

  const AccessedOffsets& offsets_;
  const BankQuery& query_;
  AccessGeometry geometry_;
  int bytes_;
  std::vector<SharedAccess> loads_;  // Empty unless pairing matters.
  BankReport report_;
};

/// NVIDIA's matrix loads take 6-bit elements padded, sixteen to 16 bytes.
BankQuery asStored(BankQuery query) {
  if (query.bits == 6 && isMatrix(query.access)) query.bits = 8;
  return query;
}

void checkQuery(std::int64_t lanes, const BankQuery& query) {
  if (!runsLanes(query.target, lanes))
    throw Error(fmt::format("the layout has {} lanes, but a warp of {} has {}", lanes,
                            query.target.name, query.target.lanes));
  if (!supports(query.target, query.access))
    throw Error(fmt::format("{} has no {}", query.target.name, toString(query.access)));
  checkVector(asStored(query));
}

template <class Held>
BankReport conflictsOf(const Held& held, const MemoryMap& memory, const BankQuery& given) {
  checkBankQuery(held, given);
  const BankQuery query = asStored(given);
  // With less than a word, it would be open which elements share a bank.
  if (const int needed = std::max(4, query.bits / 8); memory.alignment < needed) {
    throw Error(fmt::format("memory is only aligned to {} bytes, and counting banks takes {}",
                            memory.alignment, needed));
  }
  const AccessedOffsets offsets(held, memory, query);
  if (isStore(query.access)) offsets.requireDistinctPlaces();
  return ConflictCounter(offsets, query).run();
}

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
  if (!layout.isDistributed())
    throw Error("the bank model needs a layout of registers and lanes, then one of memory");
  hardware::checkQuery(layout.inSize(kLane), query);
}

void checkBankQuery(const FragmentTable& table, const BankQuery& query) {
  hardware::checkQuery(table.lanes(), query);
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
  return hardware::conflictsOf(layout, memory, query);
}

BankReport bankConflicts(const FragmentTable& table, const MemoryMap& memory,
                         const BankQuery& query) {
  return hardware::conflictsOf(table, memory, query);
}

BankReport bankConflicts(const Layout& layout, const Layout& memory, const BankQuery& query) {
  checkBankQuery(layout, query);
  if (layout.outs().size() >= memory.outs().size()) requireSameAxes(layout, memory);
  return bankConflicts(layout, memoryMapOf(memory), query);
}

BankReport bankConflicts(const Layout& layout, const OffsetFunction& memory,
                         const BankQuery& query) {
  const Shape tile = query.shape.empty() ? layout.shape() : query.shape;
  return bankConflicts(layout, MemoryMap{.offset = memory, .shape = tile}, query);
}

}  // namespace layoutcheck
