#pragma once

#include <layoutcheck/conformance/probe.h>
#include <layoutcheck/hardware/instruction.h>

#include <memory>

namespace layoutcheck::conformance {

/// Moves random bits through one of AMD's transposing or direct-to-LDS loads. If `spoilt`, the
/// kernel takes neighbouring lanes of the destination for each other.
std::unique_ptr<Probe> amdLoadProbe(Instruction load, bool spoilt = false);

}  // namespace layoutcheck::conformance
