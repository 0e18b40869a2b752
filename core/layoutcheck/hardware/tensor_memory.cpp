#include <layoutcheck/hardware/tensor_memory.h>

#include <layoutcheck/hardware/detail/tensor_families.h>

#include <algorithm>
#include <array>

namespace layoutcheck {
namespace {

struct TensorShapeRow {
  std::string_view name;
  int rows;
  int bytes;
};

/// In the order of TensorShape.
constexpr auto kTensorShapes = std::to_array<TensorShapeRow>({
    {"", 0, 0},
    {"32x32b", 32, 4},
    {"16x64b", 16, 8},
    {"16x128b", 16, 16},
    {"16x256b", 16, 32},
    {"16x32bx2", 16, 4},
    {"128x256b", 128, 32},
    {"128x128b", 128, 16},
    {"64x128b.warpx2::02_13", 64, 16},
    {"64x128b.warpx2::01_23", 64, 16},
    {"32x128b.warpx4", 32, 16},
    {"4x256b", 4, 32},
});

const TensorShapeRow& rowOfShape(TensorShape shape) {
  return kTensorShapes.at(static_cast<std::size_t>(shape));
}

constexpr int kEveryQuarter = 32 | 64;

TensorPlace atBit(TensorPlace place, int bitInLane) {
  place.column = bitInLane / 32;
  place.bit = bitInLane % 32;
  return place;
}

/// The lanes that work on row `m`. Where a CTA has fewer than 128 rows, either the other lanes work
/// on the same rows for other columns of B, or each quarter leaves half of its lanes alone.
TensorPlace lanesOfRow(const CatalogEntry& product, int m) {
  const int rowsPerCta = product.m / product.ctas;
  const int row = m % rowsPerCta;
  if (usesHalfOfLanes(product))
    return {.cta = m / rowsPerCta, .lane = row % 16 + row / 16 * kTensorLanesPerWarp};
  return {.cta = m / rowsPerCta, .lane = row, .copies = kTensorLanes - rowsPerCta};
}

/// A column holds the scales of 32 lines, four to a word. Only a K of 96 runs on into a second
/// word, which comes after the columns of 128 lines, or of 256.
TensorPlace scalePlace(int line, int lines, int byte) {
  const int columnsPerWord = lines > kTensorLanes ? 8 : 4;
  return {.lane = line % kTensorLanesPerWarp,
          .column = line / kTensorLanesPerWarp + byte / 4 * columnsPerWord,
          .bit = byte % 4 * 8,
          .copies = kEveryQuarter};
}

}  // namespace

std::string_view tensorShapeName(TensorShape shape) { return rowOfShape(shape).name; }

std::optional<TensorShape> findTensorShape(std::string_view name) {
  for (std::size_t i = 1; i < kTensorShapes.size(); ++i)
    if (kTensorShapes[i].name == name) return static_cast<TensorShape>(i);
  return std::nullopt;
}

int tensorShapeRows(TensorShape shape) { return rowOfShape(shape).rows; }

int tensorShapeBytes(TensorShape shape) { return rowOfShape(shape).bytes; }

int accessRegisters(TensorShape shape, int repeats) {
  return repeats * std::max(1, tensorShapeBytes(shape) / 8);
}

TensorPlace accessPlace(TensorShape shape, int thread, int index, bool packed, int splitColumns) {
  const int quad = thread / 4;
  const auto at = [packed](int lane, int word, int firstColumn = 0) {
    return TensorPlace{.lane = lane, .column = firstColumn + (packed ? 2 * word : word)};
  };
  switch (shape) {
    case TensorShape::Access16x64b: return at(quad + thread % 2 * 8, thread / 2 % 2 + index * 2);
    case TensorShape::Access16x128b: return at(quad + index % 2 * 8, thread % 4 + index / 2 * 4);
    case TensorShape::Access16x256b:
      return at(quad + index / 2 % 2 * 8, index % 2 + thread % 4 * 2 + index / 4 * 8);
    case TensorShape::Access16x32bx2: return at(thread % 16, index, thread / 16 * splitColumns);
    default: return at(thread, index);
  }
}

TensorPlace copyPlace(TensorShape shape, int row, int byte) {
  TensorPlace place = atBit({.lane = row}, 8 * byte);
  if (shape == TensorShape::Copy4x256b) place.lane = row * kTensorLanesPerWarp;
  if (shape == TensorShape::Copy32x128b) place.copies = kEveryQuarter;
  if (shape == TensorShape::Copy64x128bWarps02) place.copies = 64;
  if (shape == TensorShape::Copy64x128bWarps01) {
    place.lane = row % 32 + row / 32 * 64;
    place.copies = 32;
  }
  return place;
}

bool usesHalfOfLanes(const CatalogEntry& product) {
  return product.m / product.ctas == 64 && !product.weightStationary &&
         (product.ctas == 1 || product.sparse);
}

int hardware::columnsOfAccumulator(const CatalogEntry& product) {
  return usesHalfOfLanes(product) ? product.n : product.n * product.m / product.ctas / kTensorLanes;
}

TensorPlace accumulatorPlace(const CatalogEntry& product, int m, int n) {
  const int columns = hardware::columnsOfAccumulator(product);
  const TensorPlace row = lanesOfRow(product, m);
  return {.cta = row.cta,
          .lane = row.lane + n / columns * (product.m / product.ctas),
          .column = n % columns};
}

TensorPlace inputPlace(const CatalogEntry& product, int m, int k) {
  const int bits = bitWidth(product.aType);
  return atBit(lanesOfRow(product, m),
               padsElements(product.kind) ? 8 * k + bitInByte(bits) : bits * k);
}

TensorPlace metadataPlace(const CatalogEntry& product, int m, int k, int selector) {
  if (product.kind != ProductKind::F16 && product.kind != ProductKind::TF32)
    return atBit(lanesOfRow(product, m), hardware::isKindOfPairs(product.kind) ? k / 2 * 2 : 2 * k);
  // As in mma.sp, rows 8 apart share a word. So a row's 32 bits lie in two lanes, 8 apart.
  const int bitInRow = k * bitWidth(product.aType) / 8;
  TensorPlace place = lanesOfRow(product, m & ~8);
  place.lane += bitInRow / 16 * 8;
  return atBit(place, 32 * selector + m / 8 % 2 * 16 + bitInRow % 16);
}

TensorPlace scalePlaceOfA(const CatalogEntry& product, int m, int index, int firstByte) {
  const int rowsPerCta = product.m / product.ctas;
  TensorPlace place = scalePlace(m % rowsPerCta, rowsPerCta, firstByte + index);
  place.cta = m / rowsPerCta;
  return place;
}

TensorPlace scalePlaceOfB(const CatalogEntry& product, int n, int index, int firstByte) {
  return scalePlace(n, product.n, firstByte + index);
}

}  // namespace layoutcheck
