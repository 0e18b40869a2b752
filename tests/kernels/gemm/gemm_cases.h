// The GEMMs that the suites of this room run.
#pragma once

#include <layoutcheck/claims/gemm_plan.h>
#include <layoutcheck/gemm/check.h>
#include <layoutcheck/gemm/run.h>
#include <layoutcheck/gemm/source.h>

#include <array>
#include <string>
#include <vector>

#include "support/testing.h"
#include "verifier/claims/random_gemms.h"

namespace layoutcheck::testing {

/// A, B, the accumulator and C.
using GemmTypes = std::array<ElementType, 4>;
using enum ElementType;
inline constexpr GemmTypes kF16{F16, F16, F32, F16};
inline constexpr GemmTypes kF16ToF32{F16, F16, F32, F32};
inline constexpr GemmTypes kAllF16{F16, F16, F16, F16};
inline constexpr GemmTypes kBf16{BF16, BF16, F32, BF16};
inline constexpr GemmTypes kI8{I8, I8, I32, I32};
inline constexpr GemmTypes kE4M3{E4M3, E4M3, F32, F32};
inline constexpr GemmTypes kMixedFp8{E5M2, E4M3, F32, BF16};
inline constexpr GemmTypes kFnuz{E4M3Fnuz, E5M2Fnuz, F32, F32};

/// `form` is the transposes, then "s" for a sparse A and "+" to keep the accumulator: "NTs+".
inline GemmProblem gemmProblem(std::string_view arch, std::array<int, 3> mnk, GemmTypes types,
                               const std::string& form) {
  return {findTarget(arch), mnk[0],         mnk[1],
          mnk[2],           types[0],       types[1],
          types[2],         types[3],       contains(form, "s"),
          form[0] == 'T',   form[1] == 'T', !contains(form, "+")};
}

/// Every type, form and policy at a ragged size, with the tiles and the accumulator taking turns.
inline std::vector<GemmCase> gemmCross(std::string_view arch,
                                       const std::vector<GemmTypes>& typeSets,
                                       std::array<int, 3> mnk, int warps) {
  constexpr std::array<std::array<int, 2>, 5> kTiles = {
      {{128, 128}, {128, 96}, {256, 64}, {128, 160}, {128, 64}}};
  std::vector<GemmCase> cases;
  for (const GemmTypes& types : typeSets) {
    for (const std::string form : {"NN", "NT", "TN", "TT", "NNs", "NTs", "TNs", "TTs"}) {
      for (const WarpPolicy policy :
           {WarpPolicy::Square, WarpPolicy::FullRow, WarpPolicy::FullCol}) {
        const auto [tileM, tileN] = kTiles[cases.size() % kTiles.size()];
        GemmProblem problem =
            gemmProblem(arch, mnk, types, form + (cases.size() % 7 == 3 ? "+" : ""));
        if (problem.sparse) problem.k -= problem.k % 4;
        cases.push_back(
            {problem, {.tileM = tileM, .tileN = tileN, .warps = warps, .policy = policy}});
      }
    }
  }
  return cases;
}

inline std::string gemmName(const GemmPlan& plan) {
  const auto text = [](int value) { return std::to_string(value); };
  return describeGemm(plan.problem) + "; " + plan.instruction.name + ", tile " +
         text(plan.options.tileM) + "x" + text(plan.options.tileN) + "x" +
         text(plan.options.tileK) + ", warps " + text(plan.partition.m) + "x" +
         text(plan.partition.n) + ", cluster " + text(plan.options.clusterM) + "x" +
         text(plan.options.clusterN);
}

/// `run` takes the data and gives C.
template <class Run>
void checkBothValues(const GemmPlan& plan, Run run) {
  INFO(gemmName(plan));
  for (const GemmValues values : {GemmValues::SmallIntegers, GemmValues::Random}) {
    const GemmData data = makeGemmData(plan.problem, values);
    CHECK(checkGemm(plan.problem, data, run(data)).failure == std::string());
  }
}

}  // namespace layoutcheck::testing
