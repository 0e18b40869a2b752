// Blackwell's ldmatrix and stmatrix of bytes, and its narrow mma, as CuTe lays them out.
#include <cute/tensor.hpp>

using namespace cute;

constexpr int kSide = 32;
using Square = Shape<Int<kSide>, Int<kSide>>;

/// Sixteen elements of `kBits` go to the start of each 16 bytes.
template <int kBits>
__device__ void stage(const uint32_t* from, uint32_t* to) {
  constexpr int kWords = kBits / 2;
  for (int i = threadIdx.x; i < 2 * kSide * kWords; i += 32)
    to[i / kWords * 4 + i % kWords] = from[i];
}

template <class A, class B, class LoadA, class LoadB>
__device__ void multiply(const uint32_t* a, const uint32_t* b, float* c) {
  __shared__ alignas(16) uint32_t left[kSide * kSide / 4], right[kSide * kSide / 4];
  stage<sizeof_bits_v<A>>(a, left);
  stage<sizeof_bits_v<B>>(b, right);
  __syncthreads();
  using Product = SM120_16x8x32_TN<A, B, float>;
  auto mma = make_tiled_mma(Product{}, Layout<Shape<_1, _1, _1>>{}, Tile<_32, _32, _32>{});
  auto thread = mma.get_slice(threadIdx.x);
  Tensor sA = make_tensor(make_smem_ptr<uint8_t>(left), make_layout(Square{}, LayoutRight{}));
  Tensor sB = make_tensor(make_smem_ptr<uint8_t>(right), make_layout(Square{}, LayoutRight{}));
  Tensor gC =
      thread.partition_C(make_tensor(make_gmem_ptr(c), make_layout(Square{}, LayoutRight{})));
  Tensor rA = thread.partition_fragment_A(sA);
  Tensor rB = thread.partition_fragment_B(sB);
  Tensor rC = thread.make_fragment_C(gC);
  const auto load = [](auto copies, auto& from, auto& to) {
    auto mine = copies.get_slice(threadIdx.x);
    copy(copies, mine.partition_S(from), mine.retile_D(to));
  };
  load(make_tiled_copy_A(Copy_Atom<LoadA, uint8_t>{}, mma), sA, rA);
  load(make_tiled_copy_B(Copy_Atom<LoadB, uint8_t>{}, mma), sB, rB);
  fp4_shift_A(Product{}, rA);
  fp4_shift_B(Product{}, rB);
  clear(rC);
  gemm(mma, rA, rB, rC);
  copy(rC, gC);
}

extern "C" __global__ void narrow(const uint32_t* a, const uint32_t* b, float* c) {
  multiply<float_e2m1_t, float_e3m2_t, SM100_SU4_DU8x16_x4_LDSM_N, SM100_SU6_DU8x16_x2_LDSM_N>(a, b,
                                                                                               c);
}

/// Takes a tile from rows in `x` to columns in shared memory, or from those to rows in `y`.
template <class Operation, bool kStores>
__device__ void transpose(const uint8_t* x, uint8_t* y) {
  __shared__ alignas(16) uint8_t bytes[kSide * kSide];
  auto mma = make_tiled_mma(SM120_16x8x32_TN<float_e4m3_t, float_e4m3_t, float>{},
                            Layout<Shape<_1, _1, _1>>{}, Tile<_32, _32, _32>{});
  Tensor rows = mma.get_slice(threadIdx.x)
                    .partition_C(make_tensor(make_gmem_ptr(kStores ? const_cast<uint8_t*>(x) : y),
                                             make_layout(Square{}, LayoutRight{})));
  Tensor columns = make_tensor(make_smem_ptr(bytes), make_layout(Square{}));
  Tensor held = make_tensor<uint8_t>(shape(rows));
  auto copies = make_tiled_copy_C(Copy_Atom<Operation, uint8_t>{}, mma);
  auto mine = copies.get_slice(threadIdx.x);
  if constexpr (kStores) {
    copy(rows, held);
    copy(copies, mine.retile_S(held), mine.partition_D(columns));
    __syncthreads();
#pragma unroll 1
    for (int i = threadIdx.x; i < kSide * kSide; i += 32) y[i] = bytes[i];
  } else {
#pragma unroll 1
    for (int i = threadIdx.x; i < kSide * kSide; i += 32) bytes[i] = x[i];
    __syncthreads();
    copy(copies, mine.partition_S(columns), mine.retile_D(held));
    copy(held, rows);
  }
}

extern "C" __global__ void stored(const uint8_t* x, uint8_t* y) {
  transpose<SM100_U8x16_STSM_T, true>(x, y);
}

extern "C" __global__ void loaded(const uint8_t* x, uint8_t* y) {
  transpose<SM100_U8x16_LDSM_T, false>(x, y);
}
