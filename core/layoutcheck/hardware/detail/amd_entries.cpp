#include <layoutcheck/hardware/detail/families.h>

#include <fmt/format.h>

#include <array>

namespace layoutcheck::hardware {
namespace {

using enum ElementType;

/// The MFMAs of one type that put the same number of elements in a lane. That number and a tile
/// fix K. Here E4M3 stands for the four pairs of 8-bit floats.
struct MfmaGroup {
  ElementType type;
  int perLane;
  int firstVersion;
  int lastVersion;
  bool multiBlock;  ///< also as 2, 4 and 16 blocks of 32x32, 16x16 and 4x4
  bool sparse;      ///< from CDNA3 on, also with a sparse A and twice the K
};

constexpr std::array<MfmaGroup, 12> kMfmaGroups{{
    {F32, 1, 1, 4, true, false},
    {TF32, 2, 3, 3, false, false},
    {F16, 4, 1, 4, true, true},
    {F16, 8, 4, 4, false, true},
    {BF16, 2, 1, 2, true, false},
    {BF16, 4, 2, 4, true, true},
    {BF16, 8, 4, 4, false, true},
    // CDNA3 dropped the one-block forms of these; see `addMfmaGroup`.
    {I8, 4, 1, 4, true, false},
    {I8, 8, 3, 4, false, true},
    {I8, 16, 4, 4, false, true},
    {E4M3, 8, 3, 4, false, true},
    // The dense forms of this one are the f8f6f4 instructions.
    {E4M3, 16, 4, 4, false, true},
}};

CatalogEntry amdEntry(const Target& target, Family family, int size, int k, ElementType input,
                      ElementType output) {
  CatalogEntry entry;
  entry.target = target;
  entry.family = family;
  entry.m = entry.n = size;
  entry.k = k;
  entry.lanes = entry.threads = target.lanes;
  entry.aType = entry.bType = input;
  entry.cType = entry.dType = output;
  return entry;
}

/// Adds `entry`, or if it is for E4M3, its form for each pair of the target's 8-bit floats.
void addFloatPairs(std::vector<CatalogEntry>& entries, CatalogEntry entry) {
  if (entry.aType != E4M3) {
    entries.push_back(std::move(entry));
    return;
  }
  const bool fnuz = entry.target.series == Series::Cdna && entry.target.version == 3;
  const std::array formats{fnuz ? E4M3Fnuz : E4M3, fnuz ? E5M2Fnuz : E5M2};
  for (const ElementType a : formats)
    for (const ElementType b : formats) {
      entry.aType = a;
      entry.bType = b;
      entries.push_back(entry);
    }
}

void addMfmaGroup(std::vector<CatalogEntry>& entries, const Target& target,
                  const MfmaGroup& group) {
  const auto add = [&](int size, int blockCount, bool sparse) {
    const int k = group.perLane * target.lanes / (size * blockCount) * (sparse ? 2 : 1);
    CatalogEntry entry =
        amdEntry(target, Family::Mfma, size, k, group.type, isFloat(group.type) ? F32 : I32);
    entry.blocks = blockCount;
    entry.sparse = sparse;
    addFloatPairs(entries, std::move(entry));
  };
  const bool dropped = group.type == I8 && group.perLane == 4 && target.version >= 3;
  const bool sparseOnly = group.type == E4M3 && group.perLane == 16;
  for (const int size : {32, 16, 4}) {
    if (group.multiBlock) add(size, target.lanes / size, false);
    if (size > 4 && !dropped && !sparseOnly) add(size, 1, false);
    if (size > 4 && group.sparse && target.version >= 3) add(size, 1, true);
  }
}

CatalogEntry mixedEntry(const Target& target, Family family, int size, int k, ElementType a,
                        ElementType b) {
  CatalogEntry entry = amdEntry(target, family, size, k, a, F32);
  entry.bType = b;
  entry.variant = fmt::format("{}.{}", typeName(a), typeName(b));
  entry.mixedFormats = true;
  return entry;
}

void addMixedFormats(std::vector<CatalogEntry>& entries, const Target& target) {
  constexpr int kPerLane = 32;
  for (const bool scaled : {false, true})
    for (const int size : {32, 16})
      for (const ElementType a : kMixedFormats)
        for (const ElementType b : kMixedFormats) {
          CatalogEntry entry =
              mixedEntry(target, Family::Mfma, size, kPerLane * target.lanes / size, a, b);
          entry.scaled = scaled;
          entries.push_back(std::move(entry));
        }
}

std::vector<CatalogEntry> mfmaEntries(const Target& target) {
  std::vector<CatalogEntry> entries;
  for (const MfmaGroup& group : kMfmaGroups)
    if (group.firstVersion <= target.version && target.version <= group.lastVersion)
      addMfmaGroup(entries, target, group);
  if (target.version >= 2) {
    entries.push_back(amdEntry(target, Family::Mfma, 16, 4, F64, F64));
    entries.push_back(amdEntry(target, Family::Mfma, 4, 4, F64, F64));
    entries.back().blocks = 4;
  }
  if (target.version >= 4) addMixedFormats(entries, target);
  return entries;
}

/// Each WMMA of RDNA is 16x16 and runs in both wave sizes. RDNA4 has each in a sparse form too.
struct WmmaRow {
  ElementType input;
  ElementType output;
  int k;
  int firstVersion;
};

constexpr std::array<WmmaRow, 8> kWmmaRows{{
    {F16, F32, 16, 3},
    {BF16, F32, 16, 3},
    {F16, F16, 16, 3},
    {BF16, BF16, 16, 3},
    {I8, I32, 16, 3},
    {I4, I32, 16, 3},
    {I4, I32, 32, 4},
    {E4M3, F32, 16, 4},
}};

std::vector<CatalogEntry> wmmaEntries(const Target& target) {
  std::vector<CatalogEntry> entries;
  for (const bool sparse : {false, true})
    for (const WmmaRow& row : kWmmaRows) {
      if (target.version < (sparse ? 4 : row.firstVersion)) continue;
      for (const int lanes : {32, 64}) {
        CatalogEntry entry =
            amdEntry(target, Family::Wmma, 16, sparse ? 2 * row.k : row.k, row.input, row.output);
        entry.lanes = entry.threads = lanes;
        entry.sparse = sparse;
        addFloatPairs(entries, std::move(entry));
      }
    }
  return entries;
}

/// gfx1250 shares no form with RDNA4, and runs only in waves of 32.
struct WideWmmaRow {
  ElementType input;
  ElementType output;
  int k;
  bool sparse;  ///< also with a sparse A and twice the K
};

constexpr std::array<WideWmmaRow, 10> kWideWmmaRows{{
    {F32, F32, 4, false},
    {F16, F32, 32, true},
    {BF16, F32, 32, true},
    {F16, F16, 32, true},
    {BF16, BF16, 32, true},
    {I8, I32, 64, true},
    {E4M3, F32, 64, true},
    {E4M3, F16, 64, true},
    {E4M3, F32, 128, false},
    {E4M3, F16, 128, false},
}};

/// Adds `entry` without scales, and with one for each 32 and each 16 elements. Two 4-bit operands
/// may also have the scales of NVFP4.
void addScaledForms(std::vector<CatalogEntry>& entries, CatalogEntry entry) {
  entries.push_back(entry);
  entry.scaled = true;
  for (const int elementsPerScale : {32, 16})
    for (const ElementType type : {E8M0, UE4M3}) {
      if (type == UE4M3 && (entry.aType != E2M1 || entry.bType != E2M1)) continue;
      CatalogEntry& form = entries.emplace_back(entry);
      form.elementsPerScale = elementsPerScale;
      form.scaleType = type;
      if (!entry.mixedFormats) form.variant = typeName(type);
      if (entry.mixedFormats && type != E8M0) form.variant += fmt::format(".{}", typeName(type));
    }
}

std::vector<CatalogEntry> wideWmmaEntries(const Target& target) {
  std::vector<CatalogEntry> entries;
  for (const bool sparse : {false, true})
    for (const WideWmmaRow& row : kWideWmmaRows) {
      if (sparse && !row.sparse) continue;
      CatalogEntry entry =
          amdEntry(target, Family::Wmma, 16, sparse ? 2 * row.k : row.k, row.input, row.output);
      entry.sparse = sparse;
      addFloatPairs(entries, entry);
      // The sparse form of this one is left out: its D is bf16 in AMD's guide, and f32 in LLVM.
      if (row.output != BF16 || sparse) continue;
      entry.cType = F32;
      entries.push_back(std::move(entry));
    }
  for (const ElementType a : kMixedFormats)
    for (const ElementType b : kMixedFormats)
      addScaledForms(entries, mixedEntry(target, Family::Wmma, 16, 128, a, b));
  CatalogEntry tall = amdEntry(target, Family::Wmma, 16, 128, E2M1, F32);
  tall.m = 32;
  addScaledForms(entries, std::move(tall));
  return entries;
}

}  // namespace

CatalogEntry dotEntry(const Target& target, ElementType a, ElementType b) {
  CatalogEntry entry = amdEntry(target, Family::Dot, 1, 4, a, I32);
  entry.bType = b;
  entry.lanes = entry.threads = 1;
  return entry;
}

std::vector<CatalogEntry> amdEntries(const Target& target, Family family) {
  if (family == Family::Mfma) return mfmaEntries(target);
  if (family == Family::Wmma)
    return isGfx1250(target) ? wideWmmaEntries(target) : wmmaEntries(target);
  if (family == Family::Dot) return {dotEntry(target, I8, I8)};
  return amdLoadEntries(target, family);
}

}  // namespace layoutcheck::hardware
