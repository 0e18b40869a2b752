// The parts of a run's options and report that a claim passes on to its user.
#pragma once

#include <layoutcheck/machine/launch.h>
#include <layoutcheck/program/kernel.h>
#include <layoutcheck/verdict/shared_buffer.h>

#include <cstdint>
#include <optional>
#include <string>

namespace layoutcheck::machine {

using program::Site;

struct ElementAt {
  BufferId buffer = 0;
  std::int64_t offset = 0;  ///< in elements
};

/// Something that is not modelled, a time-out, or a remark: what, and where.
struct Note {
  std::string message;
  std::optional<Site> site = {};
};

/// What one memory instruction of one source line costs, summed over the launch.
struct AccessCost {
  Site site;
  std::string space;          ///< "shared", in wavefronts, or "global", in sectors of 32 bytes
  std::int64_t requests = 0;  ///< by warps
  std::int64_t cost = 0;
  std::int64_t least = 0;
};

/// The order in which warps take turns. No verdict depends on it, which tests confirm.
enum class WarpOrder : std::uint8_t { Forward, Backward, Shuffled };

}  // namespace layoutcheck::machine
