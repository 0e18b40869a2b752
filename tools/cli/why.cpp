// layout-check why: what brought each layout conversion into a Triton dump, and what it costs.
#include <layoutcheck/check/inputs.h>
#include <layoutcheck/support/suggest.h>
#include <layoutcheck/ttgir/why.h>

#include <fmt/format.h>

#include <cstdint>
#include <cstdio>
#include <set>

#include "cli/command.h"
#include "cli/triton_option.h"
#include "report/results.h"
#include "report/why.h"

namespace layoutcheck::cli {
namespace {

struct WhyCommand : Command {
  std::vector<std::string> paths;
  std::string pass;
  std::string kernel;
  std::optional<int> top;
  TritonOption triton;
  std::string format;

  void declare(Options& options) override {
    options.example("Explain the most expensive conversion of a kernel",
                    "layout-check why gram.ttgir --top 1");
    options.add("PATH", paths, "Dumps, pass logs or folders; - is standard input").required();
    options.add("--pass", pass, "In a log, explain the dump after this pass, not the last one")
        .valueName("NAME");
    options.add("--kernel", kernel, "Explain only the function of this name").valueName("NAME");
    options.add("--top", top, "List only the dearest conversions of each kernel")
        .valueName("N")
        .between(1, 1e9);
    triton.declare(options);
    options.format(format, {"dot"});
  }

  std::vector<KernelConversions> kernelsUnder(const std::string& path) const {
    std::vector<KernelConversions> kernels;
    for (const Input& input : findInputs(path)) {
      if (!input.failure && !isDump(input.frontEnd)) continue;
      for (KernelConversions& found : explainConversions(*input.read(), pass, triton.release()))
        kernels.push_back(std::move(found));
    }
    if (kernels.empty()) throw Error({path}, "nothing to explain: the input has no kernel");
    return kernels;
  }

  int run() override {
    std::vector<KernelConversions> kernels;
    std::vector<std::string> names;
    for (const std::string& path : paths) {
      for (KernelConversions& found : kernelsUnder(path)) {
        names.push_back(found.kernel);
        if (kernel.empty() || found.kernel == kernel) kernels.push_back(std::move(found));
      }
    }
    if (kernels.empty()) {
      throw Error(fmt::format("there is no kernel '{}'{}", kernel, didYouMean(kernel, names)));
    }
    const std::size_t most = top ? *top : SIZE_MAX;
    if (format == "json") {
      print(report::whyJson(kernels, most));
    } else {
      for (const KernelConversions& each : kernels) {
        print(format == "dot" ? each.dot : report::whyText(each, most));
      }
    }
    std::set<std::string> doubts;
    for (const KernelConversions& each : kernels) {
      if (!each.doubt.empty()) doubts.insert(report::errorText(Error({each.file}, each.doubt)));
    }
    for (const std::string& doubt : doubts) std::fputs(doubt.c_str(), stderr);
    return doubts.empty() ? kHolds : kUndecided;
  }
};

const Registration<WhyCommand> kWhy("why",
                                    "Explain a dump's layout conversions, and propose remedies");

}  // namespace
}  // namespace layoutcheck::cli
