#include <layoutcheck/program/llvm/scanner.h>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace layoutcheck::program::llvm {
namespace {

bool isInWord(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '.' || c == '-' || c == '+' || c == '$';
}

}  // namespace

Scanner::Scanner(const Source& source, Position start)
    : source_(&source), text_(source.text()), next_(start) {
  advance();
}

std::string_view Scanner::scanWord() {
  const std::size_t start = next_.offset;
  while (next_.offset < text_.size() && isInWord(text_[next_.offset])) ++next_.offset;
  return text_.substr(start, next_.offset - start);
}

std::string_view Scanner::scanString() {
  const std::size_t start = next_.offset + 1;
  const std::size_t end = text_.find_first_of("\"\n", start);
  if (end == std::string_view::npos || text_[end] != '"')
    fail(next_, "this string does not end on its line");
  next_.offset = end + 1;
  return text_.substr(start, end - start);
}

void Scanner::advance() {
  using enum Token::Kind;
  const auto here = [&] { return next_.offset < text_.size() ? text_[next_.offset] : '\0'; };
  for (char c = here(); c == ' ' || c == '\t' || c == '\n' || c == ';'; c = here()) {
    next_.line += c == '\n' ? 1 : 0;
    next_.offset =
        c == ';' ? std::min(text_.find('\n', next_.offset), text_.size()) : next_.offset + 1;
  }
  token_ = {End, {}, next_};
  if (next_.offset >= text_.size()) return;
  const char first = here();
  if (first == '%' || first == '@' || first == '!' || first == '#') {
    ++next_.offset;
    token_.kind = first == '%'   ? Local
                  : first == '@' ? Global
                  : first == '!' ? Metadata
                                 : Attributes;
    token_.text = here() == '"' && first != '!' ? scanString() : scanWord();
  } else if (first == '"' || isInWord(first)) {
    token_.text = first == '"' ? scanString() : scanWord();
    token_.kind = here() == ':' ? Label : first == '"' ? String : Word;
    next_.offset += token_.kind == Label ? 1 : 0;
  } else if (std::string_view("()[]{}<>,=*|^:").find(first) != std::string_view::npos) {
    token_ = {Symbol, text_.substr(next_.offset, 1), next_};
    ++next_.offset;
  } else {
    fail(next_, "this character has no place in LLVM IR");
  }
}

Token Scanner::take() {
  const Token taken = token_;
  lastLine_ = taken.position.line;
  advance();
  return taken;
}

bool Scanner::accept(std::string_view text) {
  if (!at(text)) return false;
  take();
  return true;
}

void Scanner::expect(std::string_view text) {
  if (!accept(text)) expected(fmt::format("'{}'", text));
}

Token Scanner::expect(Token::Kind kind, std::string_view what) {
  if (!at(kind)) expected(what);
  return take();
}

std::int64_t Scanner::takeCount(std::string_view what, std::int64_t most) {
  std::int64_t count = 0;
  const auto [end, error] = std::from_chars(token_.text.begin(), token_.text.end(), count);
  if (!at(Token::Kind::Word) || error != std::errc{} || end != token_.text.end() || count < 0 ||
      count > most)
    expected(fmt::format("{} of at most {}", what, most));
  take();
  return count;
}

void Scanner::skip() {
  const Position start = token_.position;
  int depth = 0;
  do {
    if (at(Token::Kind::End))
      fail(start, depth == 0 ? "the file ends too soon" : "this bracket is never closed");
    depth += at("(") || at("[") || at("{") ? 1 : at(")") || at("]") || at("}") ? -1 : 0;
    take();
  } while (depth > 0);
}

void Scanner::skipLine() {
  while (onSameLine()) skip();
}

void Scanner::fail(Position position, const std::string& message) const {
  throw Error(source_->locate(position.offset, position.line), message);
}

void Scanner::expected(std::string_view what) const {
  if (at(Token::Kind::End))
    fail(token_.position, fmt::format("expected {}, but the file ends", what));
  fail(token_.position,
       fmt::format("expected {}, but found '{:.40}'", what,
                   text_.substr(token_.position.offset, next_.offset - token_.position.offset)));
}

std::string unescaped(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char* const digits = text.data() + at + 1;
    unsigned char byte = 0;
    if (text[at] == '\\' && at + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      bytes += static_cast<char>(byte);
      at += 2;
    } else {
      bytes += text[at];
      at += text.substr(at).starts_with("\\\\") ? 1 : 0;
    }
  }
  return bytes;
}

}  // namespace layoutcheck::program::llvm
