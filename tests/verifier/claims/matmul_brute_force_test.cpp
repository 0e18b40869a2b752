// checkMatmul against an oracle that knows none of its reasoning: it loads, multiplies and stores.
#include <map>
#include <set>

#include "support/testing.h"
#include "verifier/claims/random_plans.h"

namespace layoutcheck {
namespace {

/// One run of a plan on random 64-bit numbers, in wrapping arithmetic. Two different sums of
/// products agree on those by chance about once in 2^58 times.
class BruteForceProduct {
 public:
  BruteForceProduct(const MatmulPlan& plan, std::mt19937_64& random)
      : plan_(plan), instruction_(plan.instruction), random_(random) {
    const bool swapped = plan.x.matrix == Matrix::B && !instruction_.sparse;
    const std::int64_t blocks = instruction_.blocks;
    const std::int64_t m = swapped ? instruction_.n : instruction_.m;
    const std::int64_t n = swapped ? instruction_.m : instruction_.n;
    const std::int64_t k = instruction_.k;
    a_ = draw({blocks, m, instruction_.sparse ? k / 2 : k});
    b_ = draw({blocks, k, n});
    c_ = draw({blocks, m, n});
    scaleA_ = draw({blocks, m, k / instruction_.elementsPerScale});
    scaleB_ = draw({blocks, k / instruction_.elementsPerScale, n});
    if (!instruction_.sparse) return;
    group_ = instruction_.sparsity->groupSize;
    unit_ = instruction_.sparsity->elementsPerField;
    drawIndices();
  }

  bool isRight() {
    const Array d = issue();
    if (undefined_) return false;
    const Array wanted = product();
    std::vector<char> stored(wanted.values.size());
    for (const MatmulSite& site : matmulSites(instruction_, MatmulRole::Store)) {
      const Coordinate& to = plan_.store.at(site.thread, site.slot);
      if (!wanted.has(to) || wanted[to] != d[coordinateOf(site.cell)]) return false;
      stored[wanted.shape.offsetOf(to)] = 1;
    }
    return std::count(stored.begin(), stored.end(), 0) == 0;
  }

 private:
  struct Array {
    Coordinate shape;
    std::vector<std::uint64_t> values = std::vector<std::uint64_t>(shape.count());

    bool has(const Coordinate& at) const {
      return at.block >= 0 && at.row >= 0 && at.column >= 0 && at.block < shape.block &&
             at.row < shape.row && at.column < shape.column;
    }
    std::uint64_t& operator[](const Coordinate& at) { return values[shape.offsetOf(at)]; }
    const std::uint64_t& operator[](const Coordinate& at) const {
      return values[shape.offsetOf(at)];
    }
  };

  static Coordinate coordinateOf(const Cell& cell) { return {cell.block, cell.row, cell.column}; }

  Array draw(const Coordinate& shape) {
    Array array{shape};
    for (std::uint64_t& value : array.values) value = random_();
    return array;
  }

  /// For each stored element, which unit of its group it lies in. They rise within a group.
  void drawIndices() {
    indices_ = Array{a_.shape};
    for (std::size_t at = 0; at < indices_.values.size();) {
      for (int place = 0, needed = group_ / unit_ / 2; needed > 0; ++place) {
        if (static_cast<int>(random_() % (group_ / unit_ - place)) >= needed) continue;
        for (int element = 0; element < unit_; ++element) indices_.values[at++] = place;
        --needed;
      }
    }
  }

  /// An operand in the instruction's coordinates.
  Array load(MatmulRole role, const CoordinateTable& table, const Array& from,
             const Coordinate& shape) {
    Array operand{shape};
    Array loaded{shape};
    for (const MatmulSite& site : matmulSites(instruction_, role, plan_.selector)) {
      const Coordinate& at = table.at(site.thread, site.slot);
      if (!from.has(at)) {
        undefined_ = true;
        break;
      }
      const Coordinate cell = coordinateOf(site.cell);
      if (loaded[cell]++ > 0 && operand[cell] != from[at]) undefined_ = true;
      operand[cell] = from[at];
    }
    return operand;
  }

  static void scale(Array& values, const Array& scales, bool rowsAreK) {
    const auto k = rowsAreK ? &Coordinate::row : &Coordinate::column;
    for (std::int64_t i = 0; i < values.shape.count(); ++i) {
      Coordinate at = values.shape.elementAt(i);
      at.*k /= values.shape.*k / scales.shape.*k;
      values.values[i] *= scales[at];
    }
  }

  Array loadFactor(bool second) {
    using enum MatmulRole;
    const OperandLoad& factor = second ? plan_.y : plan_.x;
    const Operand& operand = second ? instruction_.b() : instruction_.a();
    const bool isA = factor.matrix == Matrix::A;
    Coordinate shape{instruction_.blocks, operand.rows(), operand.columns()};
    const MatmulRole role = factor.shared ? (second ? SharedY : SharedX) : (second ? Y : X);
    Array values = load(role, factor.table, isA ? a_ : b_, shape);
    if (!factor.scales) return values;
    (second ? shape.row : shape.column) = instruction_.k / instruction_.elementsPerScale;
    scale(values, load(second ? ScaleY : ScaleX, *factor.scales, isA ? scaleA_ : scaleB_, shape),
          second);
    return values;
  }

  /// The dense matrix of stored values. Each unit's index is that of its first element.
  Array spread(const Array& stored, const Array& indices) {
    Array dense{{stored.shape.block, stored.shape.row, instruction_.k}};
    const bool mustRise = needsRisingIndices(instruction_);
    for (std::int64_t i = 0; i < stored.shape.count(); i += unit_) {
      const std::uint64_t index = indices.values[i];
      if (i % (group_ / 2) != 0) {
        const std::uint64_t before = indices.values[i - unit_];
        if (index == before || (mustRise && index < before)) undefined_ = true;
      }
      std::copy_n(&stored.values[i], unit_,
                  &dense.values[i / (group_ / 2) * group_ + index * unit_]);
    }
    return dense;
  }

  static Array multiplyAdd(const Array& x, const Array& y, Array sums) {
    const std::int64_t columns = y.shape.column;
    for (std::int64_t i = 0; i < x.shape.count(); ++i) {
      const auto [block, row, k] = x.shape.elementAt(i);
      const std::uint64_t left = x.values[i];
      const std::uint64_t* right = &y[{block, k, 0}];
      std::uint64_t* sum = &sums[{block, row, 0}];
      for (std::int64_t column = 0; column < columns; ++column) sum[column] += left * right[column];
    }
    return sums;
  }

  /// What the instruction gives.
  Array issue() {
    Array x = loadFactor(false);
    if (plan_.metadata)
      x = spread(x, load(MatmulRole::Metadata, *plan_.metadata, indices_, x.shape));
    const Coordinate shape{instruction_.blocks, instruction_.m, instruction_.n};
    return multiplyAdd(x, loadFactor(true),
                       plan_.accumulate ? load(MatmulRole::Accumulate, *plan_.accumulate, c_, shape)
                                        : Array{shape});
  }

  /// What C must be.
  Array product() {
    Array a = a_;
    Array b = b_;
    for (const OperandLoad* factor : {&plan_.x, &plan_.y}) {
      if (factor->scales && factor->matrix == Matrix::A) scale(a, scaleA_, false);
      if (factor->scales && factor->matrix == Matrix::B) scale(b, scaleB_, true);
    }
    if (instruction_.sparse) a = spread(a, indices_);
    return multiplyAdd(a, b, plan_.accumulate ? c_ : Array{c_.shape});
  }

  const MatmulPlan& plan_;
  const Instruction& instruction_;
  std::mt19937_64& random_;
  Array a_, b_, c_, scaleA_, scaleB_, indices_;
  int group_ = 0;
  int unit_ = 0;
  /// A load is out of bounds, copies differ, or a group's indices are not allowed.
  bool undefined_ = false;
};

/// A wrong field of metadata shows under half of the masks or more, so refuted plans get 48.
bool agreesWithBruteForce(const MatmulPlan& plan, bool proved, std::mt19937_64& random) {
  for (int masks = !plan.instruction.sparse ? 1 : proved ? 8 : 48; masks > 0; --masks) {
    if (!BruteForceProduct(plan, random).isRight()) return !proved;
  }
  return proved;
}

}  // namespace

TEST_CASE("matmul: a mutated plan is proved if and only if brute force finds it right") {
  testing::RandomPlans plans(11);
  std::mt19937_64 random(12);
  std::map<bool, int> verdicts;
  for (const auto& [instructions, rounds] : testing::instructionsWithRounds(120)) {
    for (const Instruction& instruction : instructions) {
      for (int round = 0; round < rounds; ++round) {
        MatmulPlan plan = plans.right(instruction);
        for (int faults = round % 4 == 0 ? 2 : 1; faults > 0; --faults) plans.mutate(plan);
        const MatmulCheck check = checkMatmul(plan);
        INFO(instruction.name << ", round " << round << ": "
                              << (check.proved ? "proved" : check.refutation->message));
        CHECK(agreesWithBruteForce(plan, check.proved.has_value(), random));
        ++verdicts[check.proved.has_value()];
      }
    }
  }
  CHECK(verdicts[true] > 100);
  CHECK(verdicts[false] > 1500);
}

TEST_CASE("matmul: of all 4^8 ways to load dp4a, exactly the 4! shared orders are proved") {
  MatmulPlan plan = naturalPlan(findInstruction("dp4a", "sm_75"));
  int proved = 0;
  for (int digits = 0; digits < 1 << 16; ++digits) {
    std::set<std::int64_t> steps;
    for (int slot = 0; slot < 4; ++slot) {
      steps.insert(plan.x.table.at(0, slot).column = digits >> 2 * slot & 3);
      plan.y.table.at(0, slot).row = digits >> (8 + 2 * slot) & 3;
    }
    if (!checkMatmul(plan).proved) continue;
    ++proved;
    CHECK((steps.size() == 4 && digits >> 8 == digits % 256));
  }
  CHECK(proved == 24);
}

}  // namespace layoutcheck
