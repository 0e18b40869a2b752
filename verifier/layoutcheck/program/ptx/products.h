// What mma, wgmma and wmma have in common.
#pragma once

#include <layoutcheck/hardware/instruction.h>
#include <layoutcheck/program/ptx/lowering.h>

#include <string_view>
#include <vector>

namespace layoutcheck::program::ptx {

struct ProductShape {
  int m = 0;
  int n = 0;
  int k = 0;
};

/// The instruction at hand, on the kernel's target.
layoutcheck::Instruction findByOpcode(const Lowering& code);
/// Takes "m16n8k16".
ProductShape takeShape(Modifiers& modifiers);
/// The words of a vector that holds a fragment. A constant in it has the elements' type.
std::vector<Register> readFragment(Lowering& code, const Operand& vector, const Fragment& fragment,
                                   Scalar type);
std::vector<Register> fragmentTargets(Lowering& code, const Operand& vector,
                                      const Fragment& fragment);
/// For operands D, A, B and C in registers, which stand first. `more` follows them.
void emitRegisterProduct(Lowering& code, const Product& product,
                         const std::vector<Register>& more = {});

}  // namespace layoutcheck::program::ptx
