#include <layoutcheck/emit/detail/amd_wrappers.h>

#include <layoutcheck/hardware/amd_loads.h>

#include <fmt/format.h>

namespace layoutcheck::emit {
namespace {

/// The codes of matrix_a_scale_fmt.
int scaleFormatCode(ElementType type) { return type == ElementType::E8M0 ? 0 : 2; }

std::string vectorType(std::string_view element, int bytes) {
  return fmt::format("{} __attribute__((vector_size({})))", element, bytes);
}

/// "(lane >> 2 & 1) << 0 | (slot >> 0 & 1) << 1 ..."
std::string gatheredBits(const std::vector<PlaceBit>& places) {
  std::string text = "0";
  for (std::size_t bit = 0; bit < places.size(); ++bit)
    text += fmt::format(" | ({} >> {} & 1) << {}", places[bit].ofLane ? "lane" : "slot",
                        places[bit].bit, bit);
  return text;
}

std::string hostTransposingLoad(const Instruction& load) {
  const Operand& registers = load.destination();
  const BitPermutation from = permutationBetween(registers, load.source());
  return fmt::format(
      "  const u32 lane = host::thread % {4};\n"
      "  const host::Lanes<const void*> rows = host::warpGather(address, {4});\n"
      "  memset(r, 0, {0});\n"
      "  for (int at = 0; at < 8 * {0}; ++at) {{\n"
      "    const int slot = at / {1}, bit = ({2}) * {1} + at % {1};\n"
      "    const u8* row = static_cast<const u8*>(rows[{3}]);\n"
      "    r[at / 32] |= (row[bit / 8] >> bit % 8 & 1u) << at % 32;\n"
      "  }}\n"
      "  host::meet({4});\n",
      4 * registers.registers(), registers.bits, gatheredBits(from.slots), gatheredBits(from.lanes),
      load.lanes);
}

std::string hipTransposingLoad(const Instruction& load) {
  const Operand& registers = load.destination();
  return fmt::format(
      "  using Vector = {};\n"
      "  const Vector loaded = {}((__attribute__((address_space({}))) Vector*)address);\n"
      "  __builtin_memcpy(r, &loaded, {});\n",
      vectorType(registers.bits == 16 ? "short" : "int", 4 * registers.registers()), load.builtin,
      load.traits().readsGlobal ? 1 : 3, 4 * registers.registers());
}

std::string directLoad(const Instruction& load, Dialect dialect) {
  const int bytes = load.source().slots * load.source().bits / 8;
  if (dialect == Dialect::Host) {
    return fmt::format(
        "  u8* own = static_cast<u8*>(lds) + {} * (host::thread % {});\n"
        "  memset(own, 0, 4);\n"
        "  memcpy(own, address, {});\n",
        lanePitch(load.destination()), load.lanes, bytes);
  }
  return fmt::format(
      "  {}((__attribute__((address_space(1))) void*)address,\n"
      "      (__attribute__((address_space(3))) void*)lds, {}, 0, 0);\n"
      "  __builtin_amdgcn_s_waitcnt(0);\n",
      load.builtin, bytes);
}

}  // namespace

std::string wideWmmaArguments(const Instruction& wmma, const std::string& a, const std::string& b,
                              const std::string& c) {
  const bool integer = !isFloat(wmma.aType);
  // Integers are signed, and wider floats not negated.
  std::string operands = fmt::format("{}, {}", a, b);
  if (integer || bitWidth(wmma.aType) > 8)
    operands = fmt::format("{0}, {1}, {0}, {2}", integer, a, b);
  if (wmma.mixedFormats) operands = fmt::format("{}, {}, {}, {}", wmma.cbsz, a, wmma.blgp, b);
  // Dense floats may change the sign of C.
  operands += fmt::format("{}, {}", integer || wmma.sparse ? "" : ", 0", c);
  if (wmma.sparse) operands += integer ? ", metadata, false" : ", metadata";
  if (wmma.scaled) {
    operands += fmt::format(", {0}, {2}, scaleA, {1}, {2}, scaleB", wmma.scaleSelectorA.thread,
                            wmma.scaleSelectorB.thread, scaleFormatCode(wmma.scaleType));
  }
  // The last two hint that the next instruction reuses A or B.
  const bool hints = wmma.scaled || (!wmma.mixedFormats && wmma.aType != ElementType::E2M1);
  return operands + (hints ? ", false, false" : "");
}

std::string intrinsicDeclaration(const Instruction& product, std::string_view name) {
  // Clang 22's builtins cut an index of two registers down to one.
  if (!product.sparse || product.sparsity->metadata.registers() == 1) return "";
  const auto words = [](const Operand& operand) {
    return vectorType("int", 4 * operand.registers());
  };
  const bool integer = !isFloat(product.aType);
  const std::string_view sum = integer                             ? "int"
                               : product.dType == ElementType::F32 ? "float"
                                                                   : "_Float16";
  return fmt::format(
      "using {0}_sums = {1};\n"
      "__device__ {0}_sums {0}_intrinsic({2}{3},\n"
      "    {2}{4}, {0}_sums, u64, {2}bool, bool) __asm(\"{5}\");\n",
      name, vectorType(sum, 4 * product.d().registers()), integer ? "bool, " : "",
      words(product.a()), words(product.b()), product.intrinsic);
}

std::string amdLoadParameters(const Instruction& load) {
  return load.transposed ? "u32* r, const void* address" : "void* lds, const void* address";
}

std::string amdLoadBody(const Instruction& load, Dialect dialect) {
  if (!load.transposed) return directLoad(load, dialect);
  return dialect == Dialect::Host ? hostTransposingLoad(load) : hipTransposingLoad(load);
}

}  // namespace layoutcheck::emit
