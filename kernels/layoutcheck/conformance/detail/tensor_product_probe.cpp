#include <layoutcheck/conformance/detail/matmul_data.h>
#include <layoutcheck/conformance/detail/tensor_probes.h>
#include <layoutcheck/emit/shared_tiles.h>
#include <layoutcheck/emulate/instruction.h>
#include <layoutcheck/hardware/catalog.h>

#include <algorithm>

namespace layoutcheck::conformance {
namespace {

/// K-major. A K of 96 is known to work only under the widest swizzle.
Instruction usualAtom(const Instruction& product) {
  const bool longK = !isPowerOfTwo(product.k);
  return sharedAtom(longK ? 128 : 0, std::max(8, bitWidth(product.bType)));
}

class TensorProductProbe final : public TensorProbe {
 public:
  TensorProductProbe(MatmulPlan plan, const SharedTiling& tiling) : plan_(std::move(plan)) {
    const Instruction& product = operation_.instruction = plan_.instruction;
    const Instruction atom = tiling.atom ? *tiling.atom : usualAtom(product);
    const InstructionDescriptor fields{.product = product,
                                       .transposeA = plan_.x.shared && atom.transposed,
                                       .transposeB = atom.transposed,
                                       .sparsitySelector = plan_.selector,
                                       .scaleByteA = product.scaleSelectorA.byte,
                                       .scaleByteB = product.scaleSelectorB.byte};
    operation_.instructionDescriptor = encodeInstructionDescriptor(fields);
    operation_.sharedA = plan_.x.shared;
    operation_.accumulates = plan_.accumulate.has_value();

    const auto stage = [&](emit::TiledMatrix& tiled, int lines, const SharedReading& reading) {
      tiled = emit::tileAtoms(atom, lines / product.ctas, reading, tiling.kStep,
                              operation_.sharedBytes);
      return encodeSharedDescriptor(
          emit::describeAtoms(atom, tiled.start, tiled.mnStride, tiled.kStride));
    };
    operation_.descriptorOfB = stage(tiledB_, product.n, readingOfB(fields));
    if (plan_.x.shared) operation_.descriptorOfA = stage(tiledA_, product.m, readingOfA(fields));

    // After D, each of the others gets the most columns that it can need, from a multiple of that.
    constexpr int kMostColumns = 16;
    operation_.columnOfA = (product.d().slots + kMostColumns - 1) / kMostColumns * kMostColumns;
    operation_.columnOfMetadata = operation_.columnOfA + kMostColumns;
    operation_.columnOfScalesOfA = operation_.columnOfMetadata + kMostColumns;
    operation_.columnOfScalesOfB = operation_.columnOfScalesOfA + kMostColumns;
    reserveColumns(operation_.columnOfScalesOfB + kMostColumns);
  }

  std::optional<std::string> trial(const Bench& bench, std::mt19937_64& random) const override {
    const MatmulData data = drawMatmulData(plan_, random);
    const Instruction& product = plan_.instruction;
    TensorImages images = drawImages(random);
    for (const MatmulRole role : {MatmulRole::ScaleX, MatmulRole::ScaleY}) {
      if (!product.scaled) break;
      for (const MatmulSite& site : matmulSites(product, role))
        put(images, role, site, encode(product.scaleType, 1));
    }
    ElementBits c(data.expected.size(), kUnwritten);
    for (const MatmulMap& map : matmulMaps(plan_)) {
      const bool stores = map.role == MatmulRole::Store;
      if (stores) run(bench, images);
      const ElementBits& source = sourceOf(map, data);
      const Operand& d = product.d();
      for (const MatmulSite& site : matmulSites(product, map.role, plan_.selector)) {
        const std::int64_t at = map.shape.offsetOf(map.table->at(site.thread, site.slot));
        if (stores) {
          c[at] = readBits(images.tensor.data(), firstBitOf(d, 0, site.thread, site.slot), d.bits);
        } else {
          put(images, map.role, site, source[at]);
        }
      }
    }
    return compareMatmul(plan_, data, c);
  }

 private:
  void put(TensorImages& images, MatmulRole role, const MatmulSite& site,
           std::uint64_t bits) const {
    const Instruction& product = plan_.instruction;
    // A whole slot is written, so that its padding is zero.
    const auto inTensor = [&](const Operand& operand, int column) {
      writeBits(images.tensor.data(), firstBitOf(operand, column, site.thread, site.slot),
                operand.slotBits, bits << operand.firstBit);
    };
    const auto inShared = [&](const emit::TiledMatrix& tiled, int lines, int mn, int k,
                              ElementType type) {
      const int share = lines / product.ctas;
      const std::size_t depth = tiled.bits.size() / share;
      writeBits(images.shared.data(),
                std::int64_t{8} * operation_.sharedBytes * (mn / share) +
                    tiled.bits[mn % share * depth + k],
                bitWidth(type), bits);
    };
    const int row = site.cell.row;
    const int column = site.cell.column;
    switch (role) {
      case MatmulRole::X: return inTensor(product.a(), operation_.columnOfA);
      case MatmulRole::SharedX: return inShared(tiledA_, product.m, row, column, product.aType);
      case MatmulRole::SharedY: return inShared(tiledB_, product.n, column, row, product.bType);
      case MatmulRole::ScaleX:
        return inTensor(product.operand("scale_A"), operation_.columnOfScalesOfA);
      case MatmulRole::ScaleY:
        return inTensor(product.operand("scale_B"), operation_.columnOfScalesOfB);
      case MatmulRole::Metadata:
        return inTensor(product.sparsity->metadata, operation_.columnOfMetadata);
      default: return inTensor(product.c(), 0);
    }
  }

  MatmulPlan plan_;
  emit::TiledMatrix tiledA_;
  emit::TiledMatrix tiledB_;
};

}  // namespace

std::unique_ptr<Probe> tensorProductProbe(MatmulPlan plan, const SharedTiling& tiling) {
  return std::make_unique<TensorProductProbe>(std::move(plan), tiling);
}

}  // namespace layoutcheck::conformance
