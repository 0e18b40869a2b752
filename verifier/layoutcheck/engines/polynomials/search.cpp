#include <layoutcheck/engines/polynomial_search.h>

#include <layoutcheck/engines/detail/smt.h>
#include <layoutcheck/engines/polynomials/lemmas.h>
#include <layoutcheck/engines/polynomials/parts.h>

#include <cmath>

namespace layoutcheck::engines {
namespace {

/// The search for lemmas takes time in the square of each.
constexpr std::size_t kMostAtoms = 4096;
constexpr std::size_t kMostMonomials = 256;

// Nearly every query takes milliseconds, but either solver may stall on one that the other finds
// easy.
Answer solveLinearQuery(const logic::Term& query, const Deadline& deadline) {
  constexpr double kFirstSeconds = 0.06;
  if (query.is(0)) return {Answer::None};
  Answer answer;
  for (int turn = 0; answer.kind == Answer::Unknown && !deadline.passed(); ++turn)
    answer = solveWithZ3(query, turn % 2 == 0 ? Theory::Simplex : Theory::Integers,
                         deadline.within(std::ldexp(kFirstSeconds, turn / 2)));
  return answer;
}

}  // namespace

PolynomialSearch::PolynomialSearch(const logic::Term& goal, std::vector<std::string>* queries)
    : goal_(goal), open_(partsOf(goal)), queries_(queries) {}
PolynomialSearch::~PolynomialSearch() = default;

Answer PolynomialSearch::takeTurn(const Deadline& deadline) {
  try {
    while (!hasGivenUp_ && !open_.empty()) {
      const logic::Term part = open_.back();
      Answer answer = part.isConstant() ? Answer{part.is(0) ? Answer::None : Answer::Found}
                                        : searchPart(part, deadline);
      if (answer.kind == Answer::Unknown) return answer;
      current_.reset();
      open_.pop_back();
      if (answer.kind == Answer::None) continue;
      answer.model.resize(goal_.node()->graph->variables().size());
      if (logic::evaluate(goal_, answer.model) != 0) return answer;
      open_ = {goal_};
    }
  } catch (const Error&) {
    hasGivenUp_ = true;  // A polynomial or a range has grown too large.
  }
  return {hasGivenUp_ ? Answer::Unknown : Answer::None};
}

Answer PolynomialSearch::searchPart(const logic::Term& part, const Deadline& deadline) {
  if (!current_) current_ = std::make_unique<Relaxation>(part);
  Relaxation& relaxation = *current_;
  while (relaxation.atoms().size() <= kMostAtoms &&
         relaxation.monomials().size() <= kMostMonomials) {
    Answer answer = solveLinearQuery(relaxation.query(), deadline);
    if (answer.kind == Answer::None && queries_)
      queries_->push_back(toSmtLib(relaxation.query(), Theory::Integers, false));
    if (answer.kind != Answer::Found) return answer;
    answer.model.resize(relaxation.graph().variables().size());
    logic::Model point = relaxation.pointOf(answer.model);
    if (logic::evaluate(part, point) != 0) return {Answer::Found, std::move(point)};
    const Progress progress = excludeModel(relaxation, answer.model);
    if (progress == Progress::OneValue) return {Answer::Unknown, std::move(point)};
    if (progress == Progress::None) break;
  }
  hasGivenUp_ = true;
  return {};
}

}  // namespace layoutcheck::engines
