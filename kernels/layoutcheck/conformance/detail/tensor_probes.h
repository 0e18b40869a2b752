// The probes of tcgen05. Each fills the images of emit/tensor_kernel.h by the catalog's layouts.
#pragma once

#include <layoutcheck/conformance/probe.h>
#include <layoutcheck/emit/matmul_kernel.h>
#include <layoutcheck/emit/tensor_kernel.h>

#include <memory>
#include <random>

namespace layoutcheck::conformance {

/// The plan must stay in bounds.
std::unique_ptr<Probe> tensorProductProbe(MatmulPlan plan, const SharedTiling& tiling);
/// Of ld, st or cp. With `spoilt`, a negative control: two bases of a layout change places.
std::unique_ptr<Probe> tensorCopyProbe(Instruction instruction, bool spoilt = false);

/// What both share.
class TensorProbe : public Probe {
 public:
  std::string print(Dialect dialect, const std::string& kernelName) const final {
    return printTensorKernel(operation_, dialect, kernelName);
  }

 protected:
  /// Random bits everywhere, so that nothing can lean on what it should not read.
  TensorImages drawImages(std::mt19937_64& random) const;
  void run(const Bench& bench, TensorImages& images) const;
  /// Of a slot of an operand that starts at this column, in the image of tensor memory.
  std::int64_t firstBitOf(const Operand& operand, int column, int lane, int slot) const {
    return 32 * (std::int64_t{lane} * operation_.columns + column) + slot * operand.slotBits;
  }
  /// Allocates at least so many.
  void reserveColumns(int count);

  TensorOperation operation_;
};

}  // namespace layoutcheck::conformance
