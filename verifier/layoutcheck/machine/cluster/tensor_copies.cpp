// TMA's tiled copies between a box of a tensor and shared memory.
#include <layoutcheck/machine/cluster/bulk.h>
#include <layoutcheck/machine/cluster/explain.h>

#include <layoutcheck/program/tensor_map.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

using program::kMapElements;
using program::MapElement;
using program::TensorMapFields;

constexpr int kMapAlignment = 64;
constexpr int kBoxAlignment = 128;
constexpr std::uint32_t kLargestBox = 256;
constexpr std::uint32_t kPaddedBox = 128;
constexpr int kRowsGathered = 4;
constexpr int kFirstCoordinate = 7;  ///< among the inputs

/// Of a map in writable memory.
EventId lastWriteTo(Access& access, int lane, std::uint64_t address) {
  EventId last = 0;
  for (std::size_t at = 0; at < sizeof(TensorMapFields); at += kChunkBytes) {
    std::uint64_t place = address + at;
    access.forEachCell(access.pageAt(lane, place, kChunkBytes), place, kChunkBytes,
                       [&](const Shadow& cell, int) {
                         last = std::max(last, History::writerOf(cell.write).event);
                         return Mark{};
                       });
  }
  return last;
}

/// A map that the kernel wrote must be acquired after that, and before its use.
void checkAcquired(const Step& step, int lane, std::uint64_t address, EventId written) {
  const History& history = step.cluster.history;
  const auto& fences = step.cluster.blocks[step.warp.block].acquiredMaps;
  const auto fence = fences.find(address);
  const Mark acquired = fence == fences.end() ? Mark{} : fence->second;
  const bool follows =
      acquired && step.warp.knowledge.unknown(history[acquired.event].moment, acquired.lanes,
                                              laneBit(lane), Sense::Ordered) != acquired.lanes;
  if (!follows || written > acquired.event)
    step.fault(FaultKind::Race,
               fmt::format("{} uses a tensor map {} that this launch wrote, with no "
                           "fence.proxy.tensormap::generic.acquire between",
                           step.thread(lane), step.where()));
}

TensorMapFields readMap(const Step& step, int lane, std::uint64_t address) {
  Access access(step, Space::Generic, Touch::Read);
  access.requireAligned(lane, address, kMapAlignment);
  std::array<std::uint32_t, sizeof(TensorMapFields) / 4> numbers;
  for (std::size_t at = 0; at < numbers.size(); at += 4) {
    std::array<Value, 4> words;
    access.read(lane, address + 4 * at, kChunkBytes, words.data());
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (const tensors::Code taint = step.cluster.store.taintOf(words[i]);
          tensors::isUndefined(taint))
        throw undefinedUse(step.cluster, taint, step.pc,
                           fmt::format("the tensor map {}", step.where()));
      if (!tensors::isNumber(words[i]))
        step.unknown("the tensor map is data: pass a tensor_map for it");
      numbers[at + i] = static_cast<std::uint32_t>(words[i]);
    }
  }
  const Area& area = access.locate(lane, address, kChunkBytes);
  if (area.space == Space::Shared || area.space == Space::Local)
    step.fault(FaultKind::OutOfBounds,
               fmt::format("the tensor map {} lies in {}, where TMA cannot read it. Declare its "
                           "parameter __grid_constant__",
                           step.where(), area.name));
  if (area.kind == Area::Kind::Paged)
    checkAcquired(step, lane, address, lastWriteTo(access, lane, address));
  return std::bit_cast<TensorMapFields>(numbers);
}

int swizzleBytesOf(const TensorMapFields& map) {
  return map.swizzle == 0 ? 0 : kChunkBytes << map.swizzle;
}

int payloadBytesOf(const MapElement& element) {
  return element.padded ? 2 * bitsOf(element.type) : kChunkBytes;
}

void checkMap(const Step& step, const TensorMapFields& map, int rank) {
  if (static_cast<int>(map.rankLessOne) != rank - 1)
    step.fault(FaultKind::OutOfBounds,
               fmt::format("the copy {} gives {} coordinates, but its map has {} dimensions",
                           step.where(), rank, map.rankLessOne + 1));
  const auto dimensions = [&](const auto& field) { return std::span(field).first(rank); };
  const bool knownAtoms =
      map.swizzleAtomicity == 0 || (map.swizzle == 3 && (map.swizzleAtomicity | 2) == 3);
  if (map.elementType >= kMapElements.size() || map.interleave != 0 || map.swizzle > 3 ||
      !knownAtoms || map.fill != 0 ||
      std::ranges::any_of(dimensions(map.elementStrides), [](auto stride) { return stride != 1; }))
    step.unknown(
        "a tensor map with this type, swizzle, interleaving, fill or element stride is not "
        "modelled");
  const MapElement& element = kMapElements[map.elementType];
  if (element.padded && step.instruction.space == Space::Global)
    step.unknown("a store of padded elements is not modelled");
  const std::uint32_t rowBytes = map.box[0] * (element.padded ? 8 : bitsOf(element.type)) / 8;
  std::uint64_t bytes = rowBytes;
  for (int d = 1; d < rank; ++d) bytes *= std::min(map.box[d], kLargestBox + 1);
  if (std::ranges::any_of(dimensions(map.box),
                          [](auto size) { return size == 0 || size > kLargestBox; }) ||
      rowBytes % kChunkBytes != 0 || (element.padded && map.box[0] != kPaddedBox) ||
      (step.instruction.fourRows && map.box[1] != 1) ||
      (map.swizzle != 0 && static_cast<int>(rowBytes) > swizzleBytesOf(map)) ||
      bytes > static_cast<std::uint64_t>(step.cluster.setting.launch.kernel.target.sharedBytes))
    step.fault(FaultKind::OutOfBounds,
               fmt::format("the box of the tensor map {} is not valid", step.where()));
}

/// The box lies in shared memory innermost dimension first, and then swizzled. A row that is
/// shorter than the swizzle still takes up its width. Moves `shared` past the box.
void addChunks(const TensorMapFields& map, std::span<const std::int64_t> corner,
               std::uint64_t& shared, std::vector<Chunk>& chunks) {
  const int rank = std::ssize(corner);
  const int bits = bitsOf(kMapElements[map.elementType].type);
  const std::int64_t payload = payloadBytesOf(kMapElements[map.elementType]);
  const std::int64_t rowChunks = map.box[0] * bits / 8 / payload;
  const std::int64_t extentBytes = std::int64_t{map.extents[0]} * bits / 8;
  const std::int64_t pitch = std::max<std::int64_t>(rowChunks * kChunkBytes, swizzleBytesOf(map));
  const int atomBytes = kChunkBytes * static_cast<int>(map.swizzleAtomicity + 1);
  std::int64_t rows = 1;
  for (int d = 1; d < rank; ++d) rows *= map.box[d];
  chunks.reserve(chunks.size() + rows * rowChunks);
  for (std::int64_t row = 0; row < rows; ++row, shared += pitch) {
    std::uint64_t start = map.address;
    bool inside = true;
    std::int64_t rest = row;
    for (int d = 1; d < rank; rest /= map.box[d++]) {
      const std::int64_t coordinate = corner[d] + rest % map.box[d];
      inside = inside && coordinate >= 0 && coordinate < map.extents[d];
      start += coordinate * map.strides[d - 1];
    }
    for (std::int64_t chunk = 0; chunk < rowChunks; ++chunk) {
      const std::int64_t offset = corner[0] * bits / 8 + chunk * payload;
      const std::int64_t bytes =
          inside && offset >= 0 ? std::clamp<std::int64_t>(extentBytes - offset, 0, payload) : 0;
      chunks.push_back({start + offset,
                        swizzled(shared + chunk * kChunkBytes, swizzleBytesOf(map), atomBytes),
                        static_cast<int>(bytes)});
    }
  }
}

void checkCorner(const Step& step, int lane, const MapElement& element,
                 std::span<const std::int64_t> corner) {
  const int unit = element.padded ? kPaddedBox : 8 * kChunkBytes / bitsOf(element.type);
  if (corner[0] % unit != 0)
    step.fault(
        FaultKind::Misaligned,
        fmt::format("{} copies a box {} that starts at column {}, which is no multiple of {} "
                    "bytes",
                    step.thread(lane), step.where(), corner[0], unit * bitsOf(element.type) / 8));
  if (step.instruction.space == Space::Global && std::ranges::min(corner) < 0)
    step.fault(FaultKind::OutOfBounds,
               fmt::format("{} stores a box {} at the negative coordinate {}", step.thread(lane),
                           step.where(), std::ranges::min(corner)));
}

/// The manual says that a store skips what lies outside the tensor. An H100 skips only whole
/// chunks.
void checkRowEnds(const Step& step, int lane, std::span<const Chunk> chunks) {
  for (const Chunk& chunk : chunks) {
    if (chunk.bytes == 0 || chunk.bytes == kChunkBytes) continue;
    step.fault(
        FaultKind::OutOfBounds,
        fmt::format("{} stores a box {}, and overwrites the {} bytes after {}.\nTMA writes "
                    "whole pieces of 16 bytes, and that row ends inside one",
                    step.thread(lane), step.where(), kChunkBytes - chunk.bytes,
                    describeAddress(step.cluster, chunk.to + chunk.bytes - 1, step.warp.block)));
  }
}

}  // namespace

void copyTensor(const Step& step) {
  const program::Instruction& instruction = step.instruction;
  const bool stores = instruction.space == Space::Global;
  const int coordinates = instruction.inputCount - kFirstCoordinate;
  const Row<std::uint64_t> shared = step.addresses(0, Space::Shared, 0);
  const Row<std::uint64_t> maps = step.addresses(2, Space::Generic, 0);
  const Row<std::uint64_t> mbarriers = step.addresses(4, Space::Shared, 0);
  for (const int lane : LanesOf{step.lanes}) {
    const TensorMapFields map = readMap(step, lane, maps[lane]);
    checkMap(step, map, instruction.fourRows ? 2 : coordinates);
    const MapElement& element = kMapElements[map.elementType];
    const Scalar type = element.type;
    std::vector<std::int64_t> corner;
    for (int d = 0; d < coordinates; ++d)
      corner.push_back(
          static_cast<std::int32_t>(step.numbers(kFirstCoordinate + d, "a coordinate")[lane]));
    Access(step, Space::Cluster, Touch::Read).requireAligned(lane, shared[lane], kBoxAlignment);
    checkCorner(step, lane, element, corner);
    if (stores && type == Scalar::TF32) step.unknown("a store of tf32 is not modelled");
    if (instruction.reduces &&
        (bitsOf(type) < 16 ||
         (isFloat(type) && instruction.operation.opcode >= program::Opcode::And)))
      step.unknown("this reduction of the map's type is not modelled");

    const bool writable = step.cluster.setting.areaNear(maps[lane])->kind == Area::Kind::Paged;
    BulkCopy copy{.elementBytes = bitsOf(type) / 8,
                  .payloadBytes = payloadBytesOf(element),
                  .roundsToTf32 = type == Scalar::TF32,
                  .writableMap = writable ? maps[lane] : 0,
                  .mbarrier = mbarriers[lane],
                  .blocks = step.numbers(6, "a mask of blocks")[lane],
                  .reduction = {.opcode = instruction.operation.opcode,
                                .type = type,
                                .source = type,
                                .flushSubnormals = element.flushes}};
    std::uint64_t next = shared[lane];
    if (!instruction.fourRows) addChunks(map, corner, next, copy.chunks);
    for (int row = 1; instruction.fourRows && row <= kRowsGathered; ++row)
      addChunks(map, std::array{corner[0], corner[row]}, next, copy.chunks);
    if (stores) {
      for (Chunk& chunk : copy.chunks) std::swap(chunk.from, chunk.to);
      checkRowEnds(step, lane, copy.chunks);
    }
    performBulkCopy(step, lane, copy);
  }
}

void releaseMaps(const Step& step) {
  step.cluster.blocks[step.warp.block].mapsReleased =
      step.cluster.history.add(step.event(Touch::Read, Agent::Thread));
}

void acquireMap(const Step& step) {
  const Row<std::uint64_t> addresses = step.addresses(0, Space::Generic, 0);
  Access access(step, Space::Generic, Touch::Read);
  for (const int lane : LanesOf{step.lanes}) {
    // It must follow the stores that it acquires, as a read of them would.
    std::array<Value, 4> words;
    for (std::size_t at = 0; at < sizeof(TensorMapFields); at += kChunkBytes)
      access.read(lane, addresses[lane] + at, kChunkBytes, words.data());
    const Area& area = access.locate(lane, addresses[lane], kChunkBytes);
    if (area.buffer != nullptr && step.cluster.setting.options.keepResults)
      step.cluster.madeMaps.emplace(area.id, addresses[lane] - area.start);
    if (area.kind == Area::Kind::Paged && lastWriteTo(access, lane, addresses[lane]) >
                                              step.cluster.blocks[step.warp.block].mapsReleased)
      step.fault(FaultKind::Race,
                 fmt::format("{} acquires a tensor map {} that this launch wrote, with no "
                             "fence.proxy.tensormap::generic.release between",
                             step.thread(lane), step.where()));
    Mark& fence = step.cluster.blocks[step.warp.block].acquiredMaps[addresses[lane]];
    fence = {access.event(), laneBit(lane) | (fence.event == access.event() ? fence.lanes : 0)};
  }
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
