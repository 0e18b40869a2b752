#include <layoutcheck/emit/instruction_wrapper.h>
#include <layoutcheck/gemm/data.h>
#include <layoutcheck/gemm/detail/layout_printing.h>
#include <layoutcheck/gemm/detail/map_printing.h>
#include <layoutcheck/gemm/source.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

namespace layoutcheck {
namespace {

constexpr const char* kCudaBasics =
#include <embedded/gemm/cuda_basics.cuh.inc>
    ;
constexpr const char* kPortableBasics =
#include <embedded/gemm/portable_basics.cuh.inc>
    ;
constexpr const char* kHopperCuda =
#include <embedded/gemm/hopper_cuda.cuh.inc>
    ;
constexpr const char* kHopperHost =
#include <embedded/gemm/hopper_host.cuh.inc>
    ;
constexpr const char* kAccumulators =
#include <embedded/gemm/accumulators.cuh.inc>
    ;
constexpr const char* kStagedWriter =
#include <embedded/gemm/staged_writer.cuh.inc>
    ;
constexpr const char* kDirectWriter =
#include <embedded/gemm/direct_writer.cuh.inc>
    ;
constexpr const char* kSplitWriter =
#include <embedded/gemm/split_writer.cuh.inc>
    ;
constexpr const char* kWarpKernel =
#include <embedded/gemm/warp_kernel.cuh.inc>
    ;
constexpr const char* kWgmmaKernel =
#include <embedded/gemm/wgmma_kernel.cuh.inc>
    ;

constexpr const char* kPlace = R"(
struct Place {
  u32 row, column;
};
__device__ __forceinline__ Place operator+(Place one, Place other) {
  return {one.row + other.row, one.column + other.column};
}
)";

std::string matrixComment(std::string_view name, const GemmShape& shape) {
  return fmt::format("//   {}: {} rows of {} {}, {} bytes from one row to the next\n", name,
                     shape.rows, shape.columns, typeName(shape.type), shape.pitch());
}

std::string tensorMapComment(std::string_view name, const SharedTile& tile, int boxRows) {
  return fmt::format("//   {}: boxes of {} rows by {} elements, swizzle {}\n", name, boxRows,
                     tile.panelBytes / tile.elementBytes, tile.swizzleBytes());
}

std::string launchComment(const GemmPlan& plan) {
  const int positions = plan.clusterRows() * plan.clusterColumns();
  const std::string block = fmt::format("{} threads and {} bytes of dynamic shared memory",
                                        plan.blockThreads(), plan.sharedBytes);
  if (!plan.isWarpSpecialized())
    return fmt::format("// Launch {} blocks of {}.\n", positions, block);
  const std::string count =
      plan.options.anyM
          ? fmt::format("ceil(m / {}) * {}", plan.options.tileM * plan.options.clusterM,
                        plan.clusterColumns())
          : std::to_string(positions);
  const std::string clusters =
      plan.options.splitK > 1
          ? fmt::format("{} clusters of {}", count, plan.clusterBlocks())
          : fmt::format("as many clusters of {} as the device holds at once, up to {}",
                        plan.clusterBlocks(), count);
  return fmt::format(
             "// Compile for sm_90a. Launch {}.\n// A block has {}.\n{}"
             "// The launch may allow programmatic stream serialization.\n"
             "// The tensor maps are tiled and two-dimensional, and fill with zeros:\n",
             clusters, block,
             plan.options.anyM
                 ? "// The last argument, m, takes the place of M in all of the above.\n"
                 : "") +
         tensorMapComment("a", plan.a.shared, plan.fetchedRows(plan.a)) +
         tensorMapComment("b", plan.b.shared, plan.fetchedRows(plan.b)) +
         (plan.stagedStore
              ? tensorMapComment("mapC", plan.stagedStore->buffer, plan.stagedStore->buffer.rows)
              : "//   mapC: not used\n");
}

std::string metadataComment(const GemmPlan& plan) {
  if (!plan.metadata) return "//   metadata: not used\n";
  return fmt::format(
      "//   metadata: {} rows of {} blocks, one for each tile of A, of {} 32-bit words each.\n"
      "//     Bits 2 * field and up of a word hold the place, 0 to 3, within its group of four, "
      "of\n"
      "//     the tile's stored element at row    {}\n"
      "//     and                          column {}.\n"
      "//     Places rise within a group. Outside A they are 0 and 1.\n",
      plan.clusterRows() * plan.options.clusterM, plan.kTiles(), plan.metadata->words,
      gemm::mapExpression(plan.metadata->element.row, {"word", "field"}),
      gemm::mapExpression(plan.metadata->element.column, {"word", "field"}));
}

std::string openingComment(const GemmPlan& plan) {
  const GemmProblem& problem = plan.problem;
  const GemmOptions& options = plan.options;
  return fmt::format(
             "// {}.\n// Printed by layout-check from a proved tiling: {}x{}x{} tiles, {}x{} "
             "warps, "
             "{} stages,\n// {}.\n//\n// The matrices are row-major, and aligned to 16 bytes:\n",
             describeGemm(problem), options.tileM, options.tileN, options.tileK, plan.partition.m,
             plan.partition.n, options.stages, plan.instruction.name) +
         matrixComment("a", gemmShapeA(problem)) + matrixComment("b", gemmShapeB(problem)) +
         matrixComment("c", gemmShapeC(problem)) + metadataComment(plan) + "//\n" +
         launchComment(plan) + "\n";
}

}  // namespace

std::string describeGemm(const GemmProblem& problem) {
  return fmt::format("C ({}) {}= A ({}{}) times B ({}), summed in {}; {}x{}x{}, {}{}, for {}",
                     typeName(problem.cType), problem.clearAccumulator ? "" : "+",
                     typeName(problem.aType), problem.sparse ? ", 2:4 sparse" : "",
                     typeName(problem.bType), typeName(problem.accumulatorType), problem.m,
                     problem.n, problem.k, problem.transposeA ? 'T' : 'N',
                     problem.transposeB ? 'T' : 'N', problem.target.name);
}

std::string emitGemm(const Verified<GemmPlan>& plan, Dialect dialect) {
  const bool amd = plan->problem.target.vendor() == Vendor::Amd;
  if (dialect == (amd ? Dialect::Cuda : Dialect::Hip))
    throw Error(fmt::format("a GEMM for {} is printed as {}", plan->problem.target.name,
                            amd ? "HIP" : "CUDA"));
  const bool cuda = dialect == Dialect::Cuda;
  std::string source =
      openingComment(*plan) + prelude(dialect) + (cuda ? kCudaBasics : kPortableBasics);
  if (plan->isWarpSpecialized())
    source += warpgroupWrappers(dialect) + (cuda ? kHopperCuda : kHopperHost);
  source += kPlace;
  source += "\n// ---- The plan ----\n\n" + gemm::planDeclarations(*plan, dialect);
  source += "\n// ---- The kernel ----\n";
  source += kAccumulators;
  if (!plan->isWarpSpecialized()) return source + kWarpKernel;
  if (plan->options.splitK > 1) return source + kSplitWriter + kWgmmaKernel;
  return source + (plan->stagedStore ? kStagedWriter : kDirectWriter) + kWgmmaKernel;
}

}  // namespace layoutcheck
