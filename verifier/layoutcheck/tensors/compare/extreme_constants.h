// Rounding ruins a result where a constant is huge or tiny. This tells elements apart by which such
// constants went into them, so that one of each kind can be tried in the device's arithmetic.
#pragma once

#include <layoutcheck/tensors/graph/graph.h>

#include <cstdint>
#include <vector>

namespace layoutcheck::tensors {

class ExtremeConstants {
 public:
  explicit ExtremeConstants(const Graph& graph) : graph_(graph) {}
  /// With the graph.
  void clear();

  /// A bit for each such constant, by its hash.
  std::uint32_t of(Value value);

 private:
  std::uint32_t ofCode(Code code) const;
  std::uint32_t ofWord(Value value);
  std::uint32_t ofItem(Item item) const;
  std::uint32_t ofList(ListId list);
  std::uint32_t ofNode(const Node& node);

  const Graph& graph_;
  // Operands are made before their users, so one pass in that order finds all.
  std::vector<std::uint32_t> nodes_, lists_;
  bool seenAny_ = false;
};

}  // namespace layoutcheck::tensors
