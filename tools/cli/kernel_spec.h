// The spec that the options of `layout-check kernel` stand for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace layoutcheck::cli {

struct KernelRequest {
  std::string file;
  std::vector<std::string> arguments;    ///< "A=f16[208,272]", "N=144", "None"
  std::vector<std::string> definitions;  ///< The same, but not passed.
  std::vector<std::string> formulas;     ///< "C = A @ B"
  bool preserves = false;
  std::optional<std::string> source;  ///< It implies `preserves`.
  std::string grid;
  std::optional<std::string> block;
  std::optional<std::string> cluster;
  std::optional<std::int64_t> shared;
  std::optional<std::string> kernel;
  std::optional<std::string> arch;
  std::vector<std::string> flags;
};

struct SpecLine {
  std::string text;
  std::string option = {};  ///< The one that it comes from, as the user wrote it.
  bool isClaim = false;
};

/// Throws Error for an option that is malformed.
std::vector<SpecLine> specOfKernel(const KernelRequest& request);

}  // namespace layoutcheck::cli
