#include "report/why.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "report/results.h"

namespace layoutcheck::report {
namespace {

std::string opPlaceText(const OpReference& op) {
  return fmt::format("line {}{}", op.line, op.source.empty() ? "" : " (" + op.source + ")");
}

std::string conversionSideText(std::string_view label, const ConversionSide& side) {
  std::string text = fmt::format("    {:4} {}\n", label, side.type);
  for (const OpReference& anchor : side.anchors) {
    text +=
        fmt::format("         {} {}, {}\n", &anchor == &side.anchors[0] ? "fixed by" : "  and by",
                    anchor.name, opPlaceText(anchor));
  }
  if (side.anchors.empty()) text += "         no op fixes this layout\n";
  if (side.anchorCount > side.anchors.size()) {
    text += fmt::format("           and by {} more\n", side.anchorCount - side.anchors.size());
  }
  return text;
}

std::string conversionPriceText(const ConversionReason& reason) {
  if (!reason.cost) return "unpriced: " + reason.unpriced;
  const ConversionCost& cost = *reason.cost;
  const auto cycles = fmt::format("about {:.0f} cycles on {}", cost.cycles, reason.arch);
  switch (cost.kind) {
    case ConversionKind::None: return "free: the two layouts are the same";
    case ConversionKind::Registers:
      return cost.cycles == 0 ? "free: registers are only renamed"
                              : "within each thread, " + cycles;
    case ConversionKind::Shuffle: return fmt::format("{} shuffles, {}", cost.shuffles, cycles);
    case ConversionKind::Shared: break;
  }
  return fmt::format("through {} bytes of shared memory, {}", cost.sharedBytes, cycles);
}

std::string remedyText(const Remedy& remedy) {
  const ConversionCost& cost = remedy.cost;
  const std::string after =
      cost.cycles == 0 ? "free"
                       : fmt::format("{}, {:.0f} cycles", toString(cost.kind), cost.cycles);
  std::string text = fmt::format("    remedy: saves about {:.0f} cycles, and leaves it {}\n",
                                 remedy.savedCycles, after);
  for (const Remedy::Change& change : remedy.changes) {
    text += fmt::format("         give {}, {}\n           {}\n           {}\n           {}\n",
                        change.op.name, opPlaceText(change.op), change.attribute, change.gluon,
                        change.effect);
  }
  for (const auto& [line, cycles] : remedy.otherConversions)
    text += fmt::format("         the conversion at line {} takes {:.0f} cycles {}\n", line,
                        std::abs(cycles), cycles > 0 ? "more" : "less");
  return text;
}

std::string conversionReasonText(const std::string& file, const ConversionReason& reason) {
  const std::string loops = reason.loopDepth == 0 ? ""
                            : reason.loopDepth == 1
                                ? ", in a loop"
                                : fmt::format(", in {} loops", reason.loopDepth);
  std::string text =
      fmt::format("{}:{}: {}{}\n", file, reason.op.line, conversionPriceText(reason), loops);
  if (!reason.op.source.empty()) text += fmt::format("    source: {}\n", reason.op.source);
  text += conversionSideText("from", reason.from) + conversionSideText("to", reason.to);
  if (reason.roundTrip) {
    text += fmt::format(
        "    a round trip with line {}: it could go, if what lies between kept the first layout\n",
        *reason.roundTrip);
  }
  for (const Remedy& remedy : reason.remedies) text += remedyText(remedy);
  for (const std::string& need : reason.collision)
    text += fmt::format("    {} {}\n",
                        &need == reason.collision.data() ? "no remedy:" : "       and", need);
  return text;
}

nlohmann::ordered_json opReferenceJson(const OpReference& op) {
  nlohmann::ordered_json json{{"line", op.line}, {"name", op.name}};
  if (!op.source.empty()) json["source"] = op.source;
  return json;
}

nlohmann::ordered_json conversionSideJson(const ConversionSide& side) {
  auto anchors = nlohmann::ordered_json::array();
  for (const OpReference& anchor : side.anchors) anchors.push_back(opReferenceJson(anchor));
  return {{"type", side.type}, {"fixed_by", anchors}, {"fixed_by_count", side.anchorCount}};
}

nlohmann::ordered_json remedyJson(const Remedy& remedy) {
  nlohmann::ordered_json json{{"kind", toString(remedy.cost.kind)},
                              {"cycles", static_cast<std::int64_t>(remedy.cost.cycles)},
                              {"saved_cycles", static_cast<std::int64_t>(remedy.savedCycles)},
                              {"saved_weight", remedy.savedWeight},
                              {"changes", nlohmann::ordered_json::array()},
                              {"other_conversions", nlohmann::ordered_json::array()}};
  for (const Remedy::Change& change : remedy.changes) {
    json["changes"].push_back(opReferenceJson(change.op));
    json["changes"].back().update(
        {{"attribute", change.attribute}, {"gluon", change.gluon}, {"effect", change.effect}});
  }
  for (const auto& [line, cycles] : remedy.otherConversions)
    json["other_conversions"].push_back(
        {{"line", line}, {"added_cycles", static_cast<std::int64_t>(cycles)}});
  return json;
}

nlohmann::ordered_json conversionReasonJson(const ConversionReason& reason) {
  nlohmann::ordered_json json = opReferenceJson(reason.op);
  json["from"] = conversionSideJson(reason.from);
  json["to"] = conversionSideJson(reason.to);
  json["loop_depth"] = reason.loopDepth;
  json["round_trip"] = nullptr;
  if (reason.roundTrip) json["round_trip"] = *reason.roundTrip;
  json["cost"] = {{"unpriced", reason.unpriced}};
  if (reason.cost) {
    json["cost"] = {{"arch", reason.arch},
                    {"kind", toString(reason.cost->kind)},
                    {"shared_bytes", reason.cost->sharedBytes},
                    {"bank_conflicts", reason.cost->bankConflicts},
                    {"shuffles", reason.cost->shuffles},
                    {"cycles", static_cast<std::int64_t>(reason.cost->cycles)}};
  }
  json["weight"] = reason.weight;
  json["remedies"] = nlohmann::ordered_json::array();
  for (const Remedy& remedy : reason.remedies) json["remedies"].push_back(remedyJson(remedy));
  json["collision"] = reason.collision;
  return json;
}

}  // namespace

std::string whyText(const KernelConversions& kernel, std::size_t most) {
  const std::size_t count = kernel.conversions.size();
  std::string text = fmt::format("{}: {} has {} conversion{}", kernel.file,
                                 kernel.kernel.empty() ? "the top level" : kernel.kernel,
                                 count == 0 ? "no" : std::to_string(count), count == 1 ? "" : "s");
  if (!kernel.pass.empty()) text += " after the pass " + kernel.pass;
  if (count > most)
    text += fmt::format(", of which the dearest {}",
                        most == 1 ? "follows" : std::to_string(most) + " follow");
  else if (count > 1)
    text += ", the dearest first";
  text += "\n";
  for (std::size_t i = 0; i < std::min(count, most); ++i) {
    text += conversionReasonText(kernel.file, kernel.conversions[i]);
  }
  return printable(text);
}

std::string whyJson(const std::vector<KernelConversions>& kernels, std::size_t most) {
  auto list = nlohmann::ordered_json::array();
  for (const KernelConversions& kernel : kernels) {
    nlohmann::ordered_json json{{"file", kernel.file}, {"kernel", kernel.kernel}};
    if (!kernel.pass.empty()) json["pass"] = kernel.pass;
    json["triton"] = toString(kernel.triton);
    json["count"] = kernel.conversions.size();
    auto& conversions = json["conversions"] = nlohmann::ordered_json::array();
    for (std::size_t i = 0; i < std::min(kernel.conversions.size(), most); ++i) {
      conversions.push_back(conversionReasonJson(kernel.conversions[i]));
    }
    list.push_back(std::move(json));
  }
  return jsonText({{"version", 1}, {"kernels", std::move(list)}});
}

}  // namespace layoutcheck::report
