#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/selection.h>
#include <layoutcheck/planning/gemm/stages.h>
#include <layoutcheck/planning/gemm_instruction.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

namespace layoutcheck::tiling {
namespace {

/// Besides the accumulators, a thread of a wgmma kernel needs about this many registers.
constexpr int kWorkingRegisters = 32;
/// Far past the register file. Beyond it compilers take minutes.
constexpr int kMaxAccumulatorSlots = 512;

bool hasTypesOf(const CatalogEntry& entry, const GemmProblem& problem) {
  return entry.aType == problem.aType && entry.bType == problem.bType &&
         entry.cType == problem.accumulatorType && entry.dType == problem.accumulatorType &&
         entry.sparse == problem.sparse && entry.blocks == 1 && !entry.scaled &&
         !entry.mixedFormats && entry.lanes == problem.target.lanes;
}

[[noreturn]] void refuseTypes(const GemmPlan& plan) {
  const GemmProblem& problem = plan.problem;
  throw Error(fmt::format("{} has no {}{} for {} times {} into {}", problem.target.name,
                          problem.sparse ? "sparse " : "", familyName(*plan.options.family),
                          typeName(problem.aType), typeName(problem.bType),
                          typeName(problem.accumulatorType)));
}

/// The family's instructions that have the problem's types, and the rows of this tile in each warp.
std::vector<CatalogEntry> entriesFor(const GemmPlan& plan, const GemmFamily& family,
                                     WarpTile tile) {
  std::vector<CatalogEntry> entries = catalogEntries(plan.problem.target, family.family);
  std::erase_if(entries, [&](const CatalogEntry& entry) {
    return entry.m != tile.m * family.warps || !hasTypesOf(entry, plan.problem);
  });
  if (entries.empty()) refuseTypes(plan);
  return entries;
}

/// The widest of them, and then the deepest, whose steps fill the tile's K.
Instruction largestFitting(const GemmOptions& options, const std::vector<CatalogEntry>& entries) {
  const CatalogEntry* best = nullptr;
  int leastK = entries.front().k;
  for (const CatalogEntry& entry : entries) {
    leastK = std::min(leastK, entry.k);
    if (options.tileK % (entry.k * options.kPack) == 0 &&
        (best == nullptr || std::tie(entry.n, entry.k) > std::tie(best->n, best->k)))
      best = &entry;
  }
  if (best == nullptr)
    throw Error(fmt::format("the tile's K must be a multiple of {}, not {}", leastK * options.kPack,
                            options.tileK));
  return makeInstruction(*best);
}

PartitionRequest requestFor(const GemmOptions& options, const GemmFamily& family, WarpTile tile) {
  return {.m = options.tileM,
          .n = options.tileN,
          .warps = options.warps,
          .policy = options.policy.value_or(WarpPolicy::Square),
          .atomM = tile.m,
          .atomN = tile.n,
          .group = family.warps};
}

void chooseForOneTile(GemmPlan& plan, const GemmFamily& family) {
  const WarpTile tile = family.warpTiles.front();
  plan.instruction = largestFitting(plan.options, entriesFor(plan, family, tile));
  plan.partition = warpPartition(requestFor(plan.options, family, tile));
}

/// The widest instruction whose accumulators stay in registers while it runs.
void chooseAsynchronous(GemmPlan& plan, const GemmFamily& family) {
  const GemmProblem& problem = plan.problem;
  const GemmOptions& options = plan.options;
  const std::string_view name = familyName(family.family);
  const WarpTile tile = family.warpTiles.front();
  const int threads = family.warps * problem.target.lanes;
  std::vector<CatalogEntry> entries = entriesFor(plan, family, tile);
  if (bitWidth(problem.aType) != 16 && (problem.transposeA || !problem.transposeB))
    throw Error(
        fmt::format("{} reads 8-bit operands only along K, which needs the transposes NT", name));
  if (options.threadOffset % threads != 0)
    throw Error(fmt::format("{} needs a thread offset that is a multiple of {}", name, threads));
  plan.partition = warpPartition(requestFor(options, family, tile));
  plan.instruction.family = family.family;  // The register budget counts the producer's threads.

  const int bits = bitWidth(problem.accumulatorType);
  const int held = options.tileM * options.tileN / plan.mathThreads() * bits / kBitsInRegister;
  if (held + kWorkingRegisters > plan.mathRegisters())
    throw Error(
        fmt::format("{} cannot spill, and {} accumulator registers a thread leave too "
                    "few of its {}: use a smaller tile",
                    name, held, plan.mathRegisters()));
  const int share = options.tileN / plan.partition.n;
  std::erase_if(entries, [&](const CatalogEntry& entry) {
    // The assembler holds one instruction's operands to the budget at launch.
    const int operands = entry.m * entry.n / kWarpgroupThreads * bits / kBitsInRegister;
    return share % entry.n != 0 || operands + kWorkingRegisters > plan.launchRegisters();
  });
  plan.instruction = largestFitting(options, entries);
}

/// The best tile that the warps can share, and for it Triton's instruction, if that fits.
void chooseAmongTiles(GemmPlan& plan, const GemmFamily& family) {
  const GemmProblem& problem = plan.problem;
  const GemmOptions& options = plan.options;
  const WarpTile tile =
      *std::find_if(family.warpTiles.begin(), family.warpTiles.end() - 1, [&](WarpTile each) {
        return findWarpPartition(requestFor(options, family, each)).has_value();
      });
  plan.partition = warpPartition(requestFor(options, family, tile));
  if (!problem.sparse) {
    const std::optional<Instruction> usual =
        usualInstruction(family.family, {.target = problem.target,
                                         .m = tile.m,
                                         .n = tile.n,
                                         .k = std::max(1, options.tileK / options.kPack),
                                         .aType = problem.aType,
                                         .bType = problem.bType});
    if (usual && hasTypesOf(*usual, problem) && options.tileK % (usual->k * options.kPack) == 0) {
      plan.instruction = *usual;
      return;
    }
  }
  plan.instruction = largestFitting(options, entriesFor(plan, family, tile));
}

}  // namespace

void chooseInstruction(GemmPlan& plan) {
  const GemmOptions& options = plan.options;
  const GemmFamily& family = *findGemmFamily(*options.family);
  if (traitsOf(family.family).asynchronous) {
    chooseAsynchronous(plan, family);
  } else if (family.warpTiles.size() > 1) {
    chooseAmongTiles(plan, family);
  } else {
    chooseForOneTile(plan, family);
  }
  if (const std::string_view obstacle = gemmObstacle(plan.instruction); !obstacle.empty())
    throw Error(
        fmt::format("GEMMs are not built from {}, which {}", plan.instruction.name, obstacle));
  if (plan.blockThreads() > kMaxBlockThreads)
    throw Error(fmt::format("a block has at most {} threads, not {}", kMaxBlockThreads,
                            plan.blockThreads()));

  const Instruction& instruction = plan.instruction;
  const int warpsPerIssue = instruction.threads / instruction.lanes;
  plan.repeatsM = options.tileM / (plan.partition.m / warpsPerIssue) / instruction.m;
  plan.repeatsN = options.tileN / plan.partition.n / instruction.n;
  plan.steps = options.tileK / (instruction.k * options.kPack);
  if (plan.accumulatorSlots() > kMaxAccumulatorSlots)
    throw Error(
        fmt::format("each thread would hold {} accumulators, and {} is the limit: use more "
                    "warps or a smaller tile",
                    plan.accumulatorSlots(), kMaxAccumulatorSlots));
}

IssueGrid::IssueGrid(const GemmPlan& plan)
    : threads_(plan.instruction.threads),
      rows_(plan.partition.m * plan.instruction.lanes / threads_),
      columns_(plan.partition.n),
      atomM_(plan.instruction.m),
      atomN_(plan.instruction.n),
      shareM_(plan.repeatsM * atomM_),
      shareN_(plan.repeatsN * atomN_) {}

}  // namespace layoutcheck::tiling
