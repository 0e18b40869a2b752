// What makes a tensor map or a typed number valid, whatever kernel it is for.
#include <layoutcheck/machine/launch.h>

#include <layoutcheck/program/arithmetic.h>

#include <fmt/format.h>

#include <cmath>

namespace layoutcheck::machine {

void checkTensorMap(const TensorMap& map, const tensors::Buffer& buffer) {
  const auto refuse = [&](const std::string& why) {
    throw Error(fmt::format("no tensor map of {} can be made: {}", buffer.name, why));
  };
  const std::size_t rank = buffer.shape.size();
  const int bits = program::bitsOf(buffer.type);
  if (rank < 1 || rank > 5) refuse(fmt::format("it needs 1 to 5 dimensions, and has {}", rank));
  if (map.box.size() != rank)
    refuse(fmt::format("it has {} dimensions, and the box has {}", rank, map.box.size()));
  if (map.nibbles && bits != 4 && bits != 8)
    refuse(fmt::format("elements of {} are no nibbles", nameOf(buffer.type)));
  if (map.padded ? bits < 4 || bits > 8 : bits != 4 && bits % 8 != 0)
    refuse(fmt::format("TMA has no {} type {}", map.padded ? "padded" : "unpadded",
                       nameOf(buffer.type)));
  if (bits == 4 && buffer.shape.back() % 2 != 0)
    refuse("with elements of 4 bits, its last size must be even");
  if (buffer.strides.back() != 1 && buffer.shape.back() > 1)
    refuse(fmt::format("its last stride must be 1, not {}", buffer.strides.back()));
  for (std::size_t d = 0; d + 1 < rank; ++d) {
    if (buffer.strides[d] % 128 * bits % 128 != 0)
      refuse(fmt::format("strides must be multiples of 16 bytes, and that of dimension {} is {}", d,
                         static_cast<double>(buffer.strides[d]) * bits / 8));
  }
  for (const std::int64_t size : map.box)
    if (size < 1 || size > 256) refuse(fmt::format("a box's sizes are 1 to 256, not {}", size));
  const std::int64_t rowBits = map.box.back() * bits;
  if (rowBits % 128 != 0)
    refuse(fmt::format("a row of the box must take a multiple of 16 bytes, not {}", rowBits / 8.0));
  const int swizzle = map.swizzleBytes;
  if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128)
    refuse(fmt::format("the swizzle is 0, 32, 64 or 128 bytes, not {}", swizzle));
  if (swizzle != 0 && rowBits / 8 > swizzle)
    refuse(fmt::format("a row of the box takes {} bytes, more than the swizzle's {}", rowBits / 8,
                       swizzle));
  if (map.atomBytes != 16 && (swizzle != 128 || (map.atomBytes != 32 && map.atomBytes != 64)))
    refuse(fmt::format("the atom is 16 bytes, or 32 or 64 under a swizzle of 128, not {}",
                       map.atomBytes));
  if (!map.padded) return;
  const int row = bits == 8 ? 64 : 128;
  if (map.box.back() != row || buffer.shape.back() % row != 0 || (swizzle != 0 && swizzle != 128))
    refuse(fmt::format(
        "padding needs a box {} wide that divides the rows, and a swizzle of 0 or 128", row));
}

TypedBits TypedBits::ofInteger(Scalar type, std::int64_t number) {
  if (program::isFloat(type)) return ofFloat(type, static_cast<double>(number));
  const int bits = program::bitsOf(type);
  const auto pattern = static_cast<std::uint64_t>(number);
  // A U64 from 2^63 up can only arrive as the negative number with its bits.
  if (bits == 64) return {type, pattern};
  const std::int64_t least = program::isSigned(type) ? -(std::int64_t{1} << (bits - 1)) : 0;
  const std::int64_t most = least + (std::int64_t{1} << bits) - 1;
  if (number < least || number > most)
    throw Error(
        fmt::format("the type {} holds {} to {}, not {}", nameOf(type), least, most, number));
  return {type, pattern & ((std::uint64_t{1} << bits) - 1)};
}

TypedBits TypedBits::ofFloat(Scalar type, double number) {
  if (!program::isFloat(type))
    throw Error(fmt::format("the type {} holds integers, not the float {}", nameOf(type), number));
  const std::uint64_t bits = program::roundTo(type, number);
  const double rounded = program::numberOf(type, bits);
  // No rounding changes a number by more than half, but overflow and saturation can.
  const bool fits = std::isfinite(number)
                        ? std::abs(rounded - number) <= std::max(std::abs(number) / 2, 1.0)
                        : rounded == number || (std::isnan(rounded) && std::isnan(number));
  if (!fits) throw Error(fmt::format("the type {} cannot hold {}", nameOf(type), number));
  return {type, bits};
}

}  // namespace layoutcheck::machine
