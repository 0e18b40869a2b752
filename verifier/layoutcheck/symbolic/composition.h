// Splits an index map into an inner map to one number, and an outer map of that number.
//
// A remap of programs that feeds a grouped order is much easier to prove as two maps. The inner one
// is guessed to number the points, and the outer one is then given any such number.
#pragma once

#include <layoutcheck/logic/term.h>

#include <optional>

namespace layoutcheck::symbolic {

/// A number through which alone `value` depends on the variables of `point`, and which `value`
/// divides by a variable. It is no variable itself.
std::optional<logic::Term> innerValueOf(const logic::Terms& value, const logic::Terms& point);

}  // namespace layoutcheck::symbolic
