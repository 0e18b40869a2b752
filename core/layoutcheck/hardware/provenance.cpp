#include <layoutcheck/hardware/instruction.h>

namespace layoutcheck {

Provenance provenanceOf(const CatalogEntry& entry) {
  if (entry.family == Family::SharedAtom && entry.transposed && bitWidth(entry.aType) != 16) {
    return {Evidence::VendorTable,
            "equals the atom of CUTLASS 4.7.0; no instruction reads it, so not run on a device"};
  }
  if (entry.target.vendor() == Vendor::Nvidia)
    return {Evidence::Measured, "follows the PTX ISA manual, and its probe has passed on an H100"};
  if (entry.family == Family::Dot)
    return {Evidence::Manual, "follows AMD's ISA guide; not run on a device"};
  if (entry.target.series != Series::Cdna || entry.target.version < 4)
    return {Evidence::VendorTable,
            "equals the table of AMD's Matrix Instruction Calculator 1.3.2; not run on a device"};
  const bool newSparseForm = entry.sparse && entry.k * entry.m * bitWidth(entry.bType) > 64 * 128;
  if (newSparseForm)
    return {Evidence::Manual, "follows section 7.5 of AMD's CDNA4 ISA guide; not run on a device"};
  return {Evidence::VendorTable, "equals a table from AMD's CDNA4 ISA guide; not run on a device"};
}

}  // namespace layoutcheck
