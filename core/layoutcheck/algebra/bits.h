// Machine words as vectors over GF(2): bit i is coordinate i, and XOR is addition.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

namespace layoutcheck {

using Word = std::uint64_t;
inline constexpr int kWordBits = 64;

constexpr bool isPowerOfTwo(std::int64_t value) { return value > 0 && (value & (value - 1)) == 0; }

/// The largest n with 2^n <= value, which must be positive.
constexpr int floorLog2(std::int64_t value) { return 63 - std::countl_zero(Word(value)); }

/// The low `bits` bits, from 0 to 64.
constexpr Word lowMask(int bits) { return bits >= kWordBits ? ~Word{0} : (Word{1} << bits) - 1; }

/// `bits` bits of `word`, from bit `shift` up.
constexpr Word bitField(Word word, int shift, int bits) {
  return bits == 0 ? 0 : (word >> shift) & lowMask(bits);
}

/// A matrix times a vector: the XOR of the columns whose bit is set in `selector`.
constexpr Word combine(std::span<const Word> columns, Word selector) {
  Word sum = 0;
  for (; selector != 0; selector &= selector - 1) sum ^= columns[std::countr_zero(selector)];
  return sum;
}

}  // namespace layoutcheck
