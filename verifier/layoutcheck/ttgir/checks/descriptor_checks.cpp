// Copies through a tensor descriptor. The copy engine, NVIDIA's TMA or AMD's TDM, lays a block out
// as the descriptor says, whatever the buffer's type claims.
#include <fmt/format.h>
#include <layoutcheck/transforms/shape_ops.h>
#include <layoutcheck/ttgir/checks/buffer_layout.h>

#include <algorithm>
#include <utility>

namespace layoutcheck::ttgir {
namespace {

/// TMA gathers four rows at once.
constexpr int kGatheredRowBits = 2;
/// TDM counts its padding in these.
constexpr int kDwordBits = 32;

/// Null where the descriptor is a bare pointer, as until Triton 3.3.
const Type* blockOf(const TypedOp& op) {
  const Types descriptors = op.operandsOf(Type::Kind::Descriptor);
  if (!descriptors.empty()) return descriptors[0];
  if (!std::ranges::any_of(op.operands, &Type::holdsPointers))
    op.operand(Type::Kind::Descriptor, 0);
  return nullptr;
}

Shape withoutOnes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// A descriptor may say whether its integers are signed, and a tensor does not.
void requireBlockElements(const Type& block, const Type& data) {
  const bool hasSign = block.element.starts_with("si") || block.element.starts_with("ui");
  demand(std::string_view(block.element).substr(hasSign ? 1 : 0) == data.element,
         "the descriptor's block is of {}, not of {}", block.element, data.element);
}

void requireBlock(const Type& block, const Type& data) {
  requireBlockElements(block, data);
  demand(withoutOnes(block.shape) == withoutOnes(data.shape),
         "the descriptor's block is {}, not {}", shapeText(block.shape), shapeText(data.shape));
}

/// `others` is the most scalars that the op has beside the coordinates.
void requireCoordinates(const TypedOp& op, const Type& block, std::size_t others) {
  const std::size_t scalars = op.operandsOf(Type::Kind::Other).size();
  if (std::ranges::any_of(op.operands, &Type::isUntold)) return;
  if (block.im2col) {
    // Image, pixel and channel, then an offset along each axis of the pixels.
    const std::size_t given = scalars - others;
    demand(
        (given == 4 || given == 6 || given == 8) && (op.op.generic || op.op.attribute("offsets")),
        "im2col needs 3 to 5 coordinates, and two offsets fewer");
    return;
  }
  demand(!op.op.attribute("offsets"), "only an im2col descriptor takes offsets");
  demand(scalars == block.shape.size() + others, "a block of {} needs {} coordinates",
         shapeText(block.shape), block.shape.size());
}

/// A gather or a scatter moves one row of the block for each index.
void requireRows(const Type& block, const Type& indices, const Type& data) {
  requireBlockElements(block, data);
  demand(block.shape.size() == 2 && indices.shape.size() == 1 && indices.isInteger(),
         "rows are picked from a block of two axes, by integers along one");
  requireShape(data, {indices.shape[0], block.shape[1]}, "with a row for each index, the data");
}

/// One thread issues the copy for its warp.
void requireUniformIndices(const Type& indices) {
  if (!indices.layout) return;
  demand(
      std::ranges::count(indices.layout->columns(kLane), Word{0}) == indices.layout->inBits(kLane),
      "all lanes of a warp must hold the same row indices");
}

/// Each CTA copies the rows of its own part of the buffer.
void requireIndicesOfOwnRows(const Type& indices, const Type& memory) {
  if (!indices.layout) return;
  const Layout buffer = bufferLayout(memory);
  for (int bit = 0; bit < buffer.inBits(kBlock); ++bit) {
    const std::int64_t row = buffer.basis(kBlock, bit)[0];
    demand(indices.layout->basis(kBlock, bit)[0] == row,
           "CTA {} has the buffer's rows from {}, but the indices from {}", std::int64_t{1} << bit,
           row, indices.layout->basis(kBlock, bit)[0]);
  }
}

void checkDescriptorAccess(TypedOp& op) {
  const Type* block = blockOf(op);
  if (!block) return;
  requireBlock(*block, op.results.empty() ? op.tensor() : op.result());
  requireCoordinates(op, *block, 0);
}

void checkDescriptorRows(TypedOp& op) {
  const Type& block = op.operand(Type::Kind::Descriptor, 0);
  requireRows(block, op.tensor(0), op.results.empty() ? op.tensor(1) : op.result());
  demand(block.shape[0] == 1, "the descriptor's block must be one row, not {}", block.shape[0]);
}

void requireTmaLayout(const TypedOp& op, const Type* block, const Type& memory) {
  demand(memory.layout.has_value(), "the buffer has no encoding");
  const auto* buffer = memory.encoding->as<NvmmaSharedEncoding>();
  const auto* written =
      block && block->encoding ? block->encoding->as<NvmmaSharedEncoding>() : nullptr;
  if (!buffer) {
    demand(!written && paddingOf(*memory.encoding).empty() && isRowMajor(*memory.layout),
           "TMA needs an nvmma_shared buffer, not {}", memory.encoding->name());
    demand(!block || !block->layout || isRowMajor(*block->layout),
           "the descriptor is swizzled, and the buffer is not");
    op.requireUnless(false, TritonReleases::upTo(6), "TMA needs an nvmma_shared buffer");
    return;
  }
  const bool oneAxis = memory.layout->outs().size() == 1;
  demand(oneAxis || !buffer->transposed, "TMA does not transpose, but the buffer's encoding does");
  op.requireUnless(!buffer->transposed, TritonReleases::upTo(6), "TMA's buffer is not transposed");
  demand(buffer->leadingOffset || buffer->swizzleBytes == 0 || buffer->elementBits == memory.bits,
         "the buffer is swizzled for {}-bit elements, but holds {}", buffer->elementBits,
         memory.element);
  if (!block || !block->encoding) return;
  demand(written != nullptr, "the descriptor's encoding is {}, but the buffer's is nvmma_shared",
         block->encoding->name());
  demand(written->swizzleBytes == buffer->swizzleBytes,
         "the descriptor swizzles {} bytes, but the buffer {}", written->swizzleBytes,
         buffer->swizzleBytes);
  demand(written->transposed == buffer->transposed && written->elementBits == buffer->elementBits &&
             written->fp4Padded == buffer->fp4Padded,
         "the descriptor and the buffer have different encodings");
}

/// The generic form has a load's barrier before its destination.
const Type& tmaBuffer(const TypedOp& op, bool load) {
  if (!load) return op.memory();
  const bool barrierFirst = op.op.generic;
  const Type& barrier = op.memory(barrierFirst ? 0 : 1);
  if (op.context.pairedCtas.has_value()) {
    requireOwnBarriers(op, barrier, *op.context.pairedCtas);
  } else {
    requireBarrier(op, barrier);
  }
  const Type& buffer = op.memory(barrierFirst ? 1 : 0);
  requireMutable(op, buffer);
  if (op.flag("multicast", false) && buffer.layout) {
    demand(std::ranges::count(buffer.layout->columns(kBlock), Word{0}) > 0,
           "a multicast needs CTAs that hold the same data");
  }
  return buffer;
}

void checkTmaCopy(TypedOp& op) {
  const bool load = op.op.name.ends_with("to_local");
  const Type& buffer = tmaBuffer(op, load);
  const Type* block = blockOf(op);
  if (block) {
    demand(load || !block->im2col, "an im2col descriptor is only for loads");
    requireBlock(*block, buffer);
    requireCoordinates(op, *block, load ? 1 : 0);
  }
  requireTmaLayout(op, block, buffer);
}

void checkTmaRows(TypedOp& op) {
  const Type& buffer = tmaBuffer(op, op.op.name.ends_with("gather"));
  const Type& indices = op.tensor();
  const Type* block = blockOf(op);
  if (block) {
    requireRows(*block, indices, buffer);
    demand(block->shape[0] == 1, "the descriptor's block must be one row, not {}", block->shape[0]);
  }
  requireShape(indices, {buffer.shape.at(0)}, "with one for each row, the indices");
  requireTmaLayout(op, block, buffer);
  requireUniformIndices(indices);
  requireIndicesOfOwnRows(indices, buffer);
  for (int bit = 0; indices.layout && bit < kGatheredRowBits; ++bit) {
    const std::span<const Word> registers = indices.layout->columns(kRegister);
    demand(bit < std::ssize(registers) && registers[bit] == Word{1} << bit,
           "TMA takes four neighbouring row indices from one thread's registers");
  }
}

/// A load of a partition, before it has a barrier and its indices have their layout.
void checkPendingTmaLoad(TypedOp& op) {
  const Type& block = op.operand(Type::Kind::Descriptor, 0);
  const Type& buffer = op.memory();
  if (op.op.name.ends_with("gather")) {
    requireRows(block, op.tensor(), buffer);
    demand(block.shape[0] == 1, "the descriptor's block must be one row, not {}", block.shape[0]);
  } else {
    requireBlock(block, buffer);
    requireCoordinates(op, block, 0);
  }
  requireMutable(op, buffer);
  requireTmaLayout(op, &block, buffer);
}

/// A descriptor has room for one interval and one amount of padding.
void requireTdmPadding(const TypedOp& op, const Type& memory) {
  const std::span<const Padding> paddings = paddingOf(*memory.encoding);
  if (paddings.empty()) return;
  demand(paddings.size() == 1, "TDM pads at one interval only");
  const auto [interval, elements] = paddings[0];
  const std::int64_t row = sizeInOneCta(memory, memory.shape.size() - 1);
  if (op.op.name.ends_with("to_global") || op.op.name.ends_with("scatter")) {
    demand(interval == row, "TDM reads padding only at the end of a row of {}, not after {}", row,
           interval);
    return;
  }
  demand(interval * memory.bits >= 2 * kDwordBits && elements * memory.bits >= kDwordBits,
         "TDM writes 4 bytes of padding or more, after 8 bytes or more");
  demand(!op.op.name.ends_with("gather") || memory.shape.back() % interval == 0,
         "a gather pads each row by itself, so the interval must divide {}", memory.shape.back());
}

/// What one instruction fills: the buffer, or each piece of a partitioned one.
Layout pieceOf(const Type& memory) {
  const auto* partitioned = memory.encoding->as<PartitionedSharedEncoding>();
  if (!partitioned) return *memory.layout;
  Shape shape = memory.layout->shape();
  shape[partitioned->dim] /= partitioned->partitions * partitioned->groups;
  return toLayout(partitioned->piece, ownShape(partitioned->piece).value_or(shape), memory.context);
}

/// TDM writes rows one after another, with the descriptor's padding.
void requireTdmLayout(const TypedOp& op, const Type& block, const Type& memory) {
  demand(memory.layout.has_value(), "the buffer has no encoding");
  demand(memory.bits >= 8, "TDM copies elements of whole bytes, not {}", memory.element);
  const auto* partitioned = memory.encoding->as<PartitionedSharedEncoding>();
  const Encoding& encoding = partitioned ? partitioned->piece : *memory.encoding;
  const auto* swizzled = encoding.as<SwizzledSharedEncoding>();
  demand(!swizzled || swizzled->maxPhase == 1, "TDM does not swizzle");
  demand(swizzled || encoding.as<PaddedSharedEncoding>(), "TDM cannot fill {} memory",
         encoding.name());
  demand(isRowMajor(pieceOf(memory)), "TDM lays a block out row by row, but the buffer is not so");
  demand(!partitioned || op.op.name.ends_with("to_local"),
         "TDM only loads into partitioned memory");
  demand(isOneRun(memory),
         "TDM fills one run of memory, but a view of {} has gaps in an allocation of {}",
         shapeText(memory.shape), shapeText(allocatedShape(memory)));
  requireTdmPadding(op, memory);
  if (!block.encoding) return;
  demand(std::ranges::equal(paddingOf(*block.encoding), paddingOf(*memory.encoding)),
         "the descriptor and the buffer have different padding");
  const bool inPieces = partitioned || block.encoding->as<PartitionedSharedEncoding>();
  demand(inPieces ? block.encoding == memory.encoding : !block.layout || isRowMajor(*block.layout),
         "the descriptor's encoding is not the buffer's");
}

/// With a mask, one instruction makes the whole copy, and a warp writes within one piece.
void requireWarpsForPieces(const Type& memory, std::int64_t mask) {
  const auto* partitioned = memory.encoding->as<PartitionedSharedEncoding>();
  const std::int64_t pieces = partitioned ? partitioned->partitions * partitioned->groups : 1;
  demand(std::popcount(static_cast<std::uint32_t>(mask)) >= pieces,
         "the mask {:#x} has fewer warps than the buffer's {} pieces", mask, pieces);
}

/// The warps that share a copy, as a mask. Each finds its part from some bits of its index, so they
/// must be all the warps that differ in just those bits.
void requireWarpSet(const TypedOp& op, std::int64_t mask) {
  const auto warps = static_cast<std::uint32_t>(mask);
  demand(warps != 0 && (op.context.warps == 0 ||
                        std::cmp_less_equal(std::bit_width(warps), op.context.warps)),
         "the mask {:#x} must name some of the op's warps, and no others", warps);
  unsigned varying = 0;
  for (std::uint32_t rest = warps; rest != 0; rest &= rest - 1) {
    varying |= std::countr_zero(rest) ^ std::countr_zero(warps);
  }
  demand(std::popcount(warps) == 1 << std::popcount(varying),
         "the warps of the mask {:#x} cannot cut the block into equal parts", warps);
}

void checkTdmCopy(TypedOp& op) {
  const Type& block = op.operand(Type::Kind::Descriptor, 0);
  const Type& buffer = op.memory(0);
  const bool byRows = op.op.name.ends_with("gather") || op.op.name.ends_with("scatter");
  if (byRows) {
    requireRows(block, op.tensor(), buffer);
    requireUniformIndices(op.tensor());
  } else {
    requireBlock(block, buffer);
  }
  requireTdmLayout(op, block, buffer);
  if (const Token* warps = op.op.attribute("warp_used_hint")) {
    requireWarpSet(op, integerOf(op.module, *warps));
    requireWarpsForPieces(buffer, integerOf(op.module, *warps));
  }
  if (byRows) requireIndicesOfOwnRows(op.tensor(), buffer);
  if (op.op.name.ends_with("gather") || op.op.name.ends_with("to_local"))
    requireMutable(op, buffer);
  if (op.operandsOf(Type::Kind::Memory).size() > 1) requireBarrier(op, op.memory(1));
}

/// Several loads in one instruction, each by warps of its own.
void checkFusedTdmCopy(TypedOp& op) {
  const Types blocks = op.operandsOf(Type::Kind::Descriptor);
  const Coordinates warps = integersOf(op.module, op.required({"warp_used_hints"}));
  demand(2 * blocks.size() == op.operands.size() && warps.size() == blocks.size(),
         "each descriptor needs one buffer and one set of warps");
  std::int64_t taken = 0;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    requireBlock(*blocks[i], op.memory(i));
    requireTdmLayout(op, *blocks[i], op.memory(i));
    requireMutable(op, op.memory(i));
    demand(blocks[i]->shape.size() == blocks[0]->shape.size(), "the blocks must have one rank");
    demand((taken & warps[i]) == 0, "copy {} needs warps of its own", i);
    requireWarpSet(op, warps[i]);
    requireWarpsForPieces(op.memory(i), warps[i]);
    taken |= warps[i];
  }
}

void checkNewDescriptor(TypedOp& op) {
  op.expectCounts(op.operands.size(), 1);
  const Type& block = op.result(Type::Kind::Descriptor);
  if (op.op.name != "tt.make_tensor_descriptor") return;
  // A pointer, and a size and a stride for each axis.
  demand(op.operands.size() == 1 + 2 * block.shape.size(),
         "a block of {} needs {} sizes and as many strides", shapeText(block.shape),
         block.shape.size());
}

void checkMovedDescriptor(TypedOp& op) {
  requireSameType(op.operand(Type::Kind::Descriptor, 0), op.result(Type::Kind::Descriptor),
                  "the operand", "the result");
}

/// These only name a descriptor, whose encoding must fit it.
void checkDescriptorUse(TypedOp& op) {
  const Type& block = op.operand(Type::Kind::Descriptor, 0);
  // A prefetch may tell the offset of each run of bytes that it asks for.
  for (const Type* offsets : op.resultsOf(Type::Kind::Tensor)) {
    constexpr std::int64_t kPrefetchBits = 2048;
    demand(!block.shape.empty() && block.bits > 0, "a prefetch needs a block of numbers");
    Shape runs = block.shape;
    runs.back() = (runs.back() - 1) / std::max<std::int64_t>(kPrefetchBits / block.bits, 1) + 1;
    requireShape(*offsets, runs, "with an offset for each 256 bytes, the result");
  }
}

constexpr std::string_view kCopyAttributes =
    "cache cacheModifier cachePolicy evict evictionPolicy isVolatile multicast into from to "
    "offsets barrier pred warp_used_hint kind add min max inc dec and or xor";

constexpr Obligation kDescriptorOps[] = {
    {"tt.descriptor_load descriptor_store descriptor_reduce experimental_descriptor_load "
     "experimental_descriptor_store",
     checkDescriptorAccess, 1, kCopyAttributes},
    {"tt.descriptor_gather descriptor_scatter experimental_descriptor_gather "
     "experimental_descriptor_scatter",
     checkDescriptorRows, 3},
    {"ttng.async_tma_copy_global_to_local async_tma_copy_local_to_global async_tma_reduce",
     checkTmaCopy, 2, kCopyAttributes, Spelling::Destination},
    {"ttng.async_tma_gather async_tma_scatter", checkTmaRows, 4, kCopyAttributes,
     Spelling::AnyOrder},
    {"amdg.async_tdm_copy_global_to_local async_tdm_copy_local_to_global async_tdm_gather "
     "async_tdm_scatter",
     checkTdmCopy, 2, kCopyAttributes, Spelling::Destination},
    {"amdg.async_tdm_fused_copy_global_to_local", checkFusedTdmCopy, 4,
     "into cache warp_used_hints", Spelling::Destination},
    {"nvws.descriptor_load descriptor_gather", checkPendingTmaLoad, 2,
     "txCount cache cacheModifier cachePolicy evict evictionPolicy"},
    {"tt.make_tensor_descriptor", checkNewDescriptor, 1, kAnyAttribute, Spelling::Descriptor},
    {"tt.reinterpret_tensor_descriptor ttng.reinterpret_tensor_descriptor", checkNewDescriptor, 1},
    {"amdg.update_tensor_descriptor", checkMovedDescriptor, 1, kAnyAttribute, Spelling::FirstTypes},
    {"ttng.tensor_desc_to_tma_ptr amdg.tdm_prefetch", checkDescriptorUse, 1, kAnyAttribute},
};

}  // namespace

OpFamily descriptorOps() { return {kDescriptorOps}; }

}  // namespace layoutcheck::ttgir
