#include <layoutcheck/planning/gemm/stages.h>

#include <algorithm>
#include <tuple>

namespace layoutcheck::tiling {
namespace {

/// Five stages of this size fit, and with fewer the multiplies wait for memory.
constexpr int kDeepStageBytes = 40 * 1024;

/// The sums that meet in shared memory must leave room for the stages.
constexpr int kMostSplitArea = 128 * 192;
constexpr int kLeastSplitRows = 4;

struct TileShape {
  int m;
  int n;
};

bool isAsynchronous(const GemmOptions& options) { return traitsOf(*options.family).asynchronous; }

std::vector<TileShape> tilesFor(const GemmProblem& problem, const GemmOptions& options) {
  if (options.tileM != 0) return {{options.tileM, options.tileN}};
  if (!isAsynchronous(options)) return {{128, 128}, {128, 64}, {64, 128}, {64, 64}, {64, 32}};
  std::vector<TileShape> tiles;
  const int widest = problem.sparse ? 208 : 128;
  for (const TileShape most : {TileShape{128, 256}, {256, widest}, {192, 192}, {64, 256}}) {
    for (int n = most.n; n >= 8; n -= n > 16 ? 16 : 8) {
      // Rows of B that ran along N would fall into narrow panels.
      const bool hasWidePanels = problem.transposeB || n % 64 == 0 || n == 32 || n == 16;
      if (hasWidePanels && (most.m == 64 || 2 * problem.m > most.m) && (n < problem.n + 64))
        tiles.push_back({most.m, n});
    }
  }
  return tiles;
}

/// Best first. A larger tile needs more warps, for its accumulators to fit their registers.
std::vector<int> usualWarps(const GemmOptions& options) {
  if (options.warps != 0) return {options.warps};
  const int area = options.tileM * options.tileN;
  if (isAsynchronous(options)) {
    if (options.tileM % 128 == 0 || area > 64 * 256) return {8, 12, 4, 16};
    return {4, 8, 12, 16};
  }
  if (area > 128 * 256) return {16, 8, 32};
  if (area > 128 * 128) return {8, 4, 16, 2, 1};
  return {4, 2, 1};
}

/// Those that can share the tile come first, so that a refusal names the real obstacle.
std::vector<int> warpsFor(const GemmOptions& options) {
  const GemmFamily& family = *findGemmFamily(*options.family);
  const WarpTile smallest = family.warpTiles.back();
  std::vector<int> counts = usualWarps(options);
  std::stable_partition(counts.begin(), counts.end(), [&](int warps) {
    return findWarpPartition({.m = options.tileM,
                              .n = options.tileN,
                              .warps = warps,
                              .atomM = smallest.m,
                              .atomN = smallest.n,
                              .group = family.warps})
        .has_value();
  });
  return counts;
}

std::vector<Family> familiesFor(const GemmProblem& problem, const GemmOptions& options) {
  if (options.family) return {*options.family};
  return gemmFamiliesOf(problem.target);
}

/// Rows of B that fill the widest swizzle, or half that where shared memory is scarcer. A small
/// wgmma tile goes deeper, since each stage costs a round of barriers however little it holds.
int defaultTileK(const GemmProblem& problem, const GemmOptions& options) {
  const int row = rowElements(problem);
  if (!isAsynchronous(options)) return problem.sparse || options.kPack == 2 ? row : row / 2;
  const int bytes = (problem.storedK(options.tileM) + options.tileN) * kRowBytes;
  int rows = 1;
  while (options.stages == 0 && rows * row < problem.k && 2 * rows * bytes <= kDeepStageBytes)
    rows *= 2;
  return rows * row;
}

/// The clusters and the parts of K that a tile may have. Four blocks that share their loads have
/// been faster than two only where K is split too.
std::vector<GemmOptions> sharingsOf(const GemmProblem& problem, const GemmOptions& tile,
                                    bool maySplit) {
  const int m = tile.tileM, n = tile.tileN;
  const bool isGiven = tile.clusterM != 0 || tile.clusterN != 0;
  std::vector<TileShape> clusters = {{std::max(1, tile.clusterM), std::max(1, tile.clusterN)}};
  if (isAsynchronous(tile) && !isGiven && m % 16 == 0 && n % 16 == 0) {
    // A lone warpgroup that waits for metadata and for another block falls behind.
    if (problem.m >= 2 * m && problem.n >= n && !(problem.sparse && m == 64))
      clusters.push_back({2, 1});
    if (problem.n > n && problem.m >= m) clusters.push_back({1, 2});
    if (m == 64 && problem.m >= 4 * m && problem.n >= n && n % 32 == 0) clusters.push_back({4, 1});
  }
  std::vector<int> parts = {std::max(1, tile.splitK)};
  if (maySplit && isAsynchronous(tile) && !isGiven && tile.splitK == 0 &&
      bitWidth(problem.accumulatorType) == 32 && m * n <= kMostSplitArea)
    parts = {1, 2, 3, 4, 6, 8};
  std::vector<GemmOptions> all;
  for (const TileShape cluster : clusters) {
    for (const int count : parts) {
      const bool isDeep =
          count == parts[0] || problem.k >= kLeastSplitRows * count * rowElements(problem);
      if (!all.empty() && (!isDeep || cluster.m * cluster.n * count > kMaxClusterBlocks)) continue;
      if (!isGiven && cluster.m > 2 && count == 1) continue;
      GemmOptions& each = all.emplace_back(tile);
      std::tie(each.clusterM, each.clusterN, each.splitK) = std::tie(cluster.m, cluster.n, count);
    }
  }
  return all;
}

/// Each tile with its best sharing, the fastest first.
std::vector<GemmOptions> rankedTilings(const GemmProblem& problem, const GemmOptions& options) {
  const auto cycles = [&](const GemmOptions& each) { return estimatedCycles(problem, each); };
  const auto bestFor = [&](TileShape shape) {
    GemmOptions tile = options;
    std::tie(tile.tileM, tile.tileN) = std::tie(shape.m, shape.n);
    if (options.tileK == 0) tile.tileK = defaultTileK(problem, tile);
    const bool isFree = options.tileM == 0 && options.stages == 0;
    return std::ranges::min(sharingsOf(problem, tile, isFree), {}, cycles);
  };
  std::vector<GemmOptions> tilings;
  for (const TileShape shape : tilesFor(problem, options)) tilings.push_back(bestFor(shape));
  std::ranges::stable_sort(tilings, {}, cycles);
  // A last resort that any number of warps can share, in groups of four or singly.
  if (options.tileM == 0 && options.warps != 0)
    tilings.push_back(bestFor({16 * options.warps, 64}));
  return tilings;
}

}  // namespace

std::vector<GemmOptions> candidateOptions(const GemmProblem& problem, const GemmOptions& options) {
  std::vector<GemmOptions> candidates;
  for (const Family family : familiesFor(problem, options)) {
    GemmOptions candidate = options;
    candidate.family = family;
    // Warpgroups stacked along M issue the widest instruction, which reads A least often.
    if (!options.policy)
      candidate.policy =
          traitsOf(family).readsDescriptors ? WarpPolicy::FullRow : WarpPolicy::Square;
    for (const GemmOptions& tiling : rankedTilings(problem, candidate))
      for (const int warps : warpsFor(tiling)) candidates.emplace_back(tiling).warps = warps;
  }
  return candidates;
}

}  // namespace layoutcheck::tiling
