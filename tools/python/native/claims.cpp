// Deciding claims: one that the package has written as a spec, or those of files.
#include <layoutcheck/check/checking.h>
#include <layoutcheck/encodings/attribute.h>
#include <layoutcheck/rules/rules.h>

#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>

#include <nlohmann/json.hpp>

#include "pictures/claim_picture.h"
#include "python/native/bindings.h"
#include "report/formats.h"

namespace layoutcheck::python {
namespace {

using Path = std::filesystem::path;

ProofOptions proofOptions(std::string_view engine, double timeout) {
  if (engine != "auto" && engine != "smt")
    throw Error(fmt::format("the engine is 'auto' or 'smt', not '{}'", engine));
  return {engine == "smt" ? EngineChoice::Smt : EngineChoice::Auto, secondsAllowed(timeout)};
}

// A fault in a definition that the claim needs is an entry before it.
struct WrittenClaim {
  Spec spec;
  Result result = {};

  std::string decide() {
    result = spec.check(0);
    if (spec.size() > 1 && result.verdict != Verdict::Error)
      throw Error("the package wrote a spec with more than one claim");
    return report::jsonText(report::resultJson(result));
  }

  std::string draw(std::string file, int line, std::string name, std::string message,
                   std::string_view format) const {
    Result shown = result;
    shown.location = {std::move(file), line};
    shown.name = std::move(name);
    shown.message = std::move(message);
    ClaimRecord record = report::recordForPicture(spec, 0);
    // The package numbers its names, to keep them apart.
    for (TabulatedMap& map : record.maps) map.name = map.name.substr(0, map.name.find("__lc"));
    return report::draw(report::figuresOfClaim(shown, record), format);
  }
};

Report checkSources(const std::vector<std::pair<Path, std::optional<std::string>>>& sources,
                    const std::vector<Path>& include, std::string_view engine, double timeout,
                    int jobs, const std::optional<std::string>& triton) {
  for (const Path& folder : include) {
    if (!std::filesystem::is_directory(folder)) throw Error(folder.string() + ": no such folder");
  }
  Checking checking({.spec = {{include.begin(), include.end()}, proofOptions(engine, timeout)},
                     .jobs = threadCount(jobs),
                     .triton = triton ? std::optional(parseTritonRelease(*triton)) : std::nullopt});
  for (const auto& [name, text] : sources) {
    if (text) {
      checking.add(Source(name, *text));
    } else {
      checking.add(name.string());
    }
  }
  checking.run();
  return checking.report();
}

Report checkRules(const std::vector<std::string>& names, std::string_view engine, double timeout,
                  int jobs) {
  std::vector<Rule> rules = names.empty() ? allRules() : std::vector<Rule>();
  for (const std::string& name : names) rules.push_back(findRule(name));
  return proveRules(rules, proofOptions(engine, timeout), threadCount(jobs));
}

}  // namespace

int threadCount(int jobs) {
  if (jobs < 0) throw Error(fmt::format("jobs is {}, but must be 0 (one a core) or more", jobs));
  return jobs;
}

double secondsAllowed(double timeout) {
  if (!(timeout > 0)) throw Error(fmt::format("a time-out of {} seconds leaves no time", timeout));
  return std::min(timeout, 1e9);
}

void bindClaims(nb::module_& module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<WrittenClaim>(module, "Claim")
      .def("__init__",
           [](WrittenClaim* self, std::string text, std::string_view engine, double timeout) {
             const SpecOptions options{.proof = proofOptions(engine, timeout)};
             new (self) WrittenClaim{Spec(Source(kSpecName, std::move(text)), options)};
           })
      .def("decide", &WrittenClaim::decide, Unlocked())
      .def("draw", &WrittenClaim::draw, Unlocked());
  nb::class_<Report>(module, "Report")
      .def("__init__",
           [](Report* self, std::vector<Result> results) { new (self) Report{std::move(results)}; })
      .def("format",
           [](const Report& self, std::string_view format) {
             return asText(report::formatReport(self, format));
           })
      .def("append", &Report::append)
      .def_prop_ro("exit_status", &Report::exitStatus);
  module.def("check", &checkSources, "sources"_a, "include"_a, "engine"_a, "timeout"_a, "jobs"_a,
             "triton"_a.none(), Unlocked());
  module.def("check_limits", [](double timeout, int jobs) {
    secondsAllowed(timeout);
    threadCount(jobs);
  });
  module.def("prove_rules", &checkRules, Unlocked());
}

}  // namespace layoutcheck::python
