#include <layoutcheck/hardware/amd_loads.h>

#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <bit>

namespace layoutcheck {

Holder sourceOf(const Instruction& load, int lane, int slot) {
  return load.source().holder(load.destination().element(lane, slot));
}

Instruction transposingLoad(const Target& target, int elementBits) {
  for (const CatalogEntry& entry : catalogEntries(target, Family::DsTranspose))
    if (bitWidth(entry.aType) == elementBits) return makeInstruction(entry);
  throw Error(
      fmt::format("{} has no load that transposes elements of {} bits{}", target.name, elementBits,
                  hasFamily(target, Family::DsTranspose) ? ", only of 4, 6, 8 and 16" : ""));
}

BitPermutation transposingPermutation(const Target& target, int elementBits) {
  const Instruction load = transposingLoad(target, elementBits);
  return permutationBetween(load.destination(), load.source());
}

std::optional<int> directLoadPitch(const Target& target, int bytes) {
  for (const CatalogEntry& entry : catalogEntries(target, Family::LoadToLds))
    if (entry.n * bitWidth(entry.aType) == 8 * bytes)
      return lanePitch(makeInstruction(entry).destination());
  return std::nullopt;
}

int lanePitch(const Operand& operand) {
  return 4 * static_cast<int>(std::bit_ceil(static_cast<unsigned>(operand.registers())));
}

}  // namespace layoutcheck
