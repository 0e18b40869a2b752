#include <layoutcheck/machine/values/strips.h>

#include <algorithm>
#include <bit>

namespace layoutcheck::machine {

void Strips::clear() {
  if (!table_.empty() && count_ == 0) return;
  words_.clear();
  table_.assign(std::max<std::size_t>(table_.size(), 256), 0);
  count_ = 0;
  extensions_.fill({});
}

void Strips::growTable() {
  std::vector<StripId> larger(4 * table_.size());
  for (const StripId strip : table_) {
    if (strip == 0) continue;
    std::size_t at = words_[strip - kHashAt];
    while (larger[at & (larger.size() - 1)] != 0) ++at;
    larger[at & (larger.size() - 1)] = strip;
  }
  table_ = std::move(larger);
}

StripId Strips::intern(std::span<const std::uint32_t> ids, std::uint32_t terms) {
  std::uint64_t mixed = ids.size();
  for (const std::uint32_t id : ids) mixed = std::rotl(mixed, 23) + id * 0x9e3779b97f4a7c15;
  const auto hash = static_cast<std::uint32_t>(mixed * 0xff51afd7ed558ccd >> 32);
  if (2 * count_ >= table_.size()) growTable();
  for (std::size_t at = hash;; ++at) {
    StripId& strip = table_[at & (table_.size() - 1)];
    if (strip == 0) {
      words_.insert(words_.end(), {hash, terms, static_cast<std::uint32_t>(ids.size())});
      strip = words_.size();
      words_.insert(words_.end(), ids.begin(), ids.end());
      ++count_;
      return strip;
    }
    if (words_[strip - kHashAt] == hash && std::ranges::equal((*this)[strip], ids)) return strip;
  }
}

StripId Strips::emptyLists(int lines) {
  scratch_.assign(lines, 0);
  return intern(scratch_, 0);
}

StripId Strips::extendAnew(tensors::Store& store, StripId lists, StripId vectors, int length) {
  scratch_.resize((*this)[lists].size());
  for (std::size_t i = 0; i < scratch_.size(); ++i)
    scratch_[i] = store.extend(words_[lists + i], words_[vectors + i]);
  return intern(scratch_,
                std::min<std::uint64_t>(std::uint64_t{termsOf(lists)} + length, kUnknownTerms));
}

}  // namespace layoutcheck::machine
