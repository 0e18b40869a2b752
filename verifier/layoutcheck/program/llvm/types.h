// LLVM's types, with the sizes that they have on AMD's GPUs.
#pragma once

#include <layoutcheck/program/scalar.h>

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

namespace layoutcheck::program::llvm {

/// AMDGPU's address spaces.
enum AddressSpace : int {
  kFlat = 0,
  kGlobal = 1,
  kLds = 3,
  kConstant = 4,
  kPrivate = 5,
  kResource = 8,
};

/// Equal types are one object.
struct Type {
  /// `Other` is void, a label, a function, or anything else that no register holds.
  enum class Kind : std::uint8_t { Other, Integer, Float, Pointer, Vector, Array, Struct };
  /// Sizes stop growing here, so that none overflows.
  static constexpr std::int64_t kHuge = std::int64_t{1} << 40;

  Kind kind = Kind::Other;
  std::int64_t bits = 0;   ///< of a value. An array or a struct has its padding there too.
  std::int64_t bytes = 0;  ///< from one to the next in memory
  std::int64_t alignment = 1;
  Scalar format = Scalar::F32;  ///< of a Float
  int space = kFlat;            ///< of a Pointer
  std::int64_t count = 1;       ///< of elements or fields
  bool packed = false;
  /// The element of a vector or an array, or the fields of a struct.
  std::vector<const Type*> parts = {};
  std::vector<std::int64_t> offsets = {};  ///< of the fields, in bytes

  bool is(Kind other) const { return kind == other; }
  bool isAggregate() const { return kind >= Kind::Array; }
  /// Of a vector. Any other type is its own only element.
  const Type& element() const { return is(Kind::Vector) ? *parts[0] : *this; }
  int elements() const { return is(Kind::Vector) ? static_cast<int>(count) : 1; }
  /// Of a vector, an array or a struct.
  const Type& part(std::int64_t index) const { return *parts[is(Kind::Struct) ? index : 0]; }
  std::int64_t bitOf(std::int64_t index) const;
  /// "<4 x half>". An aggregate is only named as one.
  std::string text() const;
};

class Types {
 public:
  const Type* other() { return intern({}); }
  const Type* integer(std::int64_t bits);
  const Type* real(Scalar format);
  const Type* pointer(int space);
  const Type* vector(const Type* element, std::int64_t count);
  const Type* array(const Type* element, std::int64_t count);
  const Type* structure(std::vector<const Type*> fields, bool packed);
  /// `element`, or a vector of it if `shape` is a vector.
  const Type* shapedAs(const Type& shape, const Type* element) {
    return shape.is(Type::Kind::Vector) ? vector(element, shape.count) : element;
  }

 private:
  const Type* internPlain(Type type);
  const Type* intern(const Type& type);

  std::map<std::tuple<Type::Kind, std::int64_t, Scalar, int, std::int64_t, bool,
                      std::vector<const Type*>>,
           Type>
      types_;
};

}  // namespace layoutcheck::program::llvm
