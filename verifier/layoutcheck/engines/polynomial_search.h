// The engine for products and quotients of variables, which defeat bit-blasting.
//
// It is incremental linearisation (Cimatti and others, TOCL 2018). Z3 decides a linear relaxation
// of the goal. A model that is no point of the goal breaks some lemma about products, which is
// added for the next round. Only the relaxation and the form of a lemma are trusted.
#pragma once

#include <layoutcheck/engines/deadline.h>

#include <memory>
#include <string>
#include <vector>

namespace layoutcheck::engines {

class Relaxation;

class PolynomialSearch {
 public:
  /// The goal is no constant. `queries` gets each linear query that has no model, as SMT-LIB 2.
  explicit PolynomialSearch(const logic::Term& goal, std::vector<std::string>* queries = nullptr);
  ~PolynomialSearch();
  PolynomialSearch(const PolynomialSearch&) = delete;
  PolynomialSearch& operator=(const PolynomialSearch&) = delete;

  /// Goes on with the lemmas of its earlier turns. If it finds no general reason against a point,
  /// it ends the turn, with Answer::Unknown and that point.
  Answer takeTurn(const Deadline& deadline);

 private:
  Answer searchPart(const logic::Term& part, const Deadline& deadline);

  logic::Term goal_;
  logic::Terms open_;
  std::vector<std::string>* queries_;
  std::unique_ptr<Relaxation> current_;  ///< Of the last open part.
  bool hasGivenUp_ = false;
};

}  // namespace layoutcheck::engines
