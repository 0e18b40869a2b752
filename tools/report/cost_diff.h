// Two sets of dumps compared, as text for people and as JSON for scripts.
#pragma once

#include <layoutcheck/ttgir/cost_diff.h>

#include <span>
#include <string_view>

namespace layoutcheck::report {

struct Measure {
  std::string_view name;  ///< In JSON and in options.
  std::string_view words;
  std::int64_t LayoutCosts::*field;
};
std::span<const Measure> measures();

std::string costDiffText(const std::vector<KernelChange>& changes);
std::string costDiffJson(const std::vector<KernelChange>& changes);

}  // namespace layoutcheck::report
