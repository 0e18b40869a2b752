// The stages are run from the last one back, up to one that is right. A pass may leave IR that
// means nothing until a later one has run, so a difference that is gone again does not count.
#include <layoutcheck/claims/source/passes.h>

#include <layoutcheck/machine/scalars.h>

#include <fmt/format.h>

namespace layoutcheck::preservation {
namespace {

struct Outcome {
  enum Kind : std::uint8_t { Same, Differs, Unknown };
  Kind kind = Unknown;
  std::string message = {};
};

void deliver(const tensors::FinalMemory& memory, const tensors::Buffers& buffers,
             tensors::Sink& sink) {
  const std::unique_ptr<tensors::SinkWorker> worker = sink.startWorker(*memory.store);
  for (const auto& [id, words] : memory.words) {
    if (!sink.wants(id)) continue;
    const int bits = bitsOf(buffers[id].type);
    std::vector<tensors::FinalElement> elements(buffers[id].extent());
    for (std::int64_t offset = 0; offset < std::ssize(elements); ++offset) {
      const std::int64_t at = offset * bits;
      elements[offset] = {offset, machine::elementAt(*memory.store, &words[at / 32],
                                                     static_cast<int>(at % 32), bits)};
    }
    if (!worker->take(id, elements)) return;
  }
}

Outcome compareStage(const ttgir::Stage& stage, const machine::Launch& launch,
                     const ttir::Run& reference, const std::function<bool()>& shouldStop) {
  ttir::Run run;
  try {
    run = ttir::execute(stage.read(), launch, {.shouldStop = shouldStop, .keepsAll = true});
  } catch (const Error& error) {
    return {Outcome::Unknown, error.what()};
  }
  if (run.fault) return {Outcome::Differs, run.fault->message};
  if (run.unknown) return {Outcome::Unknown, run.unknown->message};
  if (run.stopped) return {Outcome::Unknown, "The time was up."};
  tensors::Equivalence equivalence(launch.buffers, reference.memory, shouldStop);
  deliver(run.memory, *launch.buffers, equivalence);
  const tensors::Finding finding = equivalence.finding();
  return {finding.kind == tensors::Finding::Equal       ? Outcome::Same
          : finding.kind == tensors::Finding::Undecided ? Outcome::Unknown
                                                        : Outcome::Differs,
          finding.message};
}

std::string passOf(const ttgir::Stage& stage) {
  return stage.after.empty() ? fmt::format("what made the dump at line {}", stage.line)
                             : stage.after;
}

}  // namespace

Culprit findCulprit(std::span<const ttgir::Stage> stages, const machine::Launch& launch,
                    const ttir::Run& reference, const std::function<bool()>& shouldStop) {
  std::size_t right = stages.size() - 1;
  std::optional<std::size_t> wrong;
  Outcome outcome;
  std::string fault, doubt;
  for (; right > 0; --right) {
    if (right + 1 == stages.size() || stages[right].text != stages[right + 1].text)
      outcome = compareStage(stages[right], launch, reference, shouldStop);
    if (outcome.kind == Outcome::Same) break;
    if (outcome.kind == Outcome::Differs) wrong = right;
    (outcome.kind == Outcome::Differs ? fault : doubt) = outcome.message;
  }
  if (right + 1 == stages.size())
    return {"lowering",
            fmt::format("The last dump in Triton's IR, at line {} of the log, is right. The fault "
                        "comes with the lowering to LLVM, or later.",
                        stages.back().line)};
  const ttgir::Stage& next = stages[right + 1];
  if (wrong == right + 1)
    return {next.after, fmt::format("The result first differs after {}, at line {} of the log:\n{}",
                                    passOf(next), next.line, fault)};
  return {"", fmt::format(
                  "The fault comes with one of the passes from {} to {}. The dump at line {} "
                  "of the log does not tell: {}",
                  passOf(next), wrong ? passOf(stages[*wrong]) : "the lowering", next.line, doubt)};
}

}  // namespace layoutcheck::preservation
