#include <layoutcheck/planning/gemm/stages.h>
#include <layoutcheck/planning/gemm_plan.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck {

using tiling::divideUp;
using tiling::kWarpgroupThreads;

namespace {

constexpr int kMultiprocessorRegisters = 65536;
constexpr int kMaxThreadRegisters = 256;
constexpr int kRegisterGranule = 8;

int grantable(int registers) {
  return std::min(kMaxThreadRegisters, registers / kRegisterGranule * kRegisterGranule);
}

}  // namespace

ElementType usualAccumulatorType(ElementType aType) {
  return isFloat(aType) ? ElementType::F32 : ElementType::I32;
}

ElementType usualResultType(ElementType aType, ElementType accumulatorType) {
  return bitWidth(aType) == 16 && accumulatorType == ElementType::F32 ? aType : accumulatorType;
}

int GemmPlan::firstProducerThread() const { return options.threadOffset > 0 ? 0 : mathThreads(); }

int GemmPlan::blockThreads() const {
  return mathThreads() +
         std::max(options.threadOffset, isWarpSpecialized() ? kWarpgroupThreads : 0);
}

int GemmPlan::launchRegisters() const {
  return grantable(kMultiprocessorRegisters / blockThreads());
}

int GemmPlan::mathRegisters() const {
  const int spare = (blockThreads() - mathThreads()) * (launchRegisters() - kProducerRegisters);
  return grantable(launchRegisters() + spare / mathThreads());
}

int GemmPlan::clusterRows() const { return divideUp(problem.m, options.tileM * options.clusterM); }

int GemmPlan::clusterColumns() const {
  return divideUp(problem.n, options.tileN * options.clusterN);
}

int GemmPlan::kTiles() const {
  return tiling::roundUp(divideUp(problem.k, options.tileK), options.splitK);
}

// Threads send four registers at once, and each block has room for every part of those it owns.
int GemmPlan::exchangeBytes() const {
  return options.splitK == 1
             ? 0
             : tiling::roundUp(accumulatorSlots() / 4, options.splitK) * mathThreads() * 16;
}

// The rows that are left out give only elements outside C, so they may hold anything.
int GemmPlan::fetchedRows(const GemmOperand& operand) const {
  const bool isA = &operand == &a;
  const bool mayCut =
      operand.kMajor && operand.copy.boxRows == operand.shared.rows && !(isA && options.anyM);
  return mayCut ? std::min(operand.copy.boxRows, isA ? problem.m : problem.n)
                : operand.copy.boxRows;
}

int GemmPlan::accumulatorSlots() const { return instruction.d().slots * repeatsM * repeatsN; }

TilePoint GemmPlan::accumulatorAt(int thread, int slot) const {
  const int first = options.threadOffset;
  if (thread < first || thread >= first + mathThreads() || slot < 0 || slot >= accumulatorSlots())
    throw Error(
        fmt::format("the accumulator has threads {} to {} and slots 0 to {}, so no slot {} "
                    "of thread {}",
                    first, first + mathThreads() - 1, accumulatorSlots() - 1, slot, thread));
  const int slots = instruction.d().slots;
  return accumulator(thread - first, slot % slots, slot / slots / repeatsN,
                     slot / slots % repeatsN);
}

std::optional<Layout> GemmPlan::accumulatorLayout() const {
  if (!isPowerOfTwo(options.tileM) || !isPowerOfTwo(options.tileN)) return std::nullopt;
  const auto basesOf = [&](int size, int threadUnit, int slotUnit) {
    std::vector<Coordinates> bases;
    for (int bit = 1; bit < size; bit *= 2) {
      const TilePoint at = accumulatorAt(options.threadOffset + bit * threadUnit, bit * slotUnit);
      bases.push_back({at.row, at.column});
    }
    return bases;
  };
  const int lanes = problem.target.lanes;
  return Layout::fromBases({{"register", basesOf(accumulatorSlots(), 0, 1)},
                            {"lane", basesOf(lanes, 1, 0)},
                            {"warp", basesOf(options.warps, lanes, 0)},
                            {"block", {}}},
                           {options.tileM, options.tileN});
}

}  // namespace layoutcheck
