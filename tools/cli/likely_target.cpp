#include "cli/likely_target.h"

#include <layoutcheck/hardware/device_rules.h>

namespace layoutcheck::cli {

Target likelyTarget(const LayoutOptions& options, const LayoutArguments& arguments, bool amd) {
  if (!options.arch.empty()) return findTarget(options.arch);
  for (const AnyLayout& layout : arguments.layouts) {
    amd |= layout.target() && layout.target()->vendor() == Vendor::Amd;
    amd |= layout.encoding() && layout.encoding()->as<AmdRotatingSharedEncoding>();
  }
  return usualTarget(
      (arguments.layouts[0].isCuteMemory() ? arguments.asThreads(arguments.layouts[0])
                                           : arguments.inRegisters(0))
          .lanes(),
      amd ? Vendor::Amd : Vendor::Nvidia);
}

}  // namespace layoutcheck::cli
