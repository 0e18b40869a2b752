#include <layoutcheck/emit/shared_tiles.h>

#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::emit {

// Atoms go along K first. K is mostly a power of two, so offsets stay linear for any N.
TiledMatrix tileAtoms(const Instruction& atom, int lines, const SharedReading& reading, int kStep,
                      unsigned& usedBytes) {
  constexpr int kSwizzlePeriodBytes = 1024;
  const Operand& tile = atom.operand("memory");
  // Narrow elements lie as the bytes that they fill do. Padded ones share 16 bytes among sixteen.
  const bool packed = reading.bits < tile.bits;
  const int perRun = !packed ? 1 : reading.padded ? 16 : tile.bits / reading.bits;
  const int cellsPerRun = packed && reading.padded ? 16 : 1;
  const int cellsPerStep = reading.k / perRun * cellsPerRun;
  const int atomsAlongK = ((kStep + 1) * cellsPerStep + tile.columns() - 1) / tile.columns();
  const bool needsOneRow = kStep > 0 || (!atom.transposed && atom.swizzleBytes != 0);
  if (tile.bits != std::max(reading.bits, 8) || (packed && atom.transposed) ||
      (needsOneRow && atomsAlongK > 1)) {
    throw Error(fmt::format("no descriptor reads this operand from atoms of {}", atom.name));
  }
  const int atomBytes = tile.slots * tile.bits / 8;
  const int first = static_cast<int>(usedBytes);
  TiledMatrix tiled{
      first + kStep * cellsPerStep * tile.bits / 8, atomsAlongK * atomBytes, atomBytes, {}};

  std::vector<int> offsetInAtom(tile.slots);
  tile.forEachSlot([&](int, int offset, const Cell& cell) {
    offsetInAtom[cell.row * tile.columns() + cell.column] = offset;
  });
  for (int mn = 0; mn < lines; ++mn) {
    for (int k = 0; k < reading.k; ++k) {
      const int cell = kStep * cellsPerStep + k / perRun * cellsPerRun;
      const int atomStart =
          first + mn / tile.rows() * tiled.mnStride + cell / tile.columns() * atomBytes;
      const int offset = offsetInAtom[mn % tile.rows() * tile.columns() + cell % tile.columns()];
      tiled.bits.push_back(8 * atomStart + offset * tile.bits + k % perRun * reading.bits);
    }
  }
  usedBytes += (lines + tile.rows() - 1) / tile.rows() * tiled.mnStride;
  usedBytes = (usedBytes + kSwizzlePeriodBytes - 1) / kSwizzlePeriodBytes * kSwizzlePeriodBytes;
  return tiled;
}

SharedDescriptor describeAtoms(const CatalogEntry& atom, int start, int mnStride, int kStride) {
  // Only swizzled MN-major tiles have their "leading" offset along MN.
  const bool leadsAlongMn = atom.transposed && atom.swizzleBytes != 0;
  return {.start = start,
          .leading = leadsAlongMn ? mnStride : kStride,
          .stride = leadsAlongMn ? kStride : mnStride,
          .swizzleBytes = atom.swizzleBytes,
          .swizzleUnitBytes = atom.swizzleUnitBytes};
}

}  // namespace layoutcheck::emit
