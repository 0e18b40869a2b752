#include <layoutcheck/hardware/instruction.h>

#include <layoutcheck/hardware/detail/families.h>

namespace layoutcheck {

Provenance provenanceOf(const CatalogEntry& entry) {
  if (entry.target.vendor() == Vendor::Amd) return hardware::amdProvenance(entry);
  if (entry.family == Family::SharedAtom && entry.transposed && bitWidth(entry.aType) != 16) {
    return {Evidence::VendorTable,
            "equals the atom of CUTLASS 4.7.0; no instruction reads it, so not run on a device"};
  }
  return {Evidence::Measured, "follows the PTX ISA manual, and its probe has passed on an H100"};
}

}  // namespace layoutcheck
