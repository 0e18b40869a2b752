// Constructs a linear layout of memory for linear accesses.
#pragma once

#include <layoutcheck/planning/memory_search.h>
#include <layoutcheck/planning/swizzle.h>

namespace layoutcheck::memory_search {

/// Over `query.shape`, whose sizes are powers of two. If it finds none, `obstacle` may say why.
std::optional<Swizzle> constructSwizzle(const std::vector<AccessPattern>& patterns,
                                        const MemoryQuery& query, std::string& obstacle);

}  // namespace layoutcheck::memory_search
