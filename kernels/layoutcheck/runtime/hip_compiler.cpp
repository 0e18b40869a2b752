#include <layoutcheck/runtime/compiler.h>

#include <layoutcheck/toolchain/clang.h>
#include <layoutcheck/toolchain/process.h>

namespace layoutcheck {

std::string hipCompilerName() { return toolchain::findHipCompiler(); }

Binary compileHip(std::string_view source, const CompileOptions& options) {
  std::vector<std::string> command{
      hipCompilerName(), "-x", "hip", "--offload-arch=" + options.arch, "--cuda-device-only",
      "--no-gpu-bundle-output", "-nogpuinc", "-nogpulib",
      // A new Clang's default is too new for an older runtime.
      "-mcode-object-version=5", "-std=c++17", "-O2", "-fno-crash-diagnostics"};
  if (options.lanes == 64) command.emplace_back("-mwavefrontsize64");
  command.insert(command.end(), options.flags.begin(), options.flags.end());
  return toolchain::compileInChild(std::move(command), source);
}

}  // namespace layoutcheck
