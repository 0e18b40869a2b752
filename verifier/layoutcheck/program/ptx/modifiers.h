// The dotted parts of an opcode. A lowering takes those that it models; if any is left over, the
// instruction is not modelled.
#pragma once

#include <layoutcheck/program/body.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace layoutcheck::program::ptx {

/// Thrown by a lowering. It is no error: only a launch that reaches the line is undecided.
struct Unmodelled {
  std::string what = {};  ///< a noun, or nothing for the instruction itself
};

/// "f16x2" is two F16. Untyped bits are unsigned, and "b128" is two U64.
struct Type {
  Scalar scalar = Scalar::U32;
  int count = 1;
  int bits() const { return bitsOf(scalar) * count; }
};

std::optional<Type> findType(std::string_view name);

class Modifiers {
 public:
  explicit Modifiers(std::string_view opcode);

  std::string_view mnemonic() const { return mnemonic_; }
  const std::vector<std::string_view>& left() const { return words_; }

  bool take(std::string_view word);
  void takeAll() { words_.clear(); }
  void require(std::string_view word);
  /// The first that is there, or "".
  std::string_view takeAny(std::initializer_list<std::string_view> words);

  template <class T>
  using Choices = std::initializer_list<std::pair<std::string_view, T>>;
  template <class T>
  std::optional<T> choose(Choices<T> choices) {
    for (const auto& [word, value] : choices)
      if (take(word)) return value;
    return std::nullopt;
  }
  template <class T>
  T requireChoice(Choices<T> choices) {
    if (const std::optional<T> choice = choose(choices)) return *choice;
    throw Unmodelled{};
  }

  /// The first type that is left.
  Type type();
  bool hasType() const;
  /// The first type that is left, if it is no packed one.
  Scalar scalar();
  Scalar integer();
  int vector();
  Space space();
  std::optional<Ordering> ordering();
  std::optional<Scope> scope();
  /// Takes what only tunes caches. True if a cache policy follows the operands.
  bool cacheHints();

 private:
  std::string_view mnemonic_;
  std::vector<std::string_view> words_;
};

}  // namespace layoutcheck::program::ptx
