// The fields are those of HSA's dispatch packet, and of "Code Object V5 Metadata" in LLVM's guide
// to its AMDGPU backend.
#include <layoutcheck/machine/packets.h>

namespace layoutcheck::machine {

PacketContents contentsOf(const program::Variable& packet, const Extent& grid,
                          const Extent& block) {
  using Packet = program::Variable::Packet;
  PacketContents contents{.bytes = std::vector<std::uint8_t>(packet.bytes)};
  const auto set = [&](int offset, int bytes, std::int64_t value) {
    for (int i = 0; i < bytes; ++i) {
      contents.bytes[offset + i] = static_cast<std::uint8_t>(value >> 8 * i);
      contents.unknownWords &= ~(std::uint64_t{1} << (offset + i) / 4);
    }
  };
  for (int axis = 0; axis < 3; ++axis) {
    if (packet.packet == Packet::Dispatch) {
      set(4 + 2 * axis, 2, block[axis]);
      set(12 + 4 * axis, 4, grid[axis] * block[axis]);
    } else if (packet.packet == Packet::Implicit) {
      set(4 * axis, 4, grid[axis]);
      set(12 + 2 * axis, 2, block[axis]);
      set(18 + 2 * axis, 2, 0);  // the threads of a last, partial block
    }
    // Where the global ids start.
    if (packet.packet != Packet::Dispatch)
      set((packet.packet == Packet::Implicit ? 40 : 0) + 8 * axis, 8, 0);
  }
  return contents;
}

}  // namespace layoutcheck::machine
