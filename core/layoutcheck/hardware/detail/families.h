#pragma once

#include <layoutcheck/hardware/instruction.h>

#include <array>
#include <string>
#include <vector>

/// What each vendor's files give the catalog: the entries that exist (`*_entries.cpp`), their
/// names (`*_names.cpp`) and their layouts (`*_layouts.cpp`).
namespace layoutcheck::hardware {

/// Versions of NVIDIA's architectures.
inline constexpr int kHopper = 90;
inline constexpr int kBlackwell = 100;

/// AMD calls gfx1250 CDNA 5, but its instructions and its waves of 32 descend from RDNA 4.
inline constexpr int kGfx1250 = 5;
inline bool isGfx1250(const Target& target) {
  return target.series == Series::Rdna && target.version >= kGfx1250;
}

/// The formats of the f8f6f4 instructions, in the order of their CBSZ and BLGP codes.
inline constexpr std::array kMixedFormats{ElementType::E4M3, ElementType::E5M2, ElementType::E2M3,
                                          ElementType::E3M2, ElementType::E2M1};

/// For a family that the target has. Entries come without `name`, which `amdName` and `nvidiaName`
/// give.
std::vector<CatalogEntry> amdEntries(const Target& target, Family family);
std::vector<CatalogEntry> nvidiaEntries(const Target& target, Family family);
/// One thread's 1x4 by 4x1 product.
CatalogEntry dotEntry(const Target& target, ElementType a, ElementType b);

/// Whether PTX offers it only under a target such as sm_90a, whose code later GPUs do not run.
bool isArchitectureSpecific(const CatalogEntry& entry);

/// What tools call an instruction. A name that does not exist is empty.
struct ToolNames {
  std::string opcode;
  std::string intrinsic;
  std::string builtin;
};

std::string amdName(const CatalogEntry& entry);
std::string nvidiaName(const CatalogEntry& entry);
ToolNames amdToolNames(const CatalogEntry& entry);
ToolNames nvidiaToolNames(const CatalogEntry& entry);
/// Every name by which the entry can be looked up.
std::vector<std::string> amdSpellings(const CatalogEntry& entry);
/// "16x16x4" or "m16n8k8".
std::string shapeName(const CatalogEntry& entry);

/// These fill in `operands`, `sparsity` and the modifiers.
void deriveAmdLayouts(Instruction& instruction);
void deriveNvidiaLayouts(Instruction& instruction);

/// The same for AMD's loads, which the functions above hand on.
std::vector<CatalogEntry> amdLoadEntries(const Target& target, Family family);
std::string amdLoadName(const CatalogEntry& entry);
ToolNames amdLoadToolNames(const CatalogEntry& entry);
std::vector<std::string> amdLoadSpellings(const CatalogEntry& entry);
void deriveAmdLoadLayouts(Instruction& load);

Provenance amdProvenance(const CatalogEntry& entry);

}  // namespace layoutcheck::hardware
