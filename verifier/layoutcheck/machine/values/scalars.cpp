#include <layoutcheck/machine/scalars.h>

#include <layoutcheck/machine/values/origins.h>
#include <layoutcheck/program/arithmetic.h>

namespace layoutcheck::machine {

tensors::WideValue operate(tensors::Store& store, bool concrete,
                           const program::Operation& operation, tensors::WideValue a,
                           tensors::WideValue b, tensors::WideValue c) {
  if (operation.opcode == program::Opcode::Select && tensors::isNumber(c.low))
    return c.low != 0 ? a : b;
  const bool exact = !isFloat(operation.type) && !isFloat(operation.source);
  if ((concrete || exact) && tensors::isNumber(a.low | a.high | b.low | b.high | c.low | c.high))
    if (const auto bits = program::evaluate(operation, a.high << 32 | a.low, b.high << 32 | b.low,
                                            c.high << 32 | c.low))
      return {*bits & lowBits(32), *bits >> 32};
  if (bitsOf(operation.type) == 64 || bitsOf(operation.source) == 64)
    return store.applyWide(operation, a, b, c);
  return {store.apply(operation, a.low, b.low, c.low)};
}

tensors::WideValue operateLoosely(tensors::Store& store, const RunOptions& options,
                                  const program::Operation& operation, tensors::WideValue a,
                                  tensors::WideValue b) {
  using program::Rounding;
  const tensors::WideValue result = operate(store, options.concrete, operation, a, b);
  if (!options.hidesOpenResults || !tensors::isNumber(result.low | result.high)) return result;
  const auto rounded = [&](Rounding rounding) {
    program::Operation directed = operation;
    directed.rounding = rounding;
    return operate(store, true, directed, a, b);
  };
  // Rounding down alone can change the sign of an exact zero.
  const tensors::WideValue down = rounded(Rounding::Down);
  const bool exact = result == rounded(Rounding::Up) &&
                     program::numberOf(operation.type, result.high << 32 | result.low) <=
                         program::numberOf(operation.type, down.high << 32 | down.low);
  if (exact && operation.rounding != Rounding::Approximate) return result;
  const int bits = bitsOf(operation.type);
  const Value open = tensors::unknownValue(Origins::kUntold);
  return {extractBits(store, open, 0, std::min(bits, 32)), bits == 64 ? open : 0};
}

}  // namespace layoutcheck::machine
