// The defining properties of the algebra's results. Each throws Error with a witness.
//
// An argument about strides decides most, at any size. The rest are tried index by index.
#pragma once

#include <layoutcheck/encodings/cute/tree.h>

namespace layoutcheck::cute {

/// That b stays within a, and that result(i) == a(b(i)), where a's values have `axes` numbers.
void requireComposition(const Tree& a, const Tree& b, const Tree& result, std::size_t axes);

/// That no offset comes twice. With `allowsBroadcast`, digits with a stride of 0 are set aside.
void requireInjective(const Tree& layout, std::string_view subject, bool allowsBroadcast);

/// That `tiles` reaches each index below `size` once.
void requirePartition(const Tree& tiles, std::int64_t size);

}  // namespace layoutcheck::cute
