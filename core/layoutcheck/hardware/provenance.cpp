#include <layoutcheck/hardware/instruction.h>

namespace layoutcheck {

Provenance provenanceOf(const CatalogEntry& entry) {
  if (entry.target.vendor() == Vendor::Nvidia)
    return {Evidence::Manual, "follows the PTX ISA manual"};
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
