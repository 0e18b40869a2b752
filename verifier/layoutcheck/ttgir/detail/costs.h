// What our own plan for an op would cost. It is a yardstick, not a count of Triton's code.
#pragma once

#include <layoutcheck/claims/result.h>
#include <layoutcheck/ttgir/detail/context.h>
#include <layoutcheck/ttgir/detail/types.h>

namespace layoutcheck::ttgir {

/// Both types must have layouts. Where there is no plan, "unpriced" says why.
std::vector<Binding> conversionCost(const Type& source, const Type& result, const Context& context);
std::vector<Binding> sharedAccessCost(const Type& tensor, const Type& memory, bool store,
                                      const Context& context);

/// The bits that an element takes when it moves: a byte for a boolean.
int transferBits(const Type& type);

}  // namespace layoutcheck::ttgir
