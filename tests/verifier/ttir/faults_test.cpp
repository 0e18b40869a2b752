// What a source can get wrong by itself.
#include <layoutcheck/ttir/run.h>

#include "support/testing.h"
#include "verifier/ttir/signature.h"

namespace layoutcheck::ttir {
namespace {

/// %x and %y point to the 8 elements of X and of Y, and %i counts them.
constexpr std::string_view kPrelude = R"(tt.func public @k(%from: !tt.ptr<f32>, %to: !tt.ptr<f32>) {
  %me = tt.get_program_id x : i32
  %0 = arith.constant 0 : i32
  %1 = arith.constant 1 : i32
  %true = arith.constant true
  %i = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32>
  %five = arith.constant dense<5> : tensor<8xi32>
  %few = arith.cmpi slt, %i, %five : tensor<8xi32>
  %xs = tt.splat %from : !tt.ptr<f32> -> tensor<8x!tt.ptr<f32>>
  %ys = tt.splat %to : !tt.ptr<f32> -> tensor<8x!tt.ptr<f32>>
  %x = tt.addptr %xs, %i : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
  %y = tt.addptr %ys, %i : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
  %v = tt.load %x : tensor<8x!tt.ptr<f32>>
)";

/// "fine", or the kind of fault or "unknown", and then the message.
std::string outcomeOf(const std::string& body, std::int64_t programs = 1) {
  auto buffers = std::make_shared<tensors::Buffers>();
  const machine::Pointer x{buffers->add({.name = "X", .shape = {8}})};
  const machine::Pointer y{
      buffers->add({.name = "Y", .shape = {8}, .role = tensors::Role::Writable})};
  const Source source("k.ttgir", std::string(kPrelude) + body + "\ntt.return\n}\n");
  const Run run =
      execute(ttgir::stagesOf(source)[0].read(), launchOf("k", buffers, {x, y}, {programs, 1, 1}));
  if (run.fault) return std::string(toString(run.fault->kind)) + ": " + run.fault->message;
  if (run.falseHint) return "hint: " + run.falseHint->message;
  return run.unknown ? "unknown: " + run.unknown->message : "fine";
}

void expect(const std::string& outcome, const std::string& kind, const std::string& words = "") {
  INFO(outcome);
  CHECK(outcome.starts_with(kind));
  CHECK(outcome.find(words) != std::string::npos);
}

const std::string kPointers = " : tensor<8x!tt.ptr<f32>>\n";
const std::string kShared =
    "!ttg.memdesc<8xf32, #ttg.swizzled_shared<{}>, #ttg.shared_memory, mutable>";
const std::string kBarrier =
    "!ttg.memdesc<1xi64, #ttg.swizzled_shared<{}>, #ttg.shared_memory, mutable>";

}  // namespace

TEST_CASE("an access needs a mask where it leaves its tensor") {
  const std::string late = "%late = tt.addptr %x, %five : tensor<8x!tt.ptr<f32>>, tensor<8xi32>\n";
  expect(outcomeOf(late + "%w = tt.load %late" + kPointers), "out-of-bounds",
         "reads X at offset 8");
  expect(outcomeOf("tt.store %x, %v" + kPointers), "out-of-bounds", "X[0], which is an input");
}

TEST_CASE("what a mask leaves undefined may not be stored") {
  const std::string load = "%w = tt.load %x, %few" + kPointers;
  expect(outcomeOf(load + "tt.store %y, %w" + kPointers), "uninitialised", "Y[5]");
  expect(outcomeOf(load + "tt.store %y, %w, %few" + kPointers), "fine");
  expect(outcomeOf(load + "tt.store %y, %w" + kPointers + "tt.store %y, %v" + kPointers), "fine");
  expect(outcomeOf(load + "%s = arith.select %few, %w, %v : tensor<8xi1>, tensor<8xf32>\n" +
                   "tt.store %y, %s" + kPointers),
         "fine");
}

TEST_CASE("programs share an element only by reading it, by equal stores, or by one atomic") {
  const std::string own =
      "%p = tt.addptr %from, %me : !tt.ptr<f32>, i32\n%s = tt.load %p : !tt.ptr<f32>\n";
  const std::string add =
      "%old = tt.atomic_rmw fadd, relaxed, gpu, %y, %v : (tensor<8x!tt.ptr<f32>>, "
      "tensor<8xf32>) -> tensor<8xf32>\n";
  expect(outcomeOf("tt.store %y, %v" + kPointers, 2), "fine");
  expect(outcomeOf(own + "tt.store %to, %s : !tt.ptr<f32>", 2), "race", "values may differ");
  expect(outcomeOf("%w = tt.load %y" + kPointers + "tt.store %y, %v" + kPointers, 2), "race",
         "reads Y[0]");
  expect(outcomeOf("tt.store %ys, %v" + kPointers), "race", "Two elements of this store");
  expect(outcomeOf(add, 3), "fine");
  expect(outcomeOf("tt.store %y, %v" + kPointers + add, 2), "race");
  expect(outcomeOf(add + "tt.store %y, %old" + kPointers), "unknown", "what an atomic returns");
}

TEST_CASE("a hint to the compiler is held to the values") {
  const auto sum = [](const std::string& hint) {
    return outcomeOf("%j = arith.addi %i, %five {" + hint + " : tensor<1xi32>} : tensor<8xi32>");
  };
  expect(sum("tt.divisibility = dense<5>"), "fine");
  expect(sum("tt.divisibility = dense<4>"), "hint", "tl.multiple_of");
  expect(sum("tt.contiguity = dense<8>"), "fine");
  expect(sum("tt.constancy = dense<2>"), "hint", "tl.max_constancy");
}

TEST_CASE("an asynchronous copy must be waited for") {
  const auto waitingFor = [](const std::string& pending) {
    return outcomeOf(
        "%m = ttg.local_alloc : () -> " + kShared +
        "\n%t = ttg.async_copy_global_to_local %x, %m : tensor<8x!tt.ptr<f32>> -> " + kShared +
        "\n%g = ttg.async_commit_group tokens %t\n%d = ttg.async_wait %g {num = " + pending +
        " : i32}\n%w = ttg.local_load %m : " + kShared + " -> tensor<8xf32>\n" + "tt.store %y, %w" +
        kPointers);
  };
  expect(waitingFor("0"), "fine");
  expect(waitingFor("1"), "race", "may still be writing");
}

TEST_CASE("partitions meet at mbarriers") {
  const auto counting = [](const std::string& count) {
    return outcomeOf(
        "%m = ttg.local_alloc : () -> " + kShared + "\n%b = ttg.local_alloc : () -> " + kBarrier +
        "\nttng.init_barrier %b, " + count + " : " + kBarrier +
        "\nttg.warp_specialize(%m, %b, %v)\ndefault {\nttng.wait_barrier %b, %0 : " + kBarrier +
        "\n%w = ttg.local_load %m : " + kShared + " -> tensor<8xf32>\ntt.store %y, %w" + kPointers +
        "ttg.warp_yield\n}\npartition0(%n: " + kShared + ", %c: " + kBarrier +
        ", %u: tensor<8xf32>) num_warps(1) {\nttg.local_store %u, %n : tensor<8xf32> -> " +
        kShared + "\nttng.arrive_barrier %c, 1 : " + kBarrier + "\nttg.warp_return\n} : (" +
        kShared + ", " + kBarrier + ", tensor<8xf32>) -> ()");
  };
  expect(counting("1"), "fine");
  expect(counting("2"), "deadlock");
}

TEST_CASE("what is not modelled is named, and what is malformed is an error") {
  expect(outcomeOf("%w = tt.mystery %v : tensor<8xf32>"), "unknown", "'tt.mystery'");
  expect(
      outcomeOf(
          R"(%w = tt.extern_elementwise %v {symbol = "__nv_j0f"} : (tensor<8xf32>) -> tensor<8xf32>)"),
      "unknown", "'__nv_j0f'");
  expect(
      outcomeOf("%j = arith.fptosi %v : tensor<8xf32> to tensor<8xi32>\n"
                "%p = tt.addptr %xs, %j : tensor<8x!tt.ptr<f32>>, tensor<8xi32>\n%w = tt.load %p" +
                kPointers),
      "unknown", "an address from data");
  for (const char* op :
       {"%w = arith.addf %v : tensor<8xf32>", "%w = arith.addf %v, %few : tensor<8xf32>",
        "%w = tt.reshape %v : tensor<8xf32> -> tensor<3x3xf32>",
        "%w = tt.trans %v {order = array<i32: 1, 0>} : tensor<8xf32> -> tensor<8xf32>",
        "%w = tt.dot %v, %v, %v : tensor<8xf32> * tensor<8xf32> -> tensor<8xf32>",
        "%w = tt.load %v : tensor<8xf32>", "tt.call @nobody() : () -> ()"}) {
    INFO(op);
    CHECK_THROWS_AS(outcomeOf(op), Error);
  }
}

}  // namespace layoutcheck::ttir
