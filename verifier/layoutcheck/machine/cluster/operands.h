// The operands of a matrix product, gathered into lines from registers or from shared memory.
#pragma once

#include <layoutcheck/machine/cluster/step.h>

#include <span>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

/// From the step's inputs, starting at `firstInput`.
Lines gatherLines(const Step& step, const program::Fragment& fragment, int firstInput);

/// Packs elements of 4 or 6 bits that lie in a byte each, where they end at bit 5.
Lines withoutPadding(const Step& step, Scalar type, const Lines& bytes);

/// An operand that a matrix descriptor finds.
struct SharedMatrix {
  int firstInput = 0;  ///< the descriptor's
  int firstLine = 0;
  int lines = 0;
  int lineBytes = 0;
  bool transposed = false;  ///< Its 16-bit elements lie side by side along M or N, not along K.
};

/// Reads it for all of `observers`. A transposed matrix comes as it lies: for each 8 lines, for
/// each k, their 8 elements.
Lines readMatrix(const Step& step, const SharedMatrix& matrix,
                 std::span<const Knowledge* const> observers);
Lines transposeLines(tensors::Store& store, const Lines& read);

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
