#pragma once

#include <layoutcheck/algebra/layout.h>
#include <layoutcheck/hardware/instruction.h>
#include <layoutcheck/planning/tile_map.h>
#include <layoutcheck/planning/warp_partition.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// Layout inference for C = A B, with A dense or 2:4 sparse.
///
///     GemmPlan plan = planGemm({.target = findTarget("sm_90"), .m = 4096, .n = 4096, .k = 4096,
///                               .sparse = true}, {.tileM = 128, .tileN = 192});
///     plan.instruction.name;    // "wgmma.sp.m64n192k32.f32.f16.f16"
///     plan.accumulatorAt(5, 2); // {9, 2}: slot 2 of thread 5
///
/// A plan is plain data, and is not trusted: claims/gemm_plan.h proves it before it is printed.
namespace layoutcheck {

/// What to compute. All matrices are row-major, and each row starts at a multiple of 16 bytes.
struct GemmProblem {
  Target target;
  int m = 0;
  int n = 0;
  int k = 0;
  ElementType aType = ElementType::F16;
  ElementType bType = ElementType::F16;
  ElementType accumulatorType = ElementType::F32;
  ElementType cType = ElementType::F16;
  bool sparse = false;           ///< A is stored as its m x k/2 kept values, and metadata
  bool transposeA = false;       ///< A is stored k x m
  bool transposeB = true;        ///< B is stored n x k
  bool clearAccumulator = true;  ///< false computes C += A B

  /// The columns of A that are stored for `denseK` of the product's.
  [[nodiscard]] int storedK(int denseK) const { return sparse ? denseK / 2 : denseK; }
};

/// f32 for floats, and i32 for integers.
ElementType usualAccumulatorType(ElementType aType);
/// As in BLAS, C has the type of 16-bit inputs that are summed in f32, and otherwise the sum's.
ElementType usualResultType(ElementType aType, ElementType accumulatorType);

/// How to compute it. The planner chooses what is left at zero or empty.
struct GemmOptions {
  int tileM = 0;
  int tileN = 0;
  int tileK = 0;
  int warps = 0;  ///< that multiply; wgmma kernels have a producer warpgroup besides
  std::optional<WarpPolicy> policy = {};
  std::optional<Family> family = {};  ///< one of `allGemmFamilies`
  int kPack = 1;                      ///< CDNA: 2 feeds two instructions from one wider read
  int threadOffset = 0;               ///< the first thread that multiplies
  int stages = 0;
  int clusterM = 0;  ///< wgmma: blocks that share their loads by multicast
  int clusterN = 0;
  int band = 0;    ///< rows of clusters that the block order walks together
  int splitK = 0;  ///< wgmma: blocks of a cluster that each sum a part of K
  bool anyM =
      false;  ///< wgmma: M is the kernel's last argument, and the problem's only a typical one
};

/// A tile moves between global and shared memory in boxes: by TMA, or 4 to 16 bytes by one thread.
struct TileCopy {
  int boxRows = 0;
  int boxColumns = 0;
  int parts = 1;   ///< blocks of a cluster that each fetch a part for all of them
  int boxes = 0;   ///< in each part
  TileMap origin;  ///< (box, part) to its first element
};

enum class ReadKind : std::uint8_t { Vector, Ldmatrix, LdmatrixTrans, Descriptor };

/// A wgmma descriptor: the catalog's atoms of the tile's swizzle, this many bytes apart.
struct TileDescriptor {
  int mnStride = 0;
  int kStride = 0;
  IndexMap start;  ///< (thread, repeat, step) to a byte offset in the tile
};

/// The way of A or B from global memory to the instruction.
struct GemmOperand {
  bool kMajor = true;  ///< the tile's rows run along K; otherwise along M or N
  SharedTile shared;
  int stageOffset = 0;  ///< bytes from the start of a stage
  TileCopy copy;

  ReadKind read = ReadKind::Vector;
  int readSlots = 0;          ///< consecutive slots that one read fills
  TileMap address;            ///< (thread, read, repeat, step) to the element that it points at
  TileDescriptor descriptor;  ///< in place of those two, for ReadKind::Descriptor
};

/// The 2-bit indices of one tile of A are a block of 32-bit words, alike in global and shared
/// memory.
struct GemmMetadata {
  static constexpr int kFields = 16;  ///< in a word

  int words = 0;
  int stageOffset = 0;
  int selectors = 1;  ///< consecutive steps that share a register, under selectors 0, 1, ...
  TileMap element;    ///< (word, field) to the (m, stored k) that the field places
  IndexMap word;      ///< (thread, repeat, step / selectors) to the word that it loads
};

/// 16-bit results leave a wgmma kernel in chunks: by stmatrix into a warp's buffer, then by TMA.
struct StagedStore {
  static constexpr int kSlots = 8;  ///< that one stmatrix takes from each thread

  SharedTile buffer;  ///< holds one chunk
  int buffers = 0;    ///< for each warp
  int offset = 0;     ///< of the first buffer, in shared memory
  TileMap address;    ///< (thread, store) to the element of the buffer that it points at
  TileMap origin;     ///< (thread, chunk, repeat along M, repeat along N) to the chunk's corner

  [[nodiscard]] int chunkSlots() const { return buffer.rows * buffer.columns / 32; }
};

/// A run of the block order.
struct OrderSegment {
  int count = 0;
  int firstRow = 0;
  TileMap place;  ///< a position in the run, to a cluster's row (less `firstRow`) and column
};

/// In every map, `thread` counts from `options.threadOffset`. A warp, or a warpgroup, repeats the
/// instruction along M and N. A step is `options.kPack` instructions along K.
struct GemmPlan {
  GemmProblem problem;
  GemmOptions options;  ///< with every choice made
  Instruction instruction;
  WarpPartition partition;
  int repeatsM = 0;
  int repeatsN = 0;
  int steps = 0;

  TileMap accumulator;  ///< (thread, slot, repeat along M, repeat along N) to (m, n)
  int storeSlots = 1;   ///< consecutive slots that are neighbours in a row of C
  GemmOperand a;
  GemmOperand b;
  std::optional<GemmMetadata> metadata;
  std::optional<StagedStore> stagedStore;

  int stageBytes = 0;
  int barrierOffset = 0;   ///< wgmma: two 8-byte barriers a stage
  int exchangeOffset = 0;  ///< where the sums of the parts of K meet, if it is split
  int sharedBytes = 0;

  TileMap clusterPlace;  ///< a block's rank, to its row and column in the cluster
  std::vector<OrderSegment> order;

  std::vector<std::string> remarks;  ///< why a faster choice was passed over

  /// An asynchronous instruction gets a kernel in which a producer warpgroup fetches tiles by TMA,
  /// and the others only multiply. Only that kernel has clusters, and barriers in shared memory.
  [[nodiscard]] bool isWarpSpecialized() const { return instruction.isAsynchronous(); }
  /// Threads that multiply.
  [[nodiscard]] int mathThreads() const { return options.warps * problem.target.lanes; }
  /// wgmma: the warpgroup that feeds the others comes before them if the offset leaves room.
  [[nodiscard]] int firstProducerThread() const;
  [[nodiscard]] int blockThreads() const;
  /// The registers of each thread at launch, and of a multiplying thread once the others, which
  /// keep kProducerRegisters, have given theirs up.
  static constexpr int kProducerRegisters = 24;
  [[nodiscard]] int launchRegisters() const;
  [[nodiscard]] int mathRegisters() const;
  /// Clusters along M and N, and tiles along K, that cover the problem. Each part of K has as
  /// many tiles.
  [[nodiscard]] int clusterRows() const;
  [[nodiscard]] int clusterColumns() const;
  [[nodiscard]] int kTiles() const;
  [[nodiscard]] int clusterBlocks() const {
    return options.clusterM * options.clusterN * options.splitK;
  }
  [[nodiscard]] int exchangeBytes() const;
  /// The rows of a TMA box of `a` or `b`. If M or N ends within the box, it is cut short.
  [[nodiscard]] int fetchedRows(const GemmOperand& operand) const;

  /// The accumulator as one fragment. `thread` counts from the start of the block, and `slot` runs
  /// through the instruction's slots, then its repeats along N, then M. Throws Error out of range.
  [[nodiscard]] int accumulatorSlots() const;
  [[nodiscard]] TilePoint accumulatorAt(int thread, int slot) const;
  /// The same from (register, lane, warp, block), with warps counted from the offset. Empty unless
  /// the tile's sides are powers of two.
  [[nodiscard]] std::optional<Layout> accumulatorLayout() const;
};

/// Throws Error with the reason, and with what would work, if the request cannot be met.
GemmPlan planGemm(const GemmProblem& problem, const GemmOptions& options = {});

}  // namespace layoutcheck
