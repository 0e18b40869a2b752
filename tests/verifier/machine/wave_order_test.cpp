// What orders the accesses of AMD's waves, as a kernel that keeps each rule and a twin that breaks
// it.
#include "verifier/machine/wave_snippet.h"

namespace layoutcheck::machine::waves {
namespace {

const Setup kRdna3{.arch = "gfx1100"};
const Setup kRdna4{.arch = "gfx1201"};
const Setup kGfx1250{.arch = "gfx1250"};

const std::string kExchange = "store i32 %x, LDS %mine | # | %r = load i32, LDS %far";
/// Each wave's words of X go to its own words of LDS.
const std::string kDirectLoad =
    "call void @.global.load.lds(GLOBAL %in, LDS %mine, i32 4, i32 0, i32 0)";
const std::string kLaterLoad =
    "%next = getelementptr i32, LDS %mine, i32 128 |"
    "call void @.global.load.lds(GLOBAL %in, LDS %next, i32 4, i32 0, i32 0)";

std::string assembly(const std::string& text) {
  return "call void asm sideeffect \"" + text + "\", \"~{memory}\"() |";
}

TEST_CASE("a barrier of waves orders a store to LDS only after a wait for it") {
  expectNeeded(kExchange, "RELEASE | BARRIER", "RELEASE | ACQUIRE", {"race", "__syncthreads"});
  expectNeeded(kExchange, "RELEASE | BARRIER | ACQUIRE", "BARRIER | RELEASE",
               {"race", "lgkmcnt(0)"});
  expectNeeded(kExchange, "call void @.s.waitcnt(i32 49279) | BARRIER",
               "call void @.s.waitcnt(i32 3952) | BARRIER", {"race", "lgkmcnt(0)"});
  expectNeeded(kExchange, "call void @.s.waitcnt(i32 64519) | BARRIER",
               "call void @.s.waitcnt(i32 1015) | BARRIER", {"race"}, kRdna3);
  expectNeeded(kExchange, assembly("s_waitcnt lgkmcnt(0)\\0As_barrier"),
               assembly("s_waitcnt lgkmcnt(1)\\0As_barrier"), {"unknown", "backend"});
  expectNeeded(kExchange, "RELEASE, !mmra !0 | BARRIER", "RELEASE, !mmra !1 | BARRIER", {"race"},
               {.after = R"(!0 = !{!"amdgpu-synchronize-as", !"local"}
                            !1 = !{!"amdgpu-synchronize-as", !"global"})"});
  expectNeeded("%o = atomicrmw add LDS %mine, i32 %x monotonic | # | %r = load i32, LDS %far",
               "RELEASE | BARRIER", "BARRIER", {"race"});
}

TEST_CASE("some backends wait before each barrier of waves") {
  expectNeeded(kExchange, "BARRIER", "", {"race"}, {.arch = "gfx908"});
  expectNeeded(kExchange, "BARRIER", "", {"race"}, {.after = "declare void @old(i32*)"});
}

TEST_CASE("a load is over at a bare barrier if its value went into an access") {
  expectNeeded(
      "store i32 %x, LDS %mine | RELEASE | BARRIER | %r = load i32, LDS %far | # |"
      "store i32 0, LDS %mine",
      "store i32 %r, GLOBAL %out | BARRIER", "BARRIER | store i32 %r, GLOBAL %out",
      {"unknown", "happens to wait"});
}

TEST_CASE("global memory needs both fences on RDNA, and none on CDNA") {
  const std::string code =
      "store i32 %x, GLOBAL %out | # | %p = getelementptr i32, GLOBAL %Y, i32 %t64 |"
      "%r = load i32, GLOBAL %p | %q = getelementptr i32, GLOBAL %out, i32 512 |"
      "store i32 %r, GLOBAL %q";
  expectNeeded(code, "BARRIER", "", {"race"});
  expectNeeded(code, "RELEASE | BARRIER | ACQUIRE", "RELEASE | BARRIER", {"race", "acquiring"},
               kRdna3);
  expectNeeded(code, "RELEASE | BARRIER | ACQUIRE", "BARRIER | ACQUIRE", {"race"}, kRdna4);
}

TEST_CASE("a split barrier orders what precedes its signal before what follows its wait") {
  const std::string signal = "RELEASE | call void @.s.barrier.signal(i32 -1) |";
  const std::string wait = "call void @.s.barrier.wait(i16 -1) |";
  const std::string write = "store i32 %x, LDS %mine |", read = "%r = load i32, LDS %far |";
  expectNeeded("#", write + signal + wait + read, write + signal + read + wait, {"race"}, kRdna4);
  expect(signal + write + wait + read, {"race"}, kRdna4);
  expect(wait, {"unknown", "has not signalled"}, kRdna4);
  expect("call void @.s.barrier.signal(i32 -3)", {"unknown", "cluster's"}, kGfx1250);
}

TEST_CASE("lockstep orders a wave's lanes, unless the backend may reorder them") {
  expect("store i32 %x, LDS %mine | %r = load i32, LDS %peer", {"safe"});
  expect(
      "%h = lshr i32 %t, 1 | %p = getelementptr i32, LDS @tile, i32 %h | %r = load i32, LDS %p |"
      "store i32 0, LDS %p",
      {"safe"});
  expectNeeded(
      "store i32 %x, LDS %mine | # | %p = getelementptr i32, LDS %mine, i32 1 | %r = load i32, LDS "
      "%p",
      "call void @.wave.barrier()", "", {"unknown", "differ by a constant"}, {.threads = 64});
  expect(
      "%odd = trunc i32 %t to i1 | br i1 %odd, label %a, label %b | a: store i32 %x, LDS %mine |"
      "br label %c | b: %r = load i32, LDS %peer | br label %c | c:",
      {"race", "two ways of a branch"});
}

TEST_CASE("a barrier needs all the lanes of a wave that have anything left to do") {
  expectNeeded(
      "store i32 %x, LDS %mine | %stay = icmp ult i32 %t, 100 | br i1 %stay, label %a, label %b |"
      "a: RELEASE | BARRIER | %r = load i32, LDS %far | br label %b | b: #",
      "", "store i32 %x, GLOBAL %out", {"unknown", "lanes 0 to 35"});
}

TEST_CASE("a direct load is over after the wait that counts it") {
  const std::string read = "| BARRIER | %r = load i32, LDS %far";
  expectNeeded(kDirectLoad + "|" + kLaterLoad + "| #" + read, assembly("s_waitcnt vmcnt(1)"),
               assembly("s_waitcnt vmcnt(2)"), {"race", "vmcnt"});
  expect(kDirectLoad + "| %y = load i32, GLOBAL %in |" + assembly("s_waitcnt vmcnt(1)") + read,
         {"unknown", "backend"});
  expectNeeded(kDirectLoad + "|" + assembly("s_waitcnt vmcnt(0)") + "# | %r = load i32, LDS %far",
               "BARRIER", "", {"race"});
}

TEST_CASE("the backend waits for the direct loads that it tracks") {
  expectNeeded(
      "call void @.global.load#(GLOBAL %in, LDS %mine, i32 4, i32 0, i32 0) | %r = load i32, LDS "
      "%mine",
      ".lds", ".async.lds", {"race", "in flight"});
  const auto from = [](const std::string& version) {
    return Setup{.after = "!llvm.ident = !{!0} | !0 = !{!\"clang version " + version + "\"}"};
  };
  const std::string fenced =
      kDirectLoad + "| RELEASE | BARRIER | ACQUIRE | %r = load i32, LDS %far";
  expect(fenced, {"safe"}, from("22.1.0"));
  expect(fenced, {"race"}, from("19.0.0"));
}

TEST_CASE("marks and counts end gfx1250's copies") {
  const std::string load =
      "call void @.global.load.async.to.lds.b32(GLOBAL %in, LDS %mine, i32 0, i32 0) |";
  const std::string store =
      "call void @.global.store.async.from.lds.b32(GLOBAL %out, LDS %mine, i32 0, i32 0) |";
  expectNeeded(load + "call void @.asyncmark() | call void @.wait.asyncmark(i16 #) |" + store, "0",
               "1", {"race"}, kGfx1250);
  expectNeeded(load + "call void @.s.wait.asynccnt(i16 0) |" + store + "# | store i32 0, LDS %mine",
               "call void @.s.wait.asynccnt(i16 0)", "RELEASE | BARRIER", {"race"}, kGfx1250);
  // A later store may end first.
  expectNeeded(
      "store i32 %x, LDS %mine |"
      "call void @.global.load.async.to.lds.b32(GLOBAL %in, LDS %mine, i32 512, i32 0) |" +
          store +
          "call void @.s.wait.asynccnt(i16 #) | %p = getelementptr i8, LDS %mine, i32 512 |"
          "%r = load i32, LDS %p",
      "0", "1", {"race"}, kGfx1250);
}

TEST_CASE("a flat access is ordered as the memory that it reaches") {
  expectNeeded(
      "%p = addrspacecast LDS %mine to ptr | store i32 %x, ptr %p | # | %r = load i32, LDS %far",
      "RELEASE | BARRIER", "BARRIER", {"race", "lgkmcnt"});
}

}  // namespace
}  // namespace layoutcheck::machine::waves
