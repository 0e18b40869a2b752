
// Each thread stores its results from its registers.
struct Writer {
  static constexpr bool kUsesMap = false;
  const TensorMap& map;
  u32 thread, firstThread;

  __device__ __forceinline__ void take(Accumulators& sums, Result c, Place tile) {
    storeAccumulators(sums, c, tile, thread);
  }
  __device__ __forceinline__ void sendHeld(int, int) {}
  __device__ __forceinline__ void finish() {}
};
