// The instruction catalog, and the choices that depend on it.
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/descriptors.h>
#include <layoutcheck/hardware/scales.h>
#include <layoutcheck/hardware/selection.h>
#include <layoutcheck/planning/warp_partition.h>

#include <fmt/format.h>

#include "python/native/bindings.h"
#include "report/instructions.h"

namespace layoutcheck::python {
namespace {

std::string spellingOf(const Instruction& entry) {
  std::string text = fmt::format("instruction('{}', '{}'", entry.name, entry.target.name);
  if (entry.variesByLanes()) text += fmt::format(", lanes={}", entry.lanes);
  if (!entry.variant.empty()) text += fmt::format(", variant='{}'", entry.variant);
  for (const auto& [name, selector] :
       {std::pair('a', entry.scaleSelectorA), {'b', entry.scaleSelectorB}}) {
    if (selector != ScaleSelector{})
      text += fmt::format(", scale_{}=({}, {})", name, selector.byte, selector.thread);
  }
  return text + ')';
}

AnyLayout operandOf(const Instruction& instruction, std::string_view name) {
  AnyLayout layout(instruction, name);
  layout.setSpelling(fmt::format("{}.{}", spellingOf(instruction), name));
  return layout;
}

std::vector<Instruction> instructionsOf(const std::optional<std::string>& arch) {
  std::vector<Instruction> instructions;
  for (const CatalogEntry& entry : arch ? catalogEntries(findTarget(*arch)) : catalogEntries())
    instructions.push_back(makeInstruction(entry));
  return instructions;
}

using Selector = std::pair<int, int>;

Instruction findWithScales(std::string_view name, std::string_view arch, std::optional<int> lanes,
                           std::string_view variant, Selector ofA, Selector ofB) {
  return selectScales(findInstruction(name, arch, lanes, variant), {ofA.first, ofA.second},
                      {ofB.first, ofB.second});
}

nb::tuple readInstructionDescriptor(std::string_view opcode, std::uint32_t bits,
                                    std::string_view arch) {
  const InstructionDescriptor read =
      decodeInstructionDescriptor(parseTensorOpcode(opcode, findTarget(arch)), bits);
  return nb::make_tuple(describedInstruction(read), read.transposeA, read.transposeB, read.negateA,
                        read.negateB, read.saturates, read.sparsitySelector);
}

std::int64_t offsetOfElement(std::uint64_t descriptor, std::int64_t mn, std::int64_t k,
                             std::int64_t bits, bool mnMajor, std::string_view arch) {
  return describedOffset(decodeSharedDescriptor(findTarget(arch), descriptor), bits, mnMajor, mn,
                         k);
}

using Tile = std::pair<std::int64_t, std::int64_t>;

nb::tuple chooseMfma(std::string_view arch, Tile tile, std::int64_t k,
                     const std::pair<std::string, std::string>& types, bool scaled, bool tf32) {
  const Target target = findTarget(arch);
  // With scales, fp8 and bf8 are the OCP formats, whatever the architecture.
  const auto dialect = scaled ? std::nullopt : std::optional(target);
  const MfmaChoice choice =
      selectMfma({target, tile.first, tile.second, k, parseElementType(types.first, dialect),
                  parseElementType(types.second, dialect), scaled, tf32});
  return nb::make_tuple(choice.instruction, choice.kTile, choice.kBase,
                        std::pair(typeName(choice.aType), typeName(choice.bType)), choice.emulated);
}

Tile partitionWarps(std::int64_t m, std::int64_t n, std::int64_t warps, std::string_view policy,
                    Tile atom, std::int64_t group) {
  const WarpPartition found =
      warpPartition({m, n, warps, parseWarpPolicy(policy), atom.first, atom.second, group});
  return {found.m, found.n};
}

}  // namespace

void bindHardware(nb::module_& module) {
  using Self = const Instruction&;
  nb::class_<Instruction> type(module, "Instruction", "An entry of the catalog, with its layouts.");
  for (const char* name :
       {"A", "B", "C", "D", "metadata", "scale_A", "scale_B", "R", "memory", "destination"})
    type.def_prop_ro(name, [name](Self self) { return operandOf(self, name); });
  for (const auto& [name, member] : {std::pair{"m", &CatalogEntry::m},
                                     {"n", &CatalogEntry::n},
                                     {"k", &CatalogEntry::k},
                                     {"blocks", &CatalogEntry::blocks},
                                     {"lanes", &CatalogEntry::lanes},
                                     {"threads", &CatalogEntry::threads}})
    type.def_prop_ro(name, [field = member](Self self) { return self.*field; });
  type.def_prop_ro("name", [](Self self) { return self.name; });
  type.def_prop_ro("variant", [](Self self) { return self.variant; });
  type.def_prop_ro("arch", [](Self self) { return self.target.name; });
  type.def_prop_ro("family", [](Self self) { return familyName(self.family); });
  type.def_prop_ro("sparse", [](Self self) { return self.sparse; });
  type.def_prop_ro("known_by", [](Self self) { return evidenceName(self.provenance.evidence); });
  type.def("__str__", &report::instructionText);
  type.def("__repr__", [](Self self) { return spellingOf(self); });
  type.def(
      "__eq__", [](Self a, Self b) { return spellingOf(a) == spellingOf(b); }, nb::is_operator());
  type.def("__hash__", [](Self self) { return std::hash<std::string>()(spellingOf(self)); });

  module.def("find_instruction", &findWithScales, "name"_a, "arch"_a, "lanes"_a.none(), "variant"_a,
             "scale_a"_a, "scale_b"_a);
  module.def("instruction_descriptor", &readInstructionDescriptor);
  module.def("described_offset", &offsetOfElement);
  module.def("describe_target", [](std::string_view arch) {
    const Target target = findTarget(arch);
    return std::tuple(std::string(target.name), target.lanes, target.sharedBytes);
  });
  module.def("select_mfma", &chooseMfma);
  module.def("warp_partition", &partitionWarps);
  module.def("catalog", &instructionsOf, "arch"_a.none());
}

}  // namespace layoutcheck::python
