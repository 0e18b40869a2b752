// Near names for error messages.
//
//   "no name 'lame'" + didYouMean("lame", {"lane", "warp"})  // ...; did you mean 'lane'?
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck {

/// Up to `limit` candidates that look like a mistyped `name`, nearest first.
std::vector<std::string> nearNames(std::string_view name,
                                   const std::vector<std::string>& candidates,
                                   std::size_t limit = 3);

/// "; did you mean 'x'?", or "" if nothing is near.
std::string didYouMean(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace layoutcheck
