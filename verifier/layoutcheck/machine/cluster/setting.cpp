#include <layoutcheck/machine/cluster/setting.h>

#include <layoutcheck/hardware/tensor_memory.h>
#include <layoutcheck/program/tensor_map.h>

#include <fmt/format.h>
#include <boost/core/demangle.hpp>

#include <algorithm>
#include <cstring>
#include <map>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

/// Each area of global memory lies far from all others, so that no stray access hits another.
constexpr int kGlobalSlotBits = 40;
/// It is aligned as cudaMalloc promises and no better, and soon carries into the upper word.
constexpr std::uint64_t kGlobalStart = 0xffffff00;
constexpr int kConstantSlotBits = 17;

/// As on the device, where the first KB is reserved. Swizzles repeat within that many bytes.
constexpr std::int64_t kSharedStart = 1024;
/// What a matrix descriptor can reach.
constexpr std::int64_t kSharedReach = 1 << 18;

std::int64_t volumeOf(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }

/// "tile" for C++'s symbol of `kernel(float*)::tile`.
std::string sourceName(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::string name = boost::core::demangle(symbol.c_str());
  return name.substr(name.find_last_of(':') + 1);
}

}  // namespace

Extent unflatten(std::int64_t index, const Extent& sizes) {
  return {index % sizes[0], index / sizes[0] % sizes[1], index / sizes[0] / sizes[1]};
}

Value Area::initialWord(std::uint64_t offset) const {
  if (contents != nullptr) {
    std::uint32_t word = 0;
    if (offset < bytes)
      std::memcpy(&word, contents + offset, std::min<std::uint64_t>(4, bytes - offset));
    return word;
  }
  if (firstCode == 0) return tensors::undefinedValue(Origins::kUnwrittenMemory);
  const auto code = static_cast<tensors::Code>(firstCode + offset / 2);
  return tensors::pack(code, code + 1);
}

bool Area::isPadding(std::int64_t element) const {
  if (!hasGaps) return false;
  // Where the strides descend, division finds the coordinates. The search is for the other cases.
  std::int64_t rest = element;
  for (std::size_t d = 0; d < buffer->shape.size(); ++d)
    if (const std::int64_t stride = buffer->strides[d]; stride > 0)
      rest -= std::min(rest / stride, buffer->shape[d] - 1) * stride;
  return rest != 0 && !buffer->coordinatesAt(element);
}

Setting::Setting(const Launch& launch, const RunOptions& options)
    : launch(launch),
      options(options),
      body(*launch.kernel.body),
      arguments(bindArguments(launch)),
      threadsPerBlock(static_cast<int>(volumeOf(arguments.block))),
      warpsPerBlock((threadsPerBlock + kLanes - 1) / kLanes),
      blocksPerCluster(static_cast<int>(volumeOf(arguments.cluster))),
      clusters(volumeOf(launch.grid) / blocksPerCluster),
      clockShape(body, warpsPerBlock * blocksPerCluster, blocksPerCluster),
      hasFences(clockShape.isSeparate(Sense::Released)),
      variableAddresses(body.variables.size()) {
  placeArguments();
  // A tensor that the kernel is not given stays as it is, which a claim may still ask about.
  for (BufferId id = 0; id < launch.buffers->size(); ++id)
    if (options.sink != nullptr && options.sink->wants(id)) addressOf(id);
  placeOtherVariables();
  placeSharedVariables();
  areas.push_back({.kind = Area::Kind::Given,
                   .space = Space::Parameter,
                   .name = "the parameters",
                   .start = windowOf(Space::Parameter),
                   .bytes = arguments.bytes.size(),
                   .contents = arguments.bytes.data()});
  localStride = std::bit_ceil<std::uint64_t>(std::max<std::int64_t>(body.localBytes, 32));
  areas.push_back({.space = Space::Local,
                   .name = "local memory",
                   .start = windowOf(Space::Local),
                   .bytes = static_cast<std::uint64_t>(body.localBytes)});
  for (int rank = 0; hasTensorMemory(launch.kernel.target) && rank < blocksPerCluster; ++rank)
    areas.push_back(
        {.space = Space::Tensor,
         .name = "tensor memory",
         .start = windowOf(Space::Tensor) + (std::uint64_t{1} << program::kRankShift) * rank,
         .bytes = 4 * kTensorLanes * kTensorColumns,
         .block = rank});
  tabulateProducts();
}

Extent Setting::blockIndex(std::int64_t cluster, int rank) const {
  Extent counts;
  for (int axis = 0; axis < 3; ++axis) counts[axis] = launch.grid[axis] / arguments.cluster[axis];
  Extent index = unflatten(cluster, counts);
  const Extent within = unflatten(rank, arguments.cluster);
  for (int axis = 0; axis < 3; ++axis)
    index[axis] = index[axis] * arguments.cluster[axis] + within[axis];
  return index;
}

const Area* Setting::areaNear(std::uint64_t address) const {
  const std::uint64_t slot =
      (address + (std::uint64_t{1} << (kGlobalSlotBits - 1))) >> kGlobalSlotBits;
  if (slot - 1 < static_cast<std::uint64_t>(globalAreas)) return &areas[slot - 1];
  const Area* nearest = nullptr;
  std::uint64_t least = std::uint64_t{1} << (program::kRankShift - 1);
  for (std::size_t i = globalAreas; i < areas.size(); ++i) {
    const Area& area = areas[i];
    if (address - area.start < area.bytes) return &area;
    // Overruns are more common than underruns.
    const std::uint64_t distance = address < area.start ? 2 * std::min(area.start - address, least)
                                                        : address - area.start - area.bytes;
    if (distance < least) std::tie(nearest, least) = std::pair(&area, distance);
  }
  return nearest;
}

std::uint64_t Setting::addGlobal(Area area) {
  area.start = (static_cast<std::uint64_t>(++globalAreas) << kGlobalSlotBits) + kGlobalStart;
  return areas.emplace_back(std::move(area)).start;
}

std::uint64_t Setting::addressOf(BufferId id) {
  const tensors::Buffer& buffer = (*launch.buffers)[id];
  if (const auto known = std::ranges::find(areas, &buffer, &Area::buffer); known != areas.end())
    return known->start;
  const bool isOutput = buffer.role == tensors::Role::Output;
  if (options.concrete && !isOutput && !buffer.contents)
    throw Error(fmt::format("a concrete run needs the values of {}", buffer.name));
  return addGlobal({.kind = buffer.role != tensors::Role::Input ? Area::Kind::Paged
                            : buffer.contents                   ? Area::Kind::Given
                                                                : Area::Kind::Symbolic,
                    .name = buffer.name,
                    .bytes = static_cast<std::uint64_t>(buffer.bytes()),
                    .buffer = &buffer,
                    .id = id,
                    .extent = buffer.extent(),
                    .hasGaps = buffer.hasGaps(),
                    .firstCode = isOutput ? 0 : launch.buffers->firstCode(id),
                    .contents = buffer.contents && !isOutput ? buffer.contents->data() : nullptr});
}

std::vector<std::uint8_t> Setting::encode(const TensorMap& map) {
  const tensors::Buffer& buffer = (*launch.buffers)[map.buffer];
  const int rank = std::ssize(buffer.shape);
  const int bits = bitsOf(buffer.type);
  using program::kMapElements;
  // What a coordinate counts.
  const int unit = map.padded || map.nibbles ? (bits == 8 ? 4 : bits) : std::max(bits, 8);
  auto type = std::ranges::find(kMapElements, program::MapElement{buffer.type, false, map.padded});
  if (type == kMapElements.end() || buffer.type == Scalar::TF32 || unit != bits)
    type = std::ranges::find_if(kMapElements, [&](const program::MapElement& element) {
      return bitsOf(element.type) == unit && element.padded == map.padded;
    });
  program::TensorMapFields fields{
      .address = addressOf(map.buffer),
      .rankLessOne = static_cast<std::uint32_t>(rank - 1),
      .elementType = static_cast<std::uint32_t>(type - kMapElements.begin()),
      .swizzle = static_cast<std::uint32_t>(std::bit_width<unsigned>(map.swizzleBytes / 32)),
      .swizzleAtomicity = static_cast<std::uint32_t>(map.atomBytes / 16 - 1)};
  for (int d = 0; d < rank; ++d) {
    fields.extents[d] = buffer.shape[rank - 1 - d] * (d == 0 ? bits : unit) / unit;
    fields.box[d] = map.box[rank - 1 - d] * (d == 0 ? bits : unit) / unit;
    fields.elementStrides[d] = 1;
    if (d > 0) fields.strides[d - 1] = buffer.strides[rank - 1 - d] * bits / 8;
  }
  const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof fields>>(fields);
  return {bytes.begin(), bytes.end()};
}

void Setting::placeArguments() {
  const auto setPointer = [&](std::uint32_t offset, std::uint64_t address) {
    std::memcpy(&arguments.bytes[offset], &address, sizeof address);
  };
  for (const auto& [offset, pointer] : arguments.pointers)
    setPointer(offset, addressOf(pointer.buffer) + pointer.byteOffset);
  for (const auto& [offset, map] : arguments.maps)
    std::ranges::copy(encode(map), arguments.bytes.begin() + offset);
  for (const auto& [offset, map] : arguments.mapPointers) {
    const std::vector<std::uint8_t>& bytes = encodedMaps_.emplace_back(encode(map));
    setPointer(offset, addGlobal({.kind = Area::Kind::Given,
                                  .name = "the map of " + (*launch.buffers)[map.buffer].name,
                                  .bytes = bytes.size(),
                                  .contents = bytes.data()}));
  }
}

void Setting::placeOtherVariables() {
  for (const Space space : {Space::Global, Space::Constant})
    for (std::size_t i = 0; i < body.variables.size(); ++i) {
      const program::Variable& variable = body.variables[i];
      if (variable.space != space) continue;
      Area area{.kind = variable.contents ? Area::Kind::Given : Area::Kind::Opaque,
                .space = space,
                .name = sourceName(variable.name),
                .start = windowOf(space) + ((i + 1) << kConstantSlotBits),
                .bytes = static_cast<std::uint64_t>(variable.bytes),
                .contents = variable.contents ? variable.contents->data() : nullptr};
      if (variable.packet != program::Variable::Packet::None) {
        packets_.push_back(contentsOf(variable, launch.grid, arguments.block));
        area.kind = Area::Kind::Given;
        area.contents = packets_.back().bytes.data();
        area.unknownWords = packets_.back().unknownWords;
      }
      variableAddresses[i] = space == Space::Global
                                 ? addGlobal(std::move(area))
                                 : areas.emplace_back(std::move(area)).start - windowOf(space);
    }
}

/// Variables lie as the device packs them, but with a gap after each that is a multiple of 1,024
/// bytes. So alignments and swizzles are kept, and an overrun hits no neighbour.
void Setting::placeSharedVariables() {
  std::int64_t dynamicAlignment = 16;
  std::multimap<std::int64_t, std::size_t> statics;
  for (std::size_t i = 0; i < body.variables.size(); ++i) {
    const program::Variable& variable = body.variables[i];
    if (variable.dynamic)
      dynamicAlignment = std::max(dynamicAlignment, variable.alignment);
    else if (variable.space == Space::Shared)
      statics.emplace(variable.offset, i);
  }
  const std::int64_t staticBytes = launch.kernel.staticSharedBytes;
  const std::int64_t spare = kSharedReach - 2 * kSharedStart - staticBytes - arguments.sharedBytes;
  const std::int64_t gap =
      std::max<std::int64_t>(spare / (std::ssize(statics) + 1), 0) / kSharedStart * kSharedStart;

  std::int64_t shift = kSharedStart;
  const auto place = [&](const std::string& name, std::int64_t offset, std::int64_t bytes) {
    const std::int64_t start = std::exchange(shift, shift + gap) + offset;
    for (int rank = 0; rank < blocksPerCluster; ++rank)
      areas.push_back({.space = Space::Shared,
                       .name = name,
                       .start = windowOf(Space::Shared) + start +
                                (std::uint64_t{1} << program::kRankShift) * rank,
                       .bytes = static_cast<std::uint64_t>(bytes),
                       .block = rank});
    return start;
  };
  for (const auto& [offset, i] : statics)
    variableAddresses[i] =
        place(sourceName(body.variables[i].name), offset, body.variables[i].bytes);
  if (!launch.kernel.usesDynamicShared) return;
  const std::int64_t start =
      place(std::string(kDynamicShared),
            (staticBytes + dynamicAlignment - 1) / dynamicAlignment * dynamicAlignment,
            arguments.sharedBytes);
  for (std::size_t i = 0; i < body.variables.size(); ++i)
    if (body.variables[i].dynamic) variableAddresses[i] = start;
}

void Setting::tabulateProducts() {
  std::map<const program::Fragment*, std::uint32_t> placed;
  const auto placementsOf = [&](const program::Fragment& fragment) {
    const auto [entry, isNew] = placed.try_emplace(&fragment, placements.size());
    if (!isNew) return entry->second;
    placements.resize(placements.size() + fragment.registers);
    for (int i = 0; i < std::ssize(fragment.slots); ++i) {
      Placement& placement = placements[entry->second + fragment.slots[i].index];
      placement.row[fragment.slots[i].lane] = static_cast<std::uint8_t>(i / fragment.length);
      placement.column[fragment.slots[i].lane] = static_cast<std::uint8_t>(i % fragment.length);
    }
    return entry->second;
  };
  std::map<std::pair<const program::Fragment*, Scalar>, std::uint32_t> numbered;
  std::uint32_t parts = 1;
  const auto partsOf = [&](const program::Fragment* fragment, Scalar type) {
    const auto [entry, isNew] = numbered.try_emplace({fragment, type}, parts);
    if (isNew && fragment != nullptr) parts += fragment->registers;
    return entry->second;
  };
  for (const program::Product& product : body.products)
    products.push_back({placementsOf(*product.c), placementsOf(*product.d),
                        partsOf(product.a.get(), product.aType),
                        partsOf(product.b.get(), product.bType)});
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
