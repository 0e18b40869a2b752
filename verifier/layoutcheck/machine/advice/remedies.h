// Tries swizzles and paddings of a buffer's rows on the very requests that the launch made.
//
// Each is one-to-one, so a kernel that uses it for every access computes the same. It is only
// proposed if each access stays whole and aligned under it.
#pragma once

#include <layoutcheck/machine/advice/recovery.h>

namespace layoutcheck::machine::advice {

/// The best swizzle and the best padding of those that take fewer than `wavefronts`, cheapest
/// first.
std::vector<BufferRemedy> remediesFor(const BufferUse& buffer, const Rows& rows,
                                      std::int64_t wavefronts);

/// From (row, column) in units, without a swizzle's bytes.
std::string cuteText(const Rows& rows, int unitBytes);

}  // namespace layoutcheck::machine::advice
