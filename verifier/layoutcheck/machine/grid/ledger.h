// What all clusters so far have done to the writable tensors.
//
// Nothing orders two clusters, so each runs on the tensors as they were before the launch. That is
// what it would see on a device exactly if no byte that one touches is changed by another, which
// the ledger checks. Clusters may share a byte by reading it, by writing the same bits to it, or
// by one commutative atomic, whose operands are combined here.
#pragma once

#include <layoutcheck/machine/grid/footprint.h>

#include <memory>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

class Ledger {
 public:
  /// Values must have been imported into `store`.
  Ledger(const Setting& setting, const Watch& watch, tensors::Store& store);

  /// Throws a Fault for a race, or Unknown. Returns false if there is one that it cannot yet tell.
  bool enter(const Footprint& footprint);
  /// What a run must watch to be judged. If that is more than this one did, its verdict is void.
  const Watch& needed() const { return needed_; }
  bool isComplete() const;

  /// Gives the sink the elements that no one cluster has settled.
  bool deliverRest(tensors::SinkWorker& sink, const Area& area);
  std::vector<Value> wordsOf(const Area& area) const;

 private:
  struct Entry {
    Claims claims;
    std::unique_ptr<PageWords> words;
    std::vector<Witness> witnesses;
  };

  Entry& entryAt(const PageKey& key);
  PageWords& wordsOf(const PageKey& key);
  Bytes conflicts(const Entry& entry, const Footprint& footprint, const Footprint::Part& part);
  void merge(Entry& entry, const Footprint& footprint, const Footprint::Part& part);
  [[noreturn]] void reportRace(const Entry& entry, const Footprint::Part& part, int at,
                               bool valuesAgree) const;

  const Setting& setting_;
  const Watch& watch_;
  Watch needed_;
  tensors::Store& store_;
  std::vector<std::vector<std::unique_ptr<Entry>>> entries_;  ///< by area and page
};

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
