// layout-check catalog: list instructions, describe one, or find an element's register.
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/scales.h>
#include <layoutcheck/hardware/sparsity.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/numbers.h"
#include "report/descriptors.h"
#include "report/instructions.h"
#include "report/results.h"

namespace layoutcheck::cli {
namespace {

using report::Placement;

/// Every slot that the instruction reads or writes, by thread.
std::vector<Placement> allPlacements(const Instruction& instruction, const Operand& operand,
                                     std::optional<int> selector) {
  std::vector<Placement> placements;
  if (operand.name == "metadata") {
    for (const MetadataField& field : metadataFields(instruction, selector.value_or(0))) {
      placements.push_back({{field.thread, field.field}, {field.row, field.column}});
    }
    return placements;
  }
  if (selector) throw Error("--selector applies only to the operand 'metadata'");
  if (operand.storage == Storage::Descriptor) {
    throw Error(fmt::format(
        "{} is read from shared memory, so no thread holds it: see `catalog --family smem`",
        operand.name));
  }
  operand.forEachSlot([&](int thread, int slot, const Cell& cell) {
    placements.push_back({{thread, slot}, operand.coordinates(cell)});
  });
  return placements;
}

/// In decimal, or in hexadecimal after 0x.
std::uint64_t parseDescriptor(std::string_view text, int bits) {
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  const char* end = text.data() + text.size();
  std::uint64_t value = 0;
  const auto [rest, failure] =
      std::from_chars(text.data() + (hexadecimal ? 2 : 0), end, value, hexadecimal ? 16 : 10);
  if (failure != std::errc() || rest != end || static_cast<int>(std::bit_width(value)) > bits)
    throw Error(fmt::format("--descriptor takes a number of {} bits, not '{:.40}'", bits, text));
  return value;
}

bool containsInAnyCase(std::string_view name, std::string_view part) {
  const auto same = [](unsigned char a, unsigned char b) { return a == std::tolower(b); };
  return std::search(name.begin(), name.end(), part.begin(), part.end(), same) != name.end();
}

template <class Items, class ToJson>
std::string jsonList(const char* key, const Items& items, ToJson toJson) {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const auto& item : items) list.push_back(toJson(item));
  return report::jsonText({{key, std::move(list)}});
}

struct CatalogCommand : Command {
  std::optional<std::string> name;
  std::string arch;
  std::optional<int> lanes;
  std::string variant;
  std::string family;
  std::string filter;
  std::string operandName;
  std::optional<std::string> element;
  std::optional<std::int64_t> thread;
  std::optional<std::int64_t> slot;
  std::optional<int> selector;
  std::optional<std::string> scaleSelector;
  std::optional<std::string> descriptor;
  std::string format;

  void declare(Options& options) override {
    options.example("List the FP8 products of an MI300X",
                    "layout-check catalog --arch gfx942 --filter fp8_fp8");
    options.example("Find the thread and the register that hold A[1, 7]",
                    "layout-check catalog v_mfma_f32_16x16x16_f16:A --element 1,7");
    std::vector<std::string> families;
    for (const FamilyTraits& each : allFamilies()) families.emplace_back(each.name);
    options.add("NAME", name, "An instruction to describe, or NAME:OPERAND to list its elements");
    options.add("--arch", arch, "Only this architecture: sm_90, gfx942, ...");
    options.add("--lanes", lanes, "Only this wave size");
    options.add("--variant", variant, "Only this variant, such as e4m3.e2m1");
    options.add("--family", family, "List only this family").oneOf(families);
    options.add("--filter", filter, "List only names that contain this text");
    options.add("--operand", operandName,
                "A, B, C, D, metadata, scale_A, scale_B, R, memory or destination");
    options.add("--element", element, "Which threads and registers hold this element?")
        .valueName("I,J");
    options.add("--thread", thread,
                "Which elements does this thread, or lane of tensor memory, hold?");
    options.add("--slot", slot, "Which element does this slot hold?");
    options.add("--selector", selector, "The sparsity selector under which to read metadata");
    options.add("--scale-selector", scaleSelector, "The selector under which to read scales")
        .valueName("BYTE,THREAD");
    options
        .add("--descriptor", descriptor,
             "Decode the descriptor of the tcgen05.mma NAME, or without NAME one of shared memory")
        .valueName("BITS");
    options.format(format);
  }

  int run() override {
    if (!name && !descriptor && arch.empty() && family.empty() && filter.empty())
      refuseIfFolder("catalog");
    splitOffOperand();
    const bool asksForElements =
        !operandName.empty() || element || thread || slot || selector || scaleSelector;
    if (descriptor) {
      if (asksForElements || lanes || !(variant + family + filter).empty())
        throw Error("--descriptor goes only with an opcode and --arch");
      const nlohmann::ordered_json fields = decodedDescriptor();
      print(format == "json" ? report::jsonText(fields) : report::descriptorText(fields));
      return kHolds;
    }
    if (asksForElements && (!name || operandName.empty())) {
      throw Error("to find elements, name an instruction and an operand: catalog NAME:OPERAND");
    }
    if (name && !(family.empty() && filter.empty())) {
      throw Error("--family and --filter narrow the list, so they go without NAME");
    }
    print(asksForElements ? elements(*name) : name ? description(*name) : listing());
    return kHolds;
  }

  /// PTX has "::" inside names, so only a single colon starts an operand.
  void splitOffOperand() {
    const std::size_t colon = name ? name->rfind(':') : std::string::npos;
    if (colon == std::string::npos || colon == 0 || (*name)[colon - 1] == ':') return;
    if (!operandName.empty()) throw Error("name the operand once: NAME:OPERAND or --operand");
    operandName = name->substr(colon + 1);
    name->resize(colon);
  }

  nlohmann::ordered_json decodedDescriptor() const {
    const Target target = findTarget(arch.empty() ? "sm_100" : arch);
    if (!name)
      return report::descriptorJson(
          decodeSharedDescriptor(target, parseDescriptor(*descriptor, 64)));
    return report::descriptorJson(
        decodeInstructionDescriptor(parseTensorOpcode(*name, target),
                                    static_cast<std::uint32_t>(parseDescriptor(*descriptor, 32))));
  }

  Instruction withChosenScales(Instruction instruction) const {
    if (!scaleSelector) return instruction;
    if (!operandName.starts_with("scale_"))
      throw Error("--scale-selector applies only to the operands 'scale_A' and 'scale_B'");
    const std::vector<std::int64_t> numbers = parseNumbers("--scale-selector", *scaleSelector);
    if (numbers.size() != 2 ||
        std::ranges::any_of(numbers, [](auto each) { return each < 0 || each > 3; }))
      throw Error("--scale-selector takes a byte and a thread, each from 0 to 3");
    const ScaleSelector chosen{static_cast<int>(numbers[0]), static_cast<int>(numbers[1])};
    return operandName == "scale_A" ? selectScales(std::move(instruction), chosen, {})
                                    : selectScales(std::move(instruction), {}, chosen);
  }

  std::string listing() const {
    std::vector<CatalogEntry> entries =
        arch.empty() ? catalogEntries() : catalogEntries(findTarget(arch));
    const std::string wanted = canonicalVariant(variant);
    std::erase_if(entries, [&](const CatalogEntry& entry) {
      return (!family.empty() && familyName(entry.family) != family) ||
             (!variant.empty() && entry.variant != wanted) || (lanes && entry.threads != *lanes) ||
             !containsInAnyCase(entry.name, filter);
    });
    if (entries.empty()) throw Error("no instruction meets all of these conditions");
    return format == "json" ? jsonList("instructions", entries, report::entryJson)
                            : report::entryTableText(entries);
  }

  /// JSON has every form of the name. Text has the default one, for each of WMMA's architectures.
  std::string description(const std::string& wanted) const {
    const std::vector<CatalogEntry> entries = findEntries(wanted, arch, lanes, variant);
    if (format == "json") {
      return jsonList("instructions", entries, [](const CatalogEntry& entry) {
        return report::instructionJson(makeInstruction(entry));
      });
    }
    if (!entries.front().traits().variesByTarget ||
        entries.front().target == entries.back().target) {
      return formText(findInstruction(wanted, arch, lanes, variant), entries);
    }
    const auto on = [&](const Target& target) {
      return formText(findInstruction(wanted, target.name, lanes, variant), entries);
    };
    return on(entries.front().target) + "\n" + on(entries.back().target);
  }

  static std::string formText(const Instruction& shown, const std::vector<CatalogEntry>& entries) {
    std::vector<std::string> others;
    for (const CatalogEntry& entry : entries) {
      if (entry.target != shown.target || entry.title() == shown.title()) continue;
      others.push_back(entry.variant.empty() ? std::to_string(entry.lanes) : entry.variant);
    }
    if (others.empty()) return report::instructionText(shown);
    return fmt::format("{}Other forms: {} {}\n", report::instructionText(shown),
                       shown.variant.empty() ? "--lanes" : "--variant", fmt::join(others, ", "));
  }

  std::string elements(const std::string& wanted) const {
    const Instruction instruction = withChosenScales(findInstruction(wanted, arch, lanes, variant));
    const Operand& operand = instruction.operand(operandName);
    const std::vector<Placement> placements = chosenPlacements(instruction, operand);
    if (format == "json") {
      return jsonList("placements", placements, [&](const Placement& placement) {
        return report::placementJson(operand, placement);
      });
    }
    std::string text;
    for (const Placement& placement : placements) text += report::placementText(operand, placement);
    return text;
  }

  std::vector<Placement> chosenPlacements(const Instruction& instruction,
                                          const Operand& operand) const {
    std::vector<Placement> placements = allPlacements(instruction, operand, selector);
    if (element) {
      // By way of its holder, which rejects what is no element of the operand.
      const Holder holder = operand.holder(parseNumbers("--element", *element));
      const Coordinates wanted = operand.element(holder.thread, holder.slot);
      std::erase_if(placements, [&](const Placement& each) { return each.element != wanted; });
    }
    std::erase_if(placements, [&](const Placement& each) {
      return (thread && each.holder.thread != *thread) || (slot && each.holder.slot != *slot);
    });
    if (placements.empty()) {
      throw Error(fmt::format("nothing of {} lies there: it has {} {} of {} slots{}", operand.name,
                              operand.activeThreads,
                              operand.storage == Storage::TensorMemory ? "lanes" : "threads",
                              operand.slots,
                              operand.name == "metadata" ? ", and a selector reads only some"
                              : operand.isFull()         ? ""
                                                         : ", and only some hold elements"));
    }
    return placements;
  }
};

const Registration<CatalogCommand> kCatalog("catalog", "List or describe matrix instructions");

}  // namespace
}  // namespace layoutcheck::cli
