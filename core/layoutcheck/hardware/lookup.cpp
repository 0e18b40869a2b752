// From the names that users type to catalog entries.
#include <layoutcheck/hardware/catalog.h>

#include <layoutcheck/hardware/detail/spelling.h>
#include <layoutcheck/hardware/detail/tensor_families.h>
#include <layoutcheck/support/error.h>
#include <layoutcheck/support/suggest.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace layoutcheck {
namespace {

using EntryList = std::vector<CatalogEntry>;

/// Any N may be named, though only one is listed. The product may be illegal, or left out.
std::optional<CatalogEntry> tensorProductNamed(const hardware::InstructionName& wanted,
                                               const Target& target) {
  if (wanted.family() != Family::TensorMma || !wanted.n()) return std::nullopt;
  for (CatalogEntry& product : hardware::conceivableProducts(target, *wanted.n())) {
    if (!wanted.mayName(product)) continue;
    product.name = hardware::tensorName(product);
    if (wanted.names(product)) return std::move(product);
  }
  return std::nullopt;
}

EntryList entriesNamed(std::string_view name, std::span<const Target> targets) {
  const hardware::InstructionName wanted(name);
  const std::optional<Family> family = wanted.family();
  EntryList entries;
  if (!family) return entries;
  for (const Target& target : targets) {
    if (*family == Family::TensorMma) {
      std::optional<CatalogEntry> product = tensorProductNamed(wanted, target);
      if (product && !hardware::whyIllegal(*product) && !hardware::whyLeftOut(*product))
        entries.push_back(std::move(*product));
      continue;
    }
    for (CatalogEntry& entry : catalogEntries(target, *family)) {
      if (wanted.names(entry)) entries.push_back(std::move(entry));
    }
  }
  return entries;
}

/// The distinct values of a property, in order, separated by commas.
template <class Property>
std::string listOf(const EntryList& entries, Property property) {
  std::vector<std::string> values;
  for (const CatalogEntry& entry : entries) {
    std::string value = fmt::to_string(property(entry));
    if (std::find(values.begin(), values.end(), value) == values.end()) {
      values.push_back(std::move(value));
    }
  }
  return fmt::to_string(fmt::join(values, ", "));
}

std::string architecturesOf(const EntryList& entries) {
  return listOf(entries, [](const CatalogEntry& entry) { return entry.target.name; });
}

/// Up to three names: those that `name` mistypes, else those that it shortens or pads out.
std::vector<std::string> likelyNames(std::string_view name, const EntryList& entries) {
  constexpr std::size_t kMost = 3;
  std::vector<std::string> names;
  for (const CatalogEntry& entry : entries) names.push_back(entry.name);
  const hardware::InstructionName wanted(name);
  std::vector<std::string> near = nearNames(name, names, kMost);
  if (!near.empty() || wanted.plain().empty()) return near;
  const auto addThose = [&](auto fits) {
    for (const std::string& candidate : names) {
      if (near.size() < kMost && std::find(near.begin(), near.end(), candidate) == near.end() &&
          fits(candidate)) {
        near.push_back(candidate);
      }
    }
  };
  addThose([&](const std::string& candidate) {
    return wanted.sharesWordsWith(hardware::InstructionName(candidate));
  });
  if (near.empty()) near = nearNames(wanted.plain(), names, kMost);
  addThose([&](const std::string& candidate) {
    return candidate.find(wanted.plain()) != std::string::npos;
  });
  return near;
}

/// "; did you mean 'x' (gfx942, gfx950) or 'y' (gfx950)?", or "" if no name is near.
std::string nearInstructions(std::string_view name, const EntryList& entries) {
  std::vector<std::string> near = likelyNames(name, entries);
  for (std::string& candidate : near) {
    candidate =
        fmt::format("'{}' ({})", candidate, architecturesOf(entriesNamed(candidate, allTargets())));
  }
  return near.empty() ? "" : fmt::format("; did you mean {}?", fmt::join(near, " or "));
}

/// Throws if there is more to say of a tcgen05.mma than that it is unknown.
void explainTensorProduct(std::string_view name, const std::optional<Target>& target) {
  const hardware::InstructionName wanted(name);
  if (wanted.family() != Family::TensorMma) return;
  const Target asked = target.value_or(findTarget("sm_100"));
  if (const std::optional<CatalogEntry> product = tensorProductNamed(wanted, asked)) {
    if (const std::optional<std::string> reason = hardware::whyIllegal(*product))
      throw Error(fmt::format("PTX has no instruction '{}': {}", name, *reason));
    throw Error(
        fmt::format("'{}' is not in the catalog: {}", name, *hardware::whyLeftOut(*product)));
  }
  for (const CatalogEntry& entry : catalogEntries(asked, Family::TensorMma)) {
    if (hardware::InstructionName(hardware::tensorToolNames(entry).opcode).plain() ==
        wanted.plain()) {
      throw Error(fmt::format(
          "'{}' takes its shape and types from a descriptor: add them to its name, as in '{}'",
          name, entry.name));
    }
  }
}

[[noreturn]] void throwUnknownInstruction(std::string_view name,
                                          const std::optional<Target>& target) {
  explainTensorProduct(name, target);
  std::string near = target ? nearInstructions(name, catalogEntries(*target)) : "";
  const EntryList elsewhere = entriesNamed(name, allTargets());
  if (target && !elsewhere.empty()) {
    throw Error(fmt::format("{} has no instruction '{}', which is on {}{}", target->name, name,
                            architecturesOf(elsewhere), near));
  }
  if (near.empty()) near = nearInstructions(name, catalogEntries());
  throw Error(fmt::format("unknown instruction '{}'{}", name,
                          near.empty() ? "; `layout-check catalog` lists them all" : near));
}

void keepLanes(EntryList& entries, int lanes) {
  const std::string name = entries.front().name;
  const std::string present = listOf(entries, [](const CatalogEntry& e) { return e.threads; });
  std::erase_if(entries, [&](const CatalogEntry& entry) {
    return entry.lanes != lanes && entry.threads != lanes;
  });
  if (entries.empty()) {
    throw Error(fmt::format("{} has no form for {} lanes, only for {}", name, lanes, present));
  }
}

void keepVariant(EntryList& entries, std::string_view variant) {
  const std::string name = entries.front().name;
  const std::string present = listOf(entries, [](const CatalogEntry& e) { return e.variant; });
  const std::string wanted = canonicalVariant(variant);
  std::erase_if(entries, [&](const CatalogEntry& entry) { return entry.variant != wanted; });
  if (entries.empty()) {
    throw Error(fmt::format("{} has no variant '{}': it has {}", name, variant,
                            present.empty() ? "none" : present));
  }
}

}  // namespace

std::string canonicalVariant(std::string_view variant) {
  const std::size_t dot = variant.find('.');
  if (dot != std::string_view::npos) {
    const std::optional<ElementType> a = findElementType(variant.substr(0, dot));
    const std::optional<ElementType> b = findElementType(variant.substr(dot + 1));
    if (a && b) return fmt::format("{}.{}", typeName(*a), typeName(*b));
  }
  return hardware::lowerCase(variant);
}

std::vector<CatalogEntry> findEntries(std::string_view name, std::string_view arch,
                                      std::optional<int> lanes, std::string_view variant) {
  const std::optional<Target> target =
      arch.empty() ? std::nullopt : std::optional(findTarget(arch));
  EntryList entries = entriesNamed(name, target ? std::span(&*target, 1) : allTargets());
  if (entries.empty()) throwUnknownInstruction(name, target);
  if (lanes) keepLanes(entries, *lanes);
  if (!variant.empty()) keepVariant(entries, variant);
  return entries;
}

Instruction findInstruction(std::string_view name, std::string_view arch, std::optional<int> lanes,
                            std::string_view variant) {
  const EntryList entries = findEntries(name, arch, lanes, variant);
  const CatalogEntry* best = &entries.front();
  if (best->traits().variesByTarget && best->target != entries.back().target) {
    throw Error(fmt::format("{} lies differently on {} and on {}: name the architecture",
                            best->name, best->target.name, entries.back().target.name));
  }
  // A target lists its default wave size and variant first.
  for (const CatalogEntry& entry : entries) {
    // What an H100 has run is described as it is there, and what is newer as on its first GPU.
    if (best->target.series == Series::Sm && best->target.version >= hardware::kHopper) break;
    if (entry.target != best->target && (entry.name == name || best->name != name)) best = &entry;
  }
  Instruction instruction = makeInstruction(*best);
  // This form has the same layouts, but takes fewer masks: see needsRisingIndices.
  if (instruction.opcode.starts_with("mma.sp.") &&
      hardware::lowerCase(name).find("ordered") != std::string::npos) {
    instruction.opcode.insert(std::string_view("mma.sp").size(), "::ordered_metadata");
  }
  return instruction;
}

std::vector<Target> targetsWith(std::string_view name) {
  std::vector<Target> targets;
  for (const CatalogEntry& entry : entriesNamed(name, allTargets())) {
    if (targets.empty() || targets.back() != entry.target) targets.push_back(entry.target);
  }
  return targets;
}

}  // namespace layoutcheck
