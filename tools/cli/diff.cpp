// layout-check diff: the conversions, conflicts and shared bytes that two sets of dumps differ by.
#include <layoutcheck/check/inputs.h>
#include <layoutcheck/ttgir/cost_diff.h>

#include <algorithm>

#include "cli/command.h"
#include "report/cost_diff.h"

namespace layoutcheck::cli {
namespace {

class DiffCommand : public Command {
 public:
  void declare(Options& options) override {
    options.example("Fail if a change has added bank conflicts",
                    "layout-check diff gram.ttgir gram.ttgir --fail-on conflicts");
    options.add("OLD", old_, "A dump, a pass log or a cache folder").required();
    options.add("NEW", new_, "The same, after a change").required();
    std::vector<std::string> measures{"any"};
    for (const report::Measure& measure : report::measures()) measures.emplace_back(measure.name);
    options.add("--fail-on", gates_, "Exit with 1 if a kernel has more of this; may be repeated")
        .oneOf(measures);
    options.format(format_);
  }

  int run() override {
    const std::vector<KernelChange> changes = compareCosts(kernelsUnder(old_), kernelsUnder(new_));
    const auto isPaired = [](const KernelChange& each) {
      return !each.oldFile.empty() && !each.newFile.empty();
    };
    if (std::ranges::none_of(changes, isPaired))
      throw Error("nothing to compare: no kernel has one name on both sides");
    print(format_ == "json" ? report::costDiffJson(changes) : report::costDiffText(changes));
    bool isOpen = false;
    for (const KernelChange& change : changes) {
      if (!isPaired(change)) continue;
      isOpen |= change.before.unpriced + change.after.unpriced > 0;
      for (const report::Measure& measure : report::measures()) {
        const bool isGate = std::ranges::any_of(
            gates_, [&](const std::string& gate) { return gate == "any" || gate == measure.name; });
        if (isGate && change.after.*measure.field > change.before.*measure.field) return kRefuted;
      }
    }
    return isOpen && !gates_.empty() ? kUndecided : kHolds;
  }

 private:
  static std::vector<KernelCosts> kernelsUnder(const std::string& path) {
    std::vector<KernelCosts> kernels;
    for (const Input& input : findInputs(path))
      if (input.failure || isDump(input.frontEnd))
        std::ranges::move(costsOfKernels(*input.read()), std::back_inserter(kernels));
    if (kernels.empty()) throw Error({path}, "nothing to compare: the input has no kernel");
    return kernels;
  }

  std::string old_;
  std::string new_;
  std::vector<std::string> gates_;
  std::string format_;
};

const Registration<DiffCommand> kDiff(
    "diff", "Compare the conversions, conflicts and shared bytes of two dumps");

}  // namespace
}  // namespace layoutcheck::cli
