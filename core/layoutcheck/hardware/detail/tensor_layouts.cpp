// The operands of tcgen05, read off the formulas of tensor_memory.h.
#include <layoutcheck/hardware/detail/bases.h>
#include <layoutcheck/hardware/detail/tensor_families.h>
#include <layoutcheck/hardware/tensor_memory.h>
#include <layoutcheck/support/error.h>

#include <algorithm>
#include <bit>
#include <functional>

namespace layoutcheck::hardware {
namespace {

using PlaceOfCell = std::function<TensorPlace(const Cell&)>;

/// Puts an operand, whose `slotBits` are set, in tensor memory. Each of `steps` must lead to one
/// bit of the lane or the slot. The other bits hold copies, or nothing.
void placeInTensorMemory(Operand& operand, int ctas, const Counting& steps,
                         const PlaceOfCell& placeOf) {
  const auto holderOf = [&](const Cell& cell) {
    const TensorPlace place = placeOf(cell);
    return Holder{place.cta * kTensorLanes + place.lane,
                  (32 * place.column + place.bit) / operand.slotBits};
  };
  const TensorPlace origin = placeOf({});
  operand.storage = Storage::TensorMemory;
  operand.activeThreads = ctas * kTensorLanes;
  operand.firstBit = origin.bit % operand.slotBits;
  operand.first = holderOf({});
  operand.slots =
      1 + static_cast<int>(
              holderOf({operand.blocks() - 1, operand.rows() - 1, operand.columns() - 1}).slot);
  operand.threadBases.assign(floorLog2(operand.activeThreads), {});
  operand.slotBases.assign(std::bit_width(static_cast<unsigned>(operand.slots - 1)), {});
  operand.fixed = {(operand.activeThreads - 1) & ~origin.copies,
                   (std::int64_t{1} << operand.slotBases.size()) - 1};
  for (const Cell& step : steps.cells) {
    const Holder holder = holderOf(step);
    const std::int64_t slot = holder.slot - operand.first.slot;
    if (!isPowerOfTwo(holder.thread + slot) || (holder.thread != 0 && slot != 0) ||
        (slot & operand.first.slot) != 0) {
      throw Error(
          "with this selector the scales run on into a second word, which the catalog's "
          "operands cannot show");
    }
    (slot == 0 ? operand.threadBases[floorLog2(holder.thread)]
               : operand.slotBases[floorLog2(slot)]) = step;
    operand.fixed = {operand.fixed.thread & ~holder.thread, operand.fixed.slot & ~slot};
  }
}

void leaveToDescriptor(Operand& operand) {
  operand.storage = Storage::Descriptor;
  operand.slots = operand.activeThreads = 0;
}

Sparsity tensorSparsity(const CatalogEntry& product) {
  const bool tf32 = product.kind == ProductKind::TF32;
  const int unit = isKindOfPairs(product.kind) ? 2 : 1;
  const int k = storedK(product);
  Operand metadata =
      makeOperand(product, "metadata", product.aType, {{"m", product.m}, {"k_stored", k}}, {});
  metadata.bits = metadata.slotBits = tf32 ? 4 : 2;
  placeInTensorMemory(metadata, product.ctas, rows(product.m) + columns(k / unit, unit),
                      [&](const Cell& at) { return metadataPlace(product, at.row, at.column); });
  return {.groupSize = tf32 ? 2 : 4 * unit,
          .elementsPerField = unit,
          .selectors = tf32 || product.kind == ProductKind::F16 ? 2 : 1,
          .metadata = metadata};
}

void addTensorScales(Instruction& mma) {
  const int groups = mma.k / mma.elementsPerScale;
  Operand ofA = makeOperand(mma, "scale_A", mma.scaleType, {{"m", mma.m}, {"k_group", groups}}, {});
  placeInTensorMemory(ofA, mma.ctas, rows(mma.m) + columns(groups), [&](const Cell& at) {
    return scalePlaceOfA(mma, at.row, at.column, mma.scaleSelectorA.byte);
  });
  Operand ofB = makeOperand(mma, "scale_B", mma.scaleType, {{"k_group", groups}, {"n", mma.n}}, {});
  placeInTensorMemory(ofB, mma.ctas, rows(groups) + columns(mma.n), [&](const Cell& at) {
    TensorPlace place = scalePlaceOfB(mma, at.column, at.row, mma.scaleSelectorB.byte);
    place.copies |= (mma.ctas - 1) * kTensorLanes;
    return place;
  });
  mma.operands.push_back(std::move(ofA));
  mma.operands.push_back(std::move(ofB));
}

void deriveTensorProduct(Instruction& mma) {
  mma.operands = multiplyOperands(mma, {}, {}, {}, {});
  const int width = columnsOfAccumulator(mma);
  for (Operand& operand : mma.operands) {
    const bool input = operand.name == "A" || operand.name == "B";
    if (!input) operand.slotBits = 32;
    if (input && padsElements(mma.kind)) operand.slotBits = 8;
    if (operand.name == "B") {
      leaveToDescriptor(operand);
    } else if (input) {
      placeInTensorMemory(operand, mma.ctas, rows(mma.m) + columns(storedK(mma)),
                          [&](const Cell& at) { return inputPlace(mma, at.row, at.column); });
    } else {
      placeInTensorMemory(operand, mma.ctas,
                          rows(mma.m) + columns(width) + columns(mma.n / width, width),
                          [&](const Cell& at) { return accumulatorPlace(mma, at.row, at.column); });
    }
  }
  if (mma.scaled) addTensorScales(mma);
  if (mma.sparse) mma.sparsity = tensorSparsity(mma);
}

/// Elements are named by their place. The two accesses of 16x32bx2 are blocks, and `memory` shows
/// the second right after the first.
void deriveTensorAccess(Instruction& access) {
  const bool packed = bitWidth(access.aType) == 16;
  const auto cellOf = [&](int thread, int index) {
    const TensorPlace place = accessPlace(access.tensorShape, thread, index, packed, access.n);
    return Cell{place.column / access.n, place.lane, place.column % access.n};
  };
  Fragment registers{.slots = columns(packed ? 2 : 1), .threads = {}};
  for (int index = 1; index < accessRegisters(access.tensorShape, access.repeats); index *= 2)
    registers.slots.cells.push_back(cellOf(0, index));
  for (int thread = 1; thread < access.lanes; thread *= 2)
    registers.threads.cells.push_back(cellOf(thread, 0));

  const auto operand = [&](std::string_view name, const Fragment& fragment) {
    const Dimension lane{"lane", access.m};
    const Dimension column{"column", access.n};
    return access.blocks == 1
               ? makeOperand(access, name, access.aType, {lane, column}, fragment)
               : makeOperand(access, name, access.aType, {{"half", 2}, lane, column}, fragment);
  };
  access.operands = {
      operand("R", registers),
      operand("memory", {columns(access.n) + blocks(access.blocks), rows(access.m)})};
  access.operands.back().storage = Storage::TensorMemory;
  access.operands.back().slotBits = 32;
}

void deriveTensorCopy(Instruction& copy) {
  for (const std::string_view name : {"memory", "destination"}) {
    const Dimension row{"row", copy.m};
    const Dimension column{"col", copy.n};
    copy.operands.push_back(
        copy.ctas == 1 ? makeOperand(copy, name, copy.aType, {row, column}, {})
                       : makeOperand(copy, name, copy.aType, {{"cta", 2}, row, column}, {}));
    if (copy.packedBits != 0) copy.operands.back().bits = copy.packedBits;
  }
  leaveToDescriptor(copy.operands[0]);
  placeInTensorMemory(copy.operands[1], copy.ctas,
                      blocks(copy.ctas) + rows(copy.m) + columns(copy.n), [&](const Cell& at) {
                        TensorPlace place = copyPlace(copy.tensorShape, at.row, at.column);
                        place.cta = at.block;
                        place.bit += bitInByte(copy.packedBits);
                        return place;
                      });
}

}  // namespace

void deriveTensorLayouts(Instruction& instruction) {
  if (instruction.multiplies())
    deriveTensorProduct(instruction);
  else if (instruction.family == Family::TensorCopy)
    deriveTensorCopy(instruction);
  else
    deriveTensorAccess(instruction);
}

}  // namespace layoutcheck::hardware
