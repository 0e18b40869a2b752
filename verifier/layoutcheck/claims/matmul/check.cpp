// The instruction gives D[i, j] = C[i, j] + the sum over p of X[i, p] * Y[p, j], where each factor
// is an unknown of the user's A or B. Two such sums are equal for all values only if they have the
// same terms. So the claim holds exactly when each row of X is one row of A, each column of Y is
// one column of B (or the reverse), they meet in the same K order, and each sum is stored where it
// belongs.
#include <layoutcheck/claims/matmul_plan.h>

#include <layoutcheck/claims/detail/certifier.h>
#include <layoutcheck/hardware/sparsity.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck {
namespace {

/// One of the plan's tables, looked up by the instruction's own coordinates.
class PlacedMap {
 public:
  PlacedMap(const MatmulPlan& plan, const MatmulMap& map)
      : map_(map),
        inTensorMemory_(plan.instruction.usesTensorMemory()),
        sites_(matmulSites(plan.instruction, map.role, plan.selector)) {
    const CoordinateTable& table = *map.table;
    const MatmulSite& last = sites_.back();
    if (table.threads <= last.thread || table.slots <= last.slot ||
        std::int64_t{table.threads} * table.slots != std::ssize(table.entries)) {
      throw Error(fmt::format("the table for {} must have {} x {} entries", roleName(),
                              last.thread + 1, last.slot + 1));
    }
    for (const MatmulSite& site : sites_) {
      extent_ = {std::max<std::int64_t>(extent_.block, site.cell.block + 1),
                 std::max<std::int64_t>(extent_.row, site.cell.row + 1),
                 std::max<std::int64_t>(extent_.column, site.cell.column + 1)};
    }
    firstSite_.resize(extent_.count());
    for (int i = std::ssize(sites_) - 1; i >= 0; --i) firstSite_[offsetOf(sites_[i].cell)] = i;
  }

  const MatmulMap& map() const { return map_; }
  const std::vector<MatmulSite>& sites() const { return sites_; }
  /// The first site that the instruction takes for `cell`.
  const MatmulSite& site(const Cell& cell) const { return sites_[firstSite_[offsetOf(cell)]]; }
  const Coordinate& value(const MatmulSite& site) const {
    return map_.table->at(site.thread, site.slot);
  }

  /// "A[0, 1]"
  std::string element(const Coordinate& at) const {
    const std::string block =
        map_.shape.block > 1 || at.block != 0 ? fmt::format("{}, ", at.block) : "";
    return fmt::format("{}[{}{}, {}]", map_.array, block, at.row, at.column);
  }
  /// "x: thread 3, slot 0"
  std::string place(const MatmulSite& site) const {
    const auto [first, second] = argumentNames();
    return fmt::format("{}: {} {}, {} {}", roleName(), first, site.thread, second, site.slot);
  }
  /// "A[0, 1] (x: thread 3, slot 0)"
  std::string held(const MatmulSite& site) const {
    return fmt::format("{} ({})", element(value(site)), place(site));
  }

  Refutation refutationAt(const MatmulSite& site, std::string message) const {
    const auto [first, second] = argumentNames();
    return {std::move(message), {{first, site.thread}, {second, site.slot}}};
  }

 private:
  std::int64_t offsetOf(const Cell& cell) const {
    return extent_.offsetOf({cell.block, cell.row, cell.column});
  }

  const char* roleName() const {
    switch (map_.role) {
      case MatmulRole::X:
      case MatmulRole::SharedX: return "x";
      case MatmulRole::Y:
      case MatmulRole::SharedY: return "y";
      case MatmulRole::Store: return "store";
      case MatmulRole::Accumulate: return "accumulate";
      case MatmulRole::Metadata: return "metadata";
      case MatmulRole::ScaleX: return "x's scale";
      case MatmulRole::ScaleY: break;
    }
    return "y's scale";
  }

  std::pair<const char*, const char*> argumentNames() const {
    if (map_.role == MatmulRole::SharedX) return {"m", "k"};
    if (map_.role == MatmulRole::SharedY) return {"k", "n"};
    return {inTensorMemory_ ? "lane" : "thread",
            map_.role == MatmulRole::Metadata ? "field" : "slot"};
  }

  MatmulMap map_;
  bool inTensorMemory_;
  std::vector<MatmulSite> sites_;
  Coordinate extent_;
  std::vector<int> firstSite_;
};

std::optional<Refutation> checkMapBounds(const PlacedMap& map) {
  const Coordinate& shape = map.map().shape;
  const auto within = [](std::int64_t value, std::int64_t size) {
    return 0 <= value && value < size;
  };
  for (const MatmulSite& site : map.sites()) {
    const Coordinate& at = map.value(site);
    if (within(at.block, shape.block) && within(at.row, shape.row) &&
        within(at.column, shape.column))
      continue;
    const std::string blocks = shape.block > 1 ? fmt::format("{} x ", shape.block) : "";
    return map.refutationAt(
        site, fmt::format("{} is out of bounds: {} is {}{} x {}", map.held(site), map.map().array,
                          blocks, shape.row, shape.column));
  }
  return {};
}

std::optional<Refutation> checkMapCopies(const PlacedMap& map) {
  for (const MatmulSite& site : map.sites()) {
    const MatmulSite& first = map.site(site.cell);
    if (map.value(site) == map.value(first)) continue;
    return map.refutationAt(site, fmt::format("the instruction takes {} for a copy of {}",
                                              map.held(site), map.held(first)));
  }
  return {};
}

/// An element of A or B, told by what it adds to: a row or column of C, and a step along K.
struct Factor {
  std::int64_t block = 0;
  std::int64_t line = 0;
  std::int64_t k = 0;

  static Factor of(Matrix matrix, const Coordinate& at) {
    return matrix == Matrix::A ? Factor{at.block, at.row, at.column}
                               : Factor{at.block, at.column, at.row};
  }
  Coordinate in(Matrix matrix) const {
    return matrix == Matrix::A ? Coordinate{block, line, k} : Coordinate{block, k, line};
  }
};

class MatmulChecker {
 public:
  explicit MatmulChecker(const MatmulPlan& plan) : plan_(plan) {
    const Instruction& instruction = plan.instruction;
    for (const MatmulMap& map : matmulMaps(plan)) maps_.emplace_back(plan, map);
    if (instruction.sparse && !plan.metadata) {
      throw Error(instruction.name + " is sparse, so matmul needs its metadata map");
    }
    if (!instruction.sparse && plan.selector != 0)
      throw Error(instruction.name + " is dense, so it takes no selector");
    if (instruction.sparse) pattern_ = sparsePattern(instruction);
  }

  std::optional<Refutation> checkMatrices() const {
    if (plan_.x.matrix == plan_.y.matrix) {
      return y().refutationAt(
          y().sites()[0],
          fmt::format("both operands load {}, so {} is never read: {} is multiplied by {}",
                      x().map().array, plan_.x.matrix == Matrix::A ? "B" : "A",
                      x().held(x().sites()[0]), y().held(y().sites()[0])));
    }
    if (plan_.instruction.sparse && plan_.x.matrix == Matrix::B) {
      return x().refutationAt(
          x().sites()[0],
          "x loads B, but the first operand of a sparse instruction is the compressed A");
    }
    return {};
  }

  std::optional<Refutation> checkBounds() const {
    for (const PlacedMap& map : maps_) {
      if (std::optional<Refutation> fault = checkMapBounds(map)) return fault;
    }
    return {};
  }

  /// Each step may rely on those before it.
  std::optional<Refutation> checkProduct() const {
    for (const PlacedMap& map : maps_) {
      if (std::optional<Refutation> fault = checkMapCopies(map)) return fault;
    }
    for (const auto step : {&MatmulChecker::checkLines, &MatmulChecker::checkPartners,
                            &MatmulChecker::checkSteps, &MatmulChecker::checkMetadata,
                            &MatmulChecker::checkIndexOrder, &MatmulChecker::checkScales,
                            &MatmulChecker::checkResults, &MatmulChecker::checkCoverage}) {
      if (std::optional<Refutation> fault = (this->*step)()) return fault;
    }
    return {};
  }

 private:
  const PlacedMap& x() const { return maps_[0]; }
  const PlacedMap& y() const { return maps_[1]; }
  const PlacedMap* find(MatmulRole role) const {
    const auto found = std::find_if(maps_.begin(), maps_.end(),
                                    [&](const PlacedMap& map) { return map.map().role == role; });
    return found == maps_.end() ? nullptr : &*found;
  }
  Matrix matrixOf(const PlacedMap& operand) const {
    return &operand == &x() ? plan_.x.matrix : plan_.y.matrix;
  }
  Factor factor(const PlacedMap& operand, const MatmulSite& site) const {
    return Factor::of(matrixOf(operand), operand.value(site));
  }

  /// How many places a mask can give a stored element, and the dense K of each.
  int choices() const { return pattern_ ? pattern_->groupSize / pattern_->unitSize : 1; }
  std::int64_t denseK(std::int64_t stored, int choice) const {
    if (!pattern_) return stored;
    const auto [group, unit] = *pattern_;
    return stored / (group / 2) * group + choice * unit + stored % unit;
  }

  std::optional<Refutation> checkLines() const {
    for (const PlacedMap* operand : {&x(), &y()}) {
      for (const MatmulSite& site : operand->sites()) {
        const Cell& cell = site.cell;
        const MatmulSite& first = operand->site(operand == &x() ? Cell{cell.block, cell.row, 0}
                                                                : Cell{cell.block, 0, cell.column});
        const Factor ours = factor(*operand, site);
        const Factor theirs = factor(*operand, first);
        if (ours.block == theirs.block && ours.line == theirs.line) continue;
        const char* lines = matrixOf(*operand) == Matrix::A ? "rows" : "columns";
        return operand->refutationAt(
            site, fmt::format("{} and {} go into the same sum, but lie in different {}",
                              operand->held(site), operand->held(first),
                              ours.block != theirs.block ? "blocks" : lines));
      }
    }
    return {};
  }

  /// Every row of X against Y's first column, and X's first row against every column of Y.
  std::optional<Refutation> checkPartners() const {
    for (const MatmulSite& site : x().sites()) {
      const int columns = site.cell.row == 0 ? plan_.instruction.n : 1;
      for (int column = 0; column < columns; ++column) {
        for (int choice = 0; choice < choices(); ++choice) {
          if (std::optional<Refutation> fault = checkPartner(site, column, choice)) return fault;
        }
      }
    }
    return {};
  }

  // A group's first index is never 3 and its second never 0. Trying all four for both is exact all
  // the same: both can be 1, which ties them to one group of B, and between them they take all
  // four.
  std::optional<Refutation> checkPartner(const MatmulSite& site, int column, int choice) const {
    const MatmulSite& partner =
        y().site({site.cell.block, static_cast<int>(denseK(site.cell.column, choice)), column});
    const Factor ours = factor(x(), site);
    const Factor theirs = factor(y(), partner);
    const Factor wanted{ours.block, theirs.line, denseK(ours.k, choice)};
    if (theirs.block == wanted.block && theirs.k == wanted.k) return {};
    const std::string mask = pattern_ ? fmt::format("with index {}, ", choice) : "";
    return x().refutationAt(
        site, fmt::format("{}{} is multiplied by {}, but should be by {}", mask, x().held(site),
                          y().held(partner), y().element(wanted.in(plan_.y.matrix))));
  }

  /// A sum has as many terms as K has steps, so it lacks a step only if it repeats another.
  std::optional<Refutation> checkSteps() const {
    const Operand& operand = plan_.instruction.a();
    const Coordinate shape{operand.blocks(), operand.rows(), operand.columns()};
    std::vector<const MatmulSite*> seen(shape.count());
    for (const MatmulSite& site : x().sites()) {
      const MatmulSite*& earlier =
          seen[shape.offsetOf({site.cell.block, site.cell.row, factor(x(), site).k})];
      if (earlier != nullptr && earlier->cell != site.cell) {
        return x().refutationAt(
            site,
            fmt::format("{} goes into a sum twice (also from {}), so another step of K is left out",
                        x().held(site), x().place(*earlier)));
      }
      earlier = &site;
    }
    return {};
  }

  std::optional<Refutation> checkMetadata() const {
    const PlacedMap* metadata = find(MatmulRole::Metadata);
    if (metadata == nullptr) return {};
    const int unit = pattern_->unitSize;
    for (const MatmulSite& site : metadata->sites()) {
      const Coordinate& named = metadata->value(site);
      for (int offset = 0; offset < unit; ++offset) {
        const MatmulSite& placed =
            x().site({site.cell.block, site.cell.row, site.cell.column + offset});
        const Coordinate& held = x().value(placed);
        if (named.row == held.row && named.column / unit == held.column / unit) continue;
        return metadata->refutationAt(site, fmt::format("the index of {} is used to place {}",
                                                        metadata->held(site), x().held(placed)));
      }
    }
    return {};
  }

  /// A's own indices rise, so the instruction's do unless a group's elements have changed places.
  std::optional<Refutation> checkIndexOrder() const {
    if (!pattern_ || !needsRisingIndices(plan_.instruction)) return {};
    const int unit = pattern_->unitSize;
    for (const MatmulSite& site : x().sites()) {
      if (site.cell.column % (2 * unit) != 0) continue;
      const MatmulSite& next = x().site({site.cell.block, site.cell.row, site.cell.column + unit});
      if (x().value(site).column < x().value(next).column) continue;
      return x().refutationAt(
          site, fmt::format("{} comes before {}, so their indices fall, which {} leaves undefined",
                            x().held(site), x().held(next), plan_.instruction.opcode));
    }
    return {};
  }

  std::optional<Refutation> checkScales() const {
    for (const auto& [operand, role] :
         {std::pair(&x(), MatmulRole::ScaleX), std::pair(&y(), MatmulRole::ScaleY)}) {
      const PlacedMap* scales = find(role);
      if (scales == nullptr) continue;
      const std::int64_t perScale = matmulShapes(plan_).elementsPerScale(matrixOf(*operand));
      for (const MatmulSite& site : operand->sites()) {
        Cell group = site.cell;
        (role == MatmulRole::ScaleX ? group.column : group.row) /= perScale;
        Factor own = factor(*operand, site);
        own.k /= perScale;
        const Coordinate wanted = own.in(matrixOf(*operand));
        const MatmulSite& scale = scales->site(group);
        if (scales->value(scale) == wanted) continue;
        return operand->refutationAt(
            site, fmt::format("{} is scaled by {}, but should be by {}", operand->held(site),
                              scales->held(scale), scales->element(wanted)));
      }
    }
    return {};
  }

  /// The element of A @ B that the instruction leaves at `cell`.
  Coordinate computedAt(const Cell& cell) const {
    const Factor first = factor(x(), x().site({cell.block, cell.row, 0}));
    const Factor second = factor(y(), y().site({cell.block, 0, cell.column}));
    return plan_.x.matrix == Matrix::A ? Coordinate{first.block, first.line, second.line}
                                       : Coordinate{first.block, second.line, first.line};
  }

  std::optional<Refutation> checkResults() const {
    for (const auto& [role, verb] : {std::pair(MatmulRole::Store, "is stored to"),
                                     std::pair(MatmulRole::Accumulate, "starts from")}) {
      const PlacedMap* map = find(role);
      if (map == nullptr) continue;
      for (const MatmulSite& site : map->sites()) {
        const Coordinate computed = computedAt(site.cell);
        if (map->value(site) == computed) continue;
        return map->refutationAt(site, fmt::format("the sum for {} {} {}", map->element(computed),
                                                   verb, map->held(site)));
      }
    }
    return {};
  }

  /// There are as many results as C has elements, so one is missing only if another is doubled.
  std::optional<Refutation> checkCoverage() const {
    const PlacedMap& store = maps_.back();
    const Coordinate& shape = store.map().shape;
    std::vector<const MatmulSite*> writer(shape.count());
    for (const MatmulSite& site : store.sites()) {
      const MatmulSite*& first = writer[shape.offsetOf(store.value(site))];
      if (first == nullptr) first = &site;
    }
    const std::int64_t gap = std::find(writer.begin(), writer.end(), nullptr) - writer.begin();
    if (gap == shape.count()) return {};
    const Coordinate missing = shape.elementAt(gap);
    const auto writerOf = [&](const MatmulSite& site) {
      return writer[shape.offsetOf(store.value(site))];
    };
    const MatmulSite& again =
        *std::find_if(store.sites().begin(), store.sites().end(),
                      [&](const MatmulSite& site) { return writerOf(site) != &site; });
    return store.refutationAt(
        again,
        fmt::format("{} is never stored, and {} is stored twice (also from {})",
                    store.element(missing), store.held(again), store.place(*writerOf(again))));
  }

  const MatmulPlan& plan_;
  std::vector<PlacedMap> maps_;
  std::optional<SparsePattern> pattern_;
};

}  // namespace

MatmulCheck checkMatmul(MatmulPlan plan) {
  const MatmulChecker checker(plan);
  const std::optional<Refutation> outOfBounds = checker.checkBounds();
  MatmulCheck check;
  check.refutation = checker.checkMatrices();
  if (!check.refutation) check.refutation = outOfBounds ? outOfBounds : checker.checkProduct();
  if (!check.refutation) {
    check.proved = claims::Certifier::certify(std::move(plan));
  } else if (!outOfBounds) {
    check.bounded = claims::Certifier::certify(BoundedMatmul{std::move(plan)});
  }
  return check;
}

}  // namespace layoutcheck
