// Reads the independent answers under LAYOUT_CHECK_SHARED/reference.
#pragma once

#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "support/testing.h"

namespace layoutcheck::testing {

/// Keeps key order, which matters inside a layout.
using Json = nlohmann::ordered_json;

/// The lines of reference/`name`, or none if the test is skipped.
inline std::vector<Json> referenceLines(const std::string& name) {
  std::vector<Json> lines;
  const auto path = sharedPath("reference/" + name);
  if (!path) return lines;
  std::ifstream file(*path);
  for (std::string line; std::getline(file, line);) lines.push_back(Json::parse(line));
  REQUIRE(!lines.empty());
  return lines;
}

}  // namespace layoutcheck::testing
