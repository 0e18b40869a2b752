#include <layoutcheck/launching/detail/hip_source.h>

#include <layoutcheck/hardware/banks.h>
#include <layoutcheck/launching/detail/compiler_words.h>
#include <layoutcheck/toolchain/clang.h>
#include <layoutcheck/toolchain/process.h>

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

namespace layoutcheck::launching {
namespace {

constexpr std::string_view kHipDeviceLibrary =
#include <embedded/launching/hip_device_library.txt.inc>
    ;
constexpr std::string_view kBuiltinHipRuntime =
#include <embedded/launching/hip_runtime.txt.inc>
    ;
constexpr std::string_view kBuiltinHipHalves =
#include <embedded/launching/hip_fp16.txt.inc>
    ;

constexpr std::string_view kClangFlagsWithValues[] = {
    "-D", "-U", "-I", "-isystem", "-include", "-std", "--std", "-O", "-ffp-contract"};
constexpr std::string_view kWave64Flag = "-mwavefrontsize64";
constexpr std::string_view kPlainClangFlags[] = {"-w",
                                                 "-g",
                                                 "-nogpuinc",
                                                 "-ffast-math",
                                                 "-fno-strict-aliasing",
                                                 "-fgpu-flush-denormals-to-zero",
                                                 "-munsafe-fp-atomics",
                                                 "-mcumode",
                                                 kWave64Flag};
constexpr AllowedFlags kClangFlags{
    kClangFlagsWithValues, kPlainClangFlags,
    "Flags such as -D, -I, -std and -ffast-math are; for any other, name a script that adds it in "
    "LAYOUT_CHECK_HIP_COMPILER"};

/// What the line table calls our temporary folder.
constexpr std::string_view kOwnHeaders = "/layout-check/";

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string firstErrorLine(const std::string& log) {
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);)
    if (mentions(line, "error: ")) return line;
  return "";
}

bool namesSomethingMissing(std::string_view error) {
  return mentions(error, "file not found") || mentions(error, "undeclared identifier") ||
         mentions(error, "unknown type name");
}

class HipCompilation {
 public:
  HipCompilation(const std::string& path, const std::string& arch,
                 const std::vector<std::string>& flags, const std::function<bool()>& shouldStop)
      : path_(path), arch_(arch), flags_(flags), shouldStop_(shouldStop) {}

  std::string run() {
    if (toolchain::environmentOr("LAYOUT_CHECK_HIP_HEADERS", "") == "builtin")
      return withBuiltinHeaders();
    try {
      return compile({});
    } catch (const DeviceUnavailable&) {
      throw;
    } catch (const DeviceError& failure) {
      if (mentions(failure.message(), "cannot find HIP runtime")) return withBuiltinHeaders();
      refuse(failure.message());
    }
  }

 private:
  std::string withBuiltinHeaders() {
    for (const char* name : {"bin", "include/hip"})
      std::filesystem::create_directories(folder_.pathOf(name));
    // By this file Clang knows a folder for ROCm's.
    (void)folder_.write("bin/.hipVersion",
                        "HIP_VERSION_MAJOR=6\nHIP_VERSION_MINOR=0\nHIP_VERSION_PATCH=0\n");
    (void)folder_.write("include/hip/hip_runtime.h", kBuiltinHipRuntime);
    (void)folder_.write("include/hip/hip_fp16.h", kBuiltinHipHalves);
    try {
      return compile({"--rocm-path=" + folder_.pathOf(""), "-isystem", folder_.pathOf("include")});
    } catch (const DeviceUnavailable&) {
      throw;
    } catch (const DeviceError& failure) {
      // What ROCm's headers would have declared is no fault of the file's.
      const std::string& log = failure.message();
      if (const std::string first = firstErrorLine(log); namesSomethingMissing(first)) {
        throw Undecided{fmt::format(
            "{} may need more than layout-check's own subset of HIP's headers. Install ROCm or "
            "libamdhip64-dev, or set ROCM_PATH.\n{}",
            path_, first)};
      }
      refuse(log);
    }
  }

  std::string compile(const std::vector<std::string>& headers) const {
    const Target target = findTarget(arch_);
    const bool wide = std::ranges::count(flags_, kWave64Flag) > 0;
    if (wide && !runsLanes(target, 64))
      throw Error(fmt::format("{} has no waves of 64 lanes", target.name));
    std::vector<std::string> command{
        toolchain::findHipCompiler(), "-x", "hip", "--offload-arch=" + arch_, "--cuda-device-only",
        "-S", "-emit-llvm", "-nogpulib", "-fuse-cuid=none", "-fno-crash-diagnostics",
        "-fno-color-diagnostics", "-w", "-gline-tables-only", "-fno-discard-value-names",
        fmt::format("-fdebug-prefix-map={}={}", folder_.pathOf(""), kOwnHeaders),
        // As hipcc has it.
        "-O3", "-mllvm", "-amdgpu-early-inline-all=true", "-mllvm", "-amdgpu-function-calls=false",
        fmt::format("-DLAYOUT_CHECK_LANES={}", wide ? 64 : target.lanes), "-include",
        folder_.write("device_library.h", kHipDeviceLibrary), "-I", folderOfSource(path_)};
    for (const auto* more : {&headers, &flags_})
      command.insert(command.end(), more->begin(), more->end());
    return toolchain::compileInChild(std::move(command), textToCompile(path_), shouldStop_).image;
  }

  [[noreturn]] void refuse(const std::string& log) const {
    if (mentions(log, "unsupported HIP gpu architecture") || mentions(log, "invalid target ID")) {
      throw Undecided{fmt::format("{} needs a Clang that knows {}, and {} does not", path_, arch_,
                                  toolchain::findHipCompiler())};
    }
    refuseSource(path_, log);
  }

  const std::string& path_;
  const std::string& arch_;
  const std::vector<std::string>& flags_;
  const std::function<bool()>& shouldStop_;
  toolchain::TemporaryFolder folder_;
};

}  // namespace

std::string compileToLlvm(const std::string& path, const std::string& arch,
                          const std::vector<std::string>& flags,
                          const std::function<bool()>& shouldStop) {
  checkFlags(flags, kClangFlags);
  try {
    return HipCompilation(path, arch, flags, shouldStop).run();
  } catch (const DeviceUnavailable& missing) {
    throw Undecided{fmt::format("{} needs Clang, but {}", path, missing.message())};
  }
}

bool usesBuiltinHipHeaders(std::string_view ir) {
  return mentions(ir, fmt::format("{}include/hip/hip_", kOwnHeaders));
}

}  // namespace layoutcheck::launching
