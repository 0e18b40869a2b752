// What all products ask of their two sides, whichever instruction multiplies them.
#pragma once

#include <layoutcheck/ttgir/checks/typed_op.h>

namespace layoutcheck::ttgir {

inline constexpr int kRegisterBits = 32;
/// What mma and wgmma read of K in one instruction.
inline constexpr int kInstructionRowBits = 256;

/// One side of a product, or its scales.
struct Factor {
  const Type& type;
  int side;  ///< 0 for A, which shares the accumulator's rows, and 1 for B.
  bool scales = false;

  std::string name() const { return fmt::format("{}{}", "AB"[side], scales ? "'s scales" : ""); }
  /// Scales have K last on both sides.
  std::size_t kAxis() const { return type.shape.size() - (side == 0 || scales ? 1 : 2); }
  std::size_t ownAxis() const { return 2 * type.shape.size() - 3 - kAxis(); }
};

bool isMatrixEncoding(const Encoding& encoding);
void checkProductShapes(const Shape& a, const Shape& b, const Type& result);
/// No instruction reaches into another warp's registers or another CTA's shared memory, so each
/// needs all of K for its part of the result.
void checkWarpsHaveTheirPart(const Factor& factor, const Type& result);
const DotOperandEncoding& asOperand(const Factor& factor);
void requireSameKOrder(const Factor& a, const Factor& b);
void checkInstructionTypes(const Type& a, const Type& b, const Type& result);

/// Refutes an accumulator whose instructions the module's target lacks. `operandBits` is the width
/// of A's elements, or 0 for a scaled product.
void checkTarget(const Context& context, const Type& result, int operandBits);

/// The same for the formats of a scaled product. `group` elements share a scale; 0 is any number.
void checkScaledFormats(const Context& context, const Type& result, ElementType a, ElementType b,
                        std::int64_t group);

void checkWgmma(const TypedOp& op, const Type& a, const Type& b, const Type& result);

}  // namespace layoutcheck::ttgir
