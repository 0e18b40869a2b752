
// The blocks of a cluster that have one part of K, and share their loads.
constexpr int kClusterBlocks = kClusterM * kClusterN;

// The rank of the first of those.
__device__ __forceinline__ u32 firstSharer() { return partOfK() * kClusterBlocks; }

// A position in the ring of stages. Each stage has a barrier that says it is full, which TMA
// completes, and one that says it is empty, at which the consumer warps that it feeds arrive.
struct Ring {
  u32 base = sharedAddress(dynamicShared());
  u32 index = 0;
  u32 parity = 0;

  __device__ __forceinline__ u32 stage() const { return base + index * kStageBytes; }
  __device__ __forceinline__ u32 full() const { return base + kBarrierOffset + 16 * index; }
  __device__ __forceinline__ u32 empty() const { return full() + 8; }
  __device__ __forceinline__ void advance() {
    if (++index == kStages) index = 0, parity ^= 1;
  }
};

// The grid is persistent: its clusters take the positions of the block order in turn. If K is
// split, each has one position.
template <class Visit>
__device__ __forceinline__ void forEachTile(u32 rows, Visit visit) {
  const Place me = clusterPlace(blockIdx.x % kClusterBlocks);
  const u32 clusterRows = (rows + kClusterM * kTileM - 1) / (kClusterM * kTileM);
#pragma unroll 1
  for (u32 position = blockIdx.x / (kClusterBlocks * kSplitK); position < clusterRows * kClusterColumns;
       position += gridDim.x / kClusterBlocks) {
    const Place place = orderPlace(position, clusterRows);
    visit(Place{(place.row * kClusterM + me.row) * kTileM,
                (place.column * kClusterN + me.column) * kTileN});
    if constexpr (kSplitK > 1) break;
  }
}

template <class Operand>
__device__ __forceinline__ void fetchPart(const Ring& ring, const TensorMap& map, Place corner,
                                          u32 part, u16 blocks) {
#pragma unroll
  for (int box = 0; box < Operand::kBoxes; ++box) {
    const Place inTile = Operand::boxOrigin(box, part);
    const Place at = corner + inTile;
    loadBox<(Operand::kParts > 1)>(ring.stage() + Operand::kOffset + Operand::offset(inTile), map,
                                   at.row, at.column, ring.full(), blocks);
  }
}

// One thread feeds the ring. Blocks in a row of the cluster share A, and those in a column share B.
// Each fetches its own metadata, which threads read: see freeStage.
__device__ __forceinline__ void produce(const TensorMap& a, const TensorMap& b, const u8* metadata,
                                        u32 rows) {
  const Place me = clusterPlace(blockIdx.x % kClusterBlocks);
  u16 myRow = 0, myColumn = 0;
  for (int rank = 0; rank < kClusterBlocks; ++rank) {
    myRow |= (clusterPlace(rank).row == me.row) << (firstSharer() + rank);
    myColumn |= (clusterPlace(rank).column == me.column) << (firstSharer() + rank);
  }
  Ring ring;
  forEachTile(rows, [&](Place tile) {
#pragma unroll 1
    for (u32 turn = 0; turn < kOwnKTiles; ++turn, ring.advance()) {
      const u32 kTile = partOfK() * kOwnKTiles + turn;
      awaitBarrier(ring.empty(), ring.parity ^ 1);
      arriveExpecting(ring.full(), A::kFetchedBytes + B::kFetchedBytes + kMetadataBytes);
      fetchPart<A>(ring, a, A::corner(tile.row, kTile), me.column, myRow);
      fetchPart<B>(ring, b, B::corner(tile.column, kTile), me.row, myColumn);
      if constexpr (kSparse)
        loadBytes(ring.stage() + kMetadataOffset, metadataBlock(metadata, tile, kTile),
                  kMetadataBytes, ring.full());
    }
  });
  // An arrival at a block that has left is a fault, so this one stays until the last has come.
  if constexpr (kClusterBlocks > 1) {
#pragma unroll 1
    for (int stage = 0; stage < kStages; ++stage, ring.advance())
      awaitBarrier(ring.empty(), ring.parity ^ 1);
  }
}

__device__ __forceinline__ void pinAccumulators(Accumulators& sums) {
#pragma unroll
  for (int atom = 0; atom < kRepeatsM * kRepeatsN; ++atom)
    pinRegisters(sums.of[atom / kRepeatsN][atom % kRepeatsN]);
}

template <class Operand>
__device__ __forceinline__ u64 descriptor(u32 stage, u32 thread, int repeat, int step) {
  // In a cluster, the high bits of a shared address name the block.
  const u32 start = (stage & 0x3ffff) / 16 + (Operand::kOffset + Operand::start(thread, repeat, step)) / 16;
  return Operand::kDescriptor >> 32 << 32 | (static_cast<u32>(Operand::kDescriptor) + start);
}

__device__ __forceinline__ void issueStage(Accumulators& sums, const Indices& indices, u32 stage,
                                           u32 firstThread, bool accumulate) {
  wgmmaFence();
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
#pragma unroll
    for (int i = 0; i < kRepeatsM; ++i) {
#pragma unroll
      for (int j = 0; j < kRepeatsN; ++j)
        multiply(sums.of[i][j], descriptor<A>(stage, firstThread, i, step),
                 descriptor<B>(stage, firstThread, j, step), indices.of[i][step / kSelectors],
                 step % kSelectors, accumulate || step > 0);
    }
  }
  wgmmaCommit();
}

// Whether that block's producer writes this block's stages: those in its row and its column do.
__device__ __forceinline__ bool feedsMe(u32 rank) {
  if constexpr (kClusterM == 1 || kClusterN == 1) return rank < kClusterBlocks;
  const Place me = clusterPlace(blockIdx.x % kClusterBlocks), other = clusterPlace(rank);
  return rank < kClusterBlocks && (other.row == me.row || other.column == me.column);
}

// One lane speaks for the warp in each block that feeds it. At any other block, nothing would keep
// its arrival from falling into the phase before. Lanes that have read metadata speak for themselves
// in their own block, since compute-sanitizer follows no order through a third thread.
constexpr int kWarpArrivals = kClusterM + kClusterN - 1 + (kSparse ? 31 : 0);
__device__ __forceinline__ void freeStage(u32 empty, u32 lane) {
  // Threads have read the metadata through the generic proxy, and a bulk copy will overwrite it.
  if constexpr (kSparse) fenceAsyncProxy();
  __syncwarp();
  if constexpr (kSparse) arrive(empty);
  if (feedsMe(lane) && !(kSparse && lane == blockIdx.x % kClusterBlocks))
    arriveAt(empty, firstSharer() + lane);
}

__device__ __forceinline__ void consume(const TensorMap& mapC, Result c, u32 firstThread) {
  const u32 lane = threadIdx.x % 32;
  const u32 thread = firstThread + lane;
  Writer writer{mapC, thread, firstThread};
  Ring ring;
  Accumulators sums = {};
  forEachTile(c.rows, [&](Place tile) {
    if (!kClearAccumulator && partOfK() == 0) startAccumulators(sums, c, tile, thread);
    pinAccumulators(sums);
    u32 lastEmpty = 0;
    // Issues this stage's instructions, then waits for the last one's and frees that stage.
    const auto consumeStage = [&](u32 kTile, Indices& indices) {
      awaitBarrier(ring.full(), ring.parity);
      indices.load(dynamicShared() + ring.index * kStageBytes, thread);
      issueStage(sums, indices, ring.stage(), firstThread, !kClearAccumulator || kTile > 0);
      wgmmaWait<1>();
      if (kTile > 0) freeStage(lastEmpty, lane);
      lastEmpty = ring.empty();
      ring.advance();
      writer.sendHeld(kTile, kTile + 1);
    };
    // An instruction in flight still needs its metadata, so two sets of registers take turns.
    Indices even, odd;
#pragma unroll 1
    for (u32 kTile = 0; kTile + 1 < kOwnKTiles; kTile += 2) {
      consumeStage(kTile, even);
      consumeStage(kTile + 1, odd);
    }
    if constexpr (kOwnKTiles % 2 == 1) consumeStage(kOwnKTiles - 1, even);
    wgmmaWait<0>();
    pinAccumulators(sums);
    freeStage(lastEmpty, lane);
    writer.take(sums, c, tile);
  });
  writer.finish();
}

extern "C" __global__ void __launch_bounds__(kThreads, 1) __cluster_dims__(kClusterBlocks * kSplitK, 1, 1)
gemm(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
     const __grid_constant__ TensorMap mapC, const u8* metadata, u8* c ROWS_PARAMETER) {
  if (threadIdx.x == kFirstProducerThread) {
    prefetchMap(a);
    prefetchMap(b);
    if constexpr (Writer::kUsesMap) prefetchMap(mapC);
    for (Ring ring; ring.parity == 0; ring.advance()) {
      initBarrier(ring.full(), 1);
      initBarrier(ring.empty(), kWarpArrivals * kMathThreads / 32);
    }
    publishBarriers();
  }
  __syncthreads();
  // Blocks that only exchange their sums need not know before then that the others have started.
  if constexpr (kClusterBlocks * kSplitK > 1) arriveInCluster();
  if constexpr (kClusterBlocks > 1) awaitCluster();
  awaitEarlierKernel();

  // The shuffle tells the compiler that roles and descriptors are the same in all lanes.
  const u32 warpStart = __shfl_sync(~0u, threadIdx.x / 32, 0) * 32;
  if (warpStart - kFirstMathThread >= kMathThreads) {
    if constexpr (kMovesRegisters) lowerRegisters<kProducerRegisters>();
    if (warpStart == kFirstProducerThread && electOne()) produce(a, b, metadata, ROWS);
    if constexpr (kClusterBlocks == 1 && kSplitK > 1) awaitCluster();
  } else {
    if constexpr (kMovesRegisters) raiseRegisters<kMathRegisters>();
    consume(mapC, {c, ROWS}, warpStart - kFirstMathThread);
  }
}
