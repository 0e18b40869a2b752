// Each rule fails once its precondition is weakened, and at a point that shows why.
#include "support/testing.h"
#include "verifier/rules/rule_testing.h"

namespace layoutcheck {
namespace {

using testing::boundValue;

Result refutationOf(const std::string& rule, const std::string& original,
                    const std::string& weakened, const std::string& claim = "") {
  return testing::firstRefutation(testing::checkWeakened(rule, original, weakened, claim));
}

TEST_CASE("a slice may not start before its source, nor inside a tile") {
  CHECK(boundValue(refutationOf("slice", "0 <= offset and ", ""), "offset") < 0);
  const Result half = refutationOf("slice", "offset % tile == 0", "2 * offset % tile == 0");
  CHECK(boundValue(half, "offset") > 0);
}

TEST_CASE("concat's parts may not be half tiles") {
  const Result half = refutationOf("concat", "return part >= ", "return 2 * part >= ");
  CHECK(boundValue(half, "part_bits") < boundValue(half, "size_bits"));
}

TEST_CASE("an in-thread transpose must clip its tile, as Triton 3.6 did not") {
  const Result unclipped =
      refutationOf("in_thread_transpose", "return min(tile[0], shape[0]), min(tile[1], shape[1])",
                   "return tile");
  CHECK((boundValue(unclipped, "width_bits") > boundValue(unclipped, "x_bits") ||
         boundValue(unclipped, "height_bits") > boundValue(unclipped, "y_bits")));
}

TEST_CASE("an MXFP upcast must double kWidth and K") {
  for (const char* widened : {"return width_bits, k_bits + 1", "return width_bits + 1, k_bits"}) {
    const Result result = refutationOf("upcast_mxfp", "return width_bits + 1, k_bits + 1", widened);
    CHECK(boundValue(result, "lane") + boundValue(result, "slot") > 0);
  }
}

TEST_CASE("metadata cannot describe three non-zeros in a group") {
  const Report report = testing::checkWeakened("sparse_metadata", ") <= 2", ") <= 3");
  CHECK(std::popcount(Word(boundValue(testing::firstRefutation(report), "group"))) == 3);
  CHECK(report.count(Verdict::Proved) == 0);
}

TEST_CASE("the metadata rule sees a register's last field") {
  const Report report = testing::checkWeakened("sparse_metadata", "in range(fields)",
                                               "in range(fields - 1)", "masks");
  CHECK(report.count(Verdict::Refuted) == 4);
}

TEST_CASE("an mma operand must be as wide as whole quads") {
  const Result ragged =
      refutationOf("fragments", "(4 << run_bits) == 0", "(2 << run_bits) == 0", "wgmma");
  CHECK(boundValue(ragged, "width") % (4 << boundValue(ragged, "run_bits")) != 0);
}

TEST_CASE("an operand with copies has no inverse") {
  const Report report = testing::checkWeakened("catalog", "if copies == 1:", "if copies <= 2:");
  CHECK(testing::contains(testing::firstRefutation(report).name, "wmma family"));
}

}  // namespace
}  // namespace layoutcheck
