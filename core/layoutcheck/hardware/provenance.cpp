#include <layoutcheck/hardware/instruction.h>

#include <layoutcheck/hardware/detail/families.h>
#include <layoutcheck/hardware/device_rules.h>

namespace layoutcheck {

namespace {

/// The manual shows most of these only in figures, which were not compared.
Provenance provenanceOnBlackwell(const CatalogEntry& entry) {
  if (entry.packedBits != 0 && (entry.usesTensorMemory() || entry.transposed)) {
    return {Evidence::Manual,
            "follows the PTX ISA manual, and lies as the form for bytes does in CUTLASS 4.7.0; not "
            "run on a device"};
  }
  if (entry.weightStationary && entry.m < 128) {
    return {Evidence::Manual,
            "D and the metadata equal the layouts of CUTLASS 4.7.0, which has none for A in tensor "
            "memory: "
            "A has the metadata's copies; not run on a device"};
  }
  return {Evidence::VendorTable,
          "follows the PTX ISA manual's text, and equals the layouts of CUTLASS 4.7.0; not run on "
          "a device"};
}

}  // namespace

Provenance provenanceOf(const CatalogEntry& entry) {
  if (entry.target.vendor() == Vendor::Amd) return hardware::amdProvenance(entry);
  if (entry.target.version >= hardware::kBlackwell && hardware::isArchitectureSpecific(entry))
    return provenanceOnBlackwell(entry);
  if (entry.family == Family::SharedAtom && !isReadable(entry)) {
    return {Evidence::VendorTable,
            "equals the atom of CUTLASS 4.7.0; no instruction reads it, so not run on a device"};
  }
  return {Evidence::Measured, "follows the PTX ISA manual, and its probe has passed on an H100"};
}

}  // namespace layoutcheck
