// Reads PTX, NVIDIA's virtual assembly.
#pragma once

#include <layoutcheck/program/kernel.h>
#include <layoutcheck/program/symbols.h>
#include <layoutcheck/support/source.h>

#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck::program {

/// Lowers one kernel. `name` is its symbol, or its name in C++; it may be empty if the file has
/// only one. Throws a located Error for malformed text, and for a name that fits none or several.
/// An instruction that is not modelled is no error: a launch that reaches it is undecided.
Kernel readPtx(const Source& source, std::string_view name = {});

/// The symbols of the file's kernels.
std::vector<std::string> ptxKernelNames(const Source& source);

}  // namespace layoutcheck::program
