// Compiles a user's HIP to LLVM IR, with a line table.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck::launching {

/// By Clang, against ROCm's headers. Without them, or if $LAYOUT_CHECK_HIP_HEADERS is "builtin", it
/// is against our own few. Throws Error at the compiler's first error, and Undecided if the
/// compiler or a header of ROCm's is missing, or `shouldStop` says so.
std::string compileToLlvm(const std::string& path, const std::string& arch,
                          const std::vector<std::string>& flags,
                          const std::function<bool()>& shouldStop);

/// Whether that IR has code from our own headers.
bool usesBuiltinHipHeaders(std::string_view ir);

}  // namespace layoutcheck::launching
