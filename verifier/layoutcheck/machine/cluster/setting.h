// What all clusters of a launch share: its geometry, its map of memory, and tables for its
// products.
#pragma once

#include <layoutcheck/machine/cluster/clocks.h>
#include <layoutcheck/machine/cluster/registers.h>
#include <layoutcheck/machine/packets.h>
#include <layoutcheck/machine/run.h>
#include <layoutcheck/program/body.h>

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

using program::Space;

inline bool isIn(Space space, std::uint64_t address) {
  return address >> 60 == windowOf(space) >> 60;
}

/// A range of generic addresses that an access may lie in.
struct Area {
  enum class Kind : std::uint8_t {
    Symbolic,  ///< an input of any values
    Given,     ///< constant bytes
    Opaque,    ///< a variable whose contents we do not know
    Paged,     ///< It can be written.
  };
  Kind kind = Kind::Paged;
  Space space = Space::Global;
  std::string name;
  std::uint64_t start = 0;
  std::uint64_t bytes = 0;
  int block = -1;  ///< whose shared memory it is

  const tensors::Buffer* buffer = nullptr;
  BufferId id = 0;
  std::int64_t extent = 0;
  bool hasGaps = false;
  tensors::Code firstCode = 0;
  const std::uint8_t* contents = nullptr;
  std::uint64_t unknownWords = 0;  ///< of a packet's contents

  /// The 4 bytes at a multiple of 4, before the launch.
  Value initialWord(std::uint64_t offset) const;
  bool isPadding(std::int64_t element) const;
};

struct ProductTables {
  std::uint32_t cPlacements = 0;  ///< the first of one for each register
  std::uint32_t dPlacements = 0;
  std::uint32_t aParts = 0;  ///< the same, for Registers::Head::part
  std::uint32_t bParts = 0;
};

struct Setting {
  static constexpr std::string_view kDynamicShared = "dynamic shared memory";

  Setting(const Launch& launch, const RunOptions& options);

  /// Of the cluster with this number.
  Extent blockIndex(std::int64_t cluster, int rank) const;
  /// The area that an address lies in or near, if any.
  const Area* areaNear(std::uint64_t address) const;
  std::size_t indexOf(const Area& area) const { return &area - areas.data(); }

  const Launch& launch;
  const RunOptions& options;
  const program::Body& body;
  BoundArguments arguments;
  int threadsPerBlock;
  int warpsPerBlock;
  int blocksPerCluster;
  std::int64_t clusters;
  ClockShape clockShape;
  bool hasFences = false;
  bool followsPoison = false;  ///< See promises.cpp.

  std::vector<Area> areas;  ///< Those of global memory come first.
  int globalAreas = 0;
  std::uint64_t localStride = 0;
  std::vector<std::uint64_t> variableAddresses;  ///< in their own spaces, for rank 0

  std::vector<Placement> placements;
  std::vector<ProductTables> products;

 private:
  std::uint64_t addGlobal(Area area);
  std::uint64_t addressOf(BufferId id);
  std::vector<std::uint8_t> encode(const TensorMap& map);
  void placeArguments();
  void placeSharedVariables();
  void placeOtherVariables();
  void tabulateProducts();

  std::deque<std::vector<std::uint8_t>> encodedMaps_;
  std::deque<PacketContents> packets_;
};

/// The coordinates of an index, x first.
Extent unflatten(std::int64_t index, const Extent& sizes);

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
