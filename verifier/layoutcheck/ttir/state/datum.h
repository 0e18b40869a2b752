// What an SSA value may hold.
#pragma once

#include <layoutcheck/ttir/state/tensor.h>

#include <memory>
#include <variant>
#include <vector>

namespace layoutcheck::ttir {

/// A block of a strided tensor in global memory: a descriptor, or a block pointer.
struct Window {
  enum class Padding : std::uint8_t { Undefined, Zero, NaN };

  std::uint64_t address = 0;
  Scalar type = Scalar::F32;  ///< Its integers have a sign, which a reduction needs.
  Shape sizes = {};
  Shape strides = {};  ///< in elements
  Shape block = {};
  Shape starts = {};  ///< of a block pointer
  Padding padding = Padding::Zero;
};

struct Allocation;

/// Part of an allocation in shared or tensor memory.
struct MemoryView {
  std::shared_ptr<Allocation> allocation;
  Tensor cells;  ///< the place of each element there
};

/// A token holds nothing.
using Datum = std::variant<std::monostate, Tensor, Window, MemoryView>;
using Data = std::vector<Datum>;

}  // namespace layoutcheck::ttir
