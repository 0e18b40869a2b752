// What the text of a tcgen05.mma says. Its shape and its types come in a register.
#pragma once

#include <layoutcheck/hardware/descriptors.h>

#include <cstdint>

namespace layoutcheck::program {

struct TensorProduct {
  /// The inputs of its instruction. A descriptor takes two, and those that it lacks are 0.
  enum Input : std::uint8_t {
    kD = 0,
    kA = 1,
    kB = 3,
    kDescriptor = 5,
    kUsesD = 6,
    kMetadata = 7,
    kScalesOfA = 8,
    kScalesOfB = 9,
    kMasks = 10,  ///< not 0 if it leaves out lanes of D, or masks or shifts columns of B
    kInputs = 11,
  };

  TensorOpcode opcode;
  bool aInTensorMemory = false;
  int halvingsOfD = 0;  ///< before the product is added

  /// A buffer that may stand in for A, or for B if that is stationary.
  int collector = 0;
  bool usesCollector = false;
  bool keepsCollector = false;
};

}  // namespace layoutcheck::program
