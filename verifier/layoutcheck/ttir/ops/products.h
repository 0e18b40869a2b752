// Matrix products, for ops of any dialect.
#pragma once

#include <layoutcheck/ttir/state/interpreter.h>

namespace layoutcheck::ttir {

/// c + a b, with any axes before the last two as a batch.
Tensor product(const Step& step, const Tensor& a, const Tensor& b, const Tensor& c,
               bool isSigned = true);

/// Scales have K last on both sides. The op's `lhs` and `rhs` name the types of the elements.
Tensor scaledProduct(const Step& step, const Tensor& a, const std::optional<Tensor>& aScales,
                     const Tensor& b, const std::optional<Tensor>& bScales, const Tensor& c);

/// The elements that the op's attribute says these are. A byte of 4-bit ones opens along `axis`.
Tensor asScaledType(const Step& step, const Tensor& tensor, std::string_view attribute, int axis);

}  // namespace layoutcheck::ttir
