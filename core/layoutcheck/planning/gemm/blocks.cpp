#include <layoutcheck/planning/gemm/stages.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::tiling {
namespace {

constexpr std::int64_t kMaxTiles = 1 << 24;
/// Blocks that run together then read about as much of A as of B, and so the least from memory.
constexpr int kBandRows = 2048;

/// `bands` bands of `height` rows each, every one walked column by column.
OrderSegment bandsOf(int bands, int height, int columns, int firstRow) {
  return {bands * height * columns, firstRow,
          fitTileMap({{height, columns, bands}}, [&](Arguments at) {
            return TilePoint{at[0] / height / columns * height + at[0] % height,
                             at[0] / height % columns};
          })};
}

}  // namespace

void planBlocks(GemmPlan& plan) {
  GemmOptions& options = plan.options;
  const int blocks = options.clusterM * options.clusterN;
  if (plan.clusterBlocks() > 1 && !plan.isWarpSpecialized())
    throw Error("only wgmma kernels run in clusters, or split K");
  if (options.anyM && !plan.isWarpSpecialized())
    throw Error("only wgmma kernels take M at run time");
  if (options.splitK > 1 && bitWidth(plan.problem.accumulatorType) != 32)
    throw Error("K is split only for sums of 32 bits");
  if (options.splitK > 1 && plan.clusterBlocks() > kMaxClusterBlocks)
    throw Error(
        fmt::format("with its parts of K, a cluster would have {} blocks, and {} is the limit",
                    plan.clusterBlocks(), kMaxClusterBlocks));
  if (blocks > kMaxClusterBlocks || !isPowerOfTwo(blocks))
    throw Error(fmt::format("a cluster has 1, 2, 4 or 8 blocks, not {}", blocks));
  plan.clusterPlace = fitTileMap({{options.clusterM, options.clusterN}}, [&](Arguments at) {
    return TilePoint{at[0] % options.clusterM, at[0] / options.clusterM};
  });

  const int rows = plan.clusterRows();
  const int columns = plan.clusterColumns();
  if (std::int64_t{rows} * columns * blocks > kMaxTiles)
    throw Error(
        fmt::format("C would have more than {} tiles: use a larger tile, or split C", kMaxTiles));
  const int bandRows = plan.problem.sparse ? 2 * kBandRows : kBandRows;
  if (options.band == 0) options.band = std::max(1, bandRows / (options.tileM * options.clusterM));
  options.band =
      std::min(options.band, options.anyM ? std::max<int>(1, kMaxTiles / columns) : rows);
  const int height = std::min(options.band, rows), rest = rows % height;
  plan.order = {bandsOf(rows / height, height, columns, 0)};
  if (rest != 0) plan.order.push_back(bandsOf(1, rest, columns, rows - rest));
}

}  // namespace layoutcheck::tiling
