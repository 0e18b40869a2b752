// Any bytes as a spec, whose first claims are decided. A spec never throws.
#include <layoutcheck/spec/spec.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace layoutcheck;
  std::optional<Source> source;
  try {
    source.emplace("/nowhere/fuzz.layout", std::string(data, data + size));
  } catch (const Error&) {
    return 0;
  }
  const Spec parsed(*source, {.proof = {.timeoutSeconds = 0.02}});
  for (std::size_t index = 0; index < std::min<std::size_t>(parsed.size(), 4); ++index)
    parsed.check(index);
  return 0;
}
