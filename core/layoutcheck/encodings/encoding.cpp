#include <layoutcheck/encodings/encoding.h>

#include <layoutcheck/encodings/detail/layouts.h>
#include <layoutcheck/encodings/detail/per_dim.h>
#include <layoutcheck/encodings/detail/validate.h>
#include <layoutcheck/encodings/placement.h>

#include <fmt/format.h>

namespace layoutcheck {

namespace {

void requireTensorShape(std::span<const std::int64_t> shape, std::size_t rank) {
  if (shape.size() != rank) throw Error(fmt::format("it has rank {}", rank));
  int bits = 0;
  for (const std::int64_t size : shape) {
    if (!isPowerOfTwo(size)) throw Error(fmt::format("{} is no power of two", size));
    bits += floorLog2(size);
  }
  if (bits > Dim::kMaxBits) throw Error("that is over 2^62 elements");
}

template <class Make>
Layout withNamedErrors(const Encoding& encoding, std::span<const std::int64_t> shape, Make make) {
  try {
    requireTensorShape(shape, encoding.rank());
    return make();
  } catch (const UnknownEncoding&) {
    throw;
  } catch (const Error& error) {
    throw Error(fmt::format("this {} encoding cannot lay out {}: {}", encoding.name(),
                            shape.empty() ? "a scalar" : encodings::shapeText(shape),
                            error.message()));
  }
}

Layout layOut(const Encoding& encoding, std::span<const std::int64_t> shape,
              const EncodingContext& context) {
  return withNamedErrors(encoding, shape, [&] {
    return encoding.visit([&](const auto& parameters) {
      return encodings::layoutOf(parameters, {shape, context});
    });
  });
}

bool hasLayout(const Encoding& encoding, std::span<const std::int64_t> shape,
               const EncodingContext& context, const Layout& layout) {
  try {
    return layOut(encoding, shape, context) == layout;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::shared_ptr<const EncodingNode> Encoding::validated(EncodingNode node) {
  encodings::validate(node);
  return std::make_shared<const EncodingNode>(std::move(node));
}

std::string_view Encoding::name() const {
  const auto* linear = as<LinearEncoding>();
  if (linear != nullptr && linear->generic) return "generic_linear";
  return visit([](const auto& parameters) { return parameters.kName; });
}

int Encoding::rank() const { return node_->rank; }

bool Encoding::isDistributed() const { return !isShared() && !isInTensorMemory(); }

bool Encoding::isInTensorMemory() const {
  return as<TensorMemoryEncoding>() || as<TensorMemoryScalesEncoding>();
}

bool Encoding::isShared() const {
  return as<SwizzledSharedEncoding>() || as<AmdRotatingSharedEncoding>() ||
         as<NvmmaSharedEncoding>() || as<SharedLinearEncoding>() || as<PaddedSharedEncoding>() ||
         as<PartitionedSharedEncoding>();
}

bool Encoding::operator==(const Encoding& other) const {
  return node_ == other.node_ || node_->parameters == other.node_->parameters;
}

// A layout depends on its release only through isIn. So the releases that take the same branches
// have the same layout, and of the others one stands for each path.
Layout toLayout(const Encoding& encoding, std::span<const std::int64_t> shape,
                const EncodingContext& context) {
  if (context.alike == nullptr) return layOut(encoding, shape, context);
  const TritonReleases asked = *context.alike;
  Layout layout = layOut(encoding, shape, context);
  for (TritonReleases rest = asked - *context.alike; !rest.empty();) {
    TritonReleases samePath = rest;
    if (hasLayout(encoding, shape, {context.elementBits, rest.preferred(), &samePath}, layout)) {
      *context.alike = *context.alike | samePath;
    }
    rest = rest - samePath;
  }
  return layout;
}

Layout placementOf(const Encoding& encoding, std::span<const std::int64_t> shape,
                   const EncodingContext& context) {
  return withNamedErrors(encoding, shape, [&] {
    if (const auto* blocks = encoding.as<TensorMemoryEncoding>()) {
      return encodings::placementOf(*blocks, {shape, context});
    }
    const auto* scales = encoding.as<TensorMemoryScalesEncoding>();
    if (scales == nullptr) throw Error("it is not in tensor memory");
    return encodings::placementOf(*scales, {shape, context});
  });
}

std::optional<PerDim> ownShape(const Encoding& encoding) {
  using encodings::spannedShape;
  const std::size_t rank = encoding.rank();
  if (const auto* linear = encoding.as<LinearEncoding>()) {
    return spannedShape({&linear->registers, &linear->lanes, &linear->warps, &linear->blocks},
                        rank);
  }
  if (const auto* linear = encoding.as<SharedLinearEncoding>()) {
    return spannedShape({&linear->offsets, &linear->blocks}, rank);
  }
  if (const auto* padded = encoding.as<PaddedSharedEncoding>()) {
    if (padded->order.empty()) return spannedShape({&padded->offsets, &padded->blocks}, rank);
    if (!padded->shape.empty()) return padded->shape;
  }
  return std::nullopt;
}

std::span<const Padding> paddingOf(const Encoding& encoding) {
  if (const auto* padded = encoding.as<PaddedSharedEncoding>()) return padded->padding;
  if (const auto* outer = encoding.as<PartitionedSharedEncoding>()) return paddingOf(outer->piece);
  return {};
}

std::int64_t paddedOffset(std::span<const Padding> padding, std::int64_t offset) {
  std::int64_t padded = offset;
  for (const Padding& pad : padding) {
    if (pad.interval <= 0) throw Error("a padding's interval must be positive");
    std::int64_t skipped = 0;
    if (__builtin_mul_overflow(offset / pad.interval, pad.elements, &skipped) ||
        __builtin_add_overflow(padded, skipped, &padded)) {
      throw Error(fmt::format("the offset {} overflows once it is padded", offset));
    }
  }
  return padded;
}

BasisList cgaFromSplit(const PerDim& ctasPerCga, const PerDim& splits, const PerDim& order) {
  const std::size_t rank = ctasPerCga.size();
  encodings::requirePowersOfTwo("CTAsPerCGA", ctasPerCga, rank);
  encodings::requirePowersOfTwo("CTASplitNum", splits, rank);
  encodings::requireOrder("CTAOrder", order, rank);
  BasisList cga;
  for (const std::int64_t dim : order) {
    if (splits[dim] > ctasPerCga[dim]) throw Error("CTASplitNum exceeds CTAsPerCGA");
    for (std::int64_t step = 1; step < ctasPerCga[dim]; step *= 2) {
      cga.emplace_back(rank, 0)[dim] = step < splits[dim] ? step : 0;
    }
  }
  return cga;
}

}  // namespace layoutcheck
