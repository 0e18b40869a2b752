// How a float type lays out its bits, as its own values tell.
#pragma once

#include <layoutcheck/program/arithmetic.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace layoutcheck::tensors {

struct FloatFormat {
  int fractionBits = 0;   ///< in a register, so 23 for TF32
  int leastExponent = 0;  ///< of a normal number
  double largest = 0;
  bool alwaysFinite = false;  ///< No bits mean infinity or NaN.

  /// The distance between neighbours near `value`.
  double unitAt(double value) const {
    return std::ldexp(
        1, std::max(value == 0 ? leastExponent : std::ilogb(value), leastExponent) - fractionBits);
  }
};

inline const FloatFormat& formatOf(program::Scalar type) {
  using program::Scalar;
  static const auto kFormats = [] {
    std::array<FloatFormat, static_cast<int>(Scalar::F64) + 1> formats{};
    for (int i = static_cast<int>(Scalar::E2M1); i < std::ssize(formats); ++i) {
      const Scalar each = Scalar(i) == Scalar::TF32 ? Scalar::F32 : Scalar(i);
      const std::uint64_t one = program::roundTo(each, 1);
      const int fractionBits = std::ilogb(program::roundTo(each, 2) - one);
      const std::uint64_t largest =
          program::roundTo(each, std::numeric_limits<double>::max(), program::Rounding::TowardZero);
      formats[i] = {fractionBits, 1 - static_cast<int>(one >> fractionBits),
                    program::numberOf(each, largest), program::bitsOf(each) < 8};
    }
    return formats;
  }();
  return kFormats[static_cast<int>(type)];
}

}  // namespace layoutcheck::tensors
