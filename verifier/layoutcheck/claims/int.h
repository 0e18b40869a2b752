// An integer that stands for every value of a range at once, so that ordinary code can be proved.
//
//   auto swizzle = [](auto row, auto column) { return row * 64 + (column ^ row % 8 * 8); };
//   swizzle(3, 5);                       // on ints, as in the kernel
//   proveInjective(swizzle, {128, 64});  // on Ints: see prove.h
//
// Operators mean what they mean in C++ on a signed type that never overflows: `/` and `%` round
// towards zero, and `>>` rounds down. Dividing by zero, or a negative shift, refutes the claim.
// `if`, `?:`, `&&` and loops work too: the function is run again for each way through it.
#pragma once

#include <layoutcheck/logic/integer.h>

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace layoutcheck {

namespace logic {
struct Node;
}
namespace claims {
struct IntAccess;
}

class Int {
 public:
  Int() = default;
  Int(Integer value) : constant_(std::move(value)) {}
  template <std::integral T>
  Int(T value) : constant_(static_cast<std::int64_t>(value)) {
    if (value > T{0} && constant_ < 0) constant_ = constant_ + (Integer(1) << 64);
  }

  /// True while a counterexample is replayed, and outside claims.
  bool isConstant() const { return node_ == nullptr; }
  /// Both make a case of each possible answer. select() and arithmetic are cheaper.
  explicit operator bool() const;
  Integer value() const;

  friend Int operator+(const Int& a, const Int& b);
  friend Int operator-(const Int& a, const Int& b);
  friend Int operator*(const Int& a, const Int& b);
  friend Int operator/(const Int& a, const Int& b);
  friend Int operator%(const Int& a, const Int& b);
  friend Int operator<<(const Int& a, const Int& b);
  friend Int operator>>(const Int& a, const Int& b);
  friend Int operator&(const Int& a, const Int& b);
  friend Int operator|(const Int& a, const Int& b);
  friend Int operator^(const Int& a, const Int& b);
  /// Comparisons give 0 or 1.
  friend Int operator==(const Int& a, const Int& b);
  friend Int operator<(const Int& a, const Int& b);
  friend Int operator!=(const Int& a, const Int& b) { return !(a == b); }
  friend Int operator>(const Int& a, const Int& b) { return b < a; }
  friend Int operator<=(const Int& a, const Int& b) { return !(b < a); }
  friend Int operator>=(const Int& a, const Int& b) { return !(a < b); }
  Int operator!() const;
  Int operator+() const { return *this; }
  Int operator-() const { return Int(0) - *this; }
  Int operator~() const { return Int(-1) - *this; }

  Int& operator+=(const Int& other) { return *this = *this + other; }
  Int& operator-=(const Int& other) { return *this = *this - other; }
  Int& operator*=(const Int& other) { return *this = *this * other; }
  Int& operator/=(const Int& other) { return *this = *this / other; }
  Int& operator%=(const Int& other) { return *this = *this % other; }
  Int& operator<<=(const Int& other) { return *this = *this << other; }
  Int& operator>>=(const Int& other) { return *this = *this >> other; }
  Int& operator&=(const Int& other) { return *this = *this & other; }
  Int& operator|=(const Int& other) { return *this = *this | other; }
  Int& operator^=(const Int& other) { return *this = *this ^ other; }
  Int& operator++() { return *this += 1; }
  Int& operator--() { return *this -= 1; }
  Int operator++(int) { return std::exchange(*this, *this + 1); }
  Int operator--(int) { return std::exchange(*this, *this - 1); }

  /// Python's `//`, `%` and int.bit_length().
  friend Int floorDiv(const Int& a, const Int& b);
  friend Int floorMod(const Int& a, const Int& b);
  friend Int bitLength(const Int& value);
  friend Int min(const Int& a, const Int& b);
  friend Int max(const Int& a, const Int& b);
  friend Int abs(const Int& value);
  /// `condition ? yes : no`, without a case split. Both sides are evaluated.
  friend Int select(const Int& condition, const Int& yes, const Int& no);

 private:
  friend struct claims::IntAccess;

  Integer constant_;
  const logic::Node* node_ = nullptr;
  std::uint64_t run_ = 0;  // A node lives only as long as the call that it was made for.
};

using Ints = std::vector<Int>;

/// Like an `assert` in the function: the claim is refuted at any point where `condition` is 0.
void require(const Int& condition, const std::string& message);

}  // namespace layoutcheck
