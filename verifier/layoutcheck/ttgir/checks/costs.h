// What our own plan for an op would cost. It is a yardstick, not a count of Triton's code.
#pragma once

#include <layoutcheck/hardware/banks.h>
#include <layoutcheck/planning/conversion.h>
#include <layoutcheck/ttgir/read/context.h>
#include <layoutcheck/ttgir/read/types.h>
#include <layoutcheck/verdict/result.h>

namespace layoutcheck::ttgir {

struct Price {
  std::vector<Binding> details = {};  ///< For the op's Result: "cost.kind" and so on.
  std::string arch = {};
  std::optional<ConversionCost> conversion = {};
  std::optional<BankCount> access = {};  ///< Of a load or a store of shared memory.
  std::string unpriced = {};             ///< Why there is no plan, if there is none.
};

/// Both types must have layouts.
Price conversionPrice(const Type& source, const Type& result, const Context& context);
Price sharedAccessPrice(const Type& tensor, const Type& memory, bool store, const Context& context);

/// The bits that an element takes when it moves: a byte for a boolean.
int transferBits(const Type& type);

}  // namespace layoutcheck::ttgir
