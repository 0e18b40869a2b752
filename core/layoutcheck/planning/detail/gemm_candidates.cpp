#include <layoutcheck/planning/detail/gemm_stages.h>

#include <algorithm>

namespace layoutcheck::tiling {
namespace {

/// Of an H100. Kernels ask the device; this only ranks tiles.
constexpr int kMultiprocessors = 132;

struct TileShape {
  int m;
  int n;
};

/// Waves of blocks times the time of one, which is its multiplies or, if that is more, its loads.
double estimatedTime(const GemmProblem& problem, TileShape tile) {
  const std::int64_t tiles =
      std::int64_t{divideUp(problem.m, tile.m)} * divideUp(problem.n, tile.n);
  const std::int64_t waves = (tiles + kMultiprocessors - 1) / kMultiprocessors;
  const int multiplies = problem.storedK(tile.m * tile.n);
  const int loads = 80 * (problem.storedK(tile.m) + tile.n);
  return static_cast<double>(waves) * std::max(multiplies, loads);
}

std::vector<TileShape> tilesFor(const GemmProblem& problem, const GemmOptions& options) {
  if (options.tileM != 0) return {{options.tileM, options.tileN}};
  std::vector<TileShape> tiles = {{128, 128}, {128, 64}, {64, 128}, {64, 64}, {64, 32}};
  if (options.family == Family::Wgmma) tiles.insert(tiles.begin(), {{128, 256}, {256, 128}});
  std::stable_sort(tiles.begin(), tiles.end(), [&](TileShape one, TileShape other) {
    return estimatedTime(problem, one) < estimatedTime(problem, other);
  });
  // A last resort that any number of warps can share, in groups of four or singly.
  if (options.warps != 0) tiles.push_back({16 * options.warps, 64});
  return tiles;
}

std::vector<int> warpsFor(const GemmOptions& options) {
  if (options.warps != 0) return {options.warps};
  const int area = options.tileM * options.tileN;
  if (options.family == Family::Wgmma) {
    if (options.tileM % 128 == 0 || area > 64 * 256) return {8, 12, 4, 16};
    return {4, 8, 12, 16};
  }
  if (area > 128 * 256) return {16, 8, 32};
  if (area > 128 * 128) return {8, 4, 16, 2, 1};
  return {4, 2, 1};
}

std::vector<Family> familiesFor(const GemmProblem& problem, const GemmOptions& options) {
  if (options.family) return {*options.family};
  if (problem.target.series == Series::Cdna) return {Family::Mfma};
  if (problem.target.version == 90) return {Family::Wgmma, Family::Mma};
  return {Family::Mma};
}

/// Rows of B that fill the widest swizzle, or half that where shared memory is scarcer.
int defaultTileK(const GemmProblem& problem, const GemmOptions& options) {
  const bool deep = options.family == Family::Wgmma || problem.sparse || options.kPack == 2;
  return (deep ? 1024 : 512) / bitWidth(problem.aType);
}

}  // namespace

std::vector<GemmOptions> candidateOptions(const GemmProblem& problem, const GemmOptions& options) {
  std::vector<GemmOptions> candidates;
  for (const Family family : familiesFor(problem, options)) {
    GemmOptions candidate = options;
    candidate.family = family;
    if (options.tileK == 0) candidate.tileK = defaultTileK(problem, candidate);
    // Warpgroups stacked along M issue the widest instruction, which reads A least often.
    if (!options.policy)
      candidate.policy = family == Family::Wgmma ? WarpPolicy::FullRow : WarpPolicy::Square;
    for (const TileShape tile : tilesFor(problem, candidate)) {
      candidate.tileM = tile.m;
      candidate.tileN = tile.n;
      for (const int warps : warpsFor(candidate)) candidates.emplace_back(candidate).warps = warps;
    }
  }
  return candidates;
}

}  // namespace layoutcheck::tiling
