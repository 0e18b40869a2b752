// A CuTe layout's shape and stride as a tree, which is how the algebra takes them.
#pragma once

#include <layoutcheck/encodings/cute.h>

namespace layoutcheck::cute {

/// Beyond this, nothing is decided by trying each index.
inline constexpr std::int64_t kMostTriedIndices = std::int64_t{1} << 22;

/// Throws Error if that reaches 2^62.
std::int64_t times(std::int64_t a, std::int64_t b);

struct Tree {
  /// One digit, or else the parts.
  std::optional<CuteDigit> digit;
  std::vector<Tree> parts = {};

  static Tree of(std::vector<Tree> parts) { return {std::nullopt, std::move(parts)}; }
  /// 1:0 for no digits, and no brackets for one.
  static Tree flat(const CuteMode& digits);
  static Tree of(const CuteLayout& layout);

  /// A digit is its own only mode.
  std::vector<Tree> modes() const { return digit ? std::vector{*this} : parts; }
  CuteMode digits() const;
  std::int64_t size() const;
  /// With the stages, the origin and the pointer of `other`. Throws Error beyond 2^62.
  CuteLayout layout(CuteLayout other = {}) const;
  /// As the DSL prints it, for messages.
  std::string text() const;
};

/// Without digits of size 1, and with each that continues the one before it joined to that.
CuteMode coalesced(const CuteMode& digits);
/// What `index` adds to each of `axes` numbers. The last digit takes all that is left of it.
Coordinates sumAt(const CuteMode& digits, std::int64_t index, std::size_t axes);
inline std::int64_t offsetAt(const CuteMode& digits, std::int64_t index) {
  return sumAt(digits, index, 1)[0];
}
/// Throws Error unless the size, and each sum on the way, is below 2^62.
void requireInRange(const CuteLayout& layout);

}  // namespace layoutcheck::cute
