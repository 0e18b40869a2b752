// Moving elements, for ops of any dialect.
#pragma once

#include <layoutcheck/ttir/state/interpreter.h>

namespace layoutcheck::ttir {

/// An order of `size` elements, for an op that may take any. Choice 0 keeps them as they are.
class Reordering {
 public:
  Reordering(std::int64_t size, int choice);
  std::int64_t operator[](std::int64_t i) const { return places_.empty() ? i : places_[i]; }
  /// Along the first axis.
  Tensor of(const Tensor& tensor) const;

 private:
  std::vector<std::int64_t> places_;
};

/// Element i is the stored element `places[i]`.
Tensor picked(const Tensor& tensor, const Shape& shape, std::span<const std::int64_t> places);

// These check what the IR asks for.
Tensor transposedAsAsked(const Step& step, const Tensor& tensor);
Tensor reshapedAsAsked(const Step& step, const Tensor& tensor);
/// Nothing if the slice does not lie in the tensor.
std::optional<Tensor> sliceWithin(const Tensor& tensor, const Shape& starts, const Shape& shape);
/// `tt.gather`. Where an index is out of range, the element is `outside`.
Tensor gatheredAlong(const Step& step, const Tensor& tensor, const Tensor& indices, int axis,
                     WideValue outside);
/// The two E2M1 of each byte, the low one first along `axis`.
Tensor unpackedFp4(const Step& step, const Tensor& bytes, int axis);

/// For an op that changes only a layout.
void passOn(Step& step);

}  // namespace layoutcheck::ttir
