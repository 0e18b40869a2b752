// Operations on single Values, which go to the store only if they must.
#pragma once

#include <layoutcheck/machine/run.h>
#include <layoutcheck/program/scalar.h>
#include <layoutcheck/tensors/store.h>

#include <algorithm>
#include <cstdint>

namespace layoutcheck::machine {

using tensors::Value;

constexpr std::uint32_t lowBits(int count) {
  return static_cast<std::uint32_t>((std::uint64_t{1} << count) - 1);
}

inline Value extractBits(tensors::Store& store, Value word, int at, int bits) {
  if (tensors::isNumber(word)) return word >> at & lowBits(bits);
  if (bits == 32) return word;
  return bits == 16 && at % 16 == 0 ? tensors::pack(store.half(word, at / 16))
                                    : store.extract(word, at, bits);
}

inline Value insertBits(tensors::Store& store, Value word, Value field, int at, int bits) {
  if (bits == 32) return field;
  if (tensors::isNumber(word | field)) return word ^ ((word ^ field << at) & lowBits(bits) << at);
  if (bits != 16 || at % 16 != 0) return store.insert(word, field, at, bits);
  return at == 0 ? tensors::pack(store.half(field, 0), store.half(word, 1))
                 : tensors::pack(store.half(word, 0), store.half(field, 0));
}

/// The element of `bits` that starts at bit `at` of some words.
inline tensors::WideValue elementAt(tensors::Store& store, const Value* words, int at, int bits) {
  if (bits == 64) return {words[at / 32], words[at / 32 + 1]};
  return {extractBits(store, words[at / 32], at % 32, bits)};
}

inline void setElementAt(tensors::Store& store, Value* words, int at, int bits,
                         tensors::WideValue value) {
  if (bits == 64) words[at / 32 + 1] = value.high;
  words[at / 32] = insertBits(store, words[at / 32], value.low, at % 32, std::min(bits, 32));
}

/// Floats are rounded only in a concrete run.
tensors::WideValue operate(tensors::Store& store, bool concrete,
                           const program::Operation& operation, tensors::WideValue a,
                           tensors::WideValue b = {}, tensors::WideValue c = {});
/// The same where a device need only give this result if it is exact.
tensors::WideValue operateLoosely(tensors::Store& store, const RunOptions& options,
                                  const program::Operation& operation, tensors::WideValue a,
                                  tensors::WideValue b);

}  // namespace layoutcheck::machine
