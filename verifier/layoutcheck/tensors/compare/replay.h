// Runs the operations behind a Value again on concrete inputs, rounding as a device does.
//
// A shaken replay rounds each step up or down at random instead, and moves each inexact constant by
// a unit. How far its results stray tells what rounding can account for.
#pragma once

#include <layoutcheck/tensors/algebra/patience.h>
#include <layoutcheck/tensors/graph/graph.h>
#include <layoutcheck/tensors/graph/walk.h>
#include <layoutcheck/tensors/terms/memory_terms.h>

#include <functional>
#include <unordered_map>
#include <vector>

namespace layoutcheck::tensors {

class Replay {
 public:
  /// The bits of an element before the launch.
  using Inputs = std::function<std::uint64_t(BufferId, std::int64_t offset)>;

  /// A `shake` of 0 is the device. Shakes 2n - 1 and 2n round each step in opposite directions.
  Replay(const Graph& graph, const Buffers& buffers, Inputs inputs, int shake, Patience& patience);

  /// Bits that are undefined read as 0.
  std::uint64_t bitsOf(ElementWords element, int width);

  /// Whether some step so far had a result too large for its type, or too small.
  bool overflowed() const { return overflowed_; }
  bool underflowed() const { return underflowed_; }

 private:
  /// The elements of a list, and where each of its items ends.
  struct Elements {
    std::vector<double> values;
    std::vector<std::uint32_t> ends;
    bool isFloat = false;
  };

  std::uint32_t word(Value value);
  // These need the nodes below them to be done.
  std::uint16_t half(Code code);
  std::uint16_t inputHalf(Code code);
  std::uint64_t operand(Value value, int width);
  std::uint64_t evaluate(Code code);
  std::uint64_t arithmetic(Code code, const Node& node);
  std::uint64_t call(Code code, const Node& node);
  void noteRange(const Operation& operation, const std::array<std::uint64_t, 3>& operands,
                 std::uint64_t result);
  void append(Item item, Elements& elements);
  const Elements& elementsOf(ListId list);
  std::uint64_t accumulate(std::uint64_t start, const Elements& a, const Elements& b, Scalar type,
                           std::uint64_t seed);
  bool roundsUp(std::uint64_t step) const;

  const Graph& graph_;
  const Buffers& buffers_;
  Inputs inputs_;
  int shake_;
  Patience& patience_;
  Walk walk_;
  Memo<std::uint64_t> done_;  ///< by node, list or accumulator
  std::unordered_map<ListId, Elements> lists_;
  bool overflowed_ = false;
  bool underflowed_ = false;
};

}  // namespace layoutcheck::tensors
