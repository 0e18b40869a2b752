// The type of each value of a dump, as its definition gives it. Checks see these types, so an op
// cannot be proved for a layout that its operand does not have.
#pragma once

#include <layoutcheck/ttgir/checks/obligation.h>
#include <layoutcheck/ttgir/read/types.h>

#include <vector>

namespace layoutcheck::ttgir {

using Types = InlineVector<const Type*, 6>;

class ValueTypes {
 public:
  /// The table must have entered the module.
  ValueTypes(const Module& module, TypeTable& table);

  const Type& of(Index value) const { return *byValue_[value]; }
  Types of(std::span<const Index> values) const;
  Types ofSpelled(std::span<const Token> tokens) const;

  /// Throws Error if the op spells another type for an operand than its definition has. In a pasted
  /// fragment an operand may lack a definition, and then has the type that the op spells.
  Types operandsOf(const Operation& op, Spelling spelling) const;
  /// Results need no names.
  Types resultsOf(const Operation& op, Spelling spelling) const;
  /// For values that are listed with their types, as a branch's are.
  Types listedWith(std::span<const Index> values, std::span<const Token> spelled) const;

 private:
  void typeResults(const Operation& op);
  void typeResultsOfGroup(const Operation& yield);
  const Type& resultOf(const Operation& op, Spelling spelling, std::size_t index,
                       std::size_t count) const;
  void typeArguments(const Operation& op, std::size_t region, std::span<const Token> types);
  void matchByKind(const Operation& op, Spelling spelling, Types& types) const;
  void matchUse(Index value, const Type*& type, const Token& spelled) const;

  const Module& module_;
  TypeTable& table_;
  std::vector<const Type*> byValue_;
};

}  // namespace layoutcheck::ttgir
