// What the instructions of a family have in common.
//
// Code outside this room and the instructions' printer and reader never asks which family an
// instruction is in. It asks for the property that it depends on, so a new family is a row of the
// table in family.cpp, and is treated by what that row says.
#pragma once

#include <layoutcheck/hardware/target.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace layoutcheck {

/// Instructions whose layouts come from one formula. Sparse forms stay in their dense family.
enum class Family : std::uint8_t {
  Mfma,   ///< v_mfma and v_smfmac
  Wmma,   ///< v_wmma and v_swmmac
  Dot,    ///< sdot4 and dp4a: one thread, a 1x4 by 4x1 product
  Mma,    ///< mma and mma.sp
  Wgmma,  ///< wgmma and wgmma.sp
  Ldmatrix,
  Stmatrix,
  Movmatrix,
  SharedAtom,       ///< a tile of shared memory as wgmma and tcgen05 read it
  TensorMma,        ///< tcgen05.mma, with .sp and .ws
  TensorLoad,       ///< tcgen05.ld
  TensorStore,      ///< tcgen05.st
  TensorCopy,       ///< tcgen05.cp
  DsTranspose,      ///< AMD's transposing loads from LDS
  GlobalTranspose,  ///< and from global memory
  LoadToLds,        ///< AMD's loads from global memory straight into LDS
};

enum class Effect : std::uint8_t {
  None,      ///< a layout that other instructions read
  Multiply,  ///< D = A * B + C
  Load,      ///< from memory to registers
  Store,     ///< from registers to memory
  Move,      ///< between the registers of a warp
  Copy,      ///< from one memory to another
};

struct FamilyTraits {
  Family family;
  std::string_view name;  ///< "mfma", "wgmma", "ldmatrix", "smem"
  Effect effect;

  /// The architectures that have it. Without a series, all do.
  std::optional<Series> series = {};
  int firstVersion = 0;
  std::optional<int> lastVersion = {};  ///< if later ones drop it

  /// B lies in shared memory, where a descriptor finds it, and A may.
  bool readsDescriptors = false;
  /// It returns before its result is there, which a later instruction waits for.
  bool asynchronous = false;
  /// Each form comes with many values of N, under one formula.
  bool variableN = false;
  /// Each form runs in each of its target's wave sizes, with a layout for each.
  bool variableLanes = false;
  /// Architectures give one name to different layouts.
  bool variesByTarget = false;
  /// Some of its operands lie in tensor memory. A product has none in registers.
  bool usesTensorMemory = false;
  /// A load's addresses are in global memory, and not in shared.
  bool readsGlobal = false;
};

/// In the order of the enumeration, which is the catalog's.
std::span<const FamilyTraits> allFamilies();
const FamilyTraits& traitsOf(Family family);
inline std::string_view familyName(Family family) { return traitsOf(family).name; }
bool hasFamily(const Target& target, Family family);

/// The unit of a warp's share of a product.
struct WarpTile {
  int m = 0;
  int n = 0;
};

/// A family that GEMM kernels are built from.
struct GemmFamily {
  Family family;
  std::vector<WarpTile> warpTiles;  ///< best first
  int warps = 1;                    ///< that issue an instruction together, stacked along M
  int firstVersion = 0;             ///< if the kernel needs more than the instruction does
};

/// Fastest first.
std::span<const GemmFamily> allGemmFamilies();
/// Those that the target has, fastest first.
std::vector<Family> gemmFamiliesOf(const Target& target);
/// Null if GEMMs are not built from it.
const GemmFamily* findGemmFamily(Family family);

}  // namespace layoutcheck
