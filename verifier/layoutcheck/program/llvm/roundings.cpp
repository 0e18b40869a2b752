// Rounding to bfloat16 with integers, as compilers and libraries spell it for GPUs that lack the
// instruction: (x + 0x7fff + bit 16 of x) >> 16, among selections for infinities and NaNs.
#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/program/llvm/passes.h>

#include <array>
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

class Definitions {
 public:
  explicit Definitions(const Body& body) : body_(body), writers_(body.registers) {
    for (const Preset& preset : body.presets)
      if (preset.kind == Preset::Kind::Constant) constants_[preset.target] = preset.value;
    // A promise may also write a register, but only poison.
    for (const Instruction& instruction : body.instructions)
      if (instruction.action == Action::Compute && !instruction.wide &&
          body.isTemporary[body.outputs(instruction)[0]])
        writers_[body.outputs(instruction)[0]] = &instruction;
  }

  /// The x, if the instruction gives x rounded.
  std::optional<Register> roundedBy(const Instruction& shift) const {
    if (shift.action != Action::Compute || shift.operation.opcode != Opcode::ShiftRight ||
        shift.operation.source != Scalar::U32 || constantIn(input(shift, 1)) != 16)
      return std::nullopt;
    const std::optional<Register> x = findSubject(input(shift, 0), kMostDepth);
    if (!x || sumOf(input(shift, 0), *x, kMostDepth) != Sum{1, 1, 0x7fff}) return std::nullopt;
    // The infinities must stay, and so must the usual NaN.
    for (const std::uint32_t special : {kExponent, kExponent | 1U << 31, kExponent | 1U << 22}) {
      const std::optional<std::uint64_t> result = valueOf(input(shift, 0), *x, special, kMostDepth);
      if (!result || *result >> 16 != special >> 16) return std::nullopt;
    }
    return x;
  }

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

  std::optional<Register> findSubject(Register source, int depth) const {
    if (const std::optional<Register> x = ownerOfLastBit(source)) return x;
    const Instruction* writer = writers_[source];
    if (writer == nullptr || depth == 0 ||
        (writer->operation.opcode != Opcode::Add && writer->operation.opcode != Opcode::Select))
      return std::nullopt;
    const std::optional<Register> x = findSubject(input(*writer, 0), depth - 1);
    return x ? x : findSubject(input(*writer, 1), depth - 1);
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
    const Instruction* writer = writers_[source];
    if (writer == nullptr || depth == 0 || writer->operation.saturate) return std::nullopt;
    const Operation& operation = writer->operation;
    const auto operand = [&](int index) { return sumOf(input(*writer, index), x, depth - 1); };
    if (operation.opcode == Opcode::Compare) {
      const std::uint8_t possible = outcomesOf(*writer, x), holding = possible & operation.outcomes;
      if (holding != 0 && holding != possible) return std::nullopt;
      return Sum{.constant = holding != 0 ? 1U : 0U};
    }
    if (operation.opcode == Opcode::Select) {
      const std::optional<Sum> condition = operand(2);
      if (!condition || !condition->isConstant()) return std::nullopt;
      return operand(condition->constant != 0 ? 0 : 1);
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
  std::unordered_map<Register, std::uint32_t> constants_;
};

}  // namespace

void recogniseRoundings(Body& body) {
  std::vector<std::pair<Instruction*, Register>> found;
  const Definitions definitions(body);
  for (Instruction& instruction : body.instructions)
    if (const std::optional<Register> x = definitions.roundedBy(instruction))
      found.emplace_back(&instruction, *x);
  for (const auto& [shift, x] : found) {
    shift->operation = {.opcode = Opcode::Convert, .type = Scalar::BF16, .source = Scalar::F32};
    shift->inputCount = 1;
    body.operands[shift->firstOperand + 1] = x;
  }
}

}  // namespace layoutcheck::program::llvm
