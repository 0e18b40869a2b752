#include <layoutcheck/check/inputs.h>
#include <layoutcheck/conformance/conversion_probe.h>
#include <layoutcheck/conformance/file_cases.h>
#include <layoutcheck/conformance/runner.h>
#include <layoutcheck/hardware/device_rules.h>

#include <fmt/format.h>
#include <fnmatch.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <random>

#include "cli/command.h"
#include "cli/triton_option.h"
#include "report/conformance.h"

namespace layoutcheck::cli {
namespace {

void saveFile(const std::filesystem::path& path, std::string_view content) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << content << std::flush)) throw Error("cannot write " + path.string());
}

void makeFolder(const std::string& folder) {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) throw Error(fmt::format("cannot make {}: {}", folder, failure.message()));
}

class Conform : public Command {
 public:
  void declare(Options& options) override {
    options.example("Run a spec's matmul claims. Without --backend, they run on your GPU",
                    "layout-check conform fragments.layout --backend emulator");
    options.add("PATH", paths_, "Specs, dumps and folders of them. By default, the catalog");
    options.add("-I", includeFolders_, "A folder to search for imports").valueName("DIR");
    options
        .add("--backend", backend_, "Where to run. By default, a CUDA device or else a HIP device")
        .oneOf({"cuda", "hip", "emulator"});
    triton_.declare(options);
    options.add("--arch", arch_, "Without a device: only this architecture's catalog");
    options.add("--filter", filter_, "Only probes whose names contain this; * and ? are wildcards")
        .valueName("TEXT");
    options
        .add("--conversions", conversions_,
             "Run this many random layout conversions, not the catalog")
        .between(1, 1e6);
    options.add("--seed", seed_, "Repeat a run's data. By default they are fresh")
        .between(0, 0x1p53);
    options.add("-j,--jobs", jobs_, "How many compile or emulate at once; 0 is one for each core")
        .between(0, 1024);
    options.add("--timeout", timeout_, "Seconds that a probe may take on a device")
        .between(1, 86400);
    options.add("--compile-only", folder_, "Run nothing, and write sources and binaries here")
        .valueName("DIR");
    options
        .add("--save", saveFolder_, "Write launches' results here, the executor's and the device's")
        .valueName("DIR");
    options.flag("-v,--verbose", verbose_, "A line for each probe, not for each instruction");
    options.format(format_);
  }

  int run() override {
    const auto start = std::chrono::steady_clock::now();
    run_.backend = backend_;
    run_.seed = seed_.value_or(std::random_device()());
    if (paths_.empty() && backend_.empty()) refuseIfFolder("conform");
    if (!paths_.empty()) readFiles();
    if (!arch_.empty()) {
      const Target target = findTarget(arch_);
      arch_ = target.name;
      if (usesOneVendor() && backendOf(target) != backend_)
        throw Error(fmt::format("the {} back end does not take {}", backend_, arch_));
    }
    if (!saveFolder_.empty()) makeFolder(saveFolder_);
    if (folder_) {
      compileOnly();
    } else if (backend_ == "emulator") {
      chooseCases(arch_);
      run_.device.name = "the emulator";
      run_.results = emulateProbes(run_.cases, probeOptions());
    } else {
      runOnDevice();
    }
    showProgress("");
    run_.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    print(format_ == "json" ? report::conformanceJson(run_)
                            : report::conformanceText(run_, {useColour(), verbose_}));
    return run_.exitStatus();
  }

 private:
  ProbeOptions probeOptions() const {
    return {run_.seed, jobs_, std::chrono::seconds(timeout_),
            [](std::string_view stage, std::size_t done, std::size_t total) {
              showProgress(fmt::format("{} {} of {}", stage, done, total));
            },
            saveFolder_};
  }

  /// Before a device is looked for, so that bad input is told on any machine.
  void readFiles() {
    if (conversions_ || !arch_.empty()) {
      throw Error(
          fmt::format("{} does not go with files", conversions_ ? "--conversions" : "--arch"));
    }
    for (const std::string& path : paths_) {
      for (const Input& input : findInputs(path)) {
        const FileCases found = casesOfFile(input);
        run_.cases.insert(run_.cases.end(), found.cases.begin(), found.cases.end());
        run_.errors.insert(run_.errors.end(), found.errors.begin(), found.errors.end());
      }
    }
    if (run_.cases.empty() && run_.errors.empty())
      throw Error("nothing to run: the files have no matmul claim, no launch and no conversion");
    applyFilter();
  }

  FileCases casesOfFile(const Input& input) const {
    try {
      const std::shared_ptr<const Source> source = input.read();
      return isDump(input.frontEnd)
                 ? dumpCases(*source, triton_.release())
                 : specCases(*source,
                             {.includeFolders = includeFolders_, .triton = triton_.releases()},
                             jobs_);
    } catch (const Error& error) {
      return {.errors = {Result::ofError(error)}};
    }
  }

  /// Unless files gave the cases. An empty `arch` stands for all of the back end's.
  void chooseCases(const std::string& arch) {
    if (!paths_.empty()) return;
    if (conversions_) {
      const Vendor vendor = backend_ == "hip" ? Vendor::Amd : Vendor::Nvidia;
      const Target target = arch.empty() ? usualTarget(vendor) : *targetOfDevice(arch);
      run_.cases = conversionSweep(target, *conversions_, run_.seed);
    } else {
      run_.cases = arch.empty() ? catalogCases() : catalogCases(arch);
    }
    if (arch.empty() && usesOneVendor()) {
      std::erase_if(run_.cases,
                    [&](const ProbeCase& each) { return backendOf(each.target) != backend_; });
    }
    applyFilter();
  }

  void applyFilter() {
    const std::string pattern = "*" + filter_ + "*";
    std::erase_if(run_.cases, [&](const ProbeCase& each) {
      const std::string label = fmt::format("{} {}", each.target.name, each.name);
      return label.find(filter_) == std::string::npos &&
             fnmatch(pattern.c_str(), label.c_str(), 0) != 0;
    });
    if (run_.cases.empty() && run_.errors.empty())
      throw Error(fmt::format("nothing to run: no probe matches '{}'", filter_));
  }

  bool usesOneVendor() const { return backend_ == "cuda" || backend_ == "hip"; }

  static std::string backendOf(const Target& target) {
    return target.vendor() == Vendor::Amd ? "hip" : "cuda";
  }

  /// Says why not, if there is none.
  std::optional<IsolatedDevice> findDevice(std::string& whyNot) {
    for (const auto& [backend, dialect] :
         {std::pair("cuda", Dialect::Cuda), std::pair("hip", Dialect::Hip)}) {
      if (!backend_.empty() && backend_ != backend) continue;
      try {
        IsolatedDevice device(dialect);
        run_.compiler = dialect == Dialect::Cuda ? cudaCompilerName() : hipCompilerName();
        run_.backend = backend;
        return device;
      } catch (const DeviceUnavailable& error) {
        whyNot += fmt::format("\n  {}", error.what());
      }
    }
    return std::nullopt;
  }

  void runOnDevice() {
    std::string whyNot;
    const std::optional<IsolatedDevice> device = findDevice(whyNot);
    if (!device) {
      warn(fmt::format("no device to run on; --backend emulator needs none{}", whyNot));
      skipAll("there is no device");
      return;
    }
    run_.device = device->info();
    const std::optional<Target> target = targetOfDevice(run_.device.arch);
    if (!target) {
      skipAll("the catalog has nothing for " + run_.device.arch);
      warn(fmt::format("the catalog has nothing for {}, which is {}", run_.device.name,
                       run_.device.arch));
      return;
    }
    if (!arch_.empty() && arch_ != target->name)
      throw Error(fmt::format("--arch is {}, but the device is {}", arch_, run_.device.arch));
    chooseCases(run_.device.arch);
    run_.results = device->run(run_.cases, probeOptions());
  }

  void skipAll(const std::string& why) {
    for (const ProbeCase& each : run_.cases)
      run_.results.push_back(notRun(each, each.canRun() ? why : each.obstacle));
  }

  void compileOnly() {
    if (backend_ == "emulator") throw Error("--compile-only needs the cuda or the hip back end");
    chooseCases(arch_);
    skipAll("it is only compiled");
    makeFolder(*folder_);
    for (const ProbeBatch& batch : compileProbes(run_.cases, probeOptions())) save(batch);
  }

  void save(const ProbeBatch& batch) {
    const Target& target = run_.cases[batch.cases[0]].target;
    const bool amd = target.vendor() == Vendor::Amd;
    const std::string stem = fmt::format("{}/{}_{}", *folder_, target.name, batch.cases[0]);
    const std::string binary = stem + (amd ? ".hsaco" : ".cubin");
    saveFile(stem + (amd ? ".hip" : ".cu"), batch.source);
    if (!batch.failure) saveFile(binary, batch.binary.image);
    for (const std::size_t index : batch.cases) {
      run_.results[index] = batch.failure.value_or(
          ProbeResult{Outcome::Skipped, fmt::format("compiled as probe_{} in {}", index, binary)});
    }
  }

  static void warn(const std::string& message) {
    showProgress("");
    fmt::print(stderr, "layout-check: {}\n", report::printable(message));
  }

  std::vector<std::string> paths_;
  std::vector<std::string> includeFolders_;
  TritonOption triton_;
  std::string backend_;
  std::string arch_;
  std::string filter_;
  std::optional<int> conversions_;
  std::optional<std::int64_t> seed_;
  int jobs_ = 0;
  int timeout_ = 60;
  std::optional<std::string> folder_;
  std::string saveFolder_;
  bool verbose_ = false;
  std::string format_ = "text";
  report::ConformanceRun run_;
};

const Registration<Conform> kConform(
    "conform", "Run the catalog, or files' matmul claims, launches and conversions, on a device");

}  // namespace
}  // namespace layoutcheck::cli
