// The printed source without a GPU: run on the host, and compiled for its targets.
#include <layoutcheck/emulate/host_device.h>

#include "kernels/gemm/gemm_cases.h"

namespace layoutcheck::testing {
namespace {

void runOnHost(const GemmProblem& problem, const GemmOptions& options) {
  const Verified<GemmPlan> plan = provedGemm(problem, options);
  const std::unique_ptr<Device> host = openHostDevice(problem.target.lanes);
  GemmKernel kernel(*host, plan);
  checkBothValues(*plan, [&](const GemmData& data) { return kernel.run(data); });
}

/// The compiler's output, or nothing if it is not installed.
std::optional<Binary> compiled(const GemmProblem& problem, const GemmOptions& options = {}) {
  const bool amd = problem.target.vendor() == Vendor::Amd;
  const std::string source =
      emitGemm(provedGemm(problem, options), amd ? Dialect::Hip : Dialect::Cuda);
  try {
    return (amd ? compileHip : compileCuda)(source, {.arch = std::string(problem.target.name)});
  } catch (const DeviceUnavailable& error) {
    skip(amd ? "a compiler for HIP" : "NVRTC");
    return std::nullopt;
  }
}

}  // namespace

TEST_CASE("printed mma kernels are right on the host") {
  runOnHost(gemmProblem("sm_80", {70, 45, 100}, kF16, "TNs"),
            {.tileM = 32, .tileN = 48, .band = 2});
  runOnHost(gemmProblem("sm_80", {37, 21, 75}, kAllF16, "NT+"),
            {.tileM = 48, .tileN = 16, .warps = 3, .stages = 1});
  runOnHost(gemmProblem("sm_80", {37, 21, 140}, kI8, "TTs+"),
            {.tileM = 32, .tileN = 16, .threadOffset = 32});
}

TEST_CASE("printed MFMA and WMMA kernels are right on the host") {
  runOnHost(gemmProblem("gfx1100", {37, 45, 41}, kF16, "NT"), {.tileM = 32, .tileN = 32});
  runOnHost(gemmProblem("gfx942", {70, 45, 75}, kBf16, "NT+"),
            {.tileM = 64, .tileN = 32, .kPack = 2});
  runOnHost(gemmProblem("gfx908", {37, 45, 41}, kF16ToF32, "TN"), {.tileM = 48, .tileN = 32});
  runOnHost(gemmProblem("gfx942", {37, 45, 100}, kF16, "NNs"), {.tileM = 32, .tileN = 48});
}

TEST_CASE("printed wgmma kernels are right on the host") {
  runOnHost(gemmProblem("sm_90", {130, 135, 164}, kF16, "NTs"),
            {.tileM = 64, .tileN = 96, .stages = 2, .clusterM = 1});
  runOnHost(gemmProblem("sm_90", {70, 45, 70}, kBf16, "TN+"),
            {.tileM = 64, .tileN = 48, .warps = 8, .threadOffset = 128, .clusterM = 1});
}

TEST_CASE("random printed MFMA kernels are right on the host, and compile", "[.slow]") {
  for (auto [problem, options] : randomGemms({"gfx908", "gfx90a", "gfx942", "gfx950"}, 200)) {
    problem.m = std::min(problem.m, 77);
    problem.k = std::min(problem.k, 100);
    runOnHost(problem, options);
    CHECK_NOTHROW(compiled(problem, options));
  }
}

TEST_CASE("HIP kernels compile for each of AMD's targets") {
  for (const GemmProblem& problem : {gemmProblem("gfx908", {99, 99, 99}, kBf16, "NN"),
                                     gemmProblem("gfx90a", {99, 99, 99}, kI8, "NT"),
                                     gemmProblem("gfx942", {99, 99, 100}, kF16, "TTs+"),
                                     gemmProblem("gfx950", {99, 99, 99}, kE4M3, "NT"),
                                     gemmProblem("gfx1100", {20, 20, 40}, kI8, "NT"),
                                     gemmProblem("gfx1201", {20, 20, 40}, kBf16, "NT"),
                                     gemmProblem("gfx1250", {20, 20, 100}, kF16, "NTs")})
    if (const std::optional<Binary> binary = compiled(problem))
      CHECK(contains(binary->image, std::string(problem.target.name)));
}

TEST_CASE("CUDA kernels compile, and the assembler leaves wgmma asynchronous") {
  for (const GemmProblem& problem : {gemmProblem("sm_80", {99, 99, 100}, kF16, "NNs"),
                                     gemmProblem("sm_80", {20, 20, 64}, kI8, "TN"),
                                     gemmProblem("sm_90", {4096, 4096, 4096}, kF16, "NTs")}) {
    if (const std::optional<Binary> binary = compiled(problem)) {
      CHECK(contains(binary->image, "gemm"));
      CHECK_FALSE(contains(binary->log, "Performance Loss"));
    }
  }
}

TEST_CASE("a GEMM is printed only in its target's language") {
  const Verified<GemmPlan> plan = provedGemm(gemmProblem("gfx942", {64, 64, 64}, kF16, "NT"));
  CHECK(errorOf([&] { emitGemm(plan, Dialect::Cuda); }) == "a GEMM for gfx942 is printed as HIP");
}

}  // namespace layoutcheck::testing
