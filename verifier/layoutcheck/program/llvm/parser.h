// The parser, whose parts are in parser.cpp, parse_operands.cpp and parse_statements.cpp.
//
// Each release of LLVM adds attributes and flags, so any word is passed over where one may stand.
// An unknown instruction is kept by name: only a launch that reaches it is undecided.
#pragma once

#include <layoutcheck/program/llvm/syntax.h>

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck::program::llvm {

class Parser {
 public:
  explicit Parser(const Source& source) : source_(source), in_(source) {}
  Module parseModule() &&;

 private:
  using Kind = Token::Kind;

  /// Counts the depth of types and constants, so that none overflows the stack.
  class Nesting {
   public:
    explicit Nesting(Parser& parser);
    ~Nesting() { --parser_.depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    Parser& parser_;
  };

  /// Numbers the names of a function's values, or of its blocks, as they are met.
  struct Names {
    struct Entry {
      Token firstUse;
      bool defined = false;
    };
    std::unordered_map<std::string_view, int> numbers;
    std::vector<Entry> entries;

    int use(const Token& name);
  };

  // In parser.cpp.
  void findNamedTypes();
  void parseGlobal();
  void parseFunction(bool defined);
  void parseArguments(Function& function);
  void parseAttribute(Attributes& attributes);
  void parseBlocks(Function& function);
  int define(Names& names, Token name);
  void requireDefined(const Names& names, std::string_view what) const;

  // In parse_operands.cpp.
  bool atType() const;
  const Type* parseType();
  const Type* parseBaseType();
  const Type* parseFields(bool packed);
  const Type* namedType(const Token& name);
  int parseAddressSpace();
  std::int64_t parseAlignment();
  /// Passes over flags and attributes, and returns those that are single words.
  std::vector<std::string_view> parseKeywords();
  bool atValue() const;
  /// Those between a type and its value.
  void parseParameterAttributes(Argument& argument);
  Operand parseOperand();
  Operand parseValue(const Type* type);
  void parseList(Operand& list);
  void parseInteger(Operand& number);
  void parseFloat(Operand& number);

  // In parse_statements.cpp.
  Statement parseStatement();
  Statement parseExpression();
  /// False if the opcode is not known.
  bool parseOperation(Statement& statement);
  bool parseComputation(Statement& statement);
  void parseOperands(Statement& statement, int count);
  void parseIndices(Statement& statement);
  void parseAccess(Statement& statement);
  void parseCall(Statement& statement);
  void parsePhi(Statement& statement);
  void parseSwitch(Statement& statement);
  void parseLabel(Statement& statement);
  /// Passes a comma if an operand follows. Otherwise takes what ends the statement.
  bool continues(Statement& statement);

  const Source& source_;
  Scanner in_;
  Module module_;
  int depth_ = 0;
  struct NamedType {
    Position definition;
    const Type* type = nullptr;
  };
  std::map<std::string_view, NamedType> namedTypes_;
  std::map<std::string_view, Attributes> attributeGroups_;
  // Of the function at hand.
  Names values_;
  Names labels_;
  std::int64_t nextNumber_ = 0;  ///< of a value or a block that has no name
  std::deque<std::string> numberTexts_;
};

/// Whether the opcode is one of LLVM's conversions, or its operations on two values of one type.
bool isCast(std::string_view opcode);
bool isBinary(std::string_view opcode);

}  // namespace layoutcheck::program::llvm
