#include <layoutcheck/hardware/family.h>

#include <layoutcheck/support/error.h>

#include <array>

namespace layoutcheck {
namespace {

constexpr auto kFamilyTraits = std::to_array<FamilyTraits>({
    {.family = Family::Mfma, .name = "mfma", .effect = Effect::Multiply, .series = Series::Cdna},
    {.family = Family::Wmma,
     .name = "wmma",
     .effect = Effect::Multiply,
     .series = Series::Rdna,
     .variableLanes = true,
     .variesByTarget = true},
    {.family = Family::Dot, .name = "dot", .effect = Effect::Multiply},
    {.family = Family::Mma, .name = "mma", .effect = Effect::Multiply, .series = Series::Sm},
    {.family = Family::Wgmma,
     .name = "wgmma",
     .effect = Effect::Multiply,
     .series = Series::Sm,
     .firstVersion = 90,
     .lastVersion = 90,
     .readsDescriptors = true,
     .asynchronous = true,
     .variableN = true},
    {.family = Family::Ldmatrix,
     .name = "ldmatrix",
     .effect = Effect::Load,
     .series = Series::Sm,
     .firstVersion = 75},
    {.family = Family::Stmatrix,
     .name = "stmatrix",
     .effect = Effect::Store,
     .series = Series::Sm,
     .firstVersion = 90},
    {.family = Family::Movmatrix,
     .name = "movmatrix",
     .effect = Effect::Move,
     .series = Series::Sm,
     .firstVersion = 75},
    {.family = Family::SharedAtom,
     .name = "smem",
     .effect = Effect::None,
     .series = Series::Sm,
     .firstVersion = 90,
     .lastVersion = 110},
    {.family = Family::TensorMma,
     .name = "tcgen05.mma",
     .effect = Effect::Multiply,
     .series = Series::Sm,
     .firstVersion = 100,
     .lastVersion = 110,
     .readsDescriptors = true,
     .asynchronous = true,
     .variableN = true,
     .usesTensorMemory = true},
    {.family = Family::TensorLoad,
     .name = "tcgen05.ld",
     .effect = Effect::Load,
     .series = Series::Sm,
     .firstVersion = 100,
     .lastVersion = 110,
     .asynchronous = true,
     .usesTensorMemory = true},
    {.family = Family::TensorStore,
     .name = "tcgen05.st",
     .effect = Effect::Store,
     .series = Series::Sm,
     .firstVersion = 100,
     .lastVersion = 110,
     .asynchronous = true,
     .usesTensorMemory = true},
    {.family = Family::TensorCopy,
     .name = "tcgen05.cp",
     .effect = Effect::Copy,
     .series = Series::Sm,
     .firstVersion = 100,
     .lastVersion = 110,
     .asynchronous = true,
     .usesTensorMemory = true},
    {.family = Family::DsTranspose, .name = "ds_tr", .effect = Effect::Load},
    {.family = Family::GlobalTranspose,
     .name = "global_tr",
     .effect = Effect::Load,
     .series = Series::Rdna,
     .firstVersion = 4,
     .readsGlobal = true},
    {.family = Family::LoadToLds,
     .name = "load_lds",
     .effect = Effect::Copy,
     .series = Series::Cdna,
     .firstVersion = 3,
     .readsGlobal = true},
});

}  // namespace

std::span<const FamilyTraits> allFamilies() { return kFamilyTraits; }

const FamilyTraits& traitsOf(Family family) {
  for (const FamilyTraits& traits : kFamilyTraits)
    if (traits.family == family) return traits;
  throw Error("a family of the catalog has no traits");
}

bool hasFamily(const Target& target, Family family) {
  // It came to two series, each in its own version.
  if (family == Family::DsTranspose) return target.name == "gfx950" || target.name == "gfx1250";
  const FamilyTraits& traits = traitsOf(family);
  return traits.series.value_or(target.series) == target.series &&
         target.version >= traits.firstVersion &&
         target.version <= traits.lastVersion.value_or(target.version);
}

std::span<const GemmFamily> allGemmFamilies() {
  static const std::vector<GemmFamily> kFamilies{
      {.family = Family::Wgmma, .warpTiles = {{16, 8}}, .warps = 4},
      // Its kernel copies with cp.async.
      {.family = Family::Mma, .warpTiles = {{16, 8}}, .firstVersion = 80},
      {.family = Family::Mfma, .warpTiles = {{32, 32}, {16, 16}}},
      {.family = Family::Wmma, .warpTiles = {{16, 16}}},
  };
  return kFamilies;
}

std::vector<Family> gemmFamiliesOf(const Target& target) {
  std::vector<Family> families;
  for (const GemmFamily& each : allGemmFamilies())
    if (hasFamily(target, each.family) && target.version >= each.firstVersion)
      families.push_back(each.family);
  return families;
}

const GemmFamily* findGemmFamily(Family family) {
  for (const GemmFamily& each : allGemmFamilies())
    if (each.family == family) return &each;
  return nullptr;
}

}  // namespace layoutcheck
