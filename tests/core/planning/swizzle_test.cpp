#include <layoutcheck/planning/swizzle.h>

#include <algorithm>
#include <random>

#include "support/testing.h"

namespace layoutcheck {
namespace {

Layout rowVectors() {
  return Layout::fromBases({{"register", {{0, 1}, {0, 2}, {0, 4}, {4, 0}, {8, 0}}},
                            {"lane", {{0, 8}, {0, 16}, {0, 32}, {1, 0}, {2, 0}}}},
                           {16, 64});
}

Layout mmaOperand() {
  return Layout::fromBases({{"register", {{0, 1}, {8, 0}, {0, 8}, {0, 16}, {0, 32}}},
                            {"lane", {{0, 2}, {0, 4}, {1, 0}, {2, 0}, {4, 0}}}},
                           {16, 64});
}

Layout randomAccess(int laneBits, std::mt19937_64& random) {
  Words columns;
  for (int bit = 0; bit < 11; ++bit) columns.push_back(Word{1} << bit);
  std::shuffle(columns.begin(), columns.end(), random);
  return {{{kRegister, 10 - laneBits}, {kLane, laneBits}, {kWarp, 1}}, axesOf({32, 64}), columns};
}

}  // namespace

TEST_CASE("rows of 128 bytes for ldmatrix get the usual 128-byte swizzle") {
  const Swizzle best =
      findSwizzle({{rowVectors(), SharedAccess::Store}, {mmaOperand(), SharedAccess::LoadMatrix}},
                  16, findTarget("sm_90"));
  const OffsetFunction offsetOf = offsetsOf(best.memory);
  for (int row = 0; row < 16; ++row)
    for (int column = 0; column < 64; ++column)
      REQUIRE(offsetOf({row, column}) == 64 * row + (column ^ row % 8 * 8));
  CHECK(best.reports[0].vector == 8);
}

TEST_CASE("any two accesses get a layout without conflicts, as wide as their common registers") {
  std::mt19937_64 random(1);
  for (const char* arch : {"sm_90", "gfx942", "gfx950", "gfx1100"}) {
    const Target target = findTarget(arch);
    for (int trial = 0; trial < 40; ++trial) {
      const int bits = 8 << random() % 4;
      const std::vector<AccessPattern> patterns = {
          {randomAccess(floorLog2(target.lanes), random), SharedAccess::Store},
          {randomAccess(floorLog2(target.lanes), random), SharedAccess::Load}};
      INFO(arch << " " << bits << " " << patterns[0].layout.toString() << " "
                << patterns[1].layout.toString());
      const Swizzle best = findSwizzle(patterns, bits, target);
      CHECK(best.memory.isInvertible());
      const int common = intersection(Subspace(patterns[0].layout.columns(kRegister)),
                                      Subspace(patterns[1].layout.columns(kRegister)))
                             .dimension();
      for (const AccessPattern& pattern : patterns) {
        const BankReport recounted =
            bankConflicts(pattern.layout, offsetsOf(best.memory), {target, bits, pattern.access});
        CHECK(recounted.ways == 1);
        CHECK(recounted.vector >= std::min(1 << common, 128 / bits));
      }
    }
  }
}

TEST_CASE("the search suits AMD's single and paired reads, and loads that neighbours share") {
  std::mt19937_64 random(2);
  for (const auto& [arch, access] : {std::pair{"gfx950", SharedAccess::LoadSingle},
                                     {"gfx950", SharedAccess::LoadPaired},
                                     {"sm_90", SharedAccess::Load}}) {
    const Target target = findTarget(arch);
    for (int trial = 0; trial < 10; ++trial) {
      const Layout stored = randomAccess(floorLog2(target.lanes), random);
      const Layout other = randomAccess(floorLog2(target.lanes), random);
      Words columns = other.columns();
      columns[other.inShift(kLane) + trial % 2] = 0;
      const Layout loaded(other.ins(), other.outs(), columns);
      INFO(arch << " " << stored.toString() << " " << loaded.toString());
      for (const BankReport& report :
           findSwizzle({{stored, SharedAccess::Store}, {loaded, access}}, 64, target).reports)
        CHECK(report.wavefronts == report.leastWavefronts);
    }
  }
}

TEST_CASE("accesses that no layout of memory allows are an error") {
  const auto error = [](const std::vector<AccessPattern>& patterns) {
    return testing::errorOf([&] { findSwizzle(patterns, 16, findTarget("sm_90")); });
  };
  CHECK(testing::contains(error({{mmaOperand(), SharedAccess::LoadMatrix},
                                 {mmaOperand(), SharedAccess::LoadMatrixTransposed}}),
                          "no layout of memory allows all these accesses"));
  CHECK(testing::contains(error({{mmaOperand()}, {Layout::identity(32, kLane, "dim0")}}),
                          "one access has shape (16, 64), but another has shape (32,)"));
  CHECK(testing::contains(error({}), "needs an access"));
}

}  // namespace layoutcheck
