// Compiles probes, several to a file, in child processes.
#pragma once

#include <layoutcheck/conformance/runner.h>

namespace layoutcheck::conformance {

using ProbeCompiler = std::function<Binary(std::string_view source, const CompileOptions&)>;

/// NVRTC or Clang, whichever the architecture needs.
Binary compileForGpu(std::string_view source, const CompileOptions& options);

/// "probe_7"
std::string kernelNameOf(std::size_t index);

/// Compiles the chosen cases for `device`, or each for its own target if that is null.
std::vector<ProbeBatch> compileBatches(std::span<const ProbeCase> cases,
                                       const std::vector<std::size_t>& chosen,
                                       const DeviceInfo* device, const ProbeCompiler& compile,
                                       const ProbeOptions& options);

}  // namespace layoutcheck::conformance
