// What the planner chooses and refuses. That its plans are right is tested with their proof.
#include <layoutcheck/planning/conversion.h>

#include "support/testing.h"

namespace layoutcheck {
namespace {

using BitList = std::vector<int>;
constexpr int kCopies = -1;

/// A vector of 2^size elements. Each list says which bit of the index an input's bits select.
Layout selecting(int size, const BitList& registers, const BitList& lanes,
                 const BitList& warps = {}, const BitList& blocks = {}) {
  Bases bases;
  for (const auto& [name, bits] :
       {std::pair{"register", registers}, {"lane", lanes}, {"warp", warps}, {"block", blocks}}) {
    bases.push_back({name, {}});
    for (const int bit : bits) bases.back().second.push_back({bit == kCopies ? 0 : 1 << bit});
  }
  return Layout::fromBases(bases, {1 << size});
}

ConversionCost costOnHopper(const Layout& source, const Layout& destination, int bits,
                            std::optional<std::int64_t> maxShared = {}) {
  return priceConversion(
      planConversion(source, destination, {bits, findTarget("sm_90"), maxShared}));
}

std::string refusal(const Layout& source, const Layout& destination, int bits = 32,
                    std::optional<std::int64_t> maxShared = {}) {
  return testing::errorOf([&] { costOnHopper(source, destination, bits, maxShared); });
}

}  // namespace

TEST_CASE("a conversion within threads moves nothing between them") {
  const Layout source = selecting(7, {0, 1}, {2, 3, 4, 5, 6});
  const Layout reordered = selecting(7, {1, 0}, {2, 3, 4, 5, 6});
  CHECK(costOnHopper(source, source, 16).kind == ConversionKind::None);
  CHECK(costOnHopper(source, reordered, 32).kind == ConversionKind::Registers);
  CHECK(costOnHopper(source, reordered, 32).permutes == 0);
  CHECK(costOnHopper(source, reordered, 16).permutes == 2);
  CHECK(costOnHopper(source, reordered, 8).permutes == 1);
  const ConversionCost fromCopies =
      costOnHopper(selecting(5, {0}, {kCopies, 1, 2, 3, 4}), selecting(5, {}, {0, 1, 2, 3, 4}), 32);
  CHECK(fromCopies.kind == ConversionKind::Registers);
  CHECK(fromCopies.selects == 1);
}

TEST_CASE("a lane bit and a register bit trade places with a shuffle for half the words") {
  const ConversionCost cost = costOnHopper(selecting(8, {0, 1, 2}, {3, 4, 5, 6, 7}),
                                           selecting(8, {3, 1, 2}, {0, 4, 5, 6, 7}), 32, 0);
  CHECK(cost.kind == ConversionKind::Shuffle);
  CHECK(cost.shuffles == 4);
}

TEST_CASE("an 8x8 transpose of halves is one movmatrix") {
  const ConversionPlan plan =
      planConversion(selecting(6, {0}, {1, 2, 3, 4, 5}), selecting(6, {3}, {4, 5, 0, 1, 2}),
                     {16, findTarget("sm_90")});
  REQUIRE(plan.steps.size() == 1);
  CHECK(plan.steps[0].kind == StepKind::Transpose);
}

TEST_CASE("a transpose of bytes travels in whole words") {
  const ConversionCost cost =
      costOnHopper(selecting(12, {0, 1, 2, 3, 11}, {4, 5, 6, 7, 8}, {9, 10}),
                   selecting(12, {6, 7, 8, 9, 5}, {10, 11, 0, 1, 2}, {3, 4}), 8);
  // Each of the 4096 bytes goes in and out once, 128 at a time.
  CHECK(cost.wavefronts == 64);
}

TEST_CASE("rounds keep within the scratch limit, at one barrier each") {
  const Layout source = selecting(13, {0, 1, 9, 10, 11, 12}, {2, 3, 4, 5, 6}, {7, 8});
  const Layout destination = selecting(13, {0, 1, 9, 10, 11, 12}, {2, 3, 4, 7, 8}, {5, 6});
  for (const int rounds : {2, 4, 8, 16}) {
    const ConversionCost cost = costOnHopper(source, destination, 32, 32768 / rounds + 100);
    CHECK(cost.sharedBytes == 32768 / rounds);
    CHECK(cost.barriers == rounds);
    CHECK(cost.bankConflicts == 1);
  }
}

TEST_CASE("each moved bit is named, with how far it goes") {
  const std::vector<BitMove> moves = movedBits(selecting(8, {0, 1}, {2, 3, 4, 5, 6}, {7}),
                                               selecting(8, {1, 2}, {0, 3, 4, 5, 7}, {6}));
  std::string told;
  for (const BitMove& move : moves)
    told += toString(move.basis) + move.from + ">" + move.to + ":" + "TLW"[move.reach] + " ";
  CHECK(told ==
        "(2,)register bit 1>register bit 0:T (4,)lane bit 0>register bit 1:L "
        "(1,)register bit 0>lane bit 0:L (128,)warp bit 0>lane bit 4:W (64,)lane bit 4>warp bit "
        "0:W ");
}

TEST_CASE("a conversion that cannot be done says why, with a witness") {
  using testing::contains;
  const BitList lanes = {0, 1, 2, 3, 4};
  const Layout twoWarps = selecting(6, {}, lanes, {5});
  const Layout traded = selecting(6, {}, {5, 1, 2, 3, 4}, {0});
  CHECK(refusal(twoWarps, selecting(5, {}, lanes, {kCopies})) ==
        "the source has shape (64,), but the destination has shape (32,)");
  CHECK(refusal(twoWarps, selecting(6, {5}, lanes)) ==
        "the source has 2 warps, but the destination has 1");
  CHECK(refusal(selecting(6, {}, lanes, {kCopies}), twoWarps) ==
        "the source lacks an element: thread 32 needs element (32,) in slot 0");
  CHECK(refusal(selecting(6, {}, lanes, {}, {5}), selecting(6, {5}, lanes, {}, {kCopies})) ==
        "data must cross CTAs: thread 0 needs element (32,) in slot 1, in CTA 0, but CTA 1 holds "
        "it");
  CHECK(refusal(twoWarps, traded, 32, 16) ==
        "16 bytes of shared memory are too few, and 128 would do: element (32,) crosses warps, "
        "from warp bit 0 to lane bit 0");
  CHECK(refusal(twoWarps, traded, 32, 128).empty());
  CHECK(contains(refusal(twoWarps, traded, 32, -1), "negative"));
  CHECK(contains(refusal(twoWarps, traded, 4), "not 4"));
  CHECK(contains(refusal(Layout::identity(64, kOffset, "dim0"), traded), "no distributed layout"));
  const Layout wave = selecting(6, {}, {0, 1, 2, 3, 4, 5});
  CHECK(refusal(wave, wave) == "the layouts have 64 lanes, but a warp of sm_90 has 32");
}

}  // namespace layoutcheck
