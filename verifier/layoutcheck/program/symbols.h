// The names of kernels, which C++ mangles.
#pragma once

#include <layoutcheck/support/source.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace layoutcheck::program {

/// "demo::copy" for the symbol of `void demo::copy<4>(float*)`. Any other is left as it is.
std::string plainName(std::string_view symbol);

/// Which of a file's kernels `name` is: its symbol, or its name in C++. It may be empty if there is
/// only one. Throws Error if it fits none or several.
std::size_t chooseKernel(const Source& source, std::span<const std::string_view> symbols,
                         std::string_view name);

}  // namespace layoutcheck::program
