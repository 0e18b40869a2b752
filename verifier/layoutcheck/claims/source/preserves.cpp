// The source runs first, and what it leaves in memory is the formula for the compiled code.
//
// Where the source allows several results, the code must match one of them. So a match with any
// choice is a proof, and a difference refutes only where the choices agree with each other.
#include <layoutcheck/claims/source.h>

#include <layoutcheck/claims/source/compilation.h>
#include <layoutcheck/claims/source/passes.h>
#include <layoutcheck/engines/deadline.h>
#include <layoutcheck/tensors/equivalence.h>
#include <layoutcheck/ttir/run.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck {
namespace preservation {
namespace {

using machine::FaultKind;
using tensors::Finding;

/// Of the time that is left. The compiled code takes longer, and must run the same programs.
constexpr double kShareOfSource = 0.35;

std::int64_t volumeOf(const machine::Extent& extent) { return extent[0] * extent[1] * extent[2]; }

/// Whether each stride steps over all that the smaller ones span.
bool hasNestedStrides(const tensors::Buffer& buffer) {
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (std::size_t d = 0; d < buffer.shape.size(); ++d)
    if (buffer.shape[d] > 1) axes.emplace_back(buffer.strides[d], buffer.shape[d]);
  std::ranges::sort(axes);
  std::int64_t span = 1;
  for (const auto& [stride, size] : axes) {
    if (stride < span) return false;
    span += (size - 1) * stride;
  }
  return true;
}

/// What the source does not write becomes an input: reading that is cheaper, and a store is a
/// fault. What an earlier launch left counts as any values.
machine::Launch narrowedTo(const ttir::Run& source, machine::Launch launch) {
  auto buffers = std::make_shared<tensors::Buffers>(*launch.buffers);
  for (const tensors::BufferId id : source.arguments) {
    tensors::Buffer& buffer = (*buffers)[id];
    buffer.producer = nullptr;
    if (!source.memory.words.contains(id)) {
      buffer.role = tensors::Role::Input;
    } else if (!hasNestedStrides(buffer)) {
      buffer.shape = {buffer.extent()};
      buffer.strides = {1};
    }
  }
  launch.buffers = buffers;
  return launch;
}

void takeFault(SourceVerdict& verdict, const machine::Fault& fault) {
  verdict.verdict = Verdict::Refuted;
  verdict.fault = machine::toString(fault.kind);
  verdict.message = fault.message;
  verdict.sites = fault.sites;
  verdict.element = fault.element;
}

void takeNote(SourceVerdict& verdict, const machine::Note& note) {
  verdict.message = note.message;
  if (note.site) verdict.sites = {*note.site};
}

void blameKernel(SourceVerdict& verdict) {
  verdict.blame = "kernel";
  verdict.message = "The kernel is at fault, and not the compiler.\n" + verdict.message;
}

class Preservation {
 public:
  Preservation(const machine::Launch& launch, const Source& source, const Source* saved,
               const KernelOptions& options)
      : launch_(launch),
        options_(options),
        deadline_(engines::Deadline::in(options.timeoutSeconds)),
        grid_(ttir::programsOf(launch)),
        file_(source.name()),
        stages_(compilationOf(launch.kernel, source, saved)),
        listing_(stages_[0].read()) {}

  SourceVerdict decide() {
    const ttir::Run source = runSource({});
    if (source.fault) return faultOfSource(source);
    if (source.unknown) return withoutSource(*source.unknown);
    if (isFed(source))
      if (KernelVerdict earlier = safe(launch_, remainingOptions());
          earlier.verdict != Verdict::Proved)
        return {std::move(earlier)};
    Attempt attempt = compareWith(source);
    if (source.freedom && attempt.valuesDiffer) tryOtherChoices(source, attempt);
    if (attempt.verdict.verdict == Verdict::Refuted) assignBlame(source, attempt);
    return std::move(attempt.verdict);
  }

 private:
  struct Attempt {
    SourceVerdict verdict;
    bool valuesDiffer = false;  ///< or were not proved equal
  };

  bool shouldStop() const {
    return deadline_.passed() || (options_.shouldStop && options_.shouldStop());
  }
  std::function<bool()> stopper() const {
    return [this] { return shouldStop(); };
  }
  KernelOptions remainingOptions() const {
    KernelOptions options = options_;
    options.timeoutSeconds = std::max(deadline_.secondsLeft(), 0.0);
    return options;
  }
  machine::RunOptions runOptions() const {
    return {.jobs = options_.jobs,
            .shouldStop = stopper(),
            .order = options_.order,
            .seed = options_.seed};
  }
  bool isFed(const ttir::Run& source) const {
    return std::ranges::any_of(source.arguments, [&](tensors::BufferId id) {
      return (*launch_.buffers)[id].producer != nullptr;
    });
  }

  ttir::Run runSource(ttir::RunOptions options) const {
    const auto end = deadline_.within(kShareOfSource * deadline_.secondsLeft());
    options.shouldStop = [&] { return end.passed() || shouldStop(); };
    return ttir::execute(listing_, launch_, options);
  }

  SourceVerdict faultOfSource(const ttir::Run& source) const {
    SourceVerdict verdict;
    takeFault(verdict, *source.fault);
    blameKernel(verdict);
    if (source.fault->kind != FaultKind::Uninitialised) return verdict;
    const ttir::Run lenient = runSource({.masksGiveZero = true});
    if (!lenient.fault && !lenient.unknown && compareWith(lenient).verdict)
      verdict.remarks.push_back(
          {"This compilation happens to load 0 there, and is right if the kernel means that. Say "
           "so "
           "with other=0, or padding_option=\"zero\"."});
    return verdict;
  }

  /// The compiled code may still be unsafe.
  SourceVerdict withoutSource(const machine::Note& why) const {
    SourceVerdict verdict{safe(launch_, remainingOptions())};
    if (verdict.verdict == Verdict::Refuted) {
      verdict.blame = "either";
      verdict.message += "\nWhether the source has that fault too is not known. " + why.message;
      return verdict;
    }
    SourceVerdict unknown;
    takeNote(unknown, why);
    return unknown;
  }

  Attempt compareWith(const ttir::Run& source) const {
    const machine::Launch launch = narrowedTo(source, launch_);
    tensors::Equivalence equivalence(launch.buffers, source.memory, stopper());
    machine::RunOptions options = runOptions();
    options.sink = &equivalence;
    options.countAccesses = options_.countAccesses;
    options.blockLimit = options_.blockLimit;
    if (source.stopped) options.blockLimit = source.programs * blocksOfProgram();
    std::int64_t proved = 0;
    options.progress = [&](std::int64_t done, std::int64_t total) {
      if (!equivalence.holdsSoFar()) return;
      proved = done;
      if (options_.progress) options_.progress(done, total);
    };
    machine::Run run = machine::execute(launch, options);

    Attempt attempt;
    SourceVerdict& verdict = attempt.verdict;
    verdict.remarks = std::move(run.remarks);
    verdict.accesses = std::move(run.accesses);
    verdict.sharedBuffers = std::move(run.sharedBuffers);
    verdict.blocks = run.blocks;
    verdict.threadInstructions = run.threadInstructions;
    Finding finding = equivalence.finding();
    // Blocks that ran to their end are wrong whatever became of the others.
    const bool wrong =
        finding.kind == Finding::Wrong || (finding.kind == Finding::Undefined && !run.unknown);
    if (run.fault) {
      takeFault(verdict, *run.fault);
    } else if (!wrong && !(run.safe() && finding.kind == Finding::Equal) &&
               (shouldStop() || (source.stopped && proved == *options.blockLimit))) {
      describeTimeOut(verdict, proved);
    } else if (!wrong && run.unknown && !(source.stopped && finding.kind != Finding::Equal)) {
      takeNote(verdict, *run.unknown);
    } else {
      attempt.valuesDiffer = finding.kind != Finding::Equal;
      if (run.safe() && !attempt.valuesDiffer) verdict.verdict = Verdict::Proved;
      verdict.message = std::move(finding.message);
      for (std::string& remark : finding.remarks) verdict.remarks.push_back({std::move(remark)});
      if (finding.offset >= 0) verdict.element = {finding.buffer, finding.offset};
      if (wrong) {
        verdict.verdict = Verdict::Refuted;
        verdict.fault = finding.kind == Finding::Wrong
                            ? "wrong-value"
                            : machine::toString(FaultKind::Uninitialised);
        verdict.wrongElements = std::move(finding.elements);
      }
    }
    return attempt;
  }

  std::int64_t blocksOfProgram() const { return volumeOf(launch_.grid) / volumeOf(grid_); }

  void describeTimeOut(SourceVerdict& verdict, std::int64_t proved) const {
    const bool wasAsked = options_.shouldStop && options_.shouldStop();
    verdict.provedBlocks = proved;
    verdict.message = fmt::format(
        "{} The first {} of {} blocks are safe, and store what the source does.\n",
        wasAsked ? "The check was stopped."
                 : fmt::format("The launch is too large for the time limit of {:.3g} s.",
                               options_.timeoutSeconds),
        proved, volumeOf(launch_.grid));
    // With fewer programs, each program of a persistent kernel has more to do.
    if (proved == 0 ||
        std::ranges::count(listing_.ops, "tt.get_num_programs", &ttgir::Listing::Op::name) > 0) {
      verdict.message += "Try smaller sizes, so that the loops of a block end sooner.";
      return;
    }
    machine::Extent smaller = grid_;
    while (volumeOf(smaller) > std::max<std::int64_t>(proved / blocksOfProgram() / 2, 1)) {
      std::int64_t& longest = *std::ranges::max_element(smaller);
      longest = (longest + 1) / 2;
    }
    verdict.smallerGrid = smaller;
    verdict.message += fmt::format("Try a grid of {}, with sizes that make its last blocks ragged.",
                                   machine::toString(smaller));
  }

  void tryOtherChoices(const ttir::Run& source, Attempt& attempt) const {
    SourceVerdict& verdict = attempt.verdict;
    bool stands = verdict.verdict == Verdict::Refuted;
    for (int choice = 1; choice < ttir::kChoices; ++choice) {
      const ttir::Run other = runSource({.choice = choice});
      if (other.fault || other.unknown || other.programs < source.programs) {
        stands = false;
        continue;
      }
      stands = stands && tensors::agreeRoughly(*launch_.buffers, source.memory, other.memory,
                                               verdict.element->buffer, verdict.element->offset);
      Attempt again = compareWith(other);
      if (again.verdict) {
        attempt = std::move(again);
        return;
      }
      stands = stands && again.verdict.verdict == Verdict::Refuted;
    }
    if (stands || verdict.verdict != Verdict::Refuted) return;
    const program::Site& site = *source.freedom->site;
    verdict.verdict = Verdict::Unknown;
    verdict.fault.clear();
    verdict.wrongElements.clear();
    verdict.sites = {site};
    verdict.message = fmt::format(
        "The source has more than one right result: the {} of line {} may {}. The code matches "
        "none "
        "of those that were tried, and may match another.\n{}",
        site.instruction, site.best().line, source.freedom->message, verdict.message);
  }

  bool isSafeWithMoreShared(machine::Launch launch) const {
    launch.sharedBytes = launch.kernel.target.sharedBytes - launch.kernel.staticSharedBytes;
    return machine::execute(launch, runOptions()).safe();
  }

  void assignBlame(const ttir::Run& source, Attempt& attempt) const {
    SourceVerdict& verdict = attempt.verdict;
    requireSameLines(launch_.kernel, stages_[0], file_);
    const machine::Launch launch = narrowedTo(source, launch_);
    if (attempt.valuesDiffer && verdict.element) {
      machine::RunOptions options = runOptions();
      options.sought = verdict.element;
      if (const auto writer = machine::execute(launch, options).writer) verdict.sites = {*writer};
    }
    const bool races = verdict.fault == machine::toString(FaultKind::Race);
    const bool hangs = verdict.fault == machine::toString(FaultKind::Deadlock);
    // A hint changes which elements are reached, and not how shared memory is guarded.
    if (source.falseHint && !hangs && (!races || verdict.element)) {
      verdict.message = source.falseHint->message + "\n" + verdict.message;
      verdict.sites.insert(verdict.sites.begin(), *source.falseHint->site);
      blameKernel(verdict);
    } else if (races && verdict.element && source.reused.contains(verdict.element->buffer)) {
      verdict.blame = "either";
      verdict.message +=
          "\nOne program of the source writes this tensor and uses it again, and Triton does not "
          "order its threads there. Put tl.debug_barrier() between the two.";
    } else if (source.managesMemory && (races || hangs)) {
      verdict.blame = "either";
      verdict.message +=
          "\nThe source manages this memory itself, so a barrier or a fence may be its own to add.";
    } else if (verdict.fault == machine::toString(FaultKind::OutOfBounds) && !verdict.element &&
               isSafeWithMoreShared(launch)) {
      verdict.blame = "either";
    } else {
      verdict.blame = "compiler";
      verdict.message = "The compiled code is at fault, and not its source.\n" + verdict.message;
      if (stages_.size() == 1 || source.stopped) return;
      Culprit culprit = findCulprit(stages_, launch, source, stopper());
      verdict.pass = std::move(culprit.pass);
      verdict.message += "\n" + culprit.message;
    }
  }

  const machine::Launch& launch_;
  const KernelOptions& options_;
  const engines::Deadline deadline_;
  const machine::Extent grid_;  ///< in programs
  const std::string file_;
  const std::vector<ttgir::Stage> stages_;
  const ttgir::Listing listing_;
};

}  // namespace
}  // namespace preservation

SourceVerdict preserves(const machine::Launch& launch, const Source& source,
                        const KernelOptions& options, const Source* saved) {
  try {
    return preservation::Preservation(launch, source, saved, options).decide();
  } catch (const Undecided& undecided) {
    return {{.message = undecided.reason}};
  }
}

}  // namespace layoutcheck
