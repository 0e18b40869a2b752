#include "report/accesses.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace layoutcheck::report {
namespace {

std::string lineOfAccess(const MemoryCost& access) {
  return fmt::format("{}:{}", access.site.location.file, access.site.location.line);
}

std::string bufferRemedyText(const BufferRemedy& remedy, bool isFirst) {
  const std::string size = remedy.extraBytes == 0
                               ? ""
                               : fmt::format(", in {} bytes {}", std::abs(remedy.extraBytes),
                                             remedy.extraBytes > 0 ? "more" : "less");
  return fmt::format("\n  {} {}\n    for {} wavefronts and {}{}", isFirst ? "put each at" : "or at",
                     remedy.expression, remedy.wavefronts,
                     remedy.leavesConflicts ? "fewer conflicts" : "no conflict", size);
}

}  // namespace

std::string accessesText(std::vector<MemoryCost> accesses) {
  std::ranges::stable_sort(accesses, {}, [](const MemoryCost& each) {
    return std::min<std::int64_t>(each.least - each.cost, 0);
  });
  std::size_t placeWidth = std::string_view("line").size();
  std::size_t instructionWidth = std::string_view("instruction").size();
  for (const MemoryCost& access : accesses) {
    placeWidth = std::max(placeWidth, lineOfAccess(access).size());
    instructionWidth = std::max(instructionWidth, access.site.instruction.size());
  }
  const auto row = [&](const auto& place, const auto& instruction, const auto& requests,
                       const auto& cost, const auto& wasted) {
    return fmt::format("{:{}}  {:{}}  {:>8}  {:>8}  {:>8}", place, placeWidth, instruction,
                       instructionWidth, requests, cost, wasted);
  };
  std::string text = row("line", "instruction", "requests", "cost", "wasted");
  for (const MemoryCost& access : accesses) {
    text += "\n" + row(lineOfAccess(access), access.site.instruction, access.requests, access.cost,
                       std::max<std::int64_t>(access.cost - access.least, 0));
    text += access.space == "shared" ? "  wavefronts" : "  sectors";
    if (access.least > 0 && access.cost > access.least)
      text +=
          fmt::format(", {:.2f} times the least", static_cast<double>(access.cost) / access.least);
  }
  return text;
}

std::string bufferText(const SharedBuffer& buffer) {
  std::string text = fmt::format(
      "{}{}: {} wavefronts, with {}\n  units of {} bytes lie at {}", buffer.name,
      buffer.start == 0 ? "" : fmt::format(" from byte {}", buffer.start), buffer.wavefronts,
      buffer.hasConflicts ? "conflicts" : "no conflict", buffer.unitBytes, buffer.layout);
  if (!buffer.hasConflicts) return text;
  text += ", in these banks:";
  for (std::size_t row = 0; row < buffer.banks.size(); ++row)
    text += fmt::format("\n    row {}  {:2}{}", row, fmt::join(buffer.banks[row], " "),
                        std::ssize(buffer.banks[row]) < buffer.columns ? " ..." : "");
  for (const BufferRemedy& remedy : buffer.remedies)
    text += bufferRemedyText(remedy, &remedy == buffer.remedies.data());
  return buffer.whyNoRemedy.empty() ? text : text + "\n  no remedy: " + buffer.whyNoRemedy;
}

nlohmann::ordered_json bufferJson(const SharedBuffer& buffer) {
  nlohmann::ordered_json json{{"name", buffer.name},
                              {"start", buffer.start},
                              {"bytes", buffer.bytes},
                              {"unit_bytes", buffer.unitBytes},
                              {"layout", buffer.layout},
                              {"wavefronts", buffer.wavefronts},
                              {"conflicts", buffer.hasConflicts},
                              {"remedies", nlohmann::ordered_json::array()}};
  for (const BufferRemedy& remedy : buffer.remedies) {
    json["remedies"].push_back({{"expression", remedy.expression},
                                {"cute", remedy.cute.empty() ? nlohmann::ordered_json()
                                                             : nlohmann::ordered_json(remedy.cute)},
                                {"wavefronts", remedy.wavefronts},
                                {"conflicts", remedy.leavesConflicts},
                                {"extra_bytes", remedy.extraBytes}});
  }
  if (!buffer.whyNoRemedy.empty()) json["why_no_remedy"] = buffer.whyNoRemedy;
  return json;
}

}  // namespace layoutcheck::report
