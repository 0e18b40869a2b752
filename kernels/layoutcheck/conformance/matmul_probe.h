// Runs a matmul plan on random small integers and masks, and compares exactly with a plain product.
#pragma once

#include <layoutcheck/claims/matmul_plan.h>
#include <layoutcheck/conformance/probe.h>
#include <layoutcheck/emit/matmul_kernel.h>

#include <memory>

namespace layoutcheck {

std::unique_ptr<Probe> matmulProbe(Verified<MatmulPlan> plan, SharedTiling tiling = {});
std::unique_ptr<Probe> matmulProbe(Verified<BoundedMatmul> wrong, SharedTiling tiling = {});

}  // namespace layoutcheck
