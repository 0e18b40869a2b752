#include <layoutcheck/conformance/detail/device_launch.h>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace layoutcheck::conformance {
namespace {

/// Before and after each tensor. It keeps the alignment of an allocation.
constexpr std::size_t kGuardBytes = 1024;

Extent deviceExtent(const machine::Extent& extent) {
  return {static_cast<unsigned>(extent[0]), static_cast<unsigned>(extent[1]),
          static_cast<unsigned>(extent[2])};
}

class DeviceMemory {
 public:
  DeviceMemory(Device& device, const Rehearsal& rehearsal)
      : device_(device), buffers_(*rehearsal.launch.buffers) {
    for (const RehearsedTensor& tensor : rehearsal.tensors) {
      Bytes guarded(tensor.before.size() + 2 * kGuardBytes, kUnwrittenByte);
      std::ranges::copy(tensor.before, guarded.begin() + kGuardBytes);
      tensors_.push_back(device.upload(guarded));
    }
  }

  /// The parameters' bytes, with their holes filled.
  Bytes fill(machine::BoundArguments bound) {
    const auto put = [&](std::uint32_t offset, const auto& value) {
      std::memcpy(&bound.bytes[offset], &value, sizeof value);
    };
    for (const auto& [offset, pointer] : bound.pointers)
      put(offset, addressOf(pointer.buffer) + pointer.byteOffset);
    for (const auto& [offset, map] : bound.maps) put(offset, encode(map));
    for (const auto& [offset, map] : bound.mapPointers)
      put(offset, maps_.emplace_back(device_.upload(std::vector{encode(map)})).address);
    return std::move(bound.bytes);
  }

  Bytes download(tensors::BufferId id) {
    const Bytes guarded = device_.download<std::uint8_t>(tensors_[id]);
    const auto first = guarded.begin() + kGuardBytes;
    const auto end = guarded.end() - kGuardBytes;
    if (std::count(guarded.begin(), first, kUnwrittenByte) != kGuardBytes ||
        std::count(end, guarded.end(), kUnwrittenByte) != kGuardBytes)
      throw DeviceError(fmt::format("the device wrote just outside {}", buffers_[id].name));
    return {first, end};
  }

 private:
  std::uint64_t addressOf(tensors::BufferId id) const { return tensors_[id].address + kGuardBytes; }

  /// Elements narrower than a byte are copied as bytes.
  TensorMap encode(const machine::TensorMap& map) {
    const tensors::Buffer& buffer = buffers_[map.buffer];
    if (map.needsBlackwell())
      throw Undecided{
          "a tensor map with padding, nibbles or wider atoms cannot be made on a device yet"};
    const int bits = program::bitsOf(buffer.type);
    TensorDescription tensor{.address = addressOf(map.buffer),
                             .elementBytes = std::max(bits / 8, 1),
                             .extents = {buffer.shape.rbegin(), buffer.shape.rend()},
                             .strideBytes = {buffer.strides.rbegin() + 1, buffer.strides.rend()},
                             .box = {map.box.rbegin(), map.box.rend()},
                             .swizzleBytes = map.swizzleBytes,
                             .type = buffer.type};
    for (std::uint64_t& stride : tensor.strideBytes) stride = stride * bits / 8;
    tensor.extents[0] /= std::max(8 / bits, 1);
    tensor.box[0] /= std::max(8 / bits, 1);
    return device_.encodeTensorMap(tensor);
  }

  Device& device_;
  const tensors::Buffers& buffers_;
  std::vector<Buffer> tensors_;
  std::vector<Buffer> maps_;
};

}  // namespace

std::vector<Bytes> launchOnDevice(Device& device, const Rehearsal& rehearsal) {
  const program::Kernel& code = rehearsal.launch.kernel;
  if (code.target.vendor() == Vendor::Amd)
    throw DeviceUnavailable("only PTX is launched on a device, and this is AMD's LLVM IR");
  const machine::BoundArguments bound = machine::bindArguments(rehearsal.launch);
  if (const std::int64_t shared = code.staticSharedBytes + bound.sharedBytes;
      shared > device.info().maxSharedBytes)
    throw DeviceUnavailable(fmt::format("it needs {} bytes of shared memory, and the device has {}",
                                        shared, device.info().maxSharedBytes));
  const Kernel kernel = device.kernel(device.load({*code.code, ""}), code.name);

  DeviceMemory memory(device, rehearsal);
  const Bytes bytes = memory.fill(bound);
  Arguments arguments;
  for (const program::Parameter& parameter : code.parameters)
    arguments.append(&bytes[parameter.offset], parameter.bytes, parameter.alignment);
  device.launch(kernel,
                {deviceExtent(rehearsal.launch.grid), deviceExtent(bound.block),
                 static_cast<unsigned>(bound.sharedBytes), deviceExtent(bound.cluster)},
                arguments);
  device.synchronize();

  std::vector<Bytes> tensors;
  for (tensors::BufferId id = 0; id < rehearsal.tensors.size(); ++id)
    tensors.push_back(memory.download(id));
  return tensors;
}

}  // namespace layoutcheck::conformance
