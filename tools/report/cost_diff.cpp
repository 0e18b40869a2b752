#include "report/cost_diff.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "report/results.h"

namespace layoutcheck::report {
namespace {

constexpr Measure kMeasures[] = {
    {"conversions", "conversions", &LayoutCosts::conversions},
    {"cycles", "their cycles", &LayoutCosts::cycles},
    {"conflicts", "wavefronts lost to conflicts", &LayoutCosts::conflicts},
    {"shared_bytes", "shared bytes", &LayoutCosts::sharedBytes}};

std::string differencesText(const LayoutCosts& before, const LayoutCosts& after) {
  std::vector<std::string> parts;
  for (const auto& [name, words, field] : kMeasures)
    if (before.*field != after.*field)
      parts.push_back(fmt::format("{} {} -> {}", words, before.*field, after.*field));
  if (before.unpriced + after.unpriced > 0)
    parts.push_back(fmt::format("unpriced ops {} -> {}", before.unpriced, after.unpriced));
  return parts.empty() ? "the same in all" : fmt::format("{}", fmt::join(parts, ", "));
}

nlohmann::ordered_json layoutCostsJson(const LayoutCosts& costs) {
  nlohmann::ordered_json json;
  for (const Measure& measure : kMeasures) json[std::string(measure.name)] = costs.*measure.field;
  json["unpriced"] = costs.unpriced;
  return json;
}

}  // namespace

std::span<const Measure> measures() { return kMeasures; }

std::string costDiffText(const std::vector<KernelChange>& changes) {
  std::string text;
  int compared = 0, changed = 0;
  for (const KernelChange& change : changes) {
    if (change.oldFile.empty() || change.newFile.empty()) {
      text += fmt::format("{}: {} is only in the {} one\n", change.oldFile + change.newFile,
                          change.kernel, change.oldFile.empty() ? "new" : "old");
      continue;
    }
    ++compared;
    changed += change.before != change.after;
    if (change.lines.empty() && change.after.unpriced == 0) continue;
    text += fmt::format("{}: {}: {}\n", change.newFile, change.kernel,
                        differencesText(change.before, change.after));
    for (const auto& [place, before, after] : change.lines)
      text += fmt::format(
          "    {}: {}\n",
          place.first.empty() ? "no source line" : fmt::format("{}:{}", place.first, place.second),
          differencesText(before, after));
  }
  return printable(text) + fmt::format("{} of {} kernels changed\n", changed, compared);
}

std::string costDiffJson(const std::vector<KernelChange>& changes) {
  auto kernels = nlohmann::ordered_json::array();
  for (const KernelChange& change : changes) {
    const auto side = [](const std::string& file, const LayoutCosts& costs) {
      nlohmann::ordered_json json = layoutCostsJson(costs);
      json["file"] = file;
      return file.empty() ? nlohmann::ordered_json() : json;
    };
    auto lines = nlohmann::ordered_json::array();
    for (const auto& [place, before, after] : change.lines)
      lines.push_back({{"file", place.first},
                       {"line", place.second},
                       {"old", layoutCostsJson(before)},
                       {"new", layoutCostsJson(after)}});
    kernels.push_back({{"kernel", change.kernel},
                       {"old", side(change.oldFile, change.before)},
                       {"new", side(change.newFile, change.after)},
                       {"lines", lines}});
  }
  return jsonText({{"version", 1}, {"kernels", std::move(kernels)}});
}

}  // namespace layoutcheck::report
