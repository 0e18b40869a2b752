// Tensors, launches of compiled kernels, and the claims about them.
#include <layoutcheck/launching/claims.h>

#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>

#include <mutex>
#include <nlohmann/json.hpp>

#include "pictures/claim_picture.h"
#include "python/native/bindings.h"
#include "python/native/interruptible.h"
#include "report/results.h"

namespace layoutcheck::python {
namespace {

using launching::Tensor;
using Sizes = std::vector<std::int64_t>;

struct MappedTensor {
  Tensor tensor;
  machine::TensorMap map;
};

struct HeldRun {
  std::shared_ptr<const launching::Run> run;
};

/// From 2^63 up, an integer is given by its 64 bits.
launching::Number numberOf(nb::handle value, bool isWide) {
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  const nb::int_ integer(value);
  if (std::uint64_t bits = 0; isWide && nb::try_cast(integer, bits))
    return static_cast<std::int64_t>(bits);
  return integerOf(integer);
}

Tensor newTensor(std::string name, std::string_view type, Sizes shape, Sizes strides,
                 const std::optional<nb::list>& values, std::string_view role) {
  using tensors::Role;
  tensors::Buffer buffer{std::move(name), launching::typeNamed(type), std::move(shape),
                         std::move(strides),
                         role == "output"     ? Role::Output
                         : role == "writable" ? Role::Writable
                                              : Role::Input};
  if (!values) return launching::makeTensor(std::move(buffer));
  std::vector<launching::Number> numbers;
  for (const nb::handle value : *values)
    numbers.push_back(numberOf(value, buffer.type == tensors::Scalar::U64));
  return launching::makeTensor(std::move(buffer), numbers);
}

machine::TypedBits typedScalar(std::string_view name, nb::handle value) {
  const tensors::Scalar type = launching::typeNamed(name);
  const launching::Number number = numberOf(value, type == tensors::Scalar::U64);
  const auto* real = std::get_if<double>(&number);
  return real ? machine::TypedBits::ofFloat(type, *real)
              : machine::TypedBits::ofInteger(type, std::get<std::int64_t>(number));
}

machine::Argument argumentOf(nb::handle value, launching::LaunchRequest& request) {
  if (value.is_none()) return machine::NullPointer{};
  if (nb::isinstance<Tensor>(value)) return machine::Pointer{request.add(nb::cast<Tensor>(value))};
  if (nb::isinstance<launching::PointerInto>(value))
    return request.add(nb::cast<const launching::PointerInto&>(value));
  if (nb::isinstance<machine::TypedBits>(value)) return nb::cast<machine::TypedBits>(value);
  if (nb::isinstance<MappedTensor>(value)) {
    MappedTensor mapped = nb::cast<MappedTensor>(value);
    mapped.map.buffer = request.add(mapped.tensor);
    return mapped.map;
  }
  if (!nb::isinstance<nb::list>(value))
    return std::visit([](auto number) { return machine::Argument(number); }, numberOf(value, true));
  machine::Fields fields;
  for (const nb::handle field : value) fields.push_back(argumentOf(field, request));
  return fields;
}

HeldRun prepare(const std::filesystem::path& file,
                const std::vector<std::filesystem::path>& folders, const nb::list& arguments,
                std::optional<std::vector<std::string>> names, const Sizes& grid,
                const std::optional<Sizes>& block, std::optional<std::int64_t> shared,
                const std::optional<Sizes>& cluster, std::string kernel, std::string arch,
                std::vector<std::string> flags) {
  launching::LaunchRequest request{.file = file,
                                   .folders = {folders.begin(), folders.end()},
                                   .names = std::move(names),
                                   .grid = launching::extentOf("grid", grid),
                                   .sharedBytes = shared,
                                   .kernel = std::move(kernel),
                                   .arch = std::move(arch),
                                   .flags = std::move(flags)};
  if (block) request.block = launching::extentOf("block", *block);
  if (cluster) request.cluster = launching::extentOf("cluster", *cluster);
  for (const nb::handle argument : arguments)
    request.arguments.push_back(argumentOf(argument, request));
  return {interruptibly([&](const std::function<bool()>& shouldStop) {
    request.shouldStop = shouldStop;
    return launching::prepareLaunch(std::move(request));
  })};
}

/// `progress` is None, or is told the blocks done and their total, on the caller's thread.
template <class Claim>
Result decideLaunch(const Claim& claim, KernelOptions options, nb::handle progress) {
  using Blocks = std::pair<std::int64_t, std::int64_t>;
  std::mutex mutex;
  std::optional<Blocks> untold;
  options.progress = [&](std::int64_t done, std::int64_t total) {
    const std::lock_guard lock(mutex);
    untold = {done, total};
  };
  const auto tell = [&] {
    std::unique_lock lock(mutex);
    const std::optional<Blocks> blocks = std::exchange(untold, std::nullopt);
    lock.unlock();
    if (blocks && !progress.is_none()) progress(blocks->first, blocks->second);
  };
  return interruptibly(
      [&](const std::function<bool()>& shouldStop) {
        options.shouldStop = shouldStop;
        return claim(options);
      },
      tell);
}

KernelOptions kernelOptions(double timeout, int jobs, bool countAccesses) {
  return {.jobs = threadCount(jobs),
          .timeoutSeconds = secondsAllowed(timeout),
          .countAccesses = countAccesses};
}

void place(Result& result, std::string file, int line, std::string name) {
  result.location = {std::move(file), line};
  result.name = std::move(name);
}

/// Only the prover can give a result the verdict `proved` or `refuted`.
void setVerdict(Result& result, std::string_view verdict) {
  result.verdict = verdict == toString(Verdict::Error) ? Verdict::Error : Verdict::Unknown;
  result.engine.clear();
  std::erase_if(result.details, [](const Binding& detail) { return detail.name == "fault"; });
}

std::string drawResult(Result shown, std::string file, int line, std::string name,
                       std::string_view format) {
  place(shown, std::move(file), line, std::move(name));
  return report::draw(report::figuresOfClaim(shown, {}), format);
}

}  // namespace

void bindKernels(nb::module_& module) {
  nb::class_<Tensor>(module, "Buffer")
      .def_prop_rw(
          "name", [](const Tensor& self) { return self.buffer().name; },
          [](Tensor& self, std::string name) { (*self.buffers)[self.id].name = std::move(name); })
      .def_prop_ro("type", [](const Tensor& self) { return nameOf(self.buffer().type); })
      .def_prop_ro("shape", [](const Tensor& self) { return self.buffer().shape; })
      .def("formula", &launching::valueOf);
  module.def("new_buffer", &newTensor, "name"_a, "type"_a, "shape"_a, "strides"_a,
             "values"_a.none(), "role"_a);

  nb::class_<MappedTensor>(module, "TensorMap")
      .def("__init__", [](MappedTensor* self, const Tensor& tensor, Sizes box, std::int64_t swizzle,
                          std::int64_t atom, bool padded, bool nibbles) {
        if (!std::in_range<int>(swizzle) || !std::in_range<int>(atom))
          throw Error(fmt::format("no swizzle has {} bytes in atoms of {}", swizzle, atom));
        const machine::TensorMap map{
            0, std::move(box), static_cast<int>(swizzle), static_cast<int>(atom), padded, nibbles};
        machine::checkTensorMap(map, tensor.buffer());
        new (self) MappedTensor{tensor, map};
      });
  nb::class_<launching::PointerInto>(module, "Pointer").def(nb::init<Tensor, std::int64_t>());
  nb::class_<machine::TypedBits>(module, "Scalar", "A number with a type of its own.")
      .def("__init__", [](machine::TypedBits* self, std::string_view type, nb::handle value) {
        new (self) machine::TypedBits(typedScalar(type, value));
      });

  nb::class_<Result>(module, "LaunchResult")
      .def(nb::init<>())
      .def_prop_rw(
          "verdict", [](const Result& self) { return toString(self.verdict); }, &setVerdict)
      .def_prop_rw(
          "message", [](const Result& self) { return asText(self.message); },
          [](Result& self, std::string message) { self.message = std::move(message); })
      .def("place", &place)
      .def("add_remark",
           [](Result& self, std::string remark) { self.remarks.push_back(std::move(remark)); })
      .def("add_detail",
           [](Result& self, std::string key, std::string text) {
             self.details.push_back({std::move(key), std::move(text)});
           })
      .def("json", [](const Result& self) { return report::jsonText(report::resultJson(self)); })
      .def("draw", &drawResult);
  nb::class_<HeldRun>(module, "Launch")
      .def_prop_ro("description", [](const HeldRun& self) { return asText(self.run->description); })
      .def("result", [](const HeldRun& self,
                        const Tensor& tensor) { return launching::resultOf(self.run, tensor); })
      .def(
          "safe",
          [](const HeldRun& self, bool countAccesses, double timeout, int jobs,
             nb::handle progress) {
            return decideLaunch(
                [&](const KernelOptions& options) { return launching::safe(*self.run, options); },
                kernelOptions(timeout, jobs, countAccesses), progress);
          },
          "count_accesses"_a, "timeout"_a, "jobs"_a, "progress"_a.none())
      .def(
          "computes",
          [](const HeldRun& self, const Tensor& tensor, const tensors::Expression& value,
             double timeout, int jobs, nb::handle progress) {
            return decideLaunch(
                [&](const KernelOptions& options) {
                  return launching::computes(*self.run, tensor, value, options);
                },
                kernelOptions(timeout, jobs, false), progress);
          },
          "buffer"_a, "value"_a, "timeout"_a, "jobs"_a, "progress"_a.none())
      .def(
          "preserves",
          [](const HeldRun& self, const std::optional<std::filesystem::path>& source,
             double timeout, int jobs, nb::handle progress) {
            const auto named = source ? std::optional(source->string()) : std::nullopt;
            return decideLaunch(
                [&](const KernelOptions& options) {
                  return launching::preserves(*self.run, named, options);
                },
                kernelOptions(timeout, jobs, false), progress);
          },
          "source"_a.none(), "timeout"_a, "jobs"_a, "progress"_a.none());
  module.def("prepare_launch", &prepare, "file"_a, "folders"_a, "arguments"_a, "names"_a.none(),
             "grid"_a, "block"_a.none(), "shared"_a.none(), "cluster"_a.none(), "kernel"_a,
             "arch"_a, "flags"_a);
}

}  // namespace layoutcheck::python
