// Seeded plans that are right by construction, and mutants of them that may be right or wrong.
#pragma once

#include <layoutcheck/claims/matmul_plan.h>
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/scales.h>
#include <layoutcheck/hardware/sparsity.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace layoutcheck::testing {

/// One instruction of each kind that the claim treats in a way of its own.
inline std::vector<Instruction> variedInstructions(Vendor vendor) {
  std::vector<Instruction> instructions;
  if (vendor == Vendor::Nvidia) {
    for (const char* name :
         {"mma.m16n8k16.f32.f16.f16.f32", "mma.m16n8k16.s32.s8.u8.s32",
          "mma.m8n8k4.f64.f64.f64.f64", "mma.m8n8k4.f32.f16.f16.f16",
          "mma.m8n8k128.s32.b1.b1.s32.xor.popc", "dp4a", "mma.sp.m16n8k16.f16.f16.f16.f16",
          "mma.sp.m16n8k32.f32.bf16.bf16.f32", "mma.sp.m16n8k8.f32.tf32.tf32.f32",
          "mma.sp.m16n8k64.s32.s8.u8.s32", "mma.sp.m16n8k64.f32.e4m3.e5m2.f32",
          "mma.sp.m16n8k64.s32.s4.s4.s32", "wgmma.m64n24k8.f32.tf32.tf32",
          "wgmma.sp.m64n8k32.f32.f16.f16", "wgmma.sp.m64n8k64.s32.s8.s8"}) {
      instructions.push_back(findInstruction(name, "sm_90"));
    }
    return instructions;
  }
  for (const char* name :
       {"v_mfma_f32_4x4x1_16b_f32", "v_mfma_f32_16x16x4_4b_f16", "v_smfmac_f32_16x16x32_f16"}) {
    instructions.push_back(findInstruction(name, "gfx942"));
  }
  instructions.push_back(
      findInstruction("v_mfma_scale_f32_16x16x128_f8f6f4", "gfx950", {}, "e4m3.e2m3"));
  instructions.push_back(findInstruction("v_wmma_bf16_16x16x16_bf16", "gfx1100"));
  instructions.push_back(findInstruction("v_wmma_i32_16x16x16_iu4", "gfx1201", 64));
  instructions.push_back(findInstruction("v_swmmac_i32_16x16x32_iu4", "gfx1201", 64));
  return instructions;
}

/// The kinds that only Blackwell has. The operands of tcgen05 are large, so these get few rounds.
inline std::vector<Instruction> blackwellInstructions() {
  std::vector<Instruction> instructions;
  for (const char* name :
       {"mma.m16n8k32.kind::f8f6f4.f16.e2m1.e3m2.f16",
        "mma.sp.m16n8k128.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0",
        "mma.m16n8k64.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3",
        "tcgen05.mma.cta_group::1.kind::tf32.m64n8k8.f32.tf32.tf32",
        "tcgen05.mma.cta_group::2.kind::tf32.m128n48k8.f32.tf32.tf32",
        "tcgen05.mma.ws.cta_group::1.kind::tf32.m32n64k8.f32.tf32.tf32",
        "tcgen05.mma.sp.cta_group::1.kind::f16.m128n8k32.f32.f16.f16",
        "tcgen05.mma.cta_group::1.kind::mxf4.block_scale.m128n8k64.f32.e2m1.e2m1.ue8m0"}) {
    instructions.push_back(findInstruction(name));
  }
  return instructions;
}

inline std::vector<std::pair<std::vector<Instruction>, int>> instructionsWithRounds(int rounds) {
  return {{variedInstructions(Vendor::Amd), rounds},
          {variedInstructions(Vendor::Nvidia), rounds},
          {blackwellInstructions(), rounds / 4}};
}

class RandomPlans {
 public:
  explicit RandomPlans(std::uint64_t seed) : random_(seed) {}

  /// Renumbers blocks, rows, columns and K, and perhaps swaps the operands.
  MatmulPlan right(const Instruction& instruction) {
    const int selector = instruction.sparse ? below(instruction.sparsity->selectors) : 0;
    MatmulPlan plan =
        naturalPlan(instruction, selector, instruction.readsDescriptors() && below(2) == 0);
    if (below(2) == 0) plan.accumulate.reset();
    if (below(2) == 0) plan.x.scales = plan.y.scales = std::nullopt;
    renumber(&Coordinate::block, order(instruction.blocks), tablesOf(plan));
    renumber(
        &Coordinate::row, order(instruction.m),
        {&plan.x.table, of(plan.x.scales), of(plan.metadata), &plan.store, of(plan.accumulate)});
    renumber(&Coordinate::column, order(instruction.n),
             {&plan.y.table, of(plan.y.scales), &plan.store, of(plan.accumulate)});
    reorderK(plan);
    if (!instruction.sparse && below(2) == 0) {
      std::swap(plan.x.matrix, plan.y.matrix);
      for (CoordinateTable* table : tablesOf(plan)) {
        for (Coordinate& at : table->entries) std::swap(at.row, at.column);
      }
    }
    return plan;
  }

  /// Changes an entry, or treats one or several tables alike, which may happen to be harmless.
  void mutate(MatmulPlan& plan) {
    std::vector<CoordinateTable*> tables = tablesOf(plan);
    std::shuffle(tables.begin(), tables.end(), random_);
    std::vector<Coordinate>& entries = tables[0]->entries;
    Coordinate& one = entries[below(entries.size())];
    Coordinate& other = entries[below(entries.size())];
    const int bit = 1 << below(3);
    const int kind = below(25);
    if (kind == 0) plan.y.matrix = plan.x.matrix;
    if (kind == 1) one = other;
    if (kind == 2) std::swap(one, other);
    if (kind == 3) one.column ^= 1;
    if (kind == 4) one.block ^= 1;
    if (kind == 5 && plan.metadata) swapWithinGroups(plan);
    if (kind == 6) one.row += below(2) == 0 ? 1 : -1;
    if (kind == 7) std::swap(plan.x.matrix, plan.y.matrix);
    if (kind == 8) reorderOneRow(plan, bit);
    if (kind == 9 || kind == 10) relabelK(plan, bit, kind == 9);
    if (kind == 11 && plan.metadata) changeSelector(plan);
    if (kind >= 12 && kind < 15) spoilUpperThreads(kind == 12 ? *tables[0] : plan.y.table, bit);
    if (kind < 15) return;
    tables.resize(1 + below(tables.size()));
    for (CoordinateTable* table : tables) {
      const auto axis = below(2) == 0 ? &Coordinate::row : &Coordinate::column;
      for (Coordinate& at : table->entries) at.*axis = kind < 20 ? at.*axis ^ bit : at.*axis & ~bit;
    }
  }

 private:
  int below(std::size_t bound) { return static_cast<int>(random_() % bound); }

  static CoordinateTable* of(std::optional<CoordinateTable>& table) {
    return table ? &*table : nullptr;
  }

  static std::vector<CoordinateTable*> tablesOf(MatmulPlan& plan) {
    std::vector<CoordinateTable*> tables{&plan.x.table,       &plan.y.table,     &plan.store,
                                         of(plan.accumulate), of(plan.metadata), of(plan.x.scales),
                                         of(plan.y.scales)};
    std::erase(tables, nullptr);
    return tables;
  }

  std::vector<int> order(int size) {
    std::vector<int> values(size);
    std::iota(values.begin(), values.end(), 0);
    std::shuffle(values.begin(), values.end(), random_);
    return values;
  }

  /// Moves whole runs of `run` values.
  static void renumber(std::int64_t Coordinate::*axis, const std::vector<int>& order,
                       const std::vector<CoordinateTable*>& tables, int run = 1) {
    for (CoordinateTable* table : tables) {
      if (table == nullptr) continue;
      for (Coordinate& at : table->entries) at.*axis = order[at.*axis / run] * run + at.*axis % run;
    }
  }

  void reorderK(MatmulPlan& plan) {
    const Instruction& instruction = plan.instruction;
    const int group = plan.x.scales        ? instruction.elementsPerScale
                      : instruction.sparse ? sparsePattern(instruction).groupSize
                                           : 1;
    const std::vector<int> groups = order(instruction.k / group);
    renumber(&Coordinate::column, groups, {&plan.x.table, of(plan.metadata)},
             instruction.sparse ? group / 2 : group);
    renumber(&Coordinate::row, groups, {&plan.y.table}, group);
    renumber(&Coordinate::column, groups, {of(plan.x.scales)});
    renumber(&Coordinate::row, groups, {of(plan.y.scales)});
    // A group's two elements may change places, and then its indices fall.
    if (instruction.sparse && !needsRisingIndices(instruction) && below(2) == 0)
      swapWithinGroups(plan);
  }

  /// The fields stay where they were, and those that were not read before name A[0, 0].
  void changeSelector(MatmulPlan& plan) {
    const CoordinateTable old = *plan.metadata;
    const auto field = [&](int thread, int slot) {
      return thread < old.threads && slot < old.slots ? old.at(thread, slot) : Coordinate();
    };
    plan.selector = below(plan.instruction.sparsity->selectors);
    plan.metadata = tabulate(plan.instruction, MatmulRole::Metadata, field, plan.selector);
  }

  /// These are the threads that hold copies, if any do.
  void spoilUpperThreads(CoordinateTable& table, int bit) {
    const auto axis = below(2) == 0 ? &Coordinate::row : &Coordinate::column;
    for (std::size_t i = table.entries.size() / 2; i < table.entries.size(); ++i)
      table.entries[i].*axis ^= bit;
  }

  /// Each sum still has every step of K, but one row meets B in another order.
  void reorderOneRow(MatmulPlan& plan, int bit) {
    const int row = below(plan.instruction.m);
    for (CoordinateTable* table : {&plan.x.table, of(plan.metadata)}) {
      if (table == nullptr) continue;
      for (Coordinate& at : table->entries) at.column ^= at.row == row ? bit : 0;
    }
  }

  /// Both operands agree on a new K, which flips a bit or loses it.
  static void relabelK(MatmulPlan& plan, int bit, bool flips) {
    const auto relabel = [&](CoordinateTable& table, std::int64_t Coordinate::*axis, int mask) {
      for (Coordinate& at : table.entries) at.*axis = flips ? at.*axis ^ mask : at.*axis & ~mask;
    };
    const bool doubles = plan.metadata && bit >= plan.instruction.sparsity->elementsPerField;
    for (OperandLoad* load : {&plan.x, &plan.y}) {
      if (load->matrix == Matrix::A) relabel(load->table, &Coordinate::column, bit);
      if (load->matrix == Matrix::B)
        relabel(load->table, &Coordinate::row, doubles ? 2 * bit : bit);
    }
    if (plan.metadata) relabel(*plan.metadata, &Coordinate::column, bit);
  }

  static void swapWithinGroups(MatmulPlan& plan) {
    for (CoordinateTable* table : {&plan.x.table, &*plan.metadata}) {
      for (Coordinate& at : table->entries) at.column ^= plan.instruction.sparsity->groupSize / 4;
    }
  }

  std::mt19937_64 random_;
};

}  // namespace layoutcheck::testing
