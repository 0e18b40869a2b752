// Has cvc5 decide SMT-LIB queries that we wrote.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "support/testing.h"

namespace layoutcheck::testing {

/// Calls skip() if it is not installed.
inline bool hasCvc5() {
  // NOLINTNEXTLINE(bugprone-command-processor): a fixed command
  if (std::system("command -v cvc5 > /dev/null") == 0) return true;
  skip("cvc5");
  return false;
}

/// "sat", "unsat" or a complaint. The line that gives our own answer is kept from it.
inline std::string cvc5Answer(const std::string& query) {
  const auto path = std::filesystem::temp_directory_path() /
                    ("layout-check-" + std::to_string(getpid()) + ".out");
  // NOLINTNEXTLINE(bugprone-command-processor): only our own file is named
  FILE* solver = popen(("cvc5 --lang smt2 > '" + path.string() + "' 2>&1").c_str(), "w");
  REQUIRE(solver != nullptr);
  std::istringstream lines(query);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("(set-info :status")) std::fprintf(solver, "%s\n", line.c_str());
  }
  pclose(solver);
  std::string answer;
  std::getline(std::ifstream(path), answer);
  std::filesystem::remove(path);
  return answer;
}

}  // namespace layoutcheck::testing
