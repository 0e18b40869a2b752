// Triton's encodings: `triton(text)`, and a constructor for each. All take an optional shape.
#include <layoutcheck/encodings/attribute.h>
#include <layoutcheck/encodings/pasted.h>
#include <layoutcheck/spec/builtins/builtins.h>
#include <layoutcheck/ttgir/dump.h>

namespace layoutcheck::spec {
namespace {

std::int64_t integerOr(const Call& call, const Value& value, std::int64_t otherwise) {
  return value.given() ? call.integer(value) : otherwise;
}
PerDim integersOr(const Call& call, const Value& value, PerDim otherwise = {}) {
  return value.given() ? call.integers(value) : std::move(otherwise);
}
BasisList rowsOr(const Call& call, const Value& value) {
  return value.given() ? call.rows(value) : BasisList{};
}

TritonReleases namedOr(const Call& call, TritonReleases otherwise) {
  const std::optional<TritonRelease> named = call.in.specState().namedRelease();
  return named ? TritonReleases::only(named->minor) : otherwise;
}

constexpr int kVersion1Minor = 6;
constexpr int kVersion1Bits = 16;

template <class Parameters>
Value made(const Call& call, Parameters parameters, const Value& shape) {
  const TritonReleases releases = namedOr(call, TritonReleases::only(TritonRelease{}.minor));
  return layoutValue(
      shapedEncoding(Encoding(std::move(parameters)), integersOr(call, shape), releases));
}

template <class Parameters>
Value derived(const Call& call, Parameters parameters, const Value& shape, const Value& parent) {
  if (call.in.specState().readsStoredVersion1())
    return layoutValue(shapedEncoding(Encoding(std::move(parameters)), integersOr(call, shape),
                                      TritonReleases::only(kVersion1Minor), kVersion1Bits));
  return layoutValue(shapedEncoding(Encoding(std::move(parameters)), integersOr(call, shape),
                                    layoutOf(parent).releases()));
}

Value triton(Call& call) {
  const auto [text, shape, bits, release] = call.take({"text", "shape", "bits", "release"}, 1);
  const GluonLayout given = isGluonLayout(call.text(text)) ? readText(call, text, parseGluon)
                                                           : GluonLayout{call.text(text)};
  const Encoding encoding =
      readText(call, text, [&](std::string_view) { return parseEncoding(given.attribute); });
  const bool version1 = call.in.specState().readsStoredVersion1();
  const TritonReleases releases =
      release.given() ? TritonReleases::only(parseTritonRelease(call.text(release)).minor)
      : version1      ? TritonReleases::only(kVersion1Minor)
                      : namedOr(call, releasesOfAttribute(given.attribute));
  const std::optional<int> width =
      bits.given() ? std::optional(call.smallInteger(bits)) : std::nullopt;
  AnyLayout layout = shapedEncoding(encoding, integersOr(call, shape, given.shape), releases,
                                    version1 ? width.value_or(kVersion1Bits) : width);
  if (width) layout.setElementBits(*width);
  return layoutValue(std::move(layout));
}

Value blocked(Call& call) {
  const auto [size, threads, warps, order, shape, cga] = call.take(
      {"size_per_thread", "threads_per_warp", "warps_per_cta", "order", "shape", "cga"}, 4);
  return made(call,
              BlockedEncoding{call.integers(size), call.integers(threads), call.integers(warps),
                              call.integers(order), rowsOr(call, cga)},
              shape);
}

Value sliced(Call& call) {
  const auto [dim, parent, shape] = call.take({"dim", "parent", "shape"}, 2);
  return derived(call, SliceEncoding{call.integer(dim), encodingOf(parent)}, shape, parent);
}

Value nvidiaMma(Call& call) {
  const auto [version, warps, tile, shape, cga] =
      call.take({"version", "warps_per_cta", "instr_shape", "shape", "cga"}, 3);
  return made(call,
              NvidiaMmaEncoding{call.integer(version), 0, call.integers(warps), call.integers(tile),
                                rowsOr(call, cga)},
              shape);
}

Value amdMfma(Call& call) {
  const auto [version, warps, tile, shape, transposed, tiles, bits, cga] =
      call.take({"version", "warps_per_cta", "instr_shape", "shape", "transposed", "tiles_per_warp",
                 "element_bits", "cga"},
                3);
  return made(call,
              AmdMfmaEncoding{call.integer(version), call.integers(warps), call.integers(tile),
                              integerOr(call, transposed, 0) != 0, integersOr(call, tiles),
                              integerOr(call, bits, 32), rowsOr(call, cga)},
              shape);
}

Value amdWmma(Call& call) {
  const auto [version, warps, shape, transposed, tiles, tile, cga] = call.take(
      {"version", "warps_per_cta", "shape", "transposed", "tiles_per_warp", "instr_shape", "cga"},
      2);
  return made(call,
              AmdWmmaEncoding{.version = call.integer(version),
                              .transposed = integerOr(call, transposed, 0) != 0,
                              .warpsPerCta = call.integers(warps),
                              .tilesPerWarp = integersOr(call, tiles),
                              .instrShape = integersOr(call, tile, {16, 16, 16}),
                              .cga = rowsOr(call, cga)},
              shape);
}

Value dotOperand(Call& call) {
  const auto [index, parent, width, shape] = call.take({"op_idx", "parent", "k_width", "shape"}, 2);
  return derived(
      call, DotOperandEncoding{call.integer(index), encodingOf(parent), integerOr(call, width, 0)},
      shape, parent);
}

template <class Parameters>
Value phased(Call& call) {
  const auto [vec, perPhase, maxPhase, order, shape, cga] =
      call.take({"vec", "per_phase", "max_phase", "order", "shape", "cga"}, 4);
  return made(call,
              Parameters{call.integer(vec), call.integer(perPhase), call.integer(maxPhase),
                         call.integers(order), rowsOr(call, cga)},
              shape);
}

Value nvmmaShared(Call& call) {
  const auto [bytes, bits, shape, transposed, padded, cga] =
      call.take({"swizzle_bytes", "element_bits", "shape", "transposed", "fp4_padded", "cga"}, 2);
  return made(
      call,
      NvmmaSharedEncoding{call.integer(bytes), integerOr(call, transposed, 0) != 0,
                          call.integer(bits), integerOr(call, padded, 0) != 0,
                          shape.given() ? std::ssize(call.integers(shape)) : 2, rowsOr(call, cga)},
      shape);
}

Value sharedLinear(Call& call) {
  const auto [offsets, shape, blocks] = call.take({"offset", "shape", "block"}, 1);
  return made(call, SharedLinearEncoding{call.rows(offsets), rowsOr(call, blocks)}, shape);
}

Value paddedShared(Call& call) {
  const auto [pairs, order, shape] = call.take({"padding", "order", "shape"});
  PaddedSharedEncoding padded{.order = call.integers(order), .shape = call.integers(shape)};
  for (const Coordinates& pair : call.rows(pairs)) {
    if (pair.size() != 2) throw Error("padding is a list of (interval, elements) pairs");
    padded.padding.push_back({pair[0], pair[1]});
  }
  return made(call, std::move(padded), shape);
}

constexpr Builtin kEncodings[] = {
    {"triton", triton},
    {"blocked", blocked},
    {"sliced", sliced},
    {"nvidia_mma", nvidiaMma},
    {"amd_mfma", amdMfma},
    {"amd_wmma", amdWmma},
    {"dot_op", dotOperand},
    {"swizzled_shared", phased<SwizzledSharedEncoding>},
    {"amd_rotating_shared", phased<AmdRotatingSharedEncoding>},
    {"nvmma_shared", nvmmaShared},
    {"shared_linear", sharedLinear},
    {"padded_shared", paddedShared},
};

}  // namespace

Builtins encodingBuiltins() { return kEncodings; }

AnyLayout shapedEncoding(const Encoding& encoding, Shape shape, TritonReleases releases,
                         std::optional<int> elementBits) {
  if (shape.empty()) shape = ownShape(encoding).value_or(Shape{});
  return AnyLayout::inReleases(encoding, shape, releases, elementBits);
}

const Encoding& encodingOf(const Value& value) {
  if (value.kind != Kind::Layout || !layoutOf(value).encoding())
    throw Error(
        "an encoding's parameters are needed here: make it with triton(), blocked() or their like");
  return *layoutOf(value).encoding();
}

}  // namespace layoutcheck::spec
