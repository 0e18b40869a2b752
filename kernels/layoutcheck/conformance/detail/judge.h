// What becomes of one case, wherever it runs.
#pragma once

#include <layoutcheck/conformance/runner.h>

#include <optional>

namespace layoutcheck::conformance {

/// The result of a case that is not run on this device, or on the emulator if that is null.
std::optional<ProbeResult> skipOf(const ProbeCase& each, const DeviceInfo* device);

/// Builds the probe and runs its trials. Whatever goes wrong is a failed result.
ProbeResult judge(const ProbeCase& each, std::uint64_t seed, const std::function<Bench()>& prepare);

}  // namespace layoutcheck::conformance
