// The LAYOUT argument of show, convert and banks.
#pragma once

#include <layoutcheck/encodings/cute.h>
#include <layoutcheck/encodings/encoding.h>
#include <layoutcheck/hardware/operand.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"

namespace layoutcheck::cli {

/// For --help.
inline constexpr const char* kLayoutForms =
    "a Triton attribute (#ttg...), FILE:NAME, INSTRUCTION:OPERAND or a CuTe layout";

/// The options that say how to read a LAYOUT.
struct LayoutOptions {
  std::string shape;  ///< "64x64"
  std::string arch;
  std::optional<int> lanes;
  std::string variant;
  std::string release;  ///< Of Triton.
  std::vector<std::string> includeDirs;
  int elementBits = 16;  ///< A command that has --bits sets this.

  /// Adds --shape, --arch, --lanes, --variant, --triton and -I.
  void addTo(Options& options);
  EncodingContext context() const;
};

/// What a LAYOUT names.
struct LayoutArgument {
  std::string text;
  /// Empty only for a CuTe layout or an instruction's operand that is not linear.
  std::optional<Layout> layout;
  std::string whyNotLinear;
  std::optional<Encoding> encoding;
  std::optional<CuteLayout> cute;
  std::optional<Operand> operand;
  Shape shape;  ///< Of the tensor. For CuTe, of the modes.

  /// How to read a CuTe layout as (thread, value): the tensor, if that is known, and a warp's size.
  Shape tensorShape;
  int lanes = 32;

  std::span<const Padding> padding() const;
  /// From (register, lane, warp, block). A CuTe layout is read as (thread, value) to the
  /// column-major index in the tensor. Throws Error for anything else.
  Layout distributed() const;
  /// From (offset, block), before any padding. A CuTe layout is read as coordinates to offset.
  /// Empty for one that is not a linear bijection: use `cute->at`. Throws Error for registers.
  std::optional<Layout> shared() const;
};

/// Tries a Triton attribute, FILE:NAME, INSTRUCTION:OPERAND, then a CuTe string. Throws Error.
LayoutArgument readLayoutArgument(const std::string& text, const LayoutOptions& options);

/// Reads several that describe one tensor: without --shape, one that has a shape lends it.
std::vector<LayoutArgument> readLayoutArguments(const std::vector<std::string>& texts,
                                                const LayoutOptions& options);

/// A function's value at each point of a grid, last coordinate fastest. Throws Error.
using Tabulation = std::function<std::vector<Coordinates>(const Shape&)>;

/// For FILE:NAME where a spec has something other than a layout under that name. Otherwise empty.
Tabulation readFunctionArgument(const std::string& text, const LayoutOptions& options);

}  // namespace layoutcheck::cli
