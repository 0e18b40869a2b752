// Each file in families/ is sound, and each fault that is put into it must be found for its reason.
#include "verifier/ttgir/families.h"

namespace layoutcheck::testing {
namespace {

TEST_CASE("all tensors of an elementwise op or a global access have one layout") {
  checkFamily(
      "registers",
      {{"@elementwise", "xi1, #row", "xi1, #col", "of the mask"},
       {"@elementwise", "%new: tensor<32x32xf32, #row", "%new: tensor<32x32xf32, #col",
        "of the values"},
       {"@elementwise", "%new: tensor<32x32xf32", "%new: tensor<32x32xf16", "the element type is"},
       {"@elementwise", "xi32, #row", "xi32, #col", "%step is not what", Verdict::Error},
       {"%half =", "f16, #row", "f16, #col", "of operand 0"},
       {"%half =", "f16", "f64", "cannot turn f32 into f64"},
       {"%old =", "-> tensor<32x32xf32, #row", "-> tensor<32x32xf32, #col", "of the result"},
       {"%range =", "end = 128", "end = 256", "must be 256"},
       {"module", "num-warps\" = 4", "num-warps\" = 8", "it has 4 warps, but the op runs on 8"},
       {"%d =", ", inputPrecision = tf32", "", "only with inputPrecision = tf32"}});
}

TEST_CASE("a value keeps its layout through loops, branches and calls") {
  checkFamily("registers",
              {{"scf.yield %more", "%more : tensor<32x32xf32, #row>",
                "%y : tensor<32x32xf32, #col>", "yielded value 0"},
               {"scf.yield %x", "%x : tensor<32x32xf32, #row>", "%y : tensor<32x32xf32, #col>",
                "yielded value 0"},
               {"%looped =", "%sum = %x", "%sum = %y", "initial value 0"},
               {"^bb0(%again", "#row", "#col", "forwarded value 0"},
               {"^done(%result", "#row", "#col", "block argument 0"},
               {"private @twice", "-> tensor<32x32xf32, #row>", "-> tensor<32x32xf32, #col>",
                "returned value 0"},
               {"%more =", "(%sum) : (tensor<32x32xf32, #row>", "(%y) : (tensor<32x32xf32, #col>",
                "parameter 0"},
               {"%more =", "@twice", "@absent", "absent is not in the dump", Verdict::Unknown}});
}

TEST_CASE("ops along an axis keep the other axes") {
  checkFamily("registers", {{"-> tensor<32x32xf32, #row>\n    %first", "-> tensor<32x32xf32, #row",
                             "-> tensor<32x32xf32, #col", "of the result"},
                            {"%sums =", "axis = 1", "axis = 2", "has no axis 2"},
                            {"#ttg.slice", "dim = 0", "dim = 1", "but the op leaves"},
                            {"%picked =", "xf32, #col", "xf32, #row", "of the indices"},
                            {"%picked =", "axis = 1", "axis = 0", "the indices must be 32x32"},
                            {"%picked =", "{axis", "{efficient_layout, axis", "local to each warp"},
                            {"%counts =", "64xi32", "64xf32", "integers along one axis"}});
}

TEST_CASE("a view finds each element where its source has put it") {
  checkFamily(
      "buffers",
      {{"%stage =", "2", "3", "the axis has only 3"},
       {"%tile =", "-> !ttg.memdesc<32x64xf16, #rows", "-> !ttg.memdesc<32x64xf16, #flat",
        "a view moves no data"},
       {"%part =", "[16, 0]", "[8, 0]", "no multiple of its size"},
       {"%part =", "[16, 0]", "[32, 0]", "32"},
       {"%part =", "<16x64", "<4x64", "the pattern of a swizzle"},
       {"%part =", ", 32x64>", ">", "must be its source's"},
       {"#columns =", "maxPhase = 8", "maxPhase = 4", "a view moves no data"},
       {"%words =", "16x32xi32", "32x32xi32", "takes 4096 bytes, but its source only 2048"},
       {"%scratch =", ", mutable", "", "not mutable"},
       {"@views", "xi1, #row", "xi1, #col", "of the mask"},
       {"#rows =", "vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]",
        "vec = 8, perPhase = 1, maxPhase = 8, order = [0, 1]", "cp.async copies 4 bytes or more"}});
}

TEST_CASE("TMA fills a buffer as its descriptor says") {
  checkFamily(
      "cluster",
      {{"#tile =", "128, transposed = false", "32, transposed = true", "does not transpose"},
       {"#tile =", "elementBitWidth = 16", "elementBitWidth = 32", "swizzled for 32-bit"},
       {"to_local %block", "[%i, %i]", "[%i]", "needs 2 coordinates"},
       {"to_local %image", " offsets = [%tap]", "", "two offsets fewer"},
       {"to_local %image", "] offsets = [%tap]", ", %i]", "two offsets fewer"},
       {"to_local %block", "%on :", "%on {multicast} :", "CTAs that hold the same data"},
       {"%x =", "tensor<64x64", "tensor<128x64", "block is 64x64"},
       {"#picks =", "[[1], [2]]", "[[2], [1]]", "four neighbouring row indices"},
       {"#picks =", "[[16], [32]]", "[[32], [16]]", "rows from 16, but the indices from 32"},
       {"#each =", "[[1], [2]]", "[[2], [1]]", "barriers in their own order"},
       {"#same =", "[[0], [0]]", "[[1], [0]]", "two i64 for the answer"},
       {"#row =", "[[1, 0], [2, 0]]", "[[1, 1], [0, 1]]", "a bit of its own"},
       {"#row =", "sizePerThread = [1, 8]", "sizePerThread = [1, 1]", "st.async copies 4 bytes"}});
  const std::string narrow =
      replaced(familyText("cluster"), "memdesc<64x64xf16, #tile", "memdesc<64x64xf16, #narrow");
  CHECK(contains(alarmsOf(checkText(narrow)), "swizzles 128 bytes, but the buffer 64"));
}

TEST_CASE(
    "a limit of Triton's verifier refutes only if all that may have written the dump have it") {
  const auto statusIn = [](const std::string& text, std::optional<TritonRelease> release) {
    return checkDump(Source("k.ttgir", text), {.costs = false, .triton = release}).exitStatus();
  };
  const std::string bits =
      kernelWith("", "%m = ttg.local_alloc : () -> !ttg.memdesc<32x32xi1, #flat, #smem, mutable>");
  CHECK(statusIn(bits, {}) == 0);
  CHECK(statusIn(bits, TritonRelease{7}) == 0);
  CHECK(statusIn(bits, TritonRelease{8}) == 1);
  // Without phases, vec changes no offset.
  const std::string respelled = kernelWith("%m: !ttg.memdesc<32x32xf16, #flat, #smem>",
                                           "%t = ttg.memdesc_trans %m {order = array<i32: 1, 0>} : "
                                           "!ttg.memdesc<32x32xf16, #flat, #smem> -> "
                                           "!ttg.memdesc<32x32xf16, #ttg.swizzled_shared<{vec = 2, "
                                           "perPhase = 1, maxPhase = 1, order = [0, 1]}>, #smem>");
  CHECK(statusIn(respelled, TritonRelease{5}) == 1);
  CHECK(statusIn(respelled, TritonRelease{6}) == 0);
  checkFamily("cluster",
              {{"%next =", "%next =",
                "%one = ttg.local_alloc : () -> !ttg.memdesc<1xi64, #same, #smem, mutable>\n"
                "ttng.tc_gen5_commit %one : !ttg.memdesc<1xi64, #same, #smem, mutable>\n%next =",
                "each CTA needs a barrier of its own"}});
}

TEST_CASE("packed arithmetic pairs registers by number") {
  checkFamily("cluster",
              {{"%sum =", "-> tensor<64x64xf32, #row", "-> tensor<64x64xf32, #col", "of operand 0"},
               {"#bytes =", "[1, 4]", "[1, 2]", "thread"}});
}

TEST_CASE("TDM fills a buffer row by row, with one padding") {
  checkFamily("gfx1250",
              {{"#flat =", "maxPhase = 1", "maxPhase = 4", "does not swizzle"},
               {"#padded =", "64:+8", "32:+8", "only at the end of a row of 64"},
               {"#padded =", "64:+8", "128:+8", "must divide 64"},
               {"#padded =", "64:+8", "64:+1", "4 bytes of padding or more"},
               {"#padded =", "64:+8", "64:+8, 128:+8", "one interval only"},
               {"%loaded =", "%left :", "%left {warp_used_hint = 16 : i32} :", "and no others"},
               {"%loaded =", "%left :", "%left {warp_used_hint = 9 : i32} :", "into equal parts"},
               {"%both =", "3, 12", "3, 6", "copy 1 needs warps of its own"},
               {"#picks =", "[8]], lane = [[0]", "[0]], lane = [[8]", "the same row indices"}});
}

TEST_CASE("a warp's load into LDS fills one run, once no pass is left to mend it") {
  const LineFault strided{"#row =", "[2, 32]", "[4, 16]", "lane 16 holds (1, 0)"};
  checkFamily("gfx950", {strided,
                         {"#row =", "[1, 2], threadsPerWarp = [2, 32]",
                          "[1, 4], threadsPerWarp = [4, 16]", "of 64 bits a lane"},
                         {"#padded =", "128:", "64:", "padding comes after 64"}});
  const std::string early = replaced(familyText("gfx950"), "ttg.shared = 8704 : i32, ", "");
  CHECK(alarmsOf(checkText(withFault(early, strided))).empty());
}

TEST_CASE("the start of a buffer may pass for a buffer, if its elements stay in place") {
  const auto statusOf = [](const std::string& offsets, const std::string& shape) {
    const std::string whole = "!ttg.memdesc<32x32xf16, #flat, #smem>";
    return checkText(kernelWith("%m: " + whole, "%v = ttg.memdesc_subslice %m[" + offsets +
                                                    "] : " + whole + " -> " +
                                                    replaced(whole, "32x32", shape)))
        .exitStatus();
  };
  CHECK(statusOf("0, 0", "16x32") == 0);
  CHECK(statusOf("16, 0", "16x32") == 1);
  CHECK(statusOf("0, 0", "32x16") == 1);
}

TEST_CASE("an unknown op's destination is not its result, and a warp group sees outer values") {
  const Report report = checkText(kernelWith(
      "%on: i1, %x: tensor<32x32xf16, #row>, %m: !ttg.memdesc<32x32xf16, #flat, #smem>",
      R"(%done = xpu.store %x, %m : tensor<32x32xf16, #row> -> !ttg.memdesc<32x32xf16, #flat, #smem>
%same = arith.select %on, %done, %done : !ttg.async.token
nvws.warp_group partition0 num_warps(4) {
  %y = arith.negf %x : tensor<32x32xf16, #row>
  nvws.warp_group.return
})"));
  CHECK(alarmsOf(report) == "k.ttgir:10: unknown: xpu.store is not known, and has a layout\n");
}

TEST_CASE("a downcast narrows a thread's own registers with its own scales") {
  checkFamily("gfx1250",
              {{"%x =", "-> tensor<64x64xf16, #wide", "-> tensor<64x64xf16, #half", "of operand 1"},
               {"%fp4 =", "xi8, #half", "xi8, #one", "thread"},
               {"%fp8 =", "E5M2, #wide", "E5M2, #half", "of the result"},
               {"#one =", "order = [1, 0]", "order = [0, 1]", "of the scales"}});
}

TEST_CASE("an op that is not known is undecided if it has an encoding, and else unchecked") {
  const auto report = [](const std::string& op) {
    return checkText(kernelWith("%x: tensor<32x32xf16, #row>, %n: i32", op));
  };
  for (const char* op : {"xpu.touch %x", "%y = xpu.make %n : tensor<32x32xf16, #row>",
                         "%y = xpu.make %n : !xpu.tile<32x32xf16, #xpu.rows>"}) {
    CHECK(report(op).exitStatus() == 3);
    CHECK(contains(alarmsOf(report(op)), "xpu."));
  }
  const Report plain =
      report("%y = xpu.count %n : i32\n%z = xpu.make %n : !llvm.ptr<#gpu.address_space<global>>");
  CHECK(alarmsOf(plain).empty());
  CHECK(plain.count(Verdict::Proved) == 0);
}

TEST_CASE("a cast that a pass has left may not change a layout") {
  const auto statusOf = [](const std::string& to) {
    return checkText(
               kernelWith(
                   "%x: tensor<32x32xf16, #row>",
                   "%y = builtin.unrealized_conversion_cast %x : tensor<32x32xf16, #row> to " + to))
        .exitStatus();
  };
  CHECK(statusOf("!llvm.struct<(f16, f16, f16, f16, f16, f16, f16, f16)>") == 0);
  CHECK(statusOf("tensor<32x32xf16, #col>") == 3);
}

}  // namespace
}  // namespace layoutcheck::testing
