#include <fmt/format.h>
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/rules/detail/catalog_claims.h>

#include <set>

namespace layoutcheck::rules {
namespace {

/// All that an operand's `element` and `holder` depend on.
std::vector<std::int64_t> mapKey(const Operand& operand) {
  std::vector<std::int64_t> key{operand.slots, operand.activeThreads, operand.fixed.thread,
                                operand.fixed.slot, std::ssize(operand.shape)};
  key.insert(key.end(), operand.shape.begin(), operand.shape.end());
  for (const auto* bases : {&operand.slotBases, &operand.threadBases}) {
    for (const Cell& basis : *bases) key.insert(key.end(), {basis.block, basis.row, basis.column});
  }
  return key;
}

std::string mapLine(const CatalogEntry& entry, const Operand& operand, int perSlot) {
  int held = 0;
  operand.forEachSlot([&](int, int, const Cell&) { ++held; });
  const int copies = held * perSlot / (operand.blocks() * operand.rows() * operand.columns());
  return fmt::format("        ({}.{}, ({}, {}), {}, {}, {}),\n", instructionExpression(entry),
                     operand.name, operand.activeThreads, operand.slots, toString(operand.shape),
                     copies, perSlot);
}

std::string familyClaim(const std::vector<CatalogEntry>& entries, Family family) {
  std::set<std::vector<std::int64_t>> seen;
  std::string lines;
  for (const CatalogEntry& entry : entries) {
    if (entry.family != family) continue;
    const auto add = [&](const Operand& operand, int perSlot) {
      if (operand.storage != Storage::Descriptor && seen.insert(mapKey(operand)).second) {
        lines += mapLine(entry, operand, perSlot);
      }
    };
    const Instruction instruction = makeInstruction(entry);
    for (const Operand& operand : instruction.operands) add(operand, 1);
    if (const auto& sparsity = instruction.sparsity) {
      add(sparsity->metadata, sparsity->elementsPerField);
    }
  }
  return fmt::format(
      "\n\nassert all(\n"
      "    maps_agree(operand, places, shape, copies, per_slot)\n"
      "    for operand, places, shape, copies, per_slot in [\n{}    ]\n"
      "), \"catalog: the {} maps of the {} family agree with their inverses\"\n",
      lines, seen.size(), familyName(family));
}

}  // namespace

std::string instructionExpression(const CatalogEntry& entry) {
  return fmt::format("instruction(\"{}\", \"{}\"{}{})", entry.name, entry.target.name,
                     entry.variesByLanes() ? fmt::format(", lanes={}", entry.lanes) : "",
                     entry.variant.empty() ? "" : fmt::format(", variant=\"{}\"", entry.variant));
}

std::string catalogClaims() {
  const std::vector<CatalogEntry> entries = catalogEntries();
  std::string claims;
  for (const FamilyTraits& traits : allFamilies()) claims += familyClaim(entries, traits.family);
  return claims;
}

}  // namespace layoutcheck::rules
