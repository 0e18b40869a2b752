// How an asynchronous copy reports to an mbarrier.
#pragma once

#include <layoutcheck/machine/cluster/step.h>

#include <cstdint>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

/// A copy that one lane issues, and that counts towards the mbarrier's current phase.
class Transaction {
 public:
  /// The mbarrier must lie in the block that the bytes go to.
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
