#include <layoutcheck/hardware/detail/families.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::hardware {
namespace {

std::string_view amdTypeName(const CatalogEntry& entry, ElementType type) {
  switch (type) {
    case ElementType::TF32: return "xf32";
    case ElementType::E4M3:
    case ElementType::E4M3Fnuz: return "fp8";
    case ElementType::E5M2:
    case ElementType::E5M2Fnuz: return "bf8";
    case ElementType::I8: return entry.family == Family::Wmma ? "iu8" : "i8";
    case ElementType::I4: return "iu4";
    case ElementType::E2M1: return "f4";
    default: return typeName(type);
  }
}

std::string inputTypesName(const CatalogEntry& entry) {
  if (entry.mixedFormats) return "f8f6f4";
  if (isFloat(entry.aType) && bitWidth(entry.aType) == 8)
    return fmt::format("{}_{}", amdTypeName(entry, entry.aType), amdTypeName(entry, entry.bType));
  return std::string(amdTypeName(entry, entry.aType));
}

/// The style of CDNA3 and RDNA, without "v_": mfma_f32_32x32x4_2b_bf16.
std::string newStyleName(const CatalogEntry& entry) {
  std::string_view stem = entry.sparse ? "smfmac" : "mfma";
  if (entry.family == Family::Wmma) stem = entry.sparse ? "swmmac" : "wmma";
  std::string_view scales;
  if (entry.scaled) scales = entry.elementsPerScale == 16 ? "_scale16" : "_scale";
  return fmt::format("{}{}_{}{}_{}{}_{}", stem, scales, typeName(entry.dType),
                     entry.cType == entry.dType ? "" : typeName(entry.cType), shapeName(entry),
                     entry.blocks > 1 ? fmt::format("_{}b", entry.blocks) : "",
                     inputTypesName(entry));
}

/// The style of CDNA1 and CDNA2, which LLVM keeps for all that they had: mfma_f32_32x32x4bf16_1k.
/// Empty for later instructions.
std::string oldStyleName(const CatalogEntry& entry) {
  const int perLane = entry.m * entry.k * entry.blocks / entry.lanes;
  if (entry.family != Family::Mfma || entry.sparse || perLane > 4 ||
      entry.aType == ElementType::TF32)
    return {};
  return fmt::format("mfma_{}_{}{}{}", typeName(entry.dType), shapeName(entry),
                     typeName(entry.aType),
                     entry.aType == ElementType::BF16 && perLane == 4 ? "_1k" : "");
}

ToolNames llvmNames(std::string opcode, std::string stem, std::string_view builtinSuffix = {}) {
  std::string builtin = fmt::format("__builtin_amdgcn_{}{}", stem, builtinSuffix);
  std::replace(stem.begin(), stem.end(), '_', '.');
  return {std::move(opcode), "llvm.amdgcn." + stem, std::move(builtin)};
}

}  // namespace

std::string amdName(const CatalogEntry& entry) {
  if (!entry.multiplies()) return amdLoadName(entry);
  if (entry.family == Family::Dot) return "sdot4";
  const bool oldStyle = entry.target.series == Series::Cdna && entry.target.version <= 2;
  return "v_" + (oldStyle ? oldStyleName(entry) : newStyleName(entry));
}

ToolNames amdToolNames(const CatalogEntry& entry) {
  if (!entry.multiplies()) return amdLoadToolNames(entry);
  if (entry.family == Family::Dot)
    return entry.target.series == Series::Cdna ? llvmNames("v_dot4_i32_i8", "sdot4")
                                               : llvmNames("v_dot4_i32_iu8", "sudot4");
  if (isGfx1250(entry.target)) return llvmNames(entry.name, newStyleName(entry));
  if (entry.family == Family::Wmma) {
    const bool suffixed = entry.target.version >= 4 && !entry.sparse;
    return llvmNames(entry.name, newStyleName(entry),
                     fmt::format("_w{}{}", entry.lanes, suffixed ? "_gfx12" : ""));
  }
  if (entry.mixedFormats) {
    // LLVM has only the scaled intrinsic, and emits the other form when both scales are zero.
    CatalogEntry scaled = entry;
    scaled.scaled = true;
    return llvmNames(entry.name, newStyleName(scaled));
  }
  const std::string old = oldStyleName(entry);
  return llvmNames(entry.name, old.empty() ? newStyleName(entry) : old);
}

std::vector<std::string> amdSpellings(const CatalogEntry& entry) {
  if (!entry.multiplies()) return amdLoadSpellings(entry);
  if (entry.mixedFormats) return {entry.name};
  const ToolNames names = amdToolNames(entry);
  if (entry.family == Family::Dot)
    return {entry.name, names.opcode, names.intrinsic, "v_dot4_i32_i8"};
  std::vector<std::string> spellings{entry.name, names.intrinsic, names.builtin,
                                     newStyleName(entry)};
  // RDNA3's 16-bit results have a "tied" form, which keeps the other half of each register.
  if (entry.family == Family::Wmma && entry.target.version == 3 && bitWidth(entry.dType) == 16) {
    spellings.push_back(names.intrinsic + ".tied");
    spellings.push_back(fmt::format("{}_tied_w{}", entry.name, entry.lanes));
  }
  return spellings;
}

}  // namespace layoutcheck::hardware
