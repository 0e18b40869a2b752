// Ops that move a tensor between layouts, registers, shared memory and global memory. Each side may
// have any layout, since Triton computes every address from both.
#include <fmt/format.h>
#include <layoutcheck/hardware/amd_loads.h>
#include <layoutcheck/ttgir/checks/buffer_layout.h>
#include <layoutcheck/ttgir/checks/op_checker.h>

#include <algorithm>

namespace layoutcheck::ttgir {
namespace {

/// The least that cp.async and st.async copy.
constexpr int kAsyncCopyBits = 32;

void requireCovered(const Type& tensor, const Type& memory) {
  demand(memory.state != Type::State::Plain, "the descriptor has no encoding");
  requireShape(memory, tensor.shape, "like the tensor, the descriptor");
  if (!memory.layout) return;
  const std::size_t rank = memory.layout->outs().size();
  // nvmma_shared folds further axes into its rows, and older releases do not print their number.
  if (rank < tensor.shape.size() && !memory.encoding->as<NvmmaSharedEncoding>() &&
      std::any_of(tensor.shape.begin(), tensor.shape.end() - rank, [](auto n) { return n > 1; })) {
    refute(fmt::format("a shared encoding of rank {} does not cover {}", rank,
                       shapeText(tensor.shape)));
  }
}

/// AMD's workgroups of a cluster cannot reach each other's LDS.
void requireOwnLds(const Type& tensor, const Type& memory) {
  if (!tensor.layout || !memory.layout || memory.layout->outs().size() != tensor.shape.size())
    return;
  const Layout& buffer = *memory.layout;
  Subspace own(buffer.columns(kOffset));
  for (const Word column : buffer.columns(kPartition)) own.insert(column);
  for (const Name& in : {kRegister, kLane, kWarp, kBlock}) {
    for (int bit = 0; bit < tensor.layout->inBits(in); ++bit) {
      const Coordinates element = tensor.layout->basis(in, bit);
      const bool other = in == kBlock;
      demand(own.contains(buffer.pack(element) ^ (other ? buffer.columns(in)[bit] : 0)),
             "CTA {} holds {}, which lies in another's LDS", other ? 1 << bit : 0,
             toString(element));
    }
  }
}

void checkSharedAccess(TypedOp& op, const Type& tensor, const Type& memory, bool store) {
  requireSameElement(store ? tensor : memory, store ? memory : tensor);
  requireCovered(tensor, memory);
  if (op.context.blocks > 1 && op.context.architecture.starts_with("gfx125")) {
    requireOwnLds(tensor, memory);
  }
  // An allocation may be filled with several buffers at once.
  if (memory.layout && !op.op.name.ends_with("alloc")) {
    op.requireUnless(std::ssize(tensor.shape) == memory.encoding->rank(),
                     TritonReleases::upTo(memory.encoding->as<NvmmaSharedEncoding>() ? 6 : 4),
                     "a buffer's encoding must have the tensor's rank");
  }
  if (op.priced && tensor.layout && memory.layout) {
    op.price = sharedAccessPrice(tensor, memory, store, op.context);
  }
}

/// Each warp must already hold what it ends up with.
void requireWithinWarps(const Layout& source, const Layout& result) {
  Subspace inWarp(source.columns(kRegister));
  for (const Word column : source.columns(kLane)) inWarp.insert(column);
  for (const Name& in : {kRegister, kLane, kWarp, kBlock}) {
    for (int bit = 0; bit < result.inBits(in); ++bit) {
      const Word start = in == kWarp || in == kBlock ? source.columns(in)[bit] : 0;
      demand(inWarp.contains(result.columns(in)[bit] ^ start),
             "the conversion is to use shuffles, but {} {} needs {} from another warp", in.view(),
             std::int64_t{1} << bit, toString(result.basis(in, bit)));
    }
  }
}

void checkConvertLayout(TypedOp& op) {
  op.expectCounts(1, 1);
  const Type& source = op.tensor();
  const Type& result = op.result();
  requireSameElement(source, result);
  requireShape(result, source.shape);
  // A conversion is how a tensor gets its first encoding, so one side may lack it.
  if (!source.layout || !result.layout) return;
  if (op.flag("force_warp_shuffle", false)) requireWithinWarps(*source.layout, *result.layout);
  if (op.priced && isConversion(op.op.name)) op.price = conversionPrice(source, result, op.context);
}

/// Later releases wrap a swizzle around its row. A view may be narrower in any release.
void requireSwizzleWithinRows(const TypedOp& op, const Type& memory) {
  const auto* swizzled = memory.encoding ? memory.encoding->as<SwizzledSharedEncoding>() : nullptr;
  if (!swizzled || swizzled->order.size() < 2 || swizzled->order.size() > memory.shape.size())
    return;
  const auto sides = std::span(memory.shape).last(swizzled->order.size());
  const std::int64_t columns = sides[swizzled->order[0]];
  const std::int64_t phases =
      std::min(swizzled->maxPhase, sides[swizzled->order[1]] / swizzled->perPhase);
  if (phases < 2 || phases <= columns / swizzled->vec) return;
  demand(!op.releaseIsIn(TritonReleases::only(1)),
         "the swizzle is wider than a row of {}, so Triton 3.1 stores elements outside their row",
         columns);
}

void checkLocalAlloc(TypedOp& op) {
  op.expectCounts(1, 1);
  const Type& memory = op.result(Type::Kind::Memory);
  demand(memory.state != Type::State::Plain, "the descriptor has no encoding");
  demand(memory.allocation == memory.shape, "an allocation of {} cannot be a view of {}",
         shapeText(memory.shape), shapeText(memory.allocation));
  op.requireUnless(memory.element != "i1", TritonReleases::upTo(7), "a buffer cannot hold i1");
  requireSwizzleWithinRows(op, memory);
  if (op.operands.empty()) {
    requireMutable(op, memory);
  } else {
    checkSharedAccess(op, op.tensor(), memory, true);
  }
  if (!memory.layout || memory.layout->inBits(kPartition) == 0) return;
  if (std::ranges::count(memory.layout->columns(kPartition), Word{0}) > 0) {
    op.note = "a piece spans the whole buffer, so all the data lies in the first partition";
  }
}

void checkLocalLoad(TypedOp& op) {
  op.expectCounts(2, 1);
  checkSharedAccess(op, op.result(), op.memory(), false);
}

void checkLocalStore(TypedOp& op) {
  op.expectCounts(2, 0);
  checkSharedAccess(op, op.tensor(), op.memory(), true);
  requireMutable(op, op.memory());
}

/// One copy takes neighbours in shared memory from one thread's registers.
void requireWholeWords(const Type& addresses, const Type& memory, std::string_view instruction) {
  if (!addresses.layout || !memory.layout || memory.bits == 0 ||
      memory.layout->outs().size() != memory.shape.size()) {
    return;
  }
  const Subspace inThread(addresses.layout->columns(kRegister));
  for (int bit = 0; memory.bits << bit < kAsyncCopyBits; ++bit) {
    bool held = bit < memory.layout->inBits(kOffset);
    const Coordinates next = held ? memory.layout->basis(kOffset, bit) : Coordinates();
    held = held && std::ranges::equal(next, memory.shape, std::less()) &&
           inThread.contains(addresses.layout->pack(next));
    demand(held, "{} copies 4 bytes or more, but a thread has only {} that lie together",
           instruction, (memory.bits << bit) / 8);
  }
}

/// CDNA's loads into LDS take one address for the warp, and put each lane's bytes after those of
/// the lane before. Triton moves a swizzle into the global addresses, so it does not count.
void requireOneRunForEachWarp(const Context& context, const Type& addresses, const Type& memory) {
  if (!addresses.layout || !memory.layout || memory.bits == 0 ||
      memory.layout->outs().size() != memory.shape.size()) {
    return;
  }
  Layout buffer = *memory.layout;
  if (const auto* swizzled = memory.encoding->as<SwizzledSharedEncoding>()) {
    SwizzledSharedEncoding flat = *swizzled;
    flat.maxPhase = 1;
    buffer = toLayout(Encoding(flat), buffer.shape(), memory.context);
  }
  const Layout& held = *addresses.layout;
  const auto liesAt = [&](Name in, int bit, int offsetBit) {
    return bit < held.inBits(in) && offsetBit < buffer.inBits(kOffset) &&
           held.basis(in, bit) == buffer.basis(kOffset, offsetBit);
  };
  int together = 0;
  while (liesAt(kRegister, together, together)) ++together;
  for (int bit = 0; bit < held.inBits(kLane); ++bit) {
    demand(liesAt(kLane, bit, together + bit),
           "a warp fills one run of the buffer, but lane {} holds {}, which is not {} elements on",
           1 << bit, toString(held.basis(kLane, bit)), std::int64_t{1} << (together + bit));
  }
  const std::int64_t bits = std::int64_t{memory.bits} << together;
  const int bytes = static_cast<int>(std::min<std::int64_t>(bits / 8, 64));
  demand(directLoadPitch(context.targetFor(held.inSize(kLane)), bytes) == bytes,
         "{} has no load into LDS of {} bits a lane", context.architecture, bits);
  for (const Padding& padding : paddingOf(*memory.encoding)) {
    demand(padding.interval >= held.inSize(kLane) << together,
           "a warp fills one run of {} elements, but padding comes after {}",
           held.inSize(kLane) << together, padding.interval);
  }
}

void checkRemoteStore(TypedOp& op) {
  op.expectCounts(3, 0);
  checkSharedAccess(op, op.tensor(), op.memory(0), true);
  requireMutable(op, op.memory(0));
  requireBarrier(op, op.memory(1));
  demand(op.context.blocks != 1, "st.async needs a cluster of two CTAs or more");
  requireWholeWords(op.tensor(), op.memory(0), "st.async");
}

/// Two fp4 elements share a byte along M or N in memory, and along K in registers.
void checkPackedTransposedLoad(TypedOp& op) {
  op.expectCounts(2, 1);
  const Type& result = op.result();
  const Type& memory = op.memory();
  const auto* operand = result.encoding ? result.encoding->as<DotOperandEncoding>() : nullptr;
  demand(operand != nullptr && memory.layout, "the op needs a shared and a dot_op encoding");
  requireSameElement(memory, result);
  const std::size_t k = result.shape.size() - 1 - operand->opIdx;
  const std::size_t own = result.shape.size() - 2 + operand->opIdx;
  Shape shape = result.shape;
  shape[k] *= 2;
  shape[own] /= 2;
  requireShape(memory, shape, "with its bytes packed the other way, the descriptor");
  const Layout buffer = bufferLayout(memory);
  demand(buffer.inBits(kOffset) > 0 && buffer.basis(kOffset, 0)[own] == 1,
         "the op transposes, so axis {} must be contiguous in memory", own);
}

/// Gather, scatter and atomics in shared memory: indices, and values and a mask beside them.
void checkIndexedAccess(TypedOp& op) {
  const Type& memory = op.memory();
  const bool reads = op.op.name.ends_with("gather");
  const Types tensors = op.operandsOf(Type::Kind::Tensor);
  const Type& values = op.results.empty() ? op.tensor(op.op.generic ? 0 : 1) : op.result();
  op.axis(memory.shape.size());
  demand(values.shape.size() == memory.shape.size(), "the indices need the descriptor's {} axes",
         memory.shape.size());
  requireSameElement(memory, values);
  for (const Type* tensor : tensors) requireSameLayout(values, *tensor, "the values", "an operand");
  demand(std::ranges::any_of(tensors, &Type::isInteger), "the indices must be integers");
  if (!reads) requireMutable(op, memory);
}

/// Between shared memory and a tensor of pointers, or of offsets from one pointer.
void checkAsyncCopy(TypedOp& op) {
  const Type& memory = op.memory();
  const Types tensors = op.operandsOf(Type::Kind::Tensor);
  const Type& addresses = op.tensor();
  requireCovered(addresses, memory);
  const auto pointer = std::ranges::find_if(op.operands, &Type::holdsPointers);
  if (pointer != op.operands.end()) requireSameElement(op.table.pointeeOf(**pointer), memory);
  demand(addresses.holdsPointers() == (op.op.name.find("buffer") == std::string_view::npos),
         "the addresses cannot be of {}", addresses.element);
  for (std::size_t i = 1; i < tensors.size(); ++i) {
    const bool mask = tensors[i]->element == "i1";
    requireSameLayout(addresses, *tensors[i], "the addresses", mask ? "the mask" : "the default");
    if (!mask) requireSameElement(*tensors[i], memory);
  }
  if (!op.op.name.ends_with("to_global")) requireMutable(op, memory);
  if (op.context.architecture.starts_with("sm_")) requireWholeWords(addresses, memory, "cp.async");
  // gfx1250 copies one byte, or whole words.
  if (op.context.architecture.starts_with("gfx125") && memory.bits > 8) {
    requireWholeWords(addresses, memory, "beyond single bytes, gfx1250");
  }
  // Triton makes such copies in any layout, and coalesces them in a later pass.
  if (op.context.allocated && op.context.architecture.starts_with("gfx9")) {
    requireOneRunForEachWarp(op.context, addresses, memory);
  }
}

constexpr Obligation kMovementOps[] = {
    {"ttg.convert_layout gluon.set_auto_layout", checkConvertLayout, 1, "force_warp_shuffle"},
    {"ttg.local_alloc", checkLocalAlloc, 0, "alignment"},
    {"ttg.local_load", checkLocalLoad, 1, "token"},
    {"ttg.local_store", checkLocalStore, 2, "", Spelling::Destination},
    {"ttng.async_shared_store", checkRemoteStore, 3, "", Spelling::Destination},
    {"amdg.local_load_packed_tranposed local_load_packed_transposed", checkPackedTransposedLoad, 1,
     "token"},
    {"ttg.local_gather local_scatter", checkIndexedAccess, 2, "axis token"},
    {"ttg.local_atomic_scatter_rmw", checkIndexedAccess, 3, kAnyAttribute, Spelling::AnyOrder},
    {"ttg.async_copy_global_to_local amdg.async_copy_local_to_global buffer_load_to_local",
     checkAsyncCopy, 2,
     "mask other stride into contiguity cache cacheModifier cachePolicy evict evictionPolicy "
     "isVolatile",
     Spelling::Destination},
};

}  // namespace

OpFamily movementOps() { return {kMovementOps}; }

}  // namespace layoutcheck::ttgir
