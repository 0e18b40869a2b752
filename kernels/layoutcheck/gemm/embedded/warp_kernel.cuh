
// All threads copy a tile of A or B into a stage. What lies outside the matrix becomes zero.
template <class Operand>
__device__ __forceinline__ void fetchTile(u8* stage, const u8* matrix, u32 firstMn, u32 kTile) {
  const Place corner = Operand::corner(firstMn, kTile);
#pragma unroll
  for (u32 first = 0; first < Operand::kBoxes; first += kThreads) {
    const u32 box = first + threadIdx.x;
    if (first + kThreads > Operand::kBoxes && box >= Operand::kBoxes) break;
    const Place inTile = Operand::boxOrigin(box, 0);
    const Place at = corner + inTile;
    const bool inside = at.row < Operand::kRows && at.column < Operand::kColumns;
    const u32 left = inside ? (Operand::kColumns - at.column) * kElementBytes : 0;
    copyAsync<Operand::kBoxBytes>(
        stage + Operand::kOffset + Operand::offset(inTile),
        inside ? matrix + at.row * Operand::kPitch + at.column * kElementBytes : matrix,
        left < Operand::kBoxBytes ? left : Operand::kBoxBytes);
  }
}

// Fills the slots of one read from consecutive elements.
template <int Bytes>
__device__ __forceinline__ void readVector(u32* fragment, int read, const u8* from) {
  if constexpr (Bytes >= 4) {
    struct alignas(Bytes) Vector {
      u32 words[Bytes / 4];
    };
    const Vector loaded = *reinterpret_cast<const Vector*>(from);
#pragma unroll
    for (int word = 0; word < Bytes / 4; ++word) fragment[read * Bytes / 4 + word] = loaded.words[word];
  } else {
    const u32 bits = Bytes == 2 ? *reinterpret_cast<const u16*>(from) : *from;
    fragment[read * Bytes / 4] |= bits << read * Bytes % 4 * 8;
  }
}

template <class Operand>
struct Fragment {
  u32 words[kKPack * Operand::kRegisters] = {};

  __device__ __forceinline__ void load(const u8* stage, u32 thread, int repeat, int step) {
#pragma unroll
    for (int read = 0; read < Operand::kReads; ++read) {
      const u8* from =
          stage + Operand::kOffset + Operand::offset(Operand::address(thread, read, repeat, step));
      if constexpr (Operand::kByMatrix) Operand::loadMatrices(words + read * Operand::kReadBytes / 4, from);
      else readVector<Operand::kReadBytes>(words, read, from);
    }
  }
};

__device__ __forceinline__ void multiplyStage(Accumulators& sums, const u8* stage, u32 thread) {
  Indices indices;
  indices.load(stage, thread);
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    Fragment<A> a[kRepeatsM];
#pragma unroll
    for (int i = 0; i < kRepeatsM; ++i) a[i].load(stage, thread, i, step);
#pragma unroll
    for (int j = 0; j < kRepeatsN; ++j) {
      Fragment<B> b;
      b.load(stage, thread, j, step);
#pragma unroll
      for (int pack = 0; pack < kKPack; ++pack) {
#pragma unroll
        for (int i = 0; i < kRepeatsM; ++i)
          multiply(sums.of[i][j], a[i].words + pack * A::kRegisters, b.words + pack * B::kRegisters,
                   indices.of[i][step / kSelectors], step % kSelectors);
      }
    }
  }
}

// A block computes one tile of C, and copies kStages - 1 tiles along K ahead of its multiplies.
extern "C" __global__ void __launch_bounds__(kThreads)
gemm(const u8* a, const u8* b, const u8* metadata, u8* c) {
  const Place place = orderPlace(blockIdx.x);
  const Place tile = {place.row * kTileM, place.column * kTileN};
  const bool multiplies = static_cast<int>(threadIdx.x) >= kFirstMathThread;
  const u32 thread = threadIdx.x - kFirstMathThread;

  const auto stageOf = [](u32 kTile) { return dynamicShared() + kTile % kStages * kStageBytes; };
  const auto fetch = [&](u32 kTile) {
    if (kTile < kKTiles) {
      fetchTile<A>(stageOf(kTile), a, tile.row, kTile);
      fetchTile<B>(stageOf(kTile), b, tile.column, kTile);
      for (int at = 16 * threadIdx.x; at < kMetadataBytes; at += 16 * kThreads)
        copyAsync<16>(stageOf(kTile) + kMetadataOffset + at, metadataBlock(metadata, tile, kTile) + at, 16);
    }
    commitCopies();
  };

  for (int kTile = 0; kTile < kStages - 1; ++kTile) fetch(kTile);
  Accumulators sums;
  if (multiplies) startAccumulators(sums, {c, kM}, tile, thread);
#pragma unroll 1
  for (u32 kTile = 0; kTile < kKTiles; ++kTile) {
    // Past the barrier, this tile has arrived and no warp still reads the one before.
    if constexpr (kStages > 1) awaitCopies<kStages - 2>();
    __syncthreads();
    fetch(kTile + kStages - 1);
    if constexpr (kStages == 1) {
      awaitCopies<0>();
      __syncthreads();
    }
    if (multiplies) multiplyStage(sums, stageOf(kTile), thread);
  }
  if (multiplies) storeAccumulators(sums, {c, kM}, tile, thread);
}
