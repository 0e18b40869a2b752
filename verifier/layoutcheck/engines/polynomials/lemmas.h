// Facts about products that a model of a relaxation breaks.
//
// Every lemma has one form: if f >= 0 and g >= 0, then f * g >= 0, multiplied out. Or, if f == 0,
// then f * g == 0. That holds for any polynomials, so the choice of f and g needs no trust.
// Z3 is slow with many, so it gets only the few that together contradict what the model says.
#pragma once

#include <layoutcheck/engines/polynomials/relaxation.h>

namespace layoutcheck::engines {

enum class Progress {
  None,      ///< Each variable of the model equals its product.
  OneValue,  ///< The lemmas only exclude this value of some unknowns.
  General,
};

/// Assumes some lemmas that the model breaks.
Progress excludeModel(Relaxation& relaxation, const logic::Model& model);

}  // namespace layoutcheck::engines
