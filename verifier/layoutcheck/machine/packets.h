// What AMD's runtime hands to a kernel beside its arguments.
#pragma once

#include <layoutcheck/machine/launch.h>
#include <layoutcheck/program/body.h>

#include <cstdint>
#include <vector>

namespace layoutcheck::machine {

struct PacketContents {
  std::vector<std::uint8_t> bytes;
  /// A bit for each 4 bytes that a launch does not fix, such as the address of a queue.
  std::uint64_t unknownWords = ~std::uint64_t{0};
};

PacketContents contentsOf(const program::Variable& packet, const Extent& grid, const Extent& block);

}  // namespace layoutcheck::machine
