#include "support/reference.h"

#include <layoutcheck/ttgir/why.h>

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

/// Only e2m1 packs two elements into one. Triton's verifier never looks at an upcast's result, so
/// it accepts an 8-bit format whose K doubles, and the reference follows it. Triton 3.6 then aborts
/// in lowering: "size mismatch when packing elements for LLVM struct".
bool inventsElements(const Json& line) {
  return line["why"] == "result K doubled" && !contains(line["mlir"], "fp_type = e2m1");
}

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
      CHECK(verdict == (inventsElements(line) ? "refuted" : line["expect"].get<std::string>()));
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

TEST_CASE("Triton's own dumps raise no alarm, and no layout op is passed over") {
  for (const std::string& path : referenceDumps()) {
    INFO(path);
    const Source source = Source::read(path);
    const Report report = checkDump(source);
    CHECK(looksLikeDump(source.text()));
    CHECK(alarmsOf(report).empty());
    CHECK(std::ssize(report.results) == linesWith(source.text(), {".extract_slice",
                                                                  ".concat",
                                                                  ".in_thread_transpose",
                                                                  ".upcast_mxfp",
                                                                  ".fp4_to_fp",
                                                                  ".scaled_upcast_fp4",
                                                                  ".scaled_upcast_fp8",
                                                                  "tt.trans",
                                                                  "tt.reshape",
                                                                  "tt.expand_dims",
                                                                  "tt.broadcast",
                                                                  "tt.reduce",
                                                                  "tt.join",
                                                                  "tt.split",
                                                                  "tt.dot",
                                                                  "tt.dot_scaled",
                                                                  ".warp_group_dot",
                                                                  ".dot_async",
                                                                  ".convert_layout",
                                                                  ".local_alloc",
                                                                  ".local_load",
                                                                  ".local_store"}));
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
