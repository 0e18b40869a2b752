// Non-negative least squares, by Lawson and Hanson's active set. It takes in one inequality at a
// time, so the sum stays short, and zeros on the right-hand side do not stall it as they would the
// simplex method.
#include <layoutcheck/engines/polynomials/contradiction.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

namespace layoutcheck::engines {
namespace {

using Real = double;
using Vector = std::vector<Real>;

constexpr int kMostSteps = 300;
constexpr Real kSolved = 1e-10;
constexpr Real kLeastSlope = 1e-8;

Real dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), Real{0});
}

/// An inequality with a variable that no other can cancel is in no such sum.
std::vector<std::size_t> cancellable(const std::vector<Inequality>& all) {
  std::vector<std::size_t> kept(all.size());
  std::iota(kept.begin(), kept.end(), 0);
  std::vector<int> signs;
  for (std::size_t dropped = 1; dropped > 0;) {
    std::ranges::fill(signs, 0);
    for (const std::size_t index : kept) {
      for (const auto& [variable, coefficient] : all[index].terms) {
        if (variable >= std::ssize(signs)) signs.resize(variable + 1);
        signs[variable] |= coefficient > 0 ? 1 : 2;
      }
    }
    dropped = std::erase_if(kept, [&](std::size_t index) {
      return std::ranges::any_of(all[index].terms, [&](const auto& term) {
        return term.first != 0 && signs[term.first] != 3;
      });
    });
  }
  return kept;
}

class LeastSquares {
 public:
  explicit LeastSquares(const std::vector<Inequality>& all) {
    std::map<int, int> rowOf{{0, 0}};
    for (const std::size_t index : cancellable(all)) {
      Column& column = columns_.emplace_back(Column{index, all[index]});
      Real norm = 0;
      for (const auto& term : column.scaled.terms) norm += term.second * term.second;
      for (auto& [variable, coefficient] : column.scaled.terms) {
        variable = rowOf.try_emplace(variable, int(rowOf.size())).first->second;
        coefficient /= std::sqrt(norm);
      }
    }
    residual_.resize(rowOf.size());
    residual_[0] = -1;
  }

  std::vector<std::size_t> solve() {
    for (int step = 0; step < kMostSteps; ++step) {
      const Real distance = std::sqrt(dot(residual_, residual_));
      if (distance < kSolved) return support();
      Column* best = steepest(distance);
      if (!best) break;
      if (!append(*best)) continue;
      active_.push_back(best);
      fit();
    }
    return {};
  }

 private:
  struct Column {
    std::size_t index = 0;
    Inequality scaled;
    Real weight = 0;
    bool isBarred = false;
  };

  std::vector<std::size_t> support() const {
    Real largest = 0;
    for (const Column* column : active_) largest = std::max(largest, column->weight);
    std::vector<std::size_t> indices;
    for (const Column* column : active_)
      if (column->weight > kSolved * largest) indices.push_back(column->index);
    return indices;
  }

  Column* steepest(Real distance) {
    Column* best = nullptr;
    Real bestScore = 0;
    for (Column& column : columns_) {
      if (column.weight > 0 || column.isBarred) continue;
      Real slope = 0;
      for (const auto& [row, coefficient] : column.scaled.terms)
        slope += coefficient * residual_[row];
      const Real score = slope * column.scaled.preference;
      if (slope <= kLeastSlope * distance || score <= bestScore) continue;
      best = &column;
      bestScore = score;
    }
    return best;
  }

  /// Extends the QR factors. False if the column depends on those that they have.
  bool append(Column& column) {
    Vector rest(residual_.size()), parts(basis_.size());
    for (const auto& [row, coefficient] : column.scaled.terms) rest[row] = coefficient;
    // A second pass removes what rounding left of the first.
    for (int pass = 0; pass < 2; ++pass) {
      for (std::size_t i = 0; i < basis_.size(); ++i) {
        const Real part = dot(basis_[i], rest);
        if (part == 0) continue;
        parts[i] += part;
        for (std::size_t row = 0; row < rest.size(); ++row) rest[row] -= part * basis_[i][row];
      }
    }
    const Real norm = std::sqrt(dot(rest, rest));
    if (norm < kSolved) return !(column.isBarred = true);
    for (Real& entry : rest) entry /= norm;
    parts.push_back(norm);
    basis_.push_back(std::move(rest));
    triangle_.push_back(std::move(parts));
    return true;
  }

  Vector unconstrainedWeights() const {
    Vector weights(active_.size());
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = -basis_[i][0];
    for (std::size_t i = weights.size(); i-- > 0;) {
      weights[i] /= triangle_[i][i];
      for (std::size_t j = 0; j < i; ++j) weights[j] -= triangle_[i][j] * weights[i];
    }
    return weights;
  }

  /// Moves towards the best weights, and drops each column whose weight reaches 0 on the way.
  void fit() {
    while (true) {
      const Vector wanted = unconstrainedWeights();
      Real share = 1;
      std::size_t blocking = active_.size();
      for (std::size_t i = 0; i < active_.size(); ++i) {
        if (wanted[i] > 0) continue;
        const Real now = active_[i]->weight, reach = now > 0 ? now / (now - wanted[i]) : 0;
        if (reach > share) continue;
        share = reach;
        blocking = i;
      }
      for (std::size_t i = 0; i < active_.size(); ++i)
        active_[i]->weight += share * (wanted[i] - active_[i]->weight);
      if (blocking == active_.size()) break;
      drop(blocking, share == 0 && blocking + 1 == active_.size());
    }
    std::ranges::fill(residual_, 0);
    residual_[0] = -1;
    for (const Column* column : active_)
      for (const auto& [row, coefficient] : column->scaled.terms)
        residual_[row] -= column->weight * coefficient;
  }

  /// Rotations of the basis make the later columns a triangle again.
  void drop(std::size_t position, bool forGood) {
    active_[position]->weight = 0;
    active_[position]->isBarred = forGood;
    active_.erase(active_.begin() + static_cast<std::ptrdiff_t>(position));
    triangle_.erase(triangle_.begin() + static_cast<std::ptrdiff_t>(position));
    for (std::size_t i = position; i < triangle_.size(); ++i) {
      const Real length = std::hypot(triangle_[i][i], triangle_[i][i + 1]);
      const Real cosine = triangle_[i][i] / length, sine = triangle_[i][i + 1] / length;
      const auto rotate = [&](Real& x, Real& y) {
        std::tie(x, y) = std::pair(cosine * x + sine * y, cosine * y - sine * x);
      };
      for (std::size_t j = i; j < triangle_.size(); ++j)
        rotate(triangle_[j][i], triangle_[j][i + 1]);
      for (std::size_t row = 0; row < residual_.size(); ++row)
        rotate(basis_[i][row], basis_[i + 1][row]);
      triangle_[i].pop_back();
    }
    basis_.pop_back();
  }

  std::vector<Column> columns_;
  std::vector<Column*> active_;
  std::vector<Vector> basis_;
  std::vector<Vector> triangle_;  ///< Each active column, in that basis.
  Vector residual_;
};

}  // namespace

std::vector<std::size_t> findContradiction(const std::vector<Inequality>& inequalities) {
  return LeastSquares(inequalities).solve();
}

}  // namespace layoutcheck::engines
