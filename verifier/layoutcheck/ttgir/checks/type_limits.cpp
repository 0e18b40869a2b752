// Types that have a sound layout, but that Triton's verifier refuses.
#include <layoutcheck/ttgir/checks/typed_op.h>

#include <algorithm>

namespace layoutcheck::ttgir {
namespace {

/// Whether a basis is zero, or sets one bit of one coordinate.
bool isSingleStep(const PerDim& basis) {
  int bits = 0;
  for (const std::int64_t step : basis) bits += std::popcount(static_cast<Word>(step));
  return bits <= 1;
}

/// Zero bases aside.
bool hasRepeats(BasisList bases) {
  std::erase_if(bases, [](const PerDim& basis) { return basis == PerDim(basis.size()); });
  std::ranges::sort(bases);
  return std::ranges::adjacent_find(bases) != bases.end();
}

BasisList basesOf(const LinearEncoding& linear) {
  BasisList bases = linear.registers;
  for (const BasisList* more : {&linear.lanes, &linear.warps, &linear.blocks}) {
    bases.insert(bases.end(), more->begin(), more->end());
  }
  return bases;
}

/// Triton cuts a linear encoding down to a smaller tensor by dropping whole bases, largest first.
void checkShrinking(const TypedOp& op, const Encoding& encoding, Shape shape) {
  if (const auto* slice = encoding.as<SliceEncoding>()) {
    shape.insert(shape.begin() + slice->dim, 1);
    return checkShrinking(op, slice->parent, std::move(shape));
  }
  const auto* linear = encoding.as<LinearEncoding>();
  if (!linear || linear->generic) return;
  const BasisList bases = basesOf(*linear);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto beyond = [&](const PerDim& basis) { return basis[axis] >= shape[axis]; };
    const auto mixed = [&](const PerDim& basis) { return std::popcount(Word(basis[axis])) > 1; };
    op.requireUnless(std::ranges::none_of(bases, beyond) || std::ranges::none_of(bases, mixed),
                     TritonReleases::upTo(4),
                     "a linear encoding cannot be cut short along an axis whose bits it mixes");
  }
}

void checkLinear(const TypedOp& op, const LinearEncoding& linear) {
  if (linear.generic) return;
  const BasisList bases = basesOf(linear);
  op.requireUnless(std::ranges::all_of(bases, isSingleStep), TritonReleases::upTo(7),
                   "each basis of a linear encoding must set one bit at most");
  op.requireUnless(!hasRepeats(bases), TritonReleases::upTo(6),
                   "a linear encoding must not have one basis twice");
}

void checkWmma(const TypedOp& op, const AmdWmmaEncoding& wmma) {
  const std::int64_t m = wmma.instrShape[0];
  const std::int64_t k = wmma.instrShape[2];
  const bool exists = wmma.version < 3 ? k == 16 || (k == 32 && wmma.version == 2)
                                       : k == 64 || k == 128 || (m == 16 && (k == 4 || k == 32));
  op.requireUnless(exists, {}, "this version of WMMA has no such instrShape");
  op.requireUnless(m == 16, TritonReleases::from(8), "a WMMA has 16 rows");
  op.requireUnless(wmma.version > 1 || !wmma.transposed, TritonReleases::from(6),
                   "version 1 of WMMA cannot be transposed");
}

void checkEncoding(const TypedOp& op, const Encoding& encoding) {
  encoding.visit([&](const auto& parameters) {
    if constexpr (requires { parameters.parent; }) checkEncoding(op, parameters.parent);
    if constexpr (requires { parameters.cga; }) {
      op.requireUnless(
          std::ranges::all_of(parameters.cga, isSingleStep) && !hasRepeats(parameters.cga), {},
          "each bit of a CTA's index must set a bit of its own, or none");
    }
  });
  if (const auto* linear = encoding.as<LinearEncoding>()) checkLinear(op, *linear);
  if (const auto* wmma = encoding.as<AmdWmmaEncoding>()) checkWmma(op, *wmma);
  if (const auto* blocks = encoding.as<TensorMemoryEncoding>(); blocks && blocks->twoCtas) {
    op.requireUnless(!blocks->cga.empty() && blocks->cga[0] == PerDim{1, 0},
                     TritonReleases::upTo(7),
                     "with twoCTAs, the first basis of CGALayout must be [1, 0]");
  }
}

}  // namespace

void checkTritonLimits(const TypedOp& op, const Type& type) {
  if (!type.layout) return;
  checkEncoding(op, *type.encoding);
  if (!type.isMemory()) return checkShrinking(op, *type.encoding, type.shape);
  if (const auto* blocks = type.encoding->as<TensorMemoryEncoding>()) {
    const auto splitsRows = [](const PerDim& basis) { return basis[0] != 0; };
    op.requireUnless(
        type.shape.end()[-2] >= blocks->blockM << std::ranges::count_if(blocks->cga, splitsRows),
        {}, "a view of tensor memory has whole blocks of rows");
    const std::int64_t columns =
        type.allocation.back() >>
        std::ranges::count_if(blocks->cga, [](const PerDim& basis) { return basis[1] != 0; });
    op.requireUnless(columns >= blocks->blockN, TritonReleases::upTo(4) | TritonReleases::from(8),
                     "an allocation of tensor memory has whole blocks of columns");
  }
  // Until Triton 3.6 nvmma_shared need not print its rank.
  op.requireUnless(std::ssize(type.shape) <= type.encoding->rank() + 1,
                   TritonReleases::upTo(type.encoding->as<NvmmaSharedEncoding>() ? 6 : 5),
                   "a buffer may have only one axis more than its encoding");
}

}  // namespace layoutcheck::ttgir
