// The operands of a matrix product, gathered into lines from registers or from shared memory.
#pragma once

#include <layoutcheck/hardware/descriptors.h>
#include <layoutcheck/machine/cluster/step.h>

#include <span>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

/// From the step's inputs, starting at `firstInput`.
Lines gatherLines(const Step& step, const program::Fragment& fragment, int firstInput);

/// Packs elements of 4 or 6 bits that lie in a byte each, where they end at bit 5.
Lines withoutPadding(const Step& step, Scalar type, const Lines& bytes);

/// The reverse: gives each element of `bits` a byte, in which it starts at bit `at`.
std::vector<Value> withPadding(tensors::Store& store, std::span<const Value> packed, int bits,
                               int at);

/// An operand that a matrix descriptor finds.
struct SharedMatrix {
  SharedDescriptor descriptor;
  SharedReading reading;
  int firstLine = 0;
  int lines = 0;
};

// Of inputs `index` and `index + 1`, in the format of wgmma and in that of tcgen05.
SharedDescriptor warpgroupDescriptorIn(const Step& step, int index);
SharedDescriptor tensorDescriptorIn(const Step& step, int index);

/// Reads it for all of `observers`. An MN-major matrix comes as it lies: for each chunk of lines,
/// for each k, their elements.
Lines readForWarpgroup(const Step& step, const SharedMatrix& matrix,
                       std::span<const Knowledge* const> observers);
Lines transposeLines(tensors::Store& store, const Lines& read, int bits);
/// From that block's shared memory, with its lines in the order of K.
Lines readForTensorCore(const Step& step, const SharedMatrix& matrix, int block);

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
