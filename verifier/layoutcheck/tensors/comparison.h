// Compares what a launch leaves in its buffers with formulas, as its blocks end.
//
//   Comparison comparison(buffers, {{c, matmul(a, b)}}, {}, shouldStop);
//   Run run = execute(launch, {.sink = &comparison});
//   if (run.safe() && comparison.finding().kind == Finding::Equal) ...
//
// docs/reference/kernel-proofs.md says how values are decided.
#pragma once

#include <layoutcheck/tensors/buffer.h>
#include <layoutcheck/tensors/expression.h>
#include <layoutcheck/tensors/sink.h>
#include <layoutcheck/tensors/store.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace layoutcheck::tensors {

/// What an earlier launch left in a buffer: a Value for each 4 bytes.
struct Product {
  const Store* store = nullptr;
  std::span<const Value> words;
};
using ProductKey = std::pair<const Producer*, BufferId>;
using Products = std::map<ProductKey, Product>;

/// What must have been produced before the formulas can be read: the results that they name, and
/// those that their inputs start as. Throws Error if one has a tensor of another table.
std::vector<ProductKey> productsIn(const std::vector<Expected>& outputs, const Buffers& buffers);

struct Finding {
  /// Each outweighs those before it.
  enum Kind : std::uint8_t {
    Equal,
    Undecided,
    Wrong,      ///< on concrete inputs
    Undefined,  ///< An element was never written, or comes from one that was not.
  };
  Kind kind = Equal;
  std::string message = {};
  BufferId buffer = 0;
  std::int64_t offset = -1;  ///< of the element that the message speaks of, if any
  /// Row-major indices of the buffer's elements that were found to be of this kind, ascending.
  std::vector<std::int64_t> elements = {};
  std::vector<std::string> remarks = {};
};

class Comparison final : public Sink {
 public:
  /// Throws Error if a formula does not fit its buffer. `products` is first read when a worker
  /// starts. It and `buffers` must outlive this.
  Comparison(const Buffers& buffers, const std::vector<Expected>& outputs, const Products& products,
             std::function<bool()> shouldStop = {});
  ~Comparison() override;

  bool wants(BufferId buffer) const override;
  std::unique_ptr<SinkWorker> startWorker(Store& store) override;

  /// Whether every element that was taken so far is proved. Any thread may ask.
  bool holdsSoFar() const;
  /// Once the launch has ended. It is Equal only if every element was seen and proved.
  Finding finding() const;

 private:
  class Worker;
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

}  // namespace layoutcheck::tensors
