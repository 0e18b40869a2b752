
struct __align__(64) TensorMap {
  u64 opaque[16];
};

__device__ __forceinline__ void initBarrier(u32 barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}
__device__ __forceinline__ void publishBarriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}
// Returns once the barrier's phase of this parity is over.
__device__ __forceinline__ void awaitBarrier(u32 barrier, u32 parity) {
  asm volatile(
      "{ .reg .pred over;\n"
      "retry: mbarrier.try_wait.parity.shared::cta.b64 over, [%0], %1;\n"
      "@!over bra retry; }" ::"r"(barrier), "r"(parity) : "memory");
}
__device__ __forceinline__ void arrive(u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}
__device__ __forceinline__ void arriveExpecting(u32 barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}
// Arrives at the barrier of the cluster's block `rank`.
__device__ __forceinline__ void arriveAt(u32 barrier, u32 rank) {
  asm volatile(
      "{ .reg .b32 remote;\n"
      "mapa.shared::cluster.u32 remote, %0, %1;\n"
      "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(barrier), "r"(rank) : "memory");
}
// These order no memory but what publishBarriers has released.
__device__ __forceinline__ void arriveInCluster() {
  asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}
__device__ __forceinline__ void awaitCluster() { asm volatile("barrier.cluster.wait;" ::: "memory"); }
// Stores four registers in the shared memory of the cluster's block `rank`.
template <class Word>
__device__ __forceinline__ void storeAt(u32 to, u32 rank, const Word* words) {
  asm volatile(
      "{ .reg .b32 remote;\n"
      "mapa.shared::cluster.u32 remote, %0, %1;\n"
      "st.shared::cluster.v4.b32 [remote], {%2, %3, %4, %5}; }" ::"r"(to), "r"(rank),
      "r"(bitCast<u32>(words[0])), "r"(bitCast<u32>(words[1])), "r"(bitCast<u32>(words[2])),
      "r"(bitCast<u32>(words[3])) : "memory");
}
// All threads of the cluster that have not left meet, and then see each other's stores.
__device__ __forceinline__ void publishInCluster() {
  asm volatile("barrier.cluster.arrive.release; barrier.cluster.wait.acquire;" ::: "memory");
}
// A block may set itself up as soon as the last kernel's have left. This waits for their writes.
__device__ __forceinline__ void awaitEarlierKernel() {
  asm volatile("griddepcontrol.wait;" ::: "memory");
}
// True in one lane of the warp. The compiler then keeps that lane's values in uniform registers.
__device__ __forceinline__ bool electOne() {
  u32 elected;
  asm volatile("{ .reg .pred one; elect.sync _|one, 0xffffffff; selp.b32 %0, 1, 0, one; }"
               : "=r"(elected));
  return elected;
}

__device__ __forceinline__ void prefetchMap(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}
// A multicast lands in each block whose rank is in `blocks`, and counts at each one's barrier.
template <bool Multicast>
__device__ __forceinline__ void loadBox(u32 to, const TensorMap& map, int row, int column,
                                        u32 barrier, u16 blocks) {
  if constexpr (Multicast) {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to), "l"(&map), "r"(column),
        "r"(row), "r"(barrier), "h"(blocks) : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3}], [%4];" ::"r"(to), "l"(&map), "r"(column), "r"(row), "r"(barrier)
        : "memory");
  }
}
__device__ __forceinline__ void loadBytes(u32 to, const u8* from, int bytes, u32 barrier) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
               ::"r"(to), "l"(from), "r"(bytes), "r"(barrier) : "memory");
}
__device__ __forceinline__ void fenceGlobalAsyncProxy() {
  asm volatile("fence.proxy.async.global;" ::: "memory");
}
__device__ __forceinline__ void storeBox(const TensorMap& map, int row, int column, u32 from) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
               ::"l"(&map), "r"(column), "r"(row), "r"(from) : "memory");
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}
// Returns once all but this thread's latest `Pending` boxes have left shared memory.
template <int Pending>
__device__ __forceinline__ void awaitStores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

template <int Registers>
__device__ __forceinline__ void lowerRegisters() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}
template <int Registers>
__device__ __forceinline__ void raiseRegisters() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}
