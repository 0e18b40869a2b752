// Hopper's product of a warp group, which reads B, and perhaps A, straight from shared memory.
#include <fmt/format.h>
#include <layoutcheck/ttgir/checks/buffer_layout.h>
#include <layoutcheck/ttgir/checks/matrix_addressing.h>

namespace layoutcheck::ttgir {
namespace {

constexpr int kWarpGroupRows = 64;
constexpr int kLeastColumns = 8;
constexpr int kMostColumns = 256;

void checkSharedFactor(const Factor& factor, const Shape& tile, const Type& result) {
  const bool kMajor = requireAddressable(factor, tile, "wgmma");
  demand(!isFp4Padded(factor.type), "wgmma reads {} without fp4Padded", factor.name());
  demand(kMajor || factor.type.bits == 16,
         "wgmma transposes only 16-bit elements, so {} must have K contiguous", factor.name());
  checkWarpsHaveTheirPart(factor, result);
}

void checkRegisterFactor(const Type& a, const Type& result) {
  const DotOperandEncoding& operand = asOperand({a, 0});
  demand(operand.parent.as<NvidiaMmaEncoding>() != nullptr, "the parent of A is not nvidia_mma");
  // B lies in memory in plain K order, so A is not free to choose another.
  demand(operand.kWidth == 0 || operand.kWidth == kRegisterBits / a.bits,
         "wgmma reads A with kWidth {}, not {}", kRegisterBits / a.bits, operand.kWidth);
  checkWarpsHaveTheirPart({a, 0}, result);
}

}  // namespace

void checkWgmma(const TypedOp& op, const Type& a, const Type& b, const Type& result) {
  const auto* wgmma = result.encoding->as<NvidiaMmaEncoding>();
  demand(wgmma && wgmma->versionMajor == 3 && result.shape.size() == 2,
         "wgmma needs a result of rank 2 with an nvidia_mma encoding of version 3");
  demand(wgmma->warpsPerCta[0] % 4 == 0, "wgmma needs warps in groups of four along M");
  const Shape share{sizeInOneCta(result, 0), sizeInOneCta(result, 1)};
  demand(share[0] >= kWarpGroupRows && share[1] >= kLeastColumns,
         "wgmma makes at least 64x8, not {}", shapeText(share));
  const std::int64_t n = wgmma->instrShape[1];
  const std::int64_t k = wgmma->instrShape[2];
  demand(a.bits >= 8 && a.bits <= 32 && k == kInstructionRowBits / a.bits,
         "no wgmma on {} has K = {}", a.element, k);
  demand(n >= kLeastColumns && n <= kMostColumns, "no wgmma has N = {}", n);
  demand(n <= share[1], "the instruction makes {} columns, but the result has only {}", n,
         share[1]);
  demand(k <= a.shape[1], "the instruction reads {} along K, but A has only {}", k, a.shape[1]);
  checkInstructionTypes(a, b, result);
  checkTarget(op.context, result, a.bits);
  checkSharedFactor({b, 1}, {k, n}, result);
  if (a.isMemory()) {
    checkSharedFactor({a, 0}, {kWarpGroupRows, k}, result);
  } else {
    checkRegisterFactor(a, result);
  }
}

}  // namespace layoutcheck::ttgir
