// From bases back to a name.
//
//   Layout layout = toLayout(parseEncoding("#ttg.linear<{...}>"), {64, 64});
//   simplestEncoding(layout).name();  // "blocked", if a blocked encoding has those very bases
#pragma once

#include <layoutcheck/encodings/encoding.h>

namespace layoutcheck {

/// An encoding whose layout, on `layout`'s shape, has `layout`'s bases. For registers the choice
/// is blocked, an accumulator, an operand, a slice of one of those, and last linear. For shared
/// memory it is swizzled_shared, nvmma_shared, amd_rotating_shared, and last shared_linear. Tensor
/// memory has only its two encodings.
/// Throws Error, with the reason, if the context's release has no encoding for the layout.
Encoding simplestEncoding(const Layout& layout, const EncodingContext& context = {});

}  // namespace layoutcheck
