// A PTX module as it is written. Its names are views into the source.
#pragma once

#include <layoutcheck/program/body.h>
#include <layoutcheck/program/ptx/scanner.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace layoutcheck::program::ptx {

inline constexpr int kLanes = 32;

struct Operand {
  enum class Kind : std::uint8_t {
    Name,  ///< plus `bits`, as an offset. The sink is the name "_".
    Integer,
    Single,  ///< the bits of an f32
    Double,
    Vector,   ///< {a, b}
    List,     ///< (a, b)
    Pair,     ///< d|p
    Address,  ///< [a], or [map, {x, y}]
  };
  Kind kind = Kind::Name;
  bool negated = false;
  Position position;
  std::string_view name = {};
  std::uint64_t bits = 0;
  std::vector<Operand> items = {};

  bool isSink() const { return kind == Kind::Name && name == "_"; }
};

/// As `.loc` gives it.
struct SourcePoint {
  int file = -1;
  int line = 0;
  int column = 0;
  auto operator<=>(const SourcePoint&) const = default;
};

struct Command {
  Position position;
  SourcePoint source;
  std::string opcode;
  std::optional<Operand> guard;
  std::vector<Operand> operands;
};

struct Declaration {
  Position position;
  std::string_view name;
  std::optional<Space> space;  ///< None for a register.
  std::string_view type;       ///< "b32", without its dot
  int vector = 1;
  std::int64_t alignment = 0;
  std::optional<std::int64_t> range;     ///< %r<range>
  std::optional<std::int64_t> elements;  ///< of an array; 0 if it has no size
  bool pointer = false;
  bool external = false;
  bool linked = false;  ///< .visible or .weak
  bool ofModule = false;
  std::optional<std::vector<Operand>> initialiser;  ///< flattened
};

struct Label {
  Position position;
  std::string_view name;
  std::vector<Operand> targets = {};  ///< of `.branchtargets`
};

struct Statement;
/// A scope: `{ ... }`.
using Block = std::vector<Statement>;
struct Statement : std::variant<Command, Declaration, Label, Block> {
  using variant::variant;
};

struct Function {
  Position position;
  std::string_view name;
  bool isKernel = false;
  std::vector<Declaration> results;
  std::vector<Declaration> parameters;
  std::optional<Extent> requiredBlock;
  std::optional<Extent> largestBlock;
  std::optional<Extent> requiredCluster;
  std::optional<Block> body;
};

struct Module {
  std::string_view target;
  Position targetPosition;
  std::vector<Declaration> variables;
  std::vector<Function> functions;
  std::map<int, std::string> files;
};

/// Throws a located Error for anything that is no PTX.
Module parse(const Source& source);

}  // namespace layoutcheck::program::ptx
