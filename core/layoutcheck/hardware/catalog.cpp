#include <layoutcheck/hardware/catalog.h>

#include <layoutcheck/hardware/detail/bases.h>
#include <layoutcheck/hardware/detail/families.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <set>
#include <utility>

namespace layoutcheck {
namespace {

bool isAmdEntry(const CatalogEntry& entry) { return entry.target.vendor() == Vendor::Amd; }

std::vector<CatalogEntry> unnamedEntries(const Target& target, Family family) {
  if (!hasFamily(target, family)) return {};
  return target.vendor() == Vendor::Amd ? hardware::amdEntries(target, family)
                                        : hardware::nvidiaEntries(target, family);
}

void giveName(CatalogEntry& entry) {
  entry.name = isAmdEntry(entry) ? hardware::amdName(entry) : hardware::nvidiaName(entry);
}

}  // namespace

std::string hardware::shapeName(const CatalogEntry& entry) {
  return isAmdEntry(entry) ? fmt::format("{}x{}x{}", entry.m, entry.n, entry.k)
                           : fmt::format("m{}n{}k{}", entry.m, entry.n, entry.k);
}

std::vector<CatalogEntry> catalogEntries(const Target& target, Family family) {
  std::vector<CatalogEntry> entries = unnamedEntries(target, family);
  for (CatalogEntry& entry : entries) giveName(entry);
  return entries;
}

std::vector<CatalogEntry> catalogEntries(const Target& target) {
  std::vector<CatalogEntry> entries;
  for (const FamilyTraits& traits : allFamilies()) {
    for (CatalogEntry& entry : catalogEntries(target, traits.family))
      entries.push_back(std::move(entry));
  }
  return entries;
}

std::vector<CatalogEntry> catalogEntries() {
  std::vector<CatalogEntry> entries;
  std::set<std::string> nvidiaTitles;
  for (const Target& target : allTargets()) {
    for (CatalogEntry& entry : catalogEntries(target)) {
      if (isAmdEntry(entry) || nvidiaTitles.insert(entry.title()).second) {
        entries.push_back(std::move(entry));
      }
    }
  }
  return entries;
}

Instruction makeInstruction(const CatalogEntry& entry) {
  Instruction instruction{entry};
  if (entry.family == Family::Dot) {
    instruction.operands = hardware::multiplyOperands(entry, {.slots = hardware::columns(4)},
                                                      {.slots = hardware::rows(4)}, {}, {});
  } else if (isAmdEntry(entry)) {
    hardware::deriveAmdLayouts(instruction);
  } else {
    hardware::deriveNvidiaLayouts(instruction);
  }
  hardware::ToolNames names =
      isAmdEntry(entry) ? hardware::amdToolNames(entry) : hardware::nvidiaToolNames(entry);
  instruction.opcode = std::move(names.opcode);
  instruction.intrinsic = std::move(names.intrinsic);
  instruction.builtin = std::move(names.builtin);
  instruction.provenance = provenanceOf(entry);
  return instruction;
}

std::optional<Instruction> matchInstruction(const Target& target, const InstructionQuery& query) {
  for (CatalogEntry& entry : unnamedEntries(target, query.family)) {
    if (entry.m == query.m && entry.n == query.n && entry.k == query.k &&
        entry.aType == query.aType && entry.bType == query.bType && entry.dType == query.dType &&
        entry.sparse == query.sparse && entry.blocks == 1) {
      giveName(entry);
      return makeInstruction(entry);
    }
  }
  return std::nullopt;
}

Instruction sharedAtom(int swizzleBytes, int elementBits, bool mnMajor) {
  for (CatalogEntry& entry : unnamedEntries(findTarget("sm_90"), Family::SharedAtom)) {
    if (entry.swizzleBytes == swizzleBytes && bitWidth(entry.aType) == elementBits &&
        entry.transposed == mnMajor) {
      giveName(entry);
      return makeInstruction(entry);
    }
  }
  throw Error(fmt::format(
      "wgmma has no shared-memory atom with a {}-byte swizzle and {}-bit elements: swizzles are "
      "0, 32, 64 or 128 bytes, and elements 8, 16 or 32 bits",
      swizzleBytes, elementBits));
}

Instruction atomReader(const CatalogEntry& atom, int n, bool sparse) {
  const Family family = hasFamily(atom.target, Family::Wgmma) ? Family::Wgmma : Family::TensorMma;
  // sm_103 multiplies no integers.
  const bool floats = family == Family::TensorMma && atom.aType == ElementType::I8;
  const ElementType type = floats ? ElementType::E4M3 : atom.aType;
  for (CatalogEntry& entry : unnamedEntries(atom.target, family)) {
    if (entry.usesTensorMemory() && entry.ctas == 1 && entry.m == 128)
      entry.n = n;
    else if (entry.usesTensorMemory())
      continue;
    if (entry.n == n && entry.sparse == sparse && entry.aType == type && entry.bType == type &&
        bitWidth(entry.dType) == 32) {
      giveName(entry);
      return makeInstruction(entry);
    }
  }
  throw Error(fmt::format("no instruction with N = {} reads {}", n, atom.name));
}

std::optional<std::string> orderedMetadataName(const CatalogEntry& entry) {
  if (entry.family != Family::Mma || !entry.sparse || entry.kind != ProductKind::None)
    return std::nullopt;
  return std::string(entry.name).insert(std::string_view("mma.sp").size(), "::ordered_metadata");
}

}  // namespace layoutcheck
