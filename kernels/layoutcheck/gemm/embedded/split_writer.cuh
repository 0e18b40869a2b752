
// The blocks of a cluster have each summed a part of K. Each owns some of the accumulators, gets
// the others' sums of those, and adds them in the order of K, so every run gives the same result.
struct Writer {
  static constexpr bool kUsesMap = false;
  static constexpr int kGroupsPerAtom = kRegisters / 4;
  static constexpr int kGroups = kRepeatsM * kRepeatsN * kGroupsPerAtom;
  static constexpr int kOwnGroups = (kGroups + kSplitK - 1) / kSplitK;

  const TensorMap& map;
  u32 thread, firstThread;

  __device__ __forceinline__ u32 offset(u32 part, int group) const {
    return kExchangeOffset + ((part * kOwnGroups + group % kOwnGroups) * kMathThreads + thread) * 16;
  }

  __device__ __forceinline__ void take(Accumulators& sums, Result c, Place tile) {
    const u32 me = partOfK();
    const auto registersOf = [&](int group) {
      const int atom = group / kGroupsPerAtom;
      return sums.of[atom / kRepeatsN][atom % kRepeatsN] + group % kGroupsPerAtom * 4;
    };
    if constexpr (kClusterM * kClusterN == 1) awaitCluster();
    // A warp's rows that lie below C are nobody's concern.
    const bool isInside = tile.row + accumulatorPlace(firstThread, 0, 0, 0).row < c.rows;
#pragma unroll
    for (int group = 0; group < kGroups; ++group)
      if (isInside && group / kOwnGroups != me)
        storeAt(sharedAddress(dynamicShared()) + offset(me, group),
                group / kOwnGroups * kClusterM * kClusterN + blockIdx.x % (kClusterM * kClusterN),
                registersOf(group));
    publishInCluster();
    if (!isInside) return;
    struct __align__(16) Group {
      Register of[4];
    };
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      if (group / kOwnGroups != me) continue;
      Group total = {};
#pragma unroll
      for (int part = 0; part < kSplitK; ++part) {
        const Register* own = registersOf(group);
        Group more = {own[0], own[1], own[2], own[3]};
        if (part != me) more = *reinterpret_cast<const Group*>(dynamicShared() + offset(part, group));
#pragma unroll
        for (int i = 0; i < 4; ++i) total.of[i] += more.of[i];
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) registersOf(group)[i] = total.of[i];
      storeAccumulators(sums, c, tile, thread, 4 * group, 4 * group + 4);
    }
  }
  __device__ __forceinline__ void sendHeld(int, int) {}
  __device__ __forceinline__ void finish() {}
};
