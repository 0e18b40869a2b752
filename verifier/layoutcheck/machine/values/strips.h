// A strip is an id for each row of a tile, or for each of its columns: the vectors of one operand,
// or the lists that the accumulators have met so far.
//
// Equal strips have equal ids. So a tile of accumulators is two ids, and the many instructions
// that multiply one fragment with others extend its lists only once.
#pragma once

#include <layoutcheck/tensors/store.h>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace layoutcheck::machine {

/// Never 0.
using StripId = std::uint32_t;

class Strips {
 public:
  static constexpr std::uint32_t kUnknownTerms = ~std::uint32_t{0};

  Strips() { clear(); }
  void clear();
  std::size_t bytesUsed() const { return (words_.size() + table_.size()) * sizeof(std::uint32_t); }

  /// `terms` is how many products each of its lists stands for, where that is known.
  StripId intern(std::span<const std::uint32_t> ids, std::uint32_t terms = kUnknownTerms);
  StripId emptyLists(int lines);
  /// It lasts until the next strip is made.
  std::span<const std::uint32_t> operator[](StripId strip) const {
    return {&words_[strip], words_[strip - kSizeAt]};
  }
  std::uint32_t termsOf(StripId lists) const { return words_[lists - kTermsAt]; }

  /// Each list, and then its line's vector of `length` elements.
  StripId extend(tensors::Store& store, StripId lists, StripId vectors, int length) {
    Extension& known =
        extensions_[(lists * 0x9e3779b1U + vectors * 0x85ebca6bU) >> (32 - kCacheBits)];
    if (known.lists != lists || known.vectors != vectors)
      known = {lists, vectors, extendAnew(store, lists, vectors, length)};
    return known.result;
  }

 private:
  // What stands before a strip's first id, by how far.
  static constexpr int kSizeAt = 1;
  static constexpr int kTermsAt = 2;
  static constexpr int kHashAt = 3;
  static constexpr int kCacheBits = 8;

  struct Extension {
    StripId lists = 0;
    StripId vectors = 0;
    StripId result = 0;
  };

  StripId extendAnew(tensors::Store& store, StripId lists, StripId vectors, int length);
  void growTable();

  std::vector<std::uint32_t> words_;
  std::vector<StripId> table_;  ///< open addressing
  std::size_t count_ = 0;
  std::array<Extension, 1 << kCacheBits> extensions_;
  std::vector<std::uint32_t> scratch_;
};

}  // namespace layoutcheck::machine
