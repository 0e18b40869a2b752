#include "report/instructions.h"

#include <layoutcheck/hardware/amd_loads.h>
#include <layoutcheck/hardware/catalog.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace layoutcheck::report {
namespace {

using nlohmann::ordered_json;

std::string entryShape(const CatalogEntry& entry) {
  std::string shape = fmt::format("{}x{}x{}", entry.m, entry.n, entry.k);
  if (!entry.multiplies()) shape = fmt::format("{}x{}", entry.m, std::max(entry.n, entry.k));
  return entry.blocks == 1 ? shape : fmt::format("{} of {}", entry.blocks, shape);
}

std::string entryTypes(const CatalogEntry& entry) {
  if (!entry.multiplies()) return fmt::format("b{}", bitWidth(entry.aType));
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
                      const std::vector<Cell>& bases) {
  if (bases.empty()) return "";
  std::string line = fmt::format("  {:<11}", label);
  for (const Coordinates& point : basisPoints(operand, bases)) {
    line += fmt::format(" ({})", fmt::join(point, ","));
  }
  return line + "\n";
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
    case Storage::TensorMemory: return "in tensor memory";
    case Storage::Registers: break;
  }
  const auto counted = [](int count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  return fmt::format("{} x {} in {}{}", counted(operand.activeThreads, "thread"),
                     counted(operand.slots, "slot"), counted(operand.registers(), "register"),
                     operand.slotBits == operand.bits ? "" : ", the low half of each");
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
                   operand.slotBases) +
         basesLine("thread bits", operand, operand.threadBases);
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
                            instruction.target.vendor() == Vendor::Amd
                                ? "sets of fields in the metadata register"
                                : "the lanes that hold copies of the metadata");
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
  const std::int64_t first = slot * operand.slotBits;
  const std::int64_t last = first + operand.bits - 1;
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
  if (operand.storage == Storage::Registers) {
    json["register"] = slot * operand.slotBits / 32;
    json["bit"] = slot * operand.slotBits % 32;
  }
  return json;
}

}  // namespace layoutcheck::report
