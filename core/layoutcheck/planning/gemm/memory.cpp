#include <layoutcheck/planning/gemm/stages.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::tiling {
namespace {

/// The widest swizzle repeats after this many bytes.
constexpr int kTileAlignment = 1024;
/// Without TMA: a whole row of banks on any target.
constexpr int kPlainAlignment = 256;
constexpr int kStageBarrierBytes = 16;

/// A chunk is a warp's 16 rows by one panel. Lanes 8r to 8r + 7 point at register r's rows.
std::optional<StagedStore> planStagedStore(const GemmPlan& plan) {
  const Operand& d = plan.instruction.d();
  const int panelBytes = widestTmaPanel(plan.instruction.n * 2);
  if (!plan.isWarpSpecialized() || bitWidth(plan.problem.cType) != 16 || panelBytes < 32 ||
      plan.options.splitK > 1)
    return std::nullopt;
  StagedStore store{.buffer = tmaTile(16, panelBytes / 2, 2, panelBytes), .buffers = 1};
  const int chunkSlots = store.chunkSlots();
  store.address = fitTileMap(
      {binaryRadices(kWarpThreads), binaryRadices(chunkSlots / StagedStore::kSlots)},
      [&](Arguments at) {
        const Cell cell = d.cell(4 * (at[0] % 8), at[1] * StagedStore::kSlots + at[0] / 8 * 2);
        return TilePoint{cell.row, cell.column};
      });
  store.origin = fitTileMap(
      {IssueGrid(plan).threadRadices(), {d.slots / chunkSlots}, {plan.repeatsM}, {plan.repeatsN}},
      [&](Arguments at) {
        return plan.accumulator(at[0] / kWarpThreads * kWarpThreads, at[1] * chunkSlots, at[2],
                                at[3]);
      });
  return store;
}

void layOutStage(GemmPlan& plan) {
  const int alignment = plan.isWarpSpecialized() ? kTileAlignment : kPlainAlignment;
  plan.b.stageOffset = roundUp(plan.a.shared.bytes(), alignment);
  plan.stageBytes = roundUp(plan.b.stageOffset + plan.b.shared.bytes(), alignment);
  if (plan.metadata) {
    plan.metadata->stageOffset = plan.stageBytes;
    plan.stageBytes += roundUp(plan.metadata->words * 4, alignment);
  }
}

}  // namespace

void planSharedMemory(GemmPlan& plan) {
  layOutStage(plan);
  plan.stagedStore = planStagedStore(plan);
  const Target& target = plan.problem.target;
  const int limit = target.sharedBytes - plan.exchangeBytes();
  const int bufferBytes =
      plan.stagedStore ? plan.stagedStore->buffer.bytes() * plan.options.warps : 0;
  const int stageCost = plan.stageBytes + (plan.isWarpSpecialized() ? kStageBarrierBytes : 0);
  const int fewest = plan.isWarpSpecialized() ? 2 : 1;

  int& stages = plan.options.stages;
  if (stages == 0) {
    const int most = plan.isWarpSpecialized()         ? kMaxDefaultStages
                     : target.vendor() == Vendor::Amd ? 2
                                                      : 3;
    stages = std::clamp((limit - bufferBytes) / stageCost, fewest, most);
  }
  if (stages < fewest) throw Error("a producer and its consumers need at least 2 stages");
  if (stages * stageCost > limit)
    throw Error(
        fmt::format("{} stage{} of {} bytes would not fit the {} bytes of shared memory "
                    "that {} gives a block: use a smaller tile{}",
                    stages, stages == 1 ? "" : "s", stageCost, limit, target.name,
                    stages > fewest ? " or fewer stages" : ""));

  plan.exchangeOffset = stages * plan.stageBytes;
  plan.barrierOffset = plan.exchangeOffset + plan.exchangeBytes();
  if (plan.stagedStore) {
    plan.stagedStore->offset = plan.barrierOffset;
    plan.stagedStore->buffers = std::min(2, (limit - stages * stageCost) / bufferBytes);
    plan.barrierOffset += plan.stagedStore->buffers * bufferBytes;
    if (plan.stagedStore->buffers == 0) {
      plan.stagedStore.reset();
      plan.remarks.emplace_back("the stages leave no room to pass C through shared memory");
    }
  }
  plan.sharedBytes = plan.barrierOffset + stages * (stageCost - plan.stageBytes);
}

}  // namespace layoutcheck::tiling
