#include <layoutcheck/launching/triton/assumptions.h>

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

namespace layoutcheck::launching::triton {
namespace {

using program::Scalar;

/// "f16", of "!tt.ptr<f16, 1>" and of "!tt.tensordesc<tensor<64x64xf16, #shared>>".
std::string_view elementTypeIn(std::string_view type) {
  type = type.substr(0, type.find_first_of(",>"));
  return type.substr(type.find_last_of("<x") + 1);
}

/// Triton's integers have no sign, and narrower types travel packed in them.
bool holdsElements(std::string_view element, Scalar type) {
  const int bits = program::bitsOf(type);
  if (element.starts_with("f8E4M3"))
    return type == Scalar::E4M3 || type == Scalar::UE4M3 || type == Scalar::E4M3Fnuz;
  if (element.starts_with("f8E5M2")) return type == Scalar::E5M2 || type == Scalar::E5M2Fnuz;
  if (element == "f32") return type == Scalar::F32 || type == Scalar::TF32;
  if (element.starts_with("ui") || element.starts_with("si")) element.remove_prefix(1);
  if (!element.starts_with('i')) return element == nameOf(type);
  if (element == "i1" || element == "i8") return bits <= 8;
  return bits < 8 || (!program::isFloat(type) && element.substr(1) == std::to_string(bits));
}

}  // namespace

bool isPointer(const Parameter& parameter) { return parameter.type.starts_with("!tt.ptr<"); }

bool isDescriptor(const Parameter& parameter) {
  return parameter.type.starts_with("!") && parameter.type.find("tensordesc") != std::string::npos;
}

std::optional<Scalar> floatTypeOf(const Parameter& parameter) {
  const std::optional<Scalar> type = program::findScalar(parameter.type);
  return type && program::isFloat(*type) ? type : std::nullopt;
}

std::optional<std::string> brokenAssumption(const Parameter& parameter,
                                            const machine::Argument& argument,
                                            const tensors::Buffers& buffers,
                                            std::span<const machine::BufferId> untyped) {
  const std::int64_t divisor = parameter.divisibility;
  if (const auto* integer = std::get_if<std::int64_t>(&argument)) {
    if (parameter.type == "i1" && *integer != 0 && *integer != 1)
      return fmt::format("it was compiled as a bool, and is {}", *integer);
    if (isPointer(parameter) && *integer != 0)
      return fmt::format("it was compiled as a pointer, and is {}", *integer);
    if (*integer % divisor != 0)
      return fmt::format("it was compiled for a multiple of {}, and is {}", divisor, *integer);
  }
  const bool takesAddress = isPointer(parameter) || isDescriptor(parameter);
  if (const auto* real = std::get_if<double>(&argument); real && !floatTypeOf(parameter))
    return fmt::format("it was compiled as {}, and is the float {}", parameter.type, *real);
  if (std::holds_alternative<machine::NullPointer>(argument) && !takesAddress)
    return fmt::format("it was compiled as {}, and is None", parameter.type);
  const auto* pointer = std::get_if<machine::Pointer>(&argument);
  const auto* map = isDescriptor(parameter) ? std::get_if<machine::TensorMap>(&argument) : nullptr;
  if (pointer == nullptr && map == nullptr) return std::nullopt;
  const machine::BufferId id = pointer ? pointer->buffer : map->buffer;
  if (id >= buffers.size()) return std::nullopt;
  const tensors::Buffer& buffer = buffers[id];
  if (pointer && !isPointer(parameter))
    return fmt::format("it was compiled as {}, and is the tensor {}", parameter.type, buffer.name);
  if (pointer && pointer->byteOffset % divisor != 0)
    return fmt::format("it was compiled for an address that is a multiple of {}", divisor);
  if (pointer && std::ranges::count(untyped, id) > 0) return std::nullopt;
  if (const std::string_view element = elementTypeIn(parameter.type);
      !holdsElements(element, buffer.type))
    return fmt::format("it was compiled for elements of {}, and {} has {}", element, buffer.name,
                       nameOf(buffer.type));
  return std::nullopt;
}

}  // namespace layoutcheck::launching::triton
