#include "report/banks.h"

#include <layoutcheck/emit/index_expression.h>
#include <layoutcheck/emit/translation.h>

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "report/conversion.h"
#include "report/words.h"

namespace layoutcheck::report {
namespace {

template <class Translate>
std::string ifExpressible(Translate translate) {
  try {
    return translate();
  } catch (const Error&) {
    return "";
  }
}

nlohmann::ordered_json orNull(const std::string& text) {
  return text.empty() ? nlohmann::ordered_json() : nlohmann::ordered_json(text);
}

}  // namespace

std::string bankText(SharedAccess access, const BankReport& report) {
  std::string text = fmt::format(
      "{}: {}\n  a warp takes {} for {} of {} a {}", toString(access),
      report.ways > 1 ? fmt::format("{}-way conflict", report.ways) : "no conflict",
      counted(report.wavefronts, "wavefront"), counted(report.instructions, "instruction"),
      counted(report.vector, "element"), isMatrix(access) ? "row" : "lane");
  if (report.wavefronts > report.leastWavefronts)
    text += fmt::format(", where {} would do", report.leastWavefronts);
  if (report.paired > 0)
    text += fmt::format("\n  the compiler can pair {} of them as ds_read2, which sees 32 banks",
                        report.paired);
  if (report.repeats > 1)
    text +=
        fmt::format("\n  that is the worst of the {} blocks that cover the tile", report.repeats);
  if (report.ways > 1)
    text += fmt::format("\n  warp {}, slot {}: {}", report.warp, report.slot, report.describe());
  return text + "\n";
}

nlohmann::ordered_json bankJson(SharedAccess access, const BankReport& report) {
  nlohmann::ordered_json collision;
  if (report.ways > 1) {
    collision = {{"warp", report.warp}, {"slot", report.slot}, {"bank", report.bank}};
    if (report.repeats > 1) collision["block"] = report.origin;
    for (const auto [lane, address] : report.collision) {
      collision["lanes"].push_back(lane);
      collision["addresses"].push_back(address);
    }
  }
  nlohmann::ordered_json json{
      {"access", toString(access)},      {"bank_conflicts", report.ways},
      {"vector", report.vector},         {"instructions", report.instructions},
      {"wavefronts", report.wavefronts}, {"least_wavefronts", report.leastWavefronts},
      {"collision", collision}};
  if (report.repeats > 1) json["blocks"] = report.repeats;
  if (report.paired > 0) json["paired"] = report.paired;
  return json;
}

std::string sectorText(const SectorReport& report) {
  std::string text =
      fmt::format("{}\n  a warp takes {} and {} for {} of {} a lane",
                  report.whyNotCoalesced.empty() ? "coalesced" : "not coalesced",
                  counted(report.sectors, "sector"), counted(report.lines, "line"),
                  counted(report.requests, "request"), counted(report.vector, "element"));
  if (report.sectors > report.leastSectors || report.lines > report.leastLines)
    text += fmt::format(", where {} and {} would do", report.leastSectors, report.leastLines);
  if (!report.whyNotCoalesced.empty()) text += "\n  " + report.whyNotCoalesced;
  if (!report.whyNoWider.empty()) text += "\n  no wider vector is legal: " + report.whyNoWider;
  return text + "\n";
}

nlohmann::ordered_json sectorJson(const SectorReport& report) {
  return {{"coalesced", report.sectors == report.leastSectors},
          {"vector", report.vector},
          {"requests", report.requests},
          {"sectors", report.sectors},
          {"least_sectors", report.leastSectors},
          {"lines", report.lines},
          {"least_lines", report.leastLines},
          {"why_not_coalesced", orNull(report.whyNotCoalesced)},
          {"why_no_wider", orNull(report.whyNoWider)}};
}

MemoryNotations::MemoryNotations(const BestMemory& best, const EncodingContext& context)
    : found(best),
      cute(ifExpressible([&] { return translate(best.memory, "cute"); })),
      triton(ifExpressible([&] { return translate(best.memory, "triton", context); })) {
  if (best.memory.cute()) {
    offset = offsetExpression(*best.memory.cute());
    return;
  }
  std::vector<std::string> axes;
  for (const Dim& axis : best.memory.linear().outs()) axes.push_back(axis.name.str());
  offset = layoutExpression(best.memory.linear().pseudoinvert(), axes, 0);
}

std::string memoryText(const MemoryNotations& notations) {
  const BestMemory& found = notations.found;
  const auto row = [](const char* label, const std::string& text) {
    return fmt::format("  {:8}{}\n", label, text.empty() ? "cannot express it" : text);
  };
  std::string text = found.isBestPossible ? "Best possible layout of memory:\n"
                                          : "Best layout of memory that was found:\n";
  text += row("offset", notations.offset);
  if (!found.memory.cute()) text += row("bases", found.memory.linear().toString());
  text += row("CuTe", notations.cute) + row("Triton", notations.triton);
  if (found.padding > 0) text += row("padding", counted(found.padding, "element"));
  if (!found.isBestPossible)
    text += fmt::format("  Another may be better, but none takes under {} in all.\n",
                        counted(found.leastWavefronts, "wavefront"));
  return text;
}

nlohmann::ordered_json memoryJson(const MemoryNotations& notations) {
  const BestMemory& found = notations.found;
  nlohmann::ordered_json json =
      found.memory.cute()
          ? nlohmann::ordered_json{{"bases", nullptr}, {"shape", found.memory.shape()}}
          : basesAndShapeJson(found.memory.linear());
  json["offset"] = notations.offset;
  json["cute"] = orNull(notations.cute);
  json["triton"] = orNull(notations.triton);
  json["padding"] = found.padding;
  json["best_possible"] = found.isBestPossible;
  return json;
}

}  // namespace layoutcheck::report
