#include <layoutcheck/hardware/matrix_copies.h>

#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck {
namespace {

Family familyOfAccess(SharedAccess access) {
  return isStore(access) ? Family::Stmatrix : Family::Ldmatrix;
}

bool isOfAccess(const CatalogEntry& entry, SharedAccess access) {
  return entry.transposed == isTransposed(access) && entry.packedBits == 0 &&
         (bitWidth(entry.aType) == 8) == isByteMatrix(access);
}

/// A copy's layouts are the same on all architectures that have it, and this one has them all.
std::vector<CatalogEntry> entriesOnAnyTarget(Family family) {
  return catalogEntries(findTarget("sm_120"), family);
}

PlaceBit placeOfBasis(const Operand& registers, const Cell& basis) {
  for (const bool ofLane : {false, true}) {
    const std::vector<Cell>& bases = ofLane ? registers.threadBases : registers.slotBases;
    if (const auto found = std::ranges::find(bases, basis); found != bases.end())
      return {ofLane, static_cast<int>(found - bases.begin())};
  }
  throw Error("a matrix copy of the catalog is no permutation of bits");
}

MatrixAccess readMatrixAccess(SharedAccess access) {
  std::vector<CatalogEntry> entries = entriesOnAnyTarget(familyOfAccess(access));
  std::erase_if(entries, [&](const CatalogEntry& entry) { return !isOfAccess(entry, access); });
  const Instruction widest = makeInstruction(entries.back());
  const Operand& memory = widest.operand("memory");
  MatrixAccess read{permutationBetween(widest.operand("R"), memory), floorLog2(memory.rows()),
                    floorLog2(memory.slots * memory.bits / 8), memory.bits};
  for (const CatalogEntry& entry : entries) read.matrixCounts.push_back(entry.blocks);
  return read;
}

template <SharedAccess Access>
const MatrixAccess& readOnce() {
  static const MatrixAccess kAccess = readMatrixAccess(Access);
  return kAccess;
}

}  // namespace

BitPermutation permutationBetween(const Operand& registers, const Operand& other) {
  BitPermutation permutation;
  for (const Cell& basis : other.slotBases)
    permutation.slots.push_back(placeOfBasis(registers, basis));
  for (const Cell& basis : other.threadBases)
    permutation.lanes.push_back(placeOfBasis(registers, basis));
  return permutation;
}

const MatrixAccess& matrixAccess(SharedAccess access) {
  using enum SharedAccess;
  switch (access) {
    case LoadMatrix: return readOnce<LoadMatrix>();
    case LoadMatrixTransposed: return readOnce<LoadMatrixTransposed>();
    case StoreMatrix: return readOnce<StoreMatrix>();
    case StoreMatrixTransposed: return readOnce<StoreMatrixTransposed>();
    case LoadByteMatrix: return readOnce<LoadByteMatrix>();
    case StoreByteMatrix: return readOnce<StoreByteMatrix>();
    default: throw Error("a plain load or store moves no matrices");
  }
}

bool hasMatrixTranspose(const Target& target) { return hasFamily(target, Family::Movmatrix); }

const BitPermutation& matrixTranspose() {
  static const BitPermutation kPermutation = [] {
    const Instruction move = makeInstruction(entriesOnAnyTarget(Family::Movmatrix).front());
    return permutationBetween(move.destination(), move.source());
  }();
  return kPermutation;
}

Instruction matrixCopy(const Target& target, SharedAccess access, int matrices) {
  for (const CatalogEntry& entry : catalogEntries(target, familyOfAccess(access)))
    if (isMatrix(access) && entry.blocks == matrices && isOfAccess(entry, access))
      return makeInstruction(entry);
  throw Error(fmt::format("{} has no {} of {} matrices", target.name, toString(access), matrices));
}

}  // namespace layoutcheck
