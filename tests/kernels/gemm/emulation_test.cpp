#include <layoutcheck/gemm/emulation.h>
#include <layoutcheck/gemm/trial.h>

#include "kernels/gemm/gemm_cases.h"

namespace layoutcheck::testing {
namespace {

void emulateCase(const GemmCase& entry) {
  const Verified<GemmPlan> plan = provedGemm(entry.problem, entry.options);
  checkBothValues(*plan, [&](const GemmData& data) { return emulateGemm(plan, data); });
}

}  // namespace

TEST_CASE("CDNA's plans pass in the emulator, for each type, transpose and kPack") {
  const std::vector<std::pair<const char*, std::vector<GemmTypes>>> generations = {
      {"gfx908", {kF16, kBf16, kI8}},
      {"gfx90a", {kF16ToF32, kBf16, kI8}},
      {"gfx942", {kF16, kBf16, kI8, kFnuz}},
      {"gfx950", {kF16, kBf16, kI8, kMixedFp8}}};
  int turn = 0;
  for (const auto& [arch, typeSets] : generations)
    for (const GemmTypes& types : typeSets)
      for (const char* form : {"NN", "NT+", "TN", "TT"})
        for (const int kPack : {1, 2})
          emulateCase(
              {gemmProblem(arch, {67, 35, 71}, types, form),
               {.tileM = 64, .tileN = ++turn % 3 == 0 ? 48 : 64, .warps = 2, .kPack = kPack}});
}

TEST_CASE("WMMA's plans pass in the emulator") {
  const GemmOptions options{.tileM = 32, .tileN = 32, .warps = 2};
  for (const char* arch : {"gfx1100", "gfx1201", "gfx1250"}) {
    emulateCase({gemmProblem(arch, {37, 35, 71}, kF16, "NN+"), options});
    emulateCase({gemmProblem(arch, {37, 35, 71}, kI8, "TT"), options});
  }
  for (const char* arch : {"gfx1201", "gfx1250"})
    emulateCase({gemmProblem(arch, {37, 35, 132}, kF16, "NTs"), options});
}

TEST_CASE("sparse plans pass in the emulator") {
  for (const char* arch : {"sm_80", "sm_90", "gfx942", "gfx950"})
    for (const GemmTypes& types : {kF16, kI8})
      for (const char* form : {"NTs", "TNs+"})
        emulateCase({gemmProblem(arch, {70, 100, 132}, types, form), {.tileM = 64, .tileN = 64}});
}

TEST_CASE("the emulator follows clusters and a ragged block order") {
  emulateCase({gemmProblem("sm_90", {330, 70, 36}, kF16, "NTs"),
               {.tileM = 64, .tileN = 16, .clusterM = 2, .clusterN = 2, .band = 2}});
}

TEST_CASE("the check notices each kind of wrong result") {
  const GemmProblem problem = gemmProblem("sm_80", {20, 13, 32}, kF16, "NT");
  for (const GemmValues values : {GemmValues::SmallIntegers, GemmValues::Random}) {
    const GemmData data = makeGemmData(problem, values);
    const GemmMatrix right = emulateGemm(provedGemm(problem), data);
    const auto failureAfter = [&](auto damage) {
      GemmMatrix result = right;
      damage(result);
      return checkGemm(problem, data, result).failure;
    };
    CHECK(contains(failureAfter([](GemmMatrix& c) { c.set(7, 9, c.at(7, 9) + 0.0625); }),
                   "C[7, 9] is"));
    CHECK(contains(failureAfter([](GemmMatrix& c) { c.setBits(7, 9, 0x7e00); }), "C[7, 9] is"));
    CHECK(failureAfter([](GemmMatrix& c) { c.setBits(19, 12, 0x7f7f); }) ==
          "C[19, 12] was never written");
    CHECK(contains(failureAfter([](GemmMatrix& c) { c.set(3, 13, 0); }), "outside C"));
    CHECK(contains(failureAfter([](GemmMatrix& c) { c.set(20, 0, 0); }), "outside C"));
  }
}

TEST_CASE("one wrong integer is found in a product too large to compare in full") {
  const GemmProblem problem = gemmProblem("sm_80", {700, 700, 700}, kI8, "NT");
  GemmData data = makeGemmData(problem, GemmValues::SmallIntegers);
  GemmMatrix result(data.c.shape());
  for (int row = 0; row < 700; ++row) {
    for (int column = 0; column < 700; ++column) {
      data.b.setBits(row, column, row == column ? 1 : 0);
      result.setBits(row, column,
                     static_cast<std::uint32_t>(static_cast<int>(data.a.at(row, column))));
    }
  }
  const GemmCheck check = checkGemm(problem, data, result);
  CHECK(check.passed());
  CHECK(check.compared < 700 * 700);
  result.set(401, 500, result.at(401, 500) + 1);
  CHECK(checkGemm(problem, data, result).failure == "row 401 of C has a wrong element");
}

TEST_CASE("a GEMM fits a device that has its instruction and its shared memory") {
  const auto fits = [](const char* target, const char* arch, int sharedBytes) {
    return runsGemm({.arch = arch, .maxSharedBytes = sharedBytes},
                    planGemm({findTarget(target), 128, 128, 128}));
  };
  const int plenty = 1 << 20;
  CHECK(fits("sm_80", "sm_120", plenty));
  CHECK(!fits("sm_80", "sm_120", 1024));
  CHECK(!fits("sm_89", "sm_80", plenty));
  CHECK(fits("sm_90", "sm_90", plenty));
  CHECK(!fits("sm_90", "sm_100", plenty));
  CHECK(fits("gfx942", "gfx942", plenty));
  CHECK(!fits("gfx942", "gfx950", plenty));
}

TEST_CASE("data that does not fit the problem is refused") {
  const GemmProblem problem = gemmProblem("sm_80", {20, 13, 32}, kF16, "NTs");
  const Verified<GemmPlan> plan = provedGemm(problem);
  GemmData data = makeGemmData(problem, GemmValues::Random);
  std::swap(data.indices[18], data.indices[19]);
  CHECK(contains(errorOf([&] { emulateGemm(plan, data); }), "row 1 of A has the indices"));
  data.b = data.a;
  CHECK(contains(errorOf([&] { emulateGemm(plan, data); }), "types and shapes"));
}

}  // namespace layoutcheck::testing
