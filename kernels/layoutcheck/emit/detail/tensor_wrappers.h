// The wrappers of tcgen05's instructions: see instruction_wrapper.h.
#pragma once

#include <layoutcheck/emit/instruction_wrapper.h>

#include <string>

namespace layoutcheck::emit {

std::string tensorWrapperParameters(const Instruction& instruction, InstructionForm form);
std::string tensorWrapperBody(const Instruction& instruction, InstructionForm form);

}  // namespace layoutcheck::emit
