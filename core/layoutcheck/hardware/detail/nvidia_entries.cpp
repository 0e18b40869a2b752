#include <layoutcheck/hardware/detail/tensor_families.h>

#include <array>
#include <utility>

namespace layoutcheck::hardware {
namespace {

using enum ElementType;

/// A shape of mma or wgmma, with the oldest architecture that has it. E4M3, I8 and I4 stand for
/// each pair of the two formats of their kind.
struct MmaRow {
  int m;
  int k;
  ElementType input;
  ElementType output;
  int firstVersion;
  Product product = Product::Multiply;
};

constexpr std::array<MmaRow, 28> kDenseMmaRows{{
    {16, 8, F16, F16, 75},
    {16, 8, F16, F32, 75},
    {16, 16, F16, F16, 80},
    {16, 16, F16, F32, 80},
    {16, 8, BF16, F32, 80},
    {16, 16, BF16, F32, 80},
    {16, 4, TF32, F32, 80},
    {16, 8, TF32, F32, 80},
    {8, 4, F64, F64, 80},
    {16, 4, F64, F64, 90},
    {16, 8, F64, F64, 90},
    {16, 16, F64, F64, 90},
    {16, 16, E4M3, F16, 89},
    {16, 16, E4M3, F32, 89},
    {16, 32, E4M3, F16, 89},
    {16, 32, E4M3, F32, 89},
    {8, 16, I8, I32, 75},
    {16, 16, I8, I32, 80},
    {16, 32, I8, I32, 80},
    {8, 32, I4, I32, 75},
    {16, 32, I4, I32, 80},
    {16, 64, I4, I32, 80},
    {8, 128, B1, I32, 80},
    {16, 128, B1, I32, 80},
    {16, 256, B1, I32, 80},
    {8, 128, B1, I32, 75, Product::Xor},
    {16, 128, B1, I32, 80, Product::Xor},
    {16, 256, B1, I32, 80, Product::Xor},
}};

constexpr std::array<MmaRow, 13> kSparseMmaRows{{
    {16, 16, F16, F16, 80},
    {16, 16, F16, F32, 80},
    {16, 32, F16, F16, 80},
    {16, 32, F16, F32, 80},
    {16, 16, BF16, F32, 80},
    {16, 32, BF16, F32, 80},
    {16, 8, TF32, F32, 80},
    {16, 16, TF32, F32, 80},
    {16, 64, E4M3, F32, 89},
    {16, 32, I8, I32, 80},
    {16, 64, I8, I32, 80},
    {16, 64, I4, I32, 80},
    {16, 128, I4, I32, 80},
}};

/// All but the last also have a sparse form, with twice the K.
constexpr std::array<MmaRow, 8> kWgmmaRows{{
    {64, 16, F16, F16, 90},
    {64, 16, F16, F32, 90},
    {64, 16, BF16, F32, 90},
    {64, 8, TF32, F32, 90},
    {64, 32, E4M3, F16, 90},
    {64, 32, E4M3, F32, 90},
    {64, 32, I8, I32, 90},
    {64, 256, B1, I32, 90},
}};

std::vector<ElementType> formatsLike(ElementType type) {
  switch (type) {
    case E4M3: return {E4M3, E5M2};
    case I8: return {I8, U8};
    case I4: return {I4, U4};
    default: return {type};
  }
}

/// An entry for each pair of input types, with N = 8.
std::vector<CatalogEntry> entriesOfRow(const Target& target, const MmaRow& row, bool sparse) {
  if (target.version < row.firstVersion) return {};
  CatalogEntry entry;
  entry.target = target;
  entry.m = row.m;
  entry.n = 8;
  entry.k = row.k;
  entry.cType = entry.dType = row.output;
  entry.product = row.product;
  entry.sparse = sparse;
  std::vector<CatalogEntry> entries;
  for (const ElementType a : formatsLike(row.input))
    for (const ElementType b : formatsLike(row.input)) {
      entry.aType = a;
      entry.bType = b;
      entries.push_back(entry);
    }
  return entries;
}

/// Volta's mma.m8n8k4, which later architectures keep: four products, each by eight threads.
void addQuadPairMmas(std::vector<CatalogEntry>& entries, const Target& target) {
  for (const auto& [c, d] : {std::pair{F16, F16}, {F32, F32}, {F16, F32}})
    for (const char* variant : {"row.col", "row.row", "col.col", "col.row"}) {
      CatalogEntry entry = entriesOfRow(target, {8, 4, F16, d, 70}, false).front();
      entry.cType = c;
      entry.blocks = 4;
      entry.variant = variant;
      entries.push_back(std::move(entry));
    }
}

/// sm_120's forms with a `.kind`. A row of A has 256 bits, and the f8f6f4 kinds give each
/// element 8.
void addNarrowMmas(std::vector<CatalogEntry>& entries, const Target& target, bool sparse) {
  struct NarrowRow {
    ProductKind kind;
    ElementType output = F32;
    ElementType scale = E8M0;
    int scaleBlock = 32;
  };
  constexpr auto kRows = std::to_array<NarrowRow>({{ProductKind::F8F6F4},
                                                   {ProductKind::F8F6F4, F16},
                                                   {ProductKind::MXF8F6F4},
                                                   {ProductKind::MXF4},
                                                   {ProductKind::MXF4NVF4},
                                                   {ProductKind::MXF4NVF4, F32, E8M0, 16},
                                                   {ProductKind::MXF4NVF4, F32, UE4M3, 16}});
  const int density = sparse ? 2 : 1;
  for (const NarrowRow& row : kRows) {
    const int k = density * (isKindOfPairs(row.kind) ? 64 : 32);
    for (CatalogEntry& entry : entriesOfRow(target, {16, k, E2M1, row.output, 120}, sparse)) {
      entry.kind = row.kind;
      entry.scaled = isScaledKind(row.kind);
      entry.scaleType = row.scale;
      entry.elementsPerScale = density * row.scaleBlock;
      for (const ElementType a : inputTypesOf(row.kind))
        for (const ElementType b : inputTypesOf(row.kind)) {
          entry.aType = a;
          entry.bType = b;
          entries.push_back(entry);
        }
    }
  }
}

std::vector<CatalogEntry> mmaEntries(const Target& target) {
  std::vector<CatalogEntry> entries;
  const auto add = [&](const MmaRow& row, bool sparse) {
    for (CatalogEntry& entry : entriesOfRow(target, row, sparse))
      entries.push_back(std::move(entry));
  };
  for (const MmaRow& row : kDenseMmaRows) add(row, false);
  addQuadPairMmas(entries, target);
  for (const MmaRow& row : kSparseMmaRows) add(row, true);
  for (const bool sparse : {false, true}) addNarrowMmas(entries, target, sparse);
  return entries;
}

/// Floats take every multiple of 8 up to 256. Above 32, integers take only multiples of 16.
void addEachWgmmaWidth(std::vector<CatalogEntry>& entries, CatalogEntry entry) {
  entry.family = Family::Wgmma;
  entry.threads = 128;
  for (entry.n = 8; entry.n <= 256; entry.n += isFloat(entry.aType) || entry.n < 32 ? 8 : 16)
    entries.push_back(entry);
}

std::vector<CatalogEntry> wgmmaEntries(const Target& target) {
  std::vector<CatalogEntry> entries;
  for (const bool sparse : {false, true})
    for (MmaRow row : kWgmmaRows) {
      if (sparse && row.input == B1) continue;
      row.k *= sparse ? 2 : 1;
      for (CatalogEntry& entry : entriesOfRow(target, row, sparse))
        addEachWgmmaWidth(entries, std::move(entry));
    }
  return entries;
}

CatalogEntry movingEntry(const Target& target, Family family, ElementType type, bool transposed) {
  CatalogEntry entry;
  entry.target = target;
  entry.family = family;
  entry.aType = entry.bType = entry.cType = entry.dType = type;
  entry.transposed = transposed;
  return entry;
}

CatalogEntry copyEntry(const Target& target, Family family, int matrices, bool transposed) {
  CatalogEntry entry = movingEntry(target, family, F16, transposed);
  entry.m = entry.n = 8;
  entry.blocks = matrices;
  return entry;
}

/// Blackwell's copies of bytes. In memory each has rows of 16 bytes, as the others do.
void addByteCopies(std::vector<CatalogEntry>& entries, const Target& target, Family family) {
  const auto add = [&](int m, int n, int packedBits, int mostMatrices) {
    CatalogEntry entry = movingEntry(target, family, I8, /*transposed=*/m == 16);
    entry.m = m;
    entry.n = n;
    entry.packedBits = packedBits;
    for (entry.blocks = 1; entry.blocks <= mostMatrices; entry.blocks *= 2)
      entries.push_back(entry);
  };
  if (family == Family::Stmatrix) return add(16, 8, 0, 4);
  for (const int packedBits : {0, 6, 4}) add(16, 16, packedBits, 2);
  for (const int packedBits : {6, 4}) add(8, 16, packedBits, 4);
}

std::vector<CatalogEntry> copyEntries(const Target& target, Family family) {
  std::vector<CatalogEntry> entries;
  for (const bool transposed : {false, true})
    for (const int matrices : {1, 2, 4})
      entries.push_back(copyEntry(target, family, matrices, transposed));
  if (target.version >= kBlackwell) addByteCopies(entries, target, family);
  return entries;
}

/// An atom is eight lines, each as long as the swizzle, or 16 bytes with none. tcgen05 reads
/// MN-major elements of 32 bits from one atom alone, of four lines.
std::vector<CatalogEntry> atomEntries(const Target& target) {
  std::vector<CatalogEntry> entries;
  for (const bool mnMajor : {false, true})
    for (const int swizzleBytes : {0, 32, 64, 128})
      for (const ElementType type : {I8, F16, TF32}) {
        CatalogEntry entry = movingEntry(target, Family::SharedAtom, type, mnMajor);
        const int line = (swizzleBytes == 0 ? 16 : swizzleBytes) * 8 / bitWidth(type);
        entry.m = mnMajor ? line : 8;
        entry.k = mnMajor ? 8 : line;
        entry.threads = target.version < kBlackwell ? 128 : 1;
        entry.swizzleBytes = swizzleBytes;
        if (target.version >= kBlackwell && mnMajor && type == TF32) {
          if (swizzleBytes != 128) continue;
          entry.swizzleUnitBytes = 32;
          entry.k = 4;
        }
        entries.push_back(std::move(entry));
      }
  return entries;
}

}  // namespace

bool isArchitectureSpecific(const CatalogEntry& entry) {
  return entry.target.series == Series::Sm &&
         (entry.traits().lastVersion || entry.kind != ProductKind::None ||
          (!entry.multiplies() && bitWidth(entry.aType) < 16));
}

std::vector<CatalogEntry> nvidiaEntries(const Target& target, Family family) {
  if (traitsOf(family).usesTensorMemory) return tensorEntries(target, family);
  if (family == Family::Mma) return mmaEntries(target);
  if (family == Family::Wgmma) return wgmmaEntries(target);
  if (family == Family::SharedAtom) return atomEntries(target);
  if (family == Family::Ldmatrix || family == Family::Stmatrix) return copyEntries(target, family);
  if (family == Family::Movmatrix) return {copyEntry(target, family, 1, true)};
  if (family == Family::Dot)
    return {dotEntry(target, I8, I8), dotEntry(target, I8, U8), dotEntry(target, U8, I8),
            dotEntry(target, U8, U8)};
  return {};
}

}  // namespace layoutcheck::hardware
