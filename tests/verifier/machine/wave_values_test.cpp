// What the lanes of AMD's waves hand each other, what a buffer lets through, and LLVM's poison.
// Expected lanes are the examples and the tables of AMD's instruction set guides.
#include "verifier/machine/wave_snippet.h"

namespace layoutcheck::machine::waves {
namespace {

using Lanes = std::vector<std::int64_t>;
constexpr std::int64_t kZero = -1000;
constexpr std::int64_t kOld = 7 - 1000;

/// The lanes that some lanes got their values from.
Lanes sourcesOf(const std::string& call, const Lanes& asked, const std::string& arch = "gfx942") {
  const Lanes results = resultsOf(call.starts_with('@') ? "%r = call i32 " + call : call, arch);
  Lanes sources;
  for (const std::int64_t lane : asked) sources.push_back(results[lane] - 1000);
  return sources;
}

Lanes dpp(int control, const Lanes& asked, const std::string& rest = "i32 15, i32 15, i1 false") {
  return sourcesOf(fmt::format("@.update.dpp.i32(i32 7, i32 %x, i32 {}, {})", control, rest),
                   asked);
}

TEST_CASE("DPP shifts, rotates, mirrors and broadcasts") {
  CHECK(dpp(0x1b, {0, 1, 6, 63}) == Lanes{3, 2, 5, 60});
  CHECK(dpp(0x103, {0, 12, 13, 16}) == Lanes{3, 15, kOld, 19});
  CHECK(dpp(0x113, {2, 3, 16, 31}, "i32 15, i32 15, i1 true") == Lanes{kZero, 0, kZero, 28});
  CHECK(dpp(0x121, {0, 1, 16}) == Lanes{15, 0, 31});
  CHECK(dpp(0x130, {15, 63}) == Lanes{16, kOld});
  CHECK(dpp(0x13c, {0, 16}) == Lanes{63, 15});
  CHECK(dpp(0x140, {0, 17}) == Lanes{15, 30});
  CHECK(dpp(0x141, {0, 9}) == Lanes{7, 14});
  CHECK(dpp(0x142, {0, 16, 32, 63}, "i32 10, i32 15, i1 true") == Lanes{kOld, 15, kOld, 47});
  CHECK(dpp(0x143, {32, 36, 63}, "i32 12, i32 9, i1 false") == Lanes{31, kOld, 31});
  CHECK(sourcesOf("@.update.dpp.i32(i32 7, i32 %x, i32 357, i32 15, i32 15, i1 true)", {0, 17},
                  "gfx1100") == Lanes{5, 20});
  expect("%r = call i32 @.update.dpp.i32(i32 7, i32 %x, i32 322, i32 15, i32 15, i1 true)",
         {"unknown", "0x142 on gfx1100"}, {.arch = "gfx1100"});
}

TEST_CASE("ds_swizzle has four modes") {
  const auto swizzle = [](int pattern) {
    return sourcesOf(fmt::format("@.ds.swizzle(i32 %x, i32 {})", pattern), {0, 1, 2, 3, 31, 33});
  };
  CHECK(swizzle(0xe000) == Lanes{0, 16, 8, 24, 31, 48});
  CHECK(swizzle(0xc020) == Lanes{1, 2, 3, 4, 0, 34});
  CHECK(swizzle(0xc421) == Lanes{30, 1, 0, 3, 31, 33});
  CHECK(swizzle(0x80b1) == Lanes{1, 0, 3, 2, 30, 32});
  CHECK(swizzle(0x401f) == Lanes{16, 17, 18, 19, 15, 49});
}

TEST_CASE("permutes take addresses in bytes, and idle lanes give zeros") {
  const std::string next = "%n = add i32 %t, 1 | %a = shl i32 %n, 2 |";
  CHECK(sourcesOf(next + "%r = call i32 @.ds.bpermute(i32 %a, i32 %x)", {0, 63}) == Lanes{1, 0});
  CHECK(sourcesOf(next + "%r = call i32 @.ds.permute(i32 %a, i32 %x)", {0, 63}) == Lanes{63, 62});
  CHECK(sourcesOf("@.ds.permute(i32 8, i32 %x)", {0, 2}) == Lanes{kZero, 63});
  CHECK(sourcesOf(next + "%few = icmp ult i32 %t, 4 | br i1 %few, label %a1, label %b |"
                         "a1: %s = call i32 @.ds.bpermute(i32 %a, i32 %x) | br label %b |"
                         "b: %r = phi i32 [%s, %a1], [7, %start]",
                  {2, 3, 4}) == Lanes{3, kZero, kOld});
}

TEST_CASE("permlanes work within and across rows of 16") {
  const std::string rotation =
      "(i32 7, i32 %x, i32 -2023406815, i32 267242409, i1 false, i1 false)";
  CHECK(sourcesOf("@.permlane16.i32" + rotation, {0, 15, 16}, "gfx1201") == Lanes{1, 0, 17});
  CHECK(sourcesOf("@.permlanex16.i32" + rotation, {0, 15, 16}, "gfx1201") == Lanes{17, 16, 1});
  const auto swapped = [](int distance, int field) {
    return sourcesOf(
        fmt::format("%y = add i32 %x, 100 | %s = call {{i32, i32}} @.permlane{}.swap(i32 %x, "
                    "i32 %y, i1 false, i1 false) | %r = extractvalue {{i32, i32}} %s, {}",
                    distance, field),
        {0, 16, 32}, "gfx950");
  };
  CHECK(swapped(16, 0) == Lanes{0, 100, 32});
  CHECK(swapped(16, 1) == Lanes{16, 116, 48});
  CHECK(swapped(32, 0) == Lanes{0, 16, 100});
  CHECK(swapped(32, 1) == Lanes{32, 48, 132});
}

TEST_CASE("single lanes are read, written and counted") {
  CHECK(sourcesOf("@.readlane.i32(i32 %x, i32 69)", {0, 63}) == Lanes{5, 5});
  CHECK(sourcesOf("@.writelane.i32(i32 7, i32 3, i32 %x)", {2, 3}) == Lanes{2, kOld});
  expect("%r = call i32 @.readlane.i32(i32 %x, i32 %t)", {"uninitialised", "must agree"});
  // The odd lanes below each lane.
  CHECK(
      sourcesOf(
          "%odd = trunc i32 %t to i1 | %b = call i64 @.ballot.i64(i1 %odd) |"
          "%lo = trunc i64 %b to i32 | %h = lshr i64 %b, 32 | %hi = trunc i64 %h to i32 |"
          "%c = call i32 @.mbcnt.lo(i32 %lo, i32 1000) | %r = call i32 @.mbcnt.hi(i32 %hi, i32 %c)",
          {0, 1, 2, 32, 63}) == Lanes{0, 0, 1, 16, 31});
}

TEST_CASE("lanes of a wave meet again after a branch, and before the next iteration") {
  // The blocks stand in an order that would let the odd lanes run ahead.
  const Lanes counts = resultsOf(
      "br label %head |"
      "done: %last = call i64 @.ballot.i64(i1 true) | %all = icmp eq i64 %last, -1 |"
      "  %r = select i1 %all, i32 %sum, i32 0 | br label %end |"
      "head: %i = phi i32 [0, %start], [%j, %head], [%j, %even] |"
      "  %before = phi i32 [0, %start], [%sum, %head], [%sum, %even] | %j = add i32 %i, 1 |"
      "  %b = call i64 @.ballot.i64(i1 true) | %n = call i64 @llvm.ctpop.i64(i64 %b) |"
      "  %m = trunc i64 %n to i32 | %sum = add i32 %before, %m | %odd = trunc i32 %t to i1 |"
      "  %early = icmp ult i32 %i, 2 | %again = and i1 %odd, %early |"
      "  br i1 %again, label %head, label %even |"
      "even: %more = icmp ult i32 %i, 1 | br i1 %more, label %head, label %done | end:");
  CHECK(counts[0] == 64 + 64);
  CHECK(counts[1] == 64 + 64 + 32);
}

/// The second word of a load of two, at 4 t and at the wave's offset, from a buffer of 40 bytes.
Lanes secondWords(const std::string& arch, int flags, int waveOffset) {
  return sourcesOf(
      fmt::format(
          "%b = call ptr addrspace(8) @.make.buffer.rsrc.p8.p1(GLOBAL %X, i16 0, i64 40, i32 {}) |"
          "%o = shl i32 %t, 2 |"
          "%v = call <2 x i32> @.raw.ptr.buffer.load.v2i32(ptr addrspace(8) %b, i32 %o, i32 {}, "
          "i32 0) |"
          "%r = extractelement <2 x i32> %v, i32 1",
          flags, waveOffset),
      {6, 7, 8, 9}, arch);
}

TEST_CASE("a buffer checks each word, and the wave's offset counts except on CDNA") {
  constexpr int kCdnaFlags = 0x27000, kRdnaFlags = 0x31027000;
  CHECK(secondWords("gfx942", kCdnaFlags, 0) == Lanes{7, 8, 9, kZero});
  CHECK(secondWords("gfx942", kCdnaFlags, 8) == Lanes{9, 10, 11, kZero});
  CHECK(secondWords("gfx1100", kRdnaFlags, 8) == Lanes{9, kZero, kZero, kZero});
  CHECK(secondWords("gfx1250", kRdnaFlags, 8) == Lanes{9, kZero, kZero, kZero});
  const std::string store =
      "%b = call ptr addrspace(8) @.make.buffer.rsrc.p8.p1(GLOBAL %Y, i16 0, #) |"
      "%o = shl i32 %t, 6 |"
      "call void @.raw.ptr.buffer.store.i32(i32 %x, ptr addrspace(8) %b, i32 %o, i32 0, i32 0)";
  expectNeeded(store, "i64 4096, i32 159744", "i64 4100, i32 159744", {"out-of-bounds"});
  expectNeeded(store, "i64 4, i32 159744", "i64 2, i32 159744", {"unknown", "ends within"});
  expectNeeded(store, "i64 4, i32 159744", "i64 4, i32 0", {"unknown", "data format"});
}

TEST_CASE("an address must be as aligned as its access says, and within its variable") {
  expectNeeded("%r = load <4 x i32>, GLOBAL %in, align #", "4", "16", {"misaligned"});
  CHECK(resultsOf(
            "%p = getelementptr i8, GLOBAL %in, i32 3 | %r = load i32, GLOBAL %p, align 1")[0] ==
        1001 << 8);
  expectNeeded(
      "%a = alloca [4 x i32], addrspace(5) | %b = alloca [4 x i32], addrspace(5) | %i = and i32 "
      "%t, # |"
      "%p = getelementptr i32, ptr addrspace(5) %a, i32 %i | store i32 %x, ptr addrspace(5) %p",
      "3", "4", {"out-of-bounds", "private variable"});
}

TEST_CASE("poison is a fault only where it is used") {
  const std::string use = "| store i32 %r, GLOBAL %out";
  expectNeeded("%r = or disjoint i32 %t, #" + use, "128", "64", {"uninitialised", "poison"});
  expectNeeded("%r = add nsw i32 %t, #" + use, "2147483520", "2147483521", {"uninitialised"});
  expectNeeded("%r = sub nuw i32 #, %t" + use, "127", "126", {"uninitialised"});
  expectNeeded("%r = mul nuw i32 %t, #" + use, "33818640", "33818641", {"uninitialised"});
  expectNeeded("%r = shl nsw i32 %t, #" + use, "24", "25", {"uninitialised"});
  expectNeeded("%e = shl i32 %t, 1 | %r = lshr exact i32 %e, #" + use, "1", "2", {"uninitialised"});
  expectNeeded("%s = and i32 %t, # | %r = lshr i32 1, %s" + use, "31", "32", {"uninitialised"});
  expectNeeded(
      "%p = add nuw i32 %t, -100 | %c = icmp ult i32 %t, # | %r = select i1 %c, i32 %p, i32 0" +
          use,
      "100", "101", {"uninitialised"});
  expectNeeded(
      "%v = insertelement <2 x i32> poison, i32 %x, i32 0 | %r = extractelement <2 x i32> %v, i32 "
      "#" +
          use,
      "0", "1", {"uninitialised", "poison"});
  expectNeeded("%c = icmp ult i32 %t, # | call void @llvm.assume(i1 %c)", "128", "127",
               {"unknown", "assumes"});
}

TEST_CASE("RDNA 3's half-waves must hold the same operands") {
  expectNeeded(
      "%i = and i32 %t, # | %p = getelementptr <16 x half>, GLOBAL %X, i32 %i |"
      "%a = load <16 x half>, GLOBAL %p |"
      "%d = call <8 x float> @.wmma.f32.16x16x16.f16(<16 x half> %a, <16 x half> %a, <8 x float> "
      "zeroinitializer) |"
      "%r = extractelement <8 x float> %d, i32 0 | store float %r, GLOBAL %out",
      "15", "31", {"uninitialised", "must agree"}, {.arch = "gfx1100"});
}

TEST_CASE("the packets tell the launch's sizes, and nothing that a launch does not fix") {
  const std::string field =
      "%d = call ptr addrspace(4) @.dispatch.ptr() | %p = getelementptr i8, ptr addrspace(4) %d, "
      "i32 ";
  CHECK(resultsOf(field + "12 | %r = load i32, ptr addrspace(4) %p")[0] == 64);
  expectNeeded(field +
                   "# | %r = load i8, ptr addrspace(4) %p | %i = zext i8 %r to i32 |"
                   "%q = getelementptr i32, GLOBAL %X, i32 %i | %y = load i32, GLOBAL %q",
               "12", "32", {"unknown", "dispatch packet"});
}

TEST_CASE("what is not modelled of LLVM is unknown by name, if a lane gets there") {
  expectNeeded(
      "br i1 #, label %a, label %b | a: call void @.s.sendmsg(i32 1, i32 0) | br label %b | b:",
      "false", "true", {"unknown", "llvm.amdgcn.s.sendmsg"});
  expect("%r = atomicrmw xchg LDS %mine, i32 %x monotonic", {"unknown", "atomicrmw xchg"});
  expect("%r = call i32 asm \"ds_read_b32 $0, $1\", \"=v,v\"(i32 %t)", {"unknown", "ds_read_b32"});
  expect("call void @again()", {"unknown", "recursive"},
         {.after = "define void @again() { | call void @again() | ret void | }"});
  expect(
      "%c = trunc i32 %t to i1 | br i1 %c, label %a, label %b | a: br label %b | b: br i1 %c, "
      "label %a, label %e | e:",
      {"unknown", "several entries"});
}

}  // namespace
}  // namespace layoutcheck::machine::waves
