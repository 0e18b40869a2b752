// How an asynchronous copy reports to an mbarrier.
#pragma once

#include <layoutcheck/machine/cluster/step.h>

#include <cstdint>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

inline int blockOf(std::uint64_t sharedAddress) {
  return static_cast<std::uint32_t>(sharedAddress) >> program::kRankShift;
}
/// The same place in another block's shared memory.
inline std::uint64_t inBlock(std::uint64_t sharedAddress, int rank) {
  return sharedAddress + (rank - blockOf(sharedAddress)) * (std::int64_t{1} << program::kRankShift);
}

/// Of a multicast's mask, which may name only the cluster's blocks.
LanesOf ranksIn(const Step& step, std::uint32_t mask);

/// A copy that one lane issues, and that counts towards the mbarrier's current phase.
class Transaction {
 public:
  /// The mbarrier must lie in the block that the bytes go to, or in its pair if the copy is paired.
  Transaction(const Step& step, int lane, std::uint64_t mbarrier, std::uint64_t destination);

  /// For the copy's accesses, which are over when the phase ends.
  Event event(Touch touch, bool asyncProxy) const;
  void complete(std::int64_t bytes);

 private:
  Step step_;
  Mbarrier* mbarrier_;
  Mark mark_;
};

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
