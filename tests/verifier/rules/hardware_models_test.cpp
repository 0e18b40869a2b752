// The rules' models against the catalog and the sparsity functions.
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/sparsity.h>
#include <layoutcheck/rules/detail/catalog_claims.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "support/testing.h"
#include "verifier/rules/rule_testing.h"

namespace layoutcheck {
namespace {

using rules::instructionExpression;
using testing::requireOfModel;

std::vector<double> groupOf(unsigned mask) {
  return {double(mask & 1), double(mask & 2), double(mask & 4), double(mask & 8)};
}

TEST_CASE("the metadata rule's model of a group is compress") {
  std::string claims;
  for (unsigned mask = 0; mask < 16; ++mask) {
    const bool crowded = findCrowdedGroup(groupOf(mask), 1, 4).has_value();
    claims += fmt::format("assert {}admits({})\n", crowded ? "not " : "", mask);
    if (crowded) continue;
    const std::vector<std::uint8_t> indices = compress(groupOf(mask), 1, 4).indices;
    claims += fmt::format("assert indices({}) == ({}, {})\n", mask, indices[0], indices[1]);
  }
  requireOfModel("sparse_metadata", "admits, indices", claims);
}

/// Over 11 tiles, each group gets each of the 11 masks that 2:4 allows, out of step with others.
std::string packingClaim(const Instruction& instruction, int tile) {
  constexpr std::array<unsigned, 11> kMasks{0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 12};
  std::vector<double> dense;
  std::string digits;
  for (int group = 0; group < instruction.m * instruction.k / 4; ++group) {
    const unsigned mask = kMasks[(tile + group + group / 11) % 11];
    for (const double value : groupOf(mask)) dense.push_back(value);
    digits.insert(0, fmt::format("{:x}", mask));
  }
  const std::vector<std::uint32_t> words =
      packMetadata(instruction, compress(dense, instruction.m, instruction.k).indices);
  std::set<int> readThreads;
  for (const MetadataField& field : metadataFields(instruction)) readThreads.insert(field.thread);
  std::vector<std::uint32_t> readWords;
  for (const int thread : readThreads) readWords.push_back(words[thread]);
  return fmt::format(
      "assert [packed(instr, {}, 0x{}, thread) for instr in [{}] for thread in [{}]] == [{}]\n",
      instruction.sparsity->metadata.slots, digits, instructionExpression(instruction),
      fmt::join(readThreads, ", "), fmt::join(readWords, ", "));
}

TEST_CASE("the metadata rule's model of a register is packMetadata") {
  std::string claims;
  for (const char* name : {"mma.sp.m16n8k16.f32.f16.f16.f32", "mma.sp.m16n8k32.f32.f16.f16.f32",
                           "mma.sp.m16n8k32.s32.s8.s8.s32", "v_smfmac_f32_16x16x32_f16"}) {
    for (int tile = 0; tile < 11; ++tile) claims += packingClaim(findInstruction(name), tile);
  }
  requireOfModel("sparse_metadata", "packed", claims);
}

/// The formula called `family`, with these parameters, gives both maps of an operand.
std::string formulaClaim(const Instruction& instruction, const Operand& operand,
                         const std::string& family, const std::vector<int>& parameters) {
  const bool dropsBlock = family != "quad" && instruction.blocks == 1;
  return fmt::format(
      "assert equal(lambda *at: {0}_element({1}, *at)[{2}:], {3}.{4}.element, ({5}, {6}))\n"
      "assert equal(lambda *at: {0}_holder({1}, {7}*at), {3}.{4}.holder, {8})\n",
      family, fmt::join(parameters, ", "), dropsBlock ? 1 : 0, instructionExpression(instruction),
      operand.name, operand.activeThreads, operand.slots, dropsBlock ? "0, " : "",
      toString(operand.shape));
}

std::string mfmaFormulaClaims(const Instruction& mfma) {
  const int longestRun = bitWidth(mfma.aType) == 6 ? 32 : 128 / bitWidth(mfma.aType);
  const int run = mfma.dType == ElementType::F64 ? 1 : 4;
  const int groups = std::min(64 / mfma.n, mfma.m / run);
  return formulaClaim(mfma, mfma.a(), "input",
                      {mfma.m, mfma.blocks, 64 / (mfma.m * mfma.blocks),
                       std::min(mfma.a().slots, longestRun)}) +
         formulaClaim(mfma, mfma.d(), "output",
                      {mfma.n, 64 / (mfma.n * groups), groups, run, mfma.m / (run * groups)});
}

std::string mmaFormulaClaims(const Instruction& mma) {
  const int halves = mma.m == 8 ? 1 : 2;
  return formulaClaim(mma, mma.a(), "quad", {halves, std::max(32 / mma.a().slotBits, 1)}) +
         formulaClaim(mma, mma.d(), "quad", {halves, 2});
}

TEST_CASE("the fragment rule's formulas are the catalog's") {
  std::string claims;
  std::set<std::vector<int>> seen;
  for (const CatalogEntry& entry : catalogEntries()) {
    const bool isMma = entry.family == Family::Mma && entry.blocks == 1;
    const bool isWgmma = entry.family == Family::Wgmma && (entry.n <= 40 || entry.n == 256);
    if (entry.family != Family::Mfma && !isMma && !isWgmma) continue;
    if (!seen.insert({static_cast<int>(entry.family), entry.m, entry.n, entry.k, entry.blocks,
                      bitWidth(entry.aType), entry.sparse})
             .second) {
      continue;
    }
    const Instruction instruction = makeInstruction(entry);
    claims += isMma || isWgmma ? mmaFormulaClaims(instruction) : mfmaFormulaClaims(instruction);
  }
  requireOfModel(
      "fragments",
      "input_element, input_holder, output_element, output_holder, quad_element, quad_holder",
      claims);
}

/// Each slot's element with its holder, as a Python list.
std::string elementTable(const Operand& operand) {
  std::vector<std::string> elements;
  for (int thread = 0; thread < operand.activeThreads; ++thread) {
    for (int slot = 0; slot < operand.slots; ++slot) {
      const Coordinates element = operand.element(thread, slot);
      const Holder holder = operand.holder(element);
      elements.push_back(
          fmt::format("({}, ({}, {}))", toString(element), holder.thread, holder.slot));
    }
  }
  return fmt::format("[{}]", fmt::join(elements, ", "));
}

TEST_CASE("the maps that the catalog rule proves are Operand's") {
  std::string claims;
  for (const Instruction& instruction :
       {findInstruction("v_wmma_f32_16x16x16_f16", "gfx1100", 64),
        findInstruction("v_mfma_f64_4x4x4_4b_f64"), findInstruction("wgmma.m64n24k16.f32.f16.f16"),
        findInstruction("ldmatrix.m8n8.x2.trans.b16"), sharedAtom(64, 16, true)}) {
    for (const Operand& operand : instruction.operands) {
      if (operand.storage == Storage::Descriptor) continue;
      claims += fmt::format(
          "assert [(op.element(t, s), op.holder(*op.element(t, s))) for op in [{}.{}]"
          " for t, s in grid({}, {})] == {}\n",
          instructionExpression(instruction), operand.name, operand.activeThreads, operand.slots,
          elementTable(operand));
    }
  }
  requireOfModel("catalog", "maps_agree", claims);
}

}  // namespace
}  // namespace layoutcheck
