// What AMD's waves keep track of, beside what a warp does. waves.h has the rules.
#pragma once

#include <layoutcheck/machine/cluster/clocks.h>

#include <array>
#include <cstdint>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

struct WaveState {
  /// For each agent, the time up to which the wave has waited. A barrier passes on no more.
  std::array<Time, kAgents> done = {};

  struct DirectLoad {
    Time time = 0;
    std::int64_t serial = 0;  ///< among `globalAccesses`
  };
  // What is in flight, oldest first.
  std::vector<DirectLoad> directLoads;
  std::vector<Time> asyncLoads, asyncStores, tileCopies, marks;
  std::int64_t globalAccesses = 0;

  /// Accesses that a wait covers or not, by how the backend lays out the instructions around them.
  struct Doubt {
    Agent agent = Agent::Lds;
    Time after = 0;
    Time until = 0;
  };
  std::vector<Doubt> doubts;

  int signals = 0;
  int waits = 0;
  SharedClock unacquired;  ///< what the last barrier passed on, for an acquiring fence
  /// Lanes that have made accesses on a way of their own, and not yet met all the others since.
  LaneMask strays = 0;
  Time metAt = 0;  ///< when all lanes last learnt of each other's accesses
};

struct WaveBarrier {
  int generation = 0;
  Clock arrivals;
  SharedClock withGlobal;  ///< of the last generation
  SharedClock withoutGlobal;
};

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
