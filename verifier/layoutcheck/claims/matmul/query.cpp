#include <layoutcheck/claims/matmul_query.h>

#include <layoutcheck/hardware/sparsity.h>

namespace layoutcheck::claims {

using logic::Term;
using logic::Terms;
using symbolic::Explorer;
using symbolic::Scan;

namespace {

/// A place in an operand or in a matrix.
struct Place {
  Term block;
  Term row;
  Term column;

  Term operator==(const Place& other) const {
    return equal(block, other.block) & equal(row, other.row) & equal(column, other.column);
  }
  Place transposed() const { return {block, column, row}; }
};

// One of the user's functions, looked up by site number or by the instruction's own coordinates.
class SymbolicMap {
 public:
  SymbolicMap(const MatmulPlan& plan, const MatmulMap& map, const MatmulFunctions& functions)
      : shape(map.shape), function_(functions.at(map.role)) {
    const std::vector<MatmulSite> sites = matmulSites(plan.instruction, map.role, plan.selector);
    for (const auto& [thread, slot, cell] : sites) {
      const int fields[] = {thread, slot, cell.block, cell.row, cell.column};
      for (std::size_t field = 0; field < bySite_.size(); ++field)
        bySite_[field].emplace_back(fields[field]);
      extent_ = {std::max<std::int64_t>(extent_.block, cell.block + 1),
                 std::max<std::int64_t>(extent_.row, cell.row + 1),
                 std::max<std::int64_t>(extent_.column, cell.column + 1)};
    }
    byCell_ = {Terms(extent_.count(), sites[0].thread), Terms(extent_.count(), sites[0].slot)};
    for (auto site = sites.rbegin(); site != sites.rend(); ++site) {
      const std::int64_t at =
          extent_.offsetOf({site->cell.block, site->cell.row, site->cell.column});
      byCell_[0][at] = site->thread;
      byCell_[1][at] = site->slot;
    }
  }

  Term sites() const { return std::ssize(bySite_[0]); }
  Place cell(const Term& site) const {
    return {lookUp(bySite_[2], site), lookUp(bySite_[3], site), lookUp(bySite_[4], site)};
  }
  Place value(const Term& site) const {
    return call(lookUp(bySite_[0], site), lookUp(bySite_[1], site));
  }
  /// In the first site that the instruction takes for `cell`.
  Place valueAt(const Place& cell) const {
    const Term at = (cell.block * extent_.row + cell.row) * extent_.column + cell.column;
    return call(lookUp(byCell_[0], at), lookUp(byCell_[1], at));
  }

  Coordinate shape;

 private:
  Place call(const Term& thread, const Term& slot) const {
    const Terms element = function_({thread, slot});
    return {element[0], element[1], element[2]};
  }

  const std::function<Terms(const Terms&)>& function_;
  std::array<Terms, 5> bySite_;
  std::array<Terms, 2> byCell_;
  Coordinate extent_;
};

// check.cpp says why these obligations are exact.
class MatmulQueries {
 public:
  MatmulQueries(Explorer& explorer, const MatmulPlan& plan, const MatmulFunctions& functions)
      : explorer_(explorer), plan_(plan) {
    for (const MatmulMap& map : matmulMaps(plan)) maps_.try_emplace(map.role, plan, map, functions);
    if (plan.instruction.sparse) pattern_ = sparsePattern(plan.instruction);
  }

  bool hold() {
    for (const auto& entry : maps_) {
      if (!boundsAndCopies(entry.second)) return false;
    }
    const bool bothMatrices = plan_.x.matrix != plan_.y.matrix;
    return bothMatrices && (!pattern_ || plan_.x.matrix == Matrix::A) && lines() && partners() &&
           steps() && metadata() && scales() && results();
  }

 private:
  bool always(const Terms& counts, Callback<Term(const Terms&)> holds) {
    const auto body = [&](Scan& scan) {
      scan.eachPoint(counts, {}, [&](const Terms& at) { scan.stopIf([&] { return !holds(at); }); });
    };
    return explorer_.scan(true, body).is(0);
  }
  bool atEachSite(const SymbolicMap& map,
                  Callback<Term(const Place& cell, const Place& value)> holds) {
    return always({map.sites()},
                  [&](const Terms& at) { return holds(map.cell(at[0]), map.value(at[0])); });
  }

  const SymbolicMap& x() const {
    return maps_.at(plan_.x.shared ? MatmulRole::SharedX : MatmulRole::X);
  }
  const SymbolicMap& y() const {
    return maps_.at(plan_.y.shared ? MatmulRole::SharedY : MatmulRole::Y);
  }
  // Factors are (block, line, k), whichever matrix they come from.
  static Place factor(Matrix matrix, const Place& element) {
    return matrix == Matrix::A ? element : element.transposed();
  }
  Place xAt(const Place& cell) const { return factor(plan_.x.matrix, x().valueAt(cell)); }
  Place yAt(const Place& cell) const { return factor(plan_.y.matrix, y().valueAt(cell)); }

  bool boundsAndCopies(const SymbolicMap& map) {
    return atEachSite(map, [&](const Place& cell, const Place& value) {
      return below(value.block, map.shape.block) & below(value.row, map.shape.row) &
             below(value.column, map.shape.column) & (value == map.valueAt(cell));
    });
  }

  bool lines() {
    const auto sameLine = [](const Place& a, const Place& b) {
      return equal(a.block, b.block) & equal(a.row, b.row);
    };
    return atEachSite(x(),
                      [&](const Place& cell, const Place&) {
                        return sameLine(xAt(cell), xAt({cell.block, cell.row, 0}));
                      }) &&
           atEachSite(y(), [&](const Place& cell, const Place&) {
             return sameLine(yAt(cell), yAt({cell.block, 0, cell.column}));
           });
  }

  Term denseK(const Term& stored, const Term& choice) const {
    if (!pattern_) return stored;
    const auto [group, unit] = *pattern_;
    return div(stored, group / 2) * group + choice * unit + mod(stored, unit);
  }

  bool partners() {
    const int choices = pattern_ ? pattern_->groupSize / pattern_->unitSize : 1;
    return always({x().sites(), plan_.instruction.n, choices}, [&](const Terms& at) {
      const Place cell = x().cell(at[0]);
      const Place ours = xAt(cell);
      const Place theirs = yAt({cell.block, denseK(cell.column, at[2]), at[1]});
      return equal(theirs.block, ours.block) & equal(theirs.column, denseK(ours.column, at[2]));
    });
  }

  bool steps() {
    return always({x().sites(), plan_.instruction.a().columns()}, [&](const Terms& at) {
      const Place cell = x().cell(at[0]);
      return equal(cell.column, at[1]) |
             !equal(xAt(cell).column, xAt({cell.block, cell.row, at[1]}).column);
    });
  }

  bool metadata() {
    if (!pattern_) return true;
    const int unit = pattern_->unitSize;
    const SymbolicMap& fields = maps_.at(MatmulRole::Metadata);
    const bool placesItsOwn = always({fields.sites(), unit}, [&](const Terms& at) {
      const Place cell = fields.cell(at[0]);
      const Place named = fields.value(at[0]);
      const Place held = xAt({cell.block, cell.row, cell.column + at[1]});
      return equal(named.row, held.row) & equal(div(named.column, unit), div(held.column, unit));
    });
    if (!placesItsOwn || !needsRisingIndices(plan_.instruction)) return placesItsOwn;
    return atEachSite(x(), [&](const Place& cell, const Place&) {
      const Term first = cell.column - mod(cell.column, 2 * unit);
      return less(xAt({cell.block, cell.row, first}).column,
                  xAt({cell.block, cell.row, first + unit}).column);
    });
  }

  bool scales() {
    const auto fit = [&](const SymbolicMap& operand, Matrix matrix, MatmulRole role) {
      if (!maps_.contains(role)) return true;
      const std::int64_t perScale = matmulShapes(plan_).elementsPerScale(matrix);
      const auto grouped = [perScale](const Place& at) {
        return Place{at.block, at.row, div(at.column, perScale)};
      };
      return atEachSite(operand, [&](const Place& cell, const Place& value) {
        const Place group =
            role == MatmulRole::ScaleX ? grouped(cell) : grouped(cell.transposed()).transposed();
        return factor(matrix, maps_.at(role).valueAt(group)) == grouped(factor(matrix, value));
      });
    };
    return fit(x(), plan_.x.matrix, MatmulRole::ScaleX) &&
           fit(y(), plan_.y.matrix, MatmulRole::ScaleY);
  }

  bool results() {
    const auto getsItsSum = [&](const Place& cell, const Place& value) {
      const Place first = xAt({cell.block, cell.row, 0});
      const Place sum{first.block, first.row, yAt({cell.block, 0, cell.column}).row};
      return value == factor(plan_.x.matrix, sum);
    };
    const SymbolicMap& store = maps_.at(MatmulRole::Store);
    return (!plan_.accumulate || atEachSite(maps_.at(MatmulRole::Accumulate), getsItsSum)) &&
           atEachSite(store, getsItsSum) &&
           always({store.sites(), store.sites()}, [&](const Terms& at) {
             return (store.cell(at[0]) == store.cell(at[1])) |
                    !(store.value(at[0]) == store.value(at[1]));
           });
  }

  Explorer& explorer_;
  const MatmulPlan& plan_;
  std::map<MatmulRole, SymbolicMap> maps_;
  std::optional<SparsePattern> pattern_;
};

}  // namespace

bool solveMatmul(Explorer& explorer, const MatmulPlan& plan, const MatmulFunctions& functions) {
  return MatmulQueries(explorer, plan, functions).hold();
}

}  // namespace layoutcheck::claims
