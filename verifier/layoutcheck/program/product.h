// A warp's share of a matrix instruction, D = A B + C, as tables from elements to registers.
#pragma once

#include <layoutcheck/hardware/operand.h>
#include <layoutcheck/program/scalar.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

namespace layoutcheck::program {

/// Where an element lies among an operand's registers.
struct Slot {
  std::uint8_t lane = 0;
  std::uint8_t index = 0;  ///< of the register
  std::uint8_t bit = 0;
  bool operator==(const Slot&) const = default;
};

/// A matrix in the registers of a warp, by lines. A line is a row of A, C or D, or a column of B.
/// Where an instruction works on several matrices, their lines follow each other.
struct Fragment {
  int bits = 0;  ///< of an element
  int lines = 0;
  int length = 0;
  int registers = 0;
  std::vector<Slot> slots;  ///< of element i of line j at j * length + i
  /// Of each 32 bits of each line, if all those are whole registers. Otherwise empty.
  std::vector<Slot> words = {};

  bool operator==(const Fragment&) const = default;
};

/// `cellOf(lane, slot)` gives the line as its row, and the place in that line as its column. Of
/// several copies, the one in the first slot counts. A negative row marks a slot that is not read.
Fragment makeFragment(int bits, int lines, int length, int lanes, int slotCount,
                      const std::function<Cell(int, int)>& cellOf);

/// The scales of an operand: each line is cut into equal blocks, with one scale each.
struct BlockScales {
  Scalar type = Scalar::E8M0;
  std::shared_ptr<const Fragment> fragment = {};  ///< null if the operand has none

  /// If a further input selects among fragments: by its byte in the low half and its thread in the
  /// upper. A selector that is missing here is not valid.
  std::map<std::uint32_t, std::shared_ptr<const Fragment>> selectable = {};

  int registers() const {
    return (fragment ? fragment->registers : 0) + (selectable.empty() ? 0 : 1);
  }
};

/// The inputs of its instruction are A, B and C, any metadata, any scales of A and of B, and then a
/// predicate that says whether to add C. An operand in shared memory is a descriptor, in two
/// registers. A fragment of bytes may hold a narrower type, with padding.
struct Product {
  int m = 0;  ///< of one warp
  int n = 0;
  int k = 0;  ///< the dense K
  int blocks = 1;
  Scalar aType = Scalar::F16;
  Scalar bType = Scalar::F16;
  Scalar cType = Scalar::F32;
  Scalar dType = Scalar::F32;

  /// Equal fragments of one Body are one object. A and B are null if they lie in shared memory.
  std::shared_ptr<const Fragment> a, b, c, d;
  /// Null unless A is sparse. Its elements are 16 bits of a row's indices.
  std::shared_ptr<const Fragment> metadata;
  BlockScales aScales = {};
  BlockScales bScales = {};

  int warps = 1;  ///< that issue it together, stacked along M. With several, it is asynchronous.
  bool aTransposed = false;  ///< MN-major in shared memory
  bool bTransposed = false;
  bool needsRisingIndices = false;  ///< within each group of its metadata
  bool negated = false;             ///< D = C - A B
  bool saturates = false;           ///< an integer result is clamped
  bool countsDifferences = false;   ///< of one-bit elements: XOR stands for their product

  int aRegisters() const { return a ? a->registers : 2; }
  int bRegisters() const { return b ? b->registers : 2; }
  int storedK() const { return metadata ? k / 2 : k; }
};

}  // namespace layoutcheck::program
