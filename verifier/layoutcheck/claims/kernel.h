// Claims about one launch of a compiled kernel. They hold for all finite inputs and all schedules,
// in exact arithmetic. Inputs for which a formula has no value, as 1 / 0 has none, are left out.
//
//   KernelVerdict verdict = computes(launch, c, matmul(input(buffers, a), input(buffers, b)));
//   if (!verdict) std::cout << verdict.message;
#pragma once

#include <layoutcheck/machine/launch.h>
#include <layoutcheck/machine/notes.h>
#include <layoutcheck/tensors/expression.h>
#include <layoutcheck/verdict/result.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace layoutcheck {

struct KernelOptions {
  int jobs = 0;  ///< 0: one a core
  /// For the whole claim. Past it, the verdict is `unknown`.
  double timeoutSeconds = 60;
  /// Asked every few milliseconds, on any thread. True ends the claim as `unknown`.
  std::function<bool()> shouldStop = {};
  /// Told the blocks done and their total. It starts again with each run that the claim needs.
  std::function<void(std::int64_t, std::int64_t)> progress = {};
  bool countAccesses = false;
  machine::WarpOrder order = machine::WarpOrder::Forward;
  std::uint64_t seed = 0;  ///< of WarpOrder::Shuffled
  /// Runs only the first so many blocks, for benchmarks. Nothing is then proved.
  std::optional<std::int64_t> blockLimit = {};
};

struct KernelVerdict {
  Verdict verdict = Verdict::Unknown;  ///< Proved, Refuted or Unknown
  /// Of a refutation: "wrong-value", "race", "out-of-bounds", "misaligned", "uninitialised" or
  /// "deadlock".
  std::string fault = {};
  std::string message = {};  ///< Why it is refuted or unknown. Whole sentences; may have newlines.
  /// The instruction at fault, and then the others that take part. For a wrong value, its store.
  std::vector<program::Site> sites = {};
  /// What is doubtful but no fault, and which rounded constants were taken for the formula's.
  std::vector<machine::Note> remarks = {};

  std::optional<machine::ElementAt> element = {};  ///< the one that the message speaks of
  /// Row-major indices of the elements of `element->buffer` that were seen to be wrong, ascending.
  std::vector<std::int64_t> wrongElements = {};
  std::vector<machine::AccessCost> accesses = {};  ///< with `countAccesses`
  std::vector<SharedBuffer> sharedBuffers = {};    ///< likewise

  std::int64_t blocks = 0;
  std::int64_t threadInstructions = 0;

  explicit operator bool() const { return verdict == Verdict::Proved; }
};

using tensors::Expected;

// These throw Error if the arguments do not fit the kernel, or a formula does not fit its buffer.

/// No access is out of bounds or misaligned; no undefined value reaches an output, an address or a
/// branch; there is no race and no deadlock.
KernelVerdict safe(const machine::Launch& launch, const KernelOptions& options = {});

/// The launch is safe, and every element of the buffer ends as the formula's. An integer buffer is
/// compared with the formula's low bits.
KernelVerdict computes(const machine::Launch& launch, tensors::BufferId buffer,
                       const tensors::Expression& value, const KernelOptions& options = {});
/// The same for several buffers, in one run.
KernelVerdict computes(const machine::Launch& launch, const std::vector<Expected>& outputs,
                       const KernelOptions& options = {});

/// The buffer after the launch. A claim that uses it runs that launch too, and fails if it is not
/// safe. All launches of a claim share one `Buffers`.
tensors::Expression resultOf(const machine::Launch& launch, tensors::BufferId buffer);

/// Adds a buffer that is laid out as `buffer` and starts as `resultOf(launch, buffer)`, to hand to
/// a later launch. `buffers` is the launch's own table. The later launch may overwrite it.
tensors::BufferId feed(tensors::Buffers& buffers, const machine::Launch& launch,
                       tensors::BufferId buffer);

}  // namespace layoutcheck
