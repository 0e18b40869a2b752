// Follows wrong ops from one dump of a log to the next, to name the pass that broke each one.
#pragma once

#include <layoutcheck/claims/result.h>
#include <layoutcheck/ttgir/detail/context.h>
#include <layoutcheck/ttgir/detail/sections.h>

#include <map>
#include <unordered_map>

namespace layoutcheck::ttgir {

class BlameTracker {
 public:
  /// Call for each op's result, once it has its details. A refutation gets its pass to blame.
  void note(Result& result, Module& module, const Operation& op, const Context& context,
            const Section& section);
  void finishDump(const Module& module);
  /// Marks the refutations of ops that a later dump shows to be sound.
  void tellOfMending(std::vector<Result>& results) const;

 private:
  struct Fault {
    std::string pass;        ///< "" if the op is wrong in its function's first dump.
    std::vector<int> lines;  ///< Where it has been refuted so far.
    std::string soundAfter = {};
  };
  /// By what identifies an op across passes.
  using Faults = std::map<std::string, Fault>;

  // By function. A dump may show only one, and only those that it shows move on.
  std::unordered_map<std::string, Faults> previous_;
  std::map<std::string, Faults> current_;
  std::unordered_map<int, std::string> mendedLines_;
  std::size_t openFaults_ = 0;  ///< In previous_.
};

}  // namespace layoutcheck::ttgir
