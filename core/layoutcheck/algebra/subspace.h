// Subspaces of GF(2)^64, and the elimination behind them.
//
//   Subspace rows{0b011, 0b110};
//   rows.contains(0b101);                         // true: 0b011 ^ 0b110
//   intersection(rows, Subspace{0b101}).basis();  // {0b101}
//   rows.complement(3).basis();                   // {0b001}
#pragma once

#include <layoutcheck/algebra/bits.h>
#include <layoutcheck/support/inline_vector.h>

#include <array>
#include <initializer_list>
#include <optional>
#include <span>

namespace layoutcheck {

using Words = InlineVector<Word, 20>;

class Subspace {
 public:
  Subspace() = default;
  /// The span of `vectors`, which need not be independent.
  explicit Subspace(std::span<const Word> vectors);
  Subspace(std::initializer_list<Word> vectors)
      : Subspace(std::span<const Word>(vectors.begin(), vectors.size())) {}
  /// All vectors of `bits` bits.
  static Subspace whole(int bits);

  /// Adds a vector to the span. False if it was there already.
  bool insert(Word vector);
  /// The smallest vector that differs from `vector` by a member.
  Word reduce(Word vector) const;
  bool contains(Word vector) const { return reduce(vector) == 0; }
  bool contains(const Subspace& other) const;
  int dimension() const { return static_cast<int>(basis_.size()); }
  /// The one reduced echelon basis, in ascending order.
  const Words& basis() const { return basis_; }

  /// A C with (*this + C) == whole(bits) and no overlap, spanned by single bits.
  Subspace complement(int bits) const { return complementIn(whole(bits)); }
  /// A C inside `outer` with (*this + C) == (*this + outer) and no overlap with *this.
  Subspace complementIn(const Subspace& outer) const;

  friend bool operator==(const Subspace&, const Subspace&) = default;

 private:
  Words basis_;
};

Subspace operator+(Subspace a, const Subspace& b);
Subspace intersection(const Subspace& a, const Subspace& b);

/// Solves M x = y for a matrix of up to 64 columns.
class LinearSolver {
 public:
  explicit LinearSolver(std::span<const Word> columns);

  /// The smallest x with combine(columns, x) == target, if there is any.
  std::optional<Word> solve(Word target) const {
    Word selector = 0;
    return eliminate(target, selector) == 0 ? std::optional(selector) : std::nullopt;
  }
  int rank() const { return std::popcount(pivots_); }
  /// Bit i is set if column i is a sum of earlier columns.
  Word freeColumns() const { return free_; }
  /// The x with M x = 0.
  Subspace kernel() const;

 private:
  // Clears leading bits while there is a row for them, and returns what is left.
  Word eliminate(Word vector, Word& selector) const {
    while (vector != 0) {
      const int top = 63 - std::countl_zero(vector);
      if ((pivots_ >> top & 1) == 0) break;
      vector ^= rows_[top];
      selector ^= selectors_[top];
    }
    return vector;
  }

  Word pivots_ = 0;
  Word free_ = 0;
  // By leading bit, and set only where pivots_ says so.
  std::array<Word, kWordBits> rows_;
  std::array<Word, kWordBits> selectors_;
  Words kernel_;
};

}  // namespace layoutcheck
