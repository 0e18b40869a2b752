#include <layoutcheck/conformance/runner.h>

#include <layoutcheck/conformance/detail/parallel.h>
#include <layoutcheck/conformance/detail/session.h>

namespace layoutcheck {

std::string_view toString(Outcome outcome) {
  return outcome == Outcome::Passed ? "passed" : outcome == Outcome::Failed ? "failed" : "skipped";
}

std::vector<ProbeResult> emulateProbes(std::span<const ProbeCase> cases,
                                       const ProbeOptions& options) {
  std::vector<ProbeResult> results(cases.size());
  conformance::forEachInParallel(cases.size(), options, "running", [&](std::size_t i) {
    const std::optional<ProbeResult> skip = conformance::skipOf(cases[i], nullptr);
    results[i] = skip ? *skip : conformance::judge(cases[i], options.seed, [] { return Bench(); });
  });
  return results;
}

std::vector<ProbeResult> runProbes(std::span<const ProbeCase> cases, Device& device,
                                   const ProbeOptions& options) {
  const auto compile = [&](std::string_view source, const CompileOptions& wanted) {
    return device.compile(source, wanted);
  };
  conformance::ProbeQueue queue(cases, device.info(), compile, options);
  for (std::size_t step = 0; step < queue.size(); ++step)
    queue.record(step, queue.run(step, device));
  return queue.takeResults();
}

std::vector<ProbeBatch> compileProbes(std::span<const ProbeCase> cases,
                                      const ProbeOptions& options) {
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (cases[i].make) chosen.push_back(i);
  }
  return conformance::compileBatches(cases, chosen, nullptr, conformance::compileForGpu, options);
}

}  // namespace layoutcheck
