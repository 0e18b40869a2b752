// One cluster of blocks as it runs. Clusters share nothing but global memory, so each worker runs
// one at a time, and grid/ledger.h checks what they do to each other.
//
// A warp runs until it blocks. Its lanes go in strands of one program counter each, the lowest
// first, so that they meet again after a branch. No verdict rests on that: lanes are separate
// threads to the clocks, and a collective instruction waits for its members.
#pragma once

#include <layoutcheck/machine/cluster/clocks.h>
#include <layoutcheck/machine/cluster/costs.h>
#include <layoutcheck/machine/cluster/history.h>
#include <layoutcheck/machine/cluster/idle_reads.h>
#include <layoutcheck/machine/cluster/memory.h>
#include <layoutcheck/machine/cluster/registers.h>
#include <layoutcheck/machine/cluster/setting.h>
#include <layoutcheck/machine/cluster/wave_state.h>
#include <layoutcheck/machine/values/origins.h>
#include <layoutcheck/machine/values/strips.h>
#include <layoutcheck/program/diamonds.h>
#include <layoutcheck/tensors/agreement.h>

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

struct Strand {
  std::uint32_t pc = 0;
  LaneMask lanes = 0;
};

/// The part of a warp that each cluster starts afresh.
struct WarpProgress {
  std::vector<Strand> strands;
  LaneMask live = 0;
  LaneMask parked = 0;  ///< They try their instruction again when they are woken.
  LaneMask held = 0;    ///< They are past a barrier that has yet to let them go.

  struct CommittedGroup {
    LaneMask lanes = 0;
    Time time = 0;
  };
  std::array<std::vector<CommittedGroup>, 6> groups;  ///< for each Queue, oldest first

  std::uint32_t multipliesIssued = 0;
  std::uint32_t multipliesDone = 0;
  bool multiplyFenced = false;  ///< since the last commit
  bool hasTensorLoads = false;  ///< that it has not waited for
  int clusterArrivals = 0;
  int clusterWaits = 0;
  int registerCount = 0;  ///< that it has asked for
  /// For lanes on their way to a spin that a peek would have skipped: the peek's origin.
  Row<tensors::Code> peeks = {};
  WaveState wave = {};
};

struct Cluster;
struct TensorState;

struct Warp : WarpProgress {
  Warp(Cluster& cluster, int number);

  LaneMask runnable() const { return live & ~held & ~parked; }
  /// Joins the strand that is already there, if any.
  void moveTo(std::uint32_t pc, LaneMask lanes);

  int number;  ///< in the cluster
  int block;
  int firstThread;  ///< in its block
  Registers registers;
  Knowledge knowledge;
};

struct NamedBarrier {
  struct Arrival {
    int warp = 0;
    std::uint32_t pc = 0;
    Moment moment;
    LaneMask lanes = 0;
  };
  std::uint32_t threads = 0;  ///< that it waits for, or 0 for all
  std::vector<Arrival> arrivals;
  std::vector<Arrival> lastArrivals;  ///< if those could have paired in another way
  Clock clock;
  Value votes = 0;
  std::uint32_t voters = 0;
};

struct Mbarrier {
  std::uint64_t address = 0;
  int entry = 0;  ///< in clocks
  bool valid = false;
  bool used = false;
  struct Initialisation {
    Mark mark;
    Moment fence = {};  ///< the one that published it to the cluster, if its time is not 0
  };
  std::vector<Initialisation> initialisations;

  std::int64_t expected = 0;
  std::int64_t pending = 0;
  std::int64_t bytes = 0;  ///< expected, less those that came
  Time phase = 0;
  Time ended = 0;  ///< phases, those before its last initialisation included
  Mark lastArrival;
  int committer = -1;  ///< the warp whose tcgen05.commit alone ended the last phase

  Clock fromBlock;  ///< what its own block's threads have published
  Clock fromOthers;
  SharedClock endForBlock;
  SharedClock endForCluster;
  /// The waits for the last phase, which the current one must not be able to end without.
  std::vector<Mark> waits;

  /// Something that holds the current phase open, but is no arrival.
  struct Expectation {
    Mark mark;
    LaneMask unheld = 0;  ///< the lanes that no arrival follows
    std::int64_t bytes = 0;
    std::int64_t bytesBeside = 0;  ///< of the phase's copies that do not follow it
  };
  std::vector<Expectation> expectations;
  std::int64_t bytesOfArrivals = 0;  ///< that the phase's arrivals expect
  std::int64_t bytesCome = 0;
  std::vector<int> sleepers;
};

struct BlockState {
  Extent index = {};
  int liveWarps = 0;
  std::array<NamedBarrier, 16> barriers;
  WaveBarrier waveBarrier;
  /// The last accesses to its shared memory that it might not outlive, by agent and lanes.
  std::map<std::pair<int, LaneMask>, EventId> visitors;
  Clock atExit;
  /// Tensor maps in writable memory, and the fence that last acquired each.
  std::map<std::uint64_t, Mark> acquiredMaps;
  EventId mapsReleased = 0;  ///< the last fence that released such maps
};

/// A warpgroup's warps meet at each of their multiplies.
struct Warpgroup {
  int arrived = 0;
  std::uint32_t pc = 0;
};

/// Rows of A or columns of B, each packed into words in the order of K.
struct Lines {
  int count = 0;
  std::vector<Value> words;

  int wordsPerLine() const { return static_cast<int>(words.size()) / count; }
  std::span<const Value> operator[](int line) const {
    return std::span(words).subspan(line * wordsPerLine(), wordsPerLine());
  }
  bool operator==(const Lines&) const = default;
};

/// A B that was read from shared memory, and its vectors, once they are made.
struct SharedOperand {
  Lines read;
  Scalar type = Scalar::F16;
  bool transposed = false;
  StripId vectors = 0;
};

/// Ends a run at an instruction that is not modelled.
struct Unknown {
  Note note;
};
/// Ends a run that is no longer wanted.
struct Interruption {};

struct Cluster {
  Cluster(const Setting& setting, tensors::Store& store);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  /// Throws Fault, Unknown, Undecided or Interruption. The state stays for a look afterwards.
  void run(std::int64_t number);

  /// Adds it unless the instruction already has one.
  void remark(std::uint32_t pc, const std::function<std::string()>& message);
  program::Site siteAt(std::uint32_t pc) const { return body.siteOf(body.instructions[pc]); }

  const Setting& setting;
  const program::Body& body;
  tensors::Store& store;
  std::function<bool()> shouldStop;

  tensors::Agreement agreement;
  Origins origins;
  Strips strips;
  Stamps stamps;
  History history;
  Memory memory;
  std::deque<Warp> warps;
  std::vector<BlockState> blocks;
  std::vector<Warpgroup> warpgroups;
  std::unordered_map<std::uint64_t, Mbarrier> mbarriers;
  struct {
    int generation = 0;
    Clock clock;
    SharedClock last;
  } barrier;
  std::deque<SharedOperand> sharedOperands;  ///< the most recent
  std::unique_ptr<TensorState> tensorState;
  bool hasPeeked = false;
  IdleReads idleReads;  ///< lasts through the runs of one cluster

  // These last from one cluster to the next.
  std::map<std::pair<std::uint32_t, std::uint32_t>, bool> differByASpin;
  std::map<std::uint32_t, std::optional<program::Diamond>> diamonds;
  /// Where the chunks of a matrix lie in shared memory, by all that decides it.
  std::map<std::array<int, 13>, std::vector<std::uint32_t>> matrixChunks;
  std::map<std::uint32_t, std::optional<program::Diamond>> angleReductions;  ///< by their start
  std::map<std::uint32_t, Note> remarks;
  std::set<std::pair<BufferId, std::int64_t>> madeMaps;  ///< for Results::maps
  Costs costs;
  bool brokePromise = false;  ///< See promises.cpp.
  std::int64_t threadInstructions = 0;

 private:
  void reset(std::int64_t number);
  void presetRegisters(Warp& warp);
  void runWarp(Warp& warp);
  void runStrand(Warp& warp, Strand strand);
  void checkLimits();

  std::vector<int> order_;
  std::int64_t untilCheck_ = 0;  ///< warp instructions
};

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
