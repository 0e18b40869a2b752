#pragma once

#include <layoutcheck/emit/prelude.h>
#include <layoutcheck/planning/gemm_plan.h>

#include <string>

namespace layoutcheck::gemm {

/// The constants, maps and instruction wrappers on which the kernels in embedded/ are written.
std::string planDeclarations(const GemmPlan& plan, Dialect dialect);

}  // namespace layoutcheck::gemm
