#include <layoutcheck/launching/triton/arguments.h>

#include <layoutcheck/launching/triton/assumptions.h>
#include <layoutcheck/support/suggest.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

namespace layoutcheck::launching::triton {
namespace {

using machine::Argument;
using Arguments = std::vector<Argument>;
using Parameters = std::span<const Parameter>;

/// The pointers that Triton appends, as far as its release has them.
constexpr const char* kScratchNames[] = {"global_scratch", "profile_scratch"};

/// Triton compiles these in, and the code then has no parameter for them.
bool mayBeCompiledIn(const Argument& argument) {
  const auto* integer = std::get_if<std::int64_t>(&argument);
  return (integer && *integer == 1) || std::holds_alternative<machine::NullPointer>(argument);
}

/// Triton has no types of 4 bits, and counts their bytes.
int elementsPerByte(const tensors::Buffer& buffer) {
  return program::bitsOf(buffer.type) == 4 ? 2 : 1;
}

void flattenInto(Arguments& flat, const Argument& argument) {
  const auto* tuple = std::get_if<machine::Fields>(&argument);
  if (tuple == nullptr) return flat.push_back(argument);
  for (const Argument& item : *tuple) flattenInto(flat, item);
}

/// Turns the source's arguments into those of the code, a few parameters at a time.
class Expansion {
 public:
  Expansion(const Files& files, const tensors::Buffers& buffers)
      : files_(files), buffers_(buffers) {}

  /// False if the values do not make up the parameters, or do so in several ways.
  bool add(const Arguments& values, Parameters parameters) {
    if (tryToAdd(values, parameters)) return true;
    Arguments fewer = values;
    const std::size_t candidates = std::erase_if(fewer, mayBeCompiledIn);
    if (tryToAdd(fewer, parameters)) return true;
    const std::optional<Arguments> some = onlyFittingChoice(values, candidates, parameters);
    return some && tryToAdd(*some, parameters);
  }

  Arguments take() { return std::move(expanded_); }

 private:
  /// A True, or a 1 under `do_not_specialize`, stays a parameter. Only the types tell which did.
  std::optional<Arguments> onlyFittingChoice(const Arguments& values, std::size_t candidates,
                                             Parameters parameters) {
    constexpr std::size_t kMostCandidates = 12;
    const std::size_t start = expanded_.size();
    // Choices that leave the other values in the same places are alike.
    std::map<std::vector<bool>, Arguments> choices;
    for (unsigned kept = 1; candidates <= kMostCandidates && kept < 1U << candidates; ++kept) {
      Arguments chosen;
      std::vector<bool> places;
      unsigned rest = kept;
      for (const Argument& value : values) {
        if (mayBeCompiledIn(value) && std::exchange(rest, rest >> 1) % 2 == 0) continue;
        chosen.push_back(value);
        places.push_back(mayBeCompiledIn(value));
      }
      bool fits = tryToAdd(chosen, parameters);
      for (std::size_t i = 0; fits && i < parameters.size(); ++i)
        fits = !brokenAssumption(parameters[i], expanded_[start + i], buffers_);
      expanded_.resize(start);
      if (fits) choices.emplace(std::move(places), std::move(chosen));
    }
    return choices.size() == 1 ? std::optional(choices.begin()->second) : std::nullopt;
  }

  bool tryToAdd(const Arguments& values, Parameters parameters) {
    const std::size_t start = expanded_.size();
    std::size_t used = 0;
    for (; used < values.size() && expanded_.size() - start < parameters.size(); ++used) {
      const Parameters rest = parameters.subspan(expanded_.size() - start);
      const std::size_t later = values.size() - used - 1;
      if (later >= rest.size()) break;
      addOne(values[used], rest.first(rest.size() - later));
    }
    if (used == values.size() && expanded_.size() - start == parameters.size()) return true;
    expanded_.resize(start);
    return false;
  }

  /// `room` are the parameters that this value may take.
  void addOne(const Argument& value, Parameters room) {
    const auto* pointer = std::get_if<machine::Pointer>(&value);
    const auto* map = std::get_if<machine::TensorMap>(&value);
    if (pointer == nullptr && map == nullptr) return expanded_.push_back(value);
    const machine::BufferId id = pointer ? pointer->buffer : map->buffer;
    if (id >= buffers_.size()) return expanded_.push_back(value);
    const tensors::Buffer& buffer = buffers_[id];
    if (isDescriptor(room[0])) {
      expanded_.emplace_back(mapOf(id, map));
      addShapeAndStrides(buffer);
    } else if (const std::optional<std::size_t> flags =
                   flagsOfPlainDescriptor(room, buffer.shape.size())) {
      expanded_.emplace_back(machine::Pointer{id});
      addShapeAndStrides(buffer);
      expanded_.insert(expanded_.end(), *flags, Argument(0));
      addShapeAndStrides(buffer);
    } else {
      expanded_.push_back(value);
    }
  }

  void addShapeAndStrides(const tensors::Buffer& buffer) {
    if (buffer.shape.empty() || (buffer.strides.back() != 1 && buffer.shape.back() > 1))
      throw Error(
          fmt::format("a descriptor needs a last stride of 1, which {} lacks", buffer.name));
    expanded_.insert(expanded_.end(), buffer.shape.begin(), buffer.shape.end() - 1);
    expanded_.emplace_back(buffer.shape.back() / elementsPerByte(buffer));
    for (const std::int64_t stride : std::span(buffer.strides).first(buffer.strides.size() - 1))
      expanded_.emplace_back(stride / elementsPerByte(buffer));
    expanded_.emplace_back(buffer.strides.back());
  }

  /// Without TMA a descriptor is a pointer, its shape and strides, up to two flags by the release,
  /// and its shape and strides again. The flags ask for NaN as padding, and for rounding to tf32.
  static std::optional<std::size_t> flagsOfPlainDescriptor(Parameters room, std::size_t rank) {
    std::size_t at = 1;
    const auto skip = [&](const char* type, std::size_t most) {
      const std::size_t start = at;
      while (at < room.size() && at - start < most && room[at].type == type) ++at;
      return at - start;
    };
    if (rank == 0 || !isPointer(room[0]) || skip("i64", 2 * rank) != 2 * rank) return std::nullopt;
    const std::size_t flags = skip("i1", 2);
    if (skip("i32", rank) != rank || skip("i64", rank) != rank) return std::nullopt;
    return flags;
  }

  machine::TensorMap mapOf(machine::BufferId id, const machine::TensorMap* given) const {
    const std::size_t index = std::ranges::count_if(
        Parameters(files_.signature->parameters).first(expanded_.size()), isDescriptor);
    const std::string& name = buffers_[id].name;
    if (!files_.metadata || index >= files_.metadata->descriptors.size()) {
      if (given) return *given;
      throw Error(
          fmt::format("the box of {}'s descriptor is in Triton's .json, which is not beside "
                      "the file. Put it there, or give a tensor_map",
                      name));
    }
    Descriptor descriptor = files_.metadata->descriptors[index];
    if (!descriptor.box.empty()) descriptor.box.back() *= elementsPerByte(buffers_[id]);
    if (!descriptor.modelled)
      throw Undecided{
          fmt::format("{} needs a descriptor that is im2col, or swizzled in atoms, "
                      "which is not modelled",
                      name)};
    if (given && (given->box != descriptor.box || given->swizzleBytes != descriptor.swizzleBytes ||
                  given->padded != descriptor.padded || given->nibbles))
      throw Error(
          fmt::format("the code needs a map of {} with the box {} and a swizzle of {}. Give "
                      "the tensor itself, and that map is made",
                      name, fmt::join(descriptor.box, "x"), descriptor.swizzleBytes));
    return {.buffer = id,
            .box = descriptor.box,
            .swizzleBytes = descriptor.swizzleBytes,
            .padded = descriptor.padded};
  }

  const Files& files_;
  const tensors::Buffers& buffers_;
  Arguments expanded_;
};

std::string nameAt(const Signature& signature, std::size_t index) {
  const std::string& name = signature.parameters[index].name;
  return name.empty() ? fmt::format("arg{}", index) : name;
}

std::string typesOf(Parameters parameters) {
  std::vector<std::string> types;
  for (const Parameter& parameter : parameters) types.push_back(parameter.type);
  return fmt::format("({})", fmt::join(types, ", "));
}

/// The request's value for each of the source's names, with tuples flattened.
std::vector<Arguments> valuesInOrder(const LaunchRequest& request,
                                     const std::vector<std::string>& wanted) {
  const std::vector<std::string>& given = *request.names;
  const std::string all = fmt::format(".\nIts parameters are {}", fmt::join(wanted, ", "));
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (std::ranges::count(wanted, given[i]) > 0 || mayBeCompiledIn(request.arguments[i])) continue;
    const std::string near = didYouMean(given[i], wanted);
    throw Error(fmt::format("the compiled kernel has no parameter '{}'{}{}", given[i],
                            !near.empty() ? near.substr(0, near.size() - 1)
                                          : "; a constexpr, and an argument that was 1 or None, "
                                            "is compiled in and cannot be given",
                            all));
  }
  std::vector<Arguments> values;
  for (const std::string& name : wanted) {
    const auto found = std::ranges::find(given, name);
    if (found == given.end())
      throw Error(fmt::format("the launch does not give '{}'{}", name, all));
    flattenInto(values.emplace_back(), request.arguments[found - given.begin()]);
  }
  return values;
}

/// "arg0", "arg1" and so on, which serve where the parameters have no names.
bool areNumbered(const std::vector<std::string>& names) {
  for (std::size_t i = 0; i < names.size(); ++i)
    if (names[i] != fmt::format("arg{}", i)) return false;
  return !names.empty();
}

Arguments expandByName(const LaunchRequest& request, const Files& files,
                       const tensors::Buffers& buffers) {
  const Signature& signature = *files.signature;
  const bool numbered = areNumbered(*request.names) && !signature.parameters.empty() &&
                        signature.parameters[0].name.empty();
  if (!signature.sourceNames && !numbered)
    throw Error(
        fmt::format("{} has no names, as before Triton 3.5, and the Python source that it "
                    "points to is not there or beside it. Put that beside it, or give all "
                    "arguments in order, as a tuple",
                    signature.file));
  const std::vector<std::string>& names = numbered ? *request.names : *signature.sourceNames;
  const std::vector<Arguments> values = valuesInOrder(request, names);
  Expansion expansion(files, buffers);
  Parameters rest = signature.parameters;
  if (!rest.empty() && rest[0].name.empty()) {
    Arguments all;
    for (const Arguments& each : values) all.insert(all.end(), each.begin(), each.end());
    if (!expansion.add(all, rest))
      throw Error(
          fmt::format("the arguments {} do not make up the parameters {}. Any that was 1 "
                      "or None when Triton compiled the kernel must be so here",
                      fmt::join(names, ", "), typesOf(rest)));
    return expansion.take();
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto isOther = [&](const Parameter& each) { return each.sourceName() != names[i]; };
    const Parameters own = rest.first(std::ranges::find_if(rest, isOther) - rest.begin());
    if (!expansion.add(values[i], own))
      throw Error(fmt::format("what is given for '{}' does not make up its parameters {}", names[i],
                              typesOf(own)));
    rest = rest.subspan(own.size());
  }
  return expansion.take();
}

/// The code takes an f16 as two plain bytes.
void giveFloatsTheirTypes(Arguments& arguments, Parameters parameters) {
  for (std::size_t i = 0; i < std::min(arguments.size(), parameters.size()); ++i) {
    const std::optional<program::Scalar> type = floatTypeOf(parameters[i]);
    if (!type) continue;
    if (const auto* real = std::get_if<double>(&arguments[i]))
      arguments[i] = machine::TypedBits::ofFloat(*type, *real);
    else if (const auto* integer = std::get_if<std::int64_t>(&arguments[i]))
      arguments[i] = machine::TypedBits::ofInteger(*type, *integer);
  }
}

void applyMetadata(LaunchRequest& request, const Metadata& metadata) {
  const auto settle = [&](const char* what, std::optional<Extent>& given, const Extent& needed) {
    if (given && *given != needed)
      throw Error(fmt::format("the kernel needs a {} of {}, as {} says, not {}", what,
                              machine::toString(needed), metadata.file, machine::toString(*given)));
    given = needed;
  };
  settle("block", request.block, {metadata.threads, 1, 1});
  settle("cluster", request.cluster, metadata.cluster);
  request.sharedBytes = request.sharedBytes.value_or(metadata.sharedBytes);
  if (*request.sharedBytes < metadata.sharedBytes)
    throw Error(
        fmt::format("the kernel needs {} bytes of shared memory, as {} says, and the launch has {}",
                    metadata.sharedBytes, metadata.file, *request.sharedBytes));
}

void countBlocksNotPrograms(LaunchRequest& request, const program::Kernel& kernel) {
  const Extent cluster = request.cluster.value_or(kernel.requiredCluster.value_or(Extent{1, 1, 1}));
  // Sizes out of range are left as they are, to be refused by name.
  for (int d = 0; d < 3; ++d) {
    if (request.grid[d] > 0 && request.grid[d] <= INT32_MAX && cluster[d] > 0 &&
        cluster[d] <= INT32_MAX)
      request.grid[d] *= cluster[d];
  }
}

void appendScratch(LaunchRequest& request, const Files& files, std::size_t count,
                   tensors::Buffers& buffers) {
  const std::size_t first = request.arguments.size();
  request.arguments.insert(request.arguments.end(), count, machine::NullPointer{});
  if (count == 0 || !files.metadata || files.metadata->scratchBytes == 0) return;
  const auto [x, y, z] = request.grid;
  const Tensor scratch = makeTensor({.name = kScratchNames[0],
                                     .type = program::Scalar::U8,
                                     .shape = {z, y, x, files.metadata->scratchBytes},
                                     .role = tensors::Role::Output});
  buffers.add(scratch.buffer());
  request.arguments[first] = machine::Pointer{request.add(scratch)};
}

}  // namespace

std::vector<std::string> complete(LaunchRequest& request, const Files& files,
                                  program::Kernel& kernel, tensors::Buffers& buffers) {
  if (files.metadata) applyMetadata(request, *files.metadata);
  if (!files.signature) return {};
  const Signature& signature = *files.signature;
  const std::size_t own = signature.parameters.size();
  if (own > kernel.parameters.size() || kernel.parameters.size() - own > std::size(kScratchNames)) {
    if (!request.names) return {};
    throw Error(fmt::format(
        "{} has {} parameters, which does not fit the code beside it.\nThe signature is {}",
        signature.file, own, kernel.signature()));
  }
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    program::Parameter& parameter = kernel.parameters[i];
    parameter.name = i < own ? nameAt(signature, i) : kScratchNames[i - own];
    parameter.pointer |= !parameter.aggregate && (i >= own || isPointer(signature.parameters[i]));
  }
  if (request.names) {
    request.arguments = expandByName(request, files, buffers);
    countBlocksNotPrograms(request, kernel);
    appendScratch(request, files, kernel.parameters.size() - own, buffers);
  }
  if (request.arguments.size() != kernel.parameters.size()) return {};
  giveFloatsTheirTypes(request.arguments, signature.parameters);

  std::vector<std::string> remarks;
  for (std::size_t i = 0; i < own; ++i) {
    const auto broken =
        brokenAssumption(signature.parameters[i], request.arguments[i], buffers, request.untyped);
    if (!broken) continue;
    remarks.push_back(fmt::format("Triton would not run this code with such a value of '{}': {}",
                                  nameAt(signature, i), *broken));
    if (request.names) throw Error(remarks.back() + ".\nThe signature is " + kernel.signature());
  }
  return remarks;
}

}  // namespace layoutcheck::launching::triton
