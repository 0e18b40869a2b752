// The tokens of LLVM's text.
#pragma once

#include <layoutcheck/support/source.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace layoutcheck::program::llvm {

struct Position {
  std::uint32_t offset = 0;
  int line = 1;
};

struct Token {
  enum class Kind : std::uint8_t {
    End,
    Word,        ///< a keyword, a type or a number
    Label,       ///< a word or a string, and a colon
    Local,       ///< %name
    Global,      ///< @name
    Metadata,    ///< !name, or a bare ! before a list or a string
    Attributes,  ///< #3, or a debug record
    String,
    Symbol,  ///< one character
  };
  Kind kind = Kind::End;
  std::string_view text;  ///< without its sigil, quotes or colon
  Position position;
};

class Scanner {
 public:
  explicit Scanner(const Source& source, Position start = {});

  const Token& peek() const { return token_; }
  Token take();
  bool at(Token::Kind kind) const { return token_.kind == kind; }
  /// A word or a symbol.
  bool at(std::string_view text) const {
    return token_.text == text && (at(Token::Kind::Word) || at(Token::Kind::Symbol));
  }
  /// Whether the next token is on the line of the last one.
  bool onSameLine() const { return !at(Token::Kind::End) && token_.position.line == lastLine_; }

  bool accept(std::string_view text);
  void expect(std::string_view text);
  /// `what` is for the error: "a label".
  Token expect(Token::Kind kind, std::string_view what);
  /// A whole number from 0 to `most`.
  std::int64_t takeCount(std::string_view what, std::int64_t most);
  /// One token, or a bracket with all that it holds.
  void skip();
  void skipLine();

  [[noreturn]] void fail(Position position, const std::string& message) const;
  [[noreturn]] void expected(std::string_view what) const;

 private:
  void advance();
  std::string_view scanWord();
  std::string_view scanString();

  const Source* source_;
  std::string_view text_;
  Position next_;
  Token token_;
  int lastLine_ = 0;
};

/// The bytes of a string, in which \0A is a newline.
std::string unescaped(std::string_view text);

}  // namespace layoutcheck::program::llvm
