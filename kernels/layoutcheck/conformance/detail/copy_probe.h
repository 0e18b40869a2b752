// Moves values through ldmatrix, stmatrix or movmatrix. Each must keep its coordinates.
#pragma once

#include <layoutcheck/conformance/probe.h>
#include <layoutcheck/hardware/instruction.h>

#include <memory>

namespace layoutcheck::conformance {

/// With `spoilt`, a negative control: two bases of the destination's layout change places.
std::unique_ptr<Probe> copyProbe(Instruction instruction, bool spoilt = false);

}  // namespace layoutcheck::conformance
