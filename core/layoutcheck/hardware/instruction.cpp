#include <layoutcheck/hardware/instruction.h>

#include <layoutcheck/hardware/banks.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

namespace layoutcheck {

namespace {

struct CopyOperands {
  std::string_view source;
  std::string_view destination;
};

CopyOperands copyOperandsOf(const CatalogEntry& entry) {
  switch (entry.traits().effect) {
    case Effect::Load: return {.source = "memory", .destination = "R"};
    case Effect::Store: return {.source = "R", .destination = "memory"};
    case Effect::Move: return {.source = "A", .destination = "D"};
    case Effect::Copy: return {.source = "memory", .destination = "destination"};
    default: throw Error(entry.name + " is no copy");
  }
}

constexpr std::array<std::string_view, 8> kKindNames{"",   "f16",      "tf32", "f8f6f4",
                                                     "i8", "mxf8f6f4", "mxf4", "mxf4nvf4"};

}  // namespace

std::string_view kindName(ProductKind kind) {
  return kKindNames.at(static_cast<std::size_t>(kind));
}

std::optional<ProductKind> findProductKind(std::string_view name) {
  for (std::size_t i = 1; i < kKindNames.size(); ++i)
    if (kKindNames[i] == name) return static_cast<ProductKind>(i);
  return std::nullopt;
}

std::string_view evidenceName(Evidence evidence) {
  constexpr std::array<std::string_view, 3> kNames{"manual", "vendor table", "measured"};
  return kNames.at(static_cast<std::size_t>(evidence));
}

bool CatalogEntry::variesByLanes() const { return traits().variableLanes && runsLanes(target, 64); }

std::string CatalogEntry::title() const {
  if (variesByLanes()) return fmt::format("{} (wave{})", name, lanes);
  return variant.empty() ? name : fmt::format("{} ({})", name, variant);
}

const Operand& Instruction::source() const { return operand(copyOperandsOf(*this).source); }

const Operand& Instruction::destination() const {
  return operand(copyOperandsOf(*this).destination);
}

const Operand* Instruction::findOperand(std::string_view operandName) const {
  for (const Operand& candidate : operands)
    if (candidate.name == operandName) return &candidate;
  if (sparsity && (operandName == "metadata" || operandName == "index")) return &sparsity->metadata;
  return nullptr;
}

const Operand& Instruction::operand(std::string_view operandName) const {
  if (const Operand* found = findOperand(operandName)) return *found;
  std::vector<std::string_view> names;
  names.reserve(operands.size() + 1);
  for (const Operand& candidate : operands) names.push_back(candidate.name);
  if (sparsity) names.push_back(sparsity->metadata.name);
  throw Error(
      fmt::format("{} has no operand '{}': it has {}", name, operandName, fmt::join(names, ", ")));
}

}  // namespace layoutcheck
