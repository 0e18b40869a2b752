// A proved GEMM plan as the source of one kernel, named "gemm".
//
//   std::string cuda = emitGemm(provedGemm(problem), Dialect::Cuda);
//
// The source needs no headers. Its first comment says how to launch it. Every fragment index,
// swizzle and descriptor in it is printed from the plan's maps.
#pragma once

#include <layoutcheck/claims/verified.h>
#include <layoutcheck/emit/prelude.h>
#include <layoutcheck/planning/gemm_plan.h>

#include <string>

namespace layoutcheck {

/// Throws Error if the dialect is not the target's, nor Dialect::Host.
std::string emitGemm(const Verified<GemmPlan>& plan, Dialect dialect);

/// "C (f16) = A (f16, 2:4 sparse) times B (f16), summed in f32; 64x64x128, NT, for sm_90"
std::string describeGemm(const GemmProblem& problem);

}  // namespace layoutcheck
