
#ifdef __FLT16_MANT_DIG__
using Half = _Float16;
#else
using Half = __fp16;
#endif

__device__ __forceinline__ u32 toF16Pair(float low, float high) {
  const Half pair[2] = {static_cast<Half>(low), static_cast<Half>(high)};
  u32 bits;
  __builtin_memcpy(&bits, pair, 4);
  return bits;
}
// To nearest, ties to even.
__device__ __forceinline__ u32 toBf16(float value) {
  const u32 bits = bitCast<u32>(value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
__device__ __forceinline__ u32 toBf16Pair(float low, float high) {
  return toBf16(low) | toBf16(high) << 16;
}
__device__ __forceinline__ float fromF16(u16 bits) {
  Half value;
  __builtin_memcpy(&value, &bits, 2);
  return value;
}

// Copies the first `valid` of `Bytes` bytes, and writes zeros for the rest. Here it is synchronous.
template <int Bytes>
__device__ __forceinline__ void copyAsync(u8* to, const u8* from, int valid) {
  if (valid == Bytes) {
    __builtin_memcpy(__builtin_assume_aligned(to, Bytes), __builtin_assume_aligned(from, Bytes), Bytes);
  } else {
#pragma unroll 1
    for (int i = 0; i < Bytes; ++i) to[i] = i < valid ? from[i] : 0;
  }
}
__device__ __forceinline__ void commitCopies() {}
template <int Pending>
__device__ __forceinline__ void awaitCopies() {}
