// Kernels as people write them, for comparing counts with Nsight Compute's. Each takes 16,384
// floats in x and y, and the numbers (7 * i * i + i) % 64 in `index`. A comment gives its launch.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#define KERNEL(name) \
  extern "C" __global__ void name(const float* x, float* y, const int* index, int n)

template <int Pitch>
__device__ void transposeTile(const float* x, float* y, int n) {
  __shared__ float tile[32][Pitch];
  int top = 32 * blockIdx.y, left = 32 * blockIdx.x, lane = threadIdx.x;
  for (int i = threadIdx.y; i < 32; i += 8)
    if (top + i < n && left + lane < n) tile[i][lane] = x[(top + i) * n + left + lane];
  __syncthreads();
  for (int i = threadIdx.y; i < 32; i += 8)
    if (left + i < n && top + lane < n) y[(left + i) * n + top + lane] = tile[lane][i];
}
// grid 3x3, block 32x8, n 75
KERNEL(ragged_transpose) { transposeTile<32>(x, y, n); }
// grid 2x2, block 32x8, n 61
KERNEL(even_padding) { transposeTile<34>(x, y, n); }

// grid 2, block 384, n 700
KERNEL(points) {
  __shared__ float3 staged[384];
  int t = threadIdx.x, i = 384 * blockIdx.x + t;
  staged[t] = i < n ? reinterpret_cast<const float3*>(x)[i] : float3{};
  __syncthreads();
  float3 p = staged[(2 * t) % 384];
  if (i < n) y[i] = p.x * p.y + p.z;
}

// grid 4, block 96, n 3
KERNEL(strided_copy) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i + n] = x[n * i] + x[i + 1];
}

// grid 2, block 256, n 0
KERNEL(interleaved_sum) {
  __shared__ float part[256];
  int t = threadIdx.x;
  part[t] = x[256 * blockIdx.x + t];
  __syncthreads();
#pragma unroll 1
  for (int s = 1; s < 256; s *= 2) {
    if (2 * s * t < 256) part[2 * s * t] += part[2 * s * t + s];
    __syncthreads();
  }
  if (t == 0) y[blockIdx.x] = part[0];
}

// grid 2, block 16x16, n 18
KERNEL(stencil) {
  __shared__ float halo[18][18];
  int tx = threadIdx.x, ty = threadIdx.y;
  for (int i = 16 * ty + tx; i < 18 * 18; i += 256)
    halo[i / 18][i % 18] = x[324 * blockIdx.x + i / 18 * n + i % 18];
  __syncthreads();
  y[256 * blockIdx.x + 16 * ty + tx] =
      halo[ty][tx + 1] + halo[ty + 2][tx + 1] + halo[ty + 1][tx] + halo[ty + 1][tx + 2];
}

// grid 1, block 16x8, n 0
KERNEL(doubles) {
  __shared__ double tile[16][24];
  int tx = threadIdx.x, ty = threadIdx.y;
  for (int i = ty; i < 16; i += 8) tile[i][tx] = x[16 * i + tx];
  __syncthreads();
  for (int i = ty; i < 16; i += 8) reinterpret_cast<double*>(y)[16 * i + tx] = tile[tx][i];
}

// grid 1, block 128, n 100
KERNEL(wide_rows) {
  __shared__ float4 rows[128][6];
  int t = threadIdx.x;
  for (int i = 0; i < 6; ++i) rows[t][i] = reinterpret_cast<const float4*>(x)[6 * t + i];
  __syncthreads();
  for (int i = 0; i < 6; ++i)
    if (t < n) reinterpret_cast<float4*>(y)[128 * i + t] = rows[t / 2][(i + t / 32) % 6];
}

// grid 1, block 192, n 0
KERNEL(halves) {
  __shared__ __half tile[32][192];
  int t = threadIdx.x;
  for (int i = 0; i < 32; ++i) tile[i][t] = __float2half(x[192 * i + t]);
  __syncthreads();
  for (int i = 0; i < 32; ++i) y[192 * i + t] = __half2float(tile[t % 32][t / 32 + 6 * i]);
}

// grid 2, block 128, n 500
KERNEL(histogram) {
  __shared__ unsigned bins[64];
  int t = threadIdx.x;
  if (t < 64) bins[t] = 0;
  __syncthreads();
  for (int i = 128 * blockIdx.x + t; i < n; i += 256) atomicAdd(&bins[index[i]], i);
  __syncthreads();
  if (t < 64) atomicAdd(reinterpret_cast<unsigned*>(y) + t, bins[t]);
}

// grid 2, block 128, n 0
KERNEL(scatter_add) {
  int i = 128 * blockIdx.x + threadIdx.x;
  atomicAdd(y + 3 * index[i], x[index[i + 1]]);
}

// grid 2x2, block 32x32, n 64
KERNEL(tiled_product) {
  __shared__ float a[32][32], b[32][32];
  int tx = threadIdx.x, ty = threadIdx.y, row = 32 * blockIdx.y + ty, column = 32 * blockIdx.x + tx;
  float sum = 0;
  for (int k0 = 0; k0 < n; k0 += 32) {
    a[ty][tx] = x[row * n + k0 + tx];
    b[ty][tx] = x[n * n + (k0 + ty) * n + column];
    __syncthreads();
    for (int k = 0; k < 32; ++k) sum += a[ty][k] * b[k][tx];
    __syncthreads();
  }
  y[row * n + column] = sum;
}

template <int Pitch>
__device__ void productOfRows(const float* x, float* y, int n) {
  __shared__ float a[16][Pitch], b[16][Pitch];
  int tx = threadIdx.x, ty = threadIdx.y;
  float sum = 0;
  for (int k0 = 0; k0 < n; k0 += 16) {
    a[ty][tx] = x[ty * n + k0 + tx];
    b[ty][tx] = x[(16 + ty) * n + k0 + tx];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += a[ty][k] * b[tx][k];
    __syncthreads();
  }
  y[16 * ty + tx] = sum;
}
// grid 1, block 16x16, n 48
KERNEL(row_product_16) { productOfRows<16>(x, y, n); }
// grid 1, block 16x16, n 48
KERNEL(row_product_17) { productOfRows<17>(x, y, n); }
// grid 1, block 16x16, n 48
KERNEL(row_product_18) { productOfRows<18>(x, y, n); }

// grid 1, block 256, n 16
KERNEL(register_tiles) {
  __shared__ float a[8][128], b[8][128];
  int t = threadIdx.x, row = t / 16 * 8, column = t % 16 * 8;
  float sum[8][8] = {};
  for (int k0 = 0; k0 < n; k0 += 8) {
    for (int i = 0; i < 4; ++i) {
      a[t % 2 * 4 + i][t / 2] = x[t / 2 * n + k0 + t % 2 * 4 + i];
      b[t / 32][t % 32 * 4 + i] = x[4096 + (k0 + t / 32) * 128 + t % 32 * 4 + i];
    }
    __syncthreads();
    for (int k = 0; k < 8; ++k)
      for (int i = 0; i < 8; ++i)
        for (int j = 0; j < 8; ++j) sum[i][j] += a[k][row + i] * b[k][column + j];
    __syncthreads();
  }
  for (int i = 0; i < 8; ++i)
    for (int j = 0; j < 8; ++j) y[(row + i) * 128 + column + j] = sum[i][j];
}

// grid 1, block 128, n 0
KERNEL(matrix_copies) {
  __shared__ __align__(128) __half from[64][64], to[64][48];
  int t = threadIdx.x, lane = t % 32, row = t / 32 * 16 + lane % 16;
  for (int i = t; i < 512; i += 128)
    __pipeline_memcpy_async(&from[i / 8][i % 8 * 8], x + 4 * i, 16);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  for (int k = lane / 16 * 8; k < 48; k += 16) {
    unsigned r[4];
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(unsigned(__cvta_generic_to_shared(&from[row][k]))));
    asm volatile(
        "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%4], {%0, %1, %2, %3};" ::"r"(r[0]),
        "r"(r[1]), "r"(r[2]), "r"(r[3]), "r"(unsigned(__cvta_generic_to_shared(&to[row][k]))));
  }
  __syncthreads();
  for (int i = t; i < 384; i += 128)
    reinterpret_cast<float4*>(y)[i] = reinterpret_cast<float4*>(to)[i];
}

// grid 1, block 128, n 36
KERNEL(padded_copies) {
  __shared__ __align__(128) float stage[2][32][20];
  int t = threadIdx.x;
  for (int s = 0; s < 2; ++s)
    __pipeline_memcpy_async(&stage[s][t / 4][t % 4 * 4], x + t / 4 * n + 16 * s + t % 4 * 4, 16);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  y[t] = stage[0][t % 32][t / 32] + stage[1][t % 32][t / 32];
}

// grid 1, block 64, n 0
KERNEL(fragments) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) __half a[32][64];
  __shared__ __align__(32) float c[32][32];
  int t = threadIdx.x, top = t / 32 * 16;
  for (int i = 0; i < 32; ++i) a[i][t] = __float2half(x[64 * i + t]);
  __syncthreads();
  for (int left = 0; left < 32; left += 16) {
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0);
    for (int k = 0; k < 64; k += 16) {
      fragment<matrix_a, 16, 16, 16, __half, row_major> p;
      fragment<matrix_b, 16, 16, 16, __half, col_major> q;
      load_matrix_sync(p, &a[top][k], 64);
      load_matrix_sync(q, &a[left][k], 64);
      mma_sync(sum, p, q, sum);
    }
    store_matrix_sync(&c[top][left], sum, 32, mem_row_major);
    __syncthreads();
  }
  for (int i = t; i < 1024; i += 64) y[i] = c[i / 32][i % 32];
}
