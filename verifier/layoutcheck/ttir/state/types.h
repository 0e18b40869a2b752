// As much of a type as its values need: no encoding, and no sign.
#pragma once

#include <layoutcheck/hardware/target.h>
#include <layoutcheck/program/scalar.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck::ttir {

using program::Scalar;
using Shape = std::vector<std::int64_t>;

/// An integer is unsigned, and a pointer is a U64.
struct Element {
  Scalar type = Scalar::U32;
  std::optional<Scalar> pointee = {};

  int bits() const { return bitsOf(type); }
  bool operator==(const Element&) const = default;
};

struct Type {
  enum class Kind : std::uint8_t {
    Tensor,  ///< or a scalar, whose shape is empty
    Window,  ///< a descriptor or a block pointer, with the shape of its block
    Memory,  ///< a memdesc
    Other,   ///< a token, or what is not modelled
  };
  Kind kind = Kind::Other;
  Shape shape = {};
  Element element = {};
  std::string_view text = {};
  bool isSigned = true;  ///< of a descriptor's integers
};

/// Throws Undecided for more elements than a tensor of Triton's may have. Triton 3.0 and 3.1 spell
/// NVIDIA's e4m3 as f8E4M3FNUZ, which is a type that only AMD has.
Type parseType(std::string_view text, Vendor vendor);

std::int64_t sizeOf(const Shape& shape);
/// Row-major, in elements.
Shape stridesOf(const Shape& shape);
Scalar integerType(int bits, bool isSigned);
/// In memory, where an i1 takes one.
inline int bytesOf(Scalar type) { return (bitsOf(type) + 7) / 8; }
/// The integers in "3 : i32", "[16, 0]", "array<i32: 1, 0>" or "dense<[16, 1]> : tensor<2xi32>".
std::vector<std::int64_t> integersIn(std::string_view text);

}  // namespace layoutcheck::ttir
