#include <layoutcheck/program/symbols.h>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/core/demangle.hpp>

#include <charconv>
#include <vector>

namespace layoutcheck::program {
namespace {

/// "void demo::copy<4>(float*)" for a C++ symbol.
std::string declarationOf(std::string_view symbol) {
  const std::string name(symbol);
  return symbol.starts_with("_Z") ? boost::core::demangle(name.c_str()) : name;
}

/// Whether `name` is the declaration's function, with or without its scopes and template arguments.
bool declares(std::string_view declaration, std::string_view name) {
  int depth = 0;
  for (std::size_t at = 0; at < declaration.size(); ++at) {
    const bool starts = at == 0 || declaration[at - 1] == ' ' || declaration[at - 1] == ':';
    const std::string_view rest = declaration.substr(at);
    if (depth == 0 && starts && rest.starts_with(name) &&
        (rest.size() == name.size() || rest[name.size()] == '(' || rest[name.size()] == '<'))
      return true;
    depth += rest[0] == '<' || rest[0] == '(' ? 1 : rest[0] == '>' || rest[0] == ')' ? -1 : 0;
  }
  return false;
}

}  // namespace

/// The demangler refuses symbols as long as CUTLASS's, but their first parts are easily read.
std::string plainName(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) return std::string(symbol);
  const bool nested = symbol.starts_with("_ZN");
  std::string_view rest = symbol.substr(nested ? 3 : 2);
  std::vector<std::string_view> parts;
  while (nested || parts.empty()) {
    std::size_t length = 0;
    const auto [start, error] = std::from_chars(rest.begin(), rest.end(), length);
    rest = {start, rest.end()};
    if (error != std::errc{} || length > rest.size()) break;
    if (!rest.starts_with("_GLOBAL__N")) parts.push_back(rest.substr(0, length));
    rest.remove_prefix(length);
  }
  return parts.empty() ? std::string(symbol) : fmt::to_string(fmt::join(parts, "::"));
}

std::size_t chooseKernel(const Source& source, std::span<const std::string_view> symbols,
                         std::string_view name) {
  if (symbols.empty()) throw Error({source.name()}, "this file has no kernel");
  std::vector<std::size_t> fitting;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    if (symbols[i] == name) return i;
    names.push_back(declarationOf(symbols[i]));
    if (name.empty() || declares(names.back(), name) || declares(plainName(symbols[i]), name))
      fitting.push_back(i);
  }
  if (fitting.size() == 1) return fitting.front();
  if (fitting.empty())
    throw Error({source.name()},
                fmt::format("no kernel is named '{}'; there is {}", name, fmt::join(names, ", ")));
  std::vector<std::string> candidates;
  for (const std::size_t i : fitting) candidates.push_back(names[i]);
  throw Error({source.name()},
              fmt::format("name one of these kernels: {}", fmt::join(candidates, ", ")));
}

}  // namespace layoutcheck::program
