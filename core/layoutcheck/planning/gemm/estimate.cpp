// About how long a wgmma kernel takes. The constants were fitted to `bench_gemm --rank` on an H100
// and an H200. They only rank tilings: kernels ask the device.
#include <layoutcheck/planning/gemm/stages.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace layoutcheck::tiling {
namespace {

constexpr int kMultiprocessors = 132;
/// A cluster lies within one group of multiprocessors, so those of over two blocks leave some idle.
constexpr int kInLargeClusters = 120;
constexpr int kProcessorGroups = 8;
constexpr int kWarpgroupRows = 64;
constexpr int kSharedBytes = 227 * 1024;
/// Past this area no registers are left to hold results back, and the multiplies wait for C.
constexpr int kHeldBackArea = 128 * 256;

constexpr double kElementsPerCycle = 39.7;  // Of C, through one row of K.
constexpr double kCyclesPerRead = 0.85;
/// The card runs at its power limit, so loads slow the clock even where they are hidden.
constexpr double kHiddenBytesPerCycle = 162;
constexpr double kCacheBytesPerCycle = 8550;
constexpr double kMemoryBytesPerCycle = 1810;
constexpr double kCacheBytes = 24e6;
constexpr double kLatency = 1240;
/// TMA is slower to fill a row outside the matrix with zeros than to fetch one.
constexpr double kZeroRowCycles = 2;
constexpr double kClusterCycles = 355;
constexpr double kStoreCycles = 1610;
constexpr double kExchangeCycles = 1370;
constexpr double kExchangeCyclesPerElement = 0.195;

/// One operand, as a block sees it in a row of K.
struct Side {
  double rows = 0;      ///< Of kRowBytes.
  double zeroRows = 0;  ///< Of the block at the edge.
  double matrixBytes = 0;
  int sharers = 1;

  Side(int size, int tile, int alongIt, int across, double rowsPerElement, double kRows)
      : rows(std::min(tile, size) * rowsPerElement),
        matrixBytes(size * rowsPerElement * kRows * kRowBytes),
        sharers(across) {
    if (size >= tile || across > 1)
      zeroRows = std::min(tile, roundUp(size, tile * alongIt) - size) * rowsPerElement / across;
  }

  /// A large matrix is seldom in the nearer half of the cache.
  double cacheBytes() const {
    return rows / sharers * kRowBytes * (1 + 0.8 * std::min(1.0, matrixBytes / 32e6));
  }
};

/// Near the largest, but more where several are close.
double softMaximum(std::initializer_list<double> values) {
  double sum = 0;
  for (const double value : values) sum += std::pow(value, 4);
  return std::pow(sum, 0.25);
}

}  // namespace

double estimatedCycles(const GemmProblem& problem, const GemmOptions& options) {
  const int m = options.tileM, n = options.tileN, parts = options.splitK;
  const int blocks = options.clusterM * options.clusterN * parts;
  const double clusters =
      1.0 * divideUp(problem.m, m * options.clusterM) * divideUp(problem.n, n * options.clusterN);
  const int resident = (blocks <= 2 ? kMultiprocessors : kInLargeClusters) / blocks;
  const double waves = std::ceil(clusters / resident), active = clusters / waves * blocks;
  const double busiest =
      blocks <= 2 ? active
                  : std::ceil(clusters / waves / kProcessorGroups) * kProcessorGroups * blocks;

  const double depth = 1.0 * options.tileK / rowElements(problem),
               kRows = 1.0 * problem.k / rowElements(problem),
               steps = divideUp(problem.k, options.tileK * parts) * depth;
  const double withMetadata = problem.sparse ? 9.0 / 16 : 1;
  const Side a(problem.m, m, options.clusterM, options.clusterN, withMetadata, kRows),
      b(problem.n, n, options.clusterN, options.clusterM, 1, kRows);
  const double stageRows = m * withMetadata + n, allBytes = a.matrixBytes + b.matrixBytes;
  const double stages = std::clamp(
      std::floor((kSharedBytes - (parts > 1 ? 4 * m * n : 0)) / (stageRows * kRowBytes * depth)),
      1.0, double{kMaxDefaultStages});

  // Each 64 rows of A read all of B from shared memory. This bounds a sparse GEMM.
  const int reads = divideUp(m, kWarpgroupRows) * (problem.storedK(kWarpgroupRows) + n);
  const double multiplies =
      std::max(problem.storedK(m * n) / kElementsPerCycle, reads * kCyclesPerRead);
  const double uncached = std::clamp(allBytes / kCacheBytes - 1, 0.0, 1.0) * allBytes;
  const double step = softMaximum(
      {multiplies +
           (a.rows + b.rows) * kRowBytes / kHiddenBytesPerCycle * active / kMultiprocessors,
       (a.cacheBytes() + b.cacheBytes()) * busiest / kCacheBytesPerCycle,
       uncached / kMemoryBytesPerCycle / waves / steps,
       (kZeroRowCycles * (a.zeroRows + b.zeroRows) + a.rows / a.sharers + b.rows / b.sharers) /
           waves,
       kLatency / (stages * depth)});

  const int panels = parts > 1 ? 1 : 64 / std::gcd(n, 64);
  const double lastStores = 0.019 * m * n * (1 + 0.43 * (panels - 1));
  const double exchange = parts > 1 ? kExchangeCycles + kExchangeCyclesPerElement *
                                                            std::min(m, roundUp(problem.m, 16)) * n
                                    : 0;
  const double zerosAlongK = kZeroRowCycles * std::min(steps, steps * parts - kRows) * stageRows;
  return (blocks > 1 ? kClusterCycles : 0) + lastStores + zerosAlongK +
         waves * (steps * step + exchange + (m * n > kHeldBackArea ? kStoreCycles : 0));
}

}  // namespace layoutcheck::tiling
