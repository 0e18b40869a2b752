// The table of ops: how each one spells its types, and what must hold of them. Each family of ops
// keeps its rows beside its checks.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace layoutcheck::ttgir {

struct TypedOp;

/// Where an op's custom form has the types of its results. The other types that it spells belong to
/// its operands: the first tensor to the first that is a tensor, and likewise for each kind.
enum class Spelling : std::uint8_t {
  Arrow,          ///< `: operands -> results`. Without results, operands may stand on both sides.
  AnyOrder,       ///< The same, but the types are not in the order of the operands.
  SecondIsToken,  ///< As Arrow, but a token that it does not spell may follow the first result.
  Destination,    ///< `: source -> destination`. The result is a token.
  FirstTypes,     ///< The results are like the first operands.
  LastTypes,      ///< The results are like the last operands.
  ResultsOnly,    ///< The results end the signature, which has no operand's tensor.
  Predicate,      ///< The result is like the operand, but of i1.
  Pointee,        ///< The result is what the operand points to.
  Element,        ///< The result is an element of the operand.
  Descriptor,     ///< The last type is the result: a tensor descriptor, perhaps without its name.
};

/// For ops whose obligation no attribute can change.
inline constexpr std::string_view kAnyAttribute = "*";

struct Obligation {
  /// In the newest spelling, between blanks. One without a dot is in the dialect of the one before.
  std::string_view names;
  /// Returns if the op is sound. typed_op.h says how it answers otherwise.
  void (*check)(TypedOp&);
  int leastOperands = 0;
  /// Its attributes and keywords in all forms and releases, between blanks. Another makes the op
  /// undecided.
  std::string_view attributes = {};
  Spelling spelling = Spelling::Arrow;
};

struct OpFamily {
  std::span<const Obligation> obligations;
  /// Whether its checks look at nothing but an op's types, attributes and context, and cost enough
  /// for like ops to share a finding.
  bool shared = true;
  /// Whether its checks tell tensor memory from shared memory, or need not.
  bool takesTensorMemory = false;
};

OpFamily controlFlowOps();
OpFamily elementwiseOps();
OpFamily shapeOps();
OpFamily axisOps();
OpFamily tileOps();
OpFamily upcastOps();
OpFamily dotOps();
OpFamily scaledDotOps();
OpFamily movementOps();
OpFamily viewOps();
OpFamily dynamicViewOps();
OpFamily descriptorOps();
OpFamily barrierOps();
OpFamily tensorAccessOps();
OpFamily tensorViewOps();
OpFamily tensorDotOps();

struct KnownOp {
  const Obligation* obligation;
  bool shared;
  bool takesTensorMemory;
};

/// By the name that any release gives it. Null for an op that we do not know.
const KnownOp* findOp(std::string_view name);

}  // namespace layoutcheck::ttgir
