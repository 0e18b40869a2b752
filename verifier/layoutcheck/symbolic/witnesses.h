// Guesses at the point where an `any` becomes true, in terms of the variables around it.
//
// A guess needs no trust: whatever it is, it is a point of the scan, and if the scan's condition
// holds there, the scan stops.
#pragma once

#include <layoutcheck/logic/term.h>

namespace layoutcheck::symbolic {

/// `condition` where the variables `indices` have these values, each kept within its range.
logic::Term conditionAt(const logic::Term& condition, const logic::Terms& indices,
                        const logic::Terms& values);

/// For each equation in `condition`, the indices that would solve it if they were its digits:
/// t == s + k * n gives s = t % n and k = t // n.
std::vector<logic::Terms> digitsSolving(const logic::Term& condition, const logic::Terms& indices);

/// Some inequalities in `condition` that depend on `index`.
logic::Terms inequalitiesOn(const logic::Term& condition, const logic::Term& index);

/// That `last` ends a run of indices below `count` at which `test` is as it is at 0. Whatever the
/// test, the run from 0 ends somewhere, so a new variable may be assumed to meet this.
logic::Term endsRun(const logic::Term& last, const logic::Term& test, const logic::Term& index,
                    const logic::Term& count);

}  // namespace layoutcheck::symbolic
