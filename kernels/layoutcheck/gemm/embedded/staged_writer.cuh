
// A warp's results leave in chunks, through its own buffers. As many as registers allow are held
// back, and leave one by one while the next tile is being multiplied.
struct Writer {
  static constexpr bool kUsesMap = true;
  static constexpr int kChunksPerAtom = kSlots / C::kChunkSlots;
  static constexpr int kChunks = kRepeatsM * kRepeatsN * kChunksPerAtom;
  static constexpr int kWords = C::kChunkSlots / 2;
  static constexpr int kHeld = kSpareRegisters / kWords < kChunks ? kSpareRegisters / kWords : kChunks;
  static constexpr int kFirstHeld = kChunks - kHeld;

  const TensorMap& map;
  u32 thread, firstThread;
  u32 sent = 0;
  bool holding = false;
  Place tile = {};
  u32 held[kHeld > 0 ? kHeld : 1][kWords];

  __device__ __forceinline__ void send(int chunk, u32* words) {
    const u32 buffer = sharedAddress(dynamicShared()) + C::kOffset +
                       (firstThread / 32 * C::kBuffers + sent++ % C::kBuffers) * C::kBytes;
    if (thread == firstThread) awaitStores<C::kBuffers - 1>();
    __syncwarp();
#pragma unroll
    for (int store = 0; store < kWords / 4; ++store)
      stmatrixC(words + 4 * store, buffer + C::offset(C::address(thread, store)));
    fenceAsyncProxy();
    __syncwarp();
    const int atom = chunk / kChunksPerAtom;
    const Place at =
        tile + C::origin(firstThread, chunk % kChunksPerAtom, atom / kRepeatsN, atom % kRepeatsN);
    if (thread == firstThread) storeBox(map, at.row, at.column, buffer);
  }

  __device__ __forceinline__ void take(Accumulators& sums, Result c, Place finished) {
    sendHeld(kKTiles, kChunks);
    tile = finished;
    // TMA writes whole 16-byte pieces, so it would overrun a row that ends inside one.
    holding = kN % 8 == 0 || tile.column + kTileN <= kN;
    if (!holding) return storeAccumulators(sums, c, tile, thread);
    // Threads have read these elements of C through the generic proxy, and TMA will overwrite them.
    if constexpr (!kClearAccumulator) fenceGlobalAsyncProxy();
#pragma unroll
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      const int atom = chunk / kChunksPerAtom;
      u32 now[kWords];
      u32* words = chunk < kFirstHeld ? now : held[chunk - kFirstHeld];
#pragma unroll
      for (int word = 0; word < kWords; ++word)
        words[word] = packedPair(sums.of[atom / kRepeatsN][atom % kRepeatsN],
                                 chunk % kChunksPerAtom * C::kChunkSlots + 2 * word);
      if (chunk < kFirstHeld) send(chunk, now);
    }
  }

  // Those from `first` up to `last`. Registers can only be indexed by constants.
  __device__ __forceinline__ void sendHeld(int first, int last) {
    if (!holding || first >= kHeld) return;
#pragma unroll
    for (int index = 0; index < kHeld; ++index)
      if (index >= first && index < last) send(kFirstHeld + index, held[index]);
  }

  __device__ __forceinline__ void finish() {
    sendHeld(0, kChunks);
    if (thread == firstThread) awaitStores<0>();
  }
};
