#include <layoutcheck/conformance/probe_case.h>

#include <layoutcheck/launching/claims.h>

#include <fmt/format.h>

namespace layoutcheck {
namespace {

/// PTX also runs on later GPUs, unless its target ends in a letter, as sm_90a does.
bool runsPtx(const std::string& device, const std::string& target) {
  const auto versionOf = [](const std::string& arch) {
    return std::stoi(arch.substr(arch.find('_') + 1));
  };
  return target.ends_with('a') ? versionOf(device) == versionOf(target)
                               : versionOf(device) >= versionOf(target);
}

}  // namespace

ProbeCase launchCase(std::shared_ptr<const launching::Run> run) {
  const program::Kernel& kernel = run->outline.kernel;
  ProbeCase each{.name = "launch of " + run->description, .target = kernel.target};
  if (kernel.target.vendor() == Vendor::Nvidia)
    each.runsOn = [target = kernel.arch](const std::string& arch) { return runsPtx(arch, target); };
  const Result safety = launching::safe(*run);
  if (safety.verdict == Verdict::Proved) {
    each.launch = std::move(run);
  } else if (safety.verdict == Verdict::Refuted) {
    // The spec may well say so. If a claim is refuted, that is a case of its own.
    each.obstacle = "the launch is not safe: " + safety.message;
  } else {
    each.obstacle = "the launch is not known to be safe: " + safety.message;
  }
  return each;
}

}  // namespace layoutcheck
