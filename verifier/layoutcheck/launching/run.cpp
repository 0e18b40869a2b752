#include <layoutcheck/launching/run.h>

#include <layoutcheck/launching/detail/hip_source.h>
#include <layoutcheck/launching/triton/arguments.h>
#include <layoutcheck/program/ptx.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

namespace layoutcheck::launching {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> findInFolders(const std::string& name,
                                         const std::vector<std::string>& folders) {
  for (const std::string& folder : folders.empty() ? std::vector<std::string>{""} : folders) {
    fs::path path = fs::path(folder) / name;
    if (std::error_code absent; fs::exists(path, absent)) return path;
  }
  return std::nullopt;
}

std::string findKernelFile(const LaunchRequest& request) {
  if (request.file.empty()) throw Error("the launch names no file");
  if (auto path = findInFolders(request.file, request.folders)) return *path;
  std::vector<std::string> folders;
  for (const std::string& folder : request.folders)
    folders.push_back(folder.empty() ? "." : folder);
  const bool searched = !folders.empty() && fs::path(request.file).is_relative();
  throw Error(fmt::format("there is no file '{}'{}", request.file,
                          searched ? fmt::format(" in {}", fmt::join(folders, ", ")) : ""));
}

/// So that a spec means the same from any working folder.
std::vector<std::string> withHeadersFound(const LaunchRequest& request) {
  std::vector<std::string> flags = request.flags;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const bool follows = i > 0 && takesPathNext(request.flags[i - 1]);
    if (!follows && (!flags[i].starts_with("-I") || flags[i].size() == 2)) continue;
    const std::size_t start = follows ? 0 : 2;
    if (const auto path = findInFolders(flags[i].substr(start), request.folders))
      flags[i] = flags[i].substr(0, start) + *path;
  }
  return flags;
}

/// For code whose parameters have the source's names, as code that is written by hand has.
void orderByDeclaredNames(LaunchRequest& request, const program::Kernel& kernel) {
  const std::vector<std::string>& names = *request.names;
  std::vector<machine::Argument> ordered;
  for (const program::Parameter& parameter : kernel.parameters) {
    if (const auto given = std::ranges::find(names, parameter.name); given != names.end())
      ordered.push_back(request.arguments[given - names.begin()]);
  }
  if (ordered.size() != kernel.parameters.size() || ordered.size() != names.size())
    throw Error(fmt::format(
        "arguments by name need Triton's .ttir beside the file, or the names that the file itself "
        "declares. Give them all in order, as a tuple.\nThe signature is {}",
        kernel.signature()));
  request.arguments = std::move(ordered);
}

/// A tensor that has no name takes that of its argument.
void nameBuffersOf(const machine::Argument& argument, const std::string& name,
                   tensors::Buffers& buffers) {
  const auto offer = [&](machine::BufferId id) {
    if (id < buffers.size() && buffers[id].name.empty()) buffers[id].name = name;
  };
  if (const auto* pointer = std::get_if<machine::Pointer>(&argument)) offer(pointer->buffer);
  if (const auto* map = std::get_if<machine::TensorMap>(&argument)) offer(map->buffer);
  if (const auto* fields = std::get_if<machine::Fields>(&argument)) {
    for (std::size_t i = 0; i < fields->size(); ++i)
      nameBuffersOf((*fields)[i], fmt::format("{}_{}", name, i), buffers);
  }
}

std::shared_ptr<tensors::Buffers> outlinesOf(const LaunchRequest& request) {
  auto buffers = std::make_shared<tensors::Buffers>();
  for (const Tensor& tensor : request.tensors) {
    const tensors::Buffer& whole = tensor.buffer();
    buffers->add({whole.name, whole.type, whole.shape, whole.strides,
                  tensor.after ? tensors::Role::Writable : whole.role});
  }
  for (std::size_t i = 0; i < request.arguments.size(); ++i)
    nameBuffersOf(request.arguments[i],
                  request.names ? (*request.names)[i] : fmt::format("arg{}", i), *buffers);
  return buffers;
}

std::string describeLaunch(const machine::Launch& launch, const machine::BoundArguments& bound) {
  std::string text = fmt::format("{}, grid {}, block {}", program::plainName(launch.kernel.name),
                                 machine::toString(launch.grid), machine::toString(bound.block));
  if (bound.cluster != Extent{1, 1, 1}) text += ", cluster " + machine::toString(bound.cluster);
  if (bound.sharedBytes > 0) text += fmt::format(", shared {}", bound.sharedBytes);
  return text;
}

}  // namespace

PointerInto::PointerInto(Tensor whole, std::int64_t offset) : tensor(std::move(whole)) {
  const tensors::Buffer& buffer = tensor.buffer();
  if (offset < 0 || offset > buffer.extent())
    throw Error(fmt::format("a pointer into this tensor has an offset from 0 to {}, not {}",
                            buffer.extent(), offset));
  const std::int64_t bits = offset * program::bitsOf(buffer.type);
  if (bits % 8 != 0)
    throw Error(fmt::format("offset {} of {} does not start a byte", offset, nameOf(buffer.type)));
  byteOffset = bits / 8;
}

machine::Pointer LaunchRequest::add(const PointerInto& pointer) {
  return {untyped.emplace_back(add(pointer.tensor)), pointer.byteOffset};
}

machine::BufferId LaunchRequest::add(const Tensor& tensor) {
  const auto id =
      static_cast<machine::BufferId>(std::ranges::find(tensors, tensor) - tensors.begin());
  if (id == tensors.size()) tensors.push_back(tensor);
  return id;
}

Extent extentOf(std::string_view what, std::span<const std::int64_t> sizes) {
  if (sizes.empty() || sizes.size() > 3)
    throw Error(fmt::format("a {} has 1 to 3 sizes, not {}", what, sizes.size()));
  Extent extent{1, 1, 1};
  std::ranges::copy(sizes, extent.begin());
  return extent;
}

std::shared_ptr<const Run> prepareLaunch(LaunchRequest request, KernelCache* cache) {
  if (request.names && request.names->size() != request.arguments.size())
    throw Error("a launch needs a name for each argument, or for none");
  Run run{.file = findKernelFile(request)};
  const KernelFile file{run.file, request.kernel, request.arch, withHeadersFound(request)};
  program::Kernel kernel =
      cache ? cache->read(file, request.shouldStop) : readKernel(file, request.shouldStop);

  const std::shared_ptr<tensors::Buffers> buffers = outlinesOf(request);
  const triton::Files beside = triton::readFilesBeside(run.file, kernel.name);
  if (request.names && !beside.signature) orderByDeclaredNames(request, kernel);
  run.remarks = triton::complete(request, beside, kernel, *buffers);
  if (hasExtension(run.file, ".hip") && kernel.code && usesBuiltinHipHeaders(*kernel.code))
    run.remarks.emplace_back(
        "The source was compiled against layout-check's own subset of HIP's headers, not ROCm's.");

  run.outline = {std::move(kernel), buffers,         std::move(request.arguments), request.grid,
                 request.block,     request.cluster, request.sharedBytes};
  run.outline.replicatesElements = beside.signature || beside.metadata;
  run.tensors = std::move(request.tensors);
  try {
    run.description = describeLaunch(run.outline, machine::bindArguments(run.outline));
  } catch (const Error& error) {
    // The call is at fault, and not the kernel.
    throw Error(error.message());
  }
  return std::make_shared<const Run>(std::move(run));
}

std::optional<std::vector<std::string>> tritonParameterNames(const std::string& file) {
  const triton::Files beside = triton::readFilesBeside(file, "");
  if (!beside.signature || !beside.signature->sourceNames) return std::nullopt;
  return beside.signature->sourceNames;
}

}  // namespace layoutcheck::launching
