// Times our GEMMs against cuSPARSELt and cuBLAS, taking turns on the same random data.
//
//   bench_gemm                     the cases of docs/results/gemm.md
//   bench_gemm sparse:4096x4096x4096 128x256x64/8/FullRow/2x1/0/0 256x192x64/8/FullRow/1x2/4/8
//
// A case is sparse: or dense: for f16, or i8: or e4m3:, and its sizes. It may be followed by
// tilings to try: tile/warps/policy/cluster/stages/band[/parts of K], with 0 for a default.
// --quick leaves out the sustained regime, which takes three seconds for each contender. --rank
// only times single launches, checks no result, and passes over a tiling that cannot be planned.
#include <layoutcheck/claims/gemm_plan.h>
#include <layoutcheck/gemm/check.h>
#include <layoutcheck/gemm/source.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <future>
#include <map>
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

constexpr std::array<Regime, 1> kRanking = {{{"single", 15, 0, 300'000}}};

constexpr std::array kUsualShapes = {
    // Squares, small outputs with a deep K, and sizes that leave a part of a wave.
    "512x512x512", "1024x1024x1024", "2048x2048x2048", "4096x4096x4096", "8192x8192x8192",
    "256x256x16384", "768x768x8192", "3008x3008x3008", "1600x5008x2000",
    // The projections of language models.
    "2048x6144x4096", "4096x14336x4096", "512x4096x14336", "256x5120x5120"};
/// Decoding. A sparse GEMM has its weights in A, so its rows of activations are N, and at least 8.
constexpr std::array<std::array<int, 3>, 4> kDecoding = {
    {{1, 4096, 4096}, {16, 14336, 4096}, {32, 4096, 14336}, {64, 6144, 4096}}};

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

constexpr std::size_t kCasesAhead = 4;

struct Case {
  GemmProblem problem;
  std::vector<std::string> tilings = {};
};

struct Contender {
  std::string name;
  std::function<void()> launch;
};

GemmProblem parseCase(const std::string& word) {
  using enum ElementType;
  const std::string kind = word.substr(0, word.find(':'));
  GemmProblem problem{.target = findTarget("sm_90"), .sparse = kind == "sparse"};
  if (kind == "i8") {
    problem.aType = problem.bType = I8;
    problem.accumulatorType = problem.cType = I32;
  } else if (kind == "e4m3") {
    problem.aType = problem.bType = E4M3;
  }
  if ((!problem.sparse && kind != "dense" && problem.aType == F16) ||
      std::sscanf(word.c_str() + kind.size(), ":%8dx%8dx%8d", &problem.m, &problem.n, &problem.k) !=
          3 ||
      (problem.n % 8 | problem.k % 16) != 0)
    throw Error("a case is like dense:MxNxK, with N a multiple of 8 and K of 16, not " + word);
  return problem;
}

GemmOptions parseTiling(const std::string& word) {
  GemmOptions options;
  if (word.empty()) return options;
  std::array<char, 16> policy{};
  if (std::sscanf(word.c_str(), "%4dx%4dx%4d/%2d/%15[A-Za-z]/%1dx%1d/%2d/%4d/%1d", &options.tileM,
                  &options.tileN, &options.tileK, &options.warps, policy.data(), &options.clusterM,
                  &options.clusterN, &options.stages, &options.band, &options.splitK) < 9)
    throw Error("a tiling is like 128x256x64/8/FullRow/2x1/4/8, not " + word);
  options.policy = parseWarpPolicy(policy.data());
  return options;
}

std::string tilingName(const GemmOptions& options) {
  return fmt::format("{}x{}x{}/{}/{}/{}x{}/{}/{}/{}", options.tileM, options.tileN, options.tileK,
                     options.warps, policyName(*options.policy), options.clusterM, options.clusterN,
                     options.stages, options.band, options.splitK);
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

struct Built {
  Verified<GemmPlan> plan;
  Binary binary;
  std::vector<std::uint32_t> metadata;
};

struct Prepared {
  GemmData data;
  std::vector<Built> kernels = {};
};

Prepared prepare(Device& device, const Case& entry, bool onlyRanks) {
  Prepared prepared{makeGemmData(entry.problem, GemmValues::Random)};
  std::vector<std::future<Built>> builds;
  for (const std::string& tiling : entry.tilings) {
    builds.push_back(std::async(std::launch::async, [&] {
      const Verified<GemmPlan> plan = provedGemm(entry.problem, parseTiling(tiling));
      return Built{plan, device.compile(emitGemm(plan, Dialect::Cuda)),
                   packGemmMetadata(plan, prepared.data.indices)};
    }));
  }
  for (std::future<Built>& build : builds) {
    try {
      prepared.kernels.push_back(build.get());
    } catch (const Error&) {
      if (!onlyRanks) throw;
    }
  }
  return prepared;
}

/// The peer first, then our kernels.
std::vector<Contender> enter(Device& device, const Case& entry, const Prepared& prepared,
                             const GemmBuffers& buffers) {
  std::shared_ptr<Peer> peer;
  if (entry.problem.sparse) {
    peer = std::make_shared<Cusparselt>(device, entry.problem, buffers, prepared.data);
  } else if (entry.problem.aType == ElementType::E4M3) {
    peer = std::make_shared<CublasLt>(device, entry.problem, buffers);
  } else {
    peer = std::make_shared<Cublas>(entry.problem, buffers);
  }
  std::vector<Contender> contenders = {{peer->name(), [peer] { peer->launch(); }}};
  for (const Built& built : prepared.kernels) {
    const auto kernel = std::make_shared<GemmKernel>(device, built.plan, built.binary);
    kernel->bind(buffers, built.metadata);
    contenders.push_back({tilingName(built.plan->options), [kernel] { kernel->launch(); }});
  }
  return contenders;
}

/// Adds our first kernel's ratio in the first regime to `ratios`. False if any contender, the peer
/// too, gave a wrong product.
bool runCase(Device& device, const Case& entry, const Prepared& prepared,
             std::span<const Regime> regimes, bool onlyRanks, std::vector<double>& ratios) {
  const GemmProblem& problem = entry.problem;
  const GemmData& data = prepared.data;
  const GemmBuffers buffers = uploadGemm(device, data);
  const std::vector<Contender> contenders = enter(device, entry, prepared, buffers);
  std::vector<std::vector<double>> times;
  for (const Regime& regime : regimes) times.push_back(race(device, contenders, regime));

  if (contenders.size() > 1) ratios.push_back(times[0][0] / times[0][1]);

  std::vector<std::future<GemmCheck>> checks;
  for (const Contender& contender : contenders) {
    if (onlyRanks) break;
    device.fill(buffers.c, GemmMatrix::kPoison);
    contender.launch();
    GemmMatrix result(data.c.shape());
    device.read(buffers.c, result.bytes().data(), result.bytes().size());
    checks.push_back(std::async(std::launch::async, [&, result = std::move(result)] {
      return checkGemm(problem, data, result);
    }));
  }
  fmt::print("\n{}\n{:<40}", describeGemm(problem), "microseconds, and the ratio to the peer");
  for (const Regime& regime : regimes) fmt::print("{:>14}", regime.name);
  fmt::print("\n");
  bool right = true;
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    const GemmCheck check = onlyRanks ? GemmCheck{} : checks[index].get();
    right = right && check.passed();
    fmt::print("{:<40}", contenders[index].name);
    for (const std::vector<double>& medians : times)
      fmt::print("{:>8.1f}{:>6.2f}", 1e3 * medians[index], medians[0] / medians[index]);
    fmt::print("  {}\n", check.failure);
  }
  std::fflush(stdout);
  return right;
}

std::vector<std::string> usualCases() {
  std::vector<std::string> words;
  for (const bool sparse : {true, false}) {
    for (const char* shape : kUsualShapes)
      words.push_back(fmt::format("{}:{}", sparse ? "sparse" : "dense", shape));
    for (const auto& [rows, n, k] : kDecoding)
      words.push_back(sparse ? fmt::format("sparse:{}x{}x{}", n, std::max(rows, 8), k)
                             : fmt::format("dense:{}x{}x{}", rows, n, k));
  }
  for (const char* type : {"i8", "e4m3"})
    for (const char* shape :
         {"1024x1024x1024", "4096x4096x4096", "2048x6144x4096", "32x4096x14336"})
      words.push_back(fmt::format("{}:{}", type, shape));
  return words;
}

void printMeans(const std::map<std::string, std::vector<double>>& ratios) {
  for (const auto& [kind, all] : ratios) {
    double logarithms = 0;
    for (const double ratio : all) logarithms += std::log(ratio);
    if (all.empty()) continue;
    fmt::print("{}, single launches of {} shapes: geometric mean {:.3f}, least {:.2f}\n", kind,
               all.size(), std::exp(logarithms / static_cast<double>(all.size())),
               std::ranges::min(all));
  }
}

int runAll(std::vector<std::string> words) {
  const bool quick = std::erase(words, "--quick") > 0;
  const bool onlyRanks = std::erase(words, "--rank") > 0;
  const std::span<const Regime> regimes =
      onlyRanks ? std::span<const Regime>(kRanking) : std::span(kRegimes).first(quick ? 2 : 3);
  if (words.empty()) words = usualCases();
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
  std::map<std::string, std::vector<double>> ratios;
  // The host's work for the next cases goes on while the device times this one.
  std::vector<std::future<Prepared>> prepared;
  for (std::size_t at = 0; at < cases.size(); ++at) {
    while (prepared.size() < std::min(at + kCasesAhead, cases.size())) {
      Case& next = cases[prepared.size()];
      if (next.tilings.empty()) next.tilings = {""};
      prepared.push_back(
          std::async(std::launch::async, prepare, std::ref(*device), std::cref(next), onlyRanks));
    }
    const GemmProblem& problem = cases[at].problem;
    const std::string kind =
        fmt::format("{} {}", problem.sparse ? "sparse" : "dense", typeName(problem.aType));
    right =
        runCase(*device, cases[at], prepared[at].get(), regimes, onlyRanks, ratios[kind]) && right;
  }
  printMeans(ratios);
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
