// The words for threads, addresses and origins, and the faults of single accesses.
#include <layoutcheck/machine/cluster/explain.h>

#include <layoutcheck/hardware/tensor_memory.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>
#include <filesystem>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

std::string capitalised(std::string text) {
  text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  return text;
}

/// "3", or "(3, 1)" where the extent has two dimensions.
std::string describeIndex(const Extent& index, const Extent& extent) {
  const int rank = extent[2] > 1 ? 3 : extent[1] > 1 ? 2 : 1;
  if (rank == 1) return fmt::to_string(index[0]);
  return fmt::format("({})", fmt::join(index.begin(), index.begin() + rank, ", "));
}

std::string describeBlock(const Cluster& cluster, int rank) {
  return "block " + describeIndex(cluster.blocks[rank].index, cluster.setting.launch.grid);
}

/// "thread 3 of block 0 reads 16 bytes at a.cu:12 (ld.global.v4.f32)"
std::string describeAccess(const Step& step, const Event& event, int lane, std::string_view what) {
  return fmt::format("{} {} {} {}", describeThread(step.cluster, event.warp, lane),
                     verbOf(event.touch), what, step.where());
}

std::string describeOverrun(const Area& area, std::uint64_t address, int bytes) {
  const auto offset = static_cast<std::int64_t>(address - area.start);
  if (area.buffer != nullptr) {
    const int bits = bitsOf(area.buffer->type);
    const std::int64_t element = offset < 0 ? -((-offset * 8 + bits - 1) / bits)
                                            : std::max(offset * 8 / bits, area.buffer->extent());
    return fmt::format("That reaches offset {} of {}, whose {} elements end at offset {}", element,
                       area.name, fmt::join(area.buffer->shape, "x"), area.buffer->extent() - 1);
  }
  std::string text =
      fmt::format("That is {} of {}, which has {} bytes",
                  bytes == 1 ? fmt::format("byte {}", offset)
                             : fmt::format("bytes {} to {}", offset, offset + bytes - 1),
                  area.name, area.bytes);
  if (offset >= 0 && area.name == Setting::kDynamicShared)
    text += fmt::format(": the launch needs shared={} or more", offset + bytes);
  return text;
}

}  // namespace

std::string sentence(const std::string& text) { return capitalised(text) + "."; }

std::string describeSite(const program::Site& site) {
  // A report lists the sites with their whole paths.
  const std::string file = std::filesystem::path(site.best().file).filename();
  return fmt::format("at {}:{} ({})", file, site.best().line, site.instruction);
}

std::string describeThread(const Setting& setting, const Extent& block, int thread) {
  const Extent& size = setting.arguments.block;
  return fmt::format("thread {} of block {}", describeIndex(unflatten(thread, size), size),
                     describeIndex(block, setting.launch.grid));
}

std::string describeThread(const Cluster& cluster, int warp, int lane) {
  const Warp& owner = cluster.warps[warp];
  return describeThread(cluster.setting, cluster.blocks[owner.block].index,
                        owner.firstThread + lane);
}

std::string describeLanes(LaneMask lanes) {
  const bool single = std::has_single_bit(lanes);
  std::vector<std::string> runs;
  while (lanes != 0) {
    const int first = firstLane(lanes);
    const int count = std::countr_one(lanes >> first);
    runs.push_back(count == 1 ? fmt::to_string(first)
                              : fmt::format("{} to {}", first, first + count - 1));
    lanes &= lanes + laneBit(first);
  }
  return fmt::format("{} {}", single ? "lane" : "lanes", fmt::join(runs, ", "));
}

std::string describeMark(const Cluster& cluster, Mark mark) {
  const Event& event = cluster.history[mark.event];
  return fmt::format("{} {}", describeThread(cluster, event.warp, firstLane(mark.lanes)),
                     describeSite(cluster.siteAt(event.pc)));
}

std::optional<ElementAt> elementAtAddress(const Area& area, std::uint64_t address) {
  if (area.buffer == nullptr || address - area.start >= area.bytes) return std::nullopt;
  return ElementAt{area.id,
                   static_cast<std::int64_t>(address - area.start) * 8 / bitsOf(area.buffer->type)};
}

std::string describeAddress(const Cluster& cluster, std::uint64_t address, int from) {
  const Area* area = cluster.setting.areaNear(address);
  if (area == nullptr) return fmt::format("the address {:#x}", address);
  if (const std::optional<ElementAt> element = elementAtAddress(*area, address))
    return area->buffer->describe(element->offset);
  const auto offset = static_cast<std::int64_t>(address - area->start);
  return fmt::format(
      "{} of {}{}",
      area->space == Space::Tensor
          ? fmt::format("lane {}, column {}", offset / 4 % kTensorLanes, offset / 4 / kTensorLanes)
          : fmt::format("byte {}", offset),
      area->name,
      area->block >= 0 && area->block != from ? " in " + describeBlock(cluster, area->block) : "");
}

std::string describeOrigin(const Cluster& cluster, tensors::Code taint) {
  const Origin& origin = cluster.origins[taint];
  if (taint % tensors::kOrigins == Origins::kUntold) return "a value that the schedule decides";
  const int warp = origin.thread / kLanes;
  const std::string thread = describeThread(cluster, warp, origin.thread % kLanes);
  const std::string where = describeSite(cluster.siteAt(origin.pc));
  const auto place = [&] {
    return describeAddress(cluster, origin.address, cluster.warps[warp].block);
  };
  switch (origin.kind) {
    case Origin::Kind::Register:
      return cluster.body.lockstep ? "poison, undef, or a variable that nothing has written"
                                   : "a register that nothing has written";
    case Origin::Kind::Memory: return "memory that nothing has written";
    case Origin::Kind::Load:
      return fmt::format("{}, which {} reads {} although nothing has written it", place(), thread,
                         where);
    case Origin::Kind::Division: return fmt::format("a division by zero {}", where);
    case Origin::Kind::AbsentLane:
      return fmt::format("the shuffle {}, where {} reads lane {}, which takes no part", where,
                         thread, origin.address);
    case Origin::Kind::Promise:
      return fmt::format("the poison that {} gets {}, whose operands break its flags or its range",
                         thread, where);
    case Origin::Kind::Open:
      return fmt::format("a result {} that is left open for {}", where, thread);
    case Origin::Kind::Disagreement:
      return fmt::format("an operand {} that lanes must agree on, and {} does not", where, thread);
    case Origin::Kind::Unsettled:
      return fmt::format("an operand {} whose copies in {} are not known to be equal", where,
                         thread);
    case Origin::Kind::OneWay:
      return fmt::format("a value that is defined only for some data, by the condition {}", where);
    case Origin::Kind::Mbarrier: return "the bytes of an mbarrier";
    case Origin::Kind::Variable:
      return fmt::format("{}, a variable that the host may have set, read {}", place(), where);
    case Origin::Kind::Unknowable:
      return fmt::format("{}, which no launch fixes, read {}",
                         cluster.body.unmodelled[cluster.body.instructions[origin.pc].immediate],
                         where);
    case Origin::Kind::Atomic:
      return fmt::format("what the atomic {} read, which the schedule decides", where);
    default: return fmt::format("the outcome of the poll {}, which the schedule decides", where);
  }
}

std::string_view verbOf(Touch touch) {
  return touch == Touch::Read ? "reads" : touch == Touch::Write ? "writes" : "atomically updates";
}

bool isSynchronising(const Setting& setting, const program::Instruction& instruction) {
  const Action action = instruction.action;
  if ((action < Action::Load || action > Action::Atomic) && action != Action::WaveLoad &&
      action != Action::WaveStore)
    return false;
  // With no fence anywhere, volatile accesses can order nothing else.
  return instruction.ordering > program::Ordering::Volatile ||
         (instruction.ordering == program::Ordering::Volatile && setting.hasFences);
}

Fault undefinedUse(const Cluster& cluster, tensors::Code taint, std::uint32_t pc,
                   const std::string& use) {
  if (cluster.origins[taint].kind == Origin::Kind::OneWay)
    throw Unknown{{fmt::format("{} may be undefined: it comes from {}.", capitalised(use),
                               describeOrigin(cluster, taint)),
                   cluster.siteAt(pc)}};
  Fault fault{FaultKind::Uninitialised,
              fmt::format("{} is undefined.\nIt comes from {}.", capitalised(use),
                          describeOrigin(cluster, taint)),
              {cluster.siteAt(pc)}};
  if (cluster.origins[taint].kind > Origin::Kind::Memory)
    fault.sites.push_back(cluster.siteAt(cluster.origins[taint].pc));
  return fault;
}

Fault misalignment(const Step& step, const Event& event, int lane, std::uint64_t address,
                   int alignment) {
  const Area* area = step.cluster.setting.areaNear(address);
  return {FaultKind::Misaligned,
          fmt::format("{}\nThe address must be a multiple of {} bytes, but lies {} past one.",
                      sentence(describeAccess(step, event, lane,
                                              describeAddress(step.cluster, address, event.block))),
                      alignment, address % alignment),
          {step.cluster.siteAt(step.pc)},
          area == nullptr ? std::nullopt : elementAtAddress(*area, address)};
}

Fault strayAccess(const Step& step, const Event& event, int lane, std::uint64_t address, int bytes,
                  bool inSpace) {
  constexpr std::uint64_t kNearNull = 1 << 30;
  const Area* area = step.cluster.setting.areaNear(address);
  const std::string reason =
      area == nullptr
          ? address < kNearNull
                ? fmt::format("That is byte {} of a null pointer", address)
                : fmt::format("The address {:#x} lies in no memory of the launch", address)
      : inSpace ? describeOverrun(*area, address, bytes)
                : fmt::format("That is {}, which this instruction cannot reach",
                              describeAddress(step.cluster, address, event.block));
  return {
      FaultKind::OutOfBounds,
      fmt::format("{}\n{}.",
                  sentence(describeAccess(step, event, lane,
                                          fmt::format("{} byte{}", bytes, bytes == 1 ? "" : "s"))),
                  reason),
      {step.cluster.siteAt(step.pc)}};
}

Fault forbiddenStore(const Step& step, const Event& event, int lane, std::uint64_t address) {
  const Area& area = *step.cluster.setting.areaNear(address);
  return {FaultKind::OutOfBounds,
          fmt::format(
              "{}\n{}",
              sentence(describeAccess(step, event, lane,
                                      describeAddress(step.cluster, address, event.block))),
              area.kind == Area::Kind::Paged ? "That lies between the tensor's elements."
              : area.buffer != nullptr
                  ? fmt::format("{} is an input. If it may change, make it writable.", area.name)
                  : "That memory is constant."),
          {step.cluster.siteAt(step.pc)},
          elementAtAddress(area, address)};
}

Fault visitAfterExit(const Cluster& cluster, int block, Mark visit) {
  const Event& event = cluster.history[visit.event];
  const std::string_view cure =
      event.moment.agent == Agent::BulkReads
          ? "The thread must wait for its copy, with cp.async.bulk.wait_group.read"
      : event.moment.agent == Agent::Mbarrier
          ? "A thread of that block must wait for that mbarrier"
          : "That block must wait for it, as at a last cluster barrier";
  return {FaultKind::Race,
          fmt::format(
              "{}\n{}.",
              sentence(fmt::format("{} may have left while its shared memory is still in use by {}",
                                   describeBlock(cluster, block), describeMark(cluster, visit))),
              cure),
          {cluster.siteAt(event.pc)}};
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
