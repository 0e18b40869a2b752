#include <layoutcheck/hardware/detail/families.h>

namespace layoutcheck::hardware {
namespace {

/// CDNA3's sparse MFMAs take 128 bits of B in each lane, and CDNA4 adds forms that take twice that.
bool isSparseFormOfCdna4(const CatalogEntry& entry) {
  constexpr int kCdna3BitsPerLane = 128;
  const int bitsPerLane = entry.k * entry.n * bitWidth(entry.bType) / entry.lanes;
  return entry.sparse && bitsPerLane > kCdna3BitsPerLane;
}

std::string_view sourcesOfWideWmma(const CatalogEntry& entry) {
  if (!entry.sparse)
    return "follows section 7.12 of AMD's CDNA5 ISA guide, and agrees with AMD's rocjitsu "
           "emulator; not run on a device";
  if (bitWidth(entry.aType) == 16)
    return "follows section 7.12.4 of AMD's CDNA5 ISA guide, and agrees with AMD's hip-fpsan; not "
           "run on a device";
  return "follows AMD's rocjitsu emulator and hip-fpsan, where AMD's CDNA5 ISA guide differs from "
         "both; not run on a device";
}

std::string_view sourcesOfLoad(const CatalogEntry& entry) {
  const int bits = bitWidth(entry.aType);
  if (!entry.transposed)
    return "follows AMD's CDNA4 ISA guide, and agrees with Triton; not run on a device";
  if (entry.target.series == Series::Cdna)
    return bits == 6 ? "follows AMD's FlyDSL, its only source; not run on a device"
                     : "follows Triton, and agrees with AMD's FlyDSL; not run on a device";
  if (entry.traits().readsGlobal && bits == 8)
    return "follows section 10.9 of AMD's CDNA5 ISA guide, from which AMD's rocjitsu emulator "
           "differs; not run on a device";
  if (entry.traits().readsGlobal)
    return "follows section 10.9 of AMD's CDNA5 ISA guide, and agrees with AMD's rocjitsu "
           "emulator; not run on a device";
  return bits == 6 ? "follows AMD's TensileLite, and agrees with AMD's rocjitsu emulator; not run "
                     "on a device"
                   : "follows section 10.9 of AMD's CDNA5 ISA guide, and agrees with Triton; not "
                     "run on a device";
}

}  // namespace

Provenance amdProvenance(const CatalogEntry& entry) {
  if (entry.family == Family::Dot)
    return {Evidence::Manual, "follows AMD's ISA guide; not run on a device"};
  if (!entry.multiplies()) return {Evidence::Manual, sourcesOfLoad(entry)};
  if (isGfx1250(entry.target)) return {Evidence::Manual, sourcesOfWideWmma(entry)};
  if (entry.target.series != Series::Cdna || entry.target.version < 4)
    return {Evidence::VendorTable,
            "equals the table of AMD's Matrix Instruction Calculator 1.3.2; not run on a device"};
  if (isSparseFormOfCdna4(entry))
    return {Evidence::Manual, "follows section 7.5 of AMD's CDNA4 ISA guide; not run on a device"};
  return {Evidence::VendorTable, "equals a table from AMD's CDNA4 ISA guide; not run on a device"};
}

}  // namespace layoutcheck::hardware
