// The Z3 engine. Queries have no quantifier, and widths come from ranges, so nothing overflows.
#pragma once

#include <layoutcheck/engines/deadline.h>

#include <string>

namespace layoutcheck::engines {

enum class Theory {
  BitVectors,        ///< Each operator as the user wrote it.
  AffineBitVectors,  ///< Affine bits as one-bit XORs, which gets past dense bit matrices.
  Integers,          ///< Only for goals with no bit operator.
  Simplex,  ///< The same, for Z3's older solver of arithmetic, which stalls on other goals.
};

enum class Arithmetic { Linear, Nonlinear, Bitwise };
Arithmetic arithmeticOf(std::span<const logic::Node* const> nodes);

/// A constant goal is posed too.
Answer solveWithZ3(const logic::Term& goal, Theory theory, const Deadline& deadline);
/// The same query as SMT-LIB 2, with the answer that we got as its status.
std::string toSmtLib(const logic::Term& goal, Theory theory, bool satisfiable);

}  // namespace layoutcheck::engines
