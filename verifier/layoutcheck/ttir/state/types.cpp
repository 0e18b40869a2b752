#include <layoutcheck/ttir/state/types.h>

#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <numeric>

namespace layoutcheck::ttir {
namespace {

/// Triton allows 2^20, and a pipeline allocates several such.
constexpr std::int64_t kMostElements = std::int64_t{1} << 24;

std::optional<Scalar> scalarNamed(std::string_view name) {
  using enum Scalar;
  constexpr std::pair<std::string_view, Scalar> kNames[] = {{"i1", U1},
                                                            {"i8", U8},
                                                            {"i16", U16},
                                                            {"i32", U32},
                                                            {"i64", U64},
                                                            {"index", U64},
                                                            {"f16", F16},
                                                            {"bf16", BF16},
                                                            {"f32", F32},
                                                            {"f64", F64},
                                                            {"f8E5M2", E5M2},
                                                            {"f8E4M3FN", E4M3},
                                                            {"f8E8M0FNU", E8M0},
                                                            {"f8E5M2FNUZ", E5M2Fnuz},
                                                            {"f8E4M3FNUZ", E4M3Fnuz}};
  if (name.starts_with("si") || name.starts_with("ui")) name.remove_prefix(1);
  for (const auto& [spelling, type] : kNames)
    if (spelling == name) return type;
  return std::nullopt;
}

bool takePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

Type parseType(std::string_view text, Vendor vendor) {
  Type type{.kind = Type::Kind::Tensor, .text = text};
  // A dialect's own types may lack their names.
  const bool nameless = text.starts_with('<');
  if (takePrefix(text, "!tt.ptr<tensor<") || takePrefix(text, "<tensor<") ||
      takePrefix(text, "!tt.tensordesc<")) {
    type.kind = Type::Kind::Window;
  } else if (takePrefix(text, "!ttg.memdesc<") || takePrefix(text, "!tt.memdesc<") ||
             (nameless && text.size() > 1 && text[1] <= '9' && takePrefix(text, "<"))) {
    type.kind = Type::Kind::Memory;
  }
  takePrefix(text, "tensor<");
  for (std::int64_t size = 0, all = 1;;) {
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), size);
    if (failure != std::errc()) break;
    if (size < 1 || size > kMostElements / all)
      throw Undecided{fmt::format("The type {} has no elements, or too many.", type.text)};
    all *= size;
    type.shape.push_back(size);
    text.remove_prefix(std::min<std::size_t>(end + 1 - text.data(), text.size()));
  }
  const bool pointer = takePrefix(text, "!tt.ptr<") || takePrefix(text, "<");
  type.isSigned = !text.starts_with("ui");
  std::optional<Scalar> scalar = scalarNamed(text.substr(0, text.find_first_of(",> ")));
  if (!scalar) return {.text = type.text};
  if (scalar == Scalar::E4M3Fnuz && vendor == Vendor::Nvidia) scalar = Scalar::E4M3;
  type.element = pointer ? Element{Scalar::U64, scalar} : Element{*scalar};
  return type;
}

std::int64_t sizeOf(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
}

Shape stridesOf(const Shape& shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::int64_t{1},
                      std::multiplies{});
  return strides;
}

Scalar integerType(int bits, bool isSigned) {
  using enum Scalar;
  switch (bits) {
    case 1: return U1;
    case 8: return isSigned ? S8 : U8;
    case 16: return isSigned ? S16 : U16;
    case 32: return isSigned ? S32 : U32;
    default: return isSigned ? S64 : U64;
  }
}

std::vector<std::int64_t> integersIn(std::string_view text) {
  if (text.starts_with("array<")) text.remove_prefix(std::min(text.find(':'), text.size() - 1) + 1);
  text = text.substr(0, text.find(':'));
  std::vector<std::int64_t> integers;
  for (const char *at = text.data(), *end = at + text.size(); at < end;) {
    std::int64_t integer = 0;
    const auto [next, failure] = std::from_chars(at, end, integer);
    if (failure == std::errc()) integers.push_back(integer);
    at = std::max(next, at + 1);
  }
  return integers;
}

}  // namespace layoutcheck::ttir
