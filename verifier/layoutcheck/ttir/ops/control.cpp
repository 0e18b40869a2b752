// Loops, branches and calls. A branch on data takes both ways if they only compute.
#include <layoutcheck/ttir/ops/elementwise.h>

#include <layoutcheck/algebra/bits.h>

#include <fmt/format.h>

namespace layoutcheck::ttir {
namespace {

/// What to do when a region of this op ends.
template <class Then>
auto afterRegion(const Step& step, Then then) {
  return [&in = step.in, index = step.index, then](Strand& strand, Data yielded) {
    Step resumed(in, strand, index);
    then(resumed, std::move(yielded));
  };
}

void giveYielded(Step& step, Data yielded) { step.giveAll(std::move(yielded)); }

void yield(Step& step) { step.in.leave(step.strand, step.operands()); }

/// Runs `way(true)` and `way(false)`, and chooses between their results.
template <class Way>
Data bothWays(const Step& step, const Tensor& condition, const Way& way) {
  for (std::size_t i = 0; i < condition.storedSize(); ++i)
    if (const tensors::Code taint = step.in.store.taintOf(condition[i].low);
        taint != 0 && condition.rank() == 0)
      step.refuseTaint(taint, "takes a branch on a condition");
  ++step.in.guesses;
  Data results = way(true);
  const Data others = way(false);
  --step.in.guesses;
  step.require(results.size() == others.size(), "its ways give different numbers of results");
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = select(step, condition, results[i], others[i]);
  return results;
}

void ifElse(Step& step) {
  const Tensor condition = step.tensor(0);
  const auto hasWay = [&](bool taken) { return taken || step.op.regions.size() > 1; };
  if (const std::optional<bool> taken = uniformTruthOf(step, condition)) {
    if (hasWay(*taken))
      step.in.enter(step.strand, step.region(*taken ? 0 : 1), {}, afterRegion(step, giveYielded));
    return;
  }
  step.giveAll(bothWays(step, condition, [&](bool taken) {
    return hasWay(taken) ? step.in.evaluate(step.strand, step.region(taken ? 0 : 1), {}) : Data{};
  }));
}

struct Counter {
  Element element;
  std::uint64_t next = 0, stride = 0, trips = 0;
};

void iterate(Step& step, Counter counter, Data carried) {
  if (counter.trips-- == 0) return step.giveAll(std::move(carried));
  carried.emplace(
      carried.begin(),
      Tensor::filled(counter.element, wordsOf(counter.next & lowMask(counter.element.bits()))));
  counter.next += counter.stride;
  step.in.enter(step.strand, step.region(0), std::move(carried),
                afterRegion(step, [counter](Step& again, Data yielded) {
                  iterate(again, counter, std::move(yielded));
                }));
}

void forLoop(Step& step) {
  const Element element = step.tensor(0).element();
  const bool isUnsigned = step.has("unsigned") || step.has("unsignedCmp");
  const auto bound = [&](int i) {
    const auto bits = static_cast<std::uint64_t>(step.integer(i, "the bounds of a loop"));
    return isUnsigned ? bits & lowMask(element.bits()) : bits;
  };
  const std::uint64_t start = bound(0), end = bound(1), stride = bound(2);
  const bool runs = isUnsigned ? start < end : signedValue(start, 64) < signedValue(end, 64);
  if (runs && signedValue(stride, 64) <= 0) step.unmodelled("a loop whose step is not positive");
  iterate(step, {element, start, stride, runs ? (end - start - 1) / stride + 1 : 0},
          step.operands(3));
}

void testAgain(Step& step, Data carried) {
  const auto tested = [](Step& loop, Data yielded) {
    loop.require(!yielded.empty(), "its first region gives no condition");
    const bool goesOn =
        loop.integer(loop.expect<Tensor>(yielded[0]), "the condition of a loop") != 0;
    yielded.erase(yielded.begin());
    if (!goesOn) return loop.giveAll(std::move(yielded));
    loop.in.enter(loop.strand, loop.region(1), std::move(yielded), afterRegion(loop, testAgain));
  };
  step.in.enter(step.strand, step.region(0), std::move(carried), afterRegion(step, tested));
}

void whileLoop(Step& step) { testAgain(step, step.operands()); }

void runOnce(Step& step) {
  step.in.enter(step.strand, step.region(0), {}, afterRegion(step, giveYielded));
}

/// The block, and its arguments. The generic form lists those among the op's operands.
std::pair<int, Data> successorOf(const Step& step, std::size_t which) {
  const std::vector<ttgir::Listing::Successor>& successors = step.op.successors;
  step.require(which < successors.size(), "it lacks a successor");
  Data arguments;
  for (const int value : successors[which].operands) arguments.push_back(step.strand.values[value]);
  if (step.op.generic) {
    const auto taken = [&](std::size_t i) {
      return static_cast<int>(step.in.listing.blocks[successors[i].block].arguments.size());
    };
    const int first = successors.size() == 1 ? 0 : which == 0 ? 1 : 1 + taken(0);
    for (int i = 0; i < taken(which); ++i) arguments.push_back(step.operand(first + i));
  }
  return {successors[which].block, std::move(arguments)};
}

void jumpTo(Step& step, std::size_t which) {
  auto [block, arguments] = successorOf(step, which);
  step.in.jump(step.strand, block, std::move(arguments));
}

void branch(Step& step) { jumpTo(step, 0); }

void branchIf(Step& step) {
  const Tensor condition = step.tensor(0);
  if (const std::optional<bool> taken = uniformTruthOf(step, condition))
    return jumpTo(step, *taken ? 0 : 1);
  // Each way runs to the end of the region, and a loop on it may set values that the other reads.
  const Data before = step.strand.values;
  step.in.leave(step.strand, bothWays(step, condition, [&](bool taken) {
                  step.strand.values = before;
                  auto [block, arguments] = successorOf(step, taken ? 0 : 1);
                  return step.in.evaluate(step.strand, block, std::move(arguments));
                }));
}

void call(Step& step) {
  const std::string* name = step.op.attribute(step.op.generic ? "callee" : "sym_name");
  step.require(name != nullptr, "it names no function");
  const ttgir::Listing& listing = step.in.listing;
  const auto callee = listing.functions.find(name->substr(name->starts_with('@') ? 1 : 0));
  step.require(callee != listing.functions.end(), "its function is not defined");
  const std::vector<int>& body = listing.ops[callee->second].regions;
  if (body.empty()) step.unmodelled(fmt::format("a call to '{}', which has no body", *name));
  step.in.enter(step.strand, body[0], step.operands(), afterRegion(step, giveYielded));
}

bool isFalseSomewhere(const Step& step) {
  const Tensor& condition = step.tensor(0);
  for (std::size_t i = 0; i < condition.storedSize() && step.in.guesses == 0; ++i)
    if (step.in.store.knownBits(condition[i].low) == 0) return true;
  return false;
}

void assume(Step& step) {
  if (isFalseSomewhere(step) && !step.in.run.falseHint)
    step.in.run.falseHint = {step.sentence("breaks the promise of tl.assume"), step.site()};
}

void assertTrue(Step& step) {
  if (isFalseSomewhere(step))
    throw machine::Note{step.sentence("fails an assertion") + " What follows is not modelled.",
                        step.site()};
}

void barrier(Step& step) { step.in.memory.noteBarrier(step); }

void changeNothing(Step&) {}

constexpr OpRow kControlOps[] = {
    {"scf.if", ifElse, true},
    {"scf.for", forLoop, true},
    {"scf.while", whileLoop, true},
    {"scf.execute_region", runOnce, true},
    {"scf.yield", yield, true},
    {"scf.condition", yield, true},
    {"cf.br", branch, true},
    {"cf.cond_br", branchIf, true},
    {"tt.call", call, true},
    {"tt.return", yield, true},
    {"tt.reduce.return", yield, true},
    {"tt.scan.return", yield, true},
    {"tt.map_elementwise.return", yield, true},
    {"ttg.warp_yield", yield},
    {"ttg.warp_return", yield},
    {"llvm.intr.assume", assume, true},
    {"tt.assert", assertTrue, true},
    {"gpu.barrier", barrier},
    {"ttg.barrier", barrier},
    {"ttg.local_barrier", barrier},
    {"nvvm.barrier0", barrier},
    {"tt.print", changeNothing, true},
    {"tt.grid_dependency_wait", changeNothing},
    {"tt.grid_dependency_launch_dependents", changeNothing},
};

}  // namespace

OpRows controlOps() { return kControlOps; }

}  // namespace layoutcheck::ttir
