#include <layoutcheck/program/llvm/metadata.h>

#include <charconv>
#include <filesystem>

namespace layoutcheck::program::llvm {
namespace {

/// It ends a chain of inlined calls that runs in a circle.
constexpr int kMostInlinedCalls = 200;

std::optional<int> leadingNumber(std::string_view text) {
  int number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc{}) return std::nullopt;
  return number;
}

}  // namespace

std::string_view Metadata::Node::operator[](std::string_view field) const {
  const auto entry = fields.find(field);
  return entry == fields.end() ? "" : entry->second;
}

const Metadata::Node& Metadata::node(std::string_view name) {
  const auto [entry, isNew] = nodes_.try_emplace(name);
  const auto start = module_.metadata.find(name);
  if (!isNew || start == module_.metadata.end()) return entry->second;
  Scanner in(source_, start->second);
  in.accept("distinct");
  in.take();
  while (in.onSameLine()) {
    const Token token = in.take();
    if (token.kind == Token::Kind::Label)
      entry->second.fields.emplace(token.text, in.take().text);
    else if (token.kind != Token::Kind::Symbol && !token.text.empty())
      entry->second.items.push_back(token);
  }
  return entry->second;
}

std::string Metadata::fileOf(std::string_view scope) {
  const Node& file = node(node(scope)["file"]);
  if (file["filename"].empty()) return "";
  return std::filesystem::path(unescaped(file["directory"])) / unescaped(file["filename"]);
}

Location Metadata::locate(std::string_view location, const std::string& file) {
  Location found;
  for (int depth = 0; !location.empty() && depth < kMostInlinedCalls; ++depth) {
    const Node& here = node(location);
    if (const int line = leadingNumber(here["line"]).value_or(0); line > 0) {
      found = {fileOf(here["scope"]), line, leadingNumber(here["column"]).value_or(0)};
      if (found.file == file) break;
    }
    location = here["inlinedAt"];
  }
  return found.file.empty() ? Location{} : found;
}

std::vector<std::string_view> Metadata::stringsIn(std::string_view name) {
  std::vector<std::string_view> strings;
  for (const Token& item : node(name).items) {
    if (item.kind == Token::Kind::String) strings.push_back(item.text);
    if (item.kind != Token::Kind::Metadata) continue;
    for (const Token& inner : node(item.text).items)
      if (inner.kind == Token::Kind::String) strings.push_back(inner.text);
  }
  return strings;
}

std::vector<std::int64_t> Metadata::numbersIn(std::string_view name) {
  std::vector<std::int64_t> numbers;
  for (const Token& item : node(name).items)
    if (const std::optional<int> number = leadingNumber(item.text);
        number && item.kind == Token::Kind::Word)
      numbers.push_back(*number);
  return numbers;
}

std::optional<std::int64_t> Metadata::flag(std::string_view ending) {
  for (const Token& item : node("llvm.module.flags").items) {
    const std::vector<std::string_view> key = stringsIn(item.text);
    const std::vector<std::int64_t> numbers = numbersIn(item.text);
    if (key.size() == 1 && key[0].ends_with(ending) && numbers.size() == 2) return numbers[1];
  }
  return std::nullopt;
}

std::optional<int> Metadata::clangVersion() {
  constexpr std::string_view kLead = "clang version ";
  const std::vector<std::string_view> writers = stringsIn("llvm.ident");
  // Libraries that were linked in name theirs later. Triton links some, and names none of its own.
  const std::size_t at = writers.empty() ? std::string_view::npos : writers[0].find(kLead);
  if (at == std::string_view::npos) return std::nullopt;
  return leadingNumber(writers[0].substr(at + kLead.size()));
}

}  // namespace layoutcheck::program::llvm
