// Where each element that a layout's threads hold lies in memory.
#pragma once

#include <layoutcheck/hardware/banks.h>

#include <string>
#include <vector>

namespace layoutcheck::hardware {

/// A point names one held element: its slot in the low bits, its thread above, and above that the
/// repeat of the layout over the tile. Slots that only hold copies are left out, since nothing
/// loads or stores them. A table's slots and threads are filled up to powers of two with masked
/// ones.
///
/// Each point has a place: an offset in elements from an address that is aligned to all banks,
/// with the number of its buffer in the bits from kOffsetBits up.
class AccessedOffsets {
 public:
  static constexpr int kOffsetBits = 48;
  /// The place of a point that is masked, or falls outside the tile.
  static constexpr Word kOutside = ~Word{0};

  AccessedOffsets(const Layout& layout, const MemoryMap& memory, const BankQuery& query);
  AccessedOffsets(const FragmentTable& table, const MemoryMap& memory, const BankQuery& query);

  bool isLinear() const { return linear_; }
  int elementBits() const { return elementBits_; }
  /// In bytes: no access may be wider.
  std::int64_t alignment() const { return memory_.alignment; }

  int slotBits() const { return slotBits_; }
  int laneBits() const { return laneBits_; }
  std::int64_t threads() const { return std::int64_t{1} << threadBits_; }
  std::int64_t warps() const { return threads() >> laneBits_; }
  std::int64_t repeats() const { return repeats_; }
  Word ofThread(Word thread) const { return thread << slotBits_; }
  Word ofRepeat(Word repeat) const { return repeat << heldBits(); }
  Word ofWarp(Word repeat, Word warp) const {
    return ofRepeat(repeat) | ofThread(warp << laneBits_);
  }
  Word slotPart(Word point) const { return point & lowMask(slotBits_); }
  Word threadPart(Word point) const { return point & ofThread(threads() - 1); }
  /// Slot 0 of the first thread with the fewest masked slots, which stands for all in a pattern.
  Word leader() const { return leader_; }
  Word slotNumber(Word point) const;
  /// The coordinates at which the point's repeat starts.
  Coordinates origin(Word point) const;
  bool isMasked(Word point) const { return fragment_ && heldIndex(point) < 0; }
  /// Of a point that is not masked.
  Coordinates element(Word point) const;

  Word at(Word point) const { return linear_ ? combine(table_, point) : table_[point]; }
  /// The offset that the user's map gives for a place.
  std::int64_t offsetOf(Word place) const;
  /// "thread 4 has (1, 0) in slot 0, at offset 68"
  std::string describe(Word point) const;
  /// "which is not aligned to 16 bytes", with the base if that takes part.
  std::string misaligned(int elements) const;

  /// Where memory is linear, what holds of the single bits holds of all points.
  template <class Visit>
  void forEachDecidingPoint(Visit visit) const {
    if (linear_) {
      for (Word point = 1; point < ofRepeat(repeats_); point *= 2) visit(point);
    } else {
      for (Word point = 0; point < ofRepeat(repeats_); ++point) visit(point);
    }
  }

  /// Throws Error if the threads of one CTA hold two elements that lie in one place.
  void requireDistinctPlaces() const;

 private:
  AccessedOffsets(const Shape& block, const MemoryMap& memory, const BankQuery& query);
  int heldBits() const { return slotBits_ + threadBits_; }
  void chooseSlots(bool byAddress);
  void tabulate();
  /// Tells the elements of one repeat apart. It is -1 for a masked slot.
  std::int64_t heldIndex(Word point) const;
  Coordinates withStages(Coordinates held, std::int64_t filler) const;
  Word placeOf(const Coordinates& element) const;

  const Layout* layout_ = nullptr;
  const FragmentTable* fragment_ = nullptr;
  const MemoryMap& memory_;
  int elementBits_;
  int slotBits_ = 0;
  int laneBits_ = 0;
  int threadBits_ = 0;
  Word leader_ = 0;
  Shape blockShape_;  ///< The layout's, with a 1 for each dimension of stages.
  Shape repeatsPerDim_;
  std::int64_t repeats_ = 1;
  std::int64_t baseElements_ = 0;
  bool linear_ = false;
  std::vector<Word> slotNumbers_;  ///< Of each bit of a layout's slots, or of each slot of a table.
  Words elements_;
  std::vector<Word> table_;
};

}  // namespace layoutcheck::hardware
