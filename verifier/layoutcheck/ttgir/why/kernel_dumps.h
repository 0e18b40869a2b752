// The dumps of a file that stand for its kernels: all of them, or in a log the last of each kernel.
#pragma once

#include <layoutcheck/ttgir/checks/op_checker.h>

#include <functional>
#include <set>

namespace layoutcheck::ttgir {

struct KernelDump {
  Module& module;
  OpChecker& checker;  ///< It has entered the module, and gives prices.
  std::string pass;
  std::string doubt;
  std::optional<std::set<std::string>> kernels;  ///< In a log, those whose last word this is.

  bool speaksFor(const std::string& kernel) const { return !kernels || kernels->contains(kernel); }
};

/// With a `pass`, the last dump after one whose name contains it. Throws Error for bad text.
void forEachKernelDump(const Source& source, std::string_view pass,
                       std::optional<TritonRelease> triton,
                       const std::function<void(const KernelDump&)>& visit);

std::string kernelOf(const Context& context);

}  // namespace layoutcheck::ttgir
