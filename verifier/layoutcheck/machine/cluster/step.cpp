#include <layoutcheck/machine/cluster/step.h>

#include <layoutcheck/machine/cluster/explain.h>

#include <fmt/format.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

const Numbers& Step::resolve(Register source, std::string_view use) const {
  const Values& row = warp.registers.values(source);
  Numbers known{};
  for (const int lane : LanesOf{lanes}) {
    const tensors::Code taint = cluster.store.taintOf(row[lane]);
    if (tensors::isUndefined(taint))
      throw undefinedUse(cluster, taint, pc,
                         fmt::format("{} {}, in {},", use, where(), thread(lane)));
    if (taint != 0) unknown(fmt::format("{} depends on {}", use, describeOrigin(cluster, taint)));
    const std::optional<std::uint32_t> bits =
        tensors::isNumber(row[lane]) ? row[lane] : cluster.store.knownBits(row[lane]);
    if (!bits) unknown(fmt::format("{} depends on data, in {}", use, thread(lane)));
    known[lane] = *bits;
  }
  warp.registers.setNumbers(source, known, lanes);
  return *warp.registers.numbers(source, lanes);
}

std::uint32_t Step::uniform(int index, std::string_view use) const {
  if (warp.registers.isUniform(input(index), lanes)) return warp.registers.uniform(input(index));
  const Numbers& row = numbers(index, use);
  const std::uint32_t first = row[firstLane(lanes)];
  if ((lanes & lanesWhere([&](int lane) { return row[lane] != first; })) != 0)
    unknown(fmt::format("the lanes of a warp disagree on {}, which PTX leaves undefined", use));
  return first;
}

Row<std::uint64_t> Step::addresses(int index, Space space, std::int64_t offset) const {
  const Numbers& low = numbers(index, "an address");
  Row<std::uint64_t> row;
  if (space > Space::Global) {
    const std::uint64_t window = windowOf(space);
    for (int lane = 0; lane < kLanes; ++lane)
      row[lane] = window + (low[lane] + static_cast<std::uint32_t>(offset));
    return row;
  }
  const Numbers& high = numbers(index + 1, "an address");
  for (int lane = 0; lane < kLanes; ++lane)
    row[lane] = (std::uint64_t{high[lane]} << 32 | low[lane]) + offset;
  return row;
}

Event Step::event(Touch touch, Agent agent) const {
  return {.moment = warp.knowledge.moment(agent),
          .touch = touch,
          .lane = static_cast<std::uint8_t>(firstLane(lanes)),
          .warp = static_cast<std::uint16_t>(warp.number),
          .block = static_cast<std::uint16_t>(warp.block),
          .pc = pc};
}

bool Step::knowsStarted(int block, int lane) const {
  const int warps = cluster.setting.warpsPerBlock;
  for (int other = block * warps; other < (block + 1) * warps; ++other)
    if (warp.knowledge.unknown({other, 1}, kAllLanes, laneBit(lane), Sense::Executed) != kAllLanes)
      return true;
  return false;
}

void Step::fault(FaultKind kind, const std::string& message) const {
  throw Fault{kind, sentence(message), {cluster.siteAt(pc)}};
}

void Step::unknown(const std::string& message) const {
  throw Unknown{{sentence(fmt::format("{}, {}", where(), message)), cluster.siteAt(pc)}};
}

std::string Step::thread(int lane) const { return describeThread(cluster, warp.number, lane); }
std::string Step::where() const { return describeSite(cluster.siteAt(pc)); }

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
