#pragma once

#include <string>

namespace layoutcheck::toolchain {

/// The Clang that compiles HIP: $LAYOUT_CHECK_HIP_COMPILER, or ROCm's, or the newest on the path.
/// Throws DeviceUnavailable if there is none.
std::string findHipCompiler();

}  // namespace layoutcheck::toolchain
