// One launch of a compiled kernel: its arguments and its grid.
//
//   auto buffers = std::make_shared<Buffers>();
//   BufferId x = buffers->add({.name = "X", .shape = {3, 200}});
//   BufferId y = buffers->add({.name = "Y", .shape = {3, 200}, .role = Role::Output});
//   Launch launch{.kernel = readPtx(Source::read("copy.ptx")), .buffers = buffers,
//                 .arguments = {Pointer{x}, Pointer{y}, 200}, .grid = {3, 1, 1},
//                 .block = Extent{32, 1, 1}};
#pragma once

#include <layoutcheck/program/kernel.h>
#include <layoutcheck/tensors/buffer.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace layoutcheck::machine {

using program::Extent;
using program::Scalar;
using tensors::BufferId;

/// A buffer starts at a multiple of 256 bytes, as cudaMalloc's do.
struct Pointer {
  BufferId buffer = 0;
  std::int64_t byteOffset = 0;
};

struct NullPointer {};

/// A tiled TMA descriptor of a whole buffer. Elements beyond its edges read as zero.
struct TensorMap {
  BufferId buffer = 0;
  std::vector<std::int64_t> box;  ///< outermost first
  int swizzleBytes = 0;           ///< 0, 32, 64 or 128
  // The rest needs Blackwell.
  int atomBytes = 16;  ///< that a swizzle of 128 bytes keeps together: 16, 32 or 64
  /// Each 16 elements of 4 or 6 bits take 16 bytes of shared memory. A byte counts as two of 4
  /// bits.
  bool padded = false;
  /// Coordinates count elements of 4 bits. Unless it is padded, they otherwise count bytes.
  bool nibbles = false;

  bool needsBlackwell() const { return atomBytes != 16 || padded || nibbles; }
};

/// Throws Error if cuTensorMapEncodeTiled would refuse this map of `buffer`.
void checkTensorMap(const TensorMap& map, const tensors::Buffer& buffer);

/// A number with a type of its own, for a field of a struct or a parameter of untyped bits.
struct TypedBits {
  Scalar type = Scalar::S32;
  std::uint64_t bits = 0;

  /// A float type rounds. These throw Error if the number is out of the type's range, or is a float
  /// and the type is not.
  static TypedBits ofInteger(Scalar type, std::int64_t number);
  static TypedBits ofFloat(Scalar type, double number);
};

struct Argument;
/// Fields lie as in C. There an integer takes 4 bytes and a float is an f32, unless the kernel
/// reads another width at that place or the integer needs 8 bytes; TypedBits leaves no doubt.
/// Alone in a list, write `{Argument(Fields{1, 2})}`: C++ takes `{Fields{1, 2}}` for a copy.
using Fields = std::vector<Argument>;

/// An integer or a float takes the type of its parameter.
struct Argument
    : std::variant<std::int64_t, double, TypedBits, Pointer, NullPointer, TensorMap, Fields> {
  using variant::variant;
};

struct Launch {
  program::Kernel kernel;
  std::shared_ptr<const tensors::Buffers> buffers;
  std::vector<Argument> arguments;
  Extent grid = {1, 1, 1};             ///< in blocks
  std::optional<Extent> block = {};    ///< By default, the one that the kernel declares.
  std::optional<Extent> cluster = {};  ///< The same, or else one block.
  /// Dynamic shared memory, in bytes. It must be given if the kernel uses any.
  std::optional<std::int64_t> sharedBytes = {};
  /// Triton lets several threads compute one element, each in its own order, and store it. If so,
  /// unordered stores that differ only by rounding are no race.
  bool replicatesElements = false;
};

/// "2x3", without the sizes of 1 at its end.
std::string toString(const Extent& extent);

/// The bytes of a launch's parameters, with holes for what only a device or the executor can fill.
struct BoundArguments {
  template <class T>
  struct At {
    std::uint32_t offset = 0;
    T argument;
  };
  std::vector<std::uint8_t> bytes;
  std::vector<At<Pointer>> pointers;  ///< 8 bytes each
  std::vector<At<TensorMap>> maps;    ///< 128 bytes each
  /// Maps that were given for a pointer: it points to the map, in global memory.
  std::vector<At<TensorMap>> mapPointers;

  Extent block = {1, 1, 1};
  Extent cluster = {1, 1, 1};
  std::int64_t sharedBytes = 0;
};

/// Throws Error, at the kernel and with its signature, for a launch that a driver would refuse or
/// whose arguments do not fit the parameters.
BoundArguments bindArguments(const Launch& launch);

}  // namespace layoutcheck::machine
