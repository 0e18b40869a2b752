// Loads of global memory that race with a store of their own block, but whose values nothing uses.
//
// Where Triton gives one element to several threads, each of them loads it and only one stores it.
// An update in place then has such races. The cluster is run again until no load races, with each
// load that was seen to race giving an undefined value and touching no memory. If that run is safe,
// no output, address or branch depends on what those loads read, under any schedule.
#pragma once

#include <layoutcheck/machine/cluster/history.h>

#include <cstdint>
#include <set>
#include <tuple>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

class IdleReads {
 public:
  /// Whether the loads that are noted here give undefined values.
  bool isActive = false;
  /// Whether another load that races is noted too, and is no fault.
  bool collects = false;
  /// The races that this run has let pass. If there are any, it proves nothing.
  std::int64_t excused = 0;

  void add(const Event& load, LaneMask lanes, std::uint64_t address) {
    ++excused;
    for (const int lane : LanesOf{lanes}) reads_.emplace(load.pc, load.warp, lane, address);
  }
  /// Whether the lane's load of some of these bytes was seen to race.
  bool has(const Event& load, int lane, std::uint64_t address, int bytes) const {
    const auto next = reads_.lower_bound({load.pc, load.warp, lane, address});
    return next != reads_.end() && *next < Read{load.pc, load.warp, lane, address + bytes};
  }
  template <class OfInstruction>
  void forgetIf(OfInstruction predicate) {
    std::erase_if(reads_, [&](const Read& read) { return predicate(std::get<0>(read)); });
  }
  std::size_t size() const { return reads_.size(); }
  std::uint32_t firstInstruction() const { return std::get<0>(*reads_.begin()); }

 private:
  using Read = std::tuple<std::uint32_t, std::uint16_t, int, std::uint64_t>;
  std::set<Read> reads_;
};

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
