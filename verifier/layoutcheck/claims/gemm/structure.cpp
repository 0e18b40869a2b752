// Sizes, the shared-memory allocation, and the block order.
#include <layoutcheck/claims/gemm/obligations.h>
#include <layoutcheck/claims/gemm_hardware.h>
#include <layoutcheck/planning/gemm_instruction.h>

#include <algorithm>

namespace layoutcheck::claims {
namespace {

/// Small enough that no product in the proof or in a kernel overflows.
void demandBounds(const GemmPlan& plan) {
  const auto within = [](std::initializer_list<int> values, int lowest, int highest) {
    for (const int value : values)
      demand(value >= lowest && value <= highest, "a count of {} is outside {} to {}", value,
             lowest, highest);
  };
  const GemmOptions& options = plan.options;
  within({plan.problem.m, plan.problem.n, plan.problem.k}, 1, 1 << 24);
  within({options.tileM, options.tileN, options.tileK, plan.repeatsM, plan.repeatsN, plan.steps}, 1,
         1024);
  within({options.warps, options.stages, plan.partition.m, plan.partition.n}, 1, 32);
  within({options.clusterM, options.clusterN, options.splitK}, 1, plan.isWarpSpecialized() ? 8 : 1);
  within({options.splitK}, 1,
         bitWidth(plan.problem.accumulatorType) == 32 && !plan.stagedStore ? 8 : 1);
  if (options.anyM)
    within({options.band}, 1,
           plan.isWarpSpecialized() ? std::max(1, (1 << 24) / plan.clusterColumns()) : 0);
  within({options.kPack}, 1, plan.instruction.readsDescriptors() || plan.problem.sparse ? 1 : 2);
  within({plan.storeSlots}, 1, 2);
  within({options.threadOffset}, 0, 1024);
  within({plan.stageBytes, plan.sharedBytes}, 1, plan.problem.target.sharedBytes);
  within({plan.a.shared.panelBytes, plan.b.shared.panelBytes}, 4, 256);
  if (plan.metadata) {
    within({plan.metadata->words}, 1, 1 << 16);
    within({plan.metadata->selectors}, 1, plan.instruction.sparsity->selectors);
  }
  if (plan.stagedStore) {
    within({plan.stagedStore->buffers}, 1, 8);
    within({plan.stagedStore->buffer.columns}, 16, 64);
    within({plan.stagedStore->buffer.rows}, 16, 16);
    within({plan.stagedStore->buffer.elementBytes}, 2, 2);
  }
}

void demandInstruction(const GemmPlan& plan) {
  const GemmProblem& problem = plan.problem;
  const Instruction& instruction = plan.instruction;
  const bool tiles = findGemmFamily(instruction.family) != nullptr;
  const int bits = bitWidth(problem.aType);
  demand(tiles && instruction.blocks == 1 && !instruction.scaled && !instruction.mixedFormats &&
             (bits == 8 || bits == 16) && bitWidth(problem.bType) == bits,
         "{} is not a plain product of 8-bit or 16-bit elements", instruction.name);
  demand(gemmObstacle(instruction).empty(), "{} {}", instruction.name, gemmObstacle(instruction));
  demand(instruction.aType == problem.aType && instruction.bType == problem.bType &&
             instruction.cType == problem.accumulatorType &&
             instruction.dType == problem.accumulatorType && instruction.sparse == problem.sparse,
         "{} does not have the problem's types or sparsity", instruction.name);
  const bool rounds = problem.accumulatorType == ElementType::F32 &&
                      (problem.cType == ElementType::F16 || problem.cType == ElementType::BF16);
  demand(rounds || problem.cType == problem.accumulatorType,
         "the accumulator cannot be stored as {}", typeName(problem.cType));
  demand(plan.metadata.has_value() == problem.sparse && (!problem.sparse || problem.k % 4 == 0),
         "a sparse problem, and no other, has metadata for whole groups of four");
}

struct SharedRegion {
  std::string_view name;
  std::int64_t start;
  std::int64_t bytes;
  int alignment;
};

void demandDisjoint(std::vector<SharedRegion> regions, int limit) {
  std::sort(regions.begin(), regions.end(), [](const SharedRegion& one, const SharedRegion& other) {
    return one.start < other.start;
  });
  std::int64_t end = 0;
  for (const SharedRegion& region : regions) {
    demand(region.start >= end && region.start % region.alignment == 0 &&
               region.start + region.bytes <= limit,
           "{} at offset {} overlaps a neighbour, is not aligned to {}, or ends past {}",
           region.name, region.start, region.alignment, limit);
    end = region.start + region.bytes;
  }
}

}  // namespace

void proveSizes(const GemmPlan& plan) {
  demandInstruction(plan);
  demandBounds(plan);
  const GemmOptions& options = plan.options;
  const Instruction& instruction = plan.instruction;
  const int warpsPerIssue = instruction.threads / instruction.lanes;
  demand(
      plan.partition.m * plan.partition.n == options.warps && plan.partition.m % warpsPerIssue == 0,
      "a {}x{} partition is not {} warps in groups of {}", plan.partition.m, plan.partition.n,
      options.warps, warpsPerIssue);
  demand(options.threadOffset % instruction.threads == 0 && plan.blockThreads() <= 1024,
         "the threads from {} do not make whole warps or warpgroups of a block",
         options.threadOffset);
  demand(plan.partition.m / warpsPerIssue * plan.repeatsM * instruction.m == options.tileM &&
             plan.partition.n * plan.repeatsN * instruction.n == options.tileN &&
             plan.steps * options.kPack * instruction.k == options.tileK,
         "the warps, repeats and steps do not make up the tile");
  demand(!plan.isWarpSpecialized() || options.stages >= 2, "wgmma's pipeline needs two stages");
  demand(plan.a.kMajor != plan.problem.transposeA && plan.b.kMajor == plan.problem.transposeB,
         "a tile does not lie as its matrix does");
  for (const GemmSide& side : {sideA(plan), sideB(plan)}) {
    const SharedTile& tile = side.operand.shared;
    demand(TilePoint{tile.rows, tile.columns} == side.orient({side.tileMn, side.tileK}) &&
               tile.elementBytes == bitWidth(instruction.aType) / 8,
           "{}'s shared tile has the wrong size", side.name);
  }
}

void proveAllocation(const GemmPlan& plan) {
  const int alignment = plan.isWarpSpecialized() ? 1024 : 16;
  std::vector<SharedRegion> stage = {{"A", plan.a.stageOffset, plan.a.shared.bytes(), alignment},
                                     {"B", plan.b.stageOffset, plan.b.shared.bytes(), alignment}};
  if (plan.metadata)
    stage.push_back({"the metadata", plan.metadata->stageOffset, plan.metadata->words * 4, 16});
  demandDisjoint(stage, plan.stageBytes);

  std::vector<SharedRegion> regions;
  for (int index = 0; index < plan.options.stages; ++index)
    regions.push_back({"a stage", index * plan.stageBytes, plan.stageBytes, alignment});
  if (const std::optional<StagedStore>& store = plan.stagedStore)
    regions.push_back({"C's buffers", store->offset,
                       plan.options.warps * store->buffers * store->buffer.bytes(), alignment});
  if (plan.options.splitK > 1)
    regions.push_back({"the sums of K's parts", plan.exchangeOffset, plan.exchangeBytes(), 16});
  if (plan.isWarpSpecialized())
    regions.push_back({"the barriers", plan.barrierOffset, 16 * plan.options.stages, 8});
  demandDisjoint(regions, plan.sharedBytes);
}

void proveOrder(const GemmPlan& plan) {
  const int blocks = plan.options.clusterM * plan.options.clusterN;
  const std::int64_t clusters = std::int64_t{plan.clusterRows()} * plan.clusterColumns();
  demand(plan.clusterBlocks() <= 8 && clusters * blocks <= 1 << 24, "there are too many blocks");
  ExactCover cluster("the blocks of a cluster", plan.options.clusterM, plan.options.clusterN);
  for (int rank = 0; rank < blocks; ++rank) cluster.visit(plan.clusterPlace(rank));
  cluster.finish();

  ExactCover grid("the block order", plan.clusterRows(), plan.clusterColumns());
  for (const OrderSegment& segment : plan.order) {
    demand(segment.count > 0 && segment.firstRow >= 0 && segment.firstRow < plan.clusterRows(),
           "a segment of the block order is empty or starts outside C");
    for (int position = 0; position < segment.count; ++position) {
      const TilePoint place = segment.place(position);
      demand(place.row < plan.clusterRows(), "the block order reaches row {}", place.row);
      grid.visit({segment.firstRow + place.row, place.column});
    }
  }
  grid.finish();
}

}  // namespace layoutcheck::claims
