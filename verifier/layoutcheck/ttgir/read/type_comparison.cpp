// Whether two types are one, and how they differ.
#include <fmt/format.h>
#include <layoutcheck/transforms/transformed.h>
#include <layoutcheck/ttgir/read/types.h>

namespace layoutcheck::ttgir {
namespace {

std::string cutShort(const std::string& text, std::size_t longest) {
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

bool haveOneEncoding(const Type& one, const Type& other) {
  if (one.encoding && other.encoding) return one.encoding == other.encoding;
  return one.encodingText == other.encodingText;
}

}  // namespace

const Type& Type::untold() {
  static const Type kType{.kind = Kind::Untold, .state = State::Open};
  return kType;
}

const Type& Type::untoldPlain() {
  static const Type kType{.kind = Kind::Untold};
  return kType;
}

const Type& Type::someScalar() {
  static const Type kType;
  return kType;
}

std::string Type::brief() const {
  constexpr std::size_t kLongest = 100;
  return cutShort(text, kLongest);
}

std::string_view kindName(Type::Kind kind) {
  switch (kind) {
    case Type::Kind::Tensor: return "a tensor";
    case Type::Kind::Memory: return "a memory descriptor";
    case Type::Kind::Descriptor: return "a tensor descriptor";
    case Type::Kind::Ring: return "an aref";
    case Type::Kind::Other: return "a scalar";
    case Type::Kind::Untold: break;
  }
  return "without an encoding";
}

bool mayBeLaidOutAlike(const Type& one, const Type& other) {
  if (&one == &other || &one == &Type::untold() || &other == &Type::untold()) return true;
  if (one.isUntold() || other.isUntold()) return !one.hasEncoding() && !other.hasEncoding();
  return one.kind == other.kind && one.im2col == other.im2col && one.shape == other.shape &&
         one.allocation == other.allocation && haveOneEncoding(one, other);
}

bool mayBeSame(const Type& one, const Type& other) {
  return mayBeLaidOutAlike(one, other) && (other.element.empty() || one.mayHold(other.element)) &&
         (one.isMutable == other.isMutable || one.isUntold() || other.isUntold());
}

std::string differenceOf(const Type& one, const Type& other, std::string_view inOne,
                         std::string_view inOther) {
  const auto say = [&](std::string_view what, auto describe) {
    return fmt::format("{} {} {}, but {} {}", what, describe(one), inOne, describe(other), inOther);
  };
  if (one.kind != other.kind) return say("the type is", [](auto& t) { return kindName(t.kind); });
  if (one.im2col != other.im2col) {
    return say("the descriptor is", [](auto& t) { return t.im2col ? "im2col" : "tiled"; });
  }
  if (one.shape != other.shape)
    return say("the shape is", [](auto& t) { return shapeText(t.shape); });
  if (!haveOneEncoding(one, other)) {
    return say("the encoding is", [](const Type& type) {
      constexpr std::size_t kLongest = 250;
      return type.encodingText.empty() ? "missing" : cutShort(type.encodingText, kLongest);
    });
  }
  if (one.allocation != other.allocation) {
    return say("the allocation is", [](auto& t) { return shapeText(t.allocation); });
  }
  if (one.isMutable != other.isMutable) {
    return say("the buffer is", [](auto& t) { return t.isMutable ? "mutable" : "not mutable"; });
  }
  return say("the element type is", [](auto& t) { return t.element; });
}

}  // namespace layoutcheck::ttgir
