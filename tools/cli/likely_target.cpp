#include "cli/likely_target.h"

#include <layoutcheck/encodings/attribute.h>

namespace layoutcheck::cli {

Target likelyTarget(const LayoutOptions& options, const std::vector<LayoutArgument>& arguments,
                    bool amd) {
  if (!options.arch.empty()) return findTarget(options.arch);
  if (arguments.front().distributed().inSize(kLane) == 64) return findTarget("gfx942");
  for (const LayoutArgument& argument : arguments) {
    if (argument.encoding) amd |= toString(*argument.encoding).find(".amd_") != std::string::npos;
    if (argument.operand) amd |= argument.text.starts_with("v_");
  }
  return findTarget(amd ? "gfx1100" : "sm_90");
}

}  // namespace layoutcheck::cli
