// What is done to a Body once all of it is lowered.
#pragma once

#include <layoutcheck/program/body.h>

namespace layoutcheck::program::llvm {

/// Turns the steps that round a float to bfloat16, or that scale an rsqrt, into one operation.
void recogniseIdioms(Body& body);

/// Removes pure instructions whose results nothing reads, such as a product that was fused.
void dropUnusedResults(Body& body);

/// Sets `settled` of each load whose value goes into an access, on every way to the next barrier.
/// A backend waits for a load before it uses the value, and moves no access past a barrier. It may
/// move arithmetic there, so a use in that settles nothing.
void findSettledLoads(Body& body, const Target& target);

}  // namespace layoutcheck::program::llvm
