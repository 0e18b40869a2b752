#include "support/reference.h"

#include <layoutcheck/ttgir/why.h>

#include <set>
#include <sstream>

#include "verifier/ttgir/dumps.h"

namespace layoutcheck::testing {
namespace {

/// A module's verdict is that of its first op that is not proved.
std::string verdictOfModule(const Json& line) {
  const Report report = checkText(line["mlir"], true);
  REQUIRE(!report.results.empty());
  for (const Result& result : report.results) {
    if (!result) return std::string(toString(result.verdict));
  }
  return "proved";
}

/// Lines that Triton 3.6's verifier accepts, and the table with it, but that it cannot compile.
/// tests/reference/README.md has the reasons.
const std::set<int> kNotCompiled{154, 155, 159, 160, 163, 169, 171, 172, 174, 175,
                                 176, 177, 178, 180, 182, 384, 386, 394, 396, 398};

std::int64_t linesWith(const std::string& text, std::initializer_list<std::string> names) {
  std::int64_t count = 0;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    count += std::any_of(names.begin(), names.end(), [&](const std::string& name) {
      return contains(line, name + " ") || contains(line, name + "\"(");
    });
  }
  return count;
}

TEST_CASE("each reference op gets its expected verdict") {
  int number = 0;
  for (const Json& line : referenceLines("triton/ops.jsonl")) {
    INFO("line " << ++number << ": " << line["why"] << "\n" << alarmsOf(checkText(line["mlir"])));
    const std::string verdict = verdictOfModule(line);
    if (line["expect"].is_null()) {
      CHECK((verdict == "proved" || verdict == "refuted"));
    } else {
      CHECK(verdict ==
            (kNotCompiled.contains(number) ? "refuted" : line["expect"].get<std::string>()));
    }
  }
}

TEST_CASE("what Triton wrongly accepts is refuted, and what it aborts on gets an answer") {
  for (const Json& line : referenceLines("triton/faults.jsonl")) {
    INFO(line["why"] << "\n" << alarmsOf(checkText(line["mlir"])));
    const std::string verdict = verdictOfModule(line);
    if (line["triton"] == "accepts" || !line.value("uniform", true)) CHECK(verdict == "refuted");
    if (line.value("uniform", false)) CHECK(verdict == "proved");
  }
}

/// The lines on which an op gives a value and spells a type with an encoding.
std::set<int> linesWithLayouts(const std::string& text) {
  std::set<int> found;
  std::istringstream lines(text);
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    const std::size_t first = line.find_first_not_of(' ');
    if (first != std::string::npos && line[first] == '%' && contains(line, ", #"))
      found.insert(number);
  }
  return found;
}

TEST_CASE("Triton's own dumps raise no alarm, and no op with a layout is passed over") {
  for (const std::string& path : referenceDumps()) {
    INFO(path);
    const Source source = Source::read(path);
    CHECK(looksLikeDump(source.text()));
    std::set<int> passedOver = linesWithLayouts(source.text());
    for (const Result& result : checkDump(source).results) {
      INFO("line " << result.location.line << ": " << result.message);
      CHECK(result.verdict == Verdict::Proved);
      passedOver.erase(result.location.line);
    }
    CHECK(passedOver.empty());
  }
}

TEST_CASE("each conversion in Triton's own dumps is explained") {
  for (const std::string& path : referenceDumps()) {
    if (path.ends_with(".log")) continue;
    INFO(path);
    const Source source = Source::read(path);
    std::int64_t explained = 0;
    for (const KernelConversions& kernel : explainConversions(source)) {
      for (const ConversionReason& reason : kernel.conversions) {
        INFO("line " << reason.op.line << ": " << reason.unpriced);
        CHECK((reason.cost || contains(reason.unpriced, "CTA")));
        ++explained;
      }
    }
    CHECK(explained == linesWith(source.text(), {".convert_layout"}));
  }
}

TEST_CASE("a real dump that is cut anywhere inside its module is an error") {
  for (const std::string& path : referenceDumps()) {
    if (path.ends_with(".log")) continue;
    const std::string text = Source::read(path).text();
    for (std::size_t size = 97; size < text.rfind("\n}"); size += 997) {
      INFO(path << " cut to " << size << " bytes");
      const Report report = checkText(text.substr(0, size));
      REQUIRE(report.count(Verdict::Error) > 0);
      CHECK(report.results.back().location.line > 0);
    }
  }
}

}  // namespace
}  // namespace layoutcheck::testing
