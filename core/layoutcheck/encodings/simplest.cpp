#include <layoutcheck/encodings/simplest.h>

#include <layoutcheck/encodings/attribute.h>
#include <layoutcheck/encodings/detail/candidates.h>
#include <layoutcheck/encodings/detail/per_dim.h>
#include <layoutcheck/encodings/detail/validate.h>
#include <layoutcheck/encodings/placement.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck {

namespace {

using encodings::basesOf;
using encodings::Fit;
using encodings::Offer;

// The same map with exactly these inputs, and outputs dim0, dim1, ... Empty if it has another.
std::optional<Layout> withInputs(const Layout& layout, std::initializer_list<Name> names) {
  Dims ins;
  Words columns;
  for (const Name name : names) {
    ins.push_back({name, layout.inBits(name)});
    columns.append(layout.columns(name));
  }
  if (static_cast<int>(columns.size()) != layout.inBits()) return std::nullopt;
  return Layout(ins, axesOf(layout.shape()), columns);
}

// The block bases in units of a CTA's share, if they are the top bits of the dimensions.
std::optional<BasisList> cgaOf(const Layout& layout) {
  BasisList cga = basesOf(layout, kBlock);
  const Shape shape = layout.shape();
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    std::int64_t moved = 0;
    for (const PerDim& basis : cga) moved |= basis[dim];
    const std::int64_t share = shape[dim] - moved;
    if (!isPowerOfTwo(share)) return std::nullopt;
    for (PerDim& basis : cga) basis[dim] /= share;
  }
  const Subspace reached(layout.columns(kBlock));
  for (const Word basis : reached.basis()) {
    if (!std::has_single_bit(basis)) return std::nullopt;
  }
  return cga;
}

class EncodingSearch {
 public:
  EncodingSearch(Layout wanted, const EncodingContext& context)
      : wanted_(std::move(wanted)), shape_(wanted_.shape()), context_(context) {}

  Encoding inRegisters() {
    // A slice shows as copies in the middle of the lanes or warps: one for each gap at most.
    const int maxSlices = std::min<int>(3, encodings::kMaxRank - shape_.size());
    for (int slices = 0; slices <= maxSlices && cgaOf(wanted_); ++slices) {
      if (offerSlices(wanted_, slices, 0, taker())) return *found_;
    }
    LinearEncoding linear{basesOf(wanted_, kRegister), basesOf(wanted_, kLane),
                          basesOf(wanted_, kWarp), basesOf(wanted_, kBlock)};
    linear.generic = std::any_of(linear.warps.begin(), linear.warps.end(), [](const PerDim& basis) {
      return basis.size() - std::count(basis.begin(), basis.end(), 0) > 1;
    });
    if (context_.release.minor >= 8 && encodings::overlapOf(linear) != encodings::Overlap::None) {
      linear.generic = true;
    }
    return lastResort(std::move(linear));
  }

  Encoding inSharedMemory() {
    const auto cga = cgaOf(wanted_);
    if (cga && encodings::offerSwizzles(wanted_, *cga, context_, taker())) return *found_;
    return lastResort(SharedLinearEncoding{basesOf(wanted_, kOffset), basesOf(wanted_, kBlock)});
  }

  Encoding inTensorMemory() {
    // Until Triton 3.7 the bases have no CTAs, but may need a split to be as they are.
    constexpr std::int64_t kMaxCtas = 16;
    const auto cga = cgaOf(wanted_);
    for (std::int64_t ctas = 1; cga && shape_.size() == 2 && ctas <= kMaxCtas; ctas *= 2) {
      for (std::int64_t alongM = ctas; alongM >= 1; alongM /= 2) {
        const BasisList tried = ctas == 1 ? *cga : encodings::cgaOfSplits(alongM, ctas / alongM);
        if (encodings::offerTensorMemory(wanted_, tried, taker())) return *found_;
      }
    }
    throw Error("no Triton encoding of tensor memory has these bases");
  }

 private:
  Offer taker() {
    return [this](const Encoding& candidate) {
      try {
        const Layout layout = toLayout(candidate, shape_, context_);
        const auto lanes = layout.columns(kLane), wantedLanes = wanted_.columns(kLane);
        if (Words(lanes) != Words(wantedLanes)) return Fit::None;
        if (layout != wanted_) return Fit::Lanes;
        toString(candidate, context_.release);
      } catch (const Error&) {
        return Fit::None;  // It does not fit the shape, or the release has no such encoding.
      }
      found_ = candidate;
      return Fit::Exact;
    };
  }

  // Puts back `slices` dimensions of size 1, none of them before `first`.
  bool offerSlices(const Layout& layout, int slices, std::size_t first, const Offer& offer) const {
    if (slices == 0) {
      const BasisList cga = *cgaOf(layout);
      return encodings::offerBlocked(layout, cga, offer) ||
             encodings::offerAccumulators(layout, cga, context_.release, offer) ||
             encodings::offerOperands(layout, cga, context_.release, offer);
    }
    for (std::size_t dim = first; dim <= layout.outs().size(); ++dim) {
      Shape shape = layout.shape();
      shape.insert(shape.begin() + dim, 1);
      const auto offerSlice = [&](const Encoding& parent) {
        return offer(Encoding(SliceEncoding{static_cast<std::int64_t>(dim), parent}));
      };
      if (offerSlices(layout.reshapeOuts(axesOf(shape)), slices - 1, dim + 1, offerSlice)) {
        return true;
      }
    }
    return false;
  }

  template <class Parameters>
  Encoding lastResort(Parameters parameters) const {
    try {
      Encoding encoding(std::move(parameters));
      toString(encoding, context_.release);
      return encoding;
    } catch (const Error& error) {
      throw Error(fmt::format("no Triton encoding has these bases ({})", error.message()));
    }
  }

  Layout wanted_;
  Shape shape_;
  EncodingContext context_;
  std::optional<Encoding> found_;
};

}  // namespace

Encoding simplestEncoding(const Layout& layout, const EncodingContext& context) {
  if (layout.outs().empty()) throw Error("Triton has no encoding for a scalar");
  if (!layout.isSurjective()) {
    const Word missed = layout.image().complement(layout.outBits()).basis()[0];
    throw Error(fmt::format("a Triton encoding covers its tensor, but nothing here holds {}",
                            toString(layout.unpack(missed))));
  }
  if (layout.hasIn(kMemoryRow)) {
    // Until Triton 3.7 there is no `block`.
    auto inLanes = context.release.minor >= 8
                       ? withInputs(layout, {kMemoryRow, kMemoryColumn, kBlock})
                       : withInputs(layout, {kMemoryRow, kMemoryColumn});
    if (inLanes) return EncodingSearch(std::move(*inLanes), context).inTensorMemory();
  } else if (!layout.hasIn(kOffset)) {
    if (auto distributed = withInputs(layout, {kRegister, kLane, kWarp, kBlock})) {
      return EncodingSearch(std::move(*distributed), context).inRegisters();
    }
  } else if (auto shared = withInputs(layout, {kOffset, kBlock})) {
    return EncodingSearch(std::move(*shared), context).inSharedMemory();
  }
  throw Error(
      "a Triton encoding has the inputs register, lane, warp and block; offset and block; or row, "
      "col "
      "and, from 3.8, block");
}

}  // namespace layoutcheck
