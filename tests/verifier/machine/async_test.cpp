// Mbarriers, TMA and wgmma: kernels that keep each rule, and twins that break it.
#include "verifier/machine/snippet.h"

namespace layoutcheck::machine {
namespace {

std::string initialised(int first, int second = 1) {
  return fmt::format(
      "@%first mbarrier.init.shared.b64 [bars], {}; @%first mbarrier.init.shared.b64 [bars + 8], "
      "{}; bar.sync 0;",
      first, second);
}

/// Thread 0 copies 256 bytes from X plus `from`.
std::string bulkLoad(int from = 0, int expected = 256) {
  return fmt::format(
      "@%first mbarrier.arrive.expect_tx.shared.b64 _, [bars], {};"
      "@%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%X + "
      "{}], 256, [bars];",
      expected, from);
}

const std::string kUseTile = "ld.shared.u32 %r0, [%mine]; st.global.u32 [%out], %r0;";

TEST_CASE("the source of a cp.async is aligned to its size") {
  for (const int bytes : {4, 8, 16})
    expectNeeded(
        fmt::format("cp.async.ca.shared.global [%chunk], [%X + #], {}; cp.async.wait_all;", bytes),
        fmt::to_string(bytes), fmt::to_string(bytes / 2), {"misaligned"});
}

TEST_CASE("an mbarrier is initialised before its use") {
  expectNeeded(
      "@%first mbarrier.init.shared.b64 [bars], 64; # mbarrier.arrive.shared.b64 _, [bars]; "
      "WAIT(bars, 0)",
      "bar.sync 0;", "", {"race", "before it is initialised"});
  expect("mbarrier.arrive.shared.b64 _, [bars];", {"uninitialised", "not initialised"});
  expectNeeded(
      initialised(64) +
          "@%first st.shared.u32 [bars + #], 0; bar.sync 0; mbarrier.arrive.shared.b64 _, [bars];",
      "8", "4", {"uninitialised"});
  expectNeeded(initialised(64) +
                   "mbarrier.arrive.shared.b64 _, [bars]; WAIT(bars, 0) # @%first "
                   "mbarrier.inval.shared.b64 [bars];",
               "bar.sync 0;", "", {"race"});
}

TEST_CASE("a phase needs all its arrivals and all its bytes") {
  expectNeeded(
      "@%first mbarrier.init.shared.b64 [bars], #; bar.sync 0; mbarrier.arrive.shared.b64 _, "
      "[bars]; WAIT(bars, 0)",
      "64", "65", {"deadlock", "lacks 1 of 65 arrivals"});
  expect(initialised(32) + "mbarrier.arrive.shared.b64 _, [bars]; WAIT(bars, 0)",
         {"race", "end of phase 0"});
  expect(initialised(1) + bulkLoad(0, 272) + "WAIT(bars, 0)",
         {"deadlock", "expects 16 more bytes"});
  expectNeeded(
      initialised(1) + bulkLoad() + "WAIT(bars, #)" + kUseTile + "bar.sync 0; WAIT(bars, 0)", "0",
      "1", {"race", "mbarrier"});
}

TEST_CASE("bytes are expected before a phase can end") {
  expectNeeded(initialised(32) +
                   "@%first mbarrier.expect_tx.shared.b64 [bars], 0; # @!%warp0 "
                   "mbarrier.arrive.shared.b64 _, [bars];",
               "bar.sync 0;", "", {"race"});
  const auto copy = [](int at) {
    return fmt::format(
        "@%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
        "[tile + {0}], [%X + {0}], 128, [bars];",
        at);
  };
  const std::string expectMore = "@%first mbarrier.expect_tx.shared.b64 [bars], 128;";
  // A copy does not vouch for its own bytes.
  expectNeeded(
      initialised(1) + expectMore + copy(0) +
          "# setp.eq.u32 %p0, %t, 32; @%p0 mbarrier.arrive.shared.b64 _, [bars]; WAIT(bars, 0)",
      "bar.sync 0;", "", {"race"});
  // But bytes that an arrival expects hold the phase open.
  const std::string arrival =
      initialised(1) + "@%first mbarrier.arrive.expect_tx.shared.b64 _, [bars], 128;";
  expectNeeded(arrival + "#" + copy(128) + "WAIT(bars, 0)", expectMore + copy(0),
               copy(0) + expectMore, {"race"});
}

TEST_CASE("a tensor map that a kernel makes is released, acquired, and then left alone") {
  std::string made =
      initialised(1) +
      "add.u64 %d1, %Y, 1024; st.shared.u32 [%mine + 1024], 0; bar.warp.sync -1; @!%first bra "
      "built;"
      "tensormap.replace.tile.global_address.shared::cta.b1024.b64 [tile + 1024], %X;";
  for (const auto& [field, value] : {std::pair{"rank", "0"},
                                     {"box_dim", "0, 64"},
                                     {"global_dim", "0, 1024"},
                                     {"element_stride", "0, 1"},
                                     {"elemtype", "2"}})
    made += fmt::format("tensormap.replace.tile.{}.shared::cta.b1024.b32 [tile + 1024], {};", field,
                        value);
  made +=
      "built: bar.warp.sync -1; ld.shared.u32 %r1, [%mine + 1024]; st.global.u32 [%out + 1024], "
      "%r1; bar.sync 0;";
  const std::string release = "fence.proxy.tensormap::generic.release.gpu; bar.sync 0;";
  const std::string acquire = "@%first fence.proxy.tensormap::generic.acquire.gpu [%d1], 128;";
  const std::string load =
      "@%first mbarrier.arrive.expect_tx.shared.b64 _, [bars], 256;"
      "@%first cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [tile], "
      "[%d1, {0}], [bars];";
  const std::string edit =
      "@%first tensormap.replace.tile.global_dim.global.b1024.b32 [%d1], 0, 16;";
  const Geometry warp{.threads = 32};
  expectNeeded(made + "#" + acquire + load + "WAIT(bars, 0)", release, "", {"race", "release"},
               warp);
  expectNeeded(made + release + acquire + "#" + load + "WAIT(bars, 0)", "", edit,
               {"race", "acquire"}, warp);
  for (const char* wait :
       {"WAIT(bars, 0)", "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"})
    expectNeeded(made + release + acquire + load + "#" + edit + "WAIT(bars, 0)", wait, "",
                 {"race", "in flight"}, warp);
}

TEST_CASE("a relaxed barrier of the cluster follows the reads that a barrier has ended") {
  expectNeeded("st.shared.u32 [%mine], %x; barrier.cluster.arrive; barrier.cluster.wait;" +
                   kUseTile +
                   "# barrier.cluster.arrive.relaxed; barrier.cluster.wait; xor.b32 %r0, %b, 1;"
                   "mapa.shared::cluster.u32 %r1, %mine, %r0; st.shared::cluster.u32 [%r1], 1;"
                   "barrier.cluster.arrive; barrier.cluster.wait;",
               "bar.sync 0;", "", {"race"}, {.blocks = 2, .cluster = 2});
}

TEST_CASE("an order that the clocks do not keep is no fault") {
  const std::string sync = "barrier.cluster.arrive; barrier.cluster.wait;";
  const std::string readPeer =
      "barrier.cluster.arrive.relaxed; barrier.cluster.wait; xor.b32 %r0, %b, 1;"
      "mapa.shared::cluster.u32 %r1, %mine, %r0; ld.shared::cluster.u32 %r2, [%r1];";
  const std::string loaded = initialised(1) + bulkLoad() + "WAIT(bars, 0)";
  const Geometry pair{.blocks = 2, .cluster = 2};
  expect(loaded + "fence.acq_rel.cluster;" + readPeer + sync, {"unknown", "relaxed"}, pair);
  expect(loaded + readPeer + sync, {"race"}, pair);
}

TEST_CASE("a stage is refilled only after its readers have said so") {
  const std::string code =
      initialised(1, 64) + bulkLoad() +
      "WAIT(bars, 0) # @!%first bra second; WAIT(bars + 8, 0) second:" + bulkLoad(256) +
      "WAIT(bars, 1)";
  const std::string release = "mbarrier.arrive.shared.b64 _, [bars + 8];";
  expectNeeded(code, kUseTile + release, release + kUseTile, {"race"});
  expectNeeded(code, kUseTile + release,
               kUseTile + "mbarrier.arrive.relaxed.cta.shared.b64 _, [bars + 8];", {"race"});

  const auto remarksWith = [&](const std::string& fence) {
    return execute(
               snippetLaunch(
                   std::string(code).replace(code.find('#'), 1, kUseTile + fence + release), {}))
        .remarks.size();
  };
  CHECK(remarksWith("") == 1);
  CHECK(remarksWith("fence.proxy.async;") == 0);
}

TEST_CASE("no thread may miss a phase") {
  expectNeeded(initialised(1) +
                   "@%first mbarrier.arrive.shared.b64 _, [bars]; WAIT(bars, 0) # @%first "
                   "mbarrier.arrive.shared.b64 _, [bars];",
               "bar.sync 0;", "", {"race"});
}

TEST_CASE("a poll counts as a wait only if its outcome changes nothing else") {
  const std::string start = initialised(1) + bulkLoad();
  const std::string poll = "mbarrier.test_wait.parity.shared.b64 %p0, [bars], 0;";
  expect(start + poll + kUseTile, {"race", "wait for the copy's mbarrier"});
  expect(start + poll + "@!%p0 ret;" + kUseTile, {"unknown", "the outcome of the poll"});
  expectNeeded(start + "mov.u32 %r1, 0; again: add.u32 %r1, %r1, 1; nanosleep.u32 20;" + poll +
                   "@!%p0 bra again; st.global.u32 [%out], #;",
               "%x", "%r1", {"unknown"});
  expectNeeded(
      start + poll +
          "selp.u32 %r1, 1, 0, %p0; setp.ne.u32 %p1, %r1, 0; @%p1 bra ready; WAIT(#) ready:" +
          kUseTile,
      "bars, 0", "bars + 8, 1", {"unknown", "asks something else"});
}

TEST_CASE("copies of a thread can arrive for it") {
  expectNeeded(
      initialised(64) +
          "cp.async.ca.shared.global [%mine], [%in], 4; # WAIT(bars, 0) ld.shared.u32 %r0, [%far];",
      "cp.async.mbarrier.arrive.shared.b64 [bars]; mbarrier.arrive.shared.b64 _, [bars];",
      "mbarrier.arrive.shared.b64 _, [bars];", {"race"});
  expect(initialised(64) +
             "cp.async.ca.shared.global [%mine], [%in], 4; "
             "cp.async.mbarrier.arrive.noinc.shared.b64 [bars];"
             "WAIT(bars, 0) ld.shared.u32 %r0, [%far];",
         {"safe"});
}

TEST_CASE("a bulk store needs a proxy fence before it and a wait after it") {
  const std::string write = "st.shared.u32 [%mine], %x;";
  const std::string store =
      "@%first cp.async.bulk.global.shared::cta.bulk_group [%Y], [tile], 256; "
      "cp.async.bulk.commit_group;";
  const std::string wait = "cp.async.bulk.wait_group.read 0;";
  expectNeeded(write + "# bar.sync 0;" + store + wait, "fence.proxy.async;", "",
               {"race", "fence.proxy.async"});
  expectNeeded(write + "#" + store + wait, "bar.sync 0; @%first fence.proxy.async;",
               "@%first fence.proxy.async; bar.sync 0;", {"race"});
  expectNeeded(write + "fence.proxy.async.#; bar.sync 0;" + store + wait, "shared::cta", "global",
               {"race"});
  const std::string stored = write + "fence.proxy.async; bar.sync 0;" + store;
  expectNeeded(stored + "#", wait, "", {"race", "may have left"});
  expectNeeded(stored + "cp.async.bulk.wait_group# 0; bar.sync 0; ld.global.u32 %r0, [%out];", "",
               ".read", {"race"});
}

TEST_CASE("an election chooses the lowest lane of its mask") {
  expectNeeded(
      "@%first ret; elect.sync _|%p0, -2; @%p0 st.shared.u32 [tile], %x; setp.eq.u32 %p1, %t, #; "
      "@%p1 ld.shared.u32 %r0, [tile];",
      "1", "31", {"race"}, {.threads = 32});
}

TEST_CASE("writes reach another block only through the cluster's scope") {
  const std::string sync = "barrier.cluster.arrive; barrier.cluster.wait;";
  const std::string code =
      initialised(64) + sync +
      "xor.b32 %r0, %b, 1; mapa.shared::cluster.u32 %r1, %mine, %r0; mapa.shared::cluster.u32 %r2, "
      "bars, %r0;"
      "st.shared::cluster.u32 [%r1], %x; mbarrier.arrive.release.#.shared::cluster.b64 _, [%r2];"
      "again: mbarrier.try_wait.parity.acquire.cluster.shared.b64 %p0, [bars], 0; @!%p0 bra "
      "again;" +
      kUseTile;
  expectNeeded(code, "cluster", "cta", {"race", "scope .cluster"}, {.blocks = 2, .cluster = 2});
}

TEST_CASE("a relaxed cluster barrier publishes an mbarrier only after its fence") {
  expectNeeded(
      "@%first mbarrier.init.shared.b64 [bars], 64; # barrier.cluster.arrive.relaxed; "
      "barrier.cluster.wait;"
      "xor.b32 %r0, %b, 1; mapa.shared::cluster.u32 %r2, bars, %r0; "
      "mbarrier.arrive.shared::cluster.b64 _, [%r2]; WAIT(bars, 0)",
      "fence.mbarrier_init.release.cluster;", "", {"race", "fence.mbarrier_init"},
      {.blocks = 2, .cluster = 2});
}

TEST_CASE("a wgmma owns its operands and registers until it is waited for") {
  constexpr Geometry kWarpgroup{.threads = 128};
  const std::string fill =
      "st.shared.v4.u32 [%chunk], {%x, %x, %x, %x}; mov.u32 %r0, tile; shr.u32 %r0, %r0, 4; or.b32 "
      "%r0, %r0, 0x80000;"
      "mov.b64 %d0, {%r0, 16}; mov.u32 %r1, %x;";
  const std::string ready = fill + "fence.proxy.async; bar.sync 0;";
  const std::string multiply =
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%f0, %f1, %f2, %f3}, {%r1, %r1, %r1, "
      "%r1}, %d0, 0, 1, 1, 0;"
      "wgmma.commit_group.sync.aligned;";
  const std::string fence = "wgmma.fence.sync.aligned;";
  const std::string wait = "wgmma.wait_group.sync.aligned 0;";
  expectNeeded(fill + "# bar.sync 0;" + fence + multiply + wait, "fence.proxy.async;", "",
               {"race", "async proxy"}, kWarpgroup);
  expectNeeded(ready + "#" + multiply + wait, fence, "", {"race", "wgmma.fence"}, kWarpgroup);
  const std::string issued = ready + fence + multiply;
  expectNeeded(issued + "# st.global.f32 [%out], %f0;", wait, "wgmma.wait_group.sync.aligned 1;",
               {"race", "accumulating"}, kWarpgroup);
  expectNeeded(issued + "# mov.b32 %r2, %f0; st.global.u32 [%out], %r2;", wait, "",
               {"race", "accumulating"}, kWarpgroup);
  const std::string repacked = "{ .reg .b16 a, b; mov.b32 {a, b}, %f0; mov.b32 %r2, {a, b}; }";
  expectNeeded(issued + repacked + "# st.global.u32 [%out], %r2;", wait, "",
               {"race", "accumulating"}, kWarpgroup);
  expectNeeded(issued + "# add.u32 %r1, %r1, 1;", wait, "", {"race", "still reading"}, kWarpgroup);
  expectNeeded(issued + "# bar.sync 0; st.shared.u32 [%chunk], 0;", wait, "",
               {"race", "wgmma.wait_group"}, kWarpgroup);
  expect(issued + wait, {"deadlock", "warpgroup"}, {.threads = 64});
}

}  // namespace
}  // namespace layoutcheck::machine
