// Ordinary HIP, with its host code. y[row] is the sum of that row of x, times `factor`.
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include <cstdio>

constexpr int kThreads = 128;

template <class Value>
__device__ Value waveSum(Value value) {
  for (int distance = warpSize / 2; distance > 0; distance /= 2) value += SHUFFLE(value, distance);
  return value;
}

__global__ void __launch_bounds__(kThreads)
    rowSums(const __half* x, float* y, int columns, float factor) {
  __shared__ float ofWave[kThreads / 32];
  float sum = 0;
  for (int i = threadIdx.x; i < columns; i += blockDim.x)
    sum += __half2float(x[blockIdx.x * columns + i]);
  sum = waveSum(sum);
  if (threadIdx.x % warpSize == 0) ofWave[threadIdx.x / warpSize] = sum;
#ifndef NO_BARRIER
  __syncthreads();
#endif
  if (threadIdx.x != 0) return;
  for (int wave = 1; wave < kThreads / warpSize; ++wave) sum += ofWave[wave];
  y[blockIdx.x] = factor * sum;
}

__global__ void gates(const float4* x, float2* y, int count) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const float4 four = x[i];
    y[i] = make_float2(tanhf(four.x) * four.y, fmaxf(four.z, 0) + expf(four.w));
  }
}

// Each group of 16 lanes gets its running sums, less the group's first element.
__global__ void scans(const int* x, int* y) {
  assert(blockDim.x % 16 == 0);
  int sum = x[hipThreadIdx_x];
  for (int distance = 1; distance < 16; distance *= 2) {
    const int before = __shfl_up(sum, distance, 16);
    if (threadIdx.x % 16 >= distance) sum += before;
  }
  y[threadIdx.x] = sum - __shfl(sum, 0, 16);
}

int main() {
  __half* x = nullptr;
  float* y = nullptr;
  if (hipMalloc(&x, 1200) != hipSuccess || hipMalloc(&y, 12) != hipSuccess) return 1;
  rowSums<<<3, kThreads>>>(x, y, 200, 2);
  hipLaunchKernelGGL(rowSums, dim3(3), dim3(kThreads), 0, 0, x, y, 200, 2);
  std::puts(hipGetErrorString(hipDeviceSynchronize()));
}
