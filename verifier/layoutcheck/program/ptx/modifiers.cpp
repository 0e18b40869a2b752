#include <layoutcheck/program/ptx/modifiers.h>

#include <algorithm>

namespace layoutcheck::program::ptx {

std::optional<Type> findType(std::string_view name) {
  using enum Scalar;
  static constexpr std::pair<std::string_view, Type> kTypes[] = {
      {"b32", {U32}},        {"s32", {S32}},        {"u32", {U32}},        {"f32", {F32}},
      {"b64", {U64}},        {"s64", {S64}},        {"u64", {U64}},        {"f64", {F64}},
      {"b16", {U16}},        {"s16", {S16}},        {"u16", {U16}},        {"f16", {F16}},
      {"b8", {U8}},          {"s8", {S8}},          {"u8", {U8}},          {"bf16", {BF16}},
      {"pred", {U1}},        {"b1", {U1}},          {"s4", {S4}},          {"u4", {U4}},
      {"tf32", {TF32}},      {"e4m3", {E4M3}},      {"e5m2", {E5M2}},      {"b128", {U64, 2}},
      {"f16x2", {F16, 2}},   {"bf16x2", {BF16, 2}}, {"s16x2", {S16, 2}},   {"u16x2", {U16, 2}},
      {"e4m3x2", {E4M3, 2}}, {"e5m2x2", {E5M2, 2}}, {"f32x2", {F32, 2}},   {"e2m1", {E2M1}},
      {"e2m3", {E2M3}},      {"e3m2", {E3M2}},      {"ue8m0", {E8M0}},     {"ue4m3", {UE4M3}},
      {"e2m1x2", {E2M1, 2}}, {"e2m3x2", {E2M3, 2}}, {"e3m2x2", {E3M2, 2}}, {"ue8m0x2", {E8M0, 2}}};
  for (const auto& [spelling, type] : kTypes)
    if (spelling == name) return type;
  return std::nullopt;
}

Modifiers::Modifiers(std::string_view opcode) : mnemonic_(opcode.substr(0, opcode.find('.'))) {
  for (opcode.remove_prefix(mnemonic_.size()); !opcode.empty();) {
    words_.push_back(opcode.substr(1, opcode.find('.', 1) - 1));
    opcode.remove_prefix(words_.back().size() + 1);
  }
}

bool Modifiers::take(std::string_view word) {
  const auto found = std::ranges::find(words_, word);
  if (found == words_.end()) return false;
  words_.erase(found);
  return true;
}

void Modifiers::require(std::string_view word) {
  if (!take(word)) throw Unmodelled{};
}

std::string_view Modifiers::takeAny(std::initializer_list<std::string_view> words) {
  for (const std::string_view word : words)
    if (take(word)) return word;
  return {};
}

Type Modifiers::type() {
  for (const std::string_view word : words_)
    if (const std::optional<Type> found = findType(word)) {
      take(word);
      return *found;
    }
  throw Unmodelled{};
}

bool Modifiers::hasType() const {
  return std::ranges::any_of(words_,
                             [](std::string_view word) { return findType(word).has_value(); });
}

Scalar Modifiers::scalar() {
  const Type found = type();
  if (found.count != 1) throw Unmodelled{};
  return found.scalar;
}

Scalar Modifiers::integer() {
  const Scalar found = scalar();
  if (isFloat(found) || bitsOf(found) < 16) throw Unmodelled{};
  return found;
}

int Modifiers::vector() { return choose<int>({{"v2", 2}, {"v4", 4}, {"v8", 8}}).value_or(1); }

Space Modifiers::space() {
  using enum Space;
  static constexpr std::pair<std::string_view, Space> kSpaces[] = {
      {"global", Global},           {"shared", Shared},   {"shared::cta", Shared},
      {"shared::cluster", Cluster}, {"local", Local},     {"const", Constant},
      {"param::entry", Parameter},  {"param", Parameter}, {"param::func", Local}};
  for (const std::string_view word : words_)
    for (const auto& [spelling, found] : kSpaces)
      if (word == spelling) {
        take(word);
        return found;
      }
  return Generic;
}

std::optional<Ordering> Modifiers::ordering() {
  using enum Ordering;
  return choose<Ordering>({{"weak", Weak},
                           {"volatile", Volatile},
                           {"relaxed", Relaxed},
                           {"acquire", Acquire},
                           {"release", Release},
                           {"acq_rel", AcquireRelease}});
}

std::optional<Scope> Modifiers::scope() {
  using enum Scope;
  return choose<Scope>({{"cta", Block}, {"cluster", Cluster}, {"gpu", Device}, {"sys", Device}});
}

bool Modifiers::cacheHints() {
  takeAny({"ca", "cg", "cs", "cv", "wb", "wt"});
  takeAny({"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last",
           "L1::no_allocate"});
  takeAny({"L2::evict_normal", "L2::evict_first", "L2::evict_last"});
  takeAny({"L2::64B", "L2::128B", "L2::256B"});
  return take("L2::cache_hint");
}

}  // namespace layoutcheck::program::ptx
