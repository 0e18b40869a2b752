#pragma once

#include <layoutcheck/hardware/instruction.h>

#include <string>

namespace layoutcheck::rules {

/// The end of the rule "catalog": a claim for each family, with a line for each distinct map.
/// It is written from the catalog, so no entry can be left out.
std::string catalogClaims();

/// How a spec names an entry: instruction("v_wmma_f32_16x16x16_f16", "gfx1100", lanes=64).
std::string instructionExpression(const CatalogEntry& entry);

}  // namespace layoutcheck::rules
