#include <layoutcheck/hardware/fragment_table.h>

#include <layoutcheck/support/error.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace layoutcheck {

FragmentTable::FragmentTable(std::int64_t threads, std::int64_t slots, std::int64_t lanes,
                             const Map& map, Shape shape)
    : threads_(threads), slots_(slots), lanes_(int(lanes)), shape_(std::move(shape)) {
  if (threads < 1 || slots < 1 || threads > kMostSlots / slots)
    throw Error(
        fmt::format("a fragment that is not linear has 1 to {} slots in all, not {} times {}",
                    kMostSlots, threads, slots));
  if (!isPowerOfTwo(lanes) || lanes > 64) throw Error(fmt::format("no warp has {} lanes", lanes));
  const bool grows = shape_.empty();
  std::vector<std::optional<Coordinates>> elements;
  for (std::int64_t at = 0; at < threads * slots; ++at) {
    const auto& element = elements.emplace_back(map(at / slots, at % slots));
    if (!element) continue;
    if (shape_.empty()) shape_.resize(element->size());
    for (std::size_t axis = 0; grows && axis < std::min(shape_.size(), element->size()); ++axis)
      shape_[axis] = std::max(
          shape_[axis], std::min((*element)[axis], (std::int64_t{1} << Dim::kMaxBits) - 1) + 1);
    const auto isInside = [](std::int64_t each, std::int64_t size) {
      return each >= 0 && each < size;
    };
    if (!std::ranges::equal(*element, shape_, isInside))
      throw Error(fmt::format("slot {} of thread {} holds {}, which is outside the shape {}",
                              at % slots, at / slots, layoutcheck::toString(*element),
                              layoutcheck::toString(shape_)));
  }
  if (std::ranges::none_of(elements, [](const auto& each) { return each && !each->empty(); }))
    throw Error("no slot of this fragment holds an element");
  std::int64_t room = std::int64_t{1} << Dim::kMaxBits;
  for (const std::int64_t size : shape_) room /= std::int64_t(std::bit_ceil(Word(size)));
  if (room == 0) throw Error("a fragment's tensor has at most 2^62 elements");
  const auto number = [&] {
    indices_.clear();
    for (const auto& element : elements) indices_.push_back(element ? indexOf(*element) : -1);
  };
  number();
  if (!grows || !whyNoBases().empty()) return;
  for (std::int64_t& size : shape_) size = std::int64_t(std::bit_ceil(Word(size)));
  number();
}

std::int64_t FragmentTable::indexOf(const Coordinates& coordinates) const {
  std::int64_t index = 0;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (coordinates[axis] < 0 || coordinates[axis] >= shape_[axis]) return -1;
    index = index * shape_[axis] + coordinates[axis];
  }
  return index;
}

std::optional<Coordinates> FragmentTable::element(std::int64_t thread, std::int64_t slot) const {
  std::int64_t index = indexAt(thread, slot);
  if (index < 0) return std::nullopt;
  Coordinates coordinates(shape_.size());
  for (std::size_t axis = shape_.size(); axis-- > 0; index /= shape_[axis])
    coordinates[axis] = index % shape_[axis];
  return coordinates;
}

std::optional<Holder> FragmentTable::holder(const Coordinates& coordinates) const {
  const std::int64_t index = coordinates.size() == shape_.size() ? indexOf(coordinates) : -1;
  const auto at = std::ranges::find(indices_, index) - indices_.begin();
  if (index < 0 || at == std::ssize(indices_)) return std::nullopt;
  return Holder{at / slots_, at % slots_};
}

std::string FragmentTable::whyNoBases() const {
  if (!isPowerOfTwo(threads_) || !isPowerOfTwo(slots_))
    return fmt::format("it has {} threads of {} slots, and bases need powers of two", threads_,
                       slots_);
  const auto at = [&](std::int64_t place) { return element(place / slots_, place % slots_); };
  for (std::int64_t place = 0; place < std::ssize(indices_); ++place) {
    const auto name = [&] {
      return fmt::format("slot {} of thread {}", place % slots_, place / slots_);
    };
    if (indices_[place] < 0) return name() + " holds nothing";
    const std::int64_t low = place & -place;
    Coordinates sum = *at(low);
    std::ranges::transform(sum, *at(place - low), sum.begin(), std::bit_xor<>());
    if (at(place) != sum)
      return fmt::format("{} holds {}, but the XOR of its bases is {}", name(),
                         layoutcheck::toString(*at(place)), layoutcheck::toString(sum));
  }
  return "";
}

std::string FragmentTable::whyNotLinear() const {
  if (std::string why = whyNoBases(); !why.empty() || std::ranges::all_of(shape_, isPowerOfTwo))
    return why;
  return fmt::format("its sizes, {}, are not all powers of two", layoutcheck::toString(shape_));
}

std::optional<Layout> FragmentTable::layout() const {
  if (!whyNotLinear().empty()) return std::nullopt;
  Bases bases{{"register", {}}, {"lane", {}}, {"warp", {}}, {"block", {}}};
  for (std::int64_t slot = 1; slot < slots_; slot *= 2)
    bases[0].second.push_back(*element(0, slot));
  for (std::int64_t thread = 1; thread < threads_; thread *= 2)
    bases[thread < lanes_ ? 1 : 2].second.push_back(*element(thread, 0));
  return Layout::fromBases(bases, shape_);
}

std::string FragmentTable::toString() const {
  std::vector<std::string> rows;
  for (std::int64_t thread = 0; thread < threads_; ++thread) {
    std::vector<std::string> row;
    for (std::int64_t slot = 0; slot < slots_; ++slot) {
      const std::optional<Coordinates> held = element(thread, slot);
      row.push_back(held ? layoutcheck::toString(*held) : "None");
    }
    rows.push_back(fmt::format("[{}]", fmt::join(row, ", ")));
  }
  return fmt::format("fragment([{}], {}, {}, {}, shape={})", fmt::join(rows, ", "), threads_,
                     slots_, lanes_, layoutcheck::toString(shape_));
}

}  // namespace layoutcheck
