// Reads LLVM IR for AMD's GPUs, as text.
#pragma once

#include <layoutcheck/program/kernel.h>
#include <layoutcheck/support/source.h>

#include <string_view>

namespace layoutcheck::program {

/// Lowers one kernel, as `readPtx` does. `arch` may be empty if the file names its own; if both are
/// there, they must agree.
Kernel readLlvm(const Source& source, std::string_view name = {}, std::string_view arch = {});

}  // namespace layoutcheck::program
