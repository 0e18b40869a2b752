#include <fmt/format.h>
#include <layoutcheck/tensors/compare/explain.h>
#include <layoutcheck/tensors/compare/judge.h>

#include <algorithm>
#include <iterator>

namespace layoutcheck::tensors {

namespace {

/// Terms outlive a block while they take less than this, since the next may use the same rows.
constexpr std::size_t kBytesBetweenBlocks = std::size_t{24} << 20;
constexpr std::size_t kMostBytes = std::size_t{256} << 20;
constexpr std::size_t kMostPeaks = 3;

}  // namespace

Judge::Judge(const Claim& claim, const Store& store, Patience& patience)
    : translation_(claim, store, patience),
      algebra_(translation_.algebra()),
      prover_(algebra_, patience),
      domains_(algebra_, prover_, patience),
      witnesses_(claim, store, patience),
      readsOtherRuns_(!claim.products.empty()) {}

void Judge::clear() {
  translation_.clear();
  prover_.clear();
  witnesses_.forget();
  domains_.clear();
}

void Judge::forget() {
  translation_.forgetValues();
  witnesses_.forget();
  if (translation_.bytesUsed() + prover_.bytesUsed() > kBytesBetweenBlocks) clear();
}

Judge::Terms Judge::termsOf(const Suspect& suspect) {
  const auto expected =
      algebra_.conditions.apart([&] { return translation_.of(*suspect.formula, suspect.index); });
  const auto actual =
      algebra_.conditions.apart([&] { return translation_.of(suspect.value, suspect.type); });
  return {actual.value, expected.value, actual.needs, expected.needs};
}

Prover::Answer Judge::compare(const Suspect& suspect, Terms terms) {
  if (terms.actual.form == kNoNumber) return Prover::Answer::Different;
  if (terms.actual == terms.expected) return Prover::Answer::Equal;
  if (program::isFloat(suspect.type)) return prover_.compare(terms.expected, terms.actual);
  const int bits = program::bitsOf(suspect.type);
  const Term expected = algebra_.congruent(terms.expected, bits),
             actual = algebra_.congruent(terms.actual, bits);
  return expected == actual ? Prover::Answer::Equal : prover_.compare(expected, actual, bits);
}

bool Judge::proves(const Suspect& suspect) {
  if (++elements_ % 16 == 0 && translation_.bytesUsed() + prover_.bytesUsed() > kMostBytes) clear();
  const Terms terms = termsOf(suspect);
  return compare(suspect, terms) == Prover::Answer::Equal &&
         !domains_.unmet(terms.needed, terms.assumed);
}

std::optional<std::string> Judge::explainRuin(const Suspect& suspect, const std::string& element) {
  const std::optional<Witness> witness = witnesses_.ruinOf(suspect);
  if (!witness) return explainSingularity(suspect, element);
  return fmt::format(
      "{} equals the formula in exact arithmetic, but rounding or overflow leaves nothing of "
      "it.\n{}, it is {} and should be {}.",
      element, witnesses_.describe(witness->point, {}, false), witness->actual, witness->expected);
}

// Another run may make a number of 0 / 0 or of log(-1), which Terms say nothing about.
std::optional<std::string> Judge::explainSingularity(const Suspect& suspect,
                                                     const std::string& element) {
  if (!readsOtherRuns_ || termsOf(suspect).assumed == 0) return std::nullopt;
  for (const Point::Style style : {Point::Zeros, Point::Negative}) {
    if (const std::optional<Witness> witness = witnesses_.tryAt({style}, suspect, true))
      return fmt::format(
          "{} equals the formula only where each step has a value.\n{}, it is {} and should be {}.",
          element, witnesses_.describe(witness->point, {}, false), witness->actual,
          witness->expected);
  }
  return std::nullopt;
}

std::string Judge::explainUnmet(const Terms& terms, const std::string& element) {
  constexpr std::string_view kRisks[][2] = {
      {"divides by", "may be 0"},
      {"takes the root of", "may be negative"},
      {"takes the logarithm of", "may not be positive"},
      {"computes with", "may be infinite or NaN"},
      {"takes as an unsigned scale", "may be negative unless its tensor has the type ue4m3"}};
  const std::optional<Condition> unmet = domains_.unmet(terms.needed, terms.assumed);
  if (!unmet) return element + " was not proved equal to the formula.";
  const Condition condition = *unmet;
  return fmt::format("For {}, the kernel {} {}, which {}, where the formula has a value.", element,
                     kRisks[condition.kind][0], textOf(algebra_, condition.term),
                     kRisks[condition.kind][1]);
}

std::optional<Witness> Judge::refute(const Suspect& suspect, Search search) {
  if (search != Search::Thorough)
    return witnesses_.tryAt(lastPoint_, suspect, search == Search::OnePoint);
  const auto tryAt = [&](const Point& point) {
    std::optional<Witness> witness = witnesses_.tryAt(point, suspect, true);
    if (witness && !point.peak) lastPoint_ = point;
    return witness;
  };
  for (int style = 0; style < Point::kStyles; ++style)
    if (auto witness = tryAt({static_cast<Point::Style>(style)})) return witness;

  // An input that only one side reads is the likeliest to tell them apart.
  const Terms terms = termsOf(suspect);
  const std::vector<InputElement> ours = inputsOf(algebra_, {&terms.actual, 1});
  std::vector<InputElement> peaks;
  std::ranges::set_symmetric_difference(ours, inputsOf(algebra_, {&terms.expected, 1}),
                                        std::back_inserter(peaks));
  if (peaks.empty()) peaks = ours;
  peaks.resize(std::min(peaks.size(), kMostPeaks));
  for (const InputElement& peak : peaks)
    for (const double value : {16.0, -16.0, 0.0})
      if (auto witness = tryAt({Point::Positive, peak, value})) return witness;
  return std::nullopt;
}

std::string Judge::explainWrong(const Suspect& suspect, const std::string& element,
                                const Witness& witness) {
  const Terms terms = termsOf(suspect);
  std::vector<InputElement> inputs = inputsOf(algebra_, std::array{terms.actual, terms.expected});
  const bool differs = compare(suspect, terms) != Prover::Answer::Equal;
  return fmt::format(
      "{}\n{}, it is {} and should be {}.",
      differs ? explainDifference(algebra_, prover_, element, terms.actual, terms.expected)
              : explainUnmet(terms, element),
      witnesses_.describe(witness.point, inputs, differs && terms.actual.form != kNoNumber),
      witness.actual, witness.expected);
}

std::string Judge::explainUndecided(const Suspect& suspect, const std::string& element) {
  const Terms terms = termsOf(suspect);
  if (terms.actual.form == kNoNumber || terms.expected.form == kNoNumber) {
    return fmt::format(
        "For {}, the {} computes with what may be infinite or NaN, which proofs do not follow. If "
        "a mask comes from an input, give that input its values.",
        element, terms.actual.form == kNoNumber ? "kernel" : "formula");
  }
  const Prover::Answer answer = compare(suspect, terms);
  if (answer == Prover::Answer::Equal) return explainUnmet(terms, element);
  if (answer == Prover::Answer::Unsettled)
    return fmt::format(
        "{} agrees with the formula at a random point, but that is no proof, and none was found.",
        element);
  return explainDifference(algebra_, prover_, element, terms.actual, terms.expected) +
         "\nThe two were not proved equal, but no inputs were found on which they differ by more "
         "than rounding.";
}

std::vector<std::pair<double, std::string>> Judge::readings() {
  std::vector<std::pair<double, std::string>> all;
  for (const auto& [literal, meant] : translation_.literals().readings()) {
    const std::string name = meant == algebra_.log2OfE() ? "log2(e)"
                             : meant == algebra_.numbers.reciprocal(algebra_.log2OfE())
                                 ? "log(2)"
                                 : algebra_.numbers.text(meant);
    all.emplace_back(literal, fmt::format("{:.9g} for {}", literal, name));
  }
  return all;
}

}  // namespace layoutcheck::tensors
