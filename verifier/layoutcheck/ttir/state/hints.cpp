// `tl.multiple_of`, `tl.max_contiguous` and `tl.max_constancy` are promises. The compiler may do
// anything with a kernel that breaks one.
#include <layoutcheck/ttir/state/interpreter.h>

#include <fmt/format.h>

namespace layoutcheck::ttir {

void checkHints(const Step& step) {
  if (step.op.results.empty()) return;
  const auto* result = std::get_if<Tensor>(&step.strand.values[step.op.results[0]]);
  if (result == nullptr || !result->isPlain() || isFloat(result->element().type)) return;
  const Tensor dense = result->dense();
  const Element& element = dense.element();
  const Shape shape = dense.rank() == 0 ? Shape{1} : dense.shape(), strides = stridesOf(shape);
  const std::int64_t unit = element.pointee ? bytesOf(*element.pointee) : 1;
  const auto at = [&](std::int64_t i) { return signedValue(dense.numbers()[i], element.bits()); };

  const auto check = [&](const char* attribute, const char* function, const auto& holds) {
    const std::string* text = step.op.attribute(attribute);
    const Shape hints = text == nullptr ? Shape{} : integersIn(*text);
    for (std::size_t d = 0; d < shape.size() && !hints.empty(); ++d) {
      const std::int64_t hint = hints[std::min(d, hints.size() - 1)];
      for (std::int64_t i = 0; i < dense.size() && hint > 1; ++i) {
        const std::int64_t along = i / strides[d] % shape[d];
        const auto rise = static_cast<std::int64_t>(
            along == 0 ? 0 : static_cast<std::uint64_t>(at(i)) - at(i - strides[d]));
        if (step.in.run.falseHint || holds(hint, along, at(i), rise)) continue;
        step.in.run.falseHint = {
            step.sentence(fmt::format("breaks the promise of {}, with {}", function, hint)),
            step.site()};
      }
    }
  };
  using Number = std::int64_t;
  check("tt.contiguity", "tl.max_contiguous", [&](Number hint, Number along, Number, Number rise) {
    return along % hint == 0 || rise == unit;
  });
  check("tt.constancy", "tl.max_constancy", [&](Number hint, Number along, Number, Number rise) {
    return along % hint == 0 || rise == 0;
  });
  // It speaks of where each contiguous run starts. Of a tensor, only the first row is sure to.
  check("tt.divisibility", "tl.multiple_of", [&](Number hint, Number, Number value, Number rise) {
    return (shape.size() > 1 && value != at(0)) || rise == unit || value % hint == 0;
  });
}

}  // namespace layoutcheck::ttir
