// tests/tools/rules proves them all, through the command.
#include <layoutcheck/rules/rules.h>

#include <filesystem>
#include <set>

#include "support/testing.h"

namespace layoutcheck {
namespace {

TEST_CASE("every rule file is listed, with a summary") {
  std::set<std::string> files;
  for (const auto& file : std::filesystem::directory_iterator(
           testing::sourcePath("verifier/layoutcheck/rules/embedded"))) {
    files.insert(file.path().stem());
  }
  std::set<std::string> listed;
  for (const Rule& rule : allRules()) {
    listed.insert(rule.name);
    CHECK(rule.summary().ends_with('.'));
  }
  CHECK(listed == files);
}

TEST_CASE("a rule is found by name, and can be extended") {
  CHECK(findRule("in-thread-transpose.layout").name == "in_thread_transpose");
  CHECK(testing::contains(testing::errorOf([] { findRule("slise"); }), "did you mean 'slice'?"));

  Rule mine = findRule("upcast_mxfp");
  mine.text += "assert widened(2, 5) == (2, 6), 'kWidth stays'\n";
  const Report report = proveRules({mine});
  CHECK(report.count(Verdict::Proved) == 2);
  CHECK(report.results.back().verdict == Verdict::Refuted);
  CHECK(report.results.back().location.file == "rules/upcast_mxfp.layout");
}

}  // namespace
}  // namespace layoutcheck
