#include <layoutcheck/program/emitter.h>

#include <layoutcheck/program/arithmetic.h>

#include <algorithm>

namespace layoutcheck::program {

Body Emitter::finish() && {
  emit(Action::Exit);
  body_.isTemporary.resize(body_.registers);
  for (Instruction& instruction : body_.instructions)
    if (instruction.action == Action::Jump) instruction.immediate = labels_[instruction.immediate];
  return std::move(body_);
}

Register Emitter::temporary() {
  if (lifetime_ == Temporaries::EndWithLine) return kTemporaries + temporaries_++;
  body_.isTemporary.resize(body_.registers);
  body_.isTemporary.push_back(true);
  return newRegister();
}

Register Emitter::preset(Preset::Kind kind, std::uint32_t value) {
  const auto [entry, isNew] = presets_.try_emplace({kind, value}, body_.registers);
  if (isNew) {
    body_.presets.push_back({newRegister(), kind, value});
    if (kind == Preset::Kind::Constant) constants_[entry->second] = value;
  }
  return entry->second;
}

Words Emitter::constantWords(std::uint64_t bits) {
  return {constant(static_cast<std::uint32_t>(bits)), constant(bits >> 32)};
}

std::optional<std::uint64_t> Emitter::constantOf(Words value) const {
  const auto low = constants_.find(value.low);
  const auto high = constants_.find(value.high);
  if (low == constants_.end() || high == constants_.end()) return std::nullopt;
  return std::uint64_t{high->second} << 32 | low->second;
}

Emitter::Label Emitter::newLabel() {
  labels_.push_back(0);
  return labels_.size() - 1;
}

void Emitter::place(Label label) { labels_[label] = body_.instructions.size(); }

void Emitter::beginLine(Line line) {
  body_.lines.push_back(std::move(line));
  lineStart_ = body_.instructions.size();
}

void Emitter::guard(Register predicate, bool negated) {
  guard_ = predicate;
  guardNegated_ = negated;
}

void Emitter::restartLine() { body_.instructions.resize(lineStart_); }

std::span<Register> Emitter::operandsOf(const Instruction& instruction) {
  return std::span(body_.operands)
      .subspan(instruction.firstOperand, instruction.outputCount + instruction.inputCount);
}

/// Lets the instruction that computes a temporary write the move's output in its place.
bool Emitter::absorbMove(std::size_t move) {
  std::vector<Instruction>& code = body_.instructions;
  const Register to = body_.outputs(code[move])[0];
  const Register from = body_.inputs(code[move])[0];
  if (from < kTemporaries || to >= kTemporaries) return false;
  const auto mentions = [&](std::size_t i, Register target) {
    return code[i].guard == target || std::ranges::count(operandsOf(code[i]), target) != 0;
  };
  for (std::size_t later = move + 1; later < code.size(); ++later)
    if (mentions(later, from)) return false;
  for (std::size_t i = move; i-- > lineStart_;) {
    const std::span<Register> outputs = operandsOf(code[i]).first(code[i].outputCount);
    if (const auto output = std::ranges::find(outputs, from); output != outputs.end()) {
      if (std::ranges::count(outputs, to) != 0) return false;
      *output = to;
      return true;
    }
    if (mentions(i, from) || mentions(i, to)) return false;
  }
  return false;
}

void Emitter::endLine() {
  std::vector<Instruction>& code = body_.instructions;
  for (std::size_t i = lineStart_; i < code.size();) {
    if (code[i].action == Action::Move && absorbMove(i))
      code.erase(code.begin() + i);
    else
      ++i;
  }
  std::vector<Register> numbers(temporaries_, kNoRegister);
  for (std::size_t i = lineStart_; i < code.size(); ++i)
    for (Register& operand : operandsOf(code[i])) {
      if (operand < kTemporaries) continue;
      Register& number = numbers[operand - kTemporaries];
      if (number == kNoRegister) {
        number = newRegister();
        body_.isTemporary.resize(number);
        body_.isTemporary.push_back(true);
      }
      operand = number;
    }
  temporaries_ = 0;
  guard(kNoRegister, false);
}

Instruction& Emitter::emit(Action action, const std::vector<Register>& outputs,
                           const std::vector<Register>& inputs) {
  Instruction& instruction = body_.instructions.emplace_back();
  instruction.action = action;
  instruction.guard = guard_;
  instruction.guardNegated = guardNegated_;
  instruction.outputCount = static_cast<std::uint16_t>(outputs.size());
  instruction.inputCount = static_cast<std::uint16_t>(inputs.size());
  instruction.firstOperand = body_.operands.size();
  instruction.line = body_.lines.size() - 1;
  body_.operands.insert(body_.operands.end(), outputs.begin(), outputs.end());
  body_.operands.insert(body_.operands.end(), inputs.begin(), inputs.end());
  return instruction;
}

Words Emitter::compute(const Operation& operation, Words a, Words b, Words c) {
  const bool wide = bitsOf(operation.type) == 64 || bitsOf(operation.source) == 64;
  const Words operands[] = {a, b, c};
  std::vector<Register> inputs;
  std::uint64_t known[3] = {};
  // A float's exact meaning matters, which rounding here would lose.
  bool folds = !isFloat(operation.type) && !isFloat(operation.source);
  for (int i = 0; i < operandCount(operation.opcode); ++i) {
    inputs.push_back(operands[i].low);
    if (wide) inputs.push_back(operands[i].high);
    const std::optional<std::uint64_t> bits = constantOf(operands[i]);
    folds = folds && bits;
    known[i] = bits.value_or(0);
  }
  if (folds)
    if (const auto bits = evaluate(operation, known[0], known[1], known[2]))
      return constantWords(*bits);

  std::vector<Register> outputs = {temporary()};
  if (bitsOf(operation.type) == 64) outputs.push_back(temporary());
  Instruction& instruction = emit(Action::Compute, outputs, inputs);
  instruction.operation = operation;
  instruction.wide = wide;
  return outputs.size() == 2 ? Words{outputs[0], outputs[1]} : words(outputs[0]);
}

Words Emitter::compute(Opcode opcode, Scalar type, Words a, Words b, Words c) {
  return compute({.opcode = opcode, .type = type, .source = type}, a, b, c);
}

Words Emitter::compare(std::uint8_t outcomes, Scalar type, Words a, Words b) {
  return compute(
      {.opcode = Opcode::Compare, .type = Scalar::U1, .source = type, .outcomes = outcomes}, a, b);
}

Words Emitter::resize(Words value, Scalar from, int bits) {
  if (bits == bitsOf(from)) return value;
  if (bits < bitsOf(from)) return words(extract(value.low, 0, bits));
  if (!isSigned(from)) return value;
  if (bits <= 32) return words(signExtend(value.low, bitsOf(from), bits));
  return compute({.opcode = Opcode::Convert, .type = Scalar::S64, .source = from}, value);
}

Register Emitter::extract(Register from, int at, int bits) {
  if (bits == 32) return from;
  if (const auto known = constantOf(from)) return constant(*known >> at & ((1U << bits) - 1));
  const Register result = temporary();
  Instruction& instruction = emit(Action::Extract, {result}, {from});
  instruction.immediate = at;
  instruction.bits = static_cast<std::uint8_t>(bits);
  return result;
}

Register Emitter::signExtend(Register value, int from, int to) {
  if (from == to) return value;
  const Register result = temporary();
  Instruction& instruction = emit(Action::SignExtend, {result}, {value});
  instruction.immediate = from;
  instruction.bits = static_cast<std::uint8_t>(to);
  return result;
}

Register Emitter::insert(Register into, Register field, int at, int bits) {
  if (bits == 32) return field;
  const Register result = temporary();
  Instruction& instruction = emit(Action::Insert, {result}, {into, field});
  instruction.immediate = at;
  instruction.bits = static_cast<std::uint8_t>(bits);
  return result;
}

std::vector<Register> Emitter::pack(std::span<const Words> elements, int bits) {
  std::vector<Register> packed;
  for (int i = 0; i < std::ssize(elements); ++i) {
    const int at = i * bits % 32;
    if (at == 0)
      packed.push_back(elements[i].low);
    else
      packed.back() = insert(packed.back(), elements[i].low, at, bits);
    if (bits == 64) packed.push_back(elements[i].high);
  }
  return packed;
}

Words Emitter::unpack(std::span<const Register> packed, int index, int bits) {
  if (bits == 64) return {packed[2 * index], packed[2 * index + 1]};
  return words(extract(packed[index * bits / 32], index * bits % 32, bits));
}

}  // namespace layoutcheck::program
