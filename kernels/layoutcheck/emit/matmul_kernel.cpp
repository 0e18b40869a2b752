#include <layoutcheck/emit/matmul_kernel.h>

#include <layoutcheck/emit/kernel_text.h>
#include <layoutcheck/emit/shared_tiles.h>
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck {
namespace {

StagedOperand stageOperand(const Operand& operand, const Instruction& atom, int kStep,
                           unsigned& usedBytes) {
  const bool rowsAreK = operand.name == "B";
  const int depth = rowsAreK ? operand.rows() : operand.columns();
  const emit::TiledMatrix tiled =
      emit::tileAtoms(atom, rowsAreK ? operand.columns() : operand.rows(),
                      {.bits = operand.bits, .k = depth}, kStep, usedBytes);
  StagedOperand staged{descriptorBits(atom, tiled.mnStride, tiled.kStride) + tiled.start / 16, {}};
  for (int row = 0; row < operand.rows(); ++row) {
    for (int column = 0; column < operand.columns(); ++column)
      staged.bits.push_back(tiled.bits[rowsAreK ? column * depth + row : row * depth + column]);
  }
  return staged;
}

class MatmulPrinter {
 public:
  MatmulPrinter(const MatmulPlan& plan, const SharedTiling& tiling)
      : plan_(plan),
        instruction_(plan.instruction),
        staging_(stageOperands(plan, tiling)),
        text_(instruction_.threads) {}

  std::string print(Dialect dialect, std::string_view name) {
    declareOperands();
    for (const MatmulMap& map : matmulMaps(plan_)) {
      text_.line("");
      if (map.role == MatmulRole::Store) multiply();
      move(map);
    }
    return wrapInstruction(instruction_, dialect, "multiply", staging_.form) +
           (plan_.y.shared ? warpgroupWrappers(dialect) : "") +
           text_.finish(name,
                        "const u64* A, const u64* B, const u64* oldC, const u64* fieldOfA, const "
                        "u64* scaleA,\n"
                        "    const u64* scaleB, u64* C");
  }

 private:
  bool separateC() const { return instruction_.cType != instruction_.dType; }

  void declareOperands() {
    const auto declare = [&](const char* name, const Operand& operand) {
      const RegisterArray array = registerArray(operand);
      text_.line(fmt::format("{} {}[{}] = {{}};", array.type, name, array.count));
    };
    if (!plan_.x.shared) declare("x", instruction_.a());
    if (!plan_.y.shared) declare("y", instruction_.b());
    if (separateC()) declare("c", instruction_.c());
    declare("d", instruction_.d());
    if (instruction_.sparse)
      text_.line(fmt::format("{} metadata = 0;", wordType(instruction_.sparsity->metadata)));
    if (instruction_.scaled) {
      const std::uint64_t one = unitScales(instruction_);
      text_.line(fmt::format("{} xScale = {:#x}, yScale = {:#x};",
                             wordType(instruction_.operand("scale_A")), plan_.x.scales ? 0 : one,
                             plan_.y.scales ? 0 : one));
    }
    if (plan_.y.shared) {
      text_.line("u32* tiles = reinterpret_cast<u32*>(dynamicShared());");
      text_.line(fmt::format("for (int i = thread; i < {}; i += {}) tiles[i] = 0;",
                             staging_.sharedBytes / 4, instruction_.threads));
      text_.line("__syncthreads();");
    }
  }

  void move(const MatmulMap& map) {
    const std::vector<MatmulSite> sites = matmulSites(instruction_, map.role, plan_.selector);
    if (map.role != MatmulRole::SharedX && map.role != MatmulRole::SharedY) {
      text_.forOwnSlots(sites, *map.table, map.shape, registerStatement(map));
      return;
    }
    const std::uint64_t mask = (std::uint64_t{1} << bitWidth(instruction_.aType)) - 1;
    text_.forSharedEntries(
        sites, *map.table, map.shape,
        (map.role == MatmulRole::SharedX ? staging_.x : staging_.y).bits,
        fmt::format("atomicOr(&tiles[bit / 32], static_cast<u32>({}[at] & {:#x}) << bit % 32);",
                    map.array, mask));
  }

  std::string registerStatement(const MatmulMap& map) const {
    const std::string element = fmt::format("{}[at]", map.array);
    switch (map.role) {
      case MatmulRole::X: return emit::putSlot(instruction_.a(), "x", element);
      case MatmulRole::Y: return emit::putSlot(instruction_.b(), "y", element);
      case MatmulRole::ScaleX:
        return emit::putSlot(instruction_.operand("scale_A"), "&xScale", element);
      case MatmulRole::ScaleY:
        return emit::putSlot(instruction_.operand("scale_B"), "&yScale", element);
      case MatmulRole::Metadata:
        return emit::putSlot(instruction_.operand("metadata"), "&metadata", "fieldOfA[at]");
      case MatmulRole::Accumulate:
        return emit::putSlot(instruction_.c(), separateC() ? "c" : "d", "oldC[at]");
      default: return fmt::format("C[at] = {};", emit::getSlot(instruction_.d(), "d"));
    }
  }

  void multiply() {
    if (plan_.y.shared) {
      text_.line("fenceAsyncProxy();");
      text_.line("__syncthreads();");
      if (plan_.x.shared) {
        describe("x", staging_.x);
      } else {
        text_.line("pinRegisters(x);");
      }
      describe("y", staging_.y);
      text_.line("pinRegisters(d);");
      text_.line("wgmmaFence();");
    }
    text_.line(fmt::format("multiply{}(d, x, y{}{}{});",
                           instruction_.sparse ? fmt::format("<{}>", plan_.selector) : "",
                           separateC() ? ", c" : "", instruction_.sparse ? ", metadata" : "",
                           instruction_.scaled ? ", xScale, yScale" : ""));
    if (plan_.y.shared) {
      text_.line("wgmmaCommit();");
      text_.line("wgmmaWait<0>();");
      text_.line("pinRegisters(d);");
    }
    text_.line("");
  }

  void describe(const char* name, const StagedOperand& staged) {
    text_.line(fmt::format("const u64 {} = {:#x} + (sharedAddress(tiles) >> 4);", name,
                           staged.descriptor));
  }

  const MatmulPlan& plan_;
  const Instruction& instruction_;
  MatmulStaging staging_;
  emit::KernelText text_;
};

}  // namespace

std::uint64_t unitScales(const Instruction& instruction) {
  const Operand* scales = instruction.findOperand("scale_A");
  std::uint64_t word = 0;
  for (int slot = 0; scales != nullptr && slot < std::min(scales->slots, 8); ++slot)
    word |= encode(instruction.scaleType, 1) << 8 * slot;
  return word;
}

MatmulStaging stageOperands(const MatmulPlan& plan, const SharedTiling& tiling) {
  if (plan.instruction.usesTensorMemory())
    throw Error(plan.instruction.name +
                " has no such kernel, since its operands lie in tensor memory");
  MatmulStaging staging;
  if (!plan.y.shared) return staging;
  const Instruction atom =
      tiling.atom ? *tiling.atom : sharedAtom(0, std::max(8, bitWidth(plan.instruction.bType)));
  staging.form = {plan.x.shared, plan.x.shared && atom.transposed, atom.transposed};
  staging.y = stageOperand(plan.instruction.b(), atom, tiling.kStep, staging.sharedBytes);
  if (plan.x.shared)
    staging.x = stageOperand(plan.instruction.a(), atom, tiling.kStep, staging.sharedBytes);
  return staging;
}

std::string printMatmulKernel(const Verified<MatmulPlan>& plan, Dialect dialect,
                              std::string_view name, const SharedTiling& tiling) {
  return MatmulPrinter(*plan, tiling).print(dialect, name);
}

std::string printMatmulKernel(const Verified<BoundedMatmul>& wrong, Dialect dialect,
                              std::string_view name, const SharedTiling& tiling) {
  return MatmulPrinter(wrong->plan, tiling).print(dialect, name);
}

}  // namespace layoutcheck
