#include <layoutcheck/planning/gemm_plan.h>

#include "support/testing.h"

namespace layoutcheck {
namespace {

using testing::contains;
using testing::errorOf;

GemmProblem cubeOn(std::string_view arch, ElementType type = ElementType::F16) {
  const ElementType sum = isFloat(type) ? ElementType::F32 : ElementType::I32;
  return {findTarget(arch), 1024, 1024, 1024, type, type, sum, sum};
}

TEST_CASE("Hopper gets wgmma unless the request rules it out, and then the plan says why") {
  CHECK(planGemm(cubeOn("sm_90"), {.tileM = 128, .tileN = 192}).instruction.name ==
        "wgmma.m64n192k16.f32.f16.f16");
  const auto remarkOn = [](const GemmProblem& problem, const GemmOptions& options) {
    const GemmPlan plan = planGemm(problem, options);
    CHECK(plan.instruction.family == Family::Mma);
    return plan.remarks.at(0);
  };
  CHECK(contains(remarkOn(cubeOn("sm_90"), {.tileM = 32, .tileN = 96, .warps = 8}), "32x96"));
  CHECK(contains(remarkOn(cubeOn("sm_90"), {.warps = 2}), "multiple of 4 warps"));
  CHECK(contains(remarkOn(cubeOn("sm_90"), {.threadOffset = 32}), "multiple of 128"));
  GemmProblem bytes = cubeOn("sm_90", ElementType::I8);
  bytes.transposeA = true;
  CHECK(contains(remarkOn(bytes, {}), "8-bit"));
  CHECK(contains(errorOf([&] { planGemm(bytes, {.family = Family::Wgmma}); }), "transposes NT"));
}

TEST_CASE("the policy shapes the warps of each family") {
  const auto gridOf = [](std::string_view arch, WarpPolicy policy) {
    return planGemm(cubeOn(arch), {.tileM = 128, .tileN = 128, .warps = 8, .policy = policy})
        .partition;
  };
  CHECK(gridOf("sm_80", WarpPolicy::Square) == WarpPartition{2, 4});
  CHECK(gridOf("sm_80", WarpPolicy::FullRow) == WarpPartition{8, 1});
  CHECK(gridOf("sm_80", WarpPolicy::FullCol) == WarpPartition{1, 8});
  CHECK(gridOf("sm_90", WarpPolicy::FullRow) == WarpPartition{8, 1});
  CHECK(gridOf("sm_90", WarpPolicy::FullCol) == WarpPartition{4, 2});
  CHECK(gridOf("gfx942", WarpPolicy::FullRow) == WarpPartition{4, 2});
}

TEST_CASE("the accumulator is PTX's fragment, from the thread offset on") {
  const GemmPlan plan =
      planGemm(cubeOn("sm_90"), {.tileM = 128, .tileN = 48, .warps = 8, .threadOffset = 128});
  REQUIRE(plan.accumulatorSlots() == 24);
  for (int thread = 0; thread < 256; ++thread)
    for (int slot = 0; slot < 24; ++slot)
      REQUIRE(plan.accumulatorAt(128 + thread, slot) ==
              TilePoint{thread / 32 * 16 + thread % 32 / 4 + slot % 4 / 2 * 8,
                        slot / 4 * 8 + thread % 4 * 2 + slot % 2});
  CHECK(contains(errorOf([&] { (void)plan.accumulatorAt(127, 0); }), "threads 128 to 383"));
  CHECK_FALSE(plan.accumulatorLayout());
}

TEST_CASE("MFMA follows the selection, and kPack 2 reads twice as much at once") {
  const GemmPlan single = planGemm(cubeOn("gfx942"), {.tileM = 64, .tileN = 64, .tileK = 64});
  const GemmPlan packed =
      planGemm(cubeOn("gfx942"), {.tileM = 64, .tileN = 64, .tileK = 64, .kPack = 2});
  CHECK(single.instruction.name == "v_mfma_f32_32x32x8_f16");
  CHECK(packed.instruction.name == single.instruction.name);
  CHECK((single.a.readSlots == 4 && single.steps == 8));
  CHECK((packed.a.readSlots == 8 && packed.steps == 4));
  CHECK(planGemm(cubeOn("gfx942"), {.tileM = 48, .tileN = 64}).instruction.name ==
        "v_mfma_f32_16x16x16_f16");
}

TEST_CASE("a GEMM that cannot be derived is refused with what would work") {
  const auto refusal = [](const GemmProblem& problem, const GemmOptions& options = {}) {
    return errorOf([&] { planGemm(problem, options); });
  };
  const GemmProblem ampere = cubeOn("sm_80");
  GemmProblem ragged = ampere;
  ragged.sparse = true;
  ragged.k = 30;
  CHECK(contains(refusal(ragged), "multiple of 4, such as 32"));
  CHECK(contains(refusal(ampere, {.tileM = 100, .tileN = 128, .warps = 4}), "96x128 tile would"));
  CHECK(contains(refusal(ampere, {.tileM = 64, .tileN = 64, .tileK = 20}), "multiple of 8"));
  CHECK(contains(refusal(ampere, {.tileM = 128, .tileN = 128, .stages = 32}), "fewer stages"));
  CHECK(contains(refusal(ampere, {.tileM = 48, .tileN = 24, .tileK = 20}), "multiple of 8"));
  CHECK(contains(refusal(ampere, {.kPack = 2}), "CDNA"));
  CHECK(contains(refusal(ampere, {.clusterM = 2}), "only wgmma"));
  CHECK(contains(refusal(cubeOn("sm_80", ElementType::E4M3)), "sm_80 has no mma for e4m3"));
  CHECK(contains(refusal(cubeOn("sm_80", ElementType::F32)), "16-bit"));
  CHECK(contains(refusal(cubeOn("sm_75")), "sm_80 and later"));
  GemmProblem sparseBytes = cubeOn("gfx1250", ElementType::E4M3);
  sparseBytes.sparse = true;
  CHECK(contains(refusal(sparseBytes), "two registers of indices"));
}

}  // namespace
}  // namespace layoutcheck
