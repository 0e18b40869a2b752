#include <layoutcheck/program/product.h>

namespace layoutcheck::program {

namespace {

/// A word of a line is a whole register if all the elements that have bits in it agree on which.
std::vector<Slot> wholeWordsOf(const Fragment& fragment) {
  if (fragment.length * fragment.bits % 32 != 0) return {};
  std::vector<Slot> words;
  for (int i = 0; i < std::ssize(fragment.slots); ++i) {
    const Slot& slot = fragment.slots[i];
    const int at = i * fragment.bits;
    if (slot.bit != at % 32) return {};
    for (int word = at / 32; 32 * word < at + fragment.bits; ++word) {
      const Slot whole{slot.lane, static_cast<std::uint8_t>(slot.index + word - at / 32)};
      if (word == std::ssize(words)) words.push_back(whole);
      if (words[word] != whole) return {};
    }
  }
  return words;
}

}  // namespace

Fragment makeFragment(int bits, int lines, int length, int lanes, int slotCount,
                      const std::function<Cell(int, int)>& cellOf) {
  Fragment fragment{.bits = bits,
                    .lines = lines,
                    .length = length,
                    .registers = (slotCount * bits + 31) / 32,
                    .slots = std::vector<Slot>(lines * length)};
  for (int slot = slotCount - 1; slot >= 0; --slot)
    for (int lane = lanes - 1; lane >= 0; --lane) {
      const Cell cell = cellOf(lane, slot);
      if (cell.row < 0) continue;
      fragment.slots.at(cell.row * length + cell.column) = {
          static_cast<std::uint8_t>(lane), static_cast<std::uint8_t>(slot * bits / 32),
          static_cast<std::uint8_t>(slot * bits % 32)};
    }
  fragment.words = wholeWordsOf(fragment);
  return fragment;
}

}  // namespace layoutcheck::program
