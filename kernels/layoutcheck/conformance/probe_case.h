// What `layout-check conform` can run: the catalog, and users' matmul claims.
//
//   for (const ProbeCase& each : catalogCases("sm_80")) use(each.name, each.make());
#pragma once

#include <layoutcheck/claims/matmul_plan.h>
#include <layoutcheck/conformance/probe.h>
#include <layoutcheck/hardware/device_rules.h>
#include <layoutcheck/support/error.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace layoutcheck {

namespace launching {
struct Run;
}

enum class Expectation {
  Right,
  Control,  ///< A layout that was spoilt on purpose. It passes if the results are wrong.
  Refuted,  ///< A user's refuted claim. It fails either way, and the run is a second opinion.
};

/// A probe and its label. Tables are large, so a probe is built only while it is in use.
struct ProbeCase {
  std::string name;
  Target target;  ///< What it was written for.
  int lanes = 32;
  /// If there is nothing to run, `obstacle` says why.
  std::function<std::unique_ptr<Probe>()> make = {};
  /// Whether a device of this architecture can run it. If null, any of the same vendor can.
  std::function<bool(const std::string& arch)> runsOn = {};
  Expectation expectation = Expectation::Right;
  std::string refutation = {};
  std::string instruction = {};  ///< The catalog entry that it probes.
  std::string group = {};        ///< A report may fold passing cases of one group into a line.
  int firstCuda = 0;             ///< The oldest that compiles it, if that is known: 1301 for 13.1.
  Location location = {};
  std::string obstacle = {};
  /// In place of `make`: a user's launch, to compare with the executor.
  std::shared_ptr<const launching::Run> launch = {};

  bool canRun() const { return make || launch; }
};

/// A probe for each entry, more for selectors and shared operands, and the negative controls.
/// `arch` is a device's own name for its architecture. One that the catalog lacks has no cases.
std::vector<ProbeCase> catalogCases(const std::string& arch);
/// The same for all of AMD's architectures, and each of NVIDIA's entries once.
std::vector<ProbeCase> catalogCases();

/// Checks the plan, and runs it whether it is proved or refuted, if it stays in bounds.
ProbeCase matmulCase(std::string name, MatmulPlan plan);

/// Decides whether the launch is safe. Only then is it run, so no device hangs or is corrupted.
ProbeCase launchCase(std::shared_ptr<const launching::Run> run);

}  // namespace layoutcheck
