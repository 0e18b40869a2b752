#include <layoutcheck/hardware/banks/accessed_offsets.h>

#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

namespace layoutcheck::hardware {
namespace {

constexpr int kMaxTabulatedBits = 22;
constexpr int kMaxAccessedSlotBits = 20;
constexpr int kMaxBufferBits = 12;
// Addresses that differ by a multiple of this are alike to every target's banks.
constexpr std::int64_t kBankPeriodBytes = 256;

[[noreturn]] void failTooLargeForBanks() {
  throw Error(
      fmt::format("the layout is too large for the bank model, which takes 2^{} elements a thread, "
                  "and 2^{} in all where memory is not linear",
                  kMaxAccessedSlotBits, kMaxTabulatedBits));
}

// The base's distance from the start of the banks, in elements.
std::int64_t elementsBeforeBase(const MemoryMap& memory, int elementBits) {
  if (memory.base < 0) throw Error(fmt::format("memory cannot start at byte {}", memory.base));
  const std::int64_t bits = memory.base % kBankPeriodBytes * 8;
  // Elements of 6 bits come round to the start of the banks only after three periods.
  for (std::int64_t before = bits; elementBits == 6; before += 8 * kBankPeriodBytes)
    if (before % elementBits == 0) return before / elementBits;
  if (bits % elementBits != 0) {
    throw Error(fmt::format("memory starts at {:#x}, which is not aligned to an element of {} bits",
                            memory.base, elementBits));
  }
  return bits / elementBits;
}

}  // namespace

AccessedOffsets::AccessedOffsets(const Shape& block, const MemoryMap& memory,
                                 const BankQuery& query)
    : memory_(memory),
      elementBits_(query.bits),
      blockShape_(withStages(block, 1)),
      baseElements_(elementsBeforeBase(memory, query.bits)) {
  if (!query.shape.empty() && query.shape != memory.shape) {
    throw Error(fmt::format("the tile has shape {}, but memory holds {}", toString(query.shape),
                            toString(memory.shape)));
  }
  if (!std::ranges::equal(blockShape_, memory.shape, std::less_equal<>())) {
    throw Error(fmt::format("the tensor has shape {}, but memory holds {}", toString(block),
                            toString(memory.shape)));
  }
}

AccessedOffsets::AccessedOffsets(const Layout& layout, const MemoryMap& memory,
                                 const BankQuery& query)
    : AccessedOffsets(layout.shape(), memory, query) {
  layout_ = &layout;
  linear_ = memory.linear && baseElements_ == 0 && isPowerOfTwo(query.bits);
  const Word copies = layout.freeVariables(kRegister);
  for (int bit = 0; bit < layout.inBits(kRegister); ++bit) {
    if (copies >> bit & 1) continue;
    slotNumbers_.push_back(Word{1} << bit);
    elements_.push_back(layout.columns(kRegister)[bit]);
  }
  slotBits_ = int(elements_.size());
  elements_.append(layout.threadColumns());
  threadBits_ = int(elements_.size()) - slotBits_;
  laneBits_ = layout.inBits(kLane);
  tabulate();
}

AccessedOffsets::AccessedOffsets(const FragmentTable& table, const MemoryMap& memory,
                                 const BankQuery& query)
    : AccessedOffsets(table.shape(), memory, query) {
  fragment_ = &table;
  laneBits_ = floorLog2(table.lanes());
  threadBits_ = std::max(laneBits_, int(std::bit_width(Word(table.threads() - 1))));
  chooseSlots(!isMatrix(query.access) && query.access != SharedAccess::LoadTransposed);
  tabulate();
}

// A compiler may join any slots in a vector. In the order of their addresses, those are neighbours.
void AccessedOffsets::chooseSlots(bool byAddress) {
  const FragmentTable& table = *fragment_;
  std::set<std::vector<std::int64_t>> seen;
  std::vector<std::int64_t> held(table.threads());
  for (std::int64_t slot = 0; slot < table.slots(); ++slot) {
    std::vector<std::int64_t> column;
    for (std::int64_t thread = 0; thread < table.threads(); ++thread) {
      column.push_back(table.indexAt(thread, slot));
      held[thread] += column.back() >= 0;
    }
    if (seen.insert(std::move(column)).second) slotNumbers_.push_back(slot);
  }
  slotBits_ = std::bit_width(slotNumbers_.size() - 1);
  const std::int64_t leader = std::ranges::max_element(held) - held.begin();
  leader_ = ofThread(leader);
  if (!byAddress) return;
  std::vector<Word> places;
  for (std::int64_t slot = 0; slot < table.slots(); ++slot) {
    const std::optional<Coordinates> element = table.element(leader, slot);
    places.push_back(element ? placeOf(withStages(*element, 0)) : kOutside);
  }
  std::ranges::stable_sort(slotNumbers_, {}, [&](Word slot) { return places[slot]; });
}

void AccessedOffsets::tabulate() {
  const Shape& tile = memory_.shape;
  const int roomBits = (linear_ ? Dim::kMaxBits : kMaxTabulatedBits) - heldBits();
  if (slotBits() > kMaxAccessedSlotBits || roomBits < 0) failTooLargeForBanks();
  for (std::size_t dim = 0; dim < tile.size(); ++dim) {
    repeatsPerDim_.push_back((tile[dim] - 1) / blockShape_[dim] + 1);
    if (repeatsPerDim_.back() > (std::int64_t{1} << roomBits) / repeats_) failTooLargeForBanks();
    repeats_ *= repeatsPerDim_.back();
  }
  forEachDecidingPoint(
      [&](Word point) { table_.push_back(isMasked(point) ? kOutside : placeOf(element(point))); });
}

Coordinates AccessedOffsets::withStages(Coordinates held, std::int64_t filler) const {
  if (held.size() < memory_.shape.size())
    held.insert(memory_.hasStagesLast ? held.end() : held.begin(),
                memory_.shape.size() - held.size(), filler);
  return held;
}

Word AccessedOffsets::slotNumber(Word point) const {
  if (layout_) return combine(slotNumbers_, slotPart(point));
  return slotPart(point) < slotNumbers_.size() ? slotNumbers_[slotPart(point)] : fragment_->slots();
}

std::int64_t AccessedOffsets::heldIndex(Word point) const {
  if (layout_) return std::int64_t(combine(elements_, point & lowMask(heldBits())));
  return fragment_->indexAt(std::int64_t(threadPart(point) >> slotBits_),
                            std::int64_t(slotNumber(point)));
}

Word AccessedOffsets::placeOf(const Coordinates& element) const {
  if (!std::ranges::equal(element, memory_.shape, std::less<>())) return kOutside;
  const std::int64_t offset = memory_.offset(element);
  const std::int64_t buffer = memory_.buffer ? memory_.buffer(element) : 0;
  if (offset < 0 || offset >= (std::int64_t{1} << kOffsetBits) - baseElements_) {
    throw Error(
        fmt::format("element {} lies at offset {}, outside memory", toString(element), offset));
  }
  if (buffer >> kMaxBufferBits != 0) failTooLargeForBanks();
  return Word(buffer) << kOffsetBits | Word(offset + baseElements_);
}

Coordinates AccessedOffsets::origin(Word point) const {
  Coordinates start(blockShape_.size());
  auto repeat = std::int64_t(point >> heldBits());
  for (std::size_t dim = start.size(); dim-- > 0; repeat /= repeatsPerDim_[dim])
    start[dim] = repeat % repeatsPerDim_[dim] * blockShape_[dim];
  return start;
}

Coordinates AccessedOffsets::element(Word point) const {
  const auto thread = std::int64_t(threadPart(point) >> slotBits_);
  Coordinates held =
      withStages(layout_ ? layout_->unpack(heldIndex(point))
                         : *fragment_->element(thread, std::int64_t(slotNumber(point))),
                 0);
  if (point >> heldBits() != 0)
    std::ranges::transform(held, origin(point), held.begin(), std::plus<>());
  return held;
}

std::int64_t AccessedOffsets::offsetOf(Word place) const {
  return std::int64_t(place & lowMask(kOffsetBits)) - baseElements_;
}

std::string AccessedOffsets::describe(Word point) const {
  if (isMasked(point))
    return fmt::format("thread {} has no further element", threadPart(point) >> slotBits());
  const Word buffer = at(point) >> kOffsetBits;
  return fmt::format("thread {} has {} in slot {}, at offset {}{}", threadPart(point) >> slotBits(),
                     toString(element(point)), slotNumber(point), offsetOf(at(point)),
                     buffer == 0 ? "" : fmt::format(" of buffer {}", buffer));
}

std::string AccessedOffsets::misaligned(int elements) const {
  const std::string base =
      baseElements_ % elements == 0 ? "" : fmt::format("from the base {:#x} ", memory_.base);
  return fmt::format("which {}is not aligned to {} bytes", base,
                     std::max(1, elements * elementBits_ / 8));
}

void AccessedOffsets::requireDistinctPlaces() const {
  if (memory_.linear) return;
  const int ctaBits = layout_ ? layout_->inBits(kBlock) : 0, ctaShift = heldBits() - ctaBits;
  const auto sameElement = [&](Word a, Word b) {
    return (a ^ b) >> heldBits() == 0 && heldIndex(a) == heldIndex(b);
  };
  // Each CTA stores to a memory of its own.
  for (Word cta = 0; cta >> ctaBits == 0; ++cta) {
    std::vector<std::pair<Word, Word>> pointsByPlace;
    for (Word repeat = 0; repeat < Word(repeats_); ++repeat) {
      for (Word held = 0; held >> ctaShift == 0; ++held) {
        const Word point = ofRepeat(repeat) | cta << ctaShift | held;
        if (at(point) != kOutside) pointsByPlace.emplace_back(at(point), point);
      }
    }
    std::sort(pointsByPlace.begin(), pointsByPlace.end());
    const auto clash = std::ranges::adjacent_find(pointsByPlace, [&](auto a, auto b) {
      return a.first == b.first && !sameElement(a.second, b.second);
    });
    if (clash == pointsByPlace.end()) continue;
    throw Error(fmt::format("the stores overwrite each other: {}, and {}", describe(clash->second),
                            describe(std::next(clash)->second)));
  }
}

}  // namespace layoutcheck::hardware
