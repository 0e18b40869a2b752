// Unequal Values may still be the same number for all inputs, as when each lane finds the same
// maximum by comparisons of its own. A refutation that needs them to differ must show that they
// can.
#pragma once

#include <layoutcheck/tensors/buffer.h>
#include <layoutcheck/tensors/store.h>

#include <memory>

namespace layoutcheck::tensors {

/// Whether the two words have the same bits on each of a few concrete inputs, which proves nothing.
/// An undefined byte agrees only with another, and an unknown one may agree with any.
bool agreeOnSamples(Store& store, const Buffers& buffers, Value a, Value b);

/// Proves words of one store equal, but for rounding.
class Agreement {
 public:
  Agreement(Store& store, const Buffers& buffers);
  ~Agreement();
  /// With the store.
  void clear();

  bool proves(Value a, Value b);

 private:
  class Proofs;
  Store& store_;
  const Buffers& buffers_;
  std::unique_ptr<Proofs> proofs_;
};

}  // namespace layoutcheck::tensors
