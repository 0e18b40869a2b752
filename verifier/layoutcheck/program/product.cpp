#include <layoutcheck/program/product.h>

namespace layoutcheck::program {

Fragment makeFragment(int bits, int lines, int length, int lanes, int slotCount,
                      const std::function<Cell(int, int)>& cellOf) {
  Fragment fragment{.bits = bits,
                    .lines = lines,
                    .length = length,
                    .registers = (slotCount * bits + 31) / 32,
                    .slots = std::vector<Slot>(lines * length),
                    .wholeWords = bits <= 32};
  for (int slot = slotCount - 1; slot >= 0; --slot)
    for (int lane = lanes - 1; lane >= 0; --lane) {
      const Cell cell = cellOf(lane, slot);
      if (cell.row < 0) continue;
      fragment.slots.at(cell.row * length + cell.column) = {
          static_cast<std::uint8_t>(lane), static_cast<std::uint8_t>(slot * bits / 32),
          static_cast<std::uint8_t>(slot * bits % 32)};
    }
  for (int i = 0; fragment.wholeWords && i < lines * length; ++i) {
    const int inWord = i % (32 / bits);
    Slot expected = fragment.slots[i - inWord];
    expected.bit = static_cast<std::uint8_t>(inWord * bits);
    fragment.wholeWords = fragment.slots[i] == expected;
  }
  return fragment;
}

}  // namespace layoutcheck::program
