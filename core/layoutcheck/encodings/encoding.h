// Triton's encodings. An encoding is a recipe: with a tensor's shape it gives a layout.
//
//   Encoding rows(BlockedEncoding{.sizePerThread = {1, 4}, .threadsPerWarp = {8, 4},
//                                 .warpsPerCta = {2, 1}, .order = {1, 0}});
//   toLayout(rows, {16, 32}); // register (0,1) (0,2) (0,16), lane (0,4) (0,8) (1,0) ...
//
// A tensor larger than the recipe's tile takes more registers, and a smaller one is held in copies.
// attribute.h reads and prints encodings as text.
#pragma once

#include <layoutcheck/algebra/layout.h>
#include <layoutcheck/encodings/release.h>
#include <layoutcheck/support/error.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace layoutcheck {

/// A number for each dimension of a tensor.
using PerDim = std::vector<std::int64_t>;
/// For each bit of an input, the coordinates that it reaches.
using BasisList = std::vector<PerDim>;

/// An encoding, or a field of one, that this version does not model. It may well be valid. To a
/// check it is one more case of Undecided, and to whoever only wants the layout it is an Error.
class UnknownEncoding : public Error, public Undecided {
 public:
  explicit UnknownEncoding(const std::string& message) : Error(message), Undecided{message} {}
  UnknownEncoding(const Location& location, const std::string& message)
      : Error(location, message), Undecided{message} {}
};

struct EncodingNode;

/// An immutable value, cheap to copy, that holds one of the structs below.
class Encoding {
 public:
  /// Throws Error for parameters that no tensor could have. Defaults are filled in.
  template <class Parameters>
  requires requires { Parameters::kName; }
  explicit Encoding(Parameters parameters);

  /// The parameters, if the encoding is of that kind: `encoding.as<BlockedEncoding>()`.
  template <class Parameters>
  const Parameters* as() const;
  /// Calls `visitor` with the parameters.
  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const;

  /// "blocked", "dot_op", "swizzled_shared".
  std::string_view name() const;
  int rank() const;
  /// Whether the tensor is in registers, in shared memory, or in tensor memory.
  bool isDistributed() const;
  bool isShared() const;
  bool isInTensorMemory() const;

  /// Compares parameters, whichever release spelled them. Unequal encodings can share a layout.
  bool operator==(const Encoding& other) const;

 private:
  static std::shared_ptr<const EncodingNode> validated(EncodingNode node);

  std::shared_ptr<const EncodingNode> node_;
};

// In every struct, `cga` has a basis for each bit of the CTA's index, in units of one CTA's share
// of the tensor. A zero basis makes copies, and no basis means one CTA.

struct BlockedEncoding {
  static constexpr std::string_view kName = "blocked";
  PerDim sizePerThread;
  PerDim threadsPerWarp;
  PerDim warpsPerCta;
  PerDim order;  ///< dimensions, fastest first
  BasisList cga = {};
  bool operator==(const BlockedEncoding&) const = default;
};

/// What is left of `parent` when dimension `dim` is reduced away.
struct SliceEncoding {
  static constexpr std::string_view kName = "slice";
  std::int64_t dim = 0;
  Encoding parent;
  bool operator==(const SliceEncoding&) const = default;
};

struct LinearEncoding {
  static constexpr std::string_view kName = "linear";
  BasisList registers;
  BasisList lanes;
  BasisList warps;
  BasisList blocks = {};
  bool generic = false;  ///< generic_linear: a warp basis may move in several dimensions
  bool operator==(const LinearEncoding&) const = default;
};

/// The accumulator of mma (version 2) or wgmma (version 3).
struct NvidiaMmaEncoding {
  static constexpr std::string_view kName = "nvidia_mma";
  std::int64_t versionMajor = 2;
  std::int64_t versionMinor = 0;
  PerDim warpsPerCta;
  PerDim instrShape;  ///< version 2: [M, N], after a 1 for a batch. Version 3: [M, N, K] of a warp
  BasisList cga = {};
  bool operator==(const NvidiaMmaEncoding&) const = default;
};

struct AmdMfmaEncoding {
  static constexpr std::string_view kName = "amd_mfma";
  std::int64_t version = 3;  ///< of CDNA
  PerDim warpsPerCta;
  PerDim instrShape;  ///< [M, N, K]; Triton 3.5 and older give no K
  bool transposed = false;
  PerDim tilesPerWarp = {};       ///< all 1 by default
  std::int64_t elementBits = 32;  ///< of the accumulator
  BasisList cga = {};
  bool operator==(const AmdMfmaEncoding&) const = default;
};

/// Warps are placed either as a grid, until Triton 3.6, or by bases, from 3.7 (ctaLayout).
struct AmdWmmaEncoding {
  static constexpr std::string_view kName = "amd_wmma";
  std::int64_t version = 1;  ///< 1 is RDNA3, 2 is RDNA4, 3 is gfx1250
  bool transposed = false;
  PerDim warpsPerCta = {};
  PerDim tilesPerWarp = {};  ///< all 1 by default
  PerDim instrShape = {16, 16, 16};
  BasisList warps = {};      ///< in units of the instruction's tile
  BasisList registers = {};  ///< further tiles that a warp holds
  std::int64_t rank = 2;     ///< counts only where nothing else gives one
  BasisList cga = {};
  bool operator==(const AmdWmmaEncoding&) const = default;
};

/// An operand of the product whose accumulator is `parent`.
struct DotOperandEncoding {
  static constexpr std::string_view kName = "dot_op";
  std::int64_t opIdx = 0;  ///< 0 for A, 1 for B
  Encoding parent;
  /// Neighbours along K that a thread holds. 0 over blocked, and over wgmma in Triton 3.1 and 3.2.
  std::int64_t kWidth = 0;
  bool operator==(const DotOperandEncoding&) const = default;
};

/// Groups of `vec` elements in a row are XORed with (row / perPhase) % maxPhase.
struct SwizzledSharedEncoding {
  static constexpr std::string_view kName = "swizzled_shared";
  std::int64_t vec = 1;
  std::int64_t perPhase = 1;
  std::int64_t maxPhase = 1;
  PerDim order;
  BasisList cga = {};
  bool operator==(const SwizzledSharedEncoding&) const = default;
};

/// Like swizzled_shared, but each round of phases is XORed with its own number.
struct AmdRotatingSharedEncoding {
  static constexpr std::string_view kName = "amd_rotating_shared";
  std::int64_t vec = 1;
  std::int64_t perPhase = 1;
  std::int64_t maxPhase = 1;
  PerDim order;
  BasisList cga = {};
  bool operator==(const AmdRotatingSharedEncoding&) const = default;
};

/// Shared memory as TMA writes it and wgmma reads it.
struct NvmmaSharedEncoding {
  static constexpr std::string_view kName = "nvmma_shared";
  std::int64_t swizzleBytes = 128;  ///< 0, 32, 64 or 128
  bool transposed = false;
  std::int64_t elementBits = 16;
  bool fp4Padded = false;
  std::int64_t rank = 2;  ///< counts only without `cga`
  BasisList cga = {};
  /// Triton 3.1's and 3.2's `shared` with hasLeadingOffset, which is not cut into TMA boxes.
  bool leadingOffset = false;
  bool operator==(const NvmmaSharedEncoding&) const = default;
};

struct SharedLinearEncoding {
  static constexpr std::string_view kName = "shared_linear";
  BasisList offsets;
  BasisList blocks = {};
  std::int64_t alignment = 16;
  bool operator==(const SharedLinearEncoding&) const = default;
};

/// `elements` unused elements follow every `interval` elements.
struct Padding {
  std::int64_t interval = 0;
  std::int64_t elements = 0;
  bool operator==(const Padding&) const = default;
};

/// A linear layout, which `toLayout` gives, and then padding, which `paddedOffset` adds.
/// The linear part is either `offsets` and `blocks`, or `order` with `shape`.
struct PaddedSharedEncoding {
  static constexpr std::string_view kName = "padded_shared";
  std::vector<Padding> padding;
  BasisList offsets = {};
  BasisList blocks = {};
  PerDim order = {};
  PerDim shape = {};   ///< Triton 3.5 gives none, and so fits any tensor
  BasisList cga = {};  ///< only without a shape
  bool operator==(const PaddedSharedEncoding&) const = default;
};

inline constexpr Name kPartition{"partition"};

/// Pieces along `dim`, each laid out as `piece`, dealt in turn to separate buffers.
/// Its layout has a third input, `partition`.
struct PartitionedSharedEncoding {
  static constexpr std::string_view kName = "partitioned_shared";
  std::int64_t partitions = 2;
  std::int64_t groups = 1;  ///< pieces in each partition
  std::int64_t dim = 0;
  Encoding piece;
  bool operator==(const PartitionedSharedEncoding&) const = default;
};

/// Blackwell's tensor memory, in blocks as tcgen05.mma fills them. Its layout has the inputs `row`,
/// which is the lane, and `col`, which counts elements.
struct TensorMemoryEncoding {
  static constexpr std::string_view kName = "tensor_memory_encoding";
  std::int64_t blockM = 128;  ///< or 64
  std::int64_t blockN = 128;
  std::int64_t colStride = 1;  ///< in elements
  BasisList cga = {};
  bool twoCtas = false;
  bool fp4Padded = false;
  /// Until Triton 3.5, in place of `colStride`: whether each element has a column to itself.
  std::optional<bool> unpacked = {};
  bool operator==(const TensorMemoryEncoding&) const = default;
};

/// The scales of a block-scaled product, with a copy in each warp's lanes.
struct TensorMemoryScalesEncoding {
  static constexpr std::string_view kName = "tensor_memory_scales_encoding";
  BasisList cga = {};
  bool kFirst = false;  ///< blockRepOrder = kThenMn
  bool operator==(const TensorMemoryScalesEncoding&) const = default;
};

/// What an encoding's text leaves open.
struct EncodingContext {
  /// Of the tensor. Only what Triton 3.1 and 3.2 feed to mma and wgmma depends on it.
  int elementBits = 16;
  /// A few encodings give other bases in other releases: docs/reference/encodings.md lists them.
  TritonRelease release = {};
  /// If set, toLayout strikes from it the releases that would answer otherwise than `release`.
  /// Whatever is concluded from the answers then holds for all the releases that are left.
  TritonReleases* alike = nullptr;

  /// Whether `release` is one of these. The releases on the other side are struck from `alike`.
  bool isIn(TritonReleases releases) const {
    const bool among = releases.contains(release);
    if (alike != nullptr) *alike = among ? *alike & releases : *alike - releases;
    return among;
  }
};

/// From (register, lane, warp, block), (offset, block) or (row, col, block), to dim0, dim1, ...
/// Throws Error if the encoding cannot lay out that shape.
Layout toLayout(const Encoding& encoding, std::span<const std::int64_t> shape,
                const EncodingContext& context = {});
inline Layout toLayout(const Encoding& encoding, std::initializer_list<std::int64_t> shape) {
  return toLayout(encoding, std::span<const std::int64_t>(shape.begin(), shape.size()));
}

/// The shape that an encoding's own bases span, if it is made of bases.
std::optional<PerDim> ownShape(const Encoding& encoding);

/// The padding of padded_shared, or of a partitioned_shared around one. Empty for all others.
std::span<const Padding> paddingOf(const Encoding& encoding);
/// Where the element at `offset` of the linear part really lies.
std::int64_t paddedOffset(std::span<const Padding> padding, std::int64_t offset);

/// `cga` from the CTAsPerCGA, CTASplitNum and CTAOrder of Triton 3.5 and older.
BasisList cgaFromSplit(const PerDim& ctasPerCga, const PerDim& splits, const PerDim& order);

struct EncodingNode {
  std::variant<BlockedEncoding, SliceEncoding, LinearEncoding, NvidiaMmaEncoding, AmdMfmaEncoding,
               AmdWmmaEncoding, DotOperandEncoding, SwizzledSharedEncoding,
               AmdRotatingSharedEncoding, NvmmaSharedEncoding, SharedLinearEncoding,
               PaddedSharedEncoding, PartitionedSharedEncoding, TensorMemoryEncoding,
               TensorMemoryScalesEncoding>
      parameters;
  int rank = 0;
};

template <class Parameters>
requires requires { Parameters::kName; }
Encoding::Encoding(Parameters parameters) : node_(validated({std::move(parameters)})) {}

template <class Parameters>
const Parameters* Encoding::as() const {
  return std::get_if<Parameters>(&node_->parameters);
}

template <class Visitor>
decltype(auto) Encoding::visit(Visitor&& visitor) const {
  return std::visit(std::forward<Visitor>(visitor), node_->parameters);
}

}  // namespace layoutcheck
