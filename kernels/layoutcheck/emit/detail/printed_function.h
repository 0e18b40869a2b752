// Reads back a function that translation.cpp printed, sharing no code with the printer.
//
// It knows assignments, `return`, and the integer operators, whose precedence is the same in Python
// and C. Wherever the two languages, or `int` and the integers, would part ways, it gives no
// answer.
#pragma once

#include <layoutcheck/emit/translation.h>

namespace layoutcheck::emit {

class PrintedFunction {
 public:
  /// Throws Error for any other text.
  PrintedFunction(std::string_view text, Language language);

  std::optional<Coordinates> operator()(const Coordinates& arguments) const;

  /// For all arguments below these powers of two at once: what each argument bit, first argument
  /// first, XORs into each result. Nothing if the function is not plainly linear.
  std::optional<std::vector<Words>> linearForm(const Shape& sizes) const;

  struct Step {
    /// An operator ('<' and '>' are the shifts), or a number 'n', a variable 'v', a store '='.
    char kind = 'n';
    std::int64_t value = 0;
  };
  struct Program {
    std::vector<Step> steps;  ///< For a stack, which ends up holding the results.
    std::vector<std::size_t> arguments;
    std::size_t variables = 0;
    int valueBits = 63;
  };

 private:
  Program program_;
};

}  // namespace layoutcheck::emit
