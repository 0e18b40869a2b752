#include "cli/gemm_report.h"

#include <layoutcheck/gemm/map_expression.h>
#include <layoutcheck/gemm/source.h>

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "report/results.h"

namespace layoutcheck::cli {
namespace {

double gemmTeraflops(const GemmProblem& problem, double milliseconds) {
  return 2e-9 * problem.m * problem.n * problem.k / milliseconds;
}

std::string gemmReadName(const GemmOperand& operand) {
  if (operand.read == ReadKind::Descriptor) return "descriptor";
  if (operand.read == ReadKind::Ldmatrix) return "ldmatrix";
  if (operand.read == ReadKind::LdmatrixTrans) return "ldmatrix.trans";
  return fmt::format("{}-byte loads", operand.readSlots * operand.shared.elementBytes);
}

std::string gemmLine(std::string_view label, const std::string& text) {
  return fmt::format("  {:<12} {}\n", label, text);
}

std::string gemmMapLines(std::string_view label, const TileMap& map, const ArgumentNames& names,
                         std::string_view column) {
  return gemmLine(label, "m = " + mapExpression(map.row, names)) +
         gemmLine("", fmt::format("{} = {}", column, mapExpression(map.column, names)));
}

std::string gemmOperandLines(std::string_view name, const GemmOperand& operand) {
  const SharedTile& tile = operand.shared;
  const std::string swizzle =
      tile.swizzleMask == 0
          ? ""
          : fmt::format(", then byte ^= byte >> {} & {:#x}", tile.swizzleShift, tile.swizzleMask);
  return gemmLine(name, fmt::format("{}x{}, {}-major, read by {}", tile.rows, tile.columns,
                                    operand.kMajor ? "K"
                                    : name == "A"  ? "M"
                                                   : "N",
                                    gemmReadName(operand))) +
         gemmLine("", "byte = " + mapExpression(tile.unswizzled, {"row", "column"}) + swizzle);
}

std::string gemmPlanText(const GemmPlan& plan) {
  const GemmOptions& options = plan.options;
  std::string text =
      describeGemm(plan.problem) + "\n" +
      gemmLine("instruction", plan.instruction.name + (options.kPack == 2 ? ", kPack 2" : "")) +
      gemmLine("tile",
               fmt::format("{}x{}x{}, {} stages, {} bytes of shared memory", options.tileM,
                           options.tileN, options.tileK, options.stages, plan.sharedBytes)) +
      gemmLine(
          "warps",
          fmt::format("{}x{} ({}), threads {} to {} of {}", plan.partition.m, plan.partition.n,
                      policyName(options.policy.value_or(WarpPolicy::Square)), options.threadOffset,
                      options.threadOffset + plan.mathThreads() - 1, plan.blockThreads())) +
      gemmLine(
          "blocks",
          fmt::format(
              "{}x{} clusters of {}x{}, in bands of {}{}", plan.clusterRows(),
              plan.clusterColumns(), options.clusterM, options.clusterN, options.band,
              options.splitK > 1 ? fmt::format(", each for {} parts of K", options.splitK) : ""));
  const std::string thread =
      options.threadOffset == 0 ? "thread" : fmt::format("(thread - {})", options.threadOffset);
  text += gemmLine("accumulator",
                   fmt::format("{} slots in each of {}x{} repeats (i, j)",
                               plan.instruction.d().slots, plan.repeatsM, plan.repeatsN)) +
          gemmMapLines("", plan.accumulator, {thread, "slot", "i", "j"}, "n") +
          gemmOperandLines("A", plan.a) + gemmOperandLines("B", plan.b);
  if (plan.metadata)
    text += gemmLine("metadata", fmt::format("{} words for each tile of A", plan.metadata->words)) +
            gemmMapLines("", plan.metadata->element, {"word", "field"}, "stored k");
  for (const std::string& remark : plan.remarks) text += gemmLine("remark", remark);
  return text;
}

std::string gemmRunText(const GemmProblem& problem, const GemmRun& run) {
  if (!run.skipped.empty())
    return fmt::format("skipped  the run: {}. --backend emulator needs no device\n", run.skipped);
  const auto line = [&](const GemmCheck& check, std::string_view values,
                        const std::string& success) {
    return fmt::format("{}   {} on {}: {}\n", check.passed() ? "passed" : "failed", values,
                       run.device, check.passed() ? success : check.failure);
  };
  std::string text = line(run.exact, "small integers", "exact") +
                     line(run.random, "random values",
                          fmt::format("relative error {:.1e}", run.random.relativeError));
  if (run.milliseconds)
    text += fmt::format("timed    {:.4f} ms, {:.1f} {}TFLOP/s\n", *run.milliseconds,
                        gemmTeraflops(problem, *run.milliseconds),
                        problem.sparse ? "dense-equivalent " : "");
  return text;
}

nlohmann::ordered_json gemmMapJson(const TileMap& map, const ArgumentNames& names) {
  return nlohmann::ordered_json::array(
      {mapExpression(map.row, names), mapExpression(map.column, names)});
}

nlohmann::ordered_json gemmOperandJson(const GemmOperand& operand) {
  const SharedTile& tile = operand.shared;
  return {{"shape", {tile.rows, tile.columns}},
          {"k_major", operand.kMajor},
          {"panel_bytes", tile.panelBytes},
          {"byte", mapExpression(tile.unswizzled, {"row", "column"})},
          {"swizzle", {{"shift", tile.swizzleShift}, {"mask", tile.swizzleMask}}},
          {"read", gemmReadName(operand)}};
}

nlohmann::ordered_json gemmAccumulatorJson(const GemmPlan& plan) {
  nlohmann::ordered_json json{
      {"thread_offset", plan.options.threadOffset},
      {"slots", plan.instruction.d().slots},
      {"repeats", {plan.repeatsM, plan.repeatsN}},
      {"element", gemmMapJson(plan.accumulator, {"thread", "slot", "i", "j"})},
      {"bases", nullptr}};
  if (const std::optional<Layout> layout = plan.accumulatorLayout())
    for (const auto& [name, bases] : layout->bases()) json["bases"][name] = bases;
  return json;
}

nlohmann::ordered_json gemmRunJson(const GemmProblem& problem, const GemmRun& run) {
  if (!run.skipped.empty())
    return {{"backend", run.backend}, {"verdict", "skipped"}, {"message", run.skipped}};
  nlohmann::ordered_json json{{"backend", run.backend},
                              {"device", run.device},
                              {"verdict", run.failed() ? "failed" : "passed"},
                              {"relative_error", run.random.relativeError}};
  if (run.failed()) json["message"] = run.exact.passed() ? run.random.failure : run.exact.failure;
  if (run.milliseconds) {
    json["milliseconds"] = *run.milliseconds;
    json["tflops"] = gemmTeraflops(problem, *run.milliseconds);
  }
  return json;
}

}  // namespace

std::string gemmText(const GemmPlan& plan, const GemmProof& proof,
                     const std::optional<GemmRun>& run) {
  std::string text = gemmPlanText(plan);
  for (const Result& result : proof.results)
    text += fmt::format("{:<8} {}{}{}\n", toString(result.verdict), result.name, result ? "" : ": ",
                        result.message);
  return run ? text + gemmRunText(plan.problem, *run) : text;
}

std::string gemmJson(const GemmPlan& plan, const GemmProof& proof,
                     const std::optional<GemmRun>& run, const std::string& source) {
  const GemmProblem& problem = plan.problem;
  const GemmOptions& options = plan.options;
  nlohmann::ordered_json json{
      {"version", 1},
      {"verdict", proof.proved ? "proved" : "refuted"},
      {"arch", problem.target.name},
      {"mnk", {problem.m, problem.n, problem.k}},
      {"types",
       {typeName(problem.aType), typeName(problem.bType), typeName(problem.accumulatorType)}},
      {"out", typeName(problem.cType)},
      {"sparse", problem.sparse},
      {"trans",
       fmt::format("{}{}", problem.transposeA ? 'T' : 'N', problem.transposeB ? 'T' : 'N')},
      {"clear_accumulator", problem.clearAccumulator},
      {"instruction", plan.instruction.name},
      {"k_pack", options.kPack},
      {"tile", {options.tileM, options.tileN, options.tileK}},
      {"policy", policyName(options.policy.value_or(WarpPolicy::Square))},
      {"warps", {plan.partition.m, plan.partition.n}},
      {"threads", plan.blockThreads()},
      {"stages", options.stages},
      {"shared_bytes", plan.sharedBytes},
      {"cluster", {options.clusterM, options.clusterN}},
      {"band", options.band},
      {"split_k", options.splitK},
      {"any_m", options.anyM},
      {"accumulator", gemmAccumulatorJson(plan)},
      {"a", gemmOperandJson(plan.a)},
      {"b", gemmOperandJson(plan.b)},
      {"metadata", nullptr},
      {"remarks", plan.remarks}};
  if (plan.metadata)
    json["metadata"] = {{"words", plan.metadata->words},
                        {"element", gemmMapJson(plan.metadata->element, {"word", "field"})}};
  for (const Result& result : proof.results)
    json["results"].push_back({{"name", result.name},
                               {"verdict", toString(result.verdict)},
                               {"message", result.message}});
  json["run"] = run ? gemmRunJson(problem, *run) : nlohmann::ordered_json();
  if (!source.empty()) json["source"] = source;
  return report::jsonText(json);
}

}  // namespace layoutcheck::cli
