// Runs a kernel in Triton's IR, on whole tensors, with the arguments of a launch of its compiled
// code. Indices are concrete and data is symbolic, as in machine/run.h. Layouts play no part.
//
//   Run run = execute(stagesOf(Source::read("matmul.ttir"))[0].read(), launch);
//   if (run.fault) std::cout << run.fault->message;
#pragma once

#include <layoutcheck/machine/run.h>
#include <layoutcheck/tensors/equivalence.h>
#include <layoutcheck/ttgir/listing.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <set>

namespace layoutcheck::ttir {

/// Where the IR allows several results, a run takes one of them. Runs with different choices take
/// different ones.
inline constexpr int kChoices = 3;

struct RunOptions {
  /// Asked every few ops. True ends the run as `stopped`.
  std::function<bool()> shouldStop = {};
  int choice = 0;
  /// Whether a load that is masked off and has no `other` gives 0, and not an undefined value.
  bool masksGiveZero = false;
  /// Whether `memory` also has the writable buffers that nothing wrote.
  bool keepsAll = false;
};

struct Run {
  std::optional<machine::Fault> fault;
  std::optional<machine::Note> unknown;
  /// By `shouldStop`, or for lack of memory. What the first `programs` wrote is then in `memory`.
  bool stopped = false;
  std::int64_t programs = 0;  ///< that ran to their end, x first
  /// The outputs among the kernel's arguments, and what else it wrote.
  tensors::FinalMemory memory;
  /// All that its arguments point to.
  std::set<tensors::BufferId> arguments;

  /// The first op at which another choice may give another result.
  std::optional<machine::Note> freedom;
  /// The first hint to the compiler that is not true, such as `tl.multiple_of`.
  std::optional<machine::Note> falseHint;
  /// Buffers in which a program wrote an element and also used it otherwise, with no barrier
  /// between. Whether that is a race depends on the threads that get those accesses.
  std::set<tensors::BufferId> reused;
  /// Whether it manages shared or tensor memory itself. Not every race there shows in this run.
  bool managesMemory = false;
};

/// Throws a located Error if the IR is malformed, or has no kernel that fits the launch's.
Run execute(const ttgir::Listing& listing, const machine::Launch& launch,
            const RunOptions& options = {});

/// The launch's grid, in programs. A program is a cluster of blocks.
machine::Extent programsOf(const machine::Launch& launch);

}  // namespace layoutcheck::ttir
