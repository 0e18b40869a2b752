// Catalog entries as text for people and as JSON for scripts.
#pragma once

#include <layoutcheck/hardware/instruction.h>

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace layoutcheck::report {

/// A line an entry.
std::string entryTableText(const std::vector<CatalogEntry>& entries);
/// Shape, names, provenance and the bases of each operand.
std::string instructionText(const Instruction& instruction);

nlohmann::ordered_json entryJson(const CatalogEntry& entry);
nlohmann::ordered_json instructionJson(const Instruction& instruction);

/// An element of an operand, and a slot that holds it.
struct Placement {
  Holder holder;
  Coordinates element;
};

std::string placementText(const Operand& operand, const Placement& placement);
nlohmann::ordered_json placementJson(const Operand& operand, const Placement& placement);

}  // namespace layoutcheck::report
