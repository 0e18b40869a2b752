#include <layoutcheck/emit/instruction_wrapper.h>

#include <layoutcheck/emit/detail/amd_wrappers.h>
#include <layoutcheck/emit/detail/asm_operands.h>
#include <layoutcheck/emit/detail/tensor_wrappers.h>
#include <layoutcheck/emit/shared_tiles.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <vector>

namespace layoutcheck {
namespace {

bool hasSeparateC(const Instruction& instruction) { return instruction.cType != instruction.dType; }

bool isAmdLoad(const Instruction& instruction) {
  return instruction.target.vendor() == Vendor::Amd && !instruction.multiplies();
}

using emit::AsmOperands;

std::string ptxSparsity(const Instruction& instruction, AsmOperands& operands) {
  if (!instruction.sparse) return "";
  const std::string metadata = operands.add("r", "metadata");
  return fmt::format(", {}, {}", metadata, operands.add("n", "Selector"));
}

std::string ptxScales(const Instruction& instruction, AsmOperands& operands) {
  if (!instruction.scaled) return "";
  const auto scales = [&](std::string_view name, const ScaleSelector& selector) {
    return fmt::format(", {}, {{{}, {}}}", operands.add("r", name), selector.byte, selector.thread);
  };
  const std::string ofA = scales("scaleA", instruction.scaleSelectorA);
  return ofA + scales("scaleB", instruction.scaleSelectorB);
}

std::string ptxMma(const Instruction& instruction) {
  AsmOperands operands;
  const std::string d =
      operands.array("d", registerArray(instruction.d()), hasSeparateC(instruction) ? "=" : "+");
  const std::string a = operands.array("a", registerArray(instruction.a()));
  const std::string b = operands.array("b", registerArray(instruction.b()));
  const std::string c =
      hasSeparateC(instruction) ? operands.array("c", registerArray(instruction.c())) : d;
  std::string list =
      fmt::format("{}, {}, {}, {}{}", d, a, b, c, ptxSparsity(instruction, operands));
  list += ptxScales(instruction, operands);
  if (instruction.family == Family::Dot)
    std::erase_if(list, [](char each) { return each == '{' || each == '}'; });
  return operands.statement(fmt::format("{} \"\n      \"{};", instruction.opcode, list), false);
}

std::string ptxWgmma(const Instruction& instruction, InstructionForm form) {
  AsmOperands operands;
  std::string list = operands.array("d", registerArray(instruction.d()), "+");
  list += ",\"\n      \" " + (form.sharedA ? operands.add("l", "a")
                                           : operands.array("a", registerArray(instruction.a())));
  list += ", " + operands.add("l", "b");
  list += ptxSparsity(instruction, operands) + ", keep";
  if (isFloat(instruction.aType)) list += ", 1, 1";  // Neither operand is negated.
  if (bitWidth(instruction.aType) == 16) {
    if (form.sharedA) list += form.transposeA ? ", 1" : ", 0";
    list += form.transposeB ? ", 1" : ", 0";
  }
  const std::string accumulate = operands.add("r", "u32{accumulate}");
  return operands.statement(
      fmt::format("{{ .reg .pred keep; setp.ne.b32 keep, {}, 0; \"\n      \"{} \"\n      \"{}; }}",
                  accumulate, instruction.opcode, list),
      true);
}

std::string ptxCopy(const Instruction& instruction) {
  AsmOperands operands;
  if (instruction.family == Family::Movmatrix) {
    operands.add("=r", "d[0]");
    operands.add("r", "a[0]");
    return operands.statement(instruction.opcode + " %0, %1;", false);
  }
  const bool loads = instruction.family == Family::Ldmatrix;
  const std::string registers =
      operands.array("r", registerArray(instruction.operand("R")), loads ? "=" : "");
  const std::string address = "[" + operands.add("r", "address") + "]";
  return operands.statement(fmt::format("{} {}, {};", instruction.opcode,
                                        loads ? registers : address, loads ? address : registers),
                            true);
}

std::string amdArguments(const Instruction& instruction) {
  const auto words = [](const Operand& operand, const char* name) {
    return fmt::format("Registers<{}>{{{}}}", operand.registers(), name);
  };
  const std::string a = words(instruction.a(), "a");
  const std::string b = words(instruction.b(), "b");
  const std::string d = words(instruction.d(), "d");
  const bool rdna = instruction.target.series == Series::Rdna;
  const bool integer = !isFloat(instruction.aType);
  // RDNA's integer forms take each operand's signedness, and end in a clamp.
  const std::string operands = rdna && integer ? fmt::format("true, {}, true, {}, {}", a, b, d)
                                               : fmt::format("{}, {}, {}", a, b, d);
  if (instruction.family == Family::Dot) return operands + ", false";
  if (rdna && !instruction.variesByLanes()) {
    return emit::wideWmmaArguments(instruction, a, b,
                                   hasSeparateC(instruction) ? words(instruction.c(), "c") : d);
  }
  if (instruction.mixedFormats) {
    // With constant zero scales the compiler picks the instruction that has none.
    return fmt::format("{}, {}, {}, {}", operands, instruction.cbsz, instruction.blgp,
                       instruction.scaled
                           ? fmt::format("{}, scaleA, {}, scaleB", instruction.scaleSelectorA.byte,
                                         instruction.scaleSelectorB.byte)
                           : "0, 0, 0, 0");
  }
  if (!rdna) return operands + (instruction.sparse ? ", metadata, 0, Selector" : ", 0, 0, 0");

  std::string arguments = operands;
  if (instruction.sparse) {
    // The compiler turns this shift into OPSEL.
    const Operand& metadata = instruction.sparsity->metadata;
    arguments += fmt::format(", metadata >> (Selector * {})", metadata.slots * metadata.bits);
  }
  const bool picksHalf = instruction.d().slotBits > instruction.d().bits;
  return arguments + (integer || picksHalf ? ", false" : "");
}

std::string amdProduct(const Instruction& instruction, std::string_view name) {
  // Otherwise the compiler may fold the selector's shift into the code that made the metadata.
  const bool pinsMetadata = instruction.sparse && instruction.target.series == Series::Rdna;
  return fmt::format(
      "{}  const auto sum = {}(\n      {});\n"
      "  static_assert(sizeof(sum) == {}, \"the builtin gives other registers\");\n"
      "  __builtin_memcpy(d, &sum, sizeof(sum));\n",
      pinsMetadata ? "  asm(\"\" : \"+v\"(metadata));\n" : "",
      emit::intrinsicDeclaration(instruction, name).empty() ? instruction.builtin
                                                            : fmt::format("{}_intrinsic", name),
      amdArguments(instruction), 4 * instruction.d().registers());
}

std::string hostCall(const Instruction& instruction, InstructionForm form) {
  if (instruction.family == Family::Movmatrix) return "  d[0] = host::transposeMatrix(a[0]);\n";
  if (!instruction.multiplies() && bitWidth(instruction.aType) == 8) {
    if (instruction.family == Family::Stmatrix)
      return fmt::format("  host::storeByteMatrices(r, address, {});\n", instruction.blocks);
    return fmt::format("  host::loadByteMatrices(r, address, {}, {}, {});\n", instruction.blocks,
                       instruction.transposed, instruction.operand("R").bits);
  }
  if (!instruction.multiplies()) {
    return fmt::format("  host::{}Matrices(r, address, {}, {});\n",
                       instruction.family == Family::Ldmatrix ? "load" : "store",
                       instruction.blocks, instruction.transposed);
  }
  const bool described = instruction.readsDescriptors();
  return fmt::format(
      "  static const host::Product product{{\"{}\", \"{}\", \"{}\", {}, {}, {}, {}, {}, {},\n"
      "                                     {{{}, {}, {}, {}}}}};\n"
      "  host::multiply(product, {{d, {}, {}, {}, {}, {}, {}, {}, {}}});\n",
      instruction.name, instruction.target.name, instruction.variant, instruction.lanes,
      instruction.threads, instruction.sparse ? "Selector" : "0", form.sharedA, form.transposeA,
      form.transposeB, instruction.scaleSelectorA.byte, instruction.scaleSelectorA.thread,
      instruction.scaleSelectorB.byte, instruction.scaleSelectorB.thread,
      form.sharedA ? "nullptr" : "a", described ? "nullptr" : "b",
      hasSeparateC(instruction) ? "c" : "d", form.sharedA ? "a" : "0", described ? "b" : "0",
      instruction.sparse ? "metadata" : "0", instruction.scaled ? "scaleA, scaleB" : "0, 0",
      described ? "accumulate" : "true");
}

std::string wrapperParameters(const Instruction& instruction, InstructionForm form) {
  if (isAmdLoad(instruction)) return emit::amdLoadParameters(instruction);
  if (instruction.usesTensorMemory()) return emit::tensorWrapperParameters(instruction, form);
  if (instruction.family == Family::Ldmatrix) return "u32* r, u32 address";
  if (instruction.family == Family::Stmatrix) return "const u32* r, u32 address";
  if (instruction.family == Family::Movmatrix) return "u32* d, const u32* a";
  const auto input = [](const Operand& operand, const char* name) {
    return fmt::format("const {}* {}", registerArray(operand).type, name);
  };
  const bool described = instruction.readsDescriptors();
  std::vector<std::string> parameters{fmt::format("{}* d", registerArray(instruction.d()).type),
                                      form.sharedA ? "u64 a" : input(instruction.a(), "a"),
                                      described ? "u64 b" : input(instruction.b(), "b")};
  if (hasSeparateC(instruction)) parameters.push_back(input(instruction.c(), "c"));
  if (instruction.sparse)
    parameters.push_back(fmt::format("{} metadata", wordType(instruction.sparsity->metadata)));
  if (instruction.scaled) {
    parameters.push_back(
        fmt::format("{0} scaleA, {0} scaleB", wordType(instruction.operand("scale_A"))));
  }
  if (described) parameters.emplace_back("bool accumulate = true");
  return fmt::format("{}", fmt::join(parameters, ", "));
}

std::string wrapperBody(const Instruction& instruction, Dialect dialect, std::string_view name,
                        InstructionForm form) {
  if (isAmdLoad(instruction)) return emit::amdLoadBody(instruction, dialect);
  if (dialect == Dialect::Host) return hostCall(instruction, form);
  if (dialect == Dialect::Hip) return amdProduct(instruction, name);
  // No default, so that the compiler asks for the case of a new family.
  switch (instruction.family) {
    case Family::Dot:
    case Family::Mma: return ptxMma(instruction);
    case Family::Wgmma: return ptxWgmma(instruction, form);
    case Family::Ldmatrix:
    case Family::Stmatrix:
    case Family::Movmatrix: return ptxCopy(instruction);
    case Family::TensorMma:
    case Family::TensorLoad:
    case Family::TensorStore:
    case Family::TensorCopy: return emit::tensorWrapperBody(instruction, form);
    case Family::DsTranspose:
    case Family::GlobalTranspose:
    case Family::LoadToLds:
    case Family::Mfma:
    case Family::Wmma:
    case Family::SharedAtom: break;
  }
  throw Error(instruction.name + " has no form in PTX");
}

void requireForm(const Instruction& instruction, Dialect dialect, InstructionForm form) {
  const bool transposes = form.transposeA || form.transposeB;
  if (instruction.isLayout()) throw Error(instruction.name + " is a layout, not an instruction");
  if (instruction.usesTensorMemory() && dialect == Dialect::Host)
    throw Error(instruction.name + " cannot be printed for the host, which has no tensor memory");
  if (dialect != Dialect::Host && dialect != dialectOf(instruction.target)) {
    throw Error(fmt::format("{} cannot be printed as {}", instruction.name,
                            dialect == Dialect::Hip ? "HIP" : "CUDA"));
  }
  if ((form.sharedA || transposes) && !instruction.readsDescriptors()) {
    throw Error(instruction.name + " reads no operand from shared memory");
  }
  if ((transposes && bitWidth(instruction.aType) != 16) || (form.transposeA && !form.sharedA)) {
    throw Error("wgmma transposes only 16-bit operands that lie in shared memory");
  }
}

constexpr std::string_view kCudaWarpgroupWrappers =
#include <embedded/emit/cuda_warpgroup.txt.inc>
    ;
// The host's wgmma is done when it returns.
constexpr std::string_view kHostWarpgroupWrappers =
    "inline void fenceAsyncProxy() {}\n"
    "inline void wgmmaFence() {}\n"
    "inline void wgmmaCommit() {}\n"
    "template <int Pending> void wgmmaWait() {}\n"
    "template <class Array> void pinRegisters(Array&) {}\n\n";

}  // namespace

std::string wrapInstruction(const Instruction& instruction, Dialect dialect, std::string_view name,
                            InstructionForm form) {
  requireForm(instruction, dialect, form);
  return fmt::format(
      "// {}\n{}{}__device__ __forceinline__ void {}({}) {{\n{}}}\n\n", instruction.title(),
      dialect == Dialect::Hip ? emit::intrinsicDeclaration(instruction, name) : "",
      instruction.sparse && !instruction.usesTensorMemory() ? "template <int Selector = 0>\n" : "",
      name, wrapperParameters(instruction, form), wrapperBody(instruction, dialect, name, form));
}

RegisterArray registerArray(const Operand& operand) {
  if (operand.type == ElementType::F64) return {"double", operand.slots};
  const bool accumulator = operand.name == "C" || operand.name == "D";
  return {accumulator && operand.type == ElementType::F32 ? "float" : "u32", operand.registers()};
}

std::string_view wordType(const Operand& operand) {
  return operand.registers() > 1 ? "u64" : "u32";
}

std::string warpgroupWrappers(Dialect dialect) {
  if (dialect == Dialect::Hip) throw Error("wgmma cannot be printed as HIP");
  return dialect == Dialect::Cuda ? std::string(kCudaWarpgroupWrappers) + "\n"
                                  : std::string(kHostWarpgroupWrappers);
}

std::uint64_t descriptorBits(const CatalogEntry& atom, int mnStride, int kStride) {
  for (const int stride : {mnStride, kStride}) {
    if (stride < 0 || stride % 16 != 0 || stride >= 1 << 18) {
      throw Error(fmt::format("a wgmma descriptor cannot hold a stride of {} bytes", stride));
    }
  }
  const SharedDescriptor fields = emit::describeAtoms(atom, 0, mnStride, kStride);
  const std::uint64_t leading = fields.leading / 16;
  const std::uint64_t stride = fields.stride / 16;
  const std::uint64_t mode = atom.swizzleBytes == 0 ? 0 : std::bit_width(128U / atom.swizzleBytes);
  return leading << 16 | stride << 32 | mode << 62;
}

}  // namespace layoutcheck
