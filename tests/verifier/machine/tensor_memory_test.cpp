// Blackwell's tensor memory: kernels that keep each rule, and twins that break it.
#include "verifier/machine/snippet.h"

namespace layoutcheck::machine {
namespace {

constexpr Geometry kBlackwell{.threads = 128, .target = "sm_100a"};
constexpr Geometry kTwoWarpgroups{.threads = 256, .target = "sm_100a"};
constexpr Geometry kBlockPair{.threads = 128, .blocks = 2, .cluster = 2, .target = "sm_100a"};

const std::string kClusterSync = "barrier.cluster.arrive; barrier.cluster.wait;";

/// `%r7` is the address of 32 columns, and `%r6` that of the warp's lanes in them. `%d0` describes
/// 8 rows of the tile, over and over, and `%p1` is true in thread 32.
std::string allocated(int blocks = 1) {
  return fmt::format(
      "@%warp0 tcgen05.alloc.cta_group::{}.sync.aligned.shared::cta.b32 [tile + 4092], 32;"
      "@%first mbarrier.init.shared.b64 [bars], 1; @%first mbarrier.init.shared.b64 [bars + 8], 1;"
      "@%warp0 st.shared.v4.u32 [%chunk], {{%x, %x, %x, %x}}; fence.proxy.async; {}"
      "ld.shared.u32 %r7, [tile + 4092]; and.b32 %r6, %t, 96; mad.lo.u32 %r6, %r6, 0x10000, %r7;"
      "mov.u32 %r5, tile; bfe.u32 %r5, %r5, 4, 14; or.b32 %r5, %r5, 0x80000;"
      "mov.b64 %d0, {{%r5, 0x4000}}; setp.eq.u32 %p1, %t, 32;",
      blocks, blocks == 1 ? "bar.sync 0;" : kClusterSync);
}

const std::string kDeallocate = "@%warp0 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r7, 32;";
const std::string kFree = "bar.sync 0;" + kDeallocate;
const std::string kPut = "tcgen05.st.sync.aligned.32x32b.x1.b32 [%r6], {%x};";
const std::string kGet = "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r0}, [%r6];";
const std::string kPutEnds = "tcgen05.wait::st.sync.aligned;";
const std::string kGetEnds = "tcgen05.wait::ld.sync.aligned;";
const std::string kOutput = "st.global.u32 [%out], %r0;";
const std::string kRead = kGet + kGetEnds + kOutput;

/// 128x8x16, in f16.
std::string product(const std::string& thread = "%first", int adds = 0,
                    const std::string& d = "%r7", const std::string& a = "%d0") {
  return fmt::format("@{} tcgen05.mma.cta_group::1.kind::f16 [{}], {}, %d0, 0x08020010, {};",
                     thread, d, a, adds);
}

std::string commit(const std::string& thread = "%first", const std::string& mbarrier = "bars") {
  return fmt::format(
      "@{} tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [{}];", thread,
      mbarrier);
}

const std::string kProductEnds = commit() + "WAIT(bars, 0)";

TEST_CASE("tensor memory is allocated before its use, and freed after") {
  const std::string used = allocated() + kPut + kPutEnds + kRead;
  expectNeeded(used + "#", kFree, "", {"deadlock", "without freeing the 32 columns"}, kBlackwell);
  expectNeeded(used + "#" + kDeallocate, "bar.sync 0;", "", {"race", "tcgen05.dealloc"},
               kBlackwell);
  expect(used + kFree + "bar.sync 0;" + kGet, {"out-of-bounds", "no longer"}, kBlackwell);
  expectNeeded(
      allocated() + "tcgen05.st.sync.aligned.32x32b.x2.b32 [%r6 + #], {%x, %x};" + kPutEnds + kFree,
      "30", "31", {"out-of-bounds", "column 512"}, kBlackwell);
  // Another block may hold the columns from 0.
  expectNeeded(allocated() + "and.b32 %r6, %r6, #;" + kPut + kPutEnds + kFree, "-1", "0xffff0000",
               {"out-of-bounds", "column 0"}, kBlackwell);
  expectNeeded("#" + allocated() + kFree, "",
               "@%warp0 tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;",
               {"deadlock", "gave up"}, kBlackwell);
}

TEST_CASE("a warp reaches only its own lanes of tensor memory") {
  expectNeeded(allocated() + "tcgen05.st.sync.aligned.32x32b.x1.b32 [#], {%x};" + kPutEnds + kFree,
               "%r6", "%r7", {"out-of-bounds", "its warp reaches only"}, kBlackwell);
}

TEST_CASE("loads and stores of tensor memory are asynchronous") {
  expectNeeded(allocated() + kPut + "#" + kRead + kFree, kPutEnds, "bar.sync 0;",
               {"race", "tcgen05.wait::st", "column 480 of tensor memory"}, kBlackwell);
  const std::string loading = allocated() + kPut + kPutEnds + kGet + "add.u32 %r0, %r0, 1;";
  expectNeeded(loading + "#" + kFree, kGetEnds, "", {"race", "tcgen05.wait::ld"}, kBlackwell);
  // A store needs what was loaded, and so waits for it.
  expectNeeded(loading + "st.global.u32 [%out], #;" + kFree, "%r0", "%x", {"race"}, kBlackwell);
  expectNeeded(allocated() + "#" + kRead + kFree, kPut + kPutEnds, "",
               {"uninitialised", "tensor memory"}, kBlackwell);
  // Two warpgroups share the lanes.
  expectNeeded(allocated() + "tcgen05.st.sync.aligned.32x32b.x1.b32 [%r6], {#};" + kPutEnds + kFree,
               "7", "%x", {"race"}, kTwoWarpgroups);
}

TEST_CASE("a product in tensor memory ends at the mbarrier of its commit") {
  expectNeeded(allocated() + product() + commit() + "#" + kRead + "WAIT(bars, 0)" + kFree,
               "WAIT(bars, 0)", "bar.sync 0;", {"race", "tcgen05.commit"}, kBlackwell);
  // A commit covers only what its own thread has started.
  expectNeeded(
      allocated() + product() + "bar.sync 0;" + commit("#") + "WAIT(bars, 0)" + kRead + kFree,
      "%first", "%p1", {"race"}, kBlackwell);
  expectNeeded(allocated() + product() + commit() + product("%first", 1) +
                   commit("%first", "bars + 8") + "WAIT(#, 0)" + kRead + "WAIT(bars + 8, 0)" +
                   kFree,
               "bars + 8", "bars", {"race"}, kBlackwell);
  expectNeeded(allocated() + product() + commit() +
                   "bar.sync 0; # @%first st.shared.u32 [tile], 0; WAIT(bars, 0)" + kFree,
               "WAIT(bars, 0)", "", {"race"}, kBlackwell);
  expectNeeded(allocated() + commit() +
                   "bar.sync 0; # bar.sync 0; @%first mbarrier.inval.shared.b64 [bars];" + kFree,
               "WAIT(bars, 0)", "", {"race"}, kBlackwell);
}

TEST_CASE("a product follows what fills its operands") {
  expectNeeded(
      allocated() + "@%first st.shared.u32 [tile], 0; #" + product() + kProductEnds + kFree,
      "fence.proxy.async;", "", {"race", "fence.proxy.async"}, kBlackwell);
  expectNeeded(
      allocated() + kPut + kPutEnds + "#" + product("%first", 1) + kProductEnds + kRead + kFree,
      "bar.sync 0;", "", {"race"}, kBlackwell);
  expect(allocated() + product("%first", 1) + kProductEnds + kRead + kFree, {"uninitialised"},
         kBlackwell);
  expectNeeded(allocated() + product() + kProductEnds + kGet + "#" + "bar.sync 0;" + product() +
                   commit() + "WAIT(bars, 1)" + kGetEnds + kFree,
               kGetEnds, "", {"race"}, kBlackwell);
}

TEST_CASE("products are in order within a thread, and between threads only into one accumulator") {
  const std::string last =
      commit("%p1") + commit("%first", "bars + 8") + "WAIT(bars, 0) WAIT(bars + 8, 0)" + kFree;
  expectNeeded(allocated() + product() + "#" + product("%p1", 1) + last, "bar.sync 0;", "",
               {"race"}, kBlackwell);
  expectNeeded(allocated() + product() + "bar.sync 0;" + product("#", 0, "%r7 + 8", "[%r7]") + last,
               "%first", "%p1", {"race"}, kBlackwell);
}

TEST_CASE("a pair of blocks multiplies as one") {
  const std::string multiplied =
      kClusterSync + allocated(2) +
      "and.pred %p2, %first, %block0;"
      "@%p2 tcgen05.mma.cta_group::2.kind::f16 [%r7], %d0, %d0, 0x10040010, 0;"
      "@%p2 "
      "tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 "
      "[bars], ";
  const std::string free = "@%warp0 tcgen05.dealloc.cta_group::2.sync.aligned.b32 %r7, 32;";
  expectNeeded(multiplied + "#; WAIT(bars, 0)" + kRead + kClusterSync + free, "3", "1",
               {"deadlock"}, kBlockPair);
  expectNeeded(multiplied + "3; # WAIT(bars, 0)" + kClusterSync + free, "",
               "@!%block0 st.shared.u32 [%mine], 0;", {"race"}, kBlockPair);
  // Each may wait for the other to free its columns.
  expectNeeded(kClusterSync + allocated(2) + "#", kClusterSync + free,
               "@%block0 bra late;" + free + kClusterSync + "ret; late:" + kClusterSync + free,
               {"deadlock", "the other block of their pair"}, kBlockPair);
  expectNeeded("#" + allocated(2) + free, kClusterSync, "", {"race", "may not have started"},
               kBlockPair);
  expect(allocated(2) + free, {"out-of-bounds", "pairs of blocks"}, kBlackwell);
}

TEST_CASE("what is not modelled of tensor memory is unknown") {
  const auto after = [](const std::string& code) {
    return allocated() + code + kProductEnds + kFree;
  };
  expect(after("@%first tcgen05.mma.cta_group::1.kind::f16 [%r7], %d0, %d0, 0x08020050, 0;"),
         {"unknown", "instruction descriptor"}, kBlackwell);
  expectNeeded(after("@%first tcgen05.mma.cta_group::1.kind::f16 [%r7], %d0, %d0, 0x08020010, {0, "
                     "#, 0, 0}, 0;"),
               "0", "4", {"unknown", "masks lanes"}, kBlackwell);
  expectNeeded(after("@%first tcgen05.mma.cta_group::1.kind::f16.collector::a::# [%r7], %d0, %d0, "
                     "0x08020010, 0;"
                     "@%first tcgen05.mma.cta_group::1.kind::f16.collector::a::use [%r7], %d0, "
                     "%d0, 0x08020010, 1;"),
               "fill", "discard", {"unknown", "collector"}, kBlackwell);
  expect(after("@%first tcgen05.shift.cta_group::1.down [%r7];"), {"unknown", "tcgen05.shift"},
         kBlackwell);
  expect(after(product("%warp0")), {"unknown", "several lanes"}, kBlackwell);
  expect(after(""), {"unknown", "tensor memory on sm_120a"}, {.threads = 128, .target = "sm_120a"});
}

TEST_CASE("a request for another block's work fails if there is no other") {
  const std::string code =
      "@%first mbarrier.init.shared.b64 [bars], 1; bar.sync 0;"
      "@%first mbarrier.arrive.expect_tx.shared.b64 _, [bars], 16;"
      "@%first clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 "
      "[tile], [bars];"
      "WAIT(bars, 0) { .reg .b128 answer; ld.shared.b128 answer, [tile];"
      "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p0, answer; } @%p0 trap;";
  expect(code, {"safe"}, kBlackwell);
  expect(code, {"unknown", "one cluster"}, {.blocks = 2, .target = "sm_100a"});
}

/// The code leaves `%r0`, and the launch is safe only if that is `expected`.
void expectBits(const std::string& code, std::uint32_t expected) {
  const std::string test = code + "setp.ne.u32 %p0, %r0, #; @%p0 trap;";
  expectNeeded(test, fmt::to_string(expected), fmt::to_string(expected ^ 1), {"unknown", "traps"},
               kBlackwell);
}

TEST_CASE("Blackwell's arithmetic gives the bits of PTX's manual") {
  const auto bitsOfFloat = [](float number) { return std::bit_cast<std::uint32_t>(number); };
  const std::string pairs =
      "mov.b64 %d0, {0f3F800000, 0f40000000}; mov.b64 %d1, {0f40400000, 0f40A00000};";
  expectBits(pairs + "fma.rn.f32x2 %d2, %d0, %d1, %d0; mov.b64 {%r1, %r0}, %d2;", bitsOfFloat(12));
  expectBits(pairs + "sub.f32x2 %d2, %d0, %d1; mov.b64 {%r0, %r1}, %d2;", bitsOfFloat(-2));
  expectBits("max.abs.f32 %r0, 0f3F800000, 0f40000000, 0fC0400000;", bitsOfFloat(3));
  expectBits("{ .reg .b16 h; mov.b16 h, 0x4200; fma.rn.f32.f16 %r0, h, h, 0f3F800000; }",
             bitsOfFloat(10));
  expectBits(
      "and.b32 %r1, %t, 31; cvt.rn.f32.u32 %f0, %r1;"
      "neg.f32 %f0, %f0; redux.sync.max.abs.f32 %r0, %f0, -1;",
      bitsOfFloat(31));
  // 6 and -1 as e2m1, 1 and -0.5 as e2m3, and 8 and 0.25 as e8m0.
  expectBits(
      "{ .reg .b8 q; cvt.rn.satfinite.e2m1x2.f32 q, 0f40C00000, 0fBF800000; cvt.u32.u8 %r0, q; }",
      0x7a);
  expectBits("{ .reg .b8 q; cvt.u8.u32 q, 0x7a; cvt.rn.f16x2.e2m1x2 %r0, q; }", 0x4600bc00);
  expectBits(
      "{ .reg .b16 h; cvt.rn.satfinite.e2m3x2.f32 h, 0f3F800000, 0fBF000000; cvt.u32.u16 %r0, h; }",
      0x0824);
  expectBits("{ .reg .b16 h; mov.b16 h, 0x827d; cvt.rn.bf16x2.ue8m0x2 %r0, h; }", 0x41003e80);
  expectBits(
      "@%first st.shared.u32 [tile + 20], 5; @%first st.bulk.weak.shared::cta [tile], 24, 0; "
      "bar.sync 0;"
      "ld.shared.u32 %r0, [tile + 20];",
      0);
}

}  // namespace
}  // namespace layoutcheck::machine
