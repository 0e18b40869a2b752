// Prints CuTe's layouts and descriptors of Blackwell's instructions, a JSON object a line.
//
//   c++ -std=c++17 -w -I CUTLASS/include -I CUDA/include -I CUDA/include/cccl record_blackwell.cpp
//   ./a.out | grep '^{' > tests/reference/instructions/blackwell.jsonl
//
// `name` is the catalog's name for the instruction. Every layout is as CuTe prints it.
#include <cute/tensor.hpp>
// These need the one above.
#include <cute/atom/copy_traits_sm100.hpp>
#include <cute/atom/mma_traits_sm100.hpp>
#include <cute/atom/mma_traits_sm120.hpp>
#include <cute/atom/mma_traits_sm120_sparse.hpp>

#include <cstdio>
#include <string>

using namespace cute;
using std::string;
using std::to_string;
using UMMA::Major;
using UMMA::TmemAllocMode;

void beginLine(const char* what, const string& name) {
  std::printf("{\"what\": \"%s\", \"name\": \"%s\"", what, name.c_str());
}
void number(const char* key, unsigned long long value) {
  std::printf(", \"%s\": %llu", key, value);
}
template <class Printed>
void field(const char* key, const Printed& layout) {
  std::printf(", \"%s\": \"", key);
  print(layout);
  std::printf("\"");
}
void endLine() { std::printf("}\n"); }

string shapeOf(int m, int n, int k) {
  return ".m" + to_string(m) + "n" + to_string(n) + "k" + to_string(k);
}

// One CTA's part of an operand, from (row, column) to an address in which lanes are `lane` apart.
template <class Fragment, int Rows, class Columns>
void inTensorMemory(const string& name, const char* operand, Columns columns, long long lane) {
  beginLine(operand, name);
  const auto tensor = Fragment::make(make_shape(make_shape(Int<Rows>{}, columns), _1{}, _1{}));
  field("layout", layout<0>(tensor));
  number("lane", lane);
  endLine();
}

template <class Operation, int Ctas, int M, int N, class Input, class Output>
void tensorProduct(const string& kind, const string& types) {
  using Traits = MMA_Traits<Operation>;
  const string name = "tcgen05.mma.cta_group::" + to_string(Ctas) + ".kind::" + kind +
                      shapeOf(M, N, Traits::K) + types;
  inTensorMemory<typename Traits::FrgTypeC, M / Ctas>(name, "D", Int<N>{}, TMEM::DP<Output>{});
  inTensorMemory<typename Traits::FrgTypeA, M / Ctas>(name, "A", Int<Traits::K>{},
                                                      TMEM::DP<Input>{});
}

template <template <class, class, class, int, int, Major, Major, UMMA::ScaleIn, UMMA::ScaleIn,
                    UMMA::Saturate>
          class Operation,
          int Ctas, int M, int N, class Input, class Output>
void floatProduct(const string& kind, const string& types) {
  tensorProduct<Operation<Input, Input, Output, M, N, Major::K, Major::K, UMMA::ScaleIn::One,
                          UMMA::ScaleIn::One, UMMA::Saturate::False>,
                Ctas, M, N, Input, Output>(kind, types);
}

template <int M, int N>
void weightStationary() {
  inTensorMemory<UMMA::tmem_frg_ws_1sm<float>, M>(
      "tcgen05.mma.ws.cta_group::1.kind::f16" + shapeOf(M, N, 16) + ".f32.f16.f16", "D", Int<N>{},
      TMEM::DP<float>{});
}

// CuTe counts the metadata by dense K, and gives each step of it one unit.
template <class Input, int K, int M, bool Stationary>
void metadata(const string& kind, const string& types) {
  using Fragment = conditional_t<Stationary, UMMA::tmem_e_frg_ws<Input>, UMMA::tmem_e_frg<Input>>;
  beginLine("metadata", string("tcgen05.mma") + (Stationary ? ".ws" : "") +
                            ".sp.cta_group::1.kind::" + kind + shapeOf(M, 64, K) + types);
  field("layout",
        layout<0>(Fragment::make(make_shape(make_shape(Int<M>{}, Int<K>{}), _1{}, _1{}))));
  const int halfBitsPerUnit = sizeof_bits_v<Input> == 32 ? 4 : sizeof_bits_v<Input> == 4 ? 1 : 2;
  number("lane", 2LL * TMEM::DP_b{} / halfBitsPerUnit);
  endLine();
}

// From (line and copy, byte along K) to a byte's address. The first byte is a selector's.
template <int Lines, bool OfA>
void scales() {
  beginLine(OfA ? "scale_A" : "scale_B", to_string(Lines));
  const auto all = UMMA::tmem_sf_frg<cutlass::float_ue8m0_t, 32, 1, OfA>::make(
      make_shape(make_shape(Int<Lines>{}, make_shape(_32{}, _1{})), _1{}, _12{}));
  field("layout", make_layout(layout<0, 0>(all), layout<2>(all)));
  number("lane", TMEM::DP<uint8_t>{});
  endLine();
}

template <class Operation>
void beginCopy(const char* what, const string& name) {
  using Traits = Copy_Traits<Operation>;
  beginLine(what, name);
  field("source", typename Traits::SrcLayout{});
  field("destination", typename Traits::DstLayout{});
}
template <class Operation>
void tensorCopy(const char* what, const string& name) {
  beginCopy<Operation>(what, name);
  field("address", typename Copy_Traits<Operation>::ValID{});
  number("lane", TMEM::DP_b{});
  endLine();
}
template <class Operation>
void matrixCopy(const string& name) {
  beginCopy<Operation>("matrix", name);
  endLine();
}

#define ACCESS(CUTE, PTX, N)                                                                \
  tensorCopy<SM100_TMEM_LOAD_##CUTE##N##x>("access", "tcgen05.ld." PTX ".x" #N ".b32");     \
  tensorCopy<SM100_TMEM_STORE_##CUTE##N##x>("access", "tcgen05.st." PTX ".x" #N ".b32");    \
  tensorCopy<SM100_TMEM_LOAD_##CUTE##N##x_16b>("access",                                    \
                                               "tcgen05.ld." PTX ".x" #N ".pack::16b.b32"); \
  tensorCopy<SM100_TMEM_STORE_##CUTE##N##x_16b>("access",                                   \
                                                "tcgen05.st." PTX ".x" #N ".unpack::16b.b32");
#define ACCESSES(CUTE, PTX, MOST) \
  ACCESS(CUTE, PTX, 1) ACCESS(CUTE, PTX, 2) ACCESS(CUTE, PTX, 8) ACCESS(CUTE, PTX, MOST)
#define COPIES(CUTE, PTX)                                                        \
  tensorCopy<SM100_UTCCP_##CUTE##_1cta>("copy", "tcgen05.cp.cta_group::1." PTX); \
  tensorCopy<SM100_UTCCP_##CUTE##_2cta>("copy", "tcgen05.cp.cta_group::2." PTX);

template <class Operation, bool Sparse, bool Scaled>
void narrowProduct(const string& name) {
  using Traits = MMA_Traits<Operation>;
  beginLine("mma", name);
  field("A", typename Traits::ALayout{});
  field("B", typename Traits::BLayout{});
  field("D", typename Traits::CLayout{});
  if constexpr (Sparse) field("metadata", typename Traits::ELayout{});
  if constexpr (Scaled) {
    field("scale_A", typename Traits::SFALayout{});
    field("scale_B", typename Traits::SFBLayout{});
    number("elements_per_scale", Traits::SFVecSize);
  }
  endLine();
}

template <class Descriptor>
void described(const string& name, Descriptor descriptor, const char* set = "") {
  beginLine("descriptor", name);
  number("bits", descriptor.desc_);
  std::printf(", \"set\": \"%s\"", set);
  endLine();
}

// A tile of atoms, and the descriptor that CuTe makes for it.
template <class Type, Major Order, int Lines, int K, class Atom>
void tile(const string& name, Atom atom) {
  constexpr int kWide = K > size<1>(Atom{}) ? K : size<1>(Atom{});
  const auto whole = tile_to_shape(atom, Shape<Int<Lines>, Int<kWide>>{});
  const auto tensor = make_tensor(make_smem_ptr(static_cast<Type*>(nullptr)), whole);
  const auto descriptor = UMMA::make_umma_desc<Order>(
      local_tile(tensor, Shape<Int<Lines>, Int<K>>{}, make_coord(0, 0)));
  std::printf("\n");  // CuTe complains that the host has no shared memory.
  beginLine("tile", name);
  field("atom", atom);
  field("layout", whole);
  number("k", K);
  number("bits", descriptor.desc_);
  endLine();
}

template <class Type>
void tiles() {
  constexpr int kBits = sizeof_bits_v<Type>;
  constexpr int kK = 256 / kBits;
  const auto name = [](const char* form) {
    return string("tcgen05.smem.") + form + ".b" + to_string(kBits);
  };
  tile<Type, Major::K, 32, kK>(name("k_major.inter"), UMMA::Layout_K_INTER_Atom<Type>{});
  tile<Type, Major::K, 32, kK>(name("k_major.sw32"), UMMA::Layout_K_SW32_Atom<Type>{});
  tile<Type, Major::K, 32, kK>(name("k_major.sw64"), UMMA::Layout_K_SW64_Atom<Type>{});
  tile<Type, Major::K, 32, kK>(name("k_major.sw128"), UMMA::Layout_K_SW128_Atom<Type>{});
  if constexpr (kBits == 32) {
    tile<Type, Major::MN, 128, kK>(name("mn_major.sw128_32b"),
                                   UMMA::Layout_MN_SW128_32B_Atom<Type>{});
  } else {
    tile<Type, Major::MN, 64, kK>(name("mn_major.inter"), UMMA::Layout_MN_INTER_Atom<Type>{});
    tile<Type, Major::MN, 64, kK>(name("mn_major.sw32"), UMMA::Layout_MN_SW32_Atom<Type>{});
    tile<Type, Major::MN, 128, kK>(name("mn_major.sw64"), UMMA::Layout_MN_SW64_Atom<Type>{});
    tile<Type, Major::MN, 256, kK>(name("mn_major.sw128"), UMMA::Layout_MN_SW128_Atom<Type>{});
  }
}

using E4M3 = float_e4m3_t;
using E5M2 = float_e5m2_t;
using E2M3 = float_e2m3_t;
using E3M2 = float_e3m2_t;
using E2M1 = float_e2m1_t;
using PaddedE2M1 = cutlass::detail::float_e2m1_unpacksmem_t;
using E8M0 = cutlass::float_ue8m0_t;
using UE4M3 = cutlass::float_ue4m3_t;

void products() {
  floatProduct<SM100_MMA_F16BF16_TS, 1, 64, 24, half_t, float>("f16", ".f32.f16.f16");
  floatProduct<SM100_MMA_F16BF16_TS, 1, 128, 256, half_t, half_t>("f16", ".f16.f16.f16");
  floatProduct<SM100_MMA_F16BF16_2x1SM_TS, 2, 128, 96, bfloat16_t, float>("f16", ".f32.bf16.bf16");
  floatProduct<SM100_MMA_F16BF16_2x1SM_TS, 2, 256, 64, half_t, float>("f16", ".f32.f16.f16");
  floatProduct<SM100_MMA_TF32_TS, 1, 128, 48, tfloat32_t, float>("tf32", ".f32.tf32.tf32");
  floatProduct<SM100_MMA_TF32_2x1SM_TS, 2, 128, 256, tfloat32_t, float>("tf32", ".f32.tf32.tf32");
  floatProduct<SM100_MMA_F8F6F4_TS, 1, 64, 128, E4M3, float>("f8f6f4", ".f32.e4m3.e4m3");
  floatProduct<SM100_MMA_F8F6F4_2x1SM_TS, 2, 256, 32, E5M2, float>("f8f6f4", ".f32.e5m2.e5m2");
  floatProduct<SM100_MMA_S8_TS, 1, 128, 32, int8_t, int32_t>("i8", ".s32.s8.s8");
  weightStationary<32, 64>();
  weightStationary<32, 256>();
  weightStationary<64, 128>();
  weightStationary<128, 64>();

  metadata<half_t, 32, 128, false>("f16", ".f32.f16.f16");
  metadata<tfloat32_t, 16, 128, false>("tf32", ".f32.tf32.tf32");
  metadata<uint8_t, 64, 128, false>("f8f6f4", ".f32.e2m1.e4m3");
  metadata<E2M1, 128, 128, false>("mxf4.block_scale", ".f32.e2m1.e2m1.ue8m0");
  metadata<half_t, 32, 64, true>("f16", ".f32.f16.f16");
  metadata<half_t, 32, 32, true>("f16", ".f32.f16.f16");
  metadata<tfloat32_t, 16, 32, true>("tf32", ".f32.tf32.tf32");
  metadata<uint8_t, 64, 64, true>("i8", ".s32.s8.s8");
  metadata<uint8_t, 64, 32, true>("i8", ".s32.s8.s8");
  scales<128, true>();
  scales<128, false>();
  scales<256, false>();
}

void copies() {
  ACCESSES(32dp32b, "32x32b", 128)
  ACCESSES(16dp64b, "16x64b", 128)
  ACCESSES(16dp128b, "16x128b", 64)
  ACCESSES(16dp256b, "16x256b", 32)
  ACCESSES(16dp32b, "16x32bx2", 128)
  COPIES(128dp256bit, "128x256b")
  COPIES(128dp128bit, "128x128b")
  COPIES(4dp256bit, "4x256b")
  COPIES(4x32dp128bit, "32x128b.warpx4")
  COPIES(2x64dp128bitlw0213, "64x128b.warpx2::02_13")
  COPIES(2x64dp128bitlw0123, "64x128b.warpx2::01_23")
  matrixCopy<SM100_U8x8_LDSM_T>("ldmatrix.m16n16.x1.trans.b8");
  matrixCopy<SM100_U8x16_LDSM_T>("ldmatrix.m16n16.x2.trans.b8");
  matrixCopy<SM100_SU4_DU8x16_x1_LDSM_N>("ldmatrix.m8n16.x1.b8x16.b4x16_p64");
  matrixCopy<SM100_SU4_DU8x16_x2_LDSM_N>("ldmatrix.m8n16.x2.b8x16.b4x16_p64");
  matrixCopy<SM100_SU4_DU8x16_x4_LDSM_N>("ldmatrix.m8n16.x4.b8x16.b4x16_p64");
  matrixCopy<SM100_SU6_DU8x16_x1_LDSM_N>("ldmatrix.m8n16.x1.b8x16.b6x16_p32");
  matrixCopy<SM100_SU6_DU8x16_x2_LDSM_N>("ldmatrix.m8n16.x2.b8x16.b6x16_p32");
  matrixCopy<SM100_SU6_DU8x16_x4_LDSM_N>("ldmatrix.m8n16.x4.b8x16.b6x16_p32");
  matrixCopy<SM100_U8x4_STSM_T>("stmatrix.m16n8.x1.trans.b8");
  matrixCopy<SM100_U8x8_STSM_T>("stmatrix.m16n8.x2.trans.b8");
  matrixCopy<SM100_U8x16_STSM_T>("stmatrix.m16n8.x4.trans.b8");
}

// These names have their qualifiers in CuTe's order.
void narrowProducts() {
  namespace scaled = SM120::BLOCKSCALED;
  narrowProduct<SM120_16x8x32_TN<E2M1, E3M2, float>, false, false>(
      "mma.sync.aligned.kind::f8f6f4.m16n8k32.row.col.f32.e2m1.e3m2.f32");
  narrowProduct<SM120_16x8x32_TN<E4M3, E2M3, half_t>, false, false>(
      "mma.sync.aligned.kind::f8f6f4.m16n8k32.row.col.f16.e4m3.e2m3.f16");
  narrowProduct<scaled::SM120_16x8x32_TN_VS<E5M2, E2M1, float, E8M0, 32>, false, true>(
      "mma.sync.aligned.kind::mxf8f6f4.block_scale.scale_vec::1X.m16n8k32.row.col.f32.e5m2.e2m1."
      "f32.ue8m0");
  narrowProduct<scaled::SM120_16x8x64_TN_VS<E2M1, E2M1, float, E8M0, 32>, false, true>(
      "mma.sync.aligned.kind::mxf4nvf4.block_scale.scale_vec::2X.m16n8k64.row.col.f32.e2m1.e2m1."
      "f32.ue8m0");
  narrowProduct<scaled::SM120_16x8x64_TN_VS<E2M1, E2M1, float, UE4M3, 16>, false, true>(
      "mma.sync.aligned.kind::mxf4nvf4.block_scale.scale_vec::4X.m16n8k64.row.col.f32.e2m1.e2m1."
      "f32.ue4m3");
  narrowProduct<SM120::SPARSE::SM120_SPARSE_16x8x64_TN<E2M3, E2M1, float>, true, false>(
      "mma.sync.aligned.kind::f8f6f4.sp::ordered_metadata.m16n8k64.row.col.f32.e2m3.e2m1.f32");
  narrowProduct<scaled::SPARSE::SM120_SPARSE_16x8x64_TN_VS<E4M3, E4M3, float, E8M0, 64>, true,
                true>(
      "mma.sync.aligned.kind::mxf8f6f4.sp::ordered_metadata.block_scale.scale_vec::1X.m16n8k64.row."
      "col.f32.e4m3.e4m3.f32.ue8m0");
  narrowProduct<scaled::SPARSE::SM120_SPARSE_16x8x128_TN_VS<E2M1, E2M1, float, E8M0, 64>, true,
                true>(
      "mma.sync.aligned.kind::mxf4.sp::ordered_metadata.block_scale.scale_vec::2X.m16n8k128.row."
      "col.f32.e2m1.e2m1.f32.ue8m0");
  narrowProduct<scaled::SPARSE::SM120_SPARSE_16x8x128_TN_VS<E2M1, E2M1, float, UE4M3, 32>, true,
                true>(
      "mma.sync.aligned.kind::mxf4nvf4.sp::ordered_metadata.block_scale.scale_vec::4X.m16n8k128."
      "row.col.f32.e2m1.e2m1.f32.ue4m3");
}

void descriptors() {
  using UMMA::make_instr_desc;
  using UMMA::make_instr_desc_block_scaled;
  constexpr Major K = Major::K, MN = Major::MN;
  constexpr UMMA::ScaleIn One = UMMA::ScaleIn::One, Neg = UMMA::ScaleIn::Neg;
  constexpr UMMA::Saturate Wraps = UMMA::Saturate::False;
  const string one = "tcgen05.mma.cta_group::1.kind::", two = "tcgen05.mma.cta_group::2.kind::";
  described(one + "f16.m64n24k16.f16.f16.f16",
            make_instr_desc<half_t, half_t, half_t, 64, 24, MN, K>(), "transposeA");
  described(two + "f16.m256n256k16.f32.bf16.bf16",
            make_instr_desc<bfloat16_t, bfloat16_t, float, 256, 256, K, MN>(), "transposeB");
  described(one + "tf32.m128n8k8.f32.tf32.tf32",
            make_instr_desc<tfloat32_t, tfloat32_t, float, 128, 8, K, K, Neg>(), "negateA");
  described(one + "f8f6f4.m128n40k32.f32.e5m2.e2m3",
            make_instr_desc<E5M2, E2M3, float, 128, 40, K, K, One, Neg>(), "negateB");
  described(one + "f8f6f4.m128n40k32.f16.e3m2.e2m1",
            make_instr_desc<E3M2, PaddedE2M1, half_t, 128, 40, K, K>());
  described(
      two + "i8.m128n96k32.s32.u8.s8",
      make_instr_desc<uint8_t, int8_t, int32_t, 128, 96, K, K, One, One, UMMA::Saturate::True>(),
      "saturates");
  described("tcgen05.mma.ws.cta_group::1.kind::f16.m32n64k16.f32.f16.f16",
            make_instr_desc<half_t, half_t, float, 32, 64, K, K, One, One, Wraps, false,
                            UMMA::MaxShift::MaxShift16>(),
            "mostShift=16");
  auto sparse = make_instr_desc<half_t, half_t, float, 128, 64, K, K, One, One, Wraps, true>();
  sparse.sparse_id2_ = 1;
  described("tcgen05.mma.sp.cta_group::1.kind::f16.m128n64k32.f32.f16.f16", sparse,
            "sparsitySelector=1");

  auto mixed = make_instr_desc_block_scaled<E4M3, PaddedE2M1, float, E8M0, 128, 192, K, K>();
  mixed.a_sf_id_ = 3;
  described(one + "mxf8f6f4.block_scale.block32.m128n192k32.f32.e4m3.e2m1.ue8m0", mixed,
            "scaleByteA=3");
  auto pairs = make_instr_desc_block_scaled<E2M1, E2M1, float, E8M0, 256, 128, K, K>();
  pairs.b_sf_id_ = 2;
  described(two + "mxf4.block_scale.block32.m256n128k64.f32.e2m1.e2m1.ue8m0", pairs,
            "scaleByteB=2");
  auto longer = make_instr_desc_block_scaled<E2M1, E2M1, float, UE4M3, 256, 256, K, K>();
  longer.k_size_ = 1;
  described(two + "mxf4nvf4.block_scale.block16.m256n256k96.f32.e2m1.e2m1.ue4m3", longer);
  described(
      "tcgen05.mma.sp.cta_group::1.kind::mxf4nvf4.block_scale.block16.m128n16k128.f32.e2m1.e2m1."
      "ue4m3",
      make_instr_desc_block_scaled<E2M1, E2M1, float, UE4M3, 128, 16, K, K, One, One, true>());
}

int main() {
  products();
  copies();
  narrowProducts();
  descriptors();
  tiles<uint8_t>();
  tiles<half_t>();
  tiles<tfloat32_t>();
}
