// Decides whether two Terms that are spelled differently are equal.
//
// Both are rebuilt from the bottom up. Whenever a part has the same fingerprint (its value at one
// point of a finite field) as an earlier one, their difference is multiplied out exactly; if
// nothing is left, the earlier part takes its place. So functions of equal arguments become one
// Form, and each expansion stays small. Fingerprints only choose what to try: every "equal" rests
// on an exact expansion.
#pragma once

#include <layoutcheck/tensors/algebra/algebra.h>
#include <layoutcheck/tensors/algebra/fingerprints.h>
#include <layoutcheck/tensors/algebra/patience.h>

#include <deque>
#include <optional>
#include <vector>

namespace layoutcheck::tensors {

class Prover {
 public:
  enum class Answer : std::uint8_t {
    Equal,
    Different,  ///< as polynomials in their functions, which may still be equal numbers
    Unsettled,  ///< They agree at the random point, but no expansion showed why.
  };

  Prover(Algebra& algebra, Patience& patience);
  /// With the algebra.
  void clear();
  std::size_t bytesUsed() const;

  /// If `bits` is not 0, only so many low bits are compared. Parts of `expected` are preferred.
  Answer compare(Term expected, Term actual, int bits = 0);
  /// An equal Term, in which parts that were found equal are the same.
  Term rebuild(Term term);
  /// Of a rebuilt Term: summands with no sum or dot product in their numerators. Nothing if there
  /// would be too many.
  std::optional<std::vector<Term>> expand(Term term);

 private:
  struct Slot {
    Number coefficient = kZero;
    bool queued = false;
  };
  struct Queued {
    Form base = 0;  ///< the latest factor that can be multiplied out
    std::int32_t power = 0;
    Form nextBase = 0;
    Form monomial = 0;
    auto operator<=>(const Queued&) const = default;
  };
  struct Expansion {
    Memo<std::uint32_t> places;
    std::vector<std::pair<Form, Slot>> monomials;
    std::vector<Queued> queue;
    std::int64_t steps = 0;
  };

  std::optional<Term> asTopBit(Term x);
  std::optional<Term> splitSquares(Form form);
  Term leastPlaceAtMaximum(std::span<const Term> operands);
  std::optional<Term> definitionOf(Form form);
  Term rebuildAll(Term term);
  Term rebuildForm(Form form);
  Term rebuildFunction(Form form);
  Term noted(Term term);
  Term asKnownSign(Term term);
  Term rebuildMaximum(Terms operands);
  Term isPositive(Term x);
  Row rebuildRow(RowId row);
  Term rebuilt(Term term);
  Term representative(Term term);

  bool vanishes(Term difference, int bits);
  bool opens(Form form) const;
  void addMonomial(Expansion& expansion, Term monomial);
  std::optional<std::vector<Term>> multiplyOut(std::span<const Term> terms, int bits,
                                               std::int64_t mostSteps);

  Algebra& algebra_;
  Patience& patience_;
  Fingerprints fingerprints_;
  Memo<Term> forms_;  ///< rebuilt
  Memo<Row> rows_;
  Memo<Term> byFingerprint_, representatives_;
  Memo<Form> notNegative_;            ///< the first such sum, by its least input
  std::deque<Expansion> expansions_;  ///< one for each that is under way, and spares
  std::size_t depth_ = 0;
};

}  // namespace layoutcheck::tensors
