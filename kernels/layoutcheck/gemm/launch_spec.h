// The launch of a printed GEMM as a spec, which proves the compiled kernel against its formula.
//
//   write("gemm.cu", emitGemm(plan, Dialect::Cuda));
//   write("gemm.layout", emitGemmSpec(plan));  // layout-check gemm.layout
#pragma once

#include <layoutcheck/claims/verified.h>
#include <layoutcheck/planning/gemm_plan.h>

#include <string>

namespace layoutcheck {

/// The spec launches the file "gemm.cu" beside it, or for AMD "gemm.hip".
std::string emitGemmSpec(const Verified<GemmPlan>& plan);

}  // namespace layoutcheck
