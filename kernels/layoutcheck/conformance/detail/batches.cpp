// Processes, not threads: a compiler's crash then costs one batch, and NVRTC's locks cost nothing.
#include <layoutcheck/conformance/detail/batches.h>

#include <layoutcheck/conformance/detail/worker.h>

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <thread>

namespace layoutcheck::conformance {
namespace {

/// Enough to hide a compiler's start, and few enough to keep many cores busy.
constexpr std::size_t kProbesPerBatch = 16;
/// A worker sends its whole reply once it has compiled, so the rest follows the first byte at once.
constexpr std::chrono::seconds kReplyTimeout{120};

using CaseGroup = std::vector<std::size_t>;

class BatchCompiler {
 public:
  BatchCompiler(std::span<const ProbeCase> cases, const DeviceInfo* device,
                const ProbeCompiler& compile)
      : cases_(cases), device_(device), compile_(compile) {}

  /// Cases that share an architecture and a wave size.
  std::deque<CaseGroup> group(const std::vector<std::size_t>& chosen) const {
    std::deque<CaseGroup> groups;
    std::map<std::pair<std::string, int>, std::size_t> openGroup;
    for (const std::size_t index : chosen) {
      const CompileOptions wanted = optionsOf(cases_[index]);
      const auto [open, isNew] = openGroup.try_emplace({wanted.arch, wanted.lanes});
      if (isNew || groups[open->second].size() == kProbesPerBatch) {
        open->second = groups.size();
        groups.emplace_back();
      }
      groups[open->second].push_back(index);
    }
    return groups;
  }

  std::unique_ptr<Worker> start(const CaseGroup& group) const {
    return std::make_unique<Worker>("the compiler", [&](const Worker::Send& send) {
      const ProbeBatch batch = attempt(group);
      send(batch.source);
      send(batch.binary.image);
      send(batch.failure ? static_cast<char>(batch.failure->outcome) + batch.failure->message : "");
    });
  }

  static ProbeBatch finish(const CaseGroup& group, Worker& worker) {
    ProbeBatch batch{group};
    try {
      batch.source = worker.receive(kReplyTimeout);
      batch.binary.image = worker.receive(kReplyTimeout);
      if (const std::string failure = worker.receive(kReplyTimeout); !failure.empty())
        batch.failure = {static_cast<Outcome>(failure[0]), failure.substr(1)};
    } catch (const DeviceError& error) {
      batch.failure = {Outcome::Failed, error.what()};
    }
    return batch;
  }

 private:
  CompileOptions optionsOf(const ProbeCase& each) const {
    return {device_ != nullptr ? device_->arch : std::string(each.target.name),
            each.lanes == 64 ? 64 : 0};
  }

  ProbeBatch attempt(const CaseGroup& group) const {
    const ProbeCase& first = cases_[group[0]];
    const Dialect dialect = device_ != nullptr ? device_->dialect : dialectOf(first.target);
    ProbeBatch batch{group, prelude(dialect)};
    try {
      for (const std::size_t index : group) {
        batch.source +=
            fmt::format("// {0}: {1}\nnamespace of_{0} {{\n\n{2}\n}}\nusing of_{0}::{0};\n\n",
                        kernelNameOf(index), commentText(cases_[index].name),
                        cases_[index].make()->print(dialect, kernelNameOf(index)));
      }
      batch.binary = compile_(batch.source, optionsOf(first));
    } catch (const Error& error) {
      batch.failure =
          compilerTrouble(dialect, optionsOf(first), group.size() == 1 ? first.firstCuda : 0)
              .value_or(ProbeResult{Outcome::Failed, error.what()});
    }
    return batch;
  }

  /// A compiler that is missing, or too old for the architecture or the instruction, says nothing
  /// about a probe.
  std::optional<ProbeResult> compilerTrouble(Dialect dialect, const CompileOptions& wanted,
                                             int firstCuda) const {
    try {
      compile_(prelude(dialect), wanted);
    } catch (const Error& error) {
      return ProbeResult{Outcome::Skipped, fmt::format("not run: nothing compiles for {}: {}",
                                                       wanted.arch, error.what())};
    }
    if (firstCuda == 0) return std::nullopt;
    try {
      compile_(
          fmt::format("static_assert(100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ >= {});",
                      firstCuda),
          wanted);
      return std::nullopt;
    } catch (const Error&) {
      return ProbeResult{Outcome::Skipped, fmt::format("not run: it needs CUDA {}.{} or later",
                                                       firstCuda / 100, firstCuda % 100)};
    }
  }

  std::span<const ProbeCase> cases_;
  const DeviceInfo* device_;
  const ProbeCompiler& compile_;
};

}  // namespace

Binary compileForGpu(std::string_view source, const CompileOptions& options) {
  return options.arch.starts_with("sm_") ? compileCuda(source, options)
                                         : compileHip(source, options);
}

std::string kernelNameOf(std::size_t index) { return fmt::format("probe_{}", index); }

std::vector<ProbeBatch> compileBatches(std::span<const ProbeCase> cases,
                                       const std::vector<std::size_t>& chosen,
                                       const DeviceInfo* device, const ProbeCompiler& compile,
                                       const ProbeOptions& options) {
  const BatchCompiler compiler(cases, device, compile);
  const std::size_t jobs =
      options.jobs > 0 ? options.jobs : std::max(1U, std::thread::hardware_concurrency());
  std::deque<CaseGroup> groups = compiler.group(chosen);  // The first of them are with `workers`.
  std::vector<std::unique_ptr<Worker>> workers;
  std::vector<ProbeBatch> batches;
  for (std::size_t done = 0; !groups.empty();) {
    while (workers.size() < std::min(jobs, groups.size()))
      workers.push_back(compiler.start(groups[workers.size()]));
    const std::ptrdiff_t ready = Worker::awaitAny(workers);
    ProbeBatch batch = BatchCompiler::finish(groups[ready], *workers[ready]);
    groups.erase(groups.begin() + ready);
    workers.erase(workers.begin() + ready);
    if (batch.failure && batch.failure->outcome == Outcome::Failed && batch.cases.size() > 1) {
      // Tried again one by one, so that only the guilty fail.
      for (const std::size_t index : batch.cases) groups.push_back({index});
      continue;
    }
    done += batch.cases.size();
    batches.push_back(std::move(batch));
    if (options.progress) options.progress("compiling", done, chosen.size());
  }
  std::sort(batches.begin(), batches.end(),
            [](const ProbeBatch& one, const ProbeBatch& other) { return one.cases < other.cases; });
  return batches;
}

}  // namespace layoutcheck::conformance
