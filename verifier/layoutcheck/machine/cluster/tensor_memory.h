// Blackwell's tensor memory, as an instruction sees it.
//
// It is an area like any other, with a column's lanes side by side. No instruction but the rarest
// copy touches fewer than 16 lanes of a column, so that is a cell of its history.
//
// A product would touch each cell of its accumulator. But while only the same warp's products add
// to that, they are in order and need no check. So the tile stays open: it is two strips of lists,
// which are written out when anything else comes near.
#pragma once

#include <layoutcheck/hardware/tensor_memory.h>
#include <layoutcheck/machine/cluster/access.h>
#include <layoutcheck/machine/cluster/products.h>

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

inline constexpr int kCellLanes = (1 << kTensorCellBits) / 4;
using CellWords = std::array<Value, kCellLanes>;

/// Where the elements of an accumulator lie: at the sum of their row's place and their column's.
struct TilePlaces {
  std::vector<TensorPlace> rows;
  std::vector<TensorPlace> columns;
  int width = 0;  ///< in columns of tensor memory
  bool usesHalfOfLanes = false;

  bool operator==(const TilePlaces&) const = default;
};

struct OpenTile {
  const TilePlaces* places = nullptr;
  int firstBlock = 0;
  std::uint32_t address = 0;
  Scalar type = Scalar::F32;
  TileLists lists;
  EventId event = 0;  ///< of the last product
};

struct TensorPlan;

struct TensorState {
  struct Allocation {
    int first = 0;
    int columns = 0;
    std::uint32_t pc = 0;
    std::vector<Moment> made;  ///< by each block that took part
  };
  struct Block {
    std::vector<Allocation> allocations;
    int lastColumns = kTensorColumns;  ///< of an allocation
    std::optional<std::uint32_t> relinquishedAt = {};
    /// A warp that waits for the peer's, and its instruction.
    std::optional<std::pair<int, std::uint32_t>> waiting = {};
    std::array<std::optional<Lines>, 5> collectors = {};  ///< A's, and four of B's
  };

  void clear(int blockCount) {
    blocks.assign(blockCount, {});
    openTiles.clear();
    issuers.clear();
    paired.reset();
  }

  std::vector<Block> blocks;
  std::vector<OpenTile> openTiles;
  std::map<int, int> issuers;  ///< the lane of each warp that drives the tensor core
  std::optional<bool> paired;
  /// By instruction and descriptor. They last from one cluster to the next.
  std::map<std::pair<std::int64_t, std::uint32_t>, std::shared_ptr<const TensorPlan>> plans;
  std::deque<TilePlaces> tilePlaces;  ///< all different
};

/// One instruction's reads, or its writes, in one block's tensor memory. Places count from
/// `address`, and are checked against what is allocated.
class TensorAccess {
 public:
  TensorAccess(const Step& step, Event event, int block, std::uint32_t address);

  Value read(int lane, int column);
  /// `lane` is the cell's first.
  void write(int lane, int column, const CellWords& words);
  /// Writes the cell, and returns its words, which are yet to be changed.
  Value* claim(int lane, int column);
  /// Gives a word that nothing wrote its origin.
  Value named(Value word, int lane, int column);
  EventId event() { return access_.event(); }

 private:
  std::uint64_t addressOf(int lane, int column) const;
  void checkAllocated(int column);
  /// The cell that holds the lane, and its words.
  std::pair<Shadow*, Value*> enter(int lane, int column);

  const Step& step_;
  Access access_;
  int block_;
  std::uint32_t address_;
  int firstAllocated_ = 0;
  int endAllocated_ = 0;
  std::uint64_t lastRead_ = 0;
  const Value* lastWords_ = nullptr;
};

/// A word of which only the low half is set.
constexpr Value inLowHalf(tensors::Code code) {
  return tensors::pack(code, tensors::kUndefinedCodes + Origins::kUnwrittenMemory);
}

/// Writes out the tile with this index, and forgets it.
void closeTile(Cluster& cluster, std::size_t index);

/// The rank of the first block that the instruction works on: its own, or the even one of its pair.
int firstBlockOf(const Step& step);
/// For what a single thread starts on the tensor core.
void requireOneIssuer(const Step& step);

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
