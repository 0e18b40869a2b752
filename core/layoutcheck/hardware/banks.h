// The bank model of shared memory.
//
// Word w of shared memory lies in bank w % banks. Hardware serves a warp's access in phases, each
// a fixed group of lanes. In a phase a bank gives one word a cycle, to any number of lanes, so the
// phase takes as many cycles (wavefronts) as the most distinct words that one bank is asked for.
//
//   Bases down = {{"lane", {{1, 0}, {2, 0}, {4, 0}, {8, 0}, {16, 0}}}};
//   Layout column = Layout::fromBases(down, {32, 32});
//   BankQuery query{.target = findTarget("sm_90"), .bits = 32};
//   bankConflicts(column, [](auto& c) { return 32 * c[0] + c[1]; }, query).ways;  // 32
//   bankConflicts(column, [](auto& c) { return 33 * c[0] + c[1]; }, query).ways;  // 1
//
// encodings/any_layout.h takes memory in Triton's or CuTe's notation.
#pragma once

#include <layoutcheck/algebra/layout.h>
#include <layoutcheck/hardware/fragment_table.h>
#include <layoutcheck/hardware/target.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck {

enum class SharedAccess : std::uint8_t {
  Load,  ///< As a compiler lowers it. On AMD that is either of the last two.
  Store,
  LoadMatrix,
  LoadMatrixTransposed,
  StoreMatrix,
  StoreMatrixTransposed,
  LoadSingle,       ///< AMD's ds_read.
  LoadPaired,       ///< One of the two reads of AMD's ds_read2, of 4 or 8 bytes.
  LoadByteMatrix,   ///< ldmatrix.m16n16, which transposes bytes.
  StoreByteMatrix,  ///< stmatrix.m16n8, which does too.
  LoadTransposed,   ///< AMD's ds_read_tr and ds_load_tr.
  StoreDirect,      ///< What AMD's direct-to-LDS load does: lane after lane, from one address.
};

/// "load", "store", "ldmatrix", "ldmatrix.trans", "stmatrix", "stmatrix.trans", "ds_read",
/// "ds_read2", "ldmatrix.trans.b8", "stmatrix.trans.b8", "ds_read_tr", "load_lds".
std::string_view toString(SharedAccess access);
/// Throws Error, with a suggestion, for any other name.
SharedAccess parseSharedAccess(std::string_view name);

constexpr bool isByteMatrix(SharedAccess access) {
  return access == SharedAccess::LoadByteMatrix || access == SharedAccess::StoreByteMatrix;
}
constexpr bool isMatrix(SharedAccess access) {
  return isByteMatrix(access) ||
         (access >= SharedAccess::LoadMatrix && access <= SharedAccess::StoreMatrixTransposed);
}
constexpr bool isTransposed(SharedAccess access) {
  return isByteMatrix(access) || access == SharedAccess::LoadMatrixTransposed ||
         access == SharedAccess::StoreMatrixTransposed;
}
constexpr bool isStore(SharedAccess access) {
  return access == SharedAccess::Store || access == SharedAccess::StoreMatrix ||
         access == SharedAccess::StoreByteMatrix || access == SharedAccess::StoreMatrixTransposed ||
         access == SharedAccess::StoreDirect;
}
/// The fewest and the most bytes that a lane moves at once. For a matrix access, those of a row.
constexpr int leastBytes(SharedAccess access) {
  if (access == SharedAccess::LoadPaired || access == SharedAccess::StoreDirect) return 4;
  return isMatrix(access) ? 16 : access == SharedAccess::LoadTransposed ? 8 : 1;
}
constexpr int mostBytes(SharedAccess access) { return access == SharedAccess::LoadPaired ? 8 : 16; }

bool supports(const Target& target, SharedAccess access);
/// Whether the target runs warps of that many lanes.
bool runsLanes(const Target& target, std::int64_t lanes);

struct BankPhases {
  int banks = 32;  ///< Of four bytes each.
  /// The lanes served with lane 0 are the XORs of these. The other phases are their cosets.
  Words lanes;
};

/// For `bytes` a lane. The lanes of a matrix access are those that give a row's address.
///
/// Some loads of CDNA 4 may also be served by half these banks, in phases without the last of
/// `lanes`. `countBanks` counts both ways, and gives the worse.
BankPhases bankPhases(const Target& target, SharedAccess access, int bytes);
/// Whether a load is served in phases of twice the lanes when each lane shares its address with
/// lane ^ 1, or each with lane ^ 2.
bool mergesPhasesOfNeighbours(const Target& target, SharedAccess access, int bytes);

struct LaneAddress {
  int lane = 0;
  std::int64_t address = 0;  ///< In bytes.
};

struct BankCount {
  int ways = 1;  ///< The most distinct words that one bank serves in one phase. 1 is no conflict.
  std::int64_t wavefronts = 0;              ///< Cycles of the memory pipe, for one warp.
  std::int64_t leastWavefronts = 0;         ///< What they would be without conflicts.
  int bank = 0;                             ///< A bank that serves `ways` words,
  std::vector<LaneAddress> collision = {};  ///< and, if several, a lane that asks for each.
  BankPhases phases = {};                   ///< In which they collide.
};

/// One instruction, from the byte address of each lane. A negative address marks an idle lane.
/// Throws Error for an address that is no multiple of `bytes`, or an access that the target lacks.
BankCount countBanks(const Target& target, SharedAccess access, int bytes,
                     std::span<const std::int64_t> addresses);

struct BankQuery {
  Target target;
  /// Of an element. Those of 6 bits are packed, but for a matrix access each takes a byte.
  int bits = 16;
  SharedAccess access = SharedAccess::Load;
  /// Elements that a lane moves at once. By default, as many as lie side by side and are aligned.
  std::optional<int> vector = {};
  /// Of the tile in memory. By default the memory's own, or for a function the layout's.
  Shape shape = {};
};

/// All the instructions with which a warp moves its part of a tensor. The counts are those of the
/// warp and the repeat that take longest, and the collision is the worst of all.
struct BankReport : BankCount {
  int vector = 1;                 ///< In elements. For a matrix access, those of a row.
  std::int64_t instructions = 0;  ///< A thread's. A ds_read2 counts as two.
  /// How many of them a compiler can join in pairs, on a target where that changes their banks.
  std::int64_t paired = 0;
  std::int64_t repeats = 1;  ///< How often the layout is laid over the tile.
  Coordinates origin = {};   ///< Where the collision happens: in the repeat that starts here,
  std::int64_t warp = 0;     ///< in this warp,
  std::int64_t slot = 0;     ///< in the instruction that moves this slot.

  /// "lanes 0 and 8 ask bank 0 for the words at bytes 0 and 128", or "no conflict".
  std::string describe() const;
};

/// From coordinates to an offset in elements.
using OffsetFunction = std::function<std::int64_t(const Coordinates&)>;

/// Where the elements of a tile lie in shared memory.
struct MemoryMap {
  OffsetFunction offset;
  Shape shape;
  /// Which CTA's or partition's buffer holds an element, if there are several.
  OffsetFunction buffer = {};
  /// Whether the map is one-to-one and linear over GF(2), so that single bits decide.
  bool linear = false;
  std::int64_t base = 0;        ///< The address of offset 0, in bytes.
  std::int64_t alignment = 16;  ///< In bytes: any multiple of this may be added to `base`.
  /// Memory may have more dimensions than a layout, for its stages. Triton's come first.
  bool hasStagesLast = false;
};

/// Of a shared layout.
MemoryMap memoryMapOf(const Layout& memory);
/// The function of a shared layout: where each element lies in its CTA's memory.
OffsetFunction offsetsOf(const Layout& memory);

/// `layout` is distributed. Where the tile is larger, the layout is repeated until it covers the
/// tile, and lanes that fall outside are idle.
///
/// Throws Error for an impossible access: a vector whose elements are not side by side or not
/// aligned, a store of two elements to one place, or an instruction that spans two buffers.
BankReport bankConflicts(const Layout& layout, const MemoryMap& memory, const BankQuery& query);
BankReport bankConflicts(const FragmentTable& table, const MemoryMap& memory,
                         const BankQuery& query);
/// `memory` is a shared layout, or any function: padding is not linear.
BankReport bankConflicts(const Layout& layout, const Layout& memory, const BankQuery& query);
BankReport bankConflicts(const Layout& layout, const OffsetFunction& memory,
                         const BankQuery& query);

/// Throws Error for a query that no layout of memory could satisfy.
void checkBankQuery(const Layout& layout, const BankQuery& query);
void checkBankQuery(const FragmentTable& table, const BankQuery& query);

}  // namespace layoutcheck
