// The small lambdas at the top of a printed conversion. They hold all assembly and builtins.
#pragma once

#include <layoutcheck/emit/prelude.h>
#include <layoutcheck/planning/conversion_plan.h>

#include <string>

namespace layoutcheck::emit {

struct ConversionHelper {
  std::string name;
  std::string definition;  ///< Whole lines. Empty if the dialect has the name built in.
};

/// What to call for a step. A store or load takes its address, then its words. A select takes a
/// condition, a word, and what replaces that word if the condition is set.
ConversionHelper conversionHelper(const ConversionStep& step, Dialect dialect);

/// The line that declares `base`, from which the helpers count addresses.
std::string scratchBaseLine(Dialect dialect);

}  // namespace layoutcheck::emit
