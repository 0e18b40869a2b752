#include <layoutcheck/conformance/matmul_probe.h>
#include <layoutcheck/conformance/runner.h>
#include <layoutcheck/emulate/host_device.h>

#include <set>

#include "support/testing.h"
#include "verifier/claims/random_plans.h"

namespace layoutcheck {
namespace {

using testing::contains;

bool emulatorGetsItRight(const Probe& probe, int trials) {
  std::mt19937_64 random(7);
  while (trials-- > 0) {
    if (probe.trial({}, random)) return false;
  }
  return true;
}

/// Right plans and wrong ones, whose tables need look-ups to be printed.
std::vector<ProbeCase> randomCases(Vendor vendor, int rounds) {
  testing::RandomPlans plans(3);
  std::vector<ProbeCase> cases;
  for (const Instruction& instruction : testing::variedInstructions(vendor)) {
    for (int round = 0; round < rounds; ++round) {
      MatmulPlan plan = plans.right(instruction);
      if (round % 2 == 1) plans.mutate(plan);
      ProbeCase each = matmulCase(instruction.name + " " + std::to_string(round), plan);
      if (each.expectation == Expectation::Refuted) each.expectation = Expectation::Control;
      if (each.make) cases.push_back(std::move(each));
    }
  }
  return cases;
}

void requireAllPass(const std::vector<ProbeCase>& cases, const std::vector<ProbeResult>& results) {
  REQUIRE(results.size() == cases.size());
  REQUIRE_FALSE(results.empty());
  for (std::size_t i = 0; i < cases.size(); ++i) {
    INFO(cases[i].target.name << " " << cases[i].name << ": " << cases[i].refutation << "; "
                              << results[i].message);
    CHECK(toString(results[i].outcome) == "passed");
  }
}

void runOnHost(const std::vector<ProbeCase>& cases) {
  requireAllPass(cases, runProbes(cases, *openHostDevice(), {}));
}

/// A kernel that faults, as a wrong probe might.
struct FaultingProbe final : Probe {
  std::string print(Dialect /*dialect*/, const std::string& name) const override {
    return "extern \"C\" __global__ void " + name + "(u32* nowhere) { *nowhere = 1; }\n";
  }
  std::optional<std::string> trial(const Bench& bench, std::mt19937_64& /*random*/) const override {
    bench.device->launch(bench.kernel, {}, Arguments(Buffer()));
    bench.device->synchronize();
    return std::nullopt;
  }
};

struct UnprintableProbe final : Probe {
  std::string print(Dialect /*dialect*/, const std::string& /*name*/) const override {
    return "no C++ at all\n";
  }
  std::optional<std::string> trial(const Bench& /*bench*/,
                                   std::mt19937_64& /*random*/) const override {
    return std::nullopt;
  }
};

template <class Bad>
std::vector<ProbeCase> betweenGoodCases() {
  const ProbeCase good = matmulCase("good", naturalPlan(findInstruction("dp4a", "sm_75")));
  return {good, {"bad", good.target, 32, [] { return std::make_unique<Bad>(); }}, good};
}

}  // namespace

TEST_CASE("matmul is proved if and only if the emulator computes A @ B") {
  testing::RandomPlans plans(1);
  int harmless = 0;
  int harmful = 0;
  for (const auto& [instructions, rounds] : testing::instructionsWithRounds(100)) {
    for (const Instruction& instruction : instructions) {
      for (int round = 0; round < rounds; ++round) {
        INFO(instruction.name << ", round " << round);
        MatmulPlan plan = plans.right(instruction);
        REQUIRE(checkMatmul(plan).proved);
        plans.mutate(plan);
        const MatmulCheck check = checkMatmul(plan);
        if (check.proved) {
          ++harmless;
          CHECK(emulatorGetsItRight(*matmulProbe(*check.proved), 16));
        } else if (check.bounded) {
          ++harmful;
          INFO(check.refutation->message);
          CHECK_FALSE(emulatorGetsItRight(*matmulProbe(*check.bounded), 64));
        }
      }
    }
  }
  CHECK(harmless > 50);
  CHECK(harmful > 1000);
}

TEST_CASE("printed probes of every kind of entry pass on the host") {
  std::vector<ProbeCase> cases = catalogCases();
  std::set<std::string> kinds;
  std::erase_if(cases, [&](const ProbeCase& each) {
    if (each.instruction.starts_with("tcgen05")) return true;  // the host has no tensor memory
    const Instruction entry = findInstruction(each.instruction, each.target.name);
    const bool usesCatalogAlone = entry.multiplies() && each.name == each.instruction;
    const std::string kind = toString(Coordinates{
        static_cast<int>(entry.family), bitWidth(entry.aType), bitWidth(entry.dType), entry.sparse,
        entry.scaled, entry.transposed, entry.swizzleBytes, entry.packedBits,
        entry.elementsPerScale, contains(each.name, "scale selectors"), usesCatalogAlone,
        entry.multiplies() ? entry.blocks > 1 : entry.blocks,
        each.expectation == Expectation::Control && !entry.multiplies()});
    return !kinds.insert(kind).second;
  });
  runOnHost(cases);
}

TEST_CASE("printed kernels of random plans do on the host what the check says") {
  runOnHost(randomCases(Vendor::Nvidia, 2));
  runOnHost(randomCases(Vendor::Amd, 2));
}

TEST_CASE("a probe that does not compile fails alone") {
  const std::vector<ProbeResult> results =
      runProbes(betweenGoodCases<UnprintableProbe>(), *openHostDevice(), {});
  CHECK(results[0].outcome == Outcome::Passed);
  CHECK(results[1].outcome == Outcome::Failed);
  CHECK(contains(results[1].message, "no C++ at all"));
  CHECK(results[2].outcome == Outcome::Passed);
}

TEST_CASE("a control that gives right results fails") {
  std::vector<ProbeCase> cases{
      matmulCase("not spoilt", naturalPlan(findInstruction("dp4a", "sm_75")))};
  cases[0].expectation = Expectation::Control;
  CHECK(emulateProbes(cases, {})[0].outcome == Outcome::Failed);
}

TEST_CASE("a claim runs on each device that has its instruction, with the same layout") {
  const auto runs = [](const char* name, const char* arch, const char* device) {
    return matmulCase("", naturalPlan(findInstruction(name, arch))).runsOn(device);
  };
  CHECK(runs("mma.sp.m16n8k32.f32.f16.f16.f32", "sm_90", "sm_86"));
  CHECK(runs("mma.sp.m16n8k32.f32.f16.f16.f32", "sm_80", "sm_120"));
  CHECK_FALSE(runs("mma.sp.m16n8k32.f32.f16.f16.f32", "sm_80", "sm_75"));
  CHECK_FALSE(runs("wgmma.m64n8k16.f32.f16.f16", "sm_90", "sm_100"));
  CHECK(runs("v_mfma_f32_16x16x16f16", "gfx90a", "gfx942"));
  CHECK_FALSE(runs("v_mfma_f32_16x16x32_fp8_fp8", "gfx942", "gfx950"));
  CHECK_FALSE(runs("v_wmma_f32_16x16x16_f16", "gfx1100", "gfx1201"));
  CHECK_FALSE(runs("v_wmma_f32_16x16x16_f16", "gfx1100", "gfx803"));
}

// These need an H100, and run only when asked for: test_conformance "[h100]".
TEST_CASE("an H100 does with random plans what the check says", "[.][h100]") {
  const std::vector<ProbeCase> cases = randomCases(Vendor::Nvidia, 24);
  requireAllPass(cases, IsolatedDevice(Dialect::Cuda).run(cases, {}));
}

TEST_CASE("a kernel's fault on an H100 does not hide the next probe", "[.][h100]") {
  const std::vector<ProbeResult> results =
      IsolatedDevice(Dialect::Cuda).run(betweenGoodCases<FaultingProbe>(), {});
  CHECK(results[0].outcome == Outcome::Passed);
  CHECK(contains(results[1].message, "cuCtxSynchronize failed: CUDA_ERROR_ILLEGAL_ADDRESS"));
  CHECK(results[2].outcome == Outcome::Passed);
}

}  // namespace layoutcheck
