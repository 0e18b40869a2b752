// Names the pass that changed what a kernel computes.
#pragma once

#include <layoutcheck/machine/launch.h>
#include <layoutcheck/ttgir/listing.h>
#include <layoutcheck/ttir/run.h>

#include <functional>
#include <span>
#include <string>

namespace layoutcheck::preservation {

struct Culprit {
  std::string pass;  ///< "lowering" if no stage differs, and empty if it is one of several
  std::string message;
};

/// `reference` is the run of the first stage, and the compiled code is known to differ from it.
Culprit findCulprit(std::span<const ttgir::Stage> stages, const machine::Launch& launch,
                    const ttir::Run& reference, const std::function<bool()>& shouldStop);

}  // namespace layoutcheck::preservation
