// Blocks, phis and calls. Every call is inlined, and a phi is a move on each edge that leads to it.
#include <layoutcheck/program/llvm/lowering.h>

#include <fmt/format.h>

#include <set>

namespace layoutcheck::program::llvm {
namespace {

constexpr std::size_t kMostCallDepth = 64;

bool startsWithPhi(const Block& block) { return block.front().opcode == "phi"; }

}  // namespace

const Outline& Lowering::outlineOf(const Function& function) {
  return outlines_.try_emplace(&function, function).first->second;
}

Bits Lowering::lowerFunction(const Function& function, std::vector<Value> arguments) {
  const Outline& outline = outlineOf(function);
  if (outline.irreducible) throw Unmodelled{"a loop with several entries"};
  spend(function.locals + std::ssize(function.blocks));
  Frame entered{.function = &function,
                .outline = &outline,
                .end = newLabel(),
                .result = newVariable(*function.type),
                .caller = location_};
  entered.values.resize(function.locals);
  std::ranges::move(arguments, entered.values.begin());
  for (const Block& block : function.blocks) {
    entered.starts.push_back(newLabel());
    entered.loopEnds.push_back(newLabel());
    for (auto phi = block.begin(); phi->opcode == "phi"; ++phi)
      entered.variables[phi->result] = newVariable(*phi->type);
  }
  Frame& frame = frames_.emplace_back(std::move(entered));

  for (const auto [block, endsLoop] : outline.order) {
    startAt(endsLoop ? frame.loopEnds[block] : frame.starts[block]);
    if (endsLoop) {
      jump(frame.starts[block]);
      continue;
    }
    for (const Statement& statement : function.blocks[block])
      if (&statement == &function.blocks[block].back())
        lowerTerminator(block, statement);
      else if (statement.opcode != "phi")
        lowerStatement(statement);
      else if (statement.result != Statement::kNoResult)
        frame.values[statement.result] = {
            Bits(frame.variables[statement.result], sizeOf(*statement.type)), stemOf(statement)};
  }
  startAt(frame.end);
  Bits result(frame.result, sizeOf(*function.type));
  frames_.pop_back();
  return result;
}

Emitter::Label Lowering::labelOfEdge(int from, int to) const {
  const Frame& frame = frames_.back();
  const bool goesBack = frame.outline->places[to] <= frame.outline->places[from];
  return goesBack ? frame.loopEnds[to] : frame.starts[to];
}

/// All phis of a block take their values at once, so one that another reads is copied first.
void Lowering::followEdge(int from, int to, bool isLast) {
  Frame& frame = frames_.back();
  std::vector<std::pair<Register, Register>> moves;
  std::set<Register> written;
  for (auto phi = frame.function->blocks[to].begin(); phi->opcode == "phi"; ++phi) {
    const auto way = std::ranges::find(phi->blocks, from);
    if (way == phi->blocks.end()) fail(phi->position, "this phi lacks a block that leads to it");
    spend(1 + (way - phi->blocks.begin()) / 32);
    const std::vector<Register> sources =
        registers(read(phi->operands[way - phi->blocks.begin()]).bits);
    for (std::size_t i = 0; i < sources.size(); ++i)
      if (const Register target = frame.variables[phi->result][i]; target != sources[i]) {
        moves.emplace_back(target, sources[i]);
        written.insert(target);
      }
  }
  for (auto& [target, source] : moves)
    if (written.contains(source)) source = word(produce(Action::Move, 32, {source}));
  for (const auto& [target, source] : moves) move(target, source);

  const std::size_t next = frame.outline->places[from] + 1;
  const std::vector<Outline::Stop>& order = frame.outline->order;
  if (!isLast || next == order.size() || order[next].block != to) jump(labelOfEdge(from, to));
}

void Lowering::lowerTerminator(int block, const Statement& statement) {
  statement_ = &statement;
  startLine(statement);
  const Frame& frame = frames_.back();
  try {
    if (statement.opcode == "unreachable") {
      emit(Action::Trap);
    } else if (statement.opcode == "ret" && !isInCall()) {
      emit(Action::Exit);
    } else if (statement.opcode == "ret") {
      if (statement.operands.empty() ? !frame.result.empty() : &typeOf(0) != frame.function->type)
        fail(statement.position, "the function returns " + frame.function->type->text());
      const std::vector<Register> result = registers(frame.result.empty() ? Bits{} : operand(0));
      for (std::size_t i = 0; i < result.size(); ++i) move(frame.result[i], result[i]);
      if (frame.outline->places[block] + 1 != std::ssize(frame.outline->order)) jump(frame.end);
    } else if (statement.blocks.empty()) {
      throw Unmodelled{};
    } else {
      // Each way but one has a jump of its own, to its block or to the moves for that.
      const bool switches = statement.opcode == "switch";
      const int ways = static_cast<int>(statement.blocks.size());
      const int* const targets = statement.blocks.data();
      const bool fallsToFirst =
          switches || frame.outline->places[targets[0]] <= frame.outline->places[targets[ways - 1]];
      std::vector<std::pair<Label, int>> detours;
      for (int way = 1; way < ways; ++way) {
        const int to = targets[fallsToFirst ? way : 0];
        const Register condition = word(
            switches ? integerTest(*this, kEqual, false, operand(0), operand(way)) : operand(0));
        if (startsWithPhi(frame.function->blocks[to])) detours.emplace_back(newLabel(), to);
        guard(condition, !switches && fallsToFirst);
        jump(startsWithPhi(frame.function->blocks[to]) ? detours.back().first
                                                       : labelOfEdge(block, to));
        guard(kNoRegister, false);
      }
      followEdge(block, targets[fallsToFirst ? 0 : 1], detours.empty());
      for (const auto& [label, to] : detours) {
        startAt(label);
        followEdge(block, to, label == detours.back().first);
      }
    }
  } catch (const Unmodelled& unmodelled) {
    // The whole branch is given up, since some of its jumps may lack their labels.
    statement_ = &statement;
    restartLine();
    emitUnmodelled(unmodelled.what.empty() ? fmt::format("the instruction '{}'", statement.opcode)
                                           : unmodelled.what);
  }
}

Bits Lowering::lowerCall(const Function& callee) {
  const Statement& call = *statement_;
  if (frames_.size() > kMostCallDepth ||
      std::ranges::count(frames_, &callee, &Frame::function) != 0)
    throw Unmodelled{
        fmt::format("a call of '{:.100}' that is recursive, or too deep", callee.name)};
  if (call.operands.size() != callee.arguments.size() || call.type != callee.type)
    throw Unmodelled{};
  const std::int64_t stackBytes = stackBytes_;
  std::vector<Value> arguments;
  for (int i = 0; i < operandCount(); ++i) {
    if (&typeOf(i) != callee.arguments[i].type) throw Unmodelled{};
    if (syntax(i).byValue) throw Unmodelled{"an argument that is passed byval"};
    arguments.push_back(read(syntax(i)));
  }
  Bits result = lowerFunction(callee, std::move(arguments));
  stackBytes_ = stackBytes;
  statement_ = &call;
  startLine(call);
  return result;
}

}  // namespace layoutcheck::program::llvm
