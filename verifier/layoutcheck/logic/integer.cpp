#include <layoutcheck/logic/integer.h>

#include <layoutcheck/logic/memory.h>
#include <layoutcheck/support/error.h>

#include <atomic>
#include <bit>
#include <boost/multiprecision/cpp_int.hpp>
#include <cctype>
#include <limits>

namespace layoutcheck {
namespace {

using Wide = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                           boost::multiprecision::et_off>;

Error tooManyBits() {
  return Error("an integer is over the limit of " + std::to_string(Integer::kMaxBits) + " bits");
}

std::int64_t wideBitLength(const Wide& value) { return value == 0 ? 0 : msb(abs(value)) + 1; }

// Works on two's complement forms that are one bit wider than either operand needs.
Wide bitwise(char operation, Wide a, Wide b) {
  const Wide modulus = Wide(1) << (std::max(wideBitLength(a), wideBitLength(b)) + 1);
  if (a < 0) a += modulus;
  if (b < 0) b += modulus;
  const Wide bits = operation == '&' ? a & b : operation == '|' ? a | b : a ^ b;
  return bits * 2 >= modulus ? bits - modulus : bits;
}

}  // namespace

struct Integer::Big {
  Wide value;
  MemoryCharge charge{sizeof(Big) +
                      value.backend().capacity() * sizeof(boost::multiprecision::limb_type)};
  mutable std::atomic<int> owners{1};

  static Wide widen(const Integer& number) {
    return number.big_ ? number.big_->value : Wide(number.small_);
  }

  static Integer narrow(Wide value) {
    using Limits = std::numeric_limits<std::int64_t>;
    if (value >= Limits::min() && value <= Limits::max()) return value.convert_to<std::int64_t>();
    if (wideBitLength(value) > kMaxBits) throw tooManyBits();
    Integer number;
    number.big_ = new Big{std::move(value)};
    return number;
  }
};

void Integer::retain() const { ++big_->owners; }

void Integer::release() const {
  if (--big_->owners == 0) delete big_;
}

std::int64_t Integer::tooLarge() const { throw Error(toString() + " does not fit 64 bits"); }

Integer Integer::slow(char operation, const Integer& a, const Integer& b) {
  const Wide x = Big::widen(a);
  const Wide y = Big::widen(b);
  switch (operation) {
    case '+': return Big::narrow(x + y);
    case '-': return Big::narrow(x - y);
    case '*': return Big::narrow(x * y);
    case '/': return Big::narrow(x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0));
    case '<': return Big::narrow(x * (Wide(1) << b.small_));
    case '>': return Big::narrow(x >> b.small_);
    default: return Big::narrow(bitwise(operation, x, y));
  }
}

int Integer::compareSlowly(const Integer& a, const Integer& b) {
  return Big::widen(a).compare(Big::widen(b));
}

Integer Integer::parse(std::string_view digits, int base) {
  if (digits.empty()) throw Error("a number needs digits");
  Integer value;
  for (const char digit : digits) {
    const auto lower = static_cast<char>(std::tolower(static_cast<unsigned char>(digit)));
    const std::size_t worth = std::string_view("0123456789abcdef").substr(0, base).find(lower);
    if (worth == std::string_view::npos) {
      throw Error("'" + std::string(digits) + "' is no number of base " + std::to_string(base));
    }
    value = value * base + static_cast<std::int64_t>(worth);
  }
  return value;
}

std::string Integer::toString() const { return big_ ? big_->value.str() : std::to_string(small_); }

std::int64_t Integer::bitLength() const {
  if (big_) return wideBitLength(big_->value);
  const auto bits = static_cast<std::uint64_t>(small_);
  return static_cast<std::int64_t>(std::bit_width(small_ < 0 ? 0 - bits : bits));
}

bool Integer::bit(std::int64_t index) const {
  if (!big_) return (small_ >> std::min<std::int64_t>(index, 63) & 1) != 0;
  return big_->value < 0 ? !bit_test(-big_->value - 1, index) : bit_test(big_->value, index);
}

bool Integer::isPowerOfTwo() const { return *this > 0 && (*this & (*this - 1)) == 0; }

std::size_t Integer::hash() const {
  return big_ ? floorMod(*this, (std::int64_t{1} << 61) - 1).small_ : small_;
}

Integer operator<<(const Integer& value, const Integer& count) {
  if (count < 0) throw Error("negative shift count");
  if (value == 0) return 0;
  if (count > Integer::kMaxBits) throw tooManyBits();
  if (count < 63) return value * (std::int64_t{1} << count.small_);
  return Integer::slow('<', value, count);
}

Integer operator>>(const Integer& value, const Integer& count) {
  if (count < 0) throw Error("negative shift count");
  if (count >= value.bitLength()) return value < 0 ? -1 : 0;
  if (!value.big_) return value.small_ >> count.small_;
  return value < 0 ? ~(~value >> count) : Integer::slow('>', value, count);
}

Integer floorDiv(const Integer& a, const Integer& b) {
  if (b == 0) throw Error("division by zero");
  if (a.big_ || b.big_ || b.small_ == -1) return Integer::slow('/', a, b);
  const bool roundedUp = a.small_ % b.small_ != 0 && (a.small_ < 0) != (b.small_ < 0);
  return a.small_ / b.small_ - (roundedUp ? 1 : 0);
}

Integer floorMod(const Integer& a, const Integer& b) { return a - floorDiv(a, b) * b; }

Integer commonDivisor(Integer a, Integer b) {
  while (b != 0) a = std::exchange(b, floorMod(a, b));
  return a < 0 ? -a : a;
}

}  // namespace layoutcheck
