// Conversions as conformance probes: the printed function runs on random data, several times over
// on one scratch, and every byte of every result is checked.
//
//   std::vector<ProbeCase> cases = conversionSweep(findTarget("sm_90"), 500, 1);
#pragma once

#include <layoutcheck/claims/conversion_plan.h>
#include <layoutcheck/conformance/probe_case.h>

namespace layoutcheck {

std::unique_ptr<Probe> conversionProbe(Verified<ConversionPlan> plan);

/// Plans and proves when the probe is made, which throws Error for what the planner refuses.
ProbeCase conversionCase(std::string name, const Layout& source, const Layout& destination,
                         const ConversionOptions& options);

struct ConversionSample {
  Layout source;
  Layout destination;
  ConversionOptions options;
};

/// A pair that can be converted. Pairs differ in width, warps, CTAs, copies, how far data moves,
/// how dense their bases are, and the scratch limit. A seed gives the same pairs everywhere.
ConversionSample randomConversion(const Target& target, std::mt19937_64& random);

std::vector<ProbeCase> conversionSweep(const Target& target, int count, std::uint64_t seed);

/// A tensor's words as `layout` spreads them over threads. Element i, counted with the first
/// dimension fastest, is a hash of i and `seed`.
std::vector<std::uint32_t> distributedWords(const Layout& layout, int bits, std::uint64_t seed);

/// The first byte of `found` that is not what distributedWords(layout, bits, seed) has, in words.
std::optional<std::string> firstWrongByte(const Layout& layout, int bits, std::uint64_t seed,
                                          std::span<const std::uint32_t> found);

}  // namespace layoutcheck
