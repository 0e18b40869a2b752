// Runs a few lines of LLVM IR inside a kernel that has set up what they need.
#pragma once

#include <layoutcheck/program/llvm.h>

#include "verifier/machine/snippet.h"

#include <algorithm>
#include <vector>

namespace layoutcheck::machine::waves {

struct Setup {
  std::string arch = "gfx942";
  int threads = 128;
  std::string after = {};  ///< more of the module
  bool given = false;      ///< whether X holds 1000, 1001 and so on, and not any values
};

/// `%mine`, `%peer` and `%far` are the words of LDS of threads t, t ^ 1 and t ^ 64. `%in` and
/// `%out` point to the thread's own words of X and Y, and `%x` holds the first. A bar parts lines,
/// LDS and GLOBAL are the types of pointers, and `@.` stands for `@llvm.amdgcn.`.
inline Launch launchOf(const std::string& code, const Setup& setup) {
  std::string text = R"(@tile = internal addrspace(3) global [1024 x i32] undef, align 16
define amdgpu_kernel void @snippet(GLOBAL %X, GLOBAL %Y) {
start:
  %t = call i32 @.workitem.id.x() | %t1 = xor i32 %t, 1 | %t64 = xor i32 %t, 64
  %mine = getelementptr i32, LDS @tile, i32 %t
  %peer = getelementptr i32, LDS @tile, i32 %t1
  %far = getelementptr i32, LDS @tile, i32 %t64
  %in = getelementptr i32, GLOBAL %X, i32 %t
  %out = getelementptr i32, GLOBAL %Y, i32 %t
  %x = load i32, GLOBAL %in
)" + code + "\nret void\n}\n" +
                     setup.after;
  for (const auto& [from, to] : std::initializer_list<std::pair<std::string, std::string>>{
           {"RELEASE", "fence syncscope(\"workgroup\") release"},
           {"ACQUIRE", "fence syncscope(\"workgroup\") acquire"},
           {"BARRIER", "call void @.s.barrier()"},
           {"LDS", "ptr addrspace(3)"},
           {"GLOBAL", "ptr addrspace(1)"},
           {"@.", "@llvm.amdgcn."},
           {"|", "\n"}})
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
      text.replace(at, from.size(), to);

  constexpr int kWords = 1024;
  tensors::Buffer input{.name = "X", .type = Scalar::U32, .shape = {kWords}};
  if (setup.given) {
    std::vector<std::uint8_t> bytes;
    for (int i = 0; i < 4 * kWords; ++i)
      bytes.push_back(static_cast<std::uint8_t>((1000 + i / 4) >> 8 * (i % 4)));
    input.contents = std::move(bytes);
  }
  auto buffers = std::make_shared<tensors::Buffers>();
  const BufferId x = buffers->add(std::move(input));
  const BufferId y = buffers->add(
      {.name = "Y", .type = Scalar::U32, .shape = {kWords}, .role = tensors::Role::Output});
  return {.kernel = program::readLlvm(Source("snippet.ll", text), "", setup.arch),
          .buffers = buffers,
          .arguments = {Pointer{x}, Pointer{y}},
          .block = Extent{setup.threads, 1, 1}};
}

/// In the first order of the waves, the outcome has all of `parts`. In the other it is as safe.
inline void expect(const std::string& code, const std::vector<std::string>& parts,
                   const Setup& setup = {}) {
  INFO(setup.arch + ": " + code);
  const Launch launch = launchOf(code, setup);
  const Run forward = execute(launch, {.jobs = 1});
  const std::string outcome = outcomeOf(forward);
  INFO(outcome);
  CHECK(outcome.starts_with(parts.front()));
  for (const std::string& part : parts) CHECK(testing::contains(outcome, part));
  CHECK(execute(launch, {.jobs = 1, .order = WarpOrder::Backward}).safe() == forward.safe());
}

/// The code is safe with `cure` in place of its `#`, and has the outcome with `flaw` there.
inline void expectNeeded(const std::string& code, const std::string& cure, const std::string& flaw,
                         const std::vector<std::string>& parts, const Setup& setup = {}) {
  const std::size_t at = code.find('#');
  expect(std::string(code).replace(at, 1, cure), {"safe"}, setup);
  expect(std::string(code).replace(at, 1, flaw), parts, setup);
}

/// What each lane of one wave has in `%r`, given that lane l has 1000 + l in `%x`.
inline std::vector<std::int64_t> resultsOf(const std::string& code,
                                           const std::string& arch = "gfx942") {
  INFO(code);
  const int lanes = findTarget(arch).lanes;
  const Run run = execute(launchOf(code + "| store i32 %r, GLOBAL %out",
                                   {.arch = arch, .threads = lanes, .given = true}),
                          {.jobs = 1, .keepResults = true, .concrete = true});
  REQUIRE(outcomeOf(run) == "safe");
  const std::vector<tensors::Value>& words = run.results->words.at(1);
  return {words.begin(), words.begin() + lanes};
}

}  // namespace layoutcheck::machine::waves
