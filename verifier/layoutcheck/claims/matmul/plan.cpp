#include <layoutcheck/claims/matmul_plan.h>

#include <layoutcheck/hardware/sparsity.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck {
namespace {

std::vector<MatmulSite> registerSites(const Instruction& instruction, const Operand& operand) {
  if (operand.storage == Storage::Descriptor) {
    throw Error(fmt::format(
        "{} reads its second operand from shared memory: write shared(...), not load(...)",
        instruction.name));
  }
  return operandSites(operand);
}

std::vector<MatmulSite> sharedSites(const Instruction& instruction, const Operand& operand) {
  if (!instruction.readsDescriptors()) {
    throw Error(fmt::format("{} takes its operands in registers: write load(...), not shared(...)",
                            instruction.name));
  }
  std::vector<MatmulSite> sites;
  sites.reserve(operand.rows() * operand.columns());
  for (int row = 0; row < operand.rows(); ++row) {
    for (int column = 0; column < operand.columns(); ++column)
      sites.push_back({row, column, {0, row, column}});
  }
  return sites;
}

std::vector<MatmulSite> metadataSites(const Instruction& instruction, int selector) {
  if (!instruction.sparsity) throw Error(instruction.name + " is dense, so it takes no metadata");
  std::vector<MatmulSite> sites;
  for (const MetadataField& field : metadataFields(instruction, selector)) {
    sites.push_back({field.thread, field.field, {0, field.row, field.column}});
  }
  return sites;
}

CoordinateTable blankTable(const std::vector<MatmulSite>& sites) {
  CoordinateTable table;
  for (const MatmulSite& site : sites) {
    table.threads = std::max(table.threads, site.thread + 1);
    table.slots = std::max(table.slots, site.slot + 1);
  }
  table.entries.resize(table.threads * table.slots);
  return table;
}

CoordinateTable naturalTable(const Instruction& instruction, MatmulRole role, int selector = 0) {
  const std::vector<MatmulSite> sites = matmulSites(instruction, role, selector);
  CoordinateTable table = blankTable(sites);
  for (const auto& [thread, slot, cell] : sites)
    table.at(thread, slot) = {cell.block, cell.row, cell.column};
  return table;
}

}  // namespace

std::vector<MatmulSite> operandSites(const Operand& operand) {
  std::vector<MatmulSite> sites;
  sites.reserve(operand.activeThreads * operand.slots);
  operand.forEachSlot([&](int thread, int slot, const Cell& cell) {
    sites.push_back({thread, slot, cell});
  });
  return sites;
}

std::vector<MatmulSite> matmulSites(const Instruction& instruction, MatmulRole role, int selector) {
  if (!instruction.multiplies()) {
    throw Error(instruction.name + " moves data, and matmul needs an instruction that multiplies");
  }
  switch (role) {
    case MatmulRole::X: return registerSites(instruction, instruction.a());
    case MatmulRole::Y: return registerSites(instruction, instruction.b());
    case MatmulRole::SharedX: return sharedSites(instruction, instruction.a());
    case MatmulRole::SharedY: return sharedSites(instruction, instruction.b());
    case MatmulRole::Store: return registerSites(instruction, instruction.d());
    case MatmulRole::Accumulate: return registerSites(instruction, instruction.c());
    case MatmulRole::ScaleX: return registerSites(instruction, instruction.operand("scale_A"));
    case MatmulRole::ScaleY: return registerSites(instruction, instruction.operand("scale_B"));
    case MatmulRole::Metadata: break;
  }
  return metadataSites(instruction, selector);
}

CoordinateTable tabulate(const Instruction& instruction, MatmulRole role,
                         const std::function<Coordinate(int, int)>& map, int selector) {
  const std::vector<MatmulSite> sites = matmulSites(instruction, role, selector);
  CoordinateTable table = blankTable(sites);
  for (const MatmulSite& site : sites)
    table.at(site.thread, site.slot) = map(site.thread, site.slot);
  return table;
}

MatmulPlan naturalPlan(Instruction instruction, int selector, bool sharedX) {
  const bool sharedY = instruction.readsDescriptors();
  MatmulPlan plan;
  plan.x = {Matrix::A, sharedX,
            naturalTable(instruction, sharedX ? MatmulRole::SharedX : MatmulRole::X)};
  plan.y = {Matrix::B, sharedY,
            naturalTable(instruction, sharedY ? MatmulRole::SharedY : MatmulRole::Y)};
  plan.store = naturalTable(instruction, MatmulRole::Store);
  plan.accumulate = naturalTable(instruction, MatmulRole::Accumulate);
  if (instruction.sparse) plan.metadata = naturalTable(instruction, MatmulRole::Metadata, selector);
  if (instruction.scaled) {
    plan.x.scales = naturalTable(instruction, MatmulRole::ScaleX);
    plan.y.scales = naturalTable(instruction, MatmulRole::ScaleY);
  }
  plan.selector = selector;
  plan.instruction = std::move(instruction);
  return plan;
}

std::vector<MatmulMap> matmulMaps(const MatmulPlan& plan) {
  const MatmulShapes shapes = matmulShapes(plan);
  std::vector<MatmulMap> maps;
  const auto addLoad = [&](const OperandLoad& load, MatmulRole role) {
    maps.push_back(
        {role, &load.table, load.matrix == Matrix::A ? "A" : "B", shapes.of(load.matrix)});
  };
  const auto addScales = [&](const OperandLoad& load, MatmulRole role) {
    if (!load.scales) return;
    maps.push_back({role, &*load.scales, load.matrix == Matrix::A ? "scaleA" : "scaleB",
                    shapes.scalesOf(load.matrix)});
  };
  addLoad(plan.x, plan.x.shared ? MatmulRole::SharedX : MatmulRole::X);
  addLoad(plan.y, plan.y.shared ? MatmulRole::SharedY : MatmulRole::Y);
  addScales(plan.x, MatmulRole::ScaleX);
  addScales(plan.y, MatmulRole::ScaleY);
  if (plan.metadata) maps.push_back({MatmulRole::Metadata, &*plan.metadata, "A", shapes.a});
  if (plan.accumulate) maps.push_back({MatmulRole::Accumulate, &*plan.accumulate, "C", shapes.c});
  maps.push_back({MatmulRole::Store, &plan.store, "C", shapes.c});
  return maps;
}

Coordinate MatmulShapes::scalesOf(Matrix matrix) const {
  if (matrix == Matrix::A) return {a.block, a.row, scaleGroups};
  return {b.block, scaleGroups, b.column};
}

MatmulShapes matmulShapes(const MatmulPlan& plan) {
  const Instruction& instruction = plan.instruction;
  const bool swapped =
      plan.x.matrix == Matrix::B && plan.y.matrix == Matrix::A && !instruction.sparse;
  const int m = swapped ? instruction.n : instruction.m;
  const int n = swapped ? instruction.m : instruction.n;
  const int blocks = instruction.blocks;
  return {{blocks, m, instruction.sparse ? instruction.k / 2 : instruction.k},
          {blocks, instruction.k, n},
          {blocks, m, n},
          instruction.scaled ? instruction.k / instruction.elementsPerScale : 1};
}

}  // namespace layoutcheck
