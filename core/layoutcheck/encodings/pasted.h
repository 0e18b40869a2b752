// Layouts as Gluon, TileLang and IREE print them. Each reader throws Error, located in the text.
//
//   parseGluon("BlockedLayout(size_per_thread=[1], ...)").attribute;  // "#ttg.blocked<{...}>"
//   parseTileLang("Layout([8, 4] -> [32], transform: [_i, _j] -> [_i * 4 + _j])");
#pragma once

#include <layoutcheck/encodings/any_layout.h>

namespace layoutcheck {

struct GluonLayout {
  std::string attribute;  ///< As Triton prints it.
  Shape shape;            ///< Empty unless the layout has one.
};
bool isGluonLayout(std::string_view text);
/// Reads what a layout object prints, or the call that makes it, with a keyword for each argument.
GluonLayout parseGluon(std::string_view text);
/// The call that makes a layout in registers, for `gl` of Triton 3.6 and later. It is read again,
/// and has the same bases on `shape`.
std::string toGluon(const Encoding& encoding, const Shape& shape,
                    const EncodingContext& context = {});

bool isTileLangLayout(std::string_view text);
/// A Layout gives one of memory, and a Fragment one in registers.
AnyLayout parseTileLang(std::string_view text, int lanes = 32);

bool isIreeLayout(std::string_view text);
/// A nested_layout. By default a subgroup has 32 lanes, or 64 if its threads need them.
AnyLayout parseIree(std::string_view text, std::optional<int> lanes = {});

}  // namespace layoutcheck
