// Runs a few lines of PTX inside a kernel that has set up what they need.
#pragma once

#include <layoutcheck/machine/run.h>
#include <layoutcheck/program/ptx.h>

#include "support/testing.h"

#include <fmt/format.h>

#include <string>

namespace layoutcheck::machine {

struct Geometry {
  int threads = 64;
  int blocks = 1;
  int cluster = 1;
  const char* target = "sm_90a";
};

/// `%mine`, `%peer` and `%far` are the shared words of threads t, t ^ 1 and t ^ 32, and `%chunk` is
/// thread t's 16 bytes. `%in` and `%out` point to the thread's own words of X and Y, and `%x` holds
/// the first. `%first` is true in thread 0, `%warp0` in its warp, and `%block0` in its block.
/// WAIT(address, parity) spins on an mbarrier.
inline Launch snippetLaunch(std::string code, const Geometry& geometry) {
  for (std::size_t at = 0; (at = code.find("WAIT(")) != std::string::npos;) {
    const std::size_t comma = code.find(',', at);
    const std::size_t end = code.find(')', at);
    code.replace(
        at, end + 1 - at,
        fmt::format("{{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, "
                    "[{}], {}; @!done bra again; }}",
                    code.substr(at + 5, comma - at - 5), code.substr(comma + 1, end - comma - 1)));
  }
  const std::string text = ".version 8.8\n.target " + std::string(geometry.target) + R"(
.address_size 64
.visible .entry snippet(.param .u64 x, .param .u64 y) {
  .shared .align 1024 .b8 tile[4096];
  .shared .align 8 .b8 bars[16];
  .reg .b32 %t, %b, %x, %mine, %peer, %far, %chunk, %r<8>;
  .reg .b64 %X, %Y, %in, %out, %d<4>;
  .reg .f32 %f<4>;
  .reg .pred %first, %warp0, %block0, %p<4>;
  ld.param.u64 %X, [x]; ld.param.u64 %Y, [y];
  mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x;
  { .reg .b32 n, s;
    mov.u32 n, %ntid.x; mad.lo.u32 n, %b, n, %t; mad.wide.u32 %in, n, 4, %X; mad.wide.u32 %out, n, 4, %Y;
    mov.u32 s, tile; mad.lo.u32 %mine, %t, 4, s; mad.lo.u32 %chunk, %t, 16, s; }
  xor.b32 %peer, %mine, 4; xor.b32 %far, %mine, 128;
  setp.eq.u32 %first, %t, 0; setp.lt.u32 %warp0, %t, 32; setp.eq.u32 %block0, %b, 0;
  ld.global.u32 %x, [%in];
)" + code + "\n}\n";
  auto buffers = std::make_shared<tensors::Buffers>();
  const BufferId x = buffers->add({.name = "X", .type = Scalar::U32, .shape = {1024}});
  const BufferId y = buffers->add(
      {.name = "Y", .type = Scalar::U32, .shape = {1024}, .role = tensors::Role::Output});
  return {.kernel = program::readPtx(Source("snippet.ptx", text)),
          .buffers = buffers,
          .arguments = {Pointer{x}, Pointer{y}},
          .grid = {geometry.blocks, 1, 1},
          .block = Extent{geometry.threads, 1, 1},
          .cluster = Extent{geometry.cluster, 1, 1}};
}

/// "safe", or the kind of fault or "unknown" and then the message.
inline std::string outcomeOf(const Run& run) {
  if (run.fault) return fmt::format("{}: {}", toString(run.fault->kind), run.fault->message);
  return run.unknown ? "unknown: " + run.unknown->message : "safe";
}

/// In the first order, the outcome has all of `parts`. In the others, it is as safe or as unknown.
inline void expect(const std::string& code, const std::vector<std::string>& parts,
                   const Geometry& geometry = {}) {
  INFO(code);
  const Launch launch = snippetLaunch(code, geometry);
  const Run forward = execute(launch, {.jobs = 1});
  const std::string outcome = outcomeOf(forward);
  INFO(outcome);
  CHECK(outcome.starts_with(parts.front()));
  for (const std::string& part : parts) CHECK(testing::contains(outcome, part));
  for (const WarpOrder order : {WarpOrder::Backward, WarpOrder::Shuffled}) {
    const Run other = execute(launch, {.jobs = 2, .order = order});
    INFO(outcomeOf(other));
    CHECK(other.safe() == forward.safe());
    CHECK(other.fault.has_value() == forward.fault.has_value());
  }
}

/// The code is safe with `cure` in place of its `#`, and has the outcome with `flaw` there.
inline void expectNeeded(const std::string& code, const std::string& cure, const std::string& flaw,
                         const std::vector<std::string>& parts, const Geometry& geometry = {}) {
  const std::size_t at = code.find('#');
  expect(std::string(code).replace(at, 1, cure), {"safe"}, geometry);
  expect(std::string(code).replace(at, 1, flaw), parts, geometry);
}

}  // namespace layoutcheck::machine
