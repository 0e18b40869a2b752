#include <layoutcheck/planning/warp_partition.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "support/testing.h"

namespace layoutcheck {
namespace {

using testing::contains;
using testing::errorOf;

/// By the definition: every pair of counts, and every share that it gives.
std::vector<WarpPartition> validPartitions(const PartitionRequest& request) {
  std::vector<WarpPartition> valid;
  for (int m = 1; m <= request.warps; ++m)
    for (int n = 1; m * n <= request.warps; ++n)
      if (m * n == request.warps && m % request.group == 0 && request.m % m == 0 &&
          request.n % n == 0 && request.m / m % request.atomM == 0 &&
          request.n / n % request.atomN == 0)
        valid.push_back({m, n});
  return valid;
}

double partitionCost(const PartitionRequest& request, WarpPartition grid) {
  if (request.policy == WarpPolicy::FullRow) return -grid.m;
  if (request.policy == WarpPolicy::FullCol) return -grid.n;
  const auto m = static_cast<double>(request.m);
  const auto n = static_cast<double>(request.n);
  return std::abs((m / grid.m / 16) / (n / grid.n / 8) - m / n);
}

TEST_CASE("the partition has none of TileLang's four faults") {
  const auto onAmpere = [](int m, int n) {
    return findWarpPartition({.m = m, .n = n, .warps = 4, .atomM = 32, .atomN = 32});
  };
  CHECK(onAmpere(128, 160) == WarpPartition{4, 1});
  CHECK(onAmpere(96, 128) == WarpPartition{1, 4});
  CHECK_FALSE(onAmpere(48, 128));
  CHECK(warpPartition({32, 96, 8, WarpPolicy::FullCol}) == WarpPartition{2, 4});
}

TEST_CASE("the partition is the policy's best valid one, or else a near tile has one") {
  std::mt19937 random(6);
  const auto upTo = [&](int most) { return 1 + static_cast<std::int64_t>(random() % most); };
  int found = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const PartitionRequest request{
        16 * upTo(32), 8 * upTo(64), upTo(trial % 2 == 0 ? 8 : 32), WarpPolicy(trial % 3),
        8 << upTo(2),  4 << upTo(3), trial % 5 == 0 ? 4 : 1};
    CAPTURE(request.m, request.n, request.warps, request.atomM, request.atomN, trial);
    const std::vector<WarpPartition> valid = validPartitions(request);
    const std::optional<WarpPartition> chosen = findWarpPartition(request);
    REQUIRE(chosen.has_value() == !valid.empty());
    if (!chosen) {
      const std::optional<PartitionRequest> near = nearestPartitionable(request);
      REQUIRE(near.has_value() == (request.warps % request.group == 0));
      REQUIRE((!near || !validPartitions(*near).empty()));
      continue;
    }
    ++found;
    REQUIRE(std::count(valid.begin(), valid.end(), *chosen) == 1);
    for (const WarpPartition other : valid)
      REQUIRE(partitionCost(request, *chosen) <= partitionCost(request, other) + 1e-9);
  }
  CHECK(found > 1000);
}

TEST_CASE("a refused partition says why, and what would work") {
  CHECK(errorOf([] { warpPartition({.m = 48, .n = 128, .warps = 4, .atomM = 32, .atomN = 32}); }) ==
        "no grid of 4 warps splits a 48x128 tile into whole 32x32 atoms: 1x4 needs M to be a "
        "multiple of 32, 2x2 needs M to be a multiple of 64, 4x1 needs M to be a multiple of 128. "
        "A 64x128 tile would work");
  CHECK(contains(errorOf([] { warpPartition({.m = 96, .n = 64, .warps = 6, .group = 4}); }),
                 "use a multiple of 4 warps"));
  CHECK(contains(errorOf([] { warpPartition({64, 64, 0}); }), "warps must be from 1"));
  CHECK(contains(errorOf([] { warpPartition({-64, 64, 4}); }), "M must be from 1"));
}

TEST_CASE("policies are read in any spelling") {
  CHECK(parseWarpPolicy("full-row") == WarpPolicy::FullRow);
  CHECK(parseWarpPolicy("FULL_COL") == WarpPolicy::FullCol);
  CHECK(parseWarpPolicy(policyName(WarpPolicy::Square)) == WarpPolicy::Square);
  CHECK(contains(errorOf([] { parseWarpPolicy("round"); }), "use Square, FullRow or FullCol"));
}

}  // namespace
}  // namespace layoutcheck
