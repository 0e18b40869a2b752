// A goal as a linear one, in which each product of unknowns is a variable of its own.
//
// Sums and products are multiplied out. A division gets unknowns q and r with a == q * b + r. A
// choice, a minimum or a shift by a variable gives a polynomial for each of its cases. Any other
// operator is an unknown that keeps only its range.
//
// So a point of the goal gives a point of the relaxation, where each variable has the value of its
// product. If the relaxation has no point, the goal has none.
#pragma once

#include <layoutcheck/engines/polynomials/polynomial.h>
#include <layoutcheck/logic/term.h>

#include <set>

namespace layoutcheck::engines {

class Relaxation {
 public:
  /// A polynomial whose sign the goal asks for where `guard` holds.
  struct Atom {
    logic::Term guard;
    Polynomial value;
    bool separatesZero = false;  ///< From the positive numbers, and not only from the negative.
  };

  /// Throws Error if a polynomial or a range grows too large.
  explicit Relaxation(const logic::Term& goal);

  const logic::Term& query() const { return query_; }
  const logic::Graph& graph() const { return graph_; }
  const std::vector<Atom>& atoms() const { return atoms_; }
  /// Each monomial that has a variable, but the constant.
  const std::map<Monomial, logic::Term>& monomials() const { return monomials_; }

  /// Gives variables to the monomials that have none yet.
  logic::Term termOf(const Polynomial& polynomial);
  /// `fact` must hold wherever each variable has the value of its product.
  void assume(const logic::Term& fact) { query_ = query_ & fact; }
  /// The values of the goal's own variables.
  logic::Model pointOf(const logic::Model& model) const;

 private:
  /// Cases that answer one question differently cannot both hold.
  enum class Question { IsTrue, TakesFirst, Value };
  using Answers = std::map<std::pair<std::uint32_t, Question>, std::int64_t>;
  struct Case {
    Polynomial value;
    logic::Term guard = 1;
    Answers answers = {};
  };
  /// Their guards leave no point out.
  using Cases = std::vector<Case>;
  struct Division {
    Polynomial quotient;
    Polynomial remainder;
    Cases dividend;
    Cases divisor;
    logic::Range dividendRange;
    bool hasPositiveDivisor = false;
  };
  struct Fraction {
    Case numerator;
    Integer denominator;
  };

  template <class Use>
  static void eachPair(const Cases& a, const Cases& b, Use use);
  static Case narrowed(Case each, const logic::Term& guard, const Answers& answers);

  void noteOffset(const logic::Node& node);
  void translate(const logic::Node& node);
  logic::Term formulaOf(const logic::Node& node);
  const Cases& casesOf(const logic::Node& node);
  Cases compute(const logic::Node& node);
  Cases select(const logic::Node& node);
  Cases extreme(const logic::Node& node);
  Cases powersOf(const logic::Node& count);
  const Division& divide(const logic::Node& node, const Cases& divisor, const logic::Range& range);
  /// Where its divisor is a constant, what a quotient rounds down.
  std::vector<Fraction> fractionsOf(const Division& division) const;
  void equateNestedQuotients();
  void equateMagicQuotients();
  Cases named(const Cases& cases, const logic::Range& range);

  Polynomial unknown(const logic::Range& range);
  logic::Term isNegative(const logic::Term& guard, const Polynomial& value);
  logic::Term isZero(const logic::Term& guard, const Polynomial& value);

  logic::Graph graph_;
  logic::Term query_ = 1;
  std::vector<logic::Range> ranges_;  ///< Of each unknown.
  std::map<Monomial, logic::Term> monomials_;
  std::vector<Atom> atoms_;
  logic::Terms point_;
  std::map<const logic::Node*, Integer> offsets_;
  std::map<const logic::Node*, logic::Term> formulas_;
  std::map<const logic::Node*, Cases> cases_;
  std::vector<Division> divisions_;
  /// By the operands' ids, and whether the divisor is a power of the second.
  std::map<std::tuple<std::uint32_t, std::uint32_t, bool>, std::size_t> divisionAt_;
};

}  // namespace layoutcheck::engines
