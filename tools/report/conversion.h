// A proved conversion as text for people and as JSON for scripts.
#pragma once

#include <layoutcheck/claims/conversion_plan.h>

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

namespace layoutcheck::report {

/// The method, its cost, and the bits that move.
std::string conversionText(const ProvedConversion& conversion);
/// A line a step.
std::string stepsText(const ConversionPlan& plan);
/// A line a plan, numbered from 1.
std::string methodsText(std::span<const ConversionPlan> plans);

nlohmann::ordered_json conversionJson(const ProvedConversion& conversion);
nlohmann::ordered_json methodsJson(std::span<const ConversionPlan> plans);
/// {"bases": {"register": [[0, 1]], ...}, "shape": [64, 64]}
nlohmann::ordered_json basesAndShapeJson(const Layout& layout);

}  // namespace layoutcheck::report
