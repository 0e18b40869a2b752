#include "support/testing.h"

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace layoutcheck::testing {

std::string sourcePath(const std::string& relative) {
  return std::string(LAYOUTCHECK_SOURCE_DIR) + "/" + relative;
}

void skip(const std::string& what) {
  if (std::getenv("LAYOUT_CHECK_NO_SKIPS")) throw std::runtime_error("this test needs " + what);
  std::printf("SKIPPED: needs %s\n", what.c_str());
}

std::optional<std::string> sharedPath(const std::string& relative) {
  if (const char* shared = std::getenv("LAYOUT_CHECK_SHARED")) return shared + ("/" + relative);
  skip("LAYOUT_CHECK_SHARED, for " + relative);
  return std::nullopt;
}

}  // namespace layoutcheck::testing
