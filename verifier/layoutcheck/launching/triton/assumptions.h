// What Triton assumed of an argument when it compiled a kernel.
#pragma once

#include <layoutcheck/launching/triton/files.h>
#include <layoutcheck/machine/launch.h>

#include <optional>
#include <span>
#include <string>

namespace layoutcheck::launching::triton {

bool isPointer(const Parameter& parameter);
bool isDescriptor(const Parameter& parameter);
/// Of a parameter that is a float.
std::optional<program::Scalar> floatTypeOf(const Parameter& parameter);

/// "it was compiled for a multiple of 16, and is 100", if the argument is of another type or
/// divisibility than Triton chose this code for. An `untyped` buffer suits any pointer.
std::optional<std::string> brokenAssumption(const Parameter& parameter,
                                            const machine::Argument& argument,
                                            const tensors::Buffers& buffers,
                                            std::span<const machine::BufferId> untyped = {});

}  // namespace layoutcheck::launching::triton
