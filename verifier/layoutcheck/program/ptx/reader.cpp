// Finds the kernel that is asked for, and its target.
#include <layoutcheck/program/ptx.h>

#include <layoutcheck/program/ptx/lowering.h>
#include <layoutcheck/program/ptx/syntax.h>

#include <fmt/format.h>

#include <charconv>

namespace layoutcheck::program {

namespace {

std::vector<const ptx::Function*> kernelsOf(const ptx::Module& module) {
  std::vector<const ptx::Function*> kernels;
  for (const ptx::Function& function : module.functions)
    if (function.isKernel && function.body) kernels.push_back(&function);
  return kernels;
}

/// The newest of the catalog that is no newer. PTX for older GPUs runs on Volta and later.
Target targetOf(const Source& source, const ptx::Module& module) {
  int version = 0;
  const std::string_view name = module.target;
  if (!name.starts_with("sm_") ||
      std::from_chars(name.begin() + 3, name.end(), version).ec != std::errc{})
    throw Error(source.locate(module.targetPosition.offset),
                fmt::format("expected a target such as sm_90a, but found '{:.40}'", name));
  Target best{.name = "sm_70", .version = 70, .sharedBytes = 96 * 1024};
  for (const Target& target : allTargets())
    if (target.series == Series::Sm && target.version <= version) best = target;
  return best;
}

}  // namespace

Kernel readPtx(const Source& source, std::string_view name) {
  const ptx::Module module = ptx::parse(source);
  const std::vector<const ptx::Function*> kernels = kernelsOf(module);
  std::vector<std::string_view> symbols;
  for (const ptx::Function* kernel : kernels) symbols.push_back(kernel->name);
  const ptx::Function& function = *kernels[chooseKernel(source, symbols, name)];
  Kernel kernel{.name = std::string(function.name),
                .location = source.locate(function.position.offset, function.position.line),
                .arch = std::string(module.target),
                .target = targetOf(source, module),
                .requiredBlock = function.requiredBlock,
                .largestBlock = function.largestBlock,
                .requiredCluster = function.requiredCluster,
                .code = std::make_shared<const std::string>(source.text())};
  ptx::Lowering::lower(source, module, function, kernel);
  return kernel;
}

std::vector<std::string> ptxKernelNames(const Source& source) {
  const ptx::Module module = ptx::parse(source);
  std::vector<std::string> names;
  for (const ptx::Function* kernel : kernelsOf(module)) names.emplace_back(kernel->name);
  return names;
}

}  // namespace layoutcheck::program
