// Makes and combines the Values that stand for data.
//
// A store belongs to one thread. Each worker of a launch has its own, and clears it between
// clusters of blocks; what must outlive that is imported into another store.
//
// A store that grows past a few GB throws Undecided.
//
// Two rules make the executor sound:
// - Equal Values of one store have equal bits on the device, for all inputs. So rounding, and the
//   order of a sum, stay visible in a Value, and only a comparison with a formula looks past them.
// - Whatever depends on an undefined or an unknown code keeps it: see `taintOf`. Zero times poison
//   is poison. Bits that are masked, shifted or selected away are no dependence.
//   Equal tainted Values need not have equal bits.
#pragma once

#include <layoutcheck/program/scalar.h>
#include <layoutcheck/tensors/buffer.h>
#include <layoutcheck/tensors/value.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace layoutcheck::tensors {

using program::Operation;

class Graph;

class Store {
 public:
  explicit Store(const Buffers& buffers);
  ~Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  /// Forgets every Value, vector and list made so far.
  void clear();
  std::size_t bytesUsed() const;
  /// Copies Values of another store into this one, in place.
  void import(const Store& from, std::span<Value> values);
  /// The same, but the input code kInputCodes + i stands for `inputs[i]`, a code of this store.
  /// Throws Undecided if the Values hold a matrix product.
  void substitute(const Store& from, std::span<const Code> inputs, std::span<Value> values);
  /// What the Values are made of, for the rest of this room.
  const Graph& graph() const { return *graph_; }

  // Bits. The executor calls these only if some operand is no number.

  /// The code of the low (0) or high (1) 16 bits.
  Code half(Value value, int which) {
    if (isNumber(value)) return kConstantCodes | (static_cast<Code>(value) >> 16 * which & 0xffff);
    return static_cast<Code>((isAccumulator(value) ? asCodes(value) : value) >> 32 * which);
  }
  /// An accumulator as two codes.
  Value asCodes(Value accumulator);
  /// `count` bits from bit `at`, zero-extended. at + count <= 32, and count > 0.
  Value extract(Value value, int at, int count);
  /// The low `from` bits, sign-extended to `to` bits and then zero-extended. from < to <= 32.
  Value signExtend(Value value, int from, int to);
  /// `into`, with the low `count` bits of `field` at bit `at`. at + count <= 32, and count > 0.
  Value insert(Value into, Value field, int at, int count);
  /// Bit i is bit 4 a_i + 2 b_i + c_i of `table`. And, or, xor and not come here too.
  Value logic(std::uint8_t table, Value a, Value b, Value c);
  /// Byte i is the byte of b:a that the low three bits of nibble i of `selector` name. If the
  /// nibble's top bit is set, it is eight copies of that byte's sign.
  Value permute(Value a, Value b, std::uint32_t selector);

  // Arithmetic. Every operation has a result, if only an opaque one.

  /// Also called for floats that are all numbers: if the result is inexact, as 1 / 3 is, it must
  /// keep its exact meaning, and `knownBits` gives the rounded one. A predicate is 0, 1 or data.
  Value apply(const Operation& operation, Value a, Value b = 0, Value c = 0);
  /// The same, where an operand or the result has 64 bits. Narrower ones use `low`.
  WideValue applyWide(const Operation& operation, WideValue a, WideValue b = {}, WideValue c = {});
  /// One of `libraryFunctions()`, of f32s.
  Value call(std::uint8_t function, Value a, Value b = 0);

  /// The bits on the device, if they depend on no input. Asked before an address or a branch is
  /// given up as unknown. The inexact result of an approximate operation is not known, nor is that
  /// of a matrix product.
  std::optional<std::uint32_t> knownBits(Value value);
  /// An undefined code that the Value depends on, or else an unknown one, or else 0. This is asked
  /// of every word of output, so it must be quick.
  Code taintOf(Value value) const;

  // Matrix products.

  /// The elements that `words` hold, packed in order of K. An F64 takes two words, and an element
  /// of 6 bits may straddle two.
  VectorId vector(Scalar type, std::span<const Value> words);
  /// The dense form, twice as long, of a row that is stored sparse. `metadata` has a code for each
  /// 16 bits: two bits for each stored element in order, or four for each TF32. If it has only one
  /// bit an element, 4-bit elements go in pairs.
  VectorId sparseVector(Scalar type, std::span<const Value> words, std::span<const Code> metadata);
  /// The dense form of `vector`, cut into as many equal blocks as there are `scales`, each times
  /// its scale. A scale is the low bits of its Value, and has at most 16. `vector` has no scales
  /// yet.
  VectorId scaledVector(VectorId vector, Scalar scaleType, std::span<const Value> scales);
  /// Packs elements that lie in a byte each, as `count` bits from bit `at`. Numbers stay numbers.
  std::vector<Value> withoutPadding(std::span<const Value> words, int at, int count);
  /// `list` and then `vector`. The executor extends a tile of accumulators by rows and by columns
  /// if each of them is an accumulator or 0, and their type is F32 or S32.
  ListId extend(ListId list, VectorId vector);
  /// The general case: tile[i * columns.size() + j] += rows[i] . columns[j], where each is one
  /// `type`: F16, F32 or S32.
  void multiply(Scalar type, std::span<const VectorId> rows, std::span<const VectorId> columns,
                std::span<Value> tile);

 private:
  std::unique_ptr<Graph> graph_;
};

}  // namespace layoutcheck::tensors
