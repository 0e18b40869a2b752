#include <layoutcheck/machine/cluster/cluster.h>

#include <layoutcheck/machine/cluster/explain.h>
#include <layoutcheck/machine/cluster/step.h>
#include <layoutcheck/machine/cluster/tensor_memory.h>
#include <layoutcheck/machine/cluster/waves.h>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

/// After so many instructions a warp gives way, and the limits are looked at.
constexpr std::int64_t kTimeSlice = 1 << 14;
constexpr std::size_t kMostClusterBytes = std::size_t{2} << 30;

/// Returns the lanes that must try again.
LaneMask perform(const Step& step) {
  if (isOfWaves(step.instruction.action)) return performForWave(step);
  const auto byWholeWarp = [&](auto action) {
    if (!wholeWarpIsHere(step)) return step.lanes;
    action(step);
    return LaneMask{0};
  };
  switch (step.instruction.action) {
    case Action::Exit: leave(step); break;
    case Action::Trap:
      step.unknown(
          fmt::format("{} traps, as a failed assertion does", step.thread(firstLane(step.lanes))));
    case Action::Unmodelled:
      step.unknown(step.cluster.body.unmodelled[step.instruction.immediate] + " is not modelled");

    case Action::Shuffle:
    case Action::Ballot:
    case Action::Match:
    case Action::Reduce:
    case Action::Elect:
    case Action::WarpBarrier: return exchange(step);

    case Action::Load: load(step); break;
    case Action::Store: store(step); break;
    case Action::Atomic: updateAtomically(step); break;
    case Action::LoadMatrix:
    case Action::StoreMatrix:
    case Action::TransposeMatrix: return byWholeWarp(moveMatrices);
    case Action::LoadBytes: return byWholeWarp(loadByteMatrices);
    case Action::StoreBytes: return byWholeWarp(storeByteMatrices);
    case Action::RequireAlignment: return byWholeWarp(requireAlignment);
    case Action::ClearLocal: clearLocal(step); break;
    case Action::ZeroShared: zeroShared(step); break;

    case Action::CopyAsync: copyAsync(step); break;
    case Action::CopyBulk: copyBulk(step); break;
    case Action::CopyTensor: copyTensor(step); break;
    case Action::StoreAsync: storeAsync(step); break;
    case Action::CancelCluster: cancelCluster(step); break;
    case Action::ReleaseMaps: releaseMaps(step); break;
    case Action::AcquireMap: acquireMap(step); break;
    case Action::Commit:
      if (step.instruction.aligned) return byWholeWarp(commitGroup);
      commitGroup(step);
      break;
    case Action::WaitGroup:
      if (step.instruction.aligned) return byWholeWarp(waitForGroups);
      waitForGroups(step);
      break;

    case Action::Barrier: return arriveAtBarrier(step);
    case Action::ClusterArrive: return arriveAtClusterBarrier(step);
    case Action::ClusterWait: return waitAtClusterBarrier(step);
    case Action::Fence:
    case Action::ProxyFence: fence(step); break;
    case Action::MbarrierFence: fenceMbarriers(step); break;
    case Action::MbarrierInit:
    case Action::MbarrierRetire: initialiseMbarrier(step); break;
    case Action::MbarrierUpdate: updateMbarrier(step); break;
    case Action::MbarrierPoll: return pollMbarrier(step);

    case Action::Multiply: return byWholeWarp(multiply);
    case Action::MultiplyFence:
      return byWholeWarp([](const Step& fenced) { fenced.warp.multiplyFenced = true; });
    case Action::SetRegisterCount: return byWholeWarp(setRegisterCount);

    case Action::AllocateColumns:
    case Action::FreeColumns:
    case Action::RelinquishColumns: return byWholeWarp(manageColumns);
    case Action::LoadTensorMemory: return byWholeWarp(loadTensorMemory);
    case Action::StoreTensorMemory: return byWholeWarp(storeTensorMemory);
    case Action::CopyToTensorMemory: copyToTensorMemory(step); break;
    case Action::MultiplyInTensorMemory: multiplyInTensorMemory(step); break;
    case Action::CommitTensorCore:
      firstBlockOf(step);
      requireOneIssuer(step);
      commitTensorCore(step);
      break;
    default: compute(step);
  }
  return 0;
}

}  // namespace

Warp::Warp(Cluster& cluster, int number)
    : number(number),
      block(number / cluster.setting.warpsPerBlock),
      firstThread(number % cluster.setting.warpsPerBlock * kLanes),
      registers(cluster.body.registers, cluster.strips, cluster.setting.placements),
      knowledge(cluster.setting.clockShape, cluster.stamps, number, firstThread / kLanes) {}

void Warp::moveTo(std::uint32_t pc, LaneMask lanes) {
  if (lanes == 0) return;
  const auto there = std::ranges::find(strands, pc, &Strand::pc);
  if (there != strands.end())
    there->lanes |= lanes;
  else
    strands.push_back({pc, lanes});
}

Cluster::Cluster(const Setting& setting, tensors::Store& store)
    : setting(setting),
      body(setting.body),
      store(store),
      agreement(store, *setting.launch.buffers),
      memory(setting, history),
      blocks(setting.blocksPerCluster),
      tensorState(std::make_unique<TensorState>()),
      costs(setting),
      order_(setting.warpsPerBlock * setting.blocksPerCluster) {
  for (int number = 0; number < std::ssize(order_); ++number) warps.emplace_back(*this, number);
  std::iota(order_.begin(), order_.end(), 0);
  if (setting.options.order == WarpOrder::Backward) std::ranges::reverse(order_);
}

Cluster::~Cluster() = default;

void Cluster::presetRegisters(Warp& warp) {
  using enum program::Preset::Kind;
  const BoundArguments& arguments = setting.arguments;
  const Extent& index = blocks[warp.block].index;
  for (const auto& [target, kind, value] : body.presets) {
    if (kind == LaneTable) {
      Numbers row;
      std::ranges::copy(body.laneTables[value], row.begin());
      warp.registers.setNumbers(target, row, kAllLanes);
      continue;
    }
    if (kind == ThreadIndex || kind == Lane) {
      Numbers row;
      for (int lane = 0; lane < kLanes; ++lane)
        row[lane] =
            kind == Lane ? lane : unflatten(warp.firstThread + lane, arguments.block)[value];
      warp.registers.setNumbers(target, row, kAllLanes);
      continue;
    }
    std::uint64_t number = value;
    switch (kind) {
      case BlockSize: number = arguments.block[value]; break;
      case BlockIndex: number = index[value]; break;
      case GridSize: number = setting.launch.grid[value]; break;
      case IndexInCluster: number = index[value] % arguments.cluster[value]; break;
      case ClusterSize: number = arguments.cluster[value]; break;
      case ClusterIndex: number = index[value] / arguments.cluster[value]; break;
      case ClusterCount: number = setting.launch.grid[value] / arguments.cluster[value]; break;
      case AddressLow:
        number =
            setting.variableAddresses[value] +
            (body.variables[value].space == Space::Shared ? warp.block << program::kRankShift : 0);
        break;
      case AddressHigh: number = setting.variableAddresses[value] >> 32; break;
      case Rank: number = warp.block; break;
      case Ranks: number = setting.blocksPerCluster; break;
      case DynamicSharedBytes: number = arguments.sharedBytes; break;
      default: break;
    }
    warp.registers.setUniform(target, static_cast<std::uint32_t>(number), kAllLanes);
  }
}

void Cluster::reset(std::int64_t number) {
  agreement.clear();
  origins.clear();
  strips.clear();
  stamps.clear();
  history.clear();
  memory.clear();
  mbarriers.clear();
  sharedOperands.clear();
  barrier = {};
  tensorState->clear(setting.blocksPerCluster);
  hasPeeked = false;
  warpgroups.assign(warps.size(), {});
  for (int rank = 0; rank < std::ssize(blocks); ++rank)
    blocks[rank] = {.index = setting.blockIndex(number, rank), .liveWarps = setting.warpsPerBlock};
  const SharedClock empty = std::make_shared<const Clock>(setting.clockShape.size());
  for (Warp& warp : warps) {
    const int threads = std::min(setting.threadsPerBlock - warp.firstThread, kLanes);
    static_cast<WarpProgress&>(warp) = {.live = kAllLanes >> (kLanes - threads)};
    warp.moveTo(0, warp.live);
    warp.registers.reset(warp.live);
    warp.knowledge.reset(empty);
    presetRegisters(warp);
  }
}

void Cluster::run(std::int64_t number) {
  reset(number);
  std::minstd_rand shuffler(setting.options.seed + number + 1);
  for (bool moved = true; moved;) {
    moved = false;
    if (setting.options.order == WarpOrder::Shuffled) {
      std::iota(order_.begin(), order_.end(), 0);
      std::shuffle(order_.begin(), order_.end(), shuffler);
    }
    for (const int next : order_) {
      if (warps[next].runnable() == 0) continue;
      runWarp(warps[next]);
      moved = true;
    }
  }
  if (std::ranges::any_of(warps, &Warp::live)) reportStandstill(*this);
  checkVisitors(*this);
  checkColumnsFreed(*this);
}

void Cluster::checkLimits() {
  untilCheck_ = kTimeSlice;
  if (shouldStop()) throw Interruption{};
  if (origins.bytesUsed() + strips.bytesUsed() + stamps.bytesUsed() + history.bytesUsed() +
          memory.bytesUsed() >
      kMostClusterBytes)
    throw Undecided{fmt::format("following one block takes over {} GiB", kMostClusterBytes >> 30)};
}

void Cluster::runWarp(Warp& warp) {
  while (const LaneMask runnable = warp.runnable()) {
    Strand* lowest = nullptr;
    for (Strand& strand : warp.strands)
      if ((strand.lanes & runnable) != 0 && (lowest == nullptr || strand.pc < lowest->pc))
        lowest = &strand;
    // Lanes that are parked there may have been waiting for these.
    const Strand running{lowest->pc, lowest->lanes & ~warp.held};
    warp.parked &= ~running.lanes;
    lowest->lanes &= warp.held;
    std::erase_if(warp.strands, [](const Strand& strand) { return strand.lanes == 0; });
    runStrand(warp, running);
    if (untilCheck_ <= 0) return checkLimits();
  }
}

/// Runs until its lanes part, block or leave, or reach another strand.
void Cluster::runStrand(Warp& warp, Strand strand) {
  auto& [pc, lanes] = strand;
  std::uint32_t meeting = ~std::uint32_t{0};
  for (const Strand& other : warp.strands)
    if (other.pc > pc) meeting = std::min(meeting, other.pc);
  const int threads = std::popcount(lanes);
  if (body.lockstep) warp.knowledge.meet(lanes);

  for (std::uint32_t line = ~std::uint32_t{0}; pc < meeting; ++pc) {
    const program::Instruction& instruction = body.instructions[pc];
    --untilCheck_;
    threadInstructions += std::exchange(line, instruction.line) != instruction.line ? threads : 0;
    Step step{*this, warp, instruction, pc, lanes};
    if (instruction.action == Action::Jump) {
      for (const Strand& way : branch(step)) warp.moveTo(way.pc, way.lanes);
      return;
    }
    if (instruction.guard != program::kNoRegister) step.lanes = applyGuard(step);
    if (step.lanes == 0) continue;
    const std::uint32_t busyUntil =
        warp.multipliesDone != warp.multipliesIssued ? checkBusyRegisters(step) : 0;
    const Time loadedAt = warp.hasTensorLoads ? awaitTensorLoads(step) : 0;
    if (isPure(instruction.action)) {
      compute(step);
      if (busyUntil != 0) warp.registers.head(step.output(0)).busyUntil = busyUntil;
      for (int i = 0; loadedAt != 0 && i < instruction.outputCount; ++i)
        warp.registers.head(step.output(i)).loadedAt = loadedAt;
    } else {
      if (body.lockstep) warp.knowledge.meet(lanes);
      const std::size_t others = warp.strands.size();
      const LaneMask blocked = perform(step);
      if (blocked == 0 && others == 0 && lanes == warp.live && warp.held == 0) continue;
      warp.parked |= blocked;
      warp.moveTo(pc, blocked);
      return warp.moveTo(pc + 1, lanes & warp.live & ~blocked);
    }
  }
  warp.moveTo(pc, lanes);
}

void Cluster::remark(std::uint32_t pc, const std::function<std::string()>& message) {
  if (!remarks.contains(pc)) remarks[pc] = {sentence(message()), siteAt(pc)};
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
