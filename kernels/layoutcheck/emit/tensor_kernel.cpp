#include <layoutcheck/emit/tensor_kernel.h>

#include <fmt/format.h>

namespace layoutcheck {
namespace {

constexpr std::string_view kTensorFrame =
#include <embedded/emit/cuda_tensor_memory.txt.inc>
    ;

std::string issuedArguments(const TensorOperation& operation) {
  const auto column = [](int first) { return fmt::format(", frame.base + {}", first); };
  const auto matrix = [](std::uint64_t bits) {
    return fmt::format(", frame.descriptor({:#x})", bits);
  };
  const Instruction& instruction = operation.instruction;
  if (!instruction.multiplies()) return "frame.base" + matrix(operation.descriptorOfB);
  std::string arguments = "frame.base";
  arguments += operation.sharedA ? matrix(operation.descriptorOfA) : column(operation.columnOfA);
  arguments += matrix(operation.descriptorOfB);
  if (instruction.sparse) arguments += column(operation.columnOfMetadata);
  arguments += fmt::format(", {:#x}", operation.instructionDescriptor);
  if (instruction.scaled)
    arguments += column(operation.columnOfScalesOfA) + column(operation.columnOfScalesOfB);
  return fmt::format("{}, {}", arguments, operation.accumulates);
}

std::string operationText(const TensorOperation& operation) {
  if (operation.registers() == 0)
    return fmt::format("  if (frame.issues()) operate({});\n  frame.complete();\n",
                       issuedArguments(operation));
  return fmt::format(
      "  u32 r[{0}];\n"
      "#pragma unroll\n"
      "  for (int i = 0; i < {0}; ++i) r[i] = registers[threadIdx.x * {0} + i];\n"
      "  operate(r, frame.ownLanes() + (threadIdx.x / 32 % 2 * {1} << 16));\n"
      "#pragma unroll\n"
      "  for (int i = 0; i < {0}; ++i) registers[threadIdx.x * {0} + i] = r[i];\n",
      operation.registers(), operation.firstLaneOfWarp(1) - kTensorLanesPerWarp);
}

}  // namespace

int TensorOperation::registers() const {
  const Operand* held = instruction.findOperand("R");
  return held == nullptr ? 0 : held->registers();
}

std::string printTensorKernel(const TensorOperation& operation, Dialect dialect,
                              std::string_view name) {
  const int ctas = operation.instruction.ctas;
  return fmt::format(
      "{}{}\nextern \"C\" __global__ void {}__launch_bounds__(128) {}(\n"
      "    u32* tensor, const u32* shared, u32* registers) {{\n"
      "  TensorFrame<{}, {}, {}> frame;\n"
      "  frame.begin(tensor, shared);\n{}  frame.end(tensor);\n}}\n",
      wrapInstruction(operation.instruction, dialect, "operate", {.sharedA = operation.sharedA}),
      kTensorFrame, ctas == 2 ? "__cluster_dims__(2, 1, 1) " : "", name, ctas, operation.columns,
      operation.sharedBytes / 4, operationText(operation));
}

}  // namespace layoutcheck
