// Families answer by property, and the properties agree with the layouts.
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/device_rules.h>
#include <layoutcheck/hardware/matrix_copies.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <set>

#include "support/testing.h"

namespace layoutcheck {
namespace {

/// Whether a line of code names a family: as an enumerator, a number, or text to compare with.
bool namesAFamily(const std::string& line) {
  const std::string code = line.substr(0, line.find("//"));
  for (const char* form : {"Family::", "enum Family", "Family{", "Family>("})
    if (testing::contains(code, form)) return true;
  if (!testing::contains(code, "amily") && !testing::contains(code, "nstruction")) return false;
  for (const FamilyTraits& traits : allFamilies())
    for (const char* comparison : {"== \"", "!= \"", "_with(\""})
      if (testing::contains(code, comparison + std::string(traits.name))) return true;
  return false;
}

TEST_CASE("only the hardware room and the instructions' printer and readers name a family") {
  const std::filesystem::path root = testing::sourcePath("");
  std::set<std::string> naming;
  for (const char* library : {"core", "verifier", "kernels", "tools"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(root / library)) {
      const std::filesystem::path& path = file.path();
      if (path.extension() != ".h" && path.extension() != ".cpp") continue;
      const std::string name = path.lexically_relative(root).generic_string();
      if (name.starts_with("core/layoutcheck/hardware/")) continue;
      std::ifstream source(path);
      for (std::string line; std::getline(source, line);)
        if (namesAFamily(line)) naming.insert(name);
    }
  }
  CHECK(naming == std::set<std::string>{"kernels/layoutcheck/emit/instruction_wrapper.cpp",
                                        "verifier/layoutcheck/program/ptx/lower_products.cpp",
                                        "verifier/layoutcheck/ttgir/checks/tensor_buffer.cpp",
                                        "verifier/layoutcheck/ttgir/checks/tensor_dot_checks.cpp"});
}

TEST_CASE("each family's row agrees with its entries") {
  std::set<Family> listed;
  for (const Target& target : allTargets()) {
    for (const FamilyTraits& traits : allFamilies()) {
      INFO(target.name << " " << traits.name);
      const std::vector<CatalogEntry> entries = catalogEntries(target, traits.family);
      REQUIRE(entries.empty() != hasFamily(target, traits.family));
      if (entries.empty()) continue;
      listed.insert(traits.family);
      std::set<int> lanes;
      for (const CatalogEntry& entry : entries) lanes.insert(entry.lanes);
      CHECK(entries.front().variesByLanes() == (lanes.size() > 1));

      const Instruction first = makeInstruction(entries.front());
      const Operand* b = first.findOperand("B");
      CHECK(first.multiplies() == (b != nullptr));
      CHECK(first.readsDescriptors() == (b != nullptr && b->storage == Storage::Descriptor));
      CHECK(first.isLayout() == first.opcode.empty());
      CHECK(first.isAsynchronous() ==
            (testing::contains(first.opcode, "async") || first.usesTensorMemory()));
      if (first.multiplies() || first.isLayout()) continue;
      const bool copies = traits.effect == Effect::Copy;
      CHECK((first.source().storage != Storage::Registers) ==
            (copies || traits.effect == Effect::Load));
      CHECK((first.destination().storage != Storage::Registers) ==
            (copies || traits.effect == Effect::Store));
    }
  }
  CHECK(listed.size() == allFamilies().size());
}

TEST_CASE("each GEMM family has its warp tiles, and suits one of the two kernels") {
  for (const Target& target : allTargets()) {
    for (const Family family : gemmFamiliesOf(target)) {
      const GemmFamily& gemm = *findGemmFamily(family);
      CHECK(traitsOf(family).asynchronous == traitsOf(family).readsDescriptors);
      std::set<std::array<int, 3>> shapes;
      for (const CatalogEntry& entry : catalogEntries(target, family))
        shapes.insert({entry.m, entry.n, entry.threads / entry.lanes});
      for (const WarpTile tile : gemm.warpTiles)
        CHECK(shapes.contains({tile.m * gemm.warps, tile.n, gemm.warps}));
    }
  }
}

/// The number whose bits are these bits of a place in registers.
int gatherBits(const std::vector<PlaceBit>& bits, int lane, int slot) {
  int number = 0;
  for (std::size_t i = 0; i < bits.size(); ++i)
    number |= ((bits[i].ofLane ? lane : slot) >> bits[i].bit & 1) << i;
  return number;
}

// In PTX's manual, lanes 8m to 8m + 7 give the rows of matrix m, and register m of lane l has
// columns 2 (l % 4) and the next of row l / 4. With .trans, rows and columns change places.
TEST_CASE("the matrix copies permute bits as PTX's manual says") {
  using enum SharedAccess;
  const Target hopper = findTarget("sm_90");
  for (const auto access : {LoadMatrix, LoadMatrixTransposed, StoreMatrix, StoreMatrixTransposed}) {
    const MatrixAccess& matrix = matrixAccess(access);
    CHECK(matrix.matrixCounts == std::vector{1, 2, 4});
    CHECK(1 << matrix.rowBits == 8);
    CHECK(1 << matrix.addressBits == 16);
    for (const int count : matrix.matrixCounts) {
      const Instruction copy = matrixCopy(hopper, access, count);
      for (int place = 0; place < 32 * 2 * count; ++place) {
        const int lane = place % 32, slot = place / 32;
        int row = lane / 4, column = lane % 4 * 2 + slot % 2;
        if (isTransposed(access)) std::swap(row, column);
        const Holder found{gatherBits(matrix.lanes, lane, slot),
                           gatherBits(matrix.slots, lane, slot)};
        REQUIRE(found == Holder{slot / 2 * 8 + row, column});
        REQUIRE(copy.operand("memory").holder(copy.operand("R").element(lane, slot)) == found);
      }
    }
  }
  for (int place = 0; place < 32 * 2; ++place) {
    const int lane = place % 32, half = place / 32;
    const int row = lane % 4 * 2 + half, column = lane / 4;
    CHECK(gatherBits(matrixTranspose().lanes, lane, half) == 4 * row + column / 2);
    CHECK(gatherBits(matrixTranspose().slots, lane, half) == column % 2);
  }
  CHECK(testing::errorOf([] { matrixCopy(findTarget("sm_80"), StoreMatrix, 4); }) ==
        "sm_80 has no stmatrix of 4 matrices");
}

TEST_CASE("a GPU after Hopper runs all of Hopper's instructions but wgmma") {
  const Instruction wgmma = findInstruction("wgmma.m64n8k16.f32.f16.f16");
  const Instruction stmatrix = findInstruction("stmatrix.m8n8.x4.b16");
  CHECK(deviceRuns("sm_90", wgmma));
  CHECK(!deviceRuns("sm_89", stmatrix));
  for (const char* later : {"sm_100", "sm_121", "sm_130"}) {
    CHECK(!deviceRuns(later, wgmma));
    CHECK(!deviceHas(later, wgmma));
    CHECK(deviceRuns(later, stmatrix));
    CHECK(deviceHas(later, stmatrix));
  }
  CHECK(targetOfDevice("sm_130") == findTarget("sm_90"));
  CHECK(planningTarget("sm_130").name == "sm_89");
  CHECK(compilerArch("sm_130") == "sm_130");
  CHECK(planningTarget("sm_121").name == "sm_120");
  CHECK(compilerArch("sm_121") == "sm_121a");
  CHECK(compilerArch("sm_100f") == "sm_100f");
  CHECK(planningTarget("sm_90").name == "sm_90");
  CHECK(planningTarget("sm_87").name == "sm_86");
  CHECK(compilerArch("sm_90") == "sm_90a");
  CHECK(compilerArch("sm_89") == "sm_89");
  CHECK(!targetOfDevice("sm_70"));
}

TEST_CASE("an AMD GPU runs only the code of its own architecture") {
  const Target mi300 = findTarget("gfx942");
  CHECK(deviceRuns("gfx942:sramecc+:xnack-", mi300));
  CHECK(!deviceRuns("gfx950", mi300));
  CHECK(!deviceRuns("sm_90", mi300));
  CHECK(!deviceRuns("gfx942", findTarget("sm_80")));
}

}  // namespace
}  // namespace layoutcheck
