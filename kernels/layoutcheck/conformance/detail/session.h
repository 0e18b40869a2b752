// The steps that every way of running probes shares.
#pragma once

#include <layoutcheck/conformance/runner.h>

#include <optional>

namespace layoutcheck::conformance {

/// The result of a case that is not run on this device, or on the emulator if that is null.
std::optional<ProbeResult> skipOf(const ProbeCase& each, const DeviceInfo* device);

/// Builds the probe and runs its trials. Whatever goes wrong is a failed result.
ProbeResult judge(const ProbeCase& each, std::uint64_t seed, const std::function<Bench()>& prepare);

using ProbeCompiler = std::function<Binary(std::string_view source, const CompileOptions&)>;

/// Compiles the chosen cases for `device`, or each for its own target if that is null.
std::vector<ProbeBatch> compileBatches(std::span<const ProbeCase> cases,
                                       const std::vector<std::size_t>& chosen,
                                       const DeviceInfo* device, const ProbeCompiler& compile,
                                       const ProbeOptions& options);

/// NVRTC or Clang, whichever the architecture needs.
Binary compileForGpu(std::string_view source, const CompileOptions& options);

/// Compiled probes that wait for a device.
class ProbeQueue {
 public:
  /// Skips what the device lacks, and compiles the rest.
  ProbeQueue(std::span<const ProbeCase> cases, const DeviceInfo& device,
             const ProbeCompiler& compile, const ProbeOptions& options);

  std::size_t size() const { return steps_.size(); }
  ProbeResult run(std::size_t step, Device& device);
  void record(std::size_t step, ProbeResult result);
  std::vector<ProbeResult> takeResults() { return std::move(results_); }

 private:
  struct Step {
    std::size_t index;
    const ProbeBatch* batch;
  };

  std::span<const ProbeCase> cases_;
  const ProbeOptions& options_;
  std::vector<ProbeBatch> batches_;
  std::vector<Step> steps_;
  std::vector<ProbeResult> results_;
  const ProbeBatch* loaded_ = nullptr;
  Module module_;
};

}  // namespace layoutcheck::conformance
