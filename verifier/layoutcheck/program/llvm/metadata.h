// What a module's metadata tells: source lines, and facts about its compiler.
#pragma once

#include <layoutcheck/program/kernel.h>
#include <layoutcheck/program/llvm/syntax.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace layoutcheck::program::llvm {

/// Nodes are parsed when they are first asked for. One that is missing is empty.
class Metadata {
 public:
  Metadata(const Source& source, const Module& module) : source_(source), module_(module) {}

  /// The file of a subprogram, or of a scope within one.
  std::string fileOf(std::string_view scope);
  /// Follows inlined calls outward, to the first one in `file`, or else to the last.
  Location locate(std::string_view location, const std::string& file);
  /// The strings of a node, and of the nodes that it lists.
  std::vector<std::string_view> stringsIn(std::string_view name);
  std::vector<std::int64_t> numbersIn(std::string_view name);
  /// The value of the module's flag whose name ends so.
  std::optional<std::int64_t> flag(std::string_view ending);
  /// The major version of the Clang that wrote the module, if one did.
  std::optional<int> clangVersion();

 private:
  struct Node {
    std::map<std::string_view, std::string_view> fields;
    std::vector<Token> items;

    std::string_view operator[](std::string_view field) const;
  };

  const Node& node(std::string_view name);

  const Source& source_;
  const Module& module_;
  std::unordered_map<std::string_view, Node> nodes_;
};

}  // namespace layoutcheck::program::llvm
