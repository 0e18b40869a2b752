#include <layoutcheck/launching/detail/cuda_source.h>

#include <layoutcheck/launching/detail/compiler_words.h>
#include <layoutcheck/toolchain/nvrtc.h>
#include <layoutcheck/toolchain/process.h>

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace layoutcheck::launching {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kFlagsWithValues[] = {
    "-D",         "-U",         "-I",          "-isystem",       "-include",
    "-std",       "--std",      "-O",          "-maxrregcount",  "--maxrregcount",
    "-fmad",      "--fmad",     "-ftz",        "--ftz",          "-prec-div",
    "--prec-div", "-prec-sqrt", "--prec-sqrt", "-diag-suppress", "--diag-suppress"};
constexpr std::string_view kPlainFlags[] = {"-w",
                                            "-G",
                                            "-lineinfo",
                                            "--generate-line-info",
                                            "-use_fast_math",
                                            "--use_fast_math",
                                            "-restrict",
                                            "--restrict",
                                            "-expt-relaxed-constexpr",
                                            "--expt-relaxed-constexpr",
                                            "-expt-extended-lambda",
                                            "--expt-extended-lambda",
                                            "-extended-lambda",
                                            "--extended-lambda",
                                            "--extra-device-vectorization",
                                            "-default-device"};

constexpr AllowedFlags kNvccFlags{
    kFlagsWithValues, kPlainFlags,
    "Flags such as -D, -I, -std and --use_fast_math are; put any other in NVCC_APPEND_FLAGS"};

Words toolkitFolders() {
  Words folders{toolchain::environmentOr("CUDA_HOME", ""),
                toolchain::environmentOr("CUDA_PATH", ""), "/usr/local/cuda"};
  std::erase(folders, "");
  return folders;
}

std::optional<std::string> findNvcc() {
  const std::string chosen = toolchain::environmentOr("LAYOUT_CHECK_CUDA_COMPILER", "");
  if (chosen == "nvrtc") return std::nullopt;
  if (auto path = toolchain::findProgram(chosen.empty() ? "nvcc" : chosen)) return path;
  if (!chosen.empty())
    throw Error(fmt::format("LAYOUT_CHECK_CUDA_COMPILER names {}, which is no program", chosen));
  for (const std::string& folder : toolkitFolders())
    if (auto path = toolchain::findProgram(folder + "/bin/nvcc")) return path;
  return std::nullopt;
}

/// NVRTC takes a flag and its value as one word, knows no headers, and always optimises.
Words nvrtcFlags(const Words& flags, const std::string& arch) {
  Words joined{"--gpu-architecture=compute" + arch.substr(2)};
  for (std::size_t i = 0; i < flags.size(); ++i) {
    std::string flag = flags[i];
    if (std::ranges::count(kFlagsWithValues, flag) > 0)
      flag += (flag.size() == 2 ? "" : "=") + flags[++i];
    if (flag.starts_with("-isystem=")) flag = "-I" + flag.substr(flag.find('=') + 1);
    if (!flag.starts_with("-O") && flag.find("expt-") > 2 && flag.find("extended-lambda") > 2)
      joined.push_back(std::move(flag));
  }
  Words folders = toolkitFolders();
  folders.insert(folders.begin(), toolchain::nvrtcFolder().parent_path());
  for (const std::string& folder : folders)
    joined.insert(joined.end(), {"-I" + folder + "/include", "-I" + folder + "/include/cccl"});
  return joined;
}

}  // namespace

std::string compileToPtx(const std::string& path, const std::string& arch, const Words& flags,
                         const std::function<bool()>& shouldStop) {
  checkFlags(flags, kNvccFlags);
  const std::string text = textToCompile(path);
  Words words{"-lineinfo", "-I", folderOfSource(path)};
  words.insert(words.end(), flags.begin(), flags.end());
  try {
    if (const std::optional<std::string> nvcc = findNvcc()) {
      words.insert(words.begin(), {*nvcc, "-x", "cu", "-ptx", "-arch=compute" + arch.substr(2)});
      return toolchain::compileInChild(std::move(words), text, shouldStop).image;
    }
    return toolchain::compileWithNvrtc(text, nvrtcFlags(words, arch), toolchain::NvrtcOutput::Ptx)
        .image;
  } catch (const DeviceUnavailable& missing) {
    throw Undecided{fmt::format("{} needs nvcc or NVRTC, but {}", path, missing.message())};
  } catch (const DeviceError& failure) {
    refuseSource(path, failure.message());
  }
}

}  // namespace layoutcheck::launching
