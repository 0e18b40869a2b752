// Cuts what threads hold into the instructions that move it.
#pragma once

#include <layoutcheck/hardware/banks/accessed_offsets.h>
#include <layoutcheck/support/error.h>

#include <algorithm>
#include <string>

namespace layoutcheck::hardware {

/// A run of 6-bit elements has three times a power of two of bytes, so it takes three instructions.
constexpr int piecesOf(int elementBits) { return elementBits == 6 ? 3 : 1; }

/// How one instruction's addresses follow from points. Each member lists steps between points.
struct AccessGeometry {
  Words run;                  ///< Within the vector of a lane, or within the row of a matrix.
  Words addressed;            ///< For each bit of the lane that gives an address.
  Words repeated;             ///< The slots that further instructions move.
  std::string obstacle = {};  ///< Why a vector is no wider, if it could be.

  int vectorBits() const { return int(run.size()); }
  std::int64_t instructions() const { return std::int64_t{1} << repeated.size(); }
  int bytesOfPiece(int elementBits) const {
    return std::max(1, (elementBits << vectorBits()) / 8 / piecesOf(elementBits));
  }
};

/// Throws Error for a width or a vector that no access has.
void checkVector(const BankQuery& query);

/// Throws Error if memory does not allow the access.
AccessGeometry accessGeometry(const AccessedOffsets& offsets, const BankQuery& query);

/// The place at which the point's run starts. kOutside if all of the run is outside the tile.
Word startOfRun(const AccessedOffsets& offsets, const AccessGeometry& geometry, Word point);

/// The byte address of each lane, or -1 if it is idle, in the instruction that starts at `first`.
std::vector<std::int64_t> laneAddresses(const AccessedOffsets& offsets,
                                        const AccessGeometry& geometry, const BankQuery& query,
                                        Word first, std::int64_t piece);

Error impossibleAccess(const BankQuery& query, const std::string& why);

}  // namespace layoutcheck::hardware
