// Finds the IR that a compiled Triton kernel is held to.
#pragma once

#include <layoutcheck/support/source.h>

#include <optional>
#include <string>
#include <vector>

namespace layoutcheck::launching {

struct SourceFiles {
  Source source;
  /// What Triton left beside the code, if that can tell whether `source` is the kernel's.
  std::optional<Source> saved = {};
};

/// Throws Error if there is no such file, or none is named and none lies beside `code`.
SourceFiles readSourceFiles(const std::string& code, const std::optional<std::string>& named,
                            const std::vector<std::string>& folders);

}  // namespace layoutcheck::launching
