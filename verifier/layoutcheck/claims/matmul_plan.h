#pragma once

#include <layoutcheck/claims/verified.h>
#include <layoutcheck/hardware/instruction.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// The `matmul` claim: loads, one instruction and a store, which together must compute A @ B.
///
///     MatmulPlan plan = naturalPlan(findInstruction("v_mfma_f32_16x16x16_f16", "gfx942"));
///     std::swap(plan.x.table.at(0, 0), plan.x.table.at(0, 1)); // only A reorders K
///     checkMatmul(plan).refutation->message;
///     // "A[0, 1] (x: thread 0, slot 0) is multiplied by B[0, 0] (y: thread 0, slot 0), ..."
///
/// The check is exact: a plan is proved if and only if C gets A @ B for all values and all masks.
/// For the one-bit `xor.popc` instructions, XOR stands for the product of two elements.
namespace layoutcheck {

/// An element of the user's matrix, in bounds or not. `block` is 0 unless there are several.
struct Coordinate {
  std::int64_t block = 0;
  std::int64_t row = 0;
  std::int64_t column = 0;

  /// Of a shape: how many elements it has, and where one of them lies in row-major order.
  [[nodiscard]] std::int64_t count() const { return block * row * column; }
  [[nodiscard]] std::int64_t offsetOf(const Coordinate& element) const {
    return (element.block * row + element.row) * column + element.column;
  }
  [[nodiscard]] Coordinate elementAt(std::int64_t offset) const {
    return {offset / column / row, offset / column % row, offset % column};
  }
  bool operator==(const Coordinate&) const = default;
};

/// One of the user's functions, at each (thread, slot), or in tensor memory (lane, slot). For an
/// operand in shared memory the two arguments are the instruction's own coordinates: (m, k) for x,
/// and (k, n) for y.
struct CoordinateTable {
  int threads = 0;
  int slots = 0;
  std::vector<Coordinate> entries;  ///< by thread, then by slot

  [[nodiscard]] Coordinate& at(int thread, int slot) { return entries[thread * slots + slot]; }
  [[nodiscard]] const Coordinate& at(int thread, int slot) const {
    return entries[thread * slots + slot];
  }
};

enum class Matrix : std::uint8_t { A, B };

/// `load("A", f)` or `shared("A", f)`.
struct OperandLoad {
  Matrix matrix = Matrix::A;
  bool shared = false;
  CoordinateTable table;
  /// For a scaled instruction: which scale each thread loads, as (m, group) of A or (group, n)
  /// of B. A group is the instruction's `elementsPerScale` steps of the dense K. Without it every
  /// scale is 1.
  std::optional<CoordinateTable> scales{};
};

struct MatmulPlan {
  Instruction instruction;
  OperandLoad x;  ///< the instruction's first operand. If it loads B, then C is n x m.
  OperandLoad y;
  CoordinateTable store;
  std::optional<CoordinateTable> accumulate{};
  std::optional<CoordinateTable> metadata{};
  int selector = 0;
};

/// What a table is for.
enum class MatmulRole : std::uint8_t {
  X,
  Y,
  SharedX,
  SharedY,
  Store,
  Accumulate,
  Metadata,
  ScaleX,
  ScaleY
};

/// A place that the instruction reads or writes, and the element that it takes it for.
struct MatmulSite {
  int thread = 0;
  int slot = 0;
  Cell cell;
};

/// Every slot of every thread that takes part, by thread and then by slot.
std::vector<MatmulSite> operandSites(const Operand& operand);

/// The sites that count: not idle lanes, nor fields that `selector` does not read. Throws Error if
/// the instruction has no such operand or selector.
std::vector<MatmulSite> matmulSites(const Instruction& instruction, MatmulRole role,
                                    int selector = 0);

/// Calls `map(thread, slot)` at each of those sites, and nowhere else.
CoordinateTable tabulate(const Instruction& instruction, MatmulRole role,
                         const std::function<Coordinate(int, int)>& map, int selector = 0);

/// The plan whose every map is the catalog's own, with an accumulator and any scales.
MatmulPlan naturalPlan(Instruction instruction, int selector = 0, bool sharedX = false);

/// The sizes of the user's matrices. A sparse A is the compressed one.
struct MatmulShapes {
  Coordinate a;
  Coordinate b;
  Coordinate c;
  std::int64_t scaleGroups = 1;  ///< along K

  [[nodiscard]] const Coordinate& of(Matrix matrix) const { return matrix == Matrix::A ? a : b; }
  [[nodiscard]] Coordinate scalesOf(Matrix matrix) const;
  /// How many neighbours along K share a scale, as the matrix is stored.
  [[nodiscard]] std::int64_t elementsPerScale(Matrix matrix) const {
    return (matrix == Matrix::A ? a.column : b.row) / scaleGroups;
  }
};
MatmulShapes matmulShapes(const MatmulPlan& plan);

/// One of a plan's tables, and the array that it indexes.
struct MatmulMap {
  MatmulRole role = MatmulRole::X;
  const CoordinateTable* table = nullptr;
  std::string_view array;  ///< "A", "B", "C", "scaleA" or "scaleB"
  Coordinate shape;
};
/// All that the plan has, in the order in which a kernel uses them. They point into the plan.
std::vector<MatmulMap> matmulMaps(const MatmulPlan& plan);

/// A plan that is safe to run, though perhaps wrong: every coordinate is in bounds.
struct BoundedMatmul {
  MatmulPlan plan;
};

/// A counterexample is a thread and a slot, a thread and a field, or a shared operand's
/// coordinates.
struct MatmulCheck : Checked<MatmulPlan> {
  /// Set if the plan is wrong, but can still be run.
  std::optional<Verified<BoundedMatmul>> bounded;
};

/// Throws Error if the plan does not fit its instruction: a table of the wrong size, metadata for a
/// dense instruction or none for a sparse one, or an operand in the wrong kind of memory.
MatmulCheck checkMatmul(MatmulPlan plan);

}  // namespace layoutcheck
