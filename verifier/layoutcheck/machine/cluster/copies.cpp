// Asynchronous copies, and the groups that they are waited for in.
#include <layoutcheck/machine/cluster/bulk.h>
#include <layoutcheck/machine/cluster/mbarriers.h>
#include <layoutcheck/program/tensor_map.h>

#include <fmt/format.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

using ChunkWords = std::array<Value, kChunkBytes / 4>;

/// Reads the first `bytes`, in the widest pieces that they allow. The rest are zero.
void readPrefix(const Step& step, Access& access, int lane, std::uint64_t address, int bytes,
                ChunkWords& words) {
  if (bytes == kChunkBytes) return access.read(lane, address, bytes, words.data());
  words = {};
  for (int at = 0; at < bytes;) {
    // A payload of 12 bytes starts at any word.
    const int widest = (address + at) % 8 == 0 ? kChunkBytes : 4;
    const int piece = std::min<int>(std::bit_floor<unsigned>(bytes - at), widest);
    Value narrow = 0;
    access.read(lane, address + at, piece, piece < 4 ? &narrow : &words[at / 4]);
    if (piece < 4) setElementAt(step.cluster.store, words.data(), 8 * at, 8 * piece, {narrow});
    at += piece;
  }
}

Event asyncEvent(const Step& step, Touch touch, Agent agent) {
  Event event = step.event(touch, agent);
  event.asyncProxy = true;
  return event;
}

/// A copy reads its map until it ends. CUTLASS and Triton count on a wait for the thread's bulk
/// groups to cover that too, even for a load.
void holdMap(const Step& step, int lane, const BulkCopy& copy, Event event) {
  if (copy.writableMap == 0) return;
  event.asyncProxy = false;
  event.alternative = step.warp.knowledge.moment(Agent::BulkReads);
  Access access(step, Space::Global, event);
  ChunkWords words;
  for (std::size_t at = 0; at < sizeof(program::TensorMapFields); at += kChunkBytes)
    access.read(lane, copy.writableMap + at, kChunkBytes, words.data());
}

void storeToGlobal(const Step& step, int lane, const BulkCopy& copy) {
  const bool reduces = step.instruction.reduces;
  Access source(step, Space::Shared, asyncEvent(step, Touch::Read, Agent::BulkReads));
  Event update = asyncEvent(step, reduces ? Touch::Atomic : Touch::Write, Agent::BulkWrites);
  update.reduction = reduces ? reductionOf(copy.reduction) : 0;
  Access target(step, Space::Global, update);
  source.keepAlive(step.warp.block, lane);
  holdMap(step, lane, copy, step.event(Touch::Read, Agent::BulkReads));
  for (const Chunk& chunk : copy.chunks) {
    ChunkWords words;
    source.read(lane, chunk.from, kChunkBytes, words.data());
    if (chunk.bytes == 0) continue;
    if (!reduces) {
      target.write(lane, chunk.to, kChunkBytes, words.data());
      continue;
    }
    for (int at = 0; at < kChunkBytes; at += copy.elementBytes)
      target.reduce(lane, chunk.to + at, copy.reduction,
                    elementAt(step.cluster.store, words.data(), 8 * at, 8 * copy.elementBytes));
  }
}

/// Into the block of that rank, if one is given.
void loadIntoShared(const Step& step, int lane, const BulkCopy& copy, std::optional<int> rank) {
  const auto from = static_cast<Space>(step.instruction.mode);
  const std::uint64_t first = copy.chunks.empty() ? copy.mbarrier : copy.chunks.front().to;
  const std::uint64_t shift = rank ? inBlock(first, *rank) - first : 0;
  // A pair's copies all report to the same one of its blocks.
  const std::uint64_t mbarrier =
      !rank
          ? copy.mbarrier
          : inBlock(copy.mbarrier,
                    step.instruction.paired ? (*rank & ~1) | (blockOf(copy.mbarrier) & 1) : *rank);
  Transaction transaction(step, lane, mbarrier, first + shift);
  Access source(step, from, transaction.event(Touch::Read, true));
  Access target(step, step.instruction.space, transaction.event(Touch::Write, true));
  if (from == Space::Shared) source.keepAlive(step.warp.block, lane);
  if (step.instruction.paired) target.keepAlive(blockOf(first + shift), lane);
  holdMap(step, lane, copy, transaction.event(Touch::Read, false));
  const program::Operation toTf32{
      .opcode = program::Opcode::Convert, .type = Scalar::TF32, .source = Scalar::F32};
  for (const Chunk& chunk : copy.chunks) {
    ChunkWords words;
    readPrefix(step, source, lane, chunk.from, chunk.bytes, words);
    std::fill(words.begin() + copy.payloadBytes / 4, words.end(),
              tensors::undefinedValue(Origins::kUnwrittenMemory));
    for (Value& word : std::span(words).first(copy.roundsToTf32 ? words.size() : 0))
      word =
          operateLoosely(step.cluster.store, step.cluster.setting.options, toTf32, {word}, {}).low;
    target.write(lane, chunk.to + shift, kChunkBytes, words.data());
  }
  transaction.complete(std::ssize(copy.chunks) * copy.payloadBytes);
}

}  // namespace

void performBulkCopy(const Step& step, int lane, const BulkCopy& copy) {
  Step issuer = step;
  issuer.lanes = laneBit(lane);
  for (const Chunk& chunk : copy.chunks)
    for (const std::uint64_t address : {chunk.from, chunk.to})
      step.cluster.costs.pin(step.pc, address, kChunkBytes);
  if (step.instruction.space == Space::Global) return storeToGlobal(issuer, lane, copy);
  if (!step.instruction.multicast) return loadIntoShared(issuer, lane, copy, {});
  for (const int rank : ranksIn(step, copy.blocks)) loadIntoShared(issuer, lane, copy, rank);
}

void copyBulk(const Step& step) {
  const program::Instruction& instruction = step.instruction;
  const Row<std::uint64_t> to = step.addresses(0, instruction.space, 0);
  const Row<std::uint64_t> from = step.addresses(2, static_cast<Space>(instruction.mode), 0);
  const Row<std::uint64_t> mbarriers = step.addresses(5, Space::Shared, 0);
  for (const int lane : LanesOf{step.lanes}) {
    const std::uint32_t bytes = step.numbers(4, "the size of a copy")[lane];
    if (bytes % kChunkBytes != 0)
      step.fault(FaultKind::Misaligned,
                 fmt::format("{} copies {} bytes {}, which is no multiple of 16", step.thread(lane),
                             bytes, step.where()));
    BulkCopy copy{
        .elementBytes = instruction.reduces ? bitsOf(instruction.operation.type) / 8 : kChunkBytes,
        .mbarrier = mbarriers[lane],
        .blocks = step.numbers(7, "a mask of blocks")[lane],
        .reduction = instruction.operation};
    // One side is in shared memory, so a longer copy shows its fault within this much.
    constexpr std::uint32_t kBeyondShared = 1 << 19;
    for (std::uint32_t at = 0; at < std::min(bytes, kBeyondShared); at += kChunkBytes)
      copy.chunks.push_back({from[lane] + at, to[lane] + at});
    performBulkCopy(step, lane, copy);
  }
}

void copyAsync(const Step& step) {
  const program::Instruction& instruction = step.instruction;
  const auto bytes = static_cast<int>(instruction.bytes);
  const Row<std::uint64_t> to = step.addresses();
  const Numbers& sizes = step.numbers(4, "the size of a copy");
  // A lane that reads nothing needs no valid source.
  Step reading = step;
  reading.lanes &= lanesWhere([&](int lane) { return sizes[lane] != 0; });
  const Row<std::uint64_t> from =
      reading.lanes == 0 ? Row<std::uint64_t>{}
                         : reading.addresses(2, Space::Global, instruction.secondOffset);
  Access source(step, Space::Global, Touch::Read, Agent::Copies);
  Access target(step, Space::Shared, Touch::Write, Agent::Copies);
  for (const int lane : LanesOf{step.lanes}) {
    if (sizes[lane] > instruction.bytes)
      step.fault(FaultKind::OutOfBounds,
                 fmt::format("{} asks for {} bytes {}, of a copy of {}", step.thread(lane),
                             sizes[lane], step.where(), bytes));
    // Less than a chunk is read in pieces, which need less alignment than the copy does.
    if (sizes[lane] != 0 && sizes[lane] != kChunkBytes)
      source.requireAligned(lane, from[lane], bytes);
    ChunkWords words;
    readPrefix(step, source, lane, from[lane], static_cast<int>(sizes[lane]), words);
    target.write(lane, to[lane], bytes, words.data());
  }
  step.cluster.costs.countCopy(step.pc, from, to, sizes, step.lanes);
}

void storeAsync(const Step& step) {
  const Row<std::uint64_t> to = step.addresses();
  const Row<std::uint64_t> mbarriers = step.addresses(2, step.instruction.space, 0);
  for (const int lane : LanesOf{step.lanes}) {
    Step issuer = step;
    issuer.lanes = laneBit(lane);
    std::array<Value, 8> words = {};
    for (int i = 4; i < step.instruction.inputCount; ++i) words[i - 4] = step.values(i)[lane];
    Transaction transaction(issuer, lane, mbarriers[lane], to[lane]);
    Access(issuer, Space::Cluster, transaction.event(Touch::Write, false))
        .write(lane, to[lane], step.instruction.bytes, words.data());
    step.cluster.costs.pin(step.pc, to[lane], static_cast<int>(step.instruction.bytes));
    transaction.complete(step.instruction.bytes);
  }
}

/// Which clusters have yet to start is the scheduler's choice, unless there is only one.
void cancelCluster(const Step& step) {
  const Setting& setting = step.cluster.setting;
  if (setting.clusters > 1)
    step.unknown(
        "a block may take over another's work, as the scheduler decides. That is modelled only "
        "for a grid of one cluster");
  const Row<std::uint64_t> to = step.addresses(0, Space::Shared, 0);
  const Row<std::uint64_t> mbarriers = step.addresses(2, Space::Shared, 0);
  const LaneMask ranks =
      step.instruction.multicast ? lowBits(setting.blocksPerCluster) : laneBit(step.warp.block);
  for (const int lane : LanesOf{step.lanes}) {
    Step issuer = step;
    issuer.lanes = laneBit(lane);
    for (const int rank : LanesOf{ranks}) {
      const ChunkWords failure = {};
      Transaction transaction(issuer, lane, inBlock(mbarriers[lane], rank),
                              inBlock(to[lane], rank));
      Access(issuer, Space::Cluster, transaction.event(Touch::Write, true))
          .write(lane, inBlock(to[lane], rank), kChunkBytes, failure.data());
      transaction.complete(kChunkBytes);
    }
  }
}

void commitGroup(const Step& step) {
  Warp& warp = step.warp;
  const auto queue = static_cast<program::Queue>(step.instruction.mode);
  const bool multiplies = queue == program::Queue::Multiplies;
  warp.groups[step.instruction.mode].push_back(
      {step.lanes, multiplies ? static_cast<Time>(warp.multipliesIssued) : warp.knowledge.seal()});
  if (multiplies) warp.multiplyFenced = false;
}

void waitForGroups(const Step& step) {
  Warp& warp = step.warp;
  const auto queue = static_cast<program::Queue>(step.instruction.mode);
  std::vector<Warp::CommittedGroup>& groups = warp.groups[step.instruction.mode];
  if (queue == program::Queue::TensorLoads) warp.hasTensorLoads = false;
  // From the newest group back, each lane passes over as many of its own as may stay pending.
  Numbers passed = {};
  LaneMask reached = 0;
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    const LaneMask own = group->lanes & step.lanes;
    const LaneMask ending = own & ~reached & lanesWhere([&](int lane) {
                              return passed[lane] >= step.instruction.immediate;
                            });
    for (int lane = 0; lane < kLanes; ++lane) passed[lane] += (own & kLaneBits[lane]) != 0 ? 1 : 0;
    if (ending != 0) {
      warp.knowledge.complete(agentOf(queue), group->time, ending);
      if (queue == program::Queue::Multiplies) warp.multipliesDone = group->time;
    }
    reached |= ending;
    group->lanes &= ~reached;
  }
  std::erase_if(groups, [](const Warp::CommittedGroup& group) { return group.lanes == 0; });
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
