// AMD's ops: buffer accesses, tiles in registers, and scaled conversions.
#include <layoutcheck/ttir/gpu/shared_memory.h>

#include <layoutcheck/ttir/ops/access.h>
#include <layoutcheck/ttir/ops/elementwise.h>
#include <layoutcheck/ttir/ops/products.h>
#include <layoutcheck/ttir/ops/shapes.h>

#include <algorithm>

namespace layoutcheck::ttir {
namespace {

/// The pointer is operand `base`, and the offsets follow it. A mask and a default are the tensors
/// after those. An offset has no sign, so a negative one is beyond the buffer: that access is
/// dropped, and reads as 0.
Addresses bufferAt(const Step& step, int base) {
  const Tensor& offsets = step.tensor(base + 1);
  Addresses addresses{advanced(step, step.tensor(base), offsets),
                      compare(step, program::kGreater | program::kEqual, offsets,
                              Tensor::filled(offsets.element(), {}))};
  addresses.other = Tensor::filled({*addresses.pointers.element().pointee}, {});
  std::vector<Tensor> rest = step.all<Tensor>(base + 2);
  std::erase_if(rest, [](const Tensor& each) { return each.rank() == 0; });
  if (rest.empty() || rest[0].element().bits() != 1) return addresses;
  addresses.mask = applyToIntegers(step, Opcode::And, false, {*addresses.mask, rest[0]});
  if (rest.size() > 1) addresses.other = select(step, rest[0], *addresses.other, rest[1]);
  return addresses;
}

void loadFromBuffer(Step& step) { step.give(loadFrom(step, bufferAt(step, 0))); }
void storeToBuffer(Step& step) { storeTo(step, bufferAt(step, 1), step.tensor(0)); }

void updateBuffer(Step& step) {
  if (step.op.generic) step.unmodelled("a buffer atomic in the generic form");
  step.give(updateAt(step, bufferAt(step, 1), step.tensor(0)));
}

void copyBufferToShared(Step& step) {
  writeView(step, step.view(step.op.generic ? 0 : step.count() - 1),
            loadFrom(step, bufferAt(step, step.op.generic ? 1 : 0)));
}

void extractSlice(Step& step) {
  const std::optional<Tensor> part =
      sliceWithin(step.tensor(0), step.numbers("static_offsets"), step.resultType().shape);
  step.require(part.has_value(), "its slice does not lie in its tensor");
  step.give(*part);
}

/// The parts fill the result in row-major order.
void concatenateTiles(Step& step) {
  const std::vector<Tensor> parts = step.all<Tensor>();
  const Shape &shape = step.resultType().shape, &tile = step.tensor(0).shape();
  step.require(shape.size() == tile.size() && std::ssize(parts) * sizeOf(tile) == sizeOf(shape) &&
                   std::ranges::count(parts, tile, &Tensor::shape) == std::ssize(parts),
               "its parts do not fill its result");
  Shape grid, order;
  for (std::size_t d = 0; d < tile.size(); ++d) {
    step.require(shape[d] % tile[d] == 0, "its parts do not fill its result");
    grid.push_back(shape[d] / tile[d]);
    order.insert(order.end(),
                 {static_cast<std::int64_t>(d), std::ssize(tile) + static_cast<std::int64_t>(d)});
  }
  grid.insert(grid.end(), tile.begin(), tile.end());
  step.give(stacked(parts, 0).reshaped(grid).transposed(order).reshaped(shape));
}

/// Each scale is an E8M0, as a byte or as the exponent of a bf16, and covers a block along `axis`.
Tensor scaledUp(const Step& step, const Tensor& elements, Tensor scales, int axis) {
  step.require(
      scales.rank() == elements.rank() && elements.shape()[axis] % scales.shape()[axis] == 0,
      "its scales do not fit its elements");
  if (!isFloat(scales.element().type)) scales = scales.as({Scalar::E8M0});
  scales = convert(step, scales, Scalar::F32);
  Shape shape = scales.shape(), strides = scales.strides();
  shape.insert(shape.begin() + axis + 1, elements.shape()[axis] / shape[axis]);
  strides.insert(strides.begin() + axis + 1, 0);
  step.require(sizeOf(shape) == elements.size(), "its scales do not fit its elements");
  return convert(step,
                 apply(step, Opcode::Multiply,
                       {convert(step, elements, Scalar::F32),
                        scales.view(shape, strides).reshaped(elements.shape())}),
                 step.resultType().element.type);
}

/// Its scales have K last, also for B.
void upcastMxfp(Step& step) {
  const int rank = step.tensor(0).rank();
  step.require(rank >= 2 && step.tensor(1).rank() == rank, "it needs matrices");
  const bool isB = step.resultType().text.find("opIdx = 1") != std::string_view::npos;
  const int axis = isB ? rank - 2 : rank - 1;
  step.give(scaledUp(step, asScaledType(step, step.tensor(0), "fp_type", axis),
                     step.tensor(1).transposed(movingAxis(rank, rank - 1, axis)), axis));
}

void upcastScaledFp4(Step& step) {
  const int axis = step.axis(step.tensor(0).rank());
  step.give(scaledUp(step, unpackedFp4(step, step.tensor(0), axis), step.tensor(1), axis));
}

void upcastScaledFp8(Step& step) {
  step.require(step.tensor(0).rank() > 0, "it needs a tensor");
  step.give(scaledUp(step, step.tensor(0), step.tensor(1), step.tensor(0).rank() - 1));
}

void threadNumber(Step& step) {
  step.give(Tensor::filled({}, step.unknowable(Scalar::U32, "the number of a thread")));
}

void schedule(Step&) {}

constexpr OpRow kAmdOps[] = {
    {"amdg.buffer_load", loadFromBuffer},
    {"amdg.buffer_store", storeToBuffer},
    {"amdg.buffer_atomic_rmw", updateBuffer},
    {"amdg.buffer_load_to_local", copyBufferToShared},
    {"amdg.extract_slice", extractSlice, true},
    {"amdg.concat", concatenateTiles, true},
    {"amdg.in_thread_transpose", passOn, true},
    {"amdg.upcast_mxfp", upcastMxfp, true},
    {"ttg.upcast_mxfp", upcastMxfp, true},
    {"amdg.scaled_upcast_fp4", upcastScaledFp4, true},
    {"amdg.scaled_upcast_fp8", upcastScaledFp8, true},
    {"rocdl.workitem.id.x", threadNumber, true},
    {"gpu.thread_id", threadNumber, true},
    {"ttg.warp_id", threadNumber, true},
    {"amdg.async_wait", schedule},
    {"amdg.memory_counter_wait", schedule},
    {"amdg.cond_barrier", schedule},
    {"amdg.instruction_sched_hint", schedule},
    {"rocdl.s.setprio", schedule},
    {"rocdl.s.barrier", schedule},
    {"rocdl.s.waitcnt", schedule},
    {"rocdl.barrier", schedule},
    {"rocdl.iglp.opt", schedule},
    {"rocdl.sched.barrier", schedule},
    {"rocdl.sched.group.barrier", schedule},
};

}  // namespace

OpRows amdOps() { return kAmdOps; }

}  // namespace layoutcheck::ttir
