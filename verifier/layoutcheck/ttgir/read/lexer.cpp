#include <fmt/format.h>
#include <layoutcheck/ttgir/read/lexer.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace layoutcheck::ttgir {
namespace {

constexpr std::string_view kPunctuation = "()[]{}<>,:=*+-?|";

bool continuesWord(char c) { return isLetter(c) || isDigit(c) || c == '_' || c == '$' || c == '.'; }

}  // namespace

Token Token::part(std::size_t offset, std::size_t size) const {
  const auto lines = std::count(text.begin(), text.begin() + offset, '\n');
  return {text.substr(offset, size), line + static_cast<int>(lines), kind};
}

Location locate(const Source& source, const Token& token) {
  return source.locate(token.text.data() - source.text().data(), token.line);
}

std::string describe(const Token& token) {
  if (token.kind == TokenKind::End) return "the end of the dump";
  constexpr std::size_t kLongest = 40;
  return fmt::format("'{}{}'", token.text.substr(0, kLongest),
                     token.text.size() > kLongest ? "..." : "");
}

std::string unescape(std::string_view literal) {
  if (!literal.starts_with('"')) return std::string(literal);
  const std::string_view body = literal.substr(1, literal.size() - 2);
  std::string text;
  for (std::size_t at = 0; at < body.size(); ++at) {
    if (body[at] != '\\' || at + 1 == body.size()) {
      text += body[at];
      continue;
    }
    const char* const digits = &body[++at];
    unsigned byte = 0;
    if (at + 1 < body.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      text += static_cast<char>(byte);
      ++at;
    } else {
      text += *digits == 'n' ? '\n' : *digits == 't' ? '\t' : *digits;
    }
  }
  return text;
}

Token spanning(const Token& first, const Token& last) {
  const auto size = last.text.data() + last.text.size() - first.text.data();
  return {{first.text.data(), static_cast<std::size_t>(size)}, first.line, first.kind};
}

std::size_t skipName(std::string_view text, std::size_t at) {
  while (at < text.size() &&
         (continuesWord(text[at]) || (text[at] == '-' && text.substr(at, 2) != "->"))) {
    ++at;
  }
  return at;
}

std::size_t skipString(std::string_view text, std::size_t at) {
  for (++at; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == '"') return at + 1;
    if (text[at] == '\\' && text.substr(at + 1, 1) != "\n") ++at;
  }
  return std::string_view::npos;
}

char closerOf(char opener) {
  return opener == '(' ? ')' : opener == '[' ? ']' : opener == '{' ? '}' : '>';
}

Lexer::Lexer(const Source& source, std::string_view text, int line)
    : source_(&source), text_(text), line_(line) {
  next();
}

Token Lexer::next() {
  const Token taken = ahead_;
  const int previousLine = offset_ == 0 ? 0 : line_;
  const std::size_t previousEnd = offset_;
  skipBlanks();
  const std::size_t start = offset_;
  if (start == text_.size()) {
    // A cut is shown where the text stops, not on a blank line after it.
    ahead_ = {text_.substr(previousEnd, 0), previousLine == 0 ? line_ : previousLine};
    return taken;
  }
  ahead_.line = line_;
  ahead_.startsLine = line_ != previousLine;
  ahead_.kind = scan();
  ahead_.text = text_.substr(start, offset_ - start);
  return taken;
}

bool Lexer::accept(char punct) {
  if (!ahead_.is(punct)) return false;
  next();
  return true;
}

void Lexer::fail(const Token& token, const std::string& message) const {
  throw Error(locate(*source_, token), message);
}

void Lexer::failHere(const std::string& message) const {
  fail({text_.substr(offset_, 0), line_}, message);
}

void Lexer::skipBlanks() {
  for (;;) {
    const char c = at(offset_);
    if (c == ' ' || c == '\t' || c == '\n') {
      line_ += c == '\n';
      ++offset_;
    } else if (c == '/' && at(offset_ + 1) == '/') {
      offset_ = std::min(text_.find('\n', offset_), text_.size());
    } else if (c == '{' && text_.substr(offset_, 3) == "{-#") {
      const std::size_t end = text_.find("#-}", offset_ + 3);
      if (end == std::string_view::npos) failHere("the dump is cut off: '{-#' is never closed");
      line_ += static_cast<int>(std::count(&text_[offset_], &text_[end], '\n'));
      offset_ = end + 3;
    } else {
      return;
    }
  }
}

TokenKind Lexer::scan() {
  const char c = text_[offset_];
  const char after = at(offset_ + 1);
  if (isLetter(c) || c == '_') return scanWord();
  if (c == '"') {
    scanString();
    return TokenKind::String;
  }
  if (isDigit(c) || (c == '-' && isDigit(after))) {
    do {
      ++offset_;
    } while (continuesWord(at(offset_)));
    return TokenKind::Number;
  }
  if (c == '-' && after == '>') {
    offset_ += 2;
    return TokenKind::Arrow;
  }
  // Older releases print a memory descriptor without its name: <64x32xf16, #shared>.
  if (c == '<' && isDigit(after) && at(text_.find_first_not_of("0123456789", offset_ + 1)) == 'x') {
    scanBrackets();
    return TokenKind::Type;
  }
  // So does an aref: <[!ttg.memdesc<...>]>.
  if (c == '<' && after == '[' && at(offset_ + 2) == '!') {
    scanBrackets();
    return TokenKind::Type;
  }
  if (kPunctuation.find(c) != std::string_view::npos) {
    ++offset_;
    return TokenKind::Punct;
  }
  if (c == '@' && after == '"') {
    ++offset_;
    scanString();
    return TokenKind::Symbol;
  }
  if (c != '%' && c != '^' && c != '@' && c != '#' && c != '!') {
    failHere(c >= ' ' && c <= '~' ? fmt::format("unexpected '{}'", c)
                                  : fmt::format("unexpected byte 0x{:02x}", c & 0xFF));
  }
  if (skipName(text_, offset_ + 1) == offset_ + 1) {
    failHere(fmt::format("expected a name after '{}'", c));
  }
  offset_ = skipName(text_, offset_ + 1);
  if (c == '%' && at(offset_) == '#') offset_ = skipName(text_, offset_ + 1);
  if (c == '%') return TokenKind::Value;
  if (c == '^') return TokenKind::Label;
  if (c == '@') return TokenKind::Symbol;
  if (at(offset_) == '<') scanBrackets();
  return c == '#' ? TokenKind::Attribute : TokenKind::Type;
}

TokenKind Lexer::scanWord() {
  const std::size_t start = offset_;
  while (continuesWord(at(offset_))) ++offset_;
  const std::string_view word = text_.substr(start, offset_ - start);
  const bool type = word == "tensor" || word == "vector" || word == "memref";
  if (type || word == "loc") {
    const std::size_t opener = text_.find_first_not_of(' ', offset_);
    if (at(opener) == (type ? '<' : '(')) {
      offset_ = opener;
      scanBrackets();
      return type ? TokenKind::Type : TokenKind::Loc;
    }
  }
  if (at(offset_) != '<' || at(offset_ + 1) == '{') return TokenKind::Word;
  scanBrackets();
  return TokenKind::Attribute;
}

void Lexer::scanString() {
  const std::size_t end = skipString(text_, offset_);
  if (end == std::string_view::npos) failHere("this string is never closed");
  offset_ = end;
}

void Lexer::scanBrackets() {
  const Token opener{text_.substr(offset_, 1), line_};
  std::array<char, kMaxNesting> closers;
  int depth = 0;
  do {
    if (offset_ == text_.size()) {
      fail(opener, fmt::format("the dump is cut off: this '{}' is never closed", opener.text));
    }
    const char c = text_[offset_];
    switch (c) {
      case '"': scanString(); continue;
      case '\n': ++line_; break;
      case '-': offset_ += at(offset_ + 1) == '>'; break;
      case '(':
      case '[':
      case '{':
      case '<':
        if (depth == kMaxNesting) failHere(fmt::format("brackets nest over {} deep", kMaxNesting));
        closers[depth++] = closerOf(c);
        break;
      case '>':
      case ')':
      case ']':
      case '}':
        if (c == '>' && closers[depth - 1] == ')' && at(offset_ + 1) == '=') break;
        if (c != closers[--depth]) {
          failHere(fmt::format("expected '{}', found '{}'", closers[depth], c));
        }
        break;
      default: break;
    }
    ++offset_;
  } while (depth > 0);
}

}  // namespace layoutcheck::ttgir
