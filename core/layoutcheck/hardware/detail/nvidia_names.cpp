#include <layoutcheck/hardware/detail/tensor_families.h>

#include <fmt/format.h>

namespace layoutcheck::hardware {
namespace {

std::string_view bitOperation(const CatalogEntry& entry) {
  if (entry.aType != ElementType::B1) return "";
  return entry.product == Product::Xor ? ".xor.popc" : ".and.popc";
}

/// ".f32.f16.f16.f32": D, A, B, and C but for wgmma, which accumulates in D.
std::string typeQualifiers(const CatalogEntry& entry) {
  const bool hasC = entry.family == Family::Mma;
  const std::string scale = entry.scaled ? fmt::format(".{}", ptxTypeName(entry.scaleType)) : "";
  return fmt::format(".{}.{}.{}{}{}{}{}", ptxTypeName(entry.dType), ptxTypeName(entry.aType),
                     ptxTypeName(entry.bType), hasC ? "." : "",
                     hasC ? ptxTypeName(entry.cType) : "", scale, bitOperation(entry));
}

/// ".kind::mxf4.block_scale.scale_vec::2X"
std::string kindQualifiers(const CatalogEntry& entry) {
  if (entry.kind == ProductKind::None) return "";
  std::string kind = fmt::format(".kind::{}", kindName(entry.kind));
  if (!entry.scaled) return kind;
  return fmt::format("{}.block_scale.scale_vec::{}X", kind, entry.k / entry.elementsPerScale);
}

/// LLVM lists only the types that tell one mma of a shape from another.
std::string intrinsicTypes(const CatalogEntry& entry) {
  if (isFloat(entry.aType) && bitWidth(entry.aType) == 8) return typeQualifiers(entry);
  if (entry.aType == ElementType::F16)
    return fmt::format(".{}.{}", ptxTypeName(entry.dType), ptxTypeName(entry.cType));
  if (entry.aType == entry.bType) return fmt::format(".{}", ptxTypeName(entry.aType));
  return fmt::format(".{}.{}", ptxTypeName(entry.aType), ptxTypeName(entry.bType));
}

std::string_view sparseQualifier(const CatalogEntry& entry) { return entry.sparse ? ".sp" : ""; }

/// "m8n8.x4.trans"
std::string copyQualifiers(const CatalogEntry& entry) {
  return fmt::format("m{}n{}{}{}", entry.m, entry.n,
                     entry.family == Family::Movmatrix ? "" : fmt::format(".x{}", entry.blocks),
                     entry.transposed ? ".trans" : "");
}

/// ".b16", ".b8" or ".b8x16.b4x16_p64"
std::string copyType(const CatalogEntry& entry) {
  return entry.packedBits != 0 ? wideningQualifiers(entry)
                               : fmt::format(".b{}", bitWidth(entry.aType));
}

char signLetter(ElementType type) { return type == ElementType::I8 ? 's' : 'u'; }

std::string dp4aOpcode(const CatalogEntry& entry) {
  return fmt::format("dp4a.{}32.{}32", signLetter(entry.aType), signLetter(entry.bType));
}

/// The sparse forms take only rising indices.
ToolNames narrowMmaToolNames(const CatalogEntry& entry) {
  const std::string_view sparse = entry.sparse ? ".sp.ordered.metadata" : "";
  const std::string shape = shapeName(entry) + ".row.col";
  const std::string intrinsic =
      entry.scaled ? fmt::format("{}.block.scale.{}.{}.scale.{}x", sparse, shape,
                                 kindName(entry.kind), entry.k / entry.elementsPerScale)
                   : fmt::format("{}.{}.kind.{}", sparse, shape, kindName(entry.kind));
  return {fmt::format("mma{}.sync.aligned.{}{}{}", entry.sparse ? ".sp::ordered_metadata" : "",
                      shape, kindQualifiers(entry), typeQualifiers(entry)),
          fmt::format("llvm.nvvm.mma{}{}", intrinsic, typeQualifiers(entry)),
          {}};
}

ToolNames mmaToolNames(const CatalogEntry& entry) {
  if (entry.kind != ProductKind::None) return narrowMmaToolNames(entry);
  const std::string shape =
      fmt::format("{}.{}", shapeName(entry), entry.variant.empty() ? "row.col" : entry.variant);
  return {
      fmt::format("mma{}.sync.aligned.{}{}", sparseQualifier(entry), shape, typeQualifiers(entry)),
      fmt::format("llvm.nvvm.mma{}{}.{}{}", sparseQualifier(entry), bitOperation(entry), shape,
                  intrinsicTypes(entry)),
      {}};
}

ToolNames copyToolNames(const CatalogEntry& entry) {
  const std::string stem =
      fmt::format("{}.sync.aligned.{}", familyName(entry.family), copyQualifiers(entry));
  if (entry.family == Family::Movmatrix) return {stem + ".b16", {}, {}};
  return {stem + ".shared" + copyType(entry), "llvm.nvvm." + stem + copyType(entry), {}};
}

}  // namespace

std::string nvidiaName(const CatalogEntry& entry) {
  if (entry.usesTensorMemory()) return tensorName(entry);
  switch (entry.family) {
    case Family::Mma:
    case Family::Wgmma:
      return fmt::format("{}{}.{}{}{}", familyName(entry.family), sparseQualifier(entry),
                         shapeName(entry), kindQualifiers(entry), typeQualifiers(entry));
    case Family::Dot:
      return entry.aType == ElementType::I8 && entry.bType == ElementType::I8 ? "dp4a"
                                                                              : dp4aOpcode(entry);
    case Family::SharedAtom:
      return fmt::format(
          "{}.smem.{}_major.{}{}.b{}", entry.target.version < kBlackwell ? "wgmma" : "tcgen05",
          entry.transposed ? "mn" : "k",
          entry.swizzleBytes == 0 ? "inter" : fmt::format("sw{}", entry.swizzleBytes),
          entry.swizzleUnitBytes == 32 ? "_32b" : "", bitWidth(entry.aType));
    default:
      return fmt::format("{}.{}{}", familyName(entry.family), copyQualifiers(entry),
                         copyType(entry));
  }
}

ToolNames nvidiaToolNames(const CatalogEntry& entry) {
  if (entry.usesTensorMemory()) return tensorToolNames(entry);
  switch (entry.family) {
    case Family::Mma: return mmaToolNames(entry);
    case Family::Wgmma:
      return {fmt::format("wgmma.mma_async{}.sync.aligned.{}{}", sparseQualifier(entry),
                          shapeName(entry), typeQualifiers(entry)),
              {},
              {}};
    case Family::Dot:
      return {
          dp4aOpcode(entry),
          fmt::format("llvm.nvvm.idp4a.{}.{}", signLetter(entry.aType), signLetter(entry.bType)),
          {}};
    case Family::SharedAtom: return {};
    default: return copyToolNames(entry);
  }
}

}  // namespace layoutcheck::hardware
