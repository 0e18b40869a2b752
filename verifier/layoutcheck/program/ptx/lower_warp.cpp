// What the lanes of a warp do together, in registers.
#include <layoutcheck/program/ptx/lowering.h>

namespace layoutcheck::program::ptx {

namespace {

Register readWord(Lowering& code, int index) { return code.read(index, Scalar::U32).low; }

void lowerShuffle(Lowering& code, Modifiers& modifiers) {
  using enum ShuffleMode;
  modifiers.require("sync");
  modifiers.require("b32");
  code.expectOperands(5);
  const auto mode = modifiers.requireChoice<ShuffleMode>(
      {{"up", Up}, {"down", Down}, {"bfly", Butterfly}, {"idx", Index}});
  const auto [word, inRange] = Lowering::sides(code.operand(0));
  std::vector<Register> outputs = code.registersOf(word, 32);
  if (!inRange.isSink()) outputs.push_back(code.registersOf(inRange, 1).front());
  code.emit(Action::Shuffle, outputs,
            {readWord(code, 1), readWord(code, 2), readWord(code, 3), readWord(code, 4)})
      .mode = static_cast<std::uint8_t>(mode);
}

void lowerVote(Lowering& code, Modifiers& modifiers) {
  modifiers.require("sync");
  code.expectOperands(3);
  const Words votes = code.words(code.temporary());
  const Words present = code.words(code.temporary());
  code.emit(Action::Ballot, {votes.low, present.low},
            {code.read(1, Scalar::U1).low, readWord(code, 2)});
  const std::string_view mode = modifiers.takeAny({"ballot", "all", "any", "uni"});
  modifiers.require(mode == "ballot" ? "b32" : "pred");
  if (mode == "ballot") return code.write(0, Scalar::U32, votes);
  const auto all = [&] { return code.compare(kEqual, Scalar::U32, votes, present); };
  const auto against0 = [&](std::uint8_t outcomes) {
    return code.compare(outcomes, Scalar::U32, votes, code.constantWords(0));
  };
  if (mode.empty()) throw Unmodelled{};
  code.write(0, Scalar::U1,
             mode == "all"   ? all()
             : mode == "any" ? against0(kGreater)
                             : code.compute(Opcode::Or, Scalar::U1, all(), against0(kEqual)));
}

void lowerMatch(Lowering& code, Modifiers& modifiers) {
  modifiers.require("sync");
  code.expectOperands(3);
  const bool all = modifiers.requireChoice<bool>({{"all", true}, {"any", false}});
  const Words value = code.read(1, modifiers.integer());
  const Words same = code.words(code.temporary());
  const Words present = code.words(code.temporary());
  code.emit(Action::Match, {same.low, present.low}, {value.low, value.high, readWord(code, 2)});
  if (!all) return code.write(0, Scalar::U32, same);
  const auto [mask, agreed] = Lowering::sides(code.operand(0));
  const Words allSame = code.compare(kEqual, Scalar::U32, same, present);
  code.write(mask, Scalar::U32,
             code.compute(Opcode::Select, Scalar::U32, present, code.constantWords(0), allSame));
  code.write(agreed, Scalar::U1, allSame);
}

void lowerWarpReduction(Lowering& code, Modifiers& modifiers) {
  modifiers.require("sync");
  code.expectOperands(3);
  const Scalar type = modifiers.scalar();
  Operation operation{.opcode = takeReduction(modifiers), .type = type, .source = type};
  const bool extreme = operation.opcode == Opcode::Minimum || operation.opcode == Opcode::Maximum;
  if (bitsOf(type) != 32 || (isFloat(type) && !extreme)) throw Unmodelled{};
  operation.nanWins = isFloat(type) && modifiers.take("NaN");
  Words value = code.read(1, type);
  if (isFloat(type) && modifiers.take("abs")) value = code.compute(Opcode::Absolute, type, value);
  code.emit(Action::Reduce, code.registersOf(code.operand(0), 32), {value.low, readWord(code, 2)})
      .operation = operation;
}

void lowerElect(Lowering& code, Modifiers& modifiers) {
  modifiers.require("sync");
  code.expectOperands(2);
  const auto [lane, elected] = Lowering::sides(code.operand(0));
  code.emit(Action::Elect,
            {code.registersOf(lane, 32).front(), code.registersOf(elected, 1).front()},
            {readWord(code, 1)});
}

void lowerActiveMask(Lowering& code, Modifiers& modifiers) {
  modifiers.require("b32");
  code.expectOperands(1);
  // Which lanes happen to run together is the scheduler's choice.
  code.emit(Action::Unknowable, code.registersOf(code.operand(0), 32)).immediate =
      std::ssize(code.body().unmodelled);
  code.body().unmodelled.emplace_back("activemask");
}

void lowerTranspose(Lowering& code, Modifiers& modifiers) {
  for (const std::string_view word : {"sync", "aligned", "m8n8", "trans", "b16"})
    modifiers.require(word);
  code.expectOperands(2);
  code.emit(Action::TransposeMatrix, code.registersOf(code.operand(0), 32), {readWord(code, 1)});
}

}  // namespace

std::span<const Mnemonic> warpMnemonics() {
  static constexpr Mnemonic kRows[] = {
      {"shfl", lowerShuffle},        {"vote", lowerVote},   {"match", lowerMatch},
      {"redux", lowerWarpReduction}, {"elect", lowerElect}, {"activemask", lowerActiveMask},
      {"movmatrix", lowerTranspose}};
  return kRows;
}

}  // namespace layoutcheck::program::ptx
