// A cursor over text, for this room's parsers. White space and // comments are skipped.
#pragma once

#include <layoutcheck/support/error.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace layoutcheck::encodings {

class Scanner {
 public:
  using Locator = std::function<Location(std::size_t offset)>;
  /// No number may reach this.
  static constexpr std::int64_t kNumberLimit = std::int64_t{1} << 62;

  /// Errors lie in a file called `name`, unless `locator` holds a function.
  Scanner(std::string_view text, const char* name, const Locator* locator = nullptr)
      : text_(text), name_(name), locator_(locator) {}

  /// Where the next token starts.
  std::size_t position() {
    skipSpace();
    return position_;
  }
  void moveTo(std::size_t position) { position_ = position; }
  bool atEnd() { return position() == text_.size(); }
  /// The next token's first character, or 0 at the end.
  char peek() { return atEnd() ? '\0' : text_[position_]; }
  bool atDigit() { return peek() >= '0' && peek() <= '9'; }

  bool accept(char symbol);
  bool accept(std::string_view symbols);
  void expect(char symbol);
  void expect(std::string_view symbols);
  void expectEnd();

  /// Letters, digits and any of "_.$", or "" if there are none.
  std::string_view word();
  /// Decimal or hexadecimal digits.
  std::int64_t natural();
  std::int64_t integer() { return accept('-') ? -natural() : natural(); }
  /// Moves to the next comma or closing bracket that is outside brackets and strings.
  void skipValue();
  std::string_view textFrom(std::size_t start) const {
    return text_.substr(start, position_ - start);
  }

  Location locate(std::size_t offset) const;
  [[noreturn]] void failAt(std::size_t offset, const std::string& message) const;
  /// "expected `what`, but found ...", at the next token.
  [[noreturn]] void failExpecting(std::string_view what);

 private:
  void skipSpace();
  void skipString();

  std::string_view text_;
  const char* name_;
  const Locator* locator_;
  std::size_t position_ = 0;
};

}  // namespace layoutcheck::encodings
