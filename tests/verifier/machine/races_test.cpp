// Each rule of PTX's memory model, as a kernel that keeps it and a twin that breaks it.
#include "verifier/machine/snippet.h"

namespace layoutcheck::machine {
namespace {

constexpr Geometry kTwoBlocks{.blocks = 2};
constexpr Geometry kCluster{.blocks = 2, .cluster = 2};

TEST_CASE("a read needs a barrier after another thread's write, and a write after its read") {
  expectNeeded("st.shared.u32 [%mine], %x; # ld.shared.u32 %r0, [%far];", "bar.sync 0;",
               "bar.warp.sync -1;", {"race", "__syncthreads"});
  expectNeeded("st.shared.u32 [%mine], %x; # ld.shared.u32 %r0, [%peer];", "bar.warp.sync -1;",
               "shfl.sync.idx.b32 %r1, %x, 0, 31, -1;", {"race", "__syncwarp", "byte 4 of tile"});
  expectNeeded(
      "st.shared.u32 [%mine], %x; bar.sync 0; ld.shared.u32 %r0, [%far]; # st.shared.u32 [%mine], "
      "1;",
      "bar.sync 0;", "", {"race"});
}

TEST_CASE("a barrier of some lanes orders only those") {
  expectNeeded(
      "st.shared.u32 [%mine], %x; and.b32 %r0, %t, 16; shl.b32 %r0, 0xffff, %r0; bar.warp.sync %r0;"
      "xor.b32 %r1, %mine, #; ld.shared.u32 %r2, [%r1];",
      "32", "64", {"race", "__syncwarp"});
}

TEST_CASE("lanes meet at different warp barriers") {
  expect(
      "st.shared.u32 [%mine], %x; and.b32 %r0, %t, 1; setp.eq.u32 %p0, %r0, 0; @%p0 bra even;"
      "bar.warp.sync -1; bra both; even: bar.warp.sync -1; both: ld.shared.u32 %r0, [%peer];",
      {"safe"});
}

TEST_CASE("bytes of one word are separate") {
  expectNeeded(
      "mov.u32 %r0, tile; add.u32 %r0, %r0, %t; st.shared.u8 [%r0], %x; and.b32 %r1, %r0, -2; #",
      "ld.shared.u8 %r2, [%r0];", "ld.shared.u16 %r2, [%r1];", {"race"});
}

TEST_CASE("threads may write the same bits, but not over what another still reads") {
  expectNeeded(
      "ld.global.u32 %r0, [%X]; st.shared.u32 [tile], #; ld.shared.u32 %r1, [tile]; st.global.u32 "
      "[%out], %r1;",
      "%r0", "%x", {"race", "different values"});
  expectNeeded(
      "@%first st.shared.u32 [tile], 1; bar.sync 0; ld.shared.u32 %r0, [tile]; # st.shared.u32 "
      "[tile], 2;",
      "bar.sync 0;", "", {"race"});
  expectNeeded("@%first st.shared.u32 [tile], 1; # st.shared.u32 [tile], 2;", "bar.sync 0;", "",
               {"race"});
}

TEST_CASE("a load of a tensor may race with its own block's store if nothing uses it") {
  const std::string update =
      "@%first st.global.u32 [%Y], %x; bar.sync 0; ld.global.u32 %r0, [%Y]; add.u32 %r0, %r0, 1;"
      "@%first st.global.u32 [%Y], %r0;";
  expect(update, {"safe"});
  expect(update + "\nld.global.b32 %r1, [%Y]; st.global.u32 [%out + 4], %r1;",
         {"race", "(ld.global.b32)"});
  expectNeeded(update +
                   "setp.eq.u32 %p0, %r0, 0; mov.u32 %r1, 1; @%p0 bra past; mov.u32 %r1, 2; past:"
                   "# st.global.u32 [%out + 4], %r1;",
               "@%first", "", {"race", "Y[0]"});
  expectNeeded(update + "st.global.u32 [%out + 4], #;", "%x", "%r0", {"race", "Y[0]"});
  expectNeeded(
      update + "shfl.sync.idx.b32 %r1, %r0, #, 31, -1; @%first st.global.u32 [%Y + 4], %r1;", "0",
      "1", {"race", "Y[0]"});
  expectNeeded(update + "st.global.u32 [%Y + 4], #;", "7", "%t", {"race", "different values"});
}

TEST_CASE("what the schedule decides is not taken for the same bits") {
  expect("mov.u32 %r0, %clock; st.shared.u32 [tile], %r0;", {"unknown", "in no order"});
  expect("mov.u32 %r0, %smid; @%first st.global.u32 [%Y], %r0;", {"unknown", "block 1 writes Y[0]"},
         kTwoBlocks);
}

TEST_CASE("atomics of one operation need no order among themselves") {
  const std::string start =
      "@%first st.shared.u32 [tile], 0; bar.sync 0; red.shared.add.u32 [tile], %x;";
  expectNeeded(start + "# ld.shared.u32 %r0, [tile];", "bar.sync 0;", "",
               {"race", "atomically updates"});
  expectNeeded(start + "red.shared.#.u32 [tile], %x;", "add", "max", {"unknown", "schedule"});
  expect(start +
             "atom.shared.add.u32 %r0, [tile], 1; mad.wide.u32 %d0, %r0, 4, %Y; st.global.u32 "
             "[%d0], 1;",
         {"unknown", "an address depends on what the atomic"});
}

TEST_CASE("blocks share an element only by the same bits") {
  expectNeeded("ld.global.u32 %r0, [%X]; @%first st.global.u32 [%Y], #;", "%r0", "%x",
               {"race", "block 1 writes Y[0]", "block 0 writes it"}, kTwoBlocks);
  expectNeeded("st.global.u32 [%out], %x; ld.global.u32 %r0, [%out + #];", "0", "256",
               {"race", "Nothing orders two blocks"}, kTwoBlocks);
  expectNeeded("@%first st.global.u32 [%Y], #; @%first st.global.u32 [%Y], 7;", "7", "6", {"race"},
               kTwoBlocks);
}

TEST_CASE("a flag is not taken for a race") {
  expect(
      "@%block0 bra set; spin: ld.acquire.gpu.global.u32 %r0, [%Y]; setp.eq.u32 %p0, %r0, 0; @%p0 "
      "bra spin; ret;"
      "set: st.release.gpu.global.u32 [%Y], 1;",
      {"unknown", "flag"}, kTwoBlocks);
}

TEST_CASE("the read-only cache may miss a store") {
  expectNeeded("st.global.u32 [%out], %x; ld.global#.u32 %r0, [%out];", "", ".nc",
               {"race", "read-only cache"});
}

TEST_CASE("a copy is in flight until its group is waited for") {
  const std::string copies =
      "cp.async.ca.shared.global [%mine], [%in], 4; cp.async.commit_group;"
      "cp.async.ca.shared.global [%mine + 512], [%in], 4; cp.async.commit_group;";
  expectNeeded(copies + "cp.async.wait_group #; ld.shared.u32 %r0, [%mine];", "1", "2",
               {"race", "cp.async.wait_group"});
  expectNeeded(copies + "cp.async.wait_group 1; ld.shared.u32 %r0, [%mine + #];", "0", "512",
               {"race", "in flight"});
  expectNeeded(copies + "# ld.shared.u32 %r0, [%far];", "cp.async.wait_all; bar.sync 0;",
               "bar.sync 0; cp.async.wait_all;", {"race", "cp.async.wait_group"});
  expectNeeded(
      "cp.async.ca.shared.global [%mine], [%in], 4; # cp.async.wait_group 0; ld.shared.u32 %r0, "
      "[%mine];",
      "cp.async.commit_group;", "", {"race"});
}

TEST_CASE("a named barrier hands data from those who arrive to those who wait") {
  expectNeeded(
      "st.shared.u32 [%mine], %x; @%warp0 bar.arrive 1, 64; @!%warp0 bar.sync 1, 64; @#%warp0 "
      "ld.shared.u32 %r0, [%far];",
      "!", "", {"race"});
}

TEST_CASE("warps must meet in the same way under every schedule") {
  expectNeeded("shr.u32 %r0, %t, 6; bar.sync #, 64;", "%r0", "1",
               {"race", "Which warps meet at barrier 1"}, {.threads = 128});
  expectNeeded("@%warp0 bar.sync 1, 64; @!%warp0 bar.sync #, 64;", "1", "2",
               {"deadlock", "32 of its 64 threads"}, {.threads = 64});
  expect("@%warp0 ret; bar.sync 0;", {"safe"});
  expect("@%first bra other; bar.sync 0; ret; other: bar.sync 0;",
         {"deadlock", "other lanes of their warp"});
}

TEST_CASE("another block's shared memory is reached between cluster barriers") {
  const std::string sync = "barrier.cluster.arrive; barrier.cluster.wait;";
  const std::string relaxed = "barrier.cluster.arrive.relaxed; barrier.cluster.wait;";
  const std::string remote = "xor.b32 %r0, %b, 1; mapa.shared::cluster.u32 %r0, %mine, %r0;";
  const std::string write = "st.shared.u32 [%mine], %x;";
  const std::string read = "ld.shared::cluster.u32 %r1, [%r0];";
  expectNeeded(remote + write + "#" + read + sync, sync, relaxed, {"race"}, kCluster);
  expectNeeded(remote + write + "#" + relaxed + read + sync, "fence.acq_rel.cluster;",
               "fence.acq_rel.cta;", {"race"}, kCluster);
  expectNeeded(remote + write + sync + read + "#", relaxed, "", {"race", "may have left"},
               kCluster);
  expectNeeded(remote + "# st.shared::cluster.u32 [%r0], %x;" + sync, relaxed, "",
               {"race", "may not have started"}, kCluster);
  expectNeeded(remote + write + sync + "ld.shared#.u32 %r1, [%r0];" + sync, "::cluster", "",
               {"out-of-bounds"}, kCluster);
  expect("mapa.shared::cluster.u32 %r0, %mine, 2;" + sync + read, {"out-of-bounds"}, kCluster);
}

}  // namespace
}  // namespace layoutcheck::machine
