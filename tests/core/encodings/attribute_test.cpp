// Reading and printing attributes: spellings, and what is refused.
#include <layoutcheck/encodings/attribute.h>

#include <fmt/format.h>

#include "support/testing.h"

using namespace layoutcheck;
using testing::contains;
using testing::errorOf;

namespace {

const std::string kRows =
    "#ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [8, 4], warpsPerCTA = [2, 1], "
    "order = [1, 0]}>";
const std::string kMma =
    "#ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2], "
    "instrShape = [16, 8]}>";

std::string edited(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

// "unknown: ..." or "error: ...", with the location.
std::string refusalOf(const std::string& text) {
  try {
    parseEncoding(text);
  } catch (const UnknownEncoding& unknown) {
    return fmt::format("unknown: {}", unknown.what());
  } catch (const Error& error) {
    return fmt::format("error: {}", error.what());
  }
  return "accepted";
}

}  // namespace

TEST_CASE("spacing, field order and typed numbers do not matter") {
  const Encoding rows = parseEncoding(kRows);
  CHECK(rows == Encoding(BlockedEncoding{{1, 4}, {8, 4}, {2, 1}, {1, 0}}));
  CHECK(parseEncoding("\xEF\xBB\xBF #triton_gpu.blocked<{order=[1,0], // fastest first\r\n"
                      "\twarpsPerCTA=[2:i32,1],threadsPerWarp=[0x8,4],sizePerThread=[1,4]}>\r\n") ==
        rows);
}

TEST_CASE("the old and the new fields for CTAs give one encoding") {
  const std::string old =
      edited(kRows, "}>", ", CTAsPerCGA = [4, 2], CTASplitNum = [2, 2], CTAOrder = [1, 0]}>");
  const std::string modern = edited(kRows, "}>", ", CGALayout = [[0, 1], [1, 0], [0, 0]]}>");
  CHECK(toString(parseEncoding(old)) == modern);
  CHECK(toString(parseEncoding(modern), {5}) == old);
  const Encoding woven = parseEncoding(edited(kRows, "}>", ", CGALayout = [[0,1],[1,0],[0,2]]}>"));
  CHECK(errorOf([&] { toString(woven, {5}); }) ==
        "Triton 3.5 cannot spell this arrangement of CTAs");
}

TEST_CASE("an encoding is not printed for a release that refuses it") {
  const Encoding wmma(AmdWmmaEncoding{.version = 1, .transposed = true, .warpsPerCta = {1, 1}});
  CHECK_THROWS_AS(toString(wmma, {5}), Error);
  CHECK(contains(toString(wmma, {6}), "isTranspose = true"));
  const Encoding carries(LinearEncoding{.registers = {{3}}, .lanes = {{1}}});
  CHECK(toString(carries, {7}).starts_with("#ttg.linear<"));
  CHECK_THROWS_AS(toString(carries, {8}), Error);
}

TEST_CASE("what a later release may add is unknown, and not an error") {
  for (const std::string& text : {
           std::string("#ttg.tiled<{rows = 4}>"),
           std::string("#ttig.dpas<{repeatCount = 8}>"),
           edited(kRows, "order", "skew = 3, order"),
           edited(kMma, "versionMajor = 2", "versionMajor = 4"),
           std::string("#ttg.slice<{dim = 0, parent = #ttg.tiled<{rows = 4}>}>"),
       }) {
    INFO(text);
    CHECK(refusalOf(text).starts_with("unknown: <encoding>:1:"));
  }
  CHECK(contains(refusalOf(edited(kRows, "warpsPerCTA", "warpsPerCta")), "'warpsPerCTA'"));
}

TEST_CASE("an impossible encoding is an error that says why") {
  const std::pair<std::string, std::string> cases[] = {
      {edited(kRows, "[1, 4]", "[1, 3]"), "sizePerThread has 3, which is no power of two"},
      {edited(kRows, "[1, 4]", "[1, 0]"), "sizePerThread has 0, which is no power of two"},
      {edited(kRows, "[1, 4]", "[1, -4]"), "1:35: expected a whole number"},
      {edited(kRows, "[1, 4]", "[1, 99999999999999999999]"), "below 2^62"},
      {edited(kRows, "[8, 4]", "[32]"), "threadsPerWarp has [32], where 2 numbers belong"},
      {edited(kRows, "[1, 0]", "[1, 1]"), "each of the 2 dimensions once"},
      {edited(kRows, ", order = [1, 0]", ""), "lacks the field order"},
      {edited(kRows, "order", "order = [0, 1], order"), "order repeats"},
      {edited(kRows, "}>", ", CGALayout = [[0, 2]]}>"), "never reach [0, 1]"},
      {"#ttng.tensor_memory_encoding<blockM = 32, blockN = 64, colStride = 1>", "blockM is 32"},
      {"#ttng.tensor_memory_encoding<blockM = 64, blockN = 64>", "lacks the field colStride"},
      {"#ttng.tensor_memory_scales_encoding<CTASplitM = 3>", "must be a power of two"},
      {"#ttng.tensor_memory_scales_encoding<blockRepOrder = k>", "mnThenK or kThenMn"},
      {kRows + " x", "expected nothing more"},
      {"#blocked", "the alias #blocked is not defined"},
      {"#ttg.slice<{dim = 2, parent = " + kRows + "}>", "only 2 dimensions"},
      {"#ttg.dot_op<{opIdx = 2, parent = " + kMma + ", kWidth = 2}>", "opIdx is 2"},
      {"#ttg.dot_op<{opIdx = 0, parent = " + kMma + "}>", "needs a kWidth"},
      {"#ttg.linear<{register = [[2]], lane = [], warp = [], block = []}>", "never reach [1]"},
      {"#ttg.shared_linear<{offset = [[1], [1]]}, alignment = 16>", "reach [1] twice"},
      {"#ttg.padded_shared<[8:+2, 8:+4] {order = [0], shape = [64]}>", "the interval 8 repeats"},
      {"#ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [8, 8, 4]}>", "8x8 tile"},
  };
  for (const auto& [text, why] : cases) {
    const std::string refusal = refusalOf(text);
    INFO(text + "\n" + refusal);
    CHECK(refusal.starts_with("error: <encoding>:1:"));
    CHECK(contains(refusal, why));
  }
}

TEST_CASE("an attribute that is cut off anywhere is an error") {
  const std::string whole = "#ttg.dot_op<{opIdx = 0, parent = " + kMma + ", kWidth = 2}>";
  REQUIRE(refusalOf(whole) == "accepted");
  for (std::size_t length = whole.find('<'); length < whole.size(); ++length) {
    INFO(length);
    CHECK(refusalOf(whole.substr(0, length)).starts_with("error: "));
  }
}

TEST_CASE("deep nesting is refused") {
  std::string opened, closed;
  for (int depth = 0; depth < 1000; ++depth) {
    opened += "#ttg.slice<{dim = 0, parent = ";
    closed += "}>";
  }
  CHECK(contains(refusalOf(opened + kRows + closed), "nested too deeply"));
}

TEST_CASE("a shape that the encoding cannot lay out is an error") {
  const Encoding rows = parseEncoding(kRows);
  CHECK(contains(errorOf([&] { toLayout(rows, {16}); }), "cannot lay out 16: it has rank 2"));
  CHECK(contains(errorOf([&] { toLayout(rows, {16, 24}); }), "24 is no power of two"));
  CHECK(contains(errorOf([&] { toLayout(rows, {1LL << 40, 1LL << 40}); }), "over 2^62 elements"));
  CHECK(contains(errorOf([&] {
                   toLayout(Encoding(NvmmaSharedEncoding{}), {64, 32});
                 }),
                 "needs rows of 64 elements"));
}

TEST_CASE("padding follows each interval") {
  const Encoding padded =
      parseEncoding("#ttg.padded_shared<[2:+1, 4:+2] {order = [1, 0], shape = [2, 4]}>");
  std::vector<std::int64_t> offsets;
  for (int offset = 0; offset < 8; ++offset) {
    offsets.push_back(paddedOffset(paddingOf(padded), offset));
  }
  CHECK(offsets == std::vector<std::int64_t>{0, 1, 3, 4, 8, 9, 11, 12});
  CHECK(toLayout(padded, {2, 4}).apply({{"offset", 6}}) == Coordinates{1, 2});
  CHECK(contains(errorOf([&] { toLayout(padded, {4, 4}); }), "it fits only 2x4"));
}

TEST_CASE("releases are named as Triton names them") {
  CHECK(parseTritonRelease("3.4").minor == 4);
  CHECK(parseTritonRelease("3.5.1").minor == 5);
  for (const char* other : {"3.0", "3.10", "4.1", "3", ""}) {
    CHECK_THROWS_AS(parseTritonRelease(other), Error);
  }
}

TEST_CASE("a set of releases is named by its runs") {
  CHECK(toString(TritonReleases::from(3) - TritonReleases::only(5)) == "3.3, 3.4 and 3.6 to 3.9");
  CHECK(toString(TritonReleases::upTo(2)) == "3.1 and 3.2");
  CHECK(toString(TritonReleases::only(9)) == "3.9");
  CHECK(TritonReleases::all().preferred().minor == 6);
  CHECK(TritonReleases::upTo(4).preferred().minor == 4);
}

TEST_CASE("a padded piece that spans the tensor leaves the other partitions empty") {
  const Encoding partitioned = parseEncoding(
      "#ttg.partitioned_shared<{numPartitions = 2, numGroups = 1, partitionDim = 0, "
      "partitionLayout = #ttg.padded_shared<[4:+2] {order = [1, 0], shape = [2, 4]}>}>");
  const Name partition("partition");
  CHECK(toLayout(partitioned, {4, 4}).basis(partition, 0) == Coordinates{2, 0});
  CHECK(toLayout(partitioned, {2, 4}).basis(partition, 0) == Coordinates{0, 0});
  CHECK(toLayout(partitioned, {2, 4}).isSurjective());
  CHECK_THROWS_AS(toLayout(partitioned, {8, 4}), Error);
}
