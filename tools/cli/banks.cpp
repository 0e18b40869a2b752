// layout-check banks: count the bank conflicts of accesses, or find the swizzle that suits them.
#include <layoutcheck/planning/memory_search.h>

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/likely_target.h"
#include "report/banks.h"
#include "report/results.h"

namespace layoutcheck::cli {
namespace {

// AMD's generations differ in their banks, so an encoding's version counts.
Target bankTarget(const LayoutOptions& options, const LayoutArguments& arguments) {
  for (const AnyLayout& layout : arguments.layouts) {
    const std::optional<Target> own = layout.target();
    if (options.arch.empty() && own && own->vendor() == Vendor::Amd) return *own;
  }
  return likelyTarget(options, arguments);
}

class BanksCommand : public Command {
 public:
  void declare(Options& options) override {
    options.example("Count the conflicts of an ldmatrix from a row-major tile",
                    "layout-check banks mma.m16n8k16.f32.f16.f16.f32:A '(64,64):(64,1)' --bits 16 "
                    "--access ldmatrix");
    options.example(
        "Find a swizzle that has none",
        "layout-check banks mma.m16n8k16.f32.f16.f16.f32:A --bits 16 --access ldmatrix");
    options.add("LAYOUT", layout_, std::string("What threads hold: ") + kLayoutForms).required();
    options.add("MEMORY", memory_,
                "Where it lies: a shared layout, or FILE:FUNCTION from coordinates to an offset. "
                "Without it, find the best");
    options.add("--bits", layouts_.elementBits, "An element's width").required();
    options.add("--access", access_,
                "load (the default), store, ldmatrix, ldmatrix.trans, stmatrix, stmatrix.trans, "
                "ds_read, ds_read2, ds_read_tr or load_lds");
    options.add("--vector", vector_, "Elements that a lane moves at once. By default, the most");
    options.add("--also", others_, "Another access to the same memory; may be repeated")
        .valueName("ACCESS=LAYOUT");
    options
        .add("--addressed-by", addressing_,
             "Search only what these can address; .trans has the first axis contiguous")
        .oneOf({"threads", "tma", "tma.trans", "descriptor", "descriptor.trans"});
    layouts_.addTo(options);
    options.format(format_);
  }

  int run() override {
    layouts_.repeatsOverMemory = true;
    const LayoutArguments arguments = readPatterns();
    const Target target = bankTarget(layouts_, arguments);
    if (memory_ && addressing_ != "threads")
      throw Error("--addressed-by limits a search, so leave out MEMORY");
    if (memory_) {
      count(arguments, target);
    } else {
      const Shape tile = layouts_.shape.empty() ? Shape{} : arguments.tensor;
      const BestMemory best = findMemory(
          patterns_, {target, *layouts_.elementBits, tile, parseAddressing(addressing_)});
      reports_ = best.reports;
      found_.emplace(best, layouts_.context());
    }
    print(format_ == "json" ? json(target) : text());
    return kHolds;
  }

 private:
  // Returns an argument for each pattern, and then MEMORY unless it is a function.
  LayoutArguments readPatterns() {
    std::vector<std::string> texts = {layout_};
    patterns_ = {{{}, parseSharedAccess(access_), vector_}};
    for (const std::string& other : others_) {
      const std::size_t equals = other.find('=');
      if (equals == std::string::npos || other.starts_with('#'))
        throw Error(fmt::format("--also wants ACCESS=LAYOUT, such as 'load={}'", other));
      patterns_.push_back({{}, parseSharedAccess(other.substr(0, equals))});
      texts.push_back(other.substr(equals + 1));
    }
    if (memory_) function_ = readFunctionArgument(*memory_, layouts_);
    if (memory_ && !function_) texts.push_back(*memory_);
    LayoutArguments arguments = readLayoutArguments(texts, layouts_);
    for (std::size_t i = 0; i < patterns_.size(); ++i) {
      patterns_[i].layout = arguments.inRegisters(i);
      patterns_[i].layout.requireElementBits(*layouts_.elementBits);
    }
    return arguments;
  }

  void count(const LayoutArguments& arguments, const Target& target) {
    // --shape is the first layout's own, or else that of the tile over which it is repeated.
    const Shape first = patterns_.front().layout.shape();
    Shape tile = layouts_.shape.empty() ? first : arguments.tensor;
    const OffsetFunction offsets = function_ ? tabulatedOffsets(function_, tile) : nullptr;
    if (!offsets && tile == first) tile.clear();
    // A buffer's stages are no part of the tile.
    if (!offsets && tile.size() < arguments.layouts.back().shape().size()) tile.clear();
    for (const MemoryAccess& pattern : patterns_) {
      const BankQuery query{target, *layouts_.elementBits, pattern.access, pattern.vector, tile};
      reports_.push_back(offsets ? bankConflicts(pattern.layout, offsets, query)
                                 : bankConflicts(pattern.layout, arguments.layouts.back(), query));
    }
  }

  std::string text() const {
    std::string all = found_ ? report::memoryText(*found_) : "";
    for (std::size_t i = 0; i < reports_.size(); ++i)
      all += report::bankText(patterns_[i].access, reports_[i]);
    return all;
  }

  std::string json(const Target& target) const {
    nlohmann::ordered_json all{
        {"arch", target.name},
        {"bank_conflicts", std::ranges::max(reports_, {}, &BankReport::ways).ways}};
    for (std::size_t i = 0; i < reports_.size(); ++i)
      all["accesses"].push_back(report::bankJson(patterns_[i].access, reports_[i]));
    if (found_) all["memory"] = report::memoryJson(*found_);
    return report::jsonText(all);
  }

  std::string layout_;
  std::optional<std::string> memory_;
  std::string access_ = "load";
  std::string addressing_ = "threads";
  std::optional<int> vector_;
  std::vector<std::string> others_;
  LayoutOptions layouts_;
  std::string format_;

  Tabulation function_;
  std::vector<MemoryAccess> patterns_;
  std::vector<BankReport> reports_;
  std::optional<report::MemoryNotations> found_;
};

const Registration<BanksCommand> kBanks("banks", "Count bank conflicts, or find the best swizzle");

}  // namespace
}  // namespace layoutcheck::cli
