#include "verifier/rules/rule_testing.h"

#include <layoutcheck/rules/rules.h>

#include "support/testing.h"

namespace layoutcheck::testing {

Report checkWeakened(const std::string& rule, const std::string& original,
                     const std::string& weakened, const std::string& claim) {
  Rule changed = findRule(rule);
  const std::size_t at = changed.text.find(original);
  CAPTURE(rule, original);
  REQUIRE(at != std::string::npos);
  REQUIRE(at == changed.text.rfind(original));
  changed.text.replace(at, original.size(), weakened);
  const Spec spec(changed.source());
  Report report;
  for (std::size_t index = 0; index < spec.size(); ++index) {
    if (contains(spec.describe(index).name, claim)) report.results.push_back(spec.check(index));
  }
  return report;
}

Result firstRefutation(const Report& report) {
  for (const Result& result : report.results) {
    CAPTURE(result.name, result.message);
    REQUIRE(result.verdict != Verdict::Error);
    if (result.verdict == Verdict::Refuted) return result;
  }
  FAIL("no claim is refuted");
  return {};
}

std::int64_t boundValue(const Result& result, const std::string& name) {
  for (const Binding& binding : result.counterexample) {
    if (binding.name == name) return std::get<std::int64_t>(binding.value);
  }
  FAIL("the counterexample does not bind " << name);
  return 0;
}

void requireOfModel(const std::string& rule, const std::string& names, const std::string& claims) {
  const Source source("model.layout", "from " + rule + " import " + names + "\n" + claims);
  const Report report =
      checkSpecs({Spec(source, {{sourcePath("verifier/layoutcheck/rules/embedded")}})});
  for (const Result& result : report.results) {
    if (result) continue;
    CAPTURE(result.location.line, result.location.lineText, result.message);
    REQUIRE(result.verdict == Verdict::Proved);
  }
  REQUIRE(report.count(Verdict::Proved) > 0);
}

}  // namespace layoutcheck::testing
