// layout-check select: which MFMA instruction serves a tile, a K and two types.
#include <layoutcheck/hardware/selection.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/numbers.h"
#include "report/results.h"

namespace layoutcheck::cli {
namespace {

std::string choiceText(const MfmaChoice& choice) {
  std::string text = fmt::format(
      "{} on {}\n"
      "  k      {}\n"
      "  k_tile {}\n"
      "  k_base {}\n"
      "  types  {}, {}\n",
      choice.instruction.title(), choice.instruction.target.name, choice.instruction.k,
      choice.kTile, choice.kBase, typeName(choice.aType), typeName(choice.bType));
  for (const std::string& remark : choice.remarks) text += fmt::format("remark: {}\n", remark);
  return text;
}

nlohmann::ordered_json choiceJson(const MfmaChoice& choice) {
  const Instruction& instruction = choice.instruction;
  nlohmann::ordered_json json{
      {"instruction", instruction.name},
      {"k", instruction.k},
      {"k_tile", choice.kTile},
      {"k_base", choice.kBase},
      {"types", nlohmann::ordered_json::array({typeName(choice.aType), typeName(choice.bType)})},
      {"emulated", choice.emulated}};
  if (!instruction.variant.empty()) json["variant"] = instruction.variant;
  if (!choice.remarks.empty()) json["remarks"] = choice.remarks;
  return json;
}

struct SelectCommand : Command {
  std::string tile;
  std::string types;
  std::string arch = "gfx942";
  std::string format;
  MfmaRequest request;

  void declare(Options& options) override {
    options.example("Choose for a 32x32 tile of f16 on an MI300X",
                    "layout-check select --tile 32x32 --k 64 --types f16");
    options.add("--tile", tile, "A warp's tile: 32x32, 16x16, 4x64 or 64x4")
        .valueName("MxN")
        .required();
    options.add("--k", request.k, "K of the whole product").required();
    options.add("--types", types, "The types of A and B, or one for both")
        .valueName("A,B")
        .required();
    options.add("--arch", arch, "gfx908, gfx90a, gfx942 (the default) or gfx950");
    options.flag("--scaled", request.scaled, "The operands come with MX scales");
    options.flag("--tf32", request.tf32, "Round f32 operands to tf32");
    options.format(format);
  }

  int run() override {
    request.target = findTarget(arch);
    const std::vector<std::int64_t> sizes = parseNumbers("--tile", tile);
    if (sizes.size() != 2) throw Error(fmt::format("--tile wants MxN, not '{}'", tile));
    request.m = sizes[0];
    request.n = sizes[1];
    const std::size_t comma = types.find(',');
    if (comma != types.rfind(',')) throw Error(fmt::format("--types wants A,B, not '{}'", types));
    // With scales, fp8 and bf8 are the OCP formats, whatever the architecture.
    const auto dialect = request.scaled ? std::nullopt : std::optional(request.target);
    request.aType = parseElementType(types.substr(0, comma), dialect);
    request.bType = comma == std::string::npos ? request.aType
                                               : parseElementType(types.substr(comma + 1), dialect);

    const MfmaChoice choice = selectMfma(request);
    print(format == "json" ? report::jsonText(choiceJson(choice)) : choiceText(choice));
    return kHolds;
  }
};

const Registration<SelectCommand> kSelect("select", "Choose an MFMA instruction");

}  // namespace
}  // namespace layoutcheck::cli
