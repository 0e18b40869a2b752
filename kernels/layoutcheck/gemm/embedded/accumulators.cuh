
constexpr int kAllSlots = kRepeatsM * kRepeatsN * kSlots;

struct Result {
  u8* data;
  u32 rows;
};

struct Accumulators {
  Register of[kRepeatsM][kRepeatsN][kRegisters];
};

// Slots `slot` and `slot + 1` of an instruction's result, as two 16-bit elements of C.
__device__ __forceinline__ u32 packedPair(const Register* d, int slot) {
  if constexpr (kHalfAccumulator) return d[slot / 2];
  return kBf16Result ? toBf16Pair(d[slot], d[slot + 1]) : toF16Pair(d[slot], d[slot + 1]);
}

// Calls visit(registers, slot, address in C, columns left in that row) for every `Stride`th slot
// that falls inside C, of those from `first` up to `last` of all instructions.
template <int Stride, class Visit>
__device__ __forceinline__ void visitResults(Accumulators& sums, Result c, Place tile, u32 thread,
                                             int first, int last, Visit visit) {
#pragma unroll
  for (int i = 0; i < kRepeatsM; ++i) {
#pragma unroll
    for (int j = 0; j < kRepeatsN; ++j) {
#pragma unroll
      for (int slot = 0; slot < kSlots; slot += Stride) {
        const int number = (i * kRepeatsN + j) * kSlots + slot;
        if (number < first || number >= last) continue;
        const Place at = tile + accumulatorPlace(thread, slot, i, j);
        if (at.row < c.rows && at.column < kN)
          visit(sums.of[i][j], slot, c.data + at.row * kPitchC + at.column * kResultBytes, kN - at.column);
      }
    }
  }
}

__device__ __forceinline__ void startAccumulators(Accumulators& sums, Result c, Place tile, u32 thread) {
  sums = {};
  if constexpr (!kClearAccumulator) {
    visitResults<1>(sums, c, tile, thread, 0, kAllSlots, [](Register* d, int slot, const u8* from, u32) {
      if constexpr (kResultBytes == 4) {
        d[slot] = *reinterpret_cast<const Register*>(from);
      } else {
        const u32 bits = *reinterpret_cast<const u16*>(from);
        if constexpr (kHalfAccumulator) d[slot / 2] += bits << slot % 2 * 16;
        else d[slot] = kBf16Result ? bitCast<float>(bits << 16) : fromF16(bits);
      }
    });
  }
}

__device__ __forceinline__ void storeAccumulators(Accumulators& sums, Result c, Place tile, u32 thread,
                                                  int first = 0, int last = kAllSlots) {
  visitResults<kStoreSlots>(sums, c, tile, thread, first, last, [](Register* d, int slot, u8* to, u32 left) {
    const bool pair = kStoreSlots == 2 && (kN % 2 == 0 || left >= 2);
    if constexpr (kResultBytes == 4) {
      if (pair) *reinterpret_cast<uint2*>(to) = {bitCast<u32>(d[slot]), bitCast<u32>(d[slot | 1])};
      else *reinterpret_cast<Register*>(to) = d[slot];
    } else {
      const u32 bits = packedPair(d, slot & ~1);
      if (pair) *reinterpret_cast<u32*>(to) = bits;
      else *reinterpret_cast<u16*>(to) = bits >> slot % 2 * 16;
    }
  });
}

// A thread's metadata for one stage.
struct Indices {
  u32 of[kRepeatsM][kSteps / kSelectors];

  __device__ __forceinline__ void load(const u8* stage, u32 thread) {
    const u32* words = reinterpret_cast<const u32*>(stage + kMetadataOffset);
#pragma unroll
    for (int i = 0; i < kRepeatsM; ++i) {
#pragma unroll
      for (int run = 0; run < kSteps / kSelectors; ++run)
        of[i][run] = kSparse ? words[metadataWord(thread, i, run)] : 0;
    }
  }
};

__device__ __forceinline__ const u8* metadataBlock(const u8* metadata, Place tile, u32 kTile) {
  return metadata + (u64{tile.row / kTileM} * kKTiles + kTile) * kMetadataBytes;
}
