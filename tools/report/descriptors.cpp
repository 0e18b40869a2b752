#include "report/descriptors.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace layoutcheck::report {

nlohmann::ordered_json descriptorJson(const InstructionDescriptor& descriptor) {
  const CatalogEntry& product = descriptor.product;
  nlohmann::ordered_json json{{"instruction", product.name},
                              {"transpose_a", descriptor.transposeA},
                              {"transpose_b", descriptor.transposeB},
                              {"negate_a", descriptor.negateA},
                              {"negate_b", descriptor.negateB}};
  if (!isFloat(product.dType)) json["saturates"] = descriptor.saturates;
  if (product.sparse) json["selector"] = descriptor.sparsitySelector;
  if (product.weightStationary) json["most_shift"] = descriptor.mostShift;
  if (product.scaled) {
    json["scale_byte_a"] = descriptor.scaleByteA;
    json["scale_byte_b"] = descriptor.scaleByteB;
  }
  if (const std::optional<std::string> reason = whyUnsettled(descriptor))
    json["not_in_catalog"] = *reason;
  return json;
}

nlohmann::ordered_json descriptorJson(const SharedDescriptor& descriptor) {
  return {{"start", descriptor.start},
          {descriptor.leadingIsAddress ? "leading_address" : "leading_offset", descriptor.leading},
          {"stride", descriptor.stride},
          {"swizzle", descriptor.swizzleBytes},
          {"swizzle_unit", descriptor.swizzleUnitBytes},
          {"base_offset", descriptor.baseOffset}};
}

std::string descriptorText(const nlohmann::ordered_json& fields) {
  std::string text;
  for (const auto& field : fields.items()) {
    const nlohmann::ordered_json& value = field.value();
    text += fmt::format("{:<16}{}\n", field.key(),
                        value.is_string() ? value.get<std::string>() : value.dump());
  }
  return text;
}

}  // namespace layoutcheck::report
