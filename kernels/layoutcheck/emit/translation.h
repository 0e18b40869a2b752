// A layout as functions in Python or CUDA. The text is parsed again, and what it computes is proved
// equal to the layout before it is returned.
//
//   translateToCode(tile, Language::Python);
//   // def element(thread, slot):
//   //     dim0 = thread >> 2
//   //     ...
//
// A layout in registers gives `element(thread, slot)`. One in shared memory gives
// `offset_of(dim0, ...)`, and `element(offset)` too unless it is padded. CUDA writes `offsetOf`,
// and returns several results through references.
#pragma once

#include <layoutcheck/encodings/any_layout.h>
#include <layoutcheck/encodings/translate.h>

namespace layoutcheck {

enum class Language : std::uint8_t { Python, Cuda };

std::string translateToCode(const Layout& layout, Language language,
                            std::span<const Padding> padding = {});
std::string translateToCode(const CuteLayout& layout, Language language);
std::string translateToCode(const Operand& operand, Language language);

/// Any layout in the notation "triton", "cute", "python" or "cuda". Throws Error where that cannot
/// express it.
std::string translate(const AnyLayout& layout, std::string_view notation,
                      const EncodingContext& context = {});

/// One C++ expression in dim0, dim1, ..., proved in the same way.
std::string offsetExpression(const CuteLayout& layout);

}  // namespace layoutcheck
