// Copies between global memory and LDS: those of lanes, and gfx1250's of whole tiles.
#include <layoutcheck/machine/cluster/waves.h>

#include <fmt/format.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {
namespace {

using program::Stream;

constexpr int kTileRank = 5;
constexpr std::uint64_t kMostTileBytes = 1 << 20;

/// The CDNA 5 guide, "Tensor DMA Descriptor". Dimensions are innermost first, in elements.
struct Tile {
  bool enabled = false;
  std::uint64_t lds = 0;
  std::uint64_t global = 0;
  std::uint64_t elementBytes = 1;
  std::array<std::uint64_t, kTileRank> sizes = {};    ///< 0 for a dimension that is not used
  std::array<std::uint64_t, kTileRank> extents = {};  ///< of the tensor, from the tile's corner
  std::array<std::uint64_t, kTileRank> strides = {};
  std::uint64_t padInterval = 0;  ///< in bytes, if there is padding
  std::uint64_t padding = 0;
  std::optional<std::vector<std::uint64_t>> gathered;  ///< rows
};

Tile decodeTile(const Step& step) {
  std::array<std::uint32_t, 20> words;
  for (int i = 0; i < std::ssize(words); ++i)
    words[i] = step.numbers(i, "a tensor descriptor")[firstLane(step.lanes)];
  const auto field = [&](int group, int at, int bits) {
    constexpr int kFirstWords[] = {0, 4, 12, 16};
    std::uint64_t value = 0;
    for (int bit = at; bit < at + bits; ++bit)
      value |= std::uint64_t{words[kFirstWords[group] + bit / 32] >> bit % 32 & 1} << (bit - at);
    return value;
  };
  if (field(0, 0, 2) == 0) return {};
  if (field(0, 0, 30) != 1 || field(0, 121, 7) != 2 << 5 || field(1, 0, 16) != 0 ||
      field(1, 18, 2) != 0)
    step.unknown(
        "a tensor copy that multicasts, iterates, arrives at a barrier or has reserved bits set is "
        "not modelled");
  Tile tile{
      .enabled = true,
      .lds = windowOf(Space::Shared) + field(0, 32, 32),
      .global = field(0, 64, 57),
      .elementBytes = std::uint64_t{1} << field(1, 16, 2),
      .sizes = {field(1, 112, 16), field(1, 128, 16), field(1, 144, 16), field(2, 112, 16),
                field(3, 80, 16)},
      .extents = {field(1, 48, 32), field(1, 80, 32), field(2, 0, 32), field(2, 32, 32),
                  field(3, 48, 32)},
      .strides = {1, field(1, 160, 48), field(1, 208, 48), field(2, 64, 48), field(3, 0, 48)}};
  if (field(1, 20, 1) != 0 && step.instruction.space == Space::Shared) {
    tile.padInterval = 8U << field(1, 22, 3);
    tile.padding = 4 * (field(1, 25, 7) + 1);
    if (tile.sizes[0] * tile.elementBytes % 4 != 0)
      step.unknown("padding is open for rows that are no whole words");
  }
  if (field(0, 31, 1) == 0) return tile;
  const int bits = field(0, 30, 1) != 0 ? 32 : 16;
  if (tile.sizes[1] * bits > 256) step.unknown("a gather has more rows than its descriptor holds");
  tile.gathered.emplace();
  for (int at = 0; at < static_cast<int>(tile.sizes[1]) * bits; at += bits)
    tile.gathered->push_back(field(2 + at / 128, at % 128, bits));
  const auto isInside = [&](std::uint64_t row) { return row < tile.extents[1]; };
  if (!std::ranges::is_partitioned(*tile.gathered, isInside))
    step.unknown(
        "a gather has a row beyond the tensor before one within, which the guide leaves open");
  tile.sizes[2] = tile.sizes[3] = tile.sizes[4] = 0;
  return tile;
}

/// Where the row starts, if it lies in the tensor.
std::optional<std::uint64_t> startOfRow(const Tile& tile, std::uint64_t row) {
  std::uint64_t start = tile.global;
  for (int d = 1; d < kTileRank; ++d) {
    if (tile.sizes[d] == 0) continue;
    const std::uint64_t coordinate = tile.gathered ? (*tile.gathered)[row] : row % tile.sizes[d];
    if (coordinate >= tile.extents[d]) return std::nullopt;
    start += coordinate * tile.strides[d] * tile.elementBytes;
    row /= tile.sizes[d];
  }
  return start;
}

}  // namespace

void copyForWave(const Step& step) {
  const program::Instruction& instruction = step.instruction;
  const auto stream = static_cast<Stream>(instruction.mode);
  const auto bytes = static_cast<int>(instruction.bytes);
  const bool isDirect = stream <= Stream::Direct;
  const Row<std::uint64_t> lds = step.addresses(0, Space::Shared, instruction.immediate);
  const Numbers sizes = step.numbers(4, "the size of a copy");
  Step moving = step;
  if (stream == Stream::AsyncLoads)
    moving.lanes &= lanesWhere([&](int lane) { return !isDroppedByLds(lds[lane]); });
  Step reaching = moving;
  reaching.lanes &= lanesWhere([&](int lane) { return sizes[lane] != 0; });
  const Row<std::uint64_t> global =
      reaching.lanes == 0 ? Row<std::uint64_t>{}
                          : reaching.addresses(2, Space::Global, instruction.secondOffset);

  noteLanes(step);
  const bool stores = stream == Stream::AsyncStores;
  const Agent agent = stream == Stream::Tracked ? Agent::Tracked
                      : stores                  ? Agent::AsyncStores
                                                : Agent::Copies;
  Access inGlobal(step, Space::Global, stores ? Touch::Write : Touch::Read, agent);
  Access inLds(step, Space::Shared, stores ? Touch::Read : Touch::Write, agent);
  // A direct load of less than a word fills one.
  const int ldsBytes = isDirect ? std::max(bytes, 4) : bytes;
  for (const int lane : LanesOf{moving.lanes}) {
    inLds.requireAligned(lane, lds[lane], std::min(ldsBytes, 4));
    std::array<Value, 4> words;
    if (stores) {
      readBytes(step, inLds, lane, lds[lane], bytes, words);
      writeBytes(step, inGlobal, lane, global[lane], bytes, words);
    } else {
      readBytes(step, inGlobal, lane, global[lane], static_cast<int>(sizes[lane]), words);
      writeBytes(step, inLds, lane, lds[lane], ldsBytes, words);
    }
  }
  Costs& costs = step.cluster.costs;
  for (const int lane : LanesOf{step.lanes}) costs.pin(step.pc, lds[lane], ldsBytes);
  costs.count(step.pc, SharedAccess::Load, bytes, global, reaching.lanes);
  costs.count(step.pc, stores ? SharedAccess::Load : SharedAccess::Store, ldsBytes, lds,
              moving.lanes);

  WaveState& wave = step.warp.wave;
  const Time time = step.warp.knowledge.seal();
  if (isDirect)
    wave.directLoads.push_back({time, ++wave.globalAccesses});
  else
    (stores ? wave.asyncStores : wave.asyncLoads).push_back(time);
}

void copyTile(const Step& step) {
  const Tile tile = decodeTile(step);
  const bool stores = step.instruction.space == Space::Global;
  const std::uint64_t rowBytes = tile.sizes[0] * tile.elementBytes;
  std::uint64_t rows = rowBytes == 0 || (tile.gathered && tile.gathered->empty()) ? 0 : 1;
  for (int d = 1; d < kTileRank; ++d)
    rows = std::min(rows * std::max<std::uint64_t>(tile.sizes[d], 1), kMostTileBytes + 1);
  if (rows * rowBytes > kMostTileBytes)
    step.fault(FaultKind::OutOfBounds, fmt::format("the tile {} is larger than LDS", step.where()));

  noteLanes(step);
  const int lane = firstLane(step.lanes);
  Access inGlobal(step, Space::Global, stores ? Touch::Write : Touch::Read, Agent::Tiles);
  Access inLds(step, Space::Shared, stores ? Touch::Read : Touch::Write, Agent::Tiles);
  for (std::uint64_t row = 0; row < rows; ++row) {
    const std::optional<std::uint64_t> start = startOfRow(tile, row);
    const std::uint64_t inside =
        start ? std::min(tile.extents[0] * tile.elementBytes, rowBytes) : 0;
    for (std::uint64_t at = 0, piece = 0; at < (stores ? inside : rowBytes); at += piece) {
      const std::uint64_t offset = row * rowBytes + at;
      const std::uint64_t unit = tile.padInterval == 8 ? 8 : 16;
      piece = std::min(unit - offset % unit, rowBytes - at);
      const std::uint64_t lds =
          tile.lds + offset +
          (tile.padInterval == 0 ? 0 : offset / tile.padInterval * tile.padding);
      const auto present = static_cast<int>(std::min(piece, inside - std::min(at, inside)));
      std::array<Value, 4> words;
      step.cluster.costs.pin(step.pc, lds, static_cast<int>(piece));
      if (stores) {
        readBytes(step, inLds, lane, lds, present, words);
        writeBytes(step, inGlobal, lane, *start + at, present, words);
      } else {
        readBytes(step, inGlobal, lane, start.value_or(0) + at, present, words);
        writeBytes(step, inLds, lane, lds, static_cast<int>(piece), words);
      }
    }
  }
  step.warp.wave.tileCopies.push_back(step.warp.knowledge.seal());
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
