// What a launch's accesses cost, and what would make its shared buffers cheaper.
#pragma once

#include <layoutcheck/verdict/result.h>

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace layoutcheck::report {

/// A table, with the lines that waste most first.
std::string accessesText(std::vector<MemoryCost> accesses);

std::string bufferText(const SharedBuffer& buffer);
nlohmann::ordered_json bufferJson(const SharedBuffer& buffer);

}  // namespace layoutcheck::report
