// Encodings as the MLIR attributes that Triton 3.1 to 3.9 print.
//
//   Encoding rows = parseEncoding("#ttg.slice<{dim = 1, parent = #ttg.blocked<{...}>}>");
//   toString(rows, {.minor = 1}); // "#triton_gpu.slice<{dim = 1, parent = ..."
#pragma once

#include <layoutcheck/encodings/encoding.h>

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace layoutcheck {

/// Ties an attribute to the file around it. Offsets count bytes from the start of the attribute's
/// text, and either function may be left out.
struct AttributeScope {
  /// What `#name` stands for. It reports undefined and circular aliases itself, by throwing.
  std::function<Encoding(std::string_view name, std::size_t offset)> resolve;
  /// Called only to report an error.
  std::function<Location(std::size_t offset)> locate;
};

/// Reads all of `text`. Throws UnknownEncoding for a well-formed attribute whose name or field is
/// not known, and Error for one that is malformed or impossible.
Encoding parseEncoding(std::string_view text, const AttributeScope& scope = {});

/// On one line, parents inlined, as Triton 3.6 prints it, or else the nearest release that can.
std::string toString(const Encoding& encoding);
/// As `release` prints it. Throws Error if that release has no such encoding.
std::string toString(const Encoding& encoding, TritonRelease release);

/// "3.4" or "3.4.0". Throws Error for a release that is not covered.
TritonRelease parseTritonRelease(std::string_view text);

}  // namespace layoutcheck
