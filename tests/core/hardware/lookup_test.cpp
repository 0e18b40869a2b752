#include <layoutcheck/hardware/catalog.h>

#include "support/testing.h"

namespace layoutcheck {
namespace {

using testing::contains;
using testing::errorOf;

std::string titleOf(const std::string& name, const std::string& arch = "") {
  return findInstruction(name, arch).title();
}

TEST_CASE("an entry's opcode, intrinsic and builtin lead back to it") {
  for (const CatalogEntry& entry : catalogEntries()) {
    // The rest differ from these only in a number or a format.
    if (entry.family == Family::Wgmma && entry.n != 24) continue;
    if (entry.mixedFormats && (!entry.scaled || entry.aType != entry.bType)) continue;
    // One intrinsic serves all direct loads.
    if (entry.family == Family::LoadToLds) continue;
    if (entry.kind != ProductKind::None && entry.aType != entry.bType) continue;
    // The opcode of this one says too little, and descriptors_test.cpp tries its names.
    if (entry.family == Family::TensorMma || entry.repeats > 2) continue;
    const Instruction instruction = makeInstruction(entry);
    for (const std::string& name :
         {entry.name, instruction.opcode, instruction.intrinsic, instruction.builtin}) {
      if (name.empty()) continue;
      CAPTURE(name, entry.target.name);
      const auto found = findEntries(name, entry.target.name, entry.threads, entry.variant);
      REQUIRE(found.size() == 1);
      REQUIRE(found[0].title() == entry.title());
    }
  }
}

TEST_CASE("other generations' spellings are understood") {
  CHECK(titleOf("v_mfma_f32_16x16x16f16", "gfx942") == "v_mfma_f32_16x16x16_f16");
  CHECK(titleOf("v_mfma_f32_16x16x16_f16", "gfx908") == "v_mfma_f32_16x16x16f16");
  CHECK(titleOf("v_mfma_f32_32x32x8_bf16", "gfx90a") == "v_mfma_f32_32x32x8bf16_1k");
  CHECK(titleOf("v_mfma_f32_32x32x4_2b_bf16", "gfx90a") == "v_mfma_f32_32x32x4bf16_1k");
  CHECK(titleOf("v_mfma_f32_32x32x4bf16_1k", "gfx950") == "v_mfma_f32_32x32x4_2b_bf16");
  CHECK(titleOf("V_MFMA_F64_4X4X4F64", "mi300x") == "v_mfma_f64_4x4x4_4b_f64");
  CHECK(findInstruction("v_mfma_f32_32x32x4bf16", "gfx90a").blocks == 1);
}

TEST_CASE("compilers' spellings are understood") {
  CHECK(titleOf("rocdl.mfma.f32.32x32x8f16", "gfx942") == "v_mfma_f32_32x32x8_f16");
  CHECK(titleOf("llvm.amdgcn.mfma.i32.16x16x32.i8", "gfx950") == "v_mfma_i32_16x16x32_i8");
  CHECK(titleOf("llvm.amdgcn.sdot4", "gfx1100") == "sdot4");
  CHECK(titleOf("__builtin_amdgcn_wmma_f32_16x16x16_f16_w64_gfx12") ==
        "v_wmma_f32_16x16x16_f16 (wave64)");
  CHECK(titleOf("llvm.amdgcn.wmma.f16.16x16x16.f16.v8f16.v16f16", "gfx1100") ==
        "v_wmma_f16_16x16x16_f16 (wave64)");
  CHECK(titleOf("llvm.amdgcn.wmma.f16.16x16x16.f16.v8f16.v8f16", "gfx1201") ==
        "v_wmma_f16_16x16x16_f16 (wave32)");
  CHECK(titleOf("llvm.amdgcn.wmma.bf16.16x16x16.bf16.tied.v16i16.v16i16") ==
        "v_wmma_bf16_16x16x16_bf16 (wave32)");
  CHECK(titleOf("__builtin_amdgcn_wmma_f16_16x16x16_f16_tied_w64") ==
        "v_wmma_f16_16x16x16_f16 (wave64)");
  CHECK(titleOf("llvm.amdgcn.mfma.scale.f32.32x32x64.f8f6f4.v4i32.v8i32") ==
        "v_mfma_scale_f32_32x32x64_f8f6f4 (e2m1.e4m3)");
  CHECK(titleOf("llvm.nvvm.mma.m16n8k32.row.col.satfinite.s8.u8") == "mma.m16n8k32.s32.s8.u8.s32");
  CHECK(titleOf("mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32") ==
        "mma.sp.m16n8k32.f32.f16.f16.f32");
  CHECK(titleOf("ldmatrix.sync.aligned.x4.trans.m8n8.shared::cta.b16") ==
        "ldmatrix.m8n8.x4.trans.b16");
  CHECK(findInstruction("v_mfma_f32_16x16x128_f8f6f4", "", {}, "bf8.fp4").variant == "e5m2.e2m1");
}

TEST_CASE("without an architecture, the newest with that spelling is taken") {
  CHECK(findInstruction("v_mfma_f32_16x16x16f16").target.name == "gfx90a");
  CHECK(findInstruction("v_mfma_f32_16x16x16_f16").target.name == "gfx950");
  CHECK(findInstruction("mma.m16n8k8.f32.f16.f16.f32").target.name == "sm_90");
  CHECK(findInstruction("v_swmmac_f32_16x16x32_f16").lanes == 32);
  CHECK(contains(errorOf([] { titleOf("v_wmma_f32_16x16x16_f16"); }), "name the architecture"));
  CHECK(targetsWith("v_mfma_f32_16x16x8_xf32") == std::vector{findTarget("gfx942")});
  CHECK(targetsWith("nonsense").empty());
}

TEST_CASE("a failed lookup says what exists") {
  CHECK(contains(errorOf([] { titleOf("v_mfma_f32_16x16x32_f16", "gfx942"); }), "is on gfx950"));
  CHECK(contains(errorOf([] { titleOf("mma.m16n8k16.f32.f16.f16.f32", "sm_75"); }),
                 "is on sm_80, sm_86, sm_89, sm_90"));
  CHECK(contains(errorOf([] { titleOf("v_mfma_f32_16x16x8_fx32"); }),
                 "did you mean 'v_mfma_f32_16x16x8_xf32' (gfx942)"));
  CHECK(contains(errorOf([] { titleOf("stmatrix", "sm_90"); }), "stmatrix.m8n8.x1.b16"));
  CHECK(contains(errorOf([] { findInstruction("v_mfma_f32_4x4x1f32", "gfx908", 32); }),
                 "only for 64"));
  CHECK(contains(errorOf([] { findInstruction("dp4a", "", {}, "x.y"); }), "it has none"));
  CHECK(contains(errorOf([] { findInstruction("dp4a").operand("E"); }), "it has A, B, C, D"));
  CHECK(contains(errorOf([] { titleOf("dp4a", "sm_61"); }), "unknown architecture 'sm_61'"));
  for (const char* name : {"", ".", "v_", ".v8f32", "mma.", "row.col", "wgmma.m64n40k32.s32.s8.s8",
                           "mma.sync.aligned.m16n8k8.col.row.f32.f16.f16.f32"}) {
    CHECK(contains(errorOf([&] { titleOf(name); }), "unknown instruction"));
  }
}

TEST_CASE("a name with too few words, too many or a typo among them gets suggestions") {
  const auto suggests = [](const std::string& name, const std::string& first) {
    return contains(errorOf([&] { titleOf(name); }), "did you mean '" + first + "'");
  };
  CHECK(suggests("ldmatrix.x4.trans", "ldmatrix.m8n8.x4.trans.b16"));
  CHECK(suggests("MMA", "mma.m16n8k8.f16.f16.f16.f16"));
  CHECK(suggests("smfmac_i8", "v_smfmac_i32_32x32x32_i8"));
  CHECK(suggests("mma.sync.aligned.m16n8k16.col.row.f32.f16.f16.f32",
                 "mma.m16n8k16.f32.f16.f16.f32"));
  CHECK(suggests("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf61",
                 "wgmma.m64n8k16.f32.bf16.bf16"));
}

TEST_CASE("an architecture goes by several names") {
  CHECK(findTarget("sm_90a") == findTarget("H100"));
  CHECK(findTarget("gfx942:sramecc+:xnack-").version == 3);
  CHECK(findTarget("gfx1101").name == "gfx1100");
  CHECK(contains(errorOf([] { findTarget(""); }), "gfx908, gfx90a"));
}

}  // namespace
}  // namespace layoutcheck
