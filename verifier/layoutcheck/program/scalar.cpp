#include <layoutcheck/program/scalar.h>

#include <algorithm>
#include <array>
#include <utility>

namespace layoutcheck::program {

namespace {

constexpr std::array<std::string_view, 25> kScalarNames{
    "b1",       "u4",       "u8",   "u16",  "u32",  "u64",  "i4",    "i8",   "i16",
    "i32",      "i64",      "e2m1", "e2m3", "e3m2", "e8m0", "ue4m3", "e4m3", "e5m2",
    "e4m3fnuz", "e5m2fnuz", "f16",  "bf16", "tf32", "f32",  "f64"};

constexpr std::pair<ElementType, Scalar> kCatalogTypes[] = {
    {ElementType::F64, Scalar::F64},
    {ElementType::F32, Scalar::F32},
    {ElementType::TF32, Scalar::TF32},
    {ElementType::F16, Scalar::F16},
    {ElementType::BF16, Scalar::BF16},
    {ElementType::E4M3, Scalar::E4M3},
    {ElementType::E5M2, Scalar::E5M2},
    {ElementType::E4M3Fnuz, Scalar::E4M3Fnuz},
    {ElementType::E5M2Fnuz, Scalar::E5M2Fnuz},
    {ElementType::E2M3, Scalar::E2M3},
    {ElementType::E3M2, Scalar::E3M2},
    {ElementType::E2M1, Scalar::E2M1},
    {ElementType::E8M0, Scalar::E8M0},
    {ElementType::UE4M3, Scalar::UE4M3},
    {ElementType::I32, Scalar::S32},
    {ElementType::I8, Scalar::S8},
    {ElementType::U8, Scalar::U8},
    {ElementType::I4, Scalar::S4},
    {ElementType::U4, Scalar::U4},
    {ElementType::B1, Scalar::U1}};

constexpr std::pair<std::string_view, Scalar> kOtherSpellings[] = {
    {"s16", Scalar::S16}, {"int16", Scalar::S16}, {"uint16", Scalar::U16}, {"uint32", Scalar::U32},
    {"s64", Scalar::S64}, {"int64", Scalar::S64}, {"uint64", Scalar::U64}};

}  // namespace

std::string_view nameOf(Scalar type) { return kScalarNames[static_cast<int>(type)]; }

std::optional<Scalar> findScalar(std::string_view name) {
  if (const auto* at = std::ranges::find(kScalarNames, name); at != kScalarNames.end())
    return static_cast<Scalar>(at - kScalarNames.begin());
  for (const auto& [spelling, type] : kOtherSpellings)
    if (spelling == name) return type;
  if (const auto type = findElementType(name)) return scalarOf(*type);
  return std::nullopt;
}

Scalar scalarOf(ElementType type) {
  return std::ranges::find(kCatalogTypes, type, &std::pair<ElementType, Scalar>::first)->second;
}

std::optional<ElementType> elementTypeOf(Scalar type) {
  for (const auto& [element, scalar] : kCatalogTypes)
    if (scalar == type) return element;
  return std::nullopt;
}

std::string_view nameOf(Opcode opcode) {
  constexpr std::string_view kNames[] = {
      "add",     "sub",    "mul",      "fma",   "div",        "neg",        "abs",  "min",   "max",
      "compare", "select", "convert",  "mulhi", "rem",        "and",        "or",   "xor",   "not",
      "shl",     "shr",    "popcount", "clz",   "bitreverse", "reciprocal", "sqrt", "rsqrt", "exp2",
      "log2",    "sin",    "cos",      "tanh",  "copysign",   "round"};
  return kNames[static_cast<int>(opcode)];
}

int operandCount(Opcode opcode) {
  using enum Opcode;
  switch (opcode) {
    case MultiplyAdd:
    case Select: return 3;
    case Add:
    case Subtract:
    case Multiply:
    case Divide:
    case Minimum:
    case Maximum:
    case Compare:
    case MultiplyHigh:
    case Remainder:
    case And:
    case Or:
    case Xor:
    case ShiftLeft:
    case ShiftRight:
    case CopySign: return 2;
    default: return 1;
  }
}

Scalar operandType(const Operation& operation, int operand) {
  const bool shifts =
      operation.opcode == Opcode::ShiftLeft || operation.opcode == Opcode::ShiftRight;
  if (shifts && operand == 1) return Scalar::U32;
  if (operation.opcode == Opcode::Select && operand == 2) return Scalar::U1;
  return operation.source;
}

}  // namespace layoutcheck::program
