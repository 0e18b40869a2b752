// An exact expression: a fraction times a Form of an Algebra.
#pragma once

#include <layoutcheck/support/inline_vector.h>
#include <layoutcheck/tensors/algebra/numbers.h>

#include <cstdint>

namespace layoutcheck::tensors {

/// An expression with no constant factor. Its operands have lower ids, or are inputs.
using Form = std::uint32_t;
inline constexpr Form kUnit = 1;      ///< 1
inline constexpr Form kInfinity = 2;  ///< with a scale of 1 or -1
inline constexpr Form kNoNumber = 3;  ///< NaN, or what may be NaN. Nothing is proved of it.
inline constexpr Form kFirstInputForm = 0x80000000;

struct Term {
  Number scale = kZero;
  Form form = kUnit;
  bool operator==(const Term&) const = default;
  bool isConstant() const { return form == kUnit; }
  bool isZero() const { return scale == kZero; }
};
inline constexpr Term kOneTerm{kOne}, kNoNumberTerm{kOne, kNoNumber},
    kMinusInfinityTerm{kMinusOne, kInfinity};
using Terms = InlineVector<Term, 8>;

}  // namespace layoutcheck::tensors
