// Arithmetic on whole tensors. A scalar goes with a tensor of any shape, so that a region written
// for single elements runs on many at once.
#pragma once

#include <layoutcheck/ttir/state/interpreter.h>

#include <array>
#include <initializer_list>

namespace layoutcheck::ttir {

/// Up to three operands, each stored in one shape or as a single element.
struct Aligned {
  Aligned(const Step& step, std::initializer_list<Tensor> given);

  Shape shape, stored;
  std::size_t size = 1;
  std::array<Tensor, 3> operands;
  std::array<std::size_t, 3> steps = {};  ///< 0 or 1
  bool plain = true;

  /// Of f(a, b, c) on Values.
  template <class F>
  Tensor map(Element result, const F& f) const {
    std::vector<WideValue> values(size);
    for (std::size_t i = 0; i < size; ++i)
      values[i] =
          f(operands[0][i * steps[0]], operands[1][i * steps[1]], operands[2][i * steps[2]]);
    return Tensor::ofValues(result, shape, values, stored);
  }
  /// The same on numbers, if the operands are `plain`.
  template <class F>
  Tensor mapNumbers(Element result, const F& f) const {
    std::vector<std::uint64_t> numbers(size);
    const std::uint64_t *a = operands[0].numbers(), *b = operands[1].numbers(),
                        *c = operands[2].numbers();
    const auto [i, j, k] = steps;
    for (std::uint64_t& number : numbers) {
      number = f(*a, *b, *c);
      a += i, b += j, c += k;
    }
    return Tensor::ofNumbers(result, shape, std::move(numbers), stored);
  }
};

Tensor apply(const Step& step, const Operation& operation, std::initializer_list<Tensor> operands);
/// An operation whose operands and result have the first operand's type.
Tensor apply(const Step& step, Opcode opcode, std::initializer_list<Tensor> operands,
             program::Rounding rounding = program::Rounding::NearestEven);
/// The same, on integers of either sign.
Tensor applyToIntegers(const Step& step, Opcode opcode, bool isSigned,
                       std::initializer_list<Tensor> operands);
Tensor compare(const Step& step, std::uint8_t outcomes, const Tensor& a, const Tensor& b,
               bool isSigned = true);
/// `isSigned` is about whichever side is an integer. A float is cut toward zero to make one.
Tensor convert(const Step& step, const Tensor& x, Scalar type, bool isSigned = true);
Tensor select(const Step& step, const Tensor& condition, const Tensor& a, const Tensor& b);
/// Of any two that have one kind.
Datum select(const Step& step, const Tensor& condition, const Datum& a, const Datum& b);
Tensor constant(Scalar type, double number);
/// Whether it is the same throughout, and known: true, false, or neither.
std::optional<bool> uniformTruthOf(const Step& step, const Tensor& condition);

/// The pointers, each moved by its offset in elements.
Tensor advanced(const Step& step, const Tensor& pointers, const Tensor& offsets);

}  // namespace layoutcheck::ttir
