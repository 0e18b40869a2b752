#include <nlohmann/json.hpp>

#include "report/results.h"

#include "report/accesses.h"

namespace layoutcheck::report {
namespace {

constexpr int kReportVersion = 1;

// The JSON library has no integers past 64 bits. One travels through it as an object with this
// key, which no variable can have as its name, and jsonText() unwraps it.
constexpr std::string_view kDigitsKey =
    "\x01"
    "digits";

nlohmann::ordered_json valueJson(const Binding::Value& value) {
  if (const auto* number = std::get_if<std::int64_t>(&value)) return *number;
  if (const auto* truth = std::get_if<bool>(&value)) return *truth;
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* tuple = std::get_if<Coordinates>(&value)) return *tuple;
  return {{kDigitsKey, std::get<LongInteger>(value).decimal}};
}

nlohmann::ordered_json siteJson(const KernelSite& site) {
  return {{"file", site.location.file},
          {"line", site.location.line},
          {"instruction", site.instruction},
          {"compiled", {{"file", site.compiled.file}, {"line", site.compiled.line}}}};
}

nlohmann::ordered_json accessJson(const MemoryCost& access) {
  nlohmann::ordered_json json = siteJson(access.site);
  json["space"] = access.space;
  json["requests"] = access.requests;
  json["cost"] = access.cost;
  json["least"] = access.least;
  return json;
}

}  // namespace

nlohmann::ordered_json resultJson(const Result& result) {
  nlohmann::ordered_json json;
  json["file"] = result.location.file;
  json["line"] = result.location.line;
  if (result.verdict == Verdict::Error) json["column"] = result.location.column;
  json["name"] = result.name;
  json["verdict"] = toString(result.verdict);
  if (!result.engine.empty()) json["engine"] = result.engine;
  if (result.verdict == Verdict::Refuted) {
    auto& point = json["counterexample"] = nlohmann::ordered_json::object();
    for (const Binding& binding : result.counterexample)
      point[binding.name] = valueJson(binding.value);
  }
  if (!result.message.empty()) json["message"] = result.message;
  for (const Binding& detail : result.details) {
    const std::size_t dot = detail.name.find('.');
    auto& outer = json[detail.name.substr(0, dot)];
    (dot == std::string::npos ? outer : outer[detail.name.substr(dot + 1)]) =
        valueJson(detail.value);
  }
  for (const KernelSite& site : result.sites) json["sites"].push_back(siteJson(site));
  if (!result.remarks.empty()) json["remarks"] = result.remarks;
  for (const MemoryCost& access : result.accesses) json["accesses"].push_back(accessJson(access));
  for (const SharedBuffer& buffer : result.sharedBuffers)
    json["buffers"].push_back(bufferJson(buffer));
  return json;
}

std::string jsonText(const nlohmann::ordered_json& json) {
  std::string text = json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
  constexpr std::string_view kOpening = R"({"\u0001digits":")";
  for (std::size_t at = 0; (at = text.find(kOpening, at)) != std::string::npos;) {
    text.erase(at, kOpening.size());
    text.erase(text.find('"', at), 2);
  }
  return text + "\n";
}

std::string reportJson(const Report& report) {
  // A result at a time, since a tree of all of them would take many times their memory.
  std::string text = R"({"version":)" + std::to_string(kReportVersion) +
                     R"(,"results":[)"
                     "\n";
  for (const Result& result : report.results) {
    text += jsonText(resultJson(result));
    if (&result != &report.results.back()) text.insert(text.size() - 1, ",");
  }
  nlohmann::ordered_json summary;
  for (const Verdict verdict :
       {Verdict::Proved, Verdict::Refuted, Verdict::Unknown, Verdict::Vacuous, Verdict::Error}) {
    summary[std::string(toString(verdict))] = report.count(verdict);
  }
  summary["unchecked"] = report.unchecked;
  return text + R"(],"summary":)" + summary.dump() + "}\n";
}

}  // namespace layoutcheck::report
