#include <layoutcheck/toolchain/clang.h>

#include <layoutcheck/toolchain/process.h>

#include <fmt/format.h>

namespace layoutcheck::toolchain {
namespace {

// Clang 17 is the first that knows gfx942. gfx950 needs 20, and gfx1250 22.
constexpr int kOldestClang = 17;
constexpr int kNewestClang = 30;

}  // namespace

std::string findHipCompiler() {
  if (const std::string chosen = environmentOr("LAYOUT_CHECK_HIP_COMPILER", ""); !chosen.empty()) {
    if (auto path = findProgram(chosen)) return *path;
    throw DeviceUnavailable(
        fmt::format("LAYOUT_CHECK_HIP_COMPILER names {}, which is no program", chosen));
  }
  std::vector<std::string> candidates{environmentOr("ROCM_PATH", "/opt/rocm") + "/llvm/bin/clang",
                                      "amdclang"};
  for (int version = kNewestClang; version >= kOldestClang; --version)
    candidates.push_back(fmt::format("clang-{}", version));
  candidates.emplace_back("clang");
  for (const std::string& candidate : candidates)
    if (auto path = findProgram(candidate)) return *path;
  throw DeviceUnavailable(
      "no HIP compiler is installed: install ROCm, or Clang and LLD 20 or later");
}

}  // namespace layoutcheck::toolchain
