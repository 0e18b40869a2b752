// An op with its types resolved, as the checks see it. A check returns if the op is sound. It
// throws Refutation if it is not, Undecided if we cannot tell, and Error for bad text.
#pragma once

#include <layoutcheck/hardware/element_type.h>
#include <layoutcheck/transforms/transformed.h>
#include <layoutcheck/ttgir/checks/costs.h>
#include <layoutcheck/ttgir/checks/value_types.h>
#include <layoutcheck/verdict/obligation.h>

namespace layoutcheck::ttgir {

struct TypedOp {
  const Module& module;
  const Operation& op;
  const Context& context;
  const ValueTypes& values;
  TypeTable& table;
  bool priced;             ///< Whether `price` is wanted.
  TritonReleases writers;  ///< That may have written the dump.
  /// In the order of the text, which for a few ops differs between the custom and generic forms.
  Types operands;
  Types results;
  /// What a check has to say of a sound op.
  std::string note = {};
  Price price = {};

  [[noreturn]] void malformed(const std::string& message) const;
  /// Demands this many results, and at most this many operands.
  void expectCounts(std::size_t mostOperands, std::size_t resultCount) const;
  /// The operands of one kind, in order. Picking by kind is the same in all forms and releases.
  Types operandsOf(Type::Kind kind) const;
  Types resultsOf(Type::Kind kind) const;
  /// The operand with this index among those of its kind.
  const Type& tensor(std::size_t index = 0) const { return operand(Type::Kind::Tensor, index); }
  const Type& memory(std::size_t index = 0) const { return operand(Type::Kind::Memory, index); }
  const Type& operand(Type::Kind kind, std::size_t index) const;
  const Type& result(Type::Kind kind = Type::Kind::Tensor, std::size_t index = 0) const;
  /// The number that an operand is, if a constant defines it.
  std::optional<std::int64_t> constantAt(std::size_t operand) const;

  /// The first of these attributes that the op has. Their names differ between forms and releases.
  const Token& required(std::initializer_list<std::string_view> names) const;
  std::int64_t axis(std::size_t rank) const;
  bool flag(std::string_view name, bool otherwise) const;
  /// A microscaling format, by name or by its number in the generic form.
  ElementType format(std::initializer_list<std::string_view> names) const;
  /// For a rule that differs between releases of Triton.
  bool releaseIsIn(TritonReleases releases) const { return table.encodings().isIn(releases); }
  /// For a limit of Triton's verifier, which `lenient` releases lack. An op beyond it misplaces no
  /// data, and so only shows that one of them wrote the dump. It is refuted if none can have.
  void requireUnless(bool holds, TritonReleases lenient, std::string_view limit) const;

  /// Whether there are layouts to check. Refutes an op that has encodings on only some tensors.
  bool hasLayouts() const;
  /// Refutes a type whose encoding does not fit it, or the module's threads.
  void checkFit() const;
};

/// Refutes a type whose encoding does not fit it. One that is not modelled is undecided.
void requireLaidOut(const Type& type);
/// Refutes a type that Triton's verifier refuses, although it has a layout.
void checkTritonLimits(const TypedOp& op, const Type& type);
/// The transform's layout, if it has one.
Layout layoutOrRefute(const Transformed& transformed, const std::string& prefix = "");

void requireSameElement(const Type& source, const Type& result);
void requireShape(const Type& type, const Shape& shape, std::string_view what = "the result");
/// Both must be scalars, or tensors of one shape and one encoding. Then each register of one holds
/// the same element as that register of the other.
void requireSameLayout(const Type& one, const Type& other, std::string_view oneIs,
                       std::string_view otherIs);
/// The same in their elements too, and for any kind of type.
void requireSameType(const Type& one, const Type& other, std::string_view oneIs,
                     std::string_view otherIs);
/// A mask for `of`.
void requireMask(const Type& mask, const Type& of, std::string_view ofIs);
void requireMutable(const TypedOp& op, const Type& memory);

}  // namespace layoutcheck::ttgir
