#include <fmt/format.h>
#include <layoutcheck/ttgir/checks/buffer_layout.h>
#include <layoutcheck/ttgir/checks/matrix_addressing.h>

#include <algorithm>

namespace layoutcheck::ttgir {
namespace {

constexpr int kAtomRows = 8;
/// A row of an atom without a swizzle.
constexpr int kCoreRowBytes = 16;
/// The bit of an offset that tells padding from data.
constexpr int kPaddingBit = 3;

std::optional<Word> offsetAlong(const StoredMatrix& matrix, std::size_t axis, std::int64_t index) {
  Word offset = 0;
  for (std::size_t bit = 0; index >> bit != 0; ++bit) {
    if ((index >> bit & 1) == 0) continue;
    if (bit >= matrix.steps[axis].size() || !matrix.steps[axis][bit]) return std::nullopt;
    offset ^= *matrix.steps[axis][bit];
  }
  return offset;
}

bool hasAtoms(const StoredMatrix& matrix, const Shape& tile, std::size_t contiguous,
              int swizzleBytes) {
  const std::int64_t width = std::max(swizzleBytes, kCoreRowBytes) * 8 / matrix.bits;
  const std::size_t strided = 1 - contiguous;
  const Layout atom = toLayout(
      Encoding(NvmmaSharedEncoding{.swizzleBytes = swizzleBytes, .elementBits = matrix.bits}),
      {kAtomRows, width});
  for (int bit = 0; bit < atom.inBits(kOffset); ++bit) {
    const Coordinates cell = atom.basis(kOffset, bit);
    const std::optional<Word> row = offsetAlong(matrix, strided, cell[0]);
    const std::optional<Word> column = offsetAlong(matrix, contiguous, cell[1]);
    if (!row || !column || (*row ^ *column) != Word{1} << bit) return false;
  }
  const auto stepsEvenly = [&](std::size_t axis, std::int64_t first) {
    for (std::int64_t step = first; step < matrix.shape[axis]; step *= 2) {
      const std::optional<Word> offset = offsetAlong(matrix, axis, step);
      if (offset && *offset % (kAtomRows * width) != 0) return false;
      if (step >= tile[axis]) continue;
      if (!offset || *offset == 0 ||
          *offset != *offsetAlong(matrix, axis, first) * (step / first)) {
        return false;
      }
    }
    return true;
  };
  return stepsEvenly(strided, kAtomRows) && stepsEvenly(contiguous, width);
}

StoredMatrix storedMatrixOf(const Type& memory) {
  const Layout buffer = bufferLayout(memory);
  const LinearSolver offsets(buffer.columns(kOffset));
  StoredMatrix matrix{{}, memory.shape, memory.bits};
  for (const std::size_t axis : {0, 1}) {
    Coordinates step(2);
    for (step[axis] = 1; step[axis] < buffer.outs()[axis].size(); step[axis] *= 2) {
      matrix.steps[axis].push_back(offsets.solve(buffer.pack(step)));
    }
  }
  return matrix;
}

}  // namespace

bool StoredMatrix::isAddressable(const Shape& tile, std::size_t contiguous) const {
  return std::ranges::any_of(std::array{0, 32, 64, 128}, [&](int swizzleBytes) {
    return hasAtoms(*this, tile, contiguous, swizzleBytes);
  });
}

std::size_t contiguousAxis(const Type& memory) {
  const Layout buffer = bufferLayout(memory);
  return buffer.inBits(kOffset) > 0 && buffer.basis(kOffset, 0)[0] != 0 ? 0 : 1;
}

bool isFp4Padded(const Type& memory) {
  if (const auto* blocks = memory.encoding->as<TensorMemoryEncoding>()) return blocks->fp4Padded;
  const std::span<const Word> offsets = memory.layout->columns(kOffset);
  return memory.bits == 8 && std::ssize(offsets) > kPaddingBit && offsets[kPaddingBit] == 0;
}

bool requireAddressable(const Factor& factor, Shape tile, std::string_view instruction) {
  const Type& type = factor.type;
  const auto* nvmma = type.encoding->as<NvmmaSharedEncoding>();
  demand(type.isMemory() && (nvmma || type.encoding->as<SharedLinearEncoding>()),
         "{} reads {} from nvmma_shared or shared_linear memory, not {}", instruction,
         factor.name(), type.encoding->name());
  if (nvmma && !nvmma->leadingOffset && nvmma->elementBits != type.bits) {
    refute(fmt::format("{} is swizzled for {}-bit elements, but holds {}", factor.name(),
                       nvmma->elementBits, type.element));
  }
  StoredMatrix matrix = storedMatrixOf(type);
  const std::size_t contiguous = contiguousAxis(type);
  std::vector<std::optional<Word>>& steps = matrix.steps[contiguous];
  if (isFp4Padded(type) && std::ssize(steps) >= kPaddingBit) {
    // To a descriptor, the padding is more bytes of the row.
    steps.insert(steps.begin() + kPaddingBit, Word{1} << kPaddingBit);
    matrix.shape[contiguous] *= 2;
    tile[contiguous] *= 2;
  }
  demand(matrix.isAddressable(tile, contiguous),
         "no matrix descriptor can address {}: it is not made of evenly spaced atoms of 8 rows",
         factor.name());
  return contiguous == factor.kAxis();
}

}  // namespace layoutcheck::ttgir
