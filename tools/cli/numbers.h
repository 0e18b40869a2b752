#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace layoutcheck::cli {

/// The value of an option that takes several integers: "64x64", "3,5" or "(3, 5)".
/// Throws an Error that names the option.
std::vector<std::int64_t> parseNumbers(std::string_view option, std::string_view text);

}  // namespace layoutcheck::cli
