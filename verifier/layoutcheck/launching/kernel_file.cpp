#include <layoutcheck/launching/kernel_file.h>

#include <layoutcheck/hardware/device_rules.h>
#include <layoutcheck/launching/detail/cuda_source.h>
#include <layoutcheck/launching/detail/hip_source.h>
#include <layoutcheck/launching/triton/files.h>
#include <layoutcheck/program/llvm.h>
#include <layoutcheck/program/ptx.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

namespace layoutcheck::launching {
namespace {

using Stop = std::function<bool()>;

constexpr std::string_view kUsualCudaArch = "sm_80";
constexpr std::string_view kUsualHipArch = "gfx942";

/// An NVIDIA architecture, which the catalog may lack.
struct SmArch {
  int version = 0;
  std::string suffix;  ///< "a" for code that runs on this version alone

  std::string name() const { return fmt::format("sm_{}{}", version, suffix); }
};

SmArch smArchOf(std::string_view arch) {
  for (const std::string_view prefix : {"sm_", "compute_"}) {
    if (!arch.starts_with(prefix)) continue;
    SmArch parsed;
    const auto [end, failure] =
        std::from_chars(arch.data() + prefix.size(), arch.data() + arch.size(), parsed.version);
    parsed.suffix.assign(end, arch.data() + arch.size());
    if (failure == std::errc() && parsed.version >= 10 &&
        (parsed.suffix.empty() || parsed.suffix == "a" || parsed.suffix == "f"))
      return parsed;
  }
  const Target target = findTarget(arch);
  if (target.vendor() != Vendor::Nvidia)
    throw Error(fmt::format("this code is for NVIDIA's GPUs, and {} is AMD's", arch));
  return {target.version, ""};
}

program::Kernel readPtxFile(const KernelFile& file, const Stop&) {
  if (!file.flags.empty()) throw Error("flags are for a compiler, and PTX is compiled already");
  program::Kernel kernel = program::readPtx(Source::read(file.path), file.kernel);
  if (file.arch.empty()) return kernel;
  const SmArch device = smArchOf(file.arch);
  const SmArch code = smArchOf(kernel.arch);
  if (device.version < code.version || (code.suffix == "a" && device.version != code.version))
    throw Error(fmt::format("the code is for {}, which {} cannot run", kernel.arch, file.arch));
  kernel.target = targetOfDevice(SmArch{device.version, ""}.name()).value_or(kernel.target);
  return kernel;
}

program::Kernel readCudaFile(const KernelFile& file, const Stop& shouldStop) {
  const std::string arch =
      compilerArch(smArchOf(file.arch.empty() ? kUsualCudaArch : file.arch).name());
  const Source ptx(file.path + " as PTX", compileToPtx(file.path, arch, file.flags, shouldStop));
  return program::readPtx(ptx, file.kernel);
}

program::Kernel readLlvmFile(const KernelFile& file, const Stop&) {
  if (!file.flags.empty()) throw Error("flags are for a compiler, and LLVM IR is compiled already");
  std::string arch = file.arch;
  // Triton's IR names its GPU only from 3.9 on.
  if (arch.empty()) {
    if (const auto metadata = triton::readFilesBeside(file.path, file.kernel).metadata)
      arch = metadata->amdArch;
  }
  return program::readLlvm(Source::read(file.path), file.kernel, arch);
}

program::Kernel readHipFile(const KernelFile& file, const Stop& shouldStop) {
  const Target target = findTarget(file.arch.empty() ? kUsualHipArch : file.arch);
  if (target.vendor() != Vendor::Amd)
    throw Error(fmt::format("this code is for AMD's GPUs, and {} is NVIDIA's", file.arch));
  // The source may tell apart GPUs that the catalog takes as one.
  const std::string arch = file.arch.starts_with("gfx") ? file.arch : std::string(target.name);
  const Source ir(file.path + " as LLVM IR",
                  compileToLlvm(file.path, arch, file.flags, shouldStop));
  return program::readLlvm(ir, file.kernel, arch);
}

struct FileKind {
  std::string_view extension;
  program::Kernel (*read)(const KernelFile&, const Stop&) = nullptr;
};

constexpr FileKind kFileKinds[] = {{".ptx", readPtxFile},
                                   {".cu", readCudaFile},
                                   {".ll", readLlvmFile},
                                   {".llir", readLlvmFile},
                                   {".hip", readHipFile}};

}  // namespace

std::vector<std::string_view> kernelExtensions() {
  std::vector<std::string_view> extensions;
  for (const FileKind& kind : kFileKinds) extensions.push_back(kind.extension);
  return extensions;
}

bool takesPathNext(std::string_view flag) {
  return flag == "-I" || flag == "-isystem" || flag == "-include";
}

program::Kernel readKernel(const KernelFile& file, const Stop& shouldStop) {
  for (const FileKind& kind : kFileKinds)
    if (hasExtension(file.path, kind.extension)) return kind.read(file, shouldStop);
  throw Error(fmt::format("the name of a kernel's file ends in one of {}, and '{}' does not",
                          fmt::join(kernelExtensions(), ", "), file.path));
}

program::Kernel KernelCache::read(const KernelFile& file, const Stop& shouldStop) {
  std::vector<std::string> key{file.path, file.kernel, file.arch};
  key.insert(key.end(), file.flags.begin(), file.flags.end());
  std::unique_lock all(mutex_);
  Entry& entry = entries_[key];
  all.unlock();
  const std::lock_guard one(entry.mutex);
  if (!entry.kernel) entry.kernel = readKernel(file, shouldStop);
  return *entry.kernel;
}

}  // namespace layoutcheck::launching
