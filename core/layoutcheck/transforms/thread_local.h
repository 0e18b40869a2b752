// The exact test that an op only renames registers.
//
//   Layout whole = Layout::fromBases({{"register", {{4}, {8}}}, {"lane", {{1}, {2}}}}, {16});
//   Layout part = Layout::fromBases({{"register", {{4}}}, {"lane", {{1}, {2}}}}, {8});
//   threadLocal(whole, part, {4});  // holds: slots 0 and 1 are the source's slots 1 and 2
//   threadLocal(whole, part, {2});  // fails: thread 0 needs element 2, which thread 2 holds
#pragma once

#include <layoutcheck/transforms/transformed.h>

namespace layoutcheck {

/// Holds if for each slot of `result` there is one slot of `source` that, in every thread, holds
/// that element plus `offsets`. No offsets are zeros. The map names the lowest such slot.
///
/// A witness is a thread and a slot of `result`, and the element of `source` that it needs.
/// Throws Error if a layout is not distributed, if the ranks differ, or if the offsets' carries
/// make more than kMaxCarryCases cases, which takes a result of as many slots.
Transformed threadLocal(const Layout& source, const Layout& result,
                        const Coordinates& offsets = {});

inline constexpr std::int64_t kMaxCarryCases = std::int64_t{1} << 22;

}  // namespace layoutcheck
