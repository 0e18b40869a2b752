// The catalog against tables from the vendors' own tools, element by element.
#include <layoutcheck/hardware/catalog.h>

#include <set>

#include "support/reference.h"

namespace layoutcheck {
namespace {

using testing::Json;

/// The tables give every multiply a block coordinate, and we only those with several blocks.
Coordinates lastCoordinates(const Json& point, std::size_t rank) {
  const auto all = point.get<Coordinates>();
  for (std::size_t i = 0; i + rank < all.size(); ++i) REQUIRE(all[i] <= 1);
  return {all.end() - static_cast<std::ptrdiff_t>(rank), all.end()};
}

void checkBases(const Operand& operand, const std::vector<Cell>& ours, const Json& theirs) {
  REQUIRE(ours.size() == theirs.size());
  for (std::size_t bit = 0; bit < ours.size(); ++bit) {
    CHECK(operand.coordinates(ours[bit]) == lastCoordinates(theirs[bit], operand.shape.size()));
  }
}

void checkElements(const Operand& operand, const Json& elements) {
  CHECK(!operand.layout());
  REQUIRE(operand.activeThreads == static_cast<int>(elements.size()));
  for (int thread = 0; thread < operand.activeThreads; ++thread) {
    for (int slot = 0; slot < operand.slots; ++slot) {
      REQUIRE(operand.element(thread, slot) == lastCoordinates(elements[thread][slot], 2));
    }
  }
}

void checkOperand(const Operand& operand, const Json& table, int lanes) {
  CAPTURE(operand.name);
  CHECK(operand.shape == lastCoordinates(table["shape"], operand.shape.size()));
  CHECK(operand.dims.back() == table["dims"].back().get<std::string>());
  CHECK(operand.bits == table["bits"].get<int>());
  CHECK(operand.slotBits == table.value("slot_bits", operand.bits));
  if (table.contains("offset")) return checkBases(operand, operand.slotBases, table["offset"]);
  REQUIRE(operand.slots == table["slots"].get<int>());
  CHECK(operand.activeThreads == table.value("active_lanes", lanes));
  if (table.contains("elements")) return checkElements(operand, table["elements"]);
  checkBases(operand, operand.slotBases, table["register"]);
  checkBases(operand, operand.threadBases, table["lane"]);
}

void checkMultiply(const Instruction& instruction, const Json& line) {
  CHECK(instruction.m == line["m"].get<int>());
  CHECK(instruction.n == line["n"].get<int>());
  CHECK(instruction.k == line["k"].get<int>());
  CHECK(instruction.blocks == line["blocks"].get<int>());
  CHECK(instruction.sparsity.has_value() == line["sparse"].get<bool>());
  for (const auto& type : line["types"].items()) {
    CHECK(instruction.operand(type.key()).type ==
          parseElementType(type.value().get<std::string>()));
  }
  checkOperand(instruction.c(), line["operands"]["D"], instruction.threads);
  const Json modifiers = line.value("modifiers", Json::object());
  CHECK(instruction.cbsz == modifiers.value("cbsz", 0));
  CHECK(instruction.blgp == modifiers.value("blgp", 0));
  if (instruction.sparsity) {
    CHECK(instruction.sparsity->elementsPerField ==
          line["operands"]["index"].value("elements_per_slot", 1));
  }
}

Instruction checkedLine(const Json& line) {
  const auto name = line["name"].get<std::string>();
  const auto arch = line["arch"].get<std::string>();
  const std::string variant = line.value("variant", "");
  const int lanes = line.value("lanes", 128);
  CAPTURE(name, arch, variant, lanes);
  Instruction instruction = findInstruction(name, arch, lanes, variant);
  CHECK(instruction.name == name);
  CHECK(instruction.threads == lanes);
  for (const auto& operand : line["operands"].items()) {
    checkOperand(instruction.operand(operand.key()), operand.value(), lanes);
  }
  if (line.contains("types")) checkMultiply(instruction, line);
  if (line.contains("ptx")) {
    const auto opcode = line["ptx"].get<std::string>();
    CHECK(findInstruction(opcode, arch).name == name);
    if (instruction.multiplies()) CHECK(instruction.opcode == opcode);
  }
  return instruction;
}

TEST_CASE("AMD's entries equal the reference table, and exactly those say so") {
  const std::vector<Json> lines = testing::referenceLines("instructions/amd.jsonl");
  if (lines.empty()) return;
  std::set<std::string> matched;
  for (const Json& line : lines) {
    const Instruction instruction = checkedLine(line);
    matched.insert(std::string(instruction.target.name) + instruction.title());
  }
  CHECK(matched.size() == lines.size());
  for (const CatalogEntry& entry : catalogEntries()) {
    if (entry.target.vendor() != Vendor::Amd) continue;
    CAPTURE(entry.target.name, entry.name);
    CHECK(matched.contains(std::string(entry.target.name) + entry.title()) ==
          (provenanceOf(entry).evidence == Evidence::VendorTable));
  }
}

TEST_CASE("NVIDIA's entries equal the reference table, which has all that no probe can run") {
  const std::vector<Json> lines = testing::referenceLines("instructions/nvidia.jsonl");
  if (lines.empty()) return;
  std::set<std::string> matched;
  for (const Json& line : lines) matched.insert(checkedLine(line).title());
  for (const CatalogEntry& entry : catalogEntries(findTarget("sm_90"))) {
    CAPTURE(entry.name);
    CHECK((provenanceOf(entry).evidence == Evidence::Measured || matched.contains(entry.title())));
  }
}

}  // namespace
}  // namespace layoutcheck
