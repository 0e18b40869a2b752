// The requests that a launch makes of shared memory, what they cost, and what would cost less.
#pragma once

#include <layoutcheck/hardware/banks.h>
#include <layoutcheck/verdict/shared_buffer.h>

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

namespace layoutcheck::machine {

/// One instruction of one warp.
struct SharedRequest {
  std::uint32_t pc = 0;
  SharedAccess access = SharedAccess::Load;
  int bytes = 0;                             ///< Of a lane.
  std::vector<std::int64_t> addresses = {};  ///< For each lane, or -1 if it is idle.
  /// Only of a cp.async: where each lane reads, from the start of some line, or -1 if it does not.
  std::vector<std::int64_t> sources = {};
  bool bypassesL1 = false;
  bool fillsZeros = false;
  bool servesEachLane = false;  ///< An atomic, whose lanes take turns also on one word.
  int pieceBytes = 0;  ///< Of the accesses that the assembler has joined into it, if it has.

  // NOLINTNEXTLINE(modernize-use-nullptr): the compiler compares an ordering with 0
  auto operator<=>(const SharedRequest&) const = default;
};

struct RequestCost {
  std::int64_t wavefronts = 0;
  std::int64_t least = 0;  ///< If its bytes lay side by side.
  bool conflicts = false;
};

/// By the rules with which Nsight Compute counts on Hopper, found by trying patterns of addresses.
RequestCost costOf(const Target& target, const SharedRequest& request);

struct SharedUse {
  struct Range {
    std::int64_t start = 0;
    std::int64_t end = 0;
  };
  struct Variable {
    std::string name;
    Range range;
    bool holdsSeveral = false;  ///< Dynamic memory, which a kernel cuts into buffers itself.
  };
  struct Counted {
    const SharedRequest* request = nullptr;
    std::int64_t times = 0;
    int site = 0;  ///< The same for all that one line of the source makes with one instruction.
  };

  Target target;
  std::int64_t addressMask = 0;  ///< Without the bits that name a block of the cluster.
  std::vector<Variable> variables = {};
  std::vector<Counted> requests = {};
  /// What TMA, a descriptor or a direct load addresses, and so cannot be laid out at will.
  std::vector<Range> pinned = {};
  bool isComplete = true;  ///< False if there were too many distinct requests to keep.
};

/// The buffers with the most wavefronts to save come first.
std::vector<SharedBuffer> adviseOnBuffers(const SharedUse& use);

}  // namespace layoutcheck::machine
