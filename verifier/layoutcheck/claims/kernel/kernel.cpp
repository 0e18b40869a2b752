#include <fmt/format.h>
#include <layoutcheck/claims/kernel.h>
#include <layoutcheck/engines/deadline.h>
#include <layoutcheck/machine/run.h>
#include <layoutcheck/support/error.h>
#include <layoutcheck/tensors/comparison.h>

#include <algorithm>
#include <map>

namespace layoutcheck {

namespace {

using tensors::BufferId;
using tensors::Finding;

struct EarlierLaunch final : tensors::Producer {
  /// A table owns the launches that feed it, so they must not own it in turn.
  explicit EarlierLaunch(machine::Launch whole) : launch(std::move(whole)) {
    launch.buffers = nullptr;
  }

  machine::Launch launch;
};

void appendBuffers(const machine::Argument& argument, std::vector<BufferId>& buffers) {
  if (const auto* pointer = std::get_if<machine::Pointer>(&argument))
    buffers.push_back(pointer->buffer);
  if (const auto* map = std::get_if<machine::TensorMap>(&argument)) buffers.push_back(map->buffer);
  if (const auto* fields = std::get_if<machine::Fields>(&argument))
    for (const machine::Argument& field : *fields) appendBuffers(field, buffers);
}

std::vector<BufferId> buffersOf(const machine::Launch& launch) {
  std::vector<BufferId> buffers;
  for (const machine::Argument& argument : launch.arguments) appendBuffers(argument, buffers);
  return buffers;
}

void checkWrites(const machine::Launch& launch, BufferId id) {
  if (id >= launch.buffers->size()) throw Error("the launch has no such tensor");
  const tensors::Buffer& buffer = (*launch.buffers)[id];
  if (std::ranges::count(buffersOf(launch), id) == 0)
    throw Error(
        fmt::format("{} is no argument of this launch of {}", buffer.name, launch.kernel.name));
  if (buffer.role == tensors::Role::Input)
    throw Error(fmt::format("the launch cannot write {}, which is an input", buffer.name));
}

/// One claim: the launches that it needs first, and then its own.
class Decision {
 public:
  Decision(const machine::Launch& launch, const KernelOptions& options)
      : launch_(launch),
        options_(options),
        deadline_(engines::Deadline::in(options.timeoutSeconds)) {}

  KernelVerdict decide(const std::vector<Expected>& outputs) && {
    machine::bindArguments(launch_);
    for (const Expected& output : outputs) checkWrites(launch_, output.buffer);
    try {
      compare(outputs);
    } catch (const Undecided& undecided) {
      verdict_.message = undecided.reason;
    }
    if (verdict_.verdict == Verdict::Unknown && deadline_.passed()) {
      verdict_.message = fmt::format("The time limit of {:g} s was reached. {}",
                                     options_.timeoutSeconds, verdict_.message);
    }
    return std::move(verdict_);
  }

 private:
  machine::RunOptions runOptions() const {
    return {
        .jobs = options_.jobs,
        .shouldStop =
            [this] { return deadline_.passed() || (options_.shouldStop && options_.shouldStop()); },
        .progress = options_.progress,
        .order = options_.order,
        .seed = options_.seed,
        .blockLimit = options_.blockLimit};
  }

  void compare(const std::vector<Expected>& outputs) {
    machine::RunOptions options = runOptions();
    tensors::Comparison comparison(*launch_.buffers, outputs, products_, options.shouldStop);
    for (const tensors::ProductKey& key : tensors::productsIn(outputs, *launch_.buffers))
      if (!produce(key)) return;
    if (!produceInputsOf(launch_)) return;

    options.sink = outputs.empty() ? nullptr : &comparison;
    options.countAccesses = options_.countAccesses;
    machine::Run run = machine::execute(launch_, options);
    verdict_.accesses = std::move(run.accesses);
    verdict_.sharedBuffers = std::move(run.sharedBuffers);
    Finding finding = comparison.finding();
    const bool safe = take(run, "");
    if (run.fault) {
      if (finding.kind == Finding::Undefined && run.fault->element &&
          run.fault->element->buffer == finding.buffer &&
          run.fault->kind == machine::FaultKind::Uninitialised)
        verdict_.wrongElements = std::move(finding.elements);
      return;
    }
    // Blocks that ran to their end are wrong whatever became of the others.
    const bool wrong =
        finding.kind == Finding::Wrong || (finding.kind == Finding::Undefined && !run.unknown);
    if (!safe && !wrong && run.unknown) return;
    for (std::string& remark : finding.remarks) verdict_.remarks.push_back({std::move(remark)});
    verdict_.verdict = wrong                                    ? Verdict::Refuted
                       : safe && finding.kind == Finding::Equal ? Verdict::Proved
                                                                : Verdict::Unknown;
    verdict_.message = std::move(finding.message);
    verdict_.sites.clear();
    if (finding.offset >= 0) verdict_.element = machine::ElementAt{finding.buffer, finding.offset};
    if (!wrong) return;
    verdict_.fault = finding.kind == Finding::Wrong
                         ? "wrong-value"
                         : machine::toString(machine::FaultKind::Uninitialised);
    verdict_.wrongElements = std::move(finding.elements);
    if (verdict_.element) pointAtWriter(*verdict_.element);
  }

  void pointAtWriter(const machine::ElementAt& element) {
    machine::RunOptions options = runOptions();
    options.sought = element;
    options.progress = {};
    if (const std::optional<program::Site> writer = machine::execute(launch_, options).writer)
      verdict_.sites = {*writer};
  }

  /// Whether the run is safe. If it is not, the verdict says why.
  bool take(const machine::Run& run, const std::string& preface) {
    verdict_.blocks += run.blocks;
    verdict_.threadInstructions += run.threadInstructions;
    verdict_.remarks.insert(verdict_.remarks.end(), run.remarks.begin(), run.remarks.end());
    if (run.fault) {
      verdict_.verdict = Verdict::Refuted;
      verdict_.fault = machine::toString(run.fault->kind);
      verdict_.message = preface + run.fault->message;
      verdict_.sites = run.fault->sites;
      verdict_.element = run.fault->element;
    } else if (run.unknown) {
      verdict_.message = preface + run.unknown->message;
      if (run.unknown->site) verdict_.sites = {*run.unknown->site};
    }
    return run.safe();
  }

  bool produceInputsOf(const machine::Launch& launch) {
    return std::ranges::all_of(buffersOf(launch), [&](BufferId id) {
      const tensors::Buffer& buffer = (*launch_.buffers)[id];
      return !buffer.producer ||
             (produce({buffer.producer.get(), buffer.source}) && isAllDefined(buffer));
    });
  }

  /// A later launch takes every element of its inputs to be a number.
  bool isAllDefined(const tensors::Buffer& fed) {
    const machine::Results& results = results_.at(fed.producer.get());
    for (std::int64_t offset = 0, end = fed.extent(); offset < end; ++offset) {
      const tensors::WideValue value = results.element(fed.source, offset);
      if ((results.store->taintOf(value.low) | results.store->taintOf(value.high)) == 0 ||
          !fed.coordinatesAt(offset))
        continue;
      verdict_.message = fmt::format(
          "An earlier launch leaves no definite value in {}, which a later one is given.",
          fed.describe(offset));
      return false;
    }
    return true;
  }

  bool produce(tensors::ProductKey key) {
    if (!results_.contains(key.first)) {
      const auto* earlier = dynamic_cast<const EarlierLaunch*>(key.first);
      if (earlier == nullptr)
        throw Error("the formula reads the result of something that is no launch");
      machine::Launch launch = earlier->launch;
      launch.buffers = launch_.buffers;
      if (!produceInputsOf(launch)) return false;
      machine::RunOptions options = runOptions();
      options.keepResults = true;
      machine::Run run = machine::execute(launch, options);
      if (!take(run, fmt::format("In the other launch, of {}: ", launch.kernel.name))) return false;
      results_.emplace(key.first, std::move(*run.results));
    }
    const machine::Results& results = results_.at(key.first);
    products_[key] = {results.store.get(), results.words.at(key.second)};
    return true;
  }

  const machine::Launch& launch_;
  const KernelOptions& options_;
  engines::Deadline deadline_;
  std::map<const tensors::Producer*, machine::Results> results_;
  tensors::Products products_;
  KernelVerdict verdict_;
};

}  // namespace

KernelVerdict safe(const machine::Launch& launch, const KernelOptions& options) {
  return Decision(launch, options).decide({});
}

KernelVerdict computes(const machine::Launch& launch, BufferId buffer,
                       const tensors::Expression& value, const KernelOptions& options) {
  return Decision(launch, options).decide({{buffer, value}});
}

KernelVerdict computes(const machine::Launch& launch, const std::vector<Expected>& outputs,
                       const KernelOptions& options) {
  return Decision(launch, options).decide(outputs);
}

tensors::Expression resultOf(const machine::Launch& launch, BufferId buffer) {
  checkWrites(launch, buffer);
  return tensors::produced(std::make_shared<EarlierLaunch>(launch), launch.buffers, buffer);
}

BufferId feed(tensors::Buffers& buffers, const machine::Launch& launch, BufferId buffer) {
  if (&buffers != launch.buffers.get())
    throw Error("a result can only feed a launch with the same table of tensors");
  checkWrites(launch, buffer);
  const tensors::Buffer& result = buffers[buffer];
  return buffers.add({.name = result.name,
                      .type = result.type,
                      .shape = result.shape,
                      .strides = result.strides,
                      .role = tensors::Role::Writable,
                      .producer = std::make_shared<EarlierLaunch>(launch),
                      .source = buffer});
}

}  // namespace layoutcheck
