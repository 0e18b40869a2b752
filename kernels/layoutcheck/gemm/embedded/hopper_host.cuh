
// Hopper's barriers and TMA for one block on the host, after PTX's description. Copies are instant.
#define __cluster_dims__(...)

struct __align__(64) TensorMap {
  u8* data;
  u64 rows, rowBytes, pitch, elementBytes, boxRows, boxRowBytes;
  u64 unused[9];
};

struct Barrier {
  u32 parity : 1, arrivals : 15, pending : 16;
  int bytes;
};

inline Barrier& barrierAt(u32 address) { return *reinterpret_cast<Barrier*>(dynamicShared() + address); }
inline void countAt(u32 address, int arrivals, int bytes) {
  Barrier& barrier = barrierAt(address);
  barrier.pending -= arrivals;
  barrier.bytes += bytes;
  if (barrier.pending == 0 && barrier.bytes == 0) {
    barrier.parity ^= 1;
    barrier.pending = barrier.arrivals;
  }
  host::progressed = true;
}

inline void initBarrier(u32 barrier, int arrivals) { barrierAt(barrier) = {0, u32(arrivals), u32(arrivals), 0}; }
inline void publishBarriers() {}
inline void awaitBarrier(u32 barrier, u32 parity) {
  while (barrierAt(barrier).parity == parity) swapcontext(&host::fibers[host::thread], &host::scheduler);
  host::progressed = true;
}
inline void arrive(u32 barrier) { countAt(barrier, 1, 0); }
inline void arriveExpecting(u32 barrier, int bytes) { countAt(barrier, 1, bytes); }
inline void arriveAt(u32 barrier, u32) { countAt(barrier, 1, 0); }
inline void arriveInCluster() {}
inline void awaitCluster() {}
inline void awaitEarlierKernel() {}
inline bool electOne() { return threadIdx.x % 32 == 0; }

// Calls move(shared byte, global byte or null) for each byte of a box.
template <class Move>
void visitBox(const TensorMap& map, u64 row, u64 column, u32 address, Move move) {
  for (u64 at = 0; at < map.boxRows * map.boxRowBytes; ++at) {
    const u64 y = row + at / map.boxRowBytes, x = column * map.elementBytes + at % map.boxRowBytes;
    const u64 plain = address + at;
    move(dynamicShared()[plain ^ (plain >> 7) % (map.boxRowBytes / 16) << 4],
         y < map.rows && x < map.rowBytes ? map.data + y * map.pitch + x : nullptr);
  }
}

inline void prefetchMap(const TensorMap&) {}
template <bool Multicast>
void loadBox(u32 to, const TensorMap& map, int row, int column, u32 barrier, u16) {
  visitBox(map, row, column, to, [](u8& shared, const u8* global) { shared = global ? *global : 0; });
  countAt(barrier, 0, -int(map.boxRows * map.boxRowBytes));
}
inline void loadBytes(u32 to, const u8* from, int bytes, u32 barrier) {
  memcpy(dynamicShared() + to, from, bytes);
  countAt(barrier, 0, -bytes);
}
inline void fenceGlobalAsyncProxy() {}
inline void storeBox(const TensorMap& map, int row, int column, u32 from) {
  // As measured on an H100: a store clips a row only at a multiple of 16 bytes.
  TensorMap written = map;
  written.rowBytes = (map.rowBytes + 15) / 16 * 16;
  visitBox(written, row, column, from, [](u8 shared, u8* global) { if (global) *global = shared; });
}
template <int Pending>
void awaitStores() {}
template <int Registers>
void lowerRegisters() {}
template <int Registers>
void raiseRegisters() {}
