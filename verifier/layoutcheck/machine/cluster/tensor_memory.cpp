#include <layoutcheck/machine/cluster/tensor_memory.h>

#include <layoutcheck/machine/cluster/explain.h>

#include <fmt/format.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

std::uint64_t tensorWord(int block, int lane, int column) {
  return windowOf(Space::Tensor) + (std::uint64_t{1} << program::kRankShift) * block +
         4 * (column * kTensorLanes + lane);
}

Event inTensorMemory(Event event, int block) {
  event.block = static_cast<std::uint16_t>(block);
  event.inTensorMemory = true;
  return event;
}

bool covers(const OpenTile& tile, int block, int lane, int column) {
  const TilePlaces& places = *tile.places;
  const int first = tensorColumnOf(tile.address);
  return column >= first && column < first + places.width && block >= tile.firstBlock &&
         block <= tile.firstBlock + places.rows.back().cta &&
         (!places.usesHalfOfLanes || (lane & kCellLanes) == tensorLaneOf(tile.address));
}

}  // namespace

TensorAccess::TensorAccess(const Step& step, Event event, int block, std::uint32_t address)
    : step_(step),
      access_(step, Space::Tensor, inTensorMemory(event, block)),
      block_(block),
      address_(address) {
  if (event.moment.agent != Agent::TensorCore) access_.observeAsWarp();
}

std::uint64_t TensorAccess::addressOf(int lane, int column) const {
  return tensorWord(block_, tensorLaneOf(address_) + lane, tensorColumnOf(address_) + column);
}

void TensorAccess::checkAllocated(int column) {
  for (const TensorState::Allocation& allocation :
       step_.cluster.tensorState->blocks[block_].allocations) {
    if (column < allocation.first || column >= allocation.first + allocation.columns) continue;
    if (std::ranges::none_of(allocation.made, [&](const Moment& made) {
          return step_.warp.knowledge.unknown(made, kAllLanes, step_.lanes, Sense::Executed) == 0;
        })) {
      const program::Site other = step_.cluster.siteAt(allocation.pc);
      throw Fault{FaultKind::Race,
                  sentence(fmt::format("{} uses tensor memory {},\nand may do so before it is "
                                       "allocated {}. A barrier must stand between them",
                                       step_.thread(firstLane(step_.lanes)), step_.where(),
                                       describeSite(other))),
                  {step_.cluster.siteAt(step_.pc), other}};
    }
    firstAllocated_ = allocation.first;
    endAllocated_ = allocation.first + allocation.columns;
    return;
  }
  step_.fault(FaultKind::OutOfBounds,
              fmt::format("{} reaches column {} of tensor memory {}, which is not allocated, or no "
                          "longer is",
                          step_.thread(firstLane(step_.lanes)), column, step_.where()));
}

std::pair<Shadow*, Value*> TensorAccess::enter(int lane, int column) {
  const int realColumn = tensorColumnOf(address_) + column;
  if (realColumn < firstAllocated_ || realColumn >= endAllocated_) checkAllocated(realColumn);
  const int realLane = tensorLaneOf(address_) + lane;
  if (realLane >= kTensorLanes)
    step_.fault(
        FaultKind::OutOfBounds,
        fmt::format("{} reaches lane {} of tensor memory {}, which has {}",
                    step_.thread(firstLane(step_.lanes)), realLane, step_.where(), kTensorLanes));
  const std::vector<OpenTile>& tiles = step_.cluster.tensorState->openTiles;
  for (std::size_t i = tiles.size(); i-- > 0;)
    if (covers(tiles[i], block_, realLane, realColumn)) closeTile(step_.cluster, i);
  std::uint64_t address = addressOf(lane, column) >> kTensorCellBits << kTensorCellBits;
  access_.locate(firstLane(step_.lanes), address, 1 << kTensorCellBits);
  Page& page = access_.pageAt(firstLane(step_.lanes), address, 1 << kTensorCellBits);
  const int at = address % kPageBytes;
  return {&page.cells[at >> kTensorCellBits], &page.words[at / 4]};
}

Value TensorAccess::named(Value word, int lane, int column) {
  if (word != tensors::undefinedValue(Origins::kUnwrittenMemory)) return word;
  return step_.cluster.origins.add(
      step_.origin(Origin::Kind::Load, firstLane(step_.lanes), addressOf(lane, column)));
}

Value TensorAccess::read(int lane, int column) {
  const std::uint64_t address = addressOf(lane, column);
  if (std::exchange(lastRead_, address >> kTensorCellBits) != address >> kTensorCellBits) {
    const auto [cell, words] = enter(lane, column);
    if (const Mark earlier = step_.cluster.history.read(access_.accessor(), *cell))
      reportCollision(step_.cluster, access_.accessor(), earlier, address);
    lastWords_ = words;
  }
  return named(lastWords_[address / 4 % kCellLanes], lane, column);
}

void TensorAccess::write(int lane, int column, const CellWords& words) {
  const auto [cell, target] = enter(lane, column);
  const bool same = std::equal(words.begin(), words.end(), target,
                               [&](Value a, Value b) { return sameBits(step_.cluster, a, b); });
  if (const Mark earlier = step_.cluster.history.write(access_.accessor(), *cell, same))
    reportCollision(step_.cluster, access_.accessor(), earlier, addressOf(lane, column));
  std::ranges::copy(words, target);
}

Value* TensorAccess::claim(int lane, int column) {
  const auto [cell, words] = enter(lane, column);
  if (const Mark earlier = step_.cluster.history.write(access_.accessor(), *cell, false))
    reportCollision(step_.cluster, access_.accessor(), earlier, addressOf(lane, column));
  return words;
}

/// Its first product made the pages, and nothing has touched them since.
void closeTile(Cluster& cluster, std::size_t index) {
  std::vector<OpenTile>& tiles = cluster.tensorState->openTiles;
  const OpenTile tile = tiles[index];
  tiles.erase(tiles.begin() + static_cast<std::ptrdiff_t>(index));
  const TilePlaces& places = *tile.places;
  const std::span<const std::uint32_t> rows = cluster.strips[tile.lists.rows];
  const std::span<const std::uint32_t> columns = cluster.strips[tile.lists.columns];
  for (std::size_t m = 0; m < rows.size(); m += kCellLanes) {
    const int block = tile.firstBlock + places.rows[m].cta;
    Page* const* pages = cluster.memory.tableOf(*cluster.setting.areaNear(tensorWord(block, 0, 0)));
    for (std::size_t n = 0; n < columns.size(); ++n) {
      const std::uint64_t at =
          tensorWord(0, tensorLaneOf(tile.address) + places.rows[m].lane + places.columns[n].lane,
                     tensorColumnOf(tile.address) + places.columns[n].column) -
          tensorWord(0, 0, 0);
      Page& page = *pages[at >> kPageBits];
      page.cells[at % kPageBytes >> kTensorCellBits].write = tile.event * kLanes;
      for (int i = 0; i < kCellLanes; ++i)
        page.words[at % kPageBytes / 4 + i] = tensors::accumulator(rows[m + i], columns[n]);
    }
  }
}

int firstBlockOf(const Step& step) {
  const bool paired = step.instruction.paired;
  if (std::exchange(step.cluster.tensorState->paired, paired).value_or(paired) != paired)
    step.unknown("the kernel mixes .cta_group::1 and .cta_group::2, which PTX forbids");
  if (paired && step.cluster.setting.blocksPerCluster % 2 != 0)
    step.fault(FaultKind::OutOfBounds,
               fmt::format("the instruction {} needs pairs of blocks, but a cluster has {}",
                           step.where(), step.cluster.setting.blocksPerCluster));
  return paired ? step.warp.block & ~1 : step.warp.block;
}

/// The clocks keep one queue for each warp, which is right if one thread fills it.
void requireOneIssuer(const Step& step) {
  const int lane = firstLane(step.lanes);
  if (!std::has_single_bit(step.lanes) ||
      step.cluster.tensorState->issuers.try_emplace(step.warp.number, lane).first->second != lane)
    step.unknown("several lanes of one warp drive the tensor core, which is not modelled");
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
