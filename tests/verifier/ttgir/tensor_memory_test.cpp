// Blackwell's ops and gfx1250's copies: faults with their reasons, and what Triton itself answers.
#include <layoutcheck/encodings/attribute.h>

#include <filesystem>

#include "support/reference.h"
#include "verifier/ttgir/families.h"

namespace layoutcheck::testing {
namespace {

TEST_CASE("an access to tensor memory has one of the instruction's shapes, in the warp's lanes") {
  checkFamily(
      "blackwell",
      {{"#quads =", "[[32, 0], [64, 0]]", "[[64, 0], [32, 0]]",
        "warp 1 reaches only the lanes from 32"},
       {"#quads =", "[[0, 2], [0, 4], [1, 0]", "[[0, 4], [0, 2], [1, 0]", "thread 1 holds (0, 4)"},
       {"#quads =", "[4, 0]], warp = [[32, 0]", "[32, 0]], warp = [[4, 0]", "warp 1 reaches only"},
       {"#pairs =", "[[0, 1], [0, 2]", "[[0, 2], [0, 1]", "(0, 1) shares a column with (0, 0)"},
       {"%z,", "#rows", "#quads", "just one whole row"},
       {"%z,", "dim = 1", "dim = 0", "of the second result"},
       {"%z,", " {redOp = #ttng.redOp<max>}", "", "just if it has a redOp"},
       {"module", "cuda:103", "cuda:100", "sm_100 has no tcgen05.ld.red"},
       {"module", "cuda:103", "cuda:120", "sm_120 has no tensor memory"},
       {"module", "cuda:103", "cuda:107", "not in the catalog", Verdict::Unknown},
       {"%y,", "%y, %read = ttng.tmem_load %d[%stored]", "%y = ttg.local_load %d",
        "does not reach tensor memory"},
       {"#sums =", "colStride = 1", "colStride = 2", "has no room for f32"},
       {"#tmem =", "ttng.tensor_memory", "ttg.shared_memory", "needs tensor memory"},
       {"%stages =", "alloc :", "alloc {tensor_memory_row_offset = 16 : i32} :",
        "from lane 16 on"}});
}

TEST_CASE("a view of tensor memory finds its elements, and a copy can address its source") {
  checkFamily(
      "blackwell",
      {{"%half =", "offset = 32", "offset = 48", "64"},
       {"", "128x32xf32, #sums",
        "128x32xf32, #ttng.tensor_memory_encoding<blockM = 64, blockN = 64, colStride = 1>",
        "a view moves no data"},
       {"%weights =", "128x64xf16", "128x128xf16", "spans 64 columns, but its source has only 32"},
       {"#words =", "transposed = false", "transposed = true", "no matrix descriptor"},
       {"#chunks =", "[32, 0], [64, 0], [1, 0]", "[1, 0], [64, 0], [32, 0]",
        "no matrix descriptor"},
       {"#chunks =", "alignment = 128", "alignment = 8", "aligned only to 8"}});
}

TEST_CASE("tcgen05.mma has its operands and scales where it reads them") {
  checkFamily(
      "blackwell",
      {{"", "<64x64xf16, #plain, #smem, mutable>", "<32x64xf16, #plain, #smem, mutable>",
        "K is 64 in A, but 32 in B"},
       {"#input =", "colStride = 1", "colStride = 2", "(0, 1) of A is at lane 0, column 1"},
       {"#input =", "blockM = 128", "blockM = 64", "(16, 0) of A is at lane 32"},
       {"#sums =", "blockN = 64", "blockN = 4", "no tcgen05.mma has N = 4"},
       {"#plain =", "ByteWidth = 128", "ByteWidth = 0", "no matrix descriptor can address B"},
       {"#nibbles =", "128, transposed = true, elementBitWidth = 8, fp4Padded = true",
        "64, transposed = true, elementBitWidth = 8", "reads B only with fp4Padded"},
       {"#nibbles =", "transposed = true", "transposed = false", "which here is not K"},
       {"", "64x4xi8", "64x8xi8", "A has 4 scales, but B has 8"},
       {"", "64x4xi8", "32x4xi8", "B's scales must have 64 rows"},
       {"ttng.tc_gen5_mma %a", " {is_async}", "", "has is_async"}});
}

TEST_CASE("each CTA of a pair has its own rows of A, and its half of B") {
  checkFamily(
      "pairs",
      {{"#right =", "[[0, 1], [0, 2]]", "[[0, 2], [0, 1]]", "from 32, but has those from 64"},
       {"#right =", "[[0, 1], [0, 2]]", "[[1, 0], [0, 1]]", "B is split along K"},
       {"#left =", "[[1, 0], [0, 0]]", "[[0, 0], [1, 0]]", "rows of their own"},
       {"#held =", "[[64, 0], [0, 64]]", "[[0, 64], [64, 0]]", "CTA 1 has the source from (64, 0)"},
       {"#sums =", ", twoCTAs = true", "", "warp 1 reaches only"},
       {"module", "two-ctas\" = true", "two-ctas\" = false", "all products of a module"}});
}

TEST_CASE("an aref hands out stages of its buffers, and a warp group what it yields") {
  checkFamily(
      "blackwell",
      {{"%ring =", "3x64x64", "2x64x64", "in the aref"},
       {"", "64x64xf16, #plain, #smem, mutable, 3x", "64x32xf16, #plain, #smem, mutable, 3x",
        "the result must be 64x64"},
       {"", "tensordesc<64x64xf16, #plain", "tensordesc<64x64xf16, #words", "different encodings"},
       {"%negated =", "#wide", "#rows", "%given is not what", Verdict::Error}});
}

TEST_CASE("TDM fills each piece row by row, and a view in one run") {
  checkFamily(
      "pieces",
      {{"#piece =", "order = [1, 0]", "order = [0, 1]", "row by row"},
       {"%dealt =", "hint = 15", "hint = 3", "fewer warps than the buffer's 4 pieces"},
       {"", "64x32", "64x64", "has gaps in an allocation of 64x64"},
       {"%words =", "32x16xi32", "32x32xi32", "takes 4096 bytes, but its source only 2048"}});
}

TEST_CASE("gfx1250 reaches only its own LDS, copies whole words, and has each scaled format") {
  const auto alarmsWith = [](const std::string& name, const LineFault& fault) {
    const Source dump =
        Source::read(sourcePath("tests/reference/triton/sweep/v3.9_gfx1250_" + name));
    return alarmsOf(checkText(withFault(dump.text(), fault)));
  };
  CHECK(contains(alarmsWith("multicast_fp16_num_ctas4.ttgir",
                            {"#blocked =", "[[1, 0], [0, 0]]", "[[0, 0], [1, 0]]", ""}),
                 "CTA 1 holds (0, 0), which lies in another's LDS"));
  CHECK(contains(alarmsWith("lane_copies_fp16_padded.ttgir",
                            {"#shared =", "order = [1, 0]", "order = [0, 1]", ""}),
                 "a thread has only 2 that lie together"));
  CHECK(contains(alarmsWith("scaled_wmma_u8_u8_fp32_16_e5m2_e4m3_16_False.ttgir",
                            {"", "[16, 16, 128]", "[32, 16, 128]", ""}),
                 "no instruction of 32 rows for e5m2 by e4m3"));
}

TEST_CASE("an op on tensor memory has its instruction as its cost") {
  std::vector<std::string> kinds;
  for (const Result& result : checkText(familyText("blackwell"), true).results) {
    if (result.name.starts_with("ttng.")) kinds.push_back(detailOf(result, "cost.kind"));
  }
  for (const char* kind : {"tcgen05.st.32x32b", "tcgen05.ld.16x256b",
                           "tcgen05.mma.cta_group::1.kind::f16.m128n64k16.f32.f16.f16"}) {
    CHECK(std::ranges::count(kinds, kind) > 0);
  }
}

TEST_CASE("an op on tensor memory passes just if Triton verifies and lowers it") {
  for (const Json& line : referenceLines("triton/tensor_ops.jsonl")) {
    const TritonRelease release = parseTritonRelease(line["release"].get<std::string>());
    const Report report =
        checkDump(Source("k.ttgir", line["module"].get<std::string>()), {.triton = release});
    INFO(line.dump() << "\n" << alarmsOf(report));
    CHECK((report.exitStatus() == 0) == line["objection"].is_null());
  }
}

TEST_CASE("the sample of the sweep is proved, with or without its release") {
  int dumps = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(sourcePath("tests/reference/triton/sweep"))) {
    INFO(entry.path());
    const Source source = Source::read(entry.path().string());
    const TritonRelease release = parseTritonRelease(entry.path().filename().string().substr(1, 3));
    CHECK(alarmsOf(checkDump(source)).empty());
    CHECK(alarmsOf(checkDump(source, {.triton = release})).empty());
    ++dumps;
  }
  CHECK(dumps > 0);
}

}  // namespace
}  // namespace layoutcheck::testing
