#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

/// How the warps of a block share a tile of the result.
///
///     warpPartition({.m = 128, .n = 160, .warps = 4, .atomM = 32, .atomN = 32}); // 4 x 1
///
/// A partition is valid when it uses every warp and gives each a whole number of atoms. A policy
/// only ranks the valid ones, so one is found whenever one exists. `layout-check rules` proves
/// that.
namespace layoutcheck {

enum class WarpPolicy : std::uint8_t {
  Square,   ///< a warp's share, counted in 16x8 tiles, has the aspect ratio nearest the tile's
  FullRow,  ///< as many warps as fit along M
  FullCol,  ///< as many warps as fit along N
};

/// "Square", "FullRow", "FullCol".
std::string_view policyName(WarpPolicy policy);
/// Ignores case, '-' and '_'. Throws Error for any other name.
WarpPolicy parseWarpPolicy(std::string_view name);

struct PartitionRequest {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t warps = 0;
  WarpPolicy policy = WarpPolicy::Square;
  std::int64_t atomM = 16;  ///< a warp's share is a multiple of atomM x atomN
  std::int64_t atomN = 8;
  std::int64_t group = 1;  ///< warps along M come in groups of this many: 4 for wgmma
};

/// Warps along M and along N.
struct WarpPartition {
  int m = 0;
  int n = 0;

  bool operator==(const WarpPartition&) const = default;
};

/// The policy's choice; of equals, the one with fewer warps along M. Empty if none is valid.
/// Throws Error for sizes outside 1 to 2^20, or more than 1024 warps.
std::optional<WarpPartition> findWarpPartition(const PartitionRequest& request);

/// The request with its tile changed as little as makes a partition valid. Empty only if the warps
/// do not make whole groups.
std::optional<PartitionRequest> nearestPartitionable(const PartitionRequest& request);

/// Like findWarpPartition, but throws Error that says why none is valid, and names a near tile.
WarpPartition warpPartition(const PartitionRequest& request);

}  // namespace layoutcheck
