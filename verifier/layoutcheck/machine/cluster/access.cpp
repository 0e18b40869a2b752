#include <layoutcheck/machine/cluster/access.h>

#include <layoutcheck/machine/cluster/explain.h>
#include <layoutcheck/tensors/agreement.h>

#include <fmt/format.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

bool isPoison(Value value) {
  return tensors::isUndefined(static_cast<tensors::Code>(value)) &&
         tensors::isUndefined(value >> 32);
}

/// The elements of a tensor that some bytes touch.
std::pair<std::int64_t, std::int64_t> elementRange(const Area& area, std::uint64_t address,
                                                   int bytes) {
  const int bits = bitsOf(area.buffer->type);
  const auto first = static_cast<std::int64_t>(address - area.start) * 8;
  return {first / bits, (first + 8 * bytes + bits - 1) / bits};
}

}  // namespace

/// Whichever of two undefined values stays, the word is undefined. One unknown value may stand for
/// other bits in each thread, but in a concrete run it only hides a result.
bool sameBits(const Cluster& cluster, Value a, Value b) {
  if (a != b) return isPoison(a) && isPoison(b);
  return cluster.setting.options.concrete || !tensors::isUnknown(cluster.store.taintOf(a));
}

Access::Access(const Step& step, Space space, const Event& event)
    : step_(step),
      cluster_(step.cluster),
      space_(space),
      event_(event),
      own_(&step.warp.knowledge) {
  accessor_.observers = {&own_, 1};
  accessor_.allLanes = step.lanes;
  accessor_.wholeWarp = event.moment.agent >= Agent::Multiplies;
  if (!event.asyncProxy && cluster_.setting.blocksPerCluster == 1)
    accessor_.plainClock = own_->commonClock(step.lanes);
}

void Access::observeFrom(std::span<const Knowledge* const> warps) {
  accessor_.observers = warps;
  accessor_.plainClock = nullptr;
  collective_ = true;
}

EventId Access::event() {
  if (accessor_.event == 0) accessor_.event = cluster_.history.add(event_);
  return accessor_.event;
}

void Access::requireAligned(int lane, std::uint64_t address, int alignment) const {
  if (address % alignment != 0) throw misalignment(step_, event_, lane, address, alignment);
}

void Access::enter(int lane, std::uint64_t address, int bytes) {
  const Area* area = cluster_.setting.areaNear(address);
  const bool inSpace =
      area != nullptr &&
      ((space_ == Space::Generic && area->space != Space::Tensor) ||
       (area->space == Space::Shared
            ? space_ == Space::Cluster || (space_ == Space::Shared && area->block == event_.block)
            : space_ == area->space));
  if (!inSpace || address - area->start >= area->bytes ||
      address - area->start + bytes > area->bytes)
    throw strayAccess(step_, event_, lane, address, bytes, inSpace);
  requireAligned(lane, address, bytes);
  area_ = area;
  start_ = area->start;
  size_ = area->bytes;
  pages_ = area->kind == Area::Kind::Paged ? cluster_.memory.tableOf(*area) : nullptr;
  plain_ = area->space == Space::Global || area->block == event_.block;
  firstCode_ = area->kind == Area::Kind::Symbolic && !area->hasGaps ? area->firstCode : 0;
  plainPages_ = pages_ != nullptr && plain_ && !area->hasGaps && !step_.instruction.nonCoherent;
  accessor_.inShared = area->space == Space::Shared;
  if (pages_ != nullptr && area->space != Space::Local) event();
}

void Access::keepAlive(int block, int lane) {
  const LaneMask lanes = event_.moment.agent == Agent::Mbarrier ? kAllLanes : laneBit(lane);
  cluster_.blocks[block].visitors[{event_.moment.entry, lanes}] = event();
}

void Access::visitRemote(int lane, std::uint64_t address) {
  keepAlive(area_->block, lane);
  // What goes through an mbarrier follows its initialisation, which is checked.
  if (event_.ofMbarrier || event_.moment.agent == Agent::Mbarrier) return;
  if (step_.knowsStarted(area_->block, lane)) return;
  step_.fault(FaultKind::Race,
              fmt::format("{} reaches {} {}, but that block may not have started. A cluster "
                          "barrier must come first",
                          step_.thread(lane), describeAddress(cluster_, address, event_.block),
                          step_.where()));
}

Page& Access::pageAt(int lane, std::uint64_t& address, int bytes) {
  accessor_.lanes = collective_ ? kAllLanes : laneBit(lane);
  if (!plain_) {
    if (area_->space == Space::Local)
      address += cluster_.setting.localStride * (event_.warp * kLanes + lane);
    else
      visitRemote(lane, address);
  }
  const std::uint64_t number = (address >> kPageBits) - (start_ >> kPageBits);
  Page& page = pages_[number] != nullptr ? *pages_[number] : cluster_.memory.make(*area_, number);
  if (bytes < 1 << page.cellBits && !page.cells.empty()) cluster_.memory.refine(page, bytes);
  return page;
}

void Access::readConstant(int lane, std::uint64_t address, int bytes, Value* words) const {
  const std::uint64_t offset = (address - start_) / 4 * 4;
  const int count = (bytes + 3) / 4;
  if (area_->kind == Area::Kind::Symbolic) {
    const auto code = static_cast<tensors::Code>(area_->firstCode + offset / 2);
    for (int i = 0; i < count; ++i) words[i] = Value{code + 2 * i + 1} << 32 | (code + 2 * i);
  } else if (area_->kind == Area::Kind::Given &&
             (area_->unknownWords >> offset / 4 % 64 & lowBits(count)) == 0) {
    for (int i = 0; i < count; ++i) words[i] = area_->initialWord(offset + 4 * i);
  } else {
    std::fill_n(words, count,
                cluster_.origins.add(step_.origin(Origin::Kind::Variable, lane, address)));
  }
}

void Access::poisonPadding(int lane, std::uint64_t address, int bytes, Value* words) const {
  const int bits = bitsOf(area_->buffer->type);
  const auto [first, end] = elementRange(*area_, address, bytes);
  Value poison = 0;
  for (std::int64_t element = first; element < end; ++element) {
    if (!area_->isPadding(element)) continue;
    if (poison == 0)
      poison =
          cluster_.origins.add(step_.origin(Origin::Kind::Load, lane, start_ + element * bits / 8));
    setElementAt(cluster_.store, words, static_cast<int>(element - first) * bits,
                 std::min(bits, 8 * bytes), {poison, poison});
  }
}

void Access::checkCoherent(Page& page, std::uint64_t address, int bytes) const {
  for (int at = address % kPageBytes; bytes > 0;
       at += 1 << page.cellBits, bytes -= 1 << page.cellBits) {
    const Shadow& cell = page.cells[at >> page.cellBits];
    if (cell.write != 0 || cell.hasAtomics)
      step_.fault(FaultKind::Race,
                  fmt::format("{} reads {} {} through the read-only cache, which may miss this "
                              "launch's own write to it",
                              step_.thread(firstLane(accessor_.lanes)),
                              describeAddress(cluster_, address, event_.block), step_.where()));
  }
}

void Access::readCarefully(int lane, std::uint64_t address, int bytes, Value* words) {
  locate(lane, address, bytes);
  if (pages_ == nullptr) {
    readConstant(lane, address, bytes, words);
  } else {
    std::uint64_t place = address;
    Page& page = pageAt(lane, place, bytes);
    if (!page.cells.empty()) {
      forEachCell(page, place, bytes,
                  [&](Shadow& cell, int) { return cluster_.history.read(accessor_, cell); });
      if (step_.instruction.nonCoherent) checkCoherent(page, place, bytes);
    }
    Value* const source = &page.words[place % kPageBytes / 4];
    for (int i = 0; 4 * i < bytes; ++i) {
      if (source[i] == kBlank) [[unlikely]] {
        Origin origin = step_.origin(Origin::Kind::Load, lane, address + 4 * i);
        origin.thread = event_.warp * kLanes + lane;
        source[i] = cluster_.origins.add(origin);
      }
      words[i] = source[i];
    }
  }
  if (bytes < 4) words[0] = extractBits(cluster_.store, words[0], address % 4 * 8, 8 * bytes);
  if (area_->hasGaps) poisonPadding(lane, address, bytes, words);
}

void Access::readUnlessRacing(int lane, std::uint64_t address, int bytes, Value* words) {
  IdleReads& idle = cluster_.idleReads;
  const bool isGlobal = locate(lane, address, bytes).space == Space::Global;
  if (!idle.has(event_, lane, address, bytes)) {
    try {
      return read(lane, address, bytes, words);
    } catch (const Fault&) {
      const Event& store = cluster_.history[std::exchange(racedWith_, {}).event];
      if (!idle.collects || !isGlobal || store.touch != Touch::Write ||
          !isPlain(store.moment.agent) || store.block != event_.block)
        throw;
      idle.add(event_, laneBit(lane), address);
    }
  }
  std::fill_n(words, (bytes + 3) / 4,
              cluster_.origins.add(step_.origin(Origin::Kind::Load, lane, address)));
}

void Access::checkWritable(int lane, std::uint64_t address, int bytes) const {
  if (pages_ == nullptr && area_->buffer == nullptr && area_->space == Space::Global)
    step_.unknown(fmt::format("a store to the variable {} is not modelled", area_->name));
  if (pages_ == nullptr) throw forbiddenStore(step_, event_, lane, address);
  const auto [first, end] = elementRange(*area_, address, bytes);
  for (std::int64_t element = first; element < end; ++element)
    if (area_->isPadding(element))
      throw forbiddenStore(step_, event_, lane, start_ + element * bitsOf(area_->buffer->type) / 8);
}

void Access::write(int lane, std::uint64_t address, int bytes, const Value* words) {
  locate(lane, address, bytes);
  if (pages_ == nullptr || area_->hasGaps) checkWritable(lane, address, bytes);
  Page& page = pageAt(lane, address, bytes);
  const int first = address % kPageBytes / 4;
  Value* const target = &page.words[first];
  Value merged = 0;
  if (bytes < 4) {
    merged = insertBits(cluster_.store, *target, words[0], address % 4 * 8, 8 * bytes);
    words = &merged;
  }
  if (!page.cells.empty()) {
    const int cellWords = std::max(1, (1 << page.cellBits) / 4);
    const bool excusesLoads = cluster_.idleReads.collects && area_->space == Space::Global &&
                              isPlain(event_.moment.agent);
    accessor_.racingLoads = excusesLoads ? &racingLoads_ : nullptr;
    forEachCell(page, address, bytes, [&](Shadow& cell, int at) {
      const int word = at / 4 - first;
      const bool same = std::equal(target + word, target + word + cellWords, words + word,
                                   [&](Value a, Value b) { return sameBits(cluster_, a, b); });
      Mark conflict = cluster_.history.write(accessor_, cell, same);
      if (accessor_.unfencedRead &&
          cluster_.history[History::writerOf(cell.formerWrite).event].ofAllocation)
        accessor_.unfencedRead = {};
      if (conflict && !same)
        conflict =
            doubtRace(conflict, cell, {target + word, target + word + cellWords}, words + word);
      for (; !racingLoads_.empty(); racingLoads_.pop_back())
        cluster_.idleReads.add(cluster_.history[racingLoads_.back().event],
                               racingLoads_.back().lanes, address / kPageBytes * kPageBytes + at);
      return conflict;
    });
    if (accessor_.unfencedRead) remarkOnUnfencedRead();
  }
  for (int i = 0; 4 * i < bytes; ++i) target[i] = words[i];
}

tensors::WideValue Access::reduce(int lane, std::uint64_t address,
                                  const program::Operation& operation, tensors::WideValue operand) {
  const int bits = bitsOf(operation.type);
  locate(lane, address, bits / 8);
  if (pages_ == nullptr || area_->hasGaps) checkWritable(lane, address, bits / 8);
  if (area_->space == Space::Local) step_.unknown("an atomic in local memory is not modelled");
  Page& page = pageAt(lane, address, bits / 8);
  forEachCell(page, address, bits / 8,
              [&](Shadow& cell, int) { return cluster_.history.reduce(accessor_, cell); });
  const int at = address % kPageBytes;
  if (page.words[at / 4] == kBlank)
    page.words[at / 4] = cluster_.origins.add(step_.origin(Origin::Kind::Load, lane, address));
  program::Operation rounded = operation;
  // TMA flushes only if its map says so.
  if (!event_.asyncProxy)
    rounded.flushSubnormals = operation.type == Scalar::F32 && area_->space == Space::Global;
  const tensors::WideValue old = elementAt(cluster_.store, page.words.data(), 8 * at, bits);
  setElementAt(cluster_.store, page.words.data(), 8 * at, bits,
               operateLoosely(cluster_.store, cluster_.setting.options, rounded, old, operand));
  if (area_->space == Space::Global)
    cluster_.memory.contributions.push_back({&page, at, rounded, operand});
  return old;
}

void Access::remarkOnUnfencedRead() {
  const Event& read = cluster_.history[std::exchange(accessor_.unfencedRead, {}).event];
  cluster_.remark(step_.pc, [&] {
    return fmt::format(
        "no fence.proxy.async stands between the ordinary read {} and the asynchronous write {}",
        describeSite(cluster_.siteAt(read.pc)), step_.where());
  });
}

void Access::remarkOnLockstep() const {
  if (!accessor_.inLockstep) return;
  const std::uint32_t earlier = cluster_.history[accessor_.inLockstep.event].pc;
  if (std::min(cluster_.body.instructions[earlier].ordering, step_.instruction.ordering) !=
      program::Ordering::Weak)
    return;
  cluster_.remark(step_.pc, [&] {
    return fmt::format(
        "only lockstep orders the access {} after another lane's {}. With no wave barrier between "
        "them, a backend may swap the two",
        step_.where(), describeSite(cluster_.siteAt(earlier)));
  });
}

Mark Access::doubtRace(Mark conflict, Shadow& cell, std::span<const Value> old,
                       const Value* words) {
  const auto agreeBy = [&](const auto& agree) {
    return std::equal(old.begin(), old.end(), words, agree);
  };
  const auto onSamples = [&](Value a, Value b) {
    return tensors::agreeOnSamples(cluster_.store, *cluster_.setting.launch.buffers, a, b);
  };
  if (agreeBy([&](Value a, Value b) {
        return sameBits(cluster_, a, b) ||
               (cluster_.agreement.proves(a, b) &&
                (cluster_.setting.launch.replicatesElements || onSamples(a, b)));
      }))
    return cluster_.history.write(accessor_, cell, true);
  if (!agreeBy(onSamples) || cluster_.history.write(accessor_, cell, true)) return conflict;
  step_.unknown(
      fmt::format("{} stores to a place that others use, in no order. That is harmless if it "
                  "stores the value that is there, which was neither proved nor refuted",
                  step_.thread(firstLane(accessor_.lanes))));
}

void Access::reportRace(Mark earlier, std::uint64_t address) {
  racedWith_ = earlier;
  reportCollision(cluster_, accessor_, earlier, address);
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
