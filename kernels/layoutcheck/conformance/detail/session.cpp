#include <layoutcheck/conformance/detail/session.h>

#include <layoutcheck/conformance/detail/parallel.h>

#include <fmt/core.h>

#include <map>

namespace layoutcheck::conformance {
namespace {

/// Enough to hide a compiler's start, and few enough to keep many cores busy.
constexpr std::size_t kProbesPerBatch = 16;
/// One wrong metadata field gives the right result under a third of the masks.
constexpr int kTrialsToShowAFault = 64;

std::string kernelNameOf(std::size_t index) { return fmt::format("probe_{}", index); }

ProbeResult verdictOf(const ProbeCase& each, const std::optional<std::string>& mismatch,
                      std::string_view runner) {
  switch (each.expectation) {
    case Expectation::Right:
      return mismatch ? ProbeResult{Outcome::Failed, *mismatch} : ProbeResult{Outcome::Passed};
    case Expectation::Control:
      if (mismatch) return {Outcome::Passed, "wrong, as it must be: " + *mismatch};
      return {Outcome::Failed,
              "a wrong layout gave right results, so these probes cannot see such a fault"};
    case Expectation::Refuted: break;
  }
  const std::string run =
      mismatch ? "also gets it wrong: " + *mismatch
               : fmt::format("gave right results in {} trials all the same", kTrialsToShowAFault);
  return {Outcome::Failed, fmt::format("refuted: {}\nthe {} {}", each.refutation, runner, run)};
}

class BatchCompiler {
 public:
  BatchCompiler(std::span<const ProbeCase> cases, const DeviceInfo* device,
                const ProbeCompiler& compile)
      : cases_(cases), device_(device), compile_(compile) {}

  /// A batch that fails is tried again case by case, so that only the guilty ones fail.
  std::vector<ProbeBatch> compile(const std::vector<std::size_t>& indices) const {
    ProbeBatch whole = attempt(indices);
    if (whole.failure.empty() || indices.size() == 1) return {std::move(whole)};
    std::vector<ProbeBatch> singles;
    for (const std::size_t index : indices) singles.push_back(attempt({index}));
    return singles;
  }

  CompileOptions optionsOf(const ProbeCase& each) const {
    return {device_ != nullptr ? device_->arch : std::string(each.target.name),
            each.lanes == 64 ? 64 : 0};
  }

 private:
  ProbeBatch attempt(const std::vector<std::size_t>& indices) const {
    const ProbeCase& first = cases_[indices[0]];
    const Dialect dialect = device_ != nullptr ? device_->dialect : dialectOf(first.target);
    ProbeBatch batch{indices, prelude(dialect)};
    try {
      for (const std::size_t index : indices) {
        const std::string name = kernelNameOf(index);
        batch.source += fmt::format("// {}: {}\nnamespace of_{} {{\n\n{}\n}}\nusing of_{}::{};\n\n",
                                    name, commentText(cases_[index].name), name,
                                    cases_[index].make()->print(dialect, name), name, name);
      }
      batch.binary = compile_(batch.source, optionsOf(first));
    } catch (const DeviceUnavailable&) {
      throw;
    } catch (const Error& error) {
      batch.failure = error.what();
    }
    return batch;
  }

  std::span<const ProbeCase> cases_;
  const DeviceInfo* device_;
  const ProbeCompiler& compile_;
};

}  // namespace

std::optional<ProbeResult> skipOf(const ProbeCase& each, const DeviceInfo* device) {
  const std::string refuted =
      each.expectation == Expectation::Refuted ? fmt::format("refuted: {}\n", each.refutation) : "";
  if (!each.make)
    return ProbeResult{Outcome::Skipped, refuted + "not run, as it reaches out of bounds"};
  if (device == nullptr || device->dialect == Dialect::Host) return std::nullopt;
  if (device->dialect == dialectOf(each.target) && (!each.runsOn || each.runsOn(device->arch)))
    return std::nullopt;
  return ProbeResult{Outcome::Skipped, fmt::format("{}not run: it is for {}, and the device is {}",
                                                   refuted, each.target.name, device->arch)};
}

ProbeResult judge(const ProbeCase& each, std::uint64_t seed,
                  const std::function<Bench()>& prepare) {
  try {
    const std::unique_ptr<Probe> probe = each.make();
    const Bench bench = prepare();
    const std::string salt = fmt::format("{} {} {}", seed, each.target.name, each.name);
    std::seed_seq seeds(salt.begin(), salt.end());
    std::mt19937_64 random(seeds);
    const int trials =
        each.expectation == Expectation::Right ? probe->trials() : kTrialsToShowAFault;
    std::optional<std::string> mismatch;
    for (int trial = 0; trial < trials && !mismatch; ++trial)
      mismatch = probe->trial(bench, random);
    return verdictOf(each, mismatch, bench.device != nullptr ? "device" : "emulator");
  } catch (const Error& error) {
    return {Outcome::Failed, error.what()};
  }
}

std::vector<ProbeBatch> compileBatches(std::span<const ProbeCase> cases,
                                       const std::vector<std::size_t>& chosen,
                                       const DeviceInfo* device, const ProbeCompiler& compile,
                                       const ProbeOptions& options) {
  const BatchCompiler compiler(cases, device, compile);
  std::vector<std::vector<std::size_t>> groups;
  std::map<std::pair<std::string, int>, std::size_t> openGroup;
  for (const std::size_t index : chosen) {
    const CompileOptions wanted = compiler.optionsOf(cases[index]);
    const auto [open, isNew] = openGroup.try_emplace({wanted.arch, wanted.lanes});
    if (isNew || groups[open->second].size() == kProbesPerBatch) {
      open->second = groups.size();
      groups.emplace_back();
    }
    groups[open->second].push_back(index);
  }
  std::vector<std::vector<ProbeBatch>> compiled(groups.size());
  forEachInParallel(groups.size(), options, "compiling",
                    [&](std::size_t i) { compiled[i] = compiler.compile(groups[i]); });
  std::vector<ProbeBatch> batches;
  for (std::vector<ProbeBatch>& some : compiled)
    std::move(some.begin(), some.end(), std::back_inserter(batches));
  return batches;
}

Binary compileForGpu(std::string_view source, const CompileOptions& options) {
  return options.arch.starts_with("sm_") ? compileCuda(source, options)
                                         : compileHip(source, options);
}

ProbeQueue::ProbeQueue(std::span<const ProbeCase> cases, const DeviceInfo& device,
                       const ProbeCompiler& compile, const ProbeOptions& options)
    : cases_(cases), options_(options), results_(cases.size()) {
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (std::optional<ProbeResult> skip = skipOf(cases[i], &device)) {
      results_[i] = std::move(*skip);
    } else {
      chosen.push_back(i);
    }
  }
  batches_ = compileBatches(cases, chosen, &device, compile, options);
  for (const ProbeBatch& batch : batches_) {
    for (const std::size_t index : batch.cases) steps_.push_back({index, &batch});
  }
}

ProbeResult ProbeQueue::run(std::size_t step, Device& device) {
  const Step& next = steps_[step];
  if (!next.batch->failure.empty()) return {Outcome::Failed, next.batch->failure};
  return judge(cases_[next.index], options_.seed, [&] {
    if (loaded_ != next.batch) module_ = device.load(next.batch->binary);
    loaded_ = next.batch;
    return Bench{&device, device.kernel(module_, kernelNameOf(next.index))};
  });
}

void ProbeQueue::record(std::size_t step, ProbeResult result) {
  results_[steps_[step].index] = std::move(result);
  if (options_.progress) options_.progress("running", step + 1, steps_.size());
}

}  // namespace layoutcheck::conformance
