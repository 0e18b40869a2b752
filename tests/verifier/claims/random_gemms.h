// Seeded requests for GEMMs, with sizes and options that no one would choose.
#pragma once

#include <layoutcheck/planning/gemm_plan.h>

#include <random>
#include <vector>

#include "support/testing.h"

namespace layoutcheck::testing {

struct GemmCase {
  GemmProblem problem;
  GemmOptions options = {};
};

/// Those of `draws` requests that the planner accepts.
inline std::vector<GemmCase> randomGemms(std::initializer_list<const char*> archs, int draws) {
  using enum ElementType;
  std::mt19937 random(6);
  const auto pick = [&]<class Value>(std::initializer_list<Value> values) {
    return values.begin()[random() % values.size()];
  };
  std::vector<GemmCase> cases;
  for (int draw = 0; draw < draws; ++draw) {
    GemmProblem problem{findTarget(pick(archs)), pick({1, 77, 400}), pick({5, 136, 333}),
                        pick({4, 100, 700})};
    problem.aType = problem.bType = pick({F16, F16, BF16, I8, E4M3});
    problem.accumulatorType = problem.aType == I8 ? I32 : pick({F32, F32, F32, F16});
    problem.cType =
        problem.accumulatorType == F32 ? pick({F32, F16, BF16}) : problem.accumulatorType;
    for (bool* flag :
         {&problem.sparse, &problem.transposeA, &problem.transposeB, &problem.clearAccumulator})
      *flag = pick({false, true});
    const bool hopper = problem.target.name == "sm_90";
    const bool packs = problem.target.series == Series::Cdna && !problem.sparse;
    const GemmOptions options{.tileM = hopper ? pick({64, 128, 192}) : pick({16, 48, 64, 96, 128}),
                              .tileN = pick({16, 24, 48, 64, 80, 160}),
                              .tileK = pick({0, 0, 0, 32, 96}),
                              .warps = pick({0, 0, 0, 1, 3, 4, 8}),
                              .policy = WarpPolicy(draw % 3),
                              .kPack = packs ? pick({1, 2}) : 1,
                              .threadOffset = pick({0, 0, 0, 64, 128}),
                              .stages = pick({0, 0, 1, 2, 3}),
                              .clusterM = hopper ? pick({0, 0, 1, 2}) : 0,
                              .clusterN = hopper ? pick({0, 0, 2, 4}) : 0,
                              .band = pick({0, 2})};
    if (errorOf([&] { planGemm(problem, options); }).empty()) cases.push_back({problem, options});
  }
  return cases;
}

}  // namespace layoutcheck::testing
