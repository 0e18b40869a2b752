// Moves random bits through tcgen05.ld, st or cp. Each element must keep its coordinates, and every
// word that holds none must keep its value.
#include <layoutcheck/conformance/detail/tensor_probes.h>
#include <layoutcheck/emit/shared_tiles.h>
#include <layoutcheck/emulate/instruction.h>
#include <layoutcheck/hardware/catalog.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::conformance {
namespace {

using Image = std::vector<std::uint32_t> TensorImages::*;

/// An element's first bit in the source's image, and in the destination's.
struct ElementMove {
  Cell cell;
  std::int64_t from = 0;
  std::int64_t to = 0;
};

class TensorCopyProbe final : public TensorProbe {
 public:
  TensorCopyProbe(Instruction instruction, bool spoilt) {
    operation_.instruction = std::move(instruction);
    Operand claimed = operation_.instruction.destination();
    if (spoilt) std::swap(claimed.threadBases[0], claimed.threadBases[1]);
    bits_ = claimed.bits;
    if (operation_.registers() == 0) {
      planCopy(claimed);
    } else {
      planAccess(claimed);
    }
  }

  std::optional<std::string> trial(const Bench& bench, std::mt19937_64& random) const override {
    const TensorImages before = drawImages(random);
    TensorImages after = before;
    run(bench, after);
    std::vector<bool> written(before.tensor.size());
    for (const auto& [cell, from, to] : moves_) {
      if (destination_ == &TensorImages::tensor) written[to / 32] = true;
      const std::uint64_t wanted = readBits((before.*source_).data(), from, bits_);
      const std::uint64_t found = readBits((after.*destination_).data(), to, bits_);
      if (found == wanted) continue;
      return fmt::format("element {} is {:#x}, but should be {:#x}",
                         toString(operation_.instruction.source().coordinates(cell)), found,
                         wanted);
    }
    for (std::size_t at = 0; at < written.size(); ++at) {
      if (written[at] || after.tensor[at] == before.tensor[at]) continue;
      return fmt::format("lane {}, column {} has changed, though it gets no element",
                         at / operation_.columns, at % operation_.columns);
    }
    return std::nullopt;
  }

 private:
  void planCopy(const Operand& claimed) {
    const Instruction& copy = operation_.instruction;
    const SharedReading reading = readingOfCopy(copy.tensorShape, copy.packedBits);
    const Instruction atom = sharedAtom(0, 8);
    const emit::TiledMatrix tiled =
        emit::tileAtoms(atom, copy.m, reading, 0, operation_.sharedBytes);
    operation_.descriptorOfB = encodeSharedDescriptor(
        emit::describeAtoms(atom, tiled.start, tiled.mnStride, tiled.kStride));
    source_ = &TensorImages::shared;
    claimed.forEachSlot([&](int lane, int slot, const Cell& cell) {
      moves_.push_back({cell,
                        std::int64_t{8} * operation_.sharedBytes * cell.block +
                            tiled.bits[cell.row * copy.n + cell.column],
                        firstBitOf(claimed, 0, lane, slot) + claimed.firstBit});
    });
  }

  void planAccess(const Operand& claimed) {
    const Instruction& access = operation_.instruction;
    const Operand& source = access.source();
    reserveColumns(access.blocks * access.n);
    (source.storage == Storage::Registers ? source_ : destination_) = &TensorImages::registers;
    const auto offsetOf = [&](const Cell& cell) {
      return (cell.block * access.m + cell.row) * access.n + cell.column;
    };
    for (int warp = 0; warp < kTensorLanes / kTensorLanesPerWarp; ++warp) {
      const auto bitOf = [&](const Operand& operand, int thread, int slot) -> std::int64_t {
        if (operand.storage == Storage::TensorMemory)
          return firstBitOf(operand, 0, operation_.firstLaneOfWarp(warp) + thread, slot);
        return 32 * (warp * access.lanes + thread) * operand.registers() + slot * operand.slotBits;
      };
      std::vector<std::int64_t> origins(access.blocks * access.m * access.n);
      source.forEachSlot([&](int thread, int slot, const Cell& cell) {
        origins[offsetOf(cell)] = bitOf(source, thread, slot);
      });
      claimed.forEachSlot([&](int thread, int slot, const Cell& cell) {
        moves_.push_back({cell, origins[offsetOf(cell)], bitOf(claimed, thread, slot)});
      });
    }
  }

  Image source_ = &TensorImages::tensor;
  Image destination_ = &TensorImages::tensor;
  int bits_ = 0;
  std::vector<ElementMove> moves_;
};

}  // namespace

std::unique_ptr<Probe> tensorCopyProbe(Instruction instruction, bool spoilt) {
  return std::make_unique<TensorCopyProbe>(std::move(instruction), spoilt);
}

}  // namespace layoutcheck::conformance
