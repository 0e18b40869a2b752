#include <layoutcheck/ttgir/why.h>

#include "verifier/ttgir/dumps.h"

namespace layoutcheck::testing {
namespace {

std::string slicingAt(const std::string& offset, const std::string& name = "kernel") {
  return replaced(kernelWith("%x: tensor<64x32xf16, #row>",
                             "%y = amdg.extract_slice %x [" + offset +
                                 ", 0] : tensor<64x32xf16, #row> to tensor<16x32xf16, #row> "
                                 "loc(#loc2)"),
                  "@kernel", "@" + name) +
         "#loc1 = loc(\"lib.py\":5:1)\n"
         "#loc2 = loc(callsite(\"tile\"(#loc1) at \"my kernel.py\":40:7))\n";
}

std::string header(const std::string& when, const std::string& pass) {
  return "// -----// IR Dump " + when + " " + pass + " ('builtin.module' operation) //----- //\n";
}

std::vector<std::string> blamesIn(const std::string& log) {
  std::vector<std::string> blames;
  for (const Result& result : checkText(log).results) {
    blames.push_back(result ? "-" : detailOf(result, "pass.to_blame"));
  }
  return blames;
}

using Blames = std::vector<std::string>;

TEST_CASE("an op's source is the kernel's own line, outside inlined functions") {
  const Report report = checkText(slicingAt("16"));
  REQUIRE(report.results.size() == 1);
  CHECK(report.results[0].location.line == kBodyLine);
  CHECK(detailOf(report.results[0], "source") == "my kernel.py:40:7");
  CHECK(report.unchecked == 1);
}

TEST_CASE("a log blames the pass that made the first wrong dump") {
  const std::string right = slicingAt("16");
  const std::string wrong = slicingAt("8");
  CHECK(blamesIn(header("Before", "A") + right + header("Before", "B") + right +
                 header("Before", "C") + wrong + header("Before", "D") + wrong) ==
        Blames{"-", "-", "B", "B"});
  CHECK(blamesIn(header("After", "A") + right + header("After", "B") + wrong +
                 header("After", "C") + wrong) == Blames{"-", "B", "B"});
  // Mended, and then broken again.
  CHECK(blamesIn(header("After", "A") + wrong + header("After", "B") + right +
                 header("After", "C") + wrong) == Blames{"A", "-", "C"});
  CHECK(contains(alarmsOf(checkText(header("Before", "A") + wrong)), "kernel's first dump"));
}

TEST_CASE("a dump of another function does not shift the blame") {
  CHECK(blamesIn(header("After", "A") + slicingAt("8") + header("After", "B") +
                 slicingAt("16", "other") + header("After", "C") + slicingAt("8")) ==
        Blames{"A", "-", "A"});
}

TEST_CASE("a pass on one function is not blamed for another") {
  const auto on = [](const std::string& pass, const std::string& name) {
    return replaced(header("Before", pass), "'builtin.module' operation",
                    "'tt.func' operation: @" + name);
  };
  CHECK(blamesIn(header("Before", "A") + slicingAt("16", "g") + on("B", "f") +
                 slicingAt("16", "f") + on("C", "f") + slicingAt("8", "f") + on("B", "g") +
                 slicingAt("8", "g")) == Blames{"-", "-", "B", "A"});
}

TEST_CASE("one kernel's last pass is not blamed for the next kernel's input") {
  CHECK(blamesIn(header("Before", "Last") + slicingAt("16", "f") + header("Before", "First") +
                 slicingAt("8", "g")) == Blames{"-", ""});
}

TEST_CASE("a log tells when a later pass mends an op, but not when the op is only gone") {
  const std::string start = header("After", "A") + slicingAt("8") + header("After", "B") +
                            slicingAt("8") + header("After", "C");
  const Report mended = checkText(start + slicingAt("16"));
  CHECK(detailOf(mended.results.at(0), "pass.mended_by") == "C");
  CHECK(detailOf(mended.results.at(1), "pass.mended_by") == "C");
  CHECK(mended.exitStatus() == 1);
  // Text reports show the fault once.
  CHECK(contains(mended.results[0].message, "wrong in 2 dumps"));
  CHECK_FALSE(mended.results[0].routine);
  CHECK(mended.results[1].routine);
  CHECK(detailOf(checkText(start + kernelWith("", "")).results.at(0), "pass.mended_by").empty());
}

TEST_CASE("other output between a log's dumps is skipped, and a broken dump spares the rest") {
  const std::string noise = "k.py:3:4: warning: { unbalanced\nTraceback (most recent call):\n";
  const std::string dump = slicingAt("16");
  CHECK(checkText(noise + header("Before", "A") + dump + noise + header("Before", "B") + dump)
            .count(Verdict::Proved) == 2);
  const Report cut = checkText(header("Before", "A") + dump.substr(0, dump.find("    tt.return")) +
                               header("Before", "B") + dump + header("Before", "C"));
  CHECK(cut.count(Verdict::Proved) == 1);
  CHECK(cut.count(Verdict::Error) == 2);
}

TEST_CASE("an alias is found with the shapes that have it") {
  const Source source("k.ttgir", slicingAt("16"));
  CHECK(findDumpAlias(source, "row").shapes == std::vector<Shape>{{64, 32}, {16, 32}});
  CHECK(findDumpAlias(source, "#lhs").encoding.name() == "dot_op");
  CHECK(contains(errorOf([&] { findDumpAlias(source, "rows"); }), "did you mean '#row'"));
}

TEST_CASE("a spec is not taken for a dump") {
  CHECK(looksLikeDump(slicingAt("16")));
  CHECK_FALSE(looksLikeDump("#comment = yes\nmodule = 3\nassert module == 3\n"));
}

}  // namespace
}  // namespace layoutcheck::testing
