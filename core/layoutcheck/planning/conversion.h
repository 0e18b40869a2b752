// Plans the move of a tensor from one distributed layout to another, and prices it.
//
//   ConversionPlan plan = planConversion(rows, columns, {16, findTarget("sm_90")});
//   plan.method;                    // "st.v4, ldmatrix.trans"
//   priceConversion(plan).cycles;   // about 140 for a 64x64 tile in four warps
//
// The planner is not trusted: <layoutcheck/claims/conversion_plan.h> proves what it returns.
#pragma once

#include <layoutcheck/planning/conversion_plan.h>

#include <optional>

namespace layoutcheck {

struct ConversionOptions {
  int bits = 32;  ///< Of an element: 8, 16, 32 or 64.
  Target target;
  /// The most scratch memory, in bytes. The target's own limit holds in any case.
  std::optional<std::int64_t> maxShared = {};
};

/// The cheapest plan under the cost model. Throws Error, with a witness, if the layouts differ in
/// shape or threads, the source lacks an element, data must cross CTAs, or scratch is too small.
ConversionPlan planConversion(const Layout& source, const Layout& destination,
                              const ConversionOptions& options);

/// The best plan of each method that the planner weighed, cheapest first.
std::vector<ConversionPlan> candidateConversions(const Layout& source, const Layout& destination,
                                                 const ConversionOptions& options);

/// The furthest that a plan takes data.
enum class ConversionKind : std::uint8_t { None, Registers, Shuffle, Shared };
std::string_view toString(ConversionKind kind);

/// Instructions are counted for a thread, wavefronts and cycles for a CTA.
struct ConversionCost {
  ConversionKind kind = ConversionKind::None;
  std::int64_t sharedBytes = 0;
  int selects = 0;
  int permutes = 0;
  int shuffles = 0;  ///< movmatrix too
  int sharedStores = 0;
  int sharedLoads = 0;
  int barriers = 0;  ///< Of the whole CTA, with the one that makes a repeat safe.
  int warpBarriers = 0;
  int bankConflicts = 1;  ///< The worst access's ways.
  std::int64_t wavefronts = 0;
  double cycles = 0;  ///< An estimate, for a multiprocessor that is kept full.
};

ConversionCost priceConversion(const ConversionPlan& plan);

/// Where the source keeps what one bit of the destination's index selects.
struct BitMove {
  enum Reach : std::uint8_t { WithinThread, AcrossLanes, AcrossWarps };

  Coordinates basis;
  std::string from;  ///< "lane bit 2", or a sum such as "register bit 0 + warp bit 1".
  std::string to;
  Reach reach = WithinThread;
};

/// The bits that change place, which is why a conversion costs anything. Throws as the planner
/// does.
std::vector<BitMove> movedBits(const Layout& source, const Layout& destination);

}  // namespace layoutcheck
