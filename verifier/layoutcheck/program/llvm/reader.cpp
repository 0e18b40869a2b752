// Finds the kernel that is asked for, its target, and the size of its waves.
#include <layoutcheck/hardware/banks.h>
#include <layoutcheck/program/llvm.h>
#include <layoutcheck/program/llvm/lowering.h>
#include <layoutcheck/program/symbols.h>

#include <fmt/format.h>

#include <charconv>

namespace layoutcheck::program {
namespace {

std::string_view attributeOf(const llvm::Function& function, std::string_view key) {
  const auto entry = function.attributes.find(key);
  return entry == function.attributes.end() ? "" : entry->second;
}

/// Clang names it in an attribute, and Triton 3.9 in the triple: "amdgpu9.42-amd-amdhsa".
std::string declaredArch(const llvm::Module& module, const llvm::Function& function) {
  const std::string_view cpu = attributeOf(function, "target-cpu");
  if (cpu.starts_with("gfx") && !cpu.ends_with("generic")) return std::string(cpu);
  const std::string_view machine = module.triple.text.substr(0, module.triple.text.find('-'));
  const std::size_t dot = machine.find('.');
  if (!machine.starts_with("amdgpu") || dot == std::string_view::npos || machine.size() != dot + 3)
    return "";
  return fmt::format("gfx{}{}", machine.substr(6, dot - 6), machine.substr(dot + 1));
}

Target targetOf(const Location& where, const std::string& declared, std::string_view given) {
  if (declared.empty() && given.empty())
    throw Error(where, "the file does not say which GPU it is for. Give an `arch`, such as gfx942");
  try {
    const Target target = findTarget(given.empty() ? declared : given);
    if (target.vendor() != Vendor::Amd)
      throw Error(fmt::format("this code is for AMD's GPUs, and {} is NVIDIA's", target.name));
    if (!declared.empty() && findTarget(declared) != target)
      throw Error(fmt::format("the code is for {}, which {} cannot run", declared, given));
    return target;
  } catch (const Error& error) {
    throw Error(where, error.message());
  }
}

int lanesOf(const Kernel& kernel, const llvm::Function& function) {
  const std::string_view features = attributeOf(function, "target-features");
  for (const int lanes : {32, 64}) {
    if (features.find(fmt::format("+wavefrontsize{}", lanes)) == std::string_view::npos) continue;
    if (!runsLanes(kernel.target, lanes))
      throw Error(kernel.location, fmt::format("{} has no waves of {} lanes", kernel.arch, lanes));
    return lanes;
  }
  return kernel.target.lanes;
}

void readBlockLimits(llvm::Metadata metadata, const llvm::Function& function, Kernel& kernel) {
  const std::string_view range = attributeOf(function, "amdgpu-flat-work-group-size");
  const std::string_view most = range.substr(range.find(',') + 1);
  if (int threads = 0; std::from_chars(most.begin(), most.end(), threads).ec == std::errc{})
    kernel.largestBlock = Extent{threads, 1, 1};
  const auto required = function.metadata.find("reqd_work_group_size");
  if (required == function.metadata.end()) return;
  if (const std::vector<std::int64_t> sizes = metadata.numbersIn(required->second);
      sizes.size() == 3)
    kernel.requiredBlock = Extent{sizes[0], sizes[1], sizes[2]};
}

}  // namespace

Kernel readLlvm(const Source& source, std::string_view name, std::string_view arch) {
  const llvm::Module module = llvm::parse(source);
  if (const llvm::Token& triple = module.triple;
      !triple.text.empty() && !triple.text.starts_with("amdg"))
    throw Error(source.locate(triple.position.offset, triple.position.line),
                fmt::format("this code is for {:.40}, and only AMD's GPUs are read as LLVM IR.{}",
                            triple.text, triple.text.starts_with("nvptx") ? " Give its PTX" : ""));
  std::vector<std::string_view> symbols;
  for (const auto& [symbol, function] : module.functions)
    if (function.isKernel && !function.blocks.empty()) symbols.push_back(symbol);
  const llvm::Function& function =
      module.functions.at(symbols[chooseKernel(source, symbols, name)]);

  const std::string declared = declaredArch(module, function);
  Kernel kernel{.name = std::string(function.name),
                .location = source.locate(function.position.offset, function.position.line),
                .code = std::make_shared<const std::string>(source.text())};
  kernel.target = targetOf(kernel.location, declared, arch);
  kernel.arch = declared.empty() ? std::string(kernel.target.name) : declared;
  readBlockLimits({source, module}, function, kernel);
  llvm::Lowering::lower(source, module, function, lanesOf(kernel, function), kernel);
  return kernel;
}

}  // namespace layoutcheck::program
