// The name of a dimension. It is stored inline, so copying and comparing cost two words.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>

namespace layoutcheck {

class Name {
 public:
  constexpr Name() = default;
  constexpr Name(std::string_view text) {
    if (text.size() > kInline) {
      keepLong(text);
      return;
    }
    for (std::size_t i = 0; i < text.size(); ++i) bytes_[i] = text[i];
    bytes_[kInline] = static_cast<char>(text.size());
  }
  constexpr Name(const char* text) : Name(std::string_view(text)) {}
  Name(const std::string& text) : Name(std::string_view(text)) {}

  /// Valid while this Name lives.
  std::string_view view() const;
  std::string str() const { return std::string(view()); }

  friend bool operator==(const Name& a, const Name& b) {
    return std::memcmp(a.bytes_.data(), b.bytes_.data(), sizeof a.bytes_) == 0;
  }

 private:
  static constexpr std::size_t kInline = 15;
  void keepLong(std::string_view text);

  // The text and, last, its length. A longer name is a pointer into a table, with length 16.
  std::array<char, kInline + 1> bytes_{};
};

/// The inputs of a distributed layout, and of a shared one.
inline constexpr Name kRegister{"register"}, kLane{"lane"}, kWarp{"warp"}, kBlock{"block"};
inline constexpr Name kOffset{"offset"};

/// The usual name of a tensor's axis: "dim0", "dim1" and so on.
Name axisName(std::size_t axis);

}  // namespace layoutcheck
