#include <layoutcheck/ttgir/cost_diff.h>

#include <layoutcheck/transforms/transformed.h>
#include <layoutcheck/ttgir/why/kernel_dumps.h>
#include <layoutcheck/ttgir/why/memory_ops.h>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <numeric>

namespace layoutcheck {
namespace ttgir {
namespace {

SourcePlace sourcePlaceOf(Module& module, const Operation& op) {
  const std::optional<SourceLine> line = module.aliases.sourceLine(op.loc);
  if (!line) return {};
  const std::string text = line->toString();
  const std::string path = text.substr(0, text.rfind(fmt::format(":{}:", line->line)));
  SourcePlace place{path.substr(path.find_last_of("/\\") + 1), 0};
  std::from_chars(line->line.data(), line->line.data() + line->line.size(), place.second);
  return place;
}

std::int64_t bytesOfBuffer(const Type& memory) {
  const std::int64_t elements =
      std::accumulate(memory.shape.begin(), memory.shape.end(), std::int64_t{1}, std::multiplies{});
  const std::int64_t last =
      memory.encoding ? paddedOffset(paddingOf(*memory.encoding), elements - 1) : elements - 1;
  return (last + 1) * transferBits(memory) / 8;
}

LayoutCosts costsOfOp(const Operation& op, const Context& context, OpChecker& checker) {
  LayoutCosts costs;
  const bool allocates = op.name.ends_with("local_alloc");
  if (allocates && !op.outputs.empty()) {
    const Type& memory = checker.types().of(op.outputs[0]);
    (memory.layout ? costs.sharedBytes : costs.unpriced) =
        memory.layout ? bytesOfBuffer(memory) : 1;
  }
  if (allocates && op.operands.empty()) return costs;
  const std::shared_ptr<const Finding> finding = checker.check(op, context);
  if (!finding) return costs;
  if (const auto& access = finding->price.access) {
    costs.conflicts = access->wavefronts - access->leastWavefronts;
  } else if (const auto& conversion = finding->price.conversion) {
    costs = {conversion->cycles > 0 ? 1 : 0, static_cast<std::int64_t>(conversion->cycles), 0,
             conversion->sharedBytes};
  } else {
    costs.unpriced = 1;
  }
  return costs;
}

std::size_t distanceOf(const KernelCosts& a, const KernelCosts& b) {
  std::vector<std::string> different;
  std::ranges::set_symmetric_difference(a.traits, b.traits, std::back_inserter(different));
  return different.size();
}

KernelChange changeOf(const KernelCosts& before, const KernelCosts& after) {
  KernelChange change{std::max(before.kernel, after.kernel), before.file, after.file};
  std::map<SourcePlace, KernelChange::Line> lines;
  for (const auto& [place, costs] : before.lines) change.before += lines[place].before = costs;
  for (const auto& [place, costs] : after.lines) change.after += lines[place].after = costs;
  for (const auto& [place, line] : lines)
    if (line.before != line.after) change.lines.push_back({place, line.before, line.after});
  return change;
}

}  // namespace
}  // namespace ttgir

LayoutCosts& LayoutCosts::operator+=(const LayoutCosts& more) {
  return *this = {conversions + more.conversions, cycles + more.cycles, conflicts + more.conflicts,
                  sharedBytes + more.sharedBytes, unpriced + more.unpriced};
}

std::vector<KernelCosts> costsOfKernels(const Source& source, std::optional<TritonRelease> triton) {
  using namespace ttgir;
  std::vector<KernelCosts> all;
  forEachKernelDump(source, "", triton, [&](const KernelDump& dump) {
    const Contexts contexts(dump.module);
    std::map<std::string, KernelCosts> kernels;
    for (const Operation& op : dump.module.ops) {
      const Context& context = contexts.of(op);
      const std::string name = kernelOf(context);
      if (name.empty() || !dump.speaksFor(name)) continue;
      KernelCosts& kernel =
          kernels.try_emplace(name, KernelCosts{source.name(), name}).first->second;
      kernel.traits.insert(fmt::format("{} with {} warps", context.architecture, context.warps));
      for (const Token& token : op.shapedTypes) {
        const Type& type = dump.checker.types().of(token);
        kernel.traits.insert(shapeText(type.shape) + type.element);
      }
      if (isConversion(op.name) || accessesShared(op))
        kernel.lines[sourcePlaceOf(dump.module, op)] += costsOfOp(op, context, dump.checker);
    }
    for (auto& [name, kernel] : kernels) {
      if (!dump.doubt.empty()) ++kernel.lines[{}].unpriced;
      all.push_back(std::move(kernel));
    }
  });
  return all;
}

// The most alike pair up first. Variants that are alike in all traits pair up by their costs.
std::vector<KernelChange> compareCosts(const std::vector<KernelCosts>& before,
                                       const std::vector<KernelCosts>& after) {
  std::vector<std::tuple<std::size_t, bool, std::size_t, std::size_t>> pairs;
  for (std::size_t i = 0; i < before.size(); ++i)
    for (std::size_t j = 0; j < after.size(); ++j)
      if (before[i].kernel == after[j].kernel)
        pairs.emplace_back(ttgir::distanceOf(before[i], after[j]),
                           before[i].lines != after[j].lines, i, j);
  std::ranges::sort(pairs);
  std::vector<bool> pairedBefore(before.size()), pairedAfter(after.size());
  std::vector<KernelChange> changes;
  for (const auto& [distance, differ, i, j] : pairs) {
    if (pairedBefore[i] || pairedAfter[j]) continue;
    pairedBefore[i] = pairedAfter[j] = true;
    changes.push_back(ttgir::changeOf(before[i], after[j]));
  }
  for (std::size_t i = 0; i < before.size(); ++i)
    if (!pairedBefore[i]) changes.push_back(ttgir::changeOf(before[i], {}));
  for (std::size_t j = 0; j < after.size(); ++j)
    if (!pairedAfter[j]) changes.push_back(ttgir::changeOf({}, after[j]));
  std::ranges::stable_sort(changes, {}, &KernelChange::kernel);
  return changes;
}

}  // namespace layoutcheck
