// Splits a goal into alternatives, which are much easier one by one than together.
#pragma once

#include <layoutcheck/logic/term.h>

namespace layoutcheck::engines {

/// Wherever `goal` is true, so is one of these. They may be true at further points.
logic::Terms partsOf(const logic::Term& goal);

}  // namespace layoutcheck::engines
