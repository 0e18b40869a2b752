#include <layoutcheck/ttir/state/interpreter.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

namespace layoutcheck::ttir {
namespace {

constexpr std::size_t kMostFrames = 256;
constexpr std::uint32_t kOpsBetweenLooks = 16;

const OpRow* findOp(std::string_view name) {
  static const std::unordered_map<std::string_view, const OpRow*> kRows = [] {
    std::unordered_map<std::string_view, const OpRow*> rows;
    for (const OpRows table :
         {controlOps(), arithmeticOps(), functionOps(), assemblyOps(), shapeOps(), regionOps(),
          pointerOps(), windowOps(), productOps(), sharedMemoryOps(), nvidiaOps(), amdOps()})
      for (const OpRow& row : table) rows.emplace(row.name, &row);
    return rows;
  }();
  const auto found = kRows.find(name);
  return found == kRows.end() ? nullptr : found->second;
}

/// An atomic orders nothing unless some program acts on what one returns.
bool usesWhatAtomicsReturn(const ttgir::Listing& listing) {
  std::vector<bool> returned(listing.values);
  for (const Op& op : listing.ops) {
    if (op.name.find("atomic") == std::string::npos) continue;
    if (op.name.ends_with("poll")) return true;
    for (const int result : op.results) returned[result] = true;
  }
  return std::ranges::any_of(listing.ops, [&](const Op& op) {
    return std::ranges::any_of(op.operands, [&](const auto& used) { return returned[used.value]; });
  });
}

}  // namespace

Interpreter::Interpreter(const ttgir::Listing& ir, const machine::Launch& launched,
                         const RunOptions& given, Run& outcome)
    : listing(ir),
      launch(launched),
      options(given),
      run(outcome),
      grid(programsOf(launched)),
      store(*outcome.memory.store),
      memory(*launched.buffers, store, given.choice),
      hasOrderingAtomics(usesWhatAtomicsReturn(ir)),
      decoded_(ir.ops.size()),
      origins_{{-1, "an element of an output that was never written"}} {}

Interpreter::Decoded& Interpreter::decode(int index) {
  std::optional<Decoded>& decoded = decoded_[index];
  if (decoded) return *decoded;
  const Op& op = listing.ops[index];
  decoded = {findOp(op.name), {}, {}, false, {}};
  const Vendor vendor = launch.kernel.target.vendor();
  try {
    for (const std::string& type : op.inputs) decoded->inputs.push_back(parseType(type, vendor));
    for (const std::string& type : op.outputs) decoded->outputs.push_back(parseType(type, vendor));
  } catch (const Undecided& undecided) {
    throw machine::Note{undecided.reason, siteOf(index)};
  }
  for (const char* hint : {"tt.divisibility", "tt.contiguity", "tt.constancy"})
    decoded->hasHints |= op.attribute(hint) != nullptr && op.regions.empty();
  return *decoded;
}

void Interpreter::bind(Strand& strand, int block, Data arguments) {
  const std::vector<int>& names = listing.blocks[block].arguments;
  if (names.size() != arguments.size()) {
    const std::vector<int>& ops = listing.blocks[block].ops;
    throw Error(listing.ops[ops.empty() ? 0 : ops[0]].place,
                fmt::format("this op's block takes {} values, and is given {}", names.size(),
                            arguments.size()));
  }
  for (std::size_t i = 0; i < names.size(); ++i) strand.values[names[i]] = std::move(arguments[i]);
}

void Interpreter::enter(Strand& strand, int block, Data arguments,
                        std::function<void(Strand&, Data)> then) {
  if (strand.frames.size() == kMostFrames)
    throw machine::Note{"The source's calls, or its branches on data, nest too deep."};
  bind(strand, block, std::move(arguments));
  strand.frames.push_back({block, 0, std::move(then)});
}

void Interpreter::jump(Strand& strand, int block, Data arguments) {
  bind(strand, block, std::move(arguments));
  strand.frames.back().block = block;
  strand.frames.back().next = 0;
}

void Interpreter::leave(Strand& strand, Data yielded) {
  const auto then = std::move(strand.frames.back().then);
  strand.frames.pop_back();
  then(strand, std::move(yielded));
}

void Interpreter::advance(Strand& strand) {
  if (++time % kOpsBetweenLooks == 0 && options.shouldStop && options.shouldStop()) throw Stopped{};
  Strand::Frame& frame = strand.frames.back();
  const std::vector<int>& ops = listing.blocks[frame.block].ops;
  // The custom form leaves out a terminator that yields nothing.
  if (frame.next == ops.size()) return leave(strand, {});
  Step step(*this, strand, ops[frame.next++]);
  const Decoded& decoded = decode(step.index);
  if (decoded.row == nullptr) step.unmodelled();
  if (guesses > 0 && !decoded.row->isPure)
    step.refuseData(fmt::format("decides whether to run its {}", step.op.name));
  strand.waits = false;
  decoded.row->run(step);
  if (strand.waits) --strand.frames.back().next;
  if (decoded.hasHints && !run.falseHint) checkHints(step);
}

Data Interpreter::evaluate(Strand& strand, int block, Data arguments) {
  std::optional<Data> result;
  enter(strand, block, std::move(arguments),
        [&](Strand&, Data yielded) { result = std::move(yielded); });
  while (!result) {
    advance(strand);
    if (strand.waits) throw machine::Note{"The source waits inside the region of an op."};
  }
  return std::move(*result);
}

void Interpreter::runProgram(const Op& kernel, const Data& arguments, std::int32_t number) {
  program = number;
  flights.assign(1, {0, true});
  Data values = strands.empty() ? Data(listing.values) : std::move(strands.front().values);
  strands.clear();
  Strand& first = strands.emplace_back(Strand{std::move(values)});
  enter(first, kernel.regions[0], arguments, [](Strand&, const Data&) {});
  while (!first.frames.empty()) {
    bool moved = false;
    for (Strand& strand : strands) {
      while (!strand.frames.empty()) {
        advance(strand);
        if (strand.waits) break;
        moved = true;
      }
    }
    strands.remove_if([&](const Strand& each) { return &each != &first && each.frames.empty(); });
    if (moved) continue;
    machine::Fault fault{machine::FaultKind::Deadlock, {}, {}};
    for (const Strand& strand : strands) {
      if (strand.frames.empty()) continue;
      const Strand::Frame& frame = strand.frames.back();
      fault.sites.push_back(siteOf(listing.blocks[frame.block].ops[frame.next]));
    }
    fault.message = fmt::format("Program {} waits for ever at line {}.", programName(program),
                                fault.sites[0].best().line);
    throw std::move(fault);
  }
  memory.endProgram(Step(*this, first, 0));
}

program::Site Interpreter::siteOf(int op) const {
  return {listing.ops[op].place, listing.ops[op].source, listing.ops[op].name};
}

machine::Extent Interpreter::coordinatesOf(std::int32_t number) const {
  return {number % grid[0], number / grid[0] % grid[1], number / grid[0] / grid[1]};
}

std::string Interpreter::programName(std::int32_t number) const {
  const machine::Extent at = coordinatesOf(number);
  if (grid[1] * grid[2] == 1) return std::to_string(number);
  return fmt::format("({})", fmt::join(at.begin(), at.end() - (grid[2] == 1 ? 1 : 0), ", "));
}

}  // namespace layoutcheck::ttir
