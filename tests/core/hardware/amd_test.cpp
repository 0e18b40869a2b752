// gfx1250's products and AMD's loads, against formulas written out from other sources than the
// catalog's own.
#include <layoutcheck/hardware/amd_loads.h>
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/sparsity.h>

#include <functional>
#include <set>

#include "support/testing.h"

namespace layoutcheck {
namespace {

using testing::contains;
using testing::errorOf;

void checkHolders(const Operand& operand, const std::function<Holder(int, int)>& holderOf) {
  CAPTURE(operand.name);
  int wrong = 0;
  for (int row = 0; row < operand.rows(); ++row)
    for (int column = 0; column < operand.columns(); ++column)
      wrong += operand.holders({row, column}) != std::vector{holderOf(row, column)};
  CHECK(wrong == 0);
}

/// In the guide's tables, lanes 0 to 15 and 16 to 31 take turns at `run` values of K.
Holder inTurns(int line, int k, int run) {
  return {line % 16 + k / run % 2 * 16, line / 16 * 64 + k / (2 * run) * run + k % run};
}

void checkSources(const char* name, const char* arch,
                  const std::function<Holder(int, int)>& expected) {
  CAPTURE(name, arch);
  const Instruction load = findInstruction(name, arch);
  int wrong = 0;
  load.destination().forEachSlot([&](int lane, int slot, const Cell&) {
    wrong += sourceOf(load, lane, slot) != expected(lane, slot);
  });
  CHECK(wrong == 0);
}

TEST_CASE("gfx1250's dense operands lie as the tables of the CDNA5 guide have them") {
  const auto check = [](const char* name, const char* variant, int runOfA, int runOfB) {
    CAPTURE(name, variant);
    const Instruction wmma = findInstruction(name, "gfx1250", {}, variant);
    checkHolders(wmma.a(), [&](int m, int k) { return inTurns(m, k, runOfA); });
    checkHolders(wmma.b(), [&](int k, int n) { return inTurns(n, k, runOfB); });
    checkHolders(wmma.d(), [](int m, int n) {
      return Holder{n + m / 8 % 2 * 16, m / 16 * 8 + m % 8};
    });
    CHECK(wmma.d().slotBits == wmma.d().bits);
  };
  check("v_wmma_f32_16x16x4_f32", "", 2, 2);
  check("v_wmma_f16_16x16x32_f16", "", 8, 8);
  check("v_wmma_bf16f32_16x16x32_bf16", "", 8, 8);
  check("v_wmma_i32_16x16x64_iu8", "", 8, 8);
  check("v_wmma_f32_16x16x128_fp8_bf8", "", 8, 8);
  check("v_wmma_f32_16x16x128_f8f6f4", "e4m3.e2m1", 16, 32);
  check("v_wmma_scale16_f32_16x16x128_f8f6f4", "e3m2.e5m2", 32, 16);
  check("v_wmma_scale_f32_32x16x128_f4", "", 32, 32);
  // The guide's 41 but for one sparse form, and the two without scales that it names elsewhere.
  std::set<std::string> names;
  for (const CatalogEntry& entry : catalogEntries(findTarget("gfx1250"), Family::Wmma))
    names.insert(entry.name);
  CHECK(names.size() == 23 + 14 + 4 - 1 + 2);
}

TEST_CASE("on gfx1250 a lane holds all scales of its row or column") {
  for (const char* name :
       {"v_wmma_scale_f32_16x16x128_f8f6f4", "v_wmma_scale16_f32_32x16x128_f4"}) {
    const Instruction wmma = findInstruction(name);
    checkHolders(wmma.operand("scale_A"), [](int m, int group) { return Holder{m, group}; });
    checkHolders(wmma.operand("scale_B"), [](int group, int n) { return Holder{n, group}; });
    CHECK(wmma.operand("scale_B").registers() == (contains(name, "scale16") ? 2 : 1));
  }
}

// AMD's hip-fpsan found on a device which registers meet, and numbers K in its own way.
TEST_CASE("gfx1250's sparse forms pair A, B and the indices as AMD's measurements do") {
  for (const char* name : {"v_swmmac_f32_16x16x64_f16", "v_swmmac_f16_16x16x128_bf8_fp8"}) {
    const Instruction wmma = findInstruction(name);
    const int half = wmma.a().slots / 2;
    int wrong = 0;
    wmma.a().forEachSlot([&](int lane, int slot, const Cell& cell) {
      const Holder index{lane % 16 + slot / half * 16, lane / 16 * half + slot % half};
      wrong += wmma.operand("metadata").holder({cell.row, cell.column}) != index;
      for (int place = 0; place < 4; ++place)
        wrong += wmma.b().holder({cell.column / 2 * 4 + place, 0}) !=
                 Holder{lane / 16 * 16, slot / 2 * 4 + place};
    });
    CHECK(wrong == 0);
    CHECK(wmma.sparsity->selectors == 1);
  }
}

TEST_CASE("indices of two registers are packed and unpacked") {
  const Instruction wmma = findInstruction("v_swmmac_i32_16x16x128_iu8");
  std::vector<std::uint8_t> indices;
  for (int group = 0; group < 16 * 32; ++group) indices.insert(indices.end(), {0, 1});
  indices[3 * 64 + 51] = 3;
  const std::vector<std::uint32_t> words = packMetadata(wmma, indices);
  REQUIRE(words.size() == 64);
  CHECK(words[2 * 19] == 0x4444'4444);
  CHECK(words[2 * 19 + 1] == 0x4444'44c4);
  CHECK(unpackMetadata(wmma, words) == indices);
}

TEST_CASE("gfx950's transposing loads are the copy atoms of AMD's FlyDSL") {
  for (const auto& [name, each] : {std::pair("ds_read_b64_tr_b16", 4),
                                   {"ds_read_b64_tr_b8", 8},
                                   {"ds_read_b96_tr_b6", 16},
                                   {"ds_read_b64_tr_b4", 16}}) {
    checkSources(name, "gfx950", [count = each](int lane, int slot) {
      const int element = 16 * slot + lane % 16;
      return Holder{lane / 16 * 16 + element / count, element % count};
    });
  }
}

TEST_CASE("gfx1250's transposing loads follow the guide's figure, and TensileLite for 6 bits") {
  for (const std::string memory : {"ds", "global"}) {
    checkSources((memory + "_load_tr16_b128").c_str(), "gfx1250", [](int lane, int slot) {
      return Holder{lane / 8 * 8 + slot, lane % 8};
    });
    checkSources((memory + "_load_tr8_b64").c_str(), "gfx1250", [](int lane, int slot) {
      return Holder{lane / 16 * 16 + slot / 4 * 8 + lane / 8 % 2 * 4 + slot % 4, lane % 8};
    });
    checkSources((memory + "_load_tr6_b96").c_str(), "gfx1250", [](int lane, int slot) {
      return Holder{slot / 4 * 8 + lane / 16 * 4 + slot % 4, lane % 16};
    });
    checkSources((memory + "_load_tr4_b64").c_str(), "gfx1250", [](int lane, int slot) {
      return Holder{slot / 8 * 16 + lane / 16 * 8 + slot % 8, lane % 16};
    });
  }
  checkSources("global_load_tr_b128", "gfx1201", [](int lane, int slot) {
    return Holder{lane / 8 * 8 + slot, lane % 8};
  });
}

TEST_CASE("direct loads give each lane a word or four of LDS") {
  const Target cdna4 = findTarget("gfx950");
  for (const int bytes : {1, 2, 4}) CHECK(directLoadPitch(cdna4, bytes) == 4);
  for (const int bytes : {12, 16}) CHECK(directLoadPitch(cdna4, bytes) == 16);
  CHECK(!directLoadPitch(cdna4, 8));
  CHECK(!directLoadPitch(findTarget("gfx942"), 16));
  CHECK(!directLoadPitch(findTarget("gfx1250"), 4));
}

TEST_CASE("the new entries go by LLVM's and Clang's names") {
  const auto nameOf = [](const char* name, const char* arch = "") {
    return findInstruction(name, arch).title();
  };
  CHECK(nameOf("llvm.amdgcn.ds.read.tr16.b64.v4bf16") == "ds_read_b64_tr_b16");
  CHECK(nameOf("__builtin_amdgcn_ds_read_tr6_b96_v3i32") == "ds_read_b96_tr_b6");
  CHECK(nameOf("__builtin_amdgcn_ds_load_tr16_b128_v8f16") == "ds_load_tr16_b128");
  CHECK(nameOf("llvm.amdgcn.global.load.tr.b64.v2i32", "gfx1250") == "global_load_tr8_b64");
  CHECK(nameOf("rocdl.global.load.tr.b64", "gfx1201") == "global_load_tr_b64");
  CHECK(nameOf("global_load_lds_sbyte") == "global_load_lds_ubyte");
  CHECK(nameOf("llvm.amdgcn.wmma.f32.16x16x32.f16.v8f32.v16f16") == "v_wmma_f32_16x16x32_f16");
  CHECK(nameOf("llvm.amdgcn.wmma.scale.f32.16x16x128.f8f6f4.v8f32.v16i32.v8i32") ==
        "v_wmma_scale_f32_16x16x128_f8f6f4 (e4m3.e2m1)");
  CHECK(nameOf("llvm.amdgcn.swmmac.f32.16x16x128.fp8.bf8.v8f32.v8i32.v16i32.i64") ==
        "v_swmmac_f32_16x16x128_fp8_bf8");
  // That is the form for waves of 64, which the catalog lacks.
  CHECK(contains(errorOf([&] { nameOf("llvm.amdgcn.global.load.tr.b128.v4i16"); }), "unknown"));
  CHECK(
      contains(errorOf([] { findInstruction("v_wmma_f32_16x16x32_f16", "", 64); }), "only for 32"));
}

}  // namespace
}  // namespace layoutcheck
