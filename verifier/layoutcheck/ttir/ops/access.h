// Accesses of whole tensors to global memory, for ops of any dialect.
#pragma once

#include <layoutcheck/ttir/state/interpreter.h>

namespace layoutcheck::ttir {

/// Pointers, and which of them are used.
struct Addresses {
  Tensor pointers;
  std::optional<Tensor> mask = {};
  /// What a load gives elsewhere. Without it, that is undefined.
  std::optional<Tensor> other = {};
};

Tensor loadFrom(const Step& step, const Addresses& from);
void storeTo(const Step& step, const Addresses& to, const Tensor& values);
/// Applies the atomic that the op names, and gives what it returns.
Tensor updateAt(const Step& step, const Addresses& at, const Tensor& operands);

/// The block that starts at those coordinates.
Addresses blockOf(const Step& step, const Window& window, const Shape& starts);
/// The rows of a gather or a scatter, each from `column` on.
Addresses rowsOf(const Step& step, const Window& window, const Tensor& rows, std::int64_t column);
/// Applies the reduction of a descriptor that the op names.
void reduceAt(const Step& step, const Window& window, const Addresses& at, const Tensor& operands);
/// The op's operand, which before Triton 3.3 may point to a descriptor whose block is `block`.
Window descriptorOf(const Step& step, int operand, const Type& block);

}  // namespace layoutcheck::ttir
