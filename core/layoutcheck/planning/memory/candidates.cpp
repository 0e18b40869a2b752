#include <layoutcheck/planning/memory/candidates.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::memory_search {
namespace {

constexpr int kPieceBits = 128;
constexpr std::int64_t kMostBoxLength = 256;

class Candidates {
 public:
  explicit Candidates(const MemoryQuery& query) : shape_(query.shape), bits_(query.bits) {
    for (const std::int64_t size : shape_) {
      if (size < 1 || size > (std::int64_t{1} << 32) / size_)
        throw Error("the search takes tensors of 1 to 2^32 elements");
      size_ *= size;
    }
    bankElements_ = int(std::bit_ceil<unsigned>(
        32 * bankPhases(query.target, SharedAccess::Load, 16).banks / bits_));
  }

  /// Boxes whose rows have 16 to 128 bytes, each swizzled as its width allows.
  void addBoxes(bool transposed) {
    for (int swizzle = 3; swizzle >= 0 && isPowerOfTwo(bits_); --swizzle) {
      const std::int64_t width = (kPieceBits << swizzle) / bits_;
      if (length(transposed) % width != 0 || (swizzle > 0 && size_ / length(transposed) % 8 != 0))
        continue;
      add(boxed(transposed, width, width), {swizzle, floorLog2(kPieceBits / bits_), 3});
    }
  }

  /// Boxes with longer rows, and no swizzle.
  void addPlainBoxes(bool transposed) {
    for (std::int64_t width = std::min(length(transposed), kMostBoxLength);
         width * bits_ > kPieceBits; --width)
      if (length(transposed) % width == 0 && width * bits_ % kPieceBits == 0)
        add(boxed(transposed, width, width));
  }

  /// A swizzle stays within the tile if it only changes bits below one that divides the size.
  void addSwizzles(bool transposed) {
    const CuteLayout dense = boxed(transposed, length(transposed), length(transposed));
    add(dense);
    const int bankEnd = floorLog2(bankElements_), end = std::bit_width(Word(size_ - 1));
    for (int top = std::min(bankEnd, std::countr_zero(Word(size_)));
         top >= std::max(1, bankEnd - 1); --top)
      for (int bits = 1; bits <= std::min(top, 6); ++bits)
        for (int from = std::max(top, bankEnd - 1); from + bits <= end && from < bankEnd + 6;
             ++from)
          add(dense, {bits, top - bits, from - top + bits});
  }

  void addPaddings(bool transposed) {
    const std::int64_t width = length(transposed);
    // Sixteen bytes keep every vector aligned. Less may do for narrow ones.
    const int piece = std::max(1, int(std::bit_floor<unsigned>(kPieceBits / bits_)));
    for (int pad = 1; pad <= bankElements_; pad += pad < piece ? pad : piece) {
      if (width < size_) add(boxed(transposed, width, width + pad), {}, (size_ / width - 1) * pad);
      if (shape_.size() == 1 && width % bankElements_ == 0 && width > bankElements_)
        add({.modes = {{{bankElements_, 1}, {width / bankElements_, bankElements_ + pad}}}}, {},
            (width / bankElements_ - 1) * pad);
    }
  }

  std::int64_t length(bool transposed) const { return transposed ? shape_.front() : shape_.back(); }
  std::vector<Candidate> all;

 private:
  // The contiguous axis is cut into strips of `width`, and each strip holds all the rows.
  CuteLayout boxed(bool transposed, std::int64_t width, std::int64_t pitch) const {
    CuteLayout layout{.modes = std::vector<CuteMode>(shape_.size())};
    const auto axisAt = [&](std::size_t place) {
      return transposed ? place : shape_.size() - 1 - place;
    };
    for (std::size_t place = 1; place < shape_.size(); ++place) {
      const std::int64_t size = shape_[axisAt(place)];
      layout.modes[axisAt(place)] = {{size, std::exchange(pitch, pitch * size)}};
    }
    CuteMode& contiguous = layout.modes[axisAt(0)] = {{width, 1}};
    if (width < length(transposed)) contiguous.push_back({length(transposed) / width, pitch});
    return layout;
  }

  void add(CuteLayout layout, CuteSwizzle swizzle = {}, std::int64_t padding = 0) {
    if (swizzle.bits > 0) layout.stages = {{0, swizzle}};
    if (std::ranges::count(all, layout, &Candidate::layout) == 0)
      all.push_back({std::move(layout), padding});
  }

  Shape shape_;
  int bits_;
  std::int64_t size_ = 1;
  int bankElements_;  ///< That fill all banks once.
};

}  // namespace

std::vector<Candidate> candidatesFor(const MemoryQuery& query) {
  using enum Addressing;
  Candidates candidates(query);
  if (query.addressing != Threads) {
    if (query.target.vendor() != Vendor::Nvidia || query.target.version < 90)
      throw Error(
          fmt::format("{} has no TMA and no descriptors of shared memory", query.target.name));
    const bool transposed =
        query.addressing == TmaTransposed || query.addressing == DescriptorTransposed;
    candidates.addBoxes(transposed);
    if (query.addressing == Tma || query.addressing == TmaTransposed)
      candidates.addPlainBoxes(transposed);
    if (candidates.all.empty())
      throw Error(
          fmt::format("rows of {} elements of {} bits are no whole pieces of 16 bytes, which TMA "
                      "and descriptors need",
                      candidates.length(transposed), query.bits));
    return std::move(candidates.all);
  }
  for (const bool transposed : {false, true}) {
    candidates.addSwizzles(transposed);
    candidates.addBoxes(transposed);
    candidates.addPaddings(transposed);
  }
  return std::move(candidates.all);
}

}  // namespace layoutcheck::memory_search
