#include <layoutcheck/program/llvm/types.h>

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace layoutcheck::program::llvm {
namespace {

std::int64_t paddedTo(std::int64_t bytes, std::int64_t alignment) {
  return std::min((bytes + alignment - 1) / alignment * alignment, Type::kHuge);
}

}  // namespace

std::int64_t Type::bitOf(std::int64_t index) const {
  if (is(Kind::Vector)) return index * element().bits;
  return 8 * (is(Kind::Struct) ? offsets[index] : index * parts[0]->bytes);
}

std::string Type::text() const {
  switch (kind) {
    case Kind::Other: return "void";
    case Kind::Integer: return fmt::format("i{}", bits);
    case Kind::Float:
      return format == Scalar::F16    ? "half"
             : format == Scalar::BF16 ? "bfloat"
             : format == Scalar::F32  ? "float"
                                      : "double";
    case Kind::Pointer: return space == kFlat ? "ptr" : fmt::format("ptr addrspace({})", space);
    case Kind::Vector: return fmt::format("<{} x {}>", count, element().text());
    default: return is(Kind::Array) ? "array" : "struct";
  }
}

const Type* Types::intern(const Type& type) {
  auto key = std::tuple(type.kind, type.bits, type.format, type.space, type.count, type.packed,
                        type.parts);
  return &types_.try_emplace(std::move(key), type).first->second;
}

/// A scalar or a vector is aligned to its size, rounded up to a power of two.
const Type* Types::internPlain(Type type) {
  const std::int64_t stored = std::max<std::int64_t>((type.bits + 7) / 8, 1);
  type.alignment = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(stored));
  if (type.is(Type::Kind::Integer)) type.alignment = std::min<std::int64_t>(type.alignment, 8);
  type.bytes = paddedTo(stored, type.alignment);
  return intern(type);
}

const Type* Types::integer(std::int64_t bits) {
  return internPlain({.kind = Type::Kind::Integer, .bits = bits});
}

const Type* Types::real(Scalar format) {
  return internPlain({.kind = Type::Kind::Float, .bits = bitsOf(format), .format = format});
}

const Type* Types::pointer(int space) {
  constexpr int kBits[] = {64, 64, 32, 32, 64, 32, 32, 160, 128, 192};
  return internPlain({.kind = Type::Kind::Pointer,
                      .bits = space < std::ssize(kBits) ? kBits[space] : 64,
                      .space = space});
}

const Type* Types::vector(const Type* element, std::int64_t count) {
  return internPlain({.kind = Type::Kind::Vector,
                      .bits = count * element->bits,
                      .count = count,
                      .parts = {element}});
}

const Type* Types::array(const Type* element, std::int64_t count) {
  const bool huge = element->bytes != 0 && count > Type::kHuge / element->bytes;
  const std::int64_t bytes = huge ? Type::kHuge : count * element->bytes;
  return intern({.kind = Type::Kind::Array,
                 .bits = 8 * bytes,
                 .bytes = bytes,
                 .alignment = element->alignment,
                 .count = count,
                 .parts = {element}});
}

const Type* Types::structure(std::vector<const Type*> fields, bool packed) {
  Type type{.kind = Type::Kind::Struct, .count = std::ssize(fields), .packed = packed};
  for (const Type* field : fields) {
    const std::int64_t alignment = packed ? 1 : field->alignment;
    type.alignment = std::max(type.alignment, alignment);
    type.offsets.push_back(paddedTo(type.bytes, alignment));
    type.bytes = type.offsets.back() + field->bytes;
  }
  type.bytes = paddedTo(type.bytes, type.alignment);
  type.bits = 8 * type.bytes;
  type.parts = std::move(fields);
  return intern(type);
}

}  // namespace layoutcheck::program::llvm
