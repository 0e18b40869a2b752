// Operations on concrete bits, with the rounding of IEEE 754.
#pragma once

#include <layoutcheck/program/scalar.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace layoutcheck::program {

/// Operands and result are zero-extended bit patterns. An integer division by zero has no result.
/// An approximate operation gives the nearest value, which a device may miss by some units.
std::optional<std::uint64_t> evaluate(const Operation& operation, std::uint64_t a,
                                      std::uint64_t b = 0, std::uint64_t c = 0);

/// The number that the bits mean. Only a 64-bit integer can be rounded here.
double numberOf(Scalar type, std::uint64_t bits);
/// Of the elements that are packed in `words`, each of which holds 32 bits.
std::vector<double> numbersIn(Scalar type, std::span<const std::uint64_t> words);
/// The bits of `number`, rounded to the type. An integer type saturates.
std::uint64_t roundTo(Scalar type, double number, Rounding rounding = Rounding::NearestEven);

}  // namespace layoutcheck::program
