#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace layoutcheck {

enum class Vendor : std::uint8_t { Amd, Nvidia };

/// Architectures that share their matrix instructions.
enum class Series : std::uint8_t { Cdna, Rdna, Sm };

/// A GPU architecture.
///
///     Target mi300 = findTarget("gfx942"); // series Cdna, version 3, 64 lanes
struct Target {
  std::string_view name;  ///< "gfx942", "sm_90"
  Series series = Series::Sm;
  int version = 0;      ///< CDNA 1 to 4, RDNA 3 to 5 (gfx1250), or the compute capability times ten
  int lanes = 32;       ///< Threads in a warp. RDNA can also run 64.
  int sharedBytes = 0;  ///< the most shared memory (LDS) that one block can have

  Vendor vendor() const { return series == Series::Sm ? Vendor::Nvidia : Vendor::Amd; }
  bool operator==(const Target& other) const { return name == other.name; }
};

/// Every architecture in the catalog, oldest first within a series.
std::span<const Target> allTargets();

/// Also takes "sm_90a", "gfx942:xnack-", siblings with the same instructions ("gfx1101") and
/// product names ("h100", "mi300x"). Throws Error, with the list, for anything else.
Target findTarget(std::string_view name);

}  // namespace layoutcheck
