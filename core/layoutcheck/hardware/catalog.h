#pragma once

#include <layoutcheck/hardware/instruction.h>
#include <layoutcheck/hardware/target.h>

#include <optional>
#include <string_view>
#include <vector>

/// Every matrix instruction of AMD's and NVIDIA's GPUs, derived from a formula for each family.
///
///     for (const CatalogEntry& entry : catalogEntries(findTarget("gfx950")))
///       if (entry.sparse)
///         use(makeInstruction(entry).sparsity->metadata);
///
/// Nothing is built before it is asked for.
namespace layoutcheck {

/// All that `target` has, an entry for each wave size and variant.
std::vector<CatalogEntry> catalogEntries(const Target& target);
/// The same, for one family. Cheaper than filtering.
std::vector<CatalogEntry> catalogEntries(const Target& target, Family family);
/// AMD's entries once for each architecture, then NVIDIA's under the oldest one that has them.
std::vector<CatalogEntry> catalogEntries();

/// Derives the layouts of an entry that `catalogEntries` gave.
Instruction makeInstruction(const CatalogEntry& entry);

/// The entries with a name, as any generation's assembler, PTX, LLVM, MLIR or Clang spells it.
/// Never empty: throws Error with suggestions, or with the architectures, wave sizes or variants
/// that do exist.
std::vector<CatalogEntry> findEntries(std::string_view name, std::string_view arch = {},
                                      std::optional<int> lanes = {}, std::string_view variant = {});

/// One of `findEntries`. `lanes` defaults to the target's wave size, `variant` to the one whose
/// modifiers are zero, and `arch` to the newest that spells the name so, or for NVIDIA to the first
/// from sm_90 on. But WMMA's layouts differ between architectures, so a name that several have
/// needs `arch`.
Instruction findInstruction(std::string_view name, std::string_view arch = {},
                            std::optional<int> lanes = {}, std::string_view variant = {});

/// A variant as entries spell it. Formats may go by any of their names: "fp8.fp4" is "e4m3.e2m1".
std::string canonicalVariant(std::string_view variant);

/// The architectures that have an instruction of this name: none if it is unknown.
std::vector<Target> targetsWith(std::string_view name);

struct InstructionQuery {
  Family family = Family::Mma;
  int m = 0;
  int n = 0;
  int k = 0;
  ElementType aType = ElementType::F16;
  ElementType bType = ElementType::F16;
  ElementType dType = ElementType::F32;
  bool sparse = false;
};

/// The one-block, unscaled multiply of `target` with this shape and these types, if there is one.
std::optional<Instruction> matchInstruction(const Target& target, const InstructionQuery& query);

/// The tile that wgmma reads from shared memory with this swizzle (0, 32, 64 or 128 bytes), for
/// elements of 8, 16 or 32 bits: the entry "wgmma.smem.k_major.sw128.b16" and its like.
Instruction sharedAtom(int swizzleBytes, int elementBits, bool mnMajor = false);
/// An instruction of this N that reads its B from tiles of the atom. Throws Error if there is none.
Instruction atomReader(const CatalogEntry& atom, int n, bool sparse);

/// The name of the entry's form that takes only rising indices, if it has such a form besides.
std::optional<std::string> orderedMetadataName(const CatalogEntry& entry);

}  // namespace layoutcheck
