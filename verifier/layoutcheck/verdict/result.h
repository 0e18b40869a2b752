// What became of one claim, or of one op in a dump.
//
//   for (const Result& result : report.results)
//     if (result.verdict == Verdict::Refuted) std::cout << result.message;
#pragma once

#include <layoutcheck/algebra/layout.h>
#include <layoutcheck/support/error.h>
#include <layoutcheck/support/refutation.h>
#include <layoutcheck/verdict/shared_buffer.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck {

enum class Verdict {
  Proved,
  Refuted,
  Unknown,  ///< Not decided: a time-out, or something that we do not know.
  Vacuous,  ///< True only because the outermost `all` admits no point.
  Error,    ///< Bad input.
};

/// "proved", "refuted" and so on.
std::string_view toString(Verdict verdict);

/// As Python prints it.
std::string toString(const Binding::Value& value);

/// An instruction of a compiled kernel that a result speaks of.
struct KernelSite {
  Location location;  ///< In the kernel's source, or else as `compiled`.
  std::string instruction;
  Location compiled;
};

/// What one memory instruction of one source line costs, summed over a launch.
struct MemoryCost {
  KernelSite site;
  std::string space;          ///< "shared", in wavefronts, or "global", in sectors of 32 bytes
  std::int64_t requests = 0;  ///< by warps
  std::int64_t cost = 0;
  std::int64_t least = 0;
};

/// The elements of a tensor that a refutation of a launch is about.
struct FaultyElements {
  std::string tensor;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> indices;  ///< row-major
};

struct Result {
  Location location;  ///< Where the claim or op begins. For an error, where the fault lies.
  std::string name;
  Verdict verdict = Verdict::Unknown;
  std::string engine = {};  ///< "linear", "enumeration", "smt", or a launch's "execution".
  std::vector<Binding> counterexample = {};
  std::string message = {};
  /// Further facts, such as an op's source line or cost. In JSON each is a key of the result,
  /// and "cost.kind" is the key "kind" of the object "cost".
  std::vector<Binding> details = {};
  /// Text reports leave it out unless asked: a dump's proved op, or a fault that a log repeats.
  bool routine = false;
  /// Of a launch: the instruction at fault, and then the others that take part.
  std::vector<KernelSite> sites = {};
  /// What is doubtful, but changes no verdict.
  std::vector<std::string> remarks = {};
  std::vector<MemoryCost> accesses = {};         ///< Of a launch, if they were asked for.
  std::vector<SharedBuffer> sharedBuffers = {};  ///< Likewise.
  std::optional<FaultyElements> elements = {};   ///< For pictures.

  static Result ofError(const Error& error);
  explicit operator bool() const { return verdict == Verdict::Proved; }
};

struct Report {
  std::vector<Result> results;
  std::int64_t unchecked = 0;  ///< Ops in dumps that carry no obligation.

  void append(Report other);
  std::int64_t count(Verdict verdict) const;
  /// 2 for an error or no result, else 1 for a refutation, else 3 for the undecided, else 0.
  int exitStatus() const;
};

}  // namespace layoutcheck
