// The printed kernels on an NVIDIA GPU. The wgmma ones need Hopper.
#include <deque>
#include <future>
#include <iostream>
#include <thread>

#include "kernels/gemm/gemm_cases.h"

namespace layoutcheck::testing {
namespace {

/// Each kernel is checked, and then launched `repeats` more times to meet rare orders of events.
void runOnHopper(const std::vector<GemmCase>& cases, int repeats = 0) {
  std::unique_ptr<Device> device;
  try {
    device = openCudaDevice();
  } catch (const DeviceUnavailable&) {  // NOLINT(bugprone-empty-catch): skipped below
  }
  if (!device || device->info().arch != "sm_90") {
    skipWithoutDevice("a Hopper GPU");
    return;
  }
  using Built = std::pair<Verified<GemmPlan>, Binary>;
  const auto run = [&](const Built& built) {
    GemmKernel kernel(*device, built.first, built.second);
    checkBothValues(*built.first, [&](const GemmData& data) { return kernel.run(data); });
    for (int count = 0; count < repeats; ++count) kernel.launch();
    device->synchronize();
  };
  std::deque<std::future<Built>> builds;
  for (auto next = cases.begin(); next != cases.end() || !builds.empty(); builds.pop_front()) {
    for (; next != cases.end() && builds.size() <= std::thread::hardware_concurrency(); ++next) {
      builds.push_back(std::async(std::launch::async, [&device, entry = *next] {
        const Verified<GemmPlan> plan = provedGemm(entry.problem, entry.options);
        return std::pair(plan, device->compile(emitGemm(plan, Dialect::Cuda)));
      }));
    }
    CHECK_NOTHROW(run(builds.front().get()));
    REQUIRE_NOTHROW(device->synchronize());  // After a fault it refuses all further work.
  }
  std::cout << "ran " << cases.size() << " kernels on " << device->info().name << "\n";
}

}  // namespace

TEST_CASE("every type, transpose and policy is right on Hopper's path", "[device][cross]") {
  runOnHopper(
      gemmCross("sm_90", {kF16, kBf16, kAllF16, kI8, kE4M3, kMixedFp8}, {269, 203, 295}, 8));
}

TEST_CASE("every type, transpose and policy is right on Ampere's path", "[device][cross]") {
  std::vector<GemmCase> cases = gemmCross("sm_80", {kF16, kBf16, kAllF16, kI8}, {269, 203, 295}, 8);
  for (const GemmCase& entry : gemmCross("sm_89", {kE4M3}, {269, 203, 295}, 8))
    cases.push_back(entry);
  runOnHopper(cases);
}

TEST_CASE("random tilings are right on a device", "[device][random]") {
  runOnHopper(randomGemms({"sm_89", "sm_90", "sm_90", "sm_90"}, 600), 20);
}

TEST_CASE("no block of a cluster leaves while others still signal it", "[device][stress]") {
  // Blocks outside C have nothing to store, and so leave as early as they can.
  runOnHopper({{gemmProblem("sm_90", {400, 136, 4}, kF16ToF32, "NNs+"),
                {.tileM = 128,
                 .tileN = 16,
                 .warps = 8,
                 .policy = WarpPolicy::FullCol,
                 .clusterM = 2,
                 .clusterN = 4}},
               {gemmProblem("sm_90", {1, 1, 1}, kF16ToF32, "NT"),
                {.tileM = 64, .tileN = 64, .clusterM = 2, .clusterN = 4}}},
              20000);
}

TEST_CASE("each feature of the wgmma pipeline is right on a device", "[device][features]") {
  const auto on = [](std::array<int, 3> mnk, GemmTypes types, const char* form) {
    return gemmProblem("sm_90", mnk, types, form);
  };
  runOnHopper({
      {on({1, 1, 1}, kF16, "NT")},
      {on({3, 5, 4}, kF16, "NTs")},
      // More tiles than blocks, with fewer and with more tiles along K than results are held back.
      {on({2200, 2300, 68}, kF16, "NTs"), {.tileM = 128, .tileN = 256}},
      {on({2200, 2300, 580}, kF16, "NTs"), {.tileM = 256, .tileN = 128}},
      {on({2200, 2300, 390}, kBf16, "NN+"), {.tileM = 128, .tileN = 256}},
      {on({1700, 1500, 260}, kI8, "NTs"), {.tileM = 64, .tileN = 64, .stages = 2}},
      {on({600, 700, 260}, kF16, "TNs"),
       {.tileM = 128, .tileN = 128, .clusterM = 2, .clusterN = 2}},
      {on({600, 700, 260}, kF16ToF32, "NTs+"), {.tileM = 128, .tileN = 128, .clusterN = 4}},
      {on({600, 700, 260}, kF16, "NTs"), {.tileM = 256, .tileN = 192}},
      {on({2100, 3550, 324}, kF16, "NTs"), {.tileM = 256, .tileN = 208}},
      {on({2100, 3552, 324}, kBf16, "TTs+"), {.tileM = 256, .tileN = 176}},
      // The planner's own choices for narrow problems: small tiles that are deep along K.
      {on({8192, 128, 900}, kF16, "NTs")},
      {on({200, 90, 2500}, kF16, "TNs")},
      {on({200, 90, 2500}, kBf16, "TN")},
      {on({200, 90, 5000}, kI8, "NTs")},
      {on({600, 700, 260}, kF16, "NT"), {.tileM = 192, .tileN = 256, .warps = 12}},
      {on({300, 200, 260}, kAllF16, "TN"), {.tileM = 256, .tileN = 256, .warps = 16}},
      // Parts of K, and M at run time.
      {on({1, 700, 2500}, kF16, "NT"), {.tileM = 64, .tileN = 64, .splitK = 8}},
      {on({300, 201, 1000}, kBf16, "TN+"), {.tileM = 128, .tileN = 128, .splitK = 3}},
      {on({1500, 1500, 700}, kF16ToF32, "NT"),
       {.tileM = 64, .tileN = 64, .clusterM = 2, .splitK = 2}},
      {on({700, 3, 2500}, kI8, "NTs+"), {.tileM = 128, .tileN = 8, .splitK = 5}},
      {on({2200, 2300, 260}, kF16, "NT"), {.band = 4, .anyM = true}},
      {on({70, 300, 2500}, kF16, "NTs"), {.splitK = 4, .anyM = true}},
      // Every swizzle, along K and across it.
      {on({150, 101, 100}, kF16, "NN"), {.tileM = 64, .tileN = 24, .tileK = 16}},
      {on({150, 101, 100}, kF16, "TNs"), {.tileM = 64, .tileN = 40, .tileK = 32}},
      {on({150, 101, 200}, kF16, "NNs"), {.tileM = 64, .tileN = 48, .tileK = 96}},
      {on({150, 101, 300}, kF16, "NTs"),
       {.tileM = 64, .tileN = 96, .tileK = 128, .threadOffset = 128}},
      {on({150, 101, 100}, kE4M3, "NT"),
       {.tileM = 64, .tileN = 56, .tileK = 96, .threadOffset = 256}},
      {on({150, 101, 200}, {E4M3, E5M2, F16, F16}, "NTs+")},
      {on({150, 101, 200}, {U8, I8, I32, I32}, "NT")},
  });
}

TEST_CASE("each feature of the mma kernel is right on a device", "[device][features]") {
  const auto on = [](std::array<int, 3> mnk, GemmTypes types, const char* form) {
    return gemmProblem("sm_89", mnk, types, form);
  };
  runOnHopper({
      {on({1, 1, 1}, kF16, "NT")},
      {on({1100, 900, 700}, kF16, "NTs"), {.band = 4}},
      {on({150, 101, 100}, kF16ToF32, "TN+"),
       {.tileM = 48, .tileN = 24, .tileK = 8, .warps = 3, .stages = 1}},
      {on({150, 101, 100}, kAllF16, "NNs+"), {.tileM = 96, .tileN = 128, .tileK = 16, .warps = 4}},
      {on({150, 101, 200}, kBf16, "TTs"),
       {.tileM = 32, .tileN = 96, .tileK = 48, .warps = 8, .stages = 5}},
      {on({150, 101, 200}, kI8, "TN"), {.tileM = 48, .tileN = 80, .tileK = 48, .threadOffset = 64}},
      {on({150, 101, 200}, kI8, "TNs")},
      {on({150, 101, 200}, kMixedFp8, "NTs")},
  });
}

}  // namespace layoutcheck::testing
