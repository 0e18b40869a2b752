// `execute`, for each width of warp. See cluster/lanes.h.
#pragma once

#include <layoutcheck/machine/run.h>

namespace layoutcheck::machine {

namespace lanes32 {
Run runGrid(const Launch& launch, const RunOptions& options);
}
namespace lanes64 {
Run runGrid(const Launch& launch, const RunOptions& options);
}

}  // namespace layoutcheck::machine
