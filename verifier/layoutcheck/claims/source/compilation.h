// Finds the dumps of one kernel in a file.
#pragma once

#include <layoutcheck/program/kernel.h>
#include <layoutcheck/ttgir/listing.h>

#include <vector>

namespace layoutcheck::preservation {

/// Its stages in Triton's IR, in order: at least one. Throws Error if there is none, if there are
/// several compilations and nothing tells which, or if `saved` is none of the stages.
std::vector<ttgir::Stage> compilationOf(const program::Kernel& kernel, const Source& source,
                                        const Source* saved);

/// Throws Error if most lines in the code's line table are not among the stage's.
void requireSameLines(const program::Kernel& kernel, const ttgir::Stage& stage,
                      const std::string& file);

}  // namespace layoutcheck::preservation
