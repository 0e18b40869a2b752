#include <fmt/format.h>
#include <layoutcheck/hardware/family.h>
#include <layoutcheck/hardware/tensor_memory.h>
#include <layoutcheck/ttgir/checks/buffer_layout.h>
#include <layoutcheck/ttgir/checks/tensor_buffer.h>

#include <algorithm>
#include <limits>

namespace layoutcheck::ttgir {
namespace {

std::vector<Coordinates> basesOfInput(const Layout& layout, Name in) {
  std::vector<Coordinates> bases;
  for (const Word column : layout.columns(in)) bases.push_back(layout.unpack(column));
  return bases;
}

std::string listOfShares(const std::vector<Coordinates>& shares) {
  std::string text;
  for (const Coordinates& share : shares) {
    text += (text.empty() ? "" : " and ") + toString(share);
  }
  return text.empty() ? "nothing" : text;
}

}  // namespace

std::string placeText(const TensorAddress& address) {
  const std::int64_t bit = address.bit % kColumnBits;
  return fmt::format("lane {}, {}column {}", address.lane,
                     bit == 0 ? "" : fmt::format("bit {} of ", bit), address.bit / kColumnBits);
}

TensorBuffer::TensorBuffer(const Type& memory, std::string role)
    : type_(memory), role_(std::move(role)) {
  demand(memory.isInTensorMemory(), "{} must be in tensor memory, not {}", role_, memory.brief());
}

std::int64_t TensorBuffer::share(std::size_t axis) const {
  std::int64_t size = shape()[axis];
  for (const Coordinates& start : sharesOf(type_)) {
    if (start[axis] != 0) size = std::min(size, start[axis]);
  }
  return size;
}

bool TensorBuffer::inView(const Coordinates& element) const {
  return std::ranges::equal(element, shape(), std::less());
}

TensorAddress TensorBuffer::addressOf(const Coordinates& element) const {
  const Layout& layout = *type_.layout;
  const int laneBits = layout.inBits(kMemoryRow);
  const LinearSolver places(
      std::span<const Word>(layout.columns()).first(laneBits + layout.inBits(kMemoryColumn)));
  const std::optional<Word> place = places.solve(layout.pack(element));
  demand(place.has_value(), "{} of {} is in another CTA's tensor memory", toString(element), role_);
  return {static_cast<std::int64_t>(*place & lowMask(laneBits)),
          static_cast<std::int64_t>(*place >> laneBits) * type_.bits};
}

Coordinates TensorBuffer::inLane(std::int64_t lane) const {
  return type_.layout->basis(kMemoryRow, floorLog2(lane));
}

std::vector<Coordinates> TensorBuffer::columnSteps() const {
  return basesOfInput(*type_.layout, kMemoryColumn);
}

void TensorBuffer::requireShares(const TypedOp& op, std::vector<Coordinates> wanted,
                                 std::string_view wantedBy) const {
  std::vector<Coordinates> own = sharesOf(type_);
  if (own == wanted) return;
  if (op.releaseIsIn(TritonReleases::upTo(7))) {
    // The encoding does not say which CTA has which share.
    std::erase(wanted, Coordinates(2));
    demand(std::ranges::is_permutation(own, wanted),
           "CTAs split {} at {}, but {} at {}; none reaches into another's tensor memory", role_,
           listOfShares(own), wantedBy, listOfShares(wanted));
    return;
  }
  const auto [held, needed] = std::ranges::mismatch(own, wanted);
  demand(held != own.end() && needed != wanted.end(), "{} and {} have other numbers of CTAs", role_,
         wantedBy);
  refute(fmt::format("CTA {} has {} from {}, but {} from {}", 1 << (held - own.begin()), role_,
                     toString(*held), wantedBy, toString(*needed)));
}

std::vector<Coordinates> sharesOf(const Type& type) {
  const bool shared = type.isMemory() && !type.isInTensorMemory();
  return basesOfInput(shared ? bufferLayout(type) : *type.layout, kBlock);
}

std::int64_t countOfElements(const Type& memory) {
  std::int64_t count = 1;
  for (const std::int64_t size : memory.shape) {
    if (__builtin_mul_overflow(count, size, &count))
      return std::numeric_limits<std::int64_t>::max();
  }
  return count;
}

Target tensorMemoryTarget(const Context& context) {
  if (context.architecture.empty()) return findTarget("sm_100");
  if (!context.target) {
    throw Undecided{
        fmt::format("the instructions of {} are not in the catalog", context.architecture)};
  }
  demand(hasFamily(*context.target, Family::TensorMma), "{} has no tensor memory",
         context.architecture);
  return *context.target;
}

}  // namespace layoutcheck::ttgir
