// Where the elements of a view of tensor memory lie, counted from the view's own address.
#pragma once

#include <layoutcheck/encodings/placement.h>
#include <layoutcheck/ttgir/checks/typed_op.h>

namespace layoutcheck::ttgir {

struct TensorAddress {
  std::int64_t lane = 0;
  std::int64_t bit = 0;  ///< From the start of the lane.

  bool operator==(const TensorAddress&) const = default;
  TensorAddress operator+(const TensorAddress& other) const {
    return {lane + other.lane, bit + other.bit};
  }
};

/// "lane 16, column 3", or "lane 0, bit 16 of column 3".
std::string placeText(const TensorAddress& address);

class TensorBuffer {
 public:
  /// Refutes a type that is not in tensor memory. `role` is "the source", "A" and the like.
  TensorBuffer(const Type& memory, std::string role);

  const Type& type() const { return type_; }
  const std::string& role() const { return role_; }
  /// The view's last two sizes, and how much of each one CTA has.
  Shape shape() const { return {type_.shape.end() - 2, type_.shape.end()}; }
  std::int64_t share(std::size_t axis) const;
  bool inView(const Coordinates& element) const;

  /// The first copy in CTA 0. Refutes an element of another CTA.
  TensorAddress addressOf(const Coordinates& element) const;
  /// What lies in a lane, or in a column of elements, whose number is a power of two.
  Coordinates inLane(std::int64_t lane) const;
  std::vector<Coordinates> columnSteps() const;

  /// Refutes unless each bit of a CTA's index leads to the element that `wanted` has for it.
  void requireShares(const TypedOp& op, std::vector<Coordinates> wanted,
                     std::string_view wantedBy) const;

 private:
  const Type& type_;
  std::string role_;
};

/// What each bit of a CTA's index adds to an element of a tensor, or of a view of shared memory.
std::vector<Coordinates> sharesOf(const Type& type);

/// The module's target, or Blackwell's first if it names none. Refutes one without tensor memory.
Target tensorMemoryTarget(const Context& context);

/// The elements of a view, or the largest number if it has more.
std::int64_t countOfElements(const Type& memory);

/// For tmem_copy, and for scales that are yet to be copied.
void requireCopyable(const TypedOp& op, const Type& source, const TensorBuffer& destination);

/// A memdesc_reinterpret of tensor memory. Returns what it takes beyond its source, or "".
std::string overrunInTensorMemory(const Type& source, const Type& view);

}  // namespace layoutcheck::ttgir
