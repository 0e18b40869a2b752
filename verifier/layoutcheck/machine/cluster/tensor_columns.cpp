// The allocation of tensor memory's columns.
#include <layoutcheck/machine/cluster/explain.h>
#include <layoutcheck/machine/cluster/tensor_memory.h>

#include <fmt/format.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

int columnsAskedFor(const Step& step) {
  const std::uint32_t columns = step.uniform(step.instruction.inputCount - 1, "a count of columns");
  if (!std::has_single_bit(columns) || columns < kLeastTensorColumns || columns > kTensorColumns)
    step.fault(
        FaultKind::OutOfBounds,
        fmt::format("{} columns are named {}, but tensor memory comes in powers of two, from "
                    "{} to {}",
                    columns, step.where(), kLeastTensorColumns, kTensorColumns));
  return static_cast<int>(columns);
}

/// A block that leaves no room for a second on its SM gets the lowest columns, as on a device. Any
/// other gets the highest, so that a kernel that takes its address for 0 is found out.
int findColumns(const Step& step, const TensorState::Block& block, int columns) {
  const Setting& setting = step.cluster.setting;
  const program::Kernel& kernel = setting.launch.kernel;
  const bool alone =
      2 * (kernel.staticSharedBytes + setting.arguments.sharedBytes) > kernel.target.sharedBytes;
  for (int skipped = 0; skipped < kTensorColumns; skipped += columns) {
    const int first = alone ? skipped : kTensorColumns - columns - skipped;
    if (std::ranges::none_of(block.allocations, [&](const TensorState::Allocation& taken) {
          return taken.first < first + columns && first < taken.first + taken.columns;
        }))
      return first;
  }
  step.unknown("the block waits for columns of tensor memory that it holds itself");
}

void allocate(const Step& step, const std::vector<Moment>& made) {
  TensorState::Block& block = step.cluster.tensorState->blocks[step.warp.block];
  const int columns = columnsAskedFor(step);
  if (block.relinquishedAt)
    step.fault(FaultKind::Deadlock,
               fmt::format("tensor memory is allocated {}, after the block gave up that right {}",
                           step.where(), describeSite(step.cluster.siteAt(*block.relinquishedAt))));
  if (columns > std::exchange(block.lastColumns, columns))
    step.unknown("an allocation is larger than the one before, which PTX forbids");
  const Value address = tensorAddress(0, findColumns(step, block, columns));
  block.allocations.push_back({static_cast<int>(address), columns, step.pc, made});
  step.uniform(0, "an address");
  // Each lane may read it at once.
  Event event = step.event(Touch::Write, Agent::Warp);
  event.ofAllocation = true;
  Access access(step, Space::Shared, event);
  access.observeAsWarp();
  access.write(0, step.addresses(0, Space::Shared, 0)[0], 4, &address);
}

/// Freeing a column writes it, so all its uses must come before.
void release(const Step& step) {
  std::vector<TensorState::Allocation>& allocations =
      step.cluster.tensorState->blocks[step.warp.block].allocations;
  const std::uint32_t address = step.uniform(0, "an address");
  const int columns = columnsAskedFor(step);
  const auto freed =
      std::ranges::find(allocations, static_cast<int>(address), &TensorState::Allocation::first);
  if (freed == allocations.end() || freed->columns != columns)
    step.fault(FaultKind::OutOfBounds,
               fmt::format("{} columns of tensor memory are freed {} from {:#x}, which is no "
                           "allocation of the block",
                           columns, step.where(), address));
  TensorAccess access(step, step.event(Touch::Write, Agent::Warp), step.warp.block, address);
  for (int column = 0; column < columns; ++column)
    for (int lane = 0; lane < kTensorLanes; lane += kCellLanes)
      std::fill_n(access.claim(lane, column), kCellLanes,
                  tensors::undefinedValue(Origins::kUnwrittenMemory));
  allocations.erase(freed);
}

void performTogether(std::span<const Step> steps) {
  std::vector<Moment> made;
  for (const Step& step : steps) made.push_back(step.warp.knowledge.moment(Agent::Warp));
  for (const Step& step : steps) {
    if (step.instruction.action == Action::AllocateColumns)
      allocate(step, made);
    else if (step.instruction.action == Action::FreeColumns)
      release(step);
    else
      step.cluster.tensorState->blocks[step.warp.block].relinquishedAt = step.pc;
  }
}

}  // namespace

/// The warp of a pair that comes first may wait for the other, or may not. So it does, which finds
/// any deadlock, but neither learns anything of the other.
void manageColumns(const Step& step) {
  Cluster& cluster = step.cluster;
  firstBlockOf(step);
  if (!step.instruction.paired) return performTogether({&step, 1});
  if (!step.knowsStarted(step.warp.block ^ 1, 0))
    step.fault(FaultKind::Race,
               fmt::format("{} manages its pair's tensor memory {}, but the other block may not "
                           "have started. A cluster barrier must come first",
                           step.thread(0), step.where()));
  auto& own = cluster.tensorState->blocks[step.warp.block].waiting;
  auto& peer = cluster.tensorState->blocks[step.warp.block ^ 1].waiting;
  if (own) step.unknown("two warps of a block manage a pair's tensor memory at once");
  if (!peer) {
    own = {step.warp.number, step.pc};
    step.warp.held = kAllLanes;
    return;
  }
  const auto [warp, pc] = *std::exchange(peer, std::nullopt);
  const Step other{cluster, cluster.warps[warp], cluster.body.instructions[pc], pc, kAllLanes};
  if (other.instruction.action != step.instruction.action ||
      (step.instruction.inputCount != 0 && columnsAskedFor(other) != columnsAskedFor(step)))
    throw Fault{FaultKind::Deadlock,
                sentence(fmt::format("the blocks of a pair disagree about their tensor memory, {} "
                                     "and {}",
                                     step.where(), other.where())),
                {cluster.siteAt(step.pc), cluster.siteAt(pc)}};
  other.warp.held = 0;
  performTogether(std::array{other, step});
}

void checkColumnsFreed(const Cluster& cluster) {
  for (const TensorState::Block& block : cluster.tensorState->blocks)
    for (const TensorState::Allocation& kept : block.allocations)
      throw Fault{FaultKind::Deadlock,
                  sentence(fmt::format("a block ends without freeing the {} columns of tensor "
                                       "memory that it allocates {}, so later blocks cannot have "
                                       "them",
                                       kept.columns, describeSite(cluster.siteAt(kept.pc)))),
                  {cluster.siteAt(kept.pc)}};
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
