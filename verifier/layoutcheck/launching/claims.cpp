#include <layoutcheck/launching/claims.h>

#include <layoutcheck/claims/source.h>
#include <layoutcheck/launching/detail/assembly.h>
#include <layoutcheck/launching/detail/source_files.h>
#include <layoutcheck/launching/detail/source_lines.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::launching {
namespace {

std::string nameOfTensor(const Tensor& tensor) {
  return tensor.buffer().name.empty() ? "this tensor" : tensor.buffer().name;
}

/// A tensor also stands for what an earlier launch left in it, if the launch was given just that.
std::size_t slotOf(const Run& run, const Tensor& tensor) {
  if (const auto same = std::ranges::find(run.tensors, tensor); same != run.tensors.end())
    return same - run.tensors.begin();
  const auto isLater = [&](const Tensor& given) {
    return !tensor.after && given.buffers == tensor.buffers && given.id == tensor.id;
  };
  if (std::ranges::count_if(run.tensors, isLater) != 1)
    throw Error(fmt::format("{} is no argument of this launch of {}", nameOfTensor(tensor),
                            run.outline.kernel.name));
  return std::ranges::find_if(run.tensors, isLater) - run.tensors.begin();
}

std::size_t writableSlotOf(const Run& run, const Tensor& tensor) {
  const std::size_t slot = slotOf(run, tensor);
  if ((*run.outline.buffers)[slot].role == tensors::Role::Input)
    throw Error(
        fmt::format("the launch cannot write {}; make it an output(), or give it writable=True",
                    nameOfTensor(tensor)));
  return slot;
}

FaultyElements faultyElementsOf(const KernelVerdict& verdict, const tensors::Buffer& buffer) {
  FaultyElements elements{buffer.name, buffer.shape, verdict.wrongElements};
  const auto coordinates = buffer.coordinatesAt(verdict.element->offset);
  if (!elements.indices.empty() || !coordinates) return elements;
  std::int64_t index = 0;
  for (std::size_t d = 0; d < buffer.shape.size(); ++d)
    index = index * buffer.shape[d] + (*coordinates)[d];
  elements.indices = {index};
  return elements;
}

Result reported(const KernelVerdict& verdict, const Run& run, const Assembly& assembly) {
  Result result{.verdict = verdict.verdict, .message = verdict.message, .remarks = run.remarks};
  if (verdict.verdict != Verdict::Unknown) result.engine = "execution";
  if (!verdict.fault.empty()) result.details.push_back({"fault", verdict.fault});
  result.details.push_back({"launch", run.description});
  SourceLines lines(run.file);
  for (const program::Site& site : verdict.sites) result.sites.push_back(lines.resolve(site));
  for (const machine::Note& remark : verdict.remarks) {
    const Location place = remark.site ? lines.resolve(*remark.site).location : Location{};
    result.remarks.push_back(place.known()
                                 ? fmt::format("{}:{}: {}", place.file, place.line, remark.message)
                                 : remark.message);
  }
  // A launch that ended early has counted only a part.
  for (const machine::AccessCost& each : verdict.accesses) {
    if (verdict.verdict == Verdict::Proved)
      result.accesses.push_back(
          {lines.resolve(each.site), each.space, each.requests, each.cost, each.least});
  }
  if (verdict.verdict == Verdict::Proved) result.sharedBuffers = verdict.sharedBuffers;
  if (verdict.element)
    result.elements = faultyElementsOf(verdict, assembly.buffers()[verdict.element->buffer]);
  return result;
}

}  // namespace

Result safe(const Run& run, const KernelOptions& options) {
  Assembly assembly;
  return reported(layoutcheck::safe(assembly.add(run), options), run, assembly);
}

Result computes(const Run& run, const Tensor& tensor, const tensors::Expression& value,
                const KernelOptions& options) {
  Assembly assembly;
  const machine::Launch& launch = assembly.add(run);
  const machine::BufferId buffer = assembly.add(run, writableSlotOf(run, tensor));
  return reported(layoutcheck::computes(launch, buffer, assembly.add(value), options), run,
                  assembly);
}

Result preserves(const Run& run, const std::optional<std::string>& source,
                 const KernelOptions& options, const std::vector<std::string>& folders) {
  const SourceFiles files = readSourceFiles(run.file, source, folders);
  Assembly assembly;
  SourceVerdict verdict = layoutcheck::preserves(assembly.add(run), files.source, options,
                                                 files.saved ? &*files.saved : nullptr);
  // The run's remarks are about arguments that Triton would not give this code.
  if (verdict.blame == "compiler" && !run.remarks.empty()) {
    verdict.blame = "either";
    verdict.message = "The launch breaks what the compiler was told to assume." +
                      verdict.message.substr(verdict.message.find('\n'));
  }
  Result result = reported(verdict, run, assembly);
  if (!verdict.blame.empty()) result.details.push_back({"blame", verdict.blame});
  if (!verdict.pass.empty()) result.details.push_back({"pass.to_blame", verdict.pass});
  if (verdict.provedBlocks) result.details.push_back({"blocks_proved", *verdict.provedBlocks});
  if (const auto grid = verdict.smallerGrid)
    result.details.push_back({"smaller_grid", std::vector(grid->begin(), grid->end())});
  return result;
}

Tensor resultOf(const std::shared_ptr<const Run>& run, const Tensor& tensor) {
  return {tensor.buffers, tensor.id, run, writableSlotOf(*run, tensor)};
}

machine::Launch assemble(const Run& run) { return Assembly().add(run); }

}  // namespace layoutcheck::launching
