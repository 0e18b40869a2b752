#pragma once

#include <layoutcheck/hardware/instruction.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck::hardware {

std::string lowerCase(std::string_view text);
std::vector<std::string_view> splitAtDots(std::string_view text);
/// Whether `word` is one of the space-separated `words`.
bool hasWord(std::string_view words, std::string_view word);

/// An instruction's name, less what differs between assemblers, compilers and generations.
class InstructionName {
 public:
  explicit InstructionName(std::string_view text);

  /// The family that a name of this form belongs to, if any.
  std::optional<Family> family() const;
  /// The N of a shape such as m64n8k16.
  std::optional<int> n() const;
  /// A quick test, which rules out most entries before any of their spellings is built.
  bool mayName(const CatalogEntry& entry) const;
  bool names(const CatalogEntry& entry) const;
  /// The name without a tool's prefix or idle qualifiers: "mma.m16n8k8.f32.f16.f16.f32".
  const std::string& plain() const { return plain_; }
  /// Whether one of the two names has all the words of the other.
  bool sharesWordsWith(const InstructionName& other) const;

 private:
  bool overloadFits(const CatalogEntry& entry) const;

  std::string plain_;
  std::string key_;
  /// LLVM appends vector types to an overloaded name: ".v8f32.v16f16" gives {8, 16}.
  std::vector<int> vectorLengths_;
};

}  // namespace layoutcheck::hardware
