#include <layoutcheck/algebra/subspace.h>

#include <layoutcheck/support/error.h>

#include <algorithm>

namespace layoutcheck {

Subspace::Subspace(std::span<const Word> vectors) {
  for (const Word vector : vectors) insert(vector);
}

Subspace Subspace::whole(int bits) {
  if (bits < 0 || bits > kWordBits) throw Error("a vector has 0 to 64 bits");
  Subspace space;
  for (int bit = 0; bit < bits; ++bit) space.basis_.push_back(Word{1} << bit);
  return space;
}

bool Subspace::insert(Word vector) {
  vector = reduce(vector);
  if (vector == 0) return false;
  for (Word& member : basis_) member = std::min(member, member ^ vector);
  basis_.push_back(vector);
  Word* last = basis_.end() - 1;
  std::rotate(std::lower_bound(basis_.begin(), last, vector), last, basis_.end());
  return true;
}

Word Subspace::reduce(Word vector) const {
  // XOR makes the vector smaller exactly when it clears the member's leading bit.
  for (const Word member : basis_) vector = std::min(vector, vector ^ member);
  return vector;
}

bool Subspace::contains(const Subspace& other) const {
  return std::all_of(other.basis_.begin(), other.basis_.end(),
                     [&](Word vector) { return contains(vector); });
}

Subspace Subspace::complementIn(const Subspace& outer) const {
  Subspace covered = *this;
  Subspace rest;
  for (const Word vector : outer.basis_) {
    if (covered.insert(vector)) rest.insert(vector);
  }
  return rest;
}

Subspace operator+(Subspace a, const Subspace& b) {
  for (const Word vector : b.basis()) a.insert(vector);
  return a;
}

Subspace intersection(const Subspace& a, const Subspace& b) {
  // reduce() is linear, and its kernel is b.
  Words remainders;
  for (const Word vector : a.basis()) remainders.push_back(b.reduce(vector));
  const Subspace selectors = LinearSolver(remainders).kernel();
  Subspace both;
  for (const Word selector : selectors.basis()) both.insert(combine(a.basis(), selector));
  return both;
}

LinearSolver::LinearSolver(std::span<const Word> columns) {
  if (columns.size() > kWordBits) throw Error("a matrix has at most 64 columns");
  for (std::size_t index = 0; index < columns.size(); ++index) {
    Word selector = Word{1} << index;
    const Word rest = eliminate(columns[index], selector);
    if (rest == 0) {
      free_ |= Word{1} << index;
      kernel_.push_back(selector);
      continue;
    }
    const int top = 63 - std::countl_zero(rest);
    pivots_ |= Word{1} << top;
    rows_[top] = rest;
    selectors_[top] = selector;
  }
}

Subspace LinearSolver::kernel() const { return Subspace(kernel_); }

}  // namespace layoutcheck
