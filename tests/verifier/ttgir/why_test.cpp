#include <layoutcheck/ttgir/why.h>

#include "verifier/ttgir/dumps.h"

namespace layoutcheck::testing {
namespace {

/// In `body`, ROW, COL and MMA are 32x32 tensors, and PTRS is one of pointers laid out as ROW.
KernelConversions explained(std::string body) {
  for (const auto& [name, type] :
       std::vector<std::array<std::string, 2>>{{"ROW", "tensor<32x32xf32, #row>"},
                                               {"COL", "tensor<32x32xf32, #col>"},
                                               {"MMA", "tensor<32x32xf32, #mma>"},
                                               {"PTRS", "tensor<32x32x!tt.ptr<f32>, #row>"}}) {
    if (contains(body, name)) body = replaced(body, name, type);
  }
  const std::string arguments =
      "%base: !tt.ptr<f32>, %n: i32, %c: i1, %a: tensor<32x32xf16, #lhs>, "
      "%b: tensor<32x32xf16, #rhs>";
  const auto kernels = explainConversions(Source("k.ttgir", kernelWith(arguments, body)));
  REQUIRE(kernels.size() == 1);
  return kernels[0];
}

/// Lines count from the body's first, which is 1.
int bodyLine(int line) { return line - kBodyLine + 1; }

const ConversionReason& reasonAt(const KernelConversions& kernel, int line) {
  const auto found = std::find_if(kernel.conversions.begin(), kernel.conversions.end(),
                                  [&](const auto& each) { return bodyLine(each.op.line) == line; });
  REQUIRE(found != kernel.conversions.end());
  return *found;
}

std::string anchorsOf(const ConversionSide& side) {
  std::string text;
  for (const OpReference& op : side.anchors) {
    text += (text.empty() ? "" : " ") + op.name + ":" + std::to_string(bodyLine(op.line));
  }
  return text;
}

int tripEnd(const KernelConversions& kernel, int line) {
  const std::optional<int> end = reasonAt(kernel, line).roundTrip;
  return end ? bodyLine(*end) : 0;
}

TEST_CASE("a layout is traced through elementwise ops and around a loop") {
  const KernelConversions kernel = explained(R"(%p = tt.splat %base : !tt.ptr<f32> -> PTRS
%zero = arith.constant dense<0.0> : MMA
%sum = scf.for %i = %n to %n step %n iter_args(%acc = %zero) -> (MMA) : i32 {
  %early = ttg.convert_layout %acc : MMA -> ROW
  tt.store %p, %early : PTRS
  %next = tt.dot %a, %b, %zero : tensor<32x32xf16, #lhs> * tensor<32x32xf16, #rhs> -> MMA
  scf.yield %next : MMA
}
%scaled = math.exp2 %sum : MMA
%late = ttg.convert_layout %scaled : MMA -> ROW
tt.store %p, %late : PTRS)");
  REQUIRE(kernel.conversions.size() == 2);
  const ConversionReason& early = kernel.conversions[0];
  const ConversionReason& late = kernel.conversions[1];
  CHECK(bodyLine(early.op.line) == 4);
  CHECK(anchorsOf(early.from) == "tt.dot:6");
  CHECK(anchorsOf(early.to) == "tt.store:5");
  CHECK(anchorsOf(late.from) == "tt.dot:6");
  CHECK(anchorsOf(late.to) == "tt.store:11");
  CHECK(early.loopDepth == 1);
  CHECK(late.loopDepth == 0);
  CHECK(early.weight == late.weight * ConversionReason::kAssumedTrips);
  CHECK_FALSE(early.roundTrip);
  CHECK(contains(kernel.dot, "style=dashed"));
}

const std::string kThereAndBack = R"(%p = tt.splat %base : !tt.ptr<f32> -> PTRS
%x = tt.load %p : PTRS
%there = ttg.convert_layout %x : ROW -> COL
%other = arith.constant dense<2.0> : COL
%y = arith.mulf %there, %other : COL
%back = ttg.convert_layout %y : COL -> ROW
tt.store %p, %back : PTRS)";

TEST_CASE("both ends of a round trip through elementwise ops could go") {
  const KernelConversions kernel = explained(kThereAndBack);
  CHECK(tripEnd(kernel, 3) == 6);
  CHECK(tripEnd(kernel, 6) == 3);
  CHECK(anchorsOf(reasonAt(kernel, 3).from) == "tt.load:2");
  CHECK(reasonAt(kernel, 3).to.anchors.empty());
}

TEST_CASE("a trip is not needless if its layout is wanted, or other data joins it") {
  const KernelConversions wanted = explained(kThereAndBack + "\nmy.use %y : COL");
  CHECK(tripEnd(wanted, 3) == 0);
  CHECK(tripEnd(wanted, 6) == 3);
  for (const std::string& text :
       {replaced(kThereAndBack, "arith.constant dense<2.0>", "my.read"),
        replaced(kThereAndBack, "COL -> ROW", "COL -> MMA"),
        replaced(kThereAndBack, "arith.mulf %there, %other : COL",
                 "tt.trans %there {order = array<i32: 1, 0>} : COL -> COL")}) {
    const KernelConversions kernel = explained(text);
    CHECK(tripEnd(kernel, 3) == 0);
    CHECK(tripEnd(kernel, 6) == 0);
  }
}

TEST_CASE("a round trip is followed through a loop's carried value") {
  const KernelConversions kernel = explained(R"(%zero = arith.constant dense<0.0> : ROW
%sum = scf.for %i = %n to %n step %n iter_args(%acc = %zero) -> (ROW) : i32 {
  %in = ttg.convert_layout %acc : ROW -> MMA
  %next = tt.dot %a, %b, %in : tensor<32x32xf16, #lhs> * tensor<32x32xf16, #rhs> -> MMA
  %out = ttg.convert_layout %next : MMA -> ROW
  scf.yield %out : ROW
})");
  CHECK(tripEnd(kernel, 3) == 5);
  CHECK(tripEnd(kernel, 5) == 3);
}

TEST_CASE("while loops, conditions and branches carry layouts and count as loops") {
  const KernelConversions kernel = explained(R"(%x = my.read : ROW
%w = scf.while (%u = %x) : (ROW) -> ROW {
  scf.condition(%c) %u : ROW
} do {
^bb0(%v: ROW):
  %picked = scf.if %c -> (ROW) {
    %inner = ttg.convert_layout %v : ROW -> COL
    scf.yield %v : ROW
  } else {
    scf.yield %x : ROW
  }
  scf.yield %picked : ROW
}
cf.br ^head(%w : ROW)
^head(%h: ROW):
%looped = ttg.convert_layout %h : ROW -> COL
cf.cond_br %c, ^head(%h : ROW), ^exit
^exit:
%after = ttg.convert_layout %h : ROW -> COL)");
  for (const auto& [line, depth] : {std::pair{7, 1}, {16, 1}, {19, 0}}) {
    CHECK(reasonAt(kernel, line).loopDepth == depth);
    CHECK(anchorsOf(reasonAt(kernel, line).from) == "my.read:1");
  }
}

TEST_CASE("a log is explained at its last dump, or after the pass that is named") {
  const std::string type = "tensor<32x32xf32, #row>";
  const std::string conversion = "ttg.convert_layout %x : " + type + " -> " + type + "\n";
  const Source log("passes.log",
                   "// -----// IR Dump After Coalesce //----- //\n" +
                       kernelWith("%x: " + type, "%y = " + conversion + "%z = " + conversion) +
                       "// -----// IR Dump After Remove //----- //\n" +
                       kernelWith("%x: " + type, "%y = " + conversion));
  CHECK(explainConversions(log).at(0).conversions.size() == 1);
  CHECK(explainConversions(log, "Coal").at(0).conversions.size() == 2);
  CHECK(contains(errorOf([&] { explainConversions(log, "Hoist"); }), "'Hoist'"));
  CHECK(dumpConversions(log).size() == 1);
}

}  // namespace
}  // namespace layoutcheck::testing
