// The reasons for a dump's conversions, as text and as JSON. Both list at most `most` a kernel.
#pragma once

#include <layoutcheck/ttgir/why.h>

#include <string>
#include <vector>

namespace layoutcheck::report {

std::string whyText(const KernelConversions& kernel, std::size_t most);
std::string whyJson(const std::vector<KernelConversions>& kernels, std::size_t most);

}  // namespace layoutcheck::report
