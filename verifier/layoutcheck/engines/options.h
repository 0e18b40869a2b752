// How claims are decided.
#pragma once

namespace layoutcheck {

enum class EngineChoice {
  Auto,  ///< Elimination over GF(2), enumeration or Z3, whichever suits the claim.
  Smt,   ///< Z3 for everything.
};

struct ProofOptions {
  EngineChoice engine = EngineChoice::Auto;
  /// For each claim. Past it, the verdict is `unknown`.
  double timeoutSeconds = 60;
};

}  // namespace layoutcheck
