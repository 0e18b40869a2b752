#pragma once

#include <layoutcheck/planning/tile_map.h>

#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck::gemm {

using ArgumentNames = std::vector<std::string_view>;

/// As C and Python's integers read it, but for `/`: "slot % 2 + thread / 4 % 8 * 2".
std::string mapExpression(const IndexMap& map, const ArgumentNames& names);
/// "{row, column}"
std::string mapExpression(const TileMap& map, const ArgumentNames& names);

/// Device functions with a `u32` for each name. With an indent, they are static members.
std::string mapFunction(std::string_view name, const IndexMap& map, const ArgumentNames& names,
                        std::string_view indent = "");
std::string mapFunction(std::string_view name, const TileMap& map, const ArgumentNames& names,
                        std::string_view indent = "");
/// The static member `u32 offset(Place)`.
std::string offsetFunction(const SharedTile& tile);

}  // namespace layoutcheck::gemm
