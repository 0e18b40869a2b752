#include <layoutcheck/encodings/any_layout.h>

#include <layoutcheck/encodings/attribute.h>
#include <layoutcheck/encodings/cute_algebra.h>
#include <layoutcheck/encodings/translate.h>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace layoutcheck {
namespace {

std::optional<std::int64_t> statedElementBits(const Encoding& encoding) {
  if (const auto* nvmma = encoding.as<NvmmaSharedEncoding>()) return nvmma->elementBits;
  const auto* partitioned = encoding.as<PartitionedSharedEncoding>();
  return partitioned ? statedElementBits(partitioned->piece) : std::nullopt;
}

// CDNA 1 to 3 are alike in all that a layout's target decides.
std::optional<Target> amdTargetOf(const Encoding& encoding) {
  if (const auto* slice = encoding.as<SliceEncoding>()) return amdTargetOf(slice->parent);
  if (const auto* dot = encoding.as<DotOperandEncoding>()) return amdTargetOf(dot->parent);
  if (const auto* mfma = encoding.as<AmdMfmaEncoding>())
    return findTarget(mfma->version >= 4 ? "gfx950" : "gfx942");
  if (const auto* wmma = encoding.as<AmdWmmaEncoding>())
    return findTarget(wmma->version >= 2 ? "gfx1201" : "gfx1100");
  return std::nullopt;
}

Words columnsWithoutCopies(const Layout& layout) {
  const int registerBits = layout.hasIn(kRegister) ? layout.inBits(kRegister) : 0;
  Words columns;
  for (int bit = 0; bit < layout.inBits(); ++bit) {
    if (bit >= registerBits || layout.columns()[bit] != 0) columns.push_back(layout.columns()[bit]);
  }
  return columns;
}

/// All that says which slot holds what.
std::string placesText(const Operand& operand) {
  std::string text = toString(operand.shape) +
                     toString(Coordinates{operand.slots, operand.fixed.thread, operand.fixed.slot,
                                          operand.first.thread, operand.first.slot});
  for (const auto* bases : {&operand.slotBases, &operand.threadBases}) {
    text += ';';
    for (const Cell& basis : *bases) text += toString(operand.coordinates(basis));
  }
  return text;
}

// Linear maps that differ do so on a single bit.
std::optional<std::string> differenceOfBases(const Layout& a, const Layout& b) {
  if (a.shape() != b.shape())
    return fmt::format("their shapes are {} and {}", toString(a.shape()), toString(b.shape()));
  for (const Dim& in : a.ins()) {
    if (in.bits != b.inBits(in.name))
      return fmt::format("{} has {} and {} values", in.name.str(), in.size(), b.inSize(in.name));
    for (int bit = 0; bit < in.bits; ++bit)
      if (a.basis(in.name, bit) != b.basis(in.name, bit))
        return fmt::format("{} {} holds {} and {}", in.name.str(), std::int64_t{1} << bit,
                           toString(a.basis(in.name, bit)), toString(b.basis(in.name, bit)));
  }
  return std::nullopt;
}

bool needsElementBits(const Encoding& encoding, TritonReleases releases) {
  if (const auto* slice = encoding.as<SliceEncoding>())
    return needsElementBits(slice->parent, releases);
  const auto* operand = encoding.as<DotOperandEncoding>();
  if (operand == nullptr || !operand->parent.as<NvidiaMmaEncoding>()) return false;
  return operand->kWidth == 0 || !(releases & TritonReleases::upTo(2)).empty();
}

}  // namespace

AnyLayout::AnyLayout(Layout layout) : linear_(std::move(layout)) {}

AnyLayout::AnyLayout(const Encoding& encoding, const Shape& shape, const EncodingContext& context)
    : notation_(encoding), elementBits_(statedElementBits(encoding)) {
  if (TritonReleases::all().contains(context.release))
    releases_ = TritonReleases::only(context.release.minor);
  if (!shape.empty()) linear_ = toLayout(encoding, shape, context);
}

AnyLayout AnyLayout::inReleases(const Encoding& encoding, const Shape& shape,
                                TritonReleases releases, std::optional<int> elementBits) {
  if (!shape.empty() && !elementBits && needsElementBits(encoding, releases))
    throw Error("this operand depends on its element's width: give --bits, or bits= to triton()");
  const int bits = elementBits.value_or(EncodingContext{}.elementBits);
  TritonReleases alike = releases;
  AnyLayout layout(encoding, shape, {bits, releases.preferred(), &alike});
  for (TritonReleases rest = releases - alike; !rest.empty(); rest = rest - alike) {
    alike = rest;
    const Layout other = toLayout(encoding, shape, {bits, rest.preferred(), &alike});
    if (columnsWithoutCopies(other) == columnsWithoutCopies(layout.linear())) continue;
    throw UnknownEncoding(
        fmt::format("this {} has other bases in Triton {} than in {}; name its release with "
                    "--triton, or in a spec with release=",
                    encoding.name(), toString(alike), toString(releases.preferred())));
  }
  layout.releases_ = releases;
  return layout;
}

AnyLayout::AnyLayout(CuteLayout cute) {
  if (!layoutcheck::whyNotLinear(cute)) linear_ = toLayout(cute);
  if (cute.pointer) elementBits_ = cute.pointer->elementBits;
  notation_ = std::move(cute);
}

AnyLayout::AnyLayout(CuteLayout cute, Shape tile, int lanes)
    : notation_(std::move(cute)), tile_(std::move(tile)), lanes_(lanes) {
  requireThreadValueModes(*this->cute());
  if (whyNotLinear().empty()) linear_ = toDistributedLayout(*this->cute(), tile_, lanes);
}

AnyLayout::AnyLayout(const Instruction& instruction, std::string_view operand)
    : notation_(instruction.operand(operand)), target_(instruction.target) {
  linear_ = this->operand()->layout();
  if (this->operand()->storage == Storage::SharedAtom) elementBits_ = this->operand()->bits;
}

AnyLayout::AnyLayout(FragmentTable table) : linear_(table.layout()) {
  if (!linear_) notation_ = std::make_shared<const FragmentTable>(std::move(table));
}

const FragmentTable* AnyLayout::table() const {
  const auto* held = std::get_if<std::shared_ptr<const FragmentTable>>(&notation_);
  return held ? held->get() : nullptr;
}

std::string AnyLayout::spelling() const {
  if (spelling_.empty() && table()) return table()->toString();
  return spelling_.empty() && linear_ ? linear_->toString() : spelling_;
}

std::string AnyLayout::subject() const {
  if (!spelling_.empty()) return spelling_;
  return cute()       ? "this CuTe layout"
         : operand()  ? "this operand"
         : table()    ? "this fragment"
         : encoding() ? "this encoding"
                      : "this layout";
}

std::string AnyLayout::whyNotLinear() const {
  if (linear_ || encoding()) return "";
  if (table()) return table()->whyNotLinear();
  if (operand()) {
    if (operand()->storage == Storage::Descriptor) return "a descriptor gives its layout";
    if (!operand()->isFull()) return "some of its slots hold nothing";
    if (!hasRoundedLayout(*operand()))
      return "its lanes start at columns that are no powers of two";
    return fmt::format("a thread holds {} elements, which is no power of two", operand()->slots);
  }
  if (const auto why = layoutcheck::whyNotLinear(*cute())) return *why;
  if (std::ranges::all_of(tile_, isPowerOfTwo)) return "";
  return fmt::format("the tile's sizes, {}, are not all powers of two", toString(tile_));
}

const Layout& AnyLayout::linear() const {
  if (linear_) return *linear_;
  if (encoding()) throw Error(subject() + " has no bases until it is given a shape");
  if (!spelling_.empty() || table()) throw Error(subject() + " is not linear: " + whyNotLinear());
  throw Error(subject() + (operand() ? " has no bases; use its .element and .holder"
                                     : " has no bases: " + whyNotLinear()));
}

const Layout& AnyLayout::exactly() const {
  if (padding().empty()) return linear();
  throw Error(
      subject() +
      " is padded, which the algebra cannot express: its .bases give offsets before padding");
}

std::span<const Padding> AnyLayout::padding() const {
  return encoding() ? paddingOf(*encoding()) : std::span<const Padding>{};
}

Shape AnyLayout::shape() const {
  if (table()) return table()->shape();
  if (cute()) return tile_.empty() ? cute()->shape() : tile_;
  return operand() ? operand()->shape : linear().shape();
}

std::int64_t AnyLayout::threads() const {
  if (table()) return table()->threads();
  if (isCuteThreads()) return cute()->shape()[0];
  return operand() ? operand()->activeThreads : linear().threads();
}

std::int64_t AnyLayout::slots() const {
  if (table()) return table()->slots();
  if (isCuteThreads()) return cute()->shape()[1];
  return operand() ? operand()->slots : linear().slots();
}

int AnyLayout::lanes() const {
  if (table()) return table()->lanes();
  if (isCuteThreads()) return lanes_;
  return operand() ? operand()->lanes : int(linear().inSize(kLane));
}

Coordinates AnyLayout::element(std::int64_t thread, std::int64_t slot) const {
  if (operand()) return operand()->element(thread, slot);
  if (table()) {
    if (std::optional<Coordinates> held = table()->element(thread, slot)) return std::move(*held);
    throw Error(fmt::format("slot {} of thread {} holds nothing", slot, thread));
  }
  if (!isCuteThreads()) return linear().element(thread, slot);
  // An index beyond the tile shows in the last coordinate.
  std::int64_t index = cute()->at(Coordinates{thread, slot});
  Coordinates point;
  for (const std::int64_t size : tile_) {
    point.push_back(point.size() + 1 == tile_.size() ? index : index % size);
    index /= size;
  }
  return point;
}

std::optional<Holder> AnyLayout::holder(const Coordinates& coordinates) const {
  if (table()) return table()->holder(coordinates);
  if (isCuteThreads() && !linear_) return tabulated().holder(coordinates);
  return operand() ? operand()->holder(coordinates) : linear().holder(coordinates);
}

bool AnyLayout::holds(std::int64_t thread, std::int64_t slot) const {
  if (table()) return table()->indexAt(thread, slot) >= 0;
  if (operand()) return operand()->holds(thread, slot);
  return thread >= 0 && thread < threads() && slot >= 0 && slot < slots();
}

FragmentTable AnyLayout::tabulated(std::int64_t most) const {
  const bool inRegisters = operand() ? operand()->storage == Storage::Registers
                                     : table() || isCuteThreads() || linear().isDistributed();
  if (!inRegisters) throw Error(subject() + " is not a layout in registers");
  const auto held = [&](std::int64_t thread, std::int64_t slot) {
    return holds(thread, slot) ? std::optional(element(thread, slot)) : std::nullopt;
  };
  return {std::min(most, threads()), slots(), lanes(), held, shape()};
}

std::optional<std::string> AnyLayout::difference(const AnyLayout& other) const {
  if (isCuteMemory() && other.isCuteMemory()) return cute::difference(*cute(), *other.cute());
  if (linear_ && other.linear_) {
    if (*this == other) return std::nullopt;
    return differenceOfBases(*linear_, *other.linear_)
        .value_or("their dimensions or their padding differ");
  }
  const FragmentTable a = tabulated(), b = other.tabulated();
  const auto text = [](const std::optional<Coordinates>& held) {
    return held ? toString(*held) : "nothing";
  };
  for (std::int64_t thread = 0; thread < std::max(a.threads(), b.threads()); ++thread)
    for (std::int64_t slot = 0; slot < std::max(a.slots(), b.slots()); ++slot)
      if (a.element(thread, slot) != b.element(thread, slot))
        return fmt::format("slot {} of thread {} holds {} and {}", slot, thread,
                           text(a.element(thread, slot)), text(b.element(thread, slot)));
  if (a.shape() == b.shape() && a.lanes() == b.lanes()) return std::nullopt;
  return "their shapes or their warps differ";
}

void AnyLayout::setElementBits(std::int64_t bits) {
  requireElementBits(bits);
  elementBits_ = bits;
}

void AnyLayout::requireElementBits(std::int64_t bits) const {
  if (elementBits_.value_or(bits) == bits) return;
  throw Error(fmt::format("{} has elements of {} bits, not of {}", subject(), *elementBits_, bits));
}

std::optional<Target> AnyLayout::target() const {
  return encoding() ? amdTargetOf(*encoding()) : target_;
}

std::string AnyLayout::essence() const {
  if (!linear_) {
    if (encoding()) return toString(*encoding());
    if (table()) return table()->toString();
    if (cute()) {
      cute::Coordinate eachMode;
      eachMode.modes.resize(cute()->modes.size());
      return toString(cute::coalesce(*cute(), eachMode)) + toString(tile_);
    }
    if (!spelling_.empty() || operand()->slots == 0) return spelling_;
    return hasRoundedLayout(*operand()) ? translateToCute(*operand()) : placesText(*operand());
  }
  Bases bases = linear_->bases();
  std::erase_if(bases, [](const auto& input) { return input.second.empty(); });
  std::sort(bases.begin(), bases.end());
  std::string text = Layout::fromNamedBases(bases, linear_->outs()).toString();
  for (const Padding& pad : padding()) text += fmt::format(" {}+{}", pad.interval, pad.elements);
  return text;
}

}  // namespace layoutcheck
