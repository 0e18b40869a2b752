#include "report/instructions.h"

#include <layoutcheck/hardware/amd_loads.h>
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/descriptors.h>
#include <layoutcheck/hardware/tensor_memory.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "report/words.h"

namespace layoutcheck::report {
namespace {

using nlohmann::ordered_json;

std::string entryShape(const CatalogEntry& entry) {
  std::string shape = fmt::format("{}x{}x{}", entry.m, entry.n, entry.k);
  if (!entry.multiplies()) shape = fmt::format("{}x{}", entry.m, std::max(entry.n, entry.k));
  return entry.blocks == 1 ? shape : fmt::format("{} of {}", entry.blocks, shape);
}

std::string entryTypes(const CatalogEntry& entry) {
  if (!entry.multiplies())
    return fmt::format("b{}", entry.packedBits != 0 ? entry.packedBits : bitWidth(entry.aType));
  return fmt::format("{} x {} -> {}", typeName(entry.aType), typeName(entry.bType),
                     typeName(entry.dType));
}

std::vector<const Operand*> operandsWithMetadata(const Instruction& instruction) {
  std::vector<const Operand*> operands;
  for (const Operand& operand : instruction.operands) operands.push_back(&operand);
  if (instruction.sparsity) operands.push_back(&instruction.sparsity->metadata);
  return operands;
}

std::vector<Coordinates> basisPoints(const Operand& operand, const std::vector<Cell>& bases) {
  std::vector<Coordinates> points;
  for (const Cell& basis : bases) points.push_back(operand.coordinates(basis));
  return points;
}

std::string basesLine(std::string_view label, const Operand& operand,
                      const std::vector<Cell>& bases, std::int64_t fixed, std::int64_t first) {
  if (bases.empty()) return "";
  std::string line = fmt::format("  {:<11}", label);
  for (std::size_t bit = 0; bit < bases.size(); ++bit) {
    line += (fixed >> bit & 1) != 0
                ? fmt::format(" ={}", first >> bit & 1)
                : fmt::format(" ({})", fmt::join(operand.coordinates(bases[bit]), ","));
  }
  return line + "\n";
}

std::string partOfSlot(const Operand& operand) {
  if (operand.slotBits == operand.bits) return "";
  if (operand.slotBits == 32) return ", the low half of each";
  return fmt::format(", bits {} to {} of each byte", operand.firstBit,
                     operand.firstBit + operand.bits - 1);
}

std::string whereItLives(const Instruction& instruction, const Operand& operand) {
  switch (operand.storage) {
    case Storage::Descriptor: return "in shared memory, laid out as its descriptor says";
    case Storage::SharedAtom: return "in shared memory, from a 1024-byte boundary";
    case Storage::RowAddresses:
      return fmt::format("in {} memory; {} threads each give {}",
                         instruction.traits().readsGlobal ? "global" : "shared",
                         operand.activeThreads,
                         operand.slots == operand.columns()
                             ? "a row's address"
                             : fmt::format("the address of {} elements", operand.slots));
    case Storage::LaneOrder:
      return fmt::format("in shared memory, {} bytes a thread from the wave's address",
                         lanePitch(operand));
    case Storage::TensorMemory:
      return fmt::format("in tensor memory, {} x {} in {}{}",
                         counted(operand.activeThreads, "lane"), counted(operand.slots, "slot"),
                         counted(operand.registers(), "column"), partOfSlot(operand));
    case Storage::Registers: break;
  }
  return fmt::format("{} x {} in {}{}", counted(operand.activeThreads, "thread"),
                     counted(operand.slots, "slot"), counted(operand.registers(), "register"),
                     partOfSlot(operand));
}

/// Metadata and the operands of copies have a width, but no number format.
std::string operandTypeName(const Instruction& instruction, const Operand& operand) {
  return instruction.multiplies() && operand.name != "metadata"
             ? std::string(typeName(operand.type))
             : fmt::format("b{}", operand.bits);
}

std::string operandText(const Instruction& instruction, const Operand& operand) {
  return fmt::format("{}({}): {} {}, {}\n", operand.name, fmt::join(operand.dims, ", "),
                     fmt::join(operand.shape, "x"), operandTypeName(instruction, operand),
                     whereItLives(instruction, operand)) +
         basesLine(operand.storage == Storage::SharedAtom ? "offset bits" : "slot bits", operand,
                   operand.slotBases, operand.fixed.slot, operand.first.slot) +
         basesLine(operand.storage == Storage::TensorMemory ? "lane bits" : "thread bits", operand,
                   operand.threadBases, operand.fixed.thread, operand.first.thread);
}

/// What the assembler calls the modifiers that choose A's and B's format.
std::pair<const char*, const char*> formatModifiers(const Instruction& instruction) {
  if (instruction.target.series == Series::Cdna) return {"cbsz", "blgp"};
  return {"matrix_a_fmt", "matrix_b_fmt"};
}

std::string sparsityText(const Instruction& instruction) {
  if (!instruction.sparsity) return "";
  const Sparsity& sparsity = *instruction.sparsity;
  std::string text =
      fmt::format("A keeps {} of each {} elements{}", sparsity.groupSize / 2, sparsity.groupSize,
                  sparsity.elementsPerField == 2 ? ", in pairs" : "");
  if (sparsity.selectors == 1) return text;
  return text + fmt::format("; selectors 0 to {} choose among {}", sparsity.selectors - 1,
                            instruction.usesTensorMemory() ? "columns of tensor memory"
                            : instruction.target.vendor() == Vendor::Amd
                                ? "sets of fields in the metadata register"
                                : "the lanes that hold copies of the metadata");
}

std::string scalesText(const Instruction& instruction) {
  if (!instruction.scaled || instruction.kind == ProductKind::None) return "";
  return fmt::format("one {} for each {} steps of K", typeName(instruction.scaleType),
                     instruction.elementsPerScale);
}

bool hasDescriptor(const Instruction& instruction) {
  return instruction.multiplies() && instruction.usesTensorMemory();
}

/// With nothing transposed or negated.
std::uint32_t plainDescriptor(const Instruction& instruction) {
  return encodeInstructionDescriptor({.product = instruction,
                                      .scaleByteA = instruction.scaleSelectorA.byte,
                                      .scaleByteB = instruction.scaleSelectorB.byte});
}

std::vector<int> widthsOf(const CatalogEntry& product) {
  std::vector<int> widths;
  for (const CatalogEntry& each : productsOfEachN(product)) widths.push_back(each.n);
  return widths;
}

/// "8, 16, 24, ..., 256": all up to the last change of step, and two more.
std::string widthsText(const CatalogEntry& product) {
  std::vector<int> widths = widthsOf(product);
  const int last = widths.back();
  std::size_t shown = widths.size();
  while (shown > 3 &&
         widths[shown - 1] - widths[shown - 2] == widths[shown - 3] - widths[shown - 4])
    --shown;
  if (shown == widths.size()) return fmt::to_string(fmt::join(widths, ", "));
  widths.resize(shown);
  return fmt::format("{}, ..., {}", fmt::join(widths, ", "), last);
}

ordered_json operandJson(const Instruction& instruction, const Operand& operand) {
  ordered_json json{{"dims", operand.dims},
                    {"shape", operand.shape},
                    {"type", operandTypeName(instruction, operand)},
                    {"bits", operand.bits},
                    {"in_registers", operand.storage == Storage::Registers}};
  if (operand.storage == Storage::SharedAtom) {
    json["offset"] = basisPoints(operand, operand.slotBases);
  } else if (operand.storage != Storage::Descriptor) {
    json["slot_bits"] = operand.slotBits;
    json["slots"] = operand.slots;
    json["active_lanes"] = operand.activeThreads;
    json["register"] = basisPoints(operand, operand.slotBases);
    json["lane"] = basisPoints(operand, operand.threadBases);
    if (operand.storage == Storage::TensorMemory) json["in_tensor_memory"] = true;
    if (operand.firstBit != 0) json["first_bit"] = operand.firstBit;
    if (operand.fixed != Holder{}) {
      json["fixed"] = {{"register", operand.fixed.slot}, {"lane", operand.fixed.thread}};
      json["first"] = {{"register", operand.first.slot}, {"lane", operand.first.thread}};
    }
  }
  return json;
}

}  // namespace

std::string entryTableText(const std::vector<CatalogEntry>& entries) {
  std::size_t width = 0;
  for (const CatalogEntry& entry : entries) width = std::max(width, entry.title().size());
  const auto line = [&](auto arch, auto name, auto shape, auto types, auto threads, auto known) {
    return fmt::format("{:<7}  {:<{}}  {:<13}  {:<26}  {:>7}  {}\n", arch, name, width, shape,
                       types, threads, known);
  };
  std::string text = line("arch", "name", "shape", "types", "threads", "known by");
  for (const CatalogEntry& entry : entries) {
    text += line(entry.target.name, entry.title(), entryShape(entry), entryTypes(entry),
                 entry.threads, evidenceName(provenanceOf(entry).evidence));
  }
  return text;
}

std::string instructionText(const Instruction& instruction) {
  std::string text = fmt::format("{} on {}\n", instruction.title(), instruction.target.name);
  const auto field = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) text += fmt::format("  {:<11} {}\n", label, value);
  };
  field("shape", fmt::format("{}, {}", entryShape(instruction), entryTypes(instruction)));
  field("sparsity", sparsityText(instruction));
  if (instruction.opcode != instruction.name) field("opcode", instruction.opcode);
  if (instruction.mixedFormats) {
    const auto [ofA, ofB] = formatModifiers(instruction);
    field("modifiers", fmt::format("{}:{} {}:{}", ofA, instruction.cbsz, ofB, instruction.blgp));
  }
  field("scales", scalesText(instruction));
  if (hasDescriptor(instruction)) {
    field("descriptor", fmt::format("{:#x}", plainDescriptor(instruction)));
    field("N", widthsText(instruction));
  }
  field("intrinsic", instruction.intrinsic);
  field("builtin", instruction.builtin);
  std::vector<std::string_view> others;
  for (const Target& target : targetsWith(instruction.name)) {
    if (target != instruction.target) others.push_back(target.name);
  }
  field("also on", fmt::to_string(fmt::join(others, ", ")));
  field("known by", fmt::format("{}: {}", evidenceName(instruction.provenance.evidence),
                                instruction.provenance.detail));
  for (const Operand* operand : operandsWithMetadata(instruction)) {
    text += operandText(instruction, *operand);
  }
  return text;
}

ordered_json entryJson(const CatalogEntry& entry) {
  ordered_json json{{"arch", entry.target.name},
                    {"name", entry.name},
                    {"m", entry.m},
                    {"n", entry.n},
                    {"k", entry.k},
                    {"blocks", entry.blocks},
                    {"lanes", entry.threads},
                    {"family", familyName(entry.family)},
                    {"sparse", entry.sparse},
                    {"known_by", evidenceName(provenanceOf(entry).evidence)}};
  if (!entry.variant.empty()) json["variant"] = entry.variant;
  if (entry.kind != ProductKind::None) json["kind"] = kindName(entry.kind);
  if (entry.usesTensorMemory()) json["ctas"] = entry.ctas;
  if (entry.multiplies()) {
    json["types"] = {{"A", typeName(entry.aType)},
                     {"B", typeName(entry.bType)},
                     {"C", typeName(entry.cType)},
                     {"D", typeName(entry.dType)}};
  }
  return json;
}

ordered_json instructionJson(const Instruction& instruction) {
  ordered_json json = entryJson(instruction);
  json["source"] = instruction.provenance.detail;
  if (!instruction.opcode.empty()) json["opcode"] = instruction.opcode;
  if (!instruction.intrinsic.empty()) json["intrinsic"] = instruction.intrinsic;
  if (!instruction.builtin.empty()) json["builtin"] = instruction.builtin;
  if (instruction.mixedFormats) {
    const auto [ofA, ofB] = formatModifiers(instruction);
    json["modifiers"] = {{ofA, instruction.cbsz}, {ofB, instruction.blgp}};
  }
  if (instruction.scaled) {
    json["scales"] = {{"type", typeName(instruction.scaleType)},
                      {"elements", instruction.elementsPerScale}};
  }
  if (hasDescriptor(instruction)) {
    json["descriptor"] = plainDescriptor(instruction);
    json["legal_n"] = widthsOf(instruction);
  }
  if (const auto& sparsity = instruction.sparsity) {
    json["sparsity"] = {{"group_size", sparsity->groupSize},
                        {"elements_per_field", sparsity->elementsPerField},
                        {"selectors", sparsity->selectors}};
  }
  for (const Operand* operand : operandsWithMetadata(instruction)) {
    json["operands"][std::string(operand->name)] = operandJson(instruction, *operand);
  }
  return json;
}

std::string placementText(const Operand& operand, const Placement& placement) {
  const auto [thread, slot] = placement.holder;
  const std::string element = fmt::format("{}{}", operand.name, toString(placement.element));
  if (operand.storage == Storage::SharedAtom) return fmt::format("{}: offset {}\n", element, slot);
  if (operand.storage == Storage::RowAddresses) {
    const int unit = operand.bits % 8 == 0 ? 8 : 1;
    return fmt::format("{}: {} {} after the address of thread {}\n", element,
                       slot * operand.bits / unit, unit == 8 ? "bytes" : "bits", thread);
  }
  if (operand.storage == Storage::LaneOrder) {
    return fmt::format("{}: {} bytes after the wave's address\n", element,
                       thread * lanePitch(operand) + slot * operand.slotBits / 8);
  }
  // An f64, and some 6-bit elements, run on into the next register.
  const std::int64_t first = slot * operand.slotBits + operand.firstBit;
  const std::int64_t last = first + operand.bits - 1;
  if (operand.storage == Storage::TensorMemory) {
    const std::string ofPair =
        fmt::format("CTA {}, lane {}, ", thread / kTensorLanes, thread % kTensorLanes);
    return fmt::format("{}: lane {}, slot {} ({}column {}, bits {} to {})\n", element, thread, slot,
                       operand.activeThreads > kTensorLanes ? ofPair : "", first / 32, first % 32,
                       last % 32);
  }
  return fmt::format(
      "{}: thread {}, slot {} (register {}, {})\n", element, thread, slot, first / 32,
      first / 32 == last / 32
          ? fmt::format("bits {} to {}", first % 32, last % 32)
          : fmt::format("bit {} to register {}, bit {}", first % 32, last / 32, last % 32));
}

ordered_json placementJson(const Operand& operand, const Placement& placement) {
  const auto [thread, slot] = placement.holder;
  ordered_json json{{"element", placement.element}};
  if (operand.storage == Storage::SharedAtom) {
    json["offset"] = slot;
    return json;
  }
  json["thread"] = thread;
  json["slot"] = slot;
  if (operand.storage == Storage::TensorMemory) {
    json["cta"] = thread / kTensorLanes;
    json["lane"] = thread % kTensorLanes;
  }
  if (operand.storage == Storage::Registers || operand.storage == Storage::TensorMemory) {
    json[operand.storage == Storage::Registers ? "register" : "column"] =
        slot * operand.slotBits / 32;
    json["bit"] = slot * operand.slotBits % 32 + operand.firstBit;
  }
  return json;
}

}  // namespace layoutcheck::report
