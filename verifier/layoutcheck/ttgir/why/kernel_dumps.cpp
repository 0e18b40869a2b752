#include <layoutcheck/ttgir/why/kernel_dumps.h>

#include <layoutcheck/ttgir/read/parser.h>
#include <layoutcheck/ttgir/release/origin.h>

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace layoutcheck::ttgir {
namespace {

/// For each dump that is to be explained, the kernels whose last word it is.
std::map<std::size_t, std::set<std::string>> chooseLoggedDumps(const std::vector<Section>& sections,
                                                               std::string_view pass) {
  std::map<std::string, std::size_t> lastDump;
  for (std::size_t i = 0; i < sections.size(); ++i) {
    if (sections[i].after.find(pass) == std::string::npos) continue;
    const Module module = parseModule(*sections[i].source, sections[i]);
    requireOps(module, sections[i]);
    const Contexts contexts(module);
    for (const Operation& op : module.ops) {
      if (!op.shapedTypes.empty()) lastDump[kernelOf(contexts.of(op))] = i;
    }
  }
  std::map<std::size_t, std::set<std::string>> chosen;
  for (const auto& [kernel, dump] : lastDump) chosen[dump].insert(kernel);
  return chosen;
}

}  // namespace

std::string kernelOf(const Context& context) {
  return context.function ? functionName(*context.function) : "";
}

void forEachKernelDump(const Source& source, std::string_view pass,
                       std::optional<TritonRelease> triton,
                       const std::function<void(const KernelDump&)>& visit) {
  const std::vector<Section> sections = splitSections(source);
  std::ranges::for_each(sections, requireRead);
  const bool log = std::ranges::any_of(sections, &Section::underHeader);
  std::map<std::size_t, std::set<std::string>> chosen;
  if (log) chosen = chooseLoggedDumps(sections, pass);
  if (!pass.empty() && chosen.empty()) {
    throw Error({source.name()},
                fmt::format("no dump with layout ops follows a pass named like '{}'", pass));
  }
  const Origin origin(source, triton);
  std::map<int, OpChecker> checkers;  // By release.
  for (std::size_t i = 0; i < sections.size(); ++i) {
    if (log && !chosen.contains(i)) continue;
    Module module = parseModule(*sections[i].source, sections[i]);
    requireOps(module, sections[i]);
    const Candidates candidates = origin.of(module);
    const EncodingContext context{.release = candidates.releases.preferred()};
    OpChecker& checker =
        checkers.try_emplace(context.release.minor, /*priced=*/true, context).first->second;
    checker.enter(module);
    for (const Error& error : checker.types().findImpossible(1)) throw Error(error);
    visit({module, checker, sections[i].after, candidates.doubt ? candidates.doubt->reason : "",
           log ? std::optional(chosen[i]) : std::nullopt});
  }
}

}  // namespace layoutcheck::ttgir
