// A layout in Triton's or CuTe's notation. Each text is parsed again and proved equal to the layout
// before it is returned. Where the notation cannot express the layout, an Error says why.
//
//   Layout tile = toLayout(parseEncoding("#ttg.swizzled_shared<{...}>"), {8, 64});
//   translateToCute(tile);  // "Sw<3,3,3> o _0 o (_8,_64):(_64,_1)"
#pragma once

#include <layoutcheck/encodings/cute.h>
#include <layoutcheck/encodings/encoding.h>
#include <layoutcheck/hardware/operand.h>

namespace layoutcheck {

/// What is not linear is proved point by point, and refused beyond this many points.
inline constexpr std::int64_t kMaxTranslatedPoints = std::int64_t{1} << 22;

/// The simplest encoding with these bases, as the context's release spells it.
std::string translateToTriton(const Layout& layout, std::span<const Padding> padding = {},
                              const EncodingContext& context = {});
/// The same for an encoding's bases. Where they have no simpler name, it keeps its own.
std::string translateToTriton(const Encoding& encoding, const Shape& shape,
                              const EncodingContext& context = {});
/// The shared encoding that puts each coordinate at the same offset, with padding if need be.
std::string translateToTriton(const CuteLayout& layout, const EncodingContext& context = {});

/// A layout in registers goes from (thread, value) to the element's column-major index, as CuTe's
/// atoms do. One in shared memory goes from coordinates to the offset. Any other goes from its
/// inputs to the column-major index.
std::string translateToCute(const Layout& layout, std::span<const Padding> padding = {});
std::string translateToCute(const Operand& operand);
/// As C++ prints it, whichever way it was read.
std::string translateToCute(const CuteLayout& layout);

/// From (offset, block) to a coordinate for each mode, if the layout is a linear bijection.
std::optional<Layout> toSharedLayout(const CuteLayout& layout);
/// Throws Error unless the layout has two modes.
void requireThreadValueModes(const CuteLayout& layout);
/// Reads two modes as (thread, value), and the offset as a column-major index into `shape`.
Layout toDistributedLayout(const CuteLayout& layout, const Shape& shape, std::int64_t lanes);

/// An operand's layout with its slots and shape rounded up to powers of two.
Layout roundedLayout(const Operand& operand);
/// Whether that has an answer. It throws Error where slots are left out that are not the last.
bool hasRoundedLayout(const Operand& operand);

}  // namespace layoutcheck
