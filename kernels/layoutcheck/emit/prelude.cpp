#include <layoutcheck/emit/prelude.h>

namespace layoutcheck {
namespace {

constexpr std::string_view kCommonPrelude =
#include <embedded/emit/common_prelude.txt.inc>
    ;
constexpr std::string_view kCudaPrelude =
#include <embedded/emit/cuda_prelude.txt.inc>
    ;
constexpr std::string_view kHipPrelude =
#include <embedded/emit/hip_prelude.txt.inc>
    ;
constexpr std::string_view kHostPrelude =
#include <embedded/emit/host_prelude.txt.inc>
    ;

}  // namespace

std::string prelude(Dialect dialect) {
  std::string text(kCommonPrelude);
  switch (dialect) {
    case Dialect::Cuda: text += kCudaPrelude; break;
    case Dialect::Hip: text += kHipPrelude; break;
    case Dialect::Host: text += kHostPrelude; break;
  }
  return text + "\n";
}

std::string commentText(std::string_view text) {
  std::string safe;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    safe += byte < ' ' || byte == 0x7f ? ' ' : character;
  }
  // A backslash, or its trigraph, would join the next line to the comment.
  safe.erase(safe.find_last_not_of(' ') + 1);
  if (safe.ends_with('\\') || safe.ends_with("?\?/")) safe += '.';
  return safe;
}

}  // namespace layoutcheck
