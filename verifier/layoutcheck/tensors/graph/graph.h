// What the codes of a Store mean: nodes for arithmetic, mixes for rearranged bits, and the vectors
// and lists of matrix products. Each is made once, so equal structure has one code.
//
// No node has an undefined or unknown operand: such an operation gives that code itself. Only
// mixes, vectors and lists can be tainted.
#pragma once

#include <layoutcheck/algebra/bits.h>
#include <layoutcheck/program/scalar.h>
#include <layoutcheck/tensors/graph/tables.h>
#include <layoutcheck/tensors/value.h>

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

namespace layoutcheck::tensors {

using program::Opcode;
using program::Operation;
using program::Scalar;

// Nodes. Node n has two codes, for its low and high 16 bits. A narrower one uses only the first.

enum class NodeKind : std::uint8_t {
  Arithmetic,   ///< An Operation. The Value of a 64-bit node is its low word.
  Logic,        ///< 16 bits, by a truth table
  HighWord,     ///< of the 64-bit node a
  Pair,         ///< the 64 bits b:a, as an operand
  Accumulator,  ///< the accumulator a, as codes
  Dot,          ///< a, plus the product of the vectors b and c
  Call,         ///< of a and b, to the library function whose number is the `table`
};

struct Node {
  std::array<Value, 3> operands = {};
  std::uint32_t label = 0;  ///< see `labelOf`
  /// The first node to have this one as its youngest operand. Most nodes are found there.
  std::uint32_t firstUser : 29 = 0;
  std::uint32_t users : 2 = 0;  ///< 0, 1, or 2 for several
  std::uint32_t known : 1 = 0;  ///< Its bits on the device depend on no input.

  NodeKind kind() const { return static_cast<NodeKind>(label >> 28); }
  Scalar type() const { return static_cast<Scalar>(label & 31); }
  Opcode opcode() const { return static_cast<Opcode>(label >> 10 & 63); }
  std::uint8_t table() const { return static_cast<std::uint8_t>(label >> 16); }
  Operation operation() const {
    return {.opcode = opcode(),
            .type = type(),
            .source = static_cast<Scalar>(label >> 5 & 31),
            .rounding = static_cast<program::Rounding>(label >> 16 & 7),
            .outcomes = static_cast<std::uint8_t>(label >> 19 & 15),
            .saturate = (label >> 23 & 1) != 0,
            .relu = (label >> 24 & 1) != 0,
            .nanWins = (label >> 25 & 1) != 0,
            .flushSubnormals = (label >> 26 & 1) != 0,
            .finite = (label >> 27 & 1) != 0};
  }
};

constexpr std::uint32_t labelOf(NodeKind kind, Scalar type, std::uint8_t table = 0) {
  return static_cast<std::uint32_t>(kind) << 28 | table << 16 | static_cast<std::uint32_t>(type);
}
constexpr std::uint32_t labelOf(const Operation& o) {
  const auto field = [](auto value, int at) { return static_cast<std::uint32_t>(value) << at; };
  return field(o.type, 0) | field(o.source, 5) | field(o.opcode, 10) | field(o.rounding, 16) |
         field(o.outcomes & 15, 19) | field(o.saturate, 23) | field(o.relu, 24) |
         field(o.nanWins, 25) | field(o.flushSubnormals, 26) | field(o.finite, 27);
}

constexpr bool isNode(Code code) { return code >> 30 == 1; }
constexpr bool isTaint(Code code) { return isUndefined(code) || isUnknown(code); }
constexpr std::uint32_t nodeIndexOf(Code code) { return (code - kNodeCodes) / 2; }
constexpr Code lowCode(Value value) {
  return isNumber(value) ? kConstantCodes | (static_cast<Code>(value) & 0xffff)
                         : static_cast<Code>(value);
}
/// Not of an accumulator.
constexpr Code highCode(Value value) {
  return isNumber(value) ? kConstantCodes | static_cast<Code>(value >> 16)
                         : static_cast<Code>(value >> 32);
}
/// Whether it is both halves of one node, or of one aligned word of an input.
constexpr bool isWholeWord(Value value) {
  const auto low = static_cast<Code>(value);
  return low >= kNodeCodes && low % 2 == 0 && value >> 32 == Value{low} + 1;
}
constexpr Value wholeWord(Code low) { return Value{low + 1} << 32 | low; }
inline constexpr std::uint8_t kAndTable = 0xc0, kOrTable = 0xfc, kXorTable = 0x3c;
/// Bit i is bit 4 a_i + 2 b_i + c_i of `table`.
constexpr std::uint64_t logicOf(std::uint8_t table, std::uint64_t a, std::uint64_t b,
                                std::uint64_t c) {
  const auto entry = [&](int k) { return -static_cast<std::uint64_t>(table >> k & 1); };
  const auto byC = [&](int k) { return (c & entry(k + 1)) | (~c & entry(k)); };
  const auto byB = [&](int k) { return (b & byC(k + 2)) | (~b & byC(k)); };
  return (a & byB(4)) | (~a & byB(0));
}
/// Undefined goes before unknown.
constexpr Code worseTaint(Code a, Code b) {
  return a == 0 || (b != 0 && b >> 24 < a >> 24) ? b : a;
}

// Mixes.

/// Some bits of a code that is a node's, an input's or a taint.
struct Piece {
  static constexpr std::uint8_t kRepeated = 1, kInverted = 2;

  Code source = 0;
  std::uint16_t mask = 0;  ///< the bits of the mix that it fills
  std::int8_t shift = 0;   ///< Bit i is the source's bit i + shift, or bit `shift` if repeated.
  std::uint8_t flags = 0;

  bool repeated() const { return (flags & kRepeated) != 0; }
  bool inverted() const { return (flags & kInverted) != 0; }
  int sourceBit(int i) const { return repeated() ? shift : i + shift; }
};

/// 16 bits: constants, and pieces that do not overlap.
class Mix {
 public:
  std::uint16_t ones = 0;

  Mix() {}  // leaves the unused pieces as they are
  std::span<const Piece> pieces() const { return {pieces_, count_}; }
  std::uint16_t dataMask() const {
    std::uint16_t mask = 0;
    for (const Piece& piece : pieces()) mask |= piece.mask;
    return mask;
  }
  void add(Piece piece);
  /// Adds the bits that `place` takes from `from`. Its source is not read.
  void take(const Mix& from, Piece place);

 private:
  union {
    Piece pieces_[16];
  };
  std::size_t count_ = 0;
};

// Products.

enum class VectorKind : std::uint8_t {
  Dense,   ///< two codes a word
  Sparse,  ///< the same, and then the metadata's codes
  Single,  ///< one f32, of a scalar multiply-add, which rounds at every step
};

/// Codes that are stored, or that go up in equal steps.
struct Codes {
  const Code* stored = nullptr;
  int count = 0;
  Code first = 0;
  Code step = 0;

  /// Past the end, zeros.
  Code operator[](int i) const {
    return i >= count ? kConstantCodes : stored != nullptr ? stored[i] : first + i * step;
  }
};

struct Vector {
  VectorKind kind = VectorKind::Dense;
  Scalar type = Scalar::F32;
  Codes codes = {};
  Codes metadata = {};
  Codes scales = {};  ///< one for each of equal blocks of the dense form, if it is scaled
  Scalar scaleType = Scalar::E8M0;

  /// The elements that are stored.
  int size() const { return codes.count * 16 / program::bitsOf(type); }
  int denseSize() const { return kind == VectorKind::Sparse ? 2 * size() : size(); }

  /// Where an element of the dense form of a Sparse vector may come from.
  struct Choice {
    int first = 0;
    int second = 0;  ///< -1 if there is none
    int group = 0;   ///< Four bits of metadata choose for each.
    int place = 0;   ///< It is `first` if the low two bits say so, and `second` if the high two do.
  };
  Choice choiceAt(int dense) const {
    if (program::bitsOf(type) == 32) return {dense / 2, -1, dense / 2, dense % 2 * 2};
    if (program::bitsOf(type) > 4 || 8 * metadata.count >= size())
      return {dense / 4 * 2, dense / 4 * 2 + 1, dense / 4, dense % 4};
    const int first = dense / 8 * 4 + dense % 2;
    return {first, first + 2, dense / 8, dense / 2 % 4};
  }
};

/// A list's item is a VectorId, or the low code of a whole word that stands for a Single vector.
using Item = std::uint32_t;

struct ListCell {
  ListId before = 0;
  Item item = 0;
  ListId firstAfter = 0;  ///< Most lists are extended in only one way.
  Code taint = 0;
};

class Graph {
 public:
  Graph() { clear(); }
  void clear();
  std::size_t bytesUsed() const;

  std::uint32_t nodeCount() const { return nodes_.size(); }
  const Node& node(Code code) const { return nodes_[nodeIndexOf(code)]; }
  /// The node that a Value is the whole of, if there is one.
  const Node* wholeNode(Value value) const {
    const auto low = static_cast<Code>(value);
    if (isNumber(value) || !isNode(low)) return nullptr;
    return valueOf(low & ~Code{1}, node(low).type()) == value ? &node(low) : nullptr;
  }
  /// No operand may be tainted.
  Value make(std::uint32_t label, Value a, Value b = 0, Value c = 0);
  /// These put the operands of what commutes in order, and keep track of what is known.
  Value makeArithmetic(std::uint32_t label, std::array<Value, 3> operands);
  Value makeLogic(std::uint8_t table, std::array<Value, 3> operands);
  Value makeHighWord(Value node);
  /// Remembers what `fold` made of the last few operations on numbers.
  template <class Fold>
  Value folded(std::uint32_t label, std::array<Value, 3> operands, const Fold& fold) {
    const auto [a, b, c] = operands;
    Folded& entry = folded_[mixHash(mixHash(label, a << 32 | b), c) % folded_.size()];
    if (entry.label != label || entry.operands != operands) entry = {operands, fold(), label};
    return entry.result;
  }

  /// Notes what the device computes for a node. All of its operands are known.
  void setKnownBits(Value node, std::uint64_t bits);
  bool isKnown(Value value) const {
    return isNumber(value) || (isKnownCode(lowCode(value)) && isKnownCode(highCode(value)));
  }
  /// Of a Value that `isKnown`. A 64-bit node gives all its bits.
  std::uint64_t knownBits(Value value, int width) const;

  /// What any code but a list's is made of.
  Mix mixOf(Code code) const;
  Code codeOf(const Mix& mix);
  Code taintOfCode(Code code) const {
    if (code >= kFieldCodes || code < kUndefinedCodes) return 0;
    return code < kStoreCodes ? code : taintOfMix(code);
  }
  Code taintOf(Value value) const {
    if (isNumber(value)) return 0;
    if (isAccumulator(value))
      return worseTaint(lists_[listOfA(value)].taint, lists_[listOfB(value)].taint);
    return worseTaint(taintOfCode(lowCode(value)), taintOfCode(highCode(value)));
  }

  /// `codes` ends in `metadataCodes` codes of metadata.
  VectorId makeVector(VectorKind kind, Scalar type, std::span<const Code> codes,
                      std::size_t metadataCodes = 0);
  VectorId makeScaled(VectorId unscaled, Scalar scaleType, std::span<const Code> scales);
  Vector vector(VectorId id) const;
  Code taintOfItem(Item item) const { return item < kEvenVectors ? vectorTaints_[item] : 0; }

  std::uint32_t listCount() const { return lists_.size(); }
  const ListCell& list(ListId id) const { return lists_[id]; }
  ListId extend(ListId list, Item item) {
    const ListId first = lists_[list].firstAfter;
    return first != 0 && lists_[first].item == item ? first : extendAnew(list, item);
  }
  /// In order, at the end of `items`.
  void appendItems(ListId list, std::vector<Item>& items) const;

 private:
  /// From here up, a code is a byte or a nibble of one of the first inputs, and needs no table.
  static constexpr Code kFieldCodes = 0x10000000;

  /// From here up, a VectorId is the number of a shape, and then the low bits of its first code.
  static constexpr VectorId kEvenVectors = 0x08000000;
  static constexpr int kLowCodeBits = 24;
  struct EvenShape {
    Scalar type = Scalar::F16;
    int count = 0;
    Code step = 0;
    Code highBits = 0;
    bool operator==(const EvenShape&) const = default;
  };

  struct Folded {
    std::array<Value, 3> operands = {};
    Value result = 0;
    std::uint32_t label = ~std::uint32_t{0};
  };

  static Value valueOf(Code code, Scalar type) {
    return program::bitsOf(type) > 16 ? wholeWord(code) : Value{kConstantCodes} << 32 | code;
  }
  std::uint32_t addNode(const Node& node);
  /// Of a vector that was just looked up in `vectors_`.
  VectorId withTaint(VectorId id, std::span<const Code> codes, Code taint);
  /// A dense vector of inputs in equal steps, as most are. Its id says what it is, so it takes no
  /// memory. 0 if there is no id left for it.
  VectorId evenVector(Scalar type, Code first, Code step, int count);
  bool isKnownCode(Code code) const;
  std::uint16_t knownHalf(Code code) const;
  static std::optional<Code> fieldCodeOf(const Mix& mix);
  Code taintOfMix(Code code) const;
  ListId extendAnew(ListId list, Item item);

  Chunks<Node> nodes_;
  IdTable laterNodes_;                                          ///< those that are no `firstUser`
  std::unordered_map<std::uint32_t, std::uint64_t> knownBits_;  ///< by node
  std::array<Folded, 32> folded_;
  SequenceTable<Piece> mixes_;  ///< tagged with their ones
  SequenceTable<Code> vectors_;
  std::vector<Code> vectorTaints_;
  std::vector<EvenShape> evenShapes_;
  Chunks<ListCell> lists_;
  IdTable laterLists_;
};

}  // namespace layoutcheck::tensors
