// The bodies of the wrappers for gfx1250's products, and for AMD's loads.
#pragma once

#include <layoutcheck/emit/prelude.h>
#include <layoutcheck/hardware/instruction.h>

#include <string>

namespace layoutcheck::emit {

/// What gfx1250's builtin takes, given the three matrices as expressions.
std::string wideWmmaArguments(const Instruction& wmma, const std::string& a, const std::string& b,
                              const std::string& c);
/// A function `NAME_intrinsic` to call in place of a builtin that cannot do the job, or nothing.
std::string intrinsicDeclaration(const Instruction& product, std::string_view name);

std::string amdLoadParameters(const Instruction& load);
std::string amdLoadBody(const Instruction& load, Dialect dialect);

}  // namespace layoutcheck::emit
