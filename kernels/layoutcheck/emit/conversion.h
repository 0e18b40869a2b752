// Prints a proved conversion as one device function, which needs nothing else in its file.
//
//   emitConversion(plan, Dialect::Cuda, "to_columns");
//   // void to_columns(const unsigned (&src)[16], unsigned (&dst)[16], void* scratch,
//   //                 unsigned thread = threadIdx.x)
#pragma once

#include <layoutcheck/claims/verified.h>
#include <layoutcheck/emit/prelude.h>
#include <layoutcheck/planning/conversion_plan.h>

#include <string>
#include <string_view>

namespace layoutcheck {

/// Throws Error if `name` is no identifier, or the dialect is not for the plan's vendor.
std::string emitConversion(const Verified<ConversionPlan>& plan, Dialect dialect,
                           std::string_view name = "convert_layout");

/// Whether CTAs run different moves. Then the function's `thread` has no default, and counts
/// through the cluster.
bool dependsOnBlock(const ConversionPlan& plan);

}  // namespace layoutcheck
