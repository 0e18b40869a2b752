// Runs a launch with concrete indices and symbolic data.
//
//   Run run = execute(launch);
//   if (run.fault) std::cout << run.fault->message;
//
// No address and no branch depends on data, so one run speaks for all inputs. Conflicting accesses
// are ordered and barriers always pair the same way, so it speaks for all schedules.
#pragma once

#include <layoutcheck/machine/launch.h>
#include <layoutcheck/machine/notes.h>
#include <layoutcheck/program/kernel.h>
#include <layoutcheck/tensors/sink.h>
#include <layoutcheck/tensors/store.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck::machine {

enum class FaultKind : std::uint8_t { Race, OutOfBounds, Misaligned, Uninitialised, Deadlock };

/// "race", "out-of-bounds" and so on.
std::string_view toString(FaultKind kind);

struct Fault {
  FaultKind kind = FaultKind::Race;
  std::string message;  ///< Whole sentences, with lines, threads and elements. May have newlines.
  /// The instruction at fault; then the other side of a race, or the others that wait.
  std::vector<Site> sites;
  std::optional<ElementAt> element = {};
};

struct RunOptions {
  int jobs = 0;  ///< 0: one a core
  /// Asked every few milliseconds, on any worker. True ends the run as `stopped`.
  std::function<bool()> shouldStop = {};
  /// Told the blocks done and their total, by one worker at a time.
  std::function<void(std::int64_t, std::int64_t)> progress = {};

  /// Takes results as blocks end. They are then forgotten, which keeps memory small.
  tensors::Sink* sink = nullptr;
  /// Keeps all results in `Run::results`. Memory then grows with the launch.
  bool keepResults = false;
  bool countAccesses = false;
  /// Stops the run at the first block that writes this element, for `Run::writer`.
  std::optional<ElementAt> sought = {};
  /// Rounds as a device does, and lets atomics return what they read. Every input needs contents.
  bool concrete = false;
  /// In a concrete run, a result that PTX leaves to the device becomes an unknown Value: that of an
  /// approximation or an atomic, and what rounds in a sum of any order or a product that may fuse.
  bool hidesOpenResults = false;

  WarpOrder order = WarpOrder::Forward;
  std::uint64_t seed = 0;  ///< of WarpOrder::Shuffled
  /// Runs only the first so many blocks, for benchmarks. The run is then never `safe()`.
  std::optional<std::int64_t> blockLimit = {};
};

/// The writable buffers after a launch.
struct Results {
  std::shared_ptr<const tensors::Buffers> buffers;
  std::shared_ptr<tensors::Store> store;
  /// A Value for each 4 bytes. After a concrete run, each is a number or undefined.
  std::map<BufferId, std::vector<tensors::Value>> words;
  /// The byte offsets of the tensor maps that the kernel made. A device gives them other bytes.
  std::set<std::pair<BufferId, std::int64_t>> maps = {};

  tensors::WideValue element(BufferId buffer, std::int64_t offset) const;
};

struct Run {
  std::optional<Fault> fault;   ///< the first of the lowest block that has one
  std::optional<Note> unknown;  ///< why the launch is undecided, if it has no fault
  bool stopped = false;         ///< by `shouldStop`, which also sets `unknown`, or by the sink
  std::vector<Note> remarks;    ///< doubtful, but no fault
  std::vector<AccessCost> accesses;
  std::vector<SharedBuffer> sharedBuffers;
  std::optional<Results> results;  ///< with `keepResults`, if the run is safe

  std::optional<Site> writer;

  std::int64_t blocks = 0;  ///< that ran to their end
  std::int64_t threadInstructions = 0;

  bool safe() const { return !fault && !unknown && !stopped; }
};

/// Throws Error as `bindArguments` does.
Run execute(const Launch& launch, const RunOptions& options = {});

}  // namespace layoutcheck::machine
