// The entries, names and layouts of AMD's transposing and direct-to-LDS loads.
#include <layoutcheck/hardware/detail/bases.h>
#include <layoutcheck/hardware/detail/families.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::hardware {
namespace {

/// A transposing load gives each of these columns to one lane in 16.
constexpr int kTransposedColumns = 16;

CatalogEntry amdLoadEntry(const Target& target, Family family, ElementType type, int m, int n) {
  CatalogEntry entry;
  entry.target = target;
  entry.family = family;
  entry.m = m;
  entry.n = n;
  entry.lanes = entry.threads = target.lanes;
  entry.aType = entry.bType = entry.cType = entry.dType = type;
  entry.transposed = family != Family::LoadToLds;
  return entry;
}

int elementsInLane(const CatalogEntry& entry) { return entry.m * entry.n / entry.lanes; }
int bitsInLane(const CatalogEntry& entry) { return elementsInLane(entry) * bitWidth(entry.aType); }

std::vector<CatalogEntry> transposingEntries(const Target& target, Family family) {
  using enum ElementType;
  std::vector<CatalogEntry> entries;
  for (const ElementType type : {F16, U8, E2M3, E2M1}) {
    const int bits = bitWidth(type);
    if (bits < 8 && target.series == Series::Rdna && !isGfx1250(target)) break;
    const int perLane = bits < 8 ? 16 : bits == 16 && target.series == Series::Cdna ? 4 : 8;
    entries.push_back(amdLoadEntry(
        target, family, type, perLane * target.lanes / kTransposedColumns, kTransposedColumns));
  }
  return entries;
}

std::vector<CatalogEntry> directEntries(const Target& target) {
  using enum ElementType;
  std::vector<CatalogEntry> entries;
  for (const auto& [type, count] : {std::pair(U8, 1), {F16, 1}, {F32, 1}, {F32, 3}, {F32, 4}})
    if (count == 1 || target.version >= 4)
      entries.push_back(amdLoadEntry(target, Family::LoadToLds, type, target.lanes, count));
  return entries;
}

std::string directLoadName(const CatalogEntry& entry, char sign) {
  const int bits = bitWidth(entry.aType);
  if (bits < 32) return fmt::format("global_load_lds_{}{}", sign, bits == 8 ? "byte" : "short");
  return entry.n == 1 ? "global_load_lds_dword" : fmt::format("global_load_lds_dwordx{}", entry.n);
}

/// "ds_load_tr16_b128". RDNA4 leaves out the element's width.
std::string transposingStem(const CatalogEntry& entry, bool namesWidth) {
  const bool reads = entry.target.series == Series::Cdna;
  return fmt::format("{}_{}_tr{}_b{}", entry.traits().readsGlobal ? "global" : "ds",
                     reads ? "read" : "load",
                     namesWidth ? std::to_string(bitWidth(entry.aType)) : "", bitsInLane(entry));
}

/// Lanes give the addresses of a few rows, then of the rest of those rows, then of further rows. If
/// a lane takes a whole row, the bit between goes to the rows of lanes 16 to 31 instead.
Counting addressingLanes(const CatalogEntry& entry) {
  const int perLane = elementsInLane(entry);
  const Counting along = columns(kTransposedColumns / perLane, perLane);
  if (entry.target.series == Series::Cdna) return along + rows(entry.m);
  const int bits = bitWidth(entry.aType);
  const int first = bits == 6 || bits == 8 ? 4 : 8;
  const Counting upper = rows(2, perLane);
  const Counting further = rows(perLane / first, first);
  return rows(first) + (along.cells.empty() ? upper + further : along + further + upper);
}

}  // namespace

std::vector<CatalogEntry> amdLoadEntries(const Target& target, Family family) {
  return family == Family::LoadToLds ? directEntries(target) : transposingEntries(target, family);
}

std::string amdLoadName(const CatalogEntry& entry) {
  if (!entry.transposed) return directLoadName(entry, 'u');
  if (entry.target.series == Series::Cdna)
    return fmt::format("ds_read_b{}_tr_b{}", bitsInLane(entry), bitWidth(entry.aType));
  return transposingStem(entry, isGfx1250(entry.target));
}

ToolNames amdLoadToolNames(const CatalogEntry& entry) {
  if (!entry.transposed)
    return {entry.name, "llvm.amdgcn.global.load.lds", "__builtin_amdgcn_global_load_lds"};
  const int bits = bitWidth(entry.aType);
  // gfx1250 shares RDNA4's two intrinsics.
  std::string intrinsic = transposingStem(entry, !entry.traits().readsGlobal || bits < 8);
  std::ranges::replace(intrinsic, '_', '.');
  const bool rdna4 = entry.target.series == Series::Rdna && !isGfx1250(entry.target);
  const int unit = bits == 16 ? 16 : 32;
  return {entry.name, "llvm.amdgcn." + intrinsic,
          fmt::format("__builtin_amdgcn_{}_v{}i{}", transposingStem(entry, !rdna4),
                      bitsInLane(entry) / unit, unit)};
}

std::vector<std::string> amdLoadSpellings(const CatalogEntry& entry) {
  // All direct loads share an intrinsic, which takes the size as an argument.
  if (!entry.transposed) return {entry.name, directLoadName(entry, 's')};
  const ToolNames names = amdLoadToolNames(entry);
  std::vector<std::string> spellings{entry.name, names.intrinsic, names.builtin};
  if (bitWidth(entry.aType) == 16) {
    for (const char* type : {"f16", "bf16"})
      spellings.push_back(names.builtin.substr(0, names.builtin.rfind("i16")) + type);
  }
  return spellings;
}

void deriveAmdLoadLayouts(Instruction& load) {
  const auto operand = [&](std::string_view name, Storage storage, Fragment fragment) {
    Operand made = makeOperand(load, name, load.aType, {{"row", load.m}, {"col", load.n}},
                               std::move(fragment));
    made.storage = storage;
    made.slots = elementsInLane(load);
    return made;
  };
  const int perLane = elementsInLane(load);
  if (load.transposed) {
    load.operands = {
        operand("R", Storage::Registers,
                {.slots = rows(perLane),
                 .threads = columns(kTransposedColumns) + rows(load.m / perLane, perLane)}),
        operand("memory", Storage::RowAddresses,
                {.slots = columns(perLane), .threads = addressingLanes(load)})};
    return;
  }
  const Fragment byLane{.slots = columns(perLane), .threads = rows(load.lanes)};
  load.operands = {operand("destination", Storage::LaneOrder, byLane),
                   operand("memory", Storage::RowAddresses, byLane)};
  load.operands.front().slotBits = 32;
}

}  // namespace layoutcheck::hardware
