// layout-check gemm: derives a tiling, proves it, and then prints its kernel or runs and times it.
#include <layoutcheck/claims/gemm_plan.h>
#include <layoutcheck/gemm/emulation.h>
#include <layoutcheck/gemm/launch_spec.h>
#include <layoutcheck/gemm/source.h>
#include <layoutcheck/gemm/trial.h>
#include <layoutcheck/hardware/device_rules.h>

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "cli/command.h"
#include "cli/gemm_report.h"
#include "cli/numbers.h"

namespace layoutcheck::cli {
namespace {

constexpr double kMaxEmulatedMultiplies = 2e10;

std::vector<int> gemmSizes(std::string_view option, const std::string& text, std::string_view form,
                           std::size_t fewest, std::size_t most) {
  const std::vector<std::int64_t> numbers = parseNumbers(option, text);
  const auto fits = [](std::int64_t size) { return size >= 1 && size <= 1 << 24; };
  if (numbers.size() < fewest || numbers.size() > most ||
      !std::all_of(numbers.begin(), numbers.end(), fits))
    throw Error(
        fmt::format("{} wants {}, each from 1 to {}, not '{}'", option, form, 1 << 24, text));
  std::vector<int> sizes(numbers.begin(), numbers.end());
  sizes.resize(most);
  return sizes;
}

void readGemmTypes(GemmProblem& problem, const std::string& list,
                   const std::optional<std::string>& out) {
  std::vector<ElementType> types;
  std::istringstream words(list);
  for (std::string word; std::getline(words >> std::ws, word, ',');)
    types.push_back(parseElementType(word, problem.target));
  if (types.empty() || types.size() > 3)
    throw Error(fmt::format("--types wants A[,B[,ACCUMULATOR]], not '{}'", list));
  problem.aType = types[0];
  problem.bType = types.size() > 1 ? types[1] : types[0];
  problem.accumulatorType = types.size() > 2 ? types[2] : usualAccumulatorType(problem.aType);
  problem.cType = out ? parseElementType(*out, problem.target)
                      : usualResultType(problem.aType, problem.accumulatorType);
}

struct GemmCommand : Command {
  std::string mnk;
  std::string types = "f16";
  std::string trans = "NT";
  std::string backend = "auto";
  std::string format;
  std::optional<std::string> arch, out, tile, policy, family, cluster, emit;
  bool sparse = false;
  bool keep = false;
  std::int64_t seed = 1;
  GemmOptions choices;

  void declare(Options& options) override {
    options.example("Derive and prove a tiling, and run nothing",
                    "layout-check gemm --mnk 256x256x256 --backend none");
    options.example("Print a 2:4 sparse kernel",
                    "layout-check gemm --mnk 256x256x256 --sparse --emit cuda");
    std::vector<std::string> families;
    for (const GemmFamily& each : allGemmFamilies()) families.emplace_back(familyName(each.family));
    options.add("--mnk", mnk, "C is MxN, and sums over K").valueName("MxNxK").required();
    options.flag("--sparse", sparse, "A is 2:4 sparse");
    options.add("--types", types, "f16 (the default), bf16, i8, e4m3 and so on")
        .valueName("A[,B[,ACCUMULATOR]]");
    options.add("--out", out, "C's type: by default a 16-bit A's, or else the accumulator's")
        .valueName("TYPE");
    options.add("--trans", trans, "T: A is stored KxM, B is stored NxK. NT is the default")
        .oneOf({"NN", "NT", "TN", "TT", "nn", "nt", "tn", "tt"});
    options.flag("--keep-accumulator", keep, "Add to C, instead of starting from zero");
    options.add("--arch", arch,
                "sm_80, sm_90, gfx942 and so on: by default the device's, or sm_90");
    options.add("--tile", tile, "A block's tile").valueName("MxN[xK]");
    options.add("--warps", choices.warps, "The warps that multiply").between(1, 32);
    options.add("--policy", policy, "Square, FullRow or FullCol");
    options.add("--instruction", family, "Insist on one family").oneOf(families);
    options.add("--k-pack,--kpack", choices.kPack, "CDNA: 2 feeds two instructions from one read");
    options.add("--thread-offset", choices.threadOffset, "The first thread that multiplies");
    options.add("--stages", choices.stages, "Tiles along K in shared memory").between(1, 32);
    options.add("--cluster", cluster, "wgmma: blocks that share their loads").valueName("MxN");
    options.add("--split-k", choices.splitK, "wgmma: blocks that each sum a part of K")
        .between(1, 8);
    options.flag("--any-m", choices.anyM, "wgmma: the kernel takes M as its last argument");
    options.add("--band", choices.band, "Rows of clusters that are walked together")
        .between(1, 1 << 24);
    options.add("--emit", emit, "Print the kernel instead of running it, or a spec that proves it")
        .oneOf({"cuda", "hip", "spec"});
    options.add("--backend", backend, "Where to run it; none only derives and proves")
        .oneOf({"auto", "cuda", "hip", "emulator", "none"});
    options.add("--seed", seed, "Of the test values");
    options.format(format);
  }

  int run() override {
    const bool amd =
        arch ? findTarget(*arch).vendor() == Vendor::Amd : backend == "hip" || emit == "hip";
    const std::string native = amd ? "hip" : "cuda";
    if (backend == "auto") backend = native;
    if (backend == (amd ? "cuda" : "hip"))
      throw Error(fmt::format("this architecture runs on --backend {} or emulator", native));
    std::unique_ptr<Device> device;
    std::string unavailable;
    try {
      if (backend == native && !emit) device = amd ? openHipDevice() : openCudaDevice();
    } catch (const DeviceUnavailable& error) {
      unavailable = error.what();
    }
    if (!arch)
      arch = device ? planningTarget(device->info().arch).name
                    : usualTarget(amd ? Vendor::Amd : Vendor::Nvidia).name;

    const GemmPlan plan = planGemm(readProblem(), readChoices());
    const GemmProof proof = proveGemm(plan);
    if (emit && proof.proved) {
      const std::string source =
          emit == "spec" ? emitGemmSpec(*proof.proved)
                         : emitGemm(*proof.proved, emit == "hip" ? Dialect::Hip : Dialect::Cuda);
      print(format == "json" ? gemmJson(plan, proof, std::nullopt, source) : source);
      return kHolds;
    }
    std::optional<GemmRun> outcome;
    if (proof.proved && backend != "none")
      outcome = unavailable.empty() ? execute(*proof.proved, device.get()) : skipped(unavailable);
    print(format == "json" ? gemmJson(plan, proof, outcome) : gemmText(plan, proof, outcome));
    if (!proof.proved || (outcome && outcome->failed())) return kRefuted;
    return outcome && !outcome->skipped.empty() ? kUndecided : kHolds;
  }

  GemmProblem readProblem() const {
    const std::vector<int> sizes = gemmSizes("--mnk", mnk, "MxNxK", 3, 3);
    GemmProblem problem{.target = findTarget(*arch),
                        .m = sizes[0],
                        .n = sizes[1],
                        .k = sizes[2],
                        .sparse = sparse,
                        .transposeA = trans[0] == 'T' || trans[0] == 't',
                        .transposeB = trans[1] == 'T' || trans[1] == 't',
                        .clearAccumulator = !keep};
    readGemmTypes(problem, types, out);
    return problem;
  }

  GemmOptions readChoices() const {
    GemmOptions options = choices;
    if (tile) {
      const std::vector<int> sizes = gemmSizes("--tile", *tile, "MxN or MxNxK", 2, 3);
      std::tie(options.tileM, options.tileN, options.tileK) =
          std::tie(sizes[0], sizes[1], sizes[2]);
    }
    if (cluster) {
      const std::vector<int> sizes = gemmSizes("--cluster", *cluster, "MxN", 2, 2);
      std::tie(options.clusterM, options.clusterN) = std::tie(sizes[0], sizes[1]);
    }
    if (policy) options.policy = parseWarpPolicy(*policy);
    for (const GemmFamily& each : allGemmFamilies())
      if (family == familyName(each.family)) options.family = each.family;
    return options;
  }

  /// On the device, or in the emulator if there is none.
  GemmRun execute(const Verified<GemmPlan>& plan, Device* device) const {
    const auto dataSeed = static_cast<std::uint64_t>(seed);
    if (device != nullptr) {
      try {
        return {tryGemm(*device, plan, dataSeed), backend, device->info().name};
      } catch (const DeviceUnavailable& error) {
        return skipped(error.what());
      }
    }
    if (emulatedMultiplies(*plan) > kMaxEmulatedMultiplies) {
      throw Error(
          fmt::format("the emulator does at most {:.0e} multiplies: use a smaller --mnk, or "
                      "--backend none",
                      kMaxEmulatedMultiplies));
    }
    return {tryGemmInEmulator(plan, dataSeed), backend, "the emulator"};
  }

  GemmRun skipped(const std::string& why) const {
    GemmRun run{{}, backend};
    run.skipped = why;
    return run;
  }
};

const Registration<GemmCommand> kGemm("gemm",
                                      "Derive, prove, run and time a dense or 2:4 sparse GEMM");

}  // namespace
}  // namespace layoutcheck::cli
