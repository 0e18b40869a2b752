#pragma once

#include <layoutcheck/algebra/layout.h>
#include <layoutcheck/hardware/element_type.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace layoutcheck {

/// An element of an operand. `block` is 0 unless the instruction works on several matrices.
struct Cell {
  int block = 0;
  int row = 0;
  int column = 0;

  Cell operator^(const Cell& other) const {
    return {block ^ other.block, row ^ other.row, column ^ other.column};
  }
  Cell operator+(const Cell& other) const {
    return {block + other.block, row + other.row, column + other.column};
  }
  bool operator==(const Cell&) const = default;
};

enum class Storage : std::uint8_t {
  Registers,
  RowAddresses,  ///< ldmatrix and stmatrix: a thread's slots are the row whose address it gives
  SharedAtom,    ///< one "thread", whose slots are element offsets in shared memory
  Descriptor,    ///< wgmma's B: a descriptor gives the layout, so there are no threads or slots
  /// A "thread" is a lane of tensor memory, and lanes 128 to 255 are the odd CTA's. Its slots run
  /// through the 32-bit columns. The thread's and the slot's parts of an element are added.
  TensorMemory,
  /// In shared memory, where the threads' slots follow each other from one address.
  LaneOrder,
};

/// Which element of a matrix each slot of each thread holds. Slots are in register order.
///
/// Each bit of the slot and of the thread has a basis, and the element is the XOR of the bases of
/// the set bits. In A of mma.m16n8k8.f32.f16.f16.f32,
///
///     slotBases   (0,1) (8,0)
///     threadBases (0,2) (0,4) (1,0) (2,0) (4,0)
///
/// so slot 2 of thread 5 holds (8,0) ^ (0,2) ^ (1,0) = (9,2). A zero basis means copies.
/// Where `slots` is no power of two (wgmma with N = 24), the last slots are just missing.
struct Operand {
  std::string_view name;  ///< A, B, C, D, metadata, scale_A, scale_B, R or memory
  Storage storage = Storage::Registers;
  ElementType type = ElementType::F32;  ///< for metadata, the type of the elements that it places
  std::vector<std::string_view> dims;   ///< {"m", "k"}, after "block" if there are several
  Shape shape;                          ///< a size for each of `dims`
  int bits = 0;                         ///< of an element
  int slotBits = 0;                     ///< from one slot to the next: more than `bits` if padded
  int slots = 0;                        ///< in each thread
  int activeThreads = 0;                ///< only this many low threads take part
  int lanes = 0;                        ///< threads in a warp
  std::vector<Cell> slotBases;
  std::vector<Cell> threadBases;
  int firstBit = 0;  ///< of an element in its slot: 2 for an E2M1 that has a byte to itself
  /// Where only some threads or slots hold elements: those that agree with `first` in the bits of
  /// `fixed`. Such bits have zero bases.
  Holder fixed = {};
  Holder first = {};

  int blocks() const { return shape.size() > 2 ? static_cast<int>(shape[0]) : 1; }
  int rows() const { return static_cast<int>(shape[shape.size() - 2]); }
  int columns() const { return static_cast<int>(shape.back()); }
  /// 32-bit registers in each thread.
  int registers() const { return (slots * slotBits + 31) / 32; }

  /// Whether that slot of that thread has an element.
  bool holds(std::int64_t thread, std::int64_t slot) const;
  /// Whether each of the `slots` of each of the `activeThreads` has one.
  bool isFull() const;
  /// Calls `visit(thread, slot, cell)` for each that has, by thread and then by slot.
  void forEachSlot(const std::function<void(int, int, const Cell&)>& visit) const;

  /// These four throw Error for a thread, slot or element that the operand does not have.
  Cell cell(std::int64_t thread, std::int64_t slot) const;
  /// The same element, with a coordinate for each of `dims`.
  Coordinates element(std::int64_t thread, std::int64_t slot) const;
  /// The lowest thread that holds the element, and its slot.
  Holder holder(const Coordinates& coordinates) const;
  /// Every copy of the element, lowest thread first.
  std::vector<Holder> holders(const Coordinates& coordinates) const;

  /// A cell as a coordinate for each of `dims`.
  Coordinates coordinates(const Cell& cell) const;

  /// From (register, lane, warp, block), or an atom's (offset, block), to dim0, dim1, ...
  /// Empty for a descriptor, where `slots` is no power of two, and unless `isFull`.
  std::optional<Layout> layout() const;
};

}  // namespace layoutcheck
