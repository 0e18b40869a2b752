// y is x times its transpose, for x of n by n. A block of 32x32 threads makes a tile of y.
#ifndef PLACE
#define PLACE row * 32 + column
#endif

__device__ float& at(float* tile, int row, int column) { return tile[PLACE]; }

extern "C" __global__ void covariance(const float* x, float* y, int n) {
  __shared__ float left[32 * 32], right[32 * 32];
  const int row = threadIdx.y, column = threadIdx.x;
  const int i = 32 * blockIdx.y + row, j = 32 * blockIdx.x + column;
  float sum = 0;
  for (int start = 0; start < n; start += 32) {
    left[32 * row + column] = x[i * n + start + column];
    at(right, row, column) = x[(32 * blockIdx.x + row) * n + start + column];
    __syncthreads();
    for (int k = 0; k < 32; ++k) sum += left[32 * row + k] * at(right, column, k);
    __syncthreads();
  }
  y[i * n + j] = sum;
}
