// layout-check banks: count the bank conflicts of accesses, or find the swizzle that suits them.
#include <layoutcheck/planning/swizzle.h>

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/likely_target.h"
#include "report/banks.h"
#include "report/results.h"

namespace layoutcheck::cli {
namespace {

OffsetFunction tabulatedOffsets(const Tabulation& function, const Shape& shape) {
  constexpr int kMaxBits = 20;
  std::int64_t room = std::int64_t{1} << kMaxBits;
  for (const std::int64_t size : shape) room /= std::max<std::int64_t>(size, 1);
  if (room == 0)
    throw Error(fmt::format("MEMORY can be a function for up to 2^{} elements", kMaxBits));
  return [shape, values = function(shape)](const Coordinates& element) {
    std::int64_t index = 0;
    for (std::size_t dim = 0; dim < shape.size(); ++dim) index = index * shape[dim] + element[dim];
    if (values[index].size() != 1)
      throw Error(fmt::format("MEMORY must give one offset, but gives {} for {}",
                              toString(values[index]), toString(element)));
    return values[index][0];
  };
}

// A column-major index means other elements in any shape but the tiler's.
void requireWholeTiler(const AnyLayout& layout) {
  if (!layout.isCuteThreads() || layout.linear().isSurjective()) return;
  throw Error(fmt::format(
      "the threads of {} hold {} of the {} elements of {}, so that is not this layout's tiler: "
      "give the tiler as --shape, and it is repeated over MEMORY",
      layout.spelling(), std::int64_t{1} << layout.linear().rank(),
      std::int64_t{1} << layout.linear().outBits(), toString(layout.shape())));
}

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
    layouts_.addTo(options);
    options.format(format_);
  }

  int run() override {
    layouts_.repeatsOverMemory = memory_.has_value();
    const LayoutArguments arguments = readPatterns();
    const Target target = bankTarget(layouts_, arguments);
    if (memory_) {
      count(arguments, target);
    } else {
      Swizzle best = findSwizzle(patterns_, *layouts_.elementBits, target);
      reports_ = std::move(best.reports);
      found_.emplace(best.memory, layouts_.context());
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
      const AnyLayout layout = arguments.distributed(i);
      layout.requireElementBits(*layouts_.elementBits);
      requireWholeTiler(layout);
      patterns_[i].layout = layout.linear();
    }
    return arguments;
  }

  void count(const LayoutArguments& arguments, const Target& target) {
    // --shape is the first layout's own, or else that of the tile over which it is repeated.
    const Shape first = patterns_.front().layout.shape();
    Shape tile = layouts_.shape.empty() ? first : arguments.tensor;
    const OffsetFunction offsets = function_ ? tabulatedOffsets(function_, tile) : nullptr;
    if (!offsets && tile == first) tile.clear();
    for (const AccessPattern& pattern : patterns_) {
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
  std::optional<int> vector_;
  std::vector<std::string> others_;
  LayoutOptions layouts_;
  std::string format_;

  Tabulation function_;
  std::vector<AccessPattern> patterns_;
  std::vector<BankReport> reports_;
  std::optional<report::MemoryNotations> found_;
};

const Registration<BanksCommand> kBanks("banks", "Count bank conflicts, or find the best swizzle");

}  // namespace
}  // namespace layoutcheck::cli
