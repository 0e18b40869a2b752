// Rewrites that take a term past the places where Z3 times out.
//
//   (24 * a + b) // 24   becomes   a            if 0 <= b < 24
//   x % (1 << e)         becomes   x & ((1 << e) - 1)
//
// They are trusted, so tests compare them with evaluate() on random terms.
#pragma once

#include <layoutcheck/logic/term.h>

namespace layoutcheck::logic {

/// `term` with variable i replaced by variables[i], which may lie in another graph.
Term substitute(const Term& term, std::span<const Term> variables);
/// The same, with the rewrites.
Term simplify(const Term& term, std::span<const Term> variables);

/// `term` with `by` in the place of `part`, which is an operation.
Term replace(const Term& term, const Term& part, const Term& by);

}  // namespace layoutcheck::logic
