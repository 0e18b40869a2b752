// The checks that a driver makes before it starts a kernel.
#include <layoutcheck/machine/launch.h>

#include <layoutcheck/machine/binding/parameter.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::machine {
namespace {

constexpr Extent kOneBlock{1, 1, 1};
constexpr Extent kLargestGrid{INT32_MAX, 65535, 65535};
constexpr Extent kLargestBlock{1024, 1024, 64};
constexpr std::int64_t kMostThreads = 1024;
/// Past 8, the host must allow a size that is not portable.
constexpr std::int64_t kMostClusterBlocks = 16;
constexpr int kFirstVersionWithClusters = 90;
constexpr int kFirstVersionWithPaddedMaps = 100;

std::int64_t volumeOf(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }

void checkExtent(std::string_view what, const Extent& extent, const Extent& largest) {
  for (int d = 0; d < 3; ++d) {
    if (extent[d] < 1 || extent[d] > largest[d])
      throw Error(
          fmt::format("a {}'s {} is 1 to {}, not {}", what, "xyz"[d], largest[d], extent[d]));
  }
}

void checkDeclared(std::string_view what, const Extent& given,
                   const std::optional<Extent>& needed) {
  if (needed && given != *needed)
    throw Error(fmt::format("the kernel requires a {} of {}, not {}", what, toString(*needed),
                            toString(given)));
}

Extent blockOf(const Launch& launch) {
  const program::Kernel& kernel = launch.kernel;
  const std::int64_t most = kernel.largestBlock ? volumeOf(*kernel.largestBlock) : kMostThreads;
  if (!launch.block && !kernel.requiredBlock)
    throw Error(fmt::format(
        "the kernel does not fix its block, so the launch needs one, of at most {} threads", most));
  const Extent block = launch.block ? *launch.block : *kernel.requiredBlock;
  checkDeclared("block", block, kernel.requiredBlock);
  checkExtent("block", block, kLargestBlock);
  if (volumeOf(block) > std::min(most, kMostThreads))
    throw Error(fmt::format("a block of this kernel has at most {} threads, not {}",
                            std::min(most, kMostThreads), volumeOf(block)));
  return block;
}

Extent clusterOf(const Launch& launch) {
  const program::Kernel& kernel = launch.kernel;
  const Extent cluster = launch.cluster.value_or(kernel.requiredCluster.value_or(kOneBlock));
  checkDeclared("cluster", cluster, kernel.requiredCluster);
  checkExtent("cluster", cluster, {kMostClusterBlocks, kMostClusterBlocks, kMostClusterBlocks});
  if (volumeOf(cluster) > kMostClusterBlocks)
    throw Error(fmt::format("a cluster has at most {} blocks, not {}", kMostClusterBlocks,
                            volumeOf(cluster)));
  if (cluster != kOneBlock && kernel.target.version < kFirstVersionWithClusters)
    throw Error(
        fmt::format("clusters need sm_90 or later, and the arch is {}", kernel.target.name));
  for (int d = 0; d < 3; ++d) {
    if (launch.grid[d] % cluster[d] != 0)
      throw Error(fmt::format("a grid of {} blocks is no whole number of clusters of {}",
                              toString(launch.grid), toString(cluster)));
  }
  return cluster;
}

std::int64_t sharedBytesOf(const Launch& launch) {
  const program::Kernel& kernel = launch.kernel;
  if (kernel.usesDynamicShared && !launch.sharedBytes)
    throw Error("the kernel uses dynamic shared memory, so the launch needs `shared`, in bytes");
  const std::int64_t bytes = launch.sharedBytes.value_or(0);
  if (bytes < 0) throw Error(fmt::format("a launch cannot have {} bytes of shared memory", bytes));
  if (bytes > kernel.target.sharedBytes - kernel.staticSharedBytes)
    throw Error(fmt::format(
        "a block on {} has at most {} bytes of shared memory, and this launch has {} static and {} "
        "dynamic. If it is for a GPU with more, give that `arch`",
        kernel.target.name, kernel.target.sharedBytes, kernel.staticSharedBytes, bytes));
  return bytes;
}

void checkMapsFit(const Target& target, const BoundArguments& bound) {
  for (const auto* maps : {&bound.maps, &bound.mapPointers})
    for (const auto& [offset, map] : *maps)
      if (map.needsBlackwell() && target.version < kFirstVersionWithPaddedMaps)
        throw Error(
            fmt::format("a tensor map with padding, nibbles or wider atoms needs sm_100 or later, "
                        "and the arch is {}",
                        target.name));
}

void bindParameters(const Launch& launch, BoundArguments& bound) {
  const std::vector<program::Parameter>& parameters = launch.kernel.parameters;
  const std::size_t given = launch.arguments.size();
  if (given != parameters.size())
    throw Error(fmt::format("the kernel takes {} argument{}, but {} {} given", parameters.size(),
                            parameters.size() == 1 ? "" : "s", given, given == 1 ? "was" : "were"));
  const tensors::Buffers noBuffers;
  for (std::size_t i = 0; i < given; ++i) {
    const program::Parameter& parameter = parameters[i];
    bound.bytes.resize(
        std::max<std::size_t>(bound.bytes.size(), parameter.offset + parameter.bytes));
    try {
      binding::bindParameter(parameter, launch.arguments[i],
                             launch.buffers ? *launch.buffers : noBuffers, bound);
    } catch (const Error& error) {
      throw Error(fmt::format("parameter {} of {}: {}", i + 1, given, error.message()));
    }
  }
}

}  // namespace

std::string toString(const Extent& extent) {
  std::string text = std::to_string(extent[0]);
  const int rank = extent[2] != 1 ? 3 : extent[1] != 1 ? 2 : 1;
  for (int d = 1; d < rank; ++d) text += "x" + std::to_string(extent[d]);
  return text;
}

BoundArguments bindArguments(const Launch& launch) {
  try {
    BoundArguments bound;
    bindParameters(launch, bound);
    checkExtent("grid", launch.grid, kLargestGrid);
    bound.block = blockOf(launch);
    bound.cluster = clusterOf(launch);
    checkMapsFit(launch.kernel.target, bound);
    bound.sharedBytes = sharedBytesOf(launch);
    return bound;
  } catch (const Error& error) {
    throw Error(launch.kernel.location, fmt::format("{}.\nThe signature is {}", error.message(),
                                                    launch.kernel.signature()));
  }
}

}  // namespace layoutcheck::machine
