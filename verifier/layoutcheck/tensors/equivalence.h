// Compares what a launch leaves in its buffers with what another run left there, such as that of
// the kernel's source. An element that the other run never wrote must stay unwritten.
//
//   Equivalence equivalence(buffers, {store, words}, shouldStop);
//   Run run = execute(launch, {.sink = &equivalence});
#pragma once

#include <layoutcheck/tensors/comparison.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace layoutcheck::tensors {

/// Buffers after a run: a Value for each 4 bytes. None is tainted, but for what was never written.
struct FinalMemory {
  std::shared_ptr<Store> store;
  std::map<BufferId, std::vector<Value>> words;
};

class Equivalence final : public Sink {
 public:
  /// It compares the buffers that `reference` has, which must outlive it.
  Equivalence(const std::shared_ptr<const Buffers>& buffers, const FinalMemory& reference,
              std::function<bool()> shouldStop = {});
  ~Equivalence() override;

  bool wants(BufferId buffer) const override;
  std::unique_ptr<SinkWorker> startWorker(Store& store) override;

  /// Whether every element that was taken so far is proved. Any thread may ask.
  bool holdsSoFar() const;
  /// Of the elements that were taken. Messages call the reference "the source".
  Finding finding() const;

 private:
  class Worker;
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

/// The bits of an element on the device, if each input holds the `contents` that it has in
/// `buffers`. Those are laid out as the run's own.
std::vector<std::uint64_t> replayElements(const FinalMemory& memory, const Buffers& buffers,
                                          BufferId buffer);

/// The two factors of an f32 product that rounds, and that depends on no input.
std::optional<std::pair<Value, Value>> constantFactorsOf(const Store& store, Value product);

/// Whether two runs leave the same in an element, but for rounding, on a few inputs of moderate
/// size and with many ties. That proves nothing.
bool agreeRoughly(const Buffers& buffers, const FinalMemory& one, const FinalMemory& other,
                  BufferId buffer, std::int64_t offset);

}  // namespace layoutcheck::tensors
