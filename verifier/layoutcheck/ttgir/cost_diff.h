// What a change to a kernel or to the compiler gains or loses, by kernel and by source line.
//
//   for (const KernelChange& change : compareCosts(costsOfKernels(before), costsOfKernels(after)))
//     if (change.after.conversions > change.before.conversions) std::cout << change.kernel;
#pragma once

#include <layoutcheck/encodings/release.h>
#include <layoutcheck/support/source.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace layoutcheck {

/// Sums over ops, each counted once whatever loops are around it.
struct LayoutCosts {
  std::int64_t conversions = 0;  ///< That are not free.
  std::int64_t cycles = 0;       ///< Of those, by our own plans.
  std::int64_t conflicts = 0;    ///< The wavefronts that a warp loses in shared loads and stores.
  std::int64_t sharedBytes = 0;  ///< Of allocations, and of the conversions' scratch.
  std::int64_t unpriced = 0;     ///< Ops whose cost is not known, and is missing from the others.

  LayoutCosts& operator+=(const LayoutCosts& more);
  bool operator==(const LayoutCosts&) const = default;
};

/// A file's name without its folder, and a line. Ops that have none share an empty name.
using SourcePlace = std::pair<std::string, int>;

struct KernelCosts {
  std::string file;
  std::string kernel;
  /// Its target, its warps and the shapes of its tensors, which tell an autotuner's variants apart.
  std::set<std::string> traits = {};
  std::map<SourcePlace, LayoutCosts> lines = {};
};

/// As explainConversions reads a dump or a log. Throws Error for bad text.
std::vector<KernelCosts> costsOfKernels(const Source& source,
                                        std::optional<TritonRelease> triton = {});

struct KernelChange {
  struct Line {
    SourcePlace place;
    LayoutCosts before;
    LayoutCosts after;
  };

  std::string kernel;
  std::string oldFile;  ///< Empty if only the new side has it, and the other way round.
  std::string newFile;
  LayoutCosts before = {};
  LayoutCosts after = {};
  std::vector<Line> lines = {};  ///< Those that differ.
};

/// Pairs kernels by name, and several of one name by their traits.
std::vector<KernelChange> compareCosts(const std::vector<KernelCosts>& before,
                                       const std::vector<KernelCosts>& after);

}  // namespace layoutcheck
