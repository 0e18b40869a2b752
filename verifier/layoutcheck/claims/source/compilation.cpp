#include <layoutcheck/claims/source/compilation.h>

#include <layoutcheck/program/body.h>

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

namespace layoutcheck::preservation {
namespace {

using Stages = std::vector<ttgir::Stage>;

constexpr std::string_view kNotItsSource = "this is not the source of the compiled kernel";

bool mentions(const ttgir::Stage& stage, std::string_view text) {
  return stage.text.find(text) != std::string_view::npos;
}

bool definesKernel(const ttgir::Stage& stage, const std::string& name) {
  return mentions(stage, fmt::format("tt.func public @{}(", name)) ||
         mentions(stage, fmt::format("tt.func @{}(", name)) ||
         (mentions(stage, "\"tt.func\"") &&
          mentions(stage, fmt::format("sym_name = \"{}\"", name)));
}

/// Whether two dumps have the same ops, whatever they call their values and places.
bool haveSameOps(const ttgir::Listing& one, const ttgir::Listing& other) {
  return std::ranges::equal(one.ops, other.ops, [](const auto& a, const auto& b) {
    return a.name == b.name && a.literals == b.literals && a.inputs == b.inputs &&
           a.outputs == b.outputs;
  });
}

/// A compilation ends where its kernel is lowered, or where one without layouts follows it.
std::vector<Stages> compilationsIn(const Source& source, const std::string& name) {
  std::vector<Stages> compilations;
  bool ended = true;
  for (ttgir::Stage& stage : ttgir::stagesOf(source)) {
    if (!definesKernel(stage, name)) {
      ended = ended || mentions(stage, fmt::format("llvm.func @{}(", name));
      continue;
    }
    if (std::exchange(ended, false) ||
        (mentions(compilations.back().back(), "num-warps") && !mentions(stage, "num-warps")))
      compilations.emplace_back();
    compilations.back().push_back(std::move(stage));
  }
  return compilations;
}

}  // namespace

Stages compilationOf(const program::Kernel& kernel, const Source& source, const Source* saved) {
  std::vector<Stages> compilations = compilationsIn(source, kernel.name);
  if (compilations.empty())
    throw Error({source.name()}, fmt::format("{}: it has no function '{}' in Triton's IR",
                                             kNotItsSource, kernel.name));
  if (saved == nullptr) {
    const auto isAsFirst = [&](const Stages& each) {
      return each.back().text == compilations[0].back().text;
    };
    if (std::ranges::all_of(compilations, isAsFirst)) return std::move(compilations[0]);
    throw Error(
        {source.name()},
        fmt::format("it has {} compilations of '{}'. Put Triton's .ttgir beside the compiled "
                    "file, to tell which is meant",
                    compilations.size(), kernel.name));
  }
  const Stages written = ttgir::stagesOf(*saved);
  const ttgir::Listing wanted = written.empty() ? ttgir::Listing{} : written[0].read();
  for (Stages& stages : compilations) {
    if (std::any_of(stages.rbegin(), stages.rend(),
                    [&](const ttgir::Stage& stage) { return haveSameOps(stage.read(), wanted); }))
      return std::move(stages);
  }
  throw Error({source.name()},
              fmt::format("{}: its '{}' is not that of {}, which lies beside the code",
                          kNotItsSource, kernel.name, saved->name()));
}

void requireSameLines(const program::Kernel& kernel, const ttgir::Stage& stage,
                      const std::string& file) {
  const program::Body& body = *kernel.body;
  std::set<std::pair<int, int>> seen;
  std::vector<std::string> strangers;
  for (const program::Line& line : body.lines) {
    if (line.sourceFile < 0 || line.sourceLine <= 0 ||
        !seen.emplace(line.sourceFile, line.sourceLine).second)
      continue;
    const std::string name = std::filesystem::path(body.sourceFiles[line.sourceFile]).filename();
    if (mentions(stage, name + "\":") &&
        !mentions(stage, fmt::format("{}\":{}:", name, line.sourceLine)) &&
        !mentions(stage, fmt::format(":{})", line.sourceColumn)))
      strangers.push_back(fmt::format("{}:{}", name, line.sourceLine));
  }
  // The compiler gives some instructions a later line, in their own column.
  if (strangers.size() > 2 && 2 * strangers.size() > seen.size())
    throw Error({file, stage.line},
                fmt::format("{}: most of the code comes from lines that it lacks, such as {}",
                            kNotItsSource, strangers[0]));
}

}  // namespace layoutcheck::preservation
