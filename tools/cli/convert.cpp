// layout-check convert: plan, prove and price a conversion, or print its code.
#include <layoutcheck/claims/conversion_plan.h>
#include <layoutcheck/emit/conversion.h>

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/likely_target.h"
#include "report/conversion.h"
#include "report/results.h"

namespace layoutcheck::cli {
namespace {

class ConvertCommand : public Command {
 public:
  void declare(Options& options) override {
    options.example("Price the move from one product's result to the next one's operand",
                    "layout-check convert mma.m16n8k8.f32.tf32.tf32.f32:{D,A} --bits 32");
    options.add("SRC", source_, std::string("Where the tensor is: ") + kLayoutForms).required();
    options.add("DST", destination_, "Where it must go").required();
    options.add("--bits", layouts_.elementBits, "An element's width: 8, 16, 32 or 64").required();
    layouts_.addTo(options);
    options.add("--max-shared", maxShared_, "The most shared memory to use").valueName("BYTES");
    options.add("--emit", emit_, "Print a device function").oneOf({"cuda", "hip"});
    options.add("--name", name_, "That function's name (convert_layout)");
    options.flag("--steps", listSteps_, "List the plan's steps");
    options.flag("--methods", listMethods_, "List every method that the planner weighed");
    options.add("--method", method_, "Take this one from that list, rather than the cheapest")
        .valueName("N");
    options.format(format_);
  }

  int run() override {
    const LayoutArguments arguments = readLayoutArguments({source_, destination_}, layouts_);
    for (const AnyLayout& layout : arguments.layouts)
      layout.requireElementBits(*layouts_.elementBits);
    const Layout source = arguments.distributed(0).linear();
    const Layout destination = arguments.distributed(1).linear();
    const ConversionOptions options{*layouts_.elementBits,
                                    likelyTarget(layouts_, arguments, emit_ == "hip"), maxShared_};
    if (listMethods_ || method_) methods_ = candidateConversions(source, destination, options);
    const ProvedConversion conversion =
        method_ ? provedConversion(chosenMethod()) : provedConversion(source, destination, options);
    print(format_ == "json" ? json(conversion) : text(conversion));
    return kHolds;
  }

 private:
  const ConversionPlan& chosenMethod() const {
    if (*method_ < 1 || *method_ > std::ssize(methods_))
      throw Error(fmt::format("--method is {}, but this conversion has methods 1 to {}", *method_,
                              methods_.size()));
    return methods_[*method_ - 1];
  }

  std::string code(const ProvedConversion& conversion) const {
    return emitConversion(conversion.plan, emit_ == "hip" ? Dialect::Hip : Dialect::Cuda, name_);
  }

  std::string text(const ProvedConversion& conversion) const {
    if (!emit_.empty()) return code(conversion);
    return report::conversionText(conversion) +
           (listMethods_ ? report::methodsText(methods_) : "") +
           (listSteps_ ? report::stepsText(*conversion.plan) : "");
  }

  std::string json(const ProvedConversion& conversion) const {
    nlohmann::ordered_json all = report::conversionJson(conversion);
    if (listMethods_) all["methods"] = report::methodsJson(methods_);
    if (!emit_.empty()) all["code"] = code(conversion);
    return report::jsonText(all);
  }

  std::string source_;
  std::string destination_;
  LayoutOptions layouts_;
  std::optional<std::int64_t> maxShared_;
  std::string emit_;
  std::string name_ = "convert_layout";
  bool listSteps_ = false;
  bool listMethods_ = false;
  std::optional<int> method_;
  std::string format_;
  std::vector<ConversionPlan> methods_;
};

const Registration<ConvertCommand> kConvert("convert", "Plan, prove and price a layout conversion");

}  // namespace
}  // namespace layoutcheck::cli
