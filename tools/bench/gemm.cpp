// Times our f16 GEMMs against cuSPARSELt and cuBLAS, taking turns on the same random data.
//
//   bench_gemm                     the cases of docs/results/gemm.md
//   bench_gemm sparse:4096x4096x4096 128x256x64/8/FullRow/2x1/0/0 256x192x64/8/FullRow/1x2/4/8
//
// A case may be followed by tilings to try: tile/warps/policy/cluster/stages/band, 0 for a default.
// --quick leaves out the sustained regime, which takes three seconds for each contender.
#include <layoutcheck/claims/gemm_plan.h>
#include <layoutcheck/gemm/check.h>
#include <layoutcheck/gemm/source.h>

#include <algorithm>
#include <cstdio>
#include <future>
#include <span>

#include "bench/gemm_peers.h"

namespace layoutcheck::bench {
namespace {

struct Regime {
  const char* name;
  int rounds;
  double milliseconds;  ///< of each contender's turn, which has at least one launch
  std::uint64_t pauseNanoseconds;
};
/// Only launches that follow each other can overlap, and the power limit takes a while to settle.
constexpr std::array<Regime, 3> kRegimes = {
    {{"single", 41, 0, 1'000'000}, {"burst", 15, 3, 12'000'000}, {"sustained", 3, 1000, 0}}};

/// The device pauses while the host queues the launches, so that no contender waits for the host.
constexpr const char* kPauseKernel = R"(
__device__ unsigned long long now() {
  unsigned long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}
extern "C" __global__ void pause(unsigned long long nanoseconds) {
  for (const unsigned long long start = now(); now() - start < nanoseconds;) __nanosleep(1000);
}
)";

struct Case {
  GemmProblem problem;
  std::vector<std::string> tilings = {};
};

struct Contender {
  std::string name;
  std::function<void()> launch;
};

GemmProblem parseCase(const std::string& word) {
  GemmProblem problem{.target = findTarget("sm_90"), .sparse = word.starts_with("sparse:")};
  if ((!problem.sparse && !word.starts_with("dense:")) ||
      std::sscanf(word.c_str(), "%*[a-z]:%8dx%8dx%8d", &problem.m, &problem.n, &problem.k) != 3 ||
      (problem.m | problem.n | problem.k) % 16 != 0)
    throw Error("a case is sparse:MxNxK or dense:MxNxK, in multiples of 16, not " + word);
  return problem;
}

GemmOptions parseTiling(const std::string& word) {
  GemmOptions options;
  if (word.empty()) return options;
  std::array<char, 16> policy{};
  if (std::sscanf(word.c_str(), "%4dx%4dx%4d/%2d/%15[A-Za-z]/%1dx%1d/%2d/%4d", &options.tileM,
                  &options.tileN, &options.tileK, &options.warps, policy.data(), &options.clusterM,
                  &options.clusterN, &options.stages, &options.band) != 9)
    throw Error("a tiling is like 128x256x64/8/FullRow/2x1/4/8, not " + word);
  options.policy = parseWarpPolicy(policy.data());
  return options;
}

std::string tilingName(const GemmOptions& options) {
  return fmt::format("{}x{}x{}/{}/{}/{}x{}/{}/{}", options.tileM, options.tileN, options.tileK,
                     options.warps, policyName(*options.policy), options.clusterM, options.clusterN,
                     options.stages, options.band);
}

/// Each contender's median milliseconds a launch. Every round starts with another of them.
std::vector<double> race(Device& device, const std::vector<Contender>& contenders,
                         const Regime& regime) {
  const Kernel pause = device.kernel(device.load(device.compile(kPauseKernel)), "pause");
  const auto timeOf = [&](const Contender& contender, int launches) {
    device.launch(pause, {}, Arguments(regime.pauseNanoseconds));
    contender.launch();
    return device.time([&] {
      for (int count = 0; count < launches; ++count) contender.launch();
    }) / launches;
  };
  const int launches =
      std::max(1, static_cast<int>(regime.milliseconds / timeOf(contenders[0], 3)));
  std::vector<std::vector<double>> times(contenders.size());
  for (int round = 0; round < regime.rounds; ++round) {
    for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
      const std::size_t index = (round + turn) % contenders.size();
      times[index].push_back(timeOf(contenders[index], launches));
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& series : times) {
    std::sort(series.begin(), series.end());
    medians.push_back(series[series.size() / 2]);
  }
  return medians;
}

/// The peer first, then our kernels.
std::vector<Contender> enter(Device& device, const Case& entry, const GemmData& data,
                             const GemmBuffers& buffers) {
  struct Built {
    Verified<GemmPlan> plan;
    Binary binary;
    std::vector<std::uint32_t> metadata;
  };
  std::vector<std::future<Built>> builds;
  for (const std::string& tiling : entry.tilings) {
    builds.push_back(std::async(std::launch::async, [&] {
      const Verified<GemmPlan> plan = provedGemm(entry.problem, parseTiling(tiling));
      return Built{plan, device.compile(emitGemm(plan, Dialect::Cuda)),
                   packGemmMetadata(plan, data.indices)};
    }));
  }
  std::shared_ptr<Peer> peer;
  if (entry.problem.sparse) {
    peer = std::make_shared<Cusparselt>(device, entry.problem, buffers, data);
  } else {
    peer = std::make_shared<Cublas>(entry.problem, buffers);
  }
  std::vector<Contender> contenders = {{peer->name(), [peer] { peer->launch(); }}};
  for (std::future<Built>& build : builds) {
    const Built built = build.get();
    const auto kernel = std::make_shared<GemmKernel>(device, built.plan, built.binary);
    kernel->bind(buffers, built.metadata);
    contenders.push_back({tilingName(built.plan->options), [kernel] { kernel->launch(); }});
  }
  return contenders;
}

/// Whether every contender, the peer too, gave the right product.
bool runCase(Device& device, const Case& entry, std::span<const Regime> regimes) {
  const GemmProblem& problem = entry.problem;
  const GemmData data = makeGemmData(problem, GemmValues::Random);
  const GemmBuffers buffers = uploadGemm(device, data);
  const std::vector<Contender> contenders = enter(device, entry, data, buffers);
  std::vector<std::vector<double>> times;
  for (const Regime& regime : regimes) times.push_back(race(device, contenders, regime));

  std::vector<std::future<GemmCheck>> checks;
  for (const Contender& contender : contenders) {
    device.fill(buffers.c, GemmMatrix::kPoison);
    contender.launch();
    GemmMatrix result(data.c.shape());
    device.read(buffers.c, result.bytes().data(), result.bytes().size());
    checks.push_back(std::async(std::launch::async, [&, result = std::move(result)] {
      return checkGemm(problem, data, result);
    }));
  }
  fmt::print("\n{}\n{:<40}", describeGemm(problem), "TFLOP/s, and the ratio to the peer");
  for (const Regime& regime : regimes) fmt::print("{:>14}", regime.name);
  fmt::print("\n");
  const double work = 2e-9 * problem.m * problem.n * problem.k;
  bool right = true;
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    const GemmCheck check = checks[index].get();
    right = right && check.passed();
    fmt::print("{:<40}", contenders[index].name);
    for (const std::vector<double>& medians : times)
      fmt::print("{:>8.0f}{:>6.2f}", work / medians[index], medians[0] / medians[index]);
    fmt::print("  {}\n", check.failure);
  }
  std::fflush(stdout);
  return right;
}

int runAll(std::vector<std::string> words) {
  const bool quick = std::erase(words, "--quick") > 0;
  const std::span<const Regime> regimes = std::span(kRegimes).first(quick ? 2 : 3);
  if (words.empty())
    for (const char* kind : {"sparse:", "dense:"})
      for (const char* size : {"4096x4096x4096", "8192x8192x8192", "8192x128x8192"})
        words.push_back(std::string(kind) + size);
  std::vector<Case> cases;
  for (const std::string& word : words) {
    if (cases.empty() || word.find(':') != std::string::npos) {
      cases.push_back({parseCase(word)});
    } else {
      cases.back().tilings.push_back(word);
    }
  }
  const std::unique_ptr<Device> device = openCudaDevice();
  fmt::print("{}, {}, {}\n", device->info().name, device->info().driver, cudaCompilerName());
  bool right = true;
  for (Case& entry : cases) {
    if (entry.tilings.empty()) entry.tilings = {""};
    right = runCase(*device, entry, regimes) && right;
  }
  return right ? 0 : 1;
}

}  // namespace
}  // namespace layoutcheck::bench

int main(int count, char** words) {
  try {
    return layoutcheck::bench::runAll({words + 1, words + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench_gemm: %s\n", error.what());
    return 2;
  }
}
