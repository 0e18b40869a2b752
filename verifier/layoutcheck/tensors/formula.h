// What an Expression is made of: a graph of a few kinds of node, for those who interpret it.
//
// Only the row-major index of an element matters here. Shapes, axes and broadcasting were resolved
// into Views when the graph was built, so each node says which elements of its operands element i
// reads. Nodes are shared and never change, so an address identifies one while it lives.
//
// A boolean is the integer 0 or 1, and an integer is also a real. An operand may be of a lesser
// Kind than its node.
#pragma once

#include <layoutcheck/tensors/buffer.h>
#include <layoutcheck/tensors/expression.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

namespace layoutcheck::tensors {

/// No path from a node to a leaf is longer, so interpreters may recurse.
inline constexpr int kDeepestFormula = 2500;

namespace node {

/// A buffer's memory: element i is the one at offset i. A View above it applies the strides, and
/// skips the gaps.
struct Memory {
  std::shared_ptr<const Buffers> buffers;
  BufferId id = 0;
  std::shared_ptr<const Producer> producer;  ///< Null for the buffer before the launch.

  const Buffer& buffer() const { return (*buffers)[id]; }
};

/// Kind::Real has `reals`, which may be infinite. The other kinds have `integers`.
struct Constant {
  std::vector<std::int64_t> integers;
  std::vector<double> reals;
};

/// Element i is element `place(i)` of the operand. This is every reshape, transpose, slice, flip,
/// repeat and broadcast. A View of a View is rare, since most pairs merge.
struct View {
  struct Digit {
    std::int64_t size = 1;
    std::int64_t stride = 0;  ///< may be 0 or negative
  };
  std::int64_t offset = 0;
  /// The digits of i, least significant first. They need not be the node's dimensions: none has
  /// size 1, and neighbours are merged where they can be.
  std::vector<Digit> digits;

  std::int64_t place(std::int64_t i) const {
    std::int64_t at = offset;
    if (digits.empty()) return at;
    for (auto digit = digits.begin(); digit + 1 != digits.end(); ++digit) {
      at += i % digit->size * digit->stride;
      i /= digit->size;
    }
    return at + i * digits.back().stride;
  }
  /// The distance between the places of neighbours in a row of `length` elements that starts at a
  /// multiple of `length`, if it is always the same.
  std::optional<std::int64_t> strideInRowsOf(std::int64_t length) const {
    if (digits.empty() || length <= 1) return 0;
    if (digits[0].size % length != 0) return std::nullopt;
    return digits[0].stride;
  }
};

/// Element i is element `place(i)` of the operand: runs of `length` elements, from given starts.
struct Gather {
  std::vector<std::int64_t> starts;
  std::int64_t length = 1;

  std::int64_t place(std::int64_t i) const { return starts[i / length] + i % length; }
};

/// Each row of `ends.back()` elements is a row of each operand in turn. No operand is empty. A
/// table of scalars is one row, with an operand for each element.
struct Concatenation {
  std::vector<std::int64_t> ends;  ///< of each operand's part of a row

  struct Place {
    std::size_t operand = 0;
    std::int64_t index = 0;
  };
  Place place(std::int64_t i) const {
    const std::int64_t row = i / ends.back(), column = i % ends.back();
    const std::size_t part = std::ranges::upper_bound(ends, column) - ends.begin();
    const std::int64_t start = part == 0 ? 0 : ends[part - 1];
    return {part, row * (ends[part] - start) + column - start};
  }
};

/// Element i is the function of element i of each operand. Only these functions occur, since the
/// others are written in terms of them:
/// - on numbers: Negative, Absolute, Add, Subtract, Multiply, Maximum, Minimum, Power, and
///   FloorDivide and Remainder, which round down;
/// - giving reals: Divide, Sqrt, Exp, Exp2, Log, Log2, Sin, Cos, Tanh, Erf;
/// - on reals, giving reals: Floor, Ceil, Trunc, Rint;
/// - on integers, in two's complement of no bound: BitwiseAnd, BitwiseOr, BitwiseXor, LeftShift,
///   RightShift;
/// - giving booleans: Less, LessEqual, Equal;
/// - Where, whose first operand is a boolean. The side that it does not choose may have no value.
struct Elementwise {
  Function function = Function::Add;
};

/// To an integer type other than U1: a real is truncated, and the result wraps into the type. To a
/// float type: the operand is an integer, whose low bits are the float's.
struct Cast {
  Scalar type = Scalar::S32;
};

/// Element i combines the operand's elements from i * length up to (i + 1) * length. length >= 2.
struct Reduction {
  Function function = Function::Add;  ///< Add, Multiply, Maximum or Minimum
  std::int64_t length = 2;
};

/// Element i combines the operand's elements from i - i % length to i, both included.
struct Scan {
  Function function = Function::Add;  ///< Add, Multiply, Maximum or Minimum
  std::int64_t length = 1;
};

/// Matrix products. Both operands are sequences of rows of `length` elements, and element i is the
/// dot product of row `leftRow(i)` of the first with row `rightRow(i)` of the second. length >= 1.
struct Contraction {
  std::int64_t rows = 1;     ///< M, of one product of the batch
  std::int64_t columns = 1;  ///< N
  std::int64_t length = 1;   ///< K

  std::int64_t leftRow(std::int64_t i) const { return i / columns; }
  std::int64_t rightRow(std::int64_t i) const {
    return i / (rows * columns) * columns + i % columns;
  }
};

/// The operands are the stored values and the metadata's words. Element i is stored value
/// `firstValue(i)` if the low two of its group's four bits are i % 4, the next stored value if the
/// high two are, and else 0. The four bits start at bit `shift(i)` of word `word(i)`.
struct Expansion24 {
  std::int64_t length = 4;  ///< of a dense row; a multiple of 4
  std::int64_t wordsInRow = 1;
  int wordBits = 32;  ///< 8, 16 or 32

  std::int64_t firstValue(std::int64_t i) const { return i / 4 * 2; }
  std::int64_t word(std::int64_t i) const {
    return i / length * wordsInRow + i % length / wordBits;
  }
  int shift(std::int64_t i) const { return static_cast<int>(i % length % wordBits / 4 * 4); }
};

}  // namespace node

struct Formula {
  using Node = std::variant<node::Memory, node::Constant, node::View, node::Gather,
                            node::Concatenation, node::Elementwise, node::Cast, node::Reduction,
                            node::Scan, node::Contraction, node::Expansion24>;

  Node node;
  std::vector<Expression> operands;
  Shape shape;
  std::int64_t size = 1;  ///< If it is 0, the node is a Constant.
  Kind kind = Kind::Real;
  int depth = 1;  ///< of the longest path to a leaf, in nodes
  /// It depends only on constants, and on inputs that have `contents`.
  bool known = false;

  template <typename T>
  const T* as() const {
    return std::get_if<T>(&node);
  }
  const Formula& operand(std::size_t which = 0) const { return operands[which].formula(); }
};

struct FormulaElement {
  const Formula* formula = nullptr;
  std::int64_t index = 0;
  bool operator==(const FormulaElement&) const = default;
};

/// The same element, past every View, Gather and Concatenation.
inline FormulaElement originOf(const Formula& formula, std::int64_t index) {
  for (const Formula* at = &formula;;) {
    std::size_t next = 0;
    if (const auto* view = at->as<node::View>()) {
      index = view->place(index);
    } else if (const auto* gather = at->as<node::Gather>()) {
      index = gather->place(index);
    } else if (const auto* parts = at->as<node::Concatenation>()) {
      const node::Concatenation::Place place = parts->place(index);
      next = place.operand;
      index = place.index;
    } else {
      return {at, index};
    }
    at = &at->operand(next);
  }
}

}  // namespace layoutcheck::tensors
