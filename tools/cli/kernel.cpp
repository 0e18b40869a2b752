// `layout-check kernel` writes the spec that its options stand for, and checks that.
#include <algorithm>

#include "cli/check_options.h"
#include "cli/kernel_spec.h"

namespace layoutcheck::cli {
namespace {

constexpr std::string_view kKernelSpecName = "<options>.layout";

class KernelCommand : public Command {
 public:
  void declare(Options& options) override {
    options.example("Prove that a CUDA kernel transposes",
                    "layout-check kernel transpose.cu -DSYNC --grid 2x2 --block 32x8 \\\n"
                    "    --arg 'X=f32[64,64]' --arg 'Y=f32[64,64]' --arg 64 --computes 'Y = X.T'");
    options.example("Compare a Triton kernel with the .ttir beside it",
                    "layout-check kernel quotient.ptx --grid 1 --arg 'X=f32[9]' --arg "
                    "'OUT=f32[256]' --preserves");
    options
        .add("FILE", request_.file, "A .ptx, .ll or .llir file, or a .cu or .hip file to compile")
        .required();
    options.add("--grid", request_.grid, "Blocks, as 2x2").valueName("SIZES").required();
    options.add("--block", request_.block, "Threads, as 128 or 32x8").valueName("SIZES");
    options.add("--shared", request_.shared, "Dynamic shared memory").valueName("BYTES");
    options.add("--cluster", request_.cluster, "Blocks of a cluster").valueName("SIZES");
    options
        .add("--arg", request_.arguments,
             "The next argument: 'A=f16[208,272]', 'C=out f32[8]', N=144, 0.5, None")
        .valueName("[NAME=]VALUE");
    options.add("--let", request_.definitions, "Define a tensor or a number, and do not pass it")
        .valueName("NAME=VALUE");
    options.add("--computes", request_.formulas, "What a tensor must end as: 'C = A @ B'")
        .valueName("FORMULA");
    options.flag("--preserves", request_.preserves, "Hold a Triton kernel to its own source");
    options.add("--source", request_.source, "The same, for this .ttir, .ttgir or pass log")
        .valueName("FILE");
    options.add("--kernel", request_.kernel, "Which of the file's kernels").valueName("NAME");
    options
        .add("--arch", request_.arch, "What a source is compiled for; sm_80 or gfx942 by default")
        .valueName("ARCH");
    options.add("-D", macros_, "Define a macro for the compiler").valueName("NAME=VALUE");
    options.add("-I", headerFolders_, "Look for headers in this folder too").valueName("DIR");
    options.add("--flag", request_.flags, "Another flag for the compiler, as --flag=-std=c++20")
        .valueName("FLAG");
    options.flag("--emit-spec", emitsSpec_, "Print the launch as a spec, and check nothing");
    options
        .add("--picture", options_.pictureFile, "Draw the wrong elements, as .html, .svg or .txt")
        .valueName("FILE");
    options_.declareCommon(options);
  }

  int run() override {
    for (const std::string& macro : macros_) request_.flags.push_back("-D" + macro);
    for (const std::string& folder : headerFolders_) request_.flags.push_back("-I" + folder);
    lines_ = specOfKernel(request_);
    std::string text;
    for (const SpecLine& line : lines_) text += line.text + "\n";
    if (emitsSpec_) {
      print(text);
      return kHolds;
    }
    CheckSettings settings = options_.settings();
    settings.spec.launches.countAccesses = true;
    options_.reword = [this](Report& report) { reword(report); };
    return options_.run(std::move(settings), [&](Checking& checking) {
      checking.add(Source(std::string(kKernelSpecName), text));
    });
  }

 private:
  const SpecLine* lineOf(const Result& result) const {
    const int line = result.location.line;
    const bool isOurs =
        result.location.file == kKernelSpecName && line >= 1 && line <= std::ssize(lines_);
    return isOurs ? &lines_[line - 1] : nullptr;
  }

  /// The user has seen no spec, so results speak of the file and the options.
  void reword(Report& report) const {
    // If the launch cannot be made, all later results only repeat that.
    const SpecLine* first = report.results.empty() ? nullptr : lineOf(report.results[0]);
    if (report.results.size() > 1 && (first == nullptr || !first->isClaim))
      report.results.resize(1);
    for (Result& result : report.results) {
      if (&result != &report.results.back()) {
        result.accesses.clear();
        result.sharedBuffers.clear();
      }
      if (result.location.file != kKernelSpecName) continue;
      const SpecLine* line = lineOf(result);
      if (result.verdict == Verdict::Error) {
        if (line && !line->option.empty()) result.message = line->option + ": " + result.message;
        result.name.clear();
      } else if (line == nullptr || !line->isClaim) {
        result.name = "the launch";
      }
      result.location = {request_.file};
    }
  }

  KernelRequest request_;
  std::vector<std::string> macros_;
  std::vector<std::string> headerFolders_;
  bool emitsSpec_ = false;
  CheckOptions options_;
  std::vector<SpecLine> lines_;
};

const Registration<KernelCommand> kKernel(
    "kernel", "Prove a launch of a compiled kernel safe and right, and count its memory accesses");

}  // namespace
}  // namespace layoutcheck::cli
