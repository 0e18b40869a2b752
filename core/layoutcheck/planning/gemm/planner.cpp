// Layout inference for a GEMM: from the instruction outwards.
//
// The kernel is the usual hierarchy of tiles, as in CUTLASS's "Efficient GEMM in CUDA". A block
// takes a tile of C, its warps share that tile, and each repeats one matrix instruction over its
// share, while a software pipeline brings tiles of A and B through shared memory.
//
// Only the instruction's fragments are given, and each other layout follows from one before it. The
// accumulator is D's fragment, repeated over the warps. A lane reads the elements that the fragment
// of A or B has in its slots. Shared memory gets the swizzle that descriptors require, or else the
// first XOR swizzle under which those reads and the copies have no bank conflict. Blocks walk C in
// bands, so that those which run together share tiles in L2. Each map is written as a plain
// function, and fitted to a sum of mixed-radix digits, which can be printed.
//
// Tile sizes, warps and family are a search: candidates are ranked by estimated cycles, and the
// first that no stage refuses wins.
//
// None of this has to be right for a kernel to be. The plan is plain data, and claims/gemm_plan.h
// checks it at every point, against the catalog, before it can be printed. A wrong guess or a bad
// fit ends in a refutation, and a bad estimate in a slower kernel.
#include <layoutcheck/planning/gemm/stages.h>
#include <layoutcheck/planning/gemm_plan.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

namespace layoutcheck {
namespace {

constexpr int kMaxSize = 1 << 24;
constexpr int kMaxTile = 1024;
constexpr int kMaxStages = 32;

void checkRange(std::string_view what, int value, int lowest, int highest) {
  if (value < lowest || value > highest)
    throw Error(fmt::format("{} must be from {} to {}, not {}", what, lowest, highest, value));
}

void checkTypes(const GemmProblem& problem) {
  using enum ElementType;
  const int bits = bitWidth(problem.aType);
  if ((bits != 8 && bits != 16) || bitWidth(problem.bType) != bits)
    throw Error(fmt::format("A and B must both have 16-bit or both 8-bit types, not {} and {}",
                            typeName(problem.aType), typeName(problem.bType)));
  const bool narrows =
      problem.accumulatorType == F32 && (problem.cType == F16 || problem.cType == BF16);
  if (problem.cType != problem.accumulatorType && !narrows)
    throw Error(
        fmt::format("C must have the accumulator's type, {}, or be f16 or bf16 from f32; "
                    "not {}",
                    typeName(problem.accumulatorType), typeName(problem.cType)));
}

void checkProblem(const GemmProblem& problem) {
  const Target& target = problem.target;
  if (gemmFamiliesOf(target).empty())
    throw Error(fmt::format(
        "GEMMs are derived for AMD's GPUs, and for sm_80 and later; not for '{}'", target.name));
  checkRange("M", problem.m, 1, kMaxSize);
  checkRange("N", problem.n, 1, kMaxSize);
  checkRange("K", problem.k, 1, kMaxSize);
  if (problem.sparse && problem.k % 4 != 0)
    throw Error(fmt::format("2:4 sparsity needs K to be a multiple of 4, such as {}; not {}",
                            tiling::roundUp(problem.k, 4), problem.k));
  checkTypes(problem);
}

/// "wgmma, mma, mfma or wmma"
std::string familyNames() {
  std::string names;
  for (const GemmFamily& each : allGemmFamilies()) {
    if (!names.empty()) names += &each == &allGemmFamilies().back() ? " or " : ", ";
    names += familyName(each.family);
  }
  return names;
}

/// Why a family's best candidate was refused.
struct Refusal {
  Family family;
  std::string reason;
};

void checkOptions(const GemmProblem& problem, const GemmOptions& options) {
  if (options.tileM != 0 || options.tileN != 0) {
    checkRange("the tile's M", options.tileM, 1, kMaxTile);
    checkRange("the tile's N", options.tileN, 1, kMaxTile);
  }
  const auto checkIfSet = [](std::string_view what, int value, int highest) {
    if (value != 0) checkRange(what, value, 1, highest);
  };
  const int lanes = problem.target.lanes;
  checkIfSet("the tile's K", options.tileK, kMaxTile);
  checkIfSet("the number of warps", options.warps, tiling::kMaxBlockThreads / lanes);
  checkIfSet("the number of stages", options.stages, kMaxStages);
  checkIfSet("the cluster's M", options.clusterM, 8);
  checkIfSet("the cluster's N", options.clusterN, 8);
  checkIfSet("the parts of K", options.splitK, 8);
  checkIfSet("the band", options.band, kMaxSize);
  checkRange("kPack", options.kPack, 1, 2);
  checkRange("the thread offset", options.threadOffset, 0, tiling::kMaxBlockThreads - lanes);
  if (options.threadOffset % lanes != 0)
    throw Error(fmt::format("the thread offset must be a multiple of a warp's {} threads", lanes));
  if (options.kPack == 2 && (problem.target.series != Series::Cdna || problem.sparse))
    throw Error("kPack 2 is for dense GEMMs on CDNA");
  if (options.family && findGemmFamily(*options.family) == nullptr)
    throw Error("GEMMs are built from " + familyNames());
}

GemmPlan derivePlan(const GemmProblem& problem, const GemmOptions& options) {
  GemmPlan plan{.problem = problem, .options = options};
  tiling::chooseInstruction(plan);
  tiling::planBlocks(plan);
  tiling::planOperands(plan);
  tiling::planAccumulator(plan);
  tiling::planMetadata(plan);
  tiling::planSharedMemory(plan);
  return plan;
}

}  // namespace

GemmPlan planGemm(const GemmProblem& problem, const GemmOptions& options) {
  checkProblem(problem);
  checkOptions(problem, options);
  std::vector<Refusal> refusals;
  for (const GemmOptions& candidate : tiling::candidateOptions(problem, options)) {
    const Family family = *candidate.family;
    try {
      GemmPlan plan = derivePlan(problem, candidate);
      for (const Refusal& refusal : refusals)
        if (refusal.family != family)
          plan.remarks.push_back(fmt::format("{}, not {}: {}", familyName(family),
                                             familyName(refusal.family), refusal.reason));
      return plan;
    } catch (const Error& error) {
      if (refusals.empty() || refusals.back().family != family)
        refusals.push_back({family, error.message()});
    }
  }
  const Refusal& first = refusals.front();
  const Refusal& last = refusals.back();
  if (first.reason == last.reason) throw Error(first.reason);
  throw Error(fmt::format("with {}: {}. With {}: {}", familyName(first.family), first.reason,
                          familyName(last.family), last.reason));
}

}  // namespace layoutcheck
