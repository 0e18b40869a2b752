#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "report/results.h"

#include "report/accesses.h"

namespace layoutcheck::report {
namespace {

std::string verdictText(Verdict verdict, bool colour) {
  if (!colour) return std::string(toString(verdict));
  const bool undecided = verdict == Verdict::Unknown || verdict == Verdict::Vacuous;
  const int code = verdict == Verdict::Proved ? 32 : undecided ? 33 : 31;
  return fmt::format("\x1b[1;{}m{}\x1b[0m", code, toString(verdict));
}

std::string summaryText(const Report& report) {
  std::string text = fmt::format("{} proved", report.count(Verdict::Proved));
  for (const Verdict verdict :
       {Verdict::Refuted, Verdict::Unknown, Verdict::Vacuous, Verdict::Error}) {
    const std::int64_t count = report.count(verdict);
    if (count == 0) continue;
    const bool plural = verdict == Verdict::Error && count > 1;
    text += fmt::format(", {} {}{}", count, toString(verdict), plural ? "s" : "");
  }
  if (report.unchecked > 0) text += fmt::format(", {} unchecked", report.unchecked);
  return text + "\n";
}

std::string placeText(const Location& location) {
  return Location{location.file, location.line}.toString();
}

std::string siteText(const KernelSite& site) {
  const std::string& line = site.location.lineText;
  const std::size_t start = line.find_first_not_of(" \t");
  constexpr std::size_t kLongestLine = 160;
  const bool quotes = start != std::string::npos && line.size() - start <= kLongestLine;
  return fmt::format("{}: {}", placeText(site.location),
                     quotes ? line.substr(start) : site.instruction);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    if ((code < 0x20 && byte != '\n' && byte != '\t') || code == 0x7F) {
      shown += fmt::format("\\x{:02x}", code);
    } else {
      shown += byte;
    }
  }
  return shown;
}

std::string indentedLines(std::string_view text) {
  std::string lines = "    ";
  for (const char byte : text) lines += byte == '\n' ? "\n    " : std::string(1, byte);
  return lines + "\n";
}

std::string bindingsText(const std::vector<Binding>& bindings) {
  std::string text;
  for (const Binding& binding : bindings) {
    text +=
        fmt::format("{}{} = {}", text.empty() ? "" : ", ", binding.name, toString(binding.value));
  }
  return text;
}

std::string resultText(const Result& result, TextStyle style) {
  Location start = result.location;
  if (result.verdict != Verdict::Error) start.column = 0;
  const std::string head =
      fmt::format("{}: {}: ", start.known() ? printable(start.toString()) : "layout-check",
                  verdictText(result.verdict, style.colour));
  if (result.verdict == Verdict::Error) {
    const std::string within = result.name.empty() ? "" : indentedLines("in: " + result.name);
    return head + printable(result.message + "\n" + result.location.excerpt() + within);
  }
  std::string name = result.name;
  std::replace(name.begin(), name.end(), '\n', ' ');
  std::string body = name + "\n";
  if (!result.counterexample.empty())
    body += indentedLines("at " + bindingsText(result.counterexample));
  if (!result.message.empty()) body += indentedLines(result.message);
  std::string previous;
  for (const KernelSite& site : result.sites) {
    if (const std::string text = siteText(site); std::exchange(previous, text) != text)
      body += indentedLines(text);
  }
  for (const Binding& detail : result.details) {
    body += indentedLines(detail.name + ": " + toString(detail.value));
  }
  for (const std::string& remark : result.remarks) body += indentedLines("remark: " + remark);
  if (!result.accesses.empty()) body += indentedLines(accessesText(result.accesses));
  for (const SharedBuffer& buffer : result.sharedBuffers) body += indentedLines(bufferText(buffer));
  return head + printable(body);
}

std::string reportText(const Report& report, TextStyle style) {
  std::string text;
  for (const Result& result : report.results) {
    if (style.verbose || !result.routine) text += resultText(result, style);
  }
  return text + summaryText(report);
}

std::string errorText(const Error& error) { return resultText(Result::ofError(error)); }

}  // namespace layoutcheck::report
