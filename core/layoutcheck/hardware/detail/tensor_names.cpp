#include <layoutcheck/hardware/detail/tensor_families.h>

#include <layoutcheck/hardware/scales.h>
#include <layoutcheck/hardware/tensor_memory.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::hardware {
namespace {

std::string productOpcode(const CatalogEntry& entry) {
  const int block = storedElementsPerScale(entry);
  return fmt::format("tcgen05.mma{}{}.cta_group::{}.kind::{}{}",
                     entry.weightStationary ? ".ws" : "", entry.sparse ? ".sp" : "", entry.ctas,
                     kindName(entry.kind),
                     entry.scaled ? fmt::format(".block_scale.block{}", block) : "");
}

std::string accessOpcode(const CatalogEntry& entry, std::string_view idleQualifiers) {
  const std::string_view packing =
      entry.family == Family::TensorLoad ? ".pack::16b" : ".unpack::16b";
  return fmt::format("{}{}.{}.x{}{}.b32", familyName(entry.family), idleQualifiers,
                     tensorShapeName(entry.tensorShape), entry.repeats,
                     bitWidth(entry.aType) == 16 ? packing : "");
}

/// "llvm.nvvm.tcgen05.cp.64x128b_warpx2_02_13.b4x16_p64.cg1"
std::string copyIntrinsic(const CatalogEntry& entry) {
  std::string shape(tensorShapeName(entry.tensorShape));
  std::ranges::replace(shape, '.', '_');
  if (const std::size_t colons = shape.find("::"); colons != std::string::npos)
    shape.replace(colons, 2, "_");
  const std::string widening = wideningQualifiers(entry);
  return fmt::format("llvm.nvvm.tcgen05.cp.{}{}.cg{}", shape,
                     widening.empty() ? "" : widening.substr(widening.rfind('.')), entry.ctas);
}

}  // namespace

std::string wideningQualifiers(const CatalogEntry& entry) {
  if (entry.packedBits == 0) return "";
  return fmt::format(".b8x16.b{}x16_p{}", entry.packedBits, 128 - 16 * entry.packedBits);
}

std::string tensorName(const CatalogEntry& entry) {
  if (entry.family == Family::TensorCopy) {
    return fmt::format("tcgen05.cp.cta_group::{}.{}{}", entry.ctas,
                       tensorShapeName(entry.tensorShape), wideningQualifiers(entry));
  }
  if (!entry.multiplies()) return accessOpcode(entry, "");
  // The opcode, and then what its descriptor says, as wgmma spells that.
  return fmt::format("{}.{}.{}.{}.{}{}{}", productOpcode(entry), shapeName(entry),
                     ptxTypeName(entry.dType), ptxTypeName(entry.aType), ptxTypeName(entry.bType),
                     entry.scaled ? "." : "", entry.scaled ? ptxTypeName(entry.scaleType) : "");
}

ToolNames tensorToolNames(const CatalogEntry& entry) {
  if (entry.multiplies()) return {productOpcode(entry), {}, {}};
  if (entry.family == Family::TensorCopy) return {tensorName(entry), copyIntrinsic(entry), {}};
  // LLVM takes the packing as an argument.
  const std::string intrinsic =
      bitWidth(entry.aType) == 16 ? ""
                                  : fmt::format("llvm.nvvm.{}.{}.x{}", familyName(entry.family),
                                                tensorShapeName(entry.tensorShape), entry.repeats);
  return {accessOpcode(entry, ".sync.aligned"), intrinsic, {}};
}

}  // namespace layoutcheck::hardware
