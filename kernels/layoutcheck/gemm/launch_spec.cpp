#include <layoutcheck/gemm/data.h>
#include <layoutcheck/gemm/launch_spec.h>
#include <layoutcheck/gemm/map_expression.h>
#include <layoutcheck/gemm/source.h>

#include <fmt/format.h>

namespace layoutcheck {
namespace {

bool isForAmd(const GemmProblem& problem) { return problem.target.vendor() == Vendor::Amd; }

/// The spec reads metadata in pieces whose fields are neighbours in a row, in every plan.
int metadataPieceBits(const GemmProblem& problem) { return isForAmd(problem) ? 8 : 16; }

std::string specMatrix(std::string_view name, std::string_view maker, const GemmShape& shape,
                       std::string_view more = "") {
  const std::int64_t stride = shape.pitch() * 8 / bitWidth(shape.type);
  return fmt::format("{} = {}(\"{}\", ({}, {}){}{})\n", name, maker, typeName(shape.type),
                     shape.rows, shape.columns,
                     stride == shape.columns ? "" : fmt::format(", strides=({}, 1)", stride), more);
}

/// The inverse of `element`: (row, column) to the place of its field among those of the tile.
IndexMap fieldPlacing(const TileMap& element) {
  IndexMap place;
  for (const int axis : {0, 1}) {
    for (const Digit& digit : (axis == 0 ? element.row : element.column).digits) {
      const int fields = digit.argument == 0 ? GemmMetadata::kFields : 1;
      place.digits.push_back({axis, digit.stride, digit.radix, digit.divisor * fields});
    }
  }
  return place;
}

std::string pythonExpression(const IndexMap& map, const ArgumentNames& names) {
  std::string text;
  for (const char letter : mapExpression(map, names)) text.append(letter == '/' ? 2 : 1, letter);
  return text;
}

std::string specMetadata(const GemmPlan& plan) {
  const int bits = metadataPieceBits(plan.problem);
  return fmt::format(
      "\n# The metadata has a block for each tile of A. `indices` has it row by row.\n"
      "E = tensor(\"u{9}\", ({0}, {1}, {2}))\n"
      "m, k = np.arange({3})[:, None], np.arange(0, {4}, {5})\n"
      "field = {6}\n"
      "indices = E[m // {7}, k // {8}, field // {5}]\n",
      plan.clusterRows() * plan.options.clusterM, plan.kTiles(), 32 / bits * plan.metadata->words,
      plan.problem.m, plan.problem.k / 2, bits / 2,
      pythonExpression(fieldPlacing(plan.metadata->element), {"m", "k"}), plan.options.tileM,
      plan.options.tileK / 2, bits);
}

std::string specTensorMap(std::string_view name, const SharedTile& tile, int boxRows) {
  return fmt::format("tensor_map({}, ({}, {}), {})", name, boxRows,
                     tile.panelBytes / tile.elementBytes, tile.swizzleBytes());
}

std::string specLaunch(const GemmPlan& plan) {
  const int positions = plan.clusterRows() * plan.clusterColumns();
  const std::string_view metadata = plan.metadata ? "E" : "None";
  const std::string block =
      fmt::format("block={}, shared={}", plan.blockThreads(), plan.sharedBytes);
  if (!plan.isWarpSpecialized())
    return fmt::format("run = launch(\"{}\", (A, B, {}, C), grid={}, {}, arch=\"{}\")\n",
                       isForAmd(plan.problem) ? "gemm.hip" : "gemm.cu", metadata, positions, block,
                       plan.problem.target.name);
  const std::optional<StagedStore>& store = plan.stagedStore;
  return fmt::format(
      "a = {}\nb = {}\nc = {}\n"
      "clusters = {}\n"
      "run = launch(\"gemm.cu\", (a, b, c, {}, C{}), grid={} * clusters, {}, arch=\"sm_90a\")\n",
      specTensorMap("A", plan.a.shared, plan.fetchedRows(plan.a)),
      specTensorMap("B", plan.b.shared, plan.fetchedRows(plan.b)),
      store ? specTensorMap("C", store->buffer, store->buffer.rows) : "a  # not used",
      plan.options.splitK > 1
          ? std::to_string(positions)
          : fmt::format("{}  # any number up to {}: they take the tiles in turn",
                        (positions + 1) / 2, positions),
      metadata, plan.options.anyM ? fmt::format(", {}", plan.problem.m) : "", plan.clusterBlocks(),
      block);
}

std::string specFormula(const GemmProblem& problem) {
  const std::string a = problem.transposeA ? "A.T" : "A";
  return fmt::format("{}{} @ {}", problem.clearAccumulator ? "" : "C + ",
                     problem.sparse ? fmt::format("expand24({}, indices)", a) : a,
                     problem.transposeB ? "B.T" : "B");
}

}  // namespace

std::string emitGemmSpec(const Verified<GemmPlan>& plan) {
  const GemmProblem& problem = plan->problem;
  return fmt::format("# {0}.\n# gemm.{1} is what the same options print with --emit {2}.\n{3}\n",
                     describeGemm(problem), isForAmd(problem) ? "hip" : "cu",
                     isForAmd(problem) ? "hip" : "cuda",
                     problem.sparse ? "import numpy as np\n" : "") +
         specMatrix("A", "tensor", gemmShapeA(problem)) +
         specMatrix("B", "tensor", gemmShapeB(problem)) +
         (problem.clearAccumulator
              ? specMatrix("C", "output", gemmShapeC(problem))
              : specMatrix("C", "tensor", gemmShapeC(problem), ", writable=True")) +
         (plan->metadata ? specMetadata(*plan) : "") + "\n" + specLaunch(*plan) +
         fmt::format("\nassert computes(run, C, {})\n", specFormula(problem));
}

}  // namespace layoutcheck
