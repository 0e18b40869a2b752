#include <layoutcheck/hardware/banks/access_geometry.h>

#include <layoutcheck/hardware/amd_loads.h>
#include <layoutcheck/hardware/matrix_copies.h>

#include <fmt/format.h>

namespace layoutcheck::hardware {
namespace {

// An aligned run of elements that lie side by side, grown one bit of the offset at a time. For
// each low bit of the offset it has the step between points that flips that bit, and no other.
class ContiguousRun {
 public:
  explicit ContiguousRun(const AccessedOffsets& offsets) : offsets_(offsets) {}

  int bits() const { return int(steps_.size()); }
  int widthInBits() const { return offsets_.elementBits() << bits(); }
  const Words& steps() const { return steps_; }
  /// Why the last extension failed.
  const std::string& obstacle() const { return obstacle_; }

  bool extendBySlot() {
    const Word first = offsets_.at(offsets_.leader());
    if (const Word slot = slotAt(first ^ flip())) return extend(slot);
    obstacle_ = slotAt(first + flip()) != 0 ? misaligned(offsets_.leader())
                                            : fmt::format("{}, but nothing from offset {}",
                                                          offsets_.describe(offsets_.leader()),
                                                          offsets_.offsetOf(first + flip()));
    return false;
  }

  bool extendByLane(int laneBit) { return extend(offsets_.ofThread(Word{1} << laneBit)); }

 private:
  Word flip() const { return Word{1} << bits(); }

  // The slot of the leading thread that lies there, or 0.
  Word slotAt(Word place) const {
    for (Word slot = 1; slot >> offsets_.slotBits() == 0; ++slot)
      if (offsets_.at(offsets_.leader() | slot) == place) return slot;
    return 0;
  }

  std::string misaligned(Word point) const {
    return fmt::format("{}, {}", offsets_.describe(point), offsets_.misaligned(2 << bits()));
  }

  // Hardware fixes the half of a row that a lane gets. The half that a slot gets is the
  // compiler's choice, but one choice must do for all threads.
  bool isInUpperHalf(Word point, Word step) const {
    if (offsets_.slotPart(step) == 0) return (point & step) != 0;
    const Word inFirstThread = offsets_.at(point ^ offsets_.threadPart(point) ^ offsets_.leader());
    const bool outside = inFirstThread == AccessedOffsets::kOutside;
    return ((outside ? offsets_.at(offsets_.slotPart(point) | offsets_.leader()) : inFirstThread) &
            flip()) != 0;
  }

  void check(Word point, Word step) {
    const Word here = offsets_.at(point);
    if (here == AccessedOffsets::kOutside) return;
    const bool upper = isInUpperHalf(point, step);
    const Word neighbour = upper ? here - flip() : here + flip();
    const Word there = offsets_.at(point ^ step);
    if (offsets_.isMasked(point ^ step) ||
        (there != neighbour && there != (here ^ flip()) && there != AccessedOffsets::kOutside)) {
      obstacle_ =
          fmt::format("{}, and {} {} {}", offsets_.describe(point), offsets_.describe(point ^ step),
                      offsets_.isMasked(point ^ step) ? "for offset" : "rather than",
                      offsets_.offsetOf(here ^ flip()));
    } else if (((here & flip()) != 0) != upper) {
      obstacle_ = misaligned(point);
    }
  }

  bool extend(Word step) {
    obstacle_.clear();
    if (2 * widthInBits() / 8 / piecesOf(offsets_.elementBits()) > offsets_.alignment())
      obstacle_ = fmt::format("memory is only aligned to {} bytes", offsets_.alignment());
    const auto checkUntilObstacle = [&](Word point) {
      if (obstacle_.empty()) check(point, step);
    };
    checkUntilObstacle(0);
    offsets_.forEachDecidingPoint(checkUntilObstacle);
    if (obstacle_.empty()) steps_.push_back(step);
    return obstacle_.empty();
  }

  const AccessedOffsets& offsets_;
  Words steps_;
  std::string obstacle_;
};

Words slotsBeside(const AccessedOffsets& offsets, const Words& taken) {
  Subspace used(taken);
  Words rest;
  for (int bit = 0; bit < offsets.slotBits(); ++bit)
    if (used.insert(Word{1} << bit)) rest.push_back(Word{1} << bit);
  return rest;
}

int widestVector(const BankQuery& query) {
  return 8 * mostBytes(query.access) * piecesOf(query.bits) / query.bits;
}

AccessGeometry vectorGeometry(const AccessedOffsets& offsets, const BankQuery& query) {
  const int wanted = query.vector.value_or(widestVector(query));
  ContiguousRun run(offsets);
  while (run.bits() < floorLog2(wanted) && run.extendBySlot()) {
  }
  if (query.vector && run.bits() < floorLog2(wanted))
    throw Error(fmt::format("a vector of {} elements is impossible, and the widest has {}: {}",
                            wanted, 1 << run.bits(), run.obstacle()));
  if (query.bits == 6 && run.bits() < 2)
    throw impossibleAccess(query, "it needs four elements of 6 bits side by side" +
                                      (run.obstacle().empty() ? "" : ", and " + run.obstacle()));
  if (isStore(query.access) && run.widthInBits() < 8)
    throw Error(
        fmt::format("a store of {} bits is impossible: it writes whole bytes", run.widthInBits()));
  AccessGeometry geometry{.run = run.steps(),
                          .repeated = slotsBeside(offsets, run.steps()),
                          .obstacle = run.obstacle()};
  for (int bit = 0; bit < offsets.laneBits(); ++bit)
    geometry.addressed.push_back(offsets.ofThread(1 << bit));
  return geometry;
}

// A row of 16 bytes goes to four lanes, a word each, or transposed to eight lanes, a half each.
AccessGeometry matrixGeometry(const AccessedOffsets& offsets, const BankQuery& query) {
  const MatrixAccess& matrix = matrixAccess(query.access);
  ContiguousRun run(offsets);
  while (run.widthInBits() < 8 << matrix.addressBits) {
    const int bitInRow = floorLog2(run.widthInBits()) - floorLog2(matrix.elementBits);
    const bool ofLane = bitInRow >= 0 && matrix.slots[bitInRow].ofLane;
    if (!(ofLane ? run.extendByLane(matrix.slots[bitInRow].bit) : run.extendBySlot()))
      throw impossibleAccess(query, "it needs rows of 16 bytes, and " + run.obstacle());
  }

  const Words rest = slotsBeside(offsets, run.steps());
  std::size_t next = 0;
  AccessGeometry geometry{.run = run.steps()};
  // The first lanes give the rows of one matrix, and the others those of further matrices.
  for (const PlaceBit& source : matrix.lanes) {
    if (source.ofLane) {
      geometry.addressed.push_back(offsets.ofThread(Word{1} << source.bit));
    } else if (next < rest.size()) {
      geometry.addressed.push_back(rest[next++]);
    } else if (std::ssize(geometry.addressed) < matrix.rowBits) {
      throw impossibleAccess(query, isByteMatrix(query.access)
                                        ? "a thread holds less than its part of one matrix"
                                        : "a thread holds less than a word");
    }
  }
  geometry.repeated.append(std::span(rest).subspan(next));
  return geometry;
}

// What one address leads to goes to neighbouring lanes, an element each.
AccessGeometry transposingGeometry(const AccessedOffsets& offsets, const BankQuery& query) {
  const BitPermutation load = transposingPermutation(query.target, query.bits);
  const int elements = 1 << load.slots.size();
  if (query.vector.value_or(elements) != elements)
    throw impossibleAccess(query, fmt::format("it moves {} elements a lane", elements));
  ContiguousRun run(offsets);
  for (const PlaceBit& place : load.slots) {
    if (run.extendByLane(place.bit)) continue;
    throw impossibleAccess(
        query, fmt::format("each {} lanes must hold neighbours in memory, and {}", elements,
                           run.obstacle()));
  }
  const Words slots = slotsBeside(offsets, {});
  if (slots.size() < load.slots.size())
    throw impossibleAccess(query, fmt::format("a thread holds fewer than {} elements", elements));
  AccessGeometry geometry{.run = run.steps()};
  for (const PlaceBit& place : load.lanes)
    geometry.addressed.push_back(place.ofLane ? offsets.ofThread(Word{1} << place.bit)
                                              : slots[place.bit]);
  geometry.repeated.append(std::span(slots).subspan(load.slots.size()));
  return geometry;
}

}  // namespace

AccessGeometry accessGeometry(const AccessedOffsets& offsets, const BankQuery& query) {
  if (query.access == SharedAccess::LoadTransposed) return transposingGeometry(offsets, query);
  return isMatrix(query.access) ? matrixGeometry(offsets, query) : vectorGeometry(offsets, query);
}

Word startOfRun(const AccessedOffsets& offsets, const AccessGeometry& geometry, Word point) {
  for (Word member = 0; member >> geometry.vectorBits() == 0; ++member) {
    const Word place = offsets.at(point ^ combine(geometry.run, member));
    if (place != AccessedOffsets::kOutside) return place & ~lowMask(geometry.vectorBits());
  }
  return AccessedOffsets::kOutside;
}

void checkVector(const BankQuery& query) {
  if (query.bits != 6 && (!isPowerOfTwo(query.bits) || query.bits > 128))
    throw Error(fmt::format("an element has 6 bits, or 1, 2, 4, ... or 128, not {}", query.bits));
  const int widest = widestVector(query);
  const int matrixUnitBits = isByteMatrix(query.access) ? 8 : isTransposed(query.access) ? 16 : 32;
  if (widest == 0 || (isMatrix(query.access) && query.bits > matrixUnitBits))
    throw impossibleAccess(query, fmt::format("it would split an element of {} bits", query.bits));
  if (query.vector && (!isPowerOfTwo(*query.vector) || *query.vector > widest))
    throw Error(fmt::format("a vector of {}-bit elements holds a power of two up to {}, not {}",
                            query.bits, widest, *query.vector));
  if (isMatrix(query.access) && query.vector.value_or(widest) != widest)
    throw impossibleAccess(query, fmt::format("its rows have {} elements", widest));
  if (query.bits == 6 &&
      (query.access == SharedAccess::LoadTransposed || query.access == SharedAccess::StoreDirect))
    throw Error(fmt::format("the bank model has no {} of 6 bits", toString(query.access)));
}

std::vector<std::int64_t> laneAddresses(const AccessedOffsets& offsets,
                                        const AccessGeometry& geometry, const BankQuery& query,
                                        Word first, std::int64_t piece) {
  std::vector<std::int64_t> bytes(std::size_t{1} << geometry.addressed.size(), -1);
  std::optional<Word> buffer;
  for (std::size_t lane = 0; lane < bytes.size(); ++lane) {
    const Word place = startOfRun(offsets, geometry, first ^ combine(geometry.addressed, lane));
    if (place == AccessedOffsets::kOutside) continue;
    if (!buffer) buffer = place >> AccessedOffsets::kOffsetBits;
    if (*buffer != place >> AccessedOffsets::kOffsetBits) {
      throw Error(fmt::format(
          "one {} would span the buffers of several CTAs or partitions, which share no banks",
          toString(query.access)));
    }
    bytes[lane] = (place & lowMask(AccessedOffsets::kOffsetBits)) * query.bits / 8 +
                  piece * geometry.bytesOfPiece(query.bits);
  }
  return bytes;
}

Error impossibleAccess(const BankQuery& query, const std::string& why) {
  return Error(fmt::format("{} is impossible here: {}", toString(query.access), why));
}

}  // namespace layoutcheck::hardware
