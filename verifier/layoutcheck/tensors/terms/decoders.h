// Recognises code that widens a float of 4, 6 or 8 bits, by lookup tables, choices or tricks with
// bits. It depends on so few bits that it can be run on all of them.
#pragma once

#include <layoutcheck/tensors/graph/graph.h>

#include <map>
#include <memory>
#include <optional>

namespace layoutcheck::tensors {

/// `factor` times the float of that type which starts at bit `at` of an input's code.
struct Decoding {
  Code input = 0;
  int at = 0;
  Scalar type = Scalar::E2M1;
  double factor = 1;
};

class Decoders {
 public:
  explicit Decoders(const Graph& graph) : graph_(graph) {}

  /// What the device makes of the Value, as a float of `type`, for every finite narrow float.
  std::optional<Decoding> of(Value value, Scalar type);

 private:
  const Graph& graph_;
  /// Copies in which one placeholder stands for every input, so that each shape is run once.
  std::unique_ptr<Graph> shapes_;
  std::map<std::pair<Value, Scalar>, std::optional<Decoding>> known_;  ///< by shape
};

}  // namespace layoutcheck::tensors
