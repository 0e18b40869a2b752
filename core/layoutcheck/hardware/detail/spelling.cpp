#include <layoutcheck/hardware/detail/spelling.h>

#include <layoutcheck/hardware/detail/families.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace layoutcheck::hardware {
namespace {

std::vector<std::string> sortedWords(std::string name) {
  std::replace(name.begin(), name.end(), '_', '.');
  const std::vector<std::string_view> parts = splitAtDots(name);
  std::vector<std::string> words(parts.begin(), parts.end());
  std::sort(words.begin(), words.end());
  return words;
}

std::string_view withoutToolPrefix(std::string_view name) {
  for (const std::string_view prefix : {"llvm.amdgcn.", "llvm.nvvm.", "rocdl.", "nvvm.",
                                        "__builtin_amdgcn_", "int_amdgcn_", "v_", "__"})
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  return name;
}

/// 8 for "v8f32", and 0 for what is no LLVM vector type.
int vectorLength(std::string_view token) {
  int length = 0;
  if (token.starts_with('v'))
    std::from_chars(token.data() + 1, token.data() + token.size(), length);
  return length;
}

/// Blackwell's qualifiers stand anywhere, and the size of a scale's block has three spellings. So
/// they go to the end, in order, and only a block of 16 is kept: 32 is the default.
void gatherKindQualifiers(std::vector<std::string_view>& tokens) {
  const auto has = [&](std::string_view word) { return std::ranges::count(tokens, word) > 0; };
  const std::string_view usualCount = has("kind::mxf8f6f4") ? "scale_vec::1x" : "scale_vec::2x";
  std::ranges::replace(tokens, std::string_view("scale_vec::4x"), std::string_view("block16"));
  if (has("block_scale"))
    std::erase_if(
        tokens, [&](std::string_view token) { return token == usualCount || token == "block32"; });
  const std::array<std::string_view, 2> inLlvm{"scale", has("mxf8f6f4") ? "1x" : "2x"};
  const auto found = std::search(tokens.begin(), tokens.end(), inLlvm.begin(), inLlvm.end());
  if (found != tokens.end()) tokens.erase(found, found + 2);
  const auto rest = std::stable_partition(tokens.begin(), tokens.end(), [](std::string_view token) {
    return !token.starts_with("kind::") && !token.starts_with("cta_group::") &&
           !hasWord("block_scale block16 ws", token);
  });
  std::sort(rest, tokens.end());
}

/// PTX qualifiers that change no layout, or that nearly every instruction must have.
void dropIdleQualifiers(std::vector<std::string_view>& tokens) {
  std::replace(tokens.begin(), tokens.end(), std::string_view("sp::ordered_metadata"),
               std::string_view("sp"));
  std::erase_if(tokens, [](std::string_view token) {
    return token.starts_with("collector::") ||
           hasWord(
               "sync aligned mma_async shared shared::cta satfinite rn rz rm rp ordered "
               "metadata p0 p3",
               token);
  });
  constexpr std::array<std::string_view, 2> kUsualOrder{"row", "col"};
  const auto order =
      std::search(tokens.begin(), tokens.end(), kUsualOrder.begin(), kUsualOrder.end());
  if (order != tokens.end()) tokens.erase(order, order + 2);
  // The qualifiers of a copy come in any order.
  if (!tokens.empty() && tokens.front().ends_with("matrix"))
    std::sort(tokens.begin() + 1, tokens.end());
}

std::vector<std::string> spellingsOf(const CatalogEntry& entry) {
  if (entry.target.vendor() == Vendor::Amd) return amdSpellings(entry);
  const ToolNames names = nvidiaToolNames(entry);
  return {entry.name, names.opcode, names.intrinsic};
}

}  // namespace

std::vector<std::string_view> splitAtDots(std::string_view text) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find('.', start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::string lowerCase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower)
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  return lower;
}

bool hasWord(std::string_view words, std::string_view word) {
  while (!words.empty()) {
    const std::string_view first = words.substr(0, words.find(' '));
    if (first == word) return true;
    words.remove_prefix(std::min(first.size() + 1, words.size()));
  }
  return false;
}

InstructionName::InstructionName(std::string_view text) {
  const std::string lower = lowerCase(text);
  std::vector<std::string_view> tokens = splitAtDots(withoutToolPrefix(lower));

  const auto overload = std::find_if(tokens.begin(), tokens.end(), vectorLength);
  for (auto token = overload; token != tokens.end(); ++token)
    vectorLengths_.push_back(vectorLength(*token));
  tokens.erase(overload, tokens.end());

  dropIdleQualifiers(tokens);
  gatherKindQualifiers(tokens);
  key_ = plain_ = fmt::to_string(fmt::join(tokens, "."));
  std::erase_if(key_, [](char letter) { return letter == '.' || letter == '_'; });
}

bool InstructionName::sharesWordsWith(const InstructionName& other) const {
  const std::vector<std::string> ours = sortedWords(plain_);
  const std::vector<std::string> theirs = sortedWords(other.plain_);
  return std::includes(ours.begin(), ours.end(), theirs.begin(), theirs.end()) ||
         std::includes(theirs.begin(), theirs.end(), ours.begin(), ours.end());
}

std::optional<Family> InstructionName::family() const {
  constexpr auto kStems = std::to_array<std::pair<std::string_view, Family>>({
      {"mfma", Family::Mfma},
      {"smfmac", Family::Mfma},
      {"wmma", Family::Wmma},
      {"swmmac", Family::Wmma},
      {"dsread", Family::DsTranspose},
      {"dsload", Family::DsTranspose},
      {"globalloadtr", Family::GlobalTranspose},
      {"globalloadlds", Family::LoadToLds},
      {"sdot4", Family::Dot},
      {"sudot4", Family::Dot},
      {"dot4", Family::Dot},
      {"dp4a", Family::Dot},
      {"idp4a", Family::Dot},
      {"mma", Family::Mma},
      {"wgmmasmem", Family::SharedAtom},
      {"wgmma", Family::Wgmma},
      {"tcgen05smem", Family::SharedAtom},
      {"tcgen05mma", Family::TensorMma},
      {"tcgen05ld", Family::TensorLoad},
      {"tcgen05st", Family::TensorStore},
      {"tcgen05cp", Family::TensorCopy},
      {"ldmatrix", Family::Ldmatrix},
      {"stmatrix", Family::Stmatrix},
      {"movmatrix", Family::Movmatrix},
  });
  for (const auto& [stem, family] : kStems)
    if (key_.starts_with(stem)) return family;
  return std::nullopt;
}

std::optional<int> InstructionName::n() const {
  for (const std::string_view token : splitAtDots(plain_)) {
    const std::size_t at = token.find('n');
    int n = 0;
    if (token.starts_with('m') && at != std::string_view::npos &&
        std::from_chars(token.data() + at + 1, token.data() + token.size(), n).ec == std::errc())
      return n;
  }
  return std::nullopt;
}

bool InstructionName::mayName(const CatalogEntry& entry) const {
  const auto has = [this](std::string_view part) { return key_.find(part) != std::string::npos; };
  if (entry.kind != ProductKind::None &&
      !(has(kindName(entry.kind)) && has(ptxTypeName(entry.aType)) &&
        has(ptxTypeName(entry.bType))))
    return false;
  return !entry.multiplies() || entry.family == Family::Dot || has(shapeName(entry));
}

bool InstructionName::names(const CatalogEntry& entry) const {
  if (!mayName(entry)) return false;
  const std::vector<std::string> spellings = spellingsOf(entry);
  return overloadFits(entry) &&
         std::any_of(spellings.begin(), spellings.end(), [this](const std::string& spelling) {
           return InstructionName(spelling).key_ == key_;
         });
}

bool InstructionName::overloadFits(const CatalogEntry& entry) const {
  if (vectorLengths_.empty()) return true;
  if (entry.family == Family::DsTranspose || entry.family == Family::GlobalTranspose) {
    // The result is a vector of 16-bit elements, or else of words.
    const int bits = bitWidth(entry.aType);
    return vectorLengths_[0] * (bits == 16 ? 16 : 32) == entry.m * entry.n * bits / entry.lanes;
  }
  if (entry.family == Family::Wmma && entry.mixedFormats) {
    // After the result come A and B, of whose formats each bit takes two registers.
    return vectorLengths_.size() == 3 && vectorLengths_[1] >= 2 * bitWidth(entry.aType) &&
           vectorLengths_[2] >= 2 * bitWidth(entry.bType);
  }
  if (entry.family == Family::Wmma) {
    // The result's length tells the wave size. RDNA3 counts both halves of a padded register.
    const int padding = entry.target.version == 3 ? 32 / bitWidth(entry.dType) : 1;
    return vectorLengths_[0] == entry.m * entry.n / entry.lanes * padding;
  }
  // A lane's 32 elements take as many registers as one has bits, and a longer vector is allowed.
  return entry.mixedFormats && vectorLengths_.size() == 2 &&
         vectorLengths_[0] >= bitWidth(entry.aType) && vectorLengths_[1] >= bitWidth(entry.bType);
}

}  // namespace layoutcheck::hardware
