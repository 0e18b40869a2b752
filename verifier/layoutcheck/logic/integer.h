// An integer as Python has it: unbounded, with division that rounds down.
//
//   floorDiv(Integer(-7), 2);        // -4
//   (Integer(1) << 70).toString();   // "1180591620717411303424"
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace layoutcheck {

class Integer {
 public:
  /// A result with more bits than this throws Error.
  static constexpr std::int64_t kMaxBits = 1 << 16;

  Integer(std::int64_t value = 0) : small_(value) {}
  Integer(const Integer& other) : small_(other.small_), big_(other.big_) {
    if (big_) retain();
  }
  Integer(Integer&& other) noexcept
      : small_(other.small_), big_(std::exchange(other.big_, nullptr)) {}
  Integer& operator=(Integer other) noexcept {
    small_ = other.small_;
    std::swap(big_, other.big_);
    return *this;
  }
  ~Integer() {
    if (big_) release();
  }

  /// Digits of a base up to 16, with no sign or prefix.
  static Integer parse(std::string_view digits, int base = 10);

  bool fitsInt64() const { return big_ == nullptr; }
  /// Throws Error unless it fits.
  std::int64_t toInt64() const { return big_ ? tooLarge() : small_; }
  std::string toString() const;
  /// Of the magnitude, as int.bit_length().
  std::int64_t bitLength() const;
  /// Of the two's complement form.
  bool bit(std::int64_t index) const;
  bool isPowerOfTwo() const;
  std::size_t hash() const;

  friend Integer operator+(const Integer& a, const Integer& b) {
    std::int64_t sum = 0;
    return a.big_ || b.big_ || __builtin_add_overflow(a.small_, b.small_, &sum) ? slow('+', a, b)
                                                                                : sum;
  }
  friend Integer operator-(const Integer& a, const Integer& b) {
    std::int64_t rest = 0;
    return a.big_ || b.big_ || __builtin_sub_overflow(a.small_, b.small_, &rest) ? slow('-', a, b)
                                                                                 : rest;
  }
  friend Integer operator*(const Integer& a, const Integer& b) {
    std::int64_t all = 0;
    return a.big_ || b.big_ || __builtin_mul_overflow(a.small_, b.small_, &all) ? slow('*', a, b)
                                                                                : all;
  }
  friend Integer operator&(const Integer& a, const Integer& b) {
    return a.big_ || b.big_ ? slow('&', a, b) : a.small_ & b.small_;
  }
  friend Integer operator|(const Integer& a, const Integer& b) {
    return a.big_ || b.big_ ? slow('|', a, b) : a.small_ | b.small_;
  }
  friend Integer operator^(const Integer& a, const Integer& b) {
    return a.big_ || b.big_ ? slow('^', a, b) : a.small_ ^ b.small_;
  }
  Integer operator-() const { return Integer(0) - *this; }
  Integer operator~() const { return Integer(-1) - *this; }
  /// These four throw Error for a negative count, or a divisor of 0.
  friend Integer operator<<(const Integer& value, const Integer& count);
  friend Integer operator>>(const Integer& value, const Integer& count);
  friend Integer floorDiv(const Integer& a, const Integer& b);
  friend Integer floorMod(const Integer& a, const Integer& b);

  friend bool operator==(const Integer& a, const Integer& b) {
    return a.big_ || b.big_ ? compareSlowly(a, b) == 0 : a.small_ == b.small_;
  }
  friend std::strong_ordering operator<=>(const Integer& a, const Integer& b) {
    return a.big_ || b.big_ ? compareSlowly(a, b) <=> 0 : a.small_ <=> b.small_;
  }

 private:
  struct Big;
  static Integer slow(char operation, const Integer& a, const Integer& b);
  static int compareSlowly(const Integer& a, const Integer& b);
  [[noreturn]] std::int64_t tooLarge() const;
  void retain() const;
  void release() const;

  std::int64_t small_ = 0;
  const Big* big_ = nullptr;  // Set exactly when the value does not fit small_.
};

/// The greatest, which is never negative.
Integer commonDivisor(Integer a, Integer b);

}  // namespace layoutcheck
