// Rounding to bfloat16 with integers, as compilers and libraries spell it for GPUs that lack the
// instruction: (x + 0x7fff + bit 16 of x) >> 16, among selections for infinities and NaNs. And
// OCML's rsqrt, which scales a subnormal number up and the result back.
#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/program/llvm/passes.h>

#include <array>
#include <numeric>
#include <unordered_map>

namespace layoutcheck::program::llvm {
namespace {

constexpr std::uint32_t kExponent = 0x7f800000;
constexpr int kMostDepth = 8;

/// What a register holds, given that x is finite: a sum of x, of its bit 16, and of a constant.
struct Sum {
  int wholes = 0;
  int lastBits = 0;
  std::uint32_t constant = 0;

  bool operator==(const Sum&) const = default;
  bool isConstant() const { return wholes == 0 && lastBits == 0; }
};

struct Choice {
  Register condition, ifSet, ifClear;
};

/// The phis after branches whose two ways are straight.
std::unordered_map<Register, Choice> choicesIn(const Body& body) {
  const std::vector<Instruction>& code = body.instructions;
  std::vector<int> writes(body.registers), arrivals(code.size());
  std::vector<std::size_t> jumps;
  for (std::size_t at = 0; at < code.size(); ++at) {
    for (const Register output : body.outputs(code[at])) ++writes[output];
    if (code[at].action != Action::Jump) continue;
    jumps.push_back(at);
    ++arrivals[code[at].immediate];
  }
  std::unordered_map<Register, Choice> choices;
  for (std::size_t i = 0; i + 1 < jumps.size(); ++i) {
    // The branch, the first way, a move, a jump to the end, the second way, and a move.
    const Instruction &branch = code[jumps[i]], &leave = code[jumps[i + 1]];
    const auto second = static_cast<std::size_t>(branch.immediate);
    const auto end = static_cast<std::size_t>(leave.immediate);
    if (branch.guard == kNoRegister || leave.guard != kNoRegister || second != jumps[i + 1] + 1 ||
        end <= second || (i + 2 < jumps.size() && jumps[i + 2] < end) ||
        std::accumulate(&arrivals[jumps[i] + 1], &arrivals[end], 0) != 1)
      continue;
    const Instruction &fallen = code[second - 2], &taken = code[end - 1];
    if (fallen.action != Action::Move || taken.action != Action::Move || arrivals[end] != 1)
      continue;
    const Register phi = body.outputs(taken)[0];
    if (body.outputs(fallen)[0] != phi || writes[phi] != 2) continue;
    Choice choice{branch.guard, body.inputs(taken)[0], body.inputs(fallen)[0]};
    if (branch.guardNegated) std::swap(choice.ifSet, choice.ifClear);
    choices.emplace(phi, choice);
  }
  return choices;
}

class Definitions {
 public:
  explicit Definitions(const Body& body)
      : body_(body), writers_(body.registers), phis_(choicesIn(body)) {
    for (const Preset& preset : body.presets)
      if (preset.kind == Preset::Kind::Constant) constants_[preset.target] = preset.value;
    // A promise may also write a register, but only poison.
    for (const Instruction& instruction : body.instructions)
      if (instruction.action == Action::Compute && !instruction.wide &&
          body.isTemporary[body.outputs(instruction)[0]])
        writers_[body.outputs(instruction)[0]] = &instruction;
  }

  /// The x, if the instruction gives x rounded: as a bfloat16 by a shift, or as a float by a mask.
  std::optional<Register> roundedBy(const Instruction& last) const {
    if (last.action != Action::Compute || last.inputCount != 2) return std::nullopt;
    const Operation& operation = last.operation;
    const std::optional<std::uint32_t> second = constantIn(input(last, 1));
    const bool shifts =
        operation.opcode == Opcode::ShiftRight && operation.source == Scalar::U32 && second == 16;
    const bool masks =
        operation.opcode == Opcode::And && bitsOf(operation.source) == 32 && second == 0xffff0000;
    if (!shifts && !masks) return std::nullopt;
    const Register sum = input(last, 0);
    const std::optional<Register> x = findSubject(sum, kMostDepth);
    if (!x || sumOf(sum, *x, kMostDepth) != Sum{1, 1, 0x7fff}) return std::nullopt;
    // The infinities must stay, and so must the usual NaN.
    for (const std::uint32_t special : {kExponent, kExponent | 1U << 31, kExponent | 1U << 22}) {
      const std::optional<std::uint64_t> result = valueOf(sum, *x, special, kMostDepth);
      if (!result || *result >> 16 != special >> 16) return std::nullopt;
    }
    return x;
  }

  /// The x, if the instruction gives `c ? 2^12 rsqrt(2^24 x) : rsqrt(x)` with one root.
  std::optional<Register> rootedBy(const Instruction& last) const {
    if (last.action != Action::Compute || last.wide || last.operation.opcode != Opcode::Select)
      return std::nullopt;
    const auto scales = [&](const Choice& choice, std::uint32_t factor) {
      return choice.condition == input(last, 2) &&
             operandOf(choice.ifSet, Opcode::Multiply, factor) == choice.ifClear &&
             writers_[choice.ifSet]->operation.source == Scalar::F32;
    };
    const Instruction* root = writers_[input(last, 1)];
    if (root == nullptr || root->operation.opcode != Opcode::ReciprocalSquareRoot ||
        !scales({input(last, 2), input(last, 0), input(last, 1)}, 0x45800000))
      return std::nullopt;
    const std::optional<Choice> scaled = choiceOf(input(*root, 0));
    return scaled && scales(*scaled, 0x4b800000) ? std::optional(scaled->ifClear) : std::nullopt;
  }

  const Instruction* writerOf(Register source) const { return writers_[source]; }

 private:
  Register input(const Instruction& instruction, int index) const {
    return body_.inputs(instruction)[index];
  }
  std::optional<std::uint32_t> constantIn(Register source) const {
    const auto entry = constants_.find(source);
    return entry == constants_.end() ? std::nullopt : std::optional(entry->second);
  }
  /// The first operand, if the register is that operation of it and a constant.
  std::optional<Register> operandOf(Register source, Opcode opcode, std::uint32_t constant) const {
    const Instruction* writer = writers_[source];
    if (writer == nullptr || writer->operation.opcode != opcode ||
        bitsOf(writer->operation.source) != 32 || constantIn(input(*writer, 1)) != constant)
      return std::nullopt;
    return input(*writer, 0);
  }
  std::optional<Register> ownerOfLastBit(Register source) const {
    const std::optional<Register> shifted = operandOf(source, Opcode::And, 1);
    return shifted ? operandOf(*shifted, Opcode::ShiftRight, 16) : std::nullopt;
  }

  std::optional<Choice> choiceOf(Register source) const {
    const Instruction* writer = writers_[source];
    if (writer != nullptr && writer->operation.opcode == Opcode::Select)
      return Choice{input(*writer, 2), input(*writer, 0), input(*writer, 1)};
    const auto phi = phis_.find(source);
    return phi == phis_.end() ? std::nullopt : std::optional(phi->second);
  }

  std::optional<Register> findSubject(Register source, int depth) const {
    if (const std::optional<Register> x = ownerOfLastBit(source); x || depth == 0) return x;
    const auto either = [&](Register first, Register second) {
      const std::optional<Register> x = findSubject(first, depth - 1);
      return x ? x : findSubject(second, depth - 1);
    };
    if (const std::optional<Choice> choice = choiceOf(source))
      return either(choice->ifSet, choice->ifClear);
    const Instruction* writer = writers_[source];
    if (writer == nullptr || writer->operation.opcode != Opcode::Add) return std::nullopt;
    return either(input(*writer, 0), input(*writer, 1));
  }

  /// The outcomes that a comparison can have.
  std::uint8_t outcomesOf(const Instruction& comparison, Register x) const {
    const Register left = input(comparison, 0), right = input(comparison, 1);
    const Instruction* writer = writers_[left];
    if (comparison.operation.source == Scalar::F32) {
      if (left == x && (right == x || constantIn(right) == 0)) return kLess | kEqual | kGreater;
      if (writer != nullptr && writer->operation.opcode == Opcode::Absolute &&
          writer->operation.source == Scalar::F32 && input(*writer, 0) == x &&
          constantIn(right) == kExponent)
        return kLess;
    } else if (constantIn(right) == kExponent && operandOf(left, Opcode::And, kExponent) == x) {
      return kLess;
    }
    return kLess | kEqual | kGreater | kUnordered;
  }

  std::optional<Sum> sumOf(Register source, Register x, int depth) const {
    if (source == x) return Sum{.wholes = 1};
    if (const std::optional<std::uint32_t> known = constantIn(source))
      return Sum{.constant = *known};
    if (ownerOfLastBit(source) == x) return Sum{.lastBits = 1};
    if (depth == 0) return std::nullopt;
    if (const std::optional<Choice> choice = choiceOf(source)) {
      const std::optional<Sum> condition = sumOf(choice->condition, x, depth - 1);
      if (!condition || !condition->isConstant()) return std::nullopt;
      return sumOf(condition->constant != 0 ? choice->ifSet : choice->ifClear, x, depth - 1);
    }
    const Instruction* writer = writers_[source];
    if (writer == nullptr || writer->operation.saturate) return std::nullopt;
    const Operation& operation = writer->operation;
    const auto operand = [&](int index) { return sumOf(input(*writer, index), x, depth - 1); };
    if (operation.opcode == Opcode::Compare) {
      const std::uint8_t possible = outcomesOf(*writer, x), holding = possible & operation.outcomes;
      if (holding != 0 && holding != possible) return std::nullopt;
      return Sum{.constant = holding != 0 ? 1U : 0U};
    }
    if (operation.opcode == Opcode::And && (operand(0) == Sum{} || operand(1) == Sum{}))
      return Sum{};
    if (operation.opcode != Opcode::Add || operation.source != Scalar::S32) return std::nullopt;
    const std::optional<Sum> a = operand(0), b = operand(1);
    if (!a || !b) return std::nullopt;
    return Sum{a->wholes + b->wholes, a->lastBits + b->lastBits, a->constant + b->constant};
  }

  std::optional<std::uint64_t> valueOf(Register source, Register x, std::uint32_t bits,
                                       int depth) const {
    if (source == x) return bits;
    if (const std::optional<Choice> choice = choiceOf(source); choice && depth > 0) {
      const std::optional<std::uint64_t> condition = valueOf(choice->condition, x, bits, depth - 1);
      if (!condition) return std::nullopt;
      return valueOf(*condition != 0 ? choice->ifSet : choice->ifClear, x, bits, depth - 1);
    }
    const Instruction* writer = writers_[source];
    if (writer == nullptr || depth == 0) return constantIn(source);
    std::array<std::uint64_t, 3> operands = {};
    for (int i = 0; i < writer->inputCount; ++i) {
      const std::optional<std::uint64_t> operand = valueOf(input(*writer, i), x, bits, depth - 1);
      if (!operand) return std::nullopt;
      operands[i] = *operand;
    }
    return evaluate(writer->operation, operands[0], operands[1], operands[2]);
  }

  const Body& body_;
  std::vector<const Instruction*> writers_;
  std::unordered_map<Register, Choice> phis_;
  std::unordered_map<Register, std::uint32_t> constants_;
};

}  // namespace

void recogniseIdioms(Body& body) {
  std::vector<std::pair<Instruction*, Register>> found;
  const Definitions definitions(body);
  const auto replace = [&](Instruction& instruction, Operation operation, Register source) {
    instruction.operation = operation;
    instruction.inputCount = 1;
    body.operands[instruction.firstOperand + 1] = source;
  };
  for (Instruction& instruction : body.instructions) {
    if (const std::optional<Register> x = definitions.roundedBy(instruction))
      found.emplace_back(&instruction, *x);
    if (const std::optional<Register> x = definitions.rootedBy(instruction))
      replace(instruction, definitions.writerOf(body.inputs(instruction)[1])->operation, *x);
  }
  if (found.empty()) return;

  std::vector<int> reads(body.registers);
  for (const Instruction& instruction : body.instructions)
    for (const Register input : body.inputs(instruction)) ++reads[input];
  const auto convert = [&](Instruction& instruction, Scalar to, Scalar from, Register source) {
    replace(instruction, {.opcode = Opcode::Convert, .type = to, .source = from}, source);
  };
  for (const auto& [last, x] : found) {
    const Register sum = body.inputs(*last)[0];
    if (last->operation.opcode == Opcode::ShiftRight) {
      convert(*last, Scalar::BF16, Scalar::F32, x);
    } else if (const Instruction* writer = definitions.writerOf(sum);
               writer != nullptr && reads[sum] == 1) {
      // A mask takes two conversions, and the sum is free to hold the first.
      convert(body.instructions[writer - body.instructions.data()], Scalar::BF16, Scalar::F32, x);
      convert(*last, Scalar::F32, Scalar::BF16, sum);
    }
  }
}

}  // namespace layoutcheck::program::llvm
