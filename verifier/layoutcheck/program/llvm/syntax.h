// A module of LLVM IR, as far as running it needs. Its views point into the source.
#pragma once

#include <layoutcheck/program/llvm/scanner.h>
#include <layoutcheck/program/llvm/types.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace layoutcheck::program::llvm {

struct Statement;

struct Operand {
  enum class Kind : std::uint8_t {
    Local,
    Global,
    Number,
    Zero,
    Undefined,  ///< undef or poison
    List,       ///< of a vector, an array or a struct
    Splat,
    Text,
    Expression,
  };
  Kind kind = Kind::Undefined;
  const Type* type = nullptr;
  std::string_view name = {};  ///< or the text
  int local = 0;               ///< its number in the function
  std::uint64_t low = 0;       ///< the bits of a Number
  std::uint64_t high = 0;      ///< The last of these stands for any beyond.
  std::vector<Operand> items = {};
  std::shared_ptr<const Statement> expression = {};
  bool byValue = false;  ///< an argument that points to what the call copies
  Position position = {};
};

/// An instruction, or a constant expression.
struct Statement {
  static constexpr int kNoResult = -1;

  int result = kNoResult;
  std::string_view opcode;
  /// Such as "nsw", "slt", "volatile", "acquire", and the operation of an atomicrmw.
  std::vector<std::string_view> keywords;
  const Type* type = nullptr;     ///< of the result
  const Type* pointee = nullptr;  ///< of an alloca or a getelementptr
  std::vector<Operand> operands;
  /// The blocks of a branch, or those that a phi's values come from.
  std::vector<int> blocks;
  std::vector<std::int64_t> indices;  ///< into an aggregate
  std::string_view callee;            ///< Empty if the call is indirect.
  std::optional<std::string_view> assembly;
  std::string_view constraints;
  std::string_view scope;  ///< of a fence or an atomic
  std::int64_t alignment = 0;
  // Names of metadata.
  std::string_view location;
  std::string_view relaxation;  ///< the address spaces that a fence is for
  std::string_view aliasScope;
  Position position;

  bool has(std::string_view keyword) const { return std::ranges::count(keywords, keyword) != 0; }
  /// Of an atomicrmw.
  std::string_view operation() const {
    const std::size_t at = has("volatile") ? 1 : 0;
    return at < keywords.size() ? keywords[at] : "";
  }
};

/// Its phis come first, and its last statement leaves it.
using Block = std::vector<Statement>;

struct Argument {
  std::string_view name;
  const Type* type = nullptr;
  const Type* referent = nullptr;  ///< of byref or byval
  bool byValue = false;
  std::int64_t alignment = 0;
};

using Attributes = std::map<std::string_view, std::string_view>;

struct Function {
  std::string_view name;
  bool isKernel = false;
  const Type* type = nullptr;       ///< of the result
  std::vector<Argument> arguments;  ///< They are the first locals.
  std::vector<Block> blocks;        ///< None in a declaration.
  int locals = 0;
  Attributes attributes;
  std::vector<std::string_view> attributeGroups;
  std::map<std::string_view, std::string_view> metadata;
  Position position;
};

struct Global {
  std::string_view name;
  int space = kFlat;
  const Type* type = nullptr;
  bool constant = false;  ///< Not even the host changes it.
  std::optional<Operand> initialiser;
  std::int64_t alignment = 1;
  Position position;
};

struct Module {
  Types types;
  Token triple;
  bool hasTypedPointers = false;
  std::map<std::string_view, Function> functions;
  std::map<std::string_view, Global> globals;
  std::map<std::string_view, std::string_view> aliases;
  /// Where each node starts. Few are ever looked at.
  std::unordered_map<std::string_view, Position> metadata;
};

/// Throws a located Error for malformed text.
Module parse(const Source& source);

}  // namespace layoutcheck::program::llvm
