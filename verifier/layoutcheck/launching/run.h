// From what a user writes, `launch(file, args, grid, ...)`, to a launch that claims can be made of.
//
//   LaunchRequest request{.file = "copy.cu", .grid = {3, 1, 1}, .block = Extent{32, 1, 1}};
//   request.arguments = {Pointer{request.add(x)}, Pointer{request.add(y)}, 200};
//   std::shared_ptr<const Run> run = prepareLaunch(request);
#pragma once

#include <layoutcheck/launching/kernel_file.h>
#include <layoutcheck/launching/tensor.h>
#include <layoutcheck/machine/launch.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck::launching {

using machine::Extent;

/// An address within a tensor. With these, several arguments can share one buffer.
struct PointerInto {
  /// `offset` counts elements in memory. Throws Error if it is outside the tensor, or in a byte.
  PointerInto(Tensor tensor, std::int64_t offset);

  Tensor tensor;
  std::int64_t byteOffset = 0;
};

struct LaunchRequest {
  std::string file;
  /// A relative `file`, or header in `flags`, is looked for in each in turn. By default, here.
  std::vector<std::string> folders = {};

  /// A BufferId in them is one that `add` gave.
  std::vector<machine::Argument> arguments = {};
  /// Each argument's name in the source. Triton's files beside `file` then give all the rest, and
  /// `grid` counts programs, as Triton's does.
  std::optional<std::vector<std::string>> names = {};
  std::vector<Tensor> tensors = {};
  /// Those that `add(PointerInto)` gave. The kernel may take their elements for another type.
  std::vector<machine::BufferId> untyped = {};

  Extent grid = {1, 1, 1};
  std::optional<Extent> block = {};
  std::optional<Extent> cluster = {};
  std::optional<std::int64_t> sharedBytes = {};

  std::string kernel = {};              ///< May be empty if the file has only one.
  std::string arch = {};                ///< What a source is compiled for, and whose limits apply.
  std::vector<std::string> flags = {};  ///< for the compiler
  /// Asked every few milliseconds while a compiler runs. True throws Undecided.
  std::function<bool()> shouldStop = {};

  /// The same tensor always gets the same number.
  machine::BufferId add(const Tensor& tensor);
  machine::Pointer add(const PointerInto& pointer);
};

/// Nothing has run yet, and nothing in it changes.
struct Run {
  /// Its buffer i has only the name and the layout of `tensors[i]`. To execute it, see `assemble`.
  machine::Launch outline;
  std::vector<Tensor> tensors;
  std::string file;         ///< as it was found
  std::string description;  ///< "matmul, grid 2x2, block 128, 49152 bytes shared"
  std::vector<std::string> remarks;
};

/// One to three sizes. Throws Error about the `what`.
Extent extentOf(std::string_view what, std::span<const std::int64_t> sizes);

/// Finds the file, compiles it if need be, and checks the launch as a driver would. Throws Error
/// for bad input, with a location only if a file is at fault, and Undecided for what we cannot
/// read.
std::shared_ptr<const Run> prepareLaunch(LaunchRequest request, KernelCache* cache = nullptr);

/// The source's parameters, if Triton's files beside `file` tell them. Those of a Triton before 3.5
/// are known only if its source can still be found.
std::optional<std::vector<std::string>> tritonParameterNames(const std::string& file);

}  // namespace layoutcheck::launching
