// What the descriptors of tcgen05 say, as text and as JSON.
#pragma once

#include <layoutcheck/hardware/descriptors.h>

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace layoutcheck::report {

/// Of the fields that the instruction's name leaves out.
nlohmann::ordered_json descriptorJson(const InstructionDescriptor& descriptor);
nlohmann::ordered_json descriptorJson(const SharedDescriptor& descriptor);
/// A line for each field of that JSON.
std::string descriptorText(const nlohmann::ordered_json& fields);

}  // namespace layoutcheck::report
