#include <layoutcheck/emit/detail/tensor_wrappers.h>

#include <layoutcheck/emit/detail/asm_operands.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace layoutcheck::emit {
namespace {

struct TensorParameter {
  enum Kind : std::uint8_t { Address, MatrixDescriptor, Word } kind;
  std::string_view name;
};

/// Of a product or a copy, in PTX's order.
std::vector<TensorParameter> tensorParameters(const Instruction& instruction,
                                              InstructionForm form) {
  using enum TensorParameter::Kind;
  if (!instruction.multiplies()) return {{Address, "destination"}, {MatrixDescriptor, "source"}};
  std::vector<TensorParameter> all{
      {Address, "d"}, {form.sharedA ? MatrixDescriptor : Address, "a"}, {MatrixDescriptor, "b"}};
  if (instruction.sparse) all.push_back({Address, "metadata"});
  all.push_back({Word, "descriptor"});
  if (instruction.scaled) all.insert(all.end(), {{Address, "scaleA"}, {Address, "scaleB"}});
  return all;
}

std::string tensorAccessBody(const Instruction& access) {
  const bool loads = access.traits().effect == Effect::Load;
  AsmOperands operands;
  const std::string registers =
      operands.array("r", registerArray(access.operand("R")), loads ? "=" : "");
  const std::string address = fmt::format("[{}]{}", operands.add("r", "address"),
                                          access.blocks > 1 ? fmt::format(", {}", access.n) : "");
  return operands.statement(
      fmt::format("{} {}, {}; \"\n      \"tcgen05.wait::{}.sync.aligned;", access.opcode,
                  loads ? registers : address, loads ? address : registers, loads ? "ld" : "st"),
      true);
}

}  // namespace

std::string tensorWrapperParameters(const Instruction& instruction, InstructionForm form) {
  if (instruction.traits().effect == Effect::Load) return "u32* r, u32 address";
  if (instruction.traits().effect == Effect::Store) return "const u32* r, u32 address";
  std::vector<std::string> declared;
  for (const auto& [kind, name] : tensorParameters(instruction, form))
    declared.push_back(
        fmt::format("{} {}", kind == TensorParameter::MatrixDescriptor ? "u64" : "u32", name));
  if (instruction.multiplies()) declared.emplace_back("bool accumulate = true");
  return fmt::to_string(fmt::join(declared, ", "));
}

std::string tensorWrapperBody(const Instruction& instruction, InstructionForm form) {
  if (instruction.findOperand("R") != nullptr) return tensorAccessBody(instruction);
  AsmOperands operands;
  std::vector<std::string> list;
  for (const auto& [kind, name] : tensorParameters(instruction, form)) {
    const std::string number =
        operands.add(kind == TensorParameter::MatrixDescriptor ? "l" : "r", name);
    list.push_back(kind == TensorParameter::Address ? "[" + number + "]" : number);
  }
  const std::string text = fmt::format("{} {}", instruction.opcode, fmt::join(list, ", "));
  if (!instruction.multiplies()) return operands.statement(text + ";", true);
  const std::string accumulate = operands.add("r", "u32{accumulate}");
  return operands.statement(
      fmt::format("{{ .reg .pred keep; setp.ne.b32 keep, {}, 0; \"\n      \"{}, keep; }}",
                  accumulate, text),
      true);
}

}  // namespace layoutcheck::emit
