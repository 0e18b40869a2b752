#pragma once

#include <layoutcheck/hardware/descriptors.h>
#include <layoutcheck/hardware/detail/families.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

/// What the files of tcgen05 (`tensor_*.cpp`) give the catalog, and each other.
namespace layoutcheck::hardware {

/// tcgen05.mma takes N from its descriptor, so each form is listed once, with this N.
inline constexpr int kListedN = 128;

constexpr bool isScaledKind(ProductKind kind) { return kind >= ProductKind::MXF8F6F4; }
/// Two elements to a byte, which sparsity keeps or drops together.
constexpr bool isKindOfPairs(ProductKind kind) { return kind >= ProductKind::MXF4; }
/// The formats that A and B may have.
std::span<const ElementType> inputTypesOf(ProductKind kind);

/// The entry with the opcode's fields and its usual K, to be given the rest.
CatalogEntry productOfOpcode(const TensorOpcode& opcode);
/// Why PTX has no such opcode, or no such tcgen05.mma.
std::optional<std::string> whyIllegal(const TensorOpcode& opcode);
std::optional<std::string> whyIllegal(const CatalogEntry& product);
/// Why one that PTX has is left out of the catalog.
std::optional<std::string> whyLeftOut(const CatalogEntry& product);
int columnsOfAccumulator(const CatalogEntry& product);

/// Every combination of fields for this N, whether it exists or not.
std::vector<CatalogEntry> conceivableProducts(const Target& target, int n);
std::vector<CatalogEntry> tensorEntries(const Target& target, Family family);
std::string tensorName(const CatalogEntry& entry);
ToolNames tensorToolNames(const CatalogEntry& entry);
void deriveTensorLayouts(Instruction& instruction);

/// ".b8x16.b6x16_p32", or nothing.
std::string wideningQualifiers(const CatalogEntry& entry);

}  // namespace layoutcheck::hardware
