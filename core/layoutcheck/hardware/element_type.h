#pragma once

#include <layoutcheck/hardware/target.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace layoutcheck {

/// The number formats that matrix instructions read and write.
///
///     ElementType type = parseElementType("f8E4M3FN"); // MLIR's spelling of E4M3
///     encode(type, -1.5);                              // 0xbc
enum class ElementType : std::uint8_t {
  F64,
  F32,
  TF32,
  F16,
  BF16,
  E4M3,
  E5M2,
  E4M3Fnuz,
  E5M2Fnuz,
  E2M3,
  E3M2,
  E2M1,
  E8M0,
  I32,
  I8,
  U8,
  I4,
  U4,
  B1,
  UE4M3,  ///< the scales of NVFP4: E4M3 with no sign
};

/// In the microscaled (MX) formats, this many neighbours along K share a scale.
inline constexpr int kElementsPerScale = 32;

/// The bits that an element takes in a register: 32 for TF32.
int bitWidth(ElementType type);
bool isFloat(ElementType type);

/// "f16", "e4m3fnuz", "i8".
std::string_view typeName(ElementType type);
/// The same, but for signed integers, which PTX calls "s4", "s8" and "s32", and for "ue8m0".
std::string_view ptxTypeName(ElementType type);

/// Takes our names and those of PTX, AMD, MLIR, Triton, TVM and PyTorch, in any case. AMD's "fp8"
/// and "bf8" mean the fnuz formats on gfx942 and the OCP formats elsewhere.
std::optional<ElementType> findElementType(std::string_view name,
                                           const std::optional<Target>& target = {});
/// Like findElementType, but throws Error with the list of types.
ElementType parseElementType(std::string_view name, const std::optional<Target>& target = {});

/// Whether `type` holds exactly this finite value.
bool isRepresentable(ElementType type, double value);
/// The bit pattern of `value`. Never rounds: throws Error unless the value is representable.
std::uint64_t encode(ElementType type, double value);
/// The value of the low bitWidth(type) bits, infinities and NaNs included.
double decode(ElementType type, std::uint64_t bits);

}  // namespace layoutcheck
