// The layouts of a tile that the search tries, each one-to-one, with the plainest first.
#pragma once

#include <layoutcheck/planning/memory_search.h>

namespace layoutcheck::memory_search {

struct Candidate {
  CuteLayout layout;
  std::int64_t padding = 0;
};

/// For TMA and descriptors, all that they can address. Otherwise those too, and swizzles and
/// paddings of the rows and of the columns. Throws Error if the addressing cannot take the tile.
std::vector<Candidate> candidatesFor(const MemoryQuery& query);

}  // namespace layoutcheck::memory_search
