// Scans: visiting their points, and deciding those that depend on no variable.
#include <layoutcheck/symbolic/explorer.h>

#include <layoutcheck/symbolic/witnesses.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::symbolic {
namespace {

// Copies of an inner scan's body, over all its levels.
constexpr std::int64_t kMaxUnrolled = 1 << 14;
constexpr std::int64_t kMaxUnrolledAtOnce = 64;

// Only the outermost point is the counterexample. Inner ones become part of the text.
Explanation atPoint(Explanation inner, std::vector<Binding> point) {
  if (point.empty()) return inner;
  std::string where;
  for (const Binding& binding : inner.point) {
    where += fmt::format("{}{} = {}", where.empty() ? "at " : ", ", binding.name,
                         toString(binding.value));
  }
  if (!where.empty() && !inner.textNamesPoint)
    inner.text = where + (inner.text.empty() ? "" : ": ") + inner.text;
  if (!inner.point.empty()) inner.details.clear();
  inner.textNamesPoint = false;
  inner.point = std::move(point);
  return inner;
}

}  // namespace

void Scan::each(const Term& count, std::string_view name, Callback<void(const Term&)> body) {
  checkStack();
  const Integer& most = count.high();
  if (most <= 0) return;
  if (mode_ == Mode::Unroll && !isGuessing_) {
    const bool isLong = most * unrolled_ > kMaxUnrolledAtOnce && explorer_.run_->prefersGuesses;
    if (isLong || most * unrolled_ > kMaxUnrolled) return visitVariable(count, name, body);
    const Override unrolled(unrolled_, unrolled_ * most.toInt64());
    for (std::int64_t index = 0; index < most && !stopped_.always(1); ++index) {
      explorer_.under(explorer_.branch(!stopped_), [&] { visit(index, count, body); });
    }
    return;
  }
  const Term index = mode_ != Mode::Replay                ? explorer_.variable(most, name)
                     : choices_.size() < replayed_.size() ? replayed_[choices_.size()]
                                                          : Term(0);
  choices_.push_back(index);
  visit(index, count, body);
}

// A guess takes the place of the indices in the terms, so those must stand for every point. They do
// not if the body has assumed a case, or holds a variable of a further scan.
void Scan::visitVariable(const Term& count, std::string_view name,
                         Callback<void(const Term&)> body) {
  Explorer::Run& run = *explorer_.run_;
  const std::size_t choices = choices_.size(), variables = run.graph.variables().size(),
                    cases = run.casesUsed;
  const bool couldUnroll = count.high() * unrolled_ <= kMaxUnrolled;
  run.hasGuessed |= couldUnroll;
  const Term earlier = std::exchange(stopped_, 0);
  {
    const Override guessing(isGuessing_, true);
    each(count, name, body);
  }
  const Term stops = std::exchange(stopped_, earlier | stopped_);
  Terms indices(choices_.begin() + static_cast<std::ptrdiff_t>(choices), choices_.end());
  std::erase_if(indices, [](const Term& index) { return index.isConstant(); });
  const bool isGeneral =
      run.casesUsed == cases && run.graph.variables().size() == variables + indices.size();
  const std::optional<Term> guessed = isGeneral && !indices.empty() && !stops.isConstant()
                                          ? stopsAtGuess(stops, indices, count)
                                          : std::nullopt;
  if (guessed) stopped_ = stopped_ | *guessed;
  if (!guessed && couldUnroll) throw Explorer::GuessFailed{};
}

std::optional<Term> Scan::stopsAtGuess(const Term& stops, const Terms& indices, const Term& count) {
  std::vector<Terms> guesses = digitsSolving(stops, indices);
  const bool hasOneIndex = indices.size() == 1 && count.high() > 1;
  for (const Term& test : hasOneIndex ? inequalitiesOn(stops, indices[0]) : Terms{}) {
    const Term last = explorer_.variable(count.high(), "last");
    Term& assumed = explorer_.run_->caseCondition;
    assumed = assumed & endsRun(last, test, indices[0], count);
    guesses.insert(guesses.end(), {{last}, {last + 1}});
  }
  Term atSome = 0;
  for (const Terms& guess : guesses) atSome = atSome | conditionAt(stops, indices, guess);
  return guesses.empty() ? std::nullopt : std::optional(atSome);
}

void Scan::visit(const Term& index, const Term& count, Callback<void(const Term&)> body) {
  const Override frozen(explorer_.frozenBelow_, ++explorer_.generation_);
  when(index.high() < count.low() ? 1 : less(index, count), [&] { body(index); });
}

void Scan::eachPoint(std::span<const Term> shape, std::span<const std::string> names,
                     Callback<void(const Terms&)> body) {
  Terms point;
  const auto descend = [&](const auto& self) -> void {
    const std::size_t axis = point.size();
    if (axis == shape.size()) return body(point);
    each(shape[axis], axis < names.size() ? std::string_view(names[axis]) : "",
         [&](const Term& index) {
           point.resize(axis);
           point.push_back(index);
           self(self);
         });
  };
  descend(descend);
}

void Scan::when(const Term& condition, Callback<void()> body) {
  const Guard guard = explorer_.branch(condition);
  const Override narrowed(guard_, guard_ & guard.condition);
  explorer_.under(guard, body);
}

void Scan::stopIf(Callback<Term()> condition) {
  admitted_ = admitted_ | guard_;
  if (!explorer_.symbolic()) explorer_.explanation_ = {};
  stopped_ = stopped_ | (guard_ & (stopAnywhere_ ? 1 : condition()));
}

bool Scan::oneSided() const { return stopFails_ || (ownsRun_ && explorer_.symbolic()); }

Term Explorer::scan(bool stopFails, ScanBody body, bool mustAdmit) {
  if (!symbolic()) return decideScan({.body = body, .stopFails = stopFails}, mustAdmit);
  // Where a stop fails the claim, the search is for one anyway, so it may choose the inner point
  // too.
  Scan inner(*this, stopFails ? Scan::Mode::Skolemize : Scan::Mode::Unroll, stopFails);
  body(inner);
  if (mustAdmit) {
    Admission& admission = admissionOfQuantifier();
    admission.admitted = admission.admitted || isPossibleHere(inner.admitted_);
    admission.reached = admission.reached || admission.admitted || isPossibleHere(1);
  }
  return inner.stopped_;
}

Explorer::Admission& Explorer::admissionOfQuantifier() {
  const auto known = std::ranges::find_if(admissions_, [&](const Admission& each) {
    return each.quantifier.data() == quantifier_.data();
  });
  return known != admissions_.end() ? *known : admissions_.emplace_back(Admission{quantifier_});
}

bool Explorer::isPossibleHere(const Term& condition) {
  const Term goal = run_->caseCondition & path_.condition & condition;
  if (goal.always(0) || goal.always(1)) return goal.always(1);
  // A copy, since the engine that answers this has not decided the claim.
  return engines::Solver(solver_).find(goal, run_->graph, {.small = false}).has_value();
}

std::optional<std::string_view> Explorer::takeEmptyQuantifier() {
  const std::vector<Admission> all = std::exchange(admissions_, {});
  const auto empty = std::ranges::find_if(all, &Admission::isEmpty);
  return empty == all.end() ? std::nullopt : std::optional(empty->quantifier);
}

bool Explorer::decideScan(Search search, bool mustAdmit) {
  std::optional<Witness> witness = find(search);
  const Override quiet(recording_, false);
  if (mustAdmit && !admissionOfQuantifier().admitted) {
    Search anyPoint = search;
    anyPoint.goal = Goal::Admit;
    const bool admitted = witness || search.admitted || find(anyPoint);
    admissionOfQuantifier() = {.quantifier = quantifier_, .reached = true, .admitted = admitted};
  }
  if (!witness) return false;
  // Unless both fail the claim, it matters whether a stop or an exception comes first.
  while (!search.stopFails) {
    search.goal = witness->raised ? Goal::End : Goal::Raise;
    search.before = &witness->choices;
    std::optional<Witness> earlier = find(search);
    if (!earlier) break;
    witness = std::move(earlier);
  }
  if (witness->raised || search.stopFails) explanation_ = witness->explanation;
  if (witness->raised) throw Raised{};
  return true;
}

// Depth-first over the case splits, which count like an odometer whose last wheel is fastest.
std::optional<Explorer::Witness> Explorer::find(Search& search) {
  std::vector<Case> cases;
  while (true) {
    solver_.checkTime();
    try {
      if (auto witness = findInCase(search, cases)) return witness;
    } catch (const Restart&) {
      continue;
    } catch (const GuessFailed&) {
      search.prefersGuesses = false;
      cases.clear();
      continue;
    }
    for (; !cases.empty() && cases.back().value == cases.back().last; cases.pop_back()) {
      if (!cases.back().whyIncomplete.empty()) throw Undecided{cases.back().whyIncomplete};
    }
    if (cases.empty()) return std::nullopt;
    cases.back().value = cases.back().value + 1;
  }
}

std::optional<Explorer::Witness> Explorer::findInCase(Search& search, std::vector<Case>& cases) {
  Run run{.cases = cases, .prefersGuesses = search.prefersGuesses};
  std::optional<Witness> witness;
  inRun(run, [&] {
    Scan scan(*this, Scan::Mode::Skolemize, search.stopFails);
    witness = runScan(search, scan);
    if (!symbolic()) {
      if (!cases.empty()) solver_.credit(engines::Engine::Enumeration);
      return;
    }
    Term goal = search.goal == Goal::Raise ? run.raised : run.raised | scan.stopped_;
    goal = run.caseCondition & goal & (search.before ? precedes(scan.choices_, *search.before) : 1);
    if (goal.is(0) || (search.goal != Goal::End && goal.always(0))) return;
    std::string* query = queries_ && recording_ ? &queries_->emplace_back() : nullptr;
    const auto model =
        solver_.find(goal, run.graph, {.small = search.goal != Goal::Admit, .smtLib = query});
    if (!model) return;
    Terms choices;
    for (const Term& choice : scan.choices_) choices.emplace_back(evaluate(choice, *model));
    witness = replay(search, std::move(choices));
    if (witness) return;
    // The model is spurious, so refine the run.
    if (query) queries_->pop_back();
    if (run.hasGuessed) throw GuessFailed{};
    restartWithCases(run.variableEvents.front(),
                     "an inner `any`, `all`, loop or shift is too large to expand");
  });
  return witness;
}

std::optional<Explorer::Witness> Explorer::replay(Search& search, Terms choices) {
  const Override quiet(recording_, false);
  std::vector<Case> none;
  Run run{none};
  std::optional<Witness> witness;
  inRun(run, [&] {
    Scan scan(*this, Scan::Mode::Replay, search.stopFails);
    scan.replayed_ = std::move(choices);
    witness = runScan(search, scan);
  });
  return witness;
}

// Gives a witness only if the run had no variables, and ended as the search wants.
std::optional<Explorer::Witness> Explorer::runScan(Search& search, Scan& scan) {
  scan.ownsRun_ = true;
  scan.stopAnywhere_ = search.goal == Goal::Admit;
  bool raised = false;
  try {
    under({}, [&] { search.body(scan); });
  } catch (const Raised&) {
    raised = true;
  }
  search.admitted |= (scan.admitted_ & run_->caseCondition).always(1);
  if (symbolic()) return std::nullopt;
  if (!raised && (search.goal == Goal::Raise || scan.stopped_.is(0))) return std::nullopt;
  if (search.before && precedes(scan.choices_, *search.before).is(0)) return std::nullopt;
  return Witness{scan.choices_, raised,
                 atPoint(std::exchange(explanation_, {}), std::move(scan.point_))};
}

}  // namespace layoutcheck::symbolic
