// The LAYOUT argument of show, convert, banks and sectors.
#pragma once

#include <layoutcheck/encodings/any_layout.h>
#include <layoutcheck/spec/spec.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/triton_option.h"

namespace layoutcheck::cli {

/// For --help.
inline constexpr const char* kLayoutForms =
    "a Triton attribute (#ttg...), FILE:NAME, INSTRUCTION:OPERAND, or what CuTe, Gluon, TileLang "
    "or IREE prints";

/// The options that say how to read a LAYOUT.
struct LayoutOptions {
  std::string shape;  ///< "64x64"
  std::string arch;
  std::optional<int> lanes;
  std::string variant;
  TritonOption triton;
  std::vector<std::string> includeDirs;
  std::optional<int> elementBits;  ///< A command that has --bits sets this.
  /// Whether a layout in registers may be smaller than memory, and so each keeps its own shape.
  bool repeatsOverMemory = false;

  /// Adds --shape, --arch, --lanes, --variant, --triton and -I.
  void addTo(Options& options);
  EncodingContext context() const;
  SpecOptions ofSpecs() const;
};

/// What the LAYOUTs of one command name. A CuTe layout stands for memory until it is asked for as
/// threads.
struct LayoutArguments {
  std::vector<AnyLayout> layouts;
  Shape tensor;  ///< From --shape, or from a layout that has one. Empty if none says it.
  int lanes = 32;

  /// A CuTe layout, read as (thread, value) to the column-major index in the tensor.
  AnyLayout asThreads(const AnyLayout& cute) const;
  /// One that has bases for (register, lane, warp, block). Throws Error for anything else.
  AnyLayout distributed(std::size_t index) const;
  /// The same, but it need not be linear.
  AnyLayout inRegisters(std::size_t index) const;
};

/// Reads each as a Triton attribute, FILE:NAME, INSTRUCTION:OPERAND, or else a CuTe string. They
/// describe one tensor: without --shape, one that has a shape lends it. Throws Error.
LayoutArguments readLayoutArguments(const std::vector<std::string>& texts,
                                    const LayoutOptions& options);

/// A function's value at each point of a grid, last coordinate fastest. Throws Error.
using Tabulation = std::function<std::vector<Coordinates>(const Shape&)>;

/// Its values over a tile, as offsets.
OffsetFunction tabulatedOffsets(const Tabulation& function, const Shape& shape);

/// For FILE:NAME where a spec has something other than a layout under that name. Otherwise empty.
Tabulation readFunctionArgument(const std::string& text, const LayoutOptions& options);

}  // namespace layoutcheck::cli
