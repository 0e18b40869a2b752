// Decides a claim by symbolic execution with state merging, in the manner of Rosette (Torlak and
// Bodik, "A Lightweight Symbolic Virtual Machine for Solver-Aided Host Languages", PLDI 2014).
//
// The idea. A claim runs on plain integers until it meets a quantifier. Python's quantifiers are
// scans: they visit points in order until one stops them, or raises. `all` stops at a false
// element.
//
//   Term stopped = explorer.scan(/*stopFails=*/true, [&](Scan& scan) {
//     scan.each(1 << 20, "x", [&](const Term& x) { scan.stopIf([&] { return less(f(x), 0); }); });
//   });
//
// The body runs once, with a variable for x. Both sides of a branch run, each under its path
// condition, and their values are merged with a select. So a run gives one formula, however many
// paths it has. For `all(8 // x > 1 if x < 4 else x > 3 for x in range(9))`:
//
//   path condition   raises if   stops the scan if
//   x < 4            x == 0      not 8 // x > 1
//   not x < 4                    not x > 3
//
// The engines look for a point that raises or stops the scan. They find x = 0.
//
// What cannot be merged or be symbolic, such as a list's length, is a case split: the run starts
// again for each value, with that value among its assumptions. A scan inside a symbolic run is
// unrolled, or Skolemized: it too runs once, at a fresh variable. If it is an `any`, its condition
// is also taken at some guesses: see witnesses.h.
//
// Why it is sound.
// - The formula over-approximates: it is true at every point where the real code stops or raises.
//   Merging is exact. A Skolemized scan may take the very point at which the real one ends. Where
//   terms cannot follow the code, distrustIf() makes the formula true. So if no case's formula has
//   a model, and the cases cover all values, the claim holds. If they do not, it is undecided.
// - A model is only a candidate. It is replayed on plain integers, and only the replay refutes. A
//   spurious one makes the outermost variable a case split, which removes a variable each time.
// - One run stands for all points only if no point can affect another. So a scan's body may not
//   change an object that is older than the scan: see CreationTime.
#pragma once

#include <layoutcheck/engines/solver.h>
#include <layoutcheck/support/callback.h>
#include <layoutcheck/verdict/result.h>

#include <unordered_map>

namespace layoutcheck::symbolic {

using logic::Term;
using logic::Terms;

/// An expression's polarity: the value without which the claim fails, if there is one. It is a hint
/// for choosing the encoding, and tells which failures to explain.
enum class Demand { None, True, False };

/// The claim's code raised an exception, on plain integers. The explanation says which.
struct Raised {};
/// Every input that got here has raised.
struct Unreachable {};

/// Why a claim fails, in the user's terms.
struct Explanation {
  std::vector<Binding> point;
  std::string text;
  std::vector<Binding> details;
  bool textNamesPoint = false;
};

/// A condition, and the branch to split on should its two sides prove impossible to merge.
struct Guard {
  Term condition = 1;
  int branch = -1;

  Guard operator!() const { return {!condition, branch}; }
  Guard operator&(const Guard& inner) const {
    return {condition & inner.condition, std::max(branch, inner.branch)};
  }
};

/// When a mutable object was made, on a clock that ticks as each scan, visit and claim begins.
struct CreationTime {
  std::uint64_t explorer = 0;
  std::uint64_t generation = 0;
};

Binding::Value bindingValue(const Integer& value);

class Explorer;

class Scan {
 public:
  /// Visits 0 to count - 1.
  void each(const Term& count, std::string_view name, Callback<void(const Term&)> body);
  /// Visits the points of grid(*shape). `names` may be shorter than the shape.
  void eachPoint(std::span<const Term> shape, std::span<const std::string> names,
                 Callback<void(const Terms&)> body);
  void when(const Term& condition, Callback<void()> body);
  void stopIf(Callback<Term()> condition);

  /// Names a part of the current point. Only plain values are kept.
  void bind(Binding binding) { point_.push_back(std::move(binding)); }
  /// Whether it is enough to find one way in which the current element stops the scan.
  bool oneSided() const;

 private:
  friend class Explorer;
  enum class Mode {
    Skolemize,  ///< One visit, at a fresh variable.
    Unroll,     ///< A visit for each point, or Skolemize if they are too many.
    Replay,     ///< One visit, at a model's point.
  };
  Scan(Explorer& explorer, Mode mode, bool stopFails)
      : explorer_(explorer), mode_(mode), stopFails_(stopFails) {}
  void visitVariable(const Term& count, std::string_view name, Callback<void(const Term&)> body);
  /// Whether the scan stops at a guess, given where it stops. Nothing if there is no guess.
  std::optional<Term> stopsAtGuess(const Term& stops, const Terms& indices, const Term& count);
  void visit(const Term& index, const Term& count, Callback<void(const Term&)> body);

  Explorer& explorer_;
  Mode mode_;
  bool stopFails_;
  bool ownsRun_ = false;
  bool stopAnywhere_ = false;
  bool isGuessing_ = false;
  std::int64_t unrolled_ = 1;
  Terms choices_;  // The current point, outermost index first.
  Terms replayed_;
  Term guard_ = 1;
  Term admitted_ = 0;  // Where a point passes the filters, and reaches stopIf().
  Term stopped_ = 0;
  std::vector<Binding> point_;
};

class Explorer {
 public:
  using ScanBody = Callback<void(Scan&)>;

  /// With `queries`, each query that decides the claim is added to it as SMT-LIB 2.
  explicit Explorer(const ProofOptions& options, std::vector<std::string>* queries = nullptr);

  /// Runs a claim, and gives the verdict, engine and explanation. Bad input escapes as Error.
  Result judge(Callback<bool()> claim);

  /// Whether a point stops the scan. `stopFails` says that the claim then fails. With `mustAdmit`,
  /// the claim is vacuous unless some scan of the current quantifier reaches a stopIf().
  Term scan(bool stopFails, ScanBody body, bool mustAdmit = false);
  /// The text of the quantifier that scans belong to. Its place in memory tells it from others.
  std::string_view& quantifier() { return quantifier_; }
  /// The first quantifier that has run and never admitted a point, if any. It forgets them all.
  std::optional<std::string_view> takeEmptyQuantifier();

  /// Whether values may depend on variables.
  bool symbolic() const { return run_ && !run_->graph.variables().empty(); }
  /// The path condition, and the latest branch that it depends on.
  const Guard& path() const { return path_; }
  /// The guard of an `if`. It is constant when the condition is known.
  Guard branch(const Term& condition);
  /// Runs `body` where the guard holds. False if it raised there for all inputs.
  bool under(const Guard& guard, Callback<void()> body);
  /// Narrows the path, until the innermost under() ends.
  void narrow(const Guard& guard) { path_ = path_ & guard; }

  void raiseIf(const Term& condition, Callback<std::string()> message);
  [[noreturn]] void raise(Callback<std::string()> message);
  /// Where `condition` holds, the terms are not to be believed, and only a replay can tell.
  void distrustIf(const Term& condition);
  /// Runs `body` as a `try` would: where it raises or is distrusted is returned, and not noted.
  Term raisesIn(Callback<void()> body);

  /// Whether a claim may rest on a guess, and distrust the terms where that is wrong.
  bool mayGuess() const { return symbolic() && run_->prefersGuesses; }
  /// A variable for such a guess. If it gives a spurious point, the search starts again with none.
  Term variableOfGuess(const Integer& count) {
    run_->hasGuessed = true;
    return variable(count, "guess");
  }

  /// Starts again, with the two sides of a branch as separate cases.
  [[noreturn]] void splitOn(int branch);
  /// The value of a term. If it is not constant, each value becomes a case.
  Integer concretize(const Term& term);
  /// The same, but never starts again, so it can be called from foreign code.
  Integer fork(const Term& term);
  /// Makes every variable so far a matter of cases, if they span at most `points`.
  void fixVariables(const Integer& points, const char* reason);

  /// Runs `body` on a point of variables, without splitting. `raised` then says where it raised.
  /// False if that needed cases or further variables.
  bool trace(std::span<const Term> shape, Callback<Terms(const Terms&)> body,
             Callback<void(const Terms& values, const Term& raised, const logic::Graph&)> use);

  /// A scan's body runs many times, or once for many points, so it may not change older objects.
  CreationTime now() const { return {id_, generation_}; }
  bool mayChange(const CreationTime& created) const {
    return created.explorer == id_ && created.generation >= frozenBelow_;
  }
  void freeze() { frozenBelow_ = ++generation_; }
  void withoutChanges(Callback<void()> body) {
    const Override frozen(frozenBelow_, ++generation_);
    body();
  }

  engines::Solver& solver() { return solver_; }
  /// Whether each claim should go to one query, and not to a shortcut.
  bool wantsQueries() const { return solver_.onlySmt() || queries_ != nullptr; }
  Explanation& explanation() { return explanation_; }
  /// Differs for each run, so that a term kept from another can be refused.
  std::uint64_t runSerial() const { return run_ ? run_->serial : 0; }

 private:
  friend class Scan;

  // Making a variable, a branch and a fork are events, numbered in the order in which they happen.
  // A run up to an event depends only on the cases of earlier events.
  struct Case {
    int event = 0;
    Integer value;
    Integer last;
    std::string whyIncomplete;  ///< Why the cases do not cover all values, if they do not.
  };
  /// One symbolic execution of a scan's body, in one combination of cases.
  struct Run {
    std::vector<Case>& cases;
    std::uint64_t serial = 0;
    logic::Graph graph = {};
    Terms events = {};
    std::vector<int> variableEvents = {};
    std::unordered_map<const logic::Node*, Integer> known = {};
    std::size_t casesUsed = 0;
    Term caseCondition = 1;  ///< What the cases assume of the variables.
    Term raised = 0;         ///< Where the code raises, or the terms are distrusted.
    bool prefersGuesses = false;
    bool hasGuessed = false;  ///< Where there is an exact way too, such as unrolling.
  };
  struct Restart {};
  /// Starts the whole search again, and guesses only where it must.
  struct GuessFailed {};
  /// The point that is sought: one that stops the scan or raises, that raises, or that is admitted.
  enum class Goal { End, Raise, Admit };
  /// A point that meets the goal on plain integers.
  struct Witness {
    Terms choices;
    bool raised = false;
    Explanation explanation;
  };
  struct Search {
    ScanBody body;
    bool stopFails;
    Goal goal = Goal::End;
    const Terms* before = nullptr;  ///< Only points that come before this one count.
    bool admitted = false;          ///< Set once some point is known to reach stopIf().
    bool prefersGuesses = true;
  };

  struct Admission {
    std::string_view quantifier;
    bool reached = false;
    bool admitted = false;

    bool isEmpty() const { return reached && !admitted; }
  };

  Admission& admissionOfQuantifier();
  bool isPossibleHere(const Term& condition);
  bool decideScan(Search search, bool mustAdmit);
  std::optional<Witness> find(Search& search);
  std::optional<Witness> findInCase(Search& search, std::vector<Case>& cases);
  std::optional<Witness> replay(Search& search, Terms choices);
  std::optional<Witness> runScan(Search& search, Scan& scan);
  void inRun(Run& run, Callback<void()> body);

  Term variable(const Integer& count, std::string_view name);
  const Integer* caseOfNextEvent();
  const Integer* knownValue(const Term& term) const;
  Integer assume(const Term& term, const Integer& value);
  void addCases(int event, const char* reason);
  [[noreturn]] void restartWithCases(int event, const char* reason);

  engines::Solver solver_;
  std::vector<std::string>* queries_;
  bool recording_ = true;
  Run* run_ = nullptr;
  Guard path_;
  Explanation explanation_;
  std::uint64_t id_;
  std::uint64_t generation_ = 0;
  std::uint64_t frozenBelow_ = 0;
  std::string_view quantifier_;
  std::vector<Admission> admissions_;
};

}  // namespace layoutcheck::symbolic
